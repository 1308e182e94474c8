"""The objects of scenes, grouped under the name that a row of `scenes.labels` would have for them."""

from collections.abc import Sequence
from typing import NamedTuple

from viewsel.classes import NYU40, get_class_labels, get_nyu13_class, is_background
from viewsel.scenes.labels import compute_instance_labels
from viewsel.scenes.phrases import get_vocabulary, tokenize_name
from viewsel.scenes.storey import Instance

CATCH_ALL_CLASSES = ("otherstructure", "otherfurniture", "otherprop")


class ObjectKind(NamedTuple):
    name: str  # an NYU40 class; for the objects of `CATCH_ALL_CLASSES` or of no class, their own name
    nyu40_class: str
    class_name: str | None  # in the user's list; empty if a row leaves it unlabelled; None if undecided


def list_object_kinds(instances: Sequence[Instance], classes: Sequence[str]) -> list[ObjectKind]:
    """Return the kind of each of `instances`, for a user with `classes`."""
    kinds = []
    for instance, label in zip(instances, compute_instance_labels(instances, classes).tolist(), strict=True):
        origin, class_name = instance.class_origin, classes[label - 1] if label else None
        is_final_row = origin and origin.row and (origin.fallback_row or instance.class_name not in NYU40)
        if class_name is None and is_final_row:
            class_name = ""
        kinds.append(ObjectKind(_get_row_name(instance), instance.nyu40_class, class_name))
    return kinds


def list_custom_classes(classes: Sequence[str], background: str) -> list[str]:
    """Return the `classes` that no NYU40 class maps to by default, apart from the background."""
    default_names = [get_nyu13_class(name, classes) or name for name in NYU40]
    matched_labels = set(get_class_labels([*default_names, background], classes).tolist())
    return [
        name for label, name in enumerate(classes, 1) if not (label in matched_labels or is_background(name))
    ]


def _get_row_name(instance: Instance) -> str:
    nyu40_class, origin = instance.nyu40_class, instance.class_origin
    if nyu40_class in NYU40 and (nyu40_class not in CATCH_ALL_CLASSES or (origin and origin.row)):
        return nyu40_class
    vocabulary = get_vocabulary()
    names = [name for name in (origin.names if origin else (instance.name,)) if tokenize_name(name)]
    for name in names:  # `stove` also covers `Stove_02` and `gas stove`
        head = vocabulary.find_head_phrase(name)
        if head and vocabulary.tables["common"][head] == nyu40_class:
            return " ".join(head)
    return instance.name if instance.name in names else next(iter(names), nyu40_class)
