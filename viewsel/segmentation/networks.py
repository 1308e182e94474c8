"""Segmentation networks: a light decoder on the built-in backbone or on a timm backbone, and FCN-32s."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from viewsel.classes import get_class_labels
from viewsel.errors import UserError
from viewsel.segmentation.inputs import CHANNELS, INPUT_OFFSET, INPUT_SCALE
from viewsel.segmentation.settings import BUILTIN_BACKBONE, ModelConfig

_SMALL_WIDTHS = (32, 64, 96, 128)
_SMALL_DECODER_WIDTH, _TIMM_DECODER_WIDTH = 64, 128  # decoder channels
_OUTPUT_STRIDE = 4  # input pixels per output score of the light decoder, along each axis
_TIMM_SIDE_MULTIPLE = 32


class SegmentationNetwork(nn.Module):
    """Maps (N, h, w, channels) uint8 inputs to (N, C, h / k, w / k) scores; k is 4, or 1 for FCN-32s."""

    def __init__(
        self,
        model_config: ModelConfig,
        classes: Sequence[str],
        imagenet: bool = False,
        weights: Path | None = None,
    ) -> None:
        super().__init__()
        self.model_config, self.classes = model_config, tuple(classes)
        channels = len(CHANNELS[model_config.inputs])
        self.backbone: nn.Module
        self.decoder: nn.Module
        if model_config.decoder == "fcn32s":
            self.backbone, self.decoder = (
                _ConvolutionalVgg(model_config, channels, imagenet, weights),
                nn.Identity(),
            )
            width = self.backbone.width
        else:
            if model_config.backbone != BUILTIN_BACKBONE:
                self.backbone, width = (
                    _TimmBackbone(model_config, channels, imagenet, weights),
                    _TIMM_DECODER_WIDTH,
                )
            elif imagenet or weights:
                raise UserError(
                    f"train.backbone={BUILTIN_BACKBONE} has no ImageNet weights; choose a timm backbone"
                )
            else:
                self.backbone, width = _SmallBackbone(channels), _SMALL_DECODER_WIDTH
            self.decoder = _LightDecoder(self.backbone.widths, width)
        self.classifier = _create_classifier(width, len(classes))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        image = pixels.permute(0, 3, 1, 2).float().sub_(INPUT_OFFSET).div_(INPUT_SCALE)
        scores = self.classifier(self.decoder(self.backbone(image)))
        stride = 1 if self.model_config.decoder == "fcn32s" else _OUTPUT_STRIDE
        return _resize_bilinear(scores, [side // stride for side in image.shape[2:]])

    def set_classes(self, classes: Sequence[str]) -> None:
        """Replace the classifier with one for `classes`, keeping the weights of classes whose names match."""
        old_classifier, self.classifier = (
            self.classifier,
            _create_classifier(self.classifier.in_channels, len(classes)),
        )
        old_indices = torch.from_numpy(get_class_labels(classes, self.classes).astype(int)) - 1
        with torch.no_grad():
            for new_parameter, old_parameter in zip(
                self.classifier.parameters(), old_classifier.parameters(), strict=True
            ):
                new_parameter[old_indices >= 0] = old_parameter.cpu()[old_indices[old_indices >= 0]]
        self.classes = tuple(classes)


def _create_classifier(width: int, class_count: int) -> nn.Conv2d:
    layer = nn.Conv2d(width, class_count, 1)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def _create_conv_block(
    in_channels: int, out_channels: int, kernel_size: int = 3, stride: int = 1
) -> nn.Sequential:
    convolution = nn.Conv2d(in_channels, out_channels, kernel_size, stride, kernel_size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True))


def _resize_bilinear(image: torch.Tensor, shape: Sequence[int]) -> torch.Tensor:
    return image if image.shape[2:] == tuple(shape) else functional.interpolate(image, shape, mode="bilinear")


class _SmallBackbone(nn.Module):
    """A backbone with half a million parameters, which trains on a CPU in minutes."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.widths = _SMALL_WIDTHS[1:]
        self.stem = _create_conv_block(channels, _SMALL_WIDTHS[0], stride=2)
        self.down = nn.ModuleList(
            _create_conv_block(*channel_pair, stride=2)
            for channel_pair in zip(_SMALL_WIDTHS, self.widths, strict=False)
        )
        self.refine = nn.ModuleList(_create_conv_block(width, width) for width in self.widths)

    def forward(self, image: torch.Tensor) -> list[torch.Tensor]:
        levels = [self.stem(image)]
        for down, refine in zip(self.down, self.refine, strict=True):
            level = down(levels[-1])
            levels.append(level + refine(level))
        return levels[1:]


