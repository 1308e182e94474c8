"""Find the views of some scenes that best match one example frame, and draw them next to it.

    python workflows/match_one_frame.py my_frames/label/0001.png scenes=mesh scenes.path=flat.glb out=runs/one

The frame is a label image in an example directory. The other arguments are settings of `viewsel run`.
"""

import glob
import sys
from pathlib import Path

import viewsel
from viewsel.cli import run_with_exit_status
from viewsel.experiments import compare_with_example


def main(label_path: Path, overrides: list[str]) -> None:
    label_path = label_path.resolve()
    directory = next(
        (parent for parent in label_path.parents if (parent / "dataset.yaml").is_file()),
        label_path.parents[1],
    )
    config = viewsel.configure(
        "examples=folder",
        f"examples.path={directory}",
        f"examples.only={glob.escape(label_path.relative_to(directory).as_posix())}",
        "method=single",
        "views=5",
        *overrides,
    )
    job = config.job
    with config.workers as workers:
        views = viewsel.run(job, workers)
    agreements = compare_with_example(job.examples, job.out, image_path := job.out / "matches.png")
    for row, agreement in zip(views.rows.to_pylist(), agreements, strict=True):
        print(f"{row['view_id']} in {row['scene_id']}, room {row['room_id']}: {agreement:.0%} agree")
    print(f"Wrote {image_path}")


if __name__ == "__main__":
    if len(sys.argv) < 2 or not Path(sys.argv[1]).is_file():
        sys.exit(__doc__)
    sys.exit(run_with_exit_status(lambda: main(Path(sys.argv[1]), sys.argv[2:])))
