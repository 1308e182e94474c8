"""Measure the driver's CPU time per item with tasks that only sleep, and how many cores it can saturate."""

import functools
import tempfile
import time
from pathlib import Path

from benchmarks.harness import build_target, measure_cpu_seconds, parse_job, print_table
from viewsel import Workers
from viewsel.console import track_progress
from viewsel.stages.search_worker import SearchTask

WORKER_COUNT = 24  # may exceed the core count, because the tasks only sleep
ITEM_DURATIONS_S = {"a batch of views": 0.5, "a room of match": 0.03}
RUN_DURATION_S = 30


def simulate_task(seconds: float, result: object, _: str) -> object:
    time.sleep(seconds)
    return result


def measure_driver_cost(name: str, result: object, workers: Workers) -> list[str]:
    item_s = ITEM_DURATIONS_S[name]
    items = [f"scene-{index}" for index in range(round(RUN_DURATION_S * workers.get_core_count() / item_s))]
    results = track_progress(
        workers.map(functools.partial(simulate_task, item_s, result), items), len(items), name
    )
    cost_s = measure_cpu_seconds(lambda: list(results))[0] / len(items)  # all driver threads
    return [
        name,
        f"{item_s * 1e3:.0f}",
        str(workers.get_core_count()),
        f"{cost_s * 1e3:.3f}",
        f"{item_s / cost_s:,.0f}",
    ]


def main() -> None:
    job = parse_job(__doc__, "scenes.count=1")
    with tempfile.TemporaryDirectory() as directory:  # every task returns this real search result
        task = SearchTask(job.scenes, job.method.search, build_target(job), 0, Path(directory))
        result = task(job.scenes.scene_ids()[0])
    with Workers(WORKER_COUNT) as workers:
        # Start every worker.
        list(workers.map(functools.partial(simulate_task, 2, result), [""] * WORKER_COUNT * 8))
        rows = [measure_driver_cost(name, result, workers) for name in ITEM_DURATIONS_S]
    print_table(["Item", "Duration, ms", "Workers", "Driver CPU ms per item", "Cores kept busy"], rows)


if __name__ == "__main__":
    main()
