"""Check that selection recovers a known camera height and tilt.

Renders example frames with that camera, fits a prior to them, and selects views in other rooms.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import viewsel
from benchmarks.harness import print_table
from viewsel.camera import compute_tilt_and_roll
from viewsel.methods.single import Single
from viewsel.runs.view_table import ViewTable

ROOM_COUNT = 20
# Name -> (height range in metres, tilt range in degrees).
CAMERAS = {
    "floor robot": ([0.08, 0.12], [-3, 3]),
    "person": ([1.4, 1.7], [5, 25]),
    "ceiling camera": ([2.25, 2.45], [65, 89]),
}


def compute_median_height_and_tilt(views: ViewTable) -> np.ndarray:
    """Return the median height in metres and tilt in degrees of `views`, which must be in built-in rooms."""
    poses = views.cam_to_world
    return np.median([poses[:, 2, 3], np.degrees(compute_tilt_and_roll(poses[:, 2, :3])[0])], axis=1)


def render_examples(camera_name: str, out: Path, workers: viewsel.Workers, *overrides: str) -> np.ndarray:
    """Render random valid views in separately seeded rooms, and return their median height and tilt."""
    (min_height_m, max_height_m), tilt_range_deg = CAMERAS[camera_name]
    proposer = (
        f"method.proposer.height_m=[{min_height_m},{max_height_m}]",
        f"method.proposer.tilt_deg={tilt_range_deg}",
    )
    clearance = f"method.validity.clearance_m={min(0.2, min_height_m / 2)}"
    job = viewsel.configure(
        "method=hum", *proposer, clearance, "render.width=160", *overrides, "scenes.seed=-1", f"out={out}"
    ).job
    return compute_median_height_and_tilt(viewsel.run(job, workers))


def measure_label_agreement(
    seed: int, temp_directory: Path, workers: viewsel.Workers, *overrides: str
) -> float:
    """Search a room with one of its own frames as the only example.

    Returns the fraction of pixels that have the same label in that frame and in the best view.
    """
    room_overrides = "scenes.count=1", f"scenes.seed={seed}", "views=1", "render.width=160"
    search_overrides = (
        "examples=folder",
        f"examples.path={temp_directory}/frame/dataset",
        "method=single",
        "seed=1",
        *overrides,
    )
    labels = []
    for name, settings in (
        ("frame", ("method=blenderproc", "method.scorer.least_score=0.4")),
        ("selected", search_overrides),
    ):
        viewsel.run(
            viewsel.configure(*room_overrides, *settings, f"out={temp_directory / name}").job, workers
        )
        labels += [np.asarray(Image.open(file)) for file in temp_directory.glob(f"{name}/dataset/label/*")]
    return float(np.mean(labels[0] == labels[1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "overrides", nargs="*", metavar="key=value", help="as for `viewsel run`, on built-in rooms"
    )
    parser.add_argument("--methods", default="match,datamatch")
    arguments = parser.parse_intermixed_args()
    shared_overrides, rows = ["scenes.count=60", "views=200", *arguments.overrides], []
    cases = [(method, use_depth) for method in arguments.methods.split(",") for use_depth in (True, False)]
    with (
        viewsel.configure(*shared_overrides).workers as workers,
        tempfile.TemporaryDirectory() as temp_directory,
    ):
        for camera_index, camera_name in enumerate(CAMERAS):
            examples_directory = Path(temp_directory, str(camera_index))
            medians = [render_examples(camera_name, examples_directory, workers, *shared_overrides)]
            for method, use_depth in cases:
                example_overrides = (
                    "examples=folder",
                    f"examples.path={examples_directory / 'dataset'}",
                    f"examples.use_depth={use_depth}",
                )
                job = viewsel.configure(
                    *shared_overrides,
                    *example_overrides,
                    f"method={method}",
                    f"out={temp_directory}/selection",
                ).job
                medians.append(compute_median_height_and_tilt(viewsel.select(job, workers)))
            rows.append(
                [camera_name, *(f"{height_m:.2f} m, {tilt_deg:z.0f}°" for height_m, tilt_deg in medians)]
            )
        agreements_by_rounds = {
            rounds: [
                measure_label_agreement(
                    seed, Path(temp_directory), workers, f"method.budget.refine_rounds={rounds}"
                )
                for seed in range(ROOM_COUNT)
            ]
            for rounds in (0, Single().budget.refine_rounds)
        }
    print_table(
        ["Refinement rounds", f"Labels that agree, median of {ROOM_COUNT} rooms", "Worst"],
        [
            [str(rounds), f"{np.median(values):.0%}", f"{min(values):.0%}"]
            for rounds, values in agreements_by_rounds.items()
        ],
    )
    print_table(
        [
            "Camera",
            "Examples",
            *(f"{method}{'' if use_depth else ', no depth'}" for method, use_depth in cases),
        ],
        rows,
    )


if __name__ == "__main__":
    main()
