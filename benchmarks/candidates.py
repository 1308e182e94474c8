"""Compare the CPU seconds per room of the configured method, `datamatch` and the plain Open3D baseline."""

import dataclasses
import functools
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from benchmarks import plain
from benchmarks.harness import (
    build_target,
    iterate_rooms,
    measure_cpu_seconds,
    parse_job,
    print_table,
    use_empty_node_cache,
)
from viewsel.candidates.parts import SearchTarget
from viewsel.candidates.weights import get_fixed_weights
from viewsel.job import Job
from viewsel.methods.datamatch import DataMatch
from viewsel.scenes.files.models import clear_model_cache
from viewsel.stages.search_worker import SearchTask

REPEAT_COUNT = 3
SCORED_ROOM_COUNT = 10


def run_viewsel_search(job: Job, target: SearchTarget, scene_ids: Sequence[str]) -> None:
    """Run a worker's complete search task, from loading each scene to writing its shard."""
    with tempfile.TemporaryDirectory() as directory:
        task = SearchTask(job.scenes, job.method.search, target, job.seed, Path(directory))
        for scene_id in scene_ids:
            task(scene_id)


def run_baseline_search(job: Job, target: SearchTarget, scene_ids: Sequence[str]) -> None:
    rng = np.random.default_rng(job.seed)
    for prepared_storey, room, _ in iterate_rooms(job, target, scene_ids):
        plain.search_room(prepared_storey, room, target, rng)


def time_search(run_search: Callable[[], None], cold: bool) -> float:
    """Return the CPU seconds of `run_search`. If `cold`, every model is parsed and prepared again."""
    if not cold:
        return measure_cpu_seconds(run_search)[0]
    with use_empty_node_cache():
        clear_model_cache()
        return measure_cpu_seconds(run_search)[0]


def compute_retained_score_fractions(job: Job, target: SearchTarget) -> list[float]:
    """Return, per room, the total score of the retained candidates divided by that of an exhaustive search.

    The baseline scores both, and the exhaustive search takes the best `budget.keep` of all cameras.
    """
    fractions = []
    for prepared_storey, _, search in iterate_rooms(job, target):
        coarse_candidates = search.score_coarse()
        best_candidates = search.rescore_best(coarse_candidates)
        exhaustive_scores = np.sort(
            plain.score_cameras(prepared_storey, coarse_candidates.cam_to_world, target).sum(axis=1)
        )
        retained_score = plain.score_cameras(prepared_storey, best_candidates.cam_to_world, target).sum()
        fractions.append(retained_score / exhaustive_scores[-job.method.budget.keep :].sum())
    return fractions


def main() -> None:
    job = parse_job(__doc__, "scenes.count=10")
    target, scene_ids = build_target(job), job.scenes.scene_ids()
    room_count = sum(1 for _ in iterate_rooms(job, target))
    datamatch_job = dataclasses.replace(job, method=DataMatch())
    method_target = target
    if job.method.class_weights != "rebalance":
        method_target = dataclasses.replace(
            target, class_weights=get_fixed_weights(job.method.class_weights, target.prior.classes)
        )
    searches = {
        "the plain baseline": functools.partial(run_baseline_search, job, target, scene_ids),
        "DataMatch": functools.partial(run_viewsel_search, datamatch_job, target, scene_ids),
        type(job.method).__name__: functools.partial(run_viewsel_search, job, method_target, scene_ids),
    }
    for run_search in list(searches.values())[1:]:
        run_search()  # warm-up: import modules and compile kernels
    rows = [[name] for name in searches]
    for cold in (True, False):
        times_s = np.median(
            [
                [time_search(run_search, cold) / room_count for run_search in searches.values()]
                for _ in range(REPEAT_COUNT)
            ],
            axis=0,
        )
        for row, time_s in zip(rows, times_s, strict=True):
            row += [f"{time_s:.3f}", f"{times_s[0] / time_s:.1f}x"]
    print_table(["Method", "Cold, s per room", "Speedup", "Models cached, s per room", "Speedup"], rows)
    seeds = range(job.seed, job.seed + max(1, SCORED_ROOM_COUNT // room_count))
    fractions = [
        fraction
        for seed in seeds
        for fraction in compute_retained_score_fractions(
            dataclasses.replace(datamatch_job, seed=seed), target
        )
    ]
    row = [f"{room_count} x {len(seeds)}", f"{np.mean(fractions):.1%}", f"{min(fractions):.1%}"]
    print_table(["Rooms x seeds", "DataMatch's retained score, mean", "Worst"], [row])


if __name__ == "__main__":
    main()
