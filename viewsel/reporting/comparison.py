"""The report that compares several runs."""

import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from viewsel.evaluation.class_coverage import describe_class_coverage
from viewsel.inspection.examples import list_class_fractions
from viewsel.inspection.page import render_page
from viewsel.reporting.headline import get_run_metrics
from viewsel.reporting.images import encode_heatmap
from viewsel.reporting.report_data import ClassHeatmaps, ReportData, RunSnapshot
from viewsel.reporting.run_page import HEADLINE_METRICS, build_gallery, get_headline_metrics

_MAX_RUNS_WITH_IMAGES, _MAX_HEATMAP_CLASSES, _MAX_CLASSES = 16, 8, 60
_THUMBNAIL_PX = 180


def shorten_run_names(paths: Sequence[Path]) -> list[str]:
    """Return a name for each of `paths`, without their common parent directories."""
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    common_depth = len(list(itertools.takewhile(lambda names: len(set(names)) == 1, levels)))
    return ["/".join(part.strip("/") for part in path.parts[common_depth:]) for path in paths]


def render_comparison_page(
    names: Sequence[str], runs: Iterable[tuple[RunSnapshot, ReportData]], gallery_size: int
) -> str:
    """Return the page's HTML. `runs` is consumed lazily, and each set of examples has a separate ranking."""
    groups: dict[str, dict[str, Any]] = {}
    for index, (name, (run, report_data)) in enumerate(zip(names, runs, strict=True)):
        if run.prior.digest not in groups:
            classes = [name for name, fraction, _ in list_class_fractions(run.prior) if fraction][
                :_MAX_CLASSES
            ]
            groups[run.prior.digest] = {
                "examples": run.settings.get("examples", {}).get("path") or run.get_group_option("examples"),
                "frame_count": run.prior.frame_count,
                "aspect_ratio": run.prior.camera.width / run.prior.camera.height,
                "classes": classes,
                "prior_classes": run.prior.classes,
                "heatmaps": _encode_heatmaps(run, ClassHeatmaps.from_prior(run.prior), classes),
                "rows": [],
            }
        group = groups[run.prior.digest]
        group["rows"].append(
            _build_run_row(
                name, run, report_data, group["classes"], gallery_size, index < _MAX_RUNS_WITH_IMAGES
            )
        )
    for group in groups.values():
        group["rows"].sort(key=lambda row: row["metrics"].get("emd", 2))
    rows = [row for group in groups.values() for row in group["rows"]]
    return render_page(
        Path(__file__).with_name("comparison.html"),
        groups=list(groups.values()),
        rows=rows,
        metric_specs=HEADLINE_METRICS,
        differs={key: len({str(row[key]) for row in rows}) > 1 for key in ("views", "scenes", "axes")},
        stages=list(dict.fromkeys(stage for row in rows for stage in row["timings"])),
    )


def _build_run_row(
    name: str,
    run: RunSnapshot,
    report_data: ReportData,
    classes: list[str],
    gallery_size: int,
    with_images: bool,
) -> dict[str, Any]:
    metrics = get_run_metrics(run, report_data) or {}
    views, warnings = build_gallery(run, gallery_size * with_images, _THUMBNAIL_PX, 1)
    if metrics and metrics["frames"] < len(run.view_ids):
        warnings.append(
            f"The metrics cover {metrics['frames']:,} of its views; `viewsel evaluate` measures all."
        )
    paired = get_headline_metrics(report_data.paired_metrics)
    random = get_headline_metrics(report_data.random_metrics)
    return {
        "name": name,
        "method": run.get_group_option("method"),
        "views": len(run.view_ids),
        "rooms": len(run.rooms),
        "scenes": run.settings.get("scenes"),
        "axes": sorted(metrics.get("emd", ["x", "y", "z", "mean"])),
        "metrics": get_headline_metrics(metrics),
        "shares": [metrics.get(key) for key in ("missing_share", "unlabelled_share")],
        "defects": [
            message
            for message in (describe_class_coverage(metrics) if metrics else [])
            if message.severity != "info"
        ],
        "against_random": (paired["emd"], random["emd"]) if paired and random else None,
        "per_class": {name: entry["emd"]["mean"] for name, entry in metrics.get("per_class", {}).items()},
        "heatmaps": _encode_heatmaps(run, report_data.chosen, classes)
        if with_images and report_data.chosen
        else {},
        "gallery": views,
        "timings": run.timings_s,
        "skipped": [
            run.manifest.get("counts", {}).get(key, 0) for key in ("scenes_skipped", "rooms_skipped")
        ],
        "warnings": report_data.warnings + warnings,
    }


def _encode_heatmaps(
    run: RunSnapshot, histograms: ClassHeatmaps, classes: list[str]
) -> dict[str, str | None]:
    return {
        name: encode_heatmap(histograms.heatmaps[run.prior.classes.index(name)])
        for name in classes[:_MAX_HEATMAP_CLASSES]
    }
