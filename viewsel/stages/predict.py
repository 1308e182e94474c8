"""The driver of `viewsel predict`: finds the frames that need work, and describes the result."""

import itertools
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from viewsel.camera import MAX_IMAGE_SIDE
from viewsel.console import format_count, print_message, track_progress
from viewsel.errors import UserError
from viewsel.export.cvat import check_cvat_limits
from viewsel.frames.reader import FrameFiles, has_aspect_ratio
from viewsel.frames.spec import SPEC_FILE, serialize_raw_camera
from viewsel.frames.writer import write_image
from viewsel.hashing import compute_digest
from viewsel.inspection.overlay import draw_legend
from viewsel.runs.run_directory import RunDirectory
from viewsel.runtime.ray_train import has_local_gpu
from viewsel.runtime.workers import TaskFailure, Workers
from viewsel.segmentation.frame_table import select_listed_frames
from viewsel.segmentation.inputs import LAYERS
from viewsel.segmentation.predict_settings import Predict
from viewsel.segmentation.prediction_directory import (
    PredictionDirectory,
    is_image_outdated,
    read_prediction,
)
from viewsel.segmentation.prediction_inputs import open_input_frames
from viewsel.segmentation.predictor import get_model_path
from viewsel.serialization import serialize_settings
from viewsel.stages.predict_export import export_predictions
from viewsel.stages.predict_export_worker import PredictionExportTask
from viewsel.stages.predict_worker import PredictionTask, Shape, load_cached_segmenter
from viewsel.storage.ownership import OverwriteError

_FRAMES_PER_TASK = 4  # the first tasks run in the driver, to measure whether Ray is worth starting
_THREAD_COUNT = 4


def open_prediction_task(
    model_path: Path, input_path: Path, out: Path, settings: Predict
) -> tuple[PredictionTask, list[FrameFiles]]:
    """Check the model, the frames and `out`, without writing a file."""
    if not (model_file := get_model_path(model_path)).is_file():
        raise UserError(f"predict.model={model_path} holds no model: {model_file} does not exist")
    if RunDirectory(out).has_run():
        raise OverwriteError(
            f"{out} holds a run, and predictions would be read as its labels; give out={out / 'predicted'}"
        )
    segmenter = load_cached_segmenter(model_file, digest := compute_digest(model_file.read_bytes()))
    layers, directory = LAYERS[segmenter.model_config.inputs], PredictionDirectory(out)
    spec, frames = open_input_frames(input_path, layers, segmenter.spec)
    directory.check_separate(input_path, frames)
    if settings.frames:
        frames = select_listed_frames(frames, settings.frames)
    classes, label_values = tuple(segmenter.classes), segmenter.label_values
    if "cvat" in settings.formats:
        check_cvat_limits(classes, (frame.name for frame in frames))
    return PredictionTask(
        model_file, digest, layers, classes, label_values, spec, directory, settings.overlays
    ), frames


def run_prediction_task(
    task: PredictionTask, frames: Sequence[FrameFiles], settings: Predict, workers: Workers
) -> dict[str, Path]:
    """Update the files in the locked `task.directory`, and return the label paths by frame name."""
    directory = task.directory
    pending, shapes, edited_paths = _find_pending_frames(task, frames)
    new_shapes, errors = _predict_frames(task, pending, workers)
    if (shapes := shapes | new_shapes) and not directory.write_spec(_build_spec_values(task, shapes)):
        print_message(f"Note: {directory.path / SPEC_FILE} has been edited, and is kept.")
    if task.overlays and is_image_outdated(directory.legend_path, task.model_digest):
        write_image(directory.legend_path, draw_legend(task.classes), task.model_digest)
    if edited_paths:
        print_message(
            f"Note: kept {format_count(len(edited_paths), 'label')} that you edited or added, such as "
            f"{edited_paths[0]}; delete a file to predict it again."
        )
    current_count = len(frames) - len(pending) - len(edited_paths)
    print_message(
        f"Labelled {format_count(len(pending) - len(errors), 'frame')} in {directory.path / 'label'}"
        + f"; {current_count:,} already up to date" * bool(current_count)
    )
    export_task = PredictionExportTask(
        directory,
        task.classes,
        task.label_values,
        task.spec,
        "rgb" in task.layers,
        settings.formats,
        settings.min_region_fraction,
    )
    export_predictions(export_task, [frame for frame in frames if frame.name not in errors], workers)
    if errors:
        total = format_count(len(frames), "frame")
        raise UserError(f"{len(errors):,} of {total} failed. The first: {min(errors.values())}")
    return {frame.name: directory.get_label_path(frame.name) for frame in frames}


def _find_pending_frames(
    task: PredictionTask, frames: Sequence[FrameFiles]
) -> tuple[list[tuple[FrameFiles, str]], set[Shape], list[Path]]:
    """Return (frame, input key) where work remains, the finished labels' shapes, and the user's labels."""
    pending, shapes, edited_paths = [], set(), []
    with ThreadPoolExecutor(_THREAD_COUNT) as executor:
        keys = track_progress(executor.map(task.compute_input_key, frames), len(frames), "Checking frames")
        for frame, key in zip(frames, keys, strict=True):
            stored = read_prediction(path := task.directory.get_label_path(frame.name))
            needs_overlay = task.overlays and is_image_outdated(
                task.directory.get_overlay_path(frame.name), key
            )
            if not stored and path.exists():
                edited_paths.append(path)
            elif stored and stored.is_from(key) and not needs_overlay:
                shapes.add(stored.pixels.shape[:2])
            else:
                pending.append((frame, key))
    return pending, shapes, edited_paths


def _predict_frames(
    task: PredictionTask, pending: Sequence[tuple[FrameFiles, str]], workers: Workers
) -> tuple[set[Shape], dict[str, str]]:
    """Return the shapes of the written labels, and the error of each frame that failed, by frame name."""
    batches = list(itertools.batched(pending, _FRAMES_PER_TASK, strict=False))
    results = enumerate(map(task, batches)) if has_local_gpu(workers) else workers.map_adaptive(task, batches)
    frame_results = (
        (
            frame.name,
            UserError(f"{frame.primary_path}: {result.reason}")
            if isinstance(result, TaskFailure)
            else result[offset],
        )
        for index, result in results
        for offset, (frame, _) in enumerate(batches[index])
    )
    outcomes = dict(track_progress(frame_results, len(pending), "Labelling frames"))
    errors = {name: str(outcome) for name, outcome in outcomes.items() if isinstance(outcome, UserError)}
    return {outcome for outcome in outcomes.values() if isinstance(outcome, tuple)}, errors


def _build_spec_values(task: PredictionTask, shapes: Collection[Shape]) -> dict[str, Any]:
    """Return the contents of `dataset.yaml`, with a camera only if one fits all labels, of `shapes`."""
    values: dict[str, Any] = {}
    (height, width), *other_shapes = shapes
    if (
        (spec := task.spec)
        and not other_shapes
        and max(height, width) <= MAX_IMAGE_SIDE
        and has_aspect_ratio((height, width), spec.camera)
    ):
        sensor = serialize_raw_camera(spec.camera.scale_to_size(width, height), spec.distortion) | {
            "depth": spec.depth,
            "cropped": spec.cropped,
        }
        values |= {key: serialize_settings(value) for key, value in sensor.items() if value}
    unlabelled, *class_values = task.label_values.tolist()
    if task.label_values.ndim == 2:
        return values | {"colours": dict(zip(task.classes, class_values, strict=True))}
    return values | {"classes": dict(zip(class_values, task.classes, strict=True)), "unlabelled": unlabelled}
