"""Accuracy of `viewsel learn` on NYUDv2, by the number of labels and by the method that selects the views.

    python -m benchmarks.learning NYUDV2_TRAIN NYUDV2_TEST OUT [key=value ...]

Each condition is one `viewsel learn` command on the training frames, of which only some keep their labels. A
finished condition is not run again. The script prints the tables of docs/benchmarks.md, and draws
OUT/labels.png. With an empty VIEWSEL_CACHE_DIR, the time of the first condition includes all features.
To tune settings, pass two sets of training scenes instead of the two splits.
"""

import argparse
import csv
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from matplotlib.figure import Figure

from benchmarks.harness import print_table, run_command

# A condition is LABELS-SEED for random labels, `suggested`, or a method's name for no labels.
RANDOM_SUBSETS = {10: ["10-0"], 50: ["50-0", "50-1", "50-2"], 200: ["200-0"], 795: ["795-0"]}
METHODS = ("cover", "match", "datamatch", "hum")
CONDITIONS = ("50-0", "50-1", "50-2", "cover", "suggested", "795-0", *METHODS[1:], "10-0", "200-0")
SUGGESTED_COUNT = 50


def link_frames(train: Path, directory: Path, labelled_names: Collection[str]) -> list[str]:
    """Create the training set with only the labels of `labelled_names`, and return its settings."""
    (directory / "label").mkdir(parents=True, exist_ok=True)
    for name in ("rgb", "depth", "dataset.yaml"):
        if not (directory / name).exists():
            (directory / name).symlink_to((train / name).resolve())
    for name in labelled_names:
        shutil.copy(train / "label" / f"{name}.png", directory / "label")
    return ["examples=folder", f"examples.path={directory}"]


def measure_command(*arguments: str) -> dict[str, float]:
    """Run `viewsel`, and return its wall time and the peak total memory (PSS) of its processes."""
    start_s, peak_bytes = time.monotonic(), 0
    driver = psutil.Popen([sys.executable, "-m", "viewsel", *arguments])
    while driver.poll() is None:
        with suppress(psutil.NoSuchProcess):
            processes = [driver, *driver.children(recursive=True)]
            peak_bytes = max(peak_bytes, sum(process.memory_full_info().pss for process in processes))
        with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
            driver.wait(3)
    if driver.returncode:
        raise SystemExit(f"viewsel {' '.join(arguments)} failed")
    return {"minutes": (time.monotonic() - start_s) / 60, "gigabytes": peak_bytes / 1e9}


def run_condition(condition: str, train: Path, test: Path, out: Path, overrides: Sequence[str]) -> None:
    names = sorted(path.stem for path in (train / "label").iterdir())
    frames, model, labelled_names = out / "frames" / condition, out / condition, []
    if condition in METHODS:
        overrides = [f"method={condition}", *overrides]
    elif condition == "suggested":
        examples = link_frames(train, out / "frames" / "unlabelled", [])
        run_command("suggest", *examples, f"suggest.count={SUGGESTED_COUNT}", f"out={model}", *overrides)
        rows = csv.DictReader((model / "suggestions.csv").read_text().splitlines())
        labelled_names = [row["frame"] for row in rows]
    else:
        count, seed = map(int, condition.split("-"))
        labelled_names = np.random.default_rng(seed).permutation(names)[:count].tolist()
    examples = link_frames(train, frames, labelled_names)
    cost = measure_command("learn", *examples, f"learn.test={test}", f"out={model}", *overrides)
    if condition in METHODS:  # the withheld labels serve only to measure the finished views
        views = f"evaluate.path={model / 'training-views' / 'main'}"
        run_command("evaluate", "examples=folder", f"examples.path={train}", views, f"out={model / 'emd'}")
    (model / "cost.json").write_text(json.dumps(cost))


