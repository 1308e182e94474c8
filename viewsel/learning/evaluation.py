"""Measuring a model on labelled frames, at their full resolution."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from viewsel.classes import build_label_map
from viewsel.console import track_progress
from viewsel.frames.reader import read_label
from viewsel.learning.encoded_frames import EncodedFrames
from viewsel.learning.head_training import predict_scores
from viewsel.segmentation.comparison import FrameCounts, compare_models, count_frame_pixels
from viewsel.segmentation.dataset import encode_frame
from viewsel.segmentation.patch_network import PatchHead
from viewsel.segmentation.predictor import Segmenter, decode_labels
from viewsel.training.distributed import use_torch_threads


@dataclass(frozen=True, eq=False)
class EvaluationSet:
    """The labelled frames `indices` of `encoded`, for a model with `classes`, which are matched by name."""

    encoded: EncodedFrames
    indices: np.ndarray
    classes: Sequence[str]
    description: str  # such as "654 test frames"
    recordings: Sequence[str] | None = None  # one per index; None: inferred from the names

    @property
    def names(self) -> list[str]:
        return [self.encoded.frames[index].name for index in self.indices]

    @use_torch_threads(1)
    def evaluate_head(self, head: PatchHead) -> FrameCounts:
        return self._evaluate_scores(predict_scores(head, self.encoded, self.indices))

    def evaluate_segmenter(self, segmenter: Segmenter) -> FrameCounts:
        frames, spec, model_config = self.encoded.frames, self.encoded.spec, self.encoded.model_config
        inputs = (encode_frame(frames[index], spec, model_config)[0] for index in self.indices)
        return self._evaluate_scores(segmenter.compute_scores(pixels[None])[0] for pixels in inputs)

    def _evaluate_scores(self, all_scores: Iterable[torch.Tensor]) -> FrameCounts:
        """Count the pixels of the (C, h, w) scores of each frame."""
        spec = self.encoded.spec
        to_true_label = build_label_map(self.classes, spec.classes)
        label_pairs = (
            (
                read_label(self.encoded.frames[index], spec),
                to_true_label[decode_labels(scores, spec.camera.height, spec.camera.width)],
            )
            for index, scores in zip(self.indices, all_scores, strict=True)
        )
        return count_frame_pixels(
            track_progress(label_pairs, len(self.indices), "Testing frames"), len(spec.classes)
        )


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The results of one or two heads on `frames`. Both dicts are keyed by whether the head had renders."""

    frames: EvaluationSet
    heads: dict[bool, PatchHead]
    counts: dict[bool, FrameCounts]
    comparison: dict[str, Any]  # from `compare_models`

    @staticmethod
    def from_heads(frames: EvaluationSet, heads: dict[bool, PatchHead]) -> Evaluation:
        counts = {key: frames.evaluate_head(head) for key, head in heads.items()}
        comparison = compare_models(counts.get(True), counts.get(False), frames.names, frames.recordings)
        return Evaluation(frames, heads, counts, comparison)
