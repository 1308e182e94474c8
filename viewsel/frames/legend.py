"""Legends: mappings from the ids or colours in label images to classes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ImageColor

from viewsel.classes import CLASS_LISTS, get_class_labels, is_background, is_unlabelled
from viewsel.errors import UserError
from viewsel.frames.text_files import find_input_file
from viewsel.tables import read_table

Legend = dict[int, int]  # stored id, or colour as 0xRRGGBB -> label; label 0 is unlabelled


def read_classes(value: Any, directory: Path) -> tuple[list[str], Legend | None]:
    """Parse the `classes` setting into class names and a legend, which is None if the ids are 1, 2, ..."""
    if isinstance(value, str) and value.strip().lower() in CLASS_LISTS:
        return list(CLASS_LISTS[value.strip().lower()]), None
    if isinstance(value, str) and value.lower().endswith(".csv"):
        return _build_legend(
            [
                (name, _parse_integer(class_id))
                for class_id, name in read_table(_find_table(directory, value), ("id", "name"))
            ]
        )
    if isinstance(value, Mapping):
        return _build_legend([(name, _parse_integer(class_id)) for class_id, name in value.items()])
    if not isinstance(value, list | tuple):
        raise UserError(
            f"classes={value}: expected {', '.join(CLASS_LISTS)}, a list of names, "
            "a mapping from ids to names, or a .csv file"
        )
    if value and is_background(str(value[0])):
        raise UserError(
            f"a list of classes counts from 1, but {value[0]!r} is often 0; "
            f"give each name its id, as {{0: {value[0]}, 1: ...}}"
        )
    return list(value), None


def number_classes(class_count: int, first_id: Any, legend: Legend | None) -> Legend | None:
    """Return the legend of a class list whose ids start at `first_id`. `legend` is from `read_classes`."""
    if legend is not None:
        raise UserError(f"first_id={first_id} applies to a list of classes, but classes gives ids; remove it")
    if type(first_id) is not int or first_id < 0:
        raise UserError(f"first_id={first_id}: expected a non-negative integer")
    return None if first_id == 1 else dict(enumerate(range(1, class_count + 1), first_id))


def read_colours(value: Any, directory: Path, classes: list[str] | None) -> tuple[list[str], Legend]:
    """Parse the `colours` setting into class names and a legend. `classes`, if given, sets the order."""
    if isinstance(value, str):
        rows = read_table(
            _find_table(directory, value), ("name", "r", "g", "b"), ("name", "colour"), ("name", "color")
        )
        pairs = [
            (name, _parse_colour(components if len(components) > 1 else components[0]))
            for name, *components in rows
        ]
    elif isinstance(value, Mapping):
        pairs = [(name, _parse_colour(colour)) for name, colour in value.items()]
    else:
        raise UserError(f"colours={value}: expected a mapping from class names to colours, or a .csv file")
    names, legend = _build_legend(pairs, classes)
    return names, {0: 0} | legend  # black is unlabelled, unless it is listed


def pack_colours(colours: np.ndarray) -> np.ndarray:
    """Return the (...) 0xRRGGBB values of (..., 3 or more) uint8 `colours`."""
    red, green, blue = (colours[..., channel].astype(np.int32) for channel in range(3))
    return red << 16 | green << 8 | blue


def find_runs(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the value and the length of each run of equal values in the flattened `image`."""
    flat = image.ravel()
    starts = np.flatnonzero(np.r_[True, flat[1:] != flat[:-1]])
    return flat[starts], np.diff(starts, append=len(flat))


def _build_legend(pairs: list[tuple[Any, int]], classes: list[str] | None = None) -> tuple[list[str], Legend]:
    """Return the class names and the legend for (name, stored value) `pairs`. Values may share a name."""
    if not all(isinstance(name, str) for name, _ in pairs):
        raise UserError("a class name is not a string; put it in quotes")
    listed_names = [name for name in dict(pairs) if not is_unlabelled(name)]
    if not listed_names:
        raise UserError("no id or colour has a class name; give each one its name")
    names, legend = listed_names if classes is None else classes, Legend()
    if unknown_names := [
        name
        for name, label in zip(listed_names, get_class_labels(listed_names, names), strict=True)
        if not label
    ]:
        raise UserError(f"colours has {unknown_names[0]!r}, which is not among the classes")
    for (name, value), label in zip(
        pairs, get_class_labels((name for name, _ in pairs), names).tolist(), strict=True
    ):
        if legend.setdefault(value, label) != label:
            raise UserError(f"{name!r} has the same value as another class")
    return names, legend


def _parse_integer(value: Any) -> int:
    try:
        if float(value).is_integer():
            return int(float(value))
    except ValueError, TypeError:
        pass
    raise UserError(f"classes has the id {value!r}; expected integer ids, each with its class name")


def _parse_colour(value: Any) -> int:
    try:
        if isinstance(value, str):
            value = ImageColor.getrgb(value if "#" in value else f"#{value}")[:3]
        red, green, blue = map(_parse_integer, value)
        return int.from_bytes(bytes([red, green, blue]))
    except ValueError, TypeError:
        raise UserError(
            f"{value} is not a valid colour; expected three integers from 0 to 255, or '#rrggbb' in quotes"
        ) from None


def _find_table(directory: Path, name: str) -> Path:
    """Return the path of the CSV file `name`, searching `directory` and then the working directory."""
    if (path := find_input_file(directory, name)) and path.is_file():
        return path
    raise UserError(f"the CSV file {name} was not found in {directory}")
