"""Writers of small exports in the formats of annotation tools."""

import json

import numpy as np
from PIL import Image
from pycocotools import mask as coco_mask

from viewsel.frames.label_ids import build_label_values
from viewsel.frames.reader import read_label
from viewsel.prior.examples import ExampleFolder

WIDTH, HEIGHT = 80, 60
TABLE, CUP = (8, 20, 72, 56), (24, 12, 40, 32)  # (left, top, right, bottom); the cup overlaps the table


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(path)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def write_photos(directory, *names, size=(WIDTH, HEIGHT)):
    for name in names:
        write_file(directory / name, np.full((size[1], size[0], 3), 128, np.uint8))


def to_polygon(box):
    left, top, right, bottom = box
    return [left, top, right, top, right, bottom, left, bottom]


def paint_boxes(fill, *boxes_and_values):
    image = np.full((HEIGHT, WIDTH, *np.shape(fill)), fill, np.uint8)
    for (left, top, right, bottom), value in boxes_and_values:
        image[top:bottom, left:right] = value
    return image


def encode_rle(mask):
    rle = coco_mask.encode(np.asfortranarray(mask, np.uint8))
    return rle | {"counts": rle["counts"].decode()}


def build_coco(shapes_by_name, categories=None, size=(WIDTH, HEIGHT)):
    """`shapes_by_name` has a list of (category id, segmentation) for each file name."""
    return {
        "categories": [
            {"id": key, "name": name} for key, name in (categories or {3: "cup", 7: "table"}).items()
        ],
        "images": [
            {"id": index, "file_name": name, "width": size[0], "height": size[1]}
            for index, name in enumerate(shapes_by_name)
        ],
        "annotations": [
            {"image_id": index, "category_id": category, "segmentation": segmentation, "bbox": [0, 0, 8, 8]}
            for index, shapes in enumerate(shapes_by_name.values())
            for category, segmentation in shapes
        ],
    }


def read_ids(directory, **overrides):
    """Return the spec, and by frame name the ids that viewsel would write; None for an unlabelled frame."""
    overrides.setdefault("camera", {"fov_deg": 70})
    spec, frames = ExampleFolder(directory, **overrides).open_frames(include_unlabelled=True)
    ids = build_label_values(spec, spec.classes)
    return spec, {frame.name: ids[read_label(frame, spec)] if frame.has_label else None for frame in frames}
