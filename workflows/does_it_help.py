"""Does synthetic pretraining help on your data? One labelled directory is enough to find out.

    python workflows/does_it_help.py my_frames --recordings recordings.csv out=/data/help

It holds out whole recordings, matches views to the rest, trains with and without them for as many steps, and
writes the verdict and each class's difference to difference.md. It takes the settings of `viewsel run` and
`viewsel train`. The same command resumes. `viewsel learn` answers the same question for its own model.
"""

import argparse
import dataclasses
import sys
from pathlib import Path

import viewsel
from viewsel.cli import run_with_exit_status
from viewsel.experiments import (
    NO_PRETRAINING,
    add_training_defaults,
    check_condition,
    check_result_files,
    check_same_views,
    compute_verdict,
    find_dataset_directory,
    fit_shared_prior,
    format_count,
    format_difference_table,
    print_message,
    render_condition,
    require_local_output,
    split_dataset,
    train_condition,
    write_markdown,
)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path, help="your labelled frames")
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    parser.add_argument(
        "--recordings", type=Path, metavar="FILE",
        help="a CSV table with the columns frame,recording; not needed for names such as kitchen2_00017",
    )  # fmt: skip
    parser.add_argument("--test-share", type=float, default=0.25, help="of the frames (default: %(default)s)")
    parser.add_argument("--seeds", type=int, default=3, help="runs of each condition (default: %(default)s)")
    arguments = parser.parse_intermixed_args(argv)
    config = viewsel.configure(*add_training_defaults(arguments.overrides))
    job, out = config.job, config.job.out
    if (
        job.train.finetune
        or job.train.test
        or any(override.startswith("examples") for override in arguments.overrides)
    ):
        raise viewsel.UserError("train.finetune, train.test and examples come from the split; leave them out")
    if arguments.seeds < 1:
        raise viewsel.UserError("give --seeds 1 or more")
    require_local_output(out, "train")
    check_result_files(report := out / "difference.md")
    directory = find_dataset_directory(arguments.directory, "directory")
    finetune, test = split_dataset(directory, out / "split", arguments.recordings, arguments.test_share)
    job = dataclasses.replace(job, train=dataclasses.replace(job.train, finetune=finetune, test=test))
    check_condition(job)
    job = dataclasses.replace(job, out=out / "views")
    model_directories = {
        seed: out / f"pretrained-seed={seed}" for seed in range(job.seed, job.seed + arguments.seeds)
    }
    baseline_directories = {seed: out / f"{NO_PRETRAINING}-seed={seed}" for seed in model_directories}
    check_same_views(job, [job.train.inputs], model_directories.values())
    baseline, pretrained = [], []
    with config.workers as workers:
        job = dataclasses.replace(job, examples=fit_shared_prior(finetune, out / "prior", workers))
        render_condition(job, [job.train.inputs], workers)
        for seed, model_directory in model_directories.items():
            seeded = dataclasses.replace(job, seed=seed, sweep=out)
            baseline.append(train_condition(seeded, None, baseline_directories[seed], workers))
            pretrained.append(train_condition(seeded, job.out, model_directory, workers))
    verdict = compute_verdict(
        [*baseline_directories.values()], [*model_directories.values()], test, out, arguments.recordings
    )
    lines = [
        verdict,
        "",
        f"In per cent, on {format_count(baseline[0]['frames'], 'held-out frame')}, "
        f"over {format_count(len(baseline), 'seed')}. The rows below the first four are IoU.",
        "",
        *format_difference_table(baseline, pretrained),
    ]
    write_markdown(report, lines)
    print_message(*lines, file=sys.stdout)
    print_message(f"Wrote {report}")


if __name__ == "__main__":
    sys.exit(run_with_exit_status(lambda: main(sys.argv[1:])))
