"""Encoding a batch of predicted labels for annotation tools, on a worker or in the driver."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from viewsel.camera import MAX_IMAGE_SIDE, Intrinsics
from viewsel.errors import UserError, use_setting_prefixes
from viewsel.export.coco import encode_annotations
from viewsel.export.cvat import CvatFrame, encode_masks
from viewsel.export.regions import find_regions
from viewsel.frames.legend import pack_colours
from viewsel.frames.reader import FrameFiles, read_depth, read_label
from viewsel.frames.spec import DatasetSpec
from viewsel.frames.writer import read_image_key
from viewsel.inspection.examples import colourise_depth
from viewsel.segmentation.inputs import resize_nearest
from viewsel.segmentation.prediction_directory import PredictionDirectory

_COPIED_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp")  # images of other formats are converted


@dataclass(frozen=True)
class AnnotatedFrame:
    coco_image: dict[str, object]  # the fields of the frame's entry in `images`
    coco_annotations: list[bytes]
    cvat: CvatFrame | None


@dataclass(frozen=True, eq=False)
class PredictionExportTask:
    directory: PredictionDirectory
    classes: tuple[str, ...]
    label_values: np.ndarray  # (C + 1,) ids or (C + 1, 3) colours
    spec: DatasetSpec | None  # of the input frames
    has_colour_size: bool  # whether the predictions have the size of the colour images
    formats: tuple[str, ...]
    min_region_fraction: float

    def __call__(self, batch: Sequence[FrameFiles]) -> list[AnnotatedFrame]:
        return [self._annotate_frame(frame) for frame in batch]

    @property
    def category_ids(self) -> np.ndarray:
        """The (C + 1,) COCO category id of each label. CVAT reads the id 0 as no category."""
        if self.label_values.ndim == 2:
            return np.arange(len(self.label_values))
        ids = np.r_[0, self.label_values[1:].astype(int)]
        ids[1:][ids[1:] == 0] = ids.max() + 1
        return ids

    def _annotate_frame(self, frame: FrameFiles) -> AnnotatedFrame:
        label = self._read_label(frame.name)
        # The tool shows the colour image. A label that the user saved may have any size.
        if frame.rgb and not (
            self.has_colour_size and read_image_key(self.directory.get_label_path(frame.name))
        ):
            label = resize_nearest(label, frame.read_colour().shape[:2])
        region_ids, region_labels = find_regions(label, math.ceil(self.min_region_fraction * label.size))
        annotations, cvat_frame = [], None
        if "coco" in self.formats:
            categories = self.category_ids[region_labels]
            is_annotated = np.ones(categories.max() + 1, bool)
            annotations = encode_annotations(region_ids, categories.take(region_ids), is_annotated, 1)
        if "cvat" in self.formats:
            masks = encode_masks(region_ids, region_labels, self.classes)
            cvat_frame = CvatFrame(frame.name, *self._encode_image(frame), *masks)
        file_name, (height, width) = frame.name + frame.primary_path.suffix, label.shape
        return AnnotatedFrame(
            {"width": width, "height": height, "file_name": file_name}, annotations, cvat_frame
        )

    def _read_label(self, name: str) -> np.ndarray:
        """Return the (H, W) labels of the frame `name`, whose file the user may have edited."""
        path = self.directory.get_label_path(name)
        try:
            with Image.open(path) as image:
                width, height = image.size
        except OSError as error:
            raise UserError(f"{path} is not an image; delete it to predict that frame again") from error
        if max(width, height) > MAX_IMAGE_SIDE:
            raise UserError(f"{path} is {width}x{height}; predict.formats allows {MAX_IMAGE_SIDE} per side")
        camera = Intrinsics(width, height, width, width, width / 2, height / 2)  # only its size is used
        if self.label_values.ndim == 2:
            colours = pack_colours(self.label_values).tolist()
            spec = DatasetSpec(
                camera, self.classes, colours={key: label for label, key in enumerate(colours)}
            )
        else:
            ids = {value: label for label, value in enumerate(self.label_values.tolist()) if label}
            spec = DatasetSpec(camera, self.classes, ids=ids, unlabelled=int(self.label_values[0]))
        try:
            with use_setting_prefixes({"examples.": "the model's "}):
                return read_label(FrameFiles(path, None, None), spec)
        except UserError as error:  # the reader's hint, after the semicolon, is about training frames
            cause = str(error).rpartition("; ")[0] or str(error)
            raise UserError(f"{cause}; correct the file, or delete it to predict that frame again") from error

    def _encode_image(self, frame: FrameFiles) -> tuple[str, bytes]:
        """Return the suffix and the content of an image file that CVAT can show."""
        if frame.rgb and frame.rgb.suffix.lower() in _COPIED_SUFFIXES:
            return frame.rgb.suffix.lower(), frame.rgb.read_bytes()
        if frame.rgb:
            pixels = frame.read_colour()
        else:
            assert self.spec
            pixels = colourise_depth(read_depth(frame, self.spec, undistort=False))
        Image.fromarray(pixels).save(data := io.BytesIO(), "jpeg", quality=95)
        return ".jpg", data.getvalue()
