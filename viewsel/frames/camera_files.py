"""Reading a camera from the calibration files of ROS, RealSense, Open3D and OpenCV."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from pydantic import ValidationError

from viewsel.camera import Intrinsics
from viewsel.errors import UserError, format_setting, format_validation_error
from viewsel.frames.distortion import Distortion, DistortionModel
from viewsel.frames.text_files import UniqueKeyLoader, report_parse_errors

_MAX_BYTES = 2**24  # of a file, which may hold many echoed messages
_MAX_SKEW = 0.002  # relative to fx; it moves no pixel by more than about 0.1% of the image
# librealsense projects with one formula for its inverse and modified models.
_MODELS: dict[str, DistortionModel] = {
    **dict.fromkeys(("plumbbob", "rationalpolynomial", "brownconrady", "radtan"), "brown_conrady"),
    **dict.fromkeys(("modifiedbrownconrady", "inversebrownconrady"), "modified_brown_conrady"),
    **dict.fromkeys(("equidistant", "fisheye", "kannalabrandt", "kannalabrandt4"), "equidistant"),
}
_REALSENSE_MODELS = (
    "none", "modified_brown_conrady", "inverse_brown_conrady", "ftheta", "brown_conrady", "kannala_brandt4",
)  # fmt: skip
_PINHOLE_NAMES = ("none", "pinhole")
_COLOUR_KEYS = ("color", "colour", "rgb")


@dataclass(frozen=True)
class Calibration:
    camera: Intrinsics
    distortion: Distortion | None


def read_camera_file(file: Path, is_rectified: bool = False) -> Calibration:
    """Return the calibration of raw images, or if `is_rectified`, of images whose distortion was removed."""
    with report_parse_errors(file, "a ROS camera_info or RealSense intrinsics file"):
        values = _select_camera(_load_document(file))
        try:
            if "fx" in values:
                return _parse_realsense(values, file, is_rectified)
            if "intrinsic_matrix" in values:  # Open3D stores it column by column, and has no distortion
                values = values | {"k": _parse_numbers(values["intrinsic_matrix"], 9).reshape(3, 3).T}
            return _parse_camera_info(values, file, is_rectified)
        except ValidationError as error:
            raise ValueError(format_validation_error(error)) from error


def _load_document(file: Path) -> Any:
    """Return the JSON document or the first YAML message in `file`."""
    if file.stat().st_size > _MAX_BYTES:
        raise ValueError(f"it is larger than {_MAX_BYTES // 2**20} MB")
    if file.suffix.lower() == ".json":
        return json.loads(file.read_bytes())
    # OpenCV writes a directive and tags that are not valid YAML.
    data = re.sub(rb"%YAML:1\.0|!!opencv-matrix", b"", file.read_bytes())
    return next(filter(None, yaml.load_all(data, UniqueKeyLoader)), None)


def _select_camera(document: Any) -> dict[str, Any]:
    """Return the mapping that describes the camera, with keys in lower case. It may be nested."""
    if not isinstance(document, Mapping):
        raise ValueError("expected a mapping of keys to values")
    values = {str(key).lower(): value for key, value in document.items()}
    if not values.keys().isdisjoint(("fx", "k", "camera_matrix", "intrinsic_matrix")):
        return values
    if "rectified.0.fx" in values:
        raise ValueError(
            "it is the RealSense Viewer's calibration of the depth imagers, without the colour camera; "
            "save the colour stream's width, height, fx, fy, ppx, ppy, model and coeffs"
        )
    children = {key: value for key, value in values.items() if isinstance(value, Mapping)}
    colour_keys = [key for key in children if any(word in key for word in _COLOUR_KEYS)]
    if len(keys := colour_keys or list(children)) != 1:
        raise ValueError("expected one camera, with camera_matrix, K, intrinsic_matrix or fx")
    return _select_camera(children[keys[0]])


def _parse_realsense(values: Mapping[str, Any], file: Path, is_rectified: bool) -> Calibration:
    cx, cy = ("cx", "cy") if "cx" in values else ("ppx", "ppy")
    camera = Intrinsics(
        **{key: values[key] for key in ("width", "height", "fx", "fy")}, cx=values[cx], cy=values[cy]
    )
    if is_rectified:
        return Calibration(camera, None)
    model = values.get("model", values.get("distortion_model"))
    if str(model).isdecimal() and int(str(model)) < len(_REALSENSE_MODELS):
        model = _REALSENSE_MODELS[int(str(model))]
    return Calibration(camera, _parse_distortion(model, values, file))


def _parse_camera_info(values: Mapping[str, Any], file: Path, is_rectified: bool) -> Calibration:
    matrix = _parse_numbers(values.get("k", values.get("camera_matrix")), 9).reshape(3, 3)
    if is_rectified and (projection := values.get("p", values.get("projection_matrix"))) is not None:
        matrix = _parse_numbers(projection, 12).reshape(3, 4)[:, :3]
    if not matrix[0, 0]:
        raise ValueError("its focal length is 0, which means that the camera is not calibrated")
    if matrix[2].tolist() != [0, 0, 1] or matrix[1, 0] or abs(matrix[0, 1]) > _MAX_SKEW * abs(matrix[0, 0]):
        raise ValueError(
            f"expected the matrix [fx, 0, cx, 0, fy, cy, 0, 0, 1], not {matrix.ravel().tolist()}"
        )
    width, height = (values.get(key) or values[f"image_{key}"] for key in ("width", "height"))
    (fx, _, cx), (_, fy, cy) = matrix[:2].tolist()
    camera = Intrinsics(width=width, height=height, fx=fx, fy=fy, cx=cx, cy=cy)
    model = values.get("distortion_model") or ("fisheye" if values.get("fisheye_model") else "plumb_bob")
    distortion = None if is_rectified else _parse_distortion(model, values, file)
    roi = values.get("roi") or {}
    if roi.get("width") and roi.get("height"):
        size = int(roi["width"]), int(roi["height"])
        if is_rectified and size != (camera.width, camera.height) and _parse_coefficients(values).any():
            raise UserError(f"{file} has a roi, which rectification changes; give the raw images instead")
        cx, cy = camera.cx - int(roi["x_offset"]), camera.cy - int(roi["y_offset"])
        camera = replace(camera, width=size[0], height=size[1], cx=cx, cy=cy)
    binning_x, binning_y = (max(1, int(values.get(f"binning_{axis}") or 1)) for axis in "xy")
    return Calibration(
        camera.scale_to_size(camera.width // binning_x, camera.height // binning_y), distortion
    )


def _parse_distortion(model_name: Any, values: Mapping[str, Any], file: Path) -> Distortion | None:
    """Return the distortion whose coefficients are in `values`, or None for a pinhole camera."""
    coefficients = _parse_coefficients(values)
    # pyrealsense2 prints `distortion.brown_conrady`, and the C API `RS2_DISTORTION_BROWN_CONRADY`.
    name = re.sub(r"[\W_]", "", str(model_name or "brown_conrady").lower()).rpartition("distortion")[2]
    model = _MODELS.get(name)
    if not coefficients.any() and (name in _PINHOLE_NAMES or model not in (None, "equidistant")):
        return None
    significant_count = len(np.trim_zeros(coefficients, "b"))
    if not model or significant_count > (
        8 if model == "brown_conrady" else 4 if model == "equidistant" else 5
    ):
        raise UserError(
            f"{file} has the distortion model {model_name} with {len(coefficients)} coefficients, which "
            "viewsel cannot remove; it supports plumb_bob, rational_polynomial, equidistant, Brown Conrady "
            f"and Kannala Brandt. Undistort the images, and set {format_setting('examples.rectified=true')}"
        )
    count = 4 if model == "equidistant" else 5 if significant_count <= 5 else 8
    return Distortion(model, tuple(np.r_[coefficients, np.zeros(count)][:count].tolist()))


def _parse_coefficients(values: Mapping[str, Any]) -> np.ndarray:
    """Return the distortion coefficients in `values`; none only if no key suggests that there are some."""
    for key in ("d", "distortion_coefficients", "coeffs", "dist_coeffs", "dist_coeff", "distortion_coeffs"):
        if key in values:
            return _parse_numbers(values[key] or [])
    for key in values:
        if re.search(r"^k1$|coef|^dist(?!ortion_model)", key):
            raise ValueError(f"its key {key} is not read; list the distortion coefficients under coeffs or D")
    return np.zeros(0)


def _parse_numbers(value: Any, count: int | None = None) -> np.ndarray:
    """Return the finite numbers of a list, a list of rows, or a mapping with `data`, as a flat array."""
    value = value["data"] if isinstance(value, Mapping) else value
    if isinstance(value, str):  # `rostopic echo` of old versions prints a tuple
        value = value.strip("()[]").split(",")
    numbers = np.array(value, np.float64).ravel()
    if not np.isfinite(numbers).all() or count not in (None, len(numbers)):
        raise ValueError(f"expected {count or 'only'} finite numbers, not {value}")
    return numbers
