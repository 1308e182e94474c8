"""Estimating the distance and angle of the pixels without depth, from the planes that surround them."""

from collections.abc import Sequence

import numpy as np

from viewsel.camera import Intrinsics
from viewsel.frames.depth_cues import find_jumps, is_jump
from viewsel.frames.hole_filling import find_anchors
from viewsel.jit import kernel

_SLOPE_RADIUS_PX = 5
_MAX_DEPTH_RATIO = 3  # between a hole and the measurement that it is extrapolated from
_MIN_SHADOW_JUMP_PER_M, _MIN_SHADOW_COUNT = 0.1, 20
_MAX_BASELINE_M = 0.3


def estimate_baseline(inverse_depths: Sequence[np.ndarray], camera: Intrinsics) -> float:
    """Return the distance in metres to the projector or second camera; positive if shadows fall to the left.

    A shadow is fx * baseline * jump pixels wide. The gap that edges have on both sides is subtracted.
    """
    edges = []  # the jump and the gap between consecutive measurements of a row
    for inverse_depth in inverse_depths:
        rows, columns = np.nonzero(inverse_depth)
        jumps = np.diff(inverse_depth[rows, columns])
        is_edge = (abs(jumps) > _MIN_SHADOW_JUMP_PER_M) & (np.diff(rows) == 0)
        edges.append((jumps[is_edge], np.diff(columns)[is_edge] - 1))
    jumps, gaps_px = np.concatenate(edges, axis=1)
    is_narrow = gaps_px < _MAX_BASELINE_M * camera.fx * abs(jumps)
    sides = is_narrow & (jumps > 0), is_narrow & (jumps < 0)
    if min(side.sum() for side in sides) < _MIN_SHADOW_COUNT:
        return 0
    baselines_m = (gaps_px - min(np.median(gaps_px[side]) for side in sides)) / (camera.fx * jumps)
    return round(float(sum(np.median(baselines_m[side]) for side in sides)), 3)


def complete_geometry(
    inverse_depth: np.ndarray, label: np.ndarray, camera: Intrinsics, baseline_m: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return (H, W) float32 inverse depth without holes, and the cosine between each ray and its normal.

    A hole continues the plane of the nearest measurement with its label. Inverse depth is linear on a plane.
    """
    is_valid, segments = inverse_depth > 0, label.astype(np.int32)
    anchors = find_anchors(is_valid, segments)
    _anchor_shadows(inverse_depth, baseline_m * camera.fx, anchors)
    slope_u, slope_v = (
        slopes.take(anchors) for slopes in _average_slopes(inverse_depth, find_jumps(inverse_depth), segments)
    )
    anchor_values, (anchor_v, anchor_u) = inverse_depth.take(anchors), np.divmod(anchors, camera.width)
    v, u = np.arange(camera.height)[:, None], np.arange(camera.width)
    completed = (anchor_values + slope_u * (u - anchor_u) + slope_v * (v - anchor_v)).astype(np.float32)
    completed = completed.clip(anchor_values / _MAX_DEPTH_RATIO, anchor_values * _MAX_DEPTH_RATIO)
    x, y = (slopes.astype(np.float32) for slopes in camera.compute_ray_slopes())
    a, b, y = camera.fx * slope_u, camera.fy * slope_v, y[:, None]
    c = completed - a * x - b * y  # (a, b, c) is normal to the plane 1 / z = a x + b y + c
    return completed, completed / np.sqrt((a * a + b * b + c * c) * (x * x + y * y + 1))


def _anchor_shadows(inverse_depth: np.ndarray, disparity_px_m: float, anchors: np.ndarray) -> None:
    """Anchor the holes that are shadows on their far side, which labels do not always tell."""
    if disparity_px_m:
        values, columns = inverse_depth.ravel(), np.arange(inverse_depth.size).reshape(anchors.shape)
        is_valid = inverse_depth > 0
        left = np.maximum.accumulate(np.where(is_valid, columns, columns[:, :1]), axis=1)[~is_valid]
        right = np.minimum.accumulate(np.where(is_valid, columns, columns[:, -1:])[:, ::-1], axis=1)
        right = right[:, ::-1][~is_valid]
        shadow_px = disparity_px_m * (values[right] - values[left])
        is_shadow = is_jump(values[left], values[right]) & (np.minimum(values[left], values[right]) > 0)
        is_shadow &= (shadow_px > 0) & (right - left - 1 <= 1.5 * shadow_px + 1)
        anchors[~is_valid] = np.where(is_shadow, left if disparity_px_m > 0 else right, anchors[~is_valid])


@kernel
def _average_slopes(inverse_depth: np.ndarray, jumps: np.ndarray, segments: np.ndarray) -> np.ndarray:
    """Return (2, H, W) the mean difference to the right and downward, over nearby pixels of equal label."""
    height, width = inverse_depth.shape
    sums = np.zeros((4, height, width), np.float32)  # each axis' differences, and then their counts
    for axis in range(2):
        for v in range(height - axis):
            for u in range(width - 1 + axis):
                row, column = v + axis, u + 1 - axis
                first, second = inverse_depth[v, u], inverse_depth[row, column]
                if (
                    min(first, second) > 0
                    and segments[v, u] == segments[row, column]
                    and not jumps[axis, v, u]
                ):
                    sums[axis, v, u], sums[2 + axis, v, u] = second - first, 1
    labels, size = segments.ravel(), height * width
    planes = sums.reshape(4, size)
    for stride in (1, width):  # windows wrap around the row ends, where the labels rarely agree
        totals = planes.copy()
        for offset in range(stride, min(_SLOPE_RADIUS_PX * stride + 1, size), stride):
            shifted_labels = labels[offset:]
            for index in range(4):
                for target, source in (
                    (totals[index], planes[index, offset:]),
                    (totals[index, offset:], planes[index]),
                ):
                    for i in range(size - offset):
                        target[i] += source[i] if labels[i] == shifted_labels[i] else np.float32(0)
        planes = totals
    return (planes[:2] / np.maximum(planes[2:], np.float32(1))).reshape(2, height, width)
