"""The proposer of `traj`: cameras along the longest free path of a room, facing its furniture."""

import dataclasses
from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat

from viewsel.candidates.parts import Proposals, Sampler, SearchTarget, create_fixed_sampler
from viewsel.candidates.standing import EYE_HEIGHT_M, apply_override, make_room_poses
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.scenes.height_maps import Grid, compute_height_map
from viewsel.scenes.storey import Room
from viewsel.serialization import register_type
from viewsel.settings import settings

_MIN_OBSTACLE_HEIGHT_M, _MAX_OBSTACLE_HEIGHT_M = 0.15, 1.8
_POSE_COUNT = 500


@register_type("walk_proposer")
@settings
class WalkProposer:
    follows_pose: ClassVar[bool] = True
    step_m: PositiveFloat = 0.1
    clearance_m: PositiveFloat = 0.2

    def sampler(
        self, world: PreparedStorey, room: Room, target: SearchTarget, rng: np.random.Generator
    ) -> Sampler:
        from scipy import ndimage

        members = [world.storey.instances[member] for member in room.members]
        grid = Grid.from_bounds(room.floor.bounds, self.step_m, self.step_m)
        z_range = room.floor_z_m + _MIN_OBSTACLE_HEIGHT_M, room.floor_z_m + _MAX_OBSTACLE_HEIGHT_M
        blocked = (compute_height_map(members, grid, z_range).instance > 0) | ~grid.rasterise_area(room.floor)
        regions, region_count = ndimage.label(
            ndimage.distance_transform_edt(~blocked) * grid.cell_m > self.clearance_m
        )
        if not region_count:
            return create_fixed_sampler(Proposals.from_sample(np.empty((0, 4, 4))))
        path = _find_longest_path(regions == 1 + np.bincount(regions.ravel())[1:].argmax(), rng)
        path_offsets = rng.uniform(0, len(path) - 1, _POSE_COUNT)
        cells = np.column_stack([np.interp(path_offsets, np.arange(len(path)), axis) for axis in path.T])
        positions_m, overrides = grid.low_m + (cells + 0.5) * grid.cell_m, target.holds.overrides
        height_m = apply_override(np.full(_POSE_COUNT, EYE_HEIGHT_M), overrides.height_m, rng)
        objects = [instance for instance in members if not instance.shell] or members
        triangle_counts = [len(instance.model.triangles) for instance in objects]
        look_at = np.average(
            [instance.world_bounds.mean(axis=0) for instance in objects], axis=0, weights=triangle_counts
        )
        x, y, z = (look_at - np.column_stack([positions_m, room.floor_z_m + height_m])).T
        yaw_rad, tilt_deg = np.arctan2(y, x), np.degrees(np.arctan2(-z, np.hypot(x, y)))
        angle_overrides = dataclasses.replace(overrides, height_m=None)  # `tilt_deg` depends on `height_m`
        poses = make_room_poses(room, positions_m, height_m, yaw_rad, tilt_deg, angle_overrides, rng)
        return create_fixed_sampler(Proposals.from_sample(poses))


def _find_longest_path(free: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the (P, 2) cells of an approximately longest shortest path through the `free` mask.

    It starts at the cell farthest from a random cell, and ends at the cell farthest from that start.
    """
    from scipy.sparse.csgraph import dijkstra
    from scipy.spatial import KDTree

    cells = np.argwhere(free)
    tree = KDTree(cells)
    graph = tree.sparse_distance_matrix(tree, 1.5, output_type="coo_matrix").tocsr()
    start = dijkstra(graph, indices=rng.integers(len(cells))).argmax()
    distances, predecessors = dijkstra(graph, indices=start, return_predecessors=True)
    path = [distances.argmax()]
    while path[-1] != start:
        path.append(predecessors[path[-1]])
    return cells[path]
