"""Tables and a figure that compare training runs."""

import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from viewsel.segmentation.metrics import METRIC_TITLES
from viewsel.storage.atomic import write_atomically
from viewsel.storage.ownership import check_replaceable, contains_marker

type RunMetrics = Sequence[Mapping[str, Any]]  # the metrics of one condition, for each seed

_OUTPUT_MARKER = "Written by viewsel"


def get_percentages(runs: RunMetrics, metric: str = "mean_iou") -> np.ndarray:
    """Return the (seeds,) values of `metric`, in per cent."""
    return 100 * np.array([run[metric] for run in runs])


def format_mean_and_std(values: np.ndarray, format_spec: str = ".1f") -> str:
    """Format the mean of `values`, followed by the standard deviation if there are several values."""
    return f"{values.mean():{format_spec}}" + (f" ± {values.std(ddof=1):.1f}" if len(values) > 1 else "")


def format_methods_table(conditions: Mapping[str, RunMetrics]) -> list[str]:
    """Return the paper's Table 2 as Markdown lines, with a column for each pretraining set's EMD."""
    rows = [
        [
            name,
            f"{_compute_mean_emd(runs):.3f}" if "emd" in runs[0] else "",
            *(format_mean_and_std(get_percentages(runs, metric)) for metric in METRIC_TITLES),
        ]
        for name, runs in conditions.items()
    ]
    return _format_markdown_table(["Pretraining", "EMD", *METRIC_TITLES.values()], rows)


def format_difference_table(baseline: RunMetrics, pretrained: RunMetrics) -> list[str]:
    """Return Markdown lines with the overall metrics, then the IoU per class by descending gain.

    `baseline` and `pretrained` are paired by seed.
    """

    def format_cells(before: np.ndarray, after: np.ndarray) -> list[str]:
        return [
            format_mean_and_std(before),
            format_mean_and_std(after),
            format_mean_and_std(after - before, "+.1f"),
        ]

    rows = [
        [title, "", *format_cells(get_percentages(baseline, metric), get_percentages(pretrained, metric))]
        for metric, title in METRIC_TITLES.items()
    ]
    class_pixels = baseline[0]["class_pixels"]
    class_ious = {
        name: [get_percentages([run["class_iou"] for run in runs], name) for runs in (baseline, pretrained)]
        for name in class_pixels
        if class_pixels[name]
    }
    for name in sorted(class_ious, key=lambda name: np.mean(class_ious[name][0] - class_ious[name][1])):
        rows.append(
            [name, f"{class_pixels[name] / sum(class_pixels.values()):.1%}", *format_cells(*class_ious[name])]
        )
    return _format_markdown_table(["", "Test pixels", "Without", "With pretraining", "Difference"], rows)


def render_emd_figure(panels: Mapping[str, Mapping[str, RunMetrics]]) -> bytes:
    """Return the paper's Figure 3 as a PNG: mean IoU against EMD per input type, with a linear fit and R²."""
    from matplotlib.figure import Figure

    figure = Figure((5.5 * len(panels), 4), layout="constrained")
    for axes, (title, conditions) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        points = {
            name: (_compute_mean_emd(runs), get_percentages(runs).mean())
            for name, runs in conditions.items()
            if "emd" in runs[0]
        }
        for name, runs in conditions.items():
            if name in points:
                error = get_percentages(runs).std(ddof=1) if len(runs) > 1 else None
                axes.errorbar(*points[name], error, fmt="o", color="C0", capsize=3)
                axes.annotate(name, points[name], (6, 4), textcoords="offset points", parse_math=False)
            else:
                axes.axhline(get_percentages(runs).mean(), color="grey", linestyle=":", label=name)
        x, y = np.reshape(list(points.values()), (-1, 2)).T
        if len(x) > 2 and np.ptp(x) > 0:
            regression, x_grid = stats.linregress(x, y), np.linspace(x.min(), x.max())
            fitted = regression.intercept + regression.slope * x_grid
            confidence_band = (
                stats.t.ppf(0.975, len(x) - 2)
                * regression.stderr
                * np.sqrt(x.var() + (x_grid - x.mean()) ** 2)
            )
            axes.plot(x_grid, fitted, "C1", label=f"R² = {regression.rvalue**2:.2f}, with its 95% band")
            axes.fill_between(
                x_grid,
                fitted - confidence_band,
                fitted + confidence_band,
                color="C1",
                alpha=0.15,
                linewidth=0,
            )
        axes.set(title=title, xlabel="EMD to the examples", ylabel="Mean IoU, %")
        axes.margins(x=0.15)
        if axes.get_legend_handles_labels()[1]:
            axes.legend()
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=130, metadata={"Software": _OUTPUT_MARKER})
    return buffer.getvalue()


def check_result_files(*paths: Path) -> None:
    """Raise `OverwriteError` if one of `paths` exists and is not a table or figure that viewsel wrote."""
    for path in paths:
        check_replaceable(path, lambda file: contains_marker(file, _OUTPUT_MARKER))


def write_markdown(path: Path, lines: Sequence[str]) -> None:
    write_atomically(path, "\n".join([*lines, "", f"<!-- {_OUTPUT_MARKER} -->", ""]).encode())


def _compute_mean_emd(runs: RunMetrics) -> float:
    return float(np.mean([run["emd"] for run in runs]))


def _format_markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the lines of a Markdown table. The first cell of each row is user input, and is escaped."""
    escaped = [[re.sub(r"([\\`*|<>\[\]&])", r"\\\1", " ".join(name.split())), *rest] for name, *rest in rows]
    return [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *escaped)]
