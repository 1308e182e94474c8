"""The (y, x, depth) histogram over the view volume, with kernels for accumulation and lookup."""

import numpy as np

from viewsel.jit import kernel, leaf_kernel

IMAGE_BINS = 20  # along each image axis
DEPTH_BINS = 32
DEFAULT_MAX_DEPTH_M = 8.0  # the end of the depth axis; deeper pixels go in the last bin
_MAX_OVERFLOW_FRACTION = 0.03  # of the labelled pixels, beyond the default range
_RANGE_STEP_M = 2.0


def compute_image_bins(size: int, bins: int = IMAGE_BINS) -> np.ndarray:
    """Return the (size,) bin indices of the pixel centres along an image axis of `size` pixels."""
    return ((np.arange(size) + 0.5) * bins / size).astype(np.uint64)


def choose_max_depth(depths_m: np.ndarray) -> float:
    """Return the end of the depth axis for the examples' (N,) `depths_m`: the default if they fit in it.

    Otherwise the axis covers 99% of them, except for a distant background such as the view through a window.
    """
    if not len(depths_m) or np.mean(depths_m > DEFAULT_MAX_DEPTH_M) <= _MAX_OVERFLOW_FRACTION:
        return DEFAULT_MAX_DEPTH_M
    usual_m, far_m = np.quantile(depths_m, [0.85, 0.99])
    max_depth_m = min(far_m, 3 * usual_m) * DEPTH_BINS / (DEPTH_BINS - 1)  # the last bin stays for overflow
    return max(DEFAULT_MAX_DEPTH_M, float(np.ceil(max_depth_m / _RANGE_STEP_M)) * _RANGE_STEP_M)


def compute_depth_weights(low_m: float, high_m: float, max_depth_m: float) -> np.ndarray:
    """Return (DEPTH_BINS,) int64: 1 for each bin that overlaps the range from `low_m` to `high_m`."""
    edges = np.r_[np.arange(DEPTH_BINS) * max_depth_m / DEPTH_BINS, np.inf]
    return ((edges[1:] > low_m) & (edges[:-1] < max(high_m, low_m + 1e-6))).astype(np.int64)


@leaf_kernel
def _get_depth_bin(depth_m: float, bins_per_m: float) -> np.uint64:
    return np.uint64(np.int64(min(depth_m * bins_per_m, DEPTH_BINS - 1.0)))


@kernel
def count_pixels(
    label: np.ndarray,
    depth_m: np.ndarray,
    y_bins: np.ndarray,
    x_bins: np.ndarray,
    max_depth_m: float,
    counts: np.ndarray,
) -> np.ndarray:
    """Add a (H, W) frame to `counts`, and return (C,) bool: whether each class is present in it.

    `counts` is (C, IMAGE_BINS, IMAGE_BINS, DEPTH_BINS + 1); the extra bin counts pixels without depth.
    """
    present, bins_per_m = np.zeros(len(counts), np.bool_), DEPTH_BINS / max_depth_m
    for y in range(label.shape[0]):
        for x in range(label.shape[1]):
            if label[y, x] > 0:
                class_index = np.int64(label[y, x]) - 1
                z_bin = (
                    _get_depth_bin(depth_m[y, x], bins_per_m) if depth_m[y, x] > 0 else np.uint64(DEPTH_BINS)
                )
                counts[class_index, y_bins[y], x_bins[x], z_bin] += 1
                present[class_index] = True
    return present


@kernel
def sum_density(
    instance: np.ndarray,
    depth_m: np.ndarray,
    labels: np.ndarray,
    y_bins: np.ndarray,
    x_bins: np.ndarray,
    max_depth_m: float,
    density: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each class's summed `density` and pixel count, both (B, C), for (B, H, W) views.

    `labels` (N + 1,) maps instance ids to labels; `density` is (C, y bins, x bins, DEPTH_BINS).
    """
    sums = np.zeros((len(instance), len(density)), np.float64)
    pixel_counts = np.zeros((len(instance), len(density)), np.int64)
    width, bins_per_m = instance.shape[2], DEPTH_BINS / max_depth_m
    for view in range(len(instance)):
        for y in range(instance.shape[1]):
            x = 0
            while x < width:  # process one run of equal ids at a time, so the sum stays in a register
                run_start, instance_id = x, instance[view, y, x]
                label, total = labels[instance_id], 0.0
                class_index = np.int64(label) - 1
                row = density[class_index if label else 0, y_bins[y]]
                while x < width and instance[view, y, np.uint64(x)] == instance_id:
                    total += row[
                        x_bins[np.uint64(x)], _get_depth_bin(depth_m[view, y, np.uint64(x)], bins_per_m)
                    ]
                    x += 1
                if label > 0:
                    sums[view, class_index] += total
                    pixel_counts[view, class_index] += x - run_start
    return sums, pixel_counts
