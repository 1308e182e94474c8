"""Tests of regions and of the selection that covers them."""

import numpy as np
import pytest

from viewsel.prior.regions import Regions, compute_frame_regions
from viewsel.selection.facility_location import select_covering_frames


def make_regions(rng, frame_count, class_count=5):
    frames, classes = np.nonzero(rng.random((frame_count, class_count)) < 0.5)
    vectors = rng.normal(size=(len(frames), 6)).astype(np.float16)
    return Regions(
        frames, classes.astype(np.uint16), np.full(len(frames), 0.2, np.float32), vectors
    ).normalise_vectors()


def compute_coverage(targets, candidates, frames):
    chosen = candidates.take_rows(np.isin(candidates.frames, frames))
    cosines = (targets.vectors.astype(float) @ chosen.vectors.astype(float).T).clip(0)
    best = (cosines**2 * (targets.classes[:, None] == chosen.classes)).max(axis=1, initial=0)
    return (best / np.bincount(targets.classes)[targets.classes]).sum()


@pytest.mark.parametrize("seed", range(5))
def test_each_selected_frame_has_the_highest_gain(seed):
    rng = np.random.default_rng(seed)
    targets, candidates, given = make_regions(rng, 30), make_regions(rng, 40), [3, 7]
    selected = select_covering_frames(targets, candidates, 40, 8, rng, np.array(given)).tolist()
    assert len(set(selected + given)) == 10
    for step, frame in enumerate(selected):
        values = [
            compute_coverage(targets, candidates, [*given, *selected[:step], other]) for other in range(40)
        ]
        assert values[frame] > max(values) - 0.01  # similarities are rounded to 8 bits


def test_covering_restarts_before_a_useless_frame_is_selected():
    def make_single_regions(frames, axes):
        count = len(frames)
        return Regions(
            np.array(frames),
            np.zeros(count, np.uint16),
            np.ones(count, np.float32),
            np.eye(3, dtype=np.float16)[axes],
        )

    targets, candidates = (
        make_single_regions([0, 1], [0, 1]),
        make_single_regions([1, 2, 3, 4, 5], [2, 0, 0, 1, 1]),
    )
    selected = select_covering_frames(targets, candidates, 6, 6, np.random.default_rng(0))
    assert selected.tolist() == [2, 4, 3, 5, 0, 1]  # frame 0 has no region


def test_region_is_the_mean_feature_of_its_pixels():
    rng = np.random.default_rng(0)
    features, label = rng.normal(size=(3, 4, 5)), rng.choice([0, 2, 7], (12, 16))
    regions = compute_frame_regions(features, label)
    pixels = features.repeat(4, axis=0).repeat(4, axis=1)
    assert regions.classes.tolist() == [1, 6]
    np.testing.assert_allclose(regions.areas, [np.mean(label == 2), np.mean(label == 7)], rtol=1e-5)
    np.testing.assert_allclose(
        regions.vectors, [pixels[label == value].mean(axis=0) for value in (2, 7)], atol=2e-3
    )


def test_normalisation_removes_the_offset_of_a_domain():
    regions = make_regions(np.random.default_rng(0), 20)
    shifted = Regions(regions.frames, regions.classes, regions.areas, regions.vectors + np.float16(1))
    np.testing.assert_allclose(
        shifted.normalise_vectors().vectors, regions.normalise_vectors().vectors, atol=0.01
    )
