"""Opening a directory of frames. Every command that reads frames uses this module."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from viewsel.console import print_message
from viewsel.errors import UserError, format_setting
from viewsel.frames.annotations.discovery import find_annotations, find_coco_file, list_sources
from viewsel.frames.annotations.frames import list_annotated_frames, orient_annotations
from viewsel.frames.camera_settings import (
    check_camera_size,
    check_layer_sizes,
    compute_cropped_fraction,
    resolve_camera,
)
from viewsel.frames.distortion import MAX_FOV_DEG, fit_pinhole_camera
from viewsel.frames.layout import has_label_images
from viewsel.frames.listing import (
    check_depth_files,
    list_frames,
    list_image_frames,
    scan_images,
    select_frames,
)
from viewsel.frames.reader import FrameFiles
from viewsel.frames.spec import SPEC_FILE, DatasetSpec, load_spec_values, merge_overrides, parse_spec
from viewsel.serialization import serialize_settings
from viewsel.storage.generated_files import LOCK_FILE

_DESCRIPTION_SUFFIXES = (".yaml", ".yml", ".json", ".csv", ".txt", ".md")
_MAX_UNREPORTED_CROP = 0.0005  # of the raw image


def has_labels(directory: Path) -> bool:
    """Return whether `directory` has label images or annotation files. False for a run directory."""
    return directory.is_dir() and bool(
        (directory / "label").is_dir()
        or has_label_images(directory)
        or load_spec_values(directory).get("annotations")
        or list_sources(directory)
    )


def has_only_description(directory: Path) -> bool:
    """Return whether `directory` holds a `dataset.yaml`, and no frames or annotations."""
    return (
        (directory / SPEC_FILE).is_file()
        and all(
            path.suffix.lower() in _DESCRIPTION_SUFFIXES or (path / LOCK_FILE).exists()
            for path in directory.glob("[!.]*")
        )
        and not has_labels(directory)
    )


def open_frame_directory(
    directory: Path,
    overrides: Mapping[str, Any] | None = None,
    use_depth: bool = True,
    name_pattern: str = "*",
    include_unlabelled: bool = False,
    default: DatasetSpec | None = None,
) -> tuple[DatasetSpec, list[FrameFiles]]:
    """Return the spec and the frames of `directory`, whose labels are images or annotation files.

    `overrides` has keys of `dataset.yaml`. `default` is the spec of the training frames, which supplies an
    omitted camera, depth unit and class of unannotated pixels. See `list_frames` for the other parameters.
    """
    values = merge_overrides(load_spec_values(directory), overrides or {})
    setting = values.pop("annotations", None)
    source = None if setting is None and has_label_images(directory) else find_annotations(directory, setting)
    if source:
        annotations = source.read()
        if default and default.unannotated:
            values.setdefault("unannotated", default.unannotated)
        requires_classes = (overrides or {}).get("classes") is not None
        layout = scan_images(directory, use_depth, takes_loose_photos=True)
        frames, values = list_annotated_frames(
            annotations, list_image_frames(layout), directory, values, requires_classes
        )
        if not (frames := [frame for frame in frames if frame.has_label or include_unlabelled]):
            raise UserError(f"{annotations.source} annotates no image in {directory}; add polygons or masks")
        frames = select_frames(frames, directory, name_pattern)
        if use_depth:
            check_depth_files(frames, layout)
        for note in annotations.notes:
            _print_note(f"{annotations.source}: {note}")
    else:
        frames = list_frames(directory, use_depth, name_pattern, include_unlabelled)
        values.pop("unannotated", None)
        if "viewsel_dataset" not in values and (file := find_coco_file(directory)):
            _print_note(
                f"{file} is ignored, because there are label images; "
                f"{format_setting('examples.annotations')}={file.name} reads it in their place"
            )
    if not frames:
        raise UserError(
            f"{format_setting('examples.only')}={name_pattern} matches no frame name in {directory}"
        )
    spec = build_spec(values, directory, frames, frames[0].depth is not None, default, bool(overrides))
    return spec, orient_annotations(frames, spec.camera) if source else frames


def build_spec(
    values: Mapping[str, Any],
    directory: Path | None,
    frames: Sequence[FrameFiles],
    has_depth: bool,
    default: DatasetSpec | None = None,
    has_overrides: bool = False,
) -> DatasetSpec:
    """Return the spec of `frames`, which may be empty, from the `dataset.yaml` `values` of `directory`."""
    if default and default.depth and not values.get("depth"):
        values = {**values, "depth": serialize_settings(default.depth)}
    resolved = resolve_camera(values, directory, frames, default)
    resolved.pop("keep_empty", None)
    spec = parse_spec(resolved, directory or Path(), has_depth, has_overrides)
    if frames and spec.viewsel_dataset is None and resolved["camera"] == values.get("camera"):
        check_camera_size(spec.camera, frames)
    if spec.viewsel_dataset is None:
        check_layer_sizes(spec.camera, frames)
    camera, distortion = fit_pinhole_camera(spec.camera, spec.distortion)
    spec = replace(spec, camera=camera, distortion=distortion)
    if frames and spec.distortion:
        fraction = compute_cropped_fraction(spec.camera, spec.distortion)
        crop = (
            f"; the outer {fraction:.1%} of each image is beyond {MAX_FOV_DEG} degrees or the range of the "
            "calibration, and stays unlabelled"
        ) * (fraction > _MAX_UNREPORTED_CROP)
        _print_note(
            f"{directory}: lens distortion ({spec.distortion.model}) is removed{crop}; "
            f"set {format_setting('examples.rectified=true')} if the images have none"
        )
    return spec


@functools.cache
def _print_note(text: str) -> None:
    """Print `text` once, because a command may open a directory several times."""
    print_message(f"Note: {text}.")
