"""Collecting a report's data: random views and plans from the scenes, and a sample of the stored images."""

import contextlib
import dataclasses
import functools
from collections import defaultdict
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from viewsel.candidates.validity import Validity
from viewsel.console import format_count, track_progress
from viewsel.errors import UserError
from viewsel.evaluation.baseline import RandomBaseline
from viewsel.evaluation.metrics import compute_metrics
from viewsel.evaluation.profile import Profile, profile_frames
from viewsel.hashing import compute_code_digest, compute_digest
from viewsel.prior.pose_distribution import Pose
from viewsel.ranks import rank_within_groups
from viewsel.reporting.images import MAX_FRUSTA
from viewsel.reporting.report_data import ClassHeatmaps, Metrics, ReportData, RunSnapshot
from viewsel.reporting.settings import Report
from viewsel.runs.stored_settings import load_setting
from viewsel.runs.view_table import ViewTable
from viewsel.runtime.workers import Workers
from viewsel.scenes.mixed import Scenes, get_generator_error, validate_scenes
from viewsel.stages.evaluate import get_classes_in_rooms
from viewsel.stages.frame_batches import map_frames
from viewsel.stages.report_worker import RoomRequest, SceneRequest, SceneSamples, sample_scene
from viewsel.stages.search_target import estimate_pose_distribution, needs_calibration
from viewsel.storage.versioned_json import JsonFormat

CACHE_FILE = "report-cache.json"
_CACHE_FORMAT = JsonFormat("viewsel-report-cache", indent=None)


def load_or_collect_report_data(
    run: RunSnapshot,
    views: ViewTable,
    scenes: Scenes | None,
    report: Report,
    workers: Workers,
    save_cache: bool,
) -> ReportData:
    """Return the data for a report, from the run's cache if that is valid. `scenes` default to the run's."""
    cache_path, baseline = run.path / CACHE_FILE, _create_baseline(run)
    key = compute_digest(
        *(run.prior.digest, run.view_ids, views.cam_to_world, views.settings.get("render"), run.layers),
        (run.manifest.get("classes_in_rooms"), vars(baseline.validity), baseline.seed),
        vars(baseline.poses.overrides),
        (report.sample, report.scenes, report.plans),
        compute_code_digest(__name__),
    )
    cached = _CACHE_FORMAT.read(cache_path)
    cached_data = None
    with contextlib.suppress(ValidationError):
        cached_data = TypeAdapter(ReportData).validate_python(cached.get("data"))
    if cached_data and cached.get("key") == key:
        return cached_data
    data, is_complete = _collect_data(run, views, scenes, baseline, report, workers)
    # Equal heat maps show that the cache describes these views, whose rooms are not available any more.
    if cached_data and data.chosen and cached_data.chosen == data.chosen and _find_generator_error(views):
        cached_data.warnings.append(
            f"The random views and plans are those of the earlier report: {_find_generator_error(views)}."
        )
        return cached_data
    if save_cache and is_complete and (cached or not cache_path.exists()):
        _CACHE_FORMAT.write(cache_path, {"key": key, "data": dataclasses.asdict(data)})
    return data


def _find_generator_error(views: ViewTable) -> str | None:
    with contextlib.suppress(ValueError):  # a custom reader is not loaded
        return get_generator_error(validate_scenes(load_setting(views.settings, "scenes")))
    return None


def _create_baseline(run: RunSnapshot) -> RandomBaseline:
    validity = load_setting(run.settings, "method.validity", Validity)
    poses = dataclasses.replace(
        run.prior.pose_distribution, overrides=load_setting(run.settings, "pose", Pose)
    )
    is_calibrated = False  # by the run's search, so that the report need not repeat the calibration
    with contextlib.suppress(UserError):  # a custom proposer is not loaded
        proposer = load_setting(run.settings, "method.proposer")
        is_calibrated = getattr(proposer, "follows_examples", False) and needs_calibration(
            run.prior, poses.overrides
        )
    seed = run.settings.get("seed", 0)
    return RandomBaseline(run.prior, poses, validity, seed, "depth" in run.layers, is_calibrated)


