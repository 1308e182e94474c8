"""Priors of frames that have pseudo-labels, or no labels at all."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from viewsel.console import print_message
from viewsel.frames.hha import estimate_geometry
from viewsel.frames.reader import Frame, StoredFrame, read_frame
from viewsel.frames.sample import sample_evenly
from viewsel.frames.spec import DatasetSpec
from viewsel.prior.camera_profiles import add_camera_profiles, sample_profile_frames
from viewsel.prior.fit import PriorAccumulator
from viewsel.prior.gravity import estimate_pose
from viewsel.prior.histogram import choose_max_depth
from viewsel.prior.pose_distribution import HANDHELD_HEIGHT_M, HANDHELD_TILT_DEG
from viewsel.prior.statistics import Prior
from viewsel.segmentation.inputs import resize_nearest

_MAX_FRAME_COUNT, _MAX_INITIAL_FRAME_COUNT = 400, 100
_MAX_SIDE_PX = 320
_MIN_FLOOR_ALIGNMENT, _FLOOR_THICKNESS_M = 0.9, 0.1
_MIN_HEIGHT_RATIO = 0.7  # to the median; in a frame with less, the lowest surface is a table or a bed


def estimate_initial_prior(spec: DatasetSpec, frames: Sequence[StoredFrame], tilt_deg: float | None) -> Prior:
    """Return a prior that uses no label: the frames' poses and sensor, and all classes equally, everywhere.

    `tilt_deg` is the frames' usual tilt. Without depth, the poses are those of a handheld camera.
    """
    frames, rng = sample_evenly(frames, _MAX_INITIAL_FRAME_COUNT), np.random.default_rng(0)
    labels = np.array([rng.integers(len(spec.classes), size=(64, 64), dtype=np.uint16) + 1 for _ in frames])
    return fill_unknown_poses(_accumulate_prior(spec, frames, labels, 0, tilt_deg, are_labels_random=True))


def fit_prior_to_labels(
    spec: DatasetSpec, frames: Sequence[StoredFrame], labels: np.ndarray, tilt_deg: float | None
) -> Prior:
    """Return the prior of `frames` with the (N, h, w) `labels`, which may be smaller than the frames."""
    indices = sample_evenly(range(len(frames)), _MAX_FRAME_COUNT)
    return _accumulate_prior(
        spec, [frames[index] for index in indices], labels[indices], spec.floor_label, tilt_deg
    )


def fill_unknown_poses(prior: Prior) -> Prior:
    """Return `prior` with the heights or tilts of a handheld camera, if it has none."""
    rng, poses = np.random.default_rng(0), prior.pose_distribution
    if not poses.has_height:
        print_message(
            "Note: the frames do not show the camera's height, so these views are from a handheld camera, "
            "unless pose.height_m and pose.tilt_deg are set."
        )
    height_m, tilt_deg = (
        rng.uniform(low, high, prior.frame_count).astype(np.float32)
        for low, high in (HANDHELD_HEIGHT_M, HANDHELD_TILT_DEG)
    )
    return dataclasses.replace(
        prior,
        height_m=prior.height_m if poses.has_height else height_m,
        tilt_deg=prior.tilt_deg if poses.has_tilt else tilt_deg,
    )


def _accumulate_prior(
    spec: DatasetSpec,
    frames: Sequence[StoredFrame],
    labels: np.ndarray,
    floor_label: int,
    tilt_deg: float | None,
    are_labels_random: bool = False,
) -> Prior:
    """With a `floor_label` of 0, heights are measured from each frame's lowest horizontal surface."""
    camera = spec.camera.scale_to_longer_side(min(_MAX_SIDE_PX, max(spec.camera.width, spec.camera.height)))
    shape = camera.height, camera.width
    depths_m = np.array([resize_nearest(read_frame(frame, spec).depth_m, shape) for frame in frames])
    sample_m = depths_m[:, ::8, ::8]
    accumulator = PriorAccumulator(
        dataclasses.replace(spec, camera=camera),
        np.ones(shape, bool),
        choose_max_depth(sample_m[sample_m > 0]),
    )
    for stored_frame, label, depth_m in zip(frames, labels, depths_m, strict=True):
        frame = floor_frame = Frame(resize_nearest(label, shape), depth_m)
        if not floor_label and depth_m.any():
            geometry = estimate_geometry(depth_m, camera, tilt_deg)
            is_lowest = (
                geometry.height_m < np.quantile(geometry.height_m[depth_m > 0], 0.01) + _FLOOR_THICKNESS_M
            )
            floor_frame = Frame(is_lowest & (geometry.normals @ geometry.up > _MIN_FLOOR_ALIGNMENT), depth_m)
        accumulator.add_frame(
            stored_frame.name, frame, estimate_pose(floor_frame, camera, floor_label or 1, tilt_deg)
        )
    prior = accumulator.to_prior()
    if not floor_label and prior.pose_distribution.has_height:
        prior.height_m[prior.height_m < _MIN_HEIGHT_RATIO * np.nanmedian(prior.height_m)] = np.nan
    indices = sample_profile_frames(range(len(frames)))
    sample = (
        Frame(resize_nearest(labels[index], shape) * (not are_labels_random), depths_m[index])
        for index in indices
    )
    return add_camera_profiles(prior, spec, [frames[index] for index in indices], sample)
