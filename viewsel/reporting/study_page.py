"""The user study's page. It contains the images and their order, but no method, run or view names."""

import functools
from collections.abc import Sequence
from pathlib import Path

from viewsel.errors import UserError
from viewsel.frames.reader import StoredFrame
from viewsel.frames.spec import DatasetSpec
from viewsel.hashing import compute_digest
from viewsel.inspection.page import render_page
from viewsel.reporting.answers import ANSWERS_FORMAT, ANSWERS_VERSION
from viewsel.reporting.images import compute_thumbnail_size, encode_thumbnail
from viewsel.reporting.report_data import RunSnapshot
from viewsel.reporting.rounds import Round

_SIDE_PX = 320
_ASPECT_RATIO_TOLERANCE = 1.03  # rounding to whole pixels changes an aspect ratio by less than this factor


def render_study_page(
    rounds: Sequence[Round],
    runs: Sequence[RunSnapshot],
    layer: str,
    spec: DatasetSpec,
    examples: Sequence[StoredFrame],
    rounds_per_participant: int,
) -> tuple[str, str]:
    """Return the study id, which is a digest of everything that participants see, and the page's HTML."""
    specs = [run.spec for run in runs if run.spec]
    aspect_ratios = [run_spec.camera.width / run_spec.camera.height for run_spec in specs]
    if max(aspect_ratios) > _ASPECT_RATIO_TOLERANCE * min(aspect_ratios):
        raise UserError(
            "the runs' aspect ratios differ, which would reveal the method; render all at one size"
        )
    # Use the smallest size for all runs, so that resolution does not reveal the method.
    size = min(compute_thumbnail_size(run_spec.camera, _SIDE_PX) for run_spec in specs)
    image_indices: dict[str, int] = {}  # data URL -> index, in order of first use

    @functools.cache
    def add_example_image(index: int) -> int:
        frame = examples[index]
        example_layer = "rgb" if layer == "rgb" and frame.read_pixels("rgb", spec) is not None else "label"
        url = encode_thumbnail(frame, spec, example_layer, compute_thumbnail_size(spec.camera, _SIDE_PX))
        return image_indices.setdefault(url, len(image_indices))

    @functools.cache
    def add_view_image(run_index: int, row: int) -> int:
        return image_indices.setdefault(
            encode_thumbnail(runs[run_index].get_frame_files(row), specs[run_index], layer, size),
            len(image_indices),
        )

    round_data = [
        {
            "room": study_round.room_type,
            "examples": [add_example_image(index) for index in study_round.examples],
            "views": [add_view_image(view.run_index, view.row) for view in study_round.views],
        }
        for study_round in rounds
    ]
    study_id = compute_digest(round_data, list(image_indices), rounds_per_participant)[:12]
    data = {
        "stamp": {"format": ANSWERS_FORMAT, "format_version": ANSWERS_VERSION, "study": study_id},
        "each": rounds_per_participant,
        "rounds": round_data,
        "pictures": list(image_indices),
    }
    return study_id, render_page(Path(__file__).with_name("study.html"), data=data, credit=spec.credit)
