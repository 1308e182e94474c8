"""The evaluate stage: measure a labelled directory or a run against the examples."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from viewsel.classes import get_class_labels
from viewsel.errors import UserError, use_setting_prefixes
from viewsel.evaluation.class_coverage import describe_class_coverage, get_unmapped_objects
from viewsel.evaluation.metrics import compute_metrics
from viewsel.evaluation.profile import Profile, profile_frames
from viewsel.frames.directory import has_labels, open_frame_directory
from viewsel.frames.spec import SPEC_FILE
from viewsel.frames.validation import validate_frames
from viewsel.prior.statistics import Prior
from viewsel.runs.manifest import read_manifest
from viewsel.runs.run_directory import RunDirectory
from viewsel.runs.view_table import ViewTable, load_views
from viewsel.runtime.workers import Workers
from viewsel.stages.frame_batches import map_frames


def measure_directory(path: Path, prior: Prior, workers: Workers) -> dict[str, Any]:
    """Return the metrics of the labelled directory or run at `path`. A run adds room and object counts."""
    run = RunDirectory.from_path(path)
    manifest = read_manifest(run.out) if run.views.exists() else {}
    dataset = run.dataset if manifest else path
    if manifest and not (dataset / SPEC_FILE).exists():
        raise UserError(f"{dataset} is not finished; run `viewsel render out={run.out}` first")
    if not has_labels(dataset):
        raise UserError(
            f"{dataset} has no label/ directory; set out= to a run, or evaluate.path= to labelled frames"
        )
    metrics: dict[str, Any] = {"examples_digest": prior.digest, "measured": str(dataset)}
    with use_setting_prefixes({"examples.": f"{SPEC_FILE}'s "}):
        spec, frames = open_frame_directory(dataset)
        if spec.viewsel_dataset is None:
            validate_frames(spec, frames)
    is_in_rooms = None
    if manifest:
        views = load_views(run.views)
        view_ids = set(views.rows["view_id"].to_pylist())
        frames = [frame for frame in frames if frame.name in view_ids]
        if len(frames) < len(view_ids):
            raise UserError(f"{dataset} lacks some of its views; run `viewsel render out={run.out}` first")
        is_in_rooms = get_classes_in_rooms(prior, manifest, views)
        metrics |= _count_visible(views.rows) | {"cameras_rendered": manifest["counts"]["cameras_rendered"]}
        metrics |= get_unmapped_objects(manifest)
    total = Profile.create_empty(len(prior.classes), prior.max_depth_m)
    task = functools.partial(profile_frames, spec, prior.classes, prior.labelled_area, prior.max_depth_m)
    for profile in map_frames(task, frames, workers, "Measuring batches of frames"):
        total.merge(profile)
    return metrics | compute_metrics(total, prior, is_in_rooms)


def get_classes_in_rooms(prior: Prior, manifest: Mapping[str, Any], views: ViewTable) -> np.ndarray:
    """Return (C,) bool: whether the searched rooms contain each class; True if the run lacked the class."""
    is_known = get_class_labels(prior.classes, views.classes) > 0
    return (get_class_labels(prior.classes, manifest.get("classes_in_rooms", views.classes)) > 0) | ~is_known


def format_metrics(metrics: Mapping[str, Any]) -> list[str]:
    by_axis = ", ".join(f"{axis} {value:.4f}" for axis, value in metrics["emd"].items() if axis != "mean")
    variety = "{classes_per_view:.1f} classes a view (the examples: {examples_classes_per_view:.1f})"
    variety += "; rooms seen: {rooms_seen:,}; objects seen: {objects_seen:,}" * ("rooms_seen" in metrics)
    lines = [
        f"{'Warning: ' * (message.severity != 'info')}{message.text} {message.detail}".rstrip()
        for message in describe_class_coverage(metrics)
    ]
    lines.append(
        f"EMD {metrics['emd']['mean']:.4f} ({by_axis}); class-share gap {metrics['class_share_gap']:.3f}; "
        f"co-occurrence gap {metrics['cooccurrence_gap']:.3f}."
    )
    if metrics["classes_in_no_room"]:
        shared = metrics["shared_classes"]
        lines.append(
            f"Over only the classes that the rooms contain: EMD {shared['emd']['mean']:.4f}; "
            f"class-share gap {shared['class_share_gap']:.3f}."
        )
    return [*lines, f"{variety.format(**metrics)}."]


def _count_visible(rows: pa.Table) -> dict[str, int]:
    """Return the numbers of distinct rooms and objects that the view table's `rows` show."""
    storeys = rows.select(["scene_id", "storey"]).take(pc.list_parent_indices(rows["objects"]))
    objects = storeys.append_column("object", pc.list_flatten(rows["objects"]))
    return {
        "rooms_seen": len(rows.group_by(["scene_id", "room_id"]).aggregate([])),
        "objects_seen": len(objects.group_by(objects.column_names).aggregate([])),
    }
