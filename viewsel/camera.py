"""Pinhole cameras with OpenCV axes (x right, y down, z forward), in a world with +Z up."""

from dataclasses import astuple
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from viewsel.settings import settings

MAX_IMAGE_SIDE = 8192
ImageSide = Annotated[int, Field(ge=1, le=MAX_IMAGE_SIDE)]
_MAX_CENTRE_OFFSET = 0.12  # of the principal point, as a fraction of the image's side


@settings
class Intrinsics:
    """Camera intrinsics in pixels. The centre of the top left pixel is (0, 0)."""

    width: ImageSide
    height: ImageSide
    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float

    @property
    def is_cropped(self) -> bool:
        """Whether the principal point lies outside the image."""
        return not (0 <= self.cx <= self.width and 0 <= self.cy <= self.height)

    @property
    def has_central_principal_point(self) -> bool:
        return all(
            abs(centre + 0.5 - side / 2) <= _MAX_CENTRE_OFFSET * side + 1
            for centre, side in ((self.cx, self.width), (self.cy, self.height))
        )

    def is_close(self, other: Intrinsics) -> bool:
        """Return whether `other`, scaled to this image size, has the same intrinsics within 1%."""
        return np.allclose(astuple(self), astuple(other.scale_to_size(self.width, self.height)), rtol=0.01)

    def scale_to_size(self, width: int | None = None, height: int | None = None) -> Intrinsics:
        """Return intrinsics with the same field of view at another image size.

        If only one of `width` and `height` is given, the other preserves the aspect ratio.
        """
        if width is None:
            width = self.width if height is None else max(1, round(self.width * height / self.height))
        if height is None:
            height = max(1, round(self.height * width / self.width))
        if (width, height) == (self.width, self.height):
            return self
        scale_x, scale_y = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * scale_x - 0.5, (self.cy + 0.5) * scale_y - 0.5
        return Intrinsics(width, height, self.fx * scale_x, self.fy * scale_y, cx, cy)

    def scale_to_longer_side(self, side: int) -> Intrinsics:
        """Return intrinsics with the same field of view and aspect ratio, and `side` as the longer side."""
        return self.scale_to_size(side) if self.width >= self.height else self.scale_to_size(height=side)

    def compute_ray_slopes(self, step: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Return x / z for every `step`-th column, and y / z for every `step`-th row."""
        columns, rows = np.arange(0, self.width, step), np.arange(0, self.height, step)
        return (columns - self.cx) / self.fx, (rows - self.cy) / self.fy

    def compute_ray_directions(self) -> np.ndarray:
        """Return (H, W, 3) rays through the pixel centres, with z = 1: ray * depth is the 3D point."""
        x, y = self.compute_ray_slopes()
        return np.stack(np.broadcast_arrays(x[None, :], y[:, None], 1.0), axis=-1)


def compute_view_directions(yaw_rad: np.ndarray, tilt_rad: np.ndarray) -> np.ndarray:
    """Return (..., 3) unit view directions. Yaw rotates from +X towards +Y; positive tilt looks down."""
    cos_tilt = np.cos(tilt_rad)
    return np.stack([np.cos(yaw_rad) * cos_tilt, np.sin(yaw_rad) * cos_tilt, -np.sin(tilt_rad)], axis=-1)


def make_poses(
    eye_m: np.ndarray, yaw_rad: np.ndarray, tilt_rad: np.ndarray, roll_rad: np.ndarray
) -> np.ndarray:
    """Return (N, 4, 4) camera-to-world matrices for the (N, 3) positions `eye_m` and (N,) angles.

    Positive roll lowers the camera's right side.
    """
    forward = compute_view_directions(yaw_rad, tilt_rad)
    right = np.stack([np.sin(yaw_rad), -np.cos(yaw_rad), np.zeros_like(yaw_rad)], axis=-1)
    down = np.cross(forward, right)
    cos, sin = np.cos(roll_rad)[:, None], np.sin(roll_rad)[:, None]
    cam_to_world = np.tile(np.eye(4), (len(eye_m), 1, 1))
    cam_to_world[:, :3] = np.stack([cos * right + sin * down, cos * down - sin * right, forward, eye_m], -1)
    return cam_to_world


def looking_at(eye_m: np.ndarray, point_m: np.ndarray) -> np.ndarray:
    """Return (N, 4, 4) poses without roll that look from (N, 3) `eye_m` at (N, 3) or (3,) `point_m`."""
    x, y, z = (point_m - eye_m).T
    return make_poses(eye_m, np.arctan2(y, x), np.arctan2(-z, np.hypot(x, y)), np.zeros(len(eye_m)))


def compute_tilt_and_roll(up: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return tilt and roll in radians, as `make_poses` defines them.

    `up` has (..., 3) unit vectors: the world's up direction in camera axes.
    """
    return np.arcsin(np.clip(-up[..., 2], -1, 1)), np.arctan2(-up[..., 0], -up[..., 1])
