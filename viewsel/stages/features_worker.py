"""The worker side of the feature stage: encode a batch of frames, and run the backbone on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from viewsel.backbone import BackboneSource
from viewsel.frames.reader import StoredFrame, read_label
from viewsel.frames.spec import DatasetSpec
from viewsel.segmentation.dataset import encode_frame
from viewsel.segmentation.inputs import resize_nearest
from viewsel.segmentation.refinement import compute_guide
from viewsel.segmentation.settings import ModelConfig
from viewsel.storage.array_cache import Arrays
from viewsel.training.feature_cache import quantise_features
from viewsel.training.feature_extractor import get_pretrained_extractor


@dataclass(frozen=True, eq=False)
class EncodedFrame:
    guide: np.ndarray  # (H, W, channels) uint8, by cell
    label: np.ndarray  # (H, W) uint16, by cell
    features: Arrays | None  # from `quantise_features`; None if they were not requested


@dataclass(frozen=True)
class FeatureTask:
    spec: DatasetSpec
    model_config: ModelConfig
    backbone: BackboneSource
    grid_shape: tuple[int, int]

    def __call__(self, batch: Sequence[tuple[StoredFrame, bool]]) -> list[EncodedFrame]:
        """Encode each (frame, whether its features are needed)."""
        pixels = np.stack([encode_frame(frame, self.spec, self.model_config)[0] for frame, _ in batch])
        guides = compute_guide(torch.from_numpy(pixels), self.grid_shape).numpy()
        features: dict[int, Arrays] = {}
        if indices := [index for index, (_, needs_features) in enumerate(batch) if needs_features]:
            values = get_pretrained_extractor(self.backbone).compute_features(pixels[indices, ..., :3])
            features = dict(zip(indices, map(quantise_features, values), strict=True))
        return [
            EncodedFrame(
                guide, resize_nearest(read_label(frame, self.spec), guide.shape[:2]), features.get(index)
            )
            for index, ((frame, _), guide) in enumerate(zip(batch, guides, strict=True))
        ]
