"""The orientation network: a pretrained, partly trainable backbone, and a head that predicts angles."""

import abc
import math
from pathlib import Path
from typing import Any

import timm
import torch
from torch import nn

from viewsel.errors import UserError
from viewsel.orientation.objectives import AZIMUTH_OUTPUT_COUNTS
from viewsel.orientation.settings import NetworkSettings
from viewsel.training.backbones import create_sized_backbone
from viewsel.training.feature_extractor import get_pixel_statistics, normalise_pixels, to_channels_first
from viewsel.training.int8_linear import use_int8_inference

_EMBED_DIM, _HEAD_COUNT, _LAYER_COUNT = 128, 4, 2  # dimensions of the attention head
_MAX_BLEND_WEIGHT, _TOKEN_DROPOUT, _CHANNEL_DROPOUT = 0.45, 0.1, 0.15  # feature augmentation
# Up to this token count, unfused attention is faster on a CPU. Its memory is quadratic in the count.
_MAX_UNFUSED_TOKENS = 100
_DENSE_WIDTH, _DENSE_GRID = 512, 4


class OrientationNet(nn.Module):
    """Maps (B, size, size, 3) uint8 pixels to (B, outputs). The last output is the elevation."""

    backbone: Any  # timm's models have no common type

    def __init__(
        self,
        network_settings: NetworkSettings,
        size: int,
        pretrained: bool = False,
        weights: Path | None = None,
    ) -> None:
        super().__init__()
        self.backbone = create_sized_backbone(
            network_settings.backbone, pretrained, weights, size, num_classes=0
        )
        self.mean, self.std = (nn.Buffer(values) for values in get_pixel_statistics(self.backbone))
        self._truncate_backbone(network_settings)
        self._unfreeze_top_blocks(network_settings.opened)
        self._is_frozen = not network_settings.opened
        self._from_scratch = network_settings.opened > 0 and not (network_settings.pretrained or weights)
        self.backbone.eval()
        try:
            with torch.no_grad():
                self.feature_shape = self.extract_features(
                    torch.zeros(1, size, size, 3, dtype=torch.uint8)
                ).shape[1:]
        except (AssertionError, RuntimeError) as error:
            raise UserError(
                f"{network_settings.backbone} does not support orient.framing.size={size}: {error}"
            ) from error
        if self._is_frozen:
            use_int8_inference(self.backbone)
        head_class = _AttentionHead if network_settings.head == "attention" else _DenseHead
        token_count, channels = self.feature_shape
        self.head: OrientationHead = head_class(
            token_count, channels, AZIMUTH_OUTPUT_COUNTS[network_settings.loss] + 1
        )
        for layer in (
            self.modules() if token_count <= _MAX_UNFUSED_TOKENS and not torch.cuda.is_available() else ()
        ):
            if isinstance(layer, timm.layers.Attention):
                layer.fused_attn = False  # type: ignore[misc]

    def _truncate_backbone(self, network_settings: NetworkSettings) -> None:
        """Remove the top blocks, which encode the category; lower blocks encode more of the pose."""
        if network_settings.depth == 1:
            return
        try:
            last_block = math.ceil(network_settings.depth * len(self.backbone.feature_info)) - 1
            self.backbone.prune_intermediate_layers([last_block], prune_norm=True)
        except (AssertionError, AttributeError) as error:
            raise UserError(
                f"{network_settings.backbone} cannot be truncated; set orient.network.depth=1"
            ) from error

    def _unfreeze_top_blocks(self, block_count: int) -> None:
        """Freeze all but the top `block_count` blocks and the norm above them.

        A `block_count` greater than the number of blocks makes the whole backbone trainable.
        """
        self.backbone.requires_grad_(False)
        groups = timm.models.group_parameters(
            self.backbone, self.backbone.group_matcher(coarse=True), return_values=True
        )
        for group_index in sorted(groups, reverse=True):
            if block_count <= 0:
                break
            block_count -= any(parameter.ndim > 1 for parameter in groups[group_index])
            for parameter in groups[group_index]:
                parameter.requires_grad_(True)

    def train(self, mode: bool = True) -> OrientationNet:
        """Set the mode. A pretrained backbone stays in eval mode, to keep its batch-norm statistics."""
        super().train(mode)
        self.backbone.train(mode and self._from_scratch)
        return self

    def extract_features(self, pixels: torch.Tensor, allow_int8: bool = True) -> torch.Tensor:
        """Return (B, tokens, channels) backbone features, with the tokens in row-major order.

        With `allow_int8`, a frozen backbone uses 8-bit inference on the CPUs that support it.
        """
        # The gradient mode selects the precision of `Int8Linear`. A frozen backbone records no graph.
        with torch.set_grad_enabled(not allow_int8 if self._is_frozen else torch.is_grad_enabled()):
            features = self.backbone.forward_features(normalise_pixels(pixels, self.mean, self.std))
        if features.ndim == 3:
            return features[:, getattr(self.backbone, "num_prefix_tokens", 0) :]
        return to_channels_first(self.backbone, features).flatten(2).transpose(1, 2)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.head(self.extract_features(pixels))


