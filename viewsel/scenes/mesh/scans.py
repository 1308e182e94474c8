"""Segmentation of a labelled PLY file into objects, with support for ScanNet and Replica sidecar files."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from viewsel.classes import NYU40
from viewsel.errors import format_setting
from viewsel.jit import kernel
from viewsel.scenes.files.access import wrap_parse_errors
from viewsel.scenes.files.parts import MeshPart, split_model
from viewsel.scenes.files.ply import PlyMesh, parse_ply
from viewsel.scenes.storey import Model

_CLASS_PROPERTIES = ("label", "class", "class_id", "category_id", "semantic", "semantic_id", "scalar_label")
_OBJECT_PROPERTIES = ("object_id", "objectid", "instance", "instance_id")
_SCANNET_SUFFIX = "_vh_clean_2.labels.ply"
_CELL_M = 0.05  # triangles of one class that share a cell of this size belong to one object
# A class's components with fewer triangles are fragments, which are merged if there are many of them.
_MIN_COMPONENT_TRIANGLES = 20
_MAX_FRAGMENTS = 100


def drop_unlabelled_copies(names: list[str]) -> list[str]:
    """Return `names` without the unlabelled copies that ScanNet and Replica store near each scan."""
    scans = {name for name in names if name.endswith((_SCANNET_SUFFIX, "mesh_semantic.ply"))}
    copies = set()
    for name in scans:
        if name.endswith(_SCANNET_SUFFIX):
            copies |= {
                name.removesuffix(_SCANNET_SUFFIX) + suffix for suffix in ("_vh_clean.ply", "_vh_clean_2.ply")
            }
        else:
            directory = name.removesuffix("mesh_semantic.ply")
            copies |= {
                directory + "mesh_preseg_semantic.ply",
                directory.removesuffix("habitat/") + "mesh.ply",
            }
    return [name for name in names if name not in copies]


def find_sidecar_files(path: Path) -> list[Path]:
    """Return ScanNet's segment and aggregation files or Replica's object list, or [] if any is absent."""
    stem = path.name.removesuffix(_SCANNET_SUFFIX)
    names = [f"{stem}_vh_clean_2.0.010000.segs.json", f"{stem}.aggregation.json"]
    files = [path.with_name(name) for name in (names if stem != path.name else ["info_semantic.json"])]
    return files if all(file.is_file() for file in files) else []


def get_colour_file(path: Path) -> Path:
    """Return the file with the scan's captured colours. ScanNet's labelled file has label colour codes."""
    return (
        path.with_name(path.name.replace(".labels.ply", ".ply"))
        if path.name.endswith(_SCANNET_SUFFIX)
        else path
    )


def read_scan_parts(path: Path, unit_m: float, use_numeric_names: bool) -> list[MeshPart]:
    """Return one part per object, named by its class id if `use_numeric_names`, else by that NYU40 class."""
    ply = parse_ply(path.read_bytes())
    object_ids, get_name = segment_scan_objects(path, ply, unit_m, use_numeric_names)
    return [
        MeshPart(model, (get_name(object_id),)) for object_id, model in split_model(ply.model, object_ids)
    ]


def segment_scan_objects(
    path: Path, ply: PlyMesh, unit_m: float, use_numeric_names: bool
) -> tuple[np.ndarray, Callable[[int], str]]:
    """Return the (T,) object id of each triangle, and a function that maps an object id to its name."""
    classes, objects = (
        _read_triangle_labels(ply, _CLASS_PROPERTIES),
        _read_triangle_labels(ply, _OBJECT_PROPERTIES),
    )
    names: dict[int, str] | None = None
    match find_sidecar_files(path):
        case [segments_path, aggregation_path]:
            objects = _vote_per_triangle(
                _read_scannet_objects(segments_path, aggregation_path, len(ply.model.vertices)), ply.model
            )
        case [info_path] if objects is not None:
            with wrap_parse_errors(info_path, "Replica's list of objects"):
                names = {
                    entry["id"]: entry["class_name"]
                    for entry in json.loads(info_path.read_bytes())["objects"]
                }
            classes = objects
    if classes is None:
        if objects is None or not use_numeric_names:
            raise ValueError(
                f"the vertices and faces have no property {', '.join(_CLASS_PROPERTIES)}; an object_id needs "
                f"Replica's info_semantic.json beside the file, or rows in {format_setting('scenes.labels')}"
            )
        classes = objects
    if objects is None:
        objects = _segment_by_connectivity(ply.model, classes, _CELL_M / unit_m)

    min_class_id = int(classes.min())

    def get_name(object_id: int) -> str:
        class_id = (object_id >> 32) + min_class_id
        if names is not None:
            return names.get(class_id, "unannotated")
        if use_numeric_names or not 0 <= class_id <= len(NYU40):
            return str(class_id)
        return NYU40[class_id - 1] if class_id else "unannotated"

    return (classes.astype(np.int64) - min_class_id) << 32 | (
        objects.astype(np.int64) - objects.min()
    ), get_name


def _read_triangle_labels(ply: PlyMesh, properties: tuple[str, ...]) -> np.ndarray | None:
    for property_name in properties:
        for columns in (ply.triangle_properties, ply.vertex_properties):
            for name, values in columns.items():
                if name.lower() == property_name:
                    labels = np.nan_to_num(values).astype(np.int32)
                    return (
                        labels
                        if columns is ply.triangle_properties
                        else _vote_per_triangle(labels, ply.model)
                    )
    return None


def _vote_per_triangle(vertex_values: np.ndarray, model: Model) -> np.ndarray:
    """Return for each triangle (T,) the value that two of its vertices share, or else its first vertex's."""
    a, b, c = (vertex_values[corner] for corner in model.triangles.T)
    return np.asarray(np.where(b == c, b, a))


