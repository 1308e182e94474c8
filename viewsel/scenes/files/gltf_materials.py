"""Base colours, textures and vertex colours of a glTF or GLB file."""

import dataclasses
import math
import posixpath
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from viewsel.scenes.files.access import get_file_identity
from viewsel.scenes.files.gltf import GltfFile, GltfMesh, JsonObject, decode_data_uri
from viewsel.scenes.files.material_bindings import (
    MaterialBinding,
    MaterialSlot,
    MaterialSpec,
    UvTransform,
    count_bytes,
    get_cached,
    merge_appearances,
    merge_surfaces,
    resolve_materials,
)
from viewsel.scenes.files.resolvers import DirectoryResolver, LazyFile, resolve_reference
from viewsel.scenes.materials import Appearance, Material, Surface, linear_to_srgb, to_colour


def load_gltf_appearances(path: Path, root: Path, part_indices: Sequence[int] | None) -> list[Appearance]:
    """Return the appearance of each of `part_indices` of `read_gltf_parts`, or for None, of the whole model.

    Image files are searched only under `root`.
    """
    materials = get_cached(get_file_identity(path), lambda: _GltfMaterials(path), lambda entry: entry.nbytes)
    resolver, directory = DirectoryResolver(root), posixpath.dirname(path.relative_to(root).as_posix())

    def get_spec(slot: MaterialSlot) -> MaterialSpec:
        spec = materials.specs.get(slot.name, MaterialSpec())
        if isinstance(spec.image, str):
            return dataclasses.replace(spec, image=resolve_reference(resolver, spec.image, directory))
        return spec

    def resolve_mesh(mesh: GltfMesh) -> Appearance:
        binding = materials.bindings[mesh]
        return resolve_materials(binding, [get_spec(slot) for slot in binding.slots])

    meshes = materials.part_meshes
    if part_indices is None:
        return [merge_appearances([resolve_mesh(mesh) for mesh in meshes], [mesh.model for mesh in meshes])]
    return [resolve_mesh(meshes[index]) for index in part_indices]


class _GltfMaterials:
    """The mesh of each part of a file, the binding of each mesh, and the materials by slot name."""

    def __init__(self, path: Path) -> None:
        file = GltfFile(path)
        self.part_meshes = [mesh for _, mesh in file.read_parts()]
        self.bindings = {mesh: _read_binding(file, mesh) for mesh in dict.fromkeys(self.part_meshes)}
        materials = enumerate(file.document.get("materials", []))
        self.specs = {str(index): _read_material(file, material) for index, material in materials}
        self.nbytes = (
            file.buffer_bytes  # embedded images keep the buffers in memory
            + sum(mesh.model.vertices.nbytes + mesh.model.triangles.nbytes for mesh in self.bindings)
            + count_bytes(binding.surface for binding in self.bindings.values())
        )


def _read_binding(file: GltfFile, mesh: GltfMesh) -> MaterialBinding:
    """Return the texture coordinates and vertex colours of `mesh`, with one slot per primitive."""
    entries, slots = [], []
    for slot_index, (primitive, triangles, vertices) in enumerate(mesh.primitives):
        attributes, uv, colours = primitive["attributes"], None, None
        material = file.document["materials"][primitive["material"]] if "material" in primitive else {}
        if texture := _get_base_colour(material)[1]:
            uv_set = (texture | _get_texture_transform(texture)).get("texCoord", 0)
            if (name := f"TEXCOORD_{uv_set}") in attributes:
                corners = mesh.model.triangles[triangles.start : triangles.stop] - vertices.start
                uv = _read_floats(file, attributes[name])[corners]
                uv[..., 1] = 1 - uv[..., 1]
        if "COLOR_0" in attributes:
            linear_colours = _read_floats(file, attributes["COLOR_0"])[:, :3]
            colours = np.rint(255 * linear_to_srgb(linear_colours)).astype(np.uint8)
        slots.append(MaterialSlot(str(primitive.get("material", "")), uv is not None))
        entries.append((Surface(None, uv, colours), [slot_index], len(triangles), len(vertices)))
    return MaterialBinding(merge_surfaces(entries), tuple(slots))


