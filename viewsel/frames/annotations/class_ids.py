"""The classes of a set of annotations, their ids, and the class of unannotated pixels."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from viewsel.classes import is_background, is_unlabelled, normalise_class_name
from viewsel.errors import UserError, format_setting
from viewsel.frames.annotations.model import Annotation, AnnotationSet, Category
from viewsel.frames.legend import read_classes
from viewsel.frames.sample import sample_evenly

UNLABELLED = "unlabelled"
_SAMPLE_COUNT, _SAMPLE_SIDE_PX = 32, 160
# A gap is wide if it holds a square of this fraction of the image's longer side. The centres of such squares
# are 2% of the pixels in NYUDv2's training labels, and 17% if only its 15 largest classes are annotated.
_WIDE_GAP_SIDE, _MAX_WIDE_GAP_FRACTION = 1 / 18, 0.05


@dataclass(frozen=True)
class ClassIds:
    values: dict[str, Any]  # keys of `dataset.yaml`
    ids: dict[Category, int]  # the stored id of each selected category
    unannotated_id: int

    def get_ids(self, annotation: Annotation) -> tuple[int, ...]:
        """Return the `ids` of an `AnnotatedLabel`."""
        return self.unannotated_id, *(self.ids.get(key, self.unannotated_id) for key in annotation.categories)


def assign_class_ids(
    annotations: AnnotationSet, values: Mapping[str, Any], directory: Path, requires_classes: bool
) -> ClassIds:
    """Return the classes of `annotations`, given the other `values` of `dataset.yaml`.

    With `requires_classes`, a `classes` key that does not fit the annotations is an error, and not ignored.
    """
    names = _select_classes(annotations, values, directory, requires_classes)
    id_by_name = {normalise_class_name(name): class_id for class_id, name in reversed(names.items())}
    ids: dict[Category, int] = {class_id: class_id for class_id in names}
    ids |= {
        key: id_by_name[normalise_class_name(key)]
        for key in annotations.used_categories
        if isinstance(key, str) and normalise_class_name(key) in id_by_name
    }
    used_ids = {ids[key] for key in annotations.used_categories if key in ids}
    unannotated = values.get("unannotated") or _choose_unannotated(annotations, values, names, ids, used_ids)
    unlabelled_id = values.get("unlabelled")
    if unlabelled_id is not None and (type(unlabelled_id) is not int or unlabelled_id < 0):
        setting = format_setting("examples.unlabelled")
        raise UserError(f"{setting}={unlabelled_id}: expected an id of 0 or more")
    if is_unlabelled(unannotated := str(unannotated)):
        unannotated, fill_id = UNLABELLED, None
        names = {key: name for key, name in names.items() if key in used_ids or not is_background(name)}
    elif (fill_id := id_by_name.get(normalise_class_name(unannotated))) is None:
        listed_ids = {*names, *annotations.categories}
        fill_id = max(listed_ids) + 1 if 0 in listed_ids else 0
        names = {fill_id: unannotated} | names if fill_id == 0 else names | {fill_id: unannotated}
    if unlabelled_id is None or unlabelled_id in names:  # a value that describes label images hides no class
        unlabelled_id = next(key for key in itertools.chain([0], itertools.count(255)) if key not in names)
    ids = {key: class_id if class_id in names else unlabelled_id for key, class_id in ids.items()}
    ids |= {
        key: unlabelled_id for key in annotations.used_categories if key is None or is_unlabelled(str(key))
    }
    spec_values = {
        "classes": names,
        "unlabelled": unlabelled_id,
        "unannotated": unannotated if fill_id is None else names[fill_id],
    }
    if fill_id is not None and fill_id not in used_ids:
        spec_values["background"] = values.get("background", names[fill_id])
    return ClassIds(spec_values, ids, unlabelled_id if fill_id is None else fill_id)


def _select_classes(
    annotations: AnnotationSet, values: Mapping[str, Any], directory: Path, requires_classes: bool
) -> dict[int, str]:
    """Return the class names by id. Names that differ only in case or separators get one spelling."""
    setting = format_setting("examples.classes")
    used_names = sorted(key for key in annotations.used_categories if isinstance(key, str))
    names, given = dict(sorted(annotations.categories.items())), {}
    if "classes" in values:
        first_id = values.get("first_id", 0 if annotations.format_name == "YOLO" else 1)
        given = _read_given_classes(values["classes"], first_id, directory)
    if names and given:
        names = _select_given_classes(annotations, names, given, requires_classes)
    elif used_names and not (names := names or given):
        class_names = [name for name in used_names if not (is_background(name) or is_unlabelled(name))]
        names = dict(enumerate(_list_distinct_names(class_names), 1))
    else:
        names = names or given
        known = {*names, *map(normalise_class_name, names.values()), "background", None}
        for key in sorted(annotations.used_categories, key=str):
            name = normalise_class_name(key) if isinstance(key, str) else key
            if name not in known and not is_unlabelled(str(key)):
                raise UserError(
                    f"the annotations in {annotations.source} have the class {key!r}, which has no entry in "
                    f"{setting}, data.yaml, classes.txt or labels.txt; add it"
                )
    if any(map(is_background, used_names)) and not any(map(is_background, names.values())):
        names = {max(names, default=-1) + 1 if 0 in names else 0: "background"} | names
    spellings: dict[str, str] = {}
    # Of two ids with one name, the first is written to labels, so an unused one is omitted.
    used = {normalise_class_name(name) for key, name in names.items() if key in annotations.used_categories}
    return {
        key: spellings.setdefault(
            normalise_class_name(name), name.strip("_") if is_background(name) else name
        )
        for key, name in names.items()
        if key in annotations.used_categories or normalise_class_name(name) not in used
    }


def _read_given_classes(value: Any, first_id: Any, directory: Path) -> dict[int, str]:
    if type(first_id) is not int:
        raise UserError(f"{format_setting('examples.first_id')}={first_id}: expected an integer")
    if (
        isinstance(value, list | tuple) and value
    ):  # it may start with the background, because names identify it
        return dict(enumerate(map(str, value), 0 if is_background(str(value[0])) else first_id))
    names, legend = read_classes(value, directory)
    if legend is None:
        return dict(enumerate(names, first_id))
    return {key: names[label - 1] if label else UNLABELLED for key, label in legend.items()}


def _select_given_classes(
    annotations: AnnotationSet, names: dict[int, str], given: Mapping[int, str], requires_classes: bool
) -> dict[int, str]:
    """Return those of the files' `names` that are among the `given` ones, if those are a subset."""
    setting, listed = format_setting("examples.classes"), set(map(normalise_class_name, names.values()))
    given_names = {normalise_class_name(name): name for name in given.values()}
    for key, name in given_names.items():
        if key not in listed and not (is_background(name) or is_unlabelled(name)):
            if requires_classes:
                raise UserError(
                    f"{setting} has {name!r}, which {annotations.source} does not list; "
                    f"choose from {', '.join(names.values())}, or omit the setting"
                )
            annotations.notes.append(
                f"the classes of dataset.yaml are ignored, because the export lacks {name!r}"
            )
            return names
    selected = {
        key: name
        for key, name in names.items()
        if normalise_class_name(name) in given_names or is_background(name) or is_unlabelled(name)
    }
    if omitted := [name for key, name in names.items() if key not in selected]:
        annotations.notes.append(
            f"{setting} omits {', '.join(omitted[:5])}, whose pixels count as unannotated"
        )
    return selected


