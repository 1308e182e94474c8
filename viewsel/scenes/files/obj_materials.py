"""Materials, texture coordinates and vertex colours of an OBJ file."""

import posixpath
import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from viewsel.errors import UserError
from viewsel.scenes.files.material_bindings import (
    MaterialBinding,
    MaterialSlot,
    MaterialSpec,
    count_bytes,
    get_cached,
    quantize_vertex_colours,
    resolve_materials,
    split_binding,
)
from viewsel.scenes.files.mtl import MtlDefinition, parse_mtl
from viewsel.scenes.files.obj import ParsedObj, scan_surface_attributes
from viewsel.scenes.files.polygons import compute_triangle_corners, repeat_per_triangle
from viewsel.scenes.files.resolvers import (
    DirectoryResolver,
    FileResolver,
    LazyFile,
    make_lazy_mesh_file,
    resolve_reference,
)
from viewsel.scenes.materials import Appearance, Surface

_STATEMENT = re.compile(rb"(usemtl|mtllib|g|o)\s(.*)", re.DOTALL)
_ROLE = re.compile(r"sweethome3d_(window_pane|window_mirror|light)")
_MAX_LIBRARIES = 64
_DEFINITION_BYTES = 2**11


@dataclass(frozen=True)
class ObjBindings:
    bindings: list[MaterialBinding]
    library_names: tuple[str, ...]  # the argument of each `mtllib` statement


@dataclass(frozen=True)
class MaterialLibrary:
    """The merged MTL files of one OBJ file. `missing` names those that are absent or invalid."""

    resolver: FileResolver
    definitions: Mapping[str, MtlDefinition]
    missing: tuple[str, ...]

    def get_spec(self, slot: MaterialSlot, tinted: bool = False) -> MaterialSpec:
        return (
            self.definitions[slot.name].to_spec(self.resolver, tinted)
            if slot.name in self.definitions
            else MaterialSpec()
        )


def load_obj_appearances(path: Path, root: Path, part_indices: Sequence[int] | None) -> list[Appearance]:
    """Return the appearance of each of `part_indices` of `parse_obj_parts`, or for None, of the whole model.

    MTL and image files are searched only under `root`.
    """
    obj = load_obj_bindings(make_lazy_mesh_file(path), by_part=part_indices is not None)
    obj_name = path.relative_to(root).as_posix()
    library = load_material_library(DirectoryResolver(root), obj_name, obj.library_names)
    return [
        resolve_materials(binding, [library.get_spec(slot) for slot in binding.slots], library.missing)
        for binding in (obj.bindings[index] for index in part_indices or [0])
    ]


def load_obj_bindings(file: LazyFile, by_part: bool = False) -> ObjBindings:
    """Return the binding of `parse_obj`'s model, or with `by_part`, one per part of `parse_obj_parts`."""
    return get_cached(
        (file, by_part),
        lambda: _parse_bindings(file.read_bytes(), by_part),
        lambda result: count_bytes(binding.surface for binding in result.bindings),
    )


def load_material_library(
    resolver: FileResolver, obj_name: str, library_names: Sequence[str]
) -> MaterialLibrary:
    """Load the MTL files `library_names` of the OBJ file `obj_name`.

    If one is absent, the MTL file with the OBJ file's stem is used, because files are often renamed together.
    """
    directory, files, missing = posixpath.dirname(obj_name), {}, []
    for reference in library_names:
        single_file = resolve_reference(resolver, reference, directory)
        listed_files = [
            resolve_reference(resolver, name, directory)
            for name in re.split(r"(?i)(?<=\.mtl)\s+", reference)[:_MAX_LIBRARIES]
        ]
        same_stem_file = resolver.get_file(posixpath.splitext(obj_name)[0] + ".mtl")
        for file in (
            [single_file]
            if isinstance(single_file, LazyFile)
            else listed_files
            if len(listed_files) > 1
            else [same_stem_file or single_file]
        ):
            if isinstance(file, str):
                missing.append(file)
            elif definitions := _load_definitions(file):
                files[file] = definitions
            else:
                missing.append(file.name)
    return MaterialLibrary(resolver, ChainMap(*reversed(files.values())), tuple(missing))


def _load_definitions(file: LazyFile) -> dict[str, MtlDefinition]:
    def read_definitions() -> dict[str, MtlDefinition]:
        try:
            return parse_mtl(file.read_bytes(), file.directory)
        except OSError, UserError:
            return {}

    return get_cached(file, read_definitions, lambda result: _DEFINITION_BYTES * len(result))


def _parse_bindings(data: bytes, by_part: bool) -> ObjBindings:
    obj = ParsedObj(data)
    coordinates, corner_uv_indices, colours, statements = scan_surface_attributes(obj)
    library_names: dict[str, None] = {}
    runs, material, role = [(0, "", "")], "", ""
    for face, start, end in statements.tolist():
        if not (statement := _STATEMENT.match(obj.text[start : end + 1])):
            continue
        keyword, value = statement[1], statement[2].decode(errors="replace").strip()
        if keyword == b"mtllib":
            library_names[value] = None
        elif keyword == b"usemtl":
            material = value
        else:
            role = match[1] if (match := _ROLE.match(value)) else ""
        runs.append((face, material, role))
    names = list(dict.fromkeys(run[1:] for run in runs))
    index_by_name = {pair: index for index, pair in enumerate(names)}
    face_materials = np.repeat(
        [index_by_name[run[1:]] for run in runs], np.diff([*(run[0] for run in runs), len(obj.face_sizes)])
    )
    slot_codes, uv = 2 * repeat_per_triangle(face_materials, obj.face_sizes), None
    if len(coordinates):
        uv_indices = corner_uv_indices[
            compute_triangle_corners(obj.model.vertices, obj.corners, obj.face_sizes)
        ]
        has_uv = ((uv_indices >= 0) & (uv_indices < len(coordinates))).all(axis=1)
        slot_codes, uv = (
            slot_codes + has_uv,
            coordinates.take(uv_indices, axis=0, mode="clip") if has_uv.any() else None,
        )
    is_used = np.bincount(slot_codes) > 0
    slots = tuple(
        MaterialSlot(names[code // 2][0], bool(code % 2), names[code // 2][1])
        for code in np.flatnonzero(is_used)
    )
    material_indices = (np.cumsum(is_used, dtype=np.int32) - 1)[slot_codes] if len(slots) > 1 else None
    # Vertex colours on a textured model duplicate the texture, and multiplying by them would darken it.
    use_colours = len(colours) and not (library_names and uv is not None)
    binding = MaterialBinding(
        Surface(material_indices, uv, quantize_vertex_colours(colours) if use_colours else None), slots
    )
    bindings = split_binding(binding, obj.model, obj.assign_parts()[0]) if by_part else [binding]
    return ObjBindings(bindings, tuple(library_names)[:_MAX_LIBRARIES])
