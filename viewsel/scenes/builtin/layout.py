"""Furniture layout: each piece of a step is placed at the first valid proposal of the step's rule."""

import math
from collections.abc import Mapping, Sequence
from random import Random

from viewsel.scenes.builtin.assets import AssetSampler, AssetVariant, CatalogueMatches
from viewsel.scenes.builtin.floor_plan import WALL_THICKNESS_M, BoundingBox, FloorPlan, FloorPose
from viewsel.scenes.builtin.neighbours import Neighbour, plan_neighbour
from viewsel.scenes.builtin.placement_rules import (
    PlacedPiece,
    PlacementProposal,
    PlacementRequest,
    propose_placements,
)
from viewsel.scenes.builtin.repeated_rules import REPEATED_RULES, FillRequest
from viewsel.scenes.builtin.specs import PieceSpec, PlacementStep, RoomType, load_piece_specs, load_room_types

_OPTIONAL_ATTEMPTS, _REQUIRED_ATTEMPTS = 2, 5  # asset variants to try for one piece
_MAX_CLEARANCE_HEIGHT_M = 1.9  # the clearance in front of a piece is no taller than a standing person
_MAX_WINDOW_OCCLUSION_M = 0.3  # furniture may extend this far above a window sill
_ON_PARENT_RULES = frozenset(("upon", "middle", "back", "fill", "fit", "attach"))
_CLUTTER_RULES = frozenset(("upon", "fill", "free"))  # skipped in neighbouring rooms, to save time


