"""Conversion of a furnished layout to a `Storey`."""

import math
from functools import partial

import numpy as np
import shapely

from viewsel.classes import STRUCTURE_CLASSES
from viewsel.scenes.builtin.assets import create_appearance
from viewsel.scenes.builtin.floor_plan import (
    SKIRTING_HEIGHT_M,
    SKIRTING_THICKNESS_M,
    WALL_THICKNESS_M,
    BoundingBox,
    FloorPlan,
    FloorPose,
    Opening,
    WallSegment,
)
from viewsel.scenes.builtin.layout import RoomLayout
from viewsel.scenes.builtin.placement_rules import PlacedPiece
from viewsel.scenes.builtin.specs import RoomType, Size
from viewsel.scenes.labels import ClassMapper
from viewsel.scenes.materials import EMPTY_SURFACE, Surface
from viewsel.scenes.solids import UNIT_CUBE, boxes
from viewsel.scenes.storey import Instance, Model, Room, Storey

_ORIGIN = FloorPose(0, 0, 0, 0)
_WALL, _SKIRTING, _DADO = range(3)  # colour indices of a wall


def build_storey(
    layout: RoomLayout, type_name: str, room_type: RoomType, class_mapper: ClassMapper
) -> Storey:
    """Return a storey with one room: the shell of `layout`, its neighbouring rooms, then its pieces.

    The neighbouring rooms are only scenery: they are not members of the room, and get no cameras.
    """
    shell = _build_shell(layout, room_type, _ORIGIN, class_mapper)
    scenery = []
    for origin, neighbour in layout.neighbours:
        scenery += _build_shell(neighbour, neighbour.room_type, origin, class_mapper)
        scenery += [_make_instance(placed, origin, class_mapper) for placed in neighbour.placed_pieces]
    pieces = [_make_instance(placed, _ORIGIN, class_mapper) for placed in layout.placed_pieces]
    instances = (*shell, *scenery, *pieces)
    members = (*range(len(shell)), *range(len(shell) + len(scenery), len(instances)))
    room = Room("0", type_name, shapely.Polygon(layout.plan.corners), 0.0, layout.plan.height_m, members)
    return Storey(instances, (room,))


def _build_shell(
    layout: RoomLayout, room_type: RoomType, origin: FloorPose, class_mapper: ClassMapper
) -> list[Instance]:
    """Return the floor, ceiling and walls of `layout`, whose floor plan starts at `origin`."""
    plan = layout.plan

    def make_shell(name: str, model: Model, pose: FloorPose, size: Size, *palettes: str) -> Instance:
        colours = tuple(layout.shell_colours[palette] for palette in palettes)
        surface = EMPTY_SURFACE if model.paint is None else Surface(model.paint)
        class_name, class_origin = class_mapper.classify_object(name)
        return Instance(
            model,
            _make_box_transform(origin.apply_offset(*pose), size),
            name,
            class_name,
            True,
            colours=colours,
            look=partial(create_appearance, surface, palettes, colours),
            class_origin=class_origin,
        )

    x, y = plan.size_m
    slab_size = x + 2 * WALL_THICKNESS_M, y + 2 * WALL_THICKNESS_M, WALL_THICKNESS_M
    instances = [
        make_shell(name, UNIT_CUBE, FloorPose(x / 2, y / 2, z, 0), slab_size, palette)
        for name, z, palette in (
            ("floor", -WALL_THICKNESS_M, room_type.floor),
            ("ceiling", plan.height_m, room_type.ceiling),
        )
    ]
    for index, wall in enumerate(plan.walls):
        previous_wall, next_wall = plan.walls[index - 1], plan.walls[index + 1 - len(plan.walls)]
        model = _build_wall_model(
            wall, plan, _is_convex_corner(previous_wall, wall), _is_convex_corner(wall, next_wall)
        )
        pose = wall.start.apply_offset(0.5, 0.5)
        instances.append(make_shell("wall", model, pose, (1, 1, 1), room_type.walls, "trim", room_type.dado))
    return instances


