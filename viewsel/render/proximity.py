"""Clearance and containment tests for points. Neither needs closed meshes or consistent winding."""

import numpy as np

from viewsel.jit import kernel, leaf_kernel
from viewsel.render.clusters import CLUSTER_SIZE
from viewsel.render.packed import PackedStorey

type Vector = tuple[float, float, float]

# A wardrobe without a back or a bottom still blocks four directions; a table blocks one or two.
_MIN_ENCLOSING_DIRECTIONS = 4


def is_near_geometry(storey: PackedStorey, points_m: np.ndarray, radius_m: float) -> np.ndarray:
    """Return a (P,) mask of the (P, 3) `points_m` that are closer than `radius_m` to any triangle."""
    return _find_points_near_geometry(
        storey, np.array(points_m, dtype=np.float64, order="C"), float(radius_m)
    )


def is_inside_object(storey: PackedStorey, points_m: np.ndarray) -> np.ndarray:
    """Return a (P,) mask of the `points_m` that an object blocks in 4 or more of its 6 axis directions."""
    return _find_points_inside_objects(storey, np.array(points_m, dtype=np.float64, order="C"))


@kernel
def _find_points_near_geometry(storey: PackedStorey, points: np.ndarray, radius: float) -> np.ndarray:
    near = np.zeros(len(points), np.bool_)
    for p in range(len(points)):
        for instance in range(len(storey.to_world)):
            if _is_in_box(storey.world_bounds, instance, points, p, radius) and _intersects_sphere(
                storey, instance, points[p], radius
            ):
                near[p] = True
                break
    return near


@kernel
def _find_points_inside_objects(storey: PackedStorey, points: np.ndarray) -> np.ndarray:
    inside = np.zeros(len(points), np.bool_)
    model_point = np.empty((1, 3))
    for p in range(len(points)):
        for instance in range(len(storey.to_world)):
            if storey.is_shell[instance] or not _is_in_box(storey.world_bounds, instance, points, p, 0.0):
                continue
            for row in range(3):
                model_point[0, row] = 0
                for k in range(3):
                    model_point[0, row] += storey.to_model[instance, row, k] * (
                        points[p, k] - storey.to_world[instance, k, 3]
                    )
            if _count_hit_directions(storey, instance, model_point[0]) >= _MIN_ENCLOSING_DIRECTIONS:
                inside[p] = True
                break
    return inside


@leaf_kernel
def _is_in_box(bounds: np.ndarray, instance: int, points: np.ndarray, p: int, margin: float) -> bool:
    within = True
    for k in range(3):
        within &= bounds[instance, k] - margin <= points[p, k] <= bounds[instance, 3 + k] + margin
    return within


@leaf_kernel
def _intersects_sphere(storey: PackedStorey, instance: int, point: np.ndarray, radius: float) -> bool:
    matrix = storey.to_world[instance]
    for k in range(storey.level_clusters[instance, 0, 0], storey.level_clusters[instance, 0, 1]):
        box, distance_squared = storey.bounds[k], 0.0
        for row in range(3):
            centre, half_extent = matrix[row, 3] - point[row], 0.0
            for axis in range(3):
                centre += matrix[row, axis] * (box[3 + axis] + box[axis]) / 2
                half_extent += abs(matrix[row, axis]) * (box[3 + axis] - box[axis]) / 2
            distance_squared += max(abs(centre) - half_extent, 0.0) ** 2
        if distance_squared >= radius * radius:
            continue
        for t in range(storey.triangle_counts[k]):
            a = _compute_corner_offset(matrix, storey.corners[k], t, point)
            b = _compute_corner_offset(matrix, storey.corners[k], t + CLUSTER_SIZE, point)
            c = _compute_corner_offset(matrix, storey.corners[k], t + 2 * CLUSTER_SIZE, point)
            if _is_triangle_within(a, b, c, radius * radius):
                return True
    return False


@leaf_kernel
def _compute_corner_offset(matrix: np.ndarray, corners: np.ndarray, i: int, point: np.ndarray) -> Vector:
    x, y, z = corners[0, i], corners[1, i], corners[2, i]
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3] - point[0],
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3] - point[1],
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3] - point[2],
    )


@leaf_kernel
def _is_triangle_within(a: Vector, b: Vector, c: Vector, radius_squared: float) -> bool:
    """Return whether the triangle's squared distance from the origin is below `radius_squared`."""
    normal = _compute_cross(_subtract_vectors(b, a), _subtract_vectors(c, a))
    area = _compute_dot(normal, normal)
    if area > 1e-24:
        if _compute_dot(normal, a) ** 2 >= radius_squared * area:
            return False
        if (
            min(
                _compute_dot(normal, _compute_cross(a, b)),
                _compute_dot(normal, _compute_cross(b, c)),
                _compute_dot(normal, _compute_cross(c, a)),
            )
            >= 0
        ):
            return True
    return (
        min(
            _compute_segment_distance_squared(a, b),
            _compute_segment_distance_squared(b, c),
            _compute_segment_distance_squared(c, a),
        )
        < radius_squared
    )


@leaf_kernel
def _compute_segment_distance_squared(a: Vector, b: Vector) -> float:
    edge = _subtract_vectors(b, a)
    fraction = min(max(-_compute_dot(a, edge) / (_compute_dot(edge, edge) + 1e-30), 0.0), 1.0)
    return _compute_dot(a, a) + fraction * (2 * _compute_dot(a, edge) + fraction * _compute_dot(edge, edge))


@leaf_kernel
def _count_hit_directions(storey: PackedStorey, instance: int, point: np.ndarray) -> int:
    """Count the axis directions (of six) in which a ray from `point`, in model axes, hits the model."""
    direction_count = 0
    for axis in range(3):
        i, j = (axis + 1) % 3, (axis + 2) % 3
        hit_positive = hit_negative = False
        for k in range(storey.level_clusters[instance, 0, 0], storey.level_clusters[instance, 0, 1]):
            box, corners = storey.bounds[k], storey.corners[k]
            if not (box[i] <= point[i] <= box[3 + i] and box[j] <= point[j] <= box[3 + j]):
                continue
            for t in range(storey.triangle_counts[k]):
                t1, t2 = t + CLUSTER_SIZE, t + 2 * CLUSTER_SIZE
                # Barycentric weights of the ray in the triangle's projection, up to a common factor.
                w0, w1, w2 = _compute_cross(
                    (corners[i, t] - point[i], corners[i, t1] - point[i], corners[i, t2] - point[i]),
                    (corners[j, t] - point[j], corners[j, t1] - point[j], corners[j, t2] - point[j]),
                )
                if (min(w0, w1, w2) >= 0) != (max(w0, w1, w2) <= 0):
                    hit = w0 * corners[axis, t] + w1 * corners[axis, t1] + w2 * corners[axis, t2]
                    hit_positive |= hit / (w0 + w1 + w2) > point[axis]
                    hit_negative |= hit / (w0 + w1 + w2) < point[axis]
        direction_count += hit_positive + hit_negative
    return direction_count


@leaf_kernel
def _subtract_vectors(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@leaf_kernel
def _compute_dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@leaf_kernel
def _compute_cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
