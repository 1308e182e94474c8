"""Scene source for a `.sh3d` home, or a directory of them."""

import dataclasses
from collections import Counter
from collections.abc import Callable
from dataclasses import field
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from viewsel.errors import UserError
from viewsel.scenes.files.access import check_size, wrap_parse_errors
from viewsel.scenes.files.archive import Archive, open_archive
from viewsel.scenes.files.listing import get_collection_directory, list_files
from viewsel.scenes.filter import RoomFilter
from viewsel.scenes.labels import ClassMapper
from viewsel.scenes.materials import Appearance
from viewsel.scenes.revision import has_revision_2_rules
from viewsel.scenes.source_frame import SourceFrame
from viewsel.scenes.storey import Y_UP_TO_WORLD, Instance, Model, Scene, Storey
from viewsel.scenes.sweethome3d.furniture import read_furniture
from viewsel.scenes.sweethome3d.home import Home
from viewsel.scenes.sweethome3d.materials import load_sides_appearance, load_wall_appearance
from viewsel.scenes.sweethome3d.rooms import PlanArea, build_slabs, find_rooms, is_ceiling_hidden, read_areas
from viewsel.scenes.sweethome3d.walls import build_walls
from viewsel.serialization import register_type
from viewsel.settings import AbsolutePath, settings

_SUFFIX, _XML_MEMBER = ".sh3d", "Home.xml"
_MAX_XML_BYTES = 2**25
_HIDDEN_CEILING_NOTE = "hidden ceilings that were added to enclosed rooms"


@register_type("sweethome3d")
@settings
class SweetHome3d:
    path: AbsolutePath
    labels: AbsolutePath | None = None
    rooms: RoomFilter = field(default_factory=RoomFilter)

    def scene_ids(self) -> list[str]:
        ClassMapper("sweethome3d", self.labels)
        return [name.removesuffix(_SUFFIX) for name in list_files(self.path, (_SUFFIX,), "scenes.path")]

    def get_source_frame(self, scene_id: str) -> SourceFrame:
        return SourceFrame(Y_UP_TO_WORLD)

    def load(self, scene_id: str) -> Scene:
        name = scene_id if Path(scene_id).suffix.lower() == _SUFFIX else scene_id + _SUFFIX
        archive = open_archive(get_collection_directory(self.path) / name)
        notes: Counter[str] = Counter()
        with wrap_parse_errors(archive.path, "a Sweet Home 3D home"):
            storey = _build_storey(
                read_home(archive), archive, ClassMapper("sweethome3d", self.labels), notes
            )
        return Scene(scene_id, (storey,), notes)


def read_home(archive: Archive) -> Home:
    # The archive's other copy of the home is a serialised Java object.
    if _XML_MEMBER not in archive.member_sizes:
        raise UserError(
            f"{archive.path} has no {_XML_MEMBER}; open it in a current Sweet Home 3D and save it again"
        )
    check_size(f"{_XML_MEMBER} in {archive.path}", archive.member_sizes[_XML_MEMBER], _MAX_XML_BYTES)
    return Home(ElementTree.fromstring(archive.read_member(_XML_MEMBER)))


def _build_storey(home: Home, archive: Archive, labels: ClassMapper, notes: Counter[str]) -> Storey:
    """Build one storey from all levels, because stairs and mezzanines make them visible to one another."""

    def build_shell_instance(name: str, model: Model, load_appearance: Callable[[], Appearance]) -> Instance:
        class_name, origin = labels.classify_object(name)
        return Instance(
            model,
            np.eye(4),
            name,
            class_name,
            class_origin=origin,
            shell=True,
            look=load_appearance,
            look_seed=archive.path.name,
        )

    furniture, areas = read_furniture(home, archive, labels, notes), read_areas(home)
    if not areas:
        raise UserError(f"{archive.path} has no rooms; draw them with Sweet Home 3D's Create rooms")
    wall_models = build_walls(home, furniture)
    walls = [wall for wall, _ in wall_models]
    instances = [item.instance for item in furniture]
    instances += [
        build_shell_instance(
            "wall", model, partial(load_wall_appearance, archive.path, wall.element, wall.centre_line, model)
        )
        for wall, model in wall_models
    ]

    def build_storey_with_slabs(areas: list[PlanArea]) -> Storey:
        all_instances, slab_ranges = list(instances), []
        for area in areas:
            first_index = len(all_instances)
            all_instances += [
                build_shell_instance(
                    name, model, partial(load_sides_appearance, archive.path, area.element, [name])
                )
                for name, model in build_slabs(area, walls, furniture)
            ]
            slab_ranges.append(range(first_index, len(all_instances)))
        return Storey(
            tuple(all_instances), find_rooms(areas, slab_ranges, walls, all_instances), Y_UP_TO_WORLD
        )

    storey = build_storey_with_slabs(areas)
    hidden_indices = [
        index for index, area in enumerate(areas) if is_ceiling_hidden(area, storey.rooms[index], walls)
    ]
    if not (hidden_indices and has_revision_2_rules()):
        return storey
    notes[_HIDDEN_CEILING_NOTE] += len(hidden_indices)
    for index in hidden_indices:
        areas[index] = dataclasses.replace(areas[index], has_ceiling=True)
    return build_storey_with_slabs(areas)
