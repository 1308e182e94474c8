"""Top-down height maps of the geometry within a height band. Walls without thickness appear as lines."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from viewsel.jit import leaf_kernel
from viewsel.scenes.storey import Instance
from viewsel.scenes.transforms import make_scale, make_translation

_MAX_CELL_COUNT = 4_000_000
_EMPTY_HEIGHT = -1e30


@dataclass(frozen=True)
class Grid:
    """A grid of square cells in world x and y. Arrays on it are indexed [x, y]."""

    low_m: np.ndarray  # (2,) minimum corner
    cell_m: float
    shape: tuple[int, int]

    @staticmethod
    def from_bounds(bounds_m: Sequence[float] | np.ndarray, cell_m: float, margin_m: float = 0.0) -> Grid:
        """Return a grid that covers `bounds_m` (min x, min y, max x, max y) plus `margin_m`.

        Cells are larger than `cell_m` if the grid would otherwise exceed `_MAX_CELL_COUNT`.
        """
        low, size = np.array(bounds_m[:2]) - margin_m, np.subtract(bounds_m[2:], bounds_m[:2]) + 2 * margin_m
        cell_m = max(cell_m, math.sqrt(size.prod() / _MAX_CELL_COUNT), size.max() / _MAX_CELL_COUNT**0.75)
        columns, rows = (size / cell_m).astype(int) + 1
        return Grid(low, cell_m, (int(columns), int(rows)))

    def to_cell_indices(self, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the x and y indices of the cells nearest to the (N, 2) `points_m`."""
        x, y = np.clip((points_m - self.low_m) / self.cell_m, 0, np.subtract(self.shape, 1)).astype(int).T
        return x, y

    def rasterise_area(self, area: shapely.Geometry) -> np.ndarray:
        """Return the mask of the cells whose centres lie in `area`."""
        x, y = self.low_m[:, None, None] + (np.indices(self.shape) + 0.5) * self.cell_m
        return shapely.contains_xy(area, x, y)

    def polygonise_mask(self, mask: np.ndarray, origin: tuple[int, int] = (0, 0)) -> shapely.Geometry:
        """Return the union of the cells set in `mask`, whose element [0, 0] is the grid cell `origin`."""
        x, y = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))  # starts and ends of runs
        runs = shapely.union_all(shapely.box(x[::2], y[::2], x[::2] + 1, y[1::2])).simplify(0)
        return shapely.transform(runs, lambda cells: self.low_m + (cells + origin) * self.cell_m)


@dataclass(frozen=True)
class HeightMap:
    z_m: np.ndarray  # (X, Y) height of the highest point per cell; a huge magnitude in empty cells
    instance: np.ndarray  # (X, Y) int32 index of that point's instance plus 1; 0 in empty cells


def compute_height_map(
    instances: Sequence[Instance],
    grid: Grid,
    band_m: tuple[float, float],
    normal_z_range: tuple[float, float] = (0, 1),
    from_below: bool = False,
) -> HeightMap:
    """Rasterise the highest points of `instances` within the z range `band_m`, or the lowest if `from_below`.

    Only triangles whose unit normal has |z| in `normal_z_range` are included: 0 is a wall, 1 is a floor.
    """
    sign = -1 if from_below else 1
    heights, instance_ids = np.full(grid.shape, _EMPTY_HEIGHT), np.zeros(grid.shape, np.int32)
    limits = np.array([*sorted(sign * z / grid.cell_m for z in band_m), *normal_z_range])
    world_to_cells = make_scale(*np.array([1, 1, sign]) / grid.cell_m) @ make_translation(
        -grid.low_m[0], -grid.low_m[1], 0
    )
    for instance_id, instance in enumerate(instances, start=1):
        to_cells = world_to_cells @ instance.to_world
        vertices = instance.model.vertices @ to_cells[:3, :3].T + to_cells[:3, 3]
        _rasterise_triangles(
            vertices,
            np.asarray(instance.model.triangles, np.int32),
            limits,
            instance_id,
            heights,
            instance_ids,
        )
    return HeightMap(heights * (sign * grid.cell_m), instance_ids)


