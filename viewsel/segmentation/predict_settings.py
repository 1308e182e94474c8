"""Settings of `viewsel predict`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from viewsel.settings import AbsolutePath, Fraction, StoredPath, settings, to_lower_case_list


@settings
class Predict:
    model: AbsolutePath | None = None  # the directory of a segmentation model, or its file
    path: StoredPath | None = None  # a frame directory, a directory of photos, or one photo
    overlays: bool = False
    frames: AbsolutePath | None = None  # a CSV table whose column `frame` selects the frames to label
    formats: Annotated[tuple[Literal["coco", "cvat"], ...], BeforeValidator(to_lower_case_list)] = ()
    min_region_fraction: Fraction = 0.0005  # of the image; `formats` merge smaller regions into a neighbour
