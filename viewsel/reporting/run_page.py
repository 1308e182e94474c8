"""The report on one run."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from viewsel.errors import UserError
from viewsel.evaluation.baseline import BASELINE_IMAGE_SIZE
from viewsel.frames.reader import read_label
from viewsel.inspection.examples import list_class_fractions, list_visible_classes
from viewsel.inspection.page import render_page
from viewsel.reporting.headline import build_headline, get_run_metrics
from viewsel.reporting.images import (
    compute_thumbnail_size,
    encode_heatmap,
    encode_thumbnail,
    to_svg_polylines,
)
from viewsel.reporting.report_data import ClassHeatmaps, Metrics, ReportData, RunSnapshot

# name: (title, number format, description)
HEADLINE_METRICS = {
    "emd": (
        "Layout distance (EMD)",
        ".3f",
        "How far each class's image position and depth are from those in the examples.",
    ),
    "class_share_gap": (
        "Class-share gap",
        ".3f",
        "The fraction of pixels that would have to change class to match the examples.",
    ),
    "cooccurrence_gap": (
        "Co-occurrence gap",
        ".3f",
        "How much the pairs of classes in a view differ from those in the examples.",
    ),
    "classes_per_view": ("Classes per view", ".1f", "Classes that cover at least 0.5% of a view."),
}
_MAX_CLASSES, _THUMBNAIL_PX = 60, 280


def get_headline_metrics(metrics: Metrics | None) -> dict[str, float]:
    return (
        {name: metrics[name] for name in HEADLINE_METRICS} | {"emd": metrics["emd"]["mean"]}
        if metrics
        else {}
    )


def build_gallery(
    run: RunSnapshot, count: int, side_px: int, max_layers: int
) -> tuple[list[dict[str, Any]], list[str]]:
    """Return thumbnails of `count` random views, and at most one warning about unreadable views."""
    layers = [*(["rgb"] if "rgb" in run.layers else ["depth"]), "label"]
    layers = [layer for layer in layers if layer in run.layers][:max_layers]
    views, warnings = [], []
    for row in run.shuffled_rows[:count] if run.spec and layers else ():
        assert run.spec
        files, size = run.get_frame_files(row), compute_thumbnail_size(run.spec.camera, side_px)
        try:
            images = {layer: encode_thumbnail(files, run.spec, layer, size) for layer in layers}
            names = (
                list_visible_classes(read_label(files, run.spec), run.spec.classes)
                if "label" in layers
                else []
            )
        except UserError as error:
            warnings.append(f"A view is omitted from the gallery: {error}")
            continue
        metadata = {"id": run.view_ids[row], "scene": run.scene_ids[row], "type": run.room_types[row]}
        views.append(metadata | {"images": images, "classes": names})
    return views, warnings[:1]


def render_run_page(run: RunSnapshot, report_data: ReportData, gallery_size: int) -> str:
    metrics = get_run_metrics(run, report_data)
    views, warnings = build_gallery(run, gallery_size, _THUMBNAIL_PX, 2)
    rooms_by_reason: dict[str, list[str]] = {}
    for room in run.manifest.get("skipped_rooms", []):
        rooms_by_reason.setdefault(room["reason"], []).append(f"{room['scene_id']} / {room['room_id']}")
    requested_views = run.settings.get("views", 0)
    if per_room := run.settings.get("per_room"):
        requested_views = per_room * run.manifest["counts"]["rooms"]
    return render_page(
        Path(__file__).with_name("run.html"),
        run=run,
        report_data=report_data,
        metrics=metrics,
        headline=build_headline(run, report_data),
        metric_specs=HEADLINE_METRICS,
        overall=get_headline_metrics(metrics),
        paired=get_headline_metrics(report_data.paired_metrics),
        random=get_headline_metrics(report_data.random_metrics),
        random_size=BASELINE_IMAGE_SIZE,
        classes=_build_class_rows(run, report_data, metrics),
        pose_plots=_build_pose_plots(run, report_data),
        views=views,
        warnings=report_data.warnings + warnings,
        requested_views=requested_views,
        skipped_rooms=sorted(rooms_by_reason.items(), key=lambda item: -len(item[1])),
        unlabelled=Counter(run.manifest.get("unlabelled_objects", {})),
        rejected=+Counter(run.manifest.get("rejected_cameras", {})),
        settings=yaml.safe_dump(run.settings, allow_unicode=True, default_flow_style=None),
    )


def _build_class_rows(
    run: RunSnapshot, report_data: ReportData, metrics: Metrics | None
) -> list[dict[str, Any]]:
    """Return the template data of each compared class, by descending pixel count in the examples."""
    if not (metrics and report_data.chosen):
        return []
    sources = {
        "examples": ClassHeatmaps.from_prior(run.prior),
        "chosen": report_data.chosen,
        "random": report_data.random,
    }
    available = {name: histograms for name, histograms in sources.items() if histograms}
    random = report_data.random_metrics["per_class"] if report_data.random_metrics else {}
    names = [name for name, _, _ in list_class_fractions(run.prior) if name in metrics["per_class"]]
    rows = []
    for name in names[:_MAX_CLASSES]:
        class_index, class_metrics = run.prior.classes.index(name), metrics["per_class"][name]
        fractions = {"examples": class_metrics["examples_share"], "chosen": class_metrics["share"]}
        rows.append(
            {
                "name": name,
                "emd": class_metrics["emd"]["mean"],
                "fractions": fractions | ({"random": random[name]["share"]} if name in random else {}),
                "heatmaps": {
                    series: encode_heatmap(histograms.heatmaps[class_index])
                    for series, histograms in available.items()
                },
                "depth": to_svg_polylines(
                    {
                        series: histograms.depth_histograms[class_index]
                        for series, histograms in available.items()
                    }
                ),
            }
        )
    return rows


def _build_pose_plots(run: RunSnapshot, report_data: ReportData) -> list[dict[str, Any]]:
    chosen, random = (
        np.reshape(poses, (-1, 2)).T for poses in (report_data.chosen_poses, report_data.random_poses)
    )
    heights = np.r_[run.prior.height_m, chosen[0]]
    max_height_m = max(3, 3 * np.ceil(heights[np.isfinite(heights)].max(initial=0) / 3 - 0.1))
    return [
        _build_pose_plot(
            "Height above the floor", " m", 2, (0, max_height_m), [run.prior.height_m, chosen[0], random[0]]
        ),
        _build_pose_plot(
            "Tilt, positive downward", "°", 0, (-90, 90), [run.prior.tilt_deg, chosen[1], random[1]]
        ),
    ]


def _build_pose_plot(
    title: str, unit: str, digits: int, limits: tuple[float, float], values: Sequence[np.ndarray]
) -> dict[str, Any]:
    names = "examples", "chosen", "random"
    finite = {name: series[np.isfinite(series)] for name, series in zip(names, values, strict=True)}
    return {
        "title": title,
        "curves": to_svg_polylines(
            {name: np.histogram(series.clip(*limits), 36, limits)[0] for name, series in finite.items()}
        ),
        "ticks": [f"{tick:g}{unit}" for tick in np.linspace(*limits, 7)],
        "medians": {
            name: f"{np.median(series):z.{digits}f}{unit}" for name, series in finite.items() if len(series)
        },
    }