class RoomLayout:
    """A random floor plan, the pieces placed in it so far, and the rooms behind its open doors.

    `size_scale` multiplies the floor's side lengths. `class_factors`, keyed by NYU40 class, multiplies the
    expected number of that class's optional pieces. `plan` is given only for a neighbouring room.
    """

    def __init__(
        self,
        room_type: RoomType,
        rng: Random,
        catalogue: CatalogueMatches,
        size_scale: float = 1,
        class_factors: Mapping[str, float] | None = None,
        plan: FloorPlan | None = None,
    ) -> None:
        self.room_type, self.plan = room_type, plan or FloorPlan(room_type, rng, size_scale)
        self.asset_sampler = AssetSampler(rng, catalogue)
        shell_palettes = room_type.floor, room_type.ceiling, room_type.walls, room_type.dado, "trim"
        self.shell_colours = {name: self.asset_sampler.sample_colour(name) for name in shell_palettes}
        self.placed_pieces: list[PlacedPiece] = []
        self.neighbours: list[tuple[FloorPose, RoomLayout]] = []  # each with the origin of its floor plan
        self._rng, self._class_factors, self._is_neighbour = rng, class_factors or {}, plan is not None
        self._planned_neighbours: list[Neighbour] = []

    def run_steps(self, steps: Sequence[PlacementStep]) -> bool:
        """Furnish the room with `steps`, then its neighbours. Return False if a required piece fails."""
        if not self._run_steps(steps, None):
            return False
        for neighbour in self._planned_neighbours:
            layout = RoomLayout(neighbour.room_type, self._rng, {}, 1, self._class_factors, neighbour.plan)
            layout.run_steps(neighbour.room_type.steps)
            self.neighbours.append((neighbour.origin, layout))
        return True

    def _run_steps(self, steps: Sequence[PlacementStep], parent: PlacedPiece | None) -> bool:
        for step in steps:
            if self._is_neighbour and step.at in _CLUTTER_RULES:
                continue
            parents = [p for p in self.placed_pieces if p.piece.name in step.of][:1] if step.of else [parent]
            for step_parent in parents:
                if not self._run_step(step, step_parent) and step.must and not self._is_neighbour:
                    return False
        return True

    def _run_step(self, step: PlacementStep, parent: PlacedPiece | None) -> bool:
        """Place the pieces of `step` and their children. Return whether all required ones fit."""
        rng, specs = self._rng, load_piece_specs()
        pieces, weights, mean_factor = [specs[name] for name in step.put], None, 1.0
        if self._class_factors:
            weights = [max(self._class_factors.get(piece.class_name, 1), 1e-6) for piece in pieces]
            mean_factor = sum(weights) / len(weights)
        copy_count = self._sample_count(step, mean_factor)

        def sample_piece() -> tuple[PieceSpec, AssetVariant]:
            [piece] = rng.choices(pieces, weights)
            return piece, self.asset_sampler.sample_variant(piece, copy_count)

        is_complete = True
        for copy_index in range(copy_count):
            if step.at in REPEATED_RULES:
                request = FillRequest(self.plan, rng, step, parent, sample_piece)
                # Place a whole row before any child, which would otherwise take the space of the next piece.
                row = [self._try_proposal(step, *entry, parent) for entry in REPEATED_RULES[step.at](request)]
                for placed in filter(None, row):
                    self._run_steps(placed.piece.brings, placed)
                continue
            for _ in range(_REQUIRED_ATTEMPTS if step.must else _OPTIONAL_ATTEMPTS):
                if single := self.place_piece(step, *sample_piece(), parent, copy_index, copy_count):
                    is_complete &= self._run_steps(single.piece.brings, single)
                    break
            else:
                is_complete = False
        return is_complete

    def _sample_count(self, step: PlacementStep, class_factor: float) -> int:
        """Return the number of pieces that one run of `step` places.

        `class_factor` scales `step.p`, and any excess over 1 scales the count. It does not affect a step that
        always places a fixed number of pieces.
        """
        is_optional = not step.must and (step.p < 1 or step.n[0] < step.n[1])
        rate = step.p * (class_factor if is_optional else 1)
        if self._rng.random() >= rate:
            return 0
        return math.floor(self._rng.randint(*step.n) * max(rate, 1) + self._rng.random())

    def place_piece(
        self,
        step: PlacementStep,
        piece: PieceSpec,
        asset: AssetVariant,
        parent: PlacedPiece | None,
        copy_index: int = 0,
        copy_count: int = 1,
    ) -> PlacedPiece | None:
        """Place `piece` at the first valid proposal of the rule `step.at`. Return None if there is none."""
        if piece.passage and self._is_neighbour:
            return None
        request = PlacementRequest(self.plan, self._rng, step, piece, asset, copy_index, copy_count)
        for proposal in propose_placements(request, parent):
            if placed := self._try_proposal(step, piece, asset, proposal, parent):
                return placed
        return None

    def _try_proposal(
        self,
        step: PlacementStep,
        piece: PieceSpec,
        asset: AssetVariant,
        proposal: PlacementProposal,
        parent: PlacedPiece | None,
    ) -> PlacedPiece | None:
        """Add `piece` at `proposal` and return it, or return None if the proposal is invalid."""
        ancestors = (*parent.ancestors, parent) if parent else ()
        supports = (*parent.supports, parent) if parent and step.at in _ON_PARENT_RULES else ()
        # A seat at a negative distance is pushed under its table, and so is a person on that seat.
        overlapped = ancestors if step.at == "attach" or step.gap[0] < 0 else supports
        box = proposal.pose.compute_box(proposal.size)
        is_in_wall = step.at == "opening" or (step.at == "attach" and parent and parent.is_opening)
        if not (is_in_wall or self.plan.fits_piece(box)):
            return None
        if piece.underlay:
            is_valid, clearance = self.plan.is_bare_floor(box), None
        else:
            is_valid = self.plan.is_empty(box, overlapped) and not self._is_reserved(
                step, box, ancestors, supports
            )
            clearance = _compute_clearance(step, piece, proposal) if is_valid else None
        if (
            not is_valid
            or (clearance and not self.plan.is_walkable(clearance, supports))
            or (step.at == "centre" and not self._has_margin(box, self._rng.uniform(*step.gap)))
            or (piece.passage and not self._add_neighbour(proposal))
        ):
            return None
        placed = PlacedPiece(piece, asset, *proposal, ancestors, supports, step.at == "opening")
        self.plan.add_obstacle(placed, box, clearance, piece.underlay)
        self._record_piece(step, placed, box)
        return placed

    def _is_reserved(
        self,
        step: PlacementStep,
        box: BoundingBox,
        ancestors: Sequence[PlacedPiece],
        supports: Sequence[PlacedPiece],
    ) -> bool:
        """Return whether `box` blocks a clearance that applies to `step`.

        A part of a piece ignores all clearances. A child ignores those of its ancestors, unless it stands
        beside its parent. All other clearances apply, so that a child does not hide a window.
        """
        ignored = supports if step.at == "beside" else ancestors
        return step.at not in ("fit", "attach") and self.plan.is_reserved(box, ignored)

    def _has_margin(self, box: BoundingBox, margin_m: float) -> bool:
        x0, y0, _, x1, y1, _ = box
        return self.plan.is_walkable((x0 - margin_m, y0 - margin_m, 0, x1 + margin_m, y1 + margin_m, 1), ())

    def _add_neighbour(self, doorway: PlacementProposal) -> bool:
        """Plan a room behind `doorway`. Return False if none fits."""
        (x, y), thickness = self.plan.size_m, WALL_THICKNESS_M
        occupied = [(-thickness, -thickness, 0, x + thickness, y + thickness, self.plan.height_m)]
        neighbour = plan_neighbour(
            [load_room_types()[name] for name in self.room_type.neighbours],
            doorway.pose,
            doorway.size,
            [*occupied, *(other.box for other in self._planned_neighbours)],
            self._rng,
        )
        if neighbour:
            self._planned_neighbours.append(neighbour)
        return neighbour is not None

    def _record_piece(self, step: PlacementStep, placed: PlacedPiece, box: BoundingBox) -> None:
        self.asset_sampler.record_placement(placed.piece, placed.asset)
        self.placed_pieces.append(placed)
        if placed.wall and step.at in ("opening", "beside"):
            along_m, half_width = placed.wall.project_pose(placed.pose), placed.size[0] / 2
            if step.at == "opening":
                placed.wall.openings.append((along_m - half_width, along_m + half_width, box[2], box[5]))
            else:
                offset = along_m - placed.wall.project_pose(placed.ancestors[-1].pose)
                placed.ancestors[-1].row_extent_m[1 if offset > 0 else -1] = abs(offset) + half_width


def _compute_clearance(
    step: PlacementStep, piece: PieceSpec, proposal: PlacementProposal
) -> BoundingBox | None:
    """Return the box in front of `piece` that must stay empty, or None if `piece.clear` is 0."""
    if not piece.clear:
        return None
    (width, depth, height), pose = proposal.size, proposal.pose
    if step.at == "opening":
        forward_m, up_m = WALL_THICKNESS_M / 2, _MAX_WINDOW_OCCLUSION_M if pose.z else 0
        return pose.apply_offset(0, forward_m + piece.clear / 2, up_m).compute_box(
            (width, piece.clear, height - up_m)
        )
    # Inset the box by 4 cm at the back and 3 cm at each side, for the overhang of an adjacent worktop.
    size = width - 0.06, piece.clear - 0.04, min(max(height, 1), _MAX_CLEARANCE_HEIGHT_M)
    return pose.apply_offset(0, depth / 2 + 0.04 + size[1] / 2).compute_box(size)
