"""Materials of models in homes and catalogues, and the colours and textures that a home applies."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from viewsel.scenes.files.archive import open_archive
from viewsel.scenes.files.looks import try_load_appearance
from viewsel.scenes.files.material_bindings import (
    MaterialBinding,
    MaterialSlot,
    MaterialSpec,
    resolve_materials,
)
from viewsel.scenes.files.obj_materials import MaterialLibrary, load_material_library, load_obj_bindings
from viewsel.scenes.files.resolvers import ArchiveResolver, resolve_reference
from viewsel.scenes.materials import (
    EMPTY_SURFACE,
    MIRROR_MATERIAL,
    Appearance,
    Material,
    Surface,
    parse_hex_colour,
    to_colour,
)
from viewsel.scenes.procedural_materials.choice import create_paint_material
from viewsel.scenes.storey import Model
from viewsel.scenes.sweethome3d.home import read_metres, read_number

# Sweet Home 3D's bundled models have no MTL file. These are its built-in colours for their material names.
_BUILTIN_COLOURS = {
    "amber": "934400", "black": "010101", "bone2": "fbdca6", "dkdkgrey": "030303", "dkgrey": "0c0c0c",
    "flblonde": "92540b", "flbrown": "1c0300", "fldkgrey": "181818", "flgrey": "808080",
    "flltgrey": "d2d2d2", "flwhite": "fbedd6", "flwhite1": "ffffff", "flyellow": "ffaa00", "grey": "2f2f2f",
    "iris": "000f51", "ltgrey": "626262", "red": "c50000", "sand_stone": "201d19", "silver": "9d9d9d",
    "white": "ffffff", "yellow": "ffaa00", "yellow_green": "306800", "yellowbrt": "ffc800",
    "flltbrown": "471d0e",
}  # fmt: skip
_CEILING_COLOUR = (0.93, 0.92, 0.9)
_WINDOW_PANE = MaterialSpec(Material((0.85, 0.92, 0.96), opacity=0.2, gloss=1))


def load_member_appearance(archive: Path, member: str | None, furniture: Element | None = None) -> Appearance:
    """Return the appearance of the OBJ `member` (None: a placeholder box) with `furniture`'s overrides."""

    def read_appearance() -> Appearance:
        resolver, binding, library_names = (
            ArchiveResolver(open_archive(archive)),
            MaterialBinding(),
            tuple[str, ...](),
        )
        if file := member and resolver.get_file(member):
            obj = load_obj_bindings(file)
            [binding], library_names = obj.bindings, obj.library_names
        library = load_material_library(resolver, member or "", library_names)
        specs = [_get_model_material(slot, library) for slot in binding.slots]
        if furniture is not None:
            specs = [
                _apply_overrides(spec, slot, furniture, resolver)
                for spec, slot in zip(specs, binding.slots, strict=True)
            ]
        specs = [_apply_role(spec, slot) for spec, slot in zip(specs, binding.slots, strict=True)]
        return resolve_materials(binding, specs, library.missing)

    return try_load_appearance(f"{member} in {archive}", read_appearance)


def load_sides_appearance(archive: Path, element: Element, sides: Sequence[str]) -> Appearance:
    """Return a wall's or room's appearance. `sides` are attribute prefixes such as `leftSide` or `floor`."""

    def read_side_material(side: str) -> MaterialSpec:
        gloss = _read_gloss(element, f"{side}Shininess", 0)
        if (texture := element.find(f"texture[@attribute='{side}Texture']")) is not None:
            return _read_tiled_material(
                texture, Material(gloss=gloss), ArchiveResolver(open_archive(archive))
            )
        if hex_code := element.get(f"{side}Color"):
            return MaterialSpec(
                dataclasses.replace(create_paint_material(parse_hex_colour(hex_code)), gloss=gloss)
            )
        return MaterialSpec()

    binding = MaterialBinding(EMPTY_SURFACE, tuple(map(MaterialSlot, sides)))
    return try_load_appearance(
        f"a {element.tag} in {archive}",
        lambda: resolve_materials(binding, list(map(read_side_material, sides))),
    )


