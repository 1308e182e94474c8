"""Reader for SUNCG houses (Song et al. 2017). Files have +Y up and column-major transforms."""

import functools
import json
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from viewsel.errors import UserError, format_setting
from viewsel.scenes.files.access import FileIdentity, get_file_identity, wrap_parse_errors
from viewsel.scenes.files.models import load_model
from viewsel.scenes.filter import RoomFilter
from viewsel.scenes.floors import compute_footprint, resolve_overlaps
from viewsel.scenes.labels import ClassMapper
from viewsel.scenes.solids import boxes
from viewsel.scenes.source_frame import SourceFrame
from viewsel.scenes.storey import Y_UP_TO_WORLD, ClassOrigin, Instance, Room, Scene, Storey
from viewsel.scenes.suncg_materials import load_box_appearance, load_model_appearance
from viewsel.serialization import register_type
from viewsel.settings import AbsolutePath, settings
from viewsel.tables import read_table

type Node = dict[str, Any]
type Categories = dict[str, tuple[str, str]]  # model id -> (fine-grained name, NYU40 name)

PAPER_ROOM_FILTER = RoomFilter(min_area_m2=8, max_area_m2=100, min_walls=4, min_objects=5)

_SHELL_PARTS = (("f", "floor", "hideFloor"), ("w", "wall", "hideWalls"), ("c", "ceiling", "hideCeiling"))
_STRUCTURAL_CATEGORIES = ("partition", "column", "stairs")
_CATEGORY_COLUMNS = ("model_id", "fine_grained_class", "nyuv2_40class")


@register_type("suncg")
@settings
class Suncg:
    path: AbsolutePath  # the directory with house/, room/ and object/, or one house in it
    # By default, metadata/ModelCategoryMapping.csv in that directory.
    categories: AbsolutePath | None = None
    labels: AbsolutePath | None = None
    rooms: RoomFilter = PAPER_ROOM_FILTER

    def scene_ids(self) -> list[str]:
        houses = self._find_root() / "house"
        self._load_categories()
        ClassMapper("suncg", self.labels)
        if not (meshes := houses.with_name("room")).is_dir():
            raise UserError(f"{meshes} is missing; add SUNCG's room meshes, which were a separate download")
        if self.path.is_relative_to(houses) and self.path != houses:
            return [self.path.relative_to(houses).parts[0]]
        ids = sorted(house.name for house in houses.iterdir() if house.is_dir() and house.name[0] != ".")
        if not ids:
            raise UserError(f"{houses} contains no houses; expected subdirectories with a house.json")
        return ids

    def get_source_frame(self, scene_id: str) -> SourceFrame:
        root = self._find_root() if self.path.exists() else self.path
        return SourceFrame(Y_UP_TO_WORLD, kind="suncg", file=root / "house" / scene_id / "house.json")

    def load(self, scene_id: str) -> Scene:
        root = self._find_root()
        file = root / "house" / scene_id / "house.json"
        with wrap_parse_errors(file, "a SUNCG house"):
            house = json.loads(file.read_bytes())
            reader = _SuncgHouseReader(
                root, house, self._load_categories(), ClassMapper("suncg", self.labels)
            )
            storeys = tuple(reader.build_storey(level) for level in house["levels"] if level.get("valid", 1))
        return Scene(scene_id, storeys)

    def _find_root(self) -> Path:
        if not self.path.exists():
            raise UserError(f"{format_setting('scenes.path')}={self.path} does not exist")
        if (self.path / "house").is_dir():
            return self.path
        for directory in (self.path, *self.path.parents[:2]):
            if directory.name == "house":
                return directory.parent
        raise UserError(
            f"{self.path} has no house/ directory; set {format_setting('scenes.path')} to the root of SUNCG"
        )

    def _load_categories(self) -> Categories:
        file = self.categories or self._find_root() / "metadata" / "ModelCategoryMapping.csv"
        if not file.is_file():
            raise UserError(
                f"{file} is missing; set {format_setting('scenes.categories')} "
                "to SUNCG's ModelCategoryMapping.csv"
            )
        return _read_categories(file, get_file_identity(file))


@functools.lru_cache(maxsize=1)
def _read_categories(file: Path, _identity: FileIdentity) -> Categories:
    rows = read_table(file, _CATEGORY_COLUMNS)
    return {model: (name, "" if nyu40 == "void" else nyu40) for model, name, nyu40 in rows if model}


