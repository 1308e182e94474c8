"""The four segmentation metrics of Long et al. 2015, computed from a confusion matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np

METRIC_TITLES = {
    "pixel_accuracy": "Pixel accuracy",
    "mean_accuracy": "Mean accuracy",
    "mean_iou": "Mean IoU",
    "fw_iou": "Frequency-weighted IoU",
}


def compute_confusion_matrix(
    true_labels: np.ndarray, predicted_labels: np.ndarray, class_count: int
) -> np.ndarray:
    """Return the (C, C + 1) pixel counts of two label images, by true class and predicted label.

    Pixels whose true label is 0 (unlabelled) are ignored. A predicted 0 stands for a class that the ground
    truth does not have, and counts as an error.
    """
    pair_indices = true_labels.ravel().astype(np.intp) * (class_count + 1) + predicted_labels.ravel()
    return np.bincount(pair_indices, minlength=(class_count + 1) ** 2).reshape(class_count + 1, -1)[1:]


def compute_segmentation_metrics(confusion_matrix: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    """Return the metrics of a (C, C + 1) confusion matrix, as fractions.

    A class that is in neither the ground truth nor the predictions has an IoU of None, and is excluded from
    the mean.
    """
    true_positives, class_pixels = confusion_matrix[:, 1:].diagonal(), confusion_matrix.sum(axis=1)
    union = class_pixels + confusion_matrix[:, 1:].sum(axis=0) - true_positives
    iou = true_positives / np.maximum(union, 1)
    return {
        "pixel_accuracy": float(true_positives.sum() / class_pixels.sum()),
        "mean_accuracy": float(np.mean(true_positives[class_pixels > 0] / class_pixels[class_pixels > 0])),
        "mean_iou": float(iou[union > 0].mean()),
        "fw_iou": float(class_pixels @ iou / class_pixels.sum()),
        "class_iou": {
            name: float(class_iou) if class_union else None
            for name, class_iou, class_union in zip(classes, iou, union, strict=True)
        },
        "class_pixels": dict(zip(classes, class_pixels.tolist(), strict=True)),
    }
