"""Resolving the `camera` key of `dataset.yaml`: intrinsics, a calibration file, or a field of view."""

import contextlib
import dataclasses
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from viewsel.camera import ImageSide, Intrinsics
from viewsel.errors import UserError, format_setting, format_validation_error
from viewsel.frames.camera_files import read_camera_file
from viewsel.frames.distortion import Distortion, compute_distortion_map
from viewsel.frames.reader import FrameFiles, has_aspect_ratio
from viewsel.frames.sample import sample_evenly
from viewsel.frames.spec import DatasetSpec, serialize_raw_camera
from viewsel.frames.text_files import find_input_file
from viewsel.serialization import serialize_settings
from viewsel.settings import settings

CAMERA_FILE = "camera_info.yaml"  # read if no camera is given
_SAMPLE_COUNT = 5
_DEFAULT_SIZE = 640, 480
_CROP_SCALES = 0.85, 0.99  # of one layer to another; NYUDv2 is often cropped from 640x480 to 608x456

type _Angle = Annotated[float, Field(ge=5, le=165)]


@settings
class _FieldOfView:
    fov_deg: _Angle | tuple[_Angle, _Angle]  # horizontal, or horizontal and vertical
    width: ImageSide | None = None
    height: ImageSide | None = None


def get_camera_value(values: Mapping[str, Any], directory: Path | None) -> Any:
    """Return the `camera` of `values`, or else the `CAMERA_FILE` in `directory`, or None."""
    has_file = directory and (directory / CAMERA_FILE).is_file()
    return values.get("camera") or ({"file": CAMERA_FILE} if has_file else None)


def resolve_camera(
    values: Mapping[str, Any],
    directory: Path | None,
    frames: Sequence[FrameFiles],
    default: DatasetSpec | None = None,
) -> dict[str, Any]:
    """Return the `dataset.yaml` `values` of `directory` with `camera` as intrinsics, and its `distortion`.

    `default` supplies the camera if `values` has none. A camera whose size is not written in `values` gets
    the size of `frames`.
    """
    values = dict(values)
    camera = get_camera_value(values, directory)
    if default and directory and camera and values.keys().isdisjoint(("camera", "rectified")):
        values["rectified"] = _is_rectified_camera(default, directory / CAMERA_FILE)
    is_rectified = values.pop("rectified", False)
    if not isinstance(is_rectified, bool):
        raise UserError(f"{format_setting('examples.rectified')}={is_rectified}: expected true or false")
    if not camera and default:
        intrinsics = _fit_to_frames(default.camera, frames, "the training frames", is_strict=False)
        inherited = serialize_raw_camera(intrinsics, default.distortion) | {"cropped": default.cropped}
        values = inherited | values | {"camera": inherited["camera"]}
    elif isinstance(camera, Mapping) and "fov_deg" in camera:
        values["camera"] = serialize_settings(_build_camera(camera, frames))
    elif isinstance(camera, Mapping) and "file" in camera:
        values |= _read_camera_values(camera, values, directory or Path(), frames, is_rectified)
    return values | {"distortion": None} if is_rectified else values


def check_camera_size(camera: Intrinsics, frames: Sequence[FrameFiles]) -> None:
    """Reject intrinsics in pixels of another size than any layer of `frames` has, unless they are photos."""
    sample = sample_evenly(frames, _SAMPLE_COUNT)
    layer = "label" if sample[0].label and not sample[0].annotation else "depth"
    if getattr(sample[0], layer) and (camera.height, camera.width) not in _iterate_shapes(sample):
        height, width = sample[0].read_shape(layer)
        raise UserError(
            f"{sample[0].get_location(layer)} is {width}x{height}, but the camera is "
            f"{camera.width}x{camera.height}; "
            f"set {format_setting('examples.camera')} to the size of the frames"
        )


def check_layer_sizes(camera: Intrinsics, frames: Sequence[FrameFiles]) -> None:
    """Reject labels or depth whose size is so close to another layer's that one is probably cropped."""
    for frame in sample_evenly(frames, _SAMPLE_COUNT):
        for layer in ("label", "depth"):
            shape = _read_layer_shape(frame, layer)
            if not shape or shape == (camera.height, camera.width) or not has_aspect_ratio(shape, camera):
                continue
            for other_layer in ("label", "depth", "rgb"):
                other = _read_layer_shape(frame, other_layer) or shape
                smaller, larger = sorted((max(shape), max(other)))
                if _CROP_SCALES[0] < smaller / larger < _CROP_SCALES[1]:
                    raise UserError(
                        f"{frame.get_location(layer)} is {shape[1]}x{shape[0]}, but "
                        f"{frame.get_location(other_layer)} is {other[1]}x{other[0]}, so one may be cropped; "
                        "crop both alike, or if they show the same view, resize them to one size"
                    )


def compute_cropped_fraction(camera: Intrinsics, distortion: Distortion) -> float:
    """Return the fraction of a raw image that lies outside its undistorted copy."""
    camera = camera.scale_to_longer_side(128)
    sources = compute_distortion_map(camera, distortion) + 0.5
    return float(np.mean(((sources < 0) | (sources > (camera.width, camera.height))).any(axis=-1)))


