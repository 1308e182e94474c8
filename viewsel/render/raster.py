"""A software rasteriser for depth and instance ids, sampled at pixel centres, without back-face culling.

Instances are drawn nearest first. An instance, and then each of its clusters, is culled if its bounding box
is outside the frustum or occluded. Points are homogeneous (u, v, w), where (u / w, v / w) is the pixel and w
the depth; edge functions in that form need no clipping at the camera's plane.

The framebuffer consists of 8 x 4 pixel tiles, each filled by one short loop that vectorises. It stores
inverse depth, which is linear across a triangle's image. Each tile also stores its minimum inverse depth, so
an occluded triangle costs one comparison per tile. Inverse depth is stored as the bits of a float32, which
sort like the number: the minimum of integers vectorises, and that of floats does not.

Each pixel also stores the draw id of the visible surface. Draw ids increase in drawing order, and identify an
instance or, when facets are rasterised, a triangle.
"""

import functools
import math
import threading
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from viewsel.camera import Intrinsics
from viewsel.jit import kernel, leaf_kernel, ordered_kernel
from viewsel.render.clusters import CLUSTER_SIZE, LEVEL_COUNT
from viewsel.render.packed import PackedStorey

NEAR_M = 1e-3
_NEAR = np.float32(NEAR_M)
_PADDING_PX = np.float32(0.01)  # covers float32 rounding in bounding rectangles
_ONE = np.float32(1)
_ZERO = np.float32(0)
_LARGE_FLOAT = np.float32(3e38)

_TILE_W, _TILE_H = 8, 4
_TILE_PIXELS = _TILE_W * _TILE_H
_DY, _DX = np.indices((_TILE_H, _TILE_W), dtype=np.float32).reshape(2, _TILE_PIXELS).copy()

_UINT_ONE = np.uint32(1)
# Surfaces within this many float32 ULPs, a few parts in a million, count as coplanar. Otherwise a rug without
# thickness, or overlapping floors, would z-fight. The rug is visible, and so is the first floor drawn.
_COPLANAR_ULPS = 64

# Offsets in a cluster's scratch array: five values for each corner, then five for each triangle.
_CLUSTER_CORNERS = 3 * CLUSTER_SIZE
_U, _V, _W, _X, _Y = range(0, 5 * _CLUSTER_CORNERS, _CLUSTER_CORNERS)
_LEFT, _RIGHT, _TOP, _BOTTOM, _MIN_W = range(
    5 * _CLUSTER_CORNERS, 5 * _CLUSTER_CORNERS + 5 * CLUSTER_SIZE, CLUSTER_SIZE
)

type Line = tuple[float, float, float]  # a x + b y + c
type _DrawState = tuple[np.int32, np.int32]  # an instance's draw id, and its depth bias in ULPs
type Rectangle = tuple[np.float32, np.float32, np.float32, np.float32]  # low x, high x, low y, high y


class _Framebuffer(NamedTuple):
    tiles: np.ndarray  # (rows, columns, 2 * _TILE_PIXELS) int32: the pixels' inverse depths, then draw ids
    tile_minima: np.ndarray  # (rows, columns) int32 minimum inverse depth of each tile
    width: int
    height: int


class _FacetBuffer(NamedTuple):
    """The triangles drawn so far, indexed by draw id. Kernels that receive None are compiled without it."""

    planes: np.ndarray  # (F, 3) float64 coefficients of inverse depth as a function of the pixel
    # (F,) int32: each triangle's instance, first as draw id and finally as instance id. Row 0 is the count.
    instances: np.ndarray


@dataclass(frozen=True)
class RasterBatch:
    """The depth and instance images of B views."""

    depth_m: np.ndarray  # (B, H, W) float32 z; 0 for pixels without a surface
    instance: np.ndarray  # (B, H, W) int32 index in the storey's instances plus one; 0 without a surface


