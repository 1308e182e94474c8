"""Writing a dataset directory.

Each image has a marker near its start with its own relative path and a cache key of its inputs. A complete
frame is therefore recognised without an index file, and a file that viewsel did not write is never removed.
"""

import io
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from viewsel.camera import Intrinsics
from viewsel.classes import NYU40, is_background
from viewsel.errors import UserError
from viewsel.frames import png
from viewsel.frames.label_ids import LabelIds, to_id_array
from viewsel.frames.spec import DATASET_VERSION, SPEC_FILE
from viewsel.storage.atomic import write_atomically
from viewsel.storage.paths import map_files

METRES_PER_UNIT = 0.001
_MARKER_PATTERN = re.compile(rb"viewsel\0([\w/.-]+) ([0-9a-f]{32})")
_TRAILERS = {".png": png.PNG_TRAILER, ".jpg": b"\xff\xd9"}
# JPEG APP15 segment. Unlike a comment segment, it is dropped by programs that save the image again.
_MARKER_SEGMENT = b"\xff\xef"
_JPEG_QUALITY = 92
_HEADER_BYTES = 1024  # holds a marker with two names of 255 bytes


def get_image_path(dataset: Path, layer: str, view_id: str) -> Path:
    return dataset / layer / f"{view_id}.{'jpg' if layer == 'rgb' else 'png'}"


def encode_normals(normals: np.ndarray) -> np.ndarray:
    """Map (..., 3) `normals` from [-1, 1] to uint8 [0, 255]. A zero normal (no surface) becomes black."""
    return ((normals * np.float32(127.5) + np.float32(128)) * normals.any(axis=-1, keepdims=True)).astype(
        np.uint8
    )


def encode_depth(depth_m: np.ndarray) -> np.ndarray:
    """Convert `depth_m` to uint16 millimetres. Depth beyond 65.535 m becomes 0, meaning no measurement."""
    units = depth_m * np.float32(1 / METRES_PER_UNIT)
    units[np.rint(units, out=units) > 65535] = 0
    return units.astype(np.uint16)


def write_image(path: Path, pixels: np.ndarray, key: str) -> None:
    """Save (H, W) or (H, W, 3) uint8 or uint16 `pixels`, with the cache key `key` in the marker."""
    marker = _get_marker_prefix(path) + key.encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(
        path,
        _encode_jpeg(pixels, marker) if path.suffix == ".jpg" else png.encode_png(pixels, b"viewsel", marker),
    )


def read_generated_image(path: Path) -> np.ndarray:
    """Return the pixels of an image of a run's dataset, as they are stored."""
    try:
        if (pixels := png.decode_generated_png(data := path.read_bytes())) is not None:
            return pixels
        with Image.open(io.BytesIO(data)) as image:
            return np.asarray(image)
    except OSError as error:
        raise UserError(f"{path} is missing or damaged; delete it and run `viewsel render`") from error


def read_image_key(path: Path) -> str | None:
    """Return the cache key of a complete image that `write_image` wrote under its current name, or None."""
    header, is_complete = _read_header_and_trailer(path)
    marker = re.search(rb"viewsel\0" + re.escape(_get_marker_prefix(path)) + rb"([0-9a-f]{32})", header)
    return marker[1].decode() if marker and is_complete else None


def _get_marker_prefix(path: Path) -> bytes:
    return os.fsencode(f"{path.parent.name}/{path.name} ")


def _encode_jpeg(pixels: np.ndarray, marker: bytes) -> bytes:
    """Encode a JPEG without chroma subsampling, so that its edges stay aligned with the other layers."""
    data, content = io.BytesIO(), b"viewsel\0" + marker
    segment = _MARKER_SEGMENT + (len(content) + 2).to_bytes(2) + content
    Image.fromarray(pixels).save(data, "jpeg", quality=_JPEG_QUALITY, subsampling=0, extra=segment)
    return data.getvalue()


def find_generated_images(dataset: Path) -> Iterator[tuple[Path, str | None]]:
    """Yield (path, cache key) for each image that viewsel wrote under its current name.

    The key is None if the file is truncated.
    """
    paths = [path for path in dataset.glob("*/*") if path.suffix in _TRAILERS]
    for path, (header, is_complete) in zip(paths, map_files(_read_header_and_trailer, paths), strict=True):
        if (marker := _MARKER_PATTERN.search(header)) and marker[
            1
        ].decode() == f"{path.parent.name}/{path.name}":
            yield path, marker[2].decode() if is_complete else None


def is_complete_image(path: Path) -> bool:
    """Return whether the file ends with a PNG or JPEG trailer."""
    return _read_header_and_trailer(path)[1]


def _read_header_and_trailer(path: Path) -> tuple[bytes, bool]:
    """Return the file's first `_HEADER_BYTES`, and whether it ends with a PNG or JPEG trailer."""
    try:
        with path.open("rb") as file:
            header = file.read(_HEADER_BYTES)
            file.seek(max(0, file.seek(0, io.SEEK_END) - len(png.PNG_TRAILER)))
            return header, file.read().endswith(tuple(_TRAILERS.values()))
    except IsADirectoryError, FileNotFoundError:  # FileNotFoundError: a dangling symlink
        return b"", False


def write_spec(
    dataset: Path, camera: Intrinsics, classes: Sequence[str], background: str, label_ids: LabelIds
) -> None:
    ids = to_id_array(label_ids, len(classes)).tolist()
    # A list counts from 1, and the reader rejects one that starts with the background.
    needs_ids = ids[1:] != list(range(1, len(ids))) or is_background(classes[0])
    class_list = "nyu40" if tuple(classes) == NYU40 else list(classes)
    spec = {
        "viewsel_dataset": DATASET_VERSION,
        "camera": asdict(camera),
        "depth": {"kind": "z", "metres_per_unit": METRES_PER_UNIT},
        "classes": dict(zip(ids[1:], classes, strict=True)) if needs_ids else class_list,
        "unlabelled": ids[0],
    }
    spec |= {
        key: value for key, value in (("background", background), ("cropped", camera.is_cropped)) if value
    }
    text = yaml.safe_dump(spec, sort_keys=False, default_flow_style=None, allow_unicode=True, width=110)
    write_atomically(dataset / SPEC_FILE, text.encode())
