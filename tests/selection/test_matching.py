import dataclasses
import itertools

import numpy as np
import pytest

from tests.synthetic_scenes import sample_random_poses
from viewsel.prior.marginals import AXES, MARGINAL_BINS
from viewsel.selection.match_target import compute_match_target
from viewsel.selection.matching import MatchSelector
from viewsel.selection.pool import CandidatePool
from viewsel.selection.selectors import BestSelector, ClassTurnSelector, RandomSelector

CLASS_COUNT = 4


def make_random_pool(rng, count, spread_m=50):
    present = rng.random((count, CLASS_COUNT)) < 0.7
    fractions = rng.dirichlet(np.ones(CLASS_COUNT), count) * present
    axes = [
        rng.dirichlet(np.full(bins.stop - bins.start, 0.3), present.sum()).cumsum(axis=1)
        for bins in AXES.values()
    ]
    cumulative = np.rint(np.hstack(axes) * fractions[present][:, None] * 65_000).astype(np.uint16)
    sparse = np.r_[0, present.sum(axis=1).cumsum()], np.nonzero(present)[1].astype(np.uint16), cumulative
    room = np.sort(rng.integers(5, size=count))
    return CandidatePool(
        room // 3,
        room,
        sample_random_poses(rng, 0, spread_m, count),
        rng.random(count),
        fractions,
        fractions,
        *sparse,
    )


@pytest.fixture
def small_prior(prior):
    return dataclasses.replace(
        prior, classes=prior.classes[:CLASS_COUNT], marginals=prior.marginals[:CLASS_COUNT]
    )


def compute_cost(selector, pool, rows, prior):
    """Return the cost that the docstring of `viewsel.selection.matching` defines."""
    dense = np.zeros((len(pool), CLASS_COUNT, MARGINAL_BINS))
    dense[np.repeat(np.arange(len(pool)), np.diff(pool.histogram_starts)), pool.histogram_classes] = (
        pool.cumulative
    )
    sums, areas = dense[list(rows)].sum(axis=0), []
    for bins, c in itertools.product(AXES.values(), range(CLASS_COUNT)):
        actual, expected = sums[c, bins], prior.marginals[c, bins].cumsum()
        areas.append(4 * np.abs(actual / actual[-1] - expected / expected[-1]).mean() if actual[-1] else 2)
    fractions, target_fractions = (
        sums[:, 19] / sums[:, 19].sum(),
        prior.summary.pixel_counts / prior.summary.pixel_counts.sum(),
    )
    gap, shortage = (
        np.abs(fractions - target_fractions).sum() / 2,
        np.mean(np.maximum(1 - fractions / target_fractions, 0) ** 2),
    )
    variety = (pool.class_shares[list(rows)] >= 0.005).sum(axis=1).mean()
    fraction_cost = selector.share_weight * gap + selector.shortage_weight * shortage
    return np.mean(areas) + fraction_cost - selector.variety_weight * variety


def is_near_duplicate(pool, a, b):
    first, second = pool.cam_to_world[[a, b]]
    near = np.linalg.norm(first[:3, 3] - second[:3, 3]) <= 0.3
    return pool.scene[a] == pool.scene[b] and near and first[:3, 2] @ second[:3, 2] > np.cos(np.radians(15))


@pytest.mark.parametrize("shortage_weight", [0, 5])
@pytest.mark.parametrize("seed", range(8))
def test_no_single_exchange_lowers_cost(seed, shortage_weight, small_prior):
    selector = MatchSelector(
        passes=12, variety_weight=0.02, shortage_weight=shortage_weight, smoothing_frames=0
    )
    rng = np.random.default_rng(seed)
    pool = make_random_pool(rng, 30)
    selected = selector.select(pool, 5, small_prior, rng).tolist()
    exchanged_sets = [
        {*selected, new} - {old} for old in selected for new in range(30) if new not in selected
    ]
    assert len(set(selected)) == 5
    assert (
        compute_cost(selector, pool, selected, small_prior)
        <= min(compute_cost(selector, pool, rows, small_prior) for rows in exchanged_sets) + 1e-5
    )


@pytest.mark.parametrize("count", [10, 60, 110, 199, 200])
@pytest.mark.parametrize("seed", range(3))
def test_near_duplicates_are_selected_only_without_alternatives(seed, count, small_prior):
    rng = np.random.default_rng(seed)
    pool = make_random_pool(rng, 200, spread_m=0.2)
    selected = MatchSelector(passes=seed, sample=5).select(pool, count, small_prior, rng).tolist()
    has_conflict = any(is_near_duplicate(pool, a, b) for a, b in itertools.combinations(selected, 2))
    remaining = [
        row
        for row in range(200)
        if row not in selected
        and not any(is_near_duplicate(pool, row, selected_row) for selected_row in selected)
    ]
    assert len(set(selected)) == count and not (has_conflict and remaining)


@pytest.mark.parametrize(("frame_count", "expected_weight"), [(1, 0.8), (2, 0.5), (200, 0)])
def test_target_follows_the_candidates_if_few_frames_show_a_class(frame_count, expected_weight, small_prior):
    pool = make_random_pool(np.random.default_rng(0), 200)
    marginals = small_prior.marginals.copy()
    marginals[0] = np.isin(np.arange(MARGINAL_BINS), [0, AXES["y"].start, MARGINAL_BINS - 1])  # one far pixel
    prior = dataclasses.replace(
        small_prior, marginals=marginals, cooccurrence=np.diag([frame_count, 500, 500, 500])
    )
    target = compute_match_target(pool, prior, smoothing_frames=2)
    pool_sums = pool.cumulative[pool.histogram_classes == 0].sum(axis=0)
    expected_near = expected_weight * pool_sums[-2] / pool_sums[-1]
    assert target.cumulative[0, -2:] == pytest.approx([expected_near, 1], abs=1e-3)
    raised = expected_weight * pool_sums[-1] / pool.cumulative[:, -1].sum()
    assert target.pixel_fractions[0] == pytest.approx(raised / (1 + raised), abs=1e-3)


def test_best_random_and_class_turn_selectors(small_prior):
    rng = np.random.default_rng(0)
    pool = make_random_pool(rng, 200)
    assert (
        pool.score[BestSelector().select(pool, 9, small_prior, rng)].tolist() == sorted(pool.score)[:-10:-1]
    )
    for selector in (RandomSelector(), BestSelector(round_size=2)):
        assert np.bincount(pool.room[selector.select(pool, 10, small_prior, rng)]).tolist() == [2] * 5
    dense_pool = make_random_pool(rng, 200, spread_m=0.2)
    rows = BestSelector(apart=(0.3, 15)).select(dense_pool, 30, small_prior, rng)
    assert rows[0] == dense_pool.score.argmax() and not any(
        is_near_duplicate(dense_pool, *pair) for pair in itertools.combinations(rows, 2)
    )
    rows = ClassTurnSelector().select(pool, 12, small_prior, rng)
    assert np.bincount(pool.class_scores[rows].argmax(axis=1)).tolist() == [3] * 4
