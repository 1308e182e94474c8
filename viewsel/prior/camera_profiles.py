"""Fitting the depth sensor and the colour camera that renders imitate, on a sample of the examples."""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image

from viewsel.camera import Intrinsics
from viewsel.console import print_message
from viewsel.errors import UserError
from viewsel.frames.colour_profile import ColourProfile, ColourStatistics, measure_colour
from viewsel.frames.depth_cues import invert_depth
from viewsel.frames.depth_profile import DepthProfile
from viewsel.frames.edge_blur import estimate_blur_px, find_edge_sharpness
from viewsel.frames.reader import Frame, StoredFrame, read_depth
from viewsel.frames.resampling import distort_label, resample_label
from viewsel.frames.sample import sample_evenly
from viewsel.frames.sensor import Margins, make_interior_mask
from viewsel.frames.spec import DatasetSpec
from viewsel.prior.hole_fit import fit_holes
from viewsel.prior.inpainting import find_filled_pixels
from viewsel.prior.noise_fit import fit_noise
from viewsel.prior.statistics import Prior

_MIN_FRAME_COUNT, _MAX_FRAME_COUNT, _FRAME_STRIDE = 24, 64, 4
# Frames are subsampled by the largest whole factor that leaves their longer side at least this long.
_NOISE_SIDE_PX, _HOLE_SIDE_PX = 320, 160
_MIN_COLOUR_SIDE_PX, _MAX_COLOUR_SIDE_PX = 16, 640
_MAX_NOISE_FRAME_COUNT = 24
_MIN_DEPTH_STEP_PER_M = 0.08  # of inverse depth, at the edges whose blur is measured
_MIN_DEPTH_BLUR_PX = 0.3  # slanted surfaces make sharp edges measure up to this, and more in small images
_MAX_INPAINTED_HOLE_RATE = 1e-3


def sample_profile_frames[T](frames: Sequence[T]) -> list[T]:
    """Return those of `frames` that the profiles are fitted to."""
    return sample_evenly(frames, min(max(len(frames) // _FRAME_STRIDE, _MIN_FRAME_COUNT), _MAX_FRAME_COUNT))


def add_camera_profiles(
    prior: Prior, spec: DatasetSpec, stored_frames: Sequence[StoredFrame], frames: Iterable[Frame]
) -> Prior:
    """Return `prior` with the profiles of a sample from `sample_profile_frames`.

    `stored_frames` supply its colour, and `frames` its depth and labels, at the size of `prior.camera`.
    """
    assert prior.coverage
    camera = prior.camera
    if spec.distortion:  # undistortion adds a border without data, and its interpolation smooths the noise
        camera = spec.raw_camera
        frames = (
            _read_raw_frame(stored_frame, frame.label, spec)
            for stored_frame, frame in zip(stored_frames, frames, strict=True)
        )
    return dataclasses.replace(
        prior,
        depth_profile=fit_depth_profile(frames, camera, prior.coverage.margins) if spec.depth else None,
        colour_profile=fit_colour_profile(stored_frames, spec),
    )


def _read_raw_frame(frame: StoredFrame, label: np.ndarray, spec: DatasetSpec) -> Frame:
    """Return the depth of `frame` and its undistorted `label` of any size, as `spec.raw_camera` sees them."""
    return Frame(
        distort_label(resample_label(label, spec.camera, None), spec.camera, spec.distortion),
        read_depth(frame, spec, undistort=False),
    )


def fit_depth_profile(frames: Iterable[Frame], camera: Intrinsics, margins: Margins) -> DepthProfile | None:
    """Return the sensor of `frames`, whose `margins` have no depth; None if they have no depth at all.

    The labels may be predicted, or 0 everywhere.
    """
    step = max(1, max(camera.width, camera.height) // _NOISE_SIDE_PX)
    subsampled = (
        Frame(frame.label[::step, ::step].copy(), frame.depth_m[::step, ::step].copy()) for frame in frames
    )
    if not (frames := [frame for frame in subsampled if frame.depth_m.any()]):
        return None
    inverse_depths = [invert_depth(frame.depth_m) for frame in frames]
    noise_sample = np.array([frame.depth_m for frame in sample_evenly(frames, _MAX_NOISE_FRAME_COUNT)])
    noise = fit_noise(list(noise_sample))
    sharpness = [
        find_edge_sharpness(inverse_depth, _MIN_DEPTH_STEP_PER_M)
        for inverse_depth in sample_evenly(inverse_depths, _MAX_NOISE_FRAME_COUNT)
    ]
    side_px = max(inverse_depths[0].shape)
    blur_px = estimate_blur_px(np.concatenate(sharpness), is_antialiased=False)
    blur = (
        round(blur_px / side_px, 5) if blur_px > _MIN_DEPTH_BLUR_PX * max(1, _NOISE_SIDE_PX / side_px) else 0
    )
    is_inpainted = False
    # No sensor measures every pixel, and exact depth has no noise.
    if noise and np.mean([np.mean(values == 0) for values in inverse_depths]) < _MAX_INPAINTED_HOLE_RATE:
        is_inpainted, (is_filled, margins) = True, find_filled_pixels(inverse_depths, noise)
        inverse_depths = [values * ~mask for values, mask in zip(inverse_depths, is_filled, strict=True)]
        noise = fit_noise(list(noise_sample * make_interior_mask(noise_sample.shape[1:], margins))) or noise
    hole_step = max(1, side_px // _HOLE_SIDE_PX)
    pairs = [
        (values[::hole_step, ::hole_step].copy(), frame.label[::hole_step, ::hole_step])
        for values, frame in zip(inverse_depths, frames, strict=True)
        if values[::hole_step, ::hole_step].any()
    ]
    holes = None
    if pairs:
        height, width = pairs[0][0].shape
        focal_and_centre = np.divide([camera.fx, camera.fy, camera.cx, camera.cy], step * hole_step)
        hole_camera = Intrinsics(width, height, *focal_and_centre.tolist())
        holes = fit_holes([pair[0] for pair in pairs], [pair[1] for pair in pairs], hole_camera, margins)
    return DepthProfile(holes, noise, blur, is_inpainted)


def fit_colour_profile(frames: Sequence[StoredFrame], spec: DatasetSpec) -> ColourProfile | None:
    """Return the statistics of the raw colour images of `frames`, or None if they have none."""
    spec = dataclasses.replace(spec, camera=spec.raw_camera, distortion=None)
    rows, side_px, errors = [], 0, []
    for frame in frames:
        try:
            rgb = frame.read_pixels("rgb", spec)
        except UserError as error:  # selecting views needs no colour, so this must not stop it
            errors.append(error)
            continue
        if rgb is None or min(rgb.shape[:2]) < _MIN_COLOUR_SIDE_PX:
            continue
        side_px = side_px or min(max(rgb.shape[:2]), _MAX_COLOUR_SIDE_PX)
        if side_px != max(rgb.shape[:2]):
            camera = spec.camera.scale_to_longer_side(side_px)
            rgb = np.asarray(Image.fromarray(rgb).resize((camera.width, camera.height), Image.Resampling.BOX))
        rows.append(measure_colour(rgb))
    if errors:
        print_message(f"Note: render.colour_effects ignores {len(errors)} of the sampled frames: {errors[0]}")
    if not rows:
        return None
    table = np.ma.masked_invalid(rows)
    values = np.where(table.mask, np.ma.median(table, axis=0).filled(0), table.data).round(4)
    return ColourProfile(side_px, tuple(ColourStatistics(*row) for row in values.tolist()))
