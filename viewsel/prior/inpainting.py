"""Finding the parts of in-painted depth that were filled in. They lack the sensor's noise."""

from collections.abc import Sequence

import numpy as np

from viewsel.frames.depth_profile import NoiseModel
from viewsel.frames.sensor import Margins

_NOISE_FRACTION = 0.3  # a pixel is rough if its second difference exceeds this part of the noise
_WINDOW_PX = 9
_MAX_FILLED_ROUGHNESS = 0.3  # of the mean; the fraction of rough pixels in a window that was filled in
_MAX_MARGIN, _MAX_MARGIN_ROUGHNESS = 0.15, 0.8  # fractions of the image's side, and of the centre's roughness


def find_filled_pixels(inverse_depths: Sequence[np.ndarray], noise: NoiseModel) -> tuple[np.ndarray, Margins]:
    """Return the (F, H, W) mask of the filled regions of `inverse_depths`, and the filled margins.

    Regions narrower than `_WINDOW_PX` are missed. Most lie at depth edges, whose blur is fitted separately.
    """
    from scipy.ndimage import uniform_filter

    is_rough = np.array([_find_rough_pixels(inverse_depth, noise) for inverse_depth in inverse_depths])
    roughness = is_rough.mean(axis=0, dtype=np.float32)
    columns, rows = roughness.mean(axis=0), roughness.mean(axis=1)
    left, top, right, bottom = map(_find_margin, (columns, rows, columns[::-1], rows[::-1]))
    local_roughness = uniform_filter(is_rough * np.uint8(255), _WINDOW_PX, axes=(1, 2))
    return local_roughness < 255 * _MAX_FILLED_ROUGHNESS * roughness.mean(), (left, top, right, bottom)


def _find_rough_pixels(inverse_depth: np.ndarray, noise: NoiseModel) -> np.ndarray:
    centre = inverse_depth[1:-1, 1:-1]
    laplacian = inverse_depth[:-2, 1:-1] + inverse_depth[2:, 1:-1] - 4 * centre
    laplacian += inverse_depth[1:-1, :-2] + inverse_depth[1:-1, 2:]
    return np.pad(abs(laplacian) > _NOISE_FRACTION * noise.compute_std(centre), 1, mode="edge")


def _find_margin(roughness: np.ndarray) -> float:
    """Return the fraction of the (N,) rows or columns at the start that are smoother than those after."""
    outer, inner = np.split(roughness[: len(roughness) // 2], [int(_MAX_MARGIN * len(roughness))])
    low, high = outer.min(), np.median(inner)
    if low >= _MAX_MARGIN_ROUGHNESS * high:
        return 0
    return float((np.flatnonzero(outer <= (low + high) / 2)[-1] + 1) / len(roughness))
