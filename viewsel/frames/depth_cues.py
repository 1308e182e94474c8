"""The properties of a pixel that predict whether a depth sensor measures it: distance, angle and edges.

Fitting computes them for the examples' completed depth, and simulation for a render's exact depth.
"""

import numpy as np

from viewsel.camera import Intrinsics
from viewsel.jit import kernel, leaf_kernel

DISTANCE_EDGES_M = 0.25 * 2 ** (np.arange(21) / 3)  # up to 25 m
ANGLE_EDGES_DEG = np.array([30, 45, 55, 63, 70, 75, 79, 82, 85, 87.5])  # between the ray and the normal
TABLE_SHAPE = len(DISTANCE_EDGES_M) + 1, len(ANGLE_EDGES_DEG) + 1
# The zones around a depth edge: none, 2 bands on its near side, 2 on its far side, and the shadow.
ZONE_COUNT, SHADOW_ZONE = 6, 5
_BAND_WIDTH = 1 / 160  # fraction of the image's longer side
# The smallest inverse-depth jump at an edge, in 1 / m and as a fraction of the inverse depth.
_MIN_JUMP_PER_M, _MIN_JUMP_FRACTION = 0.02, 0.05
_COSINE_STEPS = 2048
_ANGLE_BINS = np.digitize(np.degrees(np.arccos(np.linspace(0, 1, _COSINE_STEPS + 1))), ANGLE_EDGES_DEG)


def invert_depth(depth_m: np.ndarray) -> np.ndarray:
    """Return 1 / `depth_m` as float32, with 0 where it is 0. It is its own inverse."""
    return (depth_m > 0) / np.maximum(depth_m, 1e-6, dtype=np.float32)


def compute_table_cells(depth_m: np.ndarray, cosine: np.ndarray) -> np.ndarray:
    """Return each pixel's flat index into a table of `TABLE_SHAPE`, for the `cosine` of its angle."""
    octaves = np.log2(np.maximum(depth_m, 1e-3) / np.float32(DISTANCE_EDGES_M[0]))
    distance_bins = (3 * octaves + 1).clip(0, TABLE_SHAPE[0] - 1).astype(np.intp)
    angle_bins = _ANGLE_BINS.take((cosine * _COSINE_STEPS).astype(np.intp), mode="clip")
    return distance_bins * TABLE_SHAPE[1] + angle_bins


def compute_edge_zones(inverse_depth: np.ndarray, camera: Intrinsics, baseline_m: float) -> np.ndarray:
    """Return the (H, W) uint8 zone of each pixel. A positive `baseline_m` casts shadows to the left."""
    zones = np.zeros(inverse_depth.shape, np.uint8)
    band_px = _BAND_WIDTH * max(zones.shape)
    _mark_zones(inverse_depth, find_jumps(inverse_depth), band_px, baseline_m * camera.fx, zones)
    return zones


@kernel
def is_jump(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return where the inverse depths `first` and `second` differ as much as at a depth edge."""
    minimum = np.maximum(_MIN_JUMP_PER_M, _MIN_JUMP_FRACTION * np.minimum(first, second))
    return np.abs(first - second) > minimum


@kernel
def find_jumps(inverse_depth: np.ndarray) -> np.ndarray:
    """Return (2, H, W) bool: whether a depth edge lies to the right of each pixel, and below it.

    A slanted plane has large differences too, but they equal those of its neighbours.
    """
    height, width = inverse_depth.shape
    jumps = np.zeros((2, height, width), np.bool_)
    for axis in range(2):
        dv, du = axis, 1 - axis
        for v in range(height - dv):
            for u in range(width - du):
                first, second = inverse_depth[v, u], inverse_depth[v + dv, u + du]
                if is_jump(first, second) and min(first, second) > 0:
                    before = inverse_depth[max(v - dv, 0), max(u - du, 0)]
                    after = inverse_depth[min(v + 2 * dv, height - 1), min(u + 2 * du, width - 1)]
                    jumps[axis, v, u] = is_jump(2 * first - before, second) and is_jump(
                        first, 2 * second - after
                    )
    return jumps


@leaf_kernel
def _mark_zones(
    inverse_depth: np.ndarray, jumps: np.ndarray, band_px: float, disparity_px_m: float, zones: np.ndarray
) -> None:
    """Raise `zones` around each of `jumps`. The bands are numbered so that the inner ones take precedence."""
    height, width = zones.shape
    for axis in range(2):
        dv, du = axis, 1 - axis
        for v in range(height):
            for u in range(width):
                if not jumps[axis, v, u]:
                    continue
                jump = inverse_depth[v + dv, u + du] - inverse_depth[v, u]
                for side in (-1, 1):
                    is_far, shadow_px = side * jump < 0, 0.0
                    if is_far and axis == 0:
                        shadow_px = max(disparity_px_m * jump, 0.0)
                    for offset in range(int(shadow_px + 2 * band_px + 0.5)):
                        shift = side * offset + (side > 0)
                        row, column = v + dv * shift, u + du * shift
                        if 0 <= row < height and 0 <= column < width:
                            distance_px = offset + 0.5 - shadow_px
                            zone = (
                                SHADOW_ZONE if distance_px < 0 else 1 + is_far + 2 * (distance_px < band_px)
                            )
                            zones[row, column] = max(zones[row, column], zone)
