"""Annotations that consist of shapes, and their rasterisation."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from viewsel.frames.annotations.model import Category
from viewsel.frames.text_files import report_parse_errors
from viewsel.hashing import compute_digest
from viewsel.image_decoding import MAX_PIXELS, decode_image

_MAX_OVERHANG = 1  # of a vertex beyond the image, as a multiple of its side


class Shape(NamedTuple):
    """A region of one category. `parts` are float64 (x, y) points, unless noted.

    `polygons` are filled as pycocotools does, and `outline` and `circle` (centre, rim) as LabelMe does. `rle`
    is COCO's compressed text, and `runs` its int64 run lengths. `bitmap` is its corner and a PNG file.
    """

    category: Category
    kind: Literal["polygons", "outline", "circle", "rle", "runs", "bitmap"]
    parts: tuple[bytes, ...]


@dataclass(frozen=True)
class ShapeAnnotation:
    path: Path
    image_name: str
    shape: tuple[int, int] | None  # (height, width); None if the coordinates are fractions of the image
    shapes: tuple[Shape, ...]
    is_ordered: bool = False  # True: a later shape covers an earlier one. False: a smaller one a larger one

    @property
    def categories(self) -> tuple[Category, ...]:
        return tuple(dict.fromkeys(shape.category for shape in self.shapes))

    def read_shape(self) -> tuple[int, int] | None:
        return self.shape

    def draw(self, default_shape: tuple[int, int]) -> np.ndarray:
        height, width = self.shape or default_shape
        scale = (1, 1) if self.shape else (width, height)
        with report_parse_errors(f"the annotation of {self.image_name} in {self.path}", "valid"):
            regions = [(shape.category, _compute_runs(shape, height, width, scale)) for shape in self.shapes]
        if not self.is_ordered:  # boxes, whose category is None, lie below all other shapes
            regions.sort(key=lambda region: (region[0] is not None, -region[1][1::2].sum()))
        indices = {category: index for index, category in enumerate(self.categories, 1)}
        image = np.zeros(height * width, np.uint16)
        for category, runs in regions:
            if len(runs) > 1:
                inner_runs = runs[1 : len(runs) - len(runs) % 2]  # from the region's first to its last pixel
                mask = np.repeat(np.arange(len(inner_runs)) % 2 == 0, inner_runs)
                image[runs[0] : runs[0] + len(mask)][mask] = indices[category]
        return image.reshape(width, height).T

    def compute_digest(self) -> str:
        header = [[shape.category, shape.kind, len(shape.parts)] for shape in self.shapes]
        parts = (part for shape in self.shapes for part in shape.parts)
        return compute_digest(self.shape, self.is_ordered, header, *parts)


def parse_image_shape(height: Any, width: Any) -> tuple[int, int]:
    if not (height and width and int(height) > 0 and 0 < int(height) * int(width) <= MAX_PIXELS):
        raise ValueError(f"the image size is {width}x{height}; expected 1 to {MAX_PIXELS:,} pixels")
    return int(height), int(width)


def pack_points(values: Iterable[Any]) -> bytes:
    """Return a part of a `Shape` from (x, y) pairs, or from a flat list of x and y."""
    points = np.array(values, np.float64)
    if points.size % 2 or points.shape[1:] not in ((), (2,)):
        raise ValueError(f"a shape has {points.size} coordinates; expected pairs of x and y")
    return points.tobytes()


def pack_rectangle(x0: float, y0: float, x1: float, y1: float) -> bytes:
    return pack_points([x0, y0, x1, y0, x1, y1, x0, y1])


def _compute_runs(shape: Shape, height: int, width: int, scale: tuple[int, int]) -> np.ndarray:
    """Return the lengths of the alternating runs outside and inside `shape`, column by column."""
    from pycocotools import mask as coco_mask

    if shape.kind in ("rle", "runs"):
        runs = _parse_rle(shape.parts[0]) if shape.kind == "rle" else np.frombuffer(shape.parts[0], np.int64)
        if (runs < 0).any() or runs.sum(dtype=np.float64) != height * width:
            raise ValueError(f"its RLE does not cover the {width}x{height} image exactly")
        return runs
    point_lists = [
        np.frombuffer(part).reshape(-1, 2) * scale
        for part in shape.parts[: 1 if shape.kind == "bitmap" else None]
    ]
    for points in point_lists:  # pycocotools allocates memory in proportion to the perimeter
        if not (is_near := abs(points / (width, height) - 0.5) <= 0.5 + _MAX_OVERHANG).all():
            x, y = points[~is_near.all(axis=1)][0]
            raise ValueError(f"the point ({x:g}, {y:g}) lies far outside the {width}x{height} image")
    if shape.kind == "polygons":
        polygons = [points.ravel().tolist() for points in point_lists]
        return _parse_rle(coco_mask.merge(coco_mask.frPyObjects(polygons, height, width))["counts"])
    image, points = Image.new("L", (width, height)), point_lists[0]
    if shape.kind == "outline":
        ImageDraw.Draw(image).polygon(points.ravel().tolist(), fill=1, outline=1)
    elif shape.kind == "circle":
        radius = np.linalg.norm(points[1] - points[0])
        ImageDraw.Draw(image).ellipse([*points[0] - radius, *points[0] + radius], fill=1, outline=1)
    else:
        bitmap = np.atleast_3d(decode_image(shape.parts[1]).samples)[..., 0] > 0
        image.paste(Image.fromarray(bitmap.astype(np.uint8)), (int(points[0, 0]), int(points[0, 1])))
    return _parse_rle(coco_mask.encode(np.asfortranarray(image))["counts"])


def _parse_rle(text: bytes) -> np.ndarray:
    """Return the run lengths in COCO's compressed RLE `text`.

    pycocotools reads past the end of malformed text, and does not expose the lengths, which must be checked.
    Each character holds five bits of a signed number and a continuation flag. From the fourth number on, a
    number is the difference from the run before the previous one.
    """
    digits = np.frombuffer(text, np.uint8).astype(np.int64) - ord("0")
    if not len(digits) or ((digits < 0) | (digits > 63)).any() or digits[-1] & 32:
        raise ValueError("its RLE text is malformed")
    ends = np.flatnonzero(digits & 32 == 0)
    digit_counts = np.diff(ends, prepend=-1)
    starts = ends + 1 - digit_counts
    shifts = 5 * (np.arange(len(digits)) - np.repeat(starts, digit_counts))
    runs = np.add.reduceat((digits & 31) << shifts, starts) - ((digits[ends] >> 4) << 5 * digit_counts)
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return runs
