"""Estimation of a camera's height, tilt and roll from one labelled depth frame."""

import numpy as np

from viewsel.camera import Intrinsics, compute_tilt_and_roll, make_poses
from viewsel.frames.gravity import MIN_FLAT_TILES, TilePlanes, compute_up_vector, refine_up_vector
from viewsel.frames.reader import Frame

_MIN_FLOOR_TILES = 8  # needed to start the search from the floor's normal
_MIN_FLOOR_FRACTION = 0.01  # fraction of the image that must be floor to estimate a height
_NEIGHBOUR_RADIUS_DEG = 15
_MIN_NEIGHBOUR_FRACTION = 0.01


def estimate_pose(
    frame: Frame, camera: Intrinsics, floor_label: int, usual_tilt_deg: float | None = None
) -> tuple[float, float, float]:
    """Return (height_m, tilt_deg, roll_deg), each NaN if it cannot be estimated from `frame`.

    `floor_label` is 0 if there is no floor class. `usual_tilt_deg` is the set's tilt; None means level.
    """
    if not frame.depth_m.any():
        return np.nan, np.nan, np.nan
    tiles = TilePlanes(frame.depth_m, camera)
    if tiles.is_flat.sum() < MIN_FLAT_TILES:
        return np.nan, np.nan, np.nan
    floor_mask = (frame.label[:: tiles.step, :: tiles.step] == floor_label) & (floor_label > 0)
    floor_normals = tiles.normals[tiles.is_flat & tiles.find_tiles_within(floor_mask)]
    # Without enough floor tiles, assume that the camera is within 45 degrees of its usual tilt.
    initial_up = (
        np.median(floor_normals, axis=0)
        if len(floor_normals) >= _MIN_FLOOR_TILES
        else compute_up_vector(usual_tilt_deg or 0)
    )
    up = refine_up_vector(tiles.normals[tiles.is_flat], initial_up / np.linalg.norm(initial_up))
    floor_mask &= tiles.depth_m > 0
    height_m = (
        -np.median(tiles.compute_heights_m(floor_mask, up))
        if floor_mask.mean() >= _MIN_FLOOR_FRACTION
        else np.nan
    )
    tilt, roll = np.degrees(compute_tilt_and_roll(up))
    return float(height_m) if height_m > 0 else np.nan, float(tilt), float(roll)


def mask_pose_outliers(estimates: np.ndarray) -> np.ndarray:
    """Return `estimates` (F, 3) from `estimate_pose`, with NaN where few frames have a similar up vector.

    In-painted depth or a wall labelled as floor occasionally rotates an estimate by 90 degrees.
    """
    from scipy.spatial import KDTree

    valid_rows = np.flatnonzero(np.isfinite(estimates[:, 1]))
    if not len(valid_rows):
        return estimates
    tilt, roll = np.radians(estimates[valid_rows, 1:].T)
    up = make_poses(np.zeros((len(valid_rows), 3)), np.zeros(len(valid_rows)), tilt, roll)[:, 2, :3]
    sample = up[:: max(1, len(up) // 1000)]
    chord = 2 * np.sin(np.radians(_NEIGHBOUR_RADIUS_DEG) / 2)
    neighbour_counts = KDTree(sample).query_ball_point(up, chord, return_length=True)
    masked = estimates.copy()
    masked[valid_rows[neighbour_counts < _MIN_NEIGHBOUR_FRACTION * len(sample)]] = np.nan
    return masked
