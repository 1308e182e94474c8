"""Lookup of the files that a model references. It tolerates inexact paths and stays inside the collection."""

import functools
import os
import posixpath
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from viewsel.scenes.files.access import FileIdentity, check_size, get_file_identity
from viewsel.scenes.files.archive import MAX_MEMBER_BYTES, Archive

_TEXTURE_DIRECTORIES = ("textures", "images", "maps")
_MAX_REFERENCE_LENGTH = 1024


@dataclass(frozen=True)
class LazyFile:
    """A file or archive member whose content is read on demand."""

    identity: FileIdentity  # changes whenever the content changes
    name: str = field(compare=False)
    read_bytes: Callable[[], bytes] = field(compare=False)
    directory: str = ""  # relative to the resolver's root


class FileResolver(Protocol):
    def get_file(self, name: str) -> LazyFile | None:
        """Return the file at the normalised relative path `name`, matched case-insensitively, or None."""

    def format_path(self, name: str) -> str:
        """Return the full location of `name`, for messages."""


@dataclass(frozen=True)
class DirectoryResolver:
    root: Path

    def get_file(self, name: str) -> LazyFile | None:
        path = self.root / name
        try:
            if not path.is_file():
                path = self.root
                for component in name.split("/"):
                    path /= _index_directory(path, get_file_identity(path))[_fold_case(component)]
            file = LazyFile(
                get_file_identity(path), str(path), lambda: _read_file(path), posixpath.dirname(name)
            )
            return file if path.is_file() else None
        except OSError, KeyError, ValueError:
            return None

    def format_path(self, name: str) -> str:
        return str(self.root / name)


@dataclass(frozen=True)
class ArchiveResolver:
    archive: Archive

    def get_file(self, name: str) -> LazyFile | None:
        archive = self.archive
        if (
            member := name if name in archive.member_sizes else _index_archive(archive).get(_fold_case(name))
        ) is None:
            return None
        identity, directory = (*archive.identity, member), posixpath.dirname(member)
        return LazyFile(identity, self.format_path(member), lambda: archive.read_member(member), directory)

    def format_path(self, name: str) -> str:
        return f"{name} in {self.archive.path}"


def make_lazy_mesh_file(path: Path) -> LazyFile:
    """Return a `LazyFile` for a mesh, without the size limit of `DirectoryResolver`."""
    return LazyFile(get_file_identity(path), str(path), path.read_bytes)


def resolve_reference(resolver: FileResolver, reference: str, directory: str = "") -> LazyFile | str:
    """Return the file that `reference` names relative to `directory`, or if it is missing, its location.

    A URL or a path from another machine is never opened. Its trailing components are looked up in the
    collection instead, longest first.
    """
    components = [
        component
        for component in reference[-_MAX_REFERENCE_LENGTH:].strip("\"' ").replace("\\", "/").split("/")
        if component
    ]
    tails = [components[start:] for start in range(len(components))] + [
        [subdirectory, *components[-1:]] for subdirectory in _TEXTURE_DIRECTORIES
    ]
    names = [posixpath.normpath(posixpath.join(directory, *tail)) for tail in tails]
    if reference.startswith("/"):  # may be the absolute path of a file elsewhere in the collection
        names += [posixpath.normpath("/".join(tail)) for tail in tails]
    contained_names = (name for name in names if name.partition("/")[0] != "..")
    return next(filter(None, map(resolver.get_file, contained_names)), None) or resolver.format_path(names[0])


def _read_file(path: Path) -> bytes:
    check_size(path, path.stat().st_size, MAX_MEMBER_BYTES)
    return path.read_bytes()


def _fold_case(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


@functools.lru_cache(maxsize=64)
def _index_directory(directory: Path, _identity: FileIdentity) -> dict[str, str]:
    return {_fold_case(name): name for name in sorted(os.listdir(directory))}  # noqa: PTH208


@functools.lru_cache(maxsize=8)
def _index_archive(archive: Archive) -> dict[str, str]:
    return {_fold_case(name): name for name in archive.member_sizes}
