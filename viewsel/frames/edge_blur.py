"""Measuring and applying the blur of step edges, in colour and in depth."""

import numpy as np

from viewsel.jit import leaf_kernel

_HALF_WINDOW = 4  # pixels on each side of a step
_MIN_EDGE_COUNT = 20
_MAX_END_SLOPE = 0.08  # per pixel, as a fraction of the step; an edge has plateaus on both sides
_MAX_OBLIQUITY = 0.25  # gradient along the edge over that across it; oblique edges look wider
_VARIANCES_PX2 = np.linspace(0, 2, 41) ** 2


def find_edge_sharpness(image: np.ndarray, min_step: float) -> np.ndarray:
    """Return, for each isolated edge pixel of (H, W) `image`, the fraction of its step within one pixel.

    Edges with a step below `min_step`, or next to a zero, are omitted.
    """
    image, sharpness = np.ascontiguousarray(image, np.float32), np.empty(image.size, np.float32)
    return np.concatenate(
        [
            sharpness[: _scan_rows(rows, np.float32(min_step), sharpness)].copy()
            for rows in (image, np.ascontiguousarray(image.T))
        ]
    )


def estimate_blur_px(sharpness: np.ndarray, is_antialiased: bool) -> float:
    """Return the standard deviation of the blur that gives a render the median of `sharpness`; NaN if few.

    An unblurred edge is a single step, or if it `is_antialiased`, typically split 3 to 1 between two.
    """
    if len(sharpness) < _MIN_EDGE_COUNT:
        return np.nan
    taps = _compute_taps(_VARIANCES_PX2[:, None], _HALF_WINDOW)
    expected = taps[:, _HALF_WINDOW : _HALF_WINDOW + 2] @ ((0.75, 0.25) if is_antialiased else (1, 0))
    return float(np.sqrt(np.interp(-np.median(sharpness), -expected, _VARIANCES_PX2)))


def blur_image(image: np.ndarray, std_px: float) -> np.ndarray:
    """Return (H, W, ...) float32 `image` blurred by a kernel with the standard deviation `std_px`."""
    if std_px < 0.1:
        return image
    radius = int(np.ceil(2.5 * std_px))
    taps = _compute_taps(np.array(std_px**2), radius).astype(np.float32)
    padded = np.pad(image, [(radius, radius)] * 2 + [(0, 0)] * (image.ndim - 2), mode="edge")
    rows, out = padded.reshape(len(padded), -1), np.empty(image.shape, np.float32)
    _convolve(rows, taps, image[0, 0].size, np.empty_like(rows[0]), out.reshape(len(out), -1))
    return out


def _compute_taps(variance_px2: np.ndarray, radius: int) -> np.ndarray:
    """Return the discrete Gaussian kernel, which unlike a sampled one has its variance below a pixel too."""
    from scipy.special import ive

    taps = ive(np.arange(-radius, radius + 1), variance_px2)
    return taps / taps.sum(axis=-1, keepdims=True)


@leaf_kernel
def _convolve(padded: np.ndarray, taps: np.ndarray, stride: int, row: np.ndarray, out: np.ndarray) -> None:
    for v in range(len(out)):
        row[:] = 0
        target = out[v]
        target[:] = 0
        for k in range(len(taps)):
            source, tap = padded[v + k], taps[k]
            for i in range(len(row)):
                row[i] += tap * source[i]
        for k in range(len(taps)):
            shifted, tap = row[k * stride :], taps[k]
            for i in range(len(target)):
                target[i] += tap * shifted[i]


@leaf_kernel
def _scan_rows(image: np.ndarray, min_step: np.float32, sharpness: np.ndarray) -> int:
    """Write the sharpness of the edges that cross the rows of `image`, and return their number."""
    count = 0
    for v in range(1, len(image) - 1):
        row, above, below = image[v], image[v - 1], image[v + 1]
        for u in range(_HALF_WINDOW, len(row) - _HALF_WINDOW - 1):
            first, last = u - _HALF_WINDOW, u + _HALF_WINDOW + 1
            step, peak = row[last] - row[first], row[u + 1] - row[u]
            if abs(step) < min_step or peak * step < 0.1 * step * step:
                continue
            along = below[u] + below[u + 1] - above[u] - above[u + 1]
            end_slope = max(abs(row[first + 1] - row[first]), abs(row[last] - row[last - 1]))
            is_edge = abs(along) < 4 * _MAX_OBLIQUITY * abs(peak) and end_slope < _MAX_END_SLOPE * abs(step)
            for i in range(first, last):
                is_edge &= abs(row[i + 1] - row[i]) <= abs(peak) and min(row[i], row[i + 1]) > 0
            if is_edge:
                sharpness[count] = peak / step
                count += 1
    return count