def load_wall_appearance(
    archive: Path, element: Element, centre_line: np.ndarray, model: Model
) -> Appearance:
    """Return the appearance of a wall with the (S + 1, 2) `centre_line`.

    Its top, ends and openings use the left side's material. Its underside lies in the ceiling of the level
    below, and so gets the ceiling colour.
    """
    starts, steps = centre_line[:-1], np.diff(centre_line, axis=0)
    offsets = model.vertices[:, None, :2] - starts
    fractions = ((offsets * steps).sum(axis=2) / (steps**2).sum(axis=1)).clip(0, 1)
    nearest = np.linalg.norm(offsets - fractions[..., None] * steps, axis=2).argmin(axis=1)
    (x, y), (step_x, step_y) = (model.vertices[:, :2] - starts[nearest]).T, steps[nearest].T
    on_right = (step_x * y < step_y * x)[model.triangles].all(axis=1)
    is_underside = (model.vertices[:, 2] < model.bounds[0, 2] + 1e-6)[model.triangles].all(axis=1)
    appearance = load_sides_appearance(archive, element, ("leftSide", "rightSide"))
    if len(appearance.materials) < 2:
        return appearance
    material_indices = np.where(is_underside, 2, on_right).astype(np.uint8)
    return Appearance(
        Surface(material_indices),
        (*appearance.materials, create_paint_material(_CEILING_COLOUR)),
        appearance.missing,
    )


def _get_model_material(slot: MaterialSlot, library: MaterialLibrary) -> MaterialSpec:
    # Sweet Home 3D treats all MTL colours as sRGB, even Blender's.
    if slot.name in library.definitions:
        return dataclasses.replace(library.definitions[slot.name], linear=False).to_spec(library.resolver)
    hex_code = _BUILTIN_COLOURS.get(slot.name.partition(".")[0])
    return (
        MaterialSpec(Material(parse_hex_colour(hex_code), gloss=0 if slot.name.startswith("fl") else 0.25))
        if hex_code
        else MaterialSpec()
    )


def _apply_overrides(
    spec: MaterialSpec, slot: MaterialSlot, furniture: Element, resolver: ArchiveResolver
) -> MaterialSpec:
    """Apply the overrides of `furniture`. Its overall colour or texture precedes per-material overrides."""
    material_overrides = [
        override
        for override in furniture.iterfind("material")
        if override.get("name") == (slot.name or "default")
    ]
    for element in (furniture, *material_overrides):
        material = Material(gloss=_read_gloss(element, "shininess", spec.material.gloss))
        if (texture := element.find("texture")) is not None:
            return _read_tiled_material(texture, material, resolver)
        # A per-material colour with alpha 00 hides the material in Sweet Home 3D.
        if (hex_code := element.get("color")) and (element is furniture or not hex_code.startswith("00")):
            return MaterialSpec(
                dataclasses.replace(
                    material, colour=parse_hex_colour(hex_code), opacity=spec.material.opacity
                )
            )
    return spec


def _apply_role(spec: MaterialSpec, slot: MaterialSlot) -> MaterialSpec:
    match slot.role:
        case "window_pane":
            return _WINDOW_PANE
        case "window_mirror":
            return MaterialSpec(MIRROR_MATERIAL)
        case "light":
            return MaterialSpec(Material((1, 0.96, 0.86), glow=0.9))
    return spec


def _read_tiled_material(texture: Element, material: Material, resolver: ArchiveResolver) -> MaterialSpec:
    width, height = (
        max(read_metres(texture, key) * read_number(texture, "scale", 1), 1e-3) for key in ("width", "height")
    )
    return MaterialSpec(
        dataclasses.replace(material, tile_m=(width, height)),
        resolve_reference(resolver, texture.attrib["image"]),
    )


def _read_gloss(element: Element, key: str, default: float) -> float:
    return to_colour([read_number(element, key, default)] * 3)[0]
