"""Indirect light: photons are traced through a coarse voxel grid, whose cells sum the light that crosses."""

from dataclasses import dataclass

import numpy as np

from viewsel.jit import kernel
from viewsel.render.clusters import CLUSTER_SIZE
from viewsel.render.packed import PackedStorey

_MIN_CELL_M = 0.17
_MAX_CELL_COUNT = 24_000
_MAX_SAMPLES_PER_EDGE = 400
_SHELL_WEIGHT = 16  # makes each cell that a wall, floor or ceiling touches opaque
_BOUNCE_COUNT = 3
_MAX_EMPTY_OPACITY = 0.9


@dataclass(frozen=True)
class VoxelGrid:
    origin_m: np.ndarray  # (3,) the low corner
    cell_m: float
    voxels: np.ndarray  # (X, Y, Z, 4) float32: linear RGB albedo, and opacity

    @property
    def bounds_m(self) -> np.ndarray:
        """The (2, 3) minimum and maximum corner."""
        return self.origin_m + self.cell_m * np.array([(0, 0, 0), self.voxels.shape[:3]])

    def is_empty(self, points_m: np.ndarray) -> np.ndarray:
        """Return (P,) bool for the (P, 3) `points_m`."""
        x, y, z = self._find_cells(points_m)
        return self.voxels[x, y, z, 3] < _MAX_EMPTY_OPACITY

    def has_floor_below(self, points_m: np.ndarray) -> np.ndarray:
        """Return (P,) bool: whether each of the (P, 3) `points_m` is in an empty cell above an opaque one."""
        x, y, z = self._find_cells(points_m)
        is_below = np.arange(self.voxels.shape[2]) < z[:, None]
        is_inside = ((self.bounds_m[0] <= points_m) & (points_m <= self.bounds_m[1])).all(axis=1)
        has_floor = (is_below & (self.voxels[x, y, :, 3] >= _MAX_EMPTY_OPACITY)).any(axis=1)
        return is_inside & has_floor & self.is_empty(points_m)

    def _find_cells(self, points_m: np.ndarray) -> np.ndarray:
        cells = ((points_m - self.origin_m) / self.cell_m).astype(int)
        return cells.clip(0, np.array(self.voxels.shape[:3]) - 1).T


