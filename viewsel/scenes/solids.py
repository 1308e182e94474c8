"""Meshes of simple solids, for geometry that scene files describe only by dimensions."""

import itertools

import mapbox_earcut
import numpy as np
import shapely

from viewsel.scenes.storey import Model

_CUBE_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
_CUBE_QUADS = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
_CUBE_TRIANGLES = _CUBE_QUADS[:, [0, 1, 2, 0, 2, 3]].reshape(12, 3)


def boxes(bounds: np.ndarray) -> Model:
    """Return one model of B axis-aligned boxes. Each row of the (B, 6) `bounds` is a min and a max corner."""
    corners = np.asarray(bounds, dtype=np.float64).reshape(-1, 2, 3)
    triangles = _CUBE_TRIANGLES + 8 * np.arange(len(corners))[:, None, None]
    vertices = np.where(_CUBE_CORNERS, corners[:, 1:], corners[:, :1])
    return Model(vertices.reshape(-1, 3), triangles.reshape(-1, 3).astype(np.int32))


UNIT_CUBE = boxes(np.array([0, 0, 0, 1, 1, 1]))


def extrude_polygons(
    area: shapely.Geometry, with_bottom: bool = True, with_top: bool = True, with_sides: bool = True
) -> Model | None:
    """Extrude the xy polygons of `area` from z = 0 to z = 1. Return None if no faces result."""
    vertices, triangles, vertex_offset = [], [], 0
    for polygon in shapely.get_parts(area):
        if polygon.area < 1e-8:
            continue
        rings = [shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(polygon)]
        points, ring_ends = np.concatenate(rings), np.cumsum([len(ring) for ring in rings])
        cap = (
            mapbox_earcut.triangulate_float64(points, ring_ends.astype(np.uint32)).reshape(-1, 3).astype(int)
        )
        point_count = len(points)
        current, following = np.arange(point_count), np.arange(point_count) + 1
        following[ring_ends - 1] = [0, *ring_ends[:-1]]
        side_faces = np.column_stack(
            [
                current,
                following,
                following + point_count,
                current,
                following + point_count,
                current + point_count,
            ]
        ).reshape(-1, 3)
        triangles += [
            faces + vertex_offset
            for faces, included in (
                (cap, with_bottom),
                (cap + point_count, with_top),
                (side_faces, with_sides),
            )
            if included
        ]
        vertices += [np.column_stack([points, np.full(point_count, z)]) for z in (0.0, 1.0)]
        vertex_offset += 2 * point_count
    if not triangles:
        return None
    used_vertices, indices = np.unique(np.concatenate(triangles), return_inverse=True)
    return Model(np.concatenate(vertices)[used_vertices], indices.reshape(-1, 3).astype(np.int32))
