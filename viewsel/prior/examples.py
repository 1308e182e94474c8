"""The sources of a run's prior: the options of the `examples` group."""

import os
from collections.abc import Sequence
from dataclasses import field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeGuard

from pydantic import BeforeValidator

from viewsel.camera import Intrinsics
from viewsel.classes import is_background
from viewsel.errors import UserError
from viewsel.frames.directory import build_spec, has_only_description, open_frame_directory
from viewsel.frames.nyu_mat import FRAMES_FILE, open_mat
from viewsel.frames.reader import StoredFrame
from viewsel.frames.spec import DatasetSpec, load_spec_values, merge_overrides
from viewsel.frames.text_files import find_input_file
from viewsel.prior.camera_prior import adapt_prior
from viewsel.prior.statistics import Prior
from viewsel.prior.store import load_prior
from viewsel.serialization import register_type, serialize_settings
from viewsel.settings import AbsolutePath, StoredPath, settings


@register_type("nyuv2")
@settings
class Nyuv2:
    """The prior of NYUDv2's training split, which ships with viewsel."""

    def load_prior(self) -> Prior:
        return load_prior(Path(__file__).with_name("nyuv2.npz"))


@register_type("prior")
@settings
class SavedPrior:
    """A `prior.npz` that viewsel wrote."""

    path: StoredPath

    def load_prior(self) -> Prior:
        return load_prior(self.path)


def _normalise_camera(value: Any) -> Any:
    """Accept a file for `camera`. Drop an unset `file` and `fov_deg`, which earlier settings lack."""
    if isinstance(value, str | os.PathLike):
        return {"file": os.fspath(value)}
    if isinstance(value, Intrinsics):
        return serialize_settings(value)
    if not isinstance(value, dict):
        return value
    return {key: item for key, item in value.items() if item is not None or key not in ("file", "fov_deg")}


@register_type("folder")
@settings
class ExampleFolder:
    """A directory of frames. Fields named like a key of its `dataset.yaml` override that key.

    Without `path`, or without frames in it, it describes only a camera and a class list.
    """

    OMITTED_IF_NONE: ClassVar = ("annotations", "unannotated", "keep_empty", "rectified")

    path: StoredPath | None = None
    camera: Annotated[dict[str, Any], BeforeValidator(_normalise_camera)] = field(default_factory=dict)
    depth: dict[str, Any] = field(default_factory=dict)
    classes: Any = None
    unlabelled: int | None = None
    colours: Any = None
    background: str | None = None
    floor: str | None = None
    depth_prior_m: dict[str, Any] | None = None
    cropped: bool | None = None
    credit: str | None = None
    use_depth: bool = True
    only: str = "*"  # glob pattern that selects frames by name
    first_id: int | None = None
    check_geometry: bool | None = None
    annotations: Annotated[str, BeforeValidator(str)] | None = None
    unannotated: str | None = None
    keep_empty: bool | None = None
    rectified: bool | None = None

    def __post_init__(self) -> None:
        # A file in the working directory must still be found when a later command restores the settings.
        if name := self.camera.get("file"):
            self.camera["file"] = self._resolve_file_name(str(name))
        if self.annotations:
            object.__setattr__(self, "annotations", self._resolve_file_name(self.annotations))

    def _resolve_file_name(self, name: str) -> str:
        """Return the absolute path of `name` if it is found outside `path`, or else `name`."""
        file = find_input_file(self.path or Path.cwd(), name)
        return str(file) if file and not (self.path and file.is_relative_to(self.path)) else name

    def open_frames(
        self, include_unlabelled: bool = False, default: DatasetSpec | None = None
    ) -> tuple[DatasetSpec, Sequence[StoredFrame]]:
        """Return the spec and the frames. See `open_frame_directory` for the parameters."""
        if not self.path:
            raise UserError("examples.path is not set; add examples.path=...")
        if not self.path.is_dir():
            raise UserError(
                f"examples.path={self.path} is not a directory; expected one that contains "
                + ("rgb/ or depth/" if include_unlabelled else "label/")
            )
        return open_frame_directory(
            self.path, self._get_overrides(), self.use_depth, self.only, include_unlabelled, default
        )

    def read_camera_spec(self) -> DatasetSpec:
        """Return the spec of the camera and the classes, for examples without frames."""
        values = merge_overrides(load_spec_values(self.path) if self.path else {}, self._get_overrides())
        for key, example in (("camera", "camera_info.yaml"), ("classes", "[floor,chair,table]")):
            if key not in values and not (key == "classes" and "colours" in values):
                raise UserError(
                    f"examples without frames need {key}; add examples.{key}={example}, "
                    "or set examples.path to a directory of frames"
                )
        if (
            isinstance(classes := values.get("classes"), list | tuple)
            and classes
            and "first_id" not in values
        ):
            # No label file fixes the ids, so a list may start with the background, as id 0.
            values["classes"] = dict(enumerate(classes)) if is_background(str(classes[0])) else classes
        return build_spec(values, self.path, (), self.use_depth and "depth" in values, has_overrides=True)

    def _get_overrides(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("path", "use_depth", "only")}


@register_type("nyu_mat")
@settings
class NyuMat:
    """The official files of NYU Depth V2."""

    path: AbsolutePath
    splits: AbsolutePath | None = None
    mapping: AbsolutePath | None = None
    split: Literal["train", "test", "all"] = "train"
    depth: Literal["filled", "raw", "none"] = "filled"

    def open_frames(self, include_unlabelled: bool = False) -> tuple[DatasetSpec, Sequence[StoredFrame]]:
        """Return the spec and the frames. All have labels, so `include_unlabelled` has no effect."""
        path = self.path / FRAMES_FILE if self.path.is_dir() else self.path
        splits = self.splits or path.with_name("splits.mat")
        mapping = self.mapping or path.with_name("classMapping40.mat")
        return open_mat(
            path, splits, mapping, self.split, {"filled": "depths", "raw": "rawDepths"}.get(self.depth)
        )


ExampleFrames = ExampleFolder | NyuMat
Examples = Nyuv2 | SavedPrior | ExampleFrames


def has_frames(examples: Examples) -> TypeGuard[ExampleFrames]:
    """Return whether `examples` are frames, as opposed to a prior or to a camera with a class list."""
    if not isinstance(examples, ExampleFolder):
        return isinstance(examples, NyuMat)
    return bool(examples.path and (examples.annotations or not has_only_description(examples.path)))


def is_camera_only(examples: Examples) -> bool:
    """Return whether `examples` are a camera with a class list, whose statistics are assumed."""
    return isinstance(examples, ExampleFolder) and not has_frames(examples)


def load_frameless_prior(examples: Examples) -> Prior:
    """Return the prior of `examples` that have no frames."""
    if isinstance(examples, ExampleFolder):
        return adapt_prior(Nyuv2().load_prior(), examples.read_camera_spec())
    assert not isinstance(examples, NyuMat)
    return examples.load_prior()
