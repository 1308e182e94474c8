"""Greedy maximisation of the paper's objective: the sum over classes of each class's h_c best scores.

A gain can only decrease as the set grows, so a candidate's last gain is an upper bound on its next, and only
the candidate with the highest bound needs a new evaluation. Ties go to the lowest row, so the result equals
that of plain greedy selection.
"""

import numpy as np

from viewsel.jit import kernel, leaf_kernel

_QUEUE_SIZE = 4096  # candidates in the priority queue at once; few enough for their scores to stay in cache


def compute_objective(scores: np.ndarray, heap_sizes: np.ndarray) -> float:
    """Return the objective value of a set of views with (S, C) `scores`."""
    ranked = -np.sort(-scores.astype(np.float64), axis=0)
    return float(ranked[np.arange(len(scores))[:, None] < heap_sizes].sum())


def select_lazy_greedy(scores: np.ndarray, count: int, heap_sizes: np.ndarray) -> np.ndarray:
    """Return up to `count` rows of the (N, C) non-negative `scores`, in selection order.

    `heap_sizes` is the (C,) h_c. One view can fill the heaps of several classes, so all gains may reach zero
    early. The heap sizes are then doubled.
    """
    scores = np.require(scores, np.float32, ["C", "W"])
    count = min(count, len(scores))
    sizes = np.minimum(heap_sizes, count).astype(np.int64)
    selected = np.empty(0, dtype=np.int64)
    while True:
        selected = _extend_selection(scores, selected, count, sizes)
        if len(selected) == count or (sizes[sizes > 0] >= count).all():
            break
        sizes = np.minimum(2 * sizes, count)
    # The remaining rows have zero gain for every heap size.
    zero_gain_rows = np.setdiff1d(np.arange(count), selected)
    return np.concatenate([selected, zero_gain_rows])[:count]


def _extend_selection(scores: np.ndarray, selected: np.ndarray, count: int, sizes: np.ndarray) -> np.ndarray:
    """Return `selected`, extended greedily until it has `count` rows or all gains are zero."""
    starts = np.concatenate([[0], np.cumsum(sizes)])
    heaps = np.zeros(starts[-1], dtype=np.float32)
    heap_minima = np.where(sizes > 0, 0, np.finfo(np.float32).max).astype(np.float32)
    _push_rows(scores, selected, heaps, starts, heap_minima)
    order = np.concatenate([selected, np.empty(count - len(selected), dtype=np.int64)])
    selected_count = len(selected)
    rows = np.delete(np.arange(len(scores)), selected)
    bounds = _compute_gains(scores, rows, heap_minima)
    while selected_count < count:
        active_count = _remove_zero_gain_rows(rows, bounds)
        rows, bounds = rows[:active_count], bounds[:active_count]
        if not active_count:
            break
        # Only candidates whose bounds reach a threshold enter the queue. A sample of the bounds sets it.
        sample = bounds[:: max(1, active_count // _QUEUE_SIZE)]
        rank = max(0, len(sample) - 1 - _QUEUE_SIZE * len(sample) // active_count)
        threshold = float(np.partition(sample, rank)[rank])
        selected_count = _select_above_threshold(
            scores, rows, bounds, threshold, heaps, starts, heap_minima, order, selected_count
        )
    return order[:selected_count]


@leaf_kernel
def _compute_gain(scores: np.ndarray, row: int, heap_minima: np.ndarray) -> float:
    gain = 0.0
    for c in range(scores.shape[1]):
        gain += max(np.float64(scores[row, c]) - np.float64(heap_minima[c]), 0.0)
    return gain


@leaf_kernel
def _push_row(
    scores: np.ndarray, row: int, heaps: np.ndarray, starts: np.ndarray, heap_minima: np.ndarray
) -> None:
    """Replace the minimum of each class's min-heap by the score of `row`, where that score is greater."""
    for c in range(scores.shape[1]):
        value = scores[row, c]
        if value <= heap_minima[c]:
            continue
        start, size, node = starts[c], starts[c + 1] - starts[c], 0
        while 2 * node + 1 < size:
            child = 2 * node + 1
            child += child + 1 < size and heaps[start + child + 1] < heaps[start + child]
            if heaps[start + child] >= value:
                break
            heaps[start + node], node = heaps[start + child], child
        heaps[start + node] = value
        heap_minima[c] = heaps[start]


@leaf_kernel
def _push_rows(
    scores: np.ndarray, rows: np.ndarray, heaps: np.ndarray, starts: np.ndarray, heap_minima: np.ndarray
) -> None:
    for i in range(len(rows)):
        _push_row(scores, rows[i], heaps, starts, heap_minima)


@kernel
def _compute_gains(scores: np.ndarray, rows: np.ndarray, heap_minima: np.ndarray) -> np.ndarray:
    gains = np.empty(len(rows), np.float64)
    for i in range(len(rows)):
        gains[i] = _compute_gain(scores, rows[i], heap_minima)
    return gains


@leaf_kernel
def _remove_zero_gain_rows(rows: np.ndarray, bounds: np.ndarray) -> int:
    """Move the rows with a positive bound to the start, in order, and return their count."""
    active_count = 0
    for i in range(len(rows)):
        rows[active_count], bounds[active_count] = rows[i], bounds[i]
        active_count += bounds[i] > 0
    return active_count


@kernel
def _select_above_threshold(
    scores: np.ndarray,
    rows: np.ndarray,
    bounds: np.ndarray,
    threshold: float,
    heaps: np.ndarray,
    starts: np.ndarray,
    heap_minima: np.ndarray,
    order: np.ndarray,
    selected_count: int,
) -> int:
    """Append rows to `order` while some gain reaches `threshold`, and return the new `selected_count`.

    Rows outside the queue have bounds below `threshold`, so they cannot be the best.
    """
    queue, keys = np.empty(len(rows), np.int64), np.empty(len(rows), np.float64)
    size = 0
    for i in range(len(rows)):
        if bounds[i] >= threshold:
            bounds[i] = _compute_gain(scores, rows[i], heap_minima)
            if bounds[i] >= threshold:
                queue[size], keys[size] = i, bounds[i]
                size += 1
    for node in range(size // 2 - 1, -1, -1):
        _sift_down(queue, keys, node, size)
    while size > 0 and selected_count < len(order):
        i = queue[0]
        bounds[i] = _compute_gain(scores, rows[i], heap_minima)
        if bounds[i] >= keys[0]:
            _push_row(scores, rows[i], heaps, starts, heap_minima)
            order[selected_count], bounds[i] = rows[i], 0.0
            selected_count += 1
        keys[0] = bounds[i]
        if bounds[i] < threshold:
            size -= 1
            queue[0], keys[0] = queue[size], keys[size]
        _sift_down(queue, keys, 0, size)
    return selected_count


@leaf_kernel
def _sift_down(queue: np.ndarray, keys: np.ndarray, node: int, size: int) -> None:
    """Restore the max-heap below `node`. It is ordered by key, with ties going to the lowest entry."""
    entry, key = queue[node], keys[node]
    while 2 * node + 1 < size:
        child = 2 * node + 1
        if child + 1 < size:
            child += _has_priority(keys[child + 1], queue[child + 1], keys[child], queue[child])
        if _has_priority(key, entry, keys[child], queue[child]):
            break
        queue[node], keys[node], node = queue[child], keys[child], child
    queue[node], keys[node] = entry, key


@leaf_kernel
def _has_priority(key: float, entry: int, other_key: float, other_entry: int) -> bool:
    return (key > other_key) | ((key == other_key) & (entry < other_entry))
