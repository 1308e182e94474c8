"""Settings of the render stage."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field

from viewsel.camera import ImageSide, Intrinsics
from viewsel.frames.colour_profile import ColourEffect
from viewsel.frames.depth_profile import DepthEffect
from viewsel.given_fields import track_given_fields
from viewsel.settings import Fraction, settings, to_list

Layer = Literal["rgb", "depth", "label", "instance", "normal", "hha"]


def _to_effects(value: Any) -> Any:
    """Accept `none`, false or null for no effect, and a single name for a list."""
    return () if value is None or value is False or value == "none" else to_list(value)


@track_given_fields
@settings
class Render:
    width: ImageSide | None = None  # pixels; by default the examples' size, or their aspect ratio
    height: ImageSide | None = None
    layers: Annotated[tuple[Layer, ...], BeforeValidator(to_list), Field(min_length=1)] = (
        "rgb",
        "depth",
        "label",
    )
    sensor: Literal["none", "kinect", "fit"] = "none"
    seed: int = 0  # seeds the lights, the sensor and the colour effects; by default the job's seed
    gpu: bool = False
    frame_textures: Fraction = 0  # of the surfaces are textured with crops of the examples' frames
    # the properties of the examples' depth that `sensor="fit"` imitates, and those of their colour
    depth_effects: Annotated[tuple[DepthEffect, ...], BeforeValidator(_to_effects)] = get_args(DepthEffect)
    colour_effects: Annotated[tuple[ColourEffect, ...], BeforeValidator(_to_effects)] = get_args(ColourEffect)

    def get_camera(self, examples_camera: Intrinsics) -> Intrinsics:
        """Return the camera of the output images: that of the examples, scaled to `width` and `height`."""
        return examples_camera.scale_to_size(self.width, self.height)
