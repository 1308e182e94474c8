"""`viewsel prior`."""

from viewsel.commands.context import get_updated_settings, open_run_context, restore_job
from viewsel.console import print_message
from viewsel.job import Job
from viewsel.prior.statistics import Prior
from viewsel.prior.store import save_prior
from viewsel.runtime.workers import Workers
from viewsel.stages.prior import load_or_fit_prior
from viewsel.storage.ownership import OverwriteError


def fit_prior(job: Job, workers: Workers | None = None) -> Prior:
    """Write the statistics of `job.examples` to `prior.npz`, and return them."""
    job = restore_job(job, "prior", needs_scenes=False)
    with open_run_context(job, workers) as (directory, workers):
        existing = directory.existing_prior
        with directory.time_stage("prior"):
            prior = load_or_fit_prior(job.examples, job.scenes, existing, workers)
        if directory.existing_views and not (existing and existing.digest == prior.digest):
            raise OverwriteError(f"{job.out} contains views that were chosen for other examples; change out=")
        save_prior(prior, directory.prior)
        settings = get_updated_settings(directory, job, "examples")
        directory.save_manifest(settings=settings, workers=workers.get_usage())
        print_message(f"Wrote {directory.prior}; give it to a run as examples=prior examples.path=FILE")
        return prior
