"""CVAT's format "Segmentation mask 1.1": a ZIP archive in the layout of PASCAL VOC."""

import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from viewsel.classes import is_background
from viewsel.errors import UserError
from viewsel.export.cameras import encode_json, encode_lines
from viewsel.frames.annotations.cvat import LABELMAP_FILE, MASK_DIRECTORY
from viewsel.frames.png import encode_png
from viewsel.inspection.palette import get_class_palette

_MAX_INDEX = 255  # CVAT reads class and object masks as 8-bit indices, of which 0 is the background


@dataclass(frozen=True)
class CvatFrame:
    name: str
    image_suffix: str
    image: bytes
    class_mask: bytes
    object_mask: bytes


def check_cvat_limits(classes: Sequence[str], frame_names: Iterable[str]) -> None:
    """Raise `UserError` if CVAT would misread an archive with these classes and frames."""
    hint = "or set predict.formats=coco"
    if len(classes) > _MAX_INDEX:
        raise UserError(f"CVAT's masks hold {_MAX_INDEX} classes, not {len(classes)}; use fewer, {hint}")
    if unreadable_name := next((name for name in frame_names if not _is_readable_line(name)), None):
        raise UserError(
            f"CVAT cannot list the frame {unreadable_name!r}, whose name starts with #, starts or ends with "
            f"a space, or has an unprintable character; rename it, {hint}"
        )


def encode_masks(
    region_ids: np.ndarray, region_labels: np.ndarray, classes: Sequence[str]
) -> tuple[bytes, bytes]:
    """Return the PNG files of the class mask and the object mask, for the result of `find_regions`.

    CVAT makes one shape of each object. The background, which includes a class of that name, has no object.
    """
    labels = np.where(np.array([True, *map(is_background, classes)])[region_labels], 0, region_labels)
    object_ids = np.arange(len(labels)) * (labels > 0)
    if len(labels) > _MAX_INDEX + 1:  # the smallest regions of each class become one object
        smallest_first = np.argsort(np.bincount(region_ids.ravel(), minlength=len(labels)), kind="stable")
        grouped = smallest_first[: len(labels) - _MAX_INDEX + len(classes)]
        object_ids[grouped] = (len(labels) + labels[grouped].astype(int)) * (labels[grouped] > 0)
    object_indices = np.unique(object_ids, return_inverse=True)[1].astype(np.uint8)
    class_mask, object_mask = (
        encode_png(values.take(region_ids, axis=0), b"Software", b"viewsel")
        for values in (get_class_palette(classes)[labels], object_indices)
    )
    return class_mask, object_mask


def write_archive(path: Path, classes: Sequence[str], frames: Iterable[CvatFrame]) -> None:
    """Write `frames` to a new archive at `path`, holding one of them in memory at a time."""
    colours = {"background": [0, 0, 0]} | {
        name: colour
        for name, colour in zip(classes, get_class_palette(classes)[1:].tolist(), strict=True)
        if not is_background(name)
    }
    with zipfile.ZipFile(path, "w") as archive:
        lines = (f"{name}:{','.join(map(str, colour))}::" for name, colour in colours.items())
        archive.writestr(LABELMAP_FILE, "\n".join(["# label:color_rgb:parts:actions", *lines, ""]))
        if any(":" in name or not _is_readable_line(name) for name in colours):
            # CVAT cannot parse these names in labelmap.txt, and reads this file instead if it exists.
            metadata = {"label_map": dict(enumerate(colours)), "segmentation_colors": list(colours.values())}
            archive.writestr("dataset_meta.json", encode_json(metadata))
        names = []
        for frame in frames:
            names.append([frame.name])
            archive.writestr(f"JPEGImages/{frame.name}{frame.image_suffix}", frame.image)
            archive.writestr(f"{MASK_DIRECTORY}/{frame.name}.png", frame.class_mask)
            archive.writestr(f"SegmentationObject/{frame.name}.png", frame.object_mask)
        archive.writestr("ImageSets/Segmentation/default.txt", encode_lines(sorted(names)))


def _is_readable_line(text: str) -> bool:
    """Return whether `text` survives CVAT's line parser, which strips spaces and skips comments."""
    return text == text.strip() and text.isprintable() and not text.startswith("#")
