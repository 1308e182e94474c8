"""Benchmark orientation: synthesis speed, the `quick` preset on real photos, and the paper's Table 1.

python -m benchmarks.orientation synthesis|quick|ablation orient.meshes=DIR orient.backgrounds=DIR \\
    orient.test=labels.csv out=DIR
python -m benchmarks.orientation rooms scenes.furniture=furniture out=DIR
python -m benchmarks.orientation elevation orient.model=MODEL examples=folder examples.path=NYUDV2_TRAIN
"""

import argparse
import csv
import dataclasses
import functools
import os
import tempfile
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import viewsel
from benchmarks.harness import measure_cpu_seconds, print_table, use_empty_node_cache
from benchmarks.orientation_gl import BaselineRenderer
from benchmarks.orientation_nyu import DepthChairs
from benchmarks.orientation_rooms import write_rooms
from viewsel.hashing import create_rng
from viewsel.job import Job
from viewsel.orientation.annotations import ObjectAnnotation, PhotoDataset, read_annotations
from viewsel.orientation.backgrounds import Backgrounds
from viewsel.orientation.meshes import ObjectMesh, find_meshes
from viewsel.orientation.metrics import score_azimuths
from viewsel.orientation.predictor import load_orienter
from viewsel.orientation.renders import ObjectBatchRenderer
from viewsel.orientation.report import SUBSET_TITLES
from viewsel.prior.examples import ExampleFolder
from viewsel.scenes.builtin.source import Builtin

_TIMED_MESH_COUNT, _VIEWS_PER_MESH = 20, 400  # the paper has 400 views of each mesh
_ROOM_CHAIR_COUNT = 800
_FOLD_COUNT = 4
_BOX_PADDING_RANGE = (0.1, 0.3)  # outward shift of each edge of a loose box, as a fraction of its side
# The paper's settings, scaled down for two cores. DataAug sees each image once; the others repeat images.
_SMALL_OVERRIDES = "orient.framing.size=112", "orient.held_out=0"
_ABLATION_OVERRIDES = {
    "FirstTry": ["orient.synthesis.images=6400"],
    "RandLight": ["orient.synthesis.images=6400"],
    "ClutterBg": ["orient.synthesis.images=6400"],
    "MixedBg": ["orient.synthesis.images=6400"],
    "DataAug": ["orient.synthesis.images=25600", "orient.training.epochs=1", "orient.training.batch=32"],
}


