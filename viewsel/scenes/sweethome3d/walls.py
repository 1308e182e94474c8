"""Wall geometry of a home, built from centre lines, with mitred joints and door and window openings."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np
import shapely
import svg.path
from shapely.affinity import affine_transform

from viewsel.scenes.files.parts import MeshPart, merge_parts
from viewsel.scenes.solids import extrude_polygons
from viewsel.scenes.storey import Model
from viewsel.scenes.sweethome3d.furniture import HomeFurniture
from viewsel.scenes.sweethome3d.home import Home, read_metres, read_number, read_plan_point

_ARC_STEP_RAD = math.radians(6)
_CURVE_STEPS = 12
# An opening cuts only the walls within 40 degrees of parallel.
_MIN_PARALLEL_COSINE = math.cos(math.radians(40))


@dataclass(frozen=True)
class HomeWall:
    centre_line: np.ndarray  # (S + 1, 2) polyline of S segments
    thickness_m: float
    base_z_m: float
    floor_z_m: float
    top_z_m: np.ndarray  # (S + 1,)
    element: Element

    @functools.cached_property
    def footprint(self) -> shapely.Geometry:
        return shapely.LineString(self.centre_line).buffer(
            self.thickness_m / 2, cap_style="flat", join_style="mitre"
        )


type WallSegment = tuple[np.ndarray, float]  # (2,) unit direction, and thickness in metres


def build_walls(home: Home, furniture: Sequence[HomeFurniture]) -> list[tuple[HomeWall, Model]]:
    """Return each wall with its model in world coordinates."""
    walls = {element: wall for element in home.find_viewable("wall") if (wall := _read_wall(home, element))}
    by_id = {element.get("id"): wall for element, wall in walls.items()}
    openings = _Openings([item for item in furniture if item.cuts_walls])
    wall_models = []
    for element, wall in walls.items():
        before = _get_outgoing_segment(by_id.get(element.get("wallAtStart", "")), wall.centre_line[0])
        after = _get_outgoing_segment(by_id.get(element.get("wallAtEnd", "")), wall.centre_line[-1])
        steps = np.diff(wall.centre_line, axis=0)
        segments = [(step / math.hypot(*step), wall.thickness_m) for step in steps]
        chain = [before and (-before[0], before[1]), *segments, after]
        models = [
            _build_segment(wall, index, chain[index], chain[index + 2], openings)
            for index in range(len(segments))
        ]
        if parts := [MeshPart(model) for model in models if model]:
            wall_models.append((wall, merge_parts(parts)))
    return wall_models


def _read_wall(home: Home, element: Element) -> HomeWall | None:
    start, end = read_plan_point(element, "xStart", "yStart"), read_plan_point(element, "xEnd", "yEnd")
    if math.dist(start, end) < 1e-3:
        return None
    line = np.array([start, end])
    if abs(extent := read_number(element, "arcExtent", 0)) > 1e-3:
        # A positive extent is clockwise on the plan, which is a top view.
        extent = float(np.clip(extent, -1.9 * math.pi, 1.9 * math.pi))
        rotations = np.exp(-1j * np.linspace(0, extent, math.ceil(abs(extent) / _ARC_STEP_RAD) + 1))
        arc = complex(*start) + complex(*(end - start)) * (rotations - 1) / (rotations[-1] - 1)
        line = np.column_stack([arc.real, arc.imag])
    level, height = home.get_level(element), read_metres(element, "height", home.wall_height_m)
    tops = level.z_m + np.linspace(height, read_metres(element, "heightAtEnd", height), len(line))
    return HomeWall(
        line, read_metres(element, "thickness"), level.z_m - level.slab_m, level.z_m, tops, element
    )


def _get_outgoing_segment(wall: HomeWall | None, corner: np.ndarray) -> WallSegment | None:
    """Return the segment of a joined `wall` that leads away from the shared `corner`."""
    if wall is None:
        return None
    line = min(wall.centre_line, wall.centre_line[::-1], key=lambda line: math.dist(line[0], corner))
    return (line[1] - line[0]) / math.dist(line[1], line[0]), wall.thickness_m


def _compute_mitre_offset(segment: WallSegment, other: WallSegment | None) -> float:
    """Return the distance along `segment` from the corner to where its left face meets that of `other`.

    The right faces meet at the negated distance.
    """
    if other is None or abs(sin := segment[0][0] * other[0][1] - segment[0][1] * other[0][0]) < 0.02:
        return 0.0
    max_offset = 2 * max(segment[1], other[1])
    return min(max((segment[1] * (segment[0] @ other[0]) - other[1]) / (2 * sin), -max_offset), max_offset)


def _build_segment(
    wall: HomeWall, index: int, before: WallSegment | None, after: WallSegment | None, openings: _Openings
) -> Model | None:
    start, end = wall.centre_line[index : index + 2]
    length = math.dist(start, end)
    direction = (end - start) / length
    left = np.array([-direction[1], direction[0]])
    tops = np.maximum(wall.top_z_m[index : index + 2], wall.base_z_m + 1e-3)
    face = shapely.Polygon([(0, wall.base_z_m), (length, wall.base_z_m), (length, tops[1]), (0, tops[0])])
    for hole in openings.compute_holes(start, direction, length, wall.thickness_m):
        face = face.difference(hole)
    if (solid := extrude_polygons(face)) is None:
        return None
    u, z, side = solid.vertices.T
    side = 2 * side - 1  # 1 on the left
    start_offset, end_offset = (
        side * _compute_mitre_offset((direction, wall.thickness_m), other) for other in (before, after)
    )
    u = np.select(
        [u < 1e-6, u > length - 1e-6],
        [start_offset, length + end_offset],
        np.clip(u, start_offset, length + end_offset),
    )
    plan_points = start + np.outer(u, direction) + np.outer(side * wall.thickness_m / 2, left)
    return Model(np.column_stack([plan_points, z]), solid.triangles)


class _Openings:
    """Doors and windows. They are not linked to walls, and cut every wall that they intersect."""

    def __init__(self, furniture: Sequence[HomeFurniture]) -> None:
        self._furniture = furniture
        # The depth range of each opening that belongs inside the wall, excluding an open leaf or a sill.
        depth_ranges = np.array([[_read_depth_range(item.element)] for item in furniture]).reshape(-1, 2)
        transforms = np.array([item.cube_to_world for item in furniture]).reshape(-1, 4, 4)
        # (N, 2, 2): the x and y of the back and the front of each opening.
        self._ends = transforms[:, None, :2, 3] + depth_ranges[:, :, None] * transforms[:, None, :2, 2]
        self._widths = transforms[:, :2, 0]  # (N, 2)

    def compute_holes(
        self, start: np.ndarray, direction: np.ndarray, length_m: float, thickness_m: float
    ) -> list[shapely.Geometry]:
        """Return the holes in a straight wall segment, in coordinates (distance along it, world z)."""
        across, centres = (
            (self._ends - start) @ [-direction[1], direction[0]],
            (self._ends.mean(axis=1) - start) @ direction,
        )
        spans, widths = np.abs(self._widths @ direction), np.linalg.norm(self._widths, axis=1)
        tolerance = thickness_m / 2 - 1e-3 + np.sqrt(np.maximum(widths**2 - spans**2, 0)) / 2
        is_cutting = (
            (across.min(axis=1) < tolerance)
            & (across.max(axis=1) > -tolerance)
            & (spans > _MIN_PARALLEL_COSINE * widths)
        )
        is_cutting &= np.abs(centres - length_m / 2) < (length_m + spans) / 2
        holes = []
        for index in np.flatnonzero(is_cutting).tolist():
            item = self._furniture[index]
            matrix = [
                self._widths[index] @ direction,
                0,
                0,
                item.cube_to_world[2, 1],
                centres[index],
                item.cube_to_world[2, 3],
            ]
            holes.append(affine_transform(_read_opening_outline(item.element), matrix))
        return holes


def _read_depth_range(element: Element) -> tuple[float, float]:
    """Return the depth range of an opening inside its wall, on a scale from -0.5 (back) to 0.5 (front)."""
    back = read_number(element, "wallDistance", 0) - 0.5
    return back, back + read_number(element, "wallThickness", 1)


def _read_opening_outline(element: Element) -> shapely.Geometry:
    """Return the front view of an opening, within [-0.5, 0.5]^2 and with y up."""
    left, top = read_number(element, "wallLeft", 0), read_number(element, "wallTop", 0)
    size = read_number(element, "wallWidth", 1), -read_number(element, "wallHeight", 1)
    return shapely.transform(
        parse_svg_polygon(element.get("cutOutShape")), lambda xy: xy * size + (left - 0.5, 0.5 - top)
    )


@functools.lru_cache(maxsize=256)
def parse_svg_polygon(path: str | None) -> shapely.Geometry:
    """Return the area that the SVG `path` encloses, or the unit square if the path is absent or invalid."""
    try:
        return _parse_svg_path(path or "")
    except ValueError, IndexError, TypeError, AttributeError, ArithmeticError, shapely.GEOSException:
        return shapely.box(0, 0, 1, 1)  # svg.path has no single exception type for malformed paths


def _parse_svg_path(path: str) -> shapely.Geometry:
    rings: list[list[complex]] = []
    for segment in itertools.islice(svg.path.parse_path(path), 10_000):
        if isinstance(segment, svg.path.Move):
            rings.append([segment.end])
        else:
            steps = 1 if isinstance(segment, svg.path.Line | svg.path.Close) else _CURVE_STEPS
            rings[-1] += [segment.point(step / steps) for step in range(1, steps + 1)]
    if not rings or not all(np.isfinite(ring).all() for ring in rings):
        raise ValueError("the path has no points, or a point that is not finite")
    polygons = [
        shapely.Polygon([(point.real, point.imag) for point in ring]) for ring in rings if len(ring) > 3
    ]
    return shapely.union_all([shapely.make_valid(polygon).buffer(0) for polygon in polygons])