class OrientationHead(nn.Module, abc.ABC):
    out: nn.Linear

    @abc.abstractmethod
    def compute_embedding(self, features: torch.Tensor) -> torch.Tensor:
        """Return the activations of the last hidden layer."""

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.out(self.compute_embedding(features))


class _AttentionHead(OrientationHead):
    """A small transformer, which can attend to the visible parts of the object and ignore the rest."""

    def __init__(self, token_count: int, channels: int, output_count: int) -> None:
        super().__init__()
        self.enter = nn.Linear(channels, _EMBED_DIM)
        self.places = nn.Parameter(0.3 * torch.randn(token_count, _EMBED_DIM))
        self.near = nn.Conv2d(_EMBED_DIM, _EMBED_DIM, 3, padding=1, groups=_EMBED_DIM)
        self.blocks = nn.Sequential(
            *(timm.models.vision_transformer.Block(_EMBED_DIM, _HEAD_COUNT, 2) for _ in range(_LAYER_COUNT))
        )
        self.norm = nn.LayerNorm(_EMBED_DIM)
        self.weigh = nn.Linear(_EMBED_DIM, _HEAD_COUNT)
        self.hidden = nn.Sequential(nn.Linear(_HEAD_COUNT * _EMBED_DIM, 2 * _EMBED_DIM), nn.GELU())
        self.out = nn.Linear(2 * _EMBED_DIM, output_count)

    def compute_embedding(self, features: torch.Tensor) -> torch.Tensor:
        features = nn.functional.layer_norm(features, features.shape[-1:])
        tokens = self.enter(_augment_features(features) if self.training else features)
        tokens = tokens + self.near(_to_feature_map(tokens)).flatten(2).transpose(1, 2) + self.places
        tokens = self.norm(self.blocks(tokens))
        return self.hidden((self.weigh(tokens).softmax(1).transpose(1, 2) @ tokens).flatten(1))


class _DenseHead(OrientationHead):
    """Two fully connected layers over the whole feature map, like the paper's fc6 and fc7."""

    def __init__(self, token_count: int, channels: int, output_count: int) -> None:
        super().__init__()
        self.hidden = nn.Sequential(
            nn.AdaptiveAvgPool2d(_DENSE_GRID),
            nn.Flatten(),
            nn.Dropout(0.2),
            nn.Linear(channels * _DENSE_GRID**2, _DENSE_WIDTH),
            nn.ReLU(),
            nn.Linear(_DENSE_WIDTH, _DENSE_WIDTH),
            nn.ReLU(),
        )
        self.out = nn.Linear(_DENSE_WIDTH, output_count)

    def compute_embedding(self, features: torch.Tensor) -> torch.Tensor:
        return self.hidden(_to_feature_map(features))


def _augment_features(features: torch.Tensor) -> torch.Tensor:
    """Blend each example with another at a lower weight, and apply dropout to tokens and channels.

    Cached features get no image augmentation, so the head would otherwise overfit them.
    """
    batch_size, token_count, channels = features.shape
    blended = features.lerp(features.roll(1, 0), _MAX_BLEND_WEIGHT * torch.rand_like(features[:, :1, :1]))
    blended = blended * nn.functional.dropout(features.new_ones(batch_size, token_count, 1), _TOKEN_DROPOUT)
    return blended * nn.functional.dropout(features.new_ones(batch_size, 1, channels), _CHANNEL_DROPOUT)


def _to_feature_map(features: torch.Tensor) -> torch.Tensor:
    """Reshape (B, tokens, channels) to (B, channels, side, side)."""
    return features.transpose(1, 2).unflatten(2, (round(features.shape[1] ** 0.5), -1))
