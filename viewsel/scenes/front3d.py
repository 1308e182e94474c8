"""Reader for 3D-FRONT houses with 3D-FUTURE furniture (Fu et al. 2021). Files are in metres, with +Y up."""

import functools
from collections import Counter, defaultdict
from dataclasses import field
from pathlib import Path
from typing import Any

import numpy as np
import pydantic_core
import shapely

from viewsel.classes import STRUCTURE_CLASSES
from viewsel.errors import UserError, format_setting
from viewsel.scenes.files.access import FileIdentity, check_size, get_file_identity, wrap_parse_errors
from viewsel.scenes.files.listing import get_collection_directory, list_files
from viewsel.scenes.files.models import load_model
from viewsel.scenes.files.parts import MeshPart, merge_parts
from viewsel.scenes.filter import RoomFilter
from viewsel.scenes.floors import compute_footprint, is_spanning_floor, resolve_overlaps
from viewsel.scenes.front3d_classes import CONTEXT_TYPES, POSITIONAL_TYPES, PositionalClassifier
from viewsel.scenes.front3d_materials import load_architecture_appearance, load_furniture_appearance
from viewsel.scenes.labels import ClassMapper
from viewsel.scenes.revision import has_revision_2_rules
from viewsel.scenes.solids import UNIT_CUBE
from viewsel.scenes.source_frame import SourceFrame, get_scene_file
from viewsel.scenes.storey import PLACEHOLDER_NOTE, Y_UP_TO_WORLD, Instance, Model, Room, Scene, Storey
from viewsel.scenes.transforms import make_quaternion_rotation, make_scale, make_translation
from viewsel.serialization import register_type
from viewsel.settings import AbsolutePath, settings

type Node = dict[str, Any]
type Categories = dict[str, tuple[str, str]]  # model id -> (category, super-category)

_MODELS_DIRECTORY, _MODEL_INFO_FILE, _TEXTURES_DIRECTORY = (
    "3D-FUTURE-model",
    "model_info.json",
    "3D-FRONT-texture",
)
_OPENING_TYPES = ("Door", "Window", "BayWindow")  # mesh types that are not merged: each mesh is an object
_MAX_HOUSE_BYTES = 2**28
_MIN_CEILING_HEIGHT_M = 1.8


@register_type("front3d")
@settings
class Front3d:
    # The directory with 3D-FRONT/ and 3D-FUTURE-model/, a directory of houses, or one house file.
    path: AbsolutePath
    models: AbsolutePath | None = None  # by default 3D-FUTURE-model/ in or beside `path`
    labels: AbsolutePath | None = None
    rooms: RoomFilter = field(default_factory=RoomFilter)

    def scene_ids(self) -> list[str]:
        names = list_files(self._get_houses_path(), (".json",), "scenes.path")
        ClassMapper("front3d", self.labels)
        _load_categories(self._find_models_directory())
        return [name.removesuffix(".json") for name in names if Path(name).name != _MODEL_INFO_FILE]

    def get_source_frame(self, scene_id: str) -> SourceFrame:
        file = get_scene_file(self._get_houses_path(), f"{scene_id}.json")
        return SourceFrame(Y_UP_TO_WORLD, kind="front3d", file=file, models_directory=self.models)

    def load(self, scene_id: str) -> Scene:
        file = get_collection_directory(self._get_houses_path()) / f"{scene_id}.json"
        check_size(file, file.stat().st_size, _MAX_HOUSE_BYTES)
        with wrap_parse_errors(file, "a 3D-FRONT house"):
            house = pydantic_core.from_json(file.read_bytes().removeprefix(b"\xef\xbb\xbf"))
            reader = _Front3dHouseReader(
                house,
                scene_id,
                self._find_models_directory(),
                self._find_textures_directory(),
                ClassMapper("front3d", self.labels),
            )
            return Scene(scene_id, (reader.build_storey(),), reader.notes)

    def _get_houses_path(self) -> Path:
        return self.path / "3D-FRONT" if (self.path / "3D-FRONT").is_dir() else self.path

    def _find_models_directory(self) -> Path | None:
        if self.models and not self.models.is_dir():
            raise UserError(
                f"{format_setting('scenes.models')}={self.models} is not a directory; "
                f"expected the path of {_MODELS_DIRECTORY}"
            )
        return self.models or self._find_nearby_directory(_MODELS_DIRECTORY)

    def _find_textures_directory(self) -> Path:
        return (
            self._find_nearby_directory(_TEXTURES_DIRECTORY)
            or (self.models or get_collection_directory(self._get_houses_path())).parent / _TEXTURES_DIRECTORY
        )

    def _find_nearby_directory(self, name: str) -> Path | None:
        candidates = (directory / name for directory in (self.path, *self.path.parents[:2]))
        return next((directory for directory in candidates if directory.is_dir()), None)


