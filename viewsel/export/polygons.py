"""One polygon per object of an instance image, however many parts and holes the object has.

An outline is a closed sequence of pixel edges, with the object on its right. Points are midpoints of such
edges, in half pixels from the image's top-left corner, so all coordinates are integers.
"""

import numpy as np

from viewsel.jit import kernel

# By direction of travel: right, down, left and up. The edge is the top, right, bottom or left of its pixel.
_STEP_X, _STEP_Y = np.array([1, 0, -1, 0]), np.array([0, 1, 0, -1])
# A polygon crosses the line between the two pixel centres of each edge, within this fraction of its length.
# A larger one changes pixels in pycocotools, which rounds coordinates to a fifth of a pixel.
_TOLERANCE_TENTHS = 7
_MAX_CANDIDATES = 384  # points of an object that are tried as the end of a bridge
_MAX_JOINED_OUTLINES = 1024  # in one spanning tree, whose cost is quadratic


def trace_polygons(instance: np.ndarray) -> dict[int, np.ndarray]:
    """Return the (P, 2) x and y of a polygon's vertices for each id above 0 in the (H, W) `instance`.

    Coordinates are in pixels, and the first pixel's centre is (0.5, 0.5). A polygon contains exactly the
    centres of its object's pixels, and has the object's bounding box. Bridges of zero width connect the parts
    and the holes.
    """
    points, starts, ids = _trace_outlines(np.pad(instance.astype(np.int32, copy=False), 1))
    order = np.argsort(ids, kind="stable")
    instance_ids, first_outlines = np.unique(ids[order], return_index=True)
    return {
        instance_id: _build_polygon(points, starts[outlines], starts[outlines + 1]) / 2
        for instance_id, outlines in zip(
            instance_ids.tolist(), np.split(order, first_outlines)[1:], strict=True
        )
    }


