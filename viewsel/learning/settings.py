"""Settings of `viewsel learn` and `viewsel suggest`. `conf/learn` and `conf/suggest` document each field."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from viewsel.backbone import DEFAULT_BACKBONE
from viewsel.given_fields import track_given_fields
from viewsel.segmentation.settings import InputSize
from viewsel.settings import AbsolutePath, StoredPath, settings


@track_given_fields
@settings
class Learn:
    test: StoredPath | None = None
    recordings: AbsolutePath | None = None
    inputs: Literal["rgb", "rgbd"] | None = None
    backbone: str = DEFAULT_BACKBONE
    weights: AbsolutePath | None = None
    size: InputSize = 320
    max_unlabelled: NonNegativeInt = 1000
    first_views: PositiveInt = 150
    render_weight: NonNegativeFloat = 1.0
    rounds: NonNegativeInt = 1
    steps: PositiveInt | None = None
    finetune_steps: NonNegativeInt = 0
    finetune_batch: PositiveInt = 16
    finetune_rate: Annotated[PositiveFloat, Field(le=0.01)] = 1e-5


@track_given_fields
@settings
class Suggest:
    count: PositiveInt = 50