def time_synthesis(overrides: Sequence[str], seed_count: int) -> None:
    """Print images per CPU second. The renderers alternate, and each loads every mesh without a cache."""
    threadpool_limits(1)
    jobs = {
        name: viewsel.configure(f"orient={name}", *overrides).job
        for name in ("randlight", "dataaug", "quick")
    }
    settings = jobs["randlight"].orient
    meshes = find_meshes(settings.meshes, settings.up, settings.front)
    backgrounds = Backgrounds.from_path(settings.backgrounds)
    baseline_renderer = BaselineRenderer(settings.framing.size)

    def render_baseline(mesh: ObjectMesh) -> None:
        deque(
            baseline_renderer.render_views(mesh.load(), _VIEWS_PER_MESH, np.random.default_rng(0)), maxlen=0
        )

    def render_viewsel(job: Job, mesh: ObjectMesh) -> None:
        renderer = ObjectBatchRenderer(job.orient.synthesis, job.orient.framing, backgrounds, 0)
        with use_empty_node_cache(), tempfile.TemporaryDirectory() as directory:
            for batch in renderer.plan_batches([mesh], _VIEWS_PER_MESH, mesh.name, Path(directory)):
                renderer(batch)

    renderers = {"plain moderngl loop": render_baseline} | {
        name: functools.partial(render_viewsel, job) for name, job in jobs.items()
    }
    timed_meshes = meshes[:: max(1, len(meshes) // _TIMED_MESH_COUNT)][:_TIMED_MESH_COUNT]
    times = [
        [measure_cpu_seconds(functools.partial(render, mesh))[0] for render in renderers.values()]
        for mesh in timed_meshes[:1] + timed_meshes
    ]
    rates = len(timed_meshes) * _VIEWS_PER_MESH / np.sum(times[1:], axis=0)  # exclude the warm-up round
    rows = [
        (name, f"{rate:,.0f}", f"{rate / rates[0]:.1f}", f"{1e6 / rate / 60:.0f}")
        for name, rate in zip(renderers, rates, strict=True)
    ]
    print_table(
        ("Renderer", "Images per second, one core", "Speedup", "Minutes for 2 million, two cores"), rows
    )


def evaluate_quick_preset(overrides: Sequence[str], seed_count: int) -> None:
    runs = []
    for seed in range(seed_count):
        start = time.perf_counter(), sum(os.times()[:4])
        runs.append(_train_model(f"quick-{seed}", "orient=quick", *overrides, f"seed={seed}")[1]["scores"])
        wall_minutes, cpu_minutes = np.subtract((time.perf_counter(), sum(os.times()[:4])), start) / 60
        print(
            f"seed {seed}: {wall_minutes:.1f} minutes, {cpu_minutes:.1f} of CPU time outside Ray's workers",
            flush=True,
        )
    rows = []
    for name in runs[0]:
        row = [
            f"{SUBSET_TITLES[name]} ({np.mean([run[name]['count'] for run in runs]):.0f})",
            ", ".join(f"{run[name]['within_one_bin']['value']:.1%}" for run in runs),
        ]
        for key in (
            "within_one_bin",
            "within_one_bin_balanced",
            "within_30_deg",
            "median_error_deg",
            "elevation_median_error_deg",
        ):
            template = "{:.1f}°" if "error" in key else "{:.1%}"
            means = [
                np.mean([run[name][key][statistic] for run in runs])
                for statistic in ("value", "low", "high", "constant")
            ]
            row.append("{} ({} to {}; {})".format(*map(template.format, means)))
        rows.append(row)
    print("Means of the seeds, with their 95% intervals and the best constant prediction in brackets.\n")
    print_table(
        ("Set", "Per seed", "Within one bin", "Balanced", "Within 30°", "Median error", "Elevation"),
        rows,
    )


def run_ablation(overrides: Sequence[str], seed_count: int) -> None:
    job = viewsel.configure(*overrides).job
    if not job.orient.test:
        raise SystemExit("orient.test is not set; set orient.test=labels.csv")
    tight = read_annotations(job.orient.test, "orient.test")
    loose = [_pad_box(row, create_rng(0, "loose", str(index))) for index, row in enumerate(tight)]
    predictions: dict[str, list[np.ndarray]] = {name: [] for name in ("Baseline", *_ABLATION_OVERRIDES)}
    for seed in range(seed_count):
        shared_overrides = *_SMALL_OVERRIDES, *overrides, "orient.test=null", f"seed={seed}"
        predictions["Baseline"].append(_cross_validate(tight, loose, job.out, seed, shared_overrides))
        for name, condition_overrides in _ABLATION_OVERRIDES.items():
            out, _ = _train_model(
                f"{name}-{seed}", f"orient={name.lower()}", *condition_overrides, *shared_overrides
            )
            predictions[name].append(_predict_azimuths(out, tight, loose))
    true_deg = np.array([row.azimuth_deg for row in tight])
    for title, mask in (
        ("Easy", np.array([row.easy for row in tight])),
        ("All", np.full(len(tight), True)),
    ):
        rows = []
        for name, runs in predictions.items():
            scores = [[score_azimuths(boxes[mask], true_deg[mask]) for boxes in run] for run in runs]
            cells = [
                [run[boxes][key] for run in scores]
                for key in ("within_one_bin", "within_one_bin_balanced")
                for boxes in (0, 1)
            ]
            means = [100 * np.mean([dataclasses.astuple(score) for score in cell], axis=0) for cell in cells]
            rows.append([name, *(f"{value:.1f} ({low:.0f} to {high:.0f})" for value, low, high, _ in means)])
        rows.append(["Best constant", *(f"{mean[3]:.1f}" for mean in means)])
        header = "Tight", "Loose", "Tight, balanced", "Loose, balanced"
        print_table((f"{title} ({mask.sum()}), % within one bin", *header), rows)


def write_room_test_set(overrides: Sequence[str], seed_count: int) -> None:
    """Write a synthetic `orient.test` table, so that settings can be tuned without using the photos."""
    job = viewsel.configure(*overrides).job
    if not isinstance(job.scenes, Builtin):
        raise SystemExit("`rooms` requires scenes=builtin")
    print(write_rooms(job.out, job.scenes.furniture, _ROOM_CHAIR_COUNT))


def evaluate_elevation(overrides: Sequence[str], seed_count: int) -> None:
    """Score a model's elevations on the chairs of labelled RGB-D frames, which are not the test photos."""
    job = viewsel.configure(*overrides).job
    if not (job.orient.model and isinstance(job.examples, ExampleFolder) and job.examples.path):
        raise SystemExit("`elevation` requires orient.model and examples=folder")
    predictor = load_orienter(job.orient.model)
    chairs = DepthChairs(job.examples.path, predictor.framing)
    predicted_deg, true_deg = predictor.predict_crops(chairs).elevation_deg, chairs.angles_deg[:, 1]
    print(
        f"{len(chairs)} chairs: median error {np.median(abs(predicted_deg - true_deg)):.1f} degrees, "
        f"correlation {np.corrcoef(predicted_deg, true_deg)[0, 1]:.2f}"
    )


def _train_model(name: str, *overrides: str) -> tuple[Path, dict]:
    config = viewsel.configure(*overrides)
    with config.workers as workers:
        out = config.job.out / name
        return out, viewsel.orient(dataclasses.replace(config.job, out=out), workers)


def _pad_box(row: ObjectAnnotation, rng: np.random.Generator) -> ObjectAnnotation:
    box = np.array(row.box)
    return dataclasses.replace(
        row,
        box=tuple(box + np.tile(box[2:] - box[:2], 2) * rng.uniform(*_BOX_PADDING_RANGE, 4) * (-1, -1, 1, 1)),
    )


def _predict_azimuths(model: Path, *annotation_sets: Sequence[ObjectAnnotation]) -> np.ndarray:
    predictor = load_orienter(model)
    return np.array(
        [
            predictor.predict_crops(PhotoDataset(rows, predictor.framing)).azimuth_deg
            for rows in annotation_sets
        ]
    )


def _cross_validate(
    tight: Sequence[ObjectAnnotation],
    loose: Sequence[ObjectAnnotation],
    out: Path,
    seed: int,
    overrides: Sequence[str],
) -> np.ndarray:
    """Return (2, N) azimuths in degrees for the tight and loose boxes, predicted by cross-validation.

    There are no other labelled photos, so each fold is predicted by a model trained on the other folds.
    """
    photo_indices = np.unique([row.name for row in tight], return_inverse=True)[1]
    folds = create_rng(seed, "folds").permutation(photo_indices.max() + 1)[photo_indices] % _FOLD_COUNT
    predictions = np.empty((2, len(tight)))
    out.mkdir(parents=True, exist_ok=True)
    for fold in range(_FOLD_COUNT):
        with tempfile.NamedTemporaryFile("w", suffix=".csv", dir=out, newline="") as table:
            rows = [
                (row.file, *(row.box or ()), row.azimuth_deg)
                for row, row_fold in zip(tight, folds, strict=True)
                if row_fold != fold
            ]
            csv.writer(table).writerows([("image", "x0", "y0", "x1", "y1", "azimuth"), *rows])
            table.flush()
            model, _ = _train_model(
                f"Baseline-{seed}-{fold}", "orient=baseline", *overrides, f"orient.labelled={table.name}"
            )
        held_out_indices = np.flatnonzero(folds == fold).tolist()
        predictions[:, held_out_indices] = _predict_azimuths(
            model, [tight[row] for row in held_out_indices], [loose[row] for row in held_out_indices]
        )
    return predictions


if __name__ == "__main__":
    parts = {
        "synthesis": time_synthesis,
        "quick": evaluate_quick_preset,
        "ablation": run_ablation,
        "rooms": write_room_test_set,
        "elevation": evaluate_elevation,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="as for `viewsel orient`")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_intermixed_args()
    parts[arguments.part](arguments.overrides, arguments.seeds)
