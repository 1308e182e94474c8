"""Settings of `viewsel orient`. The defaults are the `quick` preset; `conf/orient` documents each field."""

from dataclasses import field
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from viewsel.given_fields import track_given_fields
from viewsel.scenes.transforms import UpAxis
from viewsel.settings import AbsolutePath, Fraction, Range, settings, to_list, to_range

MAX_IMAGES = 100_000_000
MODEL_FILE = "orienter.safetensors"
# The fields of `Orient` that name the training data, and those that apply a model without changing it.
DATA_FIELDS = ("meshes", "up", "front", "backgrounds", "labelled")
QUERY_FIELDS = ("test", "predict", "model", "angle_unit")


def _create_bounds_validator(low: float, high: float) -> AfterValidator:
    def validate_bounds(interval: tuple[float, float]) -> tuple[float, float]:
        if interval[0] < low or interval[1] > high:
            raise ValueError(f"expected values between {low:g} and {high:g}")
        return interval

    return AfterValidator(validate_bounds)


ScalarOrRange = Annotated[Range, BeforeValidator(to_range)]
PathList = Annotated[tuple[AbsolutePath, ...], BeforeValidator(to_list)]
ImageCount = Annotated[int, Field(ge=0, le=MAX_IMAGES)]
AngleUnit = Literal["degrees", "radians"]
AzimuthLoss = Literal["soft", "classes", "periodic_l1", "periodic_l2", "cosine"]


@track_given_fields
@settings
class CropSettings:
    """How a bounding box is cropped to a network input. The same settings apply to renders and photos."""

    # Width and height in pixels; boxes are stretched to a square.
    size: Annotated[int, Field(ge=28, le=1024)] = 112
    context: Fraction = 0.1  # margin at each edge, as a fraction of the box's side
    colour: bool = True


@track_given_fields
@settings
class OccluderSettings:
    """The fraction of scenes that contain each type of occluder."""

    tables: Fraction = 0.4
    sitters: Fraction = 0.2
    bystanders: Fraction = 0.15
    neighbours: Fraction = 0.4
    things: Fraction = 0.3


@track_given_fields
@settings
class SynthesisSettings:
    images: ImageCount = 16_000
    azimuths: PositiveInt | None = None  # number of evenly spaced azimuths; None: continuous
    frontal: Fraction = 0.3  # fraction of views restricted to the front half, as for an object against a wall
    elevation_deg: Annotated[ScalarOrRange, _create_bounds_validator(-89, 89)] = (-10, 60)
    # Most elevations are drawn from a normal distribution; this is its (mean - std, mean + std).
    usual_elevation_deg: Annotated[ScalarOrRange, _create_bounds_validator(-89, 89)] | None = (5, 27)
    roll_deg: Annotated[float, Field(ge=0, le=180)] = 4  # standard deviation
    # Camera distance, in half diagonals of the object's bounding box.
    distance: Annotated[ScalarOrRange, _create_bounds_validator(1.5, 1000)] = (2, 10)
    # Fraction of views from a standing or seated person, with the object anywhere in the photo. Their
    # distance follows from the elevation, within the range of `distance`.
    handheld: Fraction = 0.7
    lights: Literal["fixed", "random"] = "random"
    materials: bool = True  # random colours, textures and ambient occlusion; False: plain grey
    clutter: Fraction = 0.92  # fraction of backgrounds that are photos; the rest are solid grey
    floors: Fraction = 0.6  # fraction of those photos that are on the walls of a room, above a floor
    plain_grey: Annotated[ScalarOrRange, _create_bounds_validator(0, 1)] = (0, 1)
    # Outward shift of each edge of the bounding box, as a fraction of its side.
    slack: Annotated[ScalarOrRange, _create_bounds_validator(-0.4, 2)] = (-0.06, 0.1)
    # Fraction of images that imitate uncropped photos, with a margin around the object.
    unboxed: Fraction = 0.08
    truncated: Fraction = 0.3  # fraction of objects that the image border truncates
    degraded: Fraction = 0.85  # fraction of images with low resolution, blur, noise and compression
    company: OccluderSettings = field(default_factory=OccluderSettings)


@track_given_fields
@settings
class NetworkSettings:
    backbone: str = "vit_base_patch14_dinov2.lvd142m"  # timm model name
    pretrained: bool = True
    depth: Annotated[float, Field(gt=0, le=1)] = 0.75  # fraction of the backbone's blocks or stages to keep
    opened: NonNegativeInt = 0  # number of trainable blocks at the top of the truncated backbone
    head: Literal["attention", "dense"] = "attention"
    loss: AzimuthLoss = "soft"
    elevation: bool = True  # also predict the elevation
    mirror: bool = True  # train on mirror images too, and average both predictions


@track_given_fields
@settings
class TrainingSettings:
    epochs: PositiveFloat = 9
    batch: PositiveInt = 64
    learning_rate: PositiveFloat = 2e-3
    backbone_rate: PositiveFloat = 0.01  # `learning_rate` multiplier for the trainable backbone blocks
    weight_decay: Fraction = 0.3
    weights: AbsolutePath | None = None  # backbone weights to load instead of those on the hub


@track_given_fields
@settings
class Orient:
    meshes: PathList | None = None  # None: built-in chairs
    up: UpAxis | None = None  # `up` and `front` are detected for ShapeNet and ModelNet
    front: UpAxis | None = None
    backgrounds: AbsolutePath | None = None  # None: built-in rooms
    labelled: AbsolutePath | None = None  # a table of labelled photos to train on instead of renders
    test: AbsolutePath | None = None  # a table of labelled photos to score
    predict: AbsolutePath | None = None  # a photo, a directory of photos, or a table of boxes
    model: AbsolutePath | None = None  # a saved model to use instead of training one
    angle_unit: AngleUnit | None = None  # of `test` and `labelled`; None: degrees, and radians are refused
    held_out: ImageCount = 600  # number of evaluation renders of meshes that are excluded from training
    framing: CropSettings = field(default_factory=CropSettings)
    synthesis: SynthesisSettings = field(default_factory=SynthesisSettings)
    network: NetworkSettings = field(default_factory=NetworkSettings)
    training: TrainingSettings = field(default_factory=TrainingSettings)
