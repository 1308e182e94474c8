import dataclasses

import numpy as np
import pytest
from scipy.optimize import linprog

import viewsel
from viewsel.evaluation.metrics import compute_emd, compute_metrics
from viewsel.evaluation.profile import Profile, profile_frames
from viewsel.frames.reader import Frame
from viewsel.job import Evaluate
from viewsel.prior.examples import ExampleFolder
from viewsel.prior.marginals import compute_coarse_weights, compute_marginals, resize_labelled_area
from viewsel.prior.summary import Summary


@pytest.mark.parametrize("bins", [20, 32])
@pytest.mark.parametrize("seed", range(10))
def test_emd_matches_a_linear_program(seed, bins):
    first, second = np.random.default_rng(seed).random((2, bins)) ** (1 + 3 * seed)
    ground_distance = np.minimum(np.abs(np.subtract.outer(range(bins), range(bins))) / bins, 0.25) / 0.25
    constraints = np.vstack([np.kron(np.eye(bins), np.ones(bins)), np.kron(np.ones(bins), np.eye(bins))])
    masses = np.r_[first / first.sum(), second / second.sum()]
    solution = linprog(
        ground_distance.ravel(), A_eq=constraints[1:], b_eq=masses[1:], options={"presolve": False}
    )
    assert compute_emd(7 * first, second) == pytest.approx(solution.fun, abs=1e-6)


def test_summary_matches_numpy():
    rng = np.random.default_rng(0)
    label, area = rng.integers(4, size=(40, 60)).astype(np.uint16), rng.random((40, 60)) < 0.7
    depth_m = (rng.uniform(0, 10, label.shape) * (rng.random(label.shape) < 0.9)).astype(np.float32)
    summary = Summary.create_empty(3, 8.0)
    summary.add_frame(
        Frame(label, depth_m), np.array([0, 2, 0, 1], np.uint16), resize_labelled_area(area, 60, 40)
    )
    y, x = np.nonzero((label == 1) & area)
    z = depth_m[y, x]
    expected = [np.bincount(x // 3), np.bincount(y // 2), np.histogram(z[z > 0].clip(max=7.9), 32, (0, 8))[0]]
    assert summary.marginals[1].tolist() == np.concatenate(expected).tolist()
    assert summary.shown.tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 0]]


@pytest.mark.parametrize("size", [(60, 45), (53, 29), (320, 240)])
def test_coarse_weights_reproduce_the_full_resolution_marginals_of_a_wall(prior, size):
    def compute_wall_marginals(weights):
        ids = np.ones((1, *weights.shape), np.int32)
        return compute_marginals(ids, ids.astype(np.float32), np.array([0, 1], np.uint16), weights, 1, 8.0)

    fine = compute_wall_marginals(resize_labelled_area(prior.labelled_area, 320, 240)) / (320 * 240)
    np.testing.assert_allclose(
        compute_wall_marginals(compute_coarse_weights(prior.labelled_area, *size)), fine, atol=0.012
    )


def test_classes_in_no_room_count_except_under_shared_classes(prior):
    profile = dataclasses.replace(Profile.create_empty(40, 8.0), summary=prior.summary)
    assert compute_metrics(profile, prior)["emd"]["mean"] == pytest.approx(0, abs=1e-9)
    profile.summary.marginals = prior.marginals * (np.arange(40) > 1)[:, None]
    metrics = compute_metrics(profile, prior, np.arange(40) != 1)
    assert (metrics["classes_missed"], metrics["classes_in_no_room"]) == (["wall"], ["floor"])
    wall_share, floor_share = prior.summary.pixel_counts[:2] / prior.summary.pixel_counts.sum()
    assert metrics["emd"] == pytest.approx(dict.fromkeys(("x", "y", "z", "mean"), 2 / 40))
    assert metrics["class_share_gap"] == pytest.approx(wall_share + floor_share)
    assert metrics["shared_classes"]["emd"] == pytest.approx(dict.fromkeys(("x", "y", "z", "mean"), 1 / 39))
    assert metrics["shared_classes"]["class_share_gap"] == pytest.approx(wall_share / (1 - floor_share))


def test_nyudv2_test_split_has_the_reference_metrics(data, tmp_path):
    metrics = viewsel.evaluate(viewsel.Job(evaluate=Evaluate(data / "nyuv2/test"), out=tmp_path))
    assert (round(metrics["emd"]["mean"], 4), round(metrics["class_share_gap"], 3)) == (0.0755, 0.050)


def test_classes_are_matched_by_name(data, prior):
    spec, frames = ExampleFolder(data / "nyuv2/test").open_frames()
    original, reordered = (
        profile_frames(spec, names, prior.labelled_area, prior.max_depth_m, frames[:3]).summary
        for names in (prior.classes, prior.classes[::-1])
    )
    assert original.pixel_counts.any() and np.array_equal(original.marginals, reordered.marginals[::-1])
