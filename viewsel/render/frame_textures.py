"""Textures that are cropped from the labelled regions of real frames."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy  # imports `scipy.ndimage` on first use, which keeps start-up fast
from PIL import Image

from viewsel.camera import Intrinsics
from viewsel.errors import UserError
from viewsel.frames.reader import StoredFrame, read_frame
from viewsel.frames.resampling import resample_label
from viewsel.frames.spec import DatasetSpec
from viewsel.scenes.materials import Texture
from viewsel.scenes.texture_library import TextureLibrary, TextureSource

_FRAME_SIDE_PX = 320  # frames are resized to this longer side
_MIN_CROP_PX, _MAX_CROP_PX = 28, 80
_CROP_FRACTION = 0.8  # of the largest square in a region, because the edges of labels are inexact
_MAX_CROPS_PER_CLASS = 48
_DEFAULT_DEPTH_M = 2.5
_WHITE_PERCENTILE, _WHITE_VALUE = 90, 225  # the exposure and white balance of a frame are normalised to these


@dataclass(frozen=True)
class _FrameCrop:
    pixels: np.ndarray  # (S, S, 3) uint8
    width_m: float  # of the texture, which has two crops per side

    def load_texture(self) -> Texture:
        """Return the crop and its three mirror images, which repeat without a seam."""
        side = len(self.pixels)
        return Texture(np.pad(self.pixels, ((0, side), (0, side), (0, 0)), "symmetric"))


def crop_frame_textures(
    spec: DatasetSpec, labelled_frames: Iterable[tuple[StoredFrame, np.ndarray]], fraction: float
) -> TextureLibrary:
    """Return a library of crops by class. Each frame comes with its true or predicted label, of any size."""
    camera = spec.camera.scale_to_longer_side(_FRAME_SIDE_PX)
    by_class: dict[str, list[TextureSource]] = defaultdict(list)
    # Predicted labels also cover the border that undistortion adds, where the colour is only extrapolated.
    has_source = resample_label(np.ones((camera.height, camera.width), bool), camera, spec.distortion)
    for frame, label in labelled_frames:
        if (rgb := frame.read_pixels("rgb", spec)) is not None:
            size = camera.width, camera.height
            label, depth_m = (
                np.asarray(Image.fromarray(layer).resize(size, Image.Resampling.NEAREST))
                for layer in (label.astype(np.int32), read_frame(frame, spec).depth_m.astype(np.float32))
            )
            for class_label, crop in _crop_regions(
                np.asarray(Image.fromarray(rgb).resize(size)), label * has_source, depth_m, camera
            ):
                by_class[spec.classes[class_label - 1]].append(crop)
    if not by_class:
        raise UserError(
            "render.frame_textures needs examples with rgb/, and labelled regions that are wider than "
            f"{_MIN_CROP_PX / _CROP_FRACTION / _FRAME_SIDE_PX:.0%} of the image; set render.frame_textures=0"
        )
    return TextureLibrary(
        fraction, {name: crops[:: len(crops) // _MAX_CROPS_PER_CLASS + 1] for name, crops in by_class.items()}
    )


def _crop_regions(
    rgb: np.ndarray, label: np.ndarray, depth_m: np.ndarray, camera: Intrinsics
) -> Iterator[tuple[int, _FrameCrop]]:
    """Yield the label and the largest square of each class that has one of at least `_MIN_CROP_PX`."""
    is_interior = scipy.ndimage.minimum_filter(label, 3, mode="constant") == scipy.ndimage.maximum_filter(
        label, 3
    )
    radii = scipy.ndimage.distance_transform_cdt(is_interior & (label > 0))
    gain = _WHITE_VALUE / np.percentile(rgb[::4, ::4], _WHITE_PERCENTILE, axis=(0, 1)).clip(min=60)
    for class_label in np.unique(label[2 * _CROP_FRACTION * radii >= _MIN_CROP_PX]).tolist():
        row, column = np.unravel_index((radii * (label == class_label)).argmax(), label.shape)
        radius = min(int(_CROP_FRACTION * radii[row, column]), _MAX_CROP_PX // 2)
        window = np.s_[row - radius : row + radius, column - radius : column + radius]
        pixels = rgb[window] + np.float32(1)
        # Dividing by a blurred copy removes the frame's shading, which would repeat with the texture.
        pixels *= pixels.mean(axis=(0, 1)) / scipy.ndimage.gaussian_filter(
            pixels, (radius / 3, radius / 3, 0)
        )
        depths_m = depth_m[window][depth_m[window] > 0]
        distance_m = float(np.median(depths_m)) if depths_m.size else _DEFAULT_DEPTH_M
        yield (
            class_label,
            _FrameCrop((gain * pixels).clip(0, 255).astype(np.uint8), 4 * radius * distance_m / camera.fx),
        )
