"""A model prepared for rasterisation: small clusters of nearby triangles, at several levels of detail."""

import weakref
from dataclasses import dataclass

import numpy as np

from viewsel.hashing import compute_code_digest, compute_digest
from viewsel.jit import kernel
from viewsel.scenes.storey import Model
from viewsel.storage.node_cache import get_cached_arrays

CLUSTER_SIZE = 32  # triangles per cluster
_GRID_RESOLUTIONS = (128, 64, 32, 16, 8)  # cells along the model's longest side, for each coarser level
LEVEL_COUNT = 1 + len(_GRID_RESOLUTIONS)
_MAX_TRIANGLE_RATIO = 0.7  # maximum triangle count of a level, relative to the previous level
_MIN_CACHED_TRIANGLES = 1000  # smaller models are faster to cluster than to load from the cache


@dataclass(frozen=True)
class ClusteredModel:
    """K clusters in L levels; level 0 is the exact mesh. Coordinates are relative to `centre`."""

    centre: np.ndarray  # (3,) float64, so that float32 is precise enough for the relative coordinates
    half_size: np.ndarray  # (3,)
    # (K, 3 axes, 3 * CLUSTER_SIZE) float32; corner j of triangle t is at j * CLUSTER_SIZE + t
    corners: np.ndarray
    triangle_counts: np.ndarray  # (K,) int32 triangles in use
    bounds: np.ndarray  # (K, 6) float32 low and high corner
    level_starts: np.ndarray  # (L + 1,) first cluster of each level
    level_cell_sizes: np.ndarray  # (L,) cell size of each level's simplification grid, in model units


_clustered_models: weakref.WeakKeyDictionary[Model, ClusteredModel] = weakref.WeakKeyDictionary()


def get_clustered_model(model: Model) -> ClusteredModel:
    """Return the clusters of `model`, which are cached for the lifetime of `model`."""
    if model not in _clustered_models:
        _clustered_models[model] = (
            _build_clustered_model(model)
            if len(model.triangles) < _MIN_CACHED_TRIANGLES
            else _load_from_node_cache(model)
        )
    return _clustered_models[model]


def _load_from_node_cache(model: Model) -> ClusteredModel:
    key = compute_digest(model.digest, compute_code_digest(__name__))
    return ClusteredModel(**get_cached_arrays(key, lambda: vars(_build_clustered_model(model))))


def _build_clustered_model(model: Model) -> ClusteredModel:
    low, high = model.bounds
    centre, extent = (low + high) / 2, float((high - low).max())
    vertices = np.ascontiguousarray(model.vertices - centre, dtype=np.float32)
    triangles = np.array(model.triangles, dtype=np.int32)
    levels, cell_sizes, triangle_count = [_build_clusters(vertices, triangles)], [0.0], len(triangles)
    for resolution in _GRID_RESOLUTIONS:
        if triangle_count <= 2 * CLUSTER_SIZE or extent == 0:
            break
        vertices, triangles = _merge_vertices(vertices, triangles, extent, resolution)
        if 0 < len(triangles) <= _MAX_TRIANGLE_RATIO * triangle_count:
            levels.append(_build_clusters(vertices, triangles))
            cell_sizes.append(extent / resolution)
            triangle_count = len(triangles)
    corners, triangle_counts, bounds = (np.concatenate(arrays) for arrays in zip(*levels, strict=True))
    starts = np.cumsum([0] + [len(level[0]) for level in levels])
    return ClusteredModel(
        centre, (high - low) / 2, corners, triangle_counts, bounds, starts, np.array(cell_sizes)
    )


def _merge_vertices(
    vertices: np.ndarray, triangles: np.ndarray, extent: float, resolution: int
) -> tuple[np.ndarray, np.ndarray]:
    """Replace the vertices of each grid cell by their mean; drop degenerate and duplicate triangles."""
    cell = np.clip((vertices / extent + 0.5) * resolution, 0, resolution - 1).astype(np.int64)
    _, merged, counts = np.unique(
        cell @ [resolution * resolution, resolution, 1], return_inverse=True, return_counts=True
    )
    means = np.stack([np.bincount(merged, vertices[:, axis]) / counts for axis in range(3)], axis=1)
    a, b, c = merged[triangles.T]
    non_degenerate = (a != b) & (b != c) & (a != c)
    a, b, c = a[non_degenerate], b[non_degenerate], c[non_degenerate]
    first, last = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    # At most 128 ** 3 = 2 ** 21 cells, so three of them fit in an int64.
    _, unique_rows = np.unique(first << 42 | (a + b + c - first - last) << 21 | last, return_index=True)
    return means.astype(np.float32), np.stack([a, b, c], axis=1)[unique_rows].astype(np.int32)


def _build_clusters(vertices: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `corners`, `triangle_counts` and `bounds` for one level, with triangles in Morton order."""
    order = np.argsort(_compute_morton_codes(vertices, triangles))
    count = -(-len(order) // CLUSTER_SIZE)
    padded = order[np.minimum(np.arange(count * CLUSTER_SIZE), len(order) - 1)]
    corners = vertices[triangles[padded]].reshape(count, CLUSTER_SIZE, 3, 3).transpose(0, 3, 2, 1)
    corners = corners.reshape(count, 3, 3 * CLUSTER_SIZE)
    triangle_counts = np.minimum(len(order) - CLUSTER_SIZE * np.arange(count), CLUSTER_SIZE).astype(np.int32)
    return corners, triangle_counts, np.concatenate([corners.min(axis=2), corners.max(axis=2)], axis=1)


@kernel
def _compute_morton_codes(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Return (T,) unique sort keys: the centroid's Morton code, then the triangle's index."""
    max_coordinate = 1e-30
    for vertex in range(len(vertices)):
        for axis in range(3):
            max_coordinate = max(max_coordinate, abs(vertices[vertex, axis]))
    codes = np.empty(len(triangles), np.int64)
    for t in range(len(triangles)):
        code = 0
        for axis in range(3):
            total = 0.0
            for corner in range(3):
                total += vertices[triangles[t, corner], axis]
            cell = int((total / (3 * max_coordinate) + 1) * 511.5)
            for bit in range(10):
                code |= (cell >> bit & 1) << (3 * bit + axis)
        codes[t] = code << 32 | t
    return codes
