"""Mapping of object names in scenes to classes. A user's CSV table overrides the defaults in `names.yaml`."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from viewsel.classes import NYU40, get_class_labels, get_nyu13_class
from viewsel.scenes.label_table import TableRow, read_label_table
from viewsel.scenes.phrases import (
    Tokens,
    Vocabulary,
    get_vocabulary,
    to_canonical_class,
    tokenize_name,
    tokenize_without_numbers,
)
from viewsel.scenes.revision import has_revision_2_rules, has_revision_3_rules
from viewsel.scenes.storey import ClassOrigin, Instance

_FLAT_CLASSES = ("floor", "floor_mat", "otherprop")  # may share a class from which heights are measured


class ClassMapper:
    """The name-to-class mapping of one source. Methods take all `names` of an object, most specific first."""

    def __init__(self, source: str, table_path: Path | None = None) -> None:
        self._vocabulary = get_vocabulary()
        self._source_table = self._vocabulary.tables.get(source, {})
        self._user_table = read_label_table(table_path) if table_path else {}

    def classify_object(self, *names: str, nyu40: str | None = None) -> tuple[str, ClassOrigin]:
        """Return the class from the user's table, else the default class, else an empty string.

        `nyu40` is the default class if the reader knows it. Otherwise the default comes from `names`.
        """
        default_class = self._get_default_class(names) if nyu40 is None else nyu40
        row = self._find_row(names, default_class) or TableRow("", default_class)
        is_confirmed = bool(row.name) and row.class_name == default_class and has_revision_2_rules()
        nyu40_class = row.class_name if row.class_name in NYU40 else default_class
        origin = ClassOrigin(names, row.name, is_confirmed, nyu40_class)
        # With the rows `Boden,floor` and `floor,drivable`, the second one applies to `Boden` too.
        if row.name and row.class_name in NYU40 and has_revision_3_rules():
            class_row = self._user_table.get(tokenize_name(row.class_name))
            if class_row and class_row.class_name not in ("", *NYU40):
                origin = origin._replace(fallback_row=class_row.name, fallback_class=class_row.class_name)
        return row.class_name, origin

    def get_class(self, *names: str) -> str:
        return self.classify_object(*names)[0]

    def get_nyu40_class(self, *names: str) -> str:
        """Return the class as `get_class` does, but ignore user classes that are not in NYU40.

        For example, a floor that the user's table maps to `ground` is still a `floor`.
        """
        user_class = self.get_user_class(*names)
        return user_class if user_class == "" or user_class in NYU40 else self._get_default_class(names)

    def get_user_class(self, *names: str) -> str | None:
        """Return the class that the user's table assigns to one of `names`, or None if no row matches."""
        return row.class_name if (row := self._find_row(names)) else None

    def find_whole_name_row(self, *names: str) -> TableRow | None:
        """Return the user's row for one of `names`, with or without the numbers in that name."""
        keys = (*map(tokenize_name, names), *map(tokenize_without_numbers, names))
        return next((self._user_table[key] for key in keys if key in self._user_table), None)

    def get_floor_class(self) -> str | None:
        """Return the class that the user's table assigns to floors, unless it includes walls or furniture."""
        floor_class = self.get_user_class("floor")
        other_classes = [self.get_class(name) for name in NYU40 if name not in _FLAT_CLASSES]
        return (
            None if not floor_class or get_class_labels(other_classes, [floor_class]).any() else floor_class
        )

    @property
    def has_numeric_names(self) -> bool:
        return any(len(key) == 1 and key[0].isdigit() for key in self._user_table)

    def _find_row(self, names: Tokens, default_class: str = "") -> TableRow | None:
        """Return the row for a whole name, else for the head phrase of a name, else for `default_class`."""
        if not self._user_table:
            return None
        if row := self.find_whole_name_row(*names):
            return row
        for name in names:  # match only the head phrase: a row for `table` excludes `table lamp`
            phrase = self._vocabulary.find_head_phrase(name, self._user_table, self._source_table)
            if phrase in self._user_table:
                return self._user_table[phrase]
        return self._user_table.get(tokenize_name(default_class))

    def _get_default_class(self, names: tuple[str, ...]) -> str:
        classes = (
            self._source_table.get(tokenize_without_numbers(name), _get_common_class(name, self._vocabulary))
            for name in names
        )
        return next(filter(None, classes), "")


