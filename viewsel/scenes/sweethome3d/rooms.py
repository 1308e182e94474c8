"""Floors and ceilings of a home, and detection of the plan areas that are indoor rooms."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np
import shapely
from shapely.affinity import affine_transform

from viewsel.scenes.floors import resolve_overlaps
from viewsel.scenes.height_maps import Grid, compute_height_map
from viewsel.scenes.solids import extrude_polygons
from viewsel.scenes.storey import Instance, Model, Room
from viewsel.scenes.sweethome3d.furniture import HomeFurniture
from viewsel.scenes.sweethome3d.home import Home, Level, read_flag, read_plan_point
from viewsel.scenes.sweethome3d.walls import HomeWall, parse_svg_polygon
from viewsel.scenes.transforms import make_translation

_OUTDOOR_NAME = re.compile(
    r"\b(terr?a[cçsz]+[aeo]|balc[oó]n[ey]?|balkon|patio|deck|porch|loggia|garden|jardin|garten|yard|lawn"
    r"|driveway|roof|toit|dach|tetto|tejado)s?\b",
    re.IGNORECASE,
)
_INDOOR_NAME = re.compile(
    r"room|studio|suite|flat|apartment|office|kitchen|hall|chambre|zimmer|winter", re.IGNORECASE
)
_COURTYARD_NAME = re.compile(
    r"\b(court(yard)?|cour|(innen)?hof|cortile|atrium|pool|piscine)\b", re.IGNORECASE
)
_NO_CEILING = "outdoors, with no ceiling or roof"
_MAX_WALL_GAP_M = 1.2  # walls with a gap up to this width, such as a doorway, still enclose an area
_MIN_HEADROOM_M = 1.8
_WALL_MARGIN_M = 0.25


@dataclass(frozen=True)
class PlanArea:
    """A `<room>` element, which may also be an outdoor area such as a terrace."""

    element: Element
    polygon: shapely.Geometry
    level: Level
    has_ceiling: bool


def read_areas(home: Home) -> list[PlanArea]:
    areas = []
    for element in home.find_viewable("room"):
        points = [read_plan_point(point) for point in element.findall("point")]
        polygon = (
            shapely.make_valid(shapely.Polygon(points)).buffer(0) if len(points) > 2 else shapely.Polygon()
        )
        areas.append(
            PlanArea(element, polygon, home.get_level(element), read_flag(element, "ceilingVisible", True))
        )
    return areas


def build_slabs(
    area: PlanArea, walls: Sequence[HomeWall], furniture: Sequence[HomeFurniture]
) -> list[tuple[str, Model]]:
    """Return an area's floor, its underside and the ceiling, each as (name, model in world coordinates)."""
    level = area.level
    slabs = []
    if read_flag(area.element, "floorVisible", True):
        polygon = area.polygon.difference(_compute_stairwells(furniture, level.z_m))
        slabs.append(
            (
                "floor",
                _scale_to_height_range(
                    extrude_polygons(polygon, with_bottom=False, with_sides=False), level.z_m, level.z_m
                ),
            )
        )
        if level.slab_m:
            underside = level.z_m - 0.98 * level.slab_m  # just above the ceiling of a room below
            slabs.append(
                (
                    "ceiling",
                    _scale_to_height_range(extrude_polygons(polygon, with_top=False), underside, level.z_m),
                )
            )
    if area.has_ceiling:
        z = level.z_m + level.height_m
        ceiling = _scale_to_height_range(
            extrude_polygons(
                area.polygon.difference(_compute_stairwells(furniture, z)), with_top=False, with_sides=False
            ),
            z,
            z,
        )
        level_walls = [wall for wall in walls if wall.floor_z_m == level.z_m]
        slabs.append(
            (
                "ceiling",
                _fit_ceiling_to_walls(ceiling, level_walls)
                if ceiling and level_walls and level.is_top
                else ceiling,
            )
        )
    return [(name, model) for name, model in slabs if model]


def find_rooms(
    areas: Sequence[PlanArea],
    slab_ranges: Sequence[range],
    walls: Sequence[HomeWall],
    instances: Sequence[Instance],
) -> tuple[Room, ...]:
    """Return one room per area. `slab_ranges` has the indices in `instances` of each area's slabs."""
    bounds = np.array([instance.world_bounds for instance in instances]).reshape(-1, 2, 3)
    centres = bounds.mean(axis=1)
    is_shell = np.array([instance.shell for instance in instances], dtype=bool)
    boxes = shapely.box(*bounds[:, :, :2].reshape(-1, 4).T)
    rooms: list[Room] = []
    for z in dict.fromkeys(area.level.z_m for area in areas):
        level_walls = [wall for wall in walls if wall.base_z_m < z + 1 < wall.top_z_m.max()]
        wall_footprint = shapely.union_all([wall.footprint for wall in level_walls])
        level_rooms = []
        for area_index, area in enumerate(areas):
            if area.level.z_m != z:
                continue
            room = Room(
                str(area_index),
                area.element.get("name", ""),
                area.polygon.difference(wall_footprint),
                z,
                z,
                (),
            )
            room = _fit_ceiling(
                room, area, [instances[index] for index in slab_ranges[area_index]], instances, bounds
            )
            padded_polygon = area.polygon.buffer(_WALL_MARGIN_M, join_style="mitre")
            on_level = (
                (bounds[:, 1, 2] >= z) & (centres[:, 2] >= z) & (centres[:, 2] <= z + area.level.height_m)
            )
            in_wall = shapely.contains_xy(wall_footprint, centres[:, :2]) & shapely.contains_xy(
                padded_polygon, centres[:, :2]
            )
            in_area = shapely.contains_xy(area.polygon, centres[:, :2]) | in_wall
            members = np.flatnonzero(
                on_level & np.where(is_shell, shapely.intersects(padded_polygon, boxes), in_area)
            )
            level_rooms.append(
                dataclasses.replace(
                    room, members=tuple(sorted({*members.tolist(), *slab_ranges[area_index]}))
                )
            )
        rooms += resolve_overlaps([room for room in level_rooms if not room.unfit])
        rooms += [room for room in level_rooms if room.unfit]
    return tuple(sorted(rooms, key=lambda room: int(room.id)))


