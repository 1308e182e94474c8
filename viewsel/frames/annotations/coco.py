"""COCO JSON with polygons or RLE masks."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from viewsel.errors import UserError
from viewsel.frames.annotations.model import AnnotationSet, parse_class_name
from viewsel.frames.annotations.shapes import (
    Shape,
    ShapeAnnotation,
    pack_points,
    pack_rectangle,
    parse_image_shape,
)
from viewsel.frames.text_files import read_json, report_parse_errors


def read_coco(files: Sequence[Path], directory: Path) -> AnnotationSet:
    """Read `files`, which are parts of one dataset in `directory`."""
    categories: dict[int, str] = {}
    parent_names = set()
    result = AnnotationSet("COCO", files[0] if len(files) == 1 else directory)
    for file in files:
        document = read_json(file)
        with report_parse_errors(file, "a COCO instances file"):
            if not isinstance(document, Mapping):
                raise ValueError("expected an object with images, annotations and categories")
            for entry in document["categories"]:
                category, name = _parse_category_id(entry["id"]), parse_class_name(entry["name"])
                if categories.setdefault(category, name) != name:
                    raise ValueError(
                        f"the category id {category} is both {categories[category]!r} and {name!r}"
                    )
                parent_names.add((entry.get("supercategory"), category))
            _add_images(result, document, file, directory, categories)
    # Roboflow lists its project as a category, and as the supercategory of all others.
    result.categories = {
        category: name
        for category, name in categories.items()
        if category in result.used_categories
        or not any(parent == name and child != category for parent, child in parent_names)
    }
    return result


def _add_images(
    result: AnnotationSet,
    document: Mapping[str, Any],
    file: Path,
    directory: Path,
    categories: Mapping[int, str],
) -> None:
    entries_by_image = defaultdict(list)
    for entry in document["annotations"]:
        entries_by_image[_to_image_key(entry["image_id"])].append(entry)
    images = {_to_image_key(image["id"]): image for image in document["images"]}
    if len(images) < len(document["images"]):
        raise ValueError("two images have the same id")
    if unknown_ids := entries_by_image.keys() - images.keys():
        raise ValueError(f"an annotation has the image_id {min(unknown_ids)}, which no image has")
    # CVAT names the file after the subset, which is also the directory of the images.
    subset = re.fullmatch(r"instances_(.+)", file.stem)
    parents = file.parent.relative_to(directory).parts if file.is_relative_to(directory) else ()
    prefix = "".join(f"{part}/" for part in (*parents, *(subset.groups() if subset else ())))
    for key, image in images.items():
        name, entries = image["file_name"].replace("\\", "/"), entries_by_image[key]
        with report_parse_errors(f"the annotation of {name} in {file}", "valid"):
            has_size = entries or image.get("height")  # Label Studio omits it for an image without shapes
            size = parse_image_shape(image["height"], image["width"]) if has_size else None
            shapes = [shape for entry in entries if (shape := _parse_shape(entry, size, categories))]
        annotation = ShapeAnnotation(file, prefix + name, size, tuple(shapes))
        result.add_annotation(annotation, annotation.categories)


def _parse_shape(
    entry: Mapping[str, Any], size: tuple[int, int] | None, categories: Mapping[int, str]
) -> Shape | None:
    """Return the shape of one annotation `entry`; None if it has no area, as a keypoint has."""
    if "segments_info" in entry:
        raise UserError("COCO panoptic files are not supported; export COCO instances, with polygons or RLE")
    if (category := _parse_category_id(entry["category_id"])) not in categories:
        raise ValueError(f"its category_id {category} is not among the categories")
    segmentation = entry.get("segmentation") or []
    if isinstance(segmentation, list) and segmentation and isinstance(segmentation[0], Mapping):
        [segmentation] = segmentation
    if isinstance(segmentation, Mapping):
        if tuple(map(int, segmentation["size"])) != size:
            raise ValueError(
                f"its RLE has the size {segmentation['size']}, but the image is {list(size or ())}"
            )
        if isinstance(counts := segmentation["counts"], str):
            return Shape(category, "rle", (counts.encode(),))
        return Shape(category, "runs", (np.array(counts, np.int64).tobytes(),))
    if segmentation and not isinstance(segmentation[0], list):  # one polygon, without the outer list
        segmentation = [segmentation]
    if polygons := [part for part in map(pack_points, segmentation) if len(part) >= 3 * 2 * 8]:
        return Shape(category, "polygons", tuple(polygons))
    if not entry.get("bbox") or any(segmentation):
        return None
    x, y, width, height = map(float, entry["bbox"])
    return Shape(None, "polygons", (pack_rectangle(x, y, x + width, y + height),))


def _parse_category_id(value: Any) -> int:
    if not (float(value).is_integer() and 0 <= float(value) < 2**31):
        raise ValueError(f"the category id {value!r} is not a non-negative integer")
    return int(float(value))


def _to_image_key(value: Any) -> str:
    return str(int(value) if isinstance(value, float) else value)
