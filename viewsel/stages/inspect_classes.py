"""Finding the user's classes that the scenes do not name, and proposing `scenes.labels` tables for them."""

from collections.abc import Collection, Sequence
from pathlib import Path

from viewsel.classes import NYU40, get_class_labels
from viewsel.console import format_count, print_message
from viewsel.errors import UserError
from viewsel.frames.reader import StoredFrame
from viewsel.frames.spec import DatasetSpec
from viewsel.frames.validation import require_colour
from viewsel.inspection.appearance_matching import AppearanceMatch, match_appearances
from viewsel.inspection.class_proposals import ClassProposals, ProposedTable, propose_rows
from viewsel.inspection.name_matching import match_names
from viewsel.inspection.scene_objects import ObjectKind, list_custom_classes
from viewsel.learning.settings import Learn
from viewsel.render.gl.context import check_opengl_in_subprocess
from viewsel.runs.proposed_tables import write_proposed_table
from viewsel.runtime.ray_train import require_training_packages
from viewsel.runtime.workers import Workers
from viewsel.scenes.label_table import TableRow, read_label_table
from viewsel.scenes.label_usage import get_label_tables, get_table_key
from viewsel.scenes.mixed import Scenes, list_extra_classes
from viewsel.scenes.phrases import tokenize_name
from viewsel.stages.inspect_objects import (
    ObjectSurvey,
    encode_labelled_frames,
    encode_object_views,
    survey_objects,
)
from viewsel.stages.select import find_extra_classes

SURVEYED_ROOM_COUNT = 200  # enough to include a built-in room type with a share of 1%


def find_unmatched_classes(
    scenes: Scenes, classes: tuple[str, ...], background: str, workers: Workers
) -> list[str]:
    """Return the custom `classes` without a row that no object has, or whose name includes further objects.

    Scenes are read only if there is a custom class that neither a row nor a directory of props gives.
    """
    custom_classes = list_custom_classes(classes, background)
    given_classes = [*(row.class_name for row in _list_given_rows(scenes)), *list_extra_classes(scenes)]
    if not (candidates := _omit_classes(custom_classes, classes, given_classes)):
        return []
    kinds = survey_objects(scenes, classes, SURVEYED_ROOM_COUNT, workers).kinds
    shown_classes = {kind.class_name for kind in kinds}
    broader_classes = match_names(
        [kind for kind in kinds if kind.class_name is None], custom_classes
    ).values()
    return [name for name in candidates if kinds and (name not in shown_classes or name in broader_classes)]


def find_foreign_classes(scenes: Scenes, classes: tuple[str, ...]) -> list[str]:
    """Return the classes in `scenes.labels` that are neither in `classes`, in NYU40, nor those of props."""
    names = dict.fromkeys(row.class_name for row in _list_given_rows(scenes) if row.class_name)
    labels = get_class_labels(names, (*classes, *NYU40, *list_extra_classes(scenes)))
    return [name for name, label in zip(names, labels, strict=True) if not label]


def propose_tables(
    scenes: Scenes,
    spec: DatasetSpec,
    frames: Sequence[StoredFrame],
    settings: Learn,
    directory: Path,
    used_paths: Collection[Path],
    workers: Workers,
) -> ClassProposals:
    """Write a table to `directory` for each distinct `scenes.labels`, with its rows and the proposed ones.

    `frames` are the labelled ones. The files `used_paths` are not replaced.
    """
    classes = spec.classes + find_extra_classes(scenes, spec.classes)
    survey = survey_objects(scenes, classes, SURVEYED_ROOM_COUNT, workers)
    if not survey.rooms:
        raise UserError(
            "the scenes have no usable room; `viewsel inspect` with only scenes.* shows the cause"
        )
    appearances, basis = _compare_appearances(survey, spec, frames, settings, workers)
    given_paths, tables = get_label_tables(scenes), list[ProposedTable]()
    for given_path in dict.fromkeys(given_paths.values()):
        keys = tuple(key for key, path in given_paths.items() if path == given_path)
        kinds = [
            kind
            for room in survey.rooms
            if get_table_key(scenes, room.scene_id) in keys
            for kind in room.kinds
        ]
        given_rows = read_label_table(given_path) if given_path else {}
        proposed_rows = propose_rows(kinds, spec.classes, spec.background, appearances)
        rows = [
            *given_rows.values(),
            *(row for row in proposed_rows if tokenize_name(row.name) not in given_rows),
        ]
        path = write_proposed_table(
            directory, rows, [*used_paths, *(table.path.resolve() for table in tables)]
        )
        tables.append(ProposedTable(path, keys, rows))
    found_classes = [
        *(kind.class_name or "" for kind in survey.kinds),
        *(row.class_name for table in tables for row in table.rows),
    ]
    custom_classes = list_custom_classes(spec.classes, spec.background)
    return ClassProposals(tables, basis, _omit_classes(custom_classes, spec.classes, found_classes))


def _compare_appearances(
    survey: ObjectSurvey, spec: DatasetSpec, frames: Sequence[StoredFrame], settings: Learn, workers: Workers
) -> tuple[dict[ObjectKind, AppearanceMatch], str]:
    """Return the matches, and a sentence that says what they are based on, or why there are none."""
    try:
        if not frames:
            raise UserError("there is no labelled frame to compare the scenes' objects with")
        require_colour(frames, "comparing appearances", "accept these proposals")
        require_training_packages("inspect")
        workers.run_on_each_node(check_opengl_in_subprocess)
        print_message(f"Comparing the labelled frames with renders, using {settings.backbone}.")
        real = encode_labelled_frames(spec, frames, settings, workers)
        rendered = encode_object_views(survey, settings, workers)
    except UserError as error:
        return {}, f"Classes proposed from their names only: {error}."
    matches = {survey.kinds[label - 1]: match for label, match in match_appearances(rendered, real).items()}
    return matches, (
        f"Classes proposed from their names, and by comparing {format_count(len(real), 'labelled frame')} "
        f"with {format_count(len(rendered), 'render')}."
    )


def _list_given_rows(scenes: Scenes) -> list[TableRow]:
    return [
        row for path in get_label_tables(scenes).values() if path for row in read_label_table(path).values()
    ]


def _omit_classes(names: Sequence[str], classes: tuple[str, ...], omitted_names: Sequence[str]) -> list[str]:
    """Return the `names`, which are in `classes`, that none of `omitted_names` refers to."""
    omitted_labels = set(get_class_labels(omitted_names, classes).tolist())
    return [name for name in names if classes.index(name) + 1 not in omitted_labels]
