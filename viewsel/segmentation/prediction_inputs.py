"""The frames that `viewsel predict` labels, and the camera and depth unit that apply to them."""

import dataclasses
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from viewsel.camera import Intrinsics
from viewsel.errors import UserError, use_setting_prefixes
from viewsel.frames.camera_settings import get_camera_value
from viewsel.frames.directory import build_spec
from viewsel.frames.layout import IMAGE_SUFFIXES
from viewsel.frames.listing import list_input_frames
from viewsel.frames.reader import FrameFiles, has_aspect_ratio
from viewsel.frames.spec import SPEC_FILE, DatasetSpec, load_spec_values, merge_overrides
from viewsel.frames.validation import validate_frames

_SENSOR_KEYS = (
    "camera",
    "depth",
    "distortion",
    "rectified",
    "cropped",
    "check_geometry",
    "viewsel_dataset",
)


def use_prediction_setting_names() -> AbstractContextManager[object]:
    """Within the block, the frame reader's errors name what the user of `predict` can change."""
    return use_setting_prefixes(
        {
            "examples.use_depth=false": "predict.model to a model that uses colour only",
            "examples.path": "predict.path",
            "examples.": f"{SPEC_FILE}'s ",
        }
    )


def open_input_frames(
    path: Path, layers: Sequence[str], training_spec: DatasetSpec | None
) -> tuple[DatasetSpec | None, list[FrameFiles]]:
    """Return the spec and the frames at `path`, for a model that uses `layers`.

    The spec has no meaningful classes. It is None if the camera is unknown, which only colour allows.
    """
    with use_prediction_setting_names():
        frames = _list_frames(path, layers)
        directory = path if path.is_dir() else None
        stored = merge_overrides(load_spec_values(directory) if directory else {}, {})
        given = {key: value for key, value in stored.items() if key in _SENSOR_KEYS}
        has_own_camera = bool(get_camera_value(given, directory))
        has_camera = has_own_camera or training_spec is not None
        has_depth = bool(given.get("depth") or (training_spec and training_spec.depth))
        if "depth" not in layers and not has_camera:
            return None, frames
        if "depth" in layers and not (has_camera and has_depth):
            raise UserError(
                "predict.model does not record the camera and the depth unit of its training frames; "
                f"give camera and depth in {path / SPEC_FILE}"
            )
        values = {"check_geometry": not training_spec or training_spec.check_geometry, "classes": ["any"]}
        spec = build_spec(values | given, directory, frames, has_depth, training_spec)
        if "depth" in layers:
            if training_spec and not has_own_camera:
                spec = _scale_camera(spec, training_spec.camera, frames[0], layers, path)
            try:
                validate_frames(spec, frames)
            except UserError as error:
                assumed_keys = " and ".join(
                    ["camera"] * (not has_own_camera) + ["depth"] * ("depth" not in given)
                )
                note = f" ({assumed_keys}: from predict.model, because no {SPEC_FILE} gives that)"
                raise UserError(f"predict.path={path}: {error}{note * bool(assumed_keys)}") from error
        return spec, frames


def _list_frames(path: Path, layers: Sequence[str]) -> list[FrameFiles]:
    if path.is_dir():
        frames = list_input_frames(path, layers)
    elif path.is_file() and path.suffix.lower() in IMAGE_SUFFIXES:
        frames = [FrameFiles(None, None, path)]
    else:
        raise UserError(f"predict.path={path} is neither a directory nor an image file such as .jpg or .png")
    for layer in layers:
        if not frames or not getattr(frames[0], layer):
            raise UserError(
                f"predict.model needs {' and '.join(layers)} images, but predict.path={path} has no {layer} "
                f"image; give a directory that contains {layer}/"
                + ", or a model that uses colour only"
                * (layer == "depth")
            )
    return frames


def _scale_camera(
    spec: DatasetSpec, camera: Intrinsics, frame: FrameFiles, layers: Sequence[str], directory: Path
) -> DatasetSpec:
    """Return `spec` at the size of the depth image of `frame`, which must fit the model's `camera`.

    Depth that is smaller than the colour image is enlarged up to the size of `camera`, as in training.
    """
    height, width = frame.read_shape("depth")
    if not has_aspect_ratio((height, width), camera):
        raise UserError(
            f"{frame.depth} is {width}x{height}, which is not the aspect ratio of the {camera.width}x"
            f"{camera.height} camera that predict.model was trained with; "
            f"give camera in {directory / SPEC_FILE}"
        )
    if "rgb" in layers and (smaller := min(spec.camera, camera, key=lambda entry: entry.width)).width > width:
        width, height = smaller.width, smaller.height
    return dataclasses.replace(spec, camera=spec.camera.scale_to_size(width, height))
