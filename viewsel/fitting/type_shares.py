"""Estimation of the mix of room types from the examples' mean statistics.

The examples are not random views, so the estimate is the mix that needs the least selection of views to
reproduce their statistics. With p(w) the survey's views under the type shares w, it minimises over w and q

    KL(q, p(w)) + sum over features of (mean under q - target) ** 2 / (2 * tolerance)
    + prior_weight * KL(default shares, w)

by alternating between q, which is an exponential tilt of p(w), and w.
"""

import numpy as np

from viewsel.fitting.survey import Survey
from viewsel.prior.marginals import AXES
from viewsel.prior.statistics import Prior
from viewsel.prior.summary import MIN_VISIBLE_FRACTION

_MAX_ITERATIONS, _MIN_SHARE_CHANGE = 100, 2e-4
_MAX_NEWTON_STEPS, _MIN_NEWTON_DECREMENT = 20, 1e-4
_DEPTH_RANGE_STARTS = [0, 3, 5, 7, 10, 14, 18, 26]  # depth bins; with many classes, every second one is used
# With few classes, only depth tells the types apart. It then has finer ranges and less regularisation.
_FEW_CLASS_COUNT, _FEW_CLASS_REGULARISATION = 10, 0.3
# Squared errors are relative to a feature's variance. Each constant gains a term for the sampling error.
_TOLERANCE, _PRIOR_WEIGHT = 1.5, 0.02
# About the KL divergence from the default shares that the gap between real and generated rooms alone causes.
_NOISE_DIVERGENCE = 0.3
_MIN_VARIANCE = 0.02, 0.002  # of a class's visibility, and of its fraction of the pixels
_RETAINED_SHARE = 0.04  # each class is as frequent as if its most typical room type had at least this share


def estimate_type_shares(survey: Survey, prior: Prior, default_shares: np.ndarray) -> np.ndarray:
    """Return (T,) shares of the room types. They stay near the (T,) `default_shares` without evidence."""
    residuals = _compute_residuals(survey, prior, survey.compute_view_weights(default_shares))
    scale = _FEW_CLASS_REGULARISATION if len(survey.class_indices) <= _FEW_CLASS_COUNT else 1
    tolerance = scale * _TOLERANCE + 2 / prior.frame_count
    prior_weight = scale * (_PRIOR_WEIGHT + 0.5 / prior.frame_count)
    unit_weights = survey.compute_view_weights(np.ones_like(default_shares))
    shares, tilt = (default_shares + 1 / len(default_shares)) / 2, np.zeros(residuals.shape[1])
    for _ in range(_MAX_ITERATIONS):
        tilt, weights = _solve_tilt(residuals, unit_weights * shares[survey.view_types], tilt, tolerance)
        selected_shares = np.bincount(survey.view_types, weights, len(shares))
        change = (selected_shares + prior_weight * default_shares) / (1 + prior_weight) - shares
        shares = shares + change
        if abs(change).max() < _MIN_SHARE_CHANGE:
            break
    divergence = shares @ np.log((shares + 1e-9) / (default_shares + 1e-9))
    confidence = divergence**2 / (divergence**2 + _NOISE_DIVERGENCE**2)
    return default_shares + confidence * (shares - default_shares)


def _compute_residuals(survey: Survey, prior: Prior, weights: np.ndarray) -> np.ndarray:
    """Return the (V, F) features of the views minus the examples' means, in standard deviations.

    The features are each class's visibility, and its fraction of the pixels in each range of depth.
    """
    marginals = prior.marginals[survey.class_indices]
    if marginals[:, AXES["z"]].any():
        starts = _DEPTH_RANGE_STARTS[:: 1 if len(marginals) <= _FEW_CLASS_COUNT else 2]
        rendered, real = (
            np.add.reduceat(histograms, starts, axis=-1)
            for histograms in (survey.depth_fractions, marginals[:, AXES["z"]])
        )
        # A sensor's holes depend on the class, so its pixels without depth are assumed to be like the others.
        real = real * (marginals[:, AXES["x"]].sum(axis=1) / np.maximum(real.sum(axis=1), 1))[:, None]
    else:
        rendered, real = survey.class_fractions, marginals[:, AXES["x"]].sum(axis=1)
    rendered = rendered.reshape(len(weights), -1)
    groups = (
        (survey.class_fractions >= MIN_VISIBLE_FRACTION, get_visibility(survey, prior)),
        (rendered / (weights @ rendered.sum(axis=1)), real.ravel() / real.sum()),
    )
    residuals = [features - means for features, means in groups]
    return np.hstack(
        [
            residual / np.sqrt(weights @ residual**2 + min_variance)
            for residual, min_variance in zip(residuals, _MIN_VARIANCE, strict=True)
        ]
    )


def get_visibility(survey: Survey, prior: Prior) -> np.ndarray:
    """Return the (K,) fraction of the example frames in which each class of `survey` is visible."""
    return prior.shown.diagonal()[survey.class_indices] / prior.frame_count


def _solve_tilt(
    residuals: np.ndarray, base_weights: np.ndarray, tilt: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise the dual by Newton's method from `tilt`. Return the (F,) tilt, and the (V,) probabilities."""

    def evaluate_dual(tilt: np.ndarray) -> tuple[float, np.ndarray]:
        logits = residuals @ tilt
        weights = base_weights * np.exp(logits - logits.max())
        return logits.max() + np.log(weights.sum()) + tolerance * tilt @ tilt / 2, weights / weights.sum()

    cost, weights = evaluate_dual(tilt)
    for _ in range(_MAX_NEWTON_STEPS):
        means = weights @ residuals
        centred, gradient = (residuals - means) * np.sqrt(weights)[:, None], means + tolerance * tilt
        step = np.linalg.solve(centred.T @ centred + tolerance * np.eye(len(tilt)), gradient)
        if gradient @ step < _MIN_NEWTON_DECREMENT:
            break
        while (trial := evaluate_dual(tilt - step))[0] > cost:  # a step of 0 has the same cost
            step /= 2
        tilt, (cost, weights) = tilt - step, trial
    return tilt, weights


def compute_type_classes(survey: Survey) -> np.ndarray:
    """Return (T, K): the fraction of each type's rooms that contain each class."""
    return np.array(
        [
            survey.room_classes[survey.room_types == index].mean(axis=0)
            for index in np.unique(survey.room_types)
        ]
    )


def retain_classes(shares: np.ndarray, default_shares: np.ndarray, type_classes: np.ndarray) -> np.ndarray:
    """Return the (T,) `shares`, with enough rooms of other types that every class can still be learned."""
    required = np.minimum(default_shares @ type_classes, _RETAINED_SHARE * type_classes.max(axis=0))
    increment = 0.002
    # Each increment goes to the type that best supplies the missing classes. It may reopen a small deficit.
    for _ in range(round(1 / increment)):
        if not (is_missing := shares @ type_classes < required - 1e-9).any():
            break
        shares = shares * (1 - increment)
        shares[(type_classes**2 @ is_missing).argmax()] += increment
    return shares
