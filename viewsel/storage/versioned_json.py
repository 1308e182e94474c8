"""JSON files that name their format and its version, which is how viewsel recognises them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from viewsel.storage.atomic import write_atomically


@dataclass(frozen=True)
class JsonFormat:
    name: str
    version: int = 1
    indent: int | None = 1  # None writes one line, for large files that only viewsel reads

    def read(self, path: Path) -> dict[str, Any]:
        """Return the entries of the file at `path`, or none unless it exists and has this format."""
        try:
            entries = json.loads(path.read_bytes())
        except OSError, ValueError:
            return {}
        return entries if isinstance(entries, dict) and entries.get("format") == self.name else {}

    def write(self, path: Path, entries: Mapping[str, Any]) -> dict[str, Any]:
        """Write `entries` with the format's name and version, and return all that was written."""
        content = {**entries, "format": self.name, "format_version": self.version}
        write_atomically(path, f"{json.dumps(content, indent=self.indent)}\n".encode())
        return content