def read_ious(out: Path, conditions: Sequence[str], key: str) -> np.ndarray:
    """Return the mean IoU in per cent, `with_renders` or `without_renders`, of each finished condition."""
    finished = [name for name in conditions if (out / name / "cost.json").exists()]
    records: list[dict[str, Any]] = [
        json.loads((out / name / "metrics.json").read_bytes()) for name in finished
    ]
    return 100 * np.array([record[key]["mean_iou"] for record in records if key in record])


def format_ious(values: np.ndarray, format_spec: str = ".1f") -> str:
    listed = f" ({', '.join(format(value, format_spec) for value in values)})" * (len(values) > 1)
    return f"{values.mean():{format_spec}}{listed}" if len(values) else ""


def print_results(out: Path) -> None:
    groups = {"0": ["cover"]} | {f"{count}, random": names for count, names in RANDOM_SUBSETS.items()}
    rows = []
    for title, names in (groups | {f"{SUGGESTED_COUNT}, suggested": ["suggested"]}).items():
        without, with_renders = (read_ious(out, names, key) for key in ("without_renders", "with_renders"))
        gains = with_renders - without if len(without) else without
        rows.append([title, format_ious(without), format_ious(with_renders), format_ious(gains, "+.1f")])
    print_table(["Real labels", "Without renders", "With renders", "Gain"], rows)
    rows = []
    for name in METHODS:
        if len(ious := read_ious(out, [name], "with_renders")):
            emd = json.loads((out / name / "emd" / "metrics.json").read_bytes())["shared_classes"]["emd"][
                "mean"
            ]
            rows.append([f"`{name}`", format_ious(ious), f"{emd:.3f}"])
    print_table(["Method", "Mean IoU with no label", "EMD"], rows)
    costs = {path.parent.name: json.loads(path.read_bytes()) for path in sorted(out.glob("*/cost.json"))}
    rows = [[name, f"{cost['minutes']:.1f}", f"{cost['gigabytes']:.1f}"] for name, cost in costs.items()]
    print_table(["Condition", "Minutes", "Peak memory, GB"], rows)


def draw_figure(out: Path) -> None:
    figure = Figure((7, 4), layout="constrained")
    axes, groups = figure.subplots(), {0: ["cover"]} | RANDOM_SUBSETS
    for key, label, colour, offset in (
        ("with_renders", "With renders", "#1763d6", (-16, 6)),
        ("without_renders", "Without renders", "#d9822b", (6, -14)),
    ):
        points = {
            count: ious.mean() for count, names in groups.items() if len(ious := read_ious(out, names, key))
        }
        axes.plot(list(points), list(points.values()), "o-", color=colour, label=label)
        for point in points.items():
            axes.annotate(
                f"{point[1]:.1f}", point, offset, textcoords="offset points", ha="center", color=colour
            )
    for iou in read_ious(out, ["suggested"], "with_renders"):
        axes.plot(
            SUGGESTED_COUNT, iou, "*", color="#16824a", markersize=12, label="With renders, suggested frames"
        )
        axes.annotate(
            f"{iou:.1f}",
            (SUGGESTED_COUNT, iou),
            (12, 9),
            textcoords="offset points",
            ha="center",
            color="#16824a",
        )
    axes.set_xscale("symlog", linthresh=10, linscale=0.5)
    axes.set_xticks(list(groups), list(map(str, groups)))
    axes.minorticks_off()
    axes.set(xlabel="Labelled real frames, of 795", ylabel="Mean IoU on NYUDv2's test split, %")
    axes.margins(0.08, 0.1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(out / "labels.png", dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("train", "test", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="as for `viewsel learn`")
    parser.add_argument("--conditions", default=",".join(CONDITIONS), help="default: %(default)s")
    arguments = parser.parse_intermixed_args()
    for condition in filter(None, arguments.conditions.split(",")):
        if not (arguments.out / condition / "cost.json").exists():
            run_condition(condition, arguments.train, arguments.test, arguments.out, arguments.overrides)
    print_results(arguments.out)
    draw_figure(arguments.out)


if __name__ == "__main__":
    main()
