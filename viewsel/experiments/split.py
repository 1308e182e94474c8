"""Split a labelled dataset by recording, so that no test frame has a neighbour in the training set."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import yaml

from viewsel.errors import UserError
from viewsel.frames.label_ids import get_label_ids, to_id_array
from viewsel.frames.reader import FrameFiles, read_label
from viewsel.frames.recordings import choose_held_out_recordings, infer_recordings, read_recordings
from viewsel.frames.spec import SPEC_FILE, DatasetSpec, load_spec_values, serialize_raw_camera
from viewsel.frames.text_files import find_input_file
from viewsel.frames.writer import write_image
from viewsel.hashing import compute_digest
from viewsel.segmentation.dataset import open_frames
from viewsel.serialization import serialize_settings
from viewsel.storage.atomic import write_atomically


def split_dataset(
    directory: Path, output_directory: Path, table: Path | None = None, test_fraction: float = 0.25
) -> tuple[Path, Path]:
    """Create a training and a test dataset in `output_directory`, and return their paths.

    The datasets consist of symbolic links to the frames, and have no recording in common.
    """
    if not 0 < test_fraction < 1:
        raise UserError(f"the test fraction is {test_fraction:g}; expected a number between 0 and 1")
    spec, frames = open_frames(directory)
    recordings = get_recording_names([frame.name for frame in frames], table)
    if len(set(recordings)) < 2:
        raise UserError(f"all frames of {directory} are from one recording; a split needs at least two")
    test_recordings = choose_held_out_recordings(recordings, test_fraction)
    train, test = (
        [
            frame
            for frame, name in zip(frames, recordings, strict=True)
            if (name in test_recordings) == is_test
        ]
        for is_test in (False, True)
    )
    return (
        _create_linked_dataset(directory, spec, train, output_directory, "train"),
        _create_linked_dataset(directory, spec, test, output_directory, "test"),
    )


def get_recording_names(names: Sequence[str], table: Path | None) -> list[str]:
    """Return the recording of each frame in `names`: from `table`, or from names such as `kitchen2_00017`."""
    if recordings := read_recordings(table, names) if table else infer_recordings(names):
        return recordings
    raise UserError(
        f"frame names such as {names[0]!r} do not identify recordings (expected RECORDING_NUMBER); "
        "give --recordings FILE, a CSV table with the columns frame,recording"
    )


def _create_linked_dataset(
    source_directory: Path,
    spec: DatasetSpec,
    frames: Sequence[FrameFiles],
    output_directory: Path,
    split_name: str,
) -> Path:
    """Create a dataset of symbolic links to `frames`, and return its directory.

    The directory name includes a digest of the file list, so a directory left by an earlier split never
    contains other files.
    """
    if output_directory.resolve().is_relative_to(source_directory.resolve()):
        split_name = f".{split_name}"  # hidden directories are not read as sequences of the source
    files = [file.absolute() for frame in frames for file in (frame.label, frame.depth, frame.rgb) if file]
    directory = output_directory / f"{split_name}-{compute_digest(list(map(str, files)))[:12]}"
    values = load_spec_values(source_directory)
    for key in ("annotations", "unannotated", "keep_empty", "rectified"):
        values.pop(key, None)
    values |= serialize_raw_camera(spec.camera, spec.distortion)
    values |= {"cropped": spec.cropped, "depth": serialize_settings(spec.depth)}
    if spec.unannotated:
        links = _write_annotated_labels(directory, spec, frames)
        ids = to_id_array(get_label_ids(spec), len(spec.classes)).tolist()
        values |= {"classes": dict(zip(ids[1:], spec.classes, strict=True)), "unlabelled": ids[0]}
        values |= {"background": spec.background, "colours": None, "first_id": None}
    else:
        links = {directory / file.relative_to(source_directory.absolute()): file for file in files}
    for link, file in links.items():
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.is_symlink():
            link.symlink_to(file)
    for key in ("classes", "colours"):
        if isinstance(name := values.get(key), str) and (table := find_input_file(source_directory, name)):
            values[key] = str(table.absolute())
    write_atomically(directory / SPEC_FILE, yaml.safe_dump(values, sort_keys=False).encode())
    return directory


def _write_annotated_labels(
    directory: Path, spec: DatasetSpec, frames: Sequence[FrameFiles]
) -> dict[Path, Path]:
    """Write the annotations of `frames` as label images, and return the links to the other layers."""
    ids, raw_spec = to_id_array(get_label_ids(spec), len(spec.classes)), replace(spec, distortion=None)
    for frame in frames:
        key = frame.compute_cache_key(["label"])
        write_image(directory / "label" / f"{frame.name}.png", ids[read_label(frame, raw_spec)], key)
    return {
        directory / layer / f"{frame.name}{file.suffix}": file.absolute()
        for frame in frames
        for layer in ("depth", "rgb")
        if (file := getattr(frame, layer))
    }
