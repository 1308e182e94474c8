"""Compare the dataset's depth with Blender's, rendered from the exported cameras and meshes.

Requires `blender` on PATH.
"""

import dataclasses
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import viewsel
from benchmarks.harness import parse_job, print_table
from viewsel.export.settings import Export

BLENDER_SCRIPT = Path(__file__).with_name("blender_depth.py")


def main() -> None:
    job, errors_mm = parse_job(__doc__, "scenes.count=3", "views=6"), []
    with tempfile.TemporaryDirectory() as directory:
        out, export = Path(directory), Export(("blenderproc", "glb"), prefer_glb=True)
        job = dataclasses.replace(job, out=out, render=viewsel.Render(layers=("depth",)), export=export)
        with viewsel.Workers(1) as workers:
            for run_stage in (viewsel.select, viewsel.render_views, viewsel.export_views):
                run_stage(job, workers)
        for cameras_path in out.glob("export/blenderproc/*/cameras.json"):
            command = [
                "blender",
                "--background",
                "--python-exit-code",
                "1",
                "--python",
                BLENDER_SCRIPT,
                "--",
                cameras_path,
            ]
            subprocess.run(list(map(str, command)), check=True, stdout=sys.stderr)
        for file in out.glob("export/blenderproc/*/*.npy"):
            expected_mm = np.asarray(Image.open(out / f"dataset/depth/{file.stem}.png"))
            errors_mm.append(np.abs(np.load(file) * 1000 - expected_mm)[expected_mm > 0])
    fractions_within_1mm = [np.mean(view_errors_mm <= 1) for view_errors_mm in errors_mm]
    row = [
        str(len(fractions_within_1mm)),
        f"{np.median(np.concatenate(errors_mm)):.2f}",
        f"{np.mean(fractions_within_1mm):.2%}",
    ]
    print_table(
        ["Views", "Median difference, mm", "Within 1 mm", "Worst view"],
        [[*row, f"{min(fractions_within_1mm):.2%}"]],
    )


if __name__ == "__main__":
    main()
