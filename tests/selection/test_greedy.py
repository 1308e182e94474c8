import itertools

import numpy as np
import pytest

from benchmarks import plain
from viewsel.errors import UserError
from viewsel.selection.greedy import compute_objective, select_lazy_greedy
from viewsel.selection.selectors import GreedySelector


def sample_sparse_scores(rng, row_count, class_count):
    """Return small integer scores, so that sums are exact and ties are common."""
    return (
        rng.integers(1, 20, (row_count, class_count)) * (rng.random((row_count, class_count)) < 0.4)
    ).astype(np.float32)


def select_plain_greedy(scores, count, heap_sizes):
    selected = []
    while len(selected) < min(count, len(scores)):
        remaining = [row for row in range(len(scores)) if row not in selected]
        gains = [
            compute_objective(scores[[*selected, row]], heap_sizes)
            - compute_objective(scores[selected], heap_sizes)
            for row in remaining
        ]
        if max(gains) == 0 and (heap_sizes[heap_sizes > 0] < count).any():
            heap_sizes = 2 * heap_sizes
        else:
            selected.append(remaining[np.argmax(gains)])
    return selected


def test_objective_sums_best_scores_of_each_class():
    assert compute_objective(np.array([[1, 5], [3, 0], [2, 4]]), np.array([2, 1])) == 3 + 2 + 5


@pytest.mark.parametrize("seed", range(30))
def test_lazy_greedy_matches_plain_greedy(seed):
    rng = np.random.default_rng(seed)
    scores, heap_sizes, count = (
        sample_sparse_scores(rng, 40, 5),
        rng.integers(0, 4, 5),
        int(rng.integers(1, 50)),
    )
    assert select_lazy_greedy(scores, count, heap_sizes).tolist() == select_plain_greedy(
        scores, count, heap_sizes
    )


def test_lazy_greedy_matches_heapq_baseline_beyond_queue_size():
    rng = np.random.default_rng(0)
    scores = sample_sparse_scores(rng, 30_000, 12) * rng.integers(1, 1000, (30_000, 1)).astype(np.float32)
    scores.flags.writeable = False
    assert (
        select_lazy_greedy(scores, 1200, np.full(12, 100)).tolist()
        == plain.select_lazy_greedy(scores, 1200, 100)[0]
    )


@pytest.mark.parametrize("seed", range(20))
def test_greedy_meets_approximation_guarantee(seed):
    rng = np.random.default_rng(seed)
    scores, heap_sizes = sample_sparse_scores(rng, 9, 4), rng.integers(1, 3, 4)
    for count, guarantee in ((1, 1), (3, 1 - 1 / np.e)):
        best = max(
            compute_objective(scores[list(rows)], heap_sizes)
            for rows in itertools.combinations(range(9), count)
        )
        assert (
            compute_objective(scores[select_lazy_greedy(scores, count, heap_sizes)], heap_sizes)
            >= guarantee * best
        )


@pytest.mark.parametrize("seed", range(50))
def test_objective_is_monotone_and_submodular(seed):
    rng = np.random.default_rng(seed)
    scores, heap_sizes = sample_sparse_scores(rng, 15, 6), rng.integers(1, 5, 6)
    small, large = sorted(rng.integers(0, 15, 2))
    gains = [
        compute_objective(scores[[*range(n), 14]], heap_sizes) - compute_objective(scores[:n], heap_sizes)
        for n in (small, large)
    ]
    assert gains[0] >= gains[1] >= 0


def test_heaps_grow_when_one_view_fills_all_heaps():
    scores = np.array([[1, 1], [0, 0], [9, 9], [5, 5]], dtype=np.float32)
    assert select_lazy_greedy(scores, 4, np.array([1, 1])).tolist() == [2, 3, 0, 1]


def test_heap_sizes(prior):
    assert set(GreedySelector().compute_heap_sizes(3, prior)) == {1}
    assert set(GreedySelector().compute_heap_sizes(20_000, prior)) == {500}
    by_frequency = GreedySelector("frequency").compute_heap_sizes(20_000, prior)
    assert by_frequency.argmax() == prior.classes.index("wall") and abs(by_frequency.sum() - 20_000) < 40
    assert GreedySelector({"Floor": 7}).compute_heap_sizes(80, prior)[:3].tolist() == [2, 7, 2]
    with pytest.raises(UserError, match="flor"):
        GreedySelector({"flor": 7}).compute_heap_sizes(80, prior)
