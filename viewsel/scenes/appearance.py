"""Resolution of an instance's materials. Only colour images need them, so readers load them lazily."""

import dataclasses
import weakref

from viewsel.classes import STRUCTURE_CLASSES
from viewsel.hashing import compute_digest
from viewsel.scenes.materials import (
    EMPTY_SURFACE,
    MIRROR_MATERIAL,
    UNKNOWN_MATERIAL,
    Appearance,
    Material,
    Surface,
    Texture,
)
from viewsel.scenes.procedural_materials.choice import sample_default_material
from viewsel.scenes.storey import Instance, Model

__all__ = ["Appearance", "Material", "Surface", "Texture", "resolve_appearance"]

_MIN_BRIGHTNESS = 0.07  # that of black paint; darker surfaces show no shading under any light
_surface_cache: weakref.WeakKeyDictionary[Model, Surface] = weakref.WeakKeyDictionary()


def resolve_appearance(instance: Instance) -> Appearance:
    """Return the appearance that the reader gave `instance`, with seeded defaults for unknown materials."""
    appearance = instance.look() if instance.look else _create_flat_appearance(instance)
    _validate_appearance(appearance, instance)
    materials = tuple(
        _sample_instance_material(instance, material_index)
        if material == UNKNOWN_MATERIAL
        else _ensure_visibility(material, appearance.surface)
        for material_index, material in enumerate(appearance.materials)
    )
    if instance.appearance_class == "mirror" and appearance.surface.vertex_colours is None:
        materials = _ensure_mirror(materials)
    return dataclasses.replace(appearance, materials=materials)


def _ensure_mirror(materials: tuple[Material, ...]) -> tuple[Material, ...]:
    """Return `materials`; if none is a mirror, the glossiest becomes one, and of equals the brightest."""
    if any(material.is_mirror for material in materials):
        return materials
    glass = max(materials, key=lambda material: (material.gloss, sum(material.mean_colour)))
    return tuple(MIRROR_MATERIAL if material is glass else material for material in materials)


def _create_flat_appearance(instance: Instance) -> Appearance:
    if (paint := instance.model.paint) is None:
        return Appearance(EMPTY_SURFACE, tuple(map(Material, instance.colours)) or (UNKNOWN_MATERIAL,))
    surface = _surface_cache.setdefault(instance.model, Surface(paint))
    return Appearance(
        surface, tuple(map(Material, instance.colours)) or (UNKNOWN_MATERIAL,) * (int(paint.max()) + 1)
    )


def _validate_appearance(appearance: Appearance, instance: Instance) -> None:
    surface, triangle_count = appearance.surface, len(instance.model.triangles)
    for name, array, expected_shape in (
        ("material_indices", surface.material_indices, (triangle_count,)),
        ("uv", surface.uv, (triangle_count, 3, 2)),
        ("vertex_colours", surface.vertex_colours, (len(instance.model.vertices), 3)),
    ):
        if array is not None and array.shape != expected_shape:
            raise ValueError(f"{name} of {instance.name} has shape {array.shape}; expected {expected_shape}")
    min_index, max_index = (
        (0, 0)
        if surface.material_indices is None
        else (surface.material_indices.min(), surface.material_indices.max())
    )
    if min_index < 0 or max_index >= len(appearance.materials):
        raise ValueError(
            f"material indices of {instance.name} (Model.paint or Surface.material_indices) are "
            f"{min_index} to {max_index}; expected 0 to {len(appearance.materials) - 1}"
        )


def _sample_instance_material(instance: Instance, material_index: int) -> Material:
    """Return a seeded default for the material at `material_index`.

    Only floors, walls and ceilings have class-specific defaults, so no other class can be inferred from its
    material.
    """
    structure_class = next(
        (name for name in (instance.nyu40_class, instance.name) if name in STRUCTURE_CLASSES), ""
    )
    if structure_class and instance.look_seed:
        return sample_default_material(structure_class, compute_digest(instance.look_seed, structure_class))
    return sample_default_material(
        structure_class,
        compute_digest(instance.look_seed or instance.to_world, instance.model.digest, material_index),
    )


def _ensure_visibility(material: Material, surface: Surface) -> Material:
    """Return `material` with near-black colours brightened, and a 1 m tile size if its texture has no UVs."""
    if max(material.colour) < _MIN_BRIGHTNESS:
        red, green, blue = (value + _MIN_BRIGHTNESS - max(material.colour) for value in material.colour)
        material = dataclasses.replace(material, colour=(red, green, blue))
    if material.texture and not material.tile_m and surface.uv is None:
        material = dataclasses.replace(material, tile_m=(1, 1))
    return material
