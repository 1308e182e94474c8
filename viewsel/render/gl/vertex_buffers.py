"""Unindexed vertex buffers for the colour pass, with one draw range per material."""

from dataclasses import dataclass

import cachetools
import numpy as np

from viewsel.jit import kernel
from viewsel.scenes.appearance import Surface
from viewsel.scenes.storey import Model

VERTEX_FORMAT = ("3f 3f 1f 2f 3f", "position", "normal", "dominant_axis", "uv", "tint")
_CREASE_COSINE = 0.77  # edges between faces at more than 40 degrees stay sharp
_MAX_ADJACENT_FACES = 64  # a vertex with more adjacent faces is not smoothed
_MIN_CACHED_TRIANGLES = 300  # smaller models are mostly walls and floors, which no other room reuses
_CACHE_BYTES = 96 * 2**20


@dataclass(frozen=True)
class VertexBuffers:
    values: np.ndarray  # (T, 3, 12) float32 in VERTEX_FORMAT, relative to the model's centre
    draw_ranges: list[tuple[int, int, int]]  # (material index, first vertex, vertex count)


def get_vertex_buffers(model: Model, surface: Surface) -> VertexBuffers:
    return (
        _build_vertex_buffers if len(model.triangles) < _MIN_CACHED_TRIANGLES else _get_cached_vertex_buffers
    )(model, surface)


def _build_vertex_buffers(model: Model, surface: Surface) -> VertexBuffers:
    material_indices = (
        np.zeros(len(model.triangles), int) if surface.material_indices is None else surface.material_indices
    )
    order = np.argsort(material_indices, kind="stable")
    triangles = np.ascontiguousarray(model.triangles[order], np.int32)
    values = np.zeros((len(order), 3, 12), np.float32)
    _fill_geometry(
        np.ascontiguousarray(model.vertices - model.bounds.mean(axis=0), np.float64), triangles, values
    )
    if surface.uv is not None:
        values[..., 7:9] = surface.uv[order]
    values[..., 9:] = 1 if surface.vertex_colours is None else surface.vertex_colours[triangles] / 255
    counts = np.bincount(material_indices)
    offsets = np.cumsum(counts) - counts
    return VertexBuffers(
        values,
        [(int(index), 3 * int(offsets[index]), 3 * int(counts[index])) for index in np.flatnonzero(counts)],
    )


_get_cached_vertex_buffers = cachetools.cached(
    cachetools.LRUCache(_CACHE_BYTES, lambda buffers: buffers.values.nbytes),
    key=lambda model, surface: (model.digest, surface.digest),
)(_build_vertex_buffers)


@kernel
def _fill_geometry(vertices: np.ndarray, triangles: np.ndarray, values: np.ndarray) -> None:
    """Write positions, smoothed normals and each face's dominant axis to `values`, for any winding."""
    faces = np.empty((len(triangles), 4))  # unit normal and area
    starts = np.zeros(len(vertices) + 2, np.int64)
    for t in range(len(triangles)):
        a, b, c = vertices[triangles[t, 0]], vertices[triangles[t, 1]], vertices[triangles[t, 2]]
        for k in range(3):
            i, j = (k + 1) % 3, (k + 2) % 3
            faces[t, k] = (b[i] - a[i]) * (c[j] - a[j]) - (b[j] - a[j]) * (c[i] - a[i])
            starts[triangles[t, k] + 2] += 1
        faces[t, 3] = np.sqrt(faces[t, 0] ** 2 + faces[t, 1] ** 2 + faces[t, 2] ** 2) + 1e-100
        for k in range(3):
            faces[t, k] /= faces[t, 3]
    starts = np.cumsum(starts)
    # The faces of vertex v are adjacent_faces[starts[v] : starts[v + 1]].
    adjacent_faces = np.empty(3 * len(triangles), np.int32)
    for t in range(len(triangles)):
        for k in range(3):
            adjacent_faces[starts[triangles[t, k] + 1]] = t
            starts[triangles[t, k] + 1] += 1
    for t in range(len(triangles)):
        nx, ny, nz = faces[t, 0], faces[t, 1], faces[t, 2]
        axis = 2 if abs(nz) >= max(abs(nx), abs(ny)) else 0 if abs(nx) > abs(ny) else 1
        for k in range(3):
            v = triangles[t, k]
            x, y, z = nx * 1e-50, ny * 1e-50, nz * 1e-50
            for entry in range(
                starts[v], starts[v + 1] if starts[v + 1] - starts[v] <= _MAX_ADJACENT_FACES else 0
            ):
                neighbour = adjacent_faces[entry]
                cosine = nx * faces[neighbour, 0] + ny * faces[neighbour, 1] + nz * faces[neighbour, 2]
                weight = np.copysign(faces[neighbour, 3], cosine) * (abs(cosine) > _CREASE_COSINE)
                x, y, z = (
                    x + weight * faces[neighbour, 0],
                    y + weight * faces[neighbour, 1],
                    z + weight * faces[neighbour, 2],
                )
            length = np.sqrt(x * x + y * y + z * z) + 1e-100
            for i in range(3):
                values[t, k, i] = vertices[v, i]
            values[t, k, 3], values[t, k, 4], values[t, k, 5] = x / length, y / length, z / length
            values[t, k, 6] = axis