def _collect_data(
    run: RunSnapshot,
    views: ViewTable,
    scenes: Scenes | None,
    baseline: RandomBaseline,
    report: Report,
    workers: Workers,
) -> tuple[ReportData, bool]:
    """Return the report's data, and whether all its input could be read."""
    sample_rows = run.shuffled_rows[: report.sample].tolist()
    requests = _make_requests(run, views, sample_rows, report)
    samples, errors = _sample_scenes(requests, views, scenes, baseline, workers)
    data = ReportData(
        chosen_poses=samples.chosen_poses, random_poses=samples.random_poses, plans=samples.plans
    )
    warn = data.warnings.append
    if not requests:
        warn("No random views, camera heights or plans, as report.scenes=0.")
    elif errors:
        cause = _find_generator_error(views) or (
            f"{errors[0]}. If they have moved, give `viewsel report` the run's scenes settings with the new "
            "path"
        )
        warn(
            f"No random views, camera heights or plans from {len(errors):,} of "
            f"{format_count(len(requests), 'scene')}: {cause}."
        )
    if unpaired_count := len(samples.chosen_poses) - len(samples.paired_rows):
        warn(f"No valid random camera was found for {format_count(unpaired_count, 'view')} of the sample.")
    if "label" not in run.layers:
        fix = (
            "add label to render.layers" if run.spec else "the dataset is not rendered; run `viewsel render`"
        )
        warn(f"No distances, heat maps or class shares, which need label images: {fix}.")
        return data, not errors
    if "depth" not in run.layers:
        warn("The distances are in x and y alone, as render.layers has no depth.")
    try:
        paired_profile = _profile_views(run, samples.paired_rows, workers)
        sample_profile = _profile_views(run, sorted(set(sample_rows) - set(samples.paired_rows)), workers)
    except UserError as error:
        warn(f"No heat maps or comparison with random views: {error}.")
        return data, False
    sample_profile.merge(paired_profile)
    is_in_rooms = get_classes_in_rooms(run.prior, run.manifest, views)

    def try_compute_metrics(profile: Profile) -> Metrics | None:
        with contextlib.suppress(UserError):  # the profile shows none of the classes
            return compute_metrics(profile, run.prior, is_in_rooms)
        return None

    data.chosen = ClassHeatmaps.from_profile(sample_profile)
    data.sample_metrics = try_compute_metrics(sample_profile)
    if samples.paired_rows:
        data.random = ClassHeatmaps.from_profile(samples.random_profile)
        data.random_metrics = try_compute_metrics(samples.random_profile)
        is_all_paired = len(samples.paired_rows) == len(sample_rows)
        data.paired_metrics = data.sample_metrics if is_all_paired else try_compute_metrics(paired_profile)
    return data, not errors


def _make_requests(
    run: RunSnapshot, views: ViewTable, sample_rows: list[int], report: Report
) -> list[SceneRequest]:
    """Group the views `sample_rows` by room, for a random sample of their scenes."""
    scene_ids = sorted({run.scene_ids[row] for row in sample_rows}, key=compute_digest)[: report.scenes]
    requests: dict[str, list[RoomRequest]] = {scene_id: [] for scene_id in scene_ids}
    sampled, rows_by_room = set(sample_rows), defaultdict(list)
    for row, (scene_id, room_id) in enumerate(zip(run.scene_ids, run.room_ids, strict=True)):
        if scene_id in requests:
            rows_by_room[scene_id, room_id].append(row)
    # Plans show the rooms with the most views, in round-robin order of room type.
    view_counts = np.array([len(rows) for rows in rows_by_room.values()])
    room_types = np.unique([run.room_types[rows[0]] for rows in rows_by_room.values()], return_inverse=True)[
        1
    ]
    plan_indices: Any = []
    if rows_by_room:
        plan_indices = np.lexsort((-view_counts, rank_within_groups(room_types, -view_counts)))[
            : report.plans
        ]
    poses, digests = views.cam_to_world, {}
    for index, ((scene_id, room_id), rows) in enumerate(rows_by_room.items()):
        room_sample = [row for row in rows if row in sampled]
        plan_rows = rows[: MAX_FRUSTA * (index in plan_indices)]
        requests[scene_id].append(
            RoomRequest(room_id, room_sample, poses[room_sample], poses[plan_rows], len(rows))
        )
        digests[scene_id] = views.rows["scene_digest"][rows[0]].as_py()
    return [SceneRequest(scene_id, digests[scene_id], rooms) for scene_id, rooms in requests.items()]


def _sample_scenes(
    requests: list[SceneRequest],
    views: ViewTable,
    scenes: Scenes | None,
    baseline: RandomBaseline,
    workers: Workers,
) -> tuple[SceneSamples, list[str]]:
    """Return the merged samples of the readable scenes, and an error message for each other scene."""
    total = SceneSamples(Profile.create_empty(len(baseline.prior.classes), baseline.prior.max_depth_m))
    errors: list[str] = []
    if not requests:
        return total, errors
    try:
        if scenes is None:
            scenes = validate_scenes(load_setting(views.settings, "scenes"))
        scene_ids = scenes.scene_ids()  # a reader checks its settings here
        if not baseline.uses_chosen_poses:
            poses = estimate_pose_distribution(
                scenes, scene_ids, baseline.prior, baseline.poses.overrides, baseline.seed, workers
            )
            baseline = dataclasses.replace(baseline, poses=poses)
    except (ValueError, OSError) as error:
        return total, [str(error)] * len(requests)
    results = workers.map_adaptive(functools.partial(sample_scene, scenes, baseline), requests)
    for index, result in track_progress(results, len(requests), "Trying random views in scenes"):
        if isinstance(result, SceneSamples):
            total.merge(result)
        else:
            errors.append(f"{requests[index].scene_id}: {result.reason}")
    total.plans.sort(key=lambda plan: (-plan.view_count, plan.scene_id, plan.room_id))
    return total, sorted(errors)


def _profile_views(run: RunSnapshot, rows: list[int], workers: Workers) -> Profile:
    assert run.spec
    total = Profile.create_empty(len(run.prior.classes), run.prior.max_depth_m)
    task = functools.partial(
        profile_frames, run.spec, run.prior.classes, run.prior.labelled_area, run.prior.max_depth_m
    )
    frames = [run.get_frame_files(row) for row in rows]
    for profile in map_frames(task, frames, workers, "Reading batches of views"):
        total.merge(profile)
    return total
