"""Chairs in labelled RGB-D frames, with their elevations from depth: real photos for tuning settings.

The frames have no instance labels, so a chair is a connected region of the class that has a chair's size.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage

from viewsel.frames.hha import estimate_geometry
from viewsel.frames.reader import read_frame
from viewsel.orientation.photos import crop_photo, open_photo
from viewsel.orientation.settings import CropSettings
from viewsel.prior.examples import ExampleFolder

_MIN_PIXEL_COUNT = 500
_WIDTH_RANGE_M, _TOP_RANGE_M = (0.35, 0.95), (0.65, 1.25)


class DepthChairs:
    """A `CropDataset` of the chairs in the frames of `directory`. Their azimuths are unknown."""

    def __init__(self, directory: Path, crop_settings: CropSettings) -> None:
        crops, elevations_deg = zip(*_crop_chairs(directory, crop_settings), strict=True)
        self._pixels = np.stack(crops)
        self.angles_deg = np.column_stack([np.full(len(crops), np.nan), elevations_deg])

    def __len__(self) -> int:
        return len(self._pixels)

    def load_pixels(self, indices: np.ndarray) -> np.ndarray:
        return self._pixels[indices]


def _crop_chairs(directory: Path, crop_settings: CropSettings) -> Iterator[tuple[np.ndarray, float]]:
    """Yield each chair's (size, size, 3) crop, and the camera's elevation above its centre in degrees."""
    spec, frames = ExampleFolder(directory).open_frames()
    chair_label, rays = spec.classes.index("chair") + 1, spec.camera.compute_ray_directions()
    for stored_frame in frames:
        frame = read_frame(stored_frame, spec)
        is_floor, is_chair = frame.label == spec.floor_label, frame.label == chair_label
        if min(is_floor.sum(), is_chair.sum()) < _MIN_PIXEL_COUNT:
            continue
        up, points = estimate_geometry(frame.depth_m, spec.camera).up, rays * frame.depth_m[..., None]
        floor_m = np.median(points[is_floor] @ up)
        regions = ndimage.label(ndimage.binary_dilation(is_chair, iterations=2))[0] * is_chair
        for region_id, (rows, columns) in enumerate(ndimage.find_objects(regions), 1):
            if len(chair_points := points[regions == region_id]) < _MIN_PIXEL_COUNT:
                continue
            level_points = chair_points - np.outer(chair_points @ up, up)
            centre = np.median(level_points, axis=0)
            width_m = 2 * np.quantile(np.linalg.norm(level_points - centre, axis=1), 0.9)
            top_m = np.quantile(chair_points @ up, 0.98) - floor_m
            if _WIDTH_RANGE_M[0] < width_m < _WIDTH_RANGE_M[1] and _TOP_RANGE_M[0] < top_m < _TOP_RANGE_M[1]:
                rgb = stored_frame.read_pixels("rgb", spec)
                assert rgb is not None
                photo = open_photo(rgb)
                crop = crop_photo(photo, (columns.start, rows.start, columns.stop, rows.stop), crop_settings)
                yield crop, float(np.degrees(np.arctan2(-floor_m - top_m / 2, np.linalg.norm(centre))))
