"""Load aligned meshes of one category and normalise them: +Z up, facing -Y, base centred on the origin."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from viewsel.errors import UserError
from viewsel.hashing import compute_digest, create_rng
from viewsel.scenes.builtin.assets import get_size_range
from viewsel.scenes.builtin.shapes import build_shape
from viewsel.scenes.builtin.specs import load_piece_specs
from viewsel.scenes.files.access import wrap_parse_errors
from viewsel.scenes.files.listing import get_collection_directory, list_files
from viewsel.scenes.files.models import MESH_FORMATS, load_model
from viewsel.scenes.files.parts import split_model
from viewsel.scenes.storey import Model, compute_bounds

# Half the bounding-box diagonal of every object. It is a chair's, so that people and tables are to scale.
RADIUS_M = 0.6
_BUILTIN_CHAIR_COUNT = 200
_HOLD_OUT_INTERVAL = 10
_MIN_PANEL_AREA = 0.3  # connected components under this fraction of the largest one's area form the frame

# Per dataset: a pattern for the end of the path, which captures the category; the up axis; the front axis.
_LAYOUTS = (
    (re.compile(r"(?:/(\d{8})/[^/]+)?/models/model_normalized\.obj$"), "y", "-z"),  # ShapeNet v2
    (re.compile(r"/(\d{8})/[^/]+/model\.obj$"), "y", "x"),  # ShapeNet v1
    (re.compile(r"(?:/([^/]+)/(?:train|test))?/[^/]+\.off$", re.IGNORECASE), "z", "-y"),  # ModelNet
)


@dataclass(frozen=True, eq=False)
class NormalizedMesh:
    """An object in the common coordinate frame, in metres."""

    parts: tuple[Model, ...]  # the panels and, if present, the frame; each part gets its own material
    vertices: np.ndarray  # (3, V) float32
    size_m: np.ndarray  # (3,)


@dataclass(frozen=True)
class MeshFile:
    path: Path
    name: str
    up: str
    front: str

    def compute_identity(self) -> str:
        file_stat = self.path.stat()
        return compute_digest(str(self.path), file_stat.st_size, file_stat.st_mtime_ns, self.up, self.front)

    def load(self) -> NormalizedMesh:
        with wrap_parse_errors(self.path, "a usable mesh"):
            return normalize_mesh(load_model(self.path), self.up, self.front)


@dataclass(frozen=True)
class BuiltinChair:
    """A chair shape from the built-in rooms, with random proportions that depend on `index`."""

    index: int

    @property
    def name(self) -> str:
        return f"builtin-chair-{self.index:03d}"

    def compute_identity(self) -> str:
        return compute_digest(self.name, self.load().vertices)

    def load(self) -> NormalizedMesh:
        variants = [
            (name, get_size_range(spec))
            for spec in load_piece_specs().values()
            if spec.class_name == "chair"
            for name in spec.shapes
        ]
        (name, (min_size, max_size)), rng = variants[self.index % len(variants)], create_rng(0, self.name)
        x, y, z = build_shape(name).vertices.T
        z = np.interp(z, (0, 0.5, 1), (0, rng.uniform(0.42, 0.6), 1))
        x = (x - 0.5) * (
            1 + rng.uniform(-0.3, 0.2) * np.maximum(z - 0.5, 0) + rng.uniform(0, 0.2) * (y - 0.5)
        )
        y = y - rng.uniform(0, 0.5) * np.maximum(z - 0.55, 0) * (1 - y)
        vertices = np.column_stack([x, y, z]) * rng.uniform(min_size, max_size) * rng.uniform(0.9, 1.1, 3)
        return normalize_mesh(Model(vertices, build_shape(name).triangles), "z", "y")


type ObjectMesh = MeshFile | BuiltinChair


def find_meshes(
    paths: Sequence[Path] | None, up: str | None = None, front: str | None = None
) -> list[ObjectMesh]:
    """Return the meshes in the files or directories `paths`, or the built-in chairs if there is no path."""
    if not paths:
        if up or front:
            raise UserError("orient.up and orient.front apply only to mesh files; add orient.meshes=DIR")
        return [BuiltinChair(index) for index in range(_BUILTIN_CHAIR_COUNT)]
    meshes: list[ObjectMesh] = []
    for path in paths:
        categories = set()
        for name in list_files(path, tuple(MESH_FORMATS), "orient.meshes"):
            file = get_collection_directory(path) / name
            category, default_up, default_front = _detect_layout(file)
            categories |= {category} - {""}
            axes = up or default_up, front or default_front
            if not all(axes):
                raise UserError(
                    f"{file} is not in a ShapeNet or ModelNet directory layout; "
                    "set its up and front axes, for example orient.up=y orient.front=-z"
                )
            if axes[0][-1] == axes[1][-1]:
                raise UserError(
                    f"{file}: the up axis {axes[0]} and the front axis {axes[1]} are parallel; "
                    "set orient.up and orient.front to perpendicular axes"
                )
            meshes.append(MeshFile(file, name, *axes))
        if len(categories) > 1:
            raise UserError(
                f"orient.meshes={path} contains {len(categories)} categories, such as "
                f"{' and '.join(sorted(categories)[:2])}; "
                "give the directory of one category, or a list of directories"
            )
    return meshes


def split_held_out(meshes: Sequence[ObjectMesh]) -> tuple[list[ObjectMesh], list[ObjectMesh]]:
    """Return the training meshes and the held-out meshes.

    The meshes in a `test` directory are held out; without such a split, every tenth mesh is. With fewer than
    ten meshes, none is held out and both lists are the same.
    """
    held_out_flags = ["test" in Path(mesh.name).parts[:-1] for mesh in meshes]
    if all(held_out_flags) or not any(held_out_flags):
        held_out_flags = [
            index % _HOLD_OUT_INTERVAL == _HOLD_OUT_INTERVAL - 1 for index in range(len(meshes))
        ]
    training_meshes = [
        mesh for mesh, is_held_out in zip(meshes, held_out_flags, strict=True) if not is_held_out
    ]
    return training_meshes, [
        mesh for mesh, is_held_out in zip(meshes, held_out_flags, strict=True) if is_held_out
    ] or training_meshes


def _detect_layout(file: Path) -> tuple[str, str, str]:
    """Return the category, up axis and front axis that the path implies; each is "" if unknown."""
    for pattern, up, front in _LAYOUTS:
        if match := pattern.search(file.as_posix()):
            return match[1] or "", up, front
    return "", "", ""


def normalize_mesh(model: Model, up: str, front: str) -> NormalizedMesh:
    """Rotate (never mirror), scale and translate `model` to the common coordinate frame.

    Duplicate triangles, which make up half of ShapeNet's, are removed.
    """
    z, y = _parse_axis(up), -_parse_axis(front)
    used_indices, corners = np.unique(model.triangles, return_inverse=True)
    vertices = model.vertices[used_indices] @ np.array([np.cross(y, z), y, z]).T
    low, high = compute_bounds(vertices)
    if not (high > low).any():
        raise ValueError("all its vertices are at one point")
    scale = 2 * RADIUS_M / np.linalg.norm(high - low)
    vertices = (vertices - [*(low + high)[:2] / 2, low[2]]) * scale
    cells = np.rint((vertices + 2 * RADIUS_M) * 2**19).astype(np.int64)
    _, first_indices, merged_indices = np.unique(
        cells @ [1 << 42, 1 << 21, 1], return_index=True, return_inverse=True
    )
    vertices, triangles = vertices[first_indices], np.sort(merged_indices[corners.reshape(-1, 3)], axis=1)
    triangles = triangles[np.lexsort(triangles.T)].astype(np.int32)
    deduplicated = Model(vertices, triangles[np.diff(triangles, axis=0, prepend=-1).any(axis=1)])
    parts = tuple(part for _, part in split_model(deduplicated, _find_frame_triangles(deduplicated)))
    return NormalizedMesh(parts, np.ascontiguousarray(vertices.T, np.float32), (high - low) * scale)


def _parse_axis(name: str) -> np.ndarray:
    return np.eye(3)["xyz".index(name[-1])] * (-1 if name[0] == "-" else 1)


def _find_frame_triangles(model: Model) -> np.ndarray:
    """Return (T,) int8: 1 for triangles of small connected components, such as legs, and 0 for the rest."""
    a, b, c = model.triangles.T
    vertex_count = len(model.vertices)
    edges = sparse.coo_array((np.ones(2 * len(a)), (np.r_[a, a], np.r_[b, c])), (vertex_count, vertex_count))
    component_ids = sparse.csgraph.connected_components(edges, directed=False)[1][a]
    first, second, third = model.vertices[model.triangles.T]
    areas = np.bincount(component_ids, np.linalg.norm(np.cross(second - first, third - first), axis=1))
    return (areas < _MIN_PANEL_AREA * areas.max())[component_ids].astype(np.int8)
