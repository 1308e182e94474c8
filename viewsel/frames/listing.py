"""Listing the frames of a directory whose layers are image files, in any accepted layout."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from viewsel.errors import UserError, format_setting
from viewsel.frames.layout import (
    LayerFile,
    Layout,
    find_unread_labels,
    get_frame_names,
    is_mask_or_depth_file,
    pair_files,
    scan_layout,
)
from viewsel.frames.name_matching import match_names
from viewsel.frames.reader import ColourRange, FrameFiles


def list_frames(
    directory: Path, use_depth: bool = True, name_pattern: str = "*", include_unlabelled: bool = False
) -> list[FrameFiles]:
    """Return the labelled frames in `directory`, sorted by name.

    With `include_unlabelled`, each colour image without a label is a frame too, named after that image.
    Depth images have that role if there is no colour layer. `name_pattern` must match a frame's name, or the
    stem or relative path of its `primary_path`.
    """
    layout = scan_layout(directory, ["label", "rgb", *["depth"] * use_depth], include_unlabelled)
    labels = layout.files["label"]
    if include_unlabelled and (file := find_unread_labels(layout)):
        raise UserError(
            f"{file} looks like a label, but is not read as one; store labels as PNG images in a directory "
            f"named label, next to rgb/ or depth/, name an export in "
            f"{format_setting('examples.annotations')}, or move it out of the dataset"
        )
    if not (labels or include_unlabelled):
        raise UserError(
            f"{directory / 'label'} contains no PNG, TIFF or .npy images; add one label image per frame, "
            f"or set {format_setting('examples.annotations')} to a COCO, LabelMe, YOLO or CVAT export"
        )
    if lossy := [label.path for label in labels if not label.is_lossless]:
        raise UserError(f"{lossy[0]} is in a lossy format; store all labels as PNG")
    frames = _pair_layers(layout, "label", labels, get_frame_names(labels))
    if include_unlabelled:
        frames += _list_unlabelled_frames(layout, "rgb" if layout.files["rgb"] else "depth", frames)
        if not frames:
            raise UserError(f"{directory} contains no frames; add colour images in rgb/, or depth in depth/")
    frames = select_frames(_share_colour_range(frames), directory, name_pattern)
    if (
        include_unlabelled
        and layout.files["rgb"]
        and (unpaired := [frame for frame in frames if not frame.rgb])
    ):
        raise UserError(
            f"{unpaired[0].label} has no colour image; give it the stem of its colour image "
            f"(the first is {layout.files['rgb'][0].path}), or remove it"
        )
    if use_depth:
        check_depth_files(frames, layout)
    return _sort_frames(frames)


def list_input_frames(directory: Path, layers: Sequence[str]) -> list[FrameFiles]:
    """Return all frames in `directory` without their labels, sorted by name.

    `layers` are those that a model needs, of `rgb` and `depth`. `directory` may be a directory of photos.
    """
    layout = scan_images(directory, "depth" in layers, takes_loose_photos="rgb" in layers)
    frames = list_image_frames(layout, needs_colour="rgb" in layers)
    if "depth" in layers:
        check_depth_files(frames, layout)
    return frames


def scan_images(directory: Path, use_depth: bool, takes_loose_photos: bool) -> Layout:
    """Return the colour and depth images of `directory`, which may also hold an annotation tool's export.

    With `takes_loose_photos`, photos may lie next to layer directories, if none of those holds colour.
    """
    layers = ["rgb", *["depth"] * use_depth]
    layout = scan_layout(directory, ["label", *layers], True)
    if (
        takes_loose_photos
        and not (layout.files["rgb"] or layout.files["label"])
        and layout.has_layer_directories
    ):
        layout.files["rgb"] = scan_layout(directory, layers, True).loose_files
    elif layout.has_layer_directories:
        return layout
    layout.files["rgb"] = [file for file in layout.files["rgb"] if not is_mask_or_depth_file(file)]
    get_frame_names(layout.files["rgb"])  # two photos with one stem can differ, unlike those in rgb/
    return layout


def list_image_frames(layout: Layout, needs_colour: bool = True) -> list[FrameFiles]:
    """Return the frames of `layout` without labels, sorted by name.

    A depth image without colour is a frame unless the set has colour and `needs_colour`.
    """
    frames = _list_unlabelled_frames(layout, "rgb", [])
    depth_files = [file for file in layout.files["depth"] if file.is_lossless]
    if frames and depth_files and not any(frame.depth for frame in frames):  # a tool has renamed the photos
        indices = match_names(
            [f"{frame.name}.png" for frame in frames], [f"{file.name}.png" for file in depth_files]
        )
        frames = [
            frame if index is None else replace(frame, depth=depth_files[index].path)
            for frame, index in zip(frames, indices, strict=True)
        ]
    if not (frames and needs_colour):
        frames += _list_unlabelled_frames(layout, "depth", frames)
    return _sort_frames(_share_colour_range(frames))


def select_frames(frames: Sequence[FrameFiles], directory: Path, name_pattern: str) -> list[FrameFiles]:
    """Return the frames for which `name_pattern` matches the name, or the primary file's stem or path."""
    return [
        frame
        for frame in frames
        if fnmatchcase(frame.name, name_pattern)
        or any(
            fnmatchcase(text, name_pattern)
            for text in (
                frame.name.removesuffix(frame.name.rpartition("/")[2]) + frame.primary_path.stem,
                frame.primary_path.stem,
                frame.primary_path.as_posix().removeprefix(f"{directory.as_posix()}/"),
            )
        )
    ]


