"""Time the annotation writers, the split and `FrameDataset` against plain code, at 640x480 and at each
number of `--frames` (default: 1000 10000). Also time COCO mask encoding, and the cameras of 20,000 views.
"""

import argparse
import dataclasses
import functools
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa

import viewsel
from benchmarks.harness import measure_cpu_seconds, parse_job, print_table
from benchmarks.plain_writers import encode_mask
from benchmarks.writers import LAYERS, time_writers
from viewsel.export.coco import encode_annotations
from viewsel.export.settings import Export
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.render.raster import rasterise_views
from viewsel.runs.view_table import ViewTable, save_views

VIEW_COUNT, VIEWS_PER_SCENE = 20_000, 10


def encode_with_pycocotools(instance: np.ndarray) -> list[str]:
    column_major, instance_ids = (
        np.asfortranarray(instance),
        np.flatnonzero(np.bincount(instance.ravel())[1:]) + 1,
    )
    return [encode_mask(column_major == instance_id) for instance_id in instance_ids.tolist()]


def time_annotations(job: viewsel.Job, views: ViewTable) -> None:
    camera = views.examples_camera.scale_to_size(640)
    label_mask = np.ones(len(views.classes) + 1, bool)
    measurements, scenes = [], viewsel.load_scenes(job.out)
    for row, pose in zip(views.rows.to_pylist(), views.cam_to_world, strict=True):
        prepared_storey = PreparedStorey(scenes.load(row["scene_id"]).storeys[row["storey"]], views.classes)
        [instance] = rasterise_views(
            prepared_storey.packed, (prepared_storey.storey.source_to_world @ pose)[None], camera
        ).instance
        instance, label = instance.astype(np.uint16), prepared_storey.labels[instance]
        baseline_s, _ = measure_cpu_seconds(functools.partial(encode_with_pycocotools, instance))
        viewsel_s, annotations = measure_cpu_seconds(
            functools.partial(encode_annotations, instance, label, label_mask, 1)
        )
        measurements.append([len(annotations), baseline_s * 1e3, viewsel_s * 1e3])
    # Skip the first view, whose time includes loading the kernel.
    masks_per_view, baseline_ms, viewsel_ms = np.mean(measurements[1:], axis=0)
    print_table(
        ["Masks per view", "pycocotools, ms", "viewsel, ms", "Speedup"],
        [
            [
                f"{masks_per_view:.0f}",
                f"{baseline_ms:.1f}",
                f"{viewsel_ms:.1f}",
                f"{baseline_ms / viewsel_ms:.1f}x",
            ]
        ],
    )


def time_cameras(job: viewsel.Job, views: ViewTable) -> None:
    """Time the camera formats on `views`, repeated under new ids. The export loads no scene files."""
    indices = np.arange(VIEW_COUNT)
    rows = views.rows.take(indices % len(views.rows))
    for name, ids in (("view_id", indices), ("scene_id", indices // VIEWS_PER_SCENE)):
        rows = rows.set_column(rows.column_names.index(name), name, pa.array(ids.astype(str)))
    save_views(dataclasses.replace(views, rows=rows), job.out / "views.parquet")
    job = dataclasses.replace(job, export=Export(("blenderproc", "nerfstudio", "gaps")))
    seconds, _ = measure_cpu_seconds(functools.partial(viewsel.export_views, job))
    print_table(
        ["Views", "Scenes", "Three camera formats, s"],
        [[f"{VIEW_COUNT:,}", f"{VIEW_COUNT // VIEWS_PER_SCENE:,}", f"{seconds:.1f}"]],
    )


def main() -> None:
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--frames", type=int, nargs="+", default=[1_000, 10_000])
    options, sys.argv[1:] = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as directory:
        job = dataclasses.replace(parse_job(__doc__, "scenes.count=8", "views=40"), out=Path(directory))
        job = dataclasses.replace(job, render=viewsel.Render(width=640, layers=LAYERS))
        with viewsel.Workers(1, "local") as workers:
            viewsel.select(job, workers)
            views = viewsel.render_views(job, workers)
        time_writers(job, views, options.frames)
        time_annotations(job, views)
        time_cameras(job, views)


if __name__ == "__main__":
    main()
