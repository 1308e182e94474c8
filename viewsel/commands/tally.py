"""`viewsel tally`."""

from viewsel.commands.context import open_run_context
from viewsel.job import Job
from viewsel.reporting.answers import StudyResults
from viewsel.runtime.workers import Workers
from viewsel.stages.tally import read_answers, write_tally


def tally_study(job: Job, workers: Workers | None = None) -> StudyResults:
    """Count `job.study.answers` with the key in `job.out`, write `tally.csv`, and return the counts."""
    results = read_answers(job.study.answers, job.out)
    with open_run_context(job, workers):
        write_tally(results, job.out)
    return results
