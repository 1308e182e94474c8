"""Estimation of the up vector from one depth image.

Up is the direction to which the surface normals are most nearly parallel or perpendicular (Gupta et al.
2013). The normals come from planes fitted to whole tiles: between neighbouring pixels, depth quantisation
makes every surface appear to face the camera, which biases the tilt towards zero.

The ONNX export traces this code; see `viewsel.deployment.traced_array`.
"""

import numpy as np

from viewsel.camera import Intrinsics, compute_tilt_and_roll

MIN_FLAT_TILES = 5
_TILES_ACROSS = 20
_SAMPLES_ACROSS_TILE = 8
_MAX_PLANE_ERROR = 0.01  # maximum RMS distance from a tile's plane, relative to its depth
_TOLERANCES_DEG = (40, 30, 20, 15, 10, 10, 6, 6)
_START_TILTS_DEG = (10, 50, 90)


class TilePlanes:
    """Planes fitted to the T tiles of a depth image, using every `step`-th pixel."""

    def __init__(self, depth_m: np.ndarray, camera: Intrinsics) -> None:
        self.step = max(1, camera.width // (_TILES_ACROSS * _SAMPLES_ACROSS_TILE))
        self._tile_size = max(3, camera.width // (_TILES_ACROSS * self.step))
        self.depth_m = depth_m[:: self.step, :: self.step]
        self._x, self._y = camera.compute_ray_slopes(self.step)
        self.normals, self.is_flat = _fit_tile_planes(self.depth_m, self._x, self._y, self._tile_size)

    def find_tiles_within(self, mask: np.ndarray) -> np.ndarray:
        """Return (T,) bool: whether each tile lies entirely inside `mask`, a mask of the sampled pixels."""
        return np.asarray(_split_into_tiles(mask, self._tile_size).all(axis=1))

    def compute_heights_m(self, mask: np.ndarray, up: np.ndarray) -> np.ndarray:
        """Return the (N,) heights above the camera, in metres, of the sampled pixels in `mask`."""
        rows, columns = np.nonzero(mask)
        return self.depth_m[mask] * (self._x[columns] * up[0] + self._y[rows] * up[1] + up[2])


def compute_up_vector(tilt_deg: float) -> np.ndarray:
    """Return the (3,) unit up vector in the axes of a camera that has `tilt_deg` and no roll."""
    tilt = np.radians(tilt_deg)
    return np.array([0, -np.cos(tilt), -np.sin(tilt)])


def estimate_up_vector(tiles: TilePlanes, tilt_deg: float | None = None) -> np.ndarray:
    """Return the (3,) unit up vector in camera axes, without using labels. `tilt_deg` is an initial guess.

    A room's three axes fit its normals almost equally well, so by default the search starts from several
    tilts.
    """
    starts = np.array(
        [compute_up_vector(tilt) for tilt in (_START_TILTS_DEG if tilt_deg is None else [tilt_deg])]
    )
    if not len(tiles.normals):
        return starts[0]
    normals, flat_count = tiles.normals * tiles.is_flat[:, None], tiles.is_flat.sum()
    ups = refine_up_vector(normals, starts)
    best_up = ups.take(_compute_up_costs(normals, flat_count, ups).argmin(axis=0), axis=0)
    return np.where(flat_count < MIN_FLAT_TILES, starts[0], best_up)


def _compute_up_costs(normals: np.ndarray, flat_count: np.ndarray, ups: np.ndarray) -> np.ndarray:
    """Return (K,) costs of the (K, 3) `ups`, which penalise sloping surfaces, roll and steep tilt."""
    alignment = abs(ups @ normals.T)
    sloping_fraction = ((alignment > 0.2) & (alignment < 0.95)).sum(axis=1) / np.maximum(flat_count, 1)
    tilt_deg = np.degrees(compute_tilt_and_roll(ups)[0])
    # Unlike the roll angle, this is stable when looking straight down.
    roll_cost = np.hypot(ups[:, 0], np.maximum(ups[:, 1], 0))
    tilt_cost = np.maximum((-tilt_deg - 5) / 15, np.clip((tilt_deg - 40) / 30, 0, 1))
    return 8 * sloping_fraction + 8 * roll_cost + tilt_cost


def _split_into_tiles(image: np.ndarray, tile_size: int) -> np.ndarray:
    """Split a (H, W) `image` into (T, tile_size * tile_size) tiles, dropping partial ones."""
    rows, columns = image.shape[0] // tile_size, image.shape[1] // tile_size
    tiled = image[: rows * tile_size, : columns * tile_size].reshape(rows, tile_size, columns, tile_size)
    return tiled.swapaxes(1, 2).reshape(rows * columns, tile_size * tile_size)


def _fit_tile_planes(
    depth_m: np.ndarray, x: np.ndarray, y: np.ndarray, tile_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return (T, 3) unit normals that face the camera, and (T,) whether each tile is flat with few holes.

    Each plane is 1 / z = a x + b y + c over the ray slopes `x` (W,) and `y` (H,); its normal is -(a, b, c).
    """
    z = _split_into_tiles(depth_m, tile_size)
    is_valid = z > 0
    inverse_depth = is_valid / np.maximum(z, 1e-6).astype(np.float64)
    if not len(z):
        return np.empty((0, 3)), np.empty(0, dtype=bool)
    # Slopes are relative to each tile's first pixel, so that all tiles share one design matrix.
    basis = np.column_stack(
        [
            np.tile(x[:tile_size] - x[0], tile_size),
            np.repeat(y[:tile_size] - y[0], tile_size),
            np.ones(tile_size**2),
        ]
    )
    moments = (is_valid @ (basis[:, :, None] * basis[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
    planes = _solve_linear_systems(moments + 1e-12 * np.eye(3), inverse_depth @ basis)
    squared_error = ((planes @ basis.T - inverse_depth) ** 2 * is_valid).sum(axis=1)
    is_flat = (is_valid.mean(axis=1) >= 0.5) & (
        squared_error < _MAX_PLANE_ERROR**2 * (inverse_depth**2).sum(axis=1)
    )
    first_x, first_y = np.meshgrid(
        x[: len(x) - tile_size + 1 : tile_size], y[: len(y) - tile_size + 1 : tile_size]
    )
    a, b, c = planes.T
    planes = np.stack([a, b, c - a * first_x.ravel() - b * first_y.ravel()], axis=1)
    return -normalise_vectors(planes), is_flat


def _solve_linear_systems(matrices: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Solve (T, 3, 3) positive definite `matrices` for (T, 3) `targets` by Cramer's rule."""
    cofactors = np.cross(matrices.take([1, 2, 0], axis=1), matrices.take([2, 0, 1], axis=1))
    determinants = (matrices[:, 0] * cofactors[:, 0]).sum(axis=1, keepdims=True)
    return (cofactors @ targets[..., None])[..., 0] / np.maximum(determinants, 1e-40)


def normalise_vectors(vectors: np.ndarray) -> np.ndarray:
    """Return (..., 3) `vectors` with length 1. A zero vector stays zero."""
    return vectors / np.maximum(np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)), 1e-12)


def refine_up_vector(normals: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Return the (..., 3) directions near `up` most nearly parallel or perpendicular to `normals`.

    `normals` is (T, 3), with unit vectors, and zero vectors that are ignored.
    """
    scaled_normals = normals.T / np.maximum((normals * normals).sum(), 1)
    for tolerance in np.radians(_TOLERANCES_DEG):
        alignment = abs(up[..., None, :] @ normals.T)
        sign = (alignment > np.cos(tolerance)) * 1.0 - (alignment < np.sin(tolerance))
        # Regularise towards the previous estimate, since a single wall does not determine the direction.
        gain = (scaled_normals * sign) @ normals + 0.02 * up[..., None] * up[..., None, :]
        up = normalise_vectors((_compute_dominant_projection(gain + np.eye(3)) @ up[..., None])[..., 0])
    return up


def _compute_dominant_projection(matrices: np.ndarray) -> np.ndarray:
    """Return the projections onto the dominant eigenvectors of (..., 3, 3) positive semidefinite `matrices`.

    A high power of a matrix tends to that projection. ONNX has no eigendecomposition.
    """
    for _ in range(3):
        matrices = np.linalg.matrix_power(matrices, 128)  # the largest eigenvalue is from 1/3 to about 2
        matrices = matrices / (matrices * np.eye(3)).sum(axis=(-2, -1), keepdims=True)
    return matrices
