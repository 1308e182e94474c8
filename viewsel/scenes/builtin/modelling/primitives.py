"""Geometric primitives that have no random variation."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import ArrayLike

from viewsel.scenes.builtin.modelling.mesh import Extent, Mesh, create_mesh, split_extent, triangulate_grid
from viewsel.scenes.builtin.specs import load_data_file
from viewsel.scenes.solids import extrude_polygons

_AXIS_ORDERS = {"x": [2, 0, 1], "y": [0, 2, 1], "z": [0, 1, 2]}


def build_loft(rings: ArrayLike, sides: int = 16, squareness: float = 0) -> Mesh:
    """Return the surface through horizontal `rings`, each [z, centre y, x radius, y radius].

    A `squareness` near 1 turns the ellipses into rounded rectangles.
    """
    angles = np.arange(sides) * 2 * np.pi / sides
    circle = np.array([np.cos(angles), np.sin(angles)]).round(12)
    x, y = np.sign(circle) * np.abs(circle) ** (1 - squareness)
    z, centre_y, radius_x, radius_y = np.array(rings, np.float64).T[:, :, None]
    return triangulate_grid(np.stack([radius_x * x, centre_y + radius_y * y, z + 0 * x], axis=-1), True)


def build_lathe(profile: Sequence[Sequence[float]], sides: int = 12, squareness: float = 0) -> Mesh:
    """Return the solid of revolution about the z axis whose `profile` has [radius, z] points."""
    return build_loft([(z, 0, radius, radius) for radius, z in profile], sides, squareness)


def build_solid(name: str, extent: Extent, along: str = "z") -> Mesh:
    """Return the lathe `name` of the `solids` table, with its axis `along` x, y or z, scaled to `extent`."""
    low, high = split_extent(extent)
    return _build_unit_solid(name, along).apply_transform(np.diag(high - low), low)


@functools.cache
def _build_unit_solid(name: str, along: str) -> Mesh:
    lathe = build_lathe(**load_data_file("shapes")["solids"][name]).fit_extent((0, 1) * 3)
    return create_mesh(lathe.vertices[:, _AXIS_ORDERS[along]], lathe.triangles)


def build_tube(path: ArrayLike, radius: ArrayLike = 1, smooth: int = 0, sides: int = 6) -> Mesh:
    """Return a closed tube along the (N, 3) `path`, whose corners are cut `smooth` times.

    `radius` is a number, N numbers, or (N, 2) radii of ellipses. The first radius of an ellipse is along x.
    """
    points = np.array(path, np.float64)
    radii = np.ones((len(points), 2)) * np.reshape(radius, (-1, 1) if np.ndim(radius) < 2 else (-1, 2))
    nodes = np.hstack([points, radii])
    for _ in range(smooth):
        cuts = np.stack([0.75 * nodes[:-1] + 0.25 * nodes[1:], 0.25 * nodes[:-1] + 0.75 * nodes[1:]], axis=1)
        nodes = np.vstack([nodes[:1], cuts.reshape(-1, 5)[1:-1], nodes[-1:]])
    tangents = np.gradient(nodes[:, :3], axis=0)
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True)
    axis = 0 if np.ndim(radius) == 2 else np.abs(tangents).max(axis=0).argmin()
    first = np.eye(3)[axis] - tangents * tangents[:, axis, None]
    first /= np.linalg.norm(first, axis=1, keepdims=True) + 1e-9
    angles = (np.arange(sides)[:, None] + 0.5) * 2 * np.pi / sides
    offsets = (first * nodes[:, 3:4])[:, None] * np.cos(angles)
    offsets += (np.cross(tangents, first) * nodes[:, 4:])[:, None] * np.sin(angles)
    ends = nodes[[0, -1], None, :3].repeat(sides, axis=1)
    return triangulate_grid(np.vstack([ends[:1], nodes[:, None, :3] + offsets, ends[1:]]), True)


def build_pad(extent: Extent, radius: float = 5, bulge: float = 0) -> Mesh:
    """Return a box with edges rounded by `radius`, whose two largest faces are convex by `bulge`."""
    low, high = split_extent(extent)
    half_size = (high - low) / 2
    radius = min(radius, 0.95 * half_size.min())
    indices, triangles = _build_cube_lattice()
    steps = np.abs(indices)
    inner = np.sign(indices) * (half_size - radius)
    outwards = np.sign(indices) * np.array([0, 0, 0.414, 1])[steps]
    vertices = inner + radius * outwards / np.linalg.norm(outwards, axis=1, keepdims=True)
    axis = half_size.argmin()
    falloff = np.delete(1 - (vertices / half_size) ** 2, axis, axis=1).prod(axis=1)
    vertices[:, axis] *= 1 - bulge / half_size[axis] * (1 - falloff)
    # Darken the edges, where neighbouring cushions shade each other.
    shade = 0.8 + 0.2 * np.sqrt(falloff.clip(0))[:, None]
    return create_mesh(vertices + low + half_size, triangles).apply_colour(tint=shade)


@functools.cache
def _build_cube_lattice() -> tuple[np.ndarray, np.ndarray]:
    """Return the (V, 3) integer points on the surface of the cube [-3, 3]^3, and their (T, 3) triangles."""
    u, v = np.meshgrid(np.arange(-3, 4), np.arange(-3, 4))
    faces = [
        triangulate_grid(np.roll(np.stack([u, v, 0 * u + side], axis=-1), axis, axis=-1).astype(float))
        for axis, side in itertools.product(range(3), (-3, 3))
    ]
    corners = np.concatenate([face.vertices[face.triangles] for face in faces]).reshape(-1, 3)
    points, indices = np.unique(corners.astype(int), axis=0, return_inverse=True)
    return points, indices.reshape(-1, 3)


def build_slab(outline: Sequence[Sequence[float]], y: Sequence[float]) -> Mesh:
    """Return a plate between the two `y`. `outline` has the [x, z] points of its half with x >= 0."""
    polygon = shapely.Polygon([*outline, *((-x, z) for x, z in reversed(outline) if x)])
    model = extrude_polygons(polygon)
    assert model, "the outline of a slab must have an area"
    x, z, fraction = model.vertices.T
    return create_mesh(np.column_stack([x, y[0] + fraction * (y[1] - y[0]), z]), model.triangles)


def build_panel(extent: Extent, profile: Sequence[Sequence[float]]) -> Mesh:
    """Return a moulded rectangle that faces +y.

    Each point of `profile` is [inset from the edge, height as a fraction of the y range, tint]. The last one
    is capped, unless its tint is 0.
    """
    x0, x1, y0, y1, z0, z1 = extent
    half_size = np.array([x1 - x0, z1 - z0]) / 2
    inset, height, shade = np.array([(0, 0, profile[0][2]), *profile], np.float64).T
    radii = half_size - inset[:, None] * min(1, 0.8 * half_size.min() / max(inset.max(), 1e-9))
    if shade[-1]:
        radii, height, shade = np.vstack([radii, (0, 0)]), np.append(height, height[-1]), [*shade, shade[-1]]
    else:
        shade[-1] = shade[-2]
    x = (x0 + x1) / 2 + radii[:, :1] * (-1, 1, 1, -1)
    z = (z0 + z1) / 2 + radii[:, 1:] * (-1, -1, 1, 1)
    y = y0 + (y1 - y0) * height[:, None] + 0 * x
    return triangulate_grid(np.stack([x, y, z], axis=-1), True, np.reshape(shade, (-1, 1)))
