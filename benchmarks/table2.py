"""Reproduce the paper's Table 2 with the `quick` preset: five conditions, averaged over three seeds.

    python -m benchmarks.table2 train.finetune=NYUDV2_TRAIN train.test=NYUDV2_TEST out=DIR

Every condition trains for the same number of steps. The methods follow the paper's recipe, with noise-free
depth and no furniture catalogues. An additional row, `defaults`, is `match` with the workflows' default
settings. All seeds train on the same views, unless you pass --no-same-views.

The arguments are those of workflows/paper_experiment.py. To tune settings, pass --held-out instead of
train.test: a quarter of the training frames, split by scene, then serve as the test set.
"""

import argparse
import sys
from pathlib import Path

import viewsel
from viewsel.cli import run_with_exit_status
from viewsel.experiments.conditions import NO_PRETRAINING
from viewsel.experiments.results import format_mean_and_std, get_percentages
from viewsel.experiments.split import split_dataset
from viewsel.methods.rand import get_paper_overrides
from workflows.paper_experiment import make_parser, run_experiment

PAPER_OVERRIDES = {
    "scenes.count": "500",
    "scenes.furniture": "null",
    "views": "4000",
    "render.sensor": "none",
}


def set_rows(arguments: argparse.Namespace) -> None:
    """Turn each method into a row with those `PAPER_OVERRIDES` that the user has not overridden."""
    overridden_keys = {override.partition("=")[0] for override in arguments.overrides}
    paper_overrides = " ".join(
        f"{key}={value}"
        for key, value in PAPER_OVERRIDES.items()
        if overridden_keys.isdisjoint({key, key.partition(".")[0]})
    )
    rows = [
        f"{name}:"
        if name == NO_PRETRAINING
        else f"{name}:{' '.join(get_paper_overrides(name))} {paper_overrides}"
        for name in arguments.methods.split(",")
        if name
    ]
    arguments.methods, arguments.row = "", [*rows, "defaults:method=match", *arguments.row]
    arguments.overrides.insert(0, "render.width=160")  # the input width of the `quick` preset


def split_held_out(arguments: argparse.Namespace) -> None:
    job = viewsel.configure(*arguments.overrides).job
    if job.train.test or not job.train.finetune:
        raise viewsel.UserError("--held-out requires train.finetune=DIR and no train.test")
    finetune, test = split_dataset(job.train.finetune, job.out / "split", arguments.held_out)
    arguments.overrides += [f"train.finetune={finetune}", f"train.test={test}"]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--held-out", type=Path, metavar="FILE", help="a CSV table with the columns id,scene")
    parser.set_defaults(methods="none,hum,heur,datamatch,match", seeds=3, same_views=True)
    arguments = parser.parse_intermixed_args()
    if arguments.held_out:
        split_held_out(arguments)
    set_rows(arguments)
    for conditions in run_experiment(arguments).values():
        iou = {name: get_percentages(runs) for name, runs in conditions.items()}
        for other_name in sorted(iou.keys() & {"datamatch", "hum"}) if "match" in iou else ():
            print(f"match minus {other_name}: {format_mean_and_std(iou['match'] - iou[other_name], '+.1f')}")
        if {NO_PRETRAINING, "datamatch"} <= iou.keys():
            gains = {
                name: values - iou[NO_PRETRAINING] for name, values in iou.items() if name != NO_PRETRAINING
            }
            for name, gain in gains.items():
                ratio = gain.mean() / gains["datamatch"].mean()
                print(
                    f"{name} gains {format_mean_and_std(gain, '+.1f')} over no pretraining, "
                    f"{ratio:.2f}x datamatch's gain"
                )


if __name__ == "__main__":
    sys.exit(run_with_exit_status(main))
