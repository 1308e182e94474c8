"""A timm backbone that maps images to a grid of feature vectors, one per patch."""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from viewsel.backbone import BackboneSource
from viewsel.training.int8_linear import use_int8_inference


def get_pixel_statistics(model: Any) -> list[torch.Tensor]:
    """Return the (3,) RGB mean and the (3,) standard deviation that the timm `model` expects, in 0 to 255."""
    return [255 * torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std")]


def normalise_pixels(rgb: torch.Tensor, mean: torch.Tensor, std: torch.Tensor) -> torch.Tensor:
    """Map (N, h, w, 3) uint8 `rgb` to a (N, 3, h, w) float input, with `get_pixel_statistics`."""
    return (rgb.permute(0, 3, 1, 2).float() - mean.view(3, 1, 1)) / std.view(3, 1, 1)


def to_channels_first(model: Any, feature_map: torch.Tensor) -> torch.Tensor:
    """Return a 4D `feature_map` of the timm `model` as (N, channels, rows, columns)."""
    return feature_map.permute(0, 3, 1, 2) if getattr(model, "output_fmt", "") == "NHWC" else feature_map


class FeatureExtractor(nn.Module):
    """Concatenates two levels of the backbone `name`: the one at two thirds of its depth, and the last."""

    model: Any  # timm's models have no common type

    def __init__(self, name: str, pretrained: bool = False, weights: Path | None = None) -> None:
        # timm takes seconds to import.
        from viewsel.training.backbones import create_backbone, create_sized_backbone

        super().__init__()
        with torch.device("meta"):
            architecture: Any = create_backbone(name, False, features_only=True)
        level_count = len(architecture.feature_info.info)
        indices = sorted({math.ceil(2 * level_count / 3) - 1, level_count - 1})
        self.model = create_sized_backbone(
            name, pretrained, weights, None, features_only=True, out_indices=indices
        )
        can_resize = hasattr(getattr(self.model, "model", None), "dynamic_img_size")
        config, levels = self.model.pretrained_cfg, self.model.feature_info
        self._fixed_shape = (
            config["input_size"][1:] if config.get("fixed_input_size") and not can_resize else None
        )
        self._strides = levels.reduction()
        self.channel_count, self.top_channel_count = sum(levels.channels()), levels.channels()[-1]
        self.mean, self.std = (
            nn.Buffer(values[:, None, None]) for values in get_pixel_statistics(self.model)
        )

    def get_grid_shape(self, height: int, width: int) -> tuple[int, int]:
        """Return the (rows, columns) of patches for an image of `height` x `width` pixels."""
        rows, columns = (side // self._strides[0] for side in self._get_input_shape(height, width))
        return rows, columns

    def forward(self, rgb: torch.Tensor) -> torch.Tensor:
        """Map (N, h, w, 3) uint8 `rgb` to (N, rows, columns, channel_count) features."""
        image = normalise_pixels(rgb, self.mean, self.std)
        shape = self._get_input_shape(*rgb.shape[1:3])
        levels = self.model(functional.interpolate(image, shape, mode="bicubic", antialias=True))
        levels = [to_channels_first(self.model, level) for level in levels]
        grid_shape = self.get_grid_shape(*rgb.shape[1:3])
        resized = (functional.interpolate(level, grid_shape, mode="bilinear") for level in levels)
        return torch.cat(
            [functional.layer_norm(level.permute(0, 2, 3, 1), level.shape[1:2]) for level in resized], dim=-1
        )

    @torch.no_grad()
    def compute_features(self, rgb: np.ndarray) -> np.ndarray:
        """Return `forward` of the array `rgb` as a float32 array, computed on the extractor's device."""
        return self(torch.tensor(rgb, device=self.mean.device)).cpu().numpy()

    def train(self, mode: bool = True) -> FeatureExtractor:
        """Stay in eval mode, so that finetuning keeps the statistics of batch normalisation."""
        return super().train(False)

    def _get_input_shape(self, height: int, width: int) -> tuple[int, ...]:
        stride = self._strides[-1]
        return self._fixed_shape or tuple(stride * max(2, side // stride) for side in (height, width))


@functools.lru_cache(maxsize=1)
def _load_extractor(name: str, weights: Path | None, _digest: str) -> FeatureExtractor:
    extractor = FeatureExtractor(name, pretrained=True, weights=weights).eval()
    use_int8_inference(extractor)
    return extractor


def get_pretrained_extractor(source: BackboneSource) -> FeatureExtractor:
    """Return this process's shared extractor for `source`. The caller must not change its weights.

    It uses 8-bit layers, which saved models do not: their rounding differs between runtimes, and would change
    1% of the labels.
    """
    return _load_extractor(source.name, source.weights, source.digest)
