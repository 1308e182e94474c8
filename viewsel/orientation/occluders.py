"""Place occluders around an object: a table, seated or standing people, copies of the object, and props."""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import trimesh

from viewsel.camera import Intrinsics
from viewsel.orientation.meshes import NormalizedMesh
from viewsel.orientation.settings import OccluderSettings
from viewsel.render.packed import PackedStorey, pack_storey
from viewsel.render.raster import rasterise_views
from viewsel.scenes.builtin.assets import get_size_range
from viewsel.scenes.builtin.shapes import build_shape
from viewsel.scenes.builtin.specs import load_piece_specs
from viewsel.scenes.storey import Instance, Model, Storey
from viewsel.scenes.transforms import make_rotation, make_scale, make_translation


class MaterialGroup(IntEnum):
    """Groups of instances that share one material in a render."""

    PANEL = 0
    FRAME = 1
    TABLE = 2
    SKIN = 3
    HAIR = 4
    SHIRT = 5
    TROUSERS = 6
    PROP = 7  # props use this value and those above it


MATERIAL_GROUP_COUNT = MaterialGroup.PROP + 4
type PlacedModel = tuple[Model, np.ndarray, int]  # model, (4, 4) transform and material group

_TABLE_SHAPES = (
    "table_legs",
    "table_tapered",
    "table_trestle",
    "table_pedestal",
    "desk_drawers",
    "desk_frame",
)
_TABLEWARE_SHAPES = ("cup", "bowl", "vase", "bottle", "block", "ball")
_FURNITURE_PIECES = (
    "sofa",
    "coffee_table",
    "side_table",
    "ottoman",
    "sideboard",
    "basket",
    "bin",
    "floor_lamp",
)


@dataclass(frozen=True)
class ObjectScene:
    """The object, whose parts are the first instances, and its occluders."""

    storey: PackedStorey
    material_groups: np.ndarray  # (1 + N,) int, indexed by instance id


def create_object_scene(mesh: NormalizedMesh) -> ObjectScene:
    return _pack_scene(list(_place_object(mesh, np.eye(4))))


def add_occluders(
    mesh: NormalizedMesh, seat_height_m: float, occluder_settings: OccluderSettings, rng: np.random.Generator
) -> ObjectScene | None:
    """Return a scene with the object and random occluders, or None if no occluder was sampled."""
    placed_models: list[PlacedModel] = []
    has_table = rng.random() < occluder_settings.tables
    has_neighbours = rng.random() < occluder_settings.neighbours * (1.5 if has_table else 0.7)
    if has_table:
        placed_models += _sample_table(mesh, seat_height_m, has_neighbours, rng)
    elif has_neighbours:
        placed_models += _sample_neighbours(mesh, seat_height_m, occluder_settings.sitters, rng)
    if rng.random() < occluder_settings.sitters:
        placed_models += _sample_seated_person(mesh, seat_height_m, np.eye(4), rng)
    if rng.random() < occluder_settings.bystanders:
        for _ in range(rng.integers(1, 4)):
            placed_models += _sample_person(
                _sample_nearby_pose(0.55, 1.1, rng) @ make_translation(0, 0, 0.88), False, rng
            )
    if rng.random() < occluder_settings.things:
        placed_models += _sample_props(mesh, seat_height_m, rng)
    return _pack_scene([*_place_object(mesh, np.eye(4)), *placed_models]) if placed_models else None


def estimate_seat_height_m(mesh: NormalizedMesh, scene: ObjectScene) -> float:
    """Return the height of the top surface at a point slightly in front of the object's centre."""
    top_down_pose = make_translation(0, -0.1 * mesh.size_m[1], 3) @ make_rotation(0, math.pi)
    depth_m = np.median(
        rasterise_views(scene.storey, top_down_pose[None], Intrinsics(5, 5, 100, 100, 2, 2)).depth_m
    )
    return float(np.clip(3 - depth_m, 0.25, 0.75)) if depth_m else 0.45


def _pack_scene(placed_models: list[PlacedModel]) -> ObjectScene:
    instances = tuple(Instance(model, to_world, "", "") for model, to_world, _ in placed_models)
    return ObjectScene(
        pack_storey(Storey(instances, ())),
        np.array([0, *(material_group for *_, material_group in placed_models)]),
    )


def _place_object(mesh: NormalizedMesh, to_world: np.ndarray) -> Iterator[PlacedModel]:
    return ((part, to_world, material_group) for material_group, part in enumerate(mesh.parts))


def _make_floor_pose(x: float, y: float, yaw_rad: float = 0) -> np.ndarray:
    return make_translation(x, y, 0) @ make_rotation(2, yaw_rad)


def _sample_nearby_pose(min_distance_m: float, max_distance_m: float, rng: np.random.Generator) -> np.ndarray:
    return make_rotation(2, rng.uniform(0, math.tau)) @ _make_floor_pose(
        rng.uniform(min_distance_m, max_distance_m), 0, rng.uniform(0, math.tau)
    )