@dataclass(frozen=True)
class FacetRaster:
    """One view as F planar facets. Facet 0 is the background, and some facets may be occluded."""

    depth_m: np.ndarray  # (H, W) float32, as in `RasterBatch`
    facet: np.ndarray  # (H, W) int32 row of `instance` and `normal`
    instance: np.ndarray  # (F,) int32, as in `RasterBatch`
    normal: np.ndarray  # (F, 3) float32 unit vectors in camera axes, oriented towards the camera


def rasterise_views(
    storey: PackedStorey, cam_to_world: np.ndarray, camera: Intrinsics, tolerance_px: float = 0.0
) -> RasterBatch:
    """Render the (B, 4, 4) poses `cam_to_world`.

    Objects are drawn at the coarsest level of detail whose cells project to at most `tolerance_px` pixels, so
    0 is exact.
    """
    return _rasterise_poses(storey, cam_to_world, camera, tolerance_px, None)


def rasterise_facets(
    storey: PackedStorey, cam_to_world: np.ndarray, camera: Intrinsics, tolerance_px: float = 0.0
) -> FacetRaster:
    """Render one (4, 4) pose as facets, so that shading runs once per facet with a lookup per pixel."""
    exact_clusters = storey.level_clusters[:, 0]
    capacity = 2 + CLUSTER_SIZE * int((exact_clusters[:, 1] - exact_clusters[:, 0]).sum())
    facet_buffer = _FacetBuffer(np.empty((capacity, 3)), np.empty(capacity, np.int32))
    facet_buffer.instances[0] = 0
    views = _rasterise_poses(storey, cam_to_world[None], camera, tolerance_px, facet_buffer)
    count = facet_buffer.instances[0] + 1
    facet_buffer.instances[0] = 0
    normal = _compute_normals(
        facet_buffer.planes[:count], *map(float, (camera.fx, camera.fy, camera.cx, camera.cy))
    )
    return FacetRaster(views.depth_m[0], views.instance[0], facet_buffer.instances[:count].copy(), normal)


def _rasterise_poses(
    storey: PackedStorey,
    cam_to_world: np.ndarray,
    camera: Intrinsics,
    tolerance_px: float,
    facet_buffer: _FacetBuffer | None,
) -> RasterBatch:
    shape = (len(cam_to_world), camera.height, camera.width)
    views = RasterBatch(np.empty(shape, np.float32), np.empty(shape, np.int32))
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    world_to_pixel = np.ascontiguousarray(matrix @ cam_to_world[:, :3, :3].transpose(0, 2, 1))
    eyes = np.array(cam_to_world[:, :3, 3], dtype=np.float64, order="C")
    tolerance_rad = tolerance_px / max(camera.fx, camera.fy)
    framebuffer = _get_framebuffer(camera.width, camera.height, threading.get_ident())
    _draw_views(
        storey, world_to_pixel, eyes, tolerance_rad, framebuffer, facet_buffer, views.depth_m, views.instance
    )
    return views


