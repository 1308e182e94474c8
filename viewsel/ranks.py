"""Ranks within groups, for round-robin selection."""

import numpy as np


def rank_within_groups(groups: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return the (N,) zero-based rank of each item in its group, by ascending `keys`. The sort is stable."""
    order = np.lexsort((keys, groups))
    ranks = np.empty(len(order), int)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks
