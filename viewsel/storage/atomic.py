"""Atomic writes: a file is either complete or absent."""

import contextlib
import uuid
from collections.abc import Iterator
from pathlib import Path

from viewsel.storage.paths import is_bucket_path

PARTIAL_SUFFIX = ".viewsel-partial"


def write_atomically(path: Path, data: bytes) -> None:
    if is_bucket_path(path):  # S3 publishes an object only once it is complete
        path.write_bytes(data)
        return
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(data)


@contextlib.contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, whose file replaces the local `path` if the block succeeds."""
    temporary_path = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    except OSError as error:
        if error.filename not in (None, str(temporary_path)):  # the block failed to read another file
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error  # ENOSPC has no file name
    finally:
        temporary_path.unlink(missing_ok=True)


def write_text_atomically(path: Path, text: str) -> None:
    """Write `text` as UTF-8, creating the parent directory. Undecodable bytes of file names become `?`."""
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, text.encode(errors="replace"))


def remove_partial_files(directory: Path) -> None:
    """Remove the temporary files of killed writers from a local `directory` that nothing is writing to."""
    for path in directory.glob(f".*{PARTIAL_SUFFIX}"):
        path.unlink()
