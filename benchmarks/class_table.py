"""Precision and recall of the rows that `inspect` proposes for coarse groupings of the NYU40 classes.

    python -m benchmarks.class_table NYUDV2_TRAIN_DIRECTORY

Only objects with a specific NYU40 class are scored, because a grouping does not say what `otherprop` is.
"""

import argparse
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from viewsel.classes import NYU40
from viewsel.frames.sample import sample_evenly
from viewsel.inspection.appearance_matching import AppearanceMatch, match_appearances
from viewsel.inspection.class_proposals import propose_rows
from viewsel.inspection.scene_objects import ObjectKind
from viewsel.learning.settings import Learn
from viewsel.prior.examples import ExampleFolder
from viewsel.runtime.workers import Workers
from viewsel.scenes.builtin.source import Builtin
from viewsel.scenes.label_table import UNDECIDED
from viewsel.stages.inspect_classes import SURVEYED_ROOM_COUNT
from viewsel.stages.inspect_objects import encode_labelled_frames, encode_object_views, survey_objects

# The thresholds of the matching were chosen on the first two.
GROUPINGS = {
    "ten classes": {
        "drivable": "floor floor_mat",
        "structure": "wall ceiling otherstructure",
        "opening": "door window",
        "seating": "chair sofa",
        "storage": "cabinet bookshelf shelves dresser night_stand",
        "work surface": "table desk counter",
        "textile": "curtain blinds pillow clothes towel shower_curtain",
        "clutter": "books paper box bag otherprop",
        "decoration": "picture mirror",
        "sanitary": "toilet sink bathtub",
    },
    "three classes": {
        "seating": "chair sofa",
        "storage": "cabinet bookshelf shelves dresser",
        "drivable": "floor floor_mat",
    },
    "four classes": {
        "free space": "floor floor_mat",
        "structure": "wall ceiling door window otherstructure blinds",
        "furniture": "cabinet bed chair sofa table bookshelf counter desk shelves dresser night_stand "
        "otherfurniture",
        "objects": "books paper box bag otherprop pillow clothes towel lamp television picture",
    },
    "seven classes": {
        "upholstery": "sofa bed pillow",
        "surface": "table desk counter night_stand",
        "shelving": "shelves bookshelf",
        "window covering": "curtain blinds",
        "electronics": "television refridgerator",
        "light": "lamp",
        "walkable": "floor",
    },
}


def score_proposals(
    kinds: Sequence[ObjectKind],
    labels: Mapping[str, int],
    classes: Sequence[str],
    appearances: Mapping[ObjectKind, AppearanceMatch],
) -> str:
    """`labels` gives the expected label in `classes` of each grouped NYU40 class."""
    names = {kind.name for kind in kinds} & set(NYU40[:37])
    expected = {(name, classes[labels[name] - 1]) for name in names & labels.keys()}
    rows = propose_rows(kinds, classes, "", appearances)
    proposed = {row[:2] for row in rows if row.name in names and row.class_name != UNDECIDED}
    correct_count = len(expected & proposed)
    return (
        f"precision {correct_count}/{len(proposed)}, recall {correct_count}/{len(expected)}, "
        f"wrong: {sorted(proposed - expected)}"
    )


def measure_groupings(directory: Path, frame_count: int, workers: Workers) -> Iterator[str]:
    spec, frames = ExampleFolder(directory).open_frames()
    survey = survey_objects(Builtin(count=SURVEYED_ROOM_COUNT), ("c1",), SURVEYED_ROOM_COUNT, workers)
    rendered = encode_object_views(survey, Learn(), workers)
    for title, grouping in GROUPINGS.items():
        labels = {name: label for label, names in enumerate(grouping.values(), 1) for name in names.split()}
        ids = {label: labels.get(name, 0) for label, name in enumerate(("", *NYU40))}
        grouped_spec = dataclasses.replace(spec, classes=tuple(grouping), ids=ids)
        real = encode_labelled_frames(grouped_spec, sample_evenly(frames, frame_count), Learn(), workers)
        matches = {
            survey.kinds[label - 1]: match for label, match in match_appearances(rendered, real).items()
        }
        for evidence, classes, appearances in (
            ("names only", list(grouping), {}),
            ("names and frames", list(grouping), matches),
            ("meaningless names", [f"c{label}" for label in range(len(grouping))], matches),
        ):
            yield f"{title}, {evidence}: {score_proposals(survey.kinds, labels, classes, appearances)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--frames", type=int, default=60)
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    with Workers(arguments.workers) as workers:
        print(*measure_groupings(arguments.directory, arguments.frames, workers), sep="\n")


if __name__ == "__main__":
    main()
