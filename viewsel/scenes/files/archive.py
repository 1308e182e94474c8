"""Zip archives. Members are read into memory and never extracted, so their names are never used as paths."""

import functools
import zipfile
from pathlib import Path

from viewsel.errors import UserError
from viewsel.scenes.files.access import FileIdentity, check_size, get_file_identity, wrap_parse_errors

MAX_MEMBER_BYTES = 2**28
MAX_UNCOMPRESSED_BYTES = 2**32


class Archive:
    def __init__(self, path: Path, identity: FileIdentity) -> None:
        self.path, self.identity = path, identity
        with wrap_parse_errors(path, "a complete zip archive"):
            self._zip = zipfile.ZipFile(path)
        check_size(
            f"the uncompressed content of {path}",
            sum(info.file_size for info in self._zip.filelist),
            MAX_UNCOMPRESSED_BYTES,
        )
        # Uncompressed size in bytes, by member name.
        self.member_sizes = {info.filename: info.file_size for info in self._zip.filelist}

    def read_member(self, member: str) -> bytes:
        if member not in self.member_sizes:
            raise UserError(f"{self.path} has no member named {member}")
        size_bytes = check_size(f"{member} in {self.path}", self.member_sizes[member], MAX_MEMBER_BYTES)
        with wrap_parse_errors(f"{member} in {self.path}", "intact"), self._zip.open(member) as file:
            return file.read(size_bytes + 1)


def open_archive(path: Path) -> Archive:
    """Return the archive at `path` from an LRU cache: listing a catalogue is slower than parsing a member."""
    return _open_cached_archive(path, get_file_identity(path))


_open_cached_archive = functools.lru_cache(maxsize=32)(Archive)