def _read_scannet_objects(segments_path: Path, aggregation_path: Path, vertex_count: int) -> np.ndarray:
    """Return the (V,) object id of each vertex, or 0 for none."""
    with wrap_parse_errors(segments_path, "ScanNet's segments for this scan"):
        segment_of_vertex = np.array(json.loads(segments_path.read_bytes())["segIndices"]).reshape(
            vertex_count
        )
    with wrap_parse_errors(aggregation_path, "ScanNet's list of objects"):
        numbered_groups = enumerate(json.loads(aggregation_path.read_bytes())["segGroups"], start=1)
        object_by_segment = {
            segment: object_id for object_id, group in numbered_groups for segment in group["segments"]
        }
    distinct, inverse = np.unique(segment_of_vertex, return_inverse=True)
    return np.array([object_by_segment.get(segment, 0) for segment in distinct.tolist()])[inverse]


def _segment_by_connectivity(model: Model, classes: np.ndarray, cell_size: float) -> np.ndarray:
    """Return the (T,) connected component of each triangle, among the triangles of its class."""
    cells = np.minimum((model.vertices - model.bounds[0]) / cell_size, 2**20).astype(np.int64)
    components = _label_components(cells @ [2**42, 2**21, 1], model.triangles, classes)
    sizes = np.bincount(components)
    is_fragment = (sizes > 0) & (sizes < _MIN_COMPONENT_TRIANGLES)
    # Scanner noise produces fragments. In a low-polygon model, however, small components are the objects.
    is_noisy = is_fragment.sum() > _MAX_FRAGMENTS and sizes[is_fragment].sum() < len(components) / 4
    return np.where(is_fragment[components], -1, components) if is_noisy else components


@kernel
def _label_components(cells: np.ndarray, triangles: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Run union-find on the triangles, using a hash table of the first corner seen per (cell, class)."""
    parent = np.arange(len(triangles), dtype=np.int32)
    table = np.full(4 * len(triangles), -1, np.int32)  # corner indices: 3 * triangle + vertex
    for corner in range(3 * len(triangles)):
        triangle = corner // 3
        cell = cells[triangles[triangle, corner % 3]]
        slot = ((cell + classes[triangle] * 7919) * 0x2545F4914F6CDD1D >> 33 & 0x7FFFFFFF) * len(table) >> 31
        other = table[slot]
        while other >= 0:
            if cells[triangles[other // 3, other % 3]] == cell and classes[other // 3] == classes[triangle]:
                break
            slot = slot + 1 if slot + 1 < len(table) else 0
            other = table[slot]
        if other < 0:
            table[slot] = corner
            continue
        a, b = triangle, other // 3
        while parent[a] != a:
            parent[a] = parent[parent[a]]
            a = parent[a]
        while parent[b] != b:
            parent[b] = parent[parent[b]]
            b = parent[b]
        parent[max(a, b)] = min(a, b)
    for triangle in range(len(triangles)):
        parent[triangle] = parent[parent[triangle]]
    return parent
