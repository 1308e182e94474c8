"""Lazy-greedy facility location: choose the frames whose regions best cover a set of target regions.

The value of a set is the sum, over the targets, of weight * the highest similarity to a region of the same
class in the set. The weights of each class sum to 1. The number of targets per class is limited, so time and
memory are linear in the numbers of targets and candidates.
"""

import heapq
from typing import NamedTuple

import numpy as np

from viewsel.jit import leaf_kernel
from viewsel.prior.regions import Regions

_MAX_TARGETS_PER_CLASS = 512
_FULL_AREA_FRACTION = 0.08  # a smaller region counts less, as a target and as a candidate
_SIMILARITY_LEVELS = 255
_ROWS_PER_CHUNK = 4096
_MIN_FRAMES_PER_RESET, _FRAMES_PER_SELECTION = 20, 20


class _Problem(NamedTuple):
    starts: np.ndarray  # (N + 1,) frame n has the regions from starts[n] to starts[n + 1]
    classes: np.ndarray  # (R,) class index of each region
    similarities: np.ndarray  # (R, T) uint8, to the targets of the region's class
    weights: np.ndarray  # (C, T) float32; 0 where a class has fewer than T targets


def select_covering_frames(
    targets: Regions,
    candidates: Regions,
    frame_count: int,
    count: int,
    rng: np.random.Generator,
    given_frames: np.ndarray | None = None,
) -> np.ndarray:
    """Return `count` of the `frame_count` frames of `candidates`, in the order of selection.

    Both sets of vectors have unit length. The `given_frames` count as selected, and are not returned. When no
    frame adds anything, the coverage is reset, so further frames cover the targets a second time.
    """
    problem = _build_problem(targets, candidates, frame_count, rng)
    coverage, is_available = np.zeros(problem.weights.shape, np.uint8), np.ones(frame_count, bool)
    for frame in () if given_frames is None else given_frames:
        _add_frame(problem, coverage, frame)
        is_available[frame] = False
    selected: list[int] = []

    def build_heap(frames: list[int]) -> list[tuple[float, int]]:
        """Return entries of (negative upper bound of the gain, frame)."""
        return sorted((-_compute_gain(problem, coverage, frame), frame) for frame in frames)

    heap, round_start = build_heap(np.flatnonzero(is_available).tolist()), 0
    no_coverage = np.zeros_like(coverage)
    ranking = np.argsort(
        [-_compute_gain(problem, no_coverage, frame) for frame in range(frame_count)], stable=True
    )
    while len(selected) < count:
        if not heap or (heap[0][0] == 0 and coverage.any()):
            # With few targets there are many resets, so each considers only the best remaining frames.
            limit = _MIN_FRAMES_PER_RESET + _FRAMES_PER_SELECTION * (len(selected) - round_start)
            frames = (ranking := ranking[is_available[ranking]])[:limit].tolist()
            coverage[:], round_start = 0, len(selected)
            heap = build_heap(frames)
        bound, frame = heapq.heappop(heap)
        if (gain := _compute_gain(problem, coverage, frame)) < -bound:
            heapq.heappush(heap, (-gain, frame))
        else:
            _add_frame(problem, coverage, frame)
            is_available[frame] = False
            selected.append(frame)
    return np.array(selected, np.intp)


def _build_problem(
    targets: Regions, candidates: Regions, frame_count: int, rng: np.random.Generator
) -> _Problem:
    target_counts = np.bincount(targets.classes, minlength=int(candidates.classes.max(initial=0)) + 1)
    width = min(int(target_counts.max()), _MAX_TARGETS_PER_CLASS)
    similarities = np.zeros((len(candidates), width), np.uint8)
    weights = np.zeros((len(target_counts), width), np.float32)
    for class_index in np.flatnonzero(target_counts):
        sample = targets.take_rows(rng.permutation(np.flatnonzero(targets.classes == class_index))[:width])
        sizes, target_vectors = _compute_sizes(sample), sample.vectors.astype(np.float32).T
        weights[class_index, : len(sample)] = sizes / sizes.sum()
        class_rows = np.flatnonzero(candidates.classes == class_index)
        for start in range(0, len(class_rows), _ROWS_PER_CHUNK):
            chunk = candidates.take_rows(rows := class_rows[start : start + _ROWS_PER_CHUNK])
            cosines = (chunk.vectors.astype(np.float32) @ target_vectors).clip(0, 1)
            scales = _SIMILARITY_LEVELS * np.sqrt(_compute_sizes(chunk))[:, None]
            similarities[rows, : len(sample)] = np.rint(cosines**2 * scales)
    starts = np.searchsorted(candidates.frames, np.arange(frame_count + 1))
    return _Problem(starts, np.array(candidates.classes), similarities, weights)


def _compute_sizes(regions: Regions) -> np.ndarray:
    return np.minimum(regions.areas / _FULL_AREA_FRACTION, 1)


@leaf_kernel
def _compute_gain(problem: _Problem, coverage: np.ndarray, frame: int) -> float:
    gain = np.float32(0)
    for region in range(problem.starts[frame], problem.starts[frame + 1]):
        class_index = problem.classes[region]
        for target in range(coverage.shape[1]):
            increase = np.int32(problem.similarities[region, target]) - np.int32(
                coverage[class_index, target]
            )
            gain += problem.weights[class_index, target] * np.float32(increase * (increase > 0))
    return float(gain)


def _add_frame(problem: _Problem, coverage: np.ndarray, frame: int) -> None:
    rows = slice(problem.starts[frame], problem.starts[frame + 1])
    class_indices = problem.classes[rows]
    coverage[class_indices] = np.maximum(coverage[class_indices], problem.similarities[rows])
