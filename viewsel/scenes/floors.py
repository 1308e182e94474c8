"""Floor polygons: footprints of meshes, point sampling, overlap resolution and wall counting."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import shapely

from viewsel.scenes.storey import Instance, Room

_SLIVER_RADIUS_M = 0.1  # after an overlap is subtracted, strips narrower than twice this are removed
_MAX_WALL_DISTANCE_M = 0.25  # between the midpoint of a side and a wall that counts for it
_MIN_SIDE_LENGTH_M = 0.3
_GAP_TOLERANCE_M = 1e-3  # closes gaps between triangles that result from rounding


def compute_footprint(triangles_m: np.ndarray) -> shapely.Geometry:
    """Return the projection of (T, 3, 3) world triangles onto the xy plane."""
    corners = (triangles_m[..., 0] + 1j * triangles_m[..., 1]).round(4)
    corners = np.unique(np.sort(corners), axis=0)  # a slab's top and bottom project to duplicates
    polygons = shapely.polygons(np.stack([corners.real, corners.imag], axis=-1))
    area = shapely.union_all(polygons[shapely.area(polygons) > 1e-8])
    return area.buffer(_GAP_TOLERANCE_M, join_style="mitre").buffer(-_GAP_TOLERANCE_M, join_style="mitre")


def sample_floor_points(room: Room, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return (count, 2) points sampled uniformly on the floor of `room`.

    This uses rejection sampling with a limited number of draws, so some points may lie outside a floor that
    covers very little of its bounding box.
    """
    low, high = np.reshape(room.floor.bounds, (2, 2))
    oversampling = min(1.5 * np.prod(high - low) / room.floor.area, 50)
    points = rng.uniform(low, high, (int(count * oversampling) + 8, 2))
    return points[np.argsort(~shapely.contains_xy(room.floor, points), kind="stable")[:count]]


def resolve_overlaps(rooms: Sequence[Room]) -> tuple[Room, ...]:
    """Return one storey's `rooms` with each overlap assigned to the smaller floor, or the first if equal."""
    rank = {room: (room.floor.area, index) for index, room in enumerate(rooms)}
    resolved = []
    for room in rooms:
        smaller_floors = [other.floor for other in rooms if rank[other] < rank[room]]
        floor = room.floor.difference(shapely.union_all(smaller_floors))
        if floor.area < room.floor.area:
            floor = floor.buffer(-_SLIVER_RADIUS_M, join_style="mitre").buffer(
                _SLIVER_RADIUS_M, join_style="mitre"
            )
        resolved.append(dataclasses.replace(room, floor=floor))
    return tuple(resolved)


def is_spanning_floor(instance: Instance, floor: shapely.Geometry) -> bool:
    """Return whether the bounding box of `instance` covers over 90% of `floor` in both x and y.

    Cameras may be placed within the bounds of such an object, for example a cornice.
    """
    if floor.is_empty:
        return False
    low, high = np.reshape(floor.bounds, (2, 2))
    overlap = np.minimum(instance.world_bounds[1, :2], high) - np.maximum(instance.world_bounds[0, :2], low)
    return bool((overlap > 0.9 * (high - low)).all())


def count_walls(floor: shapely.Geometry, instances: Sequence[Instance]) -> int:
    """Count the straight sides of `floor` that have a wall, which may belong to an adjacent room."""
    walls = [
        instance.compute_world_triangles()
        for instance in instances
        if instance.shell and instance.nyu40_class == "wall"
    ]
    if not walls:
        return 0
    loops = np.concatenate(walls)[:, [0, 1, 2, 0], :2].reshape(-1, 2)
    offsets = np.arange(0, len(loops) + 1, 4), np.array([0, len(loops) // 4])
    [wall_edges] = shapely.from_ragged_array(shapely.GeometryType.MULTILINESTRING, loops, offsets)
    wall_count = 0
    for ring in shapely.get_exterior_ring(shapely.get_parts(floor.simplify(_SLIVER_RADIUS_M))):
        corners = shapely.get_coordinates(ring)
        is_long_enough = np.linalg.norm(np.diff(corners, axis=0), axis=1) >= _MIN_SIDE_LENGTH_M
        midpoints = shapely.points((corners[:-1] + corners[1:])[is_long_enough] / 2)
        wall_count += int(np.sum(shapely.distance(midpoints, wall_edges) <= _MAX_WALL_DISTANCE_M))
    return wall_count
