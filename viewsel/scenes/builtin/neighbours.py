"""The floor plan and position of a room that is visible through a doorway."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from viewsel.scenes.builtin.floor_plan import (
    WALL_THICKNESS_M,
    BoundingBox,
    FloorPlan,
    FloorPose,
    intersects_any,
)
from viewsel.scenes.builtin.specs import RoomType, Size

_MAX_ATTEMPTS = 4
_CORNER_MARGIN_M = 0.1
_ENTRANCE_CLEARANCE_M = 0.9


@dataclass(frozen=True)
class Neighbour:
    room_type: RoomType
    plan: FloorPlan
    origin: FloorPose  # of `plan`, in the axes of the camera room
    box: BoundingBox  # of the room and its walls, in the same axes


def plan_neighbour(
    room_types: Sequence[RoomType],
    doorway: FloorPose,
    size: Size,
    occupied: Sequence[BoundingBox],
    rng: Random,
) -> Neighbour | None:
    """Return an empty room behind the doorway of `size` at `doorway`, or None if none fits.

    The room has a matching opening in its first wall, and intersects none of the `occupied` boxes.
    """
    width, _, height = size
    for _ in range(_MAX_ATTEMPTS):
        room_type = rng.choice(room_types)
        plan = FloorPlan(room_type, rng)
        (x, y), margin = plan.size_m, width / 2 + _CORNER_MARGIN_M
        along_m = rng.uniform(margin, x - margin)
        origin = doorway.apply_offset(along_m, -1.5 * WALL_THICKNESS_M, 0, math.pi)
        outer_size = x + 2 * WALL_THICKNESS_M, y + 2 * WALL_THICKNESS_M, plan.height_m
        box = origin.apply_offset(x / 2, y / 2).compute_box(outer_size)
        if x > 2 * margin and not intersects_any(box, [(other, None) for other in occupied], ()):
            start, end = along_m - width / 2, along_m + width / 2
            plan.walls[0].openings.append((start, end, 0, height))
            plan.walls[0].is_shared = True
            entrance = start, -WALL_THICKNESS_M, 0, end, 0.02, height
            plan.add_obstacle(plan, entrance, (start, 0, 0, end, _ENTRANCE_CLEARANCE_M, height))
            return Neighbour(room_type, plan, origin, box)
    return None
