"""Simulation of a structured-light depth sensor.

No pixel moves, so depth stays aligned with the labels. Random fields are defined in normalised image
coordinates, so one seed gives the same pattern at every resolution.
"""

from collections.abc import Sequence
from typing import Annotated, Protocol

import numpy as np
from pydantic import Field, NonNegativeFloat

from viewsel.camera import Intrinsics
from viewsel.errors import UserError
from viewsel.frames.normals import sanitize_depth
from viewsel.jit import leaf_kernel
from viewsel.settings import Fraction, Range, settings

# left, top, right and bottom, as fractions of the image size
Margins = tuple[Fraction, Fraction, Fraction, Fraction]

_NOISE_CELLS = 160  # random-field cells along the image's longer side; Kinect noise spans 4 pixels of 640
_PATCH_SIGMA_CELLS = 3.5
_THRESHOLD_SAMPLES = 20_000  # pixels sampled to find the threshold for a frame's hole rate
# Each pixel has a dropout score, and becomes a hole if the score exceeds 1. These constants set the scores of
# the different causes.
_INVALID_SCORE, _SHADOW_SCORE = np.float32(100), np.float32(2)
_COSINE_WEIGHT, _PATCH_WEIGHT, _NOISE_WEIGHT = np.float32(4), np.float32(0.4), np.float32(0.08)


@settings
class Sensor:
    """Parameters of a structured-light sensor. The defaults are those of the first Kinect."""

    range_m: Range = (0.5, 7.0)
    # distance to the projector, which is on the right, so shadows fall to the left
    baseline_m: NonNegativeFloat = 0.075
    grazing_deg: Annotated[float, Field(gt=0, le=90)] = 80  # larger angles of incidence become holes
    # quantisation step of 1 / z: 1/8 pixel of disparity at a focal length of 580
    step_per_m: NonNegativeFloat = 0.00287
    noise_per_m: NonNegativeFloat = 0.001  # standard deviation of 1 / z, before quantisation
    patches: Fraction = 0.02  # fraction of the image in random holes, as on dark or specular surfaces
    margins: Margins = (0, 0, 0, 0)  # image borders without depth
    # If set, shadows, grazing-angle holes and patches grow or shrink to reach this fraction of the pixels.
    hole_rate: Fraction | None = None


KINECT = Sensor()


@settings
class Coverage:
    """The depth range, hole rate and invalid margins of a set of frames."""

    range_m: Range
    hole_rate: Fraction  # fraction of all pixels without depth
    too_far: Fraction = 0  # the part of `hole_rate` attributed to surfaces beyond `range_m`
    margins: Margins = (0, 0, 0, 0)


class HasCoverage(Protocol):
    """The attributes of `Prior` that `fit_sensor` reads. Importing `Prior` here would be circular."""

    @property
    def coverage(self) -> Coverage | None: ...

    @property
    def counts(self) -> np.ndarray: ...


def fit_sensor(prior: HasCoverage) -> Sensor:
    """Return a Kinect with the depth range, hole rate and invalid margins of the examples in `prior`.

    This is the sensor of a stored prior that has no `depth_profile`.
    """
    coverage = prior.coverage
    if not prior.counts.any() or (coverage and coverage.hole_rate == 1):
        raise UserError(
            "render.sensor=fit needs examples with depth, and these have none; "
            "add a depth/ directory, or set render.sensor=kinect"
        )
    if coverage is None:
        raise UserError(
            "render.sensor=fit needs the examples' range and hole rate, which this prior does not store; "
            "fit it again with `viewsel prior`, or set render.sensor=kinect"
        )
    # Out-of-range pixels are holes whatever the target rate, so the full `hole_rate` gives too many holes.
    # Subtracting all of `too_far` gives too few, because views are chosen at the examples' depths.
    hole_rate = coverage.hole_rate - coverage.too_far / 2
    return Sensor(range_m=coverage.range_m, margins=coverage.margins, hole_rate=hole_rate)


def simulate_sensor(
    depth_m: np.ndarray, normal: np.ndarray, camera: Intrinsics, sensor: Sensor, rng: np.random.Generator
) -> np.ndarray:
    """Return (H, W) float32 measured z in metres, with 0 in holes.

    `depth_m` is the exact (H, W) z, and `normal` contains (H, W, 3) unit normals in camera axes.
    """
    depth_m = sanitize_depth(depth_m, camera)
    if normal.shape != (*depth_m.shape, 3):
        raise UserError(
            f"normals have the shape {normal.shape}; expected {(*depth_m.shape, 3)} to match depth_m"
        )
    noise, patch_scores = _sample_random_fields(camera, sensor.patches, rng)
    x, y = (slopes.astype(np.float32) for slopes in camera.compute_ray_slopes())
    measured, dropout_scores = np.empty_like(depth_m), patch_scores
    normal_rows = np.ascontiguousarray(normal, np.float32).reshape(camera.height, -1)
    _score_grazing_angles(
        normal_rows, x, y, np.float32(np.cos(np.radians(sensor.grazing_deg))), noise, dropout_scores
    )
    _score_shadows(
        depth_m, x, np.float32(sensor.baseline_m), np.float32(0.5 / camera.fx), noise, dropout_scores
    )
    parameters = np.array([*sensor.range_m, sensor.step_per_m, sensor.noise_per_m], np.float32)
    _quantise_depth(depth_m.ravel(), noise.ravel(), parameters, measured.ravel(), dropout_scores.ravel())
    dropout_scores[~make_interior_mask(depth_m.shape, sensor.margins)] = _INVALID_SCORE
    measured *= dropout_scores <= _compute_dropout_threshold(dropout_scores, sensor.hole_rate)
    return measured


