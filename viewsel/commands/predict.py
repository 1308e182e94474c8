"""`viewsel predict`."""

from pathlib import Path

from viewsel.commands.context import open_worker_pool
from viewsel.errors import UserError
from viewsel.job import Job
from viewsel.runtime.ray_train import require_training_packages
from viewsel.runtime.workers import Workers
from viewsel.storage.paths import require_local_output


def predict(job: Job, workers: Workers | None = None) -> dict[str, Path]:
    """Label the frames at `job.predict.path`, and return the label file of each frame, by frame name.

    Predictions in `job.out` from the same model and frames are reused, and edited ones are kept.
    """
    model_path, path = job.predict.model, job.predict.path
    if not model_path:
        raise UserError("predict.model is not set; give the directory that contains model.safetensors")
    if not path:
        raise UserError("predict.path is not set; give a frame directory, a directory of photos, or a photo")
    if path.suffix.lower() == ".csv" and not path.is_dir():
        raise UserError(
            f"predict.path={path} is a table; give it as predict.frames, and the directory "
            "of the frames as predict.path"
        )
    require_local_output(job.out, "predict")
    require_training_packages("predict")
    from viewsel.stages.predict import open_prediction_task, run_prediction_task

    task, frames = open_prediction_task(model_path, path, job.out, job.predict)
    with task.directory.lock(), open_worker_pool(job, workers) as workers:
        return run_prediction_task(task, frames, job.predict, workers)