def _place_shape(
    name: str, base_pose: np.ndarray, size_m: np.ndarray | tuple[float, ...], material_group: int
) -> PlacedModel:
    """Place the built-in shape or primitive `name`, scaled to `size_m`, with its base at `base_pose`."""
    model = _create_primitive(name) if name in ("soft", "ball") else build_shape(name)
    return model, base_pose @ make_scale(*size_m) @ make_translation(-0.5, -0.5, 0), material_group


@functools.cache
def _create_primitive(name: str) -> Model:
    """Return a primitive in the unit cube: `ball`, or `soft`, a rounded cylinder for limbs and cushions."""
    ball = trimesh.creation.icosphere(2)
    vertices = np.array(ball.vertices)
    if name == "soft":
        radial_distance = np.maximum(np.hypot(*vertices.T[:2]), 1e-9)[:, None]
        vertices = np.hstack([vertices[:, :2] * radial_distance**-0.7, np.sin(vertices[:, 2:] * math.pi / 2)])
    return Model(vertices / 2 + 0.5, np.array(ball.faces))


def _sample_prop_group(rng: np.random.Generator) -> int:
    return int(rng.integers(MaterialGroup.PROP, MATERIAL_GROUP_COUNT))


def _sample_table(
    mesh: NormalizedMesh, seat_height_m: float, has_neighbours: bool, rng: np.random.Generator
) -> Iterator[PlacedModel]:
    """Yield a table with tableware and optional copies of the object.

    The object is either close to the table, or pushed back and rotated.
    """
    width, depth, height = (
        rng.uniform(0.8, 2.0),
        rng.uniform(0.7, 1.2),
        seat_height_m + rng.uniform(0.22, 0.32),
    )
    table_yaw, gap = (rng.normal(0, 0.12), rng.uniform(-0.3, 0.1))
    if rng.random() < 0.25:
        table_yaw, gap = rng.normal(0, 0.8), rng.uniform(0, 0.4)
    lateral_offset, half_object_depth = rng.uniform(-1, 1) * (width / 2 - 0.35), mesh.size_m[1] / 2
    table_pose = make_rotation(2, table_yaw) @ _make_floor_pose(
        -lateral_offset, -half_object_depth - gap - depth / 2
    )
    name = _TABLE_SHAPES[rng.integers(len(_TABLE_SHAPES))]
    yield _place_shape(name, table_pose, (width, depth, height), MaterialGroup.TABLE)
    if rng.random() < 0.3:
        cloth_height = rng.uniform(0.15, 0.55)
        cloth_pose = table_pose @ make_translation(0, 0, height + 0.005 - cloth_height)
        yield _place_shape(
            "block", cloth_pose, (width + 0.02, depth + 0.02, cloth_height), _sample_prop_group(rng)
        )
    for _ in range(rng.integers(0, 7)):
        x, y = rng.uniform(-0.38, 0.38, 2) * (width, depth)
        prop_pose = table_pose @ make_translation(x, y, height) @ make_rotation(2, rng.uniform(0, 3))
        side = rng.uniform(0.06, 0.25)
        name = _TABLEWARE_SHAPES[rng.integers(len(_TABLEWARE_SHAPES))]
        yield _place_shape(name, prop_pose, (side, side, rng.uniform(0.02, 0.3)), _sample_prop_group(rng))
    if not has_neighbours:
        return
    spacing = mesh.size_m[0] + rng.uniform(0.05, 0.25)
    seat_poses = [
        (x, depth / 2 + half_object_depth, 0.0)
        for x in (lateral_offset - spacing, lateral_offset + spacing)
        if abs(x) < width / 2 - 0.15
    ]
    seat_poses += [
        (x, -depth / 2 - half_object_depth, math.pi)
        for x in ((-spacing / 2, spacing / 2) if width > 2 * spacing else (0,))
    ]
    seat_poses += [(side * (width / 2 + half_object_depth), 0, -side * math.pi / 2) for side in (-1, 1)]
    for x, y, yaw in seat_poses:
        if rng.random() < 0.7:
            yield from _place_object(
                mesh,
                table_pose
                @ _make_floor_pose(x, y, yaw + rng.normal(0, 0.15))
                @ make_translation(0, rng.uniform(-0.25, 0.05), 0),
            )


def _sample_neighbours(
    mesh: NormalizedMesh, seat_height_m: float, sitter_probability: float, rng: np.random.Generator
) -> Iterator[PlacedModel]:
    """Yield copies of the object, in a grid around it or at random nearby poses."""
    spacing = mesh.size_m[:2] + rng.uniform((0.03, 0.3), (0.4, 0.7))
    cells = itertools.product((-1, 0, 1), repeat=2)
    poses = [_make_floor_pose(x * spacing[0], y * spacing[1], rng.normal(0, 0.1)) for x, y in cells if x or y]
    if rng.random() < 0.4:
        poses = [_sample_nearby_pose(0.8, 1.5, rng) for _ in poses]
    for index in rng.permutation(len(poses))[: rng.integers(1, 5)]:
        yield from _place_object(mesh, poses[index])
        if rng.random() < sitter_probability:
            yield from _sample_seated_person(mesh, seat_height_m, poses[index], rng)


