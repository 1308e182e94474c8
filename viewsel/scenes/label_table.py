"""Reading a `scenes.labels` table, whose rows give the class of an object name."""

import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from viewsel.classes import normalise_class_name
from viewsel.errors import UserError, format_setting
from viewsel.scenes.files.models import FileIdentity, get_file_identity
from viewsel.scenes.phrases import Tokens, to_canonical_class, tokenize_name
from viewsel.tables import escape_formula, read_table

COLUMNS = ("name", "class", "confidence", "evidence")  # only the first two are required
UNDECIDED = "?"  # a row with this class has no effect
_NUMBER = re.compile(r"[\d.]+")


class TableRow(NamedTuple):
    name: str  # as the user wrote it
    class_name: str
    confidence: str = ""  # set in the rows that `inspect` proposed
    evidence: str = ""


def read_label_table(path: Path) -> Mapping[Tokens, TableRow]:
    """Return the decided rows of the table at `path`, by the tokens of their names."""
    if not path.is_file():
        raise UserError(
            f"{format_setting('scenes.labels')}={path} is not a file; "
            "expected a CSV table with columns name,class"
        )
    return _parse_table(path, get_file_identity(path))


def escape_row(row: TableRow) -> TableRow:
    """Return `row` with an apostrophe before what would be a formula, a comment or a class id."""
    class_name = "'" * bool(_NUMBER.fullmatch(row.class_name)) + (row.class_name or "unlabelled")
    name = "'" * row.name.startswith("#") + row.name
    return TableRow(*map(escape_formula, row._replace(name=name, class_name=class_name)))


@functools.lru_cache(maxsize=8)
def _parse_table(file: Path, _identity: FileIdentity) -> Mapping[Tokens, TableRow]:
    """`_identity` only serves as a cache key."""
    table: dict[Tokens, TableRow] = {}
    for cells in read_table(file, COLUMNS[:2], optional_columns=COLUMNS[2:]):
        if _NUMBER.fullmatch(cells[1]):
            raise UserError(
                f"{file} maps {cells[0]!r} to class {cells[1]}; expected a class name, not a number "
                f"(write '{cells[1]} if that is the name)"
            )
        row = TableRow(*(re.sub(r"^'(?=[-=+@#\d.])", "", cell) for cell in cells))  # from `escape_row`
        if row.class_name == UNDECIDED:
            continue
        if not (key := tokenize_name(row.name)):
            raise UserError(
                f"{file} has a row with the class {row.class_name!r} and no name; complete or remove it"
            )
        class_name = to_canonical_class(row.class_name)
        existing_class = table.setdefault(key, row._replace(class_name=class_name)).class_name
        if normalise_class_name(existing_class) != normalise_class_name(class_name):
            raise UserError(
                f"{file} maps {row.name!r} to two classes, {existing_class!r} and {row.class_name!r}; "
                "remove one row"
            )
    return table
