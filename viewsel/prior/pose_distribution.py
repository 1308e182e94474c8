"""The distribution of camera heights above the floor, tilts and rolls."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator

from viewsel.camera import compute_tilt_and_roll, make_poses
from viewsel.given_fields import track_given_fields
from viewsel.settings import Range, settings, to_range

CEILING_CLEARANCE_M = 0.21  # distance of a mounted camera below a low ceiling
HANDHELD_HEIGHT_M, HANDHELD_TILT_DEG = (0.8, 1.7), (0, 30)  # assumed where the examples show no pose
_MOUNTED_HEIGHT_M = 2.1  # cameras above this height count as mounted, and are lowered under a low ceiling


def _make_bounds_validator(low: float, high: float) -> AfterValidator:
    def check_bounds(value_range: tuple[float, float]) -> tuple[float, float]:
        if not (low <= value_range[0] and value_range[1] <= high):
            raise ValueError(f"expected values from {low:g} to {high:g}")
        return value_range

    return AfterValidator(check_bounds)


@track_given_fields
@settings
class Pose:
    """User-specified camera ranges. Each is a range or one number; None uses the examples' values."""

    height_m: Annotated[Range, BeforeValidator(to_range), _make_bounds_validator(0.01, 20)] | None = None
    tilt_deg: Annotated[Range, BeforeValidator(to_range), _make_bounds_validator(-90, 90)] | None = None
    roll_deg: Annotated[Range, BeforeValidator(to_range), _make_bounds_validator(-180, 180)] | None = None


@dataclass(frozen=True, eq=False)
class PoseDistribution:
    """The camera poses of F frames, with NaN for unknown values. Ranges in `overrides` take precedence."""

    height_m: np.ndarray  # (F,)
    tilt_deg: np.ndarray  # (F,)
    roll_deg: np.ndarray  # (F,)
    overrides: Pose = Pose()  # noqa: RUF009
    inferred: bool = False  # whether the heights were calibrated by comparing renders with the examples

    @cached_property
    def has_height(self) -> bool:
        return bool(self.overrides.height_m or np.isfinite(self.height_m).any())

    @property
    def has_tilt(self) -> bool:
        return bool(self.overrides.tilt_deg or np.isfinite(self.tilt_deg).any())

    @cached_property
    def _median_height_m(self) -> float:
        return float(np.nanmedian(self.height_m))

    @cached_property
    def _filled_roll_deg(self) -> np.ndarray:
        return np.nan_to_num(self.roll_deg)

    @cached_property
    def low_height_m(self) -> float:
        """The 10th percentile of the heights or the lower bound of the override; infinite if unknown."""
        if self.overrides.height_m:
            return self.overrides.height_m[0]
        return float(np.nanquantile(self.height_m, 0.1)) if self.has_height else np.inf

    def sample_angles(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Sample (count,) tilts and rolls in radians. Each pair comes from one frame."""
        return self._sample_frame_angles(
            _sample_finite_indices(self.tilt_deg, count, rng), np.float32(0), rng
        )

    def sample(
        self, count: int, rng: np.random.Generator, ceiling_m: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sample (count,) heights in metres, and tilts and rolls in radians, from the frames, with jitter.

        A frame whose height is unknown uses the height of another frame.
        """
        frame_indices = _sample_finite_indices(self.tilt_deg, count, rng)
        if self.overrides.height_m:
            height_m = rng.uniform(self.overrides.height_m[0], self.overrides.height_m[1], count)
        else:
            is_mounted = self.has_height and self._median_height_m > min(
                _MOUNTED_HEIGHT_M, ceiling_m - CEILING_CLEARANCE_M
            )
            heights = np.where(is_mounted | (self.height_m < ceiling_m), self.height_m, np.nan)
            fallback_heights = (
                heights[_sample_finite_indices(heights, count, rng)]
                if self.has_height
                else rng.uniform(0, ceiling_m, count)
            )
            height_m = np.where(
                np.isfinite(heights[frame_indices]), heights[frame_indices], fallback_heights
            ) * rng.normal(1, 0.03, count)
            height_m = np.minimum(height_m, ceiling_m - CEILING_CLEARANCE_M) if is_mounted else height_m
        return height_m, *self._sample_frame_angles(frame_indices, rng.normal(0, 1.5, count), rng)

    def perturb_poses(self, cam_to_world: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
        """Return `cam_to_world` (N, 4, 4) with random offsets of about 0.3 m and 8 degrees times `scale`.

        The height and the tilt are unchanged if `overrides` sets them.
        """
        x, y, z, yaw, tilt = rng.normal(0, scale, (5, len(cam_to_world)))
        offset_m = np.column_stack([0.3 * x, 0.3 * y, 0.15 * z * (self.overrides.height_m is None)])
        old_tilt, roll = compute_tilt_and_roll(cam_to_world[:, 2, :3])
        level_right = (
            np.cos(roll)[:, None] * cam_to_world[:, :3, 0] - np.sin(roll)[:, None] * cam_to_world[:, :3, 1]
        )
        heading = np.arctan2(level_right[:, 0], -level_right[:, 1]) + np.radians(8) * yaw
        return make_poses(
            cam_to_world[:, :3, 3] + offset_m,
            heading,
            old_tilt + np.radians(3) * tilt * (self.overrides.tilt_deg is None),
            roll,
        )

    def _sample_frame_angles(
        self, frame_indices: np.ndarray, jitter_deg: Any, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        measured = (
            self.tilt_deg[frame_indices] + jitter_deg,
            self._filled_roll_deg[frame_indices].astype(jitter_deg.dtype),
        )
        tilt, roll = (
            np.radians(rng.uniform(override[0], override[1], len(frame_indices)) if override else values)
            for override, values in zip(
                (self.overrides.tilt_deg, self.overrides.roll_deg), measured, strict=True
            )
        )
        return tilt, roll


def _sample_finite_indices(values: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Sample `count` indices of finite `values`, or of all values if none is finite."""
    indices = np.flatnonzero(np.isfinite(values) | ~np.isfinite(values).any())
    return indices[rng.integers(len(indices), size=count)]
