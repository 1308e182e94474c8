"""Frames as the head sees them: backbone features and geometry by patch, and pixels and labels by cell."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from viewsel.frames.reader import StoredFrame
from viewsel.frames.spec import DatasetSpec
from viewsel.hashing import compute_digest
from viewsel.prior.regions import Regions, compute_frame_regions
from viewsel.segmentation.inputs import CHANNELS
from viewsel.segmentation.patch_network import compute_patch_geometry
from viewsel.segmentation.refinement import CELLS_PER_PATCH
from viewsel.segmentation.settings import ModelConfig
from viewsel.storage.array_cache import Arrays

_MAX_STATISTICS_FRAMES = 100


class EncodedFrames:
    """N `frames` with a grid of rows x columns patches. The setters fill the arrays, in any order.

    The large arrays are mapped from unlinked files in `scratch_directory`, so they may exceed the memory.
    `labels` index the model's classes from 1, and are 0 where a frame has no label.
    """

    def __init__(
        self,
        spec: DatasetSpec,
        frames: Sequence[StoredFrame],
        model_config: ModelConfig,
        feature_shape: tuple[int, int, int],
        scratch_directory: Path,
    ) -> None:
        self.spec, self.frames, self.model_config = spec, frames, model_config
        *grid_shape, channel_count = feature_shape
        cell_shape = tuple(CELLS_PER_PATCH * side for side in grid_shape)
        pixel_shape = (*cell_shape, len(CHANNELS[model_config.inputs]))
        geometry_shape = compute_patch_geometry(torch.zeros(1, *pixel_shape)).shape[1:]

        def map_array(frame_shape: Sequence[int], dtype: type) -> np.ndarray:
            with tempfile.TemporaryFile(dir=scratch_directory) as file:
                frame_bytes = bytes(math.prod(frame_shape) * np.dtype(dtype).itemsize)
                # On a full disk this raises OSError; writing to a sparse mapping would raise SIGBUS.
                file.writelines(frame_bytes for _ in frames)
                file.flush()
                return np.asarray(np.memmap(file, dtype, "r+", shape=(len(frames), *frame_shape)))

        self.values = map_array(feature_shape, np.int8)
        self.scales = np.empty((len(frames), channel_count), np.float32)
        self.geometry = map_array(geometry_shape, np.float16)
        self.guides = map_array(pixel_shape, np.uint8)
        self.labels = np.empty((len(frames), *cell_shape), np.uint16)
        self._feature_keys, self._guide_keys = [""] * len(frames), [""] * len(frames)

    def __len__(self) -> int:
        return len(self.frames)

    def set_features(self, index: int, key: str, features: Arrays) -> None:
        """Store the result of `quantise_features`, whose cache key is `key`."""
        self.values[index], self.scales[index] = features["values"], features["scales"]
        self._feature_keys[index] = key

    def set_cells(self, index: int, guide: np.ndarray, label: np.ndarray) -> None:
        self.guides[index], self.labels[index], self._guide_keys[index] = guide, label, compute_digest(guide)
        self.geometry[index] = compute_patch_geometry(torch.tensor(guide[None]))[0].numpy()

    def compute_digest(self, indices: np.ndarray) -> str:
        """Return a digest of the inputs of the frames `indices`, without their labels."""
        return compute_digest([(self._feature_keys[index], self._guide_keys[index]) for index in indices])

    def get_features(self, index: int) -> np.ndarray:
        """Return the (rows, columns, channels) float32 features of a frame."""
        return self.values[index] * self.scales[index]

    def compute_statistics(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (channels,) mean and standard deviation of the features of the frames `indices`."""
        moments = [
            (features.mean(axis=(0, 1)), np.square(features).mean(axis=(0, 1)))
            for features in map(self.get_features, indices[:: len(indices) // _MAX_STATISTICS_FRAMES + 1])
        ]
        mean, mean_square = np.mean(moments, axis=0)
        return mean, np.sqrt(np.maximum(mean_square - mean**2, 1e-8))

    def compute_regions(self, indices: np.ndarray, labels: np.ndarray, channel_count: int) -> Regions:
        """Return the normalised regions of the frames `indices` with `labels`, in their last channels."""
        regions = [
            compute_frame_regions(self.get_features(index)[..., -channel_count:], label)
            for index, label in zip(indices, labels, strict=True)
        ]
        return Regions.from_frames(regions, channel_count).normalise_vectors()
