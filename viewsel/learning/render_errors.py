"""The errors that a head trained on renders alone makes on labelled real frames, by class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from viewsel.learning.evaluation import EvaluationSet
from viewsel.segmentation.comparison import FrameCounts
from viewsel.segmentation.metrics import compute_segmentation_metrics
from viewsel.segmentation.patch_network import PatchHead

_MAX_CONFUSED_CLASSES = 3
_MIN_CONFUSED_FRACTION = 0.02  # of a class's true pixels


@dataclass(frozen=True, eq=False)
class RenderErrors:
    """The pixel `counts` on `frames` of `head`, which was trained on no real label."""

    frames: EvaluationSet
    head: PatchHead
    counts: FrameCounts

    def summarise_classes(self) -> dict[str, Any]:
        """Return the IoU of each class that the frames show, and what its pixels are predicted as instead.

        `predicted_instead` has fractions of the class's true pixels, the largest first. Its key "" stands for
        the classes of the model that the frames' class list lacks.
        """
        classes, matrix = self.frames.encoded.spec.classes, self.counts.confusion_matrix
        all_ious = compute_segmentation_metrics(matrix, classes)["class_iou"]
        class_ious, predicted_instead, predicted_names = {}, {}, ("", *classes)
        for index in np.flatnonzero(matrix.any(axis=1)):
            fractions = matrix[index] / matrix[index].sum()
            fractions[index + 1] = 0
            class_ious[classes[index]] = all_ious[classes[index]]
            predicted_instead[classes[index]] = {
                predicted_names[label]: float(fractions[label])
                for label in np.argsort(-fractions, kind="stable")[:_MAX_CONFUSED_CLASSES]
                if fractions[label] >= _MIN_CONFUSED_FRACTION
            }
        return {
            "frames": len(self.frames.indices),
            "mean_iou": sum(class_ious.values()) / len(class_ious),
            "class_iou": class_ious,
            "predicted_instead": predicted_instead,
        }

    def find_worst_frame(self, class_name: str) -> int | None:
        """Return the index in `frames.encoded` of the frame with the most missed pixels of the class."""
        class_index = self.frames.encoded.spec.classes.index(class_name)
        true_positives, true_pixels, _ = self.counts.by_frame[:, :, class_index].T
        missed_pixels = true_pixels - true_positives
        return int(self.frames.indices[missed_pixels.argmax()]) if missed_pixels.any() else None
