"""Estimation of the usual tilt of a set of frames.

In a single depth image, a floor seen from above can equal a wall seen from the front. The set's tilt resolves
this ambiguity in the frames that have no labels, or show no floor.
"""

from collections.abc import Sequence

import numpy as np

from viewsel.camera import compute_tilt_and_roll
from viewsel.frames.gravity import MIN_FLAT_TILES, TilePlanes, estimate_up_vector
from viewsel.frames.reader import StoredFrame
from viewsel.frames.sample import FrameSample, read_sample
from viewsel.frames.spec import DatasetSpec

_LEVEL_TILTS_DEG = (-20, 35)  # in this range, `estimate_up_vector` needs no initial guess
_MAX_DEVIATION_DEG = 30  # the search for the up vector converges from this distance
_MIN_FLOOR_FRAME_FRACTION = 0.1  # of the labelled frames
_MIN_FLOOR_FRAME_COUNT = 3  # fewer labelled frames do not represent the unlabelled ones
_MIN_AGREEMENT, _MIN_AGREEMENT_WITHOUT_LABELS = 0.9, 0.6  # fractions of the frames that have an estimate


def estimate_usual_tilt(spec: DatasetSpec, frames: Sequence[StoredFrame]) -> float | None:
    """Return the `tilt_deg` for `estimate_geometry` that suits `frames`. See `estimate_sample_tilt`."""
    return estimate_sample_tilt(read_sample(spec, frames)) if spec.depth else None


def estimate_sample_tilt(sample: FrameSample) -> float | None:
    """Return the median tilt, in whole degrees, of a camera that consistently looks steeply down or up.

    Return None if the camera is roughly level, if its tilt varies widely, or if there is no depth.
    """
    ups = [floor.normal for floor in sample.floors if floor and floor.is_boundary]
    min_count, min_agreement = _MIN_FLOOR_FRAME_FRACTION * sample.has_label.sum(), _MIN_AGREEMENT
    if not sample.has_label.all():
        min_count = max(min_count, _MIN_FLOOR_FRAME_COUNT)
    ups += [
        -ceiling.normal
        for floor, ceiling in zip(sample.floors, sample.fit_planes(sample.get_label("ceiling")), strict=True)
        if not floor and ceiling and ceiling.is_boundary
    ]
    if len(ups) < min_count:
        all_tiles = (TilePlanes(frame.depth_m, sample.camera) for frame in sample.frames)
        ups = [estimate_up_vector(tiles) for tiles in all_tiles if tiles.is_flat.sum() >= MIN_FLAT_TILES]
        min_agreement = _MIN_AGREEMENT_WITHOUT_LABELS
    if not ups:
        return None
    tilts_deg = np.degrees(compute_tilt_and_roll(np.array(ups))[0])
    median_deg = float(np.median(tilts_deg))
    is_consistent = np.mean(abs(tilts_deg - median_deg) < _MAX_DEVIATION_DEG) >= min_agreement
    is_level = _LEVEL_TILTS_DEG[0] <= median_deg <= _LEVEL_TILTS_DEG[1]
    return float(round(median_deg)) if is_consistent and not is_level else None
