"""Whether one model is more accurate than another on the same frames, with a bootstrap interval."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from viewsel.frames.recordings import infer_recordings
from viewsel.segmentation.metrics import compute_confusion_matrix

_RESAMPLE_COUNT = 1000
_MIN_RECORDING_COUNT = 8  # to resample recordings; with fewer, blocks of consecutive frames are resampled
_MIN_GROUP_COUNT, _MAX_BLOCK_COUNT = 5, 40


@dataclass(frozen=True, eq=False)
class FrameCounts:
    """A model's pixel counts on N labelled frames with C classes."""

    confusion_matrix: np.ndarray  # (C, C + 1), over all frames
    by_frame: np.ndarray  # (N, 3, C): true positives, true pixels and predicted pixels


def count_frame_pixels(label_pairs: Iterable[tuple[np.ndarray, np.ndarray]], class_count: int) -> FrameCounts:
    """Count the (true, predicted) label images of each frame."""
    total, by_frame = np.zeros((class_count, class_count + 1), np.int64), []
    for true_labels, predicted_labels in label_pairs:
        total += (matrix := compute_confusion_matrix(true_labels, predicted_labels, class_count))
        by_frame.append([matrix[:, 1:].diagonal().copy(), matrix.sum(axis=1), matrix[:, 1:].sum(axis=0)])
    return FrameCounts(total, np.array(by_frame, np.int64).reshape(-1, 3, class_count))


def compare_models(
    with_renders: FrameCounts | None,
    without_renders: FrameCounts | None,
    frame_names: Sequence[str],
    recordings: Sequence[str] | None = None,
) -> dict[str, Any]:
    """Return the mean IoU of each model and their difference, each as a `value` with its 95% `interval`.

    The mean is over the classes that the frames show, so that it has the same classes for both models.
    `harm_probability` is the fraction of the resamples in which the model with renders is the worse one.
    With fewer than five frames, it is omitted and the intervals are None. `recordings` has the recording of
    each frame; by default it is inferred from `frame_names`.
    """
    groups = _group_frames(len(frame_names), recordings or infer_recordings(frame_names))
    group_count = groups.max() + 1
    draws = np.random.default_rng(0).multinomial(
        group_count, [1 / group_count] * group_count, _RESAMPLE_COUNT
    )
    weights = np.vstack([np.ones(group_count), draws])  # the first row is the set itself

    def compute_mean_ious(counts: FrameCounts) -> np.ndarray:
        by_group = np.zeros((group_count, *counts.by_frame.shape[1:]))
        np.add.at(by_group, groups, counts.by_frame)
        true_positives, true_pixels, predicted_pixels = np.tensordot(weights, by_group, 1).swapaxes(0, 1)
        ious = true_positives / np.maximum(true_pixels + predicted_pixels - true_positives, 1)
        return ious.sum(axis=1) / np.maximum(np.count_nonzero(true_pixels, axis=1), 1)

    models = {"with_renders": with_renders, "without_renders": without_renders}
    estimates = {name: compute_mean_ious(counts) for name, counts in models.items() if counts}
    result: dict[str, Any] = {}
    has_interval = group_count >= _MIN_GROUP_COUNT
    if with_renders and without_renders:
        estimates["difference"] = estimates["with_renders"] - estimates["without_renders"]
        if has_interval:
            result["harm_probability"] = float(np.mean(estimates["difference"][1:] < 0))
    for name, values in estimates.items():
        # Resamples omit rare classes, which shifts their mean, so only their spread is used.
        interval = values[0] + np.quantile(values[1:] - np.median(values[1:]), [0.025, 0.975])
        result[name] = {"value": float(values[0]), "interval": interval.tolist() if has_interval else None}
    return result


def format_verdict(comparison: dict[str, Any], frames_description: str) -> str:
    """Return one sentence that says whether the renders helped, from the result of `compare_models`."""
    with_iou, without_iou, gain = (
        100 * comparison[name]["value"] for name in ("with_renders", "without_renders", "difference")
    )
    figures = (
        f"mean IoU is {with_iou:.1f} with renders and {without_iou:.1f} without, on {frames_description}"
    )
    if not (interval := comparison["difference"]["interval"]):
        return f"Too few frames to tell whether the renders helped: {figures}."
    low, high = (100 * value for value in interval)
    verdict = "The renders helped" if low > 0 else "The renders hurt" if high < 0 else "No clear difference"
    return f"{verdict}: {figures} ({gain:+z.1f} points; 95% interval {low:+z.1f} to {high:+z.1f})."


def _group_frames(frame_count: int, recordings: Sequence[str] | None) -> np.ndarray:
    """Return the (N,) group of each frame. Correlated frames form a group, and are resampled together."""
    recording_ids = np.unique(recordings or [""] * frame_count, return_inverse=True)[1]
    if recording_ids.max() + 1 >= _MIN_RECORDING_COUNT:
        return recording_ids
    ranks = np.argsort(np.argsort(recording_ids, kind="stable"))
    return ranks * min(frame_count, _MAX_BLOCK_COUNT) // frame_count
