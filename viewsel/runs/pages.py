"""Overwrite protection for generated HTML pages."""

from pathlib import Path

from viewsel.inspection.page import is_generated_page
from viewsel.storage.ownership import check_replaceable


def check_page(path: Path, kind: str) -> None:
    """Raise `OverwriteError` if a file at `path` is not a page of this `kind` that viewsel generated."""
    check_replaceable(path, lambda path: is_generated_page(path, kind))