def voxelise_storey(packed: PackedStorey, albedos: np.ndarray, bounds_m: np.ndarray) -> VoxelGrid:
    """Return the part of `packed` within the (2, 3) `bounds_m`. `albedos` are (N, 3), by instance."""
    size_m = np.maximum(bounds_m[1] - bounds_m[0], 1)
    cell_m = max(_MIN_CELL_M, float(np.cbrt(size_m.prod() / _MAX_CELL_COUNT)), float(size_m.max()) / 256)
    voxels = np.zeros((*(size_m // cell_m + 2).astype(int), 4), np.float32)
    grid = VoxelGrid(bounds_m[0] - cell_m / 2, cell_m, voxels)
    to_grid = packed.to_world / cell_m
    to_grid[:, :, 3] -= grid.origin_m / cell_m
    indices = find_instances_in_bounds(packed, grid.bounds_m)
    levels = (packed.level_error_m[indices] <= cell_m / 2).sum(axis=1) - 1
    _accumulate_areas(
        packed.corners,
        packed.triangle_counts,
        packed.level_clusters[indices, levels],
        to_grid[indices],
        np.c_[albedos, np.ones(len(albedos))][indices]
        * np.where(packed.is_shell, _SHELL_WEIGHT, 0.8)[indices, None],
        voxels,
    )
    voxels[..., :3] /= np.maximum(voxels[..., 3:], 1e-9)
    voxels[..., 3].clip(max=1, out=voxels[..., 3])
    return grid


def find_instances_in_bounds(packed: PackedStorey, bounds_m: np.ndarray) -> np.ndarray:
    """Return the indices of the instances whose bounding boxes intersect the (2, 3) `bounds_m`."""
    overlaps = (packed.world_bounds[:, :3] <= bounds_m[1]) & (packed.world_bounds[:, 3:] >= bounds_m[0])
    return np.flatnonzero(overlaps.all(axis=1))


def compute_irradiance(grid: VoxelGrid, photons: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the (X, Y, Z, 3) `mean` and `gradient`; a normal n receives mean * (1 + dot(gradient, n)).

    A row of the (P, 10) `photons` has a position in metres, a unit direction, an RGB power, and the weight of
    its path before the first bounce.
    """
    photons = photons.astype(np.float32)
    photons[:, :3] = (photons[:, :3] - grid.origin_m) / grid.cell_m
    sums = np.zeros((*grid.voxels.shape[:3], 8), np.float32)  # RGB, flux vector, weight, padding
    _trace_photons(grid.voxels, photons, seed, sums)
    sums[..., 6] = 1 - grid.voxels[..., 3]
    # Opaque cells are cleared before each blur, so that light does not cross walls.
    for _ in range(2):
        sums[sums[..., 6] < 1e-6] = 0
        sums[grid.voxels[..., 3] > 0.999] = 0
        for axis_stride in np.array(sums.strides[:3]) // sums.itemsize:
            sums = _blur_axis(sums.ravel(), axis_stride).reshape(sums.shape)
    mean = sums[..., :3] / (np.maximum(sums[..., 6:7], 1e-3) * np.float32(4 * grid.cell_m**2))
    return mean, -2 * sums[..., 3:6] / (sums[..., 1:2] + np.float32(1e-9))


@kernel
def _accumulate_areas(
    corners: np.ndarray,
    triangle_counts: np.ndarray,
    cluster_ranges: np.ndarray,
    to_grid: np.ndarray,
    values: np.ndarray,
    voxels: np.ndarray,
) -> None:
    """Add each instance's (4,) `values` to `voxels`, weighted by its area in each cell."""
    points = np.empty((3, 3))  # a corner, and the two edges from it
    for row in range(len(cluster_ranges)):
        for cluster in range(cluster_ranges[row, 0], cluster_ranges[row, 1]):
            for triangle in range(triangle_counts[cluster]):
                for corner in range(3):
                    for axis in range(3):
                        total = to_grid[row, axis, 3] - (points[0, axis] if corner else 0.0)
                        for k in range(3):
                            total += (
                                to_grid[row, axis, k] * corners[cluster, k, corner * CLUSTER_SIZE + triangle]
                            )
                        points[corner, axis] = total
                uu = uv = vv = 0.0
                for axis in range(3):
                    uu += points[1, axis] ** 2
                    uv += points[1, axis] * points[2, axis]
                    vv += points[2, axis] ** 2
                u_count = int(min(1.5 * np.sqrt(uu), _MAX_SAMPLES_PER_EDGE)) + 1
                v_count = int(min(1.5 * np.sqrt(vv), _MAX_SAMPLES_PER_EDGE)) + 1
                area = 0.5 * np.sqrt(max(uu * vv - uv * uv, 0.0)) / (u_count * v_count)
                for i in range(u_count):
                    for j in range(v_count):
                        u, v = (i + 0.5) / u_count, (j + 0.5) / v_count
                        if u + v > 1:
                            u, v = 1 - u, 1 - v
                        x = points[0, 0] + u * points[1, 0] + v * points[2, 0]
                        y = points[0, 1] + u * points[1, 1] + v * points[2, 1]
                        z = points[0, 2] + u * points[1, 2] + v * points[2, 2]
                        if 0 <= x < voxels.shape[0] and 0 <= y < voxels.shape[1] and 0 <= z < voxels.shape[2]:
                            for channel in range(4):
                                voxels[int(x), int(y), int(z), channel] += area * values[row, channel]


@kernel
def _next_random(state: int) -> tuple[int, float]:
    """Return the next state of a linear congruential generator, and a number in [0, 1)."""
    state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
    return state, state / 2.0**32


@kernel
def _trace_photons(voxels: np.ndarray, photons: np.ndarray, state: int, sums: np.ndarray) -> None:
    """Move `photons` in steps of one cell, and add their power and flux to each cell that they cross."""
    for photon in photons:
        x, y, z, dx, dy, dz = photon[0], photon[1], photon[2], photon[3], photon[4], photon[5]
        red, green, blue, weight = photon[6], photon[7], photon[8], photon[9]
        bounce_count = 0
        while (
            0 <= x + dx < voxels.shape[0] and 0 <= y + dy < voxels.shape[1] and 0 <= z + dz < voxels.shape[2]
        ):
            i, j, k = np.uint32(x + dx), np.uint32(y + dy), np.uint32(z + dz)
            state, threshold = _next_random(state)
            if voxels[i, j, k, 3] <= threshold:
                x, y, z = x + dx, y + dy, z + dz
                for channel, value in enumerate((red, green, blue, green * dx, green * dy, green * dz)):
                    sums[i, j, k, channel] += weight * value
                continue
            if bounce_count == _BOUNCE_COUNT:
                break
            bounce_count, weight = bounce_count + 1, np.float32(1)
            red, green, blue = red * voxels[i, j, k, 0], green * voxels[i, j, k, 1], blue * voxels[i, j, k, 2]
            # A random offset from the normal of the face that was hit approximates diffuse reflection.
            state, a = _next_random(state)
            state, b = _next_random(state)
            state, c = _next_random(state)
            a, b, c = 2 * a - 1 + int(x) - int(i), 2 * b - 1 + int(y) - int(j), 2 * c - 1 + int(z) - int(k)
            scale = 1 / np.sqrt(a * a + b * b + c * c + 1e-12)
            dx, dy, dz = np.float32(a * scale), np.float32(b * scale), np.float32(c * scale)


@kernel
def _blur_axis(values: np.ndarray, stride: int) -> np.ndarray:
    """Return the flat `values` averaged with those at `stride` before and after them."""
    result = values.copy()
    before, after = values[:-stride], values[stride:]
    lower, upper = result[:-stride], result[stride:]
    for index in range(len(before)):
        upper[index] += before[index]
    for index in range(len(after)):
        lower[index] += after[index]
    return result
