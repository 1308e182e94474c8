"""Parsing and validation of `dataset.yaml`, which describes a dataset's camera, depth and classes."""

from collections.abc import Mapping
from dataclasses import asdict, field
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import AfterValidator, Field, PositiveFloat, TypeAdapter, ValidationError

from viewsel.camera import Intrinsics
from viewsel.classes import (
    MAX_CLASSES,
    get_class_labels,
    is_background,
    is_unlabelled,
    normalise_class_name,
    to_class_array,
)
from viewsel.errors import UserError, format_setting, format_validation_error
from viewsel.frames.distortion import Distortion
from viewsel.frames.legend import Legend, number_classes, read_classes, read_colours
from viewsel.frames.text_files import UniqueKeyLoader
from viewsel.settings import Range, settings

SPEC_FILE = "dataset.yaml"
DATASET_VERSION = 1
_GROUP_KEYS = ("camera", "depth")  # an override of one of their keys keeps the others


def _validate_class_names(names: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(map(normalise_class_name, names))) < len(names):
        raise ValueError("a class name occurs twice")
    if unlabelled_names := [name for name in names if is_unlabelled(name)]:
        raise ValueError(
            f"{unlabelled_names[0]!r} means unlabelled; a list counts from 1, "
            "so remove it, or give each name its id"
        )
    return names


@settings
class DepthSpec:
    kind: Literal["z", "ray"]  # z: along the optical axis; ray: Euclidean distance from the camera
    metres_per_unit: PositiveFloat


@settings
class DatasetSpec:
    camera: Intrinsics  # of the frames as they are read, without lens distortion
    classes: Annotated[
        tuple[str, ...], Field(min_length=1, max_length=MAX_CLASSES), AfterValidator(_validate_class_names)
    ]
    depth: DepthSpec | None = None
    ids: Legend | None = None  # None: the class ids are 1, 2, ...
    colours: Legend | None = None
    unlabelled: int = 0
    background: str = ""  # class assigned to scene objects that match no other class
    floor: str = "floor"  # class from which heights are measured, if it is in `classes`
    depth_prior_m: dict[str, Range] = field(default_factory=dict)  # depth ranges of classes without depth
    cropped: bool = False  # allows a principal point far from the centre
    check_geometry: bool = True  # False skips the checks of depth and labels against geometry
    credit: str = ""  # attribution of the frames; copied into the prior
    viewsel_dataset: int | None = None  # format version; set only in datasets that viewsel rendered
    distortion: Distortion | None = None  # of the stored images, which the reader removes; None: a pinhole
    unannotated: str = ""  # with annotation files: the class of the pixels that they omit, or "unlabelled"

    @property
    def raw_camera(self) -> Intrinsics:
        """The intrinsics of the stored images, which differ from `camera` if there is `distortion`."""
        return self.distortion.get_raw_camera(self.camera) if self.distortion else self.camera

    @property
    def floor_label(self) -> int:
        """The label of the floor class, or 0 if `classes` does not contain it."""
        return int(get_class_labels([self.floor], self.classes)[0])


_EXAMPLE_SPEC = (
    "{camera: {width: W, height: H, fx: FX, fy: FY, cx: CX, cy: CY}, "
    "depth: {kind: z, metres_per_unit: 0.001}, classes: [wall, floor, ...]}"
)


def read_spec(directory: Path, has_depth: bool) -> DatasetSpec:
    """Read the `dataset.yaml` of a rendered dataset. `open_frame_directory` reads those of users."""
    return parse_spec(load_spec_values(directory), directory, has_depth)


def load_spec_values(directory: Path) -> dict[str, Any]:
    """Return the unvalidated contents of `dataset.yaml` in `directory`; empty if it does not exist."""
    file = directory / SPEC_FILE
    try:
        stored = (yaml.load(file.read_bytes(), UniqueKeyLoader) if file.exists() else None) or {}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UserError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(stored, dict):
        raise UserError(f"{file} must be a mapping with the keys camera, depth and classes")
    if stored.get("viewsel_dataset") not in (None, DATASET_VERSION):
        raise UserError(f"{file} is from a newer viewsel; upgrade viewsel to read it")
    return {} if "names" in stored and "camera" not in stored else stored  # YOLO's file may have this name


