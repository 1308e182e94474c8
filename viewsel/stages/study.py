"""The study stage: a page on which participants pick views without knowing their methods."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from viewsel.classes import normalise_class_name
from viewsel.console import format_count, print_message
from viewsel.errors import UserError
from viewsel.frames.layout import normalise_frame_name
from viewsel.frames.reader import StoredFrame
from viewsel.frames.validation import validate_frames
from viewsel.hashing import compute_digest, create_rng
from viewsel.prior.examples import ExampleFrames
from viewsel.reporting.answers import (
    KEY_FORMAT,
    StudyKey,
    StudySlot,
)
from viewsel.reporting.comparison import shorten_run_names
from viewsel.reporting.report_data import RunSnapshot
from viewsel.reporting.rounds import StudyView, group_views_by_room_type, sample_rounds
from viewsel.reporting.settings import Study
from viewsel.reporting.study_page import render_study_page
from viewsel.runs.pages import check_page
from viewsel.runs.run_directory import RunDirectory
from viewsel.runs.stored_runs import find_runs, open_run
from viewsel.storage.atomic import write_text_atomically
from viewsel.storage.ownership import OverwriteError
from viewsel.storage.versioned_json import JsonFormat
from viewsel.tables import read_table

KEY_FILE, ANSWERS_DIRECTORY = "study-key.json", "answers"
KEY_JSON_FORMAT = JsonFormat(KEY_FORMAT)
_PAGE_FILE = "study/index.html"
_ROOM_TYPES_FILE = "room_types.csv"


def build_study(settings: Study, examples: ExampleFrames, seed: int) -> tuple[StudyKey, str]:
    """Return the key and the HTML page of a study that shows the views of `settings.runs` with `examples`."""
    spec, frames = examples.open_frames()
    validate_frames(spec, frames)
    assert examples.path  # frames have one
    room_types = _read_room_types(settings.room_types, examples.path, frames)
    runs = [open_run(RunDirectory(path))[0] for path in find_runs(settings.runs, "study.runs")]
    names = shorten_run_names([run.path for run in runs])
    methods = _group_views_by_method(runs, names, settings.views)
    if not (views := group_views_by_room_type(methods, room_types, settings.views)):
        cause = (
            "no type has enough views in every method" if any(room_types) else "study.room_types is not set"
        )
        print_message(f"Note: rounds mix all types of room, as {cause}.")
        views = {"": list(methods.values())}
    # The page lacks the view ids, so a participant cannot reproduce the sampling.
    rng = create_rng(seed, "study", compute_digest([run.view_ids for run in runs]))
    rounds = sample_rounds(views, room_types, settings, rng)
    slots = [
        [StudySlot(method=view.method, run=names[view.run_index], view_id=view.id) for view in entry.views]
        for entry in rounds
    ]
    study_id, page = render_study_page(rounds, runs, _find_common_layer(runs), spec, frames, settings.rounds)
    print_message(f"Methods: {', '.join(methods)}." + f" Room types: {', '.join(views)}." * ("" not in views))
    return StudyKey(study=study_id, rounds_each=settings.rounds, rounds=slots), page


def write_study(key: StudyKey, page: str, out: Path) -> Path:
    """Write a study in the locked directory `out`, and return the path of its page."""
    page_path, key_path = out / _PAGE_FILE, out / KEY_FILE
    check_page(page_path, "study")
    if key_path.exists() and KEY_JSON_FORMAT.read(key_path) != key.model_dump():
        raise OverwriteError(
            f"{key_path} is not this study's key, and its answers cannot be tallied without it; "
            "move it, or change out="
        )
    write_text_atomically(key_path, key.model_dump_json(indent=1))
    write_text_atomically(page_path, page)
    (out / ANSWERS_DIRECTORY).mkdir(exist_ok=True)
    print_message(
        f"Wrote {page_path}; give participants this file alone, and keep {key_path} private.",
        f"Put the files that they save in {out / ANSWERS_DIRECTORY}, and run `viewsel tally out={out}`.",
    )
    return page_path


def _group_views_by_method(
    runs: Sequence[RunSnapshot], names: Sequence[str], min_view_count: int
) -> dict[str, list[StudyView]]:
    """Return each method's views. Runs that differ only in their seeds are one method.

    Variants of one method are distinguished by `names`, the names of the runs.
    """
    groups: dict[str, list[int]] = {}
    for index, run in enumerate(runs):
        groups.setdefault(compute_digest(_remove_seeds(run.settings), run.prior.digest), []).append(index)
    if len(groups) < 2:
        raise UserError("study.runs has only one method; add a run with other settings")
    if len({compute_digest(_remove_seeds(run.settings.get("scenes"))) for run in runs}) > 1:
        print_message(
            "Warning: the runs have different scenes, so people will judge the rooms as well as the views."
        )
    method_counts = Counter(runs[indices[0]].get_group_option("method") for indices in groups.values())
    methods = {}
    for indices in groups.values():
        method, run_name = runs[indices[0]].get_group_option("method"), names[indices[0]]
        name = method if method_counts[method] == 1 else f"{method} ({run_name})"
        views = {
            view_id: StudyView(name, index, row, view_id, runs[index].room_types[row])
            for index in indices
            for row, view_id in enumerate(runs[index].view_ids)
        }
        if len(views) < min_view_count:
            raise UserError(
                f"{run_name} has fewer views than a round shows; lower study.views={min_view_count}"
            )
        methods[name] = list(views.values())
    return methods


def _remove_seeds(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    return {
        key: _remove_seeds(value) for key, value in settings.items() if key not in ("seed", "out", "sweep")
    }


def _find_common_layer(runs: Sequence[RunSnapshot]) -> str:
    """Return a layer that all runs have, because any difference would reveal the method."""
    for layer in ("rgb", "label"):
        if not (incomplete_runs := [run.path for run in runs if layer not in run.layers]):
            return layer
        print_message(f"Note: {incomplete_runs[0]} has no {layer} images.")
    raise UserError(
        f"the runs share no layer to show; run `viewsel render out={incomplete_runs[0]}` with rgb"
    )


def _read_room_types(table: Path | None, examples: Path, frames: Sequence[StoredFrame]) -> list[str]:
    """Return the room type of each frame, or an empty string if it is unknown."""
    if not (table or (examples / _ROOM_TYPES_FILE).is_file()):
        return [""] * len(frames)
    table = table or examples / _ROOM_TYPES_FILE
    if not table.is_file():
        raise UserError(f"study.room_types={table} is not a file; give a CSV table of frame,room_type")
    types_by_frame: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for frame, room_type in read_table(
        table, ("frame", "room_type"), ("frame", "room type"), ("id", "scene_type")
    ):
        room_type = spellings.setdefault(
            normalise_class_name(room_type), " ".join(room_type.replace("_", " ").split())
        )
        if types_by_frame.setdefault(normalise_frame_name(frame), room_type) != room_type:
            raise UserError(f"{table} gives the frame {frame} two room types; keep one")
    types = [types_by_frame.get(normalise_frame_name(frame.name), "") for frame in frames]
    if not any(types):
        raise UserError(f"{table} names none of the example frames, such as {frames[0].name}; correct it")
    if unknown_count := types.count(""):
        print_message(f"Note: {table} has no room type for {format_count(unknown_count, 'frame')}.")
    return types
