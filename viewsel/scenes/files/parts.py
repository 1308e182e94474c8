"""Named parts of a mesh file, and functions that split and merge models."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from viewsel.scenes.storey import MAX_INSTANCES, Model

_SEPARATOR, _TRAILING_NUMBER = re.compile(r"[_ :.|-]"), re.compile(r"[_.-]\d+$")
_MAX_STEM_LENGTH = 300


@dataclass(frozen=True, eq=False)
class MeshPart:
    model: Model
    names: tuple[str, ...] = ()  # the part's own names, the preferred one first
    to_file: np.ndarray = field(default_factory=lambda: np.eye(4))  # (4, 4) transform to file coordinates
    groups: tuple[str, ...] = ()  # names of the enclosing groups, innermost first
    stems: tuple[str, ...] = ()  # `names` without the material names that they end in


def strip_material_suffix(name: str, materials: Container[str]) -> str:
    """Return `name` without its longest ending that is in `materials`, which a number may follow."""
    for separator in _SEPARATOR.finditer(name, 1, _MAX_STEM_LENGTH):
        ending = name[separator.end() :]
        unnumbered = _TRAILING_NUMBER.sub("", ending)
        if ending in materials or unnumbered in materials or unnumbered.lower() == "mat":
            return name[: separator.start()]
    return name


def split_model(model: Model, group_ids: np.ndarray) -> Iterator[tuple[int, Model]]:
    """Yield each distinct id in the (T,) `group_ids` with a model of its triangles and their vertices."""
    for group_id, _, vertex_indices, triangles in iter_triangle_groups(model, group_ids):
        yield group_id, Model(model.vertices.take(vertex_indices, axis=0), triangles)


def iter_triangle_groups(
    model: Model, group_ids: np.ndarray
) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
    """Yield each group's id, its triangle and vertex indices in `model`, and its re-indexed triangles."""
    order = np.argsort(group_ids, kind="stable")
    starts = np.flatnonzero(np.diff(group_ids[order])) + 1
    if len(starts) >= MAX_INSTANCES:
        raise ValueError(f"the file has over {MAX_INSTANCES:,} objects; merge some of them")
    remap = np.empty(len(model.vertices), np.int32)
    for triangle_indices in np.split(order, starts):
        corners = model.triangles.take(triangle_indices, axis=0).ravel()
        # Deduplicate without sorting: of the corners that share a vertex, the last one written represents it.
        remap[corners] = corner_indices = np.arange(len(corners), dtype=np.int32)
        vertex_indices = corners[remap.take(corners) == corner_indices]
        remap[vertex_indices] = corner_indices[: len(vertex_indices)]
        yield (
            int(group_ids[triangle_indices[0]]),
            triangle_indices,
            vertex_indices,
            remap.take(corners).reshape(-1, 3),
        )


def merge_parts(parts: Sequence[MeshPart]) -> Model:
    """Return `parts` as one model, in file coordinates."""
    vertex_offsets = np.cumsum([0] + [len(part.model.vertices) for part in parts], dtype=np.int32)
    vertices = [part.model.vertices @ part.to_file[:3, :3].T + part.to_file[:3, 3] for part in parts]
    triangles = [part.model.triangles + offset for part, offset in zip(parts, vertex_offsets, strict=False)]
    return Model(np.concatenate(vertices), np.concatenate(triangles))
