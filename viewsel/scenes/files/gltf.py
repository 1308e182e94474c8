"""Reader for glTF and GLB files: buffers, accessors, meshes and the node hierarchy.

`gltf_materials` builds materials from the same primitives, but only when colour is rendered.
"""

import base64
import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from viewsel.scenes.files.parts import MeshPart, strip_material_suffix
from viewsel.scenes.storey import Model, check_triangle_count
from viewsel.scenes.transforms import make_scale, make_translation

type JsonObject = dict[str, Any]

# Prefixes of extensions that do not affect geometry.
_IGNORABLE_EXTENSIONS = ("KHR_materials_", "KHR_texture_", "EXT_texture_", "KHR_lights_")
_DTYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_COMPONENT_COUNTS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_TRIANGLES, _TRIANGLE_STRIP, _TRIANGLE_FAN = 4, 5, 6
_GLB_JSON_OFFSET, _GLB_CHUNK_HEADER_BYTES = 20, 8
_ROOT_NAME = "world"
_MAX_GROUP_DEPTH = 8


class Primitive(NamedTuple):
    """A triangle primitive, and the ranges of its mesh's model that it occupies."""

    definition: JsonObject
    triangles: range
    vertices: range


@dataclass(frozen=True, eq=False)
class GltfMesh:
    """The triangle primitives of a mesh, merged into one model."""

    name: str
    model: Model
    primitives: list[Primitive]


class _Node(NamedTuple):
    name: str
    to_parent: np.ndarray  # (4, 4)
    mesh: GltfMesh | None


def list_buffer_files(path: Path) -> list[Path]:
    """Return the paths of the external buffers of the .gltf file at `path`."""
    uris = [buffer["uri"] for buffer in json.loads(path.read_bytes()).get("buffers", [])]
    return [path.parent / unquote(uri) for uri in uris if not uri.startswith("data:")]


def read_gltf_parts(path: Path) -> list[MeshPart]:
    """Return one part per node that has triangles."""
    return [part for part, _ in GltfFile(path).read_parts()]


def decode_data_uri(uri: str) -> bytes:
    return base64.b64decode(uri.partition(",")[2])


class GltfFile:
    """A file's JSON `document` and its `buffer_views`. Buffers outside its directory are never read."""

    def __init__(self, path: Path) -> None:
        from trimesh.resolvers import FilePathResolver  # trimesh is slow to import

        data, binary_chunk = path.read_bytes(), memoryview(b"")
        if data.startswith(b"glTF"):
            json_end = _GLB_JSON_OFFSET + int.from_bytes(data[12:16], "little")
            binary_chunk = memoryview(data)[json_end + _GLB_CHUNK_HEADER_BYTES :]
            data = data[_GLB_JSON_OFFSET:json_end]
        self.path = path
        self.document: JsonObject = json.loads(data)
        _check_supported(self.document)

        def read_buffer(uri: str | None) -> memoryview:
            if uri is None:
                return binary_chunk
            if uri.startswith("data:"):
                return memoryview(decode_data_uri(uri))
            return memoryview(FilePathResolver(str(path)).get(unquote(uri)))

        buffers = [read_buffer(buffer.get("uri")) for buffer in self.document.get("buffers", [])]
        self.buffer_bytes = sum(map(len, buffers))
        self.buffer_views = []
        for view in self.document.get("bufferViews", []):
            self.buffer_views.append(
                buffers[view["buffer"]][view.get("byteOffset", 0) :][: view["byteLength"]]
            )
            if len(self.buffer_views[-1]) != view["byteLength"]:
                raise ValueError(f"buffer {view['buffer']} is truncated")

    def read_accessor(self, index: int) -> np.ndarray:
        """Return accessor `index` as a read-only (N, components) array of its stored dtype."""
        accessor = self.document["accessors"][index]
        dtype, width = np.dtype(_DTYPES[accessor["componentType"]]), _COMPONENT_COUNTS[accessor["type"]]
        view_index, offset = accessor["bufferView"], accessor.get("byteOffset", 0)
        stride = self.document["bufferViews"][view_index].get("byteStride", width * dtype.itemsize)
        shape, strides = (accessor["count"], width), (stride, dtype.itemsize)
        return np.ndarray(shape, dtype, self.buffer_views[view_index], offset, strides)

    def read_parts(self) -> list[tuple[MeshPart, GltfMesh]]:
        """Return a part for each node that has triangles, in breadth-first order, with the node's mesh."""
        children = self._read_hierarchy()
        materials = self.document.get("materials")
        material_names = {
            str(material.get("name"))
            for material in (materials if isinstance(materials, list) else ())
            if isinstance(material, dict)  # invalid materials never prevent loading the geometry
        }
        parts = []
        queue: list[tuple[str, np.ndarray, tuple[str, ...]]] = [(_ROOT_NAME, np.eye(4), ())]
        for parent_name, parent_to_file, groups in queue:
            for name, to_parent, mesh in children.pop(parent_name, []):
                to_file = parent_to_file @ to_parent
                queue.append((name, to_file, (name, *groups[:_MAX_GROUP_DEPTH])))
                if mesh:
                    # The name of an unnamed node is its index.
                    names = (mesh.name,) if name.isdigit() else (name, mesh.name)
                    stems = tuple(strip_material_suffix(own_name, material_names) for own_name in names)
                    parts.append((MeshPart(mesh.model, names, to_file, groups, stems), mesh))
        if not parts:
            raise ValueError("the file has no faces")
        return parts

    def _read_hierarchy(self) -> dict[str, list[_Node]]:
        """Return the children of each node of the default scene, by the node's name.

        Nodes are named and ordered as in trimesh. Instance ids and scene digests depend on both.
        """
        meshes, nodes = self._read_meshes(), self.document.get("nodes", [])
        unique_names = _UniqueNames(_ROOT_NAME)
        names = [unique_names.add(node.get("name", str(index))) for index, node in enumerate(nodes)]
        scene = self.document.get("scenes", [{}])[self.document.get("scene", 0)]
        stack = [(_ROOT_NAME, index) for index in scene.get("nodes", [])]
        children, visited_edges = defaultdict(list), set()
        while stack:
            if (edge := stack.pop()) in visited_edges:  # an invalid file may have a cycle
                continue
            visited_edges.add(edge)
            parent_name, index = edge
            node, name = nodes[index], names[index]
            stack += [(name, child_index) for child_index in node.get("children", [])]
            geometries = meshes[node["mesh"]] if "mesh" in node else []
            mesh = geometries[0] if len(geometries) == 1 else None
            children[parent_name].append(_Node(name, _read_transform(node), mesh))
            if len(geometries) > 1:  # triangles mixed with lines or points: each gets a child node
                children[name] += [_Node(unique_names.add(name), np.eye(4), child) for child in geometries]
        return children

    def _read_meshes(self) -> list[list[GltfMesh | None]]:
        """Return each mesh's geometries: its merged triangles, and None per line or point primitive."""
        unique_names, meshes = _UniqueNames(), []
        for definition in self.document.get("meshes", []):
            primitives = definition["primitives"]
            names = [unique_names.add(definition.get("name", "GLTF")) for _ in primitives]
            indices = [
                index
                for index, primitive in enumerate(primitives)
                if primitive.get("mode", _TRIANGLES) in (_TRIANGLES, _TRIANGLE_STRIP, _TRIANGLE_FAN)
            ]
            geometries: list[GltfMesh | None] = [None] * (len(primitives) - len(indices))
            if indices:
                name = min(names[index] for index in indices)
                mesh = self._merge_primitives(name, [primitives[index] for index in indices])
                geometries.insert(indices[0] if len(indices) == 1 else 0, mesh)
            meshes.append(geometries)
        return meshes

    def _merge_primitives(self, name: str, definitions: list[JsonObject]) -> GltfMesh | None:
        """Return the triangle primitives `definitions` as one mesh, or None if all of them are empty."""
        vertex_arrays, triangle_arrays, primitives = [], [], []
        vertex_range = triangle_range = range(0)
        for definition in definitions:
            vertices = self.read_accessor(definition["attributes"]["POSITION"])
            if "indices" in definition:
                corners = self.read_accessor(definition["indices"]).astype(np.int64).ravel()
            else:
                corners = np.arange(len(vertices))
            triangles = _assemble_triangles(corners, definition.get("mode", _TRIANGLES))
            vertex_range = range(vertex_range.stop, vertex_range.stop + len(vertices))
            triangle_range = range(triangle_range.stop, triangle_range.stop + len(triangles))
            vertex_arrays.append(vertices)
            triangle_arrays.append(triangles + vertex_range.start)
            primitives.append(Primitive(definition, triangle_range, vertex_range))
        if triangle_range.stop == 0:
            return None
        model = Model(
            np.concatenate(vertex_arrays, dtype=np.float64), np.concatenate(triangle_arrays, dtype=np.int32)
        )
        return GltfMesh(name, model, primitives)


