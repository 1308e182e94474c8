"""Test a segmentation model on a labelled dataset."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from viewsel.classes import build_label_map, get_class_labels
from viewsel.errors import UserError
from viewsel.segmentation.comparison import FrameCounts, count_frame_pixels
from viewsel.segmentation.dataset import SegmentationDataset
from viewsel.segmentation.fingerprints import Fingerprints, find_duplicate_frames
from viewsel.segmentation.metrics import compute_segmentation_metrics
from viewsel.segmentation.predictor import Segmenter, decode_labels
from viewsel.training.distributed import DistributedContext

_TEST_BATCH_PIXELS = 2**17  # input pixels per forward pass


def check_test_classes(dataset: SegmentationDataset, learned_classes: Sequence[str]) -> list[str]:
    """Return the labelled classes of `dataset` that a model cannot predict. Raise if that is all of them."""
    labels = get_class_labels(learned_classes, dataset.spec.classes)
    predictable_classes = {dataset.spec.classes[label - 1] for label in labels if label}
    if predictable_classes.isdisjoint(dataset.labelled_classes):
        raise UserError(
            f"train.test={dataset.path} has none of the model's classes, such as {learned_classes[0]!r}; "
            "classes are matched by name"
        )
    return [name for name in dataset.labelled_classes if name not in predictable_classes]


def check_test_overlap(dataset: SegmentationDataset, training_frames: Fingerprints, allow: bool) -> int:
    """Return the number of frames of `dataset` that are copies of `training_frames`. Raise unless `allow`."""
    indices = find_duplicate_frames(dataset.summary.fingerprints, training_frames)
    if len(indices) and not allow:
        raise UserError(
            f"{len(indices):,} of the {len(dataset):,} frames of train.test={dataset.path}, such as "
            f"{dataset.frames[indices[0]].name!r}, are training frames and would inflate the metrics; "
            "remove them, or set train.allow_test_overlap=true"
        )
    return len(indices)


def evaluate_segmenter(segmenter: Segmenter, dataset: SegmentationDataset) -> dict[str, Any]:
    """Return the metrics on `dataset`, at the frames' full resolution. Each rank evaluates its shard."""
    context = DistributedContext.get_current()
    counts = count_test_pixels(segmenter, dataset, context.get_shard(len(dataset)))
    confusion_matrix = context.all_reduce_sum(counts.confusion_matrix)
    return compute_segmentation_metrics(confusion_matrix, dataset.spec.classes) | {
        "frames": int(context.all_reduce_sum(np.array([len(counts.by_frame)]))[0])
    }


def count_test_pixels(
    segmenter: Segmenter, dataset: SegmentationDataset, indices: Sequence[int]
) -> FrameCounts:
    """Return the pixel counts of the frames at `indices`, in that order and at their full resolution."""
    return count_frame_pixels(_predict_label_pairs(segmenter, dataset, indices), len(dataset.spec.classes))


def _predict_label_pairs(
    segmenter: Segmenter, dataset: SegmentationDataset, indices: Sequence[int]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the (H, W) true and predicted labels of each frame at `indices`, in the classes of `dataset`."""
    to_test_label = build_label_map(segmenter.classes, dataset.spec.classes)
    batch_size = max(1, _TEST_BATCH_PIXELS // dataset[0][1].size)
    for batch in itertools.batched(indices, batch_size, strict=False):
        scores = segmenter.compute_scores(np.stack([dataset[index][0] for index in batch]))
        for index, frame_scores in zip(batch, scores, strict=True):
            true_labels = dataset.load_label(index)
            yield true_labels, to_test_label[decode_labels(frame_scores, *true_labels.shape)]
