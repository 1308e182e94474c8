"""Placement rules that fill a wall, a floor or a set of shelves with as many pieces as fit."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random

from viewsel.scenes.builtin.assets import AssetVariant
from viewsel.scenes.builtin.floor_plan import SKIRTING_THICKNESS_M, FloorPlan, FloorPose
from viewsel.scenes.builtin.placement_rules import PlacedPiece, PlacementProposal
from viewsel.scenes.builtin.specs import PieceSpec, PlacementStep

_MIN_WIDTH_FRACTION = 0.4  # of a piece's sampled width, for it to be squeezed into a free span
_MIN_SHELF_SCALE = 0.6  # a piece that needs to shrink more than this to fit a shelf is skipped
_SHELF_HEADROOM_M = 0.015
_SHELF_RETRY_STEP_M = 0.03  # the space that stays empty when a piece does not fit

type Placement = tuple[PieceSpec, AssetVariant, PlacementProposal]


@dataclass(frozen=True)
class FillRequest:
    plan: FloorPlan
    rng: Random
    step: PlacementStep
    parent: PlacedPiece | None
    sample_piece: Callable[[], tuple[PieceSpec, AssetVariant]]


def _fill_wall(request: FillRequest) -> Iterator[Placement]:
    """Yield pieces that are stretched to fill the free spans of the parent's wall, or of a random one."""
    plan, rng = request.plan, request.rng
    if not (wall := request.parent.wall if request.parent else plan.sample_wall(rng)):
        return
    _, first = request.sample_piece()
    (width, depth, height), lift_m = first.size, first.lift_m
    height, back_m = min(height, plan.height_m - lift_m), SKIRTING_THICKNESS_M * (lift_m < 0.1)
    for start, end in plan.find_free_spans(wall, back_m + depth, lift_m, lift_m + height):
        if end - start < _MIN_WIDTH_FRACTION * width:
            continue
        count = max(1, round((end - start) / width))
        pitch_m = (end - start) / count
        for index in range(count):
            if rng.random() < request.step.density:
                pose = wall.start.apply_offset(start + (index + 0.5) * pitch_m, back_m + depth / 2, lift_m)
                yield *request.sample_piece(), PlacementProposal(pose, (pitch_m, depth, height), wall)


def _fill_floor(request: FillRequest) -> Iterator[Placement]:
    """Yield pieces in rows along the room's longer side, with aisles between the rows and around them."""
    plan, rng, step = request.plan, request.rng, request.step
    piece, first = request.sample_piece()
    (width, depth, _), (gap_m, aisle_m) = first.size, step.gap
    centre = FloorPose(
        plan.size_m[0] / 2, plan.size_m[1] / 2, 0, (plan.size_m[1] > plan.size_m[0]) * math.pi / 2
    )
    pitches = width + gap_m, depth * (1 + step.paired) + aisle_m
    counts = [
        max(1, int((length_m - 2 * step.margin + spacing_m) / pitch_m))
        for length_m, spacing_m, pitch_m in zip(sorted(plan.size_m)[::-1], step.gap, pitches, strict=True)
    ]
    for row in range(counts[1]):
        for column in range(counts[0]):
            cell = centre.apply_offset(
                (column - (counts[0] - 1) / 2) * pitches[0], (row - (counts[1] - 1) / 2) * pitches[1]
            )
            for side in range(1 + step.paired):
                if rng.random() < step.density:
                    piece, asset = request.sample_piece()
                    size = (width, depth, asset.size[2]) if step.paired else asset.size
                    yaw_rad = side * math.pi + math.radians(rng.uniform(-1, 1) * piece.askew) * (gap_m > 0)
                    z = plan.height_m - size[2] if piece.overhead else 0
                    pose = cell.apply_offset(0, (0.5 - side) * depth * step.paired, z, yaw_rad)
                    yield piece, asset, PlacementProposal(pose, size)


def _fill_shelves(request: FillRequest) -> Iterator[Placement]:
    """Yield pieces side by side on each support surface of the parent, scaled down if that makes them fit."""
    parent, rng = request.parent, request.rng
    assert parent, "the rule `fill` needs a parent"
    parent_width, parent_depth, parent_height = parent.size
    for surface in parent.support_surfaces:
        x, end = (surface.x0 - 0.5) * parent_width, (surface.x1 - 0.5) * parent_width
        max_depth = (surface.y1 - surface.y0) * parent_depth
        max_height = surface.headroom * parent_height - _SHELF_HEADROOM_M
        while (x := x + rng.uniform(*request.step.gap)) < end - 0.08:
            piece, asset = request.sample_piece()
            width, depth, height = asset.size
            scale = min(1, max_height / height, max_depth / depth, 1 if piece.stretch else (end - x) / width)
            width, depth, height = min(width * scale, end - x), depth * scale, height * scale
            if scale < _MIN_SHELF_SCALE or width < _MIN_WIDTH_FRACTION * asset.size[0]:
                x += _SHELF_RETRY_STEP_M
                continue
            if rng.random() < request.step.density:
                y = (surface.y1 - 0.5) * parent_depth - depth / 2 - 0.3 * rng.random() * (max_depth - depth)
                pose = parent.pose.apply_offset(x + width / 2, y, surface.z * parent_height)
                yield piece, asset, PlacementProposal(pose, (width, depth, height))
            x += width


REPEATED_RULES: dict[str, Callable[[FillRequest], Iterator[Placement]]] = {
    "along": _fill_wall,
    "grid": _fill_floor,
    "fill": _fill_shelves,
}