def parse_spec(
    stored: Mapping[str, Any], directory: Path, has_depth: bool, has_overrides: bool = False
) -> DatasetSpec:
    """Return the spec for the `stored` values of `dataset.yaml` in `directory`. `camera` is intrinsics."""
    file = directory / SPEC_FILE
    values = {key: value for key, value in stored.items() if value is not None}
    hint = f"set it in {file}" + " or as an examples.* override" * has_overrides
    if "camera" not in values:
        raise UserError(
            f"camera is missing; {hint}, as a ROS or RealSense calibration file, as {{fov_deg: 70}}, "
            f"or as intrinsics: {_EXAMPLE_SPEC}"
        )
    values["depth"] = values.get("depth") or {} if has_depth else None
    try:
        if "classes" in values:
            values["classes"], values["ids"] = read_classes(values["classes"], directory)
            if (first_id := values.pop("first_id", None)) is not None:
                values["ids"] = number_classes(len(values["classes"]), first_id, values["ids"])
        if "colours" in values:
            values["classes"], values["colours"] = read_colours(
                values["colours"], directory, values.get("classes")
            )
        if background_names := [name for name in values.get("classes", ()) if is_background(str(name))]:
            values.setdefault("background", background_names[0])
        spec = TypeAdapter(DatasetSpec).validate_python(values)
    except ValidationError as error:
        example = "" if file.exists() else f"; expected contents: {_EXAMPLE_SPEC}"
        raise UserError(f"{format_validation_error(error)}; {hint}{example}") from error
    except UserError as error:
        raise UserError(f"{error} ({hint})") from error
    legend = dict(enumerate(range(len(spec.classes) + 1))) if spec.ids is None else spec.ids
    if "unlabelled" in values and spec.colours is None and (label := legend.get(spec.unlabelled)):
        raise UserError(
            f"unlabelled={spec.unlabelled} is also the label of {spec.classes[label - 1]!r}; correct {file}"
        )
    for key, names in (
        ("background", [spec.background] * bool(spec.background)),
        ("depth_prior_m", spec.depth_prior_m),
    ):
        to_class_array(dict.fromkeys(names, 0), spec.classes, 0, format_setting(f"examples.{key}"))
    _check_camera(spec.camera, spec.cropped, file)
    return spec


def _check_camera(camera: Intrinsics, cropped: bool, file: Path) -> None:
    """Reject intrinsics that belong to another image size, or that are normalised by the image size."""
    hint = (
        f"give them in pixels of the {camera.width}x{camera.height} frames, "
        f"in {file} or {format_setting('examples.camera')}"
    )
    if not cropped and camera.is_cropped:
        raise UserError(
            f"cx={camera.cx:g}, cy={camera.cy:g} lies outside the image; {hint}, "
            f"or set {format_setting('examples.cropped=true')}"
        )
    if min(camera.fx / camera.width, camera.fy / camera.height) < 0.05:
        raise UserError(
            f"fx={camera.fx:g}, fy={camera.fy:g} gives a field of view of about 170 degrees or more; {hint}"
        )


def serialize_raw_camera(camera: Intrinsics, distortion: Distortion | None) -> dict[str, Any]:
    """Return `camera` and `distortion` of a `dataset.yaml` for raw images at the size of `camera`."""
    if not distortion:
        return {"camera": asdict(camera), "distortion": None}
    return {
        "camera": asdict(distortion.get_raw_camera(camera)),
        "distortion": {"model": distortion.model, "coefficients": list(distortion.coefficients)},
    }


def is_generated_dataset(file: Path) -> bool:
    """Return whether the `dataset.yaml` at `file` has the marker that this version of viewsel writes."""
    return f"viewsel_dataset: {DATASET_VERSION}".encode() in file.read_bytes().splitlines()


def merge_overrides(stored: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values of `dataset.yaml` with `overrides` applied. None means that a key is not given."""
    merged = _drop_missing_values(stored)
    for key, value in _drop_missing_values(overrides).items():
        if key == "camera" and isinstance(value, Mapping) and value.keys() & {"file", "fov_deg"}:
            merged.pop("camera", None)  # another kind of description shares no key with the stored one
            merged.pop("distortion", None)
        is_group = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = {**merged[key], **value} if is_group and key in _GROUP_KEYS else value
    return merged


def _drop_missing_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return `values` without None and empty groups, and with a camera's file name under `file`."""
    result = {}
    for key, value in values.items():
        if key == "camera" and isinstance(value, str):
            value = {"file": value}
        if key in _GROUP_KEYS and isinstance(value, Mapping):
            value = {name: item for name, item in value.items() if item is not None} or None
        if value is not None:
            result[key] = value
    return result
