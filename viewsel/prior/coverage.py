"""Depth coverage of the examples: the range, the hole rate and the image margins without measurements."""

import numpy as np

from viewsel.camera import Intrinsics
from viewsel.frames.sensor import Coverage
from viewsel.jit import leaf_kernel

_MARGIN_HOLE_FRACTION = 0.9  # a row or column with this fraction of holes belongs to a margin
_RANGE_LIMIT_FRACTION = 0.98  # a frame that reaches this fraction of the maximum depth is at the range limit
_MIN_FRAMES_AT_LIMIT = 3  # needed to attribute the maximum depth to the sensor and not to a room
_INFINITE_DEPTH_M = np.float32(1e30)


class CoverageAccumulator:
    """Running hole counts and depth ranges over frames of H x W pixels."""

    def __init__(self, camera: Intrinsics) -> None:
        self.holes_per_row = np.zeros(camera.height, np.int64)
        self.holes_per_column = np.zeros(camera.width, np.int64)
        self.frame_stats: list[tuple[int, float, float]] = []  # (hole count, min depth, max depth) per frame

    def add_frame(self, depth_m: np.ndarray) -> None:
        self.frame_stats.append(_count_holes(depth_m, self.holes_per_row, self.holes_per_column))

    def merge(self, other: CoverageAccumulator) -> None:
        self.holes_per_row += other.holes_per_row
        self.holes_per_column += other.holes_per_column
        self.frame_stats += other.frame_stats

    def to_coverage(self) -> Coverage:
        hole_counts, near_m, far_m = np.array(self.frame_stats).T
        if not far_m.any():
            return Coverage((0, 0), hole_rate=1)
        height, width = len(self.holes_per_row), len(self.holes_per_column)
        rows = self.holes_per_row / (len(hole_counts) * width)
        columns = self.holes_per_column / (len(hole_counts) * height)
        left, top, right, bottom = (
            float(np.argmax(fractions < _MARGIN_HOLE_FRACTION) / len(fractions))
            for fractions in (columns, rows, columns[::-1], rows[::-1])
        )
        at_limit, too_far = far_m >= _RANGE_LIMIT_FRACTION * far_m.max(), 0
        if at_limit.sum() >= _MIN_FRAMES_AT_LIMIT:
            too_far = max(
                0,
                hole_counts.mean() - (hole_counts.min() if at_limit.all() else hole_counts[~at_limit].mean()),
            )
        return Coverage(
            range_m=(float(near_m.min()), float(far_m.max())),
            hole_rate=float(hole_counts.mean() / (height * width)),
            too_far=float(too_far / (height * width)),
            margins=(left, top, right, bottom),
        )


@leaf_kernel
def _count_holes(
    depth_m: np.ndarray, holes_per_row: np.ndarray, holes_per_column: np.ndarray
) -> tuple[int, float, float]:
    """Add the holes of `depth_m` (H, W) to the counts, and return (hole count, min depth, max depth)."""
    total, near_m, far_m = 0, _INFINITE_DEPTH_M, np.float32(0)
    for v in range(depth_m.shape[0]):
        hole_count = 0
        for u in range(depth_m.shape[1]):
            z = depth_m[v, u]
            hole_count += z == 0
            holes_per_column[u] += z == 0
            near_m, far_m = min(near_m, z if z > 0 else _INFINITE_DEPTH_M), max(far_m, z)
        holes_per_row[v] += hole_count
        total += hole_count
    return total, float(near_m), float(far_m)
