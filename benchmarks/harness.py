"""Shared helpers of the benchmark scripts: argument parsing, room iteration, timing and table output."""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

import viewsel
from viewsel.candidates.parts import SearchTarget
from viewsel.candidates.search import RoomSearch
from viewsel.candidates.weights import compute_class_presence, compute_rebalanced_weights
from viewsel.job import Job
from viewsel.prior.examples import ExampleFrames
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.scenes.mixed import get_room_filter
from viewsel.scenes.storey import Room


def parse_job(description: str | None, *defaults: str) -> Job:
    """Return the job for the script's `key=value` arguments, or for `defaults` if there are none."""
    threadpool_limits(1)  # as in a worker; idle BLAS threads busy-wait, which would count as CPU time
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="as for `viewsel run`")
    return viewsel.configure(*(parser.parse_args().overrides or defaults)).job


def build_target(job: Job) -> SearchTarget:
    if isinstance(job.examples, ExampleFrames):
        raise SystemExit(
            "expected a fitted prior; run `viewsel prior`, then set examples=prior examples.path=FILE"
        )
    prior, scenes = job.examples.load_prior(), job.scenes
    class_presence = [
        compute_class_presence(scenes.load(scene_id), get_room_filter(scenes, scene_id), prior.classes)
        for scene_id in scenes.scene_ids()
    ]
    return SearchTarget(
        prior, compute_rebalanced_weights(prior, np.concatenate(class_presence)), prior.pose_distribution
    )


def iterate_rooms(
    job: Job, target: SearchTarget, scene_ids: Sequence[str] = ()
) -> Iterator[tuple[PreparedStorey, Room, RoomSearch]]:
    """Yield the storey, room and search of each room in `scene_ids` (default: all) that passes the filter."""
    for scene_id in scene_ids or job.scenes.scene_ids():
        for storey in job.scenes.load(scene_id).storeys:
            prepared_storey = PreparedStorey(storey, target.prior.classes, target.prior.background)
            for room in storey.rooms:
                if get_room_filter(job.scenes, scene_id).get_rejection_reason(room, storey) is None:
                    yield (
                        prepared_storey,
                        room,
                        RoomSearch(job.method.search, target, prepared_storey, room, scene_id, job.seed),
                    )


def measure_cpu_seconds[T](function: Callable[[], T]) -> tuple[float, T]:
    """Call `function`, and return the CPU seconds of this process and the result."""
    start = time.process_time()
    result = function()
    return time.process_time() - start, result


@contextlib.contextmanager
def use_empty_node_cache() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as directory:
        previous_directory, tempfile.tempdir = tempfile.tempdir, directory
        yield
        tempfile.tempdir = previous_directory


def run_command(*arguments: str) -> tuple[float, float]:
    """Run `viewsel` in a subprocess. Return the wall time in seconds and the driver's peak memory in MB."""
    start = time.perf_counter()
    driver = subprocess.Popen([sys.executable, "-m", "viewsel", *arguments])
    _, status, usage = os.wait4(driver.pid, 0)
    if status:
        raise SystemExit(f"viewsel {' '.join(arguments)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print a Markdown table for docs/benchmarks.md."""
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print()
