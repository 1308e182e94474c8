"""Cache keys, size limits and error reporting for the files that scene readers open."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from viewsel.errors import UserError

MAX_FILE_BYTES = 2**30

type FileIdentity = tuple[str | int, ...]


def get_file_identity(path: Path) -> FileIdentity:
    """Return a cache key that changes whenever the file at `path` changes."""
    status = path.stat()
    return str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def check_size(name: Path | str, size_bytes: int, limit_bytes: int = MAX_FILE_BYTES) -> int:
    """Return `size_bytes`, or raise a UserError that names the file `name` if it exceeds `limit_bytes`."""
    if size_bytes > limit_bytes:
        raise UserError(f"{name} is larger than {limit_bytes // 2**20:,} MB; simplify or split it")
    return size_bytes


@contextlib.contextmanager
def wrap_parse_errors(name: Path | str, expected: str) -> Iterator[None]:
    """Convert an error about a file's content to the UserError `{name} is not {expected}: {cause}`."""
    try:
        yield
    except UserError, MemoryError:
        raise
    except Exception as error:  # parsers raise almost any exception type for malformed input
        if isinstance(error, OSError) and error.filename:
            raise
        cause = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
        raise UserError(f"{name} is not {expected}: {cause}") from error
