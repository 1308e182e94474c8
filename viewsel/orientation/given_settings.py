"""Which `orient.*` settings the user named, and which of those have no effect."""

import operator
from collections.abc import Collection, Iterator

from viewsel.given_fields import get_given_fields, get_given_settings
from viewsel.orientation.settings import Orient
from viewsel.serialization import TYPE_KEY

_PRESET_KEY = TYPE_KEY  # recorded for `orient=NAME`


def list_named_settings(settings: Orient) -> set[str]:
    """Return the dotted keys of the fields that the user named, and `_PRESET_KEY` for a chosen preset."""
    names = get_given_fields(settings)
    if names is not None and _PRESET_KEY in names:
        return set(names)
    return set(get_given_settings(settings))


def list_ineffective_settings(
    settings: Orient, named_keys: Collection[str], is_seed_given: bool
) -> Iterator[str]:
    """Yield one message for each reason why some of the settings `named_keys` have no effect."""
    if {"meshes", "up", "front", "model", "labelled", "test", "predict"} <= {*named_keys}:
        # `dataclasses.replace` names every field.
        named_keys = [
            key
            for key in named_keys
            if key == _PRESET_KEY or _get_value(settings, key) != _get_value(Orient(), key)
        ]
    synthesis = settings.synthesis
    rules = (
        (
            settings.model,
            (_PRESET_KEY, "backgrounds", "held_out", "framing", "synthesis", "network", "training"),
            "with orient.model, which is used unchanged",
        ),
        (
            settings.model or settings.labelled,
            ("meshes", "up", "front"),
            "on the model, and only selects the mesh that the report draws",
        ),
        (
            settings.labelled,
            ("backgrounds", "held_out", "synthesis"),
            "with orient.labelled, which replaces the renders",
        ),
        (not (settings.test or settings.labelled), ("angle_unit",), "without orient.test or orient.labelled"),
        (not settings.network.opened, ("training.backbone_rate",), "with orient.network.opened=0"),
        (settings.training.weights, ("network.pretrained",), "with orient.training.weights"),
        (synthesis.clutter == 0, ("backgrounds", "synthesis.floors"), "with orient.synthesis.clutter=0"),
        (synthesis.clutter == 1, ("synthesis.plain_grey",), "with orient.synthesis.clutter=1"),
        (synthesis.azimuths, ("synthesis.frontal",), "with orient.synthesis.azimuths"),
        (synthesis.unboxed == 1, ("synthesis.slack",), "with orient.synthesis.unboxed=1"),
    )
    remaining_keys = set(named_keys)
    for applies, prefixes, reason in rules:
        keys = {key for key in remaining_keys if applies and {key, key.partition(".")[0]} & {*prefixes}}
        remaining_keys -= keys
        if keys:
            names = ("orient=" if key == _PRESET_KEY else f"orient.{key}" for key in sorted(keys))
            yield f"{', '.join(names)}: no effect {reason}"
    if settings.model and is_seed_given:
        yield "seed: no effect with orient.model, which is used unchanged"


def _get_value(settings: Orient, key: str) -> object:
    return operator.attrgetter(key)(settings)
