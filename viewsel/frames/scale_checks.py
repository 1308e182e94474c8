"""Checks that the depth unit gives plausible sizes, and is the same in all frames."""

import itertools
from dataclasses import dataclass

import numpy as np

from viewsel.camera import Intrinsics
from viewsel.classes import get_class_labels
from viewsel.errors import UserError, format_setting
from viewsel.frames.planes import Plane
from viewsel.frames.sample import FrameSample, is_widespread

_CAMERA_HEIGHTS_M = (0.02, 12.0)
_FURNITURE_CLASSES = ("chair", "table", "desk", "sofa", "bed", "counter", "toilet", "night_stand")
_FURNITURE_HEIGHTS_M = (0.2, 2.1)
_MIN_FURNITURE_FRAMES = 3
_FRAME_DEPTHS_M = (0.03, 300.0)  # no frame's median depth is outside this range
_ROOM_DEPTHS_M = (0.5, 15.0)  # the usual range of that median
_MIN_FAR_M = 0.5  # of the 95th percentile of a set's depths
_MIN_CLOSE_UP_FAR_M = 0.1  # the same for close-ups and renders
_MIN_CLOSE_UP_FRACTION = 0.7  # of a close-up's points, in one plane such as a floor or a table top
_BORDER_FRACTION = 0.08  # of the image's side
_MAX_NEAR_M = 11.0  # of their 5th percentile, if no floor gives a height
_MIN_SCALE_RATIO = 3.0
_MIN_CERTAIN_RATIO = 7.0  # a ratio that is evidence without a second measure, or from a single frame
_MIN_EXTREME_RATIO = 150.0  # a frame outside _FRAME_DEPTHS_M with a smaller ratio may be a covered lens
_MIN_SEPARATION = 5.0  # distance between two groups, in median absolute deviations


@dataclass(frozen=True)
class _Sizes:
    """Lengths in each of F frames; NaN where they cannot be measured."""

    depth_m: np.ndarray  # (F,) the median
    camera_height_m: np.ndarray  # (F,)
    furniture_height_m: np.ndarray  # (F,)


def check_scale(sample: FrameSample) -> None:
    """Reject a depth unit that differs between frames, or that gives implausible sizes."""
    assert sample.spec.depth is not None
    unit_setting = format_setting(f"examples.depth.metres_per_unit={sample.spec.depth.metres_per_unit:g}")
    sizes = _measure_sizes(sample)
    if not np.isfinite(sizes.depth_m).any():
        return
    is_other = _find_other_scale(sizes, sample.has_label, sample.is_rendered)
    if is_other is not None and not _is_second_camera(sample, sizes, is_other):
        ratio = np.nanmedian(sizes.depth_m[is_other]) / np.nanmedian(sizes.depth_m[~is_other])
        raise UserError(
            f"the depth has another scale in {sample.format_frames(is_other, 'depth')}: about "
            f"{float(f'{ratio:.2g}'):g} times that of the rest; convert all frames to the unit {unit_setting}"
        )
    if symptom := _find_unit_symptom(sample, sizes):
        raise UserError(f"with {unit_setting}, {symptom}; correct the unit")


def _measure_sizes(sample: FrameSample) -> _Sizes:
    furniture_labels = get_class_labels(_FURNITURE_CLASSES, sample.spec.classes)
    values = np.full((3, len(sample.frames)), np.nan)
    for index, (cloud, floor) in enumerate(zip(sample.clouds, sample.floors, strict=True)):
        if len(cloud.points_m):
            values[0, index] = np.median(cloud.points_m[:, 2])
        if floor and floor.is_boundary:
            values[1, index] = floor.distance_m
            is_furniture = np.isin(cloud.labels, furniture_labels[furniture_labels > 0])
            if is_furniture.mean() > 0.02:
                values[2, index] = _measure_furniture(cloud.points_m[is_furniture], floor, sample.camera)
    return _Sizes(*values)


