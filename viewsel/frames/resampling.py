"""Resampling a stored image to a camera's size, and removing its lens distortion, in one step.

The image and the camera have the same field of view. Pixels that the stored image does not cover are 0 in
labels and depth, and repeat the border in colour.
"""

import functools

import numpy as np

from viewsel.camera import Intrinsics
from viewsel.frames.distortion import Distortion, compute_distortion_map, compute_undistortion_map
from viewsel.frames.pixel_map import PixelMap


def resample_label(label: np.ndarray, camera: Intrinsics, distortion: Distortion | None) -> np.ndarray:
    """Return (H, W) uint16 labels at the size of `camera`, with nearest-neighbour sampling."""
    if not distortion and label.shape == (camera.height, camera.width):
        return label
    return _create_map(label.shape, camera, distortion).sample_label(label)


def resample_depth(depth_m: np.ndarray, camera: Intrinsics, distortion: Distortion | None) -> np.ndarray:
    """Return (H, W) float32 depth at the size of `camera`. Planes stay flat; edges and holes stay sharp."""
    if not distortion and depth_m.shape == (camera.height, camera.width):
        return depth_m
    return _create_map(depth_m.shape, camera, distortion).sample_depth(depth_m)


def undistort_colour(rgb: np.ndarray, camera: Intrinsics, distortion: Distortion | None) -> np.ndarray:
    """Return the (h, w, 3) uint8 image `rgb` without distortion, at its own size."""
    if not distortion:
        return rgb
    camera = camera.scale_to_size(rgb.shape[1], rgb.shape[0])
    return _create_map(rgb.shape[:2], camera, distortion).sample_colour(rgb)


def distort_label(label: np.ndarray, camera: Intrinsics, distortion: Distortion | None) -> np.ndarray:
    """Return the 2D `label` of an undistorted image, aligned with the raw image; 0 where it has no pixel."""
    if not distortion:
        return label
    return _create_raw_map(camera.scale_to_size(*label.shape[::-1]), distortion).sample_label(label)


@functools.lru_cache(maxsize=3)
def _create_map(shape: tuple[int, ...], camera: Intrinsics, distortion: Distortion | None) -> PixelMap:
    """Return the source of each pixel of `camera` in an image whose (height, width) is `shape`."""
    if distortion:
        x, y = np.moveaxis(compute_undistortion_map(camera, distortion), -1, 0)
    else:
        x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in (camera.width, camera.height)))
    return PixelMap(
        (x + 0.5) * (shape[1] / camera.width) - 0.5, (y + 0.5) * (shape[0] / camera.height) - 0.5, shape
    )


@functools.lru_cache(maxsize=1)
def _create_raw_map(camera: Intrinsics, distortion: Distortion) -> PixelMap:
    x, y = np.moveaxis(compute_distortion_map(camera, distortion), -1, 0)
    return PixelMap(x, y, x.shape)
