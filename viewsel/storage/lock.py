"""Exclusive access to an output directory."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from viewsel.errors import UserError
from viewsel.storage.atomic import remove_partial_files
from viewsel.storage.generated_files import LOCK_FILE
from viewsel.storage.paths import is_bucket_path


@contextlib.contextmanager
def lock_output_directory(directory: Path, *subdirectory_patterns: str) -> Iterator[None]:
    """Create and lock `directory`. The lock is released after the block, or when this process dies.

    Partial files are removed from it, and from the subdirectories that match `subdirectory_patterns`.
    """
    busy_error = UserError(f"another run is using {directory}; wait for it, or change out=")
    lock_path: Any = directory / LOCK_FILE
    with contextlib.ExitStack() as stack:
        if is_bucket_path(directory):
            from viewsel.storage.bucket import open_lease

            stack.enter_context(open_lease(lock_path, busy_error))
        elif directory.exists() and not directory.is_dir():
            raise UserError(f"{directory} is a file; set out= to a directory")
        else:
            directory.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(filelock.FileLock(lock_path, timeout=0))
            except filelock.Timeout:
                raise busy_error from None
            remove_partial_files(directory)
            for pattern in subdirectory_patterns:
                for subdirectory in directory.glob(f"{pattern}/"):
                    remove_partial_files(subdirectory)
        yield
