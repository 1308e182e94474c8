"""Selecting frames by a CSV table of their names, such as the one that `viewsel suggest` writes."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from viewsel.errors import UserError
from viewsel.frames.layout import normalise_frame_name
from viewsel.frames.reader import FrameFiles
from viewsel.tables import escape_formula, read_table

_SUGGESTIONS_FILE = "suggestions.csv"


def select_listed_frames(frames: Sequence[FrameFiles], table: Path) -> list[FrameFiles]:
    """Return those of `frames` that the column `frame` of `table` names, in their original order.

    `table` may also be the directory that contains `suggestions.csv`.
    """
    if not (file := table / _SUGGESTIONS_FILE if table.is_dir() else table).is_file():
        raise UserError(
            f"predict.frames: {file} does not exist; give a CSV table with the column frame, such as the "
            f"{_SUGGESTIONS_FILE} of `viewsel suggest`"
        )
    exact_names = {text: frame.name for frame in frames for text in (escape_formula(frame.name), frame.name)}
    names_by_key = defaultdict(list)
    for frame in frames:
        names_by_key[normalise_frame_name(frame.name)].append(frame.name)
    selected_names = set()
    for [entry] in read_table(file, ["frame"]):
        matches = [exact_names[entry]] if entry in exact_names else names_by_key[normalise_frame_name(entry)]
        if not matches:
            raise UserError(
                f"{file} lists the frame {entry!r}, which predict.path does not contain (its first frame is "
                f"{frames[0].name!r}); correct the table or predict.path"
            )
        if len(matches) > 1:
            raise UserError(
                f"{entry!r} in {file} matches {matches[0]!r} and {matches[1]!r}; give one exactly"
            )
        selected_names.update(matches)
    if not selected_names:
        raise UserError(f"{file} lists no frame; add one name per row, or remove predict.frames")
    return [frame for frame in frames if frame.name in selected_names]
