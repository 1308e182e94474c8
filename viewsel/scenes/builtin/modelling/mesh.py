"""A mesh with per-face and per-vertex attributes, and the operations that all primitives share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from viewsel.scenes.solids import UNIT_CUBE, boxes

type Extent = Sequence[float]  # x0, x1, y0, y1, z0, z1

_UV_AXES = np.array([[1, 2], [0, 2], [0, 1]])  # for a face whose normal is x, y or z
_WAVE_COUNT = 7


class Variation(NamedTuple):
    """The source of differences between the variants of a shape."""

    variant: int  # selects styles, so that equal variants of different shapes match
    rng: Random

    def select_style[T](self, styles: Sequence[T]) -> T:
        return styles[self.variant % len(styles)]


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: np.ndarray  # (V, 3) float
    triangles: np.ndarray  # (T, 3) int
    uv: np.ndarray  # (T, 3 corners, 2) float
    paint: np.ndarray  # (T,) int indices into the piece's colours
    tint: np.ndarray  # (V, 3) factors in [0, 1] of the material's colour

    def apply_transform(self, linear: np.ndarray | None = None, offset: ArrayLike = 0) -> Mesh:
        """Return the mesh multiplied by the (3, 3) `linear`, then translated by `offset`."""
        vertices = self.vertices if linear is None else self.vertices @ linear.T
        return replace(self, vertices=vertices + np.asarray(offset))

    def apply_colour(self, paint: int = 0, tint: ArrayLike = 1) -> Mesh:
        """Return the mesh with `paint` added to its colour indices, and its tint multiplied by `tint`."""
        return replace(self, paint=self.paint + paint, tint=self.tint * np.asarray(tint))

    def fit_extent(self, extent: Extent) -> Mesh:
        """Return the mesh scaled and translated so that its bounding box is `extent`."""
        low, high = split_extent(extent)
        scale = (high - low) / np.ptp(self.vertices, axis=0)
        return replace(self, vertices=low + (self.vertices - self.vertices.min(axis=0)) * scale)


def split_extent(extent: Extent) -> np.ndarray:
    """Return the (2, 3) minimum and maximum corner of `extent`."""
    return np.array([extent[::2], extent[1::2]], np.float64)


def create_mesh(vertices: np.ndarray, triangles: np.ndarray) -> Mesh:
    """Return a mesh without degenerate triangles.

    The UVs map a whole texture to each face of the bounding box, upright, and not mirrored when seen from the
    front.
    """
    corners = ((vertices - vertices.min(axis=0)) / np.maximum(np.ptp(vertices, axis=0), 1e-9))[triangles]
    normals = np.abs(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    has_area = normals.max(axis=1) > 1e-12
    axes = _UV_AXES[normals[has_area].argmax(axis=1)]
    uv = np.take_along_axis((1, 1, 0) + corners[has_area] * (-1, -1, 1), axes[:, None], axis=2)
    return Mesh(vertices, triangles[has_area], uv, np.zeros(len(uv), int), np.ones(vertices.shape))


_CUBE_UV = create_mesh(UNIT_CUBE.vertices, UNIT_CUBE.triangles).uv


def create_boxes(extents: ArrayLike, paints: ArrayLike = 0, tints: ArrayLike = 1) -> Mesh:
    """Return a mesh of the (B, 6) `extents`, with (B,) `paints` and (B, 3) `tints` or one value for all."""
    model = boxes(np.reshape(extents, (-1, 3, 2)).transpose(0, 2, 1))
    box_count = len(model.vertices) // 8
    return Mesh(
        model.vertices,
        model.triangles,
        np.concatenate([_CUBE_UV] * box_count),
        (np.zeros(box_count, int) + np.asarray(paints)).repeat(12),
        (np.ones((box_count, 3)) * np.asarray(tints)).repeat(8, axis=0),
    )


def triangulate_grid(points: np.ndarray, is_closed: bool = False, shade: ArrayLike = 1) -> Mesh:
    """Return the surface through the (rows, columns, 3) `points`, with the (rows, columns) tint `shade`.

    If `is_closed`, the last column is connected to the first.
    """
    indices = np.arange(points.size // 3).reshape(points.shape[:2])
    shade = (np.ones(indices.shape) * np.asarray(shade)).clip(0, 1).reshape(-1, 1)
    if is_closed:
        indices = np.hstack([indices, indices[:, :1]])
    a, b, c, d = indices[:-1, :-1], indices[:-1, 1:], indices[1:, 1:], indices[1:, :-1]
    triangles = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    return create_mesh(points.reshape(-1, 3), triangles).apply_colour(tint=shade)


def merge_meshes(meshes: Sequence[Mesh]) -> Mesh:
    if len(meshes) == 1:
        return meshes[0]
    offsets = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.triangles + offset for mesh, offset in zip(meshes, offsets, strict=False)]),
        np.concatenate([mesh.uv for mesh in meshes]),
        np.concatenate([mesh.paint for mesh in meshes]),
        np.concatenate([mesh.tint for mesh in meshes]),
    )


def make_axis_rotation(axis: str, angle_deg: float) -> np.ndarray:
    """Return the (3, 3) counter-clockwise rotation about `axis`, which is x, y or z."""
    i, j = {"x": (1, 2), "y": (2, 0), "z": (0, 1)}[axis]
    rotation, cos, sin = np.eye(3), np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    rotation[i, i], rotation[i, j], rotation[j, i], rotation[j, j] = cos, -sin, sin, cos
    return rotation


def sample_noise(points: np.ndarray, wavelength: ArrayLike, rng: Random) -> np.ndarray:
    """Return smooth noise, mostly in [-1, 1], at the (..., 3) `points`. `wavelength` may differ per axis."""
    waves = np.array([[rng.gauss(0, 3.6) for _ in range(4)] for _ in range(_WAVE_COUNT)])
    return np.sin(points / np.asarray(wavelength) @ waves[:, :3].T + waves[:, 3]).sum(axis=-1) / 3.5


def add_wrinkles(mesh: Mesh, amplitude: float, wavelength: ArrayLike, rng: Random) -> Mesh:
    """Return `mesh` displaced by up to about `amplitude` from its centre, and darker where it is indented."""
    noise = sample_noise(mesh.vertices, wavelength, rng)[:, None]
    outwards = (mesh.vertices - mesh.vertices.mean(axis=0)) / (mesh.vertices.var(axis=0) + 1e-9)
    outwards /= np.linalg.norm(outwards, axis=1, keepdims=True) + 1e-9
    displaced = mesh.apply_transform(offset=amplitude * noise * outwards)
    return displaced.apply_colour(tint=(1 + 0.12 * min(amplitude, 2) * noise).clip(0.6, 1))
