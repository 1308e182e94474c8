"""Access to a home's XML: its levels, and its elements' attributes in metres."""

import math
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np


def read_number(element: Element, key: str, default: float | None = None) -> float:
    value = float(element.attrib[key] if default is None else element.get(key, default))
    if not math.isfinite(value):
        raise ValueError(f"attribute {key} of <{element.tag}> is {value}; expected a finite number")
    return value


def read_metres(element: Element, key: str, default_m: float | None = None) -> float:
    return read_number(element, key, None if default_m is None else 100 * default_m) / 100


def read_plan_point(element: Element, x_key: str = "x", y_key: str = "y") -> np.ndarray:
    """Return the (2,) world x and y of the plan point in the attributes `x_key` and `y_key`."""
    return np.array([read_metres(element, x_key), -read_metres(element, y_key)])


def read_flag(element: Element, key: str, default: bool = False) -> bool:
    return element.get(key, str(default).lower()) == "true"


@dataclass(frozen=True)
class Level:
    z_m: float
    height_m: float
    slab_m: float  # floor thickness; 0 for the lowest level
    is_top: bool
    viewable: bool = True


class Home:
    def __init__(self, root: Element) -> None:
        if root.tag != "home":
            raise ValueError(f"the root element of Home.xml is <{root.tag}>; expected <home>")
        self.root = root
        self.wall_height_m = read_metres(root, "wallHeight", 2.5)
        level_elements = root.findall("level")
        elevations = [read_metres(level, "elevation") for level in level_elements]
        self._levels: dict[str | None, Level] = {None: Level(0, self.wall_height_m, 0, is_top=True)}
        for level, z in zip(level_elements, elevations, strict=True):
            slab_m = read_metres(level, "floorThickness") if z > min(elevations) else 0
            is_top, viewable = z == max(elevations), read_flag(level, "viewable", True)
            self._levels[level.get("id")] = Level(z, read_metres(level, "height"), slab_m, is_top, viewable)

    def get_level(self, element: Element) -> Level:
        return self._levels[element.get("level")]

    def find_viewable(self, tag: str) -> list[Element]:
        return [element for element in self.root.findall(tag) if self.get_level(element).viewable]
