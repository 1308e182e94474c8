"""Scene source for a labelled mesh file, or a directory of them. Each file is one scene."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pydantic import PositiveFloat

from viewsel.classes import STRUCTURE_CLASSES
from viewsel.errors import UserError, format_setting
from viewsel.scenes.files.access import wrap_parse_errors
from viewsel.scenes.files.listing import get_collection_directory, list_files
from viewsel.scenes.files.looks import load_parts_appearance
from viewsel.scenes.files.models import MESH_SUFFIXES, get_mesh_format, load_parts
from viewsel.scenes.files.parts import MeshPart, merge_parts
from viewsel.scenes.filter import RoomFilter
from viewsel.scenes.floors import is_spanning_floor
from viewsel.scenes.labels import ClassMapper
from viewsel.scenes.materials import Appearance
from viewsel.scenes.mesh.material_suffixes import resolve_class_names
from viewsel.scenes.mesh.modifiers import find_modifier_names
from viewsel.scenes.mesh.scan_colours import load_scan_appearance
from viewsel.scenes.mesh.scans import drop_unlabelled_copies, find_sidecar_files, read_scan_parts
from viewsel.scenes.phrases import tokenize_name
from viewsel.scenes.revision import has_revision_2_rules
from viewsel.scenes.source_frame import SourceFrame, get_scene_file
from viewsel.scenes.storey import Instance, Scene, Storey
from viewsel.scenes.transforms import Unit, UpAxis, make_scale, make_z_up_rotation, resolve_up_axis
from viewsel.serialization import register_type
from viewsel.settings import AbsolutePath, settings

ACCEPT_ALL_ROOMS = RoomFilter(min_area_m2=0, min_objects=0)
_POSSIBLE_SHELL_CLASSES = ("", "otherstructure", "door", "window", "curtain", "blinds")
_FURNITURE_COMPONENTS = {
    "seat",
    "door",
    "drawer",
    "handle",
    "knob",
    "glass",
    "panel",
    "mattress",
    "headboard",
    "screen",
}


@register_type("mesh")
@settings
class Meshes:
    path: AbsolutePath
    up: UpAxis | None = None  # by default y, but z for PLY
    unit: Unit = 1.0
    max_height_m: PositiveFloat = 7.0  # detects feet read as metres: a height of 2.4 m is 7.9 ft
    labels: AbsolutePath | None = None
    rooms: RoomFilter = ACCEPT_ALL_ROOMS

    def scene_ids(self) -> list[str]:
        ClassMapper("mesh", self.labels)
        return drop_unlabelled_copies(list_files(self.path, MESH_SUFFIXES, "scenes.path"))

    def get_source_frame(self, scene_id: str) -> SourceFrame:
        file = get_scene_file(self.path, scene_id)
        return SourceFrame(make_z_up_rotation(resolve_up_axis(self.up, file.suffix)), self.unit, "mesh", file)

    def load(self, scene_id: str) -> Scene:
        from viewsel.scenes.mesh.floor_maps import ImplausibleGeometryError  # scipy is slow to import
        from viewsel.scenes.mesh.numbering import find_numbering_conflict
        from viewsel.scenes.mesh.rooms import find_rooms

        file, labels = get_collection_directory(self.path) / scene_id, ClassMapper("mesh", self.labels)
        up = resolve_up_axis(self.up, file.suffix)
        to_world = make_z_up_rotation(up) @ make_scale(self.unit, self.unit, self.unit)
        file_parts, load_appearance = self._load_file_parts(file, labels)
        parts, members = zip(*_group_objects(resolve_class_names(file_parts, labels), labels), strict=True)
        is_modifier_name = find_modifier_names(parts, labels, self.unit)
        nyu40_classes = [
            "" if has_no_class else labels.get_nyu40_class(*part.stems)
            for part, has_no_class in zip(parts, is_modifier_name, strict=True)
        ]
        assumes_nyu40_ids = not (
            get_mesh_format(file).read_parts or labels.has_numeric_names or find_sidecar_files(file)
        )
        if "floor" not in nyu40_classes:
            if assumes_nyu40_ids:
                raise _make_numbering_error(file, up, "no face has id 2 (floor)")
            names = ", ".join(map(repr, list(dict.fromkeys(part.names[0] for part in parts))[:8]))
            raise UserError(
                f"{file} has no object with the name of a floor (found {names}); "
                f"map its name to the class floor in {format_setting('scenes.labels')}"
            )
        with wrap_parse_errors(file, "a usable mesh"):
            instances = [
                Instance(
                    part.model,
                    to_world @ part.to_file,
                    part.names[0] or "unnamed",
                    class_name,
                    shell=nyu40_class in STRUCTURE_CLASSES,
                    look=partial(load_appearance, part_indices),
                    look_seed=scene_id,
                    class_origin=origin,
                )
                for part, nyu40_class, part_indices, has_no_class in zip(
                    parts, nyu40_classes, members, is_modifier_name, strict=True
                )
                for class_name, origin in [
                    labels.classify_object(*part.stems, nyu40="" if has_no_class else None)
                ]
            ]
            try:
                rooms = find_rooms(instances, nyu40_classes, self.max_height_m)
            except ImplausibleGeometryError as error:
                raise UserError(
                    f"{file}: {error}, read with {format_setting('scenes.up')}={up} "
                    f"and {format_setting('scenes.unit')}={self.unit:g} (metres); "
                    f"correct those settings, or increase {format_setting('scenes.max_height_m')} "
                    "for a very high room" + f"; {_format_numbering_remedy()}" * assumes_nyu40_ids
                ) from error
            checks_numbering = assumes_nyu40_ids and has_revision_2_rules()
            if checks_numbering and (conflict := find_numbering_conflict(instances, nyu40_classes)):
                raise _make_numbering_error(file, up, conflict)
            for index, instance in enumerate(instances):
                if nyu40_classes[index] in _POSSIBLE_SHELL_CLASSES and any(
                    is_spanning_floor(instance, room.floor) for room in rooms
                ):
                    instances[index] = dataclasses.replace(instance, shell=True)
            return Scene(scene_id, (Storey(tuple(instances), tuple(rooms), make_z_up_rotation(up)),))

    def _load_file_parts(
        self, file: Path, labels: ClassMapper
    ) -> tuple[list[MeshPart], Callable[[list[int]], Appearance]]:
        """Return the parts of `file`, and a function from an object's part indices to its appearance."""
        if read_parts := get_mesh_format(file).read_parts:
            parts = load_parts("parts", [file], partial(read_parts, file))
            return parts, partial(load_parts_appearance, file, self.path, parts)
        # A file without named parts is a scan, whose objects are defined by vertex or face labels.
        options = self.unit, labels.has_numeric_names
        paths = [file, *find_sidecar_files(file)]
        parts = load_parts(f"scan{options}", paths, partial(read_scan_parts, file, *options))
        return parts, partial(load_scan_appearance, file, *options)


