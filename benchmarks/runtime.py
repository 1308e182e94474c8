"""Time every method and stage against the plain baseline, as in the paper's appendix F.

This script also runs on a cluster.
"""

import argparse
import dataclasses
import functools
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.candidates import run_baseline_search, run_viewsel_search
from benchmarks.harness import iterate_rooms, measure_cpu_seconds, print_table
from viewsel import Job, Workers, configure, run, select
from viewsel.commands.select import get_select_settings
from viewsel.config.compose import list_options
from viewsel.runs.run_directory import read_manifest
from viewsel.stages.prior import load_or_fit_prior
from viewsel.stages.search_target import estimate_search_target

PAPER_ROOM_COUNT = 20_000
PAPER_HOURS = {"datamatch": 898 + 37 / 60, "heur": 880 + 54 / 60}
PAPER_SELECTION_TIME = "22 min 11 s"
STAGES = "prior", "candidates", "select", "render", "evaluate", "report"
BASELINE_NAME = "the plain baseline"

# A `type` alias in `__main__` could not be unpickled on a worker.
SearchFunction = Callable[[Sequence[str]], None]


def time_searches(searches: dict[str, SearchFunction], scene_id: str) -> dict[str, float]:
    """Return each search's CPU seconds on `scene_id`. Runs on a worker.

    An untimed first pass compiles the kernels and parses the scene's models.
    """
    for name, run_search in searches.items():
        if name != BASELINE_NAME:
            run_search([scene_id])
    return {
        name: measure_cpu_seconds(functools.partial(run_search, [scene_id]))[0]
        for name, run_search in searches.items()
    }


def report_search_times(jobs: dict[str, Job], datamatch_job: Job, sample_size: int, workers: Workers) -> None:
    scene_ids, prior = (
        datamatch_job.scenes.scene_ids(),
        load_or_fit_prior(datamatch_job.examples, datamatch_job.scenes, None, workers),
    )
    target = estimate_search_target(get_select_settings(datamatch_job), scene_ids, prior, workers)
    searches: dict[str, SearchFunction] = {
        BASELINE_NAME: functools.partial(run_baseline_search, datamatch_job, target)
    }
    for name, job in jobs.items():
        job = dataclasses.replace(job, scenes=datamatch_job.scenes)  # reuse the source's cached file listing
        searches[name] = functools.partial(
            run_viewsel_search,
            job,
            estimate_search_target(get_select_settings(job), scene_ids, prior, workers),
        )
    sample = scene_ids[:sample_size]
    room_count = sum(1 for _ in iterate_rooms(datamatch_job, target, sample))
    results = [result for _, result in workers.map(functools.partial(time_searches, searches), sample)]
    room_s = {
        name: sum(result[name] for result in results if isinstance(result, dict)) / room_count
        for name in searches
    }
    rows = [
        [
            name,
            f"{seconds * 1e3:,.1f}",
            f"{room_s[BASELINE_NAME] / seconds:,.1f}x",
            f"{seconds * PAPER_ROOM_COUNT / 3600:.2f}",
            f"{PAPER_HOURS[name]:.0f}" if name in PAPER_HOURS else "",
        ]
        for name, seconds in room_s.items()
    ]
    print_table(
        [
            "Search",
            "CPU ms per room",
            "Speedup",
            f"Core-hours for {PAPER_ROOM_COUNT:,}",
            "Core-hours in the paper",
        ],
        rows,
    )


def time_stages(name: str, job: Job, run_all_stages: bool, workers: Workers) -> list[str]:
    job.out.mkdir(parents=True, exist_ok=True)
    out = Path(tempfile.mkdtemp(dir=job.out))
    start = time.perf_counter()
    (run if run_all_stages else select)(dataclasses.replace(job, out=out), workers)
    wall_s = time.perf_counter() - start
    timings = read_manifest(out)["timings_s"]
    core_count = workers.get_core_count()
    shutil.rmtree(out)
    stages = [f"{timings[stage]:.1f}" if stage in timings else "" for stage in STAGES]
    return [name, str(core_count), *stages, f"{wall_s:.1f}", f"{wall_s * core_count / 3600:.4f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="as for `viewsel run`")
    parser.add_argument(
        "--methods",
        default=",".join(sorted({*list_options("method")} - {"cover"})),
        help="default: all but cover",
    )
    parser.add_argument("--workers", default="1,2", help="worker counts to time (default: %(default)s)")
    parser.add_argument(
        "--sample", type=int, default=10, help="number of scenes for the ratios (default: %(default)s)"
    )
    arguments = parser.parse_intermixed_args()
    jobs = {
        name: configure(*arguments.overrides, f"method={name}").job for name in arguments.methods.split(",")
    }
    datamatch_job, rows = configure(*arguments.overrides, "method=datamatch").job, []
    for index, worker_count in enumerate(arguments.workers.split(",")):
        with configure(*arguments.overrides, f"workers={worker_count}").workers as workers:
            if not index:
                report_search_times(jobs, datamatch_job, arguments.sample, workers)
            time_stages("", dataclasses.replace(datamatch_job, views=2), False, workers)  # warm-up
            rows += [time_stages(name, job, name == "match", workers) for name, job in jobs.items()]
    rows.sort(key=lambda row: list(jobs).index(row[0]))
    print_table(["Method", "Workers", *map(str.title, STAGES), "Wall time, s", "Core-hours"], rows)
    print(f"The paper selected from the candidates of {PAPER_ROOM_COUNT:,} rooms in {PAPER_SELECTION_TIME}.")


if __name__ == "__main__":
    main()
