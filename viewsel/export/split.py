"""A training and validation split that keeps groups of frames together and is balanced by class.

Each class, and the number of frames, has an error: its fraction of frames in the validation set, minus the
requested fraction. The split minimises the sum of the squared errors. The arithmetic is in integers, so that
every machine finds the same split.
"""

import math
from collections.abc import Sequence

import numpy as np

from viewsel.hashing import compute_digest

DEFAULT_VAL_FRACTION = 0.2
_SCALE = 2**22  # the integer that stands for an error of 1
_FRAME_COUNT_WEIGHT = 2  # the error of the frame count is multiplied by this and by sqrt(class count)
_MAX_REFINED_GROUPS = 256  # also the maximum number of refinement steps


def choose_validation_frames(
    groups: Sequence[str], has_class: np.ndarray, fraction: float, seed: int
) -> np.ndarray:
    """Return the (N,) bool that is true for about `fraction` of N frames, and is constant in each group.

    `has_class` is (N, C) bool. Both sets get a group, unless `fraction` is 0 or there is only one group.
    The order of the frames has no effect.
    """
    names = sorted(set(groups), key=lambda name: compute_digest(seed, name))
    if not fraction or len(names) < 2:
        return np.zeros(len(groups), bool)
    indices_by_name = {name: index for index, name in enumerate(names)}
    group_indices = np.array([indices_by_name[name] for name in groups])
    has_class = has_class[:, has_class.any(axis=0)]
    counts = np.zeros((len(names), 1 + has_class.shape[1]), np.int64)
    np.add.at(counts, group_indices, np.c_[np.ones(len(groups), bool), has_class])
    scales = np.full(counts.shape[1], _SCALE)
    scales[0] *= _FRAME_COUNT_WEIGHT * math.isqrt(counts.shape[1])
    shares = counts * scales // counts.sum(axis=0)  # (G, 1 + C) each group's part of each total
    is_validation, errors = _assign_groups(shares, np.rint(shares * fraction).astype(np.int64))
    _refine_assignment(shares, is_validation, errors)
    return is_validation[group_indices]


def _assign_groups(shares: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Put each group in turn on the side that leaves the smaller error. Return the sides and the errors."""
    is_validation, errors = np.zeros(len(shares), bool), np.zeros(shares.shape[1], np.int64)
    for index, (share, target) in enumerate(zip(shares, targets, strict=True)):
        errors -= target
        # The first two groups go to different sides, so that neither is empty.
        if index == 1 or (index > 1 and (2 * errors + share) @ share < 0):
            is_validation[index] = True
            errors += share
    return is_validation, errors


def _refine_assignment(shares: np.ndarray, is_validation: np.ndarray, errors: np.ndarray) -> None:
    """Move one or two of the largest groups to their other side for as long as that lowers the error."""
    indices = np.argsort(-(shares**2).sum(axis=1), kind="stable")[:_MAX_REFINED_GROUPS]
    products = shares[indices] @ shares[indices].T
    for _ in range(_MAX_REFINED_GROUPS):
        signs = np.where(is_validation[indices], -1, 1)
        single_changes = 2 * signs * (shares[indices] @ errors) + products.diagonal()
        changes = single_changes + single_changes[:, None] + 2 * signs * signs[:, None] * products
        count_changes = signs + signs[:, None]
        np.fill_diagonal(changes, single_changes)
        np.fill_diagonal(count_changes, signs)
        group_counts = is_validation.sum() + count_changes
        changes[(group_counts < 1) | (group_counts >= len(shares))] = 0
        if changes.min() >= 0:
            return
        for position in set(divmod(int(changes.argmin()), len(indices))):
            is_validation[indices[position]] ^= True
            errors += signs[position] * shares[indices[position]]
