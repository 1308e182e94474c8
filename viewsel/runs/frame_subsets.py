"""Opening the training or validation frames of a run or of a labelled directory."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from viewsel.console import print_message, track_progress
from viewsel.errors import UserError, use_setting_prefixes
from viewsel.export.settings import Export
from viewsel.export.split import DEFAULT_VAL_FRACTION, choose_validation_frames
from viewsel.frames.reader import StoredFrame, read_label
from viewsel.frames.recordings import infer_recordings, read_recordings
from viewsel.frames.spec import SPEC_FILE, DatasetSpec
from viewsel.prior.examples import ExampleFolder
from viewsel.runs.run_directory import RunDirectory
from viewsel.runs.view_split import ONE_ROOM_REASON, split_views
from viewsel.runs.view_table import load_views
from viewsel.serialization import construct_settings

_BLOCK_COUNT = 15  # consecutive frames are grouped into this many blocks if their recordings are unknown


def open_frame_subset(
    path: Path,
    split: str | None,
    split_settings: Export,
    recordings: Path | None,
    overrides: Mapping[str, Any],
) -> tuple[Path, DatasetSpec, list[StoredFrame]]:
    """Return the frame directory at or in `path`, its spec, and its labelled frames that are in `split`.

    `overrides` has fields of `ExampleFolder`. `recordings` is a CSV table with the columns frame,recording.
    """
    if split not in (None, "train", "val"):
        raise UserError(f"split={split!r}: expected 'train', 'val' or None")
    if not path.exists():
        raise UserError(f"path={path} does not exist; expected a run or a frame directory")
    run = RunDirectory.from_path(path)
    directory = run.dataset if (is_run := run.views.is_file()) else path
    if is_run and not (directory / SPEC_FILE).is_file():
        raise UserError(f"{run.out} has no finished dataset; run `viewsel render out={run.out}`")
    with use_setting_prefixes({"examples.": ""}):  # the settings are keyword arguments
        spec, frames = construct_settings(ExampleFolder, {"path": directory, **overrides}).open_frames()
        if split is None:
            return directory, spec, list(frames)
        is_validation = (
            _split_run(run, frames, split_settings)
            if is_run
            else _split_directory(directory, spec, frames, split_settings, recordings)
        )
    return directory, spec, list(itertools.compress(frames, is_validation == (split == "val")))


def _split_run(run: RunDirectory, frames: Sequence[StoredFrame], settings: Export) -> np.ndarray:
    split = split_views(load_views(run.views), run.exports, settings.val_fraction, settings.split_seed)
    if split.is_impossible:
        raise UserError(f"{run.out}: {ONE_ROOM_REASON}; add rooms, or give split=None")
    if split.unit == "room":
        print_message(f"Note: {run.out} has one scene, so it is split by room.")
    is_validation = dict(zip(split.view_ids, split.is_validation, strict=True))
    if unknown_frames := [frame for frame in frames if frame.name not in is_validation]:
        raise UserError(
            f"{unknown_frames[0].get_location('label')} is not a view of {run.views}, so its scene is "
            "unknown; move it, or give split=None"
        )
    return np.array([is_validation[frame.name] for frame in frames])


def _split_directory(
    directory: Path, spec: DatasetSpec, frames: Sequence[StoredFrame], settings: Export, table: Path | None
) -> np.ndarray:
    names = [frame.name for frame in frames]
    if spec.viewsel_dataset and not table:
        raise UserError(
            f"the scenes of the renders in {directory} are unknown; give the run's directory, which has "
            "views.parquet, or recordings=, a CSV table with the columns frame,scene"
        )
    if table and not table.is_file():
        raise UserError(f"recordings={table} does not exist; expected a CSV table frame,recording")
    groups = read_recordings(table, names) if table else infer_recordings(names)
    if groups is None:
        # Sorting by length first puts `10` after `9`.
        order = sorted(range(len(names)), key=lambda index: (len(names[index]), names[index]))
        groups = [str(rank * _BLOCK_COUNT // len(names)) for rank in np.argsort(order)]
        print_message(
            f"Note: the frame names in {directory} do not identify several recordings, so blocks of "
            "consecutive frames are held out. To keep rooms apart, give recordings=, a CSV table with the "
            "columns frame,recording."
        )
    fraction = DEFAULT_VAL_FRACTION if settings.val_fraction is None else settings.val_fraction
    if fraction and len(set(groups)) < 2:
        raise UserError(f"all frames of {directory} are from one recording; a split needs at least two")
    has_label = np.zeros((len(frames), len(spec.classes) + 1), bool)
    for index, frame in enumerate(track_progress(frames, len(frames), "Counting classes")):
        has_label[index, np.flatnonzero(np.bincount(read_label(frame, spec).ravel()))] = True
    return choose_validation_frames(groups, has_label[:, 1:], fraction, settings.split_seed or 0)
