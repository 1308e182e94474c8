"""Time the frame reader on each label format: opening a directory, and decoding the labels of a sample.

    python -m benchmarks.readers --frames 1000 10000

The frames are synthetic, with 12 polygons of 40 vertices each. Times are CPU times of this process. The
baselines are plain PNG labels, and pycocotools' own `COCO` and `annToMask` on the same COCO files.
"""

import argparse
import contextlib
import functools
import io
import itertools
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from viewsel.frames.directory import open_frame_directory
from viewsel.frames.reader import read_label
from viewsel.frames.sample import sample_evenly

WIDTH, HEIGHT = 640, 480
CLASSES = [f"class_{index}" for index in range(1, 11)]
FORMATS = ("png", "coco_polygons", "coco_rle", "labelme", "yolo", "cvat")
_SHAPE_COUNT, _VERTEX_COUNT = 12, 40
_DISTINCT_FRAME_COUNT, _SAMPLE_COUNT = 20, 100

type Shapes = list[tuple[int, np.ndarray]]  # (class id from 1, (V, 2) points)


def create_shapes(seed: int) -> Shapes:
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, _VERTEX_COUNT, endpoint=False)
    outlines = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(
        0.8, 1.2, (_SHAPE_COUNT, _VERTEX_COUNT, 1)
    )
    points = outlines * rng.uniform(15, 90, (_SHAPE_COUNT, 1, 1)) + rng.uniform(
        100, 380, (_SHAPE_COUNT, 1, 2)
    )
    return list(zip(rng.integers(1, 11, _SHAPE_COUNT).tolist(), points.clip(0, HEIGHT).round(2), strict=True))


def encode_image(image: Image.Image, image_format: str) -> bytes:
    image.save(buffer := io.BytesIO(), image_format)
    return buffer.getvalue()


def encode_label_file(shapes: Shapes, format_name: str) -> bytes:
    """Return one frame's file, in a format that has one file per frame."""
    if format_name == "yolo":
        return "\n".join(
            f"{class_id - 1} " + " ".join(f"{value:.6f}" for value in (points / (WIDTH, HEIGHT)).ravel())
            for class_id, points in shapes
        ).encode()
    if format_name == "labelme":
        entries = [{"label": CLASSES[class_id - 1], "points": points.tolist()} for class_id, points in shapes]
        return json.dumps({"shapes": entries, "imageHeight": HEIGHT, "imageWidth": WIDTH}, indent=2).encode()
    image = Image.new("RGB" if format_name == "cvat" else "L", (WIDTH, HEIGHT))
    for class_id, points in shapes:
        ImageDraw.Draw(image).polygon(
            points.ravel().tolist(), class_id if image.mode == "L" else (class_id, 0, 0)
        )
    return encode_image(image, "png")


def encode_coco(frames: list[Shapes], frame_count: int, uses_rle: bool) -> str:
    def encode_segmentation(points: np.ndarray) -> Any:
        polygons = [points.ravel().tolist()]
        [rle] = coco_mask.frPyObjects(polygons, HEIGHT, WIDTH)
        return rle | {"counts": rle["counts"].decode()} if uses_rle else polygons

    entries = [
        [
            {"category_id": class_id, "segmentation": encode_segmentation(points)}
            for class_id, points in shapes
        ]
        for shapes in frames
    ]
    document = {
        "categories": [{"id": class_id, "name": name} for class_id, name in enumerate(CLASSES, 1)],
        "images": [
            {"id": index, "file_name": f"{index}.jpg", "width": WIDTH, "height": HEIGHT}
            for index in range(frame_count)
        ],
        "annotations": [
            entry | {"id": index * _SHAPE_COUNT + offset, "image_id": index}
            for index in range(frame_count)
            for offset, entry in enumerate(entries[index % len(entries)])
        ],
    }
    return json.dumps(document)


def iterate_files(format_name: str, frame_count: int) -> Iterator[tuple[str, bytes]]:
    """Yield the relative path and the content of each file of a dataset."""
    frames = [create_shapes(seed) for seed in range(_DISTINCT_FRAME_COUNT)]
    photo = encode_image(Image.new("RGB", (WIDTH, HEIGHT)), "jpeg")
    yield from ((f"images/{index}.jpg", photo) for index in range(frame_count))
    spec = {"camera": {"fov_deg": 70}, "classes": CLASSES}
    yield "dataset.yaml", json.dumps(spec).encode()
    if format_name.startswith("coco"):
        yield "coco.json", encode_coco(frames, frame_count, format_name == "coco_rle").encode()
        return
    if format_name == "cvat":
        lines = (f"{name}:{class_id},0,0::" for class_id, name in enumerate(["background", *CLASSES]))
        yield "labelmap.txt", "\n".join(lines).encode()
    pattern = {
        "png": "label/{}.png",
        "labelme": "images/{}.json",
        "yolo": "labels/{}.txt",
        "cvat": "SegmentationClass/{}.png",
    }[format_name]
    contents = [encode_label_file(shapes, format_name) for shapes in frames]
    yield from ((pattern.format(index), contents[index % len(contents)]) for index in range(frame_count))


def open_with_viewsel(directory: Path) -> list[Callable[[], np.ndarray]]:
    """Return a function for each frame that decodes its labels."""
    spec, frames = open_frame_directory(directory)
    return [functools.partial(read_label, frame, spec) for frame in frames]


def open_with_pycocotools(directory: Path) -> list[Callable[[], np.ndarray]]:
    coco = COCO(directory / "coco.json")

    def draw_label(image_id: int) -> np.ndarray:
        label = np.zeros((HEIGHT, WIDTH), np.uint16)
        for entry in coco.imgToAnns[image_id]:
            label[coco.annToMask(entry) > 0] = entry["category_id"]
        return label

    return [functools.partial(draw_label, image_id) for image_id in coco.imgs]


def measure_reader(
    open_directory: Callable[[Path], list[Callable[[], np.ndarray]]], directory: Path
) -> tuple[float, float]:
    """Return the seconds to open `directory`, and the milliseconds to decode one frame's labels."""
    start_s = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        decoders = sample_evenly(open_directory(directory), _SAMPLE_COUNT)
    opened_s = time.process_time()
    for decode_label in decoders:
        decode_label()
    return opened_s - start_s, 1000 * (time.process_time() - opened_s) / len(decoders)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--frames", type=int, nargs="+", default=[1000, 10000])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    arguments = parser.parse_args()
    print("| Format | Reader | Frames | Open (s) | Decode (ms per frame) |\n| --- | --- | --- | --- | --- |")
    for format_name, frame_count in itertools.product(arguments.formats, arguments.frames):
        with tempfile.TemporaryDirectory() as directory:
            for name, content in iterate_files(format_name, frame_count):
                (file := Path(directory, name)).parent.mkdir(exist_ok=True)
                file.write_bytes(content)
            readers = {"viewsel": open_with_viewsel}
            readers |= {"pycocotools": open_with_pycocotools} if format_name.startswith("coco") else {}
            for reader_name, open_directory in readers.items():
                open_s, decode_ms = measure_reader(open_directory, Path(directory))
                print(f"| {format_name} | {reader_name} | {frame_count:,} | {open_s:.2f} | {decode_ms:.2f} |")


if __name__ == "__main__":
    main()
