import numpy as np
import pytest
from scipy import stats

from viewsel.orientation.annotations import read_annotations
from viewsel.orientation.metrics import (
    compute_median_error,
    get_azimuth_bin,
    is_within_one_bin,
    score_azimuths,
)


def test_bin_0_is_centred_on_0_and_bins_wrap():
    assert get_azimuth_bin(np.array([0, 11.2, 11.3, 348.7, 348.8, -5, 180])).tolist() == [
        0,
        0,
        1,
        15,
        0,
        0,
        8,
    ]
    assert is_within_one_bin(np.array([33, 34, 327, 326]), np.zeros(4)).tolist() == [True, False, True, False]


def test_scores_match_precomputed_values():
    scores = score_azimuths(np.array([350, 5, 32, 270.0]), np.array([0, 0, 0, 90.0]))
    assert {name: (estimate.value, estimate.constant) for name, estimate in scores.items()} == {
        "within_one_bin": (0.75, 0.75),
        "within_one_bin_balanced": (0.5, 0.5),
        "within_30_deg": (0.5, 0.75),
        "median_error_deg": (21, 0),
    }
    wilson = stats.binomtest(3, 4).proportion_ci(method="wilson")
    assert (scores["within_one_bin"].low, scores["within_one_bin"].high) == pytest.approx(wilson, abs=1e-4)


def test_median_interval_has_95_percent_coverage():
    rng = np.random.default_rng(0)
    scores = [compute_median_error(rng.uniform(0, 60, 44), np.zeros(44)) for _ in range(60)]
    assert np.mean([estimate.low <= 30 <= estimate.high for estimate in scores]) >= 0.9
    assert np.mean([estimate.high - estimate.low for estimate in scores]) < 24


def test_constant_baseline_on_real_photos(data):
    annotations = read_annotations(data / "chairs/photos/labels.csv", "orient.test")
    for subset, expected_count, expected in (
        (annotations, 194, 0.43),
        ([annotation for annotation in annotations if annotation.easy], 44, 0.52),
    ):
        true_deg = np.array([annotation.azimuth_deg for annotation in subset])
        assert len(subset) == expected_count
        assert score_azimuths(true_deg, true_deg)["within_one_bin"].constant == pytest.approx(
            expected, abs=0.005
        )
