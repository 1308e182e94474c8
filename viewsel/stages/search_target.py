"""Estimating the class weights and the camera pose distribution from a sample of the scenes."""

import dataclasses
import functools
import itertools

import numpy as np

from viewsel.candidates import calibration
from viewsel.candidates.parts import SearchTarget
from viewsel.candidates.weights import MAX_SAMPLED_ROOMS, compute_rebalanced_weights, get_fixed_weights
from viewsel.console import print_message, track_progress
from viewsel.errors import UserError
from viewsel.hashing import compute_digest
from viewsel.methods.effective_settings import check_effective_settings
from viewsel.prior.pose_distribution import Pose, PoseDistribution
from viewsel.prior.statistics import Prior
from viewsel.runtime.workers import Workers
from viewsel.scenes.mixed import Scenes
from viewsel.stages.search_target_worker import compute_calibration_statistics, find_room_classes
from viewsel.stages.select_settings import SelectSettings

_SCENES_PER_BATCH = 64


def estimate_search_target(
    settings: SelectSettings, scene_ids: list[str], prior: Prior, workers: Workers
) -> SearchTarget:
    check_effective_settings(settings.method, settings.pose, prior)
    weights = _estimate_class_weights(settings, _shuffle_scene_ids(scene_ids, settings.seed), prior, workers)
    if not getattr(settings.method.proposer, "follows_examples", False):
        return SearchTarget(
            prior, weights, dataclasses.replace(prior.pose_distribution, overrides=settings.pose)
        )
    poses = estimate_pose_distribution(
        settings.scenes, scene_ids, prior, settings.pose, settings.seed, workers
    )
    if poses.inferred:
        height_m, tilt_rad, _ = map(np.median, poses.sample(999, np.random.default_rng(0), np.inf))
        print_message(
            f"The labels suggest a height of {height_m:.2f} m and a tilt of {np.degrees(tilt_rad):.0f} "
            "degrees; to override these, set pose.height_m and pose.tilt_deg."
        )
    return SearchTarget(prior, weights, poses)


def estimate_pose_distribution(
    scenes: Scenes, scene_ids: list[str], prior: Prior, pose: Pose, seed: int, workers: Workers
) -> PoseDistribution:
    """Return the examples' heights, tilts and rolls: from `pose`, else from depth, else from the labels."""
    poses = dataclasses.replace(prior.pose_distribution, overrides=pose)
    if pose.tilt_deg and not prior.pose_distribution.has_height:
        poses = dataclasses.replace(poses, roll_deg=np.zeros_like(poses.roll_deg))
    if not needs_calibration(prior, pose):
        return poses
    sample_ids = _shuffle_scene_ids(scene_ids, seed)[: calibration.MAX_CALIBRATION_ROOMS]
    return _calibrate_poses(scenes, sample_ids, prior, poses, seed, workers)


def needs_calibration(prior: Prior, pose: Pose) -> bool:
    """Return whether the examples' height or tilt must be inferred from their labels."""
    # Without a visible floor, gravity estimation can mistake a wall for it, so only given values are certain.
    has_height = prior.pose_distribution.has_height or (pose.height_m and pose.tilt_deg)
    return not (has_height and (prior.pose_distribution.has_tilt or pose.tilt_deg))


def _shuffle_scene_ids(scene_ids: list[str], seed: int) -> list[str]:
    return sorted(scene_ids, key=lambda scene_id: compute_digest(seed, scene_id, "survey"))


def _estimate_class_weights(
    settings: SelectSettings, shuffled_ids: list[str], prior: Prior, workers: Workers
) -> np.ndarray:
    if settings.method.class_weights != "rebalance":
        return get_fixed_weights(settings.method.class_weights, prior.classes)
    task = functools.partial(find_room_classes, settings.scenes, prior.classes, prior.background)
    presence = [np.empty((0, len(prior.classes)), dtype=bool)]
    print_message("Counting the classes in a sample of the rooms.")
    for batch in itertools.batched(shuffled_ids, _SCENES_PER_BATCH, strict=False):
        results = dict(workers.map(task, batch))
        presence += [rooms for _, rooms in sorted(results.items()) if isinstance(rooms, np.ndarray)]
        if sum(map(len, presence)) >= MAX_SAMPLED_ROOMS:
            break
    return compute_rebalanced_weights(prior, np.concatenate(presence)[:MAX_SAMPLED_ROOMS])


def _calibrate_poses(
    scenes: Scenes, scene_ids: list[str], prior: Prior, poses: PoseDistribution, seed: int, workers: Workers
) -> PoseDistribution:
    """Infer the camera's height and tilt by comparing the examples' labels with renders of `scene_ids`."""
    position_count = calibration.TOTAL_POSITION_COUNT // len(scene_ids)
    task = functools.partial(compute_calibration_statistics, scenes, prior, poses, seed, position_count)
    results = track_progress(
        workers.map(task, scene_ids), len(scene_ids), "Trying heights and tilts in scenes"
    )
    total = sum((result for _, result in results if isinstance(result, np.ndarray)), np.array(0))
    if not total.any():  # the search reports the cause
        return dataclasses.replace(poses, tilt_deg=np.nan_to_num(poses.tilt_deg))
    if not calibration.has_enough_shared_classes(total, prior):
        if poses.has_tilt:
            return poses
        raise UserError(
            "the scenes have too few of the examples' classes to infer the camera's height and tilt; "
            "map their names with scenes.labels, or set pose.height_m and pose.tilt_deg"
        )
    return calibration.infer_pose_distribution(total.astype(np.float32), prior, poses)
