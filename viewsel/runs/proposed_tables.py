"""Writing the `scenes.labels` tables that `inspect` proposes, without replacing one that matters."""

import itertools
from collections.abc import Collection, Sequence
from pathlib import Path

from viewsel.hashing import compute_digest
from viewsel.runs.result_tables import format_table
from viewsel.scenes.label_table import COLUMNS, TableRow, escape_row
from viewsel.storage.atomic import write_text_atomically

TABLE_FILE = "labels.csv"


def write_proposed_table(directory: Path, rows: Sequence[TableRow], used_paths: Collection[Path]) -> Path:
    """Write `rows` to `labels.csv`, or else `labels-2.csv` and so on, and return the path.

    A file with other content is skipped if it was edited, was not written here, or is among `used_paths`.
    """
    text = format_table([COLUMNS, *map(escape_row, rows)])
    text = "\ufeff" * (not text.isascii()) + text  # without a byte order mark, Excel assumes a code page
    for number in itertools.count(1):
        path = directory / (TABLE_FILE if number == 1 else f"labels-{number}.csv")
        if path.is_file() and path.read_bytes() == text.encode():
            return path
        if not path.exists() or (_is_unedited(path) and path.resolve() not in used_paths):
            break
    write_text_atomically(path, text)
    write_text_atomically(_get_digest_path(path), compute_digest(path.read_bytes()))
    return path


def _is_unedited(path: Path) -> bool:
    digest_path = _get_digest_path(path)
    return (
        path.is_file()
        and digest_path.is_file()
        and digest_path.read_bytes() == compute_digest(path.read_bytes()).encode()
    )


def _get_digest_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.digest")