def _is_rectified_camera(spec: DatasetSpec, file: Path) -> bool:
    """Return whether `spec` has the camera of the calibration `file` for rectified images."""
    return not spec.distortion and spec.camera.is_close(read_camera_file(file, is_rectified=True).camera)


def _read_camera_values(
    camera: Mapping[str, Any],
    values: Mapping[str, Any],
    directory: Path,
    frames: Sequence[FrameFiles],
    is_rectified: bool,
) -> dict[str, Any]:
    setting = format_setting("examples.camera")
    if extra_keys := camera.keys() - {"file", "width", "height"} | values.keys() & {"distortion"}:
        raise UserError(f"{setting} names a file, so {min(map(str, extra_keys))} does not apply; remove it")
    if not (file := find_input_file(directory, str(camera["file"]))) or not file.is_file():
        raise UserError(f"{setting}={camera['file']}: there is no such file in {directory.absolute()}")
    calibration = read_camera_file(file, is_rectified)
    intrinsics = _fit_to_frames(calibration.camera, frames, str(file))
    try:
        size = TypeAdapter(dict[str, ImageSide]).validate_python(
            {key: value for key, value in camera.items() if key != "file"}
        )
    except ValidationError as error:
        raise UserError(format_validation_error(error, setting)) from error
    resolved = {
        "camera": serialize_settings(intrinsics.scale_to_size(**size)),
        "distortion": serialize_settings(calibration.distortion),
    }
    # A calibration states its own image size, so its principal point cannot belong to another.
    resolved["cropped"] = values.get("cropped", not intrinsics.has_central_principal_point)
    if isinstance(depth := values.get("depth", {}), Mapping) and depth:
        resolved["depth"] = {"kind": "z", **depth}  # as ROS and RealSense define depth
    return resolved


def _build_camera(values: Mapping[str, Any], frames: Sequence[FrameFiles]) -> Intrinsics:
    """Return a camera with a centred principal point, from the `values` of a `_FieldOfView`."""
    setting = format_setting("examples.camera")
    if extra_keys := values.keys() - {field.name for field in dataclasses.fields(_FieldOfView)}:
        raise UserError(f"{setting} has fov_deg, so {min(map(str, extra_keys))} does not apply; remove one")
    try:
        view = _FieldOfView(**values)
        width, height = _find_usual_size(frames, _DEFAULT_SIZE)
        size = Intrinsics(width=width, height=height, fx=1, fy=1, cx=0, cy=0).scale_to_size(
            view.width, view.height
        )
    except ValidationError as error:
        raise UserError(format_validation_error(error, setting)) from error
    angles_deg = view.fov_deg if isinstance(view.fov_deg, tuple) else (view.fov_deg,)
    focal_lengths = [
        side / 2 / math.tan(math.radians(angle_deg) / 2)
        for side, angle_deg in zip((size.width, size.height), angles_deg, strict=False)
    ]
    return dataclasses.replace(
        size, fx=focal_lengths[0], fy=focal_lengths[-1], cx=(size.width - 1) / 2, cy=(size.height - 1) / 2
    )


def _fit_to_frames(
    camera: Intrinsics, frames: Sequence[FrameFiles], source: str, is_strict: bool = True
) -> Intrinsics:
    """Return `camera` at the usual size of `frames`. Another aspect ratio is an error if `is_strict`."""
    width, height = _find_usual_size(frames, (camera.width, camera.height))
    if has_aspect_ratio((height, width), camera):
        return camera.scale_to_size(width, height)
    if is_strict:
        raise UserError(
            f"{source} is for {camera.width}x{camera.height} images, but frames such as "
            f"{frames[0].primary_path} are {width}x{height}, which is another aspect ratio; "
            "give the calibration of that image size"
        )
    return camera


def _find_usual_size(frames: Sequence[FrameFiles], default: tuple[int, int]) -> tuple[int, int]:
    """Return the most common (width, height) of the colour images, or else of the labels or the depth."""
    shapes: Counter[tuple[int, int]] = Counter()
    for frame in sample_evenly(frames, _SAMPLE_COUNT):
        with contextlib.suppress(UserError):  # an unreadable file is reported by the step that needs it
            shapes.update(itertools.islice(_iterate_shapes([frame], "rgb"), 1))
    return shapes.most_common(1)[0][0][::-1] if shapes else default


def _read_layer_shape(frame: FrameFiles, layer: str) -> tuple[int, int] | None:
    """Return the (height, width) of `layer`; None if it is absent, has no size or is unreadable."""
    with contextlib.suppress(UserError):  # an unreadable file is reported by the step that needs it
        if layer == "label" and frame.annotation:
            return frame.annotation.read_shape()
        if getattr(frame, layer):
            return frame.read_shape(layer)
    return None


def _iterate_shapes(frames: Sequence[FrameFiles], first_layer: str = "label") -> Iterator[tuple[int, int]]:
    """Yield the (height, width) of each layer of `frames` that has a size."""
    for layer in dict.fromkeys((first_layer, "label", "depth", "rgb")):
        for frame in frames:
            if getattr(frame, layer) and not (layer == "label" and frame.annotation):
                yield frame.read_shape(layer)
            elif layer == "label" and frame.annotation and (shape := frame.annotation.read_shape()):
                yield shape
