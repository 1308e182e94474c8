"""Settings of `viewsel train`. The defaults are the `quick` preset; `conf/train` documents each field."""

import math
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from viewsel.given_fields import track_given_fields
from viewsel.settings import AbsolutePath, Fraction, StoredPath, settings
from viewsel.training.schedule import TrainingSchedule

BUILTIN_BACKBONE = "small"
MODEL_FILE = "model.safetensors"
STAGES = ("pretrain", "finetune")
TEST_FIELDS = ("test", "allow_test_overlap")  # of `Train`; they do not affect the model

InputKind = Literal["depth", "hha", "rgb", "rgbd"]
InputSize = Annotated[int, Field(ge=32, le=2048)]
Tilt = Annotated[float, Field(ge=-90, le=90)]


@settings
class ModelConfig:
    """The settings that are needed to rebuild a network and encode its inputs. Saved with the model."""

    inputs: InputKind
    size: InputSize
    tilt_deg: Tilt | None
    backbone: str
    decoder: Literal["light", "fcn32s", "patch"]  # patch: the network of `viewsel learn`
    mirror: bool  # average the predictions for the frame and its mirror image


@track_given_fields
@settings
class Train:
    pretrain: StoredPath | None = None
    finetune: StoredPath | None = None
    test: StoredPath | None = None
    start: AbsolutePath | None = None
    inputs: InputKind = "depth"
    size: InputSize = 96
    tilt_deg: Tilt | None = None
    backbone: str = BUILTIN_BACKBONE
    decoder: Literal["light", "fcn32s"] = "light"
    imagenet: bool = False
    weights: AbsolutePath | None = None
    pretrain_steps: PositiveInt | None = 700
    pretrain_epochs: PositiveFloat = 5
    finetune_steps: PositiveInt = 500
    batch: PositiveInt = 24
    optimizer: Literal["adamw", "muon", "sgd"] = "muon"
    learning_rate: PositiveFloat = 0.008
    finetune_rate: PositiveFloat = 0.4
    backbone_rate: NonNegativeFloat = 1.0
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.9
    weight_decay: NonNegativeFloat = 0.1
    warmup: Fraction = 0.05
    decay: Literal["cosine", "none"] = "cosine"
    balance: Fraction = 0.25
    augment: bool = True
    mixed_precision: bool = True
    checkpoint_every_s: NonNegativeFloat = 60
    mirroring: bool | None = None
    allow_test_overlap: bool = False

    @property
    def model_config(self) -> ModelConfig:
        """The configuration before `Recipe` has derived `tilt_deg` and `mirror` from the training data."""
        mirror = self.augment if self.mirroring is None else self.mirroring
        return ModelConfig(self.inputs, self.size, self.tilt_deg, self.backbone, self.decoder, mirror)

    def build_schedule(self, stage: str, frame_count: int) -> TrainingSchedule:
        """Return the schedule of `stage` (`pretrain` or `finetune`) for a dataset of `frame_count` frames."""
        steps, learning_rate = self.finetune_steps, self.learning_rate
        if stage == "pretrain":
            steps = self.pretrain_steps or math.ceil(self.pretrain_epochs * frame_count / self.batch)
        elif self.pretrain or self.start:
            learning_rate *= self.finetune_rate
        shared_fields = ("optimizer", "momentum", "weight_decay", "warmup", "decay", "mixed_precision")
        return TrainingSchedule(
            steps, self.batch, learning_rate, **{name: getattr(self, name) for name in shared_fields}
        )
