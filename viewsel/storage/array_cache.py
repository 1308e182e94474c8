"""A directory of named arrays by key, whose least recently used entries are deleted above a size limit."""

import contextlib
import io
import os
import re
import zipfile
from pathlib import Path

import numpy as np

from viewsel.storage.atomic import PARTIAL_SUFFIX, write_atomically

type Arrays = dict[str, np.ndarray]

_ENTRY_PATTERN = re.compile(rf"[0-9a-f]+\.npz|\..*{PARTIAL_SUFFIX}")
_unpruned_bytes: dict[Path, int] = {}  # written since the last pruning, by directory; the first write prunes


class ArrayCache:
    """Any number of processes may use the cache in the existing `directory` at once. Keys are hex digests."""

    def __init__(self, directory: Path, max_bytes: int) -> None:
        self.directory, self._max_bytes = directory, max_bytes

    def has_entry(self, key: str) -> bool:
        return (self.directory / f"{key}.npz").exists()

    def load(self, key: str) -> Arrays:
        """Return the arrays of `key`, or an empty dict if its file is missing or fails its checksums."""
        try:
            with (path := self.directory / f"{key}.npz").open("rb") as file:
                arrays = dict(np.load(file, allow_pickle=False))
            os.utime(path)
        except OSError, ValueError, EOFError, zipfile.BadZipFile:
            return {}
        return arrays

    def save(self, key: str, arrays: Arrays) -> None:
        """Store `arrays`, unless they exceed a quarter of the size limit or the disk is full."""
        if (size_bytes := sum(array.nbytes for array in arrays.values())) > self._max_bytes // 4:
            return
        np.savez(buffer := io.BytesIO(), allow_pickle=False, **arrays)
        with contextlib.suppress(OSError):
            write_atomically(self.directory / f"{key}.npz", buffer.getvalue())
            _unpruned_bytes[self.directory] = (
                _unpruned_bytes.get(self.directory, self._max_bytes) + size_bytes
            )
            if _unpruned_bytes[self.directory] > self._max_bytes // 64:
                _unpruned_bytes[self.directory] = 0
                self._prune_entries()

    def _prune_entries(self) -> None:
        stats_by_path = {
            path: path.stat() for path in self.directory.iterdir() if _ENTRY_PATTERN.fullmatch(path.name)
        }
        total_bytes = 0
        for path in sorted(stats_by_path, key=lambda path: -stats_by_path[path].st_mtime_ns):
            total_bytes += stats_by_path[path].st_size
            if total_bytes > self._max_bytes:
                path.unlink(missing_ok=True)