@functools.lru_cache(maxsize=2)
def _get_framebuffer(width: int, height: int, _thread_id: int) -> _Framebuffer:
    """Return a cached framebuffer, because page faults in new memory take as long as drawing."""
    shape = -(-height // _TILE_H), -(-width // _TILE_W)
    return _Framebuffer(
        np.empty((*shape, 2 * _TILE_PIXELS), np.int32), np.empty(shape, np.int32), width, height
    )


@kernel
def _draw_views(
    storey: PackedStorey,
    world_to_pixel: np.ndarray,
    eyes: np.ndarray,
    tolerance_rad: float,
    framebuffer: _Framebuffer,
    facet_buffer: _FacetBuffer | None,
    depths: np.ndarray,
    instances: np.ndarray,
) -> None:
    count = len(storey.to_world)
    to_pixel = np.empty((count, 3, 4), np.float32)
    order, distance = np.empty(count, np.int64), np.empty(count, np.float64)
    scratch = np.empty(7 * _CLUSTER_CORNERS, np.float32)
    instance_ids = np.zeros(count + 1, np.int32)  # indexed by draw id
    for view in range(len(eyes)):
        _clear_framebuffer(framebuffer)
        visible_count = _cull_and_sort_instances(
            storey, world_to_pixel[view], eyes[view], framebuffer, to_pixel, order, distance
        )
        _draw_instances(
            storey,
            to_pixel,
            order,
            distance,
            visible_count,
            tolerance_rad,
            scratch,
            framebuffer,
            facet_buffer,
        )
        for rank in range(visible_count):
            instance_ids[rank + 1] = order[rank] + 1
        if facet_buffer is not None:
            count = facet_buffer.instances[0] + 1
            for draw_id in range(1, count):
                facet_buffer.instances[draw_id] = instance_ids[facet_buffer.instances[draw_id]]
            _read_framebuffer(framebuffer, np.arange(count).astype(np.int32), depths[view], instances[view])
        else:
            _read_framebuffer(framebuffer, instance_ids, depths[view], instances[view])


@kernel
def _compute_normals(planes: np.ndarray, fx: float, fy: float, cx: float, cy: float) -> np.ndarray:
    """Return (F, 3) unit normals. (a x + b y + c) * depth = 1 is a plane's equation in camera axes."""
    normals = np.zeros((len(planes), 3), np.float32)
    for row in range(1, len(planes)):
        a, b, c = planes[row, 0], planes[row, 1], planes[row, 2]
        x, y, z = a * fx, b * fy, a * cx + b * cy + c
        scale = -1 / math.sqrt(max(x * x + y * y + z * z, 1e-300))
        normals[row, 0], normals[row, 1], normals[row, 2] = x * scale, y * scale, z * scale
    return normals


@leaf_kernel
def _clear_framebuffer(framebuffer: _Framebuffer) -> None:
    """Clear all tiles. Pixels outside the image start as occluded, so they never lower a tile's minimum."""
    for row in range(framebuffer.tile_minima.shape[0]):
        for column in range(framebuffer.tile_minima.shape[1]):
            remaining_width, remaining_height = (
                np.float32(framebuffer.width - column * _TILE_W),
                np.float32(framebuffer.height - row * _TILE_H),
            )
            framebuffer.tile_minima[row, column] = 0
            for i in range(_TILE_PIXELS):
                framebuffer.tiles[row, column, i] = _to_bits(
                    _ZERO if (_DX[i] < remaining_width) & (_DY[i] < remaining_height) else _LARGE_FLOAT
                )
                framebuffer.tiles[row, column, _TILE_PIXELS + i] = 0


@leaf_kernel
def _read_framebuffer(
    framebuffer: _Framebuffer, instance_ids: np.ndarray, depth: np.ndarray, instance: np.ndarray
) -> None:
    width = np.uint64(framebuffer.width)
    for y in range(framebuffer.height):
        tile_row, first = framebuffer.tiles[y // _TILE_H], np.uint64(y % _TILE_H * _TILE_W)
        for x in range(width):
            column, i = x // np.uint64(_TILE_W), first + x % np.uint64(_TILE_W)
            depth[y, x] = np.int32(tile_row[column, i]).view(np.float32)
            instance[y, x] = instance_ids[np.uint32(tile_row[column, i + np.uint64(_TILE_PIXELS)])]
        for x in range(width):
            depth[y, x] = _ONE / depth[y, x] if depth[y, x] > 0 else _ZERO


@leaf_kernel
def _to_bits(inverse_depth: float | np.float32) -> np.int32:
    return np.float32(inverse_depth).view(np.int32)


@leaf_kernel
def _cull_and_sort_instances(
    storey: PackedStorey,
    world_to_pixel: np.ndarray,
    eye: np.ndarray,
    framebuffer: _Framebuffer,
    to_pixel: np.ndarray,
    order: np.ndarray,
    distance: np.ndarray,
) -> int:
    """Fill `to_pixel`, write the visible instances to `order` by `distance`, and return their count."""
    visible_count = 0
    for instance_index in range(len(to_pixel)):
        for row in range(3):
            for column in range(4):
                total = 0.0
                for k in range(3):
                    offset = eye[k] if column == 3 else 0.0
                    total += world_to_pixel[row, k] * (storey.to_world[instance_index, k, column] - offset)
                to_pixel[instance_index, row, column] = total
        if not _may_be_visible(to_pixel[instance_index], storey.model_bounds[instance_index], framebuffer):
            continue
        distance_squared = 0.0
        for k in range(3):
            axis_distance = max(
                storey.world_bounds[instance_index, k] - eye[k],
                eye[k] - storey.world_bounds[instance_index, 3 + k],
                0.0,
            )
            distance_squared += axis_distance * axis_distance
        distance_m, rank = math.sqrt(distance_squared), visible_count
        while rank > 0 and distance[rank - 1] > distance_m:
            order[rank], distance[rank] = order[rank - 1], distance[rank - 1]
            rank -= 1
        order[rank], distance[rank] = instance_index, distance_m
        visible_count += 1
    return visible_count


@leaf_kernel
def _draw_instances(
    storey: PackedStorey,
    to_pixel: np.ndarray,
    order: np.ndarray,
    distance: np.ndarray,
    visible_count: int,
    tolerance_rad: float,
    scratch: np.ndarray,
    framebuffer: _Framebuffer,
    facet_buffer: _FacetBuffer | None,
) -> None:
    for rank in range(visible_count):
        instance_index = order[rank]
        matrix = to_pixel[instance_index]
        if not _may_be_visible(matrix, storey.model_bounds[instance_index], framebuffer):
            continue
        draw_state = (
            np.int32(rank + 1),
            np.int32(
                _COPLANAR_ULPS * (int(storey.is_shell[instance_index]) - int(storey.is_flat[instance_index]))
            ),
        )
        level = 0
        while (
            level + 1 < LEVEL_COUNT
            and storey.level_error_m[instance_index, level + 1] < tolerance_rad * distance[rank]
        ):
            level += 1
        for k in range(
            storey.level_clusters[instance_index, level, 0], storey.level_clusters[instance_index, level, 1]
        ):
            if _may_be_visible(matrix, storey.bounds[k], framebuffer):
                _draw_cluster(
                    matrix,
                    storey.corners[k],
                    storey.triangle_counts[k],
                    draw_state,
                    scratch,
                    framebuffer,
                    facet_buffer,
                )


@leaf_kernel
def _compute_outcode(
    u: np.float32, v: np.float32, w: np.float32, right: np.float32, bottom: np.float32
) -> Any:
    """Return a bit mask of the frustum planes that the point (u, v, w) is outside of."""
    return (u < -w) + 2 * (u > right * w) + 4 * (v < -w) + 8 * (v > bottom * w) + 16 * (w < _NEAR)


@leaf_kernel
def _may_be_visible(matrix: np.ndarray, box: np.ndarray, framebuffer: _Framebuffer) -> bool:
    """Return whether geometry inside `box` could change the image."""
    right, bottom = np.float32(framebuffer.width), np.float32(framebuffer.height)
    x_low = y_low = w_low = _LARGE_FLOAT
    x_high = y_high = -_LARGE_FLOAT
    outcode = 31  # the frustum planes that all corners so far are outside of
    for corner in range(8):
        x = box[3] if corner & 1 else box[0]
        y = box[4] if corner & 2 else box[1]
        z = box[5] if corner & 4 else box[2]
        u = matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3]
        v = matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3]
        w = matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3]
        outcode &= _compute_outcode(u, v, w, right, bottom)
        scale = _ONE / max(w, _NEAR)
        x_low, x_high = min(x_low, u * scale), max(x_high, u * scale)
        y_low, y_high = min(y_low, v * scale), max(y_high, v * scale)
        w_low = min(w_low, w)
    if outcode:
        return False
    if w_low < _NEAR:
        return True
    max_inverse_depth = _to_bits(np.float32(1.0001) / w_low)
    x_first, x_last = _clip_to_pixel_centres(x_low, x_high, right)
    y_first, y_last = _clip_to_pixel_centres(y_low, y_high, bottom)
    if x_first > x_last or y_first > y_last:
        return False
    for row in range(_get_tile_index(y_first, _TILE_H), _get_tile_index(y_last, _TILE_H) + _UINT_ONE):
        top = np.float32(row * _TILE_H)
        for column in range(_get_tile_index(x_first, _TILE_W), _get_tile_index(x_last, _TILE_W) + _UINT_ONE):
            if framebuffer.tile_minima[row, column] >= max_inverse_depth:
                continue
            left, uncovered = np.float32(column * _TILE_W), False
            for i in range(_TILE_PIXELS):
                within = (x_first <= left + _DX[i]) & (left + _DX[i] <= x_last)
                within &= (y_first <= top + _DY[i]) & (top + _DY[i] <= y_last)
                uncovered |= within & (framebuffer.tiles[row, column, i] < max_inverse_depth)
            if uncovered:
                return True
    return False


