"""Filling the holes of a depth image from the nearest measurement of the same surface."""

import numpy as np

from viewsel.jit import kernel

_SMOOTHING_WINDOWS = (1 / 24, 1 / 64)  # fractions of the image's longer side


def inpaint_holes(inverse_depth: np.ndarray, segments: np.ndarray) -> np.ndarray:
    """Return (H, W) `inverse_depth` with its zeros filled smoothly, from their own `segments` if possible.

    This resembles in-painting that is guided by colour edges, which continues depths but not slopes.
    """
    from scipy.ndimage import uniform_filter

    is_valid = inverse_depth > 0
    filled = inverse_depth.take(find_anchors(is_valid, segments.astype(np.int32)))
    for fraction in _SMOOTHING_WINDOWS:
        window = 2 * round(fraction * max(filled.shape) / 2) + 1
        filled = np.where(is_valid, inverse_depth, uniform_filter(filled, window, mode="nearest"))
    return filled


@kernel
def find_anchors(is_valid: np.ndarray, segments: np.ndarray) -> np.ndarray:
    """Return (H, W) the flat index of the nearest valid pixel, or 0 if there is none.

    The search stays within a connected region of equal `segments`, unless that has no valid pixel.
    """
    height, width = is_valid.shape
    labels, anchors = segments.ravel(), np.full(is_valid.size, -1, np.int32)
    queue, count = np.empty(is_valid.size, np.int32), 0
    for index, value in enumerate(is_valid.ravel()):
        if value:
            anchors[index] = index
    for may_cross in (False, True):
        head = count = 0
        for v in range(height):  # the queue starts with the filled pixels that border on unfilled ones
            for u in range(width):
                index = v * width + u
                left, right = anchors[index - (u > 0)], anchors[index + (u < width - 1)]
                above, below = anchors[index - width * (v > 0)], anchors[index + width * (v < height - 1)]
                if anchors[index] >= 0 > min(left, right, above, below):
                    queue[count] = index
                    count += 1
        while head < count:
            index = queue[head]
            head += 1
            v, u = divmod(index, width)
            for offset in (-int(u > 0), int(u < width - 1), -width * (v > 0), width * (v < height - 1)):
                neighbour = index + offset
                if anchors[neighbour] < 0 and (may_cross or labels[neighbour] == labels[index]):
                    anchors[neighbour], queue[count] = anchors[index], neighbour
                    count += 1
    return np.maximum(anchors, 0).reshape(height, width)
