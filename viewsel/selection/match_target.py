"""The histograms and pixel fractions that `match` aims at: the examples', smoothed for their rare classes."""

from typing import NamedTuple

import numpy as np

from viewsel.prior.marginals import AXES, MARGINAL_BINS
from viewsel.prior.smoothing import compute_smoothing_weights
from viewsel.prior.statistics import Prior
from viewsel.selection.pool import CandidatePool

_MAX_SAMPLED_HISTOGRAMS = 2000  # per class


class MatchTarget(NamedTuple):
    """All values are 0 for a class that the examples or the candidates lack."""

    cumulative: np.ndarray  # (C, MARGINAL_BINS) float32 fractions; 0 along an axis without pixels
    pixel_fractions: np.ndarray  # (C,) float32


def compute_match_target(pool: CandidatePool, prior: Prior, smoothing_frames: float) -> MatchTarget:
    """Mix the examples' statistics with those of all candidates, which are broad and attainable.

    A class's pixel fraction is only ever raised, so that a rare class keeps enough views.
    """
    pixel_counts = prior.summary.pixel_counts
    is_in_pool = np.bincount(pool.histogram_classes, minlength=len(prior.classes)) > 0
    matched = np.flatnonzero((pixel_counts > 0) & is_in_pool)
    weights = compute_smoothing_weights(prior, matched, smoothing_frames)
    pool_sums = np.array([_sum_histograms(pool, int(index)) for index in matched]).reshape(-1, MARGINAL_BINS)
    target = MatchTarget(np.zeros(prior.marginals.shape, np.float32), np.zeros(len(is_in_pool), np.float32))
    for bins in AXES.values():
        real, broad = (
            sums / np.maximum(sums[:, -1:], 1)
            for sums in (prior.marginals[matched, bins].cumsum(axis=1), pool_sums[:, bins])
        )
        target.cumulative[matched, bins] = real + (weights * real[:, -1] * broad[:, -1])[:, None] * (
            broad - real
        )
    real, broad = (
        counts / max(counts.sum(), 1) for counts in (pixel_counts[matched], pool_sums[:, AXES["x"].stop - 1])
    )
    fractions = real + weights * np.maximum(broad - real, 0)
    target.pixel_fractions[matched] = fractions / fractions.sum()
    return target


def _sum_histograms(pool: CandidatePool, class_index: int) -> np.ndarray:
    """Return the (MARGINAL_BINS,) sum of a class's cumulative histograms, estimated from a sample."""
    entries = np.flatnonzero(pool.histogram_classes == class_index)
    step = -(-len(entries) // _MAX_SAMPLED_HISTOGRAMS)
    return pool.cumulative[entries[::step]].mean(axis=0) * len(entries)
