"""The paper's proposer (Algorithm 1, lines 2 to 21): positions where the examples' depths are likely."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import shapely
from pydantic import PositiveFloat, PositiveInt

from viewsel.camera import compute_view_directions, make_poses
from viewsel.candidates.likelihood import compute_mean_density
from viewsel.candidates.parts import Sampler, SearchTarget
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.scenes.storey import Room
from viewsel.serialization import register_type
from viewsel.settings import settings

MIN_VOXELS, MAX_VOXELS = 1_000, 10_000
_RAYS_PER_BATCH = 50_000


@dataclass(frozen=True)
class Voxels:
    low_m: np.ndarray  # (V, 3) each voxel's low corner
    size_m: np.ndarray  # (3,)

    def sample_points(
        self, indices: np.ndarray, rng: np.random.Generator, points_per_voxel: int = 1
    ) -> np.ndarray:
        """Return (N * points_per_voxel, 3) uniform random points in the voxels with these (N,) `indices`."""
        offsets = (
            rng.random((3, len(indices), points_per_voxel), dtype=np.float32) * self.size_m[:, None, None]
        )
        return (self.low_m[indices].T[..., None] + offsets).reshape(3, -1).T


def voxelise_room(room: Room, side_m: float) -> Voxels:
    """Return voxels above the floor. `side_m` is adjusted to keep their count within the paper's range."""
    x_low, y_low, x_high, y_high = room.floor.bounds
    low = np.array([x_low, y_low, room.floor_z_m])
    extent = np.array([x_high, y_high, room.ceiling_z_m]) - low
    volume = room.floor.area * extent[2]
    side_m = float(np.clip(side_m, np.cbrt(volume / MAX_VOXELS), np.cbrt(volume / MIN_VOXELS)))
    for _ in range(100):
        shape = np.maximum(np.rint(extent / side_m), 1).astype(int)
        size = extent / shape
        columns = low[:2] + np.indices(shape[:2]).reshape(2, -1).T * size[:2]
        columns = columns[shapely.contains_xy(room.floor, columns + size[:2] / 2)]
        count = len(columns) * shape[2]
        if MIN_VOXELS <= count <= MAX_VOXELS:
            break
        side_m *= 0.98 if count < MIN_VOXELS else 1.02
    heights = np.tile(low[2] + np.arange(shape[2]) * size[2], len(columns))
    return Voxels(np.column_stack([np.repeat(columns, shape[2], axis=0), heights]), size)


@register_type("voxel_proposer")
@settings
class VoxelProposer:
    follows_examples: ClassVar[bool] = True
    voxel_m: PositiveFloat = 0.4
    rays_per_voxel: PositiveInt = 200

    def sampler(
        self, world: PreparedStorey, room: Room, target: SearchTarget, rng: np.random.Generator
    ) -> Sampler:
        voxels = voxelise_room(room, self.voxel_m)
        weights = (
            self.compute_voxel_weights(voxels, world, target, rng)
            if target.prior.counts.any()
            else np.zeros(len(voxels.low_m))
        )
        distribution = target.holds
        probabilities = weights / weights.sum() if weights.any() else None

        def sample_poses(count: int) -> np.ndarray:
            eyes = voxels.sample_points(rng.choice(len(weights), count, p=probabilities), rng)
            tilt, roll = distribution.sample_angles(count, rng)
            if distribution.inferred or distribution.overrides.height_m:
                eyes[:, 2] = (
                    room.floor_z_m + distribution.sample(count, rng, room.ceiling_z_m - room.floor_z_m)[0]
                )
            return make_poses(eyes, rng.uniform(0, 2 * np.pi, count), tilt.astype(float), roll.astype(float))

        return sample_poses

    def compute_voxel_weights(
        self, voxels: Voxels, world: PreparedStorey, target: SearchTarget, rng: np.random.Generator
    ) -> np.ndarray:
        """Return (V,) weights: the weighted sum over classes of the mean likelihood of ray hit distances."""
        voxel_count, rays_per_voxel = len(voxels.low_m), self.rays_per_voxel
        batches = np.array_split(
            np.arange(voxel_count), min(voxel_count, -(-voxel_count * rays_per_voxel // _RAYS_PER_BATCH))
        )
        weights = []
        for batch in batches:
            count = len(batch) * rays_per_voxel
            yaw = rng.random(count, dtype=np.float32) * np.float32(2 * np.pi)
            rays = np.empty((count, 6), dtype=np.float32)
            rays[:, :3] = voxels.sample_points(batch, rng, rays_per_voxel)
            rays[:, 3:] = compute_view_directions(yaw, target.holds.sample_angles(count, rng)[0])
            distance_m, instance = world.rough_rays.cast_rays(rays.reshape(len(batch), 1, rays_per_voxel, 6))
            means = compute_mean_density(
                instance, distance_m, world.labels, target.prior.depth_density, target.prior.max_depth_m
            )
            weights.append((means * target.class_weights).sum(axis=1))
        return np.concatenate(weights)
