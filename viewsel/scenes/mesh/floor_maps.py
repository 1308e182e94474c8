"""Top-down maps of a mesh's floors: their heights, and the regions into which walls divide them."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from viewsel.scenes.height_maps import Grid
from viewsel.scenes.storey import Instance

HORIZONTAL_NORMAL_Z, VERTICAL_NORMAL_Z = (0.8, 1.0), (0.0, 0.3)  # ranges of the unit normal's |z|
_LEVEL_TOLERANCE_M = 0.35  # floors with a smaller height difference belong to one level
_MAX_LEVELS = 100
_MAX_HOLE_AREA_M2 = 6.0  # holes up to this size are filled: a scan has no floor under a bed
_MIN_ROOM_WIDTH_M = 0.8  # a narrower gap is a doorway or the interior of a wall
_MIN_REGION_AREA_M2 = 1.0
_MAX_MEMBER_DISTANCE_M = 1.2


class ImplausibleGeometryError(ValueError):
    """The geometry forms no plausible room, probably because the up axis or the unit is wrong."""


def compute_triangle_areas(instances: Sequence[Instance]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (T,) arrays of each triangle's area in m², whether it is horizontal, and the sum of its z."""
    a, b, c = np.concatenate([instance.compute_world_triangles() for instance in instances]).transpose(
        1, 0, 2
    )
    normals = np.cross(b - a, c - a) / 2
    areas = np.sqrt(np.einsum("ij,ij->i", normals, normals))
    return areas, np.abs(normals[:, 2]) > HORIZONTAL_NORMAL_Z[0] * areas, (a + b + c)[:, 2]


def find_floor_levels(floors: Sequence[Instance]) -> list[tuple[float, float]]:
    """Return each level's (min, max) height, lowest first. A thick slab's underside may count as a level."""
    areas, is_horizontal, z_sums = compute_triangle_areas(floors)
    if not areas[is_horizontal].sum() > 0.3 * areas.sum():
        raise ImplausibleGeometryError("the floor is not horizontal")
    heights_dm, bin_indices = np.unique(np.rint(z_sums[is_horizontal] * 10 / 3), return_inverse=True)
    bin_areas = np.bincount(bin_indices, areas[is_horizontal])
    peaks: list[float] = []
    for index in np.argsort(-bin_areas)[: 10 * _MAX_LEVELS]:
        if bin_areas[index] > _MIN_REGION_AREA_M2 / 2 and all(
            abs(heights_dm[index] / 10 - z) > _LEVEL_TOLERANCE_M for z in peaks
        ):
            peaks.append(heights_dm[index] / 10)
    heights = np.sort(peaks[:_MAX_LEVELS])
    boundaries = np.r_[-np.inf, (heights[1:] + heights[:-1]) / 2, np.inf]
    return [
        (max(z - _LEVEL_TOLERANCE_M, low), min(z + _LEVEL_TOLERANCE_M, high))
        for z, low, high in zip(heights, boundaries, boundaries[1:], strict=False)
    ]


def find_regions(has_floor: np.ndarray, blocked: np.ndarray, walls: np.ndarray, cell_m: float) -> np.ndarray:
    """Return a map of region ids, starting at 1, with 0 outside all regions.

    The masks mark cells with a floor (`has_floor`), without headroom (`blocked`) and with a wall (`walls`).
    """
    floor = ndimage.minimum_filter(ndimage.maximum_filter(has_floor, 5), 5)
    gaps, _ = ndimage.label(~(floor | walls))
    is_small = np.bincount(gaps.ravel()) * cell_m**2 < _MAX_HOLE_AREA_M2
    is_small[[0, gaps[0, 0]]] = False  # the grid's corner lies outside the building
    free = (floor | is_small[gaps]) & ~walls & ~blocked
    # Regions are dilated from their eroded cores, so only a wide gap between walls connects two of them.
    width = 2 * round(_MIN_ROOM_WIDTH_M / cell_m / 2) + 1
    cores, core_count = ndimage.label(free & ~ndimage.maximum_filter(walls, width))
    regions = np.where(cores > 0, cores, ndimage.maximum_filter(cores, width)) * free
    is_large_enough = (
        np.bincount(regions[has_floor], minlength=core_count + 1) * cell_m**2 >= _MIN_REGION_AREA_M2
    )
    return np.where(is_large_enough[regions], regions, 0)


def find_nearest_regions(points_m: np.ndarray, regions: np.ndarray, grid: Grid) -> np.ndarray:
    """Return the (N,) id of the region nearest to each of the (N, 2) `points_m`, or 0 if none is near."""
    distance, nearest = ndimage.distance_transform_cdt(regions == 0, return_indices=True)
    x, y = grid.to_cell_indices(points_m)
    off_grid = np.abs(grid.low_m + np.column_stack([x, y]) * grid.cell_m - points_m).max(axis=1)
    is_near = distance[x, y] * grid.cell_m + off_grid <= _MAX_MEMBER_DISTANCE_M
    return np.where(is_near, regions[nearest[0, x, y], nearest[1, x, y]], 0)


def find_outermost_cells(mask: np.ndarray, grid: Grid) -> np.ndarray:
    """Return the (N, 2) centres, in metres, of the first and last set cell in each row of `mask`; N >= 2."""
    rows = np.flatnonzero(mask.any(axis=1)) if mask.any() else np.zeros(1, int)
    ends = np.r_[mask[rows].argmax(axis=1), mask.shape[1] - 1 - mask[rows, ::-1].argmax(axis=1)]
    return grid.low_m + (np.column_stack([np.tile(rows, 2), ends]) + 0.5) * grid.cell_m