def _list_unlabelled_frames(layout: Layout, layer: str, listed: Sequence[FrameFiles]) -> list[FrameFiles]:
    """Return a frame for each image of `layer` that is not part of a `listed` frame."""
    paired_paths = {getattr(frame, layer) for frame in listed}
    files = [file for file in layout.files[layer] if layer == "rgb" or file.is_lossless]
    paired_names = {file.name for file in files if file.path in paired_paths}
    files = [file for file in files if file.name not in paired_names]
    if layer == "rgb":  # colour is the same in every format, so the first file of each name is used
        files = list({file.name: file for file in reversed(files)}.values())[::-1]
    else:
        get_frame_names(files)  # rejects duplicates
    return _pair_layers(layout, layer, files, [file.name for file in files])


def _pair_layers(
    layout: Layout, primary_layer: str, files: Sequence[LayerFile], names: Sequence[str]
) -> list[FrameFiles]:
    """Return the frame of each of `files`, which belong to `primary_layer`, with its depth and colour."""
    candidates = {
        "label": [],
        "depth": [file for file in layout.files["depth"] if file.is_lossless],
        "rgb": layout.files["rgb"],
    }
    label_paths, depth_paths, rgb_paths = (
        [file.path for file in files] if layer == primary_layer else pair_files(files, others, layer)
        for layer, others in candidates.items()
    )
    frames = map(FrameFiles, label_paths, depth_paths, rgb_paths, strict=True)
    return [
        frame if frame.name == name else replace(frame, qualified_name=name)
        for frame, name in zip(frames, names, strict=True)
    ]


def _share_colour_range(frames: Sequence[FrameFiles]) -> list[FrameFiles]:
    colour_range = ColourRange([frame.rgb for frame in frames if frame.rgb])
    return [replace(frame, colour_range=colour_range) for frame in frames]


def _sort_frames(frames: Sequence[FrameFiles]) -> list[FrameFiles]:
    return sorted(frames, key=lambda frame: frame.name + frame.primary_path.suffix)


def check_depth_files(frames: list[FrameFiles], layout: Layout) -> None:
    """Reject a directory that has depth which some or all of `frames` would not use."""
    hint = f"or set {format_setting('examples.use_depth=false')}"
    if depth_files := layout.files["depth"]:
        if frame := next((frame for frame in frames if not frame.depth), None):
            raise UserError(
                f"{frame.primary_path} has no depth image; add one with the same stem, "
                f"as PNG, TIFF, EXR or .npy (the first depth image is {depth_files[0].path}), {hint}"
            )
        return
    for path in layout.other_directories:
        if "depth" in path.name.lower() and (file := min(path.glob("[!.]*"), default=None)):
            if path.name.lower() == "depth" and file.is_file():
                raise UserError(
                    f"{file} is not the depth image of a frame; store depth as PNG, TIFF, EXR or .npy, "
                    f"in a directory next to label/, {hint}"
                )
            raise UserError(f"{path} looks like depth; rename it to depth and put it next to label/, {hint}")
