"""Labelling a batch of frames with a segmentation model, on a worker or in the driver."""

import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from viewsel.errors import UserError
from viewsel.frames.legend import pack_colours
from viewsel.frames.reader import FrameFiles, has_aspect_ratio, read_depth
from viewsel.frames.spec import DatasetSpec
from viewsel.frames.writer import write_image
from viewsel.hashing import compute_code_digest, compute_digest
from viewsel.inspection.examples import colourise_depth
from viewsel.inspection.overlay import draw_overlay
from viewsel.segmentation.prediction_directory import (
    PredictionDirectory,
    is_image_outdated,
    read_prediction,
    write_prediction,
)
from viewsel.segmentation.prediction_inputs import use_prediction_setting_names
from viewsel.segmentation.predictor import Segmenter, load_segmenter
from viewsel.serialization import serialize_settings

type Shape = tuple[int, ...]  # (height, width) of a label


@dataclass(frozen=True, eq=False)
class PredictionTask:
    model_path: Path
    model_digest: str
    layers: tuple[str, ...]  # that the model uses
    classes: tuple[str, ...]
    label_values: np.ndarray  # (C + 1,) ids or (C + 1, 3) colours
    spec: DatasetSpec | None  # of the input frames; None if their camera is unknown
    directory: PredictionDirectory
    overlays: bool
    driver_pid: int = field(default_factory=os.getpid)

    def __call__(self, batch: Sequence[tuple[FrameFiles, str]]) -> list[Shape | UserError]:
        """Write the files of each (frame, input key). Return its label's shape, or why it cannot be read."""
        if os.getpid() != self.driver_pid:
            torch.set_num_threads(1)  # each worker has one core
        segmenter = load_cached_segmenter(self.model_path, self.model_digest)
        results: list[Shape | UserError] = []
        for frame, key in batch:
            try:
                with use_prediction_setting_names():
                    results.append(self._write_frame(segmenter, frame, key))
            except UserError as error:
                results.append(error)
        return results

    def compute_input_key(self, frame: FrameFiles) -> str:
        """Return a digest of all that determines the label of `frame`."""
        sensor = [self.spec.camera, self.spec.depth] if self.spec and "depth" in self.layers else None
        lens = [self.spec.camera, self.spec.distortion] if self.spec and self.spec.distortion else None
        return compute_digest(
            self.model_digest,
            serialize_settings([sensor, lens]),
            frame.compute_cache_key(self.layers),
            compute_code_digest(__name__),
        )

    def _write_frame(self, segmenter: Segmenter, frame: FrameFiles, key: str) -> Shape:
        depth_m = camera = distortion = None
        if self.spec and "depth" in self.layers:
            depth_m = read_depth(frame, self.spec, undistort=False)  # labels are aligned with the raw images
        rgb = frame.read_colour() if frame.rgb and ("rgb" in self.layers or self.overlays) else None
        label_path = self.directory.get_label_path(frame.name)
        if (stored := read_prediction(label_path)) and stored.is_from(key):
            labels = _decode_values(stored.pixels, self.label_values)
        else:
            shape = (rgb.shape[0], rgb.shape[1]) if rgb is not None and "rgb" in self.layers else None
            if self.spec and (depth_m is not None or has_aspect_ratio(shape or (), self.spec.camera)):
                camera, distortion = self.spec.camera, self.spec.distortion
            try:
                labels = segmenter.predict(depth_m, rgb, camera, shape, distortion)
            except UserError as error:
                raise UserError(f"{frame.primary_path}: {error}") from error
            write_prediction(label_path, self.label_values[labels], key)
        if is_image_outdated(overlay_path := self.directory.get_overlay_path(frame.name), key):
            if not self.overlays:
                overlay_path.unlink(missing_ok=True)  # it shows an earlier prediction
                return labels.shape
            if rgb is None:
                assert depth_m is not None
                rgb = colourise_depth(depth_m)
            write_image(overlay_path, draw_overlay(rgb, labels, self.classes), key)
        return labels.shape


@functools.lru_cache(maxsize=1)
def load_cached_segmenter(path: Path, _digest: str) -> Segmenter:
    return load_segmenter(path)


def _decode_values(pixels: np.ndarray, label_values: np.ndarray) -> np.ndarray:
    """Return the (H, W) labels for which `label_values[labels]` equals `pixels`."""
    if label_values.ndim == 2:
        pixels, label_values = pack_colours(pixels), pack_colours(label_values)
    order = np.argsort(label_values).astype(np.uint16)
    return order[np.searchsorted(label_values[order], pixels)]