@functools.lru_cache(maxsize=2**14)
def _get_common_class(name: str, vocabulary: Vocabulary) -> str:
    return vocabulary.tables["common"].get(vocabulary.find_head_phrase(name), "")


def compute_instance_labels(
    instances: Sequence[Instance], classes: Sequence[str], background: str = ""
) -> np.ndarray:
    """Return the (N,) uint16 label in `classes` of each instance, or 0 if it has none."""
    classes = tuple(classes)
    return np.array(
        [
            _compute_label(
                instance.class_origin or ClassOrigin((instance.name,)),
                instance.class_name,
                instance.broader_class,
                classes,
                background,
            )
            for instance in instances
        ],
        np.uint16,
    )


@functools.lru_cache(maxsize=2**14)
def _compute_label(
    origin: ClassOrigin, class_name: str, broader_class: str, classes: tuple[str, ...], background: str
) -> int:
    """Return the label of the most specific of `classes` that applies to one instance."""
    named_classes = filter(None, (_find_named_class(name, classes) for name in origin.names))
    named_class = max(named_classes, key=lambda name: len(tokenize_name(name)), default="")
    if _is_more_specific(named_class, class_name, origin):
        preferred = [named_class, class_name]
    else:  # a row that leaves an object unlabelled is final
        preferred = [class_name, named_class] if class_name or not origin.row else []
    nyu13_class = get_nyu13_class(broader_class or class_name, classes)
    candidates = *preferred, origin.fallback_class, broader_class, nyu13_class, background
    return next((label for label in get_class_labels(candidates, classes).tolist() if label), 0)


def _find_named_class(name: str, classes: tuple[str, ...]) -> str:
    """Return the longest of the `classes` outside NYU40 that the object `name` spells, or an empty string.

    The class must end in the head of `name`. Its other words may be anywhere: `Table_Coffee_Oak` is a
    `coffee table`. Separators do not matter either: `arm_chair` is an `armchair`.
    """
    vocabulary, custom_classes = get_vocabulary(), _get_custom_classes(classes)
    if not custom_classes or not (head := vocabulary.find_head_phrase(name, custom_classes)):
        return ""
    words = vocabulary.list_words(name)
    spellings = {"".join(head), *(word + "".join(head) for word in words)}
    matches = [
        key
        for key in custom_classes
        if "".join(key) in spellings or (key[-len(head) :] == head and set(key) <= set(words))
    ]
    return custom_classes[max(matches, key=lambda key: len("".join(key)))] if matches else ""


def _is_more_specific(named_class: str, class_name: str, origin: ClassOrigin) -> bool:
    """Return whether `named_class`, which the object's name spells, takes precedence over `class_name`."""
    vocabulary, words = get_vocabulary(), tokenize_name(named_class)
    if origin.row:  # a row yields only if it is about a broader class than `named_class`
        row_words = tokenize_name(origin.row)
        is_broader = to_canonical_class(origin.row) in NYU40 and row_words != words
        return is_broader or set(row_words) < set(words)
    if class_name.startswith("other") or not class_name:
        return True
    if any(" / " in name for name in origin.names):  # a list of alternatives, as in 3D-FUTURE's categories
        return False
    if implied_class := _get_common_class(named_class, vocabulary):
        return implied_class == class_name or (implied_class.startswith("other") and len(origin.names) == 1)
    return not vocabulary.qualifiers.issuperset(words)


@functools.lru_cache(maxsize=16)
def _get_custom_classes(classes: tuple[str, ...]) -> dict[Tokens, str]:
    """Return the `classes` that are not in NYU40, keyed by their words and by their concatenated words."""
    names = {tokenize_name(name): name for name in classes if to_canonical_class(name) not in ("", *NYU40)}
    return {("".join(words),): name for words, name in names.items()} | names


def is_ambiguous(name: str) -> bool:
    """Return whether `name` contains phrases of several classes, as `Sofa_Desk` does."""
    vocabulary = get_vocabulary()
    phrases = (phrase for phrase in vocabulary.find_phrases(name) if phrase not in vocabulary.ranks)
    return len({vocabulary.tables["common"][phrase] for phrase in phrases}) > 1
