"""Training batches of single patches, drawn from rendered, labelled and pseudo-labelled frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from viewsel.hashing import compute_digest
from viewsel.learning.encoded_frames import EncodedFrames
from viewsel.segmentation.refinement import CELLS_PER_PATCH
from viewsel.training.loop import TensorBatch

CLASS_BALANCE = 0.28  # a class has a weight of its pixel fraction ** -CLASS_BALANCE
_MIN_CLASS_FRACTION = 2e-4
_MAX_BLEND_WEIGHT = 0.5  # of the other patch that each patch is blended with

type Statistics = tuple[np.ndarray, np.ndarray]  # (channels,) mean and standard deviation of features


@dataclass(frozen=True, eq=False)
class PatchSource:
    """The frames `indices` of `frames`, with one (H, W) image of `labels` for each."""

    frames: EncodedFrames
    indices: np.ndarray
    labels: np.ndarray
    statistics: Statistics  # of the frames' domain, real or rendered
    weight: float  # relative to the other sources of a batch

    @cached_property
    def class_counts(self) -> np.ndarray:
        """The number of cells of each label up to the highest one, with 0 for the label 0."""
        counts = np.zeros(int(self.labels.max()) + 1, np.int64)
        for label in self.labels:
            counts += np.bincount(label.ravel(), minlength=len(counts))
        return np.r_[0, counts[1:]]

    def compute_digest(self) -> str:
        return compute_digest(
            self.frames.compute_digest(self.indices), self.labels, *self.statistics, self.weight
        )

    def sample_patches(
        self, count: int, class_count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return (count, channels + geometry) standardised inputs, and (count, C) class fractions."""
        positions = np.searchsorted(
            self._cumulative_weights, rng.random(count) * self._cumulative_weights[-1], "right"
        )
        sources, rows, columns = np.unravel_index(positions, self._cells.shape[:3])
        frame_indices, (mean, std) = self.indices[sources], self.statistics
        features = self.frames.values[frame_indices, rows, columns] * self.frames.scales[frame_indices]
        features -= mean
        features /= std
        cells = self._cells[sources, rows, columns].reshape(count, -1)
        cells = cells + np.arange(count)[:, None] * (class_count + 1)
        counts = np.bincount(cells.ravel(), minlength=count * (class_count + 1)).reshape(count, -1)[:, 1:]
        inputs = np.hstack([features, self.frames.geometry[frame_indices, rows, columns]])
        return inputs, (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)

    @property
    def _cells(self) -> np.ndarray:
        """`labels` as (N, rows, columns, CELLS_PER_PATCH, CELLS_PER_PATCH)."""
        _, row_count, column_count, _ = self.frames.values.shape
        return self.labels.reshape(-1, row_count, CELLS_PER_PATCH, column_count, CELLS_PER_PATCH).swapaxes(
            2, 3
        )

    @cached_property
    def _cumulative_weights(self) -> np.ndarray:
        class_weights = (self.class_counts / self.class_counts.sum() + _MIN_CLASS_FRACTION) ** -CLASS_BALANCE
        class_weights[0] = 0
        return np.cumsum([class_weights[cells].sum(axis=(2, 3)) for cells in self._cells])


class PatchBatches:
    """A `BatchSource`. It samples with replacement, so it ignores the values of the indices that it gets."""

    def __init__(self, sources: Sequence[PatchSource], class_count: int, batch_size: int) -> None:
        self._sources, self._class_count, self._batch_size = sources, class_count, batch_size
        self._fractions = np.array([source.weight for source in sources]) / sum(
            source.weight for source in sources
        )

    def __len__(self) -> int:
        return self._batch_size

    def build_batch(self, indices: np.ndarray, rng: np.random.Generator) -> TensorBatch:
        samples = [
            source.sample_patches(count, self._class_count, rng)
            for source, count in zip(
                self._sources, rng.multinomial(len(indices), self._fractions), strict=True
            )
            if count
        ]
        inputs, targets = (torch.from_numpy(np.concatenate(arrays)) for arrays in zip(*samples, strict=True))
        # Cached features get no image augmentation. Blending also mixes the rendered and the real domain.
        others = torch.from_numpy(rng.permutation(len(indices)))
        weights = torch.from_numpy(_MAX_BLEND_WEIGHT * rng.random((len(indices), 1), np.float32))
        return inputs.lerp_(inputs[others], weights), targets.lerp_(targets[others], weights)
