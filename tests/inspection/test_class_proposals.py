"""Tests of the rows that `inspect` proposes, from names and from features."""

import numpy as np
import pytest

from viewsel.classes import NYU13, NYU40
from viewsel.inspection.appearance_matching import (
    AppearanceMatch,
    PatchSet,
    extract_patches,
    match_appearances,
)
from viewsel.inspection.class_proposals import propose_rows
from viewsel.inspection.coverage import choose_covering_rows
from viewsel.inspection.scene_objects import ObjectKind, list_custom_classes

KINDS = {name: ObjectKind(name, name, None) for name in NYU40[:37]} | {
    name: ObjectKind(name, nyu40_class, None)
    for name, nyu40_class in (
        ("stool", "otherfurniture"),
        ("radiator", "otherfurniture"),
        ("microwave", "otherprop"),
        ("vase", "otherprop"),
        ("Gizmo", ""),
    )
}


def propose_classes(classes, background="", **appearances):
    matches = {KINDS[name]: AppearanceMatch(*match) for name, match in appearances.items()}
    return {row.name: row.class_name for row in propose_rows([*KINDS.values()], classes, background, matches)}


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (["Seating", "drivable_area"], {"sofa": "Seating", "stool": "Seating", "floor_mat": "drivable_area"}),
        (
            ["furniture", "seats"],
            {"chair": "seats", "bed": "furniture", "radiator": "?", "otherfurniture": "?"},
        ),
        (
            ["structure", "openings", "free space"],
            {"door": "openings", "floor": "free space", "wall": "structure"},
        ),
        (["clutter", "appliance"], {"microwave": "appliance", "vase": "clutter", "otherprop": "clutter"}),
        (
            ["tables & chairs", "wall surface"],
            {"chair": "tables & chairs", "desk": "?", "wall": "wall surface"},
        ),
        (["non-drivable", "cable"], {"sofa": "non-drivable", "floor": "?", "ceiling": "?", "Gizmo": "?"}),
        (["obstacle", "c1"], {"sofa": "?"}),  # c1 may be the class of sofas
        (["seating", "seat"], {"chair": "?"}),
        (["not seating", "office furniture"], {"chair": "?"}),
    ],
)
def test_names_give_the_narrowest_class_or_none(classes, expected):
    assert propose_classes(classes).items() >= expected.items()


def test_no_row_is_proposed_that_would_capture_another_class():
    kinds = [ObjectKind("Box", "", None), ObjectKind("box", "box", "box")]
    assert propose_rows(kinds, ["c1", "box"], "", {kinds[0]: AppearanceMatch(1, 1, 1)}) == []


def test_default_class_lists_and_the_background_are_not_custom():
    assert list_custom_classes(NYU40, "") == list_custom_classes(NYU13, "") == []
    assert list_custom_classes(["TV", "ground", "rest", "storage", "background"], "rest") == ["storage"]


def test_appearance_decides_unknown_names_and_vetoes_known_ones():
    proposed = propose_classes(
        ["c1", "storage", "rest"],
        "rest",
        chair=(1, 0.9, 0.8),
        sofa=(1, 0.6, 0.6),
        bed=(3, 0.9, 0.9),
        dresser=(0, 0.9, 0.9),
        shelves=(1, 0.9, 0.9),
        cabinet=(2, 0.6, 0.6),
    )
    decided = {name: class_name for name, class_name in proposed.items() if class_name != "?"}
    assert decided == {"chair": "c1", "cabinet": "storage", "bookshelf": "storage", "night_stand": "storage"}


@pytest.mark.parametrize("seed", range(3))
def test_kinds_match_their_class_across_a_domain_shift_unless_no_frame_shows_them(seed):
    rng = np.random.default_rng(seed)
    centres, label_by_kind = 3 * rng.normal(size=(8, 64)), np.array([0, 1, 1, 2, 2, 0, 3, 3])

    def sample_image(kind_count, offset, to_label):
        kinds = rng.integers(1, kind_count, 100)
        features = centres[kinds] + offset + rng.normal(size=(100, 64))
        return PatchSet(features.astype(np.float16), to_label[kinds].astype(np.uint16))

    offset = 3 * rng.normal(size=64)
    rendered = [sample_image(8, offset, np.arange(8)) for _ in range(4)]
    real = [sample_image(7, 0, label_by_kind) for _ in range(4)]
    labels = {kind: match.label for kind, match in match_appearances(rendered, real).items()}
    assert labels == {1: 1, 2: 1, 3: 2, 4: 2, 5: 0, 6: 3}
    assert match_appearances(rendered, []) == {}


def test_patches_without_a_majority_label_are_dropped():
    patches = extract_patches(np.arange(3.0).reshape(1, 3, 1), np.array([[0, 0, 0, 5, 5, 5]] * 2))
    assert patches.labels.tolist() == [0, 5] and patches.features.ravel().tolist() == [0, 2]


def test_covering_rows_include_a_rare_class_and_no_empty_row():
    area_fractions = np.array([[0.9, 0], [0.9, 0], [0, 0], [0, 0.03]])
    assert choose_covering_rows(area_fractions, 2) == [0, 3]
    assert choose_covering_rows(area_fractions, 9) == [0, 1, 3]
