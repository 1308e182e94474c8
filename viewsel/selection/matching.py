"""Selection of the set of views whose statistics are closest to the examples'.

The cost of a set is: mean EMD + share_weight * class-share gap + shortage_weight * shortage - variety_weight
* mean classes per view. The shortage is the mean over classes of max(1 - pixel fraction / target fraction, 0)
** 2; without it, a rare class gets only the few views that fit its histograms best. The targets
come from `compute_match_target`.

The EMD is approximated by the area between cumulative histograms, which is the EMD without its threshold: an
upper bound that is nearly tight for similar histograms. Views are added one by one, and then each is
exchanged for the best of a random sample. Evaluating a candidate updates only the classes in its view.
"""

import itertools
from typing import NamedTuple

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from viewsel.jit import kernel, leaf_kernel, prefetch
from viewsel.prior.marginals import AXES, EMD_THRESHOLD, MARGINAL_BINS
from viewsel.prior.smoothing import DEFAULT_SMOOTHING_FRAMES
from viewsel.prior.statistics import Prior
from viewsel.prior.summary import MIN_VISIBLE_FRACTION
from viewsel.selection.match_target import compute_match_target
from viewsel.selection.pool import CandidatePool, find_similar_views
from viewsel.serialization import register_type
from viewsel.settings import settings

_X_END, _Y_END = AXES["x"].stop, AXES["y"].stop
_CACHE_LINE = 32  # uint16s
_EMPTY_AXIS_COST = np.float32(2)  # for an axis without pixels; exceeds all but the worst histograms' cost
_TRIALS_PER_CANDIDATE, _MIN_TRIALS = 25, 500_000  # per pass
# When most candidates are selected, a sample ends after scanning this many times its size.
_MAX_SCANS_PER_TRIAL = 20


class _Problem(NamedTuple):
    starts: np.ndarray  # (N + 1,) int64
    classes: np.ndarray  # (E,) uint16
    cumulative: np.ndarray  # (E, MARGINAL_BINS) uint16, cumulative along each axis
    reward: np.ndarray  # (N,) float64
    similar_starts: np.ndarray  # (N + 1,) offsets into `similar`
    similar: np.ndarray  # the rows of each candidate's near-duplicates
    target: np.ndarray  # (C, MARGINAL_BINS) float32 cumulative fractions
    axis_weights: np.ndarray  # (C, 3) float32; 0 for classes that are not matched
    target_fractions: np.ndarray  # (C,) float32
    share_weight: float
    inverse_fractions: np.ndarray  # (C,) float32 1 / target_fractions; 0 for classes that are not matched
    shortage_weight: float  # per class


class _State(NamedTuple):
    sums: np.ndarray  # (C, MARGINAL_BINS) float64 cumulative pixel counts of the selected views; exact
    sums_float32: np.ndarray  # (C, MARGINAL_BINS) float32 copy of `sums`
    costs: np.ndarray  # (C,) float32 weighted distance of each class
    pixel_counts: np.ndarray  # (C,) float32
    trial_pixel_counts: np.ndarray  # (C,) float32 scratch
    is_selected: np.ndarray  # (N,) bool
    conflict_counts: np.ndarray  # (N,) int32 number of selected near-duplicates of each candidate


