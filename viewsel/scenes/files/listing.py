"""Listing of a collection: a single file, or a directory tree."""

import os
from collections.abc import Sequence
from pathlib import Path

from viewsel.errors import UserError, format_setting
from viewsel.storage.generated_files import is_generated_entry


def list_files(path: Path, suffixes: Sequence[str], setting: str) -> list[str]:
    """Return the sorted paths of the files that end in `suffixes`, relative to the collection's directory.

    Hidden entries and viewsel's own output are skipped, and symbolic links are followed. `setting` is the key
    of `path`, for errors.
    """
    if not path.exists():
        raise UserError(f"{format_setting(setting)}={path} does not exist")
    names, visited = [path.name] if path.is_file() else [], set()
    for root, directories, files in os.walk(path, followlinks=True):
        if (real_path := os.path.realpath(root)) in visited:
            directories.clear()
            continue
        visited.add(real_path)
        directories[:] = sorted(name for name in directories if _is_input(root, name))
        relative_directory = Path(root).relative_to(path)
        names += [(relative_directory / name).as_posix() for name in files if _is_input(root, name)]
    if not (names := sorted(name for name in names if name.lower().endswith(tuple(suffixes)))):
        raise UserError(
            f"{format_setting(setting)}={path}: no supported file; "
            f"expected a {' or '.join(suffixes)} file, or a directory that contains such files"
        )
    return names


def _is_input(directory: str, name: str) -> bool:
    return not name.startswith((".", "__MACOSX")) and not is_generated_entry(Path(directory, name))


def get_collection_directory(path: Path) -> Path:
    """Return `path` if it is a directory, and otherwise its parent."""
    return path if path.is_dir() else path.parent
