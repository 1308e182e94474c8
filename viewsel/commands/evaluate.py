"""`viewsel evaluate`."""

import dataclasses
from pathlib import Path
from typing import Any

from viewsel.commands.context import open_run_context, restore_job
from viewsel.console import print_message
from viewsel.errors import UserError
from viewsel.given_fields import is_given
from viewsel.job import Job
from viewsel.prior.examples import Examples, SavedPrior
from viewsel.prior.statistics import Prior
from viewsel.runs.run_directory import METRICS_FORMAT, RunDirectory
from viewsel.runtime.workers import Workers
from viewsel.serialization import serialize_settings
from viewsel.stages.evaluate import format_metrics, measure_directory
from viewsel.stages.prior import load_or_fit_prior
from viewsel.storage.ownership import OverwriteError


def evaluate(job: Job, workers: Workers | None = None) -> dict[str, Any]:
    """Measure the run in `job.out`, or the directory `job.evaluate.path`, and return the metrics.

    Unless `job.examples` are given, a run is measured against its own prior.
    """
    path = job.evaluate.path or job.out
    if not path.is_dir():
        raise UserError(f"{path} is not a directory; set out= to a run, or evaluate.path= to labelled frames")
    if path == job.out and not RunDirectory(path).views.exists():
        raise UserError(f"{path} contains no run; correct out=, or give labelled frames as evaluate.path=DIR")
    if is_given(job, "examples"):
        job = restore_job(job, "evaluate")
    elif (prior_path := RunDirectory.from_path(path).prior).exists():
        job = dataclasses.replace(job, examples=SavedPrior(prior_path))
    with open_run_context(job, workers) as (directory, workers):
        directory.check_metrics_replaceable()
        if directory.existing_views and path not in (job.out, directory.dataset):
            raise OverwriteError(
                f"{job.out} contains a run, whose metrics.json would be replaced; change out="
            )
        prior = load_or_fit_prior(job.examples, job.scenes, directory.existing_prior, workers)
        return evaluate_and_save(path, job.examples, prior, directory, workers)


def evaluate_and_save(
    path: Path, examples: Examples, prior: Prior, directory: RunDirectory, workers: Workers
) -> dict[str, Any]:
    """Measure `path` against the `prior` of `examples`, and write `metrics.json` in a locked `directory`."""
    with directory.time_stage("evaluate"):
        metrics = {"examples": serialize_settings(examples)} | measure_directory(path, prior, workers)
    METRICS_FORMAT.write(directory.metrics, metrics)
    print_message(*format_metrics(metrics), f"Wrote {directory.metrics}")
    return metrics
