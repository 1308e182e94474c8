"""Settings of `viewsel export`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PositiveInt

from viewsel.settings import settings, to_list, to_lower_case_list

# The formats of a run. `onnx` is that of a model.
Format = Literal["blenderproc", "nerfstudio", "colmap", "gaps", "coco", "yolo", "glb"]


@settings
class Export:
    # None: every format that is available for the run. A listed format that cannot be written is an error.
    formats: (
        Annotated[
            tuple[Literal[Format, "onnx"], ...], BeforeValidator(to_lower_case_list), Field(min_length=1)
        ]
        | None
    ) = None
    prefer_glb: bool = False  # BlenderProc loads the exported mesh, even if it can read the source file
    # Classes to exclude from COCO and YOLO. None: wall, floor, ceiling and the background, unless `classes`
    # is given.
    coco_skip: Annotated[tuple[str, ...], BeforeValidator(to_list)] | None = None
    coco_min_pixels: PositiveInt = 1
    # The classes of COCO and YOLO, in the order of YOLO's ids. None: all.
    classes: Annotated[tuple[str, ...], BeforeValidator(to_list), Field(min_length=1)] | None = None
    # None: as in the run's last export, or else 0.2 and 0.
    val_fraction: Annotated[float, Field(ge=0, lt=1)] | None = None
    split_seed: int | None = None