class _PretrainedBackbone(nn.Module):
    """A timm model with the `gain` and `offset` that give its inputs the normalisation of its pretraining."""

    model: Any

    def __init__(
        self, model_config: ModelConfig, channels: int, imagenet: bool, weights: Path | None, **options: Any
    ) -> None:
        from viewsel.training.backbones import (
            create_backbone,
            create_rgb_extended_backbone,
        )  # timm takes seconds to import

        super().__init__()
        has_pretrained_rgb = model_config.inputs == "rgbd" and (imagenet or weights)
        create_model = create_rgb_extended_backbone if has_pretrained_rgb else create_backbone
        self.model = create_model(model_config.backbone, imagenet, weights, in_chans=channels, **options)
        gain, offset = torch.ones(channels, 1, 1), torch.zeros(channels, 1, 1)
        if model_config.inputs != "depth":
            pretrained_config: Any = self.model.pretrained_cfg
            mean, std = (255 * torch.tensor(pretrained_config[name]) for name in ("mean", "std"))
            gain[:3, 0, 0], offset[:3, 0, 0] = INPUT_SCALE / std, (INPUT_OFFSET - mean) / std
        self.gain, self.offset = nn.Buffer(gain), nn.Buffer(offset)


class _TimmBackbone(_PretrainedBackbone):
    def __init__(
        self, model_config: ModelConfig, channels: int, imagenet: bool, weights: Path | None
    ) -> None:
        super().__init__(model_config, channels, imagenet, weights, features_only=True)
        pretrained_config, levels = self.model.pretrained_cfg, self.model.feature_info
        self._fixed_input_shape = (
            pretrained_config["input_size"][1:] if pretrained_config.get("fixed_input_size") else None
        )
        self._channels_last = getattr(self.model, "output_fmt", "") == "NHWC"
        self._first_level = sum(reduction < _OUTPUT_STRIDE for reduction in levels.reduction())
        self.widths = levels.channels()[self._first_level :]

    def forward(self, image: torch.Tensor) -> list[torch.Tensor]:
        shape = self._fixed_input_shape or [
            _TIMM_SIDE_MULTIPLE * max(2, round(side / _TIMM_SIDE_MULTIPLE)) for side in image.shape[2:]
        ]
        levels = self.model(_resize_bilinear(image * self.gain + self.offset, shape))[self._first_level :]
        return [level.permute(0, 3, 1, 2) if self._channels_last else level for level in levels]


class _ConvolutionalVgg(_PretrainedBackbone):
    """VGG with its two hidden fully connected layers as convolutions (Long et al. 2015)."""

    def __init__(
        self, model_config: ModelConfig, channels: int, imagenet: bool, weights: Path | None
    ) -> None:
        if not model_config.backbone.startswith("vgg"):
            raise UserError(
                f"train.decoder=fcn32s needs a VGG, not {model_config.backbone}; set train.decoder=light"
            )
        super().__init__(model_config, channels, imagenet, weights, num_classes=0)
        for layer in self.model.features:
            if isinstance(layer, nn.MaxPool2d):
                layer.ceil_mode = True
        hidden = self.model.pre_logits
        self.fc6, self.fc7, self.width = hidden.fc1, hidden.fc2, hidden.fc2.out_channels
        self.fc6.padding = (3, 3)  # one score per 32x32 cell, centred on the cell
        self.model = self.model.features

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        features = self.model(image * self.gain + self.offset)
        for layer in (self.fc6, self.fc7):
            features = functional.dropout(layer(features).relu(), 0.5, self.training)
        return features


class _LightDecoder(nn.Module):
    """Merges feature maps from coarse to fine: upsample the result, add the next level and convolve."""

    def __init__(self, widths: Sequence[int], width: int) -> None:
        super().__init__()
        self.lateral = nn.ModuleList(
            _create_conv_block(level_width, width, kernel_size=1) for level_width in reversed(widths)
        )
        self.context = nn.Conv2d(widths[-1], width, 1)  # global context, such as the room type
        self.refine = nn.ModuleList(_create_conv_block(width, width) for _ in widths[1:])

    def forward(self, levels: list[torch.Tensor]) -> torch.Tensor:
        merged, *finer_levels = (
            lateral(level) for lateral, level in zip(self.lateral, levels[::-1], strict=True)
        )
        merged = merged + self.context(levels[-1].mean((2, 3), keepdim=True))
        for level, refine in zip(finer_levels, self.refine, strict=True):
            merged = refine(level + functional.interpolate(merged, level.shape[2:], mode="nearest-exact"))
        return merged
