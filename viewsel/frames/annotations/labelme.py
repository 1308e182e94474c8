"""LabelMe JSON: one file per image."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from viewsel.classes import is_unlabelled
from viewsel.console import format_count
from viewsel.frames.annotations.model import AnnotationSet, parse_class_name
from viewsel.frames.annotations.shapes import (
    Shape,
    ShapeAnnotation,
    pack_points,
    pack_rectangle,
    parse_image_shape,
)
from viewsel.frames.text_files import read_json, read_lines, report_parse_errors

_CLASSES_FILE = "labels.txt"
_TYPES_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def read_labelme(files: Sequence[Path], directory: Path) -> AnnotationSet:
    """Read `files`, which belong to the dataset in `directory`."""
    result, skipped_count = AnnotationSet("LabelMe", files[0].parent), 0
    for file in files:
        document = read_json(file)
        with report_parse_errors(file, "a LabelMe file"):
            entries = [
                entry for entry in document["shapes"] if entry.get("shape_type") not in _TYPES_WITHOUT_AREA
            ]
            skipped_count += len(document["shapes"]) - len(entries)
            size = parse_image_shape(document["imageHeight"], document["imageWidth"])
            # LabelMe pairs files by their stems, and `imagePath` is outdated once they are renamed or moved.
            name = PurePosixPath(file.relative_to(directory) if file.is_relative_to(directory) else file)
            annotation = ShapeAnnotation(file, str(name), size, tuple(map(_parse_shape, entries)), True)
        result.add_annotation(annotation, annotation.categories)
    if skipped_count:
        result.notes.append(f"{format_count(skipped_count, 'shape')} without an area (points, lines) ignored")
    for classes_file in (files[0].with_name(_CLASSES_FILE), directory / _CLASSES_FILE):
        if classes_file.is_file():
            names = list(filter(None, read_lines(classes_file)))
            # LabelMe's converters give `__ignore__`, on the first line, the id -1.
            names = names[1:] if names and is_unlabelled(names[0]) else names
            result.categories = dict(enumerate(names))
    return result


def _parse_shape(entry: Mapping[str, Any]) -> Shape:
    name, kind = parse_class_name(entry["label"]), entry.get("shape_type") or "polygon"
    points = np.array(entry["points"], np.float64).reshape(-1, 2)
    if kind == "mask":
        return Shape(name, "bitmap", (pack_points(points[0]), base64.b64decode(entry["mask"])))
    if kind == "circle" and len(points) == 2:
        return Shape(name, "circle", (pack_points(points),))
    if kind == "rectangle" and len(points) == 2:
        return Shape(name, "outline", (pack_rectangle(*points.ravel()),))
    if kind in ("polygon", "rectangle", "oriented_rectangle", "rotation") and len(points) >= 2:
        return Shape(name, "outline", (pack_points(points),))
    raise ValueError(f"it has a {kind} with {format_count(len(points), 'point')}, which is not a known shape")
