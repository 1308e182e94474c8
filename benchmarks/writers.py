"""Time each annotation writer, the split and `FrameDataset` on copies of a rendered run, on one core."""

import contextlib
import dataclasses
import functools
import io
import shutil
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa

import viewsel
from benchmarks import plain_writers
from benchmarks.harness import measure_cpu_seconds, print_table
from viewsel.export.settings import Export, Format
from viewsel.frames.reader import FrameFiles
from viewsel.frames.spec import SPEC_FILE
from viewsel.frames.writer import get_image_path
from viewsel.render.settings import Layer
from viewsel.runs.run_directory import RunDirectory
from viewsel.runs.view_split import split_views
from viewsel.runs.view_table import ViewTable, save_views
from viewsel.segmentation.predict_settings import Predict
from viewsel.segmentation.prediction_directory import PredictionDirectory
from viewsel.stages.export import write_exports
from viewsel.stages.predict_export import export_predictions
from viewsel.stages.predict_export_worker import PredictionExportTask

LAYERS: tuple[Layer, ...] = ("rgb", "depth", "label", "instance")
_BASELINE_FRAME_COUNT = 200  # a baseline's time on these is scaled to all frames
_WARMUP_FRAME_COUNT = 12


class DriverOnlyWorkers(viewsel.Workers):
    """Keeps adaptive work in this process, whose CPU time is measured."""

    def is_worth_using(self, work_s: float) -> bool:
        return False


def time_writers(job: viewsel.Job, views: ViewTable, frame_counts: list[int]) -> None:
    """Print a table for each of `frame_counts`. `job.out` holds `views`, rendered with `LAYERS`."""
    for index, frame_count in enumerate([_WARMUP_FRAME_COUNT, *frame_counts]):
        with tempfile.TemporaryDirectory(dir=job.out) as directory, contextlib.redirect_stderr(io.StringIO()):
            run = RunDirectory(Path(directory))
            rows = _measure_run(job, _repeat_run(job.out, views, run, frame_count), run, is_warmup=not index)
        if index:
            print_table([f"{frame_count:,} frames", "Baseline, s", "viewsel, s", "Speedup"], rows)


def _repeat_run(source: Path, views: ViewTable, run: RunDirectory, frame_count: int) -> ViewTable:
    """Fill `run` with `frame_count` views. Each repetition of `views` has new scenes, and hard links."""
    repetitions, indices = np.divmod(np.arange(frame_count), len(views.rows))
    rows = views.rows.take(indices)
    source_ids = rows["view_id"].to_pylist()
    for name in ("view_id", "scene_id", "scene_digest"):
        values = [
            f"{value}-{number}" for value, number in zip(rows[name].to_pylist(), repetitions, strict=True)
        ]
        rows = rows.set_column(rows.column_names.index(name), name, pa.array(values))
    for layer in LAYERS:
        (run.dataset / layer).mkdir(parents=True)
        for view_id, source_id in zip(rows["view_id"].to_pylist(), source_ids, strict=True):
            source_path = get_image_path(source / "dataset", layer, source_id)
            get_image_path(run.dataset, layer, view_id).hardlink_to(source_path)
    shutil.copy(source / "dataset" / SPEC_FILE, run.dataset)
    save_views(views := dataclasses.replace(views, rows=rows), run.views)
    return views


def _measure_run(job: viewsel.Job, views: ViewTable, run: RunDirectory, is_warmup: bool) -> list[list[str]]:
    names, workers = views.rows["view_id"].to_pylist(), DriverOnlyWorkers(1, "local")

    def export_run(name: Format) -> None:
        write_exports(Export((name,)), job.scenes, job.render, views, run, workers)

    def export_labels(name: str) -> None:
        """Export the rendered labels as if they were predictions."""
        (out := run.out / name).mkdir()
        (out / "label").symlink_to(run.dataset / "label")
        classes = views.rendered_classes
        values, fraction = np.arange(len(classes) + 1), Predict().min_region_fraction
        task = PredictionExportTask(PredictionDirectory(out), classes, values, None, True, (name,), fraction)
        frames = [FrameFiles(None, None, get_image_path(run.dataset, "rgb", view_id)) for view_id in names]
        export_predictions(task, frames, workers)

    def read_dataset() -> None:
        dataset = viewsel.FrameDataset(run.out)
        for index in range(len(dataset)):
            dataset[index]

    cases: list[tuple[str, Callable[..., None], Callable[[], None]]] = [
        ("export: coco", plain_writers.write_coco, lambda: export_run("coco")),
        ("export: yolo", plain_writers.write_yolo, lambda: export_run("yolo")),
        ("predict: coco", plain_writers.write_predicted_coco, lambda: export_labels("coco")),
        ("predict: cvat", plain_writers.write_predicted_cvat, lambda: export_labels("cvat")),
        ("FrameDataset, opened and read", plain_writers.read_samples, read_dataset),
    ]
    (baseline_out := run.out / "baseline").mkdir()
    sample, timings = names[:_BASELINE_FRAME_COUNT], []
    for title, baseline, function in cases:
        baseline_s, _ = measure_cpu_seconds(functools.partial(baseline, run.dataset, sample, baseline_out))
        timings.append((title, baseline_s * len(names) / len(sample), measure_cpu_seconds(function)[0]))
    if not is_warmup:
        timings.append(_time_split(views, run))
    return [[title, f"{plain_s:.2f}", f"{s:.2f}", f"{plain_s / s:.1f}x"] for title, plain_s, s in timings]


def _time_split(views: ViewTable, run: RunDirectory) -> tuple[str, float, float]:
    """Return a title with each split's mean error in the classes' validation fractions, and the times."""
    seconds, split = measure_cpu_seconds(lambda: split_views(views, run.exports, 0.2, 0))
    has_class, groups = split.has_class[:, split.has_class.any(axis=0)], views.rows["scene_id"].to_pylist()
    with warnings.catch_warnings(action="ignore"):  # a class has fewer frames than there are folds
        baseline_s, baseline = measure_cpu_seconds(lambda: plain_writers.split_frames(groups, has_class))
    errors = [
        abs(has_class[mask].sum(0) / has_class.sum(0) - 0.2).mean()
        for mask in (baseline, split.is_validation)
    ]
    return f"split (class error {errors[0]:.4f} and {errors[1]:.4f})", baseline_s, seconds
