"""Materials of 3D-FRONT architecture, and textures of 3D-FUTURE furniture."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from viewsel.scenes.files.looks import try_load_appearance
from viewsel.scenes.files.material_bindings import (
    MaterialBinding,
    MaterialSlot,
    MaterialSpec,
    merge_surfaces,
    resolve_materials,
)
from viewsel.scenes.files.obj_materials import load_material_library, load_obj_bindings
from viewsel.scenes.files.resolvers import DirectoryResolver, LazyFile, make_lazy_mesh_file, resolve_reference
from viewsel.scenes.materials import Appearance, Material, Surface, to_colour
from viewsel.scenes.procedural_materials.choice import create_paint_material

type Node = dict[str, Any]


def load_furniture_appearance(file: Path) -> Appearance:
    """Return a model's appearance. Every model has one `texture.png`, even if its MTL file omits it."""

    def read_appearance() -> Appearance:
        resolver, obj = DirectoryResolver(file.parent), load_obj_bindings(make_lazy_mesh_file(file))
        [binding], library = obj.bindings, load_material_library(resolver, file.name, obj.library_names)
        specs = [library.get_spec(slot) for slot in binding.slots]
        if not (atlas := resolver.get_file("texture.png") or resolver.get_file("texture.jpg")):
            return resolve_materials(binding, specs, library.missing)
        return resolve_materials(
            binding,
            [spec if isinstance(spec.image, LazyFile) else MaterialSpec(Material(), atlas) for spec in specs],
        )

    return try_load_appearance(str(file), read_appearance)


def load_architecture_appearance(
    meshes: Sequence[Node], materials: Sequence[Node] | None, textures: Path, house_id: str
) -> Appearance:
    """Return the appearance of the model that `merge_parts` builds from a house's inline `meshes`."""

    def read_appearance() -> Appearance:
        used_uids = {mesh.get("material") for mesh in meshes}
        nodes = {node["uid"]: node for node in materials or () if node.get("uid") in used_uids}
        slots: dict[tuple[MaterialSpec, bool], int] = {}
        specs = {uid: _read_material(node, DirectoryResolver(textures)) for uid, node in nodes.items()}
        entries = []
        for mesh in meshes:
            spec, uv = specs.get(mesh.get("material"), MaterialSpec()), _read_uv(mesh)
            slot_index = slots.setdefault((spec, uv is not None), len(slots))
            entries.append((Surface(uv=uv), [slot_index], len(mesh["faces"]) // 3, len(mesh["xyz"]) // 3))
        binding = MaterialBinding(
            merge_surfaces(entries), tuple(MaterialSlot("", has_uv) for _, has_uv in slots)
        )
        return resolve_materials(binding, [spec for spec, _ in slots])

    return try_load_appearance(f"house {house_id}", read_appearance)


def _read_uv(mesh: Node) -> np.ndarray | None:
    uv = np.array(mesh.get("uv") or [], np.float32)  # a null becomes NaN
    if 3 * len(uv) != 2 * len(mesh["xyz"]) or not np.isfinite(uv).all():
        return None
    return uv.reshape(-1, 2)[np.array(mesh["faces"], np.int32).reshape(-1, 3)]


def _read_material(node: Node, textures: DirectoryResolver) -> MaterialSpec:
    colour = to_colour(np.array((node.get("color") or [255] * 3)[:3], np.float64) / 255)
    # Older houses have no `useColor`, and set the colour of textured materials to white.
    if node.get("useColor", min(colour) < 1):
        return MaterialSpec(create_paint_material(colour))
    # The first candidate is the parent directory in the texture URL.
    names = [
        *(node.get("texture") or "").split("/")[-2:-1],
        node.get("jid"),
    ]
    candidates = [
        resolve_reference(textures, f"texture.{suffix}", Path(name).name)
        for name in names
        if name not in (None, "", "local")
        for suffix in ("png", "jpg")
    ]
    if not candidates:
        return MaterialSpec()
    # The 3 x 3 matrix is column-major.
    a, b, _, c, d, _, offset_u, offset_v, _ = map(float, node.get("UVTransform") or np.eye(3).ravel())
    gloss = 0.5 if "gloss" in str(node.get("contentType")) else 0.1
    image = next((file for file in candidates if isinstance(file, LazyFile)), candidates[0])
    return MaterialSpec(Material(gloss=gloss), image, (a, c, offset_u, b, d, offset_v))
