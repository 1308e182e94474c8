"""Tolerant parsing of CSV tables that are exported from spreadsheets or written by hand."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from viewsel.errors import UserError

_MAX_BYTES = 2**26


def read_table(
    file: Path, *column_sets: Sequence[str], optional_columns: Sequence[str] = ()
) -> list[list[str]]:
    """Return the cells of the requested columns for each row below the header.

    The first of `column_sets` whose names are all in the header is used. The cells of `optional_columns`
    follow, and are empty if they are absent. Blank rows and `#` comments are skipped.
    """
    if file.stat().st_size > _MAX_BYTES:
        raise UserError(f"{file} is larger than {_MAX_BYTES // 2**20} MB; expected a small CSV table")
    try:
        lines = [f"{line}\n" for line in file.read_text(encoding="utf-8-sig").split("\n")]
    except UnicodeDecodeError as error:
        raise UserError(f"{file} is not UTF-8 text; save it as CSV UTF-8") from error
    for delimiter in ",;\t|":
        try:
            rows = [
                [cell.replace("\0", "").replace("\n", " ").strip() for cell in row]
                for row in csv.reader([*lines, "\n"], delimiter=delimiter, skipinitialspace=True)
            ]
        except csv.Error as error:
            raise UserError(f"{file} is not a CSV table: {error}") from error
        for header_index, row in enumerate(rows):
            header = [cell.lower() for cell in row]
            if columns := next(
                (column_set for column_set in column_sets if set(column_set) <= set(header)), None
            ):
                if rows[-1]:  # the added blank line is inside a quoted cell
                    raise UserError(f"{file}: a quotation mark in the row {rows[-1][0][:40]!r} is not closed")
                body = [
                    body_row
                    for body_row in rows[header_index + 1 :]
                    if any(body_row) and body_row != row and not _is_comment(body_row)
                ]
                return [
                    _select_columns(file, body_row, header, columns, optional_columns) for body_row in body
                ]
    raise UserError(f"{file} needs a header row that names the columns {', '.join(column_sets[0])}")


def escape_formula(cell: str) -> str:
    """Prefix `cell` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return (
        f"'{cell}"
        if cell.startswith(("=", "+", "-", "@")) and not cell[1:].replace(".", "").isdigit()
        else cell
    )


def _is_comment(row: list[str]) -> bool:
    return row[0].startswith("#") and not re.fullmatch(r"#[0-9a-fA-F]{6}", row[0])


def _select_columns(
    file: Path, row: list[str], header: list[str], columns: Sequence[str], optional_columns: Sequence[str]
) -> list[str]:
    indices = [header.index(column) for column in columns]
    if len(row) <= max(indices) or any(row[len(header) :]):
        raise UserError(f"{file}: row {','.join(row)!r} does not have the header's {len(header)} columns")
    cells = dict(zip(header, row, strict=False))
    return [*(row[index] for index in indices), *(cells.get(column, "") for column in optional_columns)]
