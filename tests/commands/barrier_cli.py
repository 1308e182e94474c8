"""The `viewsel` command, with barriers that let a test act in the middle of a stage, whatever the timing.

    python -m tests.commands.barrier_cli BARRIER_ROOT run ...

A stage has a barrier if the directory BARRIER_ROOT/TASK exists, where TASK is the name of its task's function
or class. After processing an item, a worker on node N creates `N.reached` in that directory and blocks until
the file `open` exists. A file `N.pass` lets one item skip the barrier.
"""

import functools
import os
import sys
import time
from pathlib import Path

from viewsel import cli
from viewsel.runtime.workers import Workers


def create_command(barrier_root, *task_names):
    for task_name in task_names:
        (barrier_root / task_name).mkdir()
    return "python", "-m", __name__, barrier_root


def _run_with_barrier(task, barrier, item):
    result, node = task(item), os.environ["TEST_NODE"]
    if (pass_file := barrier / f"{node}.pass").exists():
        pass_file.unlink()
        return result
    (barrier / f"{node}.reached").touch()
    while not (barrier / "open").exists():
        time.sleep(0.05)
    return result


def _map_with_barrier(workers, task, *args, original_map=Workers.map, **kwargs):
    barrier = Path(sys.argv[1], getattr(task, "func", type(task)).__name__)
    return original_map(
        workers,
        functools.partial(_run_with_barrier, task, barrier) if barrier.exists() else task,
        *args,
        **kwargs,
    )


if __name__ == "__main__":
    Workers.map = _map_with_barrier
    sys.exit(cli.main(sys.argv[2:]))