def _measure_furniture(points_m: np.ndarray, floor: Plane, camera: Intrinsics) -> float:
    """Return the height of (N, 3) `points_m`; NaN if it is low because the image border cuts off the top."""
    heights_m = floor.compute_heights_m(points_m)
    height_m = float(np.quantile(heights_m, 0.9))
    x, y, z = points_m[heights_m >= height_m].T
    u, v = (camera.fx * x / z + camera.cx) / camera.width, (camera.fy * y / z + camera.cy) / camera.height
    is_cut_off = np.mean(np.maximum(abs(u - 0.5), abs(v - 0.5)) > 0.5 - _BORDER_FRACTION) > 0.75
    return np.nan if is_cut_off and height_m < _FURNITURE_HEIGHTS_M[0] else height_m


def _is_close_up(sample: FrameSample, mask: np.ndarray) -> bool:
    """Return whether one plane, other than a wall or a ceiling, fills most of the frames in `mask` (F,)."""
    excluded_labels = (0, sample.get_label("wall"), sample.get_label("ceiling"))
    close_up_count = 0
    for cloud, has_label in itertools.compress(zip(sample.clouds, sample.has_label, strict=True), mask):
        label = int(np.bincount(cloud.labels, minlength=1).argmax())
        if not (has_label and label in excluded_labels) and (plane := cloud.fit_plane(label)):
            close_up_count += plane.inlier_fraction * np.mean(cloud.labels == label) >= _MIN_CLOSE_UP_FRACTION
    return bool(close_up_count > np.count_nonzero(mask) / 2)


def _is_second_camera(sample: FrameSample, sizes: _Sizes, is_other: np.ndarray) -> bool:
    """Return whether, of the frames in `is_other` (F,) and the rest, only the nearer ones are close-ups."""
    is_near = is_other if _compute_log_ratio(sizes.depth_m, is_other) < 0 else ~is_other
    near_m, far_m = (np.nanmedian(sizes.depth_m[mask]) for mask in (is_near, ~is_near))
    is_plausible = near_m > _FRAME_DEPTHS_M[0] and far_m < _ROOM_DEPTHS_M[1]
    return bool(is_plausible) and _is_close_up(sample, is_near) and not _is_close_up(sample, ~is_near)


def _is_outside(values: np.ndarray | float, bounds: tuple[float, float]) -> np.ndarray:
    return np.logical_or(values < bounds[0], values > bounds[1])


def _find_unit_symptom(sample: FrameSample, sizes: _Sizes) -> str:
    near_m, far_m = np.quantile(
        np.concatenate([cloud.points_m[:, 2] for cloud in sample.clouds]), [0.05, 0.95]
    )
    # A render can have any pose that `Pose` allows.
    heights_m = (0.005, 21) if sample.is_rendered else _CAMERA_HEIGHTS_M
    if far_m < _MIN_CLOSE_UP_FAR_M or (
        far_m < _MIN_FAR_M and not (sample.is_rendered or _is_close_up(sample, np.isfinite(sizes.depth_m)))
    ):
        return f"nearly all pixels are within {far_m:.2g} m"
    camera_m, furniture_m = (
        values[np.isfinite(values)] for values in (sizes.camera_height_m, sizes.furniture_height_m)
    )
    if len(camera_m) and _is_outside(height_m := np.median(camera_m), heights_m):
        return f"the camera is {height_m:,.2f} m above the floor"
    if len(furniture_m) >= _MIN_FURNITURE_FRAMES and _is_outside(
        height_m := np.median(furniture_m), _FURNITURE_HEIGHTS_M
    ):
        return f"furniture such as chairs and tables is {height_m:.2f} m high"
    if near_m > _MAX_NEAR_M and not len(camera_m):
        return f"nearly all pixels are over {near_m:,.0f} m away"
    return ""


