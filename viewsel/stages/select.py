"""The select stage: search every scene for candidates, then select the views among them."""

import functools
import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from viewsel.classes import get_class_labels, is_unlabelled
from viewsel.console import format_count, print_message, track_progress
from viewsel.errors import UserError
from viewsel.hashing import create_rng
from viewsel.prior.statistics import Prior
from viewsel.render.settings import Render
from viewsel.runs.run_directory import RunDirectory
from viewsel.runs.shards import get_scene_digest, read_pool
from viewsel.runs.view_table import add_view_ids
from viewsel.runtime.workers import Workers
from viewsel.scenes.mixed import Scenes, list_extra_classes
from viewsel.selection.pool import CandidatePool
from viewsel.stages.cost_estimate import estimate_run_cost
from viewsel.stages.region_worker import create_region_encoder
from viewsel.stages.scene_loading import try_get_scene_digest
from viewsel.stages.search_summary import print_search_summary, summarise_search
from viewsel.stages.search_target import estimate_search_target
from viewsel.stages.search_worker import SearchResult, SearchTask
from viewsel.stages.select_settings import DEFAULT_VIEW_COUNT, SelectSettings


@dataclass(frozen=True)
class Selection:
    rows: pa.Table  # the selected views, without their camera columns
    summary: dict[str, Any]  # entries for the manifest
    scene_digests: dict[str, str | None]  # by scene id; None for a scene that cannot be read
    extra_classes: tuple[str, ...]  # that the scenes declare and the examples lack


def select_views(
    settings: SelectSettings,
    scene_ids: list[str],
    prior: Prior,
    directory: RunDirectory,
    workers: Workers,
    render: Render | None = None,
) -> Selection:
    """Select views of `scene_ids`. Pass `render` to include rendering in the estimate of time and disk."""
    if settings.per_room and settings.views != DEFAULT_VIEW_COUNT:
        print_message(f"Note: per_room={settings.per_room} overrides views={settings.views}.")
    if check_settings := getattr(settings.method.selector, "check_settings", None):
        check_settings(prior)  # report an invalid setting before the search
    region_encoder = create_region_encoder(settings.method.selector)
    with directory.time_stage("candidates"):
        target = estimate_search_target(settings, scene_ids, prior, workers)
        task = SearchTask(
            settings.scenes, settings.method.search, target, settings.seed, directory.shards, region_encoder
        )
        estimate_run_cost(settings, scene_ids, task, render, directory.out, workers)
        directory.shards.mkdir(exist_ok=True)
        directory.record_pending_search(task.key)
        results = dict(track_progress(workers.map(task, scene_ids), len(scene_ids), "Searching scenes"))
    searched, skip_reasons = {}, {}
    for index, scene_id in enumerate(scene_ids):
        if isinstance(result := results[index], SearchResult):
            searched[scene_id] = result
        else:
            skip_reasons[scene_id] = " ".join(result.reason.split())
    extra_classes = find_extra_classes(settings.scenes, prior.classes)
    summary = summarise_search(searched, skip_reasons, extra_classes)
    print_search_summary(summary)
    if extra_classes:
        print_message(f"Classes of props, added to those of the examples: {', '.join(extra_classes)}.")
    with directory.time_stage("select"):
        shards = [(directory.shards / result.shard_name, result.report) for result in searched.values()]
        pool, candidates = read_pool(shards)
        if not pool.class_shares.any():
            raise UserError(
                "no view shows a class of the examples; give examples.classes names that the scenes use "
                "(NYU40), or map the scenes' names with scenes.labels"
            )
        rows = add_view_ids(candidates.take(select_rows(settings, pool, prior)))
    print_message(f"Chose {format_count(len(rows), 'view')} of {format_count(len(pool), 'candidate')}.")
    _warn_if_too_few(settings, len(rows), len(pool), summary["counts"]["rooms"])
    summary["counts"] |= {"candidates": len(pool), "views": len(rows)}
    labels = {label for result in searched.values() for label in result.report.labels}
    summary |= {
        "classes_in_rooms": [prior.classes[label - 1] for label in sorted(labels)],
        "search_key": task.key,
        "class_weights": dict(zip(prior.classes, target.class_weights.tolist(), strict=True)),
        "shards": [result.shard_name for result in searched.values()],
    }
    digests = {scene_id: get_scene_digest(result.shard_name) for scene_id, result in searched.items()}
    return Selection(rows, summary, dict.fromkeys(skip_reasons) | digests, extra_classes)


def read_scene_digests(scenes: Scenes, scene_ids: list[str], workers: Workers) -> dict[str, str | None]:
    """Return the digest of each of `scene_ids`, or None if the scene cannot be read."""
    results = workers.map_adaptive(functools.partial(try_get_scene_digest, scenes), scene_ids)
    return {scene_ids[index]: digest if isinstance(digest, str) else None for index, digest in results}


def select_rows(settings: SelectSettings, pool: CandidatePool, prior: Prior) -> np.ndarray:
    """Return the selected rows of `pool`: `settings.views` in total, or `settings.per_room` of each room."""
    rng = create_rng(settings.seed, "select")
    boundaries = [0, len(pool)]
    if settings.per_room:
        boundaries = np.flatnonzero(np.diff(pool.room, prepend=-1, append=-1)).tolist()
    selected = []
    for start, stop in itertools.pairwise(boundaries):
        count = min(settings.per_room or settings.views, stop - start)
        rows = np.asarray(settings.method.selector.select(pool.slice_rows(start, stop), count, prior, rng))
        is_index_array = rows.ndim == 1 and rows.dtype.kind in "iu"
        is_valid = is_index_array and 0 < len(set(rows.tolist())) == len(rows) <= count
        if not (is_valid and rows.min() >= 0 and rows.max() < stop - start):
            raise UserError(
                f"method.selector must give up to {count:,} distinct rows of the pool, as integers"
            )
        selected.append(start + rows)
    return np.concatenate(selected)


def find_extra_classes(scenes: Scenes, classes: tuple[str, ...]) -> tuple[str, ...]:
    """Return the classes that `scenes` declare for their props, and that `classes` lacks."""
    extra_classes: tuple[str, ...] = ()
    for name in list_extra_classes(scenes):
        if not (is_unlabelled(name) or get_class_labels([name], classes + extra_classes).any()):
            extra_classes += (name,)
    return extra_classes


def _warn_if_too_few(
    settings: SelectSettings, view_count: int, candidate_count: int, room_count: int
) -> None:
    if view_count >= (settings.per_room * room_count if settings.per_room else settings.views):
        return
    requested = f"per_room={settings.per_room}" if settings.per_room else f"views={settings.views}"
    cause = "there are no more candidates; add scenes or raise method.budget.keep and method.budget.cameras"
    if not settings.per_room and view_count < candidate_count:
        cause = "method.selector gave no more"
    print_message(f"Warning: that is fewer than {requested}, as {cause}.")
