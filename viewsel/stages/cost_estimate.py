"""Estimating the time and disk space of a long run from a trial on a few of its scenes."""

import dataclasses
import functools
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from viewsel.console import format_bytes, format_count, format_duration, print_message
from viewsel.hashing import compute_digest
from viewsel.render.settings import Render
from viewsel.runtime.workers import Workers
from viewsel.stages.cost_estimate_worker import SceneCost, measure_scene_cost
from viewsel.stages.render import create_render_context
from viewsel.stages.search_worker import SearchTask
from viewsel.stages.select_settings import SelectSettings
from viewsel.storage.paths import is_bucket_path

_MIN_SCENES, _MIN_VIEWS = 500, 5000  # a run below both limits is too short to need an estimate
_TRIAL_SCENE_COUNT = 8
_MAX_TRIAL_VIEWS_PER_SCENE = 4


def estimate_run_cost(
    settings: SelectSettings,
    scene_ids: Sequence[str],
    search: SearchTask,
    render: Render | None,
    out: Path,
    workers: Workers,
) -> None:
    """Print the expected time and disk space of the search and, if `render` is given, of rendering."""
    scene_count = len(scene_ids)
    if scene_count < _MIN_SCENES and settings.views < _MIN_VIEWS:
        return
    prior, context = search.target.prior, None
    if render:  # on the CPU, because a GPU worker would replace the worker that searches
        context = dataclasses.replace(create_render_context(render, prior.camera, prior), gpu=False)
    trial_views = int(
        np.clip(settings.per_room or settings.views / scene_count, 1, _MAX_TRIAL_VIEWS_PER_SCENE)
    )
    sample = sorted(scene_ids, key=lambda scene_id: compute_digest(scene_id, "forecast"))[:_TRIAL_SCENE_COUNT]
    task = functools.partial(
        measure_scene_cost, search, context, render.layers if render else (), trial_views
    )
    costs = [
        dataclasses.astuple(cost) for _, cost in workers.map(task, sample) if isinstance(cost, SceneCost)
    ]
    if not costs:
        return  # the search reports the cause
    room_count, search_s, shard_bytes, view_s, view_bytes = np.ma.masked_invalid(costs).mean(axis=0).filled(0)
    view_count = settings.per_room * room_count * scene_count if settings.per_room else settings.views
    core_count, disk_bytes = workers.get_core_count(), shard_bytes * scene_count + view_bytes * view_count
    durations = f"{format_duration(search_s * scene_count / core_count)} to search"
    if render and not render.gpu:
        durations += f" and {format_duration(view_s * view_count / core_count)} to render"
    print_message(
        f"Expect about {durations} on {format_count(core_count, 'worker')}, and {format_bytes(disk_bytes)} "
        "on disk. This excludes the selection, and assumes that no earlier result is reused."
    )
    if not is_bucket_path(out) and (free_bytes := shutil.disk_usage(out).free) < disk_bytes:
        print_message(f"Warning: only {format_bytes(free_bytes)} is free in {out}.")
