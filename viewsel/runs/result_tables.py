"""CSV tables of results, which viewsel recognises as its own by their first columns."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from viewsel.runs.run_directory import METRICS_FORMAT, RunDirectory
from viewsel.storage.atomic import write_text_atomically
from viewsel.storage.ownership import check_replaceable, contains_marker
from viewsel.tables import escape_formula

SWEEP_TABLE_FILE = "metrics.csv"
_EMD_AXES = ("mean", "x", "y", "z")
_SWEEP_FIRST_COLUMNS = ("job", *(f"emd_{axis}" for axis in _EMD_AXES))
_SWEEP_METRICS = (
    "frames", "class_share_gap", "classes_per_view", "cooccurrence_gap", "rooms_seen", "objects_seen",
    "cameras_rendered", "missing_share", "unlabelled_share", "background_share", "shared_emd_mean",
    "shared_class_share_gap",
)  # fmt: skip


def check_table(path: Path, first_columns: Sequence[str]) -> None:
    """Raise `OverwriteError` if a file at `path` does not start with `first_columns`."""
    header = ",".join(first_columns)
    check_replaceable(path, lambda path: contains_marker(path, header, len(header)))


def format_table(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def write_table(path: Path, rows: Iterable[Sequence[object]]) -> None:
    write_text_atomically(path, format_table(rows))


def check_sweep_table(sweep: Path) -> None:
    check_table(sweep / SWEEP_TABLE_FILE, _SWEEP_FIRST_COLUMNS)


def write_sweep_table(sweep: Path, varied_settings: Mapping[str, Mapping[str, str]]) -> None:
    """Write a row for each evaluated job in the directory `sweep`. `varied_settings` is by job name."""
    keys = list(next(iter(varied_settings.values())))
    rows: list[list[object]] = [[*_SWEEP_FIRST_COLUMNS, *_SWEEP_METRICS, *map(escape_formula, keys)]]
    for name in dict.fromkeys([*varied_settings, *sorted(path.name for path in sweep.glob("*/"))]):
        if metrics := METRICS_FORMAT.read(RunDirectory(sweep / name).metrics):
            values = map(_flatten_metrics(metrics).get, (*_SWEEP_FIRST_COLUMNS[1:], *_SWEEP_METRICS))
            settings = (escape_formula(varied_settings.get(name, {}).get(key, "")) for key in keys)
            rows.append([escape_formula(name), *values, *settings])
    write_table(sweep / SWEEP_TABLE_FILE, rows)


def _flatten_metrics(metrics: dict[str, Any]) -> dict[str, Any]:
    """Return the entries of a `metrics.json` by column name."""
    if metrics["format_version"] == 1:  # its distances are those of `shared_classes`
        distances = {key: metrics[key] for key in ("emd", "class_share_gap", "cooccurrence_gap")}
        metrics = {key: value for key, value in metrics.items() if key not in distances}
        metrics["shared_classes"] = distances
    return metrics | {
        **{f"emd_{axis}": value for axis, value in metrics.get("emd", {}).items()},
        "background_share": (metrics.get("background") or {}).get("share"),
        "shared_emd_mean": metrics["shared_classes"]["emd"]["mean"],
        "shared_class_share_gap": metrics["shared_classes"]["class_share_gap"],
    }
