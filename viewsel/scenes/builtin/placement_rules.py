"""Placement rules: a generator of proposals for each value of `at` that places one piece at a time.

The caller checks the proposals for collisions.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from random import Random
from typing import NamedTuple

import numpy as np

from viewsel.scenes.builtin.assets import AssetVariant
from viewsel.scenes.builtin.floor_plan import (
    SKIRTING_THICKNESS_M,
    WALL_THICKNESS_M,
    FloorPlan,
    FloorPose,
    WallSegment,
    compute_half_extent,
)
from viewsel.scenes.builtin.specs import PieceSpec, PlacementStep, Size
from viewsel.scenes.builtin.support_surfaces import SupportSurface, find_support_surfaces
from viewsel.scenes.storey import Model

_MAX_ATTEMPTS = 8
_CHAIR_PITCH_M = 0.58
_CURTAIN_DEPTH_M = 0.15


class PlacementProposal(NamedTuple):
    pose: FloorPose
    size: Size
    wall: WallSegment | None = None  # the wall behind the piece, if it stands against one


@dataclass(eq=False)
class PlacedPiece:
    piece: PieceSpec
    asset: AssetVariant
    pose: FloorPose
    size: Size
    wall: WallSegment | None
    ancestors: tuple[PlacedPiece, ...]  # the chain of parents, ending with the direct parent
    supports: tuple[PlacedPiece, ...]  # the ancestors that it rests on or is a part of
    is_opening: bool  # True if it is set into its wall
    # Distance from its centre to the far end of the row of pieces beside it, by side: -1 is left, 1 is right.
    row_extent_m: dict[int, float] = field(default_factory=dict)

    @cached_property
    def geometry(self) -> tuple[Model, np.ndarray]:
        return self.asset.load_geometry()

    @cached_property
    def support_surfaces(self) -> list[SupportSurface]:
        return find_support_surfaces(*self.geometry, self.piece.holds) if self.piece.holds else []


@dataclass(frozen=True)
class PlacementRequest:
    plan: FloorPlan
    rng: Random
    step: PlacementStep
    piece: PieceSpec
    asset: AssetVariant
    copy_index: int
    copy_count: int

    def sample_yaw_jitter(self) -> float:
        """Return a random rotation in radians, within `piece.askew` degrees of zero."""
        return math.radians(self.rng.uniform(-1, 1) * self.piece.askew)

    def propose_at_wall(
        self, wall: WallSegment, along_m: float, size: Size | None = None, yaw_rad: float = 0
    ) -> Iterator[PlacementProposal]:
        """Yield a proposal against `wall`, centred at `along_m`, unless the piece would overhang the wall."""
        width, depth, height = size or self.asset.size
        size = width, depth, min(height, self.plan.height_m)
        half_x, half_y = compute_half_extent(size, yaw_rad)
        if half_x - 1e-6 <= along_m <= wall.length_m - half_x + 1e-6:
            forward_m = half_y + SKIRTING_THICKNESS_M * (self.asset.lift_m < 0.1)
            pose = wall.start.apply_offset(along_m, forward_m, self.asset.lift_m, yaw_rad)
            yield PlacementProposal(pose, size, wall)
            # Furniture at a window may also stand in front of its curtains or radiator.
            if not self.asset.lift_m and any(
                low and start - 0.3 < along_m + half_x and along_m - half_x < end + 0.3
                for start, end, low, _ in wall.openings
            ):
                pose = wall.start.apply_offset(along_m, forward_m + _CURTAIN_DEPTH_M, 0, yaw_rad)
                yield PlacementProposal(pose, size, wall)

    def propose_in_wall(self, wall: WallSegment, along_m: float) -> Iterator[PlacementProposal]:
        """Yield a proposal for an opening centred at `along_m`, unless it reaches a corner or the ceiling."""
        (width, _, height), lift_m = self.asset.size, self.asset.lift_m
        if (
            width / 2 + 0.05 < along_m < wall.length_m - width / 2 - 0.05
            and lift_m + height < self.plan.height_m
            and not wall.is_shared
        ):
            pose = wall.start.apply_offset(along_m, -WALL_THICKNESS_M / 2, lift_m)
            yield PlacementProposal(pose, self.asset.size, wall)


def _propose_opening_behind(request: PlacementRequest, parent: PlacedPiece) -> Iterator[PlacementProposal]:
    if parent.wall:
        yield from request.propose_in_wall(parent.wall, parent.wall.project_pose(parent.pose))


def _propose_opening(request: PlacementRequest) -> Iterator[PlacementProposal]:
    for _ in range(_MAX_ATTEMPTS):
        wall, margin = (
            request.plan.sample_wall(request.rng),
            request.asset.size[0] / 2 + (0.3 if request.asset.lift_m else 0.1),
        )
        if wall.length_m > 2 * margin:
            along_m = request.rng.uniform(margin, wall.length_m - margin)
            if not request.asset.lift_m and request.rng.random() < 0.7:  # most doors are near a corner
                along_m = request.rng.choice([margin, wall.length_m - margin])
            yield from request.propose_in_wall(wall, along_m)


def _propose_against_wall(request: PlacementRequest) -> Iterator[PlacementProposal]:
    for _ in range(_MAX_ATTEMPTS):
        wall, yaw_rad = request.plan.sample_wall(request.rng), request.sample_yaw_jitter() / 3
        margin = (
            compute_half_extent(request.asset.size, yaw_rad)[0]
            + SKIRTING_THICKNESS_M
            + request.rng.uniform(*request.step.gap)
        )
        if 2 * margin < wall.length_m:
            yield from request.propose_at_wall(
                wall, request.rng.uniform(margin, wall.length_m - margin), yaw_rad=yaw_rad
            )


def _propose_in_corner(request: PlacementRequest) -> Iterator[PlacementProposal]:
    wall_ends = [(wall, end) for wall in request.plan.walls for end in (-1, 1)]
    for wall, end in request.rng.sample(wall_ends, len(wall_ends)):
        yaw_rad = end * abs(request.sample_yaw_jitter())  # rotated towards the room
        inset = compute_half_extent(request.asset.size, yaw_rad)[0] + SKIRTING_THICKNESS_M
        yield from request.propose_at_wall(wall, inset if end < 0 else wall.length_m - inset, yaw_rad=yaw_rad)


def _propose_on_floor(request: PlacementRequest) -> Iterator[PlacementProposal]:
    width, depth, height = request.asset.size
    for _ in range(_MAX_ATTEMPTS):
        x, y = (request.rng.uniform(0, length) for length in request.plan.size_m)
        yield PlacementProposal(
            FloorPose(x, y, 0, request.rng.randrange(4) * math.pi / 2 + request.sample_yaw_jitter()),
            (width, depth, min(height, request.plan.height_m)),
        )


def _propose_near_centre(request: PlacementRequest) -> Iterator[PlacementProposal]:
    x_m, y_m = request.plan.size_m
    for attempt in range(2 * _MAX_ATTEMPTS):
        x, y = (length * (0.5 + request.rng.uniform(-1, 1) * (0.03 + attempt / 60)) for length in (x_m, y_m))
        is_along_y = (y_m > x_m) != (attempt % 3 == 2)
        yield PlacementProposal(FloorPose(x, y, 0, is_along_y * math.pi / 2), request.asset.size)


def _propose_on_ceiling(
    request: PlacementRequest, parent: PlacedPiece | None = None
) -> Iterator[PlacementProposal]:
    for pose, *_ in [(parent.pose,)] if parent else _propose_near_centre(request):
        yield PlacementProposal(
            pose._replace(z=request.plan.height_m - request.asset.size[2]), request.asset.size
        )


def _propose_beside_parent(request: PlacementRequest, parent: PlacedPiece) -> Iterator[PlacementProposal]:
    if not parent.wall:
        return
    half_width, gap = request.asset.size[0] / 2, request.rng.uniform(*request.step.gap)
    for side in sorted(request.rng.sample([-1, 1], 2), key=lambda side: side in parent.row_extent_m):
        if request.step.row or side not in parent.row_extent_m:
            row_extent_m = parent.row_extent_m.get(side, parent.size[0] / 2)
            yield from request.propose_at_wall(
                parent.wall, parent.wall.project_pose(parent.pose) + side * (row_extent_m + gap + half_width)
            )


def _propose_in_front(request: PlacementRequest, parent: PlacedPiece) -> Iterator[PlacementProposal]:
    for _ in range(3):
        yaw_rad = request.step.facing * math.pi + request.sample_yaw_jitter()
        forward_m = (
            parent.size[1] / 2
            + request.rng.uniform(*request.step.gap)
            + compute_half_extent(request.asset.size, yaw_rad)[1]
        )
        yield PlacementProposal(
            parent.pose.apply_offset(request.rng.uniform(-0.1, 0.1) * parent.size[0], forward_m, 0, yaw_rad),
            request.asset.size,
        )


def _propose_around_parent(request: PlacementRequest, parent: PlacedPiece) -> Iterator[PlacementProposal]:
    """Yield proposals for a seat. Copies fill the long sides of `parent` first, then its two ends."""
    width, depth, _ = parent.size
    seats_per_side = max(1, min(int(width / _CHAIR_PITCH_M), request.copy_count // 2))
    seats = [
        (quarter_turns, (seat + 0.5) / seats_per_side - 0.5)
        for seat in range(seats_per_side)
        for quarter_turns in (0, 2)
    ] + [(1, 0), (3, 0)]
    for quarter_turns, offset_fraction in seats[request.copy_index : request.copy_index + 1]:
        for yaw_rad in (request.sample_yaw_jitter(), 0):
            distance_m = (
                (depth, width)[quarter_turns % 2] / 2
                + request.rng.uniform(*request.step.gap)
                + compute_half_extent(request.asset.size, yaw_rad)[1]
            )
            side_pose = parent.pose.apply_offset(0, 0, 0, quarter_turns * math.pi / 2)
            yield PlacementProposal(
                side_pose.apply_offset(offset_fraction * width, -distance_m, 0, yaw_rad), request.asset.size
            )


def _propose_above_parent(request: PlacementRequest, parent: PlacedPiece) -> Iterator[PlacementProposal]:
    if not parent.wall:
        return
    width, depth, height = request.asset.size
    size = parent.size[0] if request.step.wide else width, depth, height
    for proposal in request.propose_at_wall(parent.wall, parent.wall.project_pose(parent.pose), size):
        yield proposal
        if not request.step.wide and proposal.pose.z > parent.pose.z:
            yield proposal._replace(pose=proposal.pose.apply_offset(0, 0, 0.25))


def _propose_on_opposite_wall(request: PlacementRequest, parent: PlacedPiece) -> Iterator[PlacementProposal]:
    for spread_m in (0.1, 0.4, 0.8, 1.2):
        for wall in request.plan.walls:
            if math.cos(wall.start.yaw_rad - parent.pose.yaw_rad) < -0.9:
                yield from request.propose_at_wall(
                    wall, wall.project_pose(parent.pose) + request.rng.uniform(-spread_m, spread_m)
                )


def _propose_on_surface(request: PlacementRequest, parent: PlacedPiece) -> Iterator[PlacementProposal]:
    rule, rng, (width, depth, height) = request.step.at, request.rng, parent.size
    surfaces = [
        surface for surface in parent.support_surfaces if surface.headroom * height > request.asset.size[2]
    ]
    for attempt in range({"middle": 1, "back": 3}.get(rule, 5) if surfaces else 0):
        surface = rng.choice(surfaces) if rule == "upon" else surfaces[0]
        yaw_rad = 0 if attempt % 2 else request.sample_yaw_jitter()
        half_x, half_y = compute_half_extent(request.asset.size, yaw_rad)
        free_x, free_y = (
            (surface.x1 - surface.x0) * width - 2 * half_x,
            (surface.y1 - surface.y0) * depth - 2 * half_y,
        )
        if min(free_x, free_y) < 0:
            continue
        x, y = rng.random(), rng.random()
        if rule == "middle":
            x = y = 0.5
        elif rule == "back":
            x = 0.05 + 0.9 * request.copy_index / (request.copy_count - 1) if request.copy_count > 1 else 0.5
            y = min(1, (rng.uniform(*request.step.gap) + 0.01 + 0.04 * attempt) / max(free_y, 1e-6))
        right_m, forward_m = (
            (surface.x0 - 0.5) * width + half_x + x * free_x,
            (surface.y0 - 0.5) * depth + half_y + y * free_y,
        )
        yield PlacementProposal(
            parent.pose.apply_offset(right_m, forward_m, surface.z * height, yaw_rad), request.asset.size
        )


def _propose_as_part(request: PlacementRequest, parent: PlacedPiece) -> Iterator[PlacementProposal]:
    x0, x1, y0, y1, z0, z1 = request.step.box
    width, depth, height = parent.size
    z0 += max(0, request.rng.uniform(-1, 1)) * request.step.shrink
    low_m = max(z0 * height, -parent.pose.z + 0.02 * (z0 < 0))
    pose = parent.pose.apply_offset((x0 + x1 - 1) / 2 * width, (y0 + y1 - 1) / 2 * depth, low_m)
    yield PlacementProposal(
        pose, ((x1 - x0) * width, (y1 - y0) * depth, min(z1 * height - low_m, request.plan.height_m - pose.z))
    )


def _propose_at_anchor(request: PlacementRequest, parent: PlacedPiece) -> Iterator[PlacementProposal]:
    (x, y, z), (width, depth, height) = request.step.anchor, parent.size
    forward_m = (y - 0.5) * depth + request.asset.size[1] / 2
    yield PlacementProposal(
        parent.pose.apply_offset((x - 0.5) * width, forward_m, z * height), request.asset.size
    )


def _propose_under_parent(request: PlacementRequest, parent: PlacedPiece) -> Iterator[PlacementProposal]:
    for scale in (1, 0.8):
        width, depth, height = request.asset.size
        pose = parent.pose.apply_offset(0, request.rng.uniform(*request.step.gap))
        yield PlacementProposal(pose, (scale * width, scale * depth, height))


_CHILD_RULES: dict[str, Callable[[PlacementRequest, PlacedPiece], Iterator[PlacementProposal]]] = {
    "upon": _propose_on_surface,
    "middle": _propose_on_surface,
    "back": _propose_on_surface,
    "fit": _propose_as_part,
    "attach": _propose_at_anchor,
    "opening": _propose_opening_behind,
    "beside": _propose_beside_parent,
    "front": _propose_in_front,
    "around": _propose_around_parent,
    "over": _propose_above_parent,
    "under": _propose_under_parent,
    "opposite": _propose_on_opposite_wall,
    "ceiling": _propose_on_ceiling,
}
_ROOM_RULES: dict[str, Callable[[PlacementRequest], Iterator[PlacementProposal]]] = {
    "opening": _propose_opening,
    "wall": _propose_against_wall,
    "corner": _propose_in_corner,
    "centre": _propose_near_centre,
    "free": _propose_on_floor,
    "ceiling": _propose_on_ceiling,
}


def propose_placements(request: PlacementRequest, parent: PlacedPiece | None) -> Iterator[PlacementProposal]:
    """Yield the proposals of the rule `request.step.at`, relative to `parent` if there is one."""
    return _CHILD_RULES[request.step.at](request, parent) if parent else _ROOM_RULES[request.step.at](request)
