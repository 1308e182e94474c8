"""Overwrite protection: viewsel replaces a file only if it recognises the file as its own output."""

from collections.abc import Callable
from pathlib import Path

from viewsel.errors import UserError


class OverwriteError(UserError):
    """A command would replace something that it must not."""


def check_replaceable[T](path: Path, recognise: Callable[[Path], T]) -> T | None:
    """Raise `OverwriteError` if `path` exists and is not viewsel's output.

    `recognise(path)` must return a true value for viewsel's output, and return a false value or raise
    `UserError` for anything else. Its result is returned, or None if `path` does not exist.
    """
    if not path.exists():
        return None
    error = OverwriteError(
        f"{path} is damaged, has been edited or was not written by this viewsel, and would be replaced; "
        "move it, or change out="
    )
    try:
        result = recognise(path)
    except UserError as cause:
        raise error from cause
    if not result:
        raise error
    return result


def contains_marker(path: Path, marker: str, max_offset: int = -1) -> bool:
    """Return whether `path` is a file with `marker` in its first `max_offset` bytes (default: anywhere)."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return marker.encode() in file.read(max_offset)
