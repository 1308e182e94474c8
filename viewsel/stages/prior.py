"""The prior stage: load the examples' statistics, or fit them on the workers."""

import dataclasses
import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from viewsel.console import format_count, print_message
from viewsel.frames.reader import read_frame
from viewsel.frames.sample import read_sample
from viewsel.frames.tilt import estimate_sample_tilt
from viewsel.frames.validation import validate_sample
from viewsel.hashing import compute_code_digest, compute_digest
from viewsel.prior.camera_profiles import add_camera_profiles, sample_profile_frames
from viewsel.prior.examples import ExampleFolder, ExampleFrames, Examples, has_frames, load_frameless_prior
from viewsel.prior.fit import (
    PriorAccumulator,
    accumulate_frames,
    compute_labelled_area,
    count_labelled_pixels,
    estimate_max_depth,
)
from viewsel.prior.statistics import Prior
from viewsel.runtime.workers import Workers
from viewsel.scenes.label_usage import get_label_tables
from viewsel.scenes.labels import ClassMapper
from viewsel.scenes.mixed import Scenes
from viewsel.serialization import serialize_settings
from viewsel.stages.frame_batches import map_frames

_TARGET_POSE_COUNT = 1000  # estimating gravity takes nearly as long as decoding a frame


def load_or_fit_prior(examples: Examples, scenes: Scenes, existing: Prior | None, workers: Workers) -> Prior:
    """Return the prior of `examples`. `existing` is reused if it was fitted to the same frames."""
    examples = apply_floor_class(examples, scenes)
    if has_frames(examples):
        prior = _fit_prior(examples, existing, workers)
    else:
        prior = load_frameless_prior(examples)
        if isinstance(examples, ExampleFolder):
            print_message(
                f"Examples: a {prior.camera.width}x{prior.camera.height} camera and "
                f"{len(prior.classes)} classes, without frames. Views follow NYUDv2's handheld camera, "
                "unless pose.height_m and pose.tilt_deg are set."
            )
            return prior
    print_message(
        f"Examples from {getattr(examples, 'path', 'NYUDv2')}: {format_count(prior.frame_count, 'frame')}, "
        f"{np.count_nonzero(prior.frame_fractions)} of {len(prior.classes)} classes; {_format_pose(prior)}."
    )
    return prior


def apply_floor_class(examples: Examples, scenes: Scenes) -> Examples:
    """Return `examples` with the class that `scenes.labels` gives to floors as their default floor class."""
    if isinstance(examples, ExampleFolder) and examples.floor is None:
        for table in get_label_tables(scenes).values():
            if floor := ClassMapper("", table).get_floor_class():
                return dataclasses.replace(examples, floor=floor)
    return examples


def _format_pose(prior: Prior) -> str:
    if not prior.pose_distribution.has_tilt:
        return "no tilt found" if prior.counts.any() else "no depth"
    height = "unknown (no floor in view, or no class named floor: see examples.floor)"
    if prior.pose_distribution.has_height:
        height = f"{np.nanmedian(prior.height_m):.2f} m"
    return f"median height {height}, tilt {np.nanmedian(prior.tilt_deg):z.0f} degrees"


def _fit_prior(examples: ExampleFrames, existing: Prior | None, workers: Workers) -> Prior:
    spec, frames = examples.open_frames()
    profile_frames = sample_profile_frames(frames)
    with ThreadPoolExecutor(8) as executor:
        frame_keys = list(executor.map(lambda frame: frame.compute_cache_key(), frames))
        frame_keys += executor.map(lambda frame: frame.compute_cache_key(["rgb"]), profile_frames)
    code_digest = compute_code_digest("viewsel.prior", "viewsel.frames.tilt", "viewsel.frames.validation")
    source_key = compute_digest(serialize_settings(spec), frame_keys, code_digest)
    if existing and existing.source == source_key:
        return existing
    sample = read_sample(spec, frames)
    validate_sample(sample)
    max_depth_m = estimate_max_depth(sample)
    count_task = functools.partial(count_labelled_pixels, spec)
    counts = sum(map_frames(count_task, frames, workers, "Reading batches of labels"), np.array(0))
    total = PriorAccumulator(spec, compute_labelled_area(counts, len(frames)), max_depth_m)
    pose_step = max(1, len(frames) // _TARGET_POSE_COUNT)
    task = functools.partial(
        accumulate_frames,
        spec,
        total.area,
        pose_step=pose_step,
        max_depth_m=max_depth_m,
        usual_tilt_deg=estimate_sample_tilt(sample),
    )
    for accumulator in map_frames(task, frames, workers, "Reading batches of examples"):
        total.merge(accumulator)
    decoded_frames = (read_frame(frame, spec) for frame in profile_frames)
    return add_camera_profiles(total.to_prior(source_key), spec, profile_frames, decoded_frames)
