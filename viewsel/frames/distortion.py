"""Lens distortion: the models, and the pixel maps between a raw image and its undistorted copy.

Both images have the same size. The undistorted one has a pinhole camera that contains the raw image, as with
OpenCV's `alpha=1`. The centre of the top left pixel is (0, 0).
"""

import functools
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.polynomial.polynomial import polyval

from viewsel.camera import Intrinsics
from viewsel.errors import UserError
from viewsel.settings import settings

type DistortionModel = Literal["brown_conrady", "modified_brown_conrady", "equidistant"]

_COEFFICIENT_COUNTS = {"brown_conrady": (4, 5, 8), "modified_brown_conrady": (4, 5), "equidistant": (4,)}
MAX_FOV_DEG = 120  # along the longer side; a wider pinhole image has too few pixels at its centre
_MIN_SCALE = 0.5  # of the undistorted image's range of slopes, relative to the raw camera's
_BORDER_SAMPLE_COUNT = 65  # per side
_RADIUS_SAMPLE_COUNT = 4096
_TANGENTIAL_ITERATIONS = 6


@settings
class Distortion:
    """A lens model, which maps ray slopes (x / z, y / z) to distorted ones at any image size.

    `brown_conrady` is OpenCV's model, with k1, k2, p1, p2[, k3[, k4, k5, k6]]. `modified_brown_conrady` is
    RealSense's, which computes the tangential term from the radially distorted point. `equidistant` is
    OpenCV's fisheye model (Kannala-Brandt), with k1 to k4.
    """

    model: DistortionModel
    coefficients: tuple[float, ...]
    raw_camera: Intrinsics | None = None  # of the raw image; None: the camera that accompanies this object

    def __post_init__(self) -> None:
        if len(self.coefficients) not in (counts := _COEFFICIENT_COUNTS[self.model]):
            raise ValueError(
                f"{self.model} has {' or '.join(map(str, counts))} coefficients, not {len(self.coefficients)}"
            )

    def get_raw_camera(self, camera: Intrinsics) -> Intrinsics:
        """Return the intrinsics of the raw image, at the size of `camera`."""
        return (self.raw_camera or camera).scale_to_size(camera.width, camera.height)

    def compute_radial_scale(self, radius: np.ndarray) -> np.ndarray:
        """Return the distorted radius divided by `radius`, the length of a ray slope."""
        if self.model == "equidistant":
            radius = np.maximum(radius, 1e-9)
            angle = np.arctan(radius)
            return angle / radius * polyval(angle**2, (1, *self.coefficients))
        k1, k2, _, _, k3, *denominator = (*self.coefficients, 0)
        return polyval(radius**2, (1, k1, k2, k3)) / polyval(radius**2, (1, *denominator))

    def compute_tangential_offset(self, slopes: np.ndarray) -> np.ndarray:
        """Return the tangential term at `slopes`. Both are complex arrays of x + iy."""
        if self.model == "equidistant":
            return np.zeros_like(slopes)
        radius, (p1, p2) = np.abs(slopes), self.coefficients[2:4]
        if self.model == "modified_brown_conrady":
            slopes = slopes * self.compute_radial_scale(radius)
        return 2 * slopes * (p2 * slopes.real + p1 * slopes.imag) + complex(p2, p1) * radius**2


@functools.lru_cache(maxsize=4)
def fit_pinhole_camera(
    camera: Intrinsics, distortion: Distortion | None
) -> tuple[Intrinsics, Distortion | None]:
    """Return the camera of the undistorted image, and `distortion` with its `raw_camera`.

    That camera has the raw camera's size and pixel shape, and contains its image up to `MAX_FOV_DEG`.
    """
    if not distortion:
        return camera, None
    raw = distortion.get_raw_camera(camera)
    size, focal_lengths = np.array([raw.width, raw.height]), np.array([raw.fx, raw.fy])
    spans = size / focal_lengths
    max_scale = max(1, 2 * np.tan(np.radians(MAX_FOV_DEG / 2)) / spans.max())
    corners = (
        np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) * size - 0.5 - (raw.cx, raw.cy)
    ) / focal_lengths
    border = np.linspace(corners[:-1], corners[1:], _BORDER_SAMPLE_COUNT).reshape(-1, 2)
    limits = max_scale * np.abs(corners).max(axis=0)
    slopes = _undistort_slopes(border @ (1, 1j), distortion, np.hypot(*limits))[0]
    points = np.clip(np.stack([slopes.real, slopes.imag], axis=-1), -limits, limits)
    if not (scale := min(max_scale, (np.ptp(points, axis=0) / spans).max())) >= _MIN_SCALE:
        raise UserError(
            f"the distortion coefficients {list(distortion.coefficients)} are invalid for most of the image; "
            "check their order and model, or calibrate the camera again"
        )
    fx, fy = (focal_lengths / scale).tolist()
    cx, cy = ((size - 1) / 2 - (points.min(axis=0) + points.max(axis=0)) / 2 * (fx, fy)).tolist()
    return Intrinsics(raw.width, raw.height, fx, fy, cx, cy), replace(distortion, raw_camera=raw)