@kernel
def _trace_outlines(padded: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (N, 3) x, y and direction of all edges, the (R + 1,) offsets of the outlines, and their ids."""
    edge_count = 0
    for y in range(1, padded.shape[0]):
        for x in range(1, padded.shape[1]):
            edge_count += 2 * (padded[y, x] != padded[y - 1, x]) + 2 * (padded[y, x] != padded[y, x - 1])
    points, is_top_traced = np.empty((edge_count, 3), np.int64), np.zeros(padded.shape, np.bool_)
    starts, ids = np.zeros(edge_count // 4 + 1, np.int64), np.empty(edge_count // 4, np.int64)
    point_count = outline_count = 0
    for start_y in range(1, padded.shape[0] - 1):
        for start_x in range(1, padded.shape[1] - 1):
            value = padded[start_y, start_x]
            if value == padded[start_y - 1, start_x] or value == 0 or is_top_traced[start_y, start_x]:
                continue
            x, y, direction = start_x, start_y, 0
            while not (direction == 0 and is_top_traced[y, x]):
                is_top_traced[y, x] |= direction == 0
                step_x, step_y = _STEP_X[direction], _STEP_Y[direction]
                points[point_count, 0], points[point_count, 1] = 2 * x - 1 + step_y, 2 * y - 1 - step_x
                points[point_count, 2] = direction
                point_count += 1
                if padded[y + step_y - step_x, x + step_x + step_y] == value:  # diagonally ahead, on the left
                    x, y, direction = x + step_x + step_y, y + step_y - step_x, (direction + 3) % 4
                elif padded[y + step_y, x + step_x] == value:
                    x, y = x + step_x, y + step_y
                else:
                    direction = (direction + 1) % 4
            starts[outline_count + 1], ids[outline_count] = point_count, value
            outline_count += 1
    return points[:point_count], starts[: outline_count + 1], ids[:outline_count]


@kernel
def _build_polygon(all_points: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return the (P, 2) vertices of the object whose outlines are `all_points[starts[i] : ends[i]]`."""
    offsets = np.zeros(len(starts) + 1, np.int64)
    offsets[1:] = np.cumsum(ends - starts)
    points = np.empty((offsets[-1], 3), np.int64)
    for outline in range(len(starts)):
        for index in range(ends[outline] - starts[outline]):
            for column in range(3):
                points[offsets[outline] + index, column] = all_points[starts[outline] + index, column]
    bridges = np.empty((len(starts) - 1, 2), np.int64)
    for first in range(0, len(bridges), _MAX_JOINED_OUTLINES):
        last = min(first + _MAX_JOINED_OUTLINES, len(bridges))
        _find_bridges(points, offsets[first : last + 2], bridges[first:last])
    is_required = np.zeros(len(points), np.bool_)
    for bridge_end in bridges.ravel():
        is_required[bridge_end] = True
    # The vertices form linked lists. A bridge adds a copy of each of its ends, and joins two lists.
    successors, sources = np.arange(len(points) + bridges.size), np.arange(len(points) + bridges.size)
    vertex_count = bridges.size
    for outline in range(len(starts)):
        vertex_count += _simplify_outline(
            points, offsets[outline], offsets[outline + 1], is_required, successors
        )
    for index, (start, end) in enumerate(bridges):
        start_copy, end_copy = len(points) + 2 * index, len(points) + 2 * index + 1
        sources[start_copy], successors[start_copy] = start, successors[start]
        sources[end_copy], successors[end_copy] = end, successors[end]
        successors[start], successors[end] = end_copy, start_copy
    vertices, node = np.empty((vertex_count, 2), np.int64), 0
    for index in range(vertex_count):
        vertices[index, 0], vertices[index, 1] = points[sources[node], 0], points[sources[node], 1]
        node = successors[node]
    return vertices


@kernel
def _find_bridges(points: np.ndarray, offsets: np.ndarray, bridges: np.ndarray) -> None:
    """Fill the (R - 1, 2) point indices of a minimum spanning tree of R outlines, by Prim's algorithm."""
    stride = 1 + (offsets[-1] - offsets[0]) // _MAX_CANDIDATES
    candidates = np.empty(_MAX_CANDIDATES + len(offsets), np.int64)
    outlines, count = np.empty_like(candidates), 0
    for outline in range(len(offsets) - 1):
        for index in range(offsets[outline], offsets[outline + 1], stride):
            candidates[count], outlines[count] = index, outline
            count += 1
    # For each candidate, the squared distance to the tree (-1 inside it), and the tree's nearest point.
    distances, nearest, newest_outline = np.full(count, 2**62), np.zeros(count, np.int64), 0
    for bridge_index in range(len(bridges)):
        for member in range(count):
            if outlines[member] == newest_outline:
                distances[member], x, y = -1, points[candidates[member], 0], points[candidates[member], 1]
                for other in range(count):
                    distance = (points[candidates[other], 0] - x) ** 2 + (
                        points[candidates[other], 1] - y
                    ) ** 2
                    if distance < distances[other]:
                        distances[other], nearest[other] = distance, candidates[member]
        best = -1
        for other in range(count):
            if distances[other] >= 0 and (best < 0 or distances[other] < distances[best]):
                best = other
        bridges[bridge_index, 0], bridges[bridge_index, 1] = nearest[best], candidates[best]
        newest_outline = outlines[best]


@kernel
def _simplify_outline(
    points: np.ndarray, start: int, end: int, is_required: np.ndarray, successors: np.ndarray
) -> int:
    """Link the vertices of the outline `points[start:end]` in `successors`, and return their count.

    Each segment is the longest that keeps the pixel centres on both sides of its edges on their sides.
    """
    for axis in range(2):  # the extreme points determine the bounding box
        is_required[start + points[start:end, axis].argmin()] = True
        is_required[start + points[start:end, axis].argmax()] = True
    vertex, vertex_count = start, 0
    while vertex < end:
        # The directions from `vertex` that pass all edges so far lie between `left` and `right`.
        left_x = left_y = right_x = right_y = 0
        farthest = vertex + 1
        for index in range(vertex + 1, end + 1):
            point = index if index < end else start
            x, y = 10 * (points[point, 0] - points[vertex, 0]), 10 * (points[point, 1] - points[vertex, 1])
            if left_x * y - left_y * x >= 0 and x * right_y - y * right_x >= 0:
                farthest = index
            outward_x = _TOLERANCE_TENTHS * _STEP_Y[points[point, 2]]
            outward_y = -_TOLERANCE_TENTHS * _STEP_X[points[point, 2]]
            if left_x * (y + outward_y) - left_y * (x + outward_x) >= 0:
                left_x, left_y = x + outward_x, y + outward_y
            if (x - outward_x) * right_y - (y - outward_y) * right_x >= 0:
                right_x, right_y = x - outward_x, y - outward_y
            if is_required[point] or left_x * right_y - left_y * right_x < 0:
                break
        successors[vertex] = farthest if farthest < end else start
        vertex, vertex_count = farthest, vertex_count + 1
    return vertex_count
