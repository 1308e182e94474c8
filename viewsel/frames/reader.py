"""Decoding the layers `label`, `depth` and `rgb` of a stored frame. `directory` opens a set of frames."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from viewsel.camera import Intrinsics
from viewsel.errors import UserError, format_setting
from viewsel.frames.annotations.model import AnnotatedLabel
from viewsel.frames.distortion import compute_distortion_map
from viewsel.frames.holes import find_depth_holes, find_saturated_samples
from viewsel.frames.legend import find_runs, pack_colours
from viewsel.frames.palettes import Palette, decode_palette_ids
from viewsel.frames.png import decode_generated_png
from viewsel.frames.resampling import resample_depth, resample_label, undistort_colour
from viewsel.frames.spec import DatasetSpec
from viewsel.hashing import compute_digest
from viewsel.image_decoding import DECODING_ERRORS, DecodedImage, decode_image
from viewsel.storage.paths import is_bucket_path

_ASPECT_TOLERANCE = 0.01  # relative; ScanNet pairs 1296x968 colour with 640x480 depth
_MAX_RANGE_FILES = 8
DEFAULT_KEY_LAYERS = ("label", "depth")


@dataclass(frozen=True)
class Frame:
    label: np.ndarray  # (H, W) uint16; 0 is unlabelled
    depth_m: np.ndarray  # (H, W) float32 z; 0 is no measurement


class StoredFrame(Protocol):
    """A reference to one stored frame. Labels and depth are returned as stored, colour as uint8 RGB.

    Colour has any size, and its lens distortion is removed. `read_frame` does that for the other layers.
    """

    @property
    def name(self) -> str: ...

    @property
    def has_label(self) -> bool: ...

    def get_location(self, layer: str) -> str:
        """Return the location of `layer`, or of the frame if it lacks that layer, for error messages."""

    def read_pixels(self, layer: str, spec: DatasetSpec) -> np.ndarray | None:
        """Read the layer `label`, `depth` or `rgb` as (H, W) or (H, W, channels); None if it is absent."""

    def compute_cache_key(self, layers: Sequence[str] = DEFAULT_KEY_LAYERS) -> str:
        """Return a key that changes whenever the content of one of `layers` changes."""


class ColourRange:
    """The sample range of a set's colour images, measured on a few of `files` when it is first needed."""

    def __init__(self, files: Sequence[Path] = ()) -> None:
        self._files = files[:: len(files) // _MAX_RANGE_FILES + 1]

    @cached_property
    def peaks(self) -> dict[str, float]:
        """The largest sample, by NumPy dtype kind, of the images that do not declare their range."""
        peaks: dict[str, float] = {}
        for image in (_decode_file(file, "rgb") for file in self._files):
            if not image.has_known_range:
                kind, samples = image.samples.dtype.kind, np.atleast_3d(image.samples)
                colours = samples[..., : 3 if samples.shape[2] > 2 else 1]
                peaks[kind] = max(peaks.get(kind, 0), float(np.nan_to_num(colours, posinf=1).max()))
        return peaks


@dataclass(frozen=True)
class FrameFiles:
    label: Path | None
    depth: Path | None
    rgb: Path | None
    qualified_name: str = ""  # the frame's name, if it is not the stem of `primary_path`
    colour_range: ColourRange = field(default_factory=ColourRange, compare=False, repr=False)
    annotation: AnnotatedLabel | None = None  # if `label` is an annotation tool's file, and not a label image

    @property
    def name(self) -> str:
        return self.qualified_name or self.primary_path.stem

    @property
    def has_label(self) -> bool:
        return self.label is not None

    @property
    def primary_path(self) -> Path:
        """The first that exists of the label image, the colour image, the depth image and the annotation."""
        path = (None if self.annotation else self.label) or self.rgb or self.depth or self.label
        assert path is not None
        return path

    def get_location(self, layer: str) -> str:
        if layer == "label" and self.annotation:
            return f"{self.label} (frame {self.name})"
        return str(getattr(self, layer) or self.primary_path)

    def read_pixels(self, layer: str, spec: DatasetSpec) -> np.ndarray | None:
        if (file := getattr(self, layer)) is None:
            return None
        if layer == "rgb":
            rgb = self.read_colour()
            check_aspect_ratio(rgb.shape, file, spec.camera)
            return undistort_colour(rgb, spec.camera, spec.distortion)
        if layer == "label" and self.annotation:
            ids = self.annotation.read_ids((spec.camera.height, spec.camera.width))
            _check_size(ids.shape, self.get_location(layer), spec)
            return ids
        image = _decode_file(file, layer)
        _check_size(image.samples.shape, file, spec)
        if layer == "label" and spec.colours is not None and file.suffix.lower() != ".npy":
            return image.to_colour(infer_bit_depth=True)
        if layer == "label" and image.palette is not None:
            return decode_palette_ids(image.samples, image.palette, spec)
        return np.array(image.samples) if isinstance(image.samples, np.memmap) else image.samples

    def read_colour(self) -> np.ndarray:
        """Return the colour image, which must exist, as stored: (H, W, 3) uint8 of any size."""
        assert self.rgb is not None
        image = _decode_file(self.rgb, "rgb")
        if len(shape := image.samples.shape) < 2 or shape[2:] not in ((), (2,), (3,), (4,)):
            raise UserError(f"{self.rgb} has the shape {shape}; expected (height, width, 3)")
        peak = 0 if image.has_known_range else self.colour_range.peaks.get(image.samples.dtype.kind, 0)
        return np.ascontiguousarray(image.to_colour(infer_bit_depth=True, min_peak=peak)[..., :3])

    def read_shape(self, layer: str) -> tuple[int, int]:
        """Return the (height, width) of the image file of `layer`, which must exist."""
        height, width = np.atleast_2d(_decode_file(getattr(self, layer), layer).samples).shape[:2]
        return height, width

    def read_label_palette(self) -> Palette | None:
        """Return the palette of the label image, or None if it has none."""
        if self.label is None or self.annotation:
            return None
        image = _decode_file(self.label, "label")
        return None if image.palette is None else Palette.from_indices(image.samples, image.palette)

    def compute_cache_key(self, layers: Sequence[str] = DEFAULT_KEY_LAYERS) -> str:
        return compute_digest(
            *(
                self.annotation.compute_digest()
                if layer == "label" and self.annotation
                else file.read_bytes()
                for layer in layers
                if (file := getattr(self, layer))
            )
        )


def read_frame(frame: StoredFrame, spec: DatasetSpec) -> Frame:
    """Return the labels and the depth at the size of `spec.camera`, without lens distortion."""
    return Frame(read_label(frame, spec), read_depth(frame, spec))


def read_label(frame: StoredFrame, spec: DatasetSpec) -> np.ndarray:
    """Return the (H, W) uint16 labels, which are all 0 for a frame without a label."""
    if not frame.has_label:
        return np.zeros((spec.camera.height, spec.camera.width), np.uint16)
    return resample_label(_decode_label(frame, spec), spec.camera, spec.distortion)


def _decode_label(frame: StoredFrame, spec: DatasetSpec) -> np.ndarray:
    stored, location = frame.read_pixels("label", spec), frame.get_location("label")
    assert stored is not None
    if spec.colours is not None:
        return _apply_legend(_pack_label_colours(stored, location), spec.colours, location, is_colour=True)
    stored = _to_single_channel(
        stored, location, f"for colour-coded labels, give {format_setting('examples.colours')}"
    )
    if stored.dtype.kind == "f" and (stored != np.rint(stored)).any():
        raise UserError(f"{location} contains non-integer values; save labels as integers")
    if spec.ids is not None:
        return _apply_legend(
            stored.astype(np.int64), {spec.unlabelled: 0} | spec.ids, location, is_colour=False
        )
    if stored.dtype.kind == "u" and not spec.unlabelled and stored.max() <= len(spec.classes):
        return stored.astype(np.uint16)
    labelled = stored != spec.unlabelled
    if (unknown := labelled & ((stored < 1) | (stored > len(spec.classes)))).any():
        raise UserError(
            f"{location} has the label {stored[unknown][0]}, but classes are 1 to {len(spec.classes)} and "
            f"unlabelled is {spec.unlabelled}; set {format_setting('examples.unlabelled')}, "
            f"or give ids in {format_setting('examples.classes')}"
        )
    return (stored * labelled).astype(np.uint16)


def read_depth(frame: StoredFrame, spec: DatasetSpec, undistort: bool = True) -> np.ndarray:
    """Return (H, W) float32 z in metres at the size of `spec.camera`; 0 is no measurement."""
    stored, location = frame.read_pixels("depth", spec), frame.get_location("depth")
    if stored is None or spec.depth is None:
        return np.zeros((spec.camera.height, spec.camera.width), np.float32)
    if stored.dtype.itemsize == 1:
        raise UserError(
            f"{location} is an 8-bit image, which is too coarse for depth; save it as a 16-bit PNG, "
            f"or set {format_setting('examples.use_depth=false')}"
        )
    if stored.ndim == 3 and not stored[..., 1:3].any():  # game engines write depth to the red channel only
        stored = stored[..., 0]
    stored = _to_single_channel(stored, location, "save depth with a single channel")
    if stored.dtype == np.uint16:  # a lookup table converts each value once
        values = np.arange(int(stored.max()) + 1).astype(np.uint16)
        depth_m = _convert_to_metres(values, spec.depth.metres_per_unit).take(stored, mode="wrap")
    else:
        depth_m = _convert_to_metres(stored, spec.depth.metres_per_unit)
    if spec.depth.kind == "ray":
        depth_m /= _compute_ray_lengths(spec.camera.scale_to_size(*stored.shape[::-1]), spec)
    return resample_depth(depth_m, spec.camera, spec.distortion if undistort else None)


def _convert_to_metres(samples: np.ndarray, metres_per_unit: float) -> np.ndarray:
    """Return the float32 distances of the stored `samples`, with 0 for holes."""
    depth_m = samples * np.float64(metres_per_unit)
    depth_m[find_saturated_samples(samples) | find_depth_holes(depth_m)] = 0
    return depth_m.astype(np.float32)


def _compute_ray_lengths(camera: Intrinsics, spec: DatasetSpec) -> np.ndarray:
    """Return the (H, W) distance from `camera` of each raw pixel's point at z = 1."""
    if not spec.distortion:
        return np.linalg.norm(camera.compute_ray_directions(), axis=-1)
    slopes = (compute_distortion_map(camera, spec.distortion) - (camera.cx, camera.cy)) / (
        camera.fx,
        camera.fy,
    )
    return np.sqrt(1 + (slopes**2).sum(axis=-1))


def _decode_file(file: Path, layer: str) -> DecodedImage:
    try:
        if file.suffix.lower() != ".npy":
            if (pixels := decode_generated_png(data := file.read_bytes())) is not None:
                return DecodedImage(pixels)
            return decode_image(data, is_depth=layer == "depth")
        source = io.BytesIO(file.read_bytes()) if is_bucket_path(file) else file
        samples = np.load(source, mmap_mode="r" if source is file else None, allow_pickle=False)
        if not isinstance(samples, np.ndarray):
            raise ValueError("it is an .npz archive")
        return DecodedImage(samples.squeeze())
    except DECODING_ERRORS as error:
        raise UserError(f"{file} cannot be read ({error}); replace or remove the frame") from error


def has_aspect_ratio(shape: tuple[int, ...], camera: Intrinsics) -> bool:
    """Return whether an image of `shape` (H, W, ...) has the aspect ratio of `camera`, up to rounding."""
    height, width = shape[:2]
    mismatch = abs(width * camera.height / (height * camera.width) - 1)
    return mismatch <= max(_ASPECT_TOLERANCE, 1 / min(height, width), 1 / min(camera.height, camera.width))


def check_aspect_ratio(shape: tuple[int, ...], file: Path | str, camera: Intrinsics) -> None:
    """Reject an image that is not a scaled copy of the camera's image, up to rounding."""
    height, width = shape[:2]
    if (height > width) != (camera.height > camera.width) and has_aspect_ratio((width, height), camera):
        raise UserError(
            f"{file} is {width}x{height} as displayed, which is not the aspect ratio of the {camera.width}x"
            f"{camera.height} camera; portrait and landscape frames need separate directories, each with its "
            "camera. If it is displayed sideways, correct its EXIF orientation"
        )
    if not has_aspect_ratio(shape, camera):
        raise UserError(
            f"{file} is {width}x{height} as displayed, which is not the aspect ratio of the "
            f"{camera.width}x{camera.height} camera; crop or rotate it so that it shows the same view"
        )


def _check_size(shape: tuple[int, ...], file: Path | str, spec: DatasetSpec) -> None:
    """Reject labels or depth of another view than the camera's. Renders must have exactly its size."""
    camera = spec.camera
    if len(shape) in (2, 3) and spec.viewsel_dataset is None:
        check_aspect_ratio(shape, file, camera)
    elif shape[:2] != (camera.height, camera.width) or len(shape) > 3:
        raise UserError(
            f"{file} is {'x'.join(map(str, shape[1::-1]))}, but the camera is "
            f"{camera.width}x{camera.height}; replace or remove the frame"
        )


def _to_single_channel(stored: np.ndarray, location: str, hint: str) -> np.ndarray:
    """Return `stored` as (H, W). Many programs save greyscale as three equal channels, or add alpha."""
    if stored.dtype.kind not in "uifb":
        raise UserError(f"{location} has the dtype {stored.dtype}; expected numeric values")
    if stored.ndim == 2:
        return stored
    channels = stored[..., : 3 if stored.shape[2] > 2 else 1]
    if not np.array_equal(channels, np.broadcast_to(channels[..., :1], channels.shape), equal_nan=True):
        raise UserError(f"{location} is an RGB image; {hint}")
    return stored[..., 0]


def _pack_label_colours(stored: np.ndarray, location: str) -> np.ndarray:
    if stored.ndim != 3 or stored.shape[2] < 3 or stored.dtype != np.uint8:
        raise UserError(
            f"{location} is not an 8-bit colour image; remove {format_setting('examples.colours')}"
        )
    return pack_colours(stored)


def _apply_legend(stored: np.ndarray, legend: dict[int, int], location: str, is_colour: bool) -> np.ndarray:
    """Map `stored` values to labels through `legend`, with one lookup per run of equal values."""
    run_values, run_lengths = find_runs(stored)
    values, value_indices = np.unique(run_values, return_inverse=True)
    if unknown := [value for value in values.tolist() if value not in legend]:
        if is_colour:
            raise UserError(
                f"{location} has the colour #{unknown[0]:06x}, "
                f"which is not in {format_setting('examples.colours')}; add it, "
                "and save labels without anti-aliasing"
            )
        raise UserError(
            f"{location} has the label {unknown[0]}; add it to {format_setting('examples.classes')}, "
            f"or set {format_setting('examples.unlabelled')}"
        )
    labels = np.array([legend[value] for value in values.tolist()], np.uint16)
    return np.repeat(labels[value_indices], run_lengths).reshape(stored.shape)