def _find_other_scale(sizes: _Sizes, has_label: np.ndarray, is_rendered: bool) -> np.ndarray | None:
    """Return the (F,) mask of a group of frames whose depth has another scale, or None.

    A second camera has another height, and a second building has other depths. Only another unit changes
    both by the same factor. Heights are known only in the frames that `has_label` (F,) selects.
    """
    has_depth = np.isfinite(sizes.depth_m)
    is_extreme = _is_outside(sizes.depth_m, _FRAME_DEPTHS_M)
    if 0 < is_extreme.sum() < has_depth.sum() and abs(_compute_log_ratio(sizes.depth_m, is_extreme)) > np.log(
        _MIN_EXTREME_RATIO
    ):
        return is_extreme
    is_odd = _is_outside(sizes.furniture_height_m, _FURNITURE_HEIGHTS_M)
    has_furniture = np.isfinite(sizes.furniture_height_m)
    if (
        _MIN_FURNITURE_FRAMES <= is_odd.sum() < has_furniture.sum()
        and is_widespread(is_odd, has_furniture)
        and _is_common_factor(is_odd, sizes.furniture_height_m, sizes.camera_height_m)
    ):
        return is_odd
    if np.isfinite(sizes.camera_height_m).sum() >= max(1, 0.25 * has_label.sum()):
        is_other = _find_separate_group(sizes.camera_height_m, is_rendered)
        if is_other is None and not has_label.all():
            return _find_other_depth_range(sizes, is_rendered)
        if is_other is None or not _is_common_factor(is_other, sizes.camera_height_m, sizes.depth_m):
            return None
        has_own_furniture = (is_other & has_furniture).any() and (~is_other & has_furniture).any()
        if has_own_furniture and abs(_compute_log_ratio(sizes.furniture_height_m, is_other)) < np.log(2):
            return None
        return is_other
    return _find_other_depth_range(sizes, is_rendered)


def _find_other_depth_range(sizes: _Sizes, is_rendered: bool) -> np.ndarray | None:
    """Return the (F,) mask of a group of frames whose depths alone indicate another scale, or None."""
    is_other = _find_separate_group(sizes.depth_m, is_rendered)
    if is_other is None or abs(_compute_log_ratio(sizes.depth_m, is_other)) < np.log(_MIN_CERTAIN_RATIO):
        return None
    medians_m = np.array([np.nanmedian(sizes.depth_m[mask]) for mask in (is_other, ~is_other)])
    return is_other if _is_outside(medians_m, _ROOM_DEPTHS_M).any() else None


def _compute_log_ratio(values: np.ndarray, mask: np.ndarray) -> float:
    """Return the log of the ratio of the median of `values` (F,) in `mask` to that of the rest."""
    return float(np.log(abs(np.nanmedian(values[mask]) / np.nanmedian(values[~mask]))))


def _is_common_factor(mask: np.ndarray, first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether the frames in `mask` differ from the rest by about one factor in both (F,) measures."""
    first_ratio, second_ratio = (_compute_log_ratio(values, mask) for values in (first, second))
    return abs(first_ratio - second_ratio) < 0.25 * abs(first_ratio)


def _find_separate_group(values: np.ndarray, is_rendered: bool) -> np.ndarray | None:
    """Return the (F,) mask of `values` that form a narrow group far from the median, or None."""
    logs = np.log(values)
    logs -= np.nanquantile(logs, 0.5, method="lower")
    for sign in (1, -1):
        if not (is_other := sign * logs > 0.75 * np.log(_MIN_SCALE_RATIO)).any():
            continue
        distance = abs(_compute_log_ratio(values, is_other))
        spread = max(
            np.nanmedian(abs(part - np.nanmedian(part))) for part in (logs[is_other], logs[~is_other])
        )
        min_count = 4 if is_rendered else 1 if distance > np.log(_MIN_CERTAIN_RATIO) else 2
        if is_other.sum() >= min_count and distance > max(np.log(_MIN_SCALE_RATIO), _MIN_SEPARATION * spread):
            return is_other
    return None