def make_interior_mask(shape: tuple[int, ...], margins: Sequence[float]) -> np.ndarray:
    """Return (H, W) bool: the pixels of an image of `shape` that are not in its `margins`."""
    left, top, right, bottom = np.rint(np.multiply(margins, shape[::-1] * 2)).astype(int)
    mask = np.zeros(shape, bool)
    mask[top : shape[0] - bottom, left : shape[1] - right] = True
    return mask


def _compute_dropout_threshold(dropout_scores: np.ndarray, hole_rate: float | None) -> float:
    """Return the highest dropout score that is still measured.

    Pixels that are out of range or in a margin are always above it.
    """
    if hole_rate is None:
        return 1
    if hole_rate == 0:
        return float(_INVALID_SCORE) - 1
    step = max(1, int(np.sqrt(dropout_scores.size / _THRESHOLD_SAMPLES)))
    return min(
        float(np.quantile(dropout_scores[step // 2 :: step, step // 2 :: step], 1 - hole_rate)),
        float(_INVALID_SCORE) - 1,
    )


def _sample_random_fields(
    camera: Intrinsics, patch_fraction: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return two (H, W) float32 fields: fine noise with unit standard deviation, and dropout scores.

    The scores exceed 1 in `patch_fraction` of the image.
    """
    from scipy.ndimage import gaussian_filter

    longer_side = max(camera.width, camera.height)
    cells = [max(2, round(_NOISE_CELLS * side / longer_side)) + 1 for side in (camera.height, camera.width)]
    fine, coarse = rng.standard_normal((2, *cells), np.float32)
    coarse = gaussian_filter(coarse, _PATCH_SIGMA_CELLS, mode="wrap", truncate=3)
    coarse = coarse / coarse.std() + 0.15 * fine
    dropout_scores = 1 + _PATCH_WEIGHT * (coarse - np.quantile(coarse, 1 - patch_fraction))
    # Bilinear interpolation reduces the standard deviation of independent values to two thirds.
    return _upsample_grid(1.5 * fine, camera), _upsample_grid(dropout_scores, camera)


def _upsample_grid(grid: np.ndarray, camera: Intrinsics) -> np.ndarray:
    """Interpolate `grid`, whose corners are the image's, at the pixel centres. Returns (H, W) float32."""
    for size in (camera.width, camera.height):
        grid = np.ascontiguousarray(grid.T, np.float32)
        out = np.empty((size, grid.shape[1]), np.float32)
        _interpolate_rows(grid, out)
        grid = out
    return grid


@leaf_kernel
def _interpolate_rows(grid: np.ndarray, out: np.ndarray) -> None:
    for v in range(len(out)):
        position = (v + 0.5) * (len(grid) - 1) / len(out)
        above = grid[int(position)]
        below = grid[int(position) + 1]
        weight = np.float32(position - int(position))
        for u in range(out.shape[1]):
            out[v, u] = above[u] + weight * (below[u] - above[u])


@leaf_kernel
def _score_grazing_angles(
    normal: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    min_cosine: np.float32,
    noise: np.ndarray,
    dropout_scores: np.ndarray,
) -> None:
    """Raise `dropout_scores` at grazing angles.

    These are where the cosine between the ray and `normal` (H, W * 3) is near or below `min_cosine`.
    """
    one = np.float32(1)
    for v in range(len(y)):
        n, slope = normal[v], y[v]
        for u in range(len(x)):
            dot_product = n[3 * u] * x[u] + n[3 * u + 1] * slope + n[3 * u + 2]
            cosine = abs(dot_product) / np.sqrt(x[u] * x[u] + slope * slope + one)
            dropout_scores[v, u] = max(
                dropout_scores[v, u],
                one + _COSINE_WEIGHT * (min_cosine - cosine) + _NOISE_WEIGHT * noise[v, u],
            )


@leaf_kernel
def _score_shadows(
    depth_m: np.ndarray,
    x: np.ndarray,
    baseline_m: np.float32,
    half_pixel: np.float32,
    noise: np.ndarray,
    dropout_scores: np.ndarray,
) -> None:
    """Raise `dropout_scores` where a surface further to the right blocks the projector's ray."""
    for v in range(depth_m.shape[0]):
        min_slope = np.float32(1e30)
        for u in range(len(x) - 1, -1, -1):
            if depth_m[v, u] > 0:
                slope = x[u] - baseline_m / depth_m[v, u]
                if slope > min_slope:
                    dropout_scores[v, u] = _SHADOW_SCORE + _NOISE_WEIGHT * noise[v, u]
                min_slope = min(min_slope, slope - half_pixel)


@leaf_kernel
def _quantise_depth(
    depth_m: np.ndarray,
    noise: np.ndarray,
    parameters: np.ndarray,
    measured: np.ndarray,
    dropout_scores: np.ndarray,
) -> None:
    """Add noise to the inverse depth of N pixels, quantise it, and invalidate the pixels out of range."""
    near_m, far_m, step, noise_std = parameters[0], parameters[1], parameters[2], parameters[3]
    one, epsilon = np.float32(1), np.float32(1e-9)
    for i in range(len(depth_m)):
        inverse_depth = one / max(depth_m[i], epsilon) + noise_std * noise[i]
        quantised = np.rint(inverse_depth / max(step, epsilon)) * step if step > 0 else inverse_depth
        z = one / max(quantised, epsilon)
        measured[i] = z
        dropout_scores[i] = (
            dropout_scores[i] if (depth_m[i] > 0) & (z >= near_m) & (z <= far_m) else _INVALID_SCORE
        )
