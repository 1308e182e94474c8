"""`manifest.json`: a run's settings, library versions, timings and counts."""

from pathlib import Path
from typing import Any

from viewsel.errors import UserError
from viewsel.runs.migrations import migrate_settings
from viewsel.storage.versioned_json import JsonFormat

MANIFEST_FILE = "manifest.json"
_FORMAT = JsonFormat("viewsel-run", 2)


def read_manifest(directory: Path) -> dict[str, Any]:
    """Return the manifest in `directory` at the current version, or no entries if viewsel wrote none."""
    manifest = _FORMAT.read(directory / MANIFEST_FILE)
    version = manifest.get("format_version", _FORMAT.version)
    if version > _FORMAT.version:
        raise UserError(f"{directory / MANIFEST_FILE} is from a newer viewsel; upgrade viewsel to read it")
    return migrate_settings(manifest) if version == 1 else manifest


def write_manifest(directory: Path, entries: dict[str, Any]) -> None:
    _FORMAT.write(directory / MANIFEST_FILE, entries)
