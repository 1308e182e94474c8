"""The network of `viewsel learn`: a pretrained backbone, a patch classifier and edge-aware upsampling."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from viewsel.segmentation.inputs import INPUT_OFFSET, INPUT_SCALE
from viewsel.segmentation.refinement import CELLS_PER_PATCH, compute_guide, refine_probabilities
from viewsel.segmentation.settings import ModelConfig
from viewsel.training.feature_extractor import FeatureExtractor

_GEOMETRY_WIDTH = 25  # values per patch
_HIDDEN_WIDTH, _GEOMETRY_HIDDEN_WIDTH = 256, 64
_FEATURE_DROPOUT, _GEOMETRY_DROPOUT = 0.6, 0.1
_PATCHES_PER_DROPOUT_MASK = 16  # a mask per patch would take as long as the rest of the step
_CONTRAST_WINDOWS = (3, 7)  # in patches


def compute_patch_geometry(guide: torch.Tensor) -> torch.Tensor:
    """Return (N, rows, columns, 25) statistics of the depth channels of `guide`; no values without depth.

    They are each channel's mean and deviation within a patch, and its contrast with the surrounding patches.
    """
    channels = (guide[..., 3:].permute(0, 3, 1, 2).float() - INPUT_OFFSET) / INPUT_SCALE
    if not channels.shape[1]:
        return channels[:, :, ::CELLS_PER_PATCH, ::CELLS_PER_PATCH].permute(0, 2, 3, 1)
    means = functional.avg_pool2d(channels, CELLS_PER_PATCH)
    deviations = (functional.avg_pool2d(channels**2, CELLS_PER_PATCH) - means**2).clamp(min=0).sqrt()
    shapes = means[:, :5]  # distance, height and the normal
    padded = [functional.pad(shapes, (window // 2,) * 4, mode="replicate") for window in _CONTRAST_WINDOWS]
    contrasts = [
        shapes - functional.avg_pool2d(image, window, 1)
        for image, window in zip(padded, _CONTRAST_WINDOWS, strict=True)
    ]
    return torch.cat([means, 2 * torch.cat([deviations[:, :7], *contrasts], dim=1)], dim=1).permute(
        0, 2, 3, 1
    )


class PatchHead(nn.Module):
    """Maps (..., channel_count [+ 25]) standardised features and any geometry to (..., C) logits."""

    def __init__(self, channel_count: int, has_depth: bool, class_count: int) -> None:
        super().__init__()
        # The statistics of the real frames' features.
        self.mean, self.std = nn.Buffer(torch.zeros(channel_count)), nn.Buffer(torch.ones(channel_count))
        self.is_learned = nn.Buffer(torch.ones(class_count, dtype=torch.bool))  # others are never predicted
        self.features = nn.Linear(channel_count, _HIDDEN_WIDTH)
        self.geometry = (
            nn.Sequential(
                nn.Linear(_GEOMETRY_WIDTH, _GEOMETRY_HIDDEN_WIDTH),
                nn.GELU(),
                nn.Linear(_GEOMETRY_HIDDEN_WIDTH, _HIDDEN_WIDTH),
            )
            if has_depth
            else None
        )
        self.classifier = nn.Linear(_HIDDEN_WIDTH, class_count)

    def forward(self, patches: torch.Tensor) -> torch.Tensor:
        features, geometry = patches[..., : len(self.mean)], patches[..., len(self.mean) :]
        if self.training:
            rows = features.flatten(0, -2)
            masks = functional.dropout(torch.ones_like(rows[::_PATCHES_PER_DROPOUT_MASK]), _FEATURE_DROPOUT)
            features = (rows * masks.repeat(_PATCHES_PER_DROPOUT_MASK, 1)[: len(rows)]).view(features.shape)
        hidden = self.features(features)
        if self.geometry:
            is_kept = torch.rand_like(hidden[..., :1]) >= _GEOMETRY_DROPOUT if self.training else 1
            hidden = hidden + self.geometry(geometry) * is_kept
        return self.classifier(functional.gelu(hidden)).masked_fill(~self.is_learned, -1e4)

    def classify_real_patches(self, features: torch.Tensor, geometry: torch.Tensor) -> torch.Tensor:
        """Return the logits for the backbone's `features` of real frames, and their `geometry`."""
        return self(torch.cat([(features - self.mean) / self.std, geometry], dim=-1))


class PatchNetwork(nn.Module):
    """Maps (N, h, w, channels) uint8 inputs to (N, C, H, W) scores, with `CELLS_PER_PATCH` cells per patch.

    The scores are logits in training, and refined probabilities otherwise.
    """

    def __init__(
        self, model_config: ModelConfig, classes: Sequence[str], backbone: FeatureExtractor | None = None
    ) -> None:
        super().__init__()
        self.model_config, self.classes = model_config, tuple(classes)
        self.backbone = backbone or FeatureExtractor(model_config.backbone)
        self.head = PatchHead(self.backbone.channel_count, model_config.inputs == "rgbd", len(classes))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        features = self.backbone(pixels[..., :3])
        guide = compute_guide(pixels, features.shape[1:3])
        logits = self.head.classify_real_patches(features, compute_patch_geometry(guide))
        if self.training:
            return functional.interpolate(logits.permute(0, 3, 1, 2), guide.shape[1:3], mode="bilinear")
        return torch.stack([compute_frame_scores(*frame) for frame in zip(logits, guide, strict=True)])


def compute_frame_scores(logits: torch.Tensor, guide: torch.Tensor) -> torch.Tensor:
    """Return the result of `refine_probabilities` as (C, H, W), with 0 for the classes that win no patch."""
    class_indices, probabilities = refine_probabilities(logits, guide)
    return probabilities.new_zeros(logits.shape[2], *guide.shape[:2]).index_copy_(
        0, class_indices, probabilities
    )