def _read_floats(file: GltfFile, accessor_index: int) -> np.ndarray:
    """Return an accessor as (N, components) float32. Integers are divided by their dtype's maximum."""
    values = file.read_accessor(accessor_index)
    full_scale = 1 if values.dtype.kind == "f" else np.iinfo(values.dtype).max
    return np.nan_to_num(values.astype(np.float32) / full_scale, posinf=0, neginf=0)


def _read_material(file: GltfFile, definition: JsonObject) -> MaterialSpec:
    """Convert a glTF material. An external image is represented by its unresolved relative path."""
    (factor, texture), extensions = _get_base_colour(definition), definition.get("extensions", {})
    opacity = factor[3] if definition.get("alphaMode") == "BLEND" else 1
    opacity *= 1 - 0.75 * extensions.get("KHR_materials_transmission", {}).get("transmissionFactor", 0)
    gloss = 1 - definition.get("pbrMetallicRoughness", {}).get("roughnessFactor", 1)
    # An emissive texture usually covers only a small area, such as a display.
    glow = 0 if "emissiveTexture" in definition else max(definition.get("emissiveFactor", [0]))
    opacity, gloss, glow = to_colour([opacity, gloss, 1 if "KHR_materials_unlit" in extensions else glow])
    colour = to_colour(linear_to_srgb(np.array(factor[:3])))
    material = Material(colour, opacity=opacity or 1, gloss=gloss, glow=glow)
    if not texture:
        return MaterialSpec(material)
    return MaterialSpec(material, _find_image(file, texture["index"]), _make_uv_transform(texture))


def _find_image(file: GltfFile, texture_index: int) -> LazyFile | str:
    """Return a texture's embedded image, or the relative path of its external image."""
    texture = file.document["textures"][texture_index]
    variants = texture, *texture.get("extensions", {}).values()
    sources = [variant["source"] for variant in variants if "source" in variant]
    image = file.document["images"][sources[0]] if sources else {}
    if "uri" in image and not image["uri"].startswith("data:"):
        return unquote(image["uri"])

    def read_image() -> bytes:
        return (
            decode_data_uri(image["uri"]) if "uri" in image else bytes(file.buffer_views[image["bufferView"]])
        )

    identity = *get_file_identity(file.path), *sources[:1]
    return LazyFile(identity, f"texture {texture_index} in {file.path}", read_image)


def _get_base_colour(material: JsonObject) -> tuple[list[float], JsonObject]:
    """Return the linear RGBA factor of `material`, and its texture reference, which may be empty."""
    legacy = material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness")
    fields, name = (legacy, "diffuse") if legacy else (material.get("pbrMetallicRoughness", {}), "baseColor")
    return fields.get(f"{name}Factor", [1, 1, 1, 1]), fields.get(f"{name}Texture", {})


def _get_texture_transform(texture: JsonObject) -> JsonObject:
    transform: JsonObject = texture.get("extensions", {}).get("KHR_texture_transform", {})
    return transform


def _make_uv_transform(texture: JsonObject) -> UvTransform | None:
    """Return the `KHR_texture_transform` between two flips of v, which points down in glTF and up here."""
    if not (transform := _get_texture_transform(texture)):
        return None
    (scale_u, scale_v), (offset_u, offset_v) = transform.get("scale", (1, 1)), transform.get("offset", (0, 0))
    cos, sin = math.cos(transform.get("rotation", 0)), math.sin(transform.get("rotation", 0))
    u_row = cos * scale_u, -sin * scale_v, sin * scale_v + offset_u
    v_row = sin * scale_u, cos * scale_v, 1 - cos * scale_v - offset_v
    return *u_row, *v_row
