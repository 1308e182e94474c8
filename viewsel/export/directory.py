"""The export directory, which never replaces or removes a file that viewsel did not write.

Its manifest, `.viewsel-files`, has one line per file: the digest of the content, the key of the views that
it was exported from, and the relative path. The line is appended before the file is written, so an
interrupted export leaves no unlisted file.
"""

import contextlib
import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from viewsel.errors import UserError
from viewsel.hashing import compute_digest
from viewsel.storage.atomic import remove_partial_files, replace_atomically, write_atomically
from viewsel.storage.ownership import check_replaceable

_MANIFEST_FILE = ".viewsel-files"
_MANIFEST_HEADER = "viewsel-export 1\n"
_MANIFEST_ENTRY = re.compile(
    r"^([0-9a-f]{32}) ([0-9a-f]{32}) ((?:\w[\w.-]*/)*\w[\w.-]*)$", re.ASCII | re.MULTILINE
)


def make_scene_name(scene_id: str) -> str:
    """Return a file name that is unique to `scene_id`, even on a case-insensitive file system."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,79}", scene_id):
        return scene_id
    ascii_id = unicodedata.normalize("NFKD", scene_id).encode("ascii", "ignore").decode()
    words = re.findall(r"[a-z0-9]+", ascii_id.lower()) or ["scene"]
    return f"{'-'.join(words)[:60]}.{compute_digest(scene_id)[:12]}"


def has_manifest(root: Path) -> bool:
    """Return whether an `ExportDirectory` has written to `root`."""
    return (root / _MANIFEST_FILE).exists()


class ExportDirectory:
    """Use only while the output directory is locked.

    `views_key` is a digest of what is exported: a run's current views, or the labels of `viewsel predict`.
    """

    def __init__(self, root: Path, views_key: str, manifest_name: str = _MANIFEST_FILE) -> None:
        self.root, self._views_key, self._manifest_path = root, views_key, root / manifest_name
        self._entries: dict[str, dict[str, str]] = {}  # relative path -> content digest -> views key
        if self._manifest_path.is_file():
            text = self._manifest_path.read_text(errors="replace")
            if not text.startswith(_MANIFEST_HEADER):
                raise UserError(
                    f"{self._manifest_path} is damaged or was written by a newer viewsel; move {root} away"
                )
            for content_digest, entry_key, name in _MANIFEST_ENTRY.findall(text):
                self._entries.setdefault(name, {})[content_digest] = entry_key

    def is_user_file(self, name: str) -> bool:
        """Return whether `name` exists and either was not written by viewsel or has been edited since."""
        known_digests = self._entries.get(name, {})
        return (self.root / name).exists() and self._compute_file_digest(name) not in known_digests

    def is_current(self, name: str) -> bool:
        """Return whether `name` is unedited and was exported from the current views."""
        return self._entries.get(name, {}).get(self._compute_file_digest(name) or "") == self._views_key

    def list_files(self, prefixes: tuple[str, ...]) -> list[str]:
        """Return the names in the manifest that start with one of `prefixes`."""
        return [name for name in self._entries if name.startswith(prefixes)]

    def write_file(self, name: str, content: bytes | Path) -> None:
        """Write the bytes `content`, or a copy of the file at `content`.

        A copy shares its blocks with the original where the file system has copy-on-write. It is never a
        link, through which an edit would reach the original.
        """
        content_digest = compute_digest(content) if isinstance(content, bytes) else _compute_digest(content)
        if self._compute_file_digest(name) == content_digest:
            self._append_entry(name, content_digest)
        else:
            with self._replace_file(name) as temporary_path:
                if isinstance(content, bytes):
                    temporary_path.write_bytes(content)
                else:
                    content.copy(temporary_path)
                self._append_entry(name, content_digest)
        self._entries[name] = {content_digest: self._views_key}

    @contextlib.contextmanager
    def create_file(self, name: str) -> Iterator[Path]:
        """Yield a temporary path at which to write a file that is too large for `write_file`."""
        with self._replace_file(name) as temporary_path:
            yield temporary_path
            self._append_entry(name, content_digest := _compute_digest(temporary_path))
        self._entries[name] = {content_digest: self._views_key}

    def check_unedited(self, name: str) -> None:
        """Raise `OverwriteError` if `name` is a file of the user."""
        check_replaceable(self.root / name, lambda _: not self.is_user_file(name))

    def remove_stale_files(self) -> int:
        """Remove the unedited files that were exported from other views, and return their count."""
        return self.remove_files(
            name
            for name, keys_by_digest in self._entries.items()
            if self._views_key not in keys_by_digest.values()
            or (len(set(keys_by_digest.values())) > 1 and not self.is_current(name))
        )

    def remove_files(self, names: Iterable[str]) -> int:
        """Drop `names` from the manifest, remove those that are unedited, and return the count of those."""
        names = list(names)
        unedited_names = [name for name in names if self._compute_file_digest(name) in self._entries[name]]
        for name in unedited_names:
            (self.root / name).unlink()
        for directory in sorted(
            {parent for name in names for parent in Path(name).parents[:-1]}, reverse=True
        ):
            remove_partial_files(self.root / directory)
            with contextlib.suppress(OSError):  # the directory is not empty
                (self.root / directory).rmdir()
        for name in names:
            del self._entries[name]
        if names:
            lines = (
                f"{content_digest} {entry_key} {name}\n"
                for name, keys_by_digest in self._entries.items()
                for content_digest, entry_key in keys_by_digest.items()
            )
            write_atomically(self._manifest_path, (_MANIFEST_HEADER + "".join(lines)).encode())
        return len(unedited_names)

    def _replace_file(self, name: str) -> contextlib.AbstractContextManager[Path]:
        self.check_unedited(name)
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        return replace_atomically(path)

    def _append_entry(self, name: str, content_digest: str) -> None:
        if self._entries.get(name, {}).get(content_digest) != self._views_key:
            if not self._manifest_path.exists():
                write_atomically(self._manifest_path, _MANIFEST_HEADER.encode())
            with self._manifest_path.open("a") as manifest:
                manifest.write(f"\n{content_digest} {self._views_key} {name}\n")

    def _compute_file_digest(self, name: str) -> str | None:
        path = self.root / name
        return _compute_digest(path) if path.is_file() else None


def _compute_digest(path: Path) -> str:
    """Return `compute_digest(path.read_bytes())`, without holding the file in memory."""
    state = hashlib.sha256(path.stat().st_size.to_bytes(8, "little"))
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: state).hexdigest()[:32]
