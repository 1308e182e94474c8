"""Datasets of a quarter, a half and all of `views`, from one search: the inputs of a learning curve.

    python workflows/dataset_sizes.py scenes.count=200 views=2000 out=/data/sizes

It takes the settings of `viewsel run`, and writes each dataset to its own directory under `out`.
"""

import dataclasses
import sys

import viewsel
from viewsel.cli import run_with_exit_status


def main(overrides: list[str]) -> None:
    config = viewsel.configure(*overrides)
    job = config.job
    with config.workers as workers:
        for views in sorted({max(1, job.views // divisor) for divisor in (4, 2, 1)}):
            sized = dataclasses.replace(job, views=views, out=job.out / f"views={views}", sweep=job.out)
            rows = viewsel.run(sized, workers).rows
            rooms = rows.group_by(["scene_id", "room_id"]).aggregate([])
            print(f"{sized.out}: {len(rows)} views of {len(rooms)} rooms")


if __name__ == "__main__":
    sys.exit(run_with_exit_status(lambda: main(sys.argv[1:])))
