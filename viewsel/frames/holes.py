"""The values that mean "no measurement" in a depth image, in every file format and in arrays."""

import numpy as np

_MIN_DEPTH_M = 1e-6
# The largest half float, which is the smallest of the backgrounds that renderers write (65504, 65535, 1e10).
# A lower limit would turn millimetres that are read as metres into holes, and hide the wrong unit.
_MAX_DEPTH_M = 65504
_SATURATED_SAMPLE = 65535
# Units per metre of 16-bit formats: millimetres, TUM (5000), RealSense (10000), KITTI (256) and the like.
_UNITS_PER_M = np.array([100, 256, 512, 1000, 1024, 2000, 4000, 5000, 8000, 10000])


def find_depth_holes(depth_m: np.ndarray) -> np.ndarray:
    """Return the mask of the values in `depth_m` that are zero, negative, NaN, huge or saturated.

    The largest depth is saturated if it is 65535 in a common unit, as after a conversion from 16 bits.
    """
    is_hole = ~((depth_m > _MIN_DEPTH_M) & (depth_m < _MAX_DEPTH_M))
    largest_m = np.where(is_hole, 0, depth_m).max(initial=0)
    is_saturated = (abs(largest_m.astype(np.float64) * _UNITS_PER_M - _SATURATED_SAMPLE) < 0.02).any()
    return is_hole | (depth_m == np.where(is_saturated, largest_m, 0))


def find_saturated_samples(samples: np.ndarray) -> np.ndarray:
    """Return the mask of stored `samples` that are the maximum of their type, or of a 16-bit original."""
    maximum = (np.finfo if samples.dtype.kind == "f" else np.iinfo)(samples.dtype).max
    is_saturated = samples == maximum
    return is_saturated | (samples == _SATURATED_SAMPLE) if int(maximum) > _SATURATED_SAMPLE else is_saturated