def is_ceiling_hidden(area: PlanArea, room: Room, walls: Sequence[HomeWall]) -> bool:
    """Return whether `area` is indoors although nothing covers its `room`: high walls enclose it."""
    if room.unfit != _NO_CEILING or area.has_ceiling or _COURTYARD_NAME.search(room.type):
        return False
    head_z = area.level.z_m + _MIN_HEADROOM_M
    footprint = shapely.union_all(
        [wall.footprint for wall in walls if wall.base_z_m < head_z < wall.top_z_m.max()]
    )
    if _INDOOR_NAME.search(room.type):  # a room may lack a wall so that it can be viewed from that side
        enclosure = footprint.convex_hull
    else:
        outlines = shapely.get_exterior_ring(shapely.get_parts(footprint.buffer(_MAX_WALL_GAP_M / 2)))
        enclosure = shapely.union_all(shapely.polygons(outlines)).buffer(-_MAX_WALL_GAP_M / 2)
    return bool(room.floor.intersection(enclosure).area > 0.9 * room.floor.area)


def _fit_ceiling(
    room: Room, area: PlanArea, slabs: Sequence[Instance], instances: Sequence[Instance], bounds: np.ndarray
) -> Room:
    """Return `room` with its ceiling height and its floor cropped to that headroom, or with `unfit` set."""
    if _OUTDOOR_NAME.search(room.type) and not _INDOOR_NAME.search(room.type):
        return dataclasses.replace(room, unfit="outdoors, by its name")
    if room.floor.is_empty or not read_flag(area.element, "floorVisible", True):
        return dataclasses.replace(room, unfit="no floor")
    ceilings = [
        instance.world_bounds[:, 2]
        for instance in slabs
        if instance.world_bounds[1, 2] > room.floor_z_m + 0.01
    ]
    if ceilings and np.ptp(ceilings[0]) < 0.01:
        return dataclasses.replace(room, ceiling_z_m=float(ceilings[0][0]))
    grid, min_ceiling_z = Grid.from_bounds(room.floor.bounds, 0.1), room.floor_z_m + _MIN_HEADROOM_M
    above = [instance for instance, box in zip(instances, bounds, strict=True) if box[1, 2] > min_ceiling_z]
    height_map, inside = (
        compute_height_map(above, grid, (room.floor_z_m + 0.05, 1e30), (0.3, 1)),
        grid.rasterise_area(room.floor),
    )
    heights = height_map.z_m[inside & (height_map.z_m > min_ceiling_z)]
    if not len(heights) or (height_map.instance[inside] > 0).mean() < 0.8:
        return dataclasses.replace(room, unfit=_NO_CEILING)
    ceiling_z = min(float(np.quantile(heights, 0.25)), room.floor_z_m + area.level.height_m)
    floor = room.floor.difference(grid.polygonise_mask(height_map.z_m < ceiling_z - 1e-6))
    return dataclasses.replace(room, floor=floor, ceiling_z_m=ceiling_z)


def _scale_to_height_range(solid: Model | None, low_m: float, high_m: float) -> Model | None:
    return solid and Model(solid.vertices * (1, 1, high_m - low_m) + (0, 0, low_m), solid.triangles)


def _fit_ceiling_to_walls(ceiling: Model, walls: Sequence[HomeWall]) -> Model:
    """Return a top-level `ceiling` with each vertex moved to the height of the nearest wall."""
    corners = shapely.points(ceiling.vertices[:, :2])
    lines = np.array([shapely.LineString(wall.centre_line) for wall in walls])
    nearest = shapely.distance(corners[:, None], lines).argmin(axis=1)
    fractions = shapely.line_locate_point(lines[nearest], corners, normalized=True)
    start_z, end_z = np.array([walls[index].top_z_m[[0, -1]] for index in nearest]).T
    return Model(
        np.column_stack([ceiling.vertices[:, :2], start_z + fractions * (end_z - start_z)]), ceiling.triangles
    )


def _compute_stairwells(furniture: Sequence[HomeFurniture], z_m: float) -> shapely.Geometry:
    """Return the plan area that is cut out at height `z_m` by the staircases that reach it from below."""
    stairwells = []
    for item in furniture:
        if path := item.element.get("staircaseCutOutShape"):
            low, high = item.instance.world_bounds[:, 2]
            if low + 0.01 < z_m <= high + 0.15:
                transform = item.cube_to_world @ make_translation(-0.5, 0, -0.5)
                stairwells.append(
                    affine_transform(
                        parse_svg_polygon(path), [*transform[:2, [0, 2]].ravel(), *transform[:2, 3]]
                    )
                )
    return shapely.union_all(stairwells) if stairwells else shapely.Polygon()
