"""The frames of a directory whose labels are annotation files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from viewsel.camera import Intrinsics
from viewsel.console import format_count
from viewsel.errors import UserError, format_setting
from viewsel.frames.annotations.class_ids import UNLABELLED, assign_class_ids
from viewsel.frames.annotations.model import AnnotatedLabel, AnnotationSet
from viewsel.frames.annotations.shapes import ShapeAnnotation
from viewsel.frames.layout import is_layer_name
from viewsel.frames.name_matching import match_names, to_frame_name
from viewsel.frames.reader import FrameFiles, has_aspect_ratio
from viewsel.frames.text_files import report_parse_errors
from viewsel.image_decoding import read_orientation


def list_annotated_frames(
    annotations: AnnotationSet,
    images: Sequence[FrameFiles],
    directory: Path,
    values: Mapping[str, Any],
    requires_classes: bool,
) -> tuple[list[FrameFiles], dict[str, Any]]:
    """Return the `images` of `directory` with their labels, and its `dataset.yaml` `values` with the classes.

    Decisions that the user should know are added to `annotations.notes`.
    """
    if None in annotations.used_categories:
        if len(annotations.used_categories) == 1:
            raise UserError(
                f"{annotations.source} has only bounding boxes, which do not show which pixels belong to an "
                "object; export polygons or masks"
            )
        annotations.notes.append("pixels that only a bounding box covers are unlabelled")
    if not isinstance(keeps_empty := values.get("keep_empty", False), bool):
        raise UserError(f"{format_setting('examples.keep_empty')}={keeps_empty}: expected true or false")
    class_ids = assign_class_ids(annotations, values, directory, requires_classes)
    unannotated = class_ids.values["unannotated"]
    if "unannotated" not in values and annotations.used_categories:
        setting = format_setting("examples.unannotated")
        annotations.notes.append(
            f"unannotated pixels are unlabelled, because the gaps are narrow "
            f"({setting}=background makes them a class)"
            if unannotated == UNLABELLED
            else f"unannotated pixels have the class {unannotated!r} ({setting}={UNLABELLED} ignores them)"
        )
    if annotations.empty_indices and not keeps_empty:
        annotations.notes.append(
            f"{format_count(len(annotations.empty_indices), 'listed image')} without annotations taken as "
            f"unlabelled ({format_setting('examples.keep_empty=true')} if they show none of the classes)"
        )
    frames = _drop_exported_copies(images, annotations.source, directory)
    if not frames:  # an export without its images still has the labels, which suffice for a prior
        names = dict.fromkeys(to_frame_name(annotation.image_name) for annotation in annotations.annotations)
        frames = [FrameFiles(None, None, None, name) for name in sorted(names)]
    for frame_index, index in _match_frames(annotations, frames).items():
        if keeps_empty or index not in annotations.empty_indices:
            annotation, frame = annotations.annotations[index], frames[frame_index]
            label = AnnotatedLabel(annotation, class_ids.get_ids(annotation))
            frames[frame_index] = replace(frame, label=annotation.path, annotation=label)
    ignored_keys = ("classes", "colours", "first_id")
    return [frame for frame in frames if frame.label or frame.rgb or frame.depth], {
        key: value for key, value in values.items() if key not in ignored_keys
    } | class_ids.values


def orient_annotations(frames: Sequence[FrameFiles], camera: Intrinsics) -> list[FrameFiles]:
    """Return `frames` with the EXIF rotation of each photo that was annotated without it."""
    oriented = list(frames)
    for index, frame in enumerate(frames):
        if (
            frame.rgb
            and frame.annotation
            and isinstance(shapes := frame.annotation.annotation, ShapeAnnotation)
            and shapes.shape
            and not has_aspect_ratio(shapes.shape, camera)
        ):
            with report_parse_errors(frame.rgb, "a readable photo"):
                orientation = read_orientation(frame.rgb.read_bytes())
            label = replace(frame.annotation, orientation=orientation)
            oriented[index] = replace(frame, annotation=label)
    return oriented


def _drop_exported_copies(images: Sequence[FrameFiles], source: Path, directory: Path) -> list[FrameFiles]:
    """Return `images` without the copies of `rgb/` images in the subdirectory of the export at `source`."""
    if directory not in source.parents:
        return list(images)
    root = directory / source.relative_to(directory).parts[0]
    exported = [frame for frame in images if frame.rgb and not frame.depth and frame.rgb.is_relative_to(root)]
    others = [
        frame
        for frame in images
        if frame.rgb
        and not frame.rgb.is_relative_to(root)
        and is_layer_name(frame.rgb.relative_to(directory).parts[0])
    ]
    indices = match_names(*([f"{frame.name}.png" for frame in frames] for frames in (exported, others)))
    copy_names = {
        frame.name
        for frame, index in zip(exported, indices, strict=True)
        if index is not None and frame.compute_cache_key(["rgb"]) == others[index].compute_cache_key(["rgb"])
    }
    return [frame for frame in images if frame.name not in copy_names]


def _match_frames(annotations: AnnotationSet, frames: Sequence[FrameFiles]) -> dict[int, int]:
    """Return the index of the annotation of each frame that has one, by frame index."""
    items, empty_indices = annotations.annotations, annotations.empty_indices
    frame_indices = match_names(
        [item.image_name for item in items], [f"{frame.name}.png" for frame in frames]
    )
    matches: dict[int, int] = {}
    missing = []
    for index, (item, frame_index) in enumerate(zip(items, frame_indices, strict=True)):
        if frame_index is None:
            missing += [item] * (index not in empty_indices)
        elif (other := matches.setdefault(frame_index, index)) in empty_indices:
            matches[frame_index] = index
        elif (
            other != index
            and index not in empty_indices
            and item.compute_digest() != items[other].compute_digest()
        ):
            files = " and ".join(dict.fromkeys(map(str, (items[other].path, item.path))))
            raise UserError(f"{item.image_name} has two different annotations in {files}; remove one of them")
    if missing and (
        unmatched := next((frame for index, frame in enumerate(frames) if index not in matches), None)
    ):
        raise UserError(
            f"{missing[0].path} annotates {missing[0].image_name}, which matches no image, or several, among "
            f"those such as {unmatched.primary_path} ({len(missing):,} of {len(items):,} annotations); "
            "restore the image or its name, or remove the annotation"
        )
    if missing:
        annotations.notes.append(
            f"{format_count(len(missing), 'annotated image')} not found, such as {missing[0].image_name}"
        )
    return matches
