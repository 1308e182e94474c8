"""The train stage: run a segmentation recipe on as many replicas as there are GPUs or workers."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from viewsel.console import format_count, print_message, track_progress
from viewsel.runtime.ray_train import create_progress_reporter, launch_training
from viewsel.runtime.workers import Workers
from viewsel.segmentation.dataset import EncodedChunk
from viewsel.segmentation.recipe import Recipe
from viewsel.segmentation.settings import TEST_FIELDS
from viewsel.segmentation.training_record import METRICS_FILE, METRICS_FORMAT
from viewsel.serialization import serialize_settings
from viewsel.storage.ownership import check_replaceable
from viewsel.training.checkpoint import Checkpoint
from viewsel.training.loop import TrainingProgress

_ENCODED_PIXELS_PER_S = 3e7  # on one core


def run_recipe(recipe: Recipe, out: Path, workers: Workers, shares_cache: bool = False) -> dict[str, Any]:
    """Train and test in the locked directory `out`, unless that is done. Returns what `metrics.json` holds.

    Unless the recipe `shares_cache` with others, encoded frames that it does not use are removed.
    """
    recipe.check_existing_model()  # another command may have saved one before the lock was acquired
    metrics_path = out / METRICS_FILE
    previous = check_replaceable(metrics_path, METRICS_FORMAT.read) or {}
    if previous.get("key") == recipe.key and recipe.is_model_saved():
        return previous
    _encode_frames(recipe, workers)
    task = functools.partial(recipe.run, functools.partial(_create_reporter, out))
    metrics = launch_training(task, workers, out, recipe.train.batch) | {
        "test_frames_trained_on": recipe.leaked_frame_count,
        "test_classes_not_learned": recipe.unlearned_test_classes,
        "steps": {stage: schedule.steps for stage, schedule in recipe.schedules.items()},
        "settings": serialize_settings(recipe.train),
        "model": serialize_settings(recipe.model_config),
        "seed": recipe.seed,
        "key": recipe.key,
    }
    if recipe.tests_existing_model and previous.get("steps"):  # the record of its training stays
        test_settings = serialize_settings({name: getattr(recipe.train, name) for name in TEST_FIELDS})
        metrics |= {name: previous[name] for name in ("steps", "seed")}
        metrics["settings"] = previous["settings"] | test_settings
    metrics = METRICS_FORMAT.write(metrics_path, metrics)
    if not (shares_cache or recipe.tests_existing_model):
        _remove_stale_chunks(recipe)
    return metrics


def _create_reporter(out: Path, stage: str, checkpoint: Checkpoint) -> Callable[[TrainingProgress], None]:
    return create_progress_reporter(stage.title(), out / "tensorboard" / checkpoint.path.stem)


def _encode_frames(recipe: Recipe, workers: Workers) -> None:
    """Encode a large dataset on the workers. The recipe encodes any remaining chunks on threads."""
    chunks = [chunk for chunk in recipe.chunks if not chunk.is_written()]
    pixel_count = sum(
        len(chunk.frames) * chunk.spec.camera.width * chunk.spec.camera.height for chunk in chunks
    )
    if workers.is_worth_using(pixel_count / _ENCODED_PIXELS_PER_S):
        list(track_progress(workers.map(EncodedChunk.write, chunks), len(chunks), "Encoding frames"))
    elif chunks:
        print_message(f"Encoding {format_count(sum(len(chunk.frames) for chunk in chunks), 'frame')}")


def _remove_stale_chunks(recipe: Recipe) -> None:
    used_paths = {chunk.path for chunk in recipe.chunks}
    used_paths |= {dataset.summary_path for dataset in recipe.datasets.values()}
    for path in set(recipe.cache_directory.glob("*.np[yz]")) - used_paths:
        if re.fullmatch(r"[0-9a-f]{32}", path.stem):
            path.unlink()
