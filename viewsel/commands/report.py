"""`viewsel report`."""

from pathlib import Path

from viewsel.commands.context import open_run_context, restore_job
from viewsel.given_fields import is_given
from viewsel.job import Job
from viewsel.runs.stored_runs import find_runs
from viewsel.runtime.workers import Workers
from viewsel.stages.report import write_comparison, write_report


def report(job: Job, workers: Workers | None = None) -> Path:
    """Write a page about the run or sweep in `job.out`, or about `job.report.runs`. Returns its path."""
    runs = find_runs(job.report.runs or [job.out], "report.runs" if job.report.runs else "out=")
    # The stage loads the run's own scenes itself, so that unavailable ones only cost a part of the page.
    scenes = restore_job(job, "report").scenes if is_given(job, "scenes") else None
    with open_run_context(job, workers) as (directory, workers):
        if runs == [job.out]:
            return write_report(job.report, scenes, directory, workers)
        return write_comparison(job.report, runs, job.out, workers)