def _make_instance(placed: PlacedPiece, room_origin: FloorPose, class_mapper: ClassMapper) -> Instance:
    (model, to_cube), name, nyu40 = placed.geometry, placed.asset.name, placed.piece.class_name
    (class_name, origin), broader_class = class_mapper.classify_object(name, nyu40=nyu40), ""
    if placed.asset.size_bytes:  # a catalogue model may have a vaguer name than its piece
        origin = origin._replace(names=(name, placed.piece.name))
    if not (nyu40 or origin.row):  # a prop's class is the name of its directory
        mapped_class = class_mapper.get_class(name)
        class_name, broader_class = (
            name,
            "otherprop" if mapped_class in ("", *STRUCTURE_CLASSES) else mapped_class,
        )
    to_world = _make_box_transform(room_origin.apply_offset(*placed.pose), placed.size) @ to_cube
    colours, look = placed.asset.colours, placed.asset.load_appearance
    return Instance(
        model,
        to_world,
        name,
        class_name,
        broader_class=broader_class,
        colours=colours,
        look=look,
        class_origin=origin,
    )


def _make_box_transform(pose: FloorPose, size: Size) -> np.ndarray:
    """Return the (4, 4) transform from the unit cube to a box of `size` at `pose`."""
    (width, depth, height), cos, sin = size, math.cos(pose.yaw_rad), math.sin(pose.yaw_rad)
    x, y, z, _ = pose.apply_offset(-width / 2, -depth / 2)
    return np.array(
        [[cos * width, -sin * depth, 0, x], [sin * width, cos * depth, 0, y], [0, 0, height, z], [0, 0, 0, 1]]
    )


def _is_convex_corner(first: WallSegment, second: WallSegment) -> bool:
    """Return whether the floor polygon is convex where two consecutive walls meet."""
    return math.sin(second.start.yaw_rad - first.start.yaw_rad) > 0


def _build_wall_model(
    wall: WallSegment, plan: FloorPlan, start_is_convex: bool, end_is_convex: bool
) -> Model:
    """Build a wall in its local axes: boxes around its openings, and skirting boards between its doors."""

    def find_solid_spans(start: float, end: float, openings: list[Opening]) -> list[tuple[float, float]]:
        edges = [start, *(edge for opening in sorted(openings) for edge in opening[:2]), end]
        return list(zip(edges[::2], edges[1::2], strict=True))

    wall_spans = find_solid_spans(
        -WALL_THICKNESS_M if start_is_convex else WALL_THICKNESS_M, wall.length_m, wall.openings
    )
    rectangles = [(start, end, 0.0, plan.height_m) for start, end in wall_spans]
    for start, end, low, high in wall.openings:
        rectangles += [(start, end, high, plan.height_m), (start, end, 0, low)]
    parts: list[tuple[BoundingBox, int]] = [
        ((start, -WALL_THICKNESS_M, z0, end, 0, z1), paint)
        for start, end, low, high in rectangles
        for z0, z1, paint in ((low, min(high, plan.dado_m), _DADO), (max(low, plan.dado_m), high, _WALL))
        if z0 < z1
    ]
    doors = [opening for opening in wall.openings if opening[2] == 0]
    skirting_spans = find_solid_spans(0, wall.length_m + SKIRTING_THICKNESS_M * (not end_is_convex), doors)
    parts += [
        ((start, 0, 0, end, SKIRTING_THICKNESS_M, SKIRTING_HEIGHT_M), _SKIRTING)
        for start, end in skirting_spans
    ]
    bounds, paints = zip(*parts, strict=True)
    model = boxes(np.array(bounds))
    return Model(model.vertices, model.triangles, np.array(paints, np.uint8).repeat(len(UNIT_CUBE.triangles)))
