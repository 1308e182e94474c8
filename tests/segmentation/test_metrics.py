import numpy as np
import pytest
from sklearn import metrics as reference

from viewsel.experiments.results import format_difference_table
from viewsel.segmentation.metrics import compute_confusion_matrix, compute_segmentation_metrics


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
@pytest.mark.parametrize("seed", range(5))
def test_metrics_match_scikit_learn(seed):
    # Class 5 is only predicted, 6 is never predicted, 7 does not occur, and some predictions are 0.
    rng = np.random.default_rng(seed)
    true_labels = rng.choice([0, 1, 2, 3, 4, 6], (3, 20, 30), p=rng.dirichlet(np.full(6, 3))).astype(
        np.uint16
    )
    predicted = np.where(
        (rng.random(true_labels.shape) < 0.6) & (true_labels != 6),
        true_labels,
        rng.integers(0, 6, true_labels.shape),
    )
    actual = compute_segmentation_metrics(
        sum(compute_confusion_matrix(*pair, 7) for pair in zip(true_labels, predicted, strict=True)),
        "abcdefg",
    )
    pair, present_labels = (true_labels[true_labels > 0], predicted[true_labels > 0]), [1, 2, 3, 4, 5, 6]
    assert actual["pixel_accuracy"] == pytest.approx(reference.accuracy_score(*pair))
    assert actual["mean_accuracy"] == pytest.approx(reference.balanced_accuracy_score(*pair))
    for name, average in (("mean_iou", "macro"), ("fw_iou", "weighted")):
        assert actual[name] == pytest.approx(
            reference.jaccard_score(*pair, labels=present_labels, average=average)
        )
    expected_ious = reference.jaccard_score(*pair, labels=present_labels, average=None)
    assert list(actual["class_iou"].values()) == [*map(pytest.approx, expected_ious), None]


def test_difference_table_lists_classes_and_escapes_names():
    true_labels, names = np.array([1, 1, 2, 2]), ["a|b", "<c>", "absent"]
    baseline, pretrained = (
        compute_segmentation_metrics(compute_confusion_matrix(true_labels, np.array(predicted), 3), names)
        for predicted in ([1] * 4, true_labels)
    )
    assert format_difference_table([baseline], [pretrained])[-2:] == [
        r"| \<c\> | 50.0% | 0.0 | 100.0 | +100.0 |",
        r"| a\|b | 50.0% | 50.0 | 100.0 | +50.0 |",
    ]