class _UniqueNames:
    """Makes repeated names unique with a numeric suffix."""

    def __init__(self, *reserved_names: str) -> None:
        self._names = set(reserved_names)
        self._counts: dict[str | None, int] = {}

    def add(self, name: str) -> str:
        """Reserve and return `name`, with a suffix if it is already in use."""
        from trimesh.util import unique_name

        self._names.add(name := unique_name(name, self._names, self._counts))
        return name


def _assemble_triangles(corners: np.ndarray, mode: int) -> np.ndarray:
    """Return the (T, 3) triangles that the (N,) vertex indices `corners` define in a primitive's `mode`."""
    if mode == _TRIANGLES:
        return corners.reshape(-1, 3)
    triangles = np.column_stack([corners[:-2], corners[1:-1], corners[2:]])
    if mode == _TRIANGLE_FAN:
        triangles[:, 0] = corners[:1]
    else:  # in a strip, every second triangle has the opposite winding
        triangles[1::2] = triangles[1::2, ::-1]
    return triangles


def _read_transform(node: JsonObject) -> np.ndarray:
    """Return the (4, 4) transform from `node` to its parent."""
    from trimesh.transformations import quaternion_matrix

    transform = np.array(node.get("matrix", np.eye(4)), np.float64).reshape(4, 4).T
    if "translation" in node:
        transform = transform @ make_translation(*node["translation"])
    if "rotation" in node:
        x, y, z, w = node["rotation"]
        transform = transform @ quaternion_matrix([w, x, y, z])
    if "scale" in node:
        transform = transform @ make_scale(*node["scale"])
    return transform


def _check_supported(document: JsonObject) -> None:
    if (version := str(document.get("asset", {}).get("version", "2.0"))).startswith("1"):
        raise ValueError(f"the file has glTF version {version}; export it again as glTF 2.0")
    for extension in document.get("extensionsRequired", []):
        if not extension.startswith(_IGNORABLE_EXTENSIONS):
            raise ValueError(f"the file requires {extension}; export it again without compression")
    if "EXT_mesh_gpu_instancing" in document.get("extensionsUsed", []):
        raise ValueError("the file uses GPU instancing; export it again without instancing")
    accessors = document.get("accessors", [])
    check_triangle_count(sum(accessor["count"] for accessor in accessors) // 9)
    for mesh in document.get("meshes", []):
        if any(
            "sparse" in accessors[primitive["attributes"]["POSITION"]] for primitive in mesh["primitives"]
        ):
            raise ValueError("the vertices use a sparse accessor; export the file without sparse accessors")