@leaf_kernel
def _clip_to_pixel_centres(
    low: np.float32, high: np.float32, size: np.float32
) -> tuple[np.float32, np.float32]:
    """Clip [low, high] to the image, starting at its first pixel centre. It is empty if start > end."""
    return max(np.ceil(low - _PADDING_PX), _ZERO), min(high + _PADDING_PX, size - _ONE)


@leaf_kernel
def _get_tile_index(position: float | np.float32, size: int) -> np.uint32:
    """Return the tile that contains `position`. An unsigned index avoids numba's test for negative ones."""
    return np.uint32(np.uint32(np.int32(position)) // np.uint32(size))


@leaf_kernel
def _draw_cluster(
    matrix: np.ndarray,
    corners: np.ndarray,
    triangle_count: int,
    draw_state: _DrawState,
    scratch: np.ndarray,
    framebuffer: _Framebuffer,
    facet_buffer: _FacetBuffer | None,
) -> None:
    """Project all corners, then draw the triangles whose bounding rectangles contain a pixel centre."""
    for row in range(3):
        a, b, c, d = matrix[row, 0], matrix[row, 1], matrix[row, 2], matrix[row, 3]
        for i in range(_CLUSTER_CORNERS):
            scratch[row * _CLUSTER_CORNERS + i] = (
                a * corners[0, i] + b * corners[1, i] + c * corners[2, i] + d
            )
    for i in range(_CLUSTER_CORNERS):
        scale = _ONE / max(scratch[_W + i], _NEAR)
        scratch[_X + i], scratch[_Y + i] = scratch[_U + i] * scale, scratch[_V + i] * scale
    right, bottom = np.float32(framebuffer.width), np.float32(framebuffer.height)
    for i in range(CLUSTER_SIZE):
        j, k = i + CLUSTER_SIZE, i + 2 * CLUSTER_SIZE
        x, y = (
            (scratch[_X + i], scratch[_X + j], scratch[_X + k]),
            (scratch[_Y + i], scratch[_Y + j], scratch[_Y + k]),
        )
        scratch[_LEFT + i], scratch[_RIGHT + i] = _clip_to_pixel_centres(min(x), max(x), right)
        scratch[_TOP + i], scratch[_BOTTOM + i] = _clip_to_pixel_centres(min(y), max(y), bottom)
        scratch[_MIN_W + i] = min(scratch[_W + i], scratch[_W + j], scratch[_W + k])
    for t in range(triangle_count):
        rectangle = scratch[_LEFT + t], scratch[_RIGHT + t], scratch[_TOP + t], scratch[_BOTTOM + t]
        if scratch[_MIN_W + t] < _NEAR:
            rectangle = _compute_clipped_rectangle(scratch, t, right, bottom)
        if (rectangle[0] <= rectangle[1]) & (rectangle[2] <= rectangle[3]):
            _draw_triangle(scratch, t, rectangle, draw_state, framebuffer, facet_buffer)


@leaf_kernel
def _compute_clipped_rectangle(
    scratch: np.ndarray, t: int, right: np.float32, bottom: np.float32
) -> Rectangle:
    """Return the bounding rectangle of triangle `t` after clipping at the near plane; it may be empty."""
    outcode = 31
    for i in range(t, _CLUSTER_CORNERS, CLUSTER_SIZE):
        outcode &= _compute_outcode(scratch[_U + i], scratch[_V + i], scratch[_W + i], right, bottom)
    if outcode:
        return _ONE, _ZERO, _ONE, _ZERO
    x_low = y_low = _LARGE_FLOAT
    x_high = y_high = -_LARGE_FLOAT
    for i in range(t, _CLUSTER_CORNERS, CLUSTER_SIZE):
        j = (i + CLUSTER_SIZE) % _CLUSTER_CORNERS
        u, v, w = np.float64(scratch[_U + i]), np.float64(scratch[_V + i]), np.float64(scratch[_W + i])
        if w >= _NEAR:
            x, y = scratch[_X + i], scratch[_Y + i]
            x_low, x_high, y_low, y_high = min(x_low, x), max(x_high, x), min(y_low, y), max(y_high, y)
        if (w >= _NEAR) != (scratch[_W + j] >= _NEAR):
            fraction = (NEAR_M - w) / (scratch[_W + j] - w)
            x = np.float32((u + fraction * (scratch[_U + j] - u)) * (1 / NEAR_M))
            y = np.float32((v + fraction * (scratch[_V + j] - v)) * (1 / NEAR_M))
            x_low, x_high, y_low, y_high = min(x_low, x), max(x_high, x), min(y_low, y), max(y_high, y)
    x_high, y_high = min(x_high + _PADDING_PX, right - _ONE), min(y_high + _PADDING_PX, bottom - _ONE)
    return max(x_low, _ZERO), x_high, max(y_low, _ZERO), y_high


@leaf_kernel
def _compute_edge_line(scratch: np.ndarray, i: int, j: int) -> Line:
    """Return the line through corners `i` and `j`.

    Products of float32 are exact in float64, so two triangles get the same line for a shared edge, and no
    pixel falls between them.
    """
    u0, v0, w0 = np.float64(scratch[_U + i]), np.float64(scratch[_V + i]), np.float64(scratch[_W + i])
    u1, v1, w1 = np.float64(scratch[_U + j]), np.float64(scratch[_V + j]), np.float64(scratch[_W + j])
    return v0 * w1 - w0 * v1, w0 * u1 - u0 * w1, u0 * v1 - v0 * u1


@leaf_kernel
def _scale_line(line: Line, factor: float) -> Line:
    return line[0] * factor, line[1] * factor, line[2] * factor


@leaf_kernel
def _clip_span(line: Line, top: float, left: float, right: float) -> tuple[float, float]:
    """Remove from [left, right] the part where `line` is negative over the whole height of a tile row."""
    a, b, c = line
    upper_bound = b * top + c + max(b * (_TILE_H - 1), 0.0)
    if a == 0:
        return left, right if upper_bound >= 0 else -1.0
    crossing = -upper_bound / a
    return (max(left, crossing - 0.01), right) if a > 0 else (left, min(right, crossing + 0.01))


@leaf_kernel
def _draw_triangle(
    scratch: np.ndarray,
    t: int,
    rectangle: Rectangle,
    draw_state: _DrawState,
    framebuffer: _Framebuffer,
    facet_buffer: _FacetBuffer | None,
) -> None:
    e0 = _compute_edge_line(scratch, t + CLUSTER_SIZE, t + 2 * CLUSTER_SIZE)
    e1, e2 = (
        _compute_edge_line(scratch, t + 2 * CLUSTER_SIZE, t),
        _compute_edge_line(scratch, t, t + CLUSTER_SIZE),
    )
    volume = e0[0] * scratch[_U + t] + e0[1] * scratch[_V + t] + e0[2] * scratch[_W + t]
    if abs(volume) < 1e-12:
        return
    plane = _scale_line((e0[0] + e1[0] + e2[0], e0[1] + e1[1] + e2[1], e0[2] + e1[2] + e2[2]), 1 / volume)
    sign = math.copysign(1.0, volume)
    e0, e1, e2 = _scale_line(e0, sign), _scale_line(e1, sign), _scale_line(e2, sign)
    draw_id, bias = draw_state
    drawn = False
    if facet_buffer is not None:
        draw_id = np.int32(facet_buffer.instances[0] + 1)
    max_increase = max(plane[0] * (_TILE_W - 1), 0.0) + max(plane[1] * (_TILE_H - 1), 0.0)
    max_inverse_depth = _ONE / max(scratch[_MIN_W + t], _NEAR)
    for row in range(
        _get_tile_index(rectangle[2], _TILE_H), _get_tile_index(rectangle[3], _TILE_H) + _UINT_ONE
    ):
        y = np.float64(row * _TILE_H)
        left: float = np.float64(rectangle[0])
        right: float = np.float64(rectangle[1])
        if right - left > _TILE_W:
            left, right = _clip_span(e0, y, left, right)
            left, right = _clip_span(e1, y, left, right)
            left, right = _clip_span(e2, y, left, right)
            if left > right:
                continue
        for column in range(_get_tile_index(left, _TILE_W), _get_tile_index(right, _TILE_W) + _UINT_ONE):
            x = np.float64(column * _TILE_W)
            upper_bound = _to_bits(
                min(plane[0] * x + plane[1] * y + plane[2] + max_increase, max_inverse_depth)
            )
            if upper_bound - bias <= framebuffer.tile_minima[row, column]:
                continue
            f0, f1, f2, tile_plane = (
                _translate_line(e0, x, y),
                _translate_line(e1, x, y),
                _translate_line(e2, x, y),
                _translate_line(plane, x, y),
            )
            tile, tile_minimum = framebuffer.tiles[row, column], _to_bits(_LARGE_FLOAT)
            for i in range(_TILE_PIXELS):
                inside = min(_evaluate_line(f0, i), _evaluate_line(f1, i), _evaluate_line(f2, i)) >= 0
                old, value = tile[i], _to_bits(_evaluate_line(tile_plane, i) if inside else _ZERO)
                tile[i] = new = max(old, value)
                # Draw ids only increase, so a maximum replaces a conditional store, which is slow on AMD.
                passes = (value > 0) & (np.int32(value - bias) > old)
                tile[_TILE_PIXELS + i] = max(tile[_TILE_PIXELS + i], np.int32(draw_id if passes else 0))
                tile_minimum = min(tile_minimum, new)
            framebuffer.tile_minima[row, column], drawn = tile_minimum, True
    if facet_buffer is not None and drawn:
        facet_buffer.instances[0], facet_buffer.instances[draw_id] = draw_id, draw_state[0]
        facet_buffer.planes[draw_id, 0], facet_buffer.planes[draw_id, 1], facet_buffer.planes[draw_id, 2] = (
            plane
        )


@ordered_kernel
def _translate_line(line: Line, x: float, y: float) -> tuple[np.float32, np.float32, np.float32]:
    """Move the origin of `line` to a tile's first pixel (x, y), where float32 is precise enough."""
    return np.float32(line[0]), np.float32(line[1]), np.float32(line[0] * x + line[1] * y + line[2])


@ordered_kernel
def _evaluate_line(line: tuple[np.float32, np.float32, np.float32], i: int) -> np.float32:
    return line[0] * _DX[i] + (line[1] * _DY[i] + line[2])
