"""Checks that ids and depths were not normalised frame by frame, as some export scripts do."""

import numpy as np

from viewsel.errors import UserError, format_setting
from viewsel.frames.sample import FrameSample

_MIN_DISTINCT_CLASS_COUNTS = 5  # with fewer, classes may just be listed from common to rare
_MIN_FRAME_COUNT = 6
_PEAK_TOLERANCE = 3e-4  # relative; NYUDv2's in-painted depth reaches its range limit within 1e-3
_NEAR_PEAK = 0.98
_MAX_HOLE_FRACTION = 0.02
_MAX_NEAR_PEAK_FRACTION = 0.1  # of a frame's pixels
_MIN_PEAK_SPREAD = 0.1  # standard deviation of the peak's position, as a fraction of the image's side


def check_shared_ids(sample: FrameSample) -> None:
    """Reject labels that number the classes of each frame from 1, whichever classes those are."""
    class_counts = {len(extremes.labels) for extremes in sample.extremes}
    is_consecutive = all(
        extremes.labels.max(initial=0) == len(extremes.labels) for extremes in sample.extremes
    )
    if is_consecutive and len(class_counts) >= _MIN_DISTINCT_CLASS_COUNTS:
        raise UserError(
            f"the ids are consecutive in {sample.format_frames(np.ones(len(sample.frames), bool), 'label')}, "
            "so they are probably instance ids, or were numbered per frame; "
            f"use the ids of {format_setting('examples.classes')} in all frames"
        )


def check_shared_depth_scale(sample: FrameSample) -> None:
    """Reject depth that was scaled so that every frame has the same maximum.

    Real sets can share a maximum too. A range limit then leaves holes or many equal pixels, and a fixed
    camera or mount has its maximum at one position or in one row.
    """
    if len(sample.frames) < _MIN_FRAME_COUNT:
        return
    peaks_m = np.array([extremes.peak_m for extremes in sample.extremes])
    usual_peak_m = float(np.median(peaks_m))
    is_equal = abs(peaks_m - usual_peak_m) < _PEAK_TOLERANCE * usual_peak_m
    if not is_equal.all():
        return
    depths_m = np.array([frame.depth_m for frame in sample.frames])
    near_peak_fractions = (depths_m > _NEAR_PEAK * usual_peak_m).mean(axis=(1, 2))
    positions = np.array([extremes.peak_position for extremes in sample.extremes])
    if (
        np.mean(depths_m == 0) < _MAX_HOLE_FRACTION
        and np.median(near_peak_fractions) < _MAX_NEAR_PEAK_FRACTION
        and positions.std(axis=0).min() > _MIN_PEAK_SPREAD
    ):
        raise UserError(
            f"the largest depth is {usual_peak_m:.3g} m in {sample.format_frames(is_equal, 'depth')}, "
            "so depth was probably normalised per frame; save it with one scale for all frames, "
            f"or set {format_setting('examples.use_depth=false')}"
        )
