import dataclasses

import numpy as np
import pyarrow as pa
import pytest

import viewsel
from viewsel.export.split import choose_validation_frames
from viewsel.runs.view_split import split_views


def make_frames(seed, group_count):
    """Return groups of unequal size and 20 classes, each of which occurs in some of the groups."""
    rng = np.random.default_rng(seed)
    indices = np.repeat(np.arange(group_count), rng.integers(1, 12, group_count))
    group_has_class = rng.random((group_count, 20)) < np.geomspace(0.08, 1, 20)
    return [f"scene {index}" for index in indices], group_has_class[indices] & (
        rng.random((len(indices), 20)) < 0.7
    )


@pytest.mark.parametrize(("seed", "group_count", "fraction"), [(0, 100, 0.2), (1, 150, 0.5), (2, 900, 0.1)])
def test_groups_stay_whole_and_classes_are_better_balanced_than_by_chance(seed, group_count, fraction):
    groups, has_class = make_frames(seed, group_count)
    is_validation = choose_validation_frames(groups, has_class, fraction, 0)
    names, indices = np.unique(groups, return_inverse=True)
    assert not set(indices[is_validation]) & set(indices[~is_validation])
    assert is_validation.mean() == pytest.approx(fraction, abs=0.01)
    random_splits = np.random.default_rng(0).random((50, len(names)))[:, indices] < fraction
    actual, *random_errors = (
        np.linalg.norm(has_class[mask].sum(0) / has_class.sum(0) - fraction)
        for mask in (is_validation, *random_splits)
    )
    assert actual < min(random_errors) and actual < np.median(random_errors) / 2
    reversed_split = choose_validation_frames(groups[::-1], has_class[::-1], fraction, 0)
    np.testing.assert_array_equal(reversed_split[::-1], is_validation)
    assert (choose_validation_frames(groups, has_class, fraction, 1) != is_validation).any()


@pytest.mark.parametrize("fraction", [0.001, 0.2, 0.999])
@pytest.mark.parametrize("group_count", [2, 3, 7])
def test_neither_set_is_empty(group_count, fraction):
    is_validation = choose_validation_frames(*make_frames(0, group_count), fraction, 0)
    assert is_validation.any() and not is_validation.all()


def test_rescans_stay_together_and_one_scene_is_split_by_room(mixed_run, tmp_path):
    views = viewsel.load_views(mixed_run[1].out)

    def split_rows(**columns):
        rows = views.rows.slice(0, 4).drop_columns(list(columns))
        for name, values in columns.items():
            rows = rows.append_column(name, pa.array(list(values)))
        return split_views(dataclasses.replace(views, rows=rows), tmp_path, 0.3, 0)

    scans = ["scene0000_00", "scene0001_00", "scene0000_01", "scene0001_01"]
    for split, unit in (
        (split_rows(scene_id=scans, scene_digest="abcd"), "scene"),
        (split_rows(scene_id="abcd", scene_digest="abab"), "scene"),
        (split_rows(scene_id="aaaa", scene_digest="aaaa", room_id="abab"), "room"),
    ):
        assert split.unit == unit and split.is_validation.tolist() in ([0, 1, 0, 1], [1, 0, 1, 0])
    assert split_rows(scene_id="aaaa", scene_digest="aaaa", room_id="aaaa").is_impossible