class _SuncgHouseReader:
    def __init__(self, root: Path, house: Node, categories: Categories, labels: ClassMapper) -> None:
        scale = float(house.get("scaleToMeters", 1))
        self._to_world = Y_UP_TO_WORLD @ np.diag([scale, scale, scale, 1])
        self._root, self._id, self._objects = root, str(house["id"]), root / "object"
        self._room_meshes = root / "room" / house["id"]  # the id in the JSON, not the directory name
        self._categories, self._labels = categories, labels

    def build_storey(self, level: Node) -> Storey:
        nodes = level.get("nodes", [])
        instances: list[Instance] = []
        node_ranges: list[range] = []  # instance indices per node; `nodeIndices` counts invalid nodes too
        for node in nodes:
            first_index = len(instances)
            instances += self._build_instances(node) if node.get("valid", 1) else []
            node_ranges.append(range(first_index, len(instances)))
        rooms = []
        for node, shell in zip(nodes, node_ranges, strict=True):
            if node.get("valid", 1) and node["type"] == "Room":
                contents = [member for index in node.get("nodeIndices", []) for member in node_ranges[index]]
                rooms.append(_build_room(node, [instances[member] for member in shell], (*shell, *contents)))
        return Storey(tuple(instances), resolve_overlaps(rooms), Y_UP_TO_WORLD)

    def _build_instances(self, node: Node) -> list[Instance]:
        # The transform of a mirrored node already includes the reflection.
        transform = np.array(node.get("transform", np.eye(4)), dtype=np.float64).reshape(4, 4).T
        to_world = self._to_world @ transform
        material_overrides = node.get("materials") or ()
        match node["type"]:
            case "Room":
                return self._build_shell(node, self._to_world, _SHELL_PARTS)
            case "Ground":
                return self._build_shell(node, to_world, _SHELL_PARTS[:1])
            case "Box":
                half_size = np.array(node.get("dimensions", (1, 1, 1))) / 2
                load_appearance = functools.partial(load_box_appearance, self._root, material_overrides)
                name, class_name, origin = self._classify_model("Box")
                return [
                    Instance(
                        boxes(np.r_[-half_size, half_size]),
                        to_world,
                        name,
                        class_name,
                        class_origin=origin,
                        look=load_appearance,
                    )
                ]
            case "Object":
                model_id = str(node["modelId"])
                file = f"{model_id}_0.obj" if node.get("state") == 1 else f"{model_id}.obj"
                name, class_name, origin = self._classify_model(model_id)
                path = self._objects / model_id / file
                load_appearance = functools.partial(
                    load_model_appearance, self._root, path, material_overrides
                )
                return [
                    Instance(
                        load_model(path),
                        to_world,
                        name,
                        class_name,
                        class_origin=origin,
                        structural=name in _STRUCTURAL_CATEGORIES,
                        look=load_appearance,
                        look_seed=self._id,
                    )
                ]
        return []

    def _classify_model(self, model_id: str) -> tuple[str, str, ClassOrigin]:
        name, nyu40 = self._categories.get(model_id, (f"model {model_id}", ""))
        return name, *self._labels.classify_object(name, model_id, nyu40=nyu40)

    def _build_shell(
        self, node: Node, to_world: np.ndarray, parts: tuple[tuple[str, ...], ...]
    ) -> list[Instance]:
        files = [
            (self._room_meshes / f"{node['modelId']}{suffix}.obj", name, *self._labels.classify_object(name))
            for suffix, name, hide_key in parts
            if not node.get(hide_key)
        ]
        return [
            Instance(
                load_model(file),
                to_world,
                name,
                class_name,
                shell=True,
                class_origin=origin,
                look=functools.partial(load_model_appearance, self._root, file, (), shell=True),
                look_seed=self._id,
            )
            for file, name, class_name, origin in files
            if file.exists()
        ]


def _build_room(node: Node, shell: list[Instance], members: tuple[int, ...]) -> Room:
    parts = {instance.name: instance.compute_world_triangles() for instance in shell}
    floor, floor_z, ceiling_z = shapely.Polygon(), 0.0, 0.0
    if "floor" in parts:
        floor, floor_z = compute_footprint(parts["floor"]), parts["floor"][..., 2].max()
        top_z = max(triangles[..., 2].max() for triangles in parts.values())
        ceiling_z = parts["ceiling"][..., 2].min() if "ceiling" in parts else top_z
    room_type = "+".join(node.get("roomTypes", []))
    return Room(
        str(node["id"]), room_type, floor, float(floor_z), float(ceiling_z), members, "ceiling" not in parts
    )