def _load_categories(models: Path | None) -> Categories:
    if models is None or not (models / _MODEL_INFO_FILE).exists():
        return {}
    return _read_categories(models / _MODEL_INFO_FILE, get_file_identity(models / _MODEL_INFO_FILE))


@functools.lru_cache(maxsize=1)
def _read_categories(file: Path, _identity: FileIdentity) -> Categories:
    with wrap_parse_errors(file, "3D-FUTURE's list of models"):
        rows = pydantic_core.from_json(file.read_bytes().removeprefix(b"\xef\xbb\xbf"))
        return {row["model_id"]: (row.get("category"), row.get("super-category")) for row in rows}


class _Front3dHouseReader:
    def __init__(
        self, house: Node, name: str, models: Path | None, textures: Path, labels: ClassMapper
    ) -> None:
        self._name, self._textures = name, textures
        self._house, self._models, self._labels = house, models, labels
        self._categories = _load_categories(models)
        self._meshes = {mesh["uid"]: mesh for mesh in house["mesh"]}
        self._furniture = {
            furniture["uid"]: furniture for furniture in house["furniture"] if furniture.get("valid")
        }
        self.notes: Counter[str] = Counter()

    def build_storey(self) -> Storey:
        instances: list[Instance] = []
        rooms, id_counts = [], Counter[str]()
        room_nodes = self._house["scene"]["room"]
        transforms = [
            Y_UP_TO_WORLD @ _read_transform(self._house["scene"]) @ _read_transform(node)
            for node in room_nodes
        ]
        room_meshes = [self._read_meshes(node.get("children", [])) for node in room_nodes]
        classifier = PositionalClassifier(
            (mesh["type"], _compute_world_bounds(part, to_world))
            for meshes, to_world in zip(room_meshes, transforms, strict=True)
            for mesh, part in meshes
            if mesh.get("type") in CONTEXT_TYPES
        )
        for node, to_world, mesh_parts in zip(room_nodes, transforms, room_meshes, strict=True):
            children = node.get("children", [])  # many have a dangling reference
            architecture = _merge_architecture(mesh_parts, to_world, classifier)
            floor, floor_z, ceiling_z, is_open = _measure_room(
                [entry[:2] for entry in architecture], to_world
            )
            first_index = len(instances)
            for mesh_type, model, meshes, positional_class in architecture:
                class_name, origin = self._labels.classify_object(mesh_type, nyu40=positional_class)
                instance = Instance(model, to_world, mesh_type or "untyped mesh", class_name)
                shell = self._labels.get_nyu40_class(mesh_type) in STRUCTURE_CLASSES or is_spanning_floor(
                    instance, floor
                )
                load_appearance = functools.partial(
                    load_architecture_appearance,
                    meshes,
                    self._house.get("material"),
                    self._textures,
                    self._name,
                )
                seed = f"{self._name} {node.get('instanceid')}"
                instances.append(
                    Instance(
                        model,
                        to_world,
                        instance.name,
                        instance.class_name,
                        shell,
                        look=load_appearance,
                        look_seed=seed,
                        class_origin=origin,
                    )
                )
            instances += [
                self._build_furniture(child, to_world)
                for child in children
                if child["ref"] in self._furniture
            ]
            if len(instances) > first_index:
                id_counts[name := str(node["instanceid"])] += 1
                name += f"#{id_counts[name]}" if id_counts[name] > 1 else ""
                members = tuple(range(first_index, len(instances)))
                rooms.append(Room(name, node.get("type") or "", floor, floor_z, ceiling_z, members, is_open))
        return Storey(tuple(instances), resolve_overlaps(rooms), Y_UP_TO_WORLD)

    def _read_meshes(self, children: list[Node]) -> list[tuple[Node, MeshPart]]:
        """Return the mesh node and the geometry of each of a room's `children` that is architecture."""
        meshes = []
        for child in children:
            if (mesh := self._meshes.get(child["ref"])) is not None and mesh["faces"]:
                vertices = np.array(mesh["xyz"], np.float64).reshape(-1, 3)  # the values may be strings
                model = Model(vertices, np.array(mesh["faces"], np.int32).reshape(-1, 3))
                meshes.append((mesh, MeshPart(model, (), _read_transform(child))))
        return meshes

    def _build_furniture(self, child: Node, room_to_world: np.ndarray) -> Instance:
        furniture = self._furniture[child["ref"]]
        model_id, to_world = Path(furniture["jid"]).name, room_to_world @ _read_transform(child)
        category, super_category = self._categories.get(model_id, ("", ""))
        names = [
            name
            for name in (category, furniture.get("category"), furniture.get("title"), super_category)
            if name
        ]
        name = (*names, "unnamed furniture")[0]
        class_name, origin = self._labels.classify_object(*names, model_id)
        origin = origin._replace(names=(name,))  # the other names are broader, or lists of keywords
        file = (self._models or Path(_MODELS_DIRECTORY)) / model_id / "raw_model.obj"
        seed = f"{self._name} {model_id}"
        if self._models and file.exists():
            load_appearance = functools.partial(load_furniture_appearance, file)
            return Instance(
                load_model(file),
                to_world,
                name,
                class_name,
                look=load_appearance,
                look_seed=seed,
                class_origin=origin,
            )
        if (size := _read_size(furniture)) is None:
            raise UserError(
                f"{file} is missing, and the house does not state its size; "
                f"check {format_setting('scenes.models')}"
            )
        self.notes[PLACEHOLDER_NOTE] += 1
        return Instance(
            UNIT_CUBE,
            to_world @ make_scale(*size) @ make_translation(-0.5, 0, -0.5),
            name,
            class_name,
            look_seed=seed,
            class_origin=origin,
        )


