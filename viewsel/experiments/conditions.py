"""The conditions of a training experiment: pretraining on the views of one job, or no pretraining."""

import dataclasses
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from viewsel.commands.context import restore_job
from viewsel.commands.prior import fit_prior
from viewsel.commands.run import run
from viewsel.commands.train import train
from viewsel.console import print_message
from viewsel.errors import UserError
from viewsel.job import Job
from viewsel.prior.examples import ExampleFolder, SavedPrior
from viewsel.runs.dataset_protection import describe_change
from viewsel.runs.run_directory import RunDirectory
from viewsel.runs.stored_settings import read_stored_settings
from viewsel.runtime.ray_train import require_training_packages
from viewsel.runtime.workers import Workers
from viewsel.segmentation.dataset import find_dataset_directory
from viewsel.segmentation.inputs import LAYERS
from viewsel.segmentation.settings import MODEL_FILE
from viewsel.serialization import serialize_settings
from viewsel.storage.ownership import OverwriteError
from viewsel.storage.paths import require_local_output

NO_PRETRAINING = "none"
# `run` itself refuses other scenes and examples.
_VIEW_SETTINGS = ("method", "pose", "views", "per_room", "seed", "render")
_FURNITURE_DIRECTORY = Path(__file__).parents[2] / "furniture"  # where `make furniture` puts the catalogues


def add_training_defaults(overrides: Sequence[str]) -> list[str]:
    """Return `overrides`, preceded by default settings that suit views for training."""
    keys = {override.partition("=")[0] for override in overrides}
    defaults = ["views=10000", "render.sensor=fit"]
    if keys.isdisjoint({"scenes", "scenes._target_"}):
        defaults.append("scenes.count=1000")
        if "scenes.furniture" not in keys and _FURNITURE_DIRECTORY.is_dir():
            print_message(
                f"Furnishing the rooms from {_FURNITURE_DIRECTORY}; scenes.furniture=null leaves them plain."
            )
            defaults.append(f"scenes.furniture={_FURNITURE_DIRECTORY}")
    return [*defaults, *overrides]


def fit_shared_prior(finetune: Path, out: Path, workers: Workers) -> SavedPrior:
    """Fit the prior of the real training frames `finetune` in `out`, once for all conditions."""
    fit_prior(
        Job(examples=ExampleFolder(find_dataset_directory(finetune, "train.finetune")), out=out), workers
    )
    return SavedPrior(RunDirectory(out).prior)


def check_condition(job: Job) -> None:
    """Raise any error in the training settings before the views are rendered."""
    require_local_output(job.out, "train")
    require_training_packages("train")
    from viewsel.segmentation.recipe import Recipe

    if job.train.pretrain:
        raise UserError("train.pretrain is set by this workflow; leave it out")
    if not (job.train.finetune and job.train.test):
        raise UserError("give real frames to train and to test on, as train.finetune=DIR train.test=DIR")
    Recipe(job.train, job.out / NO_PRETRAINING)


def check_same_views(job: Job, inputs: Sequence[str], model_directories: Iterable[Path]) -> None:
    """Raise `OverwriteError` if `render_condition` would change the views that a finished model has learned.

    `model_directories` are those that pretrain on the run in `job.out`. With `job.overwrite`, this passes.
    """
    models = [path for directory in model_directories if (path := directory / MODEL_FILE).exists()]
    stored = read_stored_settings(job.out)
    if job.overwrite or not models or "method" not in stored:
        return
    job = restore_job(_set_render_layers(job, inputs), "run")
    ignored_keys = ["layers", "gpu"]
    if "depth" not in job.render.layers or "depth" not in stored["render"]["layers"]:
        ignored_keys.append("sensor")
    given = {name: serialize_settings(getattr(job, name)) for name in _VIEW_SETTINGS}
    if change := describe_change({name: stored.get(name) for name in _VIEW_SETTINGS}, given, ignored_keys):
        raise OverwriteError(
            f"{models[0]} was pretrained on other views ({change}), and would be lost with the views in "
            f"{job.out}; change out=, or add overwrite=true"
        )


def render_condition(job: Job, inputs: Sequence[str], workers: Workers) -> float:
    """Select and render views in `job.out`, with the layers that `inputs` need.

    Returns their EMD over the classes that both the examples and the rooms contain.
    """
    run(_set_render_layers(job, inputs), workers)
    return json.loads(RunDirectory(job.out).metrics.read_bytes())["shared_classes"]["emd"]["mean"]


def _set_render_layers(job: Job, inputs: Sequence[str]) -> Job:
    """Return `job` with the layers that the `train.inputs` values `inputs` need."""
    layers = ("label", *sorted({layer for name in inputs for layer in LAYERS[name]}))
    sensor = job.render.sensor if "depth" in layers else "none"  # a sensor only affects depth
    render = dataclasses.replace(job.render, layers=layers, sensor=sensor)  # type: ignore[arg-type]
    return dataclasses.replace(job, render=render)


def train_condition(job: Job, views: Path | None, out: Path, workers: Workers) -> dict[str, Any]:
    """Pretrain on the run `views` and finetune, or without it only finetune, for the same total steps."""
    if views:
        settings = dataclasses.replace(job.train, pretrain=views)
    else:
        steps = job.train.finetune_steps + job.train.build_schedule("pretrain", job.views).steps
        settings = dataclasses.replace(job.train, finetune_steps=steps)
    return train(dataclasses.replace(job, train=settings, out=out), workers)
