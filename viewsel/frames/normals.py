"""Surface normal estimation from a depth image.

Inverse depth, 1 / z, is linear in the image coordinates on any plane. Its gradients are averaged over a
window that stops at holes and depth edges, so a plane's normal is exact up to its boundary.

The ONNX export traces this code; see `viewsel.deployment.traced_array`.
"""

import itertools
import math

import numpy as np

from viewsel.camera import Intrinsics
from viewsel.errors import UserError
from viewsel.frames.holes import find_depth_holes
from viewsel.jit import elementwise_kernel

_WINDOW_RADIUS = 0.008  # fraction of the image's longer side: 5 pixels of 640
_EDGE_PER_M = np.float32(0.008)  # minimum inverse-depth jump at an edge: about 3 Kinect depth steps
_EDGE_FRACTION = np.float32(0.02)  # the same threshold as a fraction of inverse depth, for near surfaces
_BAND_PIXEL_COUNT = 80_000  # larger images are split into bands of rows, which fit the CPU cache
_ZERO, _EPSILON = np.float32(0), np.float32(1e-20)

# glibc retains free memory up to twice the largest block that was freed. Without this block, it returns the
# temporary arrays to the system after each image, and the page faults double the time.
np.empty(2**24, np.uint8)


def sanitize_depth(depth_m: np.ndarray, camera: Intrinsics) -> np.ndarray:
    """Return `depth_m` as contiguous (H, W) float32, with every kind of hole set to 0."""
    if depth_m.shape != (camera.height, camera.width):
        raise UserError(
            f"depth_m has the shape {depth_m.shape}, but the camera is {camera.width}x{camera.height}; "
            "pass the intrinsics for this size, from `camera.scale_to_size(width, height)`"
        )
    return np.where(find_depth_holes(depth_m), _ZERO, depth_m).astype(np.float32, order="C", copy=False)


def estimate_normals(depth_m: np.ndarray, camera: Intrinsics) -> np.ndarray:
    """Return (H, W, 3) float32 unit normals in camera axes, facing the camera; zero where `depth_m` is 0."""
    return np.stack(estimate_normal_components(sanitize_depth(depth_m, camera), camera), axis=-1)


