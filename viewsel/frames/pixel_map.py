"""Sampling images at fixed positions.

The ONNX export traces this code; see `viewsel.deployment.traced_array`.
"""

from functools import cached_property

import numpy as np

from viewsel.jit import elementwise_kernel

_MAX_DEPTH_RATIO = np.float32(1.05)  # among four neighbours; a larger one is an edge, which must stay sharp
_MIN_DEPTH_M, _ONE = np.float32(1e-20), np.float32(1)


class PixelMap:
    """The positions `x` and `y`, both (H, W) float32, in images whose (height, width) is `shape`."""

    def __init__(self, x: np.ndarray, y: np.ndarray, shape: tuple[int, ...]) -> None:
        self._height, self._width = shape[:2]
        self._is_inside = (x >= -0.5) & (x < self._width - 0.5) & (y >= -0.5) & (y < self._height - 0.5)
        self._x, self._y = np.clip(x, 0, self._width - 1), np.clip(y, 0, self._height - 1)

    def sample_label(self, label: np.ndarray) -> np.ndarray:
        """Return the nearest values of the 2D `label`, and 0 outside it."""
        return label.reshape(-1).take(self._nearest_indices) * self._is_inside

    def sample_depth(self, depth_m: np.ndarray) -> np.ndarray:
        """Interpolate float32 `depth_m` within surfaces. Edges and holes get `sample_label`."""
        corners, nearest_m = self._take_corners(depth_m), self.sample_label(depth_m)
        # The inverse depth of a plane is linear in the pixel coordinates.
        a, b, c, d = (_ONE / np.maximum(corner, _MIN_DEPTH_M) for corner in corners)
        interpolated_m = _ONE / _interpolate_corners(a, b, c, d, *self._weights)
        return np.where(_is_one_surface(nearest_m, *corners), interpolated_m, nearest_m)

    def sample_colour(self, rgb: np.ndarray) -> np.ndarray:
        """Interpolate the (h, w, 3) uint8 `rgb` bilinearly. Its border is repeated."""
        channels = []
        for index in range(3):
            a, b, c, d = self._take_corners(rgb[..., index].astype(np.float32))
            channels.append((_interpolate_corners(a, b, c, d, *self._weights) + 0.5).astype(np.uint8))
        return np.stack(channels, axis=-1)

    def _take_corners(self, image: np.ndarray) -> list[np.ndarray]:
        """Return the top left, top right, bottom left and bottom right neighbours in the 2D `image`."""
        padded = np.concatenate([image, image[:, -1:]], axis=1)
        values = np.concatenate([padded, padded[-1:]]).reshape(-1)
        return [
            values[offset:].take(self._corner_indices) for offset in (0, 1, self._width + 1, self._width + 2)
        ]

    @cached_property
    def _nearest_indices(self) -> np.ndarray:
        return (self._y + 0.5).astype(np.intp) * self._width + (self._x + 0.5).astype(np.intp)

    @cached_property
    def _corner_indices(self) -> np.ndarray:
        return self._y.astype(np.intp) * (self._width + 1) + self._x.astype(np.intp)

    @cached_property
    def _weights(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights of the right and of the bottom neighbours."""
        return self._x - np.floor(self._x), self._y - np.floor(self._y)


@elementwise_kernel
def _interpolate_corners(
    a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray, u: np.ndarray, v: np.ndarray
) -> np.ndarray:
    return (_ONE - v) * ((_ONE - u) * a + u * b) + v * ((_ONE - u) * c + u * d)


@elementwise_kernel
def _is_one_surface(
    nearest_m: np.ndarray, a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray
) -> np.ndarray:
    largest, smallest = (
        np.maximum(np.maximum(a, b), np.maximum(c, d)),
        np.minimum(np.minimum(a, b), np.minimum(c, d)),
    )
    return (nearest_m > 0) & (largest < _MAX_DEPTH_RATIO * smallest)
