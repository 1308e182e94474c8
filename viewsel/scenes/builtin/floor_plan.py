"""A room's floor plan, and collision tests against the furniture placed in it."""

import itertools
import math
from collections.abc import Collection
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from viewsel.scenes.builtin.specs import RoomType, Size

WALL_THICKNESS_M = 0.12
SKIRTING_THICKNESS_M, SKIRTING_HEIGHT_M = 0.012, 0.09
_MAX_WALKABLE_HEIGHT_M = 0.03  # lower objects, such as rugs, are not obstacles
_TOLERANCE_M = 1e-6  # boxes that overlap by less than this only touch

type BoundingBox = tuple[float, float, float, float, float, float]  # minimum x, y, z, then maximum x, y, z
type Opening = tuple[float, float, float, float]  # start and end along a wall, then minimum and maximum z


class FloorPose(NamedTuple):
    """The centre of a piece's underside in metres, and its yaw. At `yaw_rad=0` its front faces +Y."""

    x: float
    y: float
    z: float
    yaw_rad: float

    def apply_offset(
        self, right_m: float, forward_m: float, up_m: float = 0, yaw_rad: float = 0
    ) -> FloorPose:
        """Return this pose translated along its local axes, then rotated by `yaw_rad`."""
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        x, y = self.x + cos * right_m - sin * forward_m, self.y + sin * right_m + cos * forward_m
        return FloorPose(x, y, self.z + up_m, self.yaw_rad + yaw_rad)

    def compute_box(self, size: Size) -> BoundingBox:
        """Return the axis-aligned bounding box of a piece of `size` at this pose."""
        x, y = compute_half_extent(size, self.yaw_rad)
        return self.x - x, self.y - y, self.z, self.x + x, self.y + y, self.z + size[2]


def compute_half_extent(size: Size, yaw_rad: float) -> tuple[float, float]:
    """Return half the x and y extent, in metres, of a piece of `size` rotated by `yaw_rad`."""
    cos, sin = abs(math.cos(yaw_rad)), abs(math.sin(yaw_rad))
    return (cos * size[0] + sin * size[1]) / 2, (sin * size[0] + cos * size[1]) / 2


@dataclass(eq=False)
class WallSegment:
    """A straight wall. It extends to the right of `start`, and the room lies in front of it."""

    start: FloorPose  # on the floor, at one end of the inner face
    length_m: float
    openings: list[Opening] = field(default_factory=list)
    is_shared: bool = False  # True if the camera room is behind it, so that it gets no further openings

    def project_pose(self, pose: FloorPose) -> float:
        """Return the distance of `pose` from `start` along the wall, in metres."""
        yaw = self.start.yaw_rad
        return (pose.x - self.start.x) * math.cos(yaw) + (pose.y - self.start.y) * math.sin(yaw)