@leaf_kernel
def _rasterise_triangles(
    vertices: np.ndarray,
    triangles: np.ndarray,
    limits: np.ndarray,
    instance_id: int,
    heights: np.ndarray,
    instance_ids: np.ndarray,
) -> None:
    """Write `triangles` into `heights` and `instance_ids`. All lengths are in cells.

    `limits` is (min z, max z, min |normal z|, max |normal z|). A triangle sets the cells whose centres it
    covers, the cells on its edges, and those on its intersection with the plane at max z.
    """
    for index in range(len(triangles)):
        a, b, c = (
            _get_vertex(vertices, triangles[index, 0]),
            _get_vertex(vertices, triangles[index, 1]),
            _get_vertex(vertices, triangles[index, 2]),
        )
        if max(a[2], b[2], c[2]) < limits[0] or min(a[2], b[2], c[2]) > limits[1]:
            continue
        ux, uy, uz, vx, vy, vz = b[0] - a[0], b[1] - a[1], b[2] - a[2], c[0] - a[0], c[1] - a[1], c[2] - a[2]
        nx, ny, nz = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        squared_norm = nx * nx + ny * ny + nz * nz
        if (
            squared_norm == 0
            or not limits[2] ** 2 * squared_norm <= nz * nz <= (limits[3] + 1e-9) ** 2 * squared_norm
        ):
            continue
        section, crossing_count = (a, a), 0
        for p, q in ((a, b), (b, c), (c, a)):
            _rasterise_line(p, q, limits, instance_id, heights, instance_ids)
            if (p[2] > limits[1]) != (q[2] > limits[1]):
                s = (limits[1] - p[2]) / (q[2] - p[2])
                section = section[1], (p[0] + s * (q[0] - p[0]), p[1] + s * (q[1] - p[1]), limits[1])
                crossing_count += 1
        if crossing_count == 2:
            _rasterise_line(section[0], section[1], limits, instance_id, heights, instance_ids)
        if nz * nz < 1e-12 * squared_norm:
            continue
        for x in _get_covered_cells(a[0], b[0], c[0], heights.shape[0]):
            for y in _get_covered_cells(a[1], b[1], c[1], heights.shape[1]):
                dx, dy = x + 0.5 - a[0], y + 0.5 - a[1]
                s, r = (dx * vy - dy * vx) / nz, (ux * dy - uy * dx) / nz
                z = a[2] + s * uz + r * vz
                if s >= 0 and r >= 0 and s + r <= 1 and max(limits[0], heights[x, y]) <= z <= limits[1]:
                    heights[x, y], instance_ids[x, y] = z, instance_id


type Point = tuple[float, float, float]


@leaf_kernel
def _get_vertex(vertices: np.ndarray, index: int) -> Point:
    return vertices[index, 0], vertices[index, 1], vertices[index, 2]


@leaf_kernel
def _get_covered_cells(a: float, b: float, c: float, cell_count: int) -> range:
    """Return the indices of the cells whose centres lie between the extremes of `a`, `b` and `c`."""
    return range(
        int(min(max(min(a, b, c) + 0.5, 0), cell_count)), int(min(max(max(a, b, c) + 0.5, 0), cell_count))
    )


@leaf_kernel
def _rasterise_line(
    p: Point, q: Point, limits: np.ndarray, instance_id: int, heights: np.ndarray, instance_ids: np.ndarray
) -> None:
    step_count = int(min(2 * max(abs(q[0] - p[0]), abs(q[1] - p[1])), 100_000)) + 1
    for step in range(step_count):
        s = step / step_count
        x, y, z = p[0] + s * (q[0] - p[0]), p[1] + s * (q[1] - p[1]), p[2] + s * (q[2] - p[2])
        inside = 0 <= x < heights.shape[0] and 0 <= y < heights.shape[1]
        if inside and max(limits[0], heights[int(x), int(y)]) <= z <= limits[1]:
            heights[int(x), int(y)], instance_ids[int(x), int(y)] = z, instance_id
