"""Detection of a mesh with a unit that is too large, in which gaps between small objects pass as rooms."""

from collections.abc import Sequence

import numpy as np

from viewsel.scenes.mesh.floor_maps import ImplausibleGeometryError
from viewsel.scenes.storey import Room

_TYPICAL_HEIGHTS_M = {"door": 2.1, "chair": 0.9, "sofa": 0.85, "bed": 0.7, "table": 0.75, "desk": 0.75}
_MAX_FURNITURE_SCALE = 2.0  # feet read as metres give 3.3
_MAX_HALL_HEIGHT_FACTOR = 3.0  # relative to `max_height_m`
# Fractions of the floor area in rooms over `max_height_m`: to suspect the unit, and to be certain of it.
_SUSPECT_FRACTION, _CERTAIN_FRACTION = 0.3, 0.9


def check_scale(
    rooms: Sequence[Room], nyu40_classes: np.ndarray, bounds_m: np.ndarray, max_height_m: float
) -> None:
    """Raise `ImplausibleGeometryError` if the main `rooms` are too high, unless they are real halls.

    `nyu40_classes` (N,) and `bounds_m` (N, 2, 3) describe the instances. A hall has furniture of normal size.
    """
    heights = np.array([room.ceiling_z_m - room.floor_z_m for room in rooms])
    areas = np.array([room.floor.area for room in rooms])
    high_area = areas[heights > max_height_m].sum()
    total_area = high_area + sum(room.floor.area for room in rooms if not room.unfit)
    if high_area <= _SUSPECT_FRACTION * total_area:
        return
    scales = [
        (high - low) / _TYPICAL_HEIGHTS_M[name]
        for name, (low, high) in zip(nyu40_classes, bounds_m[:, :, 2], strict=True)
        if name in _TYPICAL_HEIGHTS_M
    ]
    if scales:
        is_wrong_unit = np.median(scales) > _MAX_FURNITURE_SCALE
    else:
        is_wrong_unit = (
            high_area > _CERTAIN_FRACTION * total_area
            or heights.max() > _MAX_HALL_HEIGHT_FACTOR * max_height_m
        )
    if is_wrong_unit:
        raise ImplausibleGeometryError(f"a room's height of {heights.max():.3g} m is implausible")
