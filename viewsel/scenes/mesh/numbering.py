"""A check that the numeric labels of a scan are NYU40 ids, by comparing the classes with their geometry."""

from collections.abc import Sequence

import numpy as np

from viewsel.classes import NYU40
from viewsel.scenes.height_maps import Grid, compute_height_map
from viewsel.scenes.mesh.floor_maps import HORIZONTAL_NORMAL_Z, compute_triangle_areas
from viewsel.scenes.storey import Instance, compute_bounds

# The range of the horizontal fraction of a class's area. A ceiling has none, as it may be sloped.
_HORIZONTAL_FRACTIONS = {"wall": (0.0, 0.7), "bed": (0.05, np.inf), "table": (0.05, np.inf)}
_MIN_CLASS_AREA_M2 = 2.0  # a smaller area may be a fragment of an object
_MIN_CEILING_HEIGHT_M, _MAX_FURNITURE_HEIGHT_M = 1.2, 2.0
_MAX_FURNITURE_COVER = 0.4  # the fraction of the floor plan in which one class is above that height
_ROOF_CLASSES = ("ceiling", "floor", "wall", "window", "otherstructure")
_MAX_CLASS_ID = 254  # larger ids commonly mean unlabelled


def find_numbering_conflict(instances: Sequence[Instance], nyu40_classes: Sequence[str]) -> str:
    """Return a phrase that describes a class whose geometry is impossible, or an empty string."""
    by_class: dict[str, list[Instance]] = {name: [] for name in nyu40_classes}
    for instance, class_name in zip(instances, nyu40_classes, strict=True):
        by_class[class_name].append(instance)
    for class_name, (low, high) in _HORIZONTAL_FRACTIONS.items():
        if class_name not in by_class:
            continue
        areas, is_horizontal, _ = compute_triangle_areas(by_class[class_name])
        area, horizontal_area = areas.sum(), areas[is_horizontal].sum()
        if area > _MIN_CLASS_AREA_M2 and not low * area <= horizontal_area <= high * area:
            orientation = "vertical" if horizontal_area < low * area else "horizontal"
            return f"{_format_class(class_name)} is {orientation}"
    floor_bounds = _compute_world_bounds(by_class["floor"])
    min_ceiling_z = floor_bounds[0, 2] + _MIN_CEILING_HEIGHT_M
    if "ceiling" in by_class and _compute_world_bounds(by_class["ceiling"])[1, 2] < min_ceiling_z:
        return f"{_format_class('ceiling')} is not above {_format_class('floor')}"
    bounds = _compute_world_bounds(by_class["wall"]) if "wall" in by_class else floor_bounds
    grid = Grid.from_bounds(bounds[:, :2].ravel(), 0.1)
    top = compute_height_map(instances, grid, (-1e20, 1e20), HORIZONTAL_NORMAL_Z)
    is_occupied = top.instance > 0
    is_high = is_occupied & (top.z_m > floor_bounds[0, 2] + _MAX_FURNITURE_HEIGHT_M)
    # An id outside NYU40 has no class, and is the name of its instances.
    names = np.array([name or instance.name for name, instance in zip(nyu40_classes, instances, strict=True)])
    for name, cell_count in zip(*np.unique_counts(names[top.instance[is_high] - 1]), strict=True):
        is_class_id = name in NYU40 or (name.isdigit() and int(name) <= _MAX_CLASS_ID)
        if (
            is_class_id
            and name not in _ROOF_CLASSES
            and cell_count > _MAX_FURNITURE_COVER * is_occupied.sum()
        ):
            return f"the ceiling has {_format_class(str(name))}"
    return ""


def _compute_world_bounds(instances: Sequence[Instance]) -> np.ndarray:
    return compute_bounds(np.concatenate([instance.world_bounds for instance in instances]))


def _format_class(name: str) -> str:
    return f"id {NYU40.index(name) + 1} ({name})" if name in NYU40 else f"id {name}"
