"""Accuracy metrics for predicted angles, with 95% confidence intervals and a constant-prediction baseline."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

BIN_COUNT = 16
TOLERANCE_DEG = 30


@dataclass(frozen=True)
class MetricEstimate:
    value: float
    low: float
    high: float
    constant: float  # best value that a constant prediction achieves


def subtract_angles_deg[Angles: Any](to_deg: Angles, from_deg: Any) -> Angles:
    """Return `to_deg - from_deg`, wrapped to the range -180 to 180."""
    return (to_deg - from_deg + 180) % 360 - 180


def get_azimuth_bin(azimuth_deg: np.ndarray) -> np.ndarray:
    """Return the bin index of each azimuth. Bin 0 covers -11.25 to 11.25 degrees."""
    return np.floor(azimuth_deg * BIN_COUNT / 360 + 0.5).astype(int) % BIN_COUNT


def is_within_one_bin(predicted_deg: np.ndarray, true_deg: np.ndarray) -> np.ndarray:
    return (get_azimuth_bin(predicted_deg) - get_azimuth_bin(true_deg) + 1) % BIN_COUNT <= 2


def compute_error_deg(predicted_deg: np.ndarray | float, true_deg: np.ndarray | float) -> np.ndarray:
    return np.abs(subtract_angles_deg(predicted_deg, true_deg))


def score_azimuths(predicted_deg: np.ndarray, true_deg: np.ndarray) -> dict[str, MetricEstimate]:
    """Return the azimuth metrics by name. Accuracies are fractions.

    `within_one_bin_balanced` gives equal weight to each true bin that occurs.
    """
    bins, is_correct = get_azimuth_bin(true_deg), is_within_one_bin(predicted_deg, true_deg)
    weights = 1 / np.bincount(bins)[bins]
    bin_centres_deg = np.arange(BIN_COUNT) * 360 / BIN_COUNT
    constants_deg = np.arange(0, 360, 0.25)

    def find_best_constant_score(
        score_constant: Callable[[float], Any], candidates_deg: np.ndarray = constants_deg
    ) -> float:
        return float(max(score_constant(constant_deg) for constant_deg in candidates_deg))

    def score_bins(weights: np.ndarray) -> MetricEstimate:
        constant = find_best_constant_score(
            lambda constant_deg: np.average(
                is_within_one_bin(np.array(constant_deg), true_deg), weights=weights
            ),
            bin_centres_deg,
        )
        return _estimate_accuracy(is_correct, weights, constant)

    errors, uniform_weights = compute_error_deg(predicted_deg, true_deg), np.ones(len(true_deg))
    return {
        "within_one_bin": score_bins(uniform_weights),
        "within_one_bin_balanced": score_bins(weights),
        "within_30_deg": _estimate_accuracy(
            errors <= TOLERANCE_DEG,
            uniform_weights,
            find_best_constant_score(
                lambda constant_deg: np.mean(compute_error_deg(true_deg, constant_deg) <= TOLERANCE_DEG)
            ),
        ),
        "median_error_deg": compute_median_error(predicted_deg, true_deg),
    }


def compute_median_error(predicted_deg: np.ndarray, true_deg: np.ndarray) -> MetricEstimate:
    """Return the median absolute error, with a distribution-free interval from order statistics."""
    errors = np.sort(compute_error_deg(predicted_deg, true_deg))
    tail_count = int(stats.binom.ppf(0.025, len(errors), 0.5))
    low, high = (errors[tail_count - 1], errors[-tail_count]) if tail_count else (0, 180)
    constant = min(
        np.median(compute_error_deg(true_deg, constant_deg)) for constant_deg in np.arange(0, 360, 0.25)
    )
    return MetricEstimate(float(np.median(errors)), float(low), float(high), float(constant))


def _estimate_accuracy(is_correct: np.ndarray, weights: np.ndarray, constant: float) -> MetricEstimate:
    """Return the weighted accuracy, with the Wilson interval for the effective sample size of `weights`."""
    accuracy = np.average(is_correct, weights=weights)
    effective_count = weights.sum() ** 2 / (weights**2).sum()
    z = 1.96
    centre = accuracy + z**2 / (2 * effective_count)
    half_width = z * np.sqrt((accuracy * (1 - accuracy) + z**2 / (4 * effective_count)) / effective_count)
    low, high = np.clip(
        np.array([centre - half_width, centre + half_width]) / (1 + z**2 / effective_count), 0, 1
    ).tolist()
    return MetricEstimate(float(accuracy), low, high, constant)
