"""The paper's whole experiment: for each method select, render, pretrain, finetune and test.

    python workflows/paper_experiment.py train.finetune=nyuv2/train train.test=nyuv2/test out=/data/table2

It takes the settings of `viewsel run` and `viewsel train`, and writes table2.md and figure3.png to `out`.
The views match `train.finetune`, unless `examples` are given. The same command resumes.
"""

import argparse
import dataclasses
import shlex
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import viewsel
from viewsel.cli import run_with_exit_status
from viewsel.experiments import (
    NO_PRETRAINING,
    add_training_defaults,
    check_condition,
    check_result_files,
    check_same_views,
    fit_shared_prior,
    format_methods_table,
    get_paper_overrides,
    print_message,
    render_condition,
    render_emd_figure,
    train_condition,
    write_atomically,
    write_markdown,
)

METHODS = "none,rand,hum,cat,traj,zhang,heur,datamatch,match"

type Results = dict[str, dict[str, list[dict[str, Any]]]]  # by input, then by condition, then by seed


def make_parser(description: str | None = __doc__) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="settings, for every row")
    parser.add_argument("--methods", default=METHODS, help="default: %(default)s")
    parser.add_argument(
        "--row", action="append", default=[], metavar="NAME:SETTINGS",
        help="one more row, such as 'kinect:method=match render.sensor=kinect'",
    )  # fmt: skip
    parser.add_argument("--inputs", help="several values for train.inputs, such as hha,rgb")
    parser.add_argument("--seeds", type=int, default=1, help="number of seeds, starting at seed=")
    parser.add_argument(
        "--same-views", action=argparse.BooleanOptionalAction, default=False,
        help="all seeds train on the first seed's rooms and views",
    )  # fmt: skip
    return parser


def run_experiment(arguments: argparse.Namespace) -> Results:
    shared_overrides = add_training_defaults(arguments.overrides)
    config = viewsel.configure(*shared_overrides)
    base_job, out = config.job, config.job.out
    rows = {
        name: get_paper_overrides(name) * (name != NO_PRETRAINING)
        for name in arguments.methods.split(",")
        if name
    }
    rows |= {
        name: shlex.split(settings) for name, _, settings in (row.partition(":") for row in arguments.row)
    }
    if not rows or arguments.seeds < 1 or not all(name.replace("-", "_").isidentifier() for name in rows):
        raise viewsel.UserError("give at least one seed and one row, and name rows with letters and digits")
    if any(item.startswith("examples") for row in rows.values() for item in row):
        raise viewsel.UserError("all rows are measured against the same examples; give those outside --row")
    inputs = (arguments.inputs or base_job.train.inputs).split(",")
    jobs = {
        (seed, name): [
            viewsel.configure(*shared_overrides, *row, f"seed={seed}", f"train.inputs={item}").job
            for item in inputs
        ]
        for seed in range(base_job.seed, base_job.seed + arguments.seeds)
        for name, row in rows.items()
    }
    for settings in dict.fromkeys(job.train for name in rows for job in jobs[base_job.seed, name]):
        check_condition(dataclasses.replace(base_job, train=settings))
    check_result_files(table := out / "table2.md", figure := out / "figure3.png")

    def get_views_job(seed: int, name: str) -> viewsel.Job:
        # A seed's rows are a sweep, so they share their searches and the encoded real frames.
        seed = base_job.seed if arguments.same_views else seed
        sweep = out / f"seed={seed}"
        return dataclasses.replace(jobs[seed, name][0], out=sweep / name, sweep=sweep)

    def get_model_directory(seed: int, name: str, item: str) -> Path:
        return out / f"seed={seed}" / name / f"train-{item}"

    for seed, name in jobs:
        model_directories = [get_model_directory(seed, name, item) for item in inputs]
        check_same_views(get_views_job(seed, name), inputs, model_directories)
    results: Results = {item: defaultdict(list) for item in inputs}
    with config.workers as workers:
        examples = base_job.examples
        if base_job.train.finetune and not any(
            override.startswith("examples") for override in shared_overrides
        ):
            examples = fit_shared_prior(base_job.train.finetune, out / "prior", workers)
        view_metrics: dict[Path, dict[str, float]] = {}
        for (seed, name), variants in jobs.items():
            print_message(f"Seed {seed}, pretraining: {name}")
            views_job = dataclasses.replace(get_views_job(seed, name), examples=examples)
            views = None if name == NO_PRETRAINING else views_job.out
            if views and views not in view_metrics:
                view_metrics[views] = {"emd": render_condition(views_job, inputs, workers)}
            for item, job in zip(inputs, variants, strict=True):
                job = dataclasses.replace(job, sweep=views_job.sweep)
                metrics = train_condition(job, views, get_model_directory(seed, name, item), workers)
                results[item][name].append(metrics | (view_metrics[views] if views else {}))
    lines = [
        line
        for item, conditions in results.items()
        for line in (f"## Inputs: {item}", "", *format_methods_table(conditions), "")
    ]
    write_markdown(table, lines)
    write_atomically(figure, render_emd_figure(results))
    print_message(*lines, file=sys.stdout)
    print_message(f"Wrote {table} and {figure.name}")
    return results


if __name__ == "__main__":
    sys.exit(run_with_exit_status(lambda: run_experiment(make_parser().parse_intermixed_args())))
