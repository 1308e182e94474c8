"""Regions: the mean backbone feature of each class in each frame. `method=cover` compares them."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viewsel.prior.histogram import compute_image_bins

_MIN_AREA_FRACTION = 0.003
_ROWS_PER_CHUNK = 2**14  # limits the memory of float32 copies


@dataclass(frozen=True, eq=False)
class Regions:
    """R regions with D feature channels, sorted by frame."""

    frames: np.ndarray  # (R,) int64 index of the frame or candidate
    classes: np.ndarray  # (R,) uint16 index in the class list
    areas: np.ndarray  # (R,) float32 fraction of the image
    vectors: np.ndarray  # (R, D) float16

    def __len__(self) -> int:
        return len(self.frames)

    def take_rows(self, rows: np.ndarray | slice) -> Regions:
        return Regions(self.frames[rows], self.classes[rows], self.areas[rows], self.vectors[rows])

    def slice_frames(self, start: int, end: int) -> Regions:
        """Return the regions of the frames from `start` up to `end`, which are renumbered from 0."""
        regions = self.take_rows(slice(*np.searchsorted(self.frames, [start, end])))
        return dataclasses.replace(regions, frames=regions.frames - start)

    def normalise_vectors(self) -> Regions:
        """Standardise each channel over this set, to remove its domain's offset; then scale to length 1."""
        if not len(self):
            return self
        sample = self.take_rows(slice(None, None, len(self) // _ROWS_PER_CHUNK + 1))
        weights, values = sample.areas / sample.areas.sum(), sample.vectors.astype(np.float32)
        mean = weights @ values
        std, vectors = np.sqrt(weights @ (values - mean) ** 2) + 1e-6, np.empty_like(self.vectors)
        for start in range(0, len(self), _ROWS_PER_CHUNK):
            chunk = (self.vectors[start : start + _ROWS_PER_CHUNK] - mean) / std
            vectors[start : start + len(chunk)] = chunk / (
                np.linalg.norm(chunk, axis=1, keepdims=True) + 1e-6
            )
        return dataclasses.replace(self, vectors=vectors)

    @staticmethod
    def from_frames(frames: Sequence[Regions], channel_count: int) -> Regions:
        """Concatenate the results of `compute_frame_regions`, and number the frames in that order."""
        empty = compute_frame_regions(np.zeros((1, 1, channel_count)), np.zeros((1, 1), np.uint16))
        return Regions(
            np.repeat(np.arange(len(frames)), np.array([len(regions) for regions in frames], int)),
            *(
                np.concatenate([getattr(regions, name) for regions in (empty, *frames)])
                for name in ("classes", "areas", "vectors")
            ),
        )


def compute_frame_regions(features: np.ndarray, label: np.ndarray) -> Regions:
    """Return the regions of a frame with (rows, columns, D) `features` and an (H, W) `label`."""
    row_count, column_count, channel_count = features.shape
    rows, columns = (
        compute_image_bins(side, count).astype(np.intp)
        for side, count in zip(label.shape, (row_count, column_count), strict=True)
    )
    labels, label_indices = np.unique(label, return_inverse=True)
    patch_count = row_count * column_count
    cells = label_indices * patch_count + rows[:, None] * column_count + columns
    counts = np.bincount(cells.ravel(), minlength=len(labels) * patch_count).reshape(len(labels), patch_count)
    areas = counts.sum(axis=1) / label.size
    is_kept = (labels > 0) & (areas >= _MIN_AREA_FRACTION)
    weights = (counts[is_kept] / counts[is_kept].sum(axis=1, keepdims=True)).astype(np.float32)
    return Regions(
        np.zeros(len(weights), np.int64),
        (labels[is_kept] - 1).astype(np.uint16),
        areas[is_kept].astype(np.float32),
        np.einsum("rp,pd->rd", weights, features.reshape(patch_count, channel_count)).astype(np.float16),
    )
