"""Optimizer settings and the learning-rate schedule. This module must not import torch: settings use it."""

import math
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from viewsel.settings import Fraction, settings


@settings
class TrainingSchedule:
    steps: PositiveInt
    batch: PositiveInt  # examples per step, summed over all workers
    learning_rate: PositiveFloat
    optimizer: Literal["adamw", "muon", "sgd"] = "adamw"
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.9
    weight_decay: NonNegativeFloat = 0.0  # applies to kernels and matrices, not to biases or norm parameters
    warmup: Fraction = 0.05  # fraction of `steps` with a linearly increasing learning rate
    decay: Literal["cosine", "none"] = "cosine"
    mixed_precision: bool = True  # used only if the hardware supports it

    def get_learning_rate(self, step: int) -> float:
        """Return the learning rate of the zero-based `step`."""
        warmup_steps = math.ceil(self.warmup * self.steps)
        if step < warmup_steps:
            return self.learning_rate * (step + 1) / warmup_steps
        if self.decay == "none":
            return self.learning_rate
        return (
            self.learning_rate
            * (1 + math.cos(math.pi * (step - warmup_steps) / (self.steps - warmup_steps)))
            / 2
        )
