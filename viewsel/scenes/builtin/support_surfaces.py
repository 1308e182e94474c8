"""Support surfaces: the horizontal, unobstructed rectangles of a model on which objects can be placed."""

from typing import NamedTuple

import cachetools
import numpy as np

from viewsel.hashing import compute_code_digest, compute_digest
from viewsel.jit import leaf_kernel
from viewsel.scenes.height_maps import Grid, compute_height_map
from viewsel.scenes.storey import Instance, Model
from viewsel.storage.node_cache import get_cached_arrays

_GRID_SIZE = 40
_GRID = Grid(np.zeros(2), 1 / _GRID_SIZE, (_GRID_SIZE, _GRID_SIZE))
_HEIGHT_TOLERANCES = {"top": 0.006, "shelves": 0.003, "soft": 0.035}
_MAX_CREASE_HEIGHT = 2  # of a soft surface, in multiples of its tolerance
_MIN_HEADROOM = 0.08
_MIN_CELL_COUNT = 60
_MAX_LEVELS, _MAX_SURFACES_PER_LEVEL = 16, 4


class SupportSurface(NamedTuple):
    """A horizontal rectangle and the free height above it, as fractions of the model's size."""

    x0: float
    x1: float
    y0: float
    y1: float
    z: float
    headroom: float


@cachetools.cached(
    cachetools.LRUCache(4096),
    lambda model, to_cube, support_type: (model.digest, to_cube.tobytes(), support_type),
)
def find_support_surfaces(model: Model, to_cube: np.ndarray, support_type: str) -> list[SupportSurface]:
    """Return the support surfaces of `model`, in descending order of area.

    `to_cube` is the (4, 4) transform of the model into the unit cube. A surface may have geometry above it
    only if `support_type` is `shelves`.
    """
    key = compute_digest(model.digest, to_cube, support_type, compute_code_digest(__name__))
    instance = Instance(model, to_cube, "", "")
    arrays = get_cached_arrays(key, lambda: {"rows": np.array(_compute_surfaces(instance, support_type))})
    return [SupportSurface(*row) for row in arrays["rows"].tolist()]


def _compute_surfaces(instance: Instance, support_type: str) -> list[SupportSurface]:
    tolerance = _HEIGHT_TOLERANCES[support_type]
    surfaces = []
    for z in _find_level_heights(instance, tolerance):
        top = z + tolerance * (_MAX_CREASE_HEIGHT if support_type == "soft" else 1)
        support = compute_height_map([instance], _GRID, (2 * z - top, top), (0.5, 1))
        headroom = compute_height_map([instance], _GRID, (top, 2), from_below=True).z_m - z
        free = (support.instance > 0) & (headroom > (_MIN_HEADROOM if support_type == "shelves" else 2))
        for _ in range(_MAX_SURFACES_PER_LEVEL):
            x0, x1, y0, y1 = _find_largest_rectangle(free)
            if (x1 - x0) * (y1 - y0) < _MIN_CELL_COUNT:
                break
            cells = slice(x0, x1), slice(y0, y1)
            left, right, back, front = (
                side / _GRID_SIZE for side in (x0 + 0.5, x1 - 0.5, y0 + 0.5, y1 - 0.5)
            )
            # Use a low quantile: slight penetration is less visible than a floating object.
            surface_z = float(np.quantile(support.z_m[cells], 0.15))
            surfaces.append(SupportSurface(left, right, back, front, surface_z, float(headroom[cells].min())))
            free[cells] = False
    return sorted(surfaces, key=lambda surface: -(surface.x1 - surface.x0) * (surface.y1 - surface.y0))


def _find_level_heights(instance: Instance, tolerance: float) -> list[float]:
    """Return the heights at which `instance` has the most horizontal area, more than `tolerance` apart."""
    a, b, c = instance.compute_world_triangles().transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    is_horizontal = np.abs(normals[:, 2]) > 0.9 * np.linalg.norm(normals, axis=1)
    heights, areas = (a + b + c)[is_horizontal, 2] / 3, np.abs(normals[is_horizontal, 2]) / 2
    levels: list[float] = []
    while len(heights) and len(levels) < _MAX_LEVELS:
        bins = np.rint(heights.clip(0, 1) / tolerance).astype(int)
        in_largest_bin = bins == np.bincount(bins, areas).argmax()
        levels.append(float(np.average(heights[in_largest_bin], weights=areas[in_largest_bin])))
        if areas[np.abs(heights - levels[-1]) <= tolerance].sum() < _MIN_CELL_COUNT / _GRID_SIZE**2:
            return levels[:-1]
        remaining = np.abs(heights - levels[-1]) > tolerance
        heights, areas = heights[remaining], areas[remaining]
    return levels


@leaf_kernel
def _find_largest_rectangle(mask: np.ndarray) -> tuple[int, int, int, int]:
    """Return (x0, x1, y0, y1) such that `mask[x0:x1, y0:y1]` is the largest rectangle of True values."""
    best, best_area = (0, 0, 0, 0), 0
    for x0 in range(mask.shape[0]):
        for y0 in range(mask.shape[1]):
            y_end = mask.shape[1]
            for x in range(x0, mask.shape[0]):
                y = y0
                while y < y_end and mask[x, y]:
                    y += 1
                if (y_end := y) == y0:
                    break
                if (x + 1 - x0) * (y_end - y0) > best_area:
                    best, best_area = (x0, x + 1, y0, y_end), (x + 1 - x0) * (y_end - y0)
    return best
