"""Mesh file formats, and loading with caches: a file is parsed once per machine."""

import dataclasses
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cachetools
import numpy as np

from viewsel.hashing import compute_code_digest, compute_digest
from viewsel.scenes.files.access import FileIdentity, check_size, get_file_identity, wrap_parse_errors
from viewsel.scenes.files.gltf import list_buffer_files, read_gltf_parts
from viewsel.scenes.files.gltf_materials import load_gltf_appearances
from viewsel.scenes.files.obj import parse_obj, parse_obj_parts
from viewsel.scenes.files.obj_materials import load_obj_appearances
from viewsel.scenes.files.off import parse_off
from viewsel.scenes.files.parts import MeshPart, merge_parts
from viewsel.scenes.files.ply import parse_ply
from viewsel.scenes.files.ply_materials import load_ply_appearance
from viewsel.scenes.files.stl import read_stl
from viewsel.scenes.materials import Appearance
from viewsel.scenes.storey import Model
from viewsel.storage.array_cache import Arrays
from viewsel.storage.node_cache import get_cached_arrays

_MIN_NODE_CACHE_BYTES = 2**15  # parsing a smaller file is faster than a lookup in the node cache
# A triangle takes about 100 bytes with its clusters and levels of detail, so this is about 300 MB.
_MAX_CACHED_TRIANGLES = 3_000_000


_parts_cache: cachetools.LRUCache[FileIdentity, list[MeshPart]] = cachetools.LRUCache(
    _MAX_CACHED_TRIANGLES,
    lambda parts: min(sum(len(part.model.triangles) + 100 for part in parts), _MAX_CACHED_TRIANGLES),
)


@dataclass(frozen=True)
class MeshFormat:
    """The functions that read one file format. Each takes the path of a file as its first argument."""

    read_model: Callable[[Path], Model]
    # Also takes the collection's root and indices into `read_parts`, and returns one appearance per index.
    # For None instead of indices, it returns one appearance for `read_model`.
    load_appearances: Callable[[Path, Path, Sequence[int] | None], list[Appearance]] | None = None
    read_parts: Callable[[Path], list[MeshPart]] | None = None  # None if the format has no named parts
    list_buffer_files: Callable[[Path], list[Path]] = lambda _path: []


_OBJ = MeshFormat(
    read_model=lambda path: parse_obj(path.read_bytes()),
    load_appearances=load_obj_appearances,
    read_parts=lambda path: parse_obj_parts(path.read_bytes()),
)
_GLB = MeshFormat(
    read_model=lambda path: merge_parts(read_gltf_parts(path)),
    load_appearances=load_gltf_appearances,
    read_parts=read_gltf_parts,
)
MESH_FORMATS = {
    ".obj": _OBJ,
    ".gltf": dataclasses.replace(_GLB, list_buffer_files=list_buffer_files),
    ".glb": _GLB,
    ".ply": MeshFormat(
        read_model=lambda path: parse_ply(path.read_bytes()).model,
        load_appearances=lambda path, _root, _part_indices: [load_ply_appearance(path)],
    ),
    ".off": MeshFormat(read_model=lambda path: parse_off(path.read_bytes())),
    ".stl": MeshFormat(read_model=read_stl),
}
# Scenes accept the formats that have more than geometry.
MESH_SUFFIXES = tuple(suffix for suffix, mesh_format in MESH_FORMATS.items() if mesh_format.load_appearances)


def get_mesh_format(path: Path) -> MeshFormat:
    """Return the format for the suffix of `path`. A file with an unknown suffix is read as OBJ geometry."""
    return MESH_FORMATS.get(path.suffix.lower()) or MeshFormat(_OBJ.read_model)


def load_model(path: Path) -> Model:
    """Return all geometry of a mesh file as one model, in the file's coordinates."""
    return load_parts("model", [path], lambda: [MeshPart(get_mesh_format(path).read_model(path))])[0].model


def load_parts(purpose: str, paths: list[Path], read: Callable[[], list[MeshPart]]) -> list[MeshPart]:
    """Return `read()`, cached by `purpose` and `paths`: a mesh file followed by its sidecar files."""
    with wrap_parse_errors(paths[0], "a usable mesh"):
        size_bytes = check_size(paths[0], paths[0].stat().st_size)
        files = paths + get_mesh_format(paths[0]).list_buffer_files(paths[0])
        identities = [get_file_identity(file) for file in files]
        size_bytes += sum(check_size(file, file.stat().st_size) for file in files[1:])
        return get_cached_parts(sum(identities, (purpose,)), size_bytes, read)


def get_cached_parts(
    identity: FileIdentity, size_bytes: int, read: Callable[[], list[MeshPart]]
) -> list[MeshPart]:
    """Return `read()`, cached by `identity`, which must change whenever the input of `read` changes."""
    if identity not in _parts_cache:
        if size_bytes < _MIN_NODE_CACHE_BYTES:
            _parts_cache[identity] = read()
        else:
            key = compute_digest(identity, compute_code_digest("viewsel.scenes"))
            _parts_cache[identity] = _deserialize_parts(
                get_cached_arrays(key, lambda: _serialize_parts(read()))
            )
    return _parts_cache[identity]


def clear_model_cache() -> None:
    """Clear this process's cache, but not the node cache that processes share."""
    _parts_cache.clear()


def _serialize_parts(parts: list[MeshPart]) -> Arrays:
    model_indices = {
        model: model_index for model_index, model in enumerate(dict.fromkeys(part.model for part in parts))
    }
    index = {
        "sizes": [(len(model.vertices), len(model.triangles)) for model in model_indices],
        "parts": [
            (model_indices[part.model], part.names, part.to_file.tolist(), part.groups, part.stems)
            for part in parts
        ],
    }
    return {
        "vertices": np.concatenate([model.vertices for model in model_indices]),
        "triangles": np.concatenate([model.triangles for model in model_indices]),
        "index": np.frombuffer(json.dumps(index).encode(), np.uint8),
    }


def _deserialize_parts(arrays: Arrays) -> list[MeshPart]:
    index = json.loads(arrays["index"].tobytes())
    vertex_ends, triangle_ends = np.cumsum(index["sizes"], axis=0)[:-1].T
    models = list(
        map(
            Model,
            np.split(arrays["vertices"], vertex_ends),
            np.split(arrays["triangles"], triangle_ends),
            strict=False,
        )
    )
    return [
        MeshPart(models[model_index], tuple(names), np.array(to_file), tuple(groups), tuple(stems))
        for model_index, names, to_file, groups, stems in index["parts"]
    ]
