"""Reproduce the paper's Table 1: each method's distance to the examples on the same rooms, mean over seeds.

With out=DIR, the runs are stored in DIR, and repeating the command resumes them.
"""

import argparse
import dataclasses
import json
import shlex
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

import viewsel
from benchmarks.harness import print_table
from viewsel.cli import run_with_exit_status
from viewsel.methods.rand import get_paper_overrides
from viewsel.prior.examples import ExampleFolder
from viewsel.stages.evaluate import measure_directory

METHODS = "rand,hum,cat,traj,zhang,heur,blenderproc,infinigen,topk,datamatch,match"
COLUMN_FORMATS = {
    "Renders per room": ".0f",
    "x": ".3f",
    "y": ".3f",
    "z": ".3f",
    "EMD": ".3f",
    "EMD to test": ".3f",
    "Class-share gap": ".3f",
    "Classes per view": ".1f",
    "Co-occurrence gap": ".3f",
    "Rooms seen": ".0f",
    "Objects seen": ",.0f",
}

type RunMetrics = dict[str, float]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "overrides", nargs="*", metavar="key=value", help="for every row, as for `viewsel run`"
    )
    parser.add_argument("--methods", default=METHODS, help="default: %(default)s")
    parser.add_argument(
        "--row", action="append", default=[], metavar="NAME:SETTINGS",
        help="an additional row, such as 'custom:method=match method.selector._target_=my_file.MySelector'",
    )  # fmt: skip
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--test", type=Path, help="a second directory of example frames, held out from every method"
    )
    return parser.parse_intermixed_args()


def read_run_metrics(out: Path, test_prior: Any, workers: viewsel.Workers) -> RunMetrics:
    metrics, manifest = (json.loads((out / f"{name}.json").read_bytes()) for name in ("metrics", "manifest"))
    metrics |= metrics["shared_classes"]  # the distances over the classes that the rooms contain
    values = [
        metrics["cameras_rendered"] / manifest["counts"]["rooms"],
        *(metrics["emd"][axis] for axis in ("x", "y", "z", "mean")),
        measure_directory(out, test_prior, workers)["shared_classes"]["emd"]["mean"]
        if test_prior
        else np.nan,
        *(
            metrics[name]
            for name in (
                "class_share_gap",
                "classes_per_view",
                "cooccurrence_gap",
                "rooms_seen",
                "objects_seen",
            )
        ),
    ]
    return dict(zip(COLUMN_FORMATS, values, strict=True)) | {"Views": metrics["frames"]}


def format_cell(runs: list[RunMetrics], column: str) -> str:
    values, format_spec = [run[column] for run in runs], COLUMN_FORMATS.get(column, ",.0f")
    std_text = (
        f" ± {np.std(values, ddof=1):{format_spec}}" if column.startswith("EMD") and len(values) > 1 else ""
    )
    return "" if np.isnan(values[0]) else f"{np.mean(values):{format_spec}}{std_text}"


def format_comparison(results: dict[str, list[RunMetrics]], name: str, emd_floor: float) -> str:
    means, datamatch_means = (
        {column: np.mean([run[column] for run in results[row_name]]) for column in COLUMN_FORMATS}
        for row_name in (name, "datamatch")
    )
    excess = (means["EMD to test"] - emd_floor) / (datamatch_means["EMD to test"] - emd_floor)
    return (
        f"{name} relative to datamatch: EMD {means['EMD'] / datamatch_means['EMD']:.2f}x, "
        + ("" if np.isnan(emd_floor) else f"excess over the floor of {emd_floor:.4f} on test {excess:.2f}x, ")
        + f"class-share gap {means['Class-share gap'] / datamatch_means['Class-share gap']:.2f}x, "
        f"classes per view {means['Classes per view'] / datamatch_means['Classes per view']:.2f}x."
    )


def main() -> None:
    arguments = parse_arguments()
    custom_rows = {
        name: shlex.split(settings) for name, _, settings in (row.partition(":") for row in arguments.row)
    }
    names = filter(None, arguments.methods.split(","))
    rows = {name: get_paper_overrides(name) for name in names} | custom_rows
    keys = {override.partition("=")[0] for override in arguments.overrides}
    size_overrides = ["views=1000"] + ["scenes.count=1000"] * keys.isdisjoint({"scenes", "scenes._target_"})
    shared_overrides = [
        *size_overrides,
        "render.layers=[depth,label]",
        "report.scenes=0",
        "report.sample=1",
        *arguments.overrides,
    ]
    jobs = {
        (name, seed): viewsel.configure(*shared_overrides, *overrides, f"seed={seed}").job
        for seed in range(arguments.seeds)
        for name, overrides in rows.items()
    }
    config = viewsel.configure(*shared_overrides)
    results = defaultdict(list)
    test_prior = None
    emd_floor = np.nan
    with config.workers as workers, tempfile.TemporaryDirectory() as temp_directory:
        if arguments.test:
            test_prior = viewsel.fit_prior(
                viewsel.Job(examples=ExampleFolder(arguments.test), out=Path(temp_directory, "test")), workers
            )
            train_prior = viewsel.fit_prior(
                dataclasses.replace(config.job, out=Path(temp_directory, "train")), workers
            )
            emd_floor = measure_directory(arguments.test, train_prior, workers)["emd"]["mean"]
        for (name, seed), job in jobs.items():
            # Each seed is one sweep, so that methods with identical search settings share their candidates.
            sweep = (job.out if "out" in keys else Path(temp_directory)) / f"seed={seed}"
            job = dataclasses.replace(job, out=sweep / f"row={name}", sweep=sweep)
            viewsel.run(job, workers)
            results[name].append(read_run_metrics(job.out, test_prior, workers))
    columns = ["Views", *COLUMN_FORMATS]
    print_table(
        ["Method", *columns],
        [[name, *(format_cell(runs, column) for column in columns)] for name, runs in results.items()],
    )
    for name in ("match", *custom_rows):
        if {name, "datamatch"} <= set(results):
            print(format_comparison(results, name, emd_floor))


if __name__ == "__main__":
    sys.exit(run_with_exit_status(main))