def _sample_props(
    mesh: NormalizedMesh, seat_height_m: float, rng: np.random.Generator
) -> Iterator[PlacedModel]:
    """Yield furniture near the object and, at random, a prop on it that resembles a cushion, bag or pet."""
    if rng.random() < 0.4:
        x, y = rng.uniform(-0.1, 0.1, 2)
        prop_pose = make_translation(x, y, seat_height_m - 0.03) @ make_rotation(2, rng.uniform(0, 3))
        tilt = make_rotation(0, rng.normal(0, 0.4))
        yield _place_shape(
            str(rng.choice(["soft", "ball"])),
            prop_pose @ tilt,
            rng.uniform(0.12, 0.42, 3),
            _sample_prop_group(rng),
        )
    for _ in range(rng.integers(1, 4)):
        spec = load_piece_specs()[_FURNITURE_PIECES[rng.integers(len(_FURNITURE_PIECES))]]
        size_m = rng.uniform(*np.array(get_size_range(spec)))
        clearance_m = (mesh.size_m[:2].max() + size_m[:2].max()) / 2
        name = spec.shapes[rng.integers(len(spec.shapes))]
        yield _place_shape(
            name, _sample_nearby_pose(clearance_m, clearance_m + 0.6, rng), size_m, _sample_prop_group(rng)
        )


def _sample_seated_person(
    mesh: NormalizedMesh, seat_height_m: float, base_pose: np.ndarray, rng: np.random.Generator
) -> Iterator[PlacedModel]:
    hip_pose = make_translation(
        rng.normal(0, 0.03), min(0.3 - mesh.size_m[1] / 2, 0.03), seat_height_m + 0.07
    )
    return _sample_person(base_pose @ hip_pose @ make_rotation(2, rng.normal(0, 0.2)), True, rng)


def _sample_person(hip_pose: np.ndarray, is_seated: bool, rng: np.random.Generator) -> Iterator[PlacedModel]:
    """Yield the parts of an articulated figure that faces -Y. Each limb extends along its joint's Z axis."""
    girth_scale = rng.uniform(0.85, 1.2)
    hip_pose = hip_pose @ make_scale(*[rng.uniform(0.8, 1.05) if is_seated else 1] * 3)

    def place_limb(
        joint: np.ndarray, width: float, depth: float, length: float, material_group: int
    ) -> PlacedModel:
        return _place_shape(
            "soft",
            joint @ make_translation(0, 0, -0.04),
            (width * girth_scale, depth * girth_scale, length + 0.08),
            material_group,
        )

    trunk = (
        hip_pose
        @ make_rotation(0, rng.uniform(-0.05, 0.4) if is_seated else rng.normal(0, 0.08))
        @ make_rotation(1, rng.normal(0, 0.08))
    )
    yield place_limb(trunk, 0.36, 0.24, 0.48, MaterialGroup.SHIRT)
    head = trunk @ make_translation(0, -0.02, 0.52) @ make_rotation(2, rng.normal(0, 0.6))
    yield _place_shape("ball", head, (0.16, 0.19, 0.24), MaterialGroup.SKIN)
    yield _place_shape("ball", head @ make_translation(0, 0.025, 0.06), (0.18, 0.19, 0.2), MaterialGroup.HAIR)
    forearm_group = MaterialGroup.SKIN if rng.random() < 0.5 else MaterialGroup.SHIRT
    for side in (-1, 1):
        arm = (
            trunk
            @ make_translation(0.2 * side * girth_scale, 0, 0.44)
            @ make_rotation(1, -side * rng.uniform(0, 0.3))
        )
        arm = arm @ make_rotation(0, math.pi - rng.uniform(-0.1, 0.8))
        yield place_limb(arm, 0.1, 0.1, 0.27, MaterialGroup.SHIRT)
        yield place_limb(
            arm @ make_translation(0, 0, 0.27) @ make_rotation(0, -rng.uniform(0.8 * is_seated, 1.7)),
            0.075,
            0.075,
            0.32,
            forearm_group,
        )
        thigh = (
            hip_pose @ make_translation(0.09 * side, 0, 0) @ make_rotation(2, side * rng.uniform(-0.1, 0.3))
        )
        thigh = thigh @ make_rotation(0, (math.pi / 2 if is_seated else math.pi) + rng.normal(0, 0.1))
        yield place_limb(thigh, 0.16, 0.16, 0.42, MaterialGroup.TROUSERS)
        knee = make_rotation(0, rng.uniform(0.9, 1.9) if is_seated else rng.uniform(0, 0.2))
        yield place_limb(
            thigh @ make_translation(0, 0, 0.42) @ knee, 0.115, 0.115, 0.44, MaterialGroup.TROUSERS
        )