def _merge_architecture(
    mesh_parts: list[tuple[Node, MeshPart]], to_world: np.ndarray, classifier: PositionalClassifier
) -> list[tuple[str, Model, list[Node], str | None]]:
    """Merge a room's per-face meshes by type, as (type, model, mesh nodes, class by position or None)."""
    groups, meshes = defaultdict(list), defaultdict(list)
    for index, (mesh, part) in enumerate(mesh_parts):
        mesh_type, positional_class = mesh.get("type") or "", None
        if mesh_type in POSITIONAL_TYPES and has_revision_2_rules():
            positional_class = classifier.get_class(mesh_type, _compute_world_bounds(part, to_world))
        key = mesh_type, positional_class, index if mesh_type in _OPENING_TYPES else 0
        groups[key].append(part)
        meshes[key].append(mesh)
    return [(key[0], merge_parts(parts), meshes[key], key[1]) for key, parts in groups.items()]


def _compute_world_bounds(part: MeshPart, to_world: np.ndarray) -> np.ndarray:
    return Instance(part.model, to_world @ part.to_file, "a mesh", "").world_bounds


def _read_size(furniture: Node) -> np.ndarray | None:
    """Return the (3,) size in metres along x, y and z. The height is last in `size` and second in `bbox`."""
    if furniture.get("size"):
        return np.array(furniture["size"], np.float64)[[0, 2, 1]]
    return np.array(furniture["bbox"], np.float64).reshape(3) if furniture.get("bbox") else None


def _read_transform(node: Node) -> np.ndarray:
    position, rotation, scale = (
        node.get("pos", [0, 0, 0]),
        node.get("rot", [0, 0, 0, 1]),
        node.get("scale", [1, 1, 1]),
    )
    if (position, rotation, scale) == ([0, 0, 0], [0, 0, 0, 1], [1, 1, 1]):
        return np.eye(4)
    return (
        make_translation(*map(float, position))
        @ make_quaternion_rotation(*map(float, rotation))
        @ make_scale(*map(float, scale))
    )


def _measure_room(
    architecture: list[tuple[str, Model]], to_world: np.ndarray
) -> tuple[shapely.Geometry, float, float, bool]:
    """Return a room's footprint, floor z, lowest ceiling z, and whether it has no ceiling."""
    parts = {mesh_type: Instance(model, to_world, mesh_type, "") for mesh_type, model in architecture}
    if "Floor" not in parts:
        return shapely.Polygon(), 0.0, 0.0, True
    floor_z = float(parts["Floor"].world_bounds[1, 2])
    ceilings = [float(part.world_bounds[0, 2]) for mesh_type, part in parts.items() if "Ceiling" in mesh_type]
    top_z = max(float(part.world_bounds[1, 2]) for part in parts.values())
    ceiling_z = min([z for z in ceilings if z > floor_z + _MIN_CEILING_HEIGHT_M], default=top_z)
    return compute_footprint(parts["Floor"].compute_world_triangles()), floor_z, ceiling_z, not ceilings
