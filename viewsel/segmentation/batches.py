"""Augmented training batches and the loss function for segmentation."""

from typing import Protocol

import numpy as np
import torch
from torch.nn import functional

from viewsel.segmentation.class_retention import REPLAY_FRACTION, ReplayBuffer
from viewsel.segmentation.inputs import mirror_inputs
from viewsel.segmentation.settings import ModelConfig

_ZOOM_RANGE = (0.85, 1.5)  # with a zoom below 1, pixels outside the frame are unlabelled
_MAX_LOG_STRETCH = 0.15  # maximum change of the aspect ratio, as a natural logarithm
_MIN_CLASS_FRACTION = 0.001  # rarer classes get the same loss weight as a class with this pixel fraction


class EncodedDataset(Protocol):
    model_config: ModelConfig

    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """Return (h, w, channels) uint8 inputs and (h, w) uint16 labels."""


class BatchBuilder:
    """A `BatchSource` of (N, h, w, channels) uint8 inputs and (N, h, w) int16 labels.

    `augment` zooms and shifts frames, `mirror` flips half of them, and frames from `replay_buffer` replace a
    fraction of them.
    """

    def __init__(
        self,
        dataset: EncodedDataset,
        augment: bool,
        mirror: bool = False,
        replay_buffer: ReplayBuffer | None = None,
    ) -> None:
        self._dataset, self._augment, self._mirror, self._replay_buffer = (
            dataset,
            augment,
            mirror,
            replay_buffer,
        )

    def __len__(self) -> int:
        return len(self._dataset)

    def build_batch(self, indices: np.ndarray, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        frames = [self._build_example(index, rng) for index in indices]
        pixels, labels = (np.stack(arrays) for arrays in zip(*frames, strict=True))
        return torch.from_numpy(pixels), torch.from_numpy(labels.view(np.int16))

    def _build_example(self, index: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        pixels, label = self._dataset[index]
        if self._replay_buffer and rng.random() < REPLAY_FRACTION:
            pixels, label = self._replay_buffer.sample_frame(label.shape, rng)
        if self._augment:
            pixels, label = self._zoom_and_shift(pixels, label, rng)
        if self._mirror and rng.random() < 0.5:
            return mirror_inputs(pixels, self._dataset.model_config.inputs), label[:, ::-1]
        return pixels, label

    def _zoom_and_shift(
        self, pixels: np.ndarray, label: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        zoom, stretch = (
            np.exp(rng.uniform(*np.log(_ZOOM_RANGE))),
            np.exp(rng.uniform(-_MAX_LOG_STRETCH, _MAX_LOG_STRETCH)),
        )
        rows, columns = (
            _sample_source_indices(label.shape[0], zoom, rng),
            _sample_source_indices(label.shape[1], zoom * stretch, rng),
        )
        is_inside = (
            ((rows >= 0) & (rows < label.shape[0]))[:, None] & (columns >= 0) & (columns < label.shape[1])
        )
        pixels, label = (
            image.take(rows, 0, mode="clip").take(columns, 1, mode="clip") for image in (pixels, label)
        )
        label *= is_inside
        return pixels, label


def _sample_source_indices(side: int, zoom: float, rng: np.random.Generator) -> np.ndarray:
    """Return the (side,) source index of each pixel along one axis, for `zoom` and a random shift."""
    return np.floor((np.arange(side) + 0.5) / zoom + rng.random() * side * (1 - 1 / zoom)).astype(np.intp)


class BalancedCrossEntropy:
    """Cross-entropy over labelled pixels, with class weights proportional to `pixel_fraction ** -balance`."""

    def __init__(self, class_pixel_counts: np.ndarray, balance: float, device: torch.device) -> None:
        pixel_fractions = class_pixel_counts / class_pixel_counts.sum()
        weights = np.maximum(pixel_fractions, _MIN_CLASS_FRACTION) ** -balance
        self._weights = torch.tensor(
            weights / (weights @ pixel_fractions), dtype=torch.float32, device=device
        )

    def __call__(self, scores: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """Return the loss of (N, C, h / k, w / k) scores against the label at the centre of each cell."""
        targets = functional.interpolate(labels[:, None].float(), scores.shape[2:], mode="nearest-exact")
        targets = targets.long().ravel() - 1
        flat_scores = scores.permute(0, 2, 3, 1).flatten(0, 2)
        total_loss = functional.cross_entropy(
            flat_scores, targets, self._weights, ignore_index=-1, reduction="sum"
        )
        return total_loss / (targets >= 0).sum().clamp(min=1)
