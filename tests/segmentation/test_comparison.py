"""Tests of the comparison of two models."""

import numpy as np
import pytest

from viewsel.segmentation.comparison import compare_models, count_frame_pixels, format_verdict
from viewsel.segmentation.metrics import compute_segmentation_metrics

NAMES = [f"{index:04}" for index in range(40)]


def count_noisy_predictions(rng, error_rates):
    true_labels = np.arange(300) % 3 + 1
    pairs = (
        (true_labels, np.where(rng.random(300) < rate, true_labels % 3 + 1, true_labels))
        for rate in error_rates
    )
    return count_frame_pixels(pairs, 3)


@pytest.mark.parametrize(
    ("rates", "verdict"), [((0.1, 0.3), "The renders helped"), ((0.3, 0.1), "The renders hurt")]
)
def test_verdict_names_a_clear_difference(rates, verdict):
    rng = np.random.default_rng(0)
    counts = [count_noisy_predictions(rng, [rate] * 40) for rate in rates]
    comparison = compare_models(*counts, NAMES)
    mean_iou = compute_segmentation_metrics(counts[0].confusion_matrix, "abc")["mean_iou"]
    assert comparison["with_renders"]["value"] == pytest.approx(mean_iou)
    assert format_verdict(comparison, "40 frames").startswith(
        f"{verdict}: mean IoU is {100 * mean_iou:.1f} with"
    )
    assert comparison["harm_probability"] == (rates[0] > rates[1])


def test_interval_of_equal_models_usually_contains_zero():
    rng = np.random.default_rng(0)
    intervals = [
        compare_models(*(count_noisy_predictions(rng, rng.random(40)) for _ in range(2)), NAMES)[
            "difference"
        ]["interval"]
        for _ in range(60)
    ]
    assert 0.85 <= np.mean([low < 0 < high for low, high in intervals]) < 1


def test_frames_of_one_recording_are_resampled_together():
    rng = np.random.default_rng(0)
    counts = count_noisy_predictions(rng, rng.random(8).repeat(5))
    names = [f"room{index // 5}_{index}" for index in range(40)]
    grouped, independent = (
        np.ptp(compare_models(counts, None, value)["with_renders"]["interval"]) for value in (names, NAMES)
    )
    assert grouped > 1.7 * independent
    recordings = [name.partition("_")[0] for name in names]
    assert np.ptp(compare_models(counts, None, NAMES, recordings)["with_renders"]["interval"]) == grouped
