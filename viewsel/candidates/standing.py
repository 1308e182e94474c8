"""Proposers that position cameras independently of what the cameras see."""

import math
from typing import ClassVar

import numpy as np
import shapely
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from viewsel.camera import make_poses
from viewsel.candidates.parts import Proposals, Sampler, SearchTarget, create_fixed_sampler
from viewsel.prior.pose_distribution import Pose
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.scenes.floors import sample_floor_points
from viewsel.scenes.storey import Room
from viewsel.serialization import register_type
from viewsel.settings import Range, settings

EYE_HEIGHT_M = 1.55
SCN2CAM_TILT_DEG = math.degrees(math.atan(0.2))
_MAX_GRID_POSITIONS = 20_000


def apply_override(values: np.ndarray, override: Range | None, rng: np.random.Generator) -> np.ndarray:
    """Return the (N,) `values`, or N uniform samples of the range `override` if it is set."""
    return rng.uniform(override[0], override[1], len(values)) if override else values


def make_room_poses(
    room: Room,
    positions_m: np.ndarray,
    height_m: np.ndarray,
    yaw_rad: np.ndarray,
    tilt_deg: np.ndarray,
    overrides: Pose,
    rng: np.random.Generator,
    roll_deg: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Return (N, 4, 4) poses at (N, 2) `positions_m` and (N,) `height_m` above the floor.

    The ranges in `overrides` replace `height_m`, `tilt_deg` and `roll_deg`.
    """
    eyes = np.column_stack([positions_m, room.floor_z_m + apply_override(height_m, overrides.height_m, rng)])
    tilt_deg = apply_override(tilt_deg, overrides.tilt_deg, rng)
    roll_deg = apply_override(np.broadcast_to(roll_deg, len(eyes)), overrides.roll_deg, rng)
    return make_poses(eyes, yaw_rad, np.radians(tilt_deg), np.radians(roll_deg))


def get_object_bounds(world: PreparedStorey, room: Room) -> np.ndarray:
    """Return the (M, 2, 3) bounding boxes of the room's objects, in world axes."""
    instances = [world.storey.instances[member] for member in room.members]
    return np.array([instance.world_bounds for instance in instances if not instance.shell]).reshape(-1, 2, 3)


@register_type("random_proposer")
@settings
class RandomProposer:
    """Samples uniform positions above the floor and outside the objects' bounding boxes, with uniform yaw."""

    follows_pose: ClassVar[bool] = True
    height_m: Range | None = None  # None: see `follows_examples`
    tilt_deg: Range | None = None  # directions are uniform on this zone of the sphere; None: likewise
    # True: the examples' heights, tilts and rolls. False: from floor to ceiling, any tilt and no roll.
    follows_examples: bool = False

    def sampler(
        self, world: PreparedStorey, room: Room, target: SearchTarget, rng: np.random.Generator
    ) -> Sampler:
        boxes, ceiling_m = get_object_bounds(world, room), room.ceiling_z_m - room.floor_z_m
        min_height_m, max_height_m = self.height_m or (0, ceiling_m)
        min_sine, max_sine = np.sin(np.radians(self.tilt_deg or (-90, 90))).tolist()

        def sample_poses(count: int) -> np.ndarray:
            count *= 2
            tilt_deg = np.degrees(np.arcsin(rng.uniform(min_sine, max_sine, count)))
            positions_m = sample_floor_points(room, count, rng)
            height_m = rng.uniform(min_height_m, max_height_m, count)
            yaw_rad, roll_deg = rng.uniform(0, math.tau, count), np.zeros(count)
            if self.follows_examples:
                example_height_m, example_tilt_rad, roll_rad = target.holds.sample(count, rng, ceiling_m)
                height_m = height_m if self.height_m else example_height_m
                tilt_deg = tilt_deg if self.tilt_deg else np.degrees(example_tilt_rad)
                roll_deg = np.degrees(roll_rad)
            poses = make_room_poses(
                room, positions_m, height_m, yaw_rad, tilt_deg, target.holds.overrides, rng, roll_deg
            )
            eyes = poses[:, None, :3, 3]
            inside_box = np.any(np.all((boxes[:, 0] < eyes) & (eyes < boxes[:, 1]), axis=2), axis=1)
            return poses[np.argsort(inside_box, kind="stable")[: count // 2]]

        return sample_poses


@register_type("infinigen_proposer")
@settings
class InfinigenProposer:
    """Samples heights and tilts from the clipped normal distributions of Infinigen's indoor settings."""

    follows_pose: ClassVar[bool] = True

    def sampler(
        self, world: PreparedStorey, room: Room, target: SearchTarget, rng: np.random.Generator
    ) -> Sampler:
        def sample_poses(count: int) -> np.ndarray:
            height_m, tilt_deg = (
                rng.normal(1.5, 0.8, count).clip(0.5, 2.2),
                rng.normal(0, 15, count).clip(-5, 30),
            )
            positions_m, yaw_rad = sample_floor_points(room, count, rng), rng.uniform(0, math.tau, count)
            return make_room_poses(
                room, positions_m, height_m, yaw_rad, tilt_deg, target.holds.overrides, rng
            )

        return sample_poses


@register_type("grid_proposer")
@settings
class GridProposer:
    """Proposes a jittered grid at eye height, with one camera per position and yaw sector (its group)."""

    follows_pose: ClassVar[bool] = True
    step_m: PositiveFloat = 0.25
    sectors: PositiveInt = 6
    height_m: PositiveFloat = EYE_HEIGHT_M
    height_jitter_m: NonNegativeFloat = 0.05
    tilt_deg: float = SCN2CAM_TILT_DEG
    avoid_footprints: bool = True  # exclude positions above or below an object, except rugs

    def sampler(
        self, world: PreparedStorey, room: Room, target: SearchTarget, rng: np.random.Generator
    ) -> Sampler:
        low, high = np.reshape(room.floor.bounds, (2, 2))
        step_m = max(self.step_m, math.sqrt(np.prod(high - low) / _MAX_GRID_POSITIONS))
        cells = np.indices(tuple(((high - low) / step_m).astype(int) + 1)).reshape(2, -1).T
        positions = low + (cells + rng.random(cells.shape)) * step_m
        positions = positions[shapely.contains_xy(room.floor, positions)]
        for box in get_object_bounds(world, room) if self.avoid_footprints else ():
            if box[1, 2] > room.floor_z_m + 0.05:
                positions = positions[~((box[0, :2] < positions) & (positions < box[1, :2])).all(axis=1)]
        position_index, sector = np.divmod(rng.permutation(len(positions) * self.sectors), self.sectors)
        yaw = (sector + rng.random(len(sector))) * math.tau / self.sectors
        height_m = self.height_m + rng.uniform(-1, 1, len(yaw)) * self.height_jitter_m
        tilt_deg = np.full(len(yaw), self.tilt_deg)
        poses = make_room_poses(
            room, positions[position_index], height_m, yaw, tilt_deg, target.holds.overrides, rng
        )
        return create_fixed_sampler(Proposals(poses, sector))
