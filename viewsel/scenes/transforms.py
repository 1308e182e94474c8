"""(4, 4) affine transforms. Angles are in radians, anticlockwise when the axis points at the viewer."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, PositiveFloat

from viewsel.scenes.storey import Y_UP_TO_WORLD

_METRES_PER_UNIT = {"m": 1.0, "dm": 0.1, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}


def _normalise_axis_name(name: Any) -> Any:
    return name.lower().removeprefix("+") if isinstance(name, str) else name


def _parse_unit(unit: Any) -> Any:
    if isinstance(unit, str) and unit.isalpha() and unit.lower() not in _METRES_PER_UNIT:
        raise ValueError(f"give one of {', '.join(_METRES_PER_UNIT)}, or a number of metres")
    return _METRES_PER_UNIT.get(unit.lower(), unit) if isinstance(unit, str) else unit


UpAxis = Annotated[Literal["x", "y", "z", "-x", "-y", "-z"], BeforeValidator(_normalise_axis_name)]
Unit = Annotated[PositiveFloat, BeforeValidator(_parse_unit)]  # a length in metres, or a unit symbol


def make_translation(x: float, y: float, z: float) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, 3] = x, y, z
    return matrix


def make_scale(x: float, y: float, z: float) -> np.ndarray:
    return np.diag([x, y, z, 1.0])


def make_rotation(axis: int, angle_rad: float) -> np.ndarray:
    """Return the rotation by `angle_rad` about `axis`: 0 is x, 1 is y and 2 is z."""
    i, j = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(4)
    matrix[i, i] = matrix[j, j] = math.cos(angle_rad)
    matrix[j, i], matrix[i, j] = math.sin(angle_rad), -math.sin(angle_rad)
    return matrix


def make_quaternion_rotation(x: float, y: float, z: float, w: float) -> np.ndarray:
    cross = np.array([[0, -z, y, 0], [z, 0, -x, 0], [-y, x, 0, 0], [0, 0, 0, 0]])
    return np.eye(4) + 2 * (w * cross + cross @ cross) / (x * x + y * y + z * z + w * w)


def resolve_up_axis(up: str | None, suffix: str) -> str:
    """Return `up` if it is set, or else the conventional up axis of mesh files with `suffix`."""
    return up or ("z" if suffix.lower() in (".ply", ".stl", ".off") else "y")


def make_z_up_rotation(up: str) -> np.ndarray:
    """Return the rotation that maps the `up` axis to +Z."""
    rotation = {"x": make_rotation(1, -math.pi / 2).round(), "y": Y_UP_TO_WORLD, "z": np.eye(4)}[up[-1]]
    return make_scale(1, -1, -1) @ rotation if up[0] == "-" else rotation


def make_unit_cube_transform(bounds: np.ndarray) -> np.ndarray:
    """Return the transform that maps the (2, 3) `bounds` to [0, 1]; an axis without extent maps to 0.5."""
    size = bounds[1] - bounds[0]
    is_flat = size <= 1e-6 * size.max()
    factors = 1 / np.where(is_flat, size.max() or 1, size)
    return make_translation(*(is_flat / 2 - bounds[0] * factors)) @ make_scale(*factors)
