"""Class lists and class name matching. Label 0 is unlabelled; the class at index i has label i + 1."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from viewsel.errors import UserError

MAX_CLASSES = 1000

NYU40 = (
    "wall", "floor", "cabinet", "bed", "chair", "sofa", "table", "door", "window", "bookshelf",
    "picture", "counter", "blinds", "desk", "shelves", "curtain", "dresser", "pillow", "mirror", "floor_mat",
    "clothes", "ceiling", "books", "refridgerator", "television", "paper", "towel", "shower_curtain", "box",
    "whiteboard", "person", "night_stand", "toilet", "sink", "lamp", "bathtub", "bag", "otherstructure",
    "otherfurniture", "otherprop",
)  # fmt: skip

NYU13 = (
    "bed", "books", "ceiling", "chair", "floor", "furniture", "objects", "picture", "sofa", "table", "tv",
    "wall", "window",
)  # fmt: skip
# The NYU13 label of each NYU40 class, in the standard mapping since Couprie et al. 2013.
_NYU40_TO_NYU13 = (
    12, 5, 6, 1, 4, 9, 10, 12, 13, 6, 8, 6, 13, 10, 6, 13, 6, 7, 7, 5,
    7, 3, 2, 6, 11, 7, 7, 7, 7, 7, 7, 6, 7, 7, 7, 7, 7, 7, 6, 7,
)  # fmt: skip
CLASS_LISTS = {"nyu40": NYU40, "nyu13": NYU13, "sunrgbd37": NYU40[:37]}

_SYNONYMS = {
    "tv": "television", "fridge": "refrigerator", "couch": "sofa", "rug": "floormat", "carpet": "floormat",
    "bookcase": "bookshelf", "shelve": "shelf", "boxe": "box", "people": "person", "bath": "bathtub",
    "ground": "floor", "flooring": "floor",
}  # fmt: skip

STRUCTURE_CLASSES = ("wall", "floor", "ceiling")


@functools.lru_cache(maxsize=4096)
def normalise_class_name(name: str) -> str:
    """Return `name` in lower case without separators, and with NYU40's `refridgerator` corrected."""
    name = unicodedata.normalize("NFC", name)  # macOS and Windows encode accents differently
    return re.sub(r"[\s_-]+", "", name.casefold()).replace("refridgerator", "refrigerator")


def is_background(name: str) -> bool:
    return normalise_class_name(name) == "background"


def is_unlabelled(name: str) -> bool:
    return normalise_class_name(name) in ("", "unlabelled", "unlabeled", "void", "ignore")


@functools.lru_cache(maxsize=4096)
def _to_fuzzy_name(name: str) -> str:
    """Return a key that is equal for synonyms and plurals: `TV` and `television`, or `book` and `books`."""
    singular = normalise_class_name(name).removesuffix("s")
    return _SYNONYMS.get(singular, singular)


@functools.lru_cache(maxsize=16)
def _build_label_lookups(classes: tuple[str, ...]) -> tuple[dict[str, int], dict[str, int]]:
    exact_labels, fuzzy_labels = (
        {normalise(name): label for label, name in enumerate(classes, 1)}
        for normalise in (normalise_class_name, _to_fuzzy_name)
    )
    return exact_labels, fuzzy_labels


def get_nyu13_class(name: str, classes: Sequence[str]) -> str:
    """Return the NYU13 class of the NYU40 class `name` if `classes` are NYU13, or else an empty string."""
    if len(classes) != len(NYU13) or not get_class_labels(NYU13, classes).all() or name not in NYU40:
        return ""
    return NYU13[_NYU40_TO_NYU13[NYU40.index(name)] - 1]


def get_class_labels(names: Iterable[str], classes: Sequence[str]) -> np.ndarray:
    """Return the (N,) uint16 label in `classes` of each of `names`, or 0 for a name without a match."""
    exact_labels, fuzzy_labels = _build_label_lookups(tuple(classes))
    return np.array(
        [
            exact_labels.get(normalise_class_name(name)) or fuzzy_labels.get(_to_fuzzy_name(name), 0)
            for name in names
        ],
        dtype=np.uint16,
    )


def build_label_map(source_classes: Iterable[str], classes: Sequence[str]) -> np.ndarray:
    """Return the uint16 label in `classes` of each label of `source_classes`, starting with the label 0."""
    return np.r_[np.uint16(0), get_class_labels(source_classes, classes)]


def to_class_array(
    values: Mapping[str, float], classes: Sequence[str], default: float, setting: str
) -> np.ndarray:
    """Convert `values`, keyed by class name, to a (C,) array in which omitted classes have `default`.

    Raise a `UserError` that names `setting` if a key is not in `classes`.
    """
    array = np.full(len(classes), default, dtype=np.float64)
    for (name, value), label in zip(values.items(), get_class_labels(values, classes), strict=True):
        if label == 0:
            raise UserError(f"{setting} names {name!r}, but the examples' classes are {', '.join(classes)}")
        array[label - 1] = value
    return array
