"""Marginal histograms of each class over x, y and depth, concatenated in one row. The EMD compares them."""

import numpy as np
from PIL import Image

from viewsel.jit import kernel
from viewsel.prior.histogram import DEPTH_BINS, IMAGE_BINS, compute_image_bins

AXES = {
    "x": slice(0, IMAGE_BINS),
    "y": slice(IMAGE_BINS, 2 * IMAGE_BINS),
    "z": slice(2 * IMAGE_BINS, 2 * IMAGE_BINS + DEPTH_BINS),
}
MARGINAL_BINS = 2 * IMAGE_BINS + DEPTH_BINS
EMD_THRESHOLD = 0.25  # fraction of an axis at which the EMD's ground distance saturates


def resize_labelled_area(labelled_area: np.ndarray, width: int, height: int) -> np.ndarray:
    """Return (height, width) float32: 1 where the pixel centre lies in `labelled_area` (H, W), else 0."""
    rows = compute_image_bins(height, labelled_area.shape[0])
    columns = compute_image_bins(width, labelled_area.shape[1])
    return labelled_area[rows[:, None], columns].astype(np.float32)


def compute_coarse_weights(labelled_area: np.ndarray, width: int, height: int) -> np.ndarray:
    """Return (height, width) float32 pixel weights that make a coarse render approximate a fine one.

    Each weight is a fraction of the image: the pixel's coverage by `labelled_area`, divided by the number of
    pixels in its bin, since bins can differ by a row or a column.
    """
    coverage = np.asarray(
        Image.fromarray(labelled_area.astype(np.float32)).resize((width, height), Image.Resampling.BOX)
    )
    rows, columns = (
        np.bincount(bins)[bins]
        for bins in (compute_image_bins(height).astype(int), compute_image_bins(width).astype(int))
    )
    weights = 1 / np.outer(rows, columns)
    return (coverage * weights / weights.sum()).astype(np.float32)


def compute_marginals(
    ids: np.ndarray,
    depth_m: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    class_count: int,
    max_depth_m: float,
) -> np.ndarray:
    """Return (B, class_count, MARGINAL_BINS) sums of `weights` for (B, H, W) frames.

    `ids` are indices into `labels`. Pixels without depth count in x and y only. The depth axis ends at
    `max_depth_m`.
    """
    _, height, width = ids.shape
    return _accumulate_marginals(
        ids,
        depth_m,
        labels,
        weights,
        compute_image_bins(height),
        compute_image_bins(width),
        class_count,
        DEPTH_BINS / max_depth_m,
    )[:, 1:]


@kernel
def _accumulate_marginals(
    ids: np.ndarray,
    depth_m: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    y_bins: np.ndarray,
    x_bins: np.ndarray,
    class_count: int,
    bins_per_m: float,
) -> np.ndarray:
    sums = np.zeros((len(ids), class_count + 1, MARGINAL_BINS))
    for view in range(len(ids)):
        for y in range(ids.shape[1]):
            y_bin = np.uint64(IMAGE_BINS) + y_bins[y]
            for x in range(ids.shape[2]):
                label, weight, z = labels[ids[view, y, x]], weights[y, x], depth_m[view, y, x]
                sums[view, label, x_bins[x]] += weight
                sums[view, label, y_bin] += weight
                if z > 0:
                    z_bin = np.int64(min(z * bins_per_m, DEPTH_BINS - 1.0))
                    sums[view, label, np.uint64(2 * IMAGE_BINS + z_bin)] += weight
    return sums
