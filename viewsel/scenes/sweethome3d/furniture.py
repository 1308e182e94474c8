"""Placement of a home's furniture, doors and windows."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from xml.etree.ElementTree import Element

import numpy as np

from viewsel.scenes.files.archive import Archive
from viewsel.scenes.labels import ClassMapper
from viewsel.scenes.solids import UNIT_CUBE
from viewsel.scenes.storey import PLACEHOLDER_NOTE, Y_UP_TO_WORLD, Instance, Model, compute_bounds
from viewsel.scenes.sweethome3d.home import Home, read_flag, read_metres, read_number, read_plan_point
from viewsel.scenes.sweethome3d.materials import load_member_appearance
from viewsel.scenes.sweethome3d.models import is_obj, load_member_model, make_normalising_transform
from viewsel.scenes.transforms import make_rotation, make_scale, make_translation

_FURNITURE_TAGS = ("pieceOfFurniture", "doorOrWindow", "light", "shelfUnit")
_FACE_STATEMENT = re.compile(rb"^\s*f\s", re.MULTILINE)
_FIRST_CENTRED_VERSION = 5500


@dataclass(frozen=True)
class HomeFurniture:
    element: Element
    instance: Instance
    # (4, 4) transform from the cube [-0.5, 0.5]^3 (x right, y up, z front) to world coordinates.
    cube_to_world: np.ndarray

    @property
    def cuts_walls(self) -> bool:
        return self.element.tag == "doorOrWindow" or read_flag(self.element, "doorOrWindow")


def read_furniture(
    home: Home, archive: Archive, labels: ClassMapper, notes: Counter[str]
) -> list[HomeFurniture]:
    models: dict[str, Model | None] = {}
    furniture = []
    for element, groups in _iter_visible_furniture(home):
        if (member := element.attrib["model"]) not in models:
            models[member] = _load_furniture_model(archive, member, element.tag)
        if (model := models[member]) is None:
            continue
        notes.update([PLACEHOLDER_NOTE] * (model is UNIT_CUBE))
        is_centred = read_number(home.root, "version", 0) >= _FIRST_CENTRED_VERSION
        is_centred = read_flag(element, "modelCenteredAtOrigin", is_centred)
        to_cube = make_normalising_transform(
            model, None if model is UNIT_CUBE else element.get("modelRotation"), is_centred
        )
        transform = _compute_cube_to_world(element, home.get_level(element).z_m, model, to_cube)
        name, catalogue_id = element.get("name", ""), element.get("catalogId", "").rpartition("#")[2]
        class_name, origin = labels.classify_object(catalogue_id, name, *groups)
        origin = origin._replace(names=(catalogue_id, name) if catalogue_id else (name,))
        load_appearance = partial(
            load_member_appearance, archive.path, None if model is UNIT_CUBE else member, element
        )
        seed = f"{archive.path.name} {member}"
        instance = Instance(
            model,
            transform @ to_cube,
            name or "unnamed",
            class_name,
            look=load_appearance,
            look_seed=seed,
            class_origin=origin,
        )
        furniture.append(HomeFurniture(element, instance, transform))
    return furniture


def _iter_visible_furniture(home: Home) -> Iterator[tuple[Element, tuple[str, ...]]]:
    """Yield each visible furniture element with the names of its groups. Its position is absolute."""
    pending: list[tuple[Element, tuple[str, ...]]] = [(element, ()) for element in home.root]
    for element, groups in pending:
        if element.tag == "furnitureGroup" and read_flag(element, "visible", True):
            pending += [(member, (element.get("name", ""), *groups[:8])) for member in element]
        elif (
            element.tag in _FURNITURE_TAGS
            and read_flag(element, "visible", True)
            and home.get_level(element).viewable
        ):
            yield element, groups


def _load_furniture_model(archive: Archive, member: str, tag: str) -> Model | None:
    """Return the model in `member`: a unit cube unless it is an OBJ file, and None for a faceless light."""
    data = archive.read_member(member)
    if not is_obj(data):
        return UNIT_CUBE
    return (
        None
        if tag == "light" and not _FACE_STATEMENT.search(data)
        else load_member_model(archive, member, data)
    )


def _compute_cube_to_world(
    element: Element, level_z_m: float, model: Model, to_cube: np.ndarray
) -> np.ndarray:
    width, height, depth = (read_metres(element, key) for key in ("width", "height", "depth"))
    transform = make_scale(-width if read_flag(element, "modelMirrored") else width, height, depth)
    pitch, roll = read_number(element, "pitch", 0), read_number(element, "roll", 0)
    if pitch or roll:
        transform = make_rotation(2, -roll) @ make_rotation(0, -pitch) @ transform
        tilted = transform @ to_cube
        bounds = compute_bounds(model.vertices @ tilted[:3, :3].T + tilted[:3, 3])
        transform, height = make_translation(*-bounds.mean(axis=0)) @ transform, bounds[1, 1] - bounds[0, 1]
    centre_z = level_z_m + read_metres(element, "elevation", 0) + height / 2
    rotation = make_rotation(1, -read_number(element, "angle", 0))
    return (
        make_translation(*np.append(read_plan_point(element), centre_z))
        @ Y_UP_TO_WORLD
        @ rotation
        @ transform
    )
