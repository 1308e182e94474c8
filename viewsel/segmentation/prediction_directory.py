"""The output directory of `viewsel predict`, in which only unedited predictions are ever replaced.

The key in an image's marker has two halves: a digest of the inputs, for resuming, and in a label a digest of
the pixels. A corrected label is therefore recognised even if the editor has preserved the marker.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from viewsel.frames.layout import is_layer_name
from viewsel.frames.reader import FrameFiles
from viewsel.frames.spec import SPEC_FILE
from viewsel.frames.writer import read_image_key, write_image
from viewsel.hashing import compute_digest
from viewsel.image_decoding import DECODING_ERRORS, decode_image
from viewsel.storage.atomic import write_atomically
from viewsel.storage.generated_files import PREDICTIONS_FILE
from viewsel.storage.lock import lock_output_directory
from viewsel.storage.ownership import OverwriteError

_HALF_KEY_LENGTH = 16


@dataclass(frozen=True)
class PredictionDirectory:
    path: Path

    def get_label_path(self, name: str) -> Path:
        return self.path / "label" / f"{name}.png"

    def get_overlay_path(self, name: str) -> Path:
        return self.path / "overlay" / f"{name}.jpg"

    @property
    def legend_path(self) -> Path:
        return self.path / "legend.png"

    def check_separate(self, input_path: Path, frames: Sequence[FrameFiles]) -> None:
        """Raise `OverwriteError` if predictions here could be mistaken for labels that the user made."""
        out, hint = self.path, "set out= to a new directory"
        is_inside_input = out.is_relative_to(input_path)
        output_directories = [out] if is_inside_input else [out / "label", out / "overlay"]
        if (is_inside_input and is_layer_name(out.name)) or any(
            frame.primary_path.is_relative_to(directory)
            for frame in frames
            for directory in output_directories
        ):
            raise OverwriteError(
                f"out={out} is part of the frames in predict.path={input_path}, where predictions would be "
                f"read as your own labels; {hint}"
            )
        if (out / PREDICTIONS_FILE).exists():
            return
        for entry in sorted(out.glob("*")):
            if (entry.name == SPEC_FILE and not self._is_spec_unedited()) or (
                is_layer_name(entry.name)
                and any(file.is_file() and not read_prediction(file) for file in entry.rglob("[!.]*"))
            ):
                raise OverwriteError(
                    f"{entry} was not written by `viewsel predict`, and predictions would be mixed with "
                    f"that dataset; {hint}"
                )

    @contextlib.contextmanager
    def lock(self) -> Iterator[None]:
        """Lock the directory, and mark it so that the frame reader skips it inside a dataset."""
        with lock_output_directory(self.path, "label/**", "overlay/**", "coco", "cvat"):
            (self.path / PREDICTIONS_FILE).touch()
            yield

    def write_spec(self, values: Mapping[str, Any]) -> bool:
        """Write `values` to `dataset.yaml` unless the user has edited it. Return whether it was written."""
        if (file := self.path / SPEC_FILE).exists() and not self._is_spec_unedited():
            return False
        body = yaml.safe_dump(
            dict(values), sort_keys=False, default_flow_style=None, allow_unicode=True
        ).encode()
        write_atomically(file, _create_spec_header(body) + b"\n" + body)
        return True

    def _is_spec_unedited(self) -> bool:
        header, _, body = (self.path / SPEC_FILE).read_bytes().partition(b"\n")
        return header == _create_spec_header(body)


@dataclass(frozen=True, eq=False)
class StoredPrediction:
    pixels: np.ndarray  # (H, W) ids or (H, W, 3) colours
    key: str

    def is_from(self, input_key: str) -> bool:
        return self.key[:_HALF_KEY_LENGTH] == input_key[:_HALF_KEY_LENGTH]


def read_prediction(path: Path) -> StoredPrediction | None:
    """Return the predicted label at `path`; None if it is absent, edited or not viewsel's."""
    if not (key := read_image_key(path)):
        return None
    try:
        pixels = decode_image(path.read_bytes()).samples
    except DECODING_ERRORS:
        return None
    return StoredPrediction(pixels, key) if key == _create_label_key(key, pixels) else None


def write_prediction(path: Path, pixels: np.ndarray, input_key: str) -> None:
    """Save the (H, W) ids or (H, W, 3) colours `pixels`, unless `path` holds a file of the user."""
    if not path.exists() or read_prediction(path):
        write_image(path, pixels, _create_label_key(input_key, pixels))


def is_image_outdated(path: Path, key: str) -> bool:
    """Return whether the overlay or legend at `path` is absent, or is viewsel's and has another `key`."""
    return not path.exists() or read_image_key(path) not in (None, key)


def _create_label_key(input_key: str, pixels: np.ndarray) -> str:
    return input_key[:_HALF_KEY_LENGTH] + compute_digest(pixels)[:_HALF_KEY_LENGTH]


def _create_spec_header(body: bytes) -> bytes:
    return f"# The labels are predictions of `viewsel predict`. Checksum: {compute_digest(body)}".encode()