class FloorPlan:
    """A random rectangle with a corner at the origin. An L-shaped room omits the opposite corner."""

    def __init__(self, room_type: RoomType, rng: Random, size_scale: float = 1) -> None:
        x, y = (size_scale * rng.uniform(low, high) for low, high in zip(*room_type.size, strict=True))
        if rng.random() < 0.5:
            x, y = y, x
        self.height_m = rng.uniform(*room_type.height)
        # The height up to which the walls have a second material, such as tiles or panelling.
        self.dado_m = rng.uniform(0.85, 1.4) * (rng.random() < room_type.dado_probability)
        self.corners = [(0.0, 0.0), (x, 0.0), (x, y), (0.0, y)]
        self._obstacles: list[tuple[BoundingBox, object]] = []
        self._flat_pieces: list[tuple[BoundingBox, object]] = []
        self._clearances: list[tuple[BoundingBox, object]] = []
        self._cutout_corner = x, y
        if rng.random() < room_type.l_shaped:
            x, y = 1.15 * x, 1.1 * y
            inner_x, inner_y = x * rng.uniform(0.55, 0.72), y * rng.uniform(0.55, 0.72)
            self.corners = [(0, 0), (x, 0), (x, inner_y), (inner_x, inner_y), (inner_x, y), (0, y)]
            self._cutout_corner = inner_x, inner_y
        self.size_m = x, y
        edges = zip(self.corners, [*self.corners[1:], self.corners[0]], strict=True)
        self.walls = [
            WallSegment(FloorPose(*a, 0, math.atan2(b[1] - a[1], b[0] - a[0])), math.dist(a, b))
            for a, b in edges
        ]
        self._cumulative_lengths_m = list(itertools.accumulate(wall.length_m for wall in self.walls))

    def sample_wall(self, rng: Random) -> WallSegment:
        """Return a random wall, with a probability proportional to its length."""
        return rng.choices(self.walls, cum_weights=self._cumulative_lengths_m)[0]

    def fits_piece(self, box: BoundingBox) -> bool:
        """Return whether `box` is inside the walls and their skirting boards."""
        x0, y0, z0, x1, y1, z1 = box
        margin = SKIRTING_THICKNESS_M * (z0 < SKIRTING_HEIGHT_M)
        return self.contains_box((x0 - margin, y0 - margin, z0, x1 + margin, y1 + margin, z1))

    def contains_box(self, box: BoundingBox) -> bool:
        x0, y0, z0, x1, y1, z1 = box
        return (
            min(x0, y0, z0) > -_TOLERANCE_M
            and max(x1 - self.size_m[0], y1 - self.size_m[1], z1 - self.height_m) < _TOLERANCE_M
            and min(x1 - self._cutout_corner[0], y1 - self._cutout_corner[1]) < _TOLERANCE_M
        )

    def is_empty(self, box: BoundingBox, ignored: Collection[object]) -> bool:
        """Return whether `box` intersects no piece other than those in `ignored`.

        Only a flat box collides with a rug.
        """
        return not intersects_any(box, self._obstacles, ignored) and (
            box[5] > _MAX_WALKABLE_HEIGHT_M or self.is_bare_floor(box)
        )

    def is_bare_floor(self, box: BoundingBox) -> bool:
        """Return whether `box` intersects no rug and no other flat piece."""
        return not intersects_any(box, self._flat_pieces, ())

    def find_free_spans(
        self, wall: WallSegment, depth_m: float, low_m: float, high_m: float
    ) -> list[tuple[float, float]]:
        """Return the intervals of `wall` that no piece or clearance blocks.

        Only the space within `depth_m` of the wall and between the heights `low_m` and `high_m` counts.
        """
        band = wall.start.apply_offset(wall.length_m / 2, depth_m / 2, low_m).compute_box(
            (wall.length_m, depth_m, high_m - low_m)
        )
        blocked = sorted(
            sorted(wall.project_pose(FloorPose(x, y, 0, 0)) for x, y in (box[:2], box[3:5]))
            for box, _ in (*self._obstacles, *self._clearances)
            if intersects_any(band, [(box, None)], ())
        )
        spans, cursor = [], SKIRTING_THICKNESS_M
        for start, end in (*blocked, [wall.length_m - SKIRTING_THICKNESS_M] * 2):
            if start > cursor:
                spans.append((cursor, start))
            cursor = max(cursor, end)
        return spans

    def is_walkable(self, box: BoundingBox, ignored: Collection[object]) -> bool:
        """Return whether `box` is inside the room and contains only flat pieces or those in `ignored`."""
        return self.contains_box(box) and self.is_empty(
            (*box[:2], max(box[2], _MAX_WALKABLE_HEIGHT_M), *box[3:]), ignored
        )

    def is_reserved(self, box: BoundingBox, ignored: Collection[object]) -> bool:
        """Return whether `box` blocks the clearance of a piece that is not in `ignored`."""
        return box[5] > _MAX_WALKABLE_HEIGHT_M and intersects_any(box, self._clearances, ignored)

    def add_obstacle(
        self, owner: object, box: BoundingBox, clearance: BoundingBox | None, is_underlay: bool = False
    ) -> None:
        """Mark `box` as occupied by `owner`, and reserve `clearance` for the descendants of `owner`.

        Furniture may stand on an underlay.
        """
        if box[5] <= _MAX_WALKABLE_HEIGHT_M:
            self._flat_pieces.append((box, owner))
        if not is_underlay:
            self._obstacles.append((box, owner))
        if clearance:
            self._clearances.append((clearance, owner))


def intersects_any(
    box: BoundingBox, others: list[tuple[BoundingBox, object]], ignored: Collection[object]
) -> bool:
    x0, y0, z0 = box[0] + _TOLERANCE_M, box[1] + _TOLERANCE_M, box[2] + _TOLERANCE_M
    x1, y1, z1 = box[3] - _TOLERANCE_M, box[4] - _TOLERANCE_M, box[5] - _TOLERANCE_M
    for (a0, b0, c0, a1, b1, c1), owner in reversed(others):  # recent pieces are the likeliest hits
        if x0 < a1 and a0 < x1 and y0 < b1 and b0 < y1 and z0 < c1 and c0 < z1 and owner not in ignored:
            return True
    return False
