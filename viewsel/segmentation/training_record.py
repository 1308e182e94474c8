"""`metrics.json` of a finished training: its test metrics, and the settings that it was made with."""

from pathlib import Path
from typing import Any

from viewsel.storage.versioned_json import JsonFormat

METRICS_FILE = "metrics.json"
METRICS_FORMAT = JsonFormat("viewsel-training")


def read_training_record(directory: Path) -> dict[str, Any]:
    """Return the entries of the record in `directory`, or none if no training has finished there."""
    record = METRICS_FORMAT.read(directory / METRICS_FILE)
    return record if isinstance(record.get("settings"), dict) else {}