@functools.lru_cache(maxsize=4)
def compute_undistortion_map(camera: Intrinsics, distortion: Distortion) -> np.ndarray:
    """Return, for each pixel of the pinhole `camera`, its (x, y) source in the raw image: (H, W, 2) float32.

    Sources can lie outside the image. The array is cached and read-only. For another image size, pass
    `camera.scale_to_size(width, height)`.
    """
    slopes, raw = _compute_slopes(camera), distortion.get_raw_camera(camera)
    radii = np.abs(slopes)
    distorted = slopes * distortion.compute_radial_scale(radii) + distortion.compute_tangential_offset(slopes)
    is_valid = radii <= _tabulate_radii(distortion, 1.01 * radii.max())[0][-1]
    return _to_pixel_map(np.where(is_valid, distorted, _move_outside(slopes, raw)), raw)


@functools.lru_cache(maxsize=4)
def compute_distortion_map(camera: Intrinsics, distortion: Distortion) -> np.ndarray:
    """Return, for each raw pixel, its (x, y) source in the image of the pinhole `camera`: (H, W, 2) float32.

    This inverts `compute_undistortion_map`. Sources are finite, but can lie outside the image.
    """
    targets = _compute_slopes(distortion.get_raw_camera(camera))
    slopes, is_valid = _undistort_slopes(targets, distortion, _compute_outer_radius(camera))
    return _to_pixel_map(np.where(is_valid, slopes, _move_outside(targets, camera)), camera)


def _undistort_slopes(
    targets: np.ndarray, distortion: Distortion, max_radius: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the complex slopes that `distortion` maps to `targets`, and whether each exists.

    A slope that does not exist within `max_radius` gets the largest valid radius.
    """
    radii, distorted_radii = _tabulate_radii(distortion, max_radius)
    offsets = np.zeros_like(targets)
    for _ in range(_TANGENTIAL_ITERATIONS):
        lengths = np.maximum(np.abs(radial_targets := targets - offsets), 1e-12)
        slopes = radial_targets * (np.interp(lengths, distorted_radii, radii) / lengths)
        if not (offsets := distortion.compute_tangential_offset(slopes)).any():
            break
    return slopes, lengths <= distorted_radii[-1]


def _tabulate_radii(distortion: Distortion, max_radius: float) -> tuple[np.ndarray, np.ndarray]:
    """Return increasing radii of slopes up to `max_radius`, and their distorted radii.

    A polynomial folds back beyond the calibrated field of view, so the table ends where it stops increasing.
    """
    radii = np.tan(np.linspace(0, np.arctan(max_radius), _RADIUS_SAMPLE_COUNT))
    distorted_radii = radii * distortion.compute_radial_scale(radii)
    count = 1 + int(np.argmin(np.r_[np.diff(distorted_radii) > 0, False]))
    return radii[:count], distorted_radii[:count]


def _compute_outer_radius(camera: Intrinsics) -> float:
    """Return the radius of a slope that is at least one pixel outside the image of `camera`."""
    x, y = (np.abs(slopes).max() for slopes in camera.compute_ray_slopes())
    return float(np.hypot(x + 2 / camera.fx, y + 2 / camera.fy))


def _move_outside(slopes: np.ndarray, camera: Intrinsics) -> np.ndarray:
    """Return complex slopes with the directions of `slopes` that lie outside the image of `camera`."""
    return slopes * (_compute_outer_radius(camera) / np.maximum(np.abs(slopes), 1e-12))


def _compute_slopes(camera: Intrinsics) -> np.ndarray:
    """Return the (H, W) complex ray slopes x + iy of the pixel centres."""
    x, y = camera.compute_ray_slopes()
    return x[None, :] + 1j * y[:, None]


def _to_pixel_map(slopes: np.ndarray, camera: Intrinsics) -> np.ndarray:
    pixels = np.stack(
        [slopes.real * camera.fx + camera.cx, slopes.imag * camera.fy + camera.cy], axis=-1, dtype=np.float32
    )
    pixels.flags.writeable = False
    return pixels