def estimate_normal_components(depth_m: np.ndarray, camera: Intrinsics) -> tuple[np.ndarray, ...]:
    """Return the (H, W) x, y and z of `estimate_normals`, for `depth_m` from `sanitize_depth`."""
    radius = round(_WINDOW_RADIUS * max(camera.width, camera.height))
    overlap = radius + 2  # rows that affect a normal, above and below it
    band_count = math.ceil(camera.height / max(_BAND_PIXEL_COUNT // camera.width, 8 * overlap))
    x, y = (slopes.astype(np.float32) for slopes in camera.compute_ray_slopes())
    bands = []
    for start, stop in itertools.pairwise(np.linspace(0, camera.height, band_count + 1, dtype=int).tolist()):
        first = max(0, start - overlap)
        inverse_depth = invert_depth(depth_m[first : stop + overlap])
        rows = slice(start - first, stop - first)
        x_gradient, y_gradient = _estimate_gradients(inverse_depth, radius)
        # The plane 1 / z = a x + b y + c has the normal -(a, b, c).
        a, b = x_gradient[rows] * np.float32(camera.fx), y_gradient[rows] * np.float32(camera.fy)
        c = inverse_depth[rows] - a * x - b * y[start:stop, None]
        scale = _compute_normal_scale(a, b, c)
        bands.append((a * scale, b * scale, c * scale))
    return tuple(np.concatenate(component) for component in zip(*bands, strict=True))


def _estimate_gradients(inverse_depth: np.ndarray, radius: int) -> list[np.ndarray]:
    """Return the smoothed (H, W) changes of `inverse_depth` per column and per row."""
    grid = _FlatGrid(inverse_depth.shape, max(radius, 2))
    padded = grid.pad(grid.flatten(inverse_depth))
    connections = [
        grid.pad(_mark_connected_pixels(*(grid.shift(padded, step * stride) for step in (-1, 0, 1, 2))))
        for stride in grid.strides
    ]
    windows = [_Window(grid, *axis, radius) for axis in zip(grid.strides, connections, strict=True)]
    gradients = []
    for stride, connected in zip(grid.strides, connections, strict=True):
        backward, forward = grid.shift(connected, -stride), grid.shift(connected, 0)
        total = _sum_differences(
            backward, forward, *(grid.shift(padded, step * stride) for step in (-1, 0, 1))
        )
        weight = backward + forward
        for window in windows:
            total, weight = window.sum_neighbours(total), window.sum_neighbours(weight)
        gradients.append(grid.unflatten(total / np.maximum(weight, _EPSILON)))
    return gradients


def invert_depth(depth_m: np.ndarray) -> np.ndarray:
    """Return 1 / `depth_m`, or 0 where it is 0."""
    return (depth_m > 0) / np.maximum(depth_m, _EPSILON)


class _FlatGrid:
    """Images as 1D arrays with a zero after each row, so that a shifted image is a contiguous slice."""

    def __init__(self, shape: tuple[int, ...], max_shift: int) -> None:
        self._height, self._width = shape
        self.strides = 1, self._width + 1  # to the next column and to the next row
        self._size, self._margin = self._height * self.strides[1], max_shift * self.strides[1]

    def flatten(self, image: np.ndarray) -> np.ndarray:
        return np.concatenate([image, np.zeros((self._height, 1), np.float32)], axis=1).reshape(-1)

    def unflatten(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(self._height, -1)[:, : self._width]

    def pad(self, values: np.ndarray) -> np.ndarray:
        zeros = np.zeros(self._margin, np.float32)
        return np.concatenate([zeros, values, zeros])

    def shift(self, padded: np.ndarray, offset: int) -> np.ndarray:
        """Return, for each pixel, the value at its index + `offset` in a result of `pad`."""
        return padded[self._margin + offset : self._margin + offset + self._size]


class _Window:
    """Parabolic weights of the pixels within `radius` along one axis, which are 0 beyond a depth edge."""

    def __init__(self, grid: _FlatGrid, stride: int, connected: np.ndarray, radius: int) -> None:
        self._grid = grid
        self._weights: dict[int, np.ndarray] = {}  # by offset: of each pixel and the one at that offset
        is_reachable = grid.shift(connected, 0)
        for distance in range(1, radius + 1):
            self._weights[distance * stride] = grid.pad(is_reachable * (1 - (distance / (radius + 1)) ** 2))
            is_reachable = is_reachable * grid.shift(connected, distance * stride)

    def sum_neighbours(self, values: np.ndarray) -> np.ndarray:
        padded, shift = self._grid.pad(values), self._grid.shift
        for offset, weights in self._weights.items():
            values = _add_products(
                values,
                shift(weights, 0),
                shift(padded, offset),
                shift(weights, -offset),
                shift(padded, -offset),
            )
        return values


@elementwise_kernel
def _mark_connected_pixels(
    previous: np.ndarray, current: np.ndarray, neighbour: np.ndarray, following: np.ndarray
) -> np.ndarray:
    """Return 1 where the middle two of four consecutive inverse depths lie on the same surface, or else 0.

    They do if their difference is small, or is close to the previous or the next difference.
    """
    jump, minimum = neighbour - current, np.minimum(current, neighbour)
    residual = np.minimum(
        abs(jump), np.minimum(abs(jump - current + previous), abs(jump - following + neighbour))
    )
    return ((minimum > 0) & (residual < np.maximum(_EDGE_PER_M, _EDGE_FRACTION * minimum))) + _ZERO


@elementwise_kernel
def _sum_differences(
    backward: np.ndarray,
    forward: np.ndarray,
    previous: np.ndarray,
    current: np.ndarray,
    following: np.ndarray,
) -> np.ndarray:
    """Return the sum of a pixel's differences to the neighbours to which it is connected."""
    return backward * (current - previous) + forward * (following - current)


@elementwise_kernel
def _add_products(
    total: np.ndarray, a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray
) -> np.ndarray:
    return total + a * b + c * d


@elementwise_kernel
def _compute_normal_scale(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    return np.float32(-1) / np.sqrt(np.maximum(a * a + b * b + c * c, _EPSILON))
