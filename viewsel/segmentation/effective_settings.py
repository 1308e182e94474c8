"""Reconcile the settings of a training run with each other and with its initial model."""

import dataclasses
from typing import Any

from viewsel.errors import UserError
from viewsel.given_fields import get_given_fields, set_given_fields
from viewsel.segmentation.inputs import LAYERS
from viewsel.segmentation.settings import ModelConfig, Train

_FIELD_NAMES = tuple(field.name for field in dataclasses.fields(Train))
_ARCHITECTURE_FIELDS = ("inputs", "size", "backbone", "decoder")
_OPTIMISATION_FIELDS = (
    "batch", "optimizer", "learning_rate", "backbone_rate", "momentum", "weight_decay", "warmup", "decay",
    "balance", "mixed_precision", "checkpoint_every_s",
)  # fmt: skip


def get_explicit_fields(train: Train) -> frozenset[str]:
    """Return the fields that the user named one by one. A preset or `dataclasses.replace` names none."""
    names = (get_given_fields(train) or frozenset()).intersection(_FIELD_NAMES)
    return frozenset() if len(names) == len(_FIELD_NAMES) else names


def resolve_settings(train: Train, initial_config: ModelConfig | None) -> Train:
    """Return `train` with the values that follow from its other settings and from the model `train.start`.

    Raise `UserError` for a setting that contradicts that model.
    """
    explicit_fields = get_explicit_fields(train)
    changes: dict[str, Any] = {}
    if "pretrain_epochs" in explicit_fields and "pretrain_steps" not in explicit_fields:
        changes["pretrain_steps"] = None
    if initial_config:
        for name in _ARCHITECTURE_FIELDS:
            value, changes[name] = getattr(train, name), getattr(initial_config, name)
            if value != changes[name] and (name in explicit_fields or value != getattr(Train(), name)):
                raise UserError(
                    f"train.{name}={value} contradicts the model train.start={train.start}; "
                    f"set train.{name}={changes[name]}, or remove train.start"
                )
        if train.weights or (train.imagenet and "imagenet" in explicit_fields):
            name = "weights" if train.weights else "imagenet"
            raise UserError(f"train.{name} and train.start both give the initial weights; remove one")
    train = set_given_fields(dataclasses.replace(train, **changes), explicit_fields)
    if (
        train.inputs == "rgbd"
        and not train.backbone_rate
        and (train.imagenet or train.weights)
        and not train.start
    ):
        raise UserError(
            "train.backbone_rate=0 keeps the depth filters of a pretrained backbone at zero; "
            "raise it, or set train.inputs=rgb"
        )
    return train


def describe_unused_settings(train: Train) -> list[str]:
    """Return a message for each group of explicit settings that has no effect on this run."""
    is_training = train.pretrain or train.finetune
    rules = (
        (not train.pretrain, ("pretrain_steps", "pretrain_epochs"), "without train.pretrain"),
        (train.pretrain and train.pretrain_steps, ("pretrain_epochs",), "unless train.pretrain_steps=null"),
        (not train.finetune, ("finetune_steps", "finetune_rate"), "without train.finetune"),
        (
            train.finetune and not (train.pretrain or train.start),
            ("finetune_rate",),
            "without train.pretrain or train.start",
        ),
        (not is_training, _OPTIMISATION_FIELDS, "without train.pretrain or train.finetune"),
        ("depth" not in LAYERS[train.inputs], ("tilt_deg",), f"with train.inputs={train.inputs}"),
        (train.weights, ("imagenet",), "with train.weights"),
        (not train.test, ("allow_test_overlap",), "without train.test"),
    )
    explicit_fields = get_explicit_fields(train)
    return [
        f"no effect {reason}: {', '.join(keys)}"
        for applies, names, reason in rules
        if applies and (keys := [f"train.{name}" for name in names if name in explicit_fields])
    ]
