"""Triangulation of mesh faces, which may be concave and have any number of corners."""

import mapbox_earcut
import numpy as np

from viewsel.jit import kernel
from viewsel.scenes.storey import Model, check_triangle_count

_MAX_FACE_CORNERS = 100_000  # ear clipping takes quadratic time in the worst case


def repeat_per_triangle(face_values: np.ndarray, face_sizes: np.ndarray) -> np.ndarray:
    """Repeat each of the (F,) `face_values` once per triangle of its face in `triangulate_faces`."""
    return np.repeat(face_values, np.maximum(face_sizes - 2, 0))


def compute_triangle_corners(vertices: np.ndarray, corners: np.ndarray, face_sizes: np.ndarray) -> np.ndarray:
    """Return the (T, 3) indices into `corners` of the triangles that `triangulate_faces` produces."""
    corner_indices = np.arange(len(corners))
    if (face_sizes == 3).all():
        return corner_indices.reshape(-1, 3)
    return triangulate_faces(
        vertices.take(corners, axis=0, mode="clip"), corner_indices, face_sizes
    ).triangles


def triangulate_faces(vertices: np.ndarray, corners: np.ndarray, face_sizes: np.ndarray) -> Model:
    """Triangulate faces. `corners` has their concatenated indices into the (V, 3) `vertices`."""
    if face_sizes.max(initial=0) < 3:
        raise ValueError("the file has no faces")
    if face_sizes.max() > _MAX_FACE_CORNERS:
        raise ValueError(f"a face has over {_MAX_FACE_CORNERS:,} corners")
    if face_sizes.min() < 3:  # some exporters write loose edges as faces
        corners, face_sizes = corners[np.repeat(face_sizes >= 3, face_sizes)], face_sizes[face_sizes >= 3]
    # This form also rejects NaN, which an ASCII PLY file can contain. The kernel has no bounds checks.
    if not 0 <= corners.min() <= corners.max() < len(vertices):
        raise ValueError("a face has a vertex index that is out of range")
    check_triangle_count(len(corners) - 2 * len(face_sizes))
    vertices = np.ascontiguousarray(vertices, dtype=np.float64)
    corners, face_sizes = corners.astype(np.int32), face_sizes.astype(np.int32)
    if len(corners) == 3 * len(face_sizes):
        return Model(vertices, corners.reshape(-1, 3))
    triangles, concave = _triangulate_fans(vertices, corners, face_sizes)
    model = Model(vertices, triangles)
    for first_corner, first_triangle, size, normal_axis in concave.tolist():
        ring = corners[first_corner : first_corner + size]
        projected = vertices[ring[:, None], [normal_axis - 2, normal_axis - 1]]
        ears = ring[mapbox_earcut.triangulate_float64(projected, np.array([size], np.uint32))].reshape(-1, 3)
        # Collinear corners yield fewer triangles.
        triangles[first_triangle : first_triangle + size - 2] = ring[0]
        triangles[first_triangle : first_triangle + len(ears)] = ears
    return model


@kernel
def _triangulate_fans(
    vertices: np.ndarray, corners: np.ndarray, face_sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the fan triangulation of all faces, and an (N, 4) table of the faces whose fan overlaps itself.

    Its columns are the first corner, the first triangle, the corner count and the normal's dominant axis.
    """
    triangles = np.empty((len(corners) - 2 * len(face_sizes), 3), np.int32)
    concave = np.empty((len(face_sizes), 4), np.int32)
    concave_count = first_corner = first_triangle = 0
    for size in face_sizes:
        origin = corners[first_corner]
        for step in range(size - 2):
            triangles[first_triangle + step, 0] = origin
            triangles[first_triangle + step, 1] = corners[first_corner + step + 1]
            triangles[first_triangle + step, 2] = corners[first_corner + step + 2]
        normal_axis, net_area, total_area = 0, 0.0, 0.0
        for axis in range(3 if size > 3 else 0):
            i, j = (axis + 1) % 3, (axis + 2) % 3
            signed = unsigned = 0.0
            for triangle in range(first_triangle, first_triangle + size - 2):
                b, c = triangles[triangle, 1], triangles[triangle, 2]
                area = (vertices[b, i] - vertices[origin, i]) * (vertices[c, j] - vertices[origin, j])
                area -= (vertices[b, j] - vertices[origin, j]) * (vertices[c, i] - vertices[origin, i])
                signed, unsigned = signed + area, unsigned + abs(area)
            if abs(signed) > net_area:
                normal_axis, net_area, total_area = axis, abs(signed), unsigned
        if total_area > 1.001 * net_area:
            concave[concave_count, 0], concave[concave_count, 1] = first_corner, first_triangle
            concave[concave_count, 2], concave[concave_count, 3] = size, normal_axis
            concave_count += 1
        first_corner, first_triangle = first_corner + size, first_triangle + size - 2
    return triangles, concave[:concave_count]
