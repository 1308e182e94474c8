"""Division of a predicted label image into connected regions that a person can edit one by one."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def find_regions(label: np.ndarray, min_pixels: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the (H, W) region ids, from 1, and the (R + 1,) label of each id, for the (H, W) `label`.

    A region is a 4-connected set of pixels with one label. One with fewer than `min_pixels` pixels is merged
    into the larger neighbour with which it shares the longest border, so its removal leaves no hole.
    Unlabelled pixels have the id 0.
    """
    is_run_start = np.ones(label.shape, bool)
    is_run_start[:, 1:] = label[:, 1:] != label[:, :-1]
    starts = np.flatnonzero(is_run_start)
    lengths, run_labels = np.diff(starts, append=label.size), label.ravel()[starts]
    pairs, border_lengths = _list_adjacent_runs(is_run_start, starts)
    components = _find_components(pairs, run_labels)
    pixel_counts = np.bincount(components, lengths)
    component_labels = np.empty(len(pixel_counts), label.dtype)
    component_labels[components] = run_labels
    is_small = pixel_counts < min(min_pixels, pixel_counts.max())
    _merge_small_components(component_labels, is_small, components[pairs], border_lengths)
    run_labels = component_labels[components]
    components = _find_components(pairs, run_labels)  # a merge can join two regions
    _, first_runs, run_ids = np.unique(
        np.r_[-1, np.where(run_labels > 0, components, -1)], return_index=True, return_inverse=True
    )
    region_ids = np.repeat(run_ids[1:].astype(np.min_scalar_type(len(first_runs))), lengths)
    return region_ids.reshape(label.shape), np.r_[0, run_labels][first_runs].astype(label.dtype)


def _list_adjacent_runs(is_run_start: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (2, E) indices of the horizontal runs that touch, and the (E,) lengths of their borders."""
    width = is_run_start.shape[1]
    overlap_starts = np.flatnonzero(is_run_start[1:] | is_run_start[:-1])
    vertical = np.searchsorted(starts, [overlap_starts, overlap_starts + width], side="right") - 1
    right_runs = np.flatnonzero(starts % width)
    return (
        np.c_[vertical, [right_runs - 1, right_runs]],
        np.r_[np.diff(overlap_starts, append=is_run_start.size - width), np.ones_like(right_runs)],
    )


def _find_components(pairs: np.ndarray, run_labels: np.ndarray) -> np.ndarray:
    """Return the component index of each run, given the (2, E) `pairs` of adjacent runs."""
    first, second = pairs[:, run_labels[pairs[0]] == run_labels[pairs[1]]]
    graph = coo_array((np.ones(len(first)), (first, second)), shape=(len(run_labels),) * 2)
    return connected_components(graph, directed=False)[1].astype(np.int64)


def _merge_small_components(
    labels: np.ndarray, is_small: np.ndarray, pairs: np.ndarray, border_lengths: np.ndarray
) -> None:
    """Change the `labels` of the small components in place, starting with those next to a large one."""
    both_directions = np.tile(border_lengths, 2), tuple(np.c_[pairs, pairs[::-1]])
    borders = coo_array(both_directions, shape=(len(labels),) * 2).tocsr()  # adds up each pair's lengths
    frontier = np.flatnonzero(~is_small)
    while is_small.any():
        edges = borders[frontier].tocoo()
        candidates = np.flatnonzero(is_small[edges.col])
        longest_first = candidates[np.argsort(-edges.data[candidates], kind="stable")]
        merged, first_indices = np.unique(edges.col[longest_first], return_index=True)
        labels[merged] = labels[frontier[edges.row[longest_first[first_indices]]]]
        is_small[merged], frontier = False, merged
