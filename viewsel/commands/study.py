"""`viewsel study`."""

from pathlib import Path

from viewsel.commands.context import open_run_context
from viewsel.errors import UserError
from viewsel.job import Job
from viewsel.prior.examples import has_frames
from viewsel.runtime.workers import Workers
from viewsel.stages.study import build_study, write_study


def make_study(job: Job, workers: Workers | None = None) -> Path:
    """Write a page that shows the views of `job.study.runs` next to `job.examples`, and return its path."""
    if not job.study.runs:
        raise UserError(
            "study.runs is not set; add 'study.runs=[RUN,RUN]', or study.runs= a sweep's directory"
        )
    if not has_frames(job.examples):
        raise UserError("a study shows real frames; add examples=folder examples.path=DIR")
    key, page = build_study(job.study, job.examples, job.seed)
    with open_run_context(job, workers):
        return write_study(key, page, job.out)