def _list_distinct_names(names: Sequence[str]) -> list[str]:
    return list({normalise_class_name(name): name for name in reversed(names)}.values())[::-1]


def _choose_unannotated(
    annotations: AnnotationSet,
    values: Mapping[str, Any],
    names: Mapping[int, str],
    ids: Mapping[Category, int],
    used_ids: set[int],
) -> str:
    """Return the class of unannotated pixels: the background, unless they are gaps in a dense annotation."""
    used_names = {normalise_class_name(names[key]) for key in used_ids if not is_unlabelled(names[key])}
    background = str(values.get("background") or "background")
    if len(used_names) < 2 or (
        values.get("background") and normalise_class_name(background) not in used_names
    ):
        return background
    indices = [
        index for index in range(len(annotations.annotations)) if index not in annotations.empty_indices
    ]
    fractions = [
        _compute_wide_gap_fraction(annotations.annotations[index], ids)
        for index in sample_evenly(indices, _SAMPLE_COUNT)
    ]
    return UNLABELLED if np.mean(fractions) < _MAX_WIDE_GAP_FRACTION else background


def _compute_wide_gap_fraction(annotation: Annotation, ids: Mapping[Category, int]) -> float:
    from scipy.ndimage import minimum_filter  # slow to import

    indices = annotation.draw((_SAMPLE_SIDE_PX * 3 // 4, _SAMPLE_SIDE_PX))
    step = max(1, max(indices.shape) // _SAMPLE_SIDE_PX)
    is_gap = np.array(
        [
            True,
            *(
                key is not None and key not in ids and not is_unlabelled(str(key))
                for key in annotation.categories
            ),
        ]
    )[indices[::step, ::step]]
    side = max(2, round(_WIDE_GAP_SIDE * max(is_gap.shape)))
    return float(minimum_filter(is_gap, side, mode="constant", cval=False).mean())