def _make_numbering_error(file: Path, up: str, conflict: str) -> UserError:
    return UserError(
        f"{file}: {conflict}, read as NYU40 ids with {format_setting('scenes.up')}={up}; "
        f"{_format_numbering_remedy()}"
    )


def _format_numbering_remedy() -> str:
    return (
        "if the labels are not NYU40 ids, map each id to its class in a table "
        f"{format_setting('scenes.labels')}=FILE with the columns name,class"
    )


def _group_objects(parts: list[MeshPart], labels: ClassMapper) -> list[tuple[MeshPart, list[int]]]:
    """Group `parts` into objects, and return each object with the indices of its parts.

    A named group is one object if its parts' names have no class, or only name components of furniture.
    """
    has_class = [
        labels.get_user_class(*part.stems) is not None or bool(labels.get_class(*part.stems))
        for part in parts
    ]
    containers = {
        group
        for part, is_classified in zip(parts, has_class, strict=True)
        for group in part.groups
        if is_classified
        and (not _is_component(part.stems[0]) or labels.get_nyu40_class(group) in STRUCTURE_CLASSES)
    }
    objects = []
    members = defaultdict(list)
    for index, part in enumerate(parts):
        if group := next(
            (name for name in part.groups if name not in containers and labels.get_class(name)), ""
        ):
            members[group].append(index)
        else:
            objects.append((part, [index]))
    return objects + [
        (
            MeshPart(merge_parts([parts[index] for index in part_indices]), (name,), stems=(name,)),
            part_indices,
        )
        for name, part_indices in members.items()
    ]


def _is_component(name: str) -> bool:
    return all(word in _FURNITURE_COMPONENTS or word.isdigit() for word in tokenize_name(name))
