"""Recognising viewsel's output inside an input directory, so that it is never read as input."""

from pathlib import Path

LOCK_FILE = ".viewsel.lock"  # stays in every output directory
PREDICTIONS_FILE = ".viewsel-predictions"  # marks a directory whose label/ holds predictions
_EXPORT_INDEX_FILE = ".viewsel-files"
# The entries of an output directory that hold meshes, images or JSON files, apart from `export/`.
_GENERATED_NAMES = (
    "dataset", "inspect", "answers", "manifest.json", "metrics.json", "report-cache.json",
    "orientation.json", "study-key.json", "suggestions.jpg",
)  # fmt: skip


def is_generated_entry(path: Path) -> bool:
    """Return whether `path` is a file or directory that viewsel writes directly in an output directory."""
    if path.name == "export":
        return (path / _EXPORT_INDEX_FILE).exists()
    # A copy of a run can lack the hidden lock file, but not its view table.
    return path.name in _GENERATED_NAMES and any(
        path.with_name(name).exists() for name in (LOCK_FILE, "views.parquet")
    )
