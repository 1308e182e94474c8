"""Fitting the noise and the quantisation of a depth sensor, on the planar parts of the examples."""

from collections.abc import Sequence

import numpy as np

from viewsel.frames.depth_cues import invert_depth
from viewsel.frames.depth_profile import NoiseModel
from viewsel.frames.random_fields import compute_correlation, to_grain
from viewsel.jit import kernel

_TILE_SIDE_PX = 20
_LAGS_PX, _LENGTHS_PX = np.array([1, 2, 3, 6]), np.array([0.35, 0.7, 1.4, 3])
_MIN_TRIPLE_COUNT = 100  # in a tile, at each lag
_MAX_BIN_COUNT, _MIN_TILES_PER_BIN = 8, 12
# A tile is planar if its curvature is at most this multiple of this quantile of the tiles at its distance.
_PLANAR_FACTOR, _PLANAR_QUANTILE = 2.5, 0.1
_FILLED_FACTOR, _FILLED_QUANTILE = 0.1, 0.3  # likewise at the first lag; a smoother tile was in-painted
_MAX_ROUNDING_M = 0.0012  # of most second differences of exact depth that is stored in millimetres
_MIN_STEP_M, _MIN_LEVEL_COUNT = 0.0015, 12
_STEP_TOLERANCE, _MIN_REGULAR_FRACTION = 0.25, 0.7


def fit_noise(depths_m: Sequence[np.ndarray]) -> NoiseModel | None:
    """Return the noise of the (H, W) `depths_m`, or None if they are exact or show too few planes.

    Second differences of inverse depth vanish on a plane. Their energy by lag gives the size and the grain.
    """
    from scipy.optimize import nnls

    step_per_m, step_m = _estimate_steps(depths_m)
    tiles = np.concatenate([_measure_tiles(invert_depth(depth_m)) for depth_m in depths_m])
    bins = []
    if bin_count := min(_MAX_BIN_COUNT, len(tiles) // _MIN_TILES_PER_BIN):
        for group in np.array_split(tiles[tiles[:, 0].argsort()], bin_count):
            group = group[group[:, 1] >= _FILLED_FACTOR * np.quantile(group[:, 1], _FILLED_QUANTILE)]
            is_planar = group[:, -1] <= _PLANAR_FACTOR * np.quantile(group[:, -1], _PLANAR_QUANTILE)
            bins.append(np.median(group[is_planar], axis=0))
    lengths = _LENGTHS_PX / max(depths_m[0].shape)
    quantised = NoiseModel((0, 0, 0), to_grain(lengths, 0 * lengths), step_per_m, step_m)
    inverse_depth, energies = np.hsplit(np.reshape(bins, (-1, 1 + len(_LAGS_PX))), [1])
    rounding = (step_per_m**2 + (step_m * inverse_depth**2) ** 2) / 12
    if not bins or _is_exact(depths_m):
        return quantised if step_per_m or step_m else None
    # The expected energy of a second difference is 6 C(0) - 8 C(lag) + 2 C(2 lag), for the covariance C.
    responses = 6 - 8 * compute_correlation(_LAGS_PX, _LENGTHS_PX)
    responses += 2 * compute_correlation(2 * _LAGS_PX, _LENGTHS_PX)
    totals, excess = np.maximum(energies, 1e-14), np.maximum(energies - 6 * rounding, 0)
    shape, scale = (np.mean(values / totals[:, -1:], axis=0) for values in (excess, totals))
    if not (weights := nnls(responses / scale[:, None], shape / scale)[0]).any():
        return quantised
    unit_energies = responses @ weights / weights.sum()
    variances, total_variances = (values.sum(axis=1) / unit_energies.sum() for values in (excess, totals))
    terms = nnls(inverse_depth ** [0, 2, 4] / total_variances[:, None], variances / total_variances)[0]
    constant, linear, quadratic = (float(f"{term:.3g}") for term in terms)
    return NoiseModel((constant, linear, quadratic), to_grain(lengths, weights), step_per_m, step_m)


def _is_exact(depths_m: Sequence[np.ndarray]) -> bool:
    """Return whether most pixels lie on a line with their neighbours, as on the planes of a render.

    Pixels that equal both neighbours do not count, because coarse quantisation produces those too.
    """
    rows = invert_depth(np.concatenate([depth_m[::4] for depth_m in depths_m]))
    before, centre, after = rows[:, :-2], rows[:, 1:-1], rows[:, 2:]
    is_used = (before * centre * after > 0) & ((before != centre) | (after != centre))
    is_linear = abs(before - 2 * centre + after) <= _MAX_ROUNDING_M * centre**2
    return bool(np.count_nonzero(is_used & is_linear) >= 0.6 * np.count_nonzero(is_used))


def _estimate_steps(depths_m: Sequence[np.ndarray]) -> tuple[float, float]:
    """Return the quantisation steps of 1 / z and of z. At least one of them is 0.

    Quantised depth has evenly spaced levels. The farther half is used, where they exceed the file's unit.
    """
    values = np.concatenate([depth_m[::3, ::3].ravel() for depth_m in depths_m])
    values = np.sort(values[values > 0])
    levels = np.unique(values[len(values) // 2 : len(values) * 99 // 100]).astype(float)
    if len(levels) < _MIN_LEVEL_COUNT or np.median(np.diff(levels)) < _MIN_STEP_M:
        return 0, 0
    gaps = np.stack([-np.diff(1 / levels), np.diff(levels)])
    errors = abs(gaps / np.median(gaps, axis=1, keepdims=True) - 1)
    best = np.minimum(errors, _STEP_TOLERANCE).mean(axis=1).argmin()
    if (is_regular := errors[best] < _STEP_TOLERANCE).mean() < _MIN_REGULAR_FRACTION:
        return 0, 0
    step = float(f"{gaps[best, is_regular].mean():.4g}")
    return (0, step) if best else (step, 0)


@kernel
def _measure_tiles(inverse_depth: np.ndarray) -> np.ndarray:
    """Return (tiles, 1 + lags): the mean inverse depth, and the mean squared second difference by lag."""
    rows, columns = inverse_depth.shape[0] // _TILE_SIDE_PX, inverse_depth.shape[1] // _TILE_SIDE_PX
    tiles, count = np.zeros((rows * columns, 1 + len(_LAGS_PX))), 0
    for index in range(rows * columns):
        top, left = index // columns * _TILE_SIDE_PX, index % columns * _TILE_SIDE_PX
        tile = inverse_depth[top : top + _TILE_SIDE_PX, left : left + _TILE_SIDE_PX]
        is_usable = True
        for lag_index, lag in enumerate(_LAGS_PX):
            energy, total, triple_count = 0.0, 0.0, 0
            for i in range(_TILE_SIDE_PX):
                for j in range(lag, _TILE_SIDE_PX - lag):
                    for before, centre, after in (
                        (tile[i, j - lag], tile[i, j], tile[i, j + lag]),
                        (tile[j - lag, i], tile[j, i], tile[j + lag, i]),
                    ):
                        if min(before, centre, after) > 0:
                            energy += (before - 2 * centre + after) ** 2
                            total += centre
                            triple_count += 1
            is_usable &= triple_count >= _MIN_TRIPLE_COUNT
            tiles[count, 0] = total / max(triple_count, 1)
            tiles[count, 1 + lag_index] = energy / max(triple_count, 1)
        count += is_usable
    return tiles[:count]