@register_type("match_selector")
@settings
class MatchSelector:
    share_weight: NonNegativeFloat = 0.6
    shortage_weight: NonNegativeFloat = 0.5
    variety_weight: NonNegativeFloat = 0.007
    passes: NonNegativeInt = 4
    sample: PositiveInt = 1000
    apart_m: NonNegativeFloat = 0.3
    apart_deg: NonNegativeFloat = 15.0
    smoothing_frames: NonNegativeFloat = DEFAULT_SMOOTHING_FRAMES

    def select(self, pool: CandidatePool, count: int, prior: Prior, rng: np.random.Generator) -> np.ndarray:
        if count >= len(pool):
            return np.arange(len(pool))
        problem = self._build_problem(pool, count, prior)
        state, selected = _create_empty_state(problem), np.full(count, -1)
        # This makes the run time linear in the pool size, like that of the search, regardless of `count`.
        sample_size = min(self.sample, max(_TRIALS_PER_CANDIDATE * len(pool), _MIN_TRIALS) // count)
        for pass_index in itertools.count():
            # After an exchange, a selected near-duplicate may have a conflict-free replacement.
            has_avoidable_conflict = (
                state.conflict_counts[selected].any()
                and not (state.is_selected | (state.conflict_counts > 0)).all()
            )
            if pass_index > self.passes and not has_avoidable_conflict:
                break
            offsets = rng.integers(len(pool), size=count)
            _run_exchange_pass(problem, state, selected, rng.permutation(len(pool)), offsets, sample_size)
        return selected

    def _build_problem(self, pool: CandidatePool, count: int, prior: Prior) -> _Problem:
        target, fractions = compute_match_target(pool, prior, self.smoothing_frames)
        matched_count = max(int(np.count_nonzero(fractions)), 1)
        has_pixels = target[:, [bins.stop - 1 for bins in AXES.values()]] > 0
        weights = np.ascontiguousarray(has_pixels / (3 * matched_count), np.float32)
        reward = np.count_nonzero(pool.class_shares >= MIN_VISIBLE_FRACTION, axis=1) * (
            self.variety_weight / count
        )
        starts, classes = np.array(pool.histogram_starts), np.array(pool.histogram_classes)
        similar = find_similar_views(pool, self.apart_m, self.apart_deg)
        inverse_fractions = np.divide(1, fractions, out=np.zeros_like(fractions), where=fractions > 0)
        fraction_terms = (
            fractions,
            self.share_weight,
            inverse_fractions,
            self.shortage_weight / matched_count,
        )
        return _Problem(starts, classes, pool.cumulative, reward, *similar, target, weights, *fraction_terms)


def _create_empty_state(problem: _Problem) -> _State:
    candidate_count, class_count = len(problem.reward), len(problem.target)
    return _State(
        sums=np.zeros((class_count, MARGINAL_BINS)),
        sums_float32=np.zeros((class_count, MARGINAL_BINS), np.float32),
        costs=_EMPTY_AXIS_COST * problem.axis_weights.sum(axis=1),
        pixel_counts=np.zeros(class_count, np.float32),
        trial_pixel_counts=np.zeros(class_count, np.float32),
        is_selected=np.zeros(candidate_count, bool),
        conflict_counts=np.zeros(candidate_count, np.int32),
    )


@kernel
def _run_exchange_pass(
    problem: _Problem,
    state: _State,
    selected: np.ndarray,
    order: np.ndarray,
    offsets: np.ndarray,
    sample_size: int,
) -> None:
    """Fill or replace each slot of `selected` (-1 is empty) from a window of the shuffled `order`."""
    available_count = np.count_nonzero(~state.is_selected & (state.conflict_counts == 0))
    for slot in range(len(selected)):
        best_row, best_cost = selected[slot], 1e30
        if best_row >= 0:
            available_count += _update_selection(problem, state, best_row, -1)
            if state.conflict_counts[best_row] == 0 or available_count == 0:
                best_cost = _compute_trial_cost(problem, state, best_row)
        # Near-duplicates of selected views are considered only if no other candidate is available.
        allow_conflicts, trial_count = available_count == 0, 0
        for step in range(len(order)):
            if trial_count >= sample_size or (
                step >= _MAX_SCANS_PER_TRIAL * sample_size and best_cost < 1e30
            ):
                break
            position = offsets[slot] + step
            row = order[position - len(order) if position >= len(order) else position]
            _prefetch_rows(
                problem, state, order[(position + 2) % len(order)], order[(position + 4) % len(order)]
            )
            if not state.is_selected[row] and (allow_conflicts or state.conflict_counts[row] == 0):
                trial_count += 1
                cost = _compute_trial_cost(problem, state, row)
                if cost < best_cost:
                    best_row, best_cost = row, cost
        selected[slot] = best_row
        available_count += _update_selection(problem, state, best_row, 1)


@leaf_kernel
def _prefetch_rows(problem: _Problem, state: _State, next_row: int, later_row: int) -> None:
    """Prefetch upcoming candidates. Random access to a large pool otherwise stalls for half of the time."""
    prefetch(problem.starts, later_row)
    prefetch(problem.reward, later_row)
    prefetch(state.is_selected, later_row)
    prefetch(state.conflict_counts, later_row)
    prefetch(problem.classes, problem.starts[next_row])
    for position in range(
        problem.starts[next_row] * MARGINAL_BINS, problem.starts[next_row + 1] * MARGINAL_BINS, _CACHE_LINE
    ):
        prefetch(problem.cumulative, position)


@leaf_kernel
def _update_selection(problem: _Problem, state: _State, row: int, sign: int) -> int:
    """Add (`sign` 1) or remove (`sign` -1) view `row`. Return the change in the available candidate count."""
    for entry in range(problem.starts[row], problem.starts[row + 1]):
        c = problem.classes[entry]
        for b in range(MARGINAL_BINS):
            state.sums[c, b] += sign * np.float64(problem.cumulative[entry, b])
            state.sums_float32[c, b] = state.sums[c, b]
        state.costs[c] = _compute_class_cost(problem, state, entry, np.float32(0))
        state.pixel_counts[c] = state.sums[c, _X_END - 1] * (problem.target_fractions[c] > 0)
    state.is_selected[row] = sign > 0
    change = -sign * (state.conflict_counts[row] == 0)
    for similar_row in problem.similar[problem.similar_starts[row] : problem.similar_starts[row + 1]]:
        state.conflict_counts[similar_row] += sign
        change -= sign * (
            not state.is_selected[similar_row] and state.conflict_counts[similar_row] == (sign > 0)
        )
    return change


@leaf_kernel
def _compute_trial_cost(problem: _Problem, state: _State, row: int) -> float:
    """Return the cost of the set with view `row` added, up to a constant."""
    pixels, change = state.trial_pixel_counts, np.float32(0)
    for c in range(len(pixels)):
        pixels[c] = state.pixel_counts[c]
    for entry in range(problem.starts[row], problem.starts[row + 1]):
        c = problem.classes[entry]
        if problem.target_fractions[c] > 0:
            change += _compute_class_cost(problem, state, entry, np.float32(1)) - state.costs[c]
            pixels[c] += problem.cumulative[entry, _X_END - 1]
    total, gap, shortage = np.float32(1), np.float32(0), np.float32(0)
    for c in range(len(pixels)):
        total += pixels[c]
    scale = np.float32(1) / total
    for c in range(len(pixels)):
        deficit = problem.target_fractions[c] - pixels[c] * scale
        gap += abs(deficit)
        shortage += (max(deficit, np.float32(0)) * problem.inverse_fractions[c]) ** 2
    return change + problem.share_weight * gap / 2 + problem.shortage_weight * shortage - problem.reward[row]


@leaf_kernel
def _compute_class_cost(problem: _Problem, state: _State, entry: int, multiplier: np.float32) -> np.float32:
    """Return the cost of the class of histogram `entry`, with that histogram added `multiplier` times."""
    c = problem.classes[entry]
    current, added, target = state.sums_float32[c], problem.cumulative[entry], problem.target[c]
    return (
        problem.axis_weights[c, 0] * _compute_cdf_distance(current, added, multiplier, target, 0, _X_END)
        + problem.axis_weights[c, 1]
        * _compute_cdf_distance(current, added, multiplier, target, _X_END, _Y_END)
        + problem.axis_weights[c, 2]
        * _compute_cdf_distance(current, added, multiplier, target, _Y_END, MARGINAL_BINS)
    )


@leaf_kernel
def _compute_cdf_distance(
    current: np.ndarray, added: np.ndarray, multiplier: np.float32, target: np.ndarray, start: int, end: int
) -> np.float32:
    total = current[end - 1] + multiplier * np.float32(added[end - 1])
    if total == 0:
        return _EMPTY_AXIS_COST
    scale, area = np.float32(1) / total, np.float32(0)
    for b in range(start, end):
        area += abs(
            (current[np.uint64(b)] + multiplier * np.float32(added[np.uint64(b)])) * scale
            - target[np.uint64(b)]
        )
    return area * np.float32(1 / EMD_THRESHOLD) / np.float32(end - start)
