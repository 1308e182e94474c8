"""Time fitting a prior to a directory of example frames.

Compares the CPU time with that of only decoding the images, then measures wall time and memory.
The large case symlinks each frame ten times.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks.harness import measure_cpu_seconds, print_table, run_command
from viewsel.prior.examples import ExampleFolder
from viewsel.prior.fit import accumulate_frames, compute_labelled_area, count_labelled_pixels


def link_frames(source: Path, directory: Path, copy_count: int) -> Path:
    for file in [*source.glob("label/*"), *source.glob("depth/*")]:
        (directory / file.parent.name).mkdir(parents=True, exist_ok=True)
        for copy_index in range(copy_count):
            (directory / file.parent.name / f"{copy_index}-{file.name}").symlink_to(file)
    (directory / "dataset.yaml").symlink_to(source / "dataset.yaml")
    return directory


def main() -> None:
    threadpool_limits(1)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "directory", type=lambda text: Path(text).resolve(), help="example frames as PNG or TIFF"
    )
    source = parser.parse_args().directory
    spec, frames = ExampleFolder(source).open_frames()
    files = [*source.glob("label/*"), *source.glob("depth/*")]

    def fit_prior() -> None:
        accumulate_frames(
            spec, compute_labelled_area(count_labelled_pixels(spec, frames), len(frames)), frames
        ).to_prior()

    fit_prior()  # warm-up: compile kernels
    decoding_s, fitting_s = (
        measure_cpu_seconds(function)[0]
        for function in (lambda: sum(np.asarray(Image.open(file)).size for file in files), fit_prior)
    )
    times = [f"{1000 * seconds / len(frames):.2f}" for seconds in (decoding_s, fitting_s)]
    print_table(
        ["Decoding, ms per frame", "Fitting, ms per frame", "Decoding / fitting"],
        [[*times, f"{decoding_s / fitting_s:.0%}"]],
    )
    rows = []
    with tempfile.TemporaryDirectory() as temp_directory:
        for case_index, (copy_count, worker_count) in enumerate(((1, 2), (10, 1), (10, 2))):
            directory = link_frames(source, Path(temp_directory, f"in{case_index}"), copy_count)
            out = Path(temp_directory, f"out{case_index}")
            wall_s, driver_mb = run_command(
                "prior",
                "examples=folder",
                f"examples.path={directory}",
                f"workers={worker_count}",
                f"out={out}",
            )
            worker_mb = json.loads((out / "manifest.json").read_bytes())["workers"]["peak_mb"]
            rows.append(
                [
                    f"{copy_count * len(frames):,}",
                    str(worker_count),
                    f"{wall_s:.1f}",
                    f"{driver_mb:.0f}",
                    str(worker_mb),
                ]
            )
    print_table(["Frames", "Workers", "Wall time, s", "Driver memory, MB", "Worker memory, MB"], rows)


if __name__ == "__main__":
    main()
