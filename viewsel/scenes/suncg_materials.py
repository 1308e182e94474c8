"""Materials of SUNCG models, and the overrides that a house applies to them."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from viewsel.scenes.files.looks import try_load_appearance
from viewsel.scenes.files.material_bindings import MaterialBinding, MaterialSpec, resolve_materials
from viewsel.scenes.files.obj_materials import load_material_library, load_obj_bindings
from viewsel.scenes.files.resolvers import DirectoryResolver, LazyFile, make_lazy_mesh_file, resolve_reference
from viewsel.scenes.materials import Appearance, Material, parse_hex_colour

type Node = dict[str, Any]


def load_model_appearance(
    root: Path, file: Path, overrides: Sequence[Node], shell: bool = False
) -> Appearance:
    """Return a model's appearance, with `overrides` applied to its materials in MTL file order.

    If `shell` is set, the materials' colours tint their textures.
    """

    def read_appearance() -> Appearance:
        resolver, obj = DirectoryResolver(root), load_obj_bindings(make_lazy_mesh_file(file))
        [binding], library = (
            obj.bindings,
            load_material_library(resolver, file.relative_to(root).as_posix(), obj.library_names),
        )
        names = library.definitions or dict.fromkeys(slot.name for slot in binding.slots)
        override_by_name = dict(zip(names, overrides, strict=False))
        specs = [
            _apply_override(library.get_spec(slot, shell), override_by_name.get(slot.name), resolver)
            for slot in binding.slots
        ]
        return resolve_materials(binding, specs, library.missing)

    return try_load_appearance(str(file), read_appearance)


def load_box_appearance(root: Path, overrides: Sequence[Node]) -> Appearance:
    return try_load_appearance(
        "a box",
        lambda: resolve_materials(
            MaterialBinding(),
            [_apply_override(MaterialSpec(), (*overrides, None)[0], DirectoryResolver(root))],
        ),
    )


def _apply_override(spec: MaterialSpec, override: Node | None, resolver: DirectoryResolver) -> MaterialSpec:
    if not override or not (override.get("diffuse") or override.get("texture")):
        return spec
    colour = parse_hex_colour(override.get("diffuse") or "#ffffff")
    material = Material(
        colour, opacity=spec.material.opacity, gloss=spec.material.gloss, glow=spec.material.glow
    )
    if not override.get("texture"):
        return MaterialSpec(material)
    png, jpg = (
        resolve_reference(resolver, f"{override['texture']}.{suffix}", "texture") for suffix in ("png", "jpg")
    )
    return dataclasses.replace(spec, material=material, image=png if isinstance(png, LazyFile) else jpg)
