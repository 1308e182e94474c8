"""Bindings of materials and texture coordinates to a model's triangles. Only colour rendering loads them."""

import dataclasses
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cachetools
import numpy as np

from viewsel.scenes.files.parts import iter_triangle_groups
from viewsel.scenes.files.resolvers import LazyFile
from viewsel.scenes.files.textures import load_texture
from viewsel.scenes.materials import EMPTY_SURFACE, UNKNOWN_MATERIAL, Appearance, Material, Surface
from viewsel.scenes.storey import Model

type UvTransform = tuple[float, float, float, float, float, float]  # a (2, 3) affine map, row by row

_MAX_CACHE_BYTES, _OVERHEAD_BYTES = 2**27, 2**11
_cache: cachetools.LRUCache[Hashable, tuple[Any, int]] = cachetools.LRUCache(
    _MAX_CACHE_BYTES,
    # Cap the size, so that a huge file stays cached while its objects are processed.
    lambda entry: min(entry[1], _MAX_CACHE_BYTES * 3 // 4),
)


class MaterialSlot(NamedTuple):
    """The faces of a model that share one material."""

    name: str  # the material's name; empty if the faces have no material
    has_uv: bool = False  # whether the faces have texture coordinates
    role: str = ""  # in a Sweet Home 3D model: window_pane, window_mirror or light


@dataclass(frozen=True, eq=False)
class MaterialBinding:
    """A model's surface attributes, and the slots that `surface.material_indices` refers to."""

    surface: Surface = EMPTY_SURFACE
    slots: tuple[MaterialSlot, ...] = (MaterialSlot(""),)


@dataclass(frozen=True)
class MaterialSpec:
    """A material whose texture has not been decoded yet."""

    material: Material = UNKNOWN_MATERIAL
    image: LazyFile | str | None = None  # a string is the name of a missing file
    uv_transform: UvTransform | None = None


def get_cached[T](key: Hashable, compute: Callable[[], T], get_size_bytes: Callable[[T], int]) -> T:
    """Return `compute()` from an LRU cache that is limited by `get_size_bytes`. Errors are cached too."""
    if key not in _cache:
        try:
            result = compute()
        except (ValueError, LookupError, TypeError) as error:
            _cache[key] = ValueError(str(error)), _OVERHEAD_BYTES
        else:
            _cache[key] = result, _OVERHEAD_BYTES + get_size_bytes(result)
    cached: T = _cache[key][0]
    if isinstance(cached, ValueError):
        raise cached.with_traceback(None)
    return cached


def count_bytes(surfaces: Iterable[Surface]) -> int:
    """Return the memory that `surfaces` use, including a fixed overhead for each."""
    return sum(_OVERHEAD_BYTES + surface.nbytes for surface in surfaces)


def split_binding(binding: MaterialBinding, model: Model, group_ids: np.ndarray) -> list[MaterialBinding]:
    """Return one binding per model of `split_model(model, group_ids)`, with only the slots that it uses."""
    source, bindings = binding.surface, []
    for _, triangle_indices, vertex_indices, _ in iter_triangle_groups(model, group_ids):
        slot_indices, material_indices = np.zeros(1, int), None
        if source.material_indices is not None:
            slot_indices, material_indices = np.unique(
                source.material_indices[triangle_indices], return_inverse=True
            )
        slots = tuple(binding.slots[index] for index in slot_indices)
        surface = Surface(
            material_indices.astype(np.int32)
            if material_indices is not None and len(slot_indices) > 1
            else None,
            source.uv[triangle_indices]
            if source.uv is not None and any(slot.has_uv for slot in slots)
            else None,
            None if source.vertex_colours is None else source.vertex_colours[vertex_indices],
        )
        bindings.append(MaterialBinding(surface, slots))
    return bindings


def resolve_materials(
    binding: MaterialBinding, specs: Sequence[MaterialSpec], missing: Sequence[str] = ()
) -> Appearance:
    """Decode the textures of `specs`, which has one entry per slot, and return the appearance."""
    materials, missing_names = [], list(missing)
    for slot, spec in zip(binding.slots, specs, strict=True):
        material = spec.material
        if isinstance(spec.image, LazyFile) and (texture := load_texture(spec.image)):
            tile_m = material.tile_m or (None if slot.has_uv else (1.0, 1.0))
            material = dataclasses.replace(material, texture=texture, tile_m=tile_m)
        elif spec.image:
            material = UNKNOWN_MATERIAL
            missing_names.append(spec.image if isinstance(spec.image, str) else spec.image.name)
        if material == UNKNOWN_MATERIAL and binding.surface.vertex_colours is not None:
            material = Material()
        materials.append(material)
    surface, transforms = binding.surface, tuple(spec.uv_transform for spec in specs)
    if surface.uv is not None and any(transforms):
        surface = get_cached(
            (surface, transforms),
            lambda: _transform_uv(binding.surface, transforms),
            lambda result: 2 * result.nbytes,
        )
    return Appearance(surface, tuple(materials), tuple(dict.fromkeys(missing_names)))


def _transform_uv(surface: Surface, transforms: Sequence[UvTransform | None]) -> Surface:
    assert surface.uv is not None
    matrices = np.array([transform or (1, 0, 0, 0, 1, 0) for transform in transforms], np.float32).reshape(
        -1, 2, 3
    )
    per_triangle = matrices[:1] if surface.material_indices is None else matrices[surface.material_indices]
    uv = surface.uv @ per_triangle[:, :, :2].transpose(0, 2, 1) + per_triangle[:, None, :, 2]
    return dataclasses.replace(surface, uv=np.nan_to_num(uv, posinf=0, neginf=0))


def merge_appearances(appearances: Sequence[Appearance], models: Sequence[Model]) -> Appearance:
    """Return the appearance of the model that `merge_parts` builds from `models`."""
    if len(appearances) == 1:
        return appearances[0]
    materials = {material: None for appearance in appearances for material in appearance.materials}
    new_indices = {material: index for index, material in enumerate(materials)}
    entries = tuple(
        (
            appearance.surface,
            tuple(new_indices[material] for material in appearance.materials),
            len(model.triangles),
            len(model.vertices),
        )
        for appearance, model in zip(appearances, models, strict=True)
    )
    # The size is doubled because the key references the input surfaces.
    surface = get_cached(entries, lambda: merge_surfaces(entries), lambda result: 2 * result.nbytes)
    return Appearance(
        surface,
        tuple(materials),
        tuple({name: None for appearance in appearances for name in appearance.missing}),
    )


def merge_surfaces(entries: Sequence[tuple[Surface, Sequence[int], int, int]]) -> Surface:
    """Concatenate surfaces. Each entry is (surface, new material indices, triangle count, vertex count)."""
    material_indices, uv, colours = [], [], []
    for surface, new_indices, triangle_count, vertex_count in entries:
        material_indices.append(
            np.array(new_indices, np.int32)[
                np.zeros(triangle_count, int)
                if surface.material_indices is None
                else surface.material_indices
            ]
        )
        uv.append(
            np.broadcast_to(np.float32(0) if surface.uv is None else surface.uv, (triangle_count, 3, 2))
        )
        surface_colours = np.uint8(255) if surface.vertex_colours is None else surface.vertex_colours
        colours.append(np.broadcast_to(surface_colours, (vertex_count, 3)))
    return Surface(
        np.concatenate(material_indices),
        np.concatenate(uv) if any(entry[0].uv is not None for entry in entries) else None,
        np.concatenate(colours) if any(entry[0].vertex_colours is not None for entry in entries) else None,
    )


def quantize_vertex_colours(colours: np.ndarray) -> np.ndarray | None:
    """Convert (V, 3) sRGB colours with a range of 1, 255 or 65,535 to uint8.

    Returns None if all are the same grey, which exporters write as a placeholder.
    """
    if (maximum := np.nan_to_num(colours).max()) == np.nan_to_num(colours).min():
        return None
    full_scale = 255 if colours.dtype == np.uint8 else 1 if maximum < 1.5 else 255 if maximum < 256 else 65535
    return np.rint(np.nan_to_num(colours * (255 / full_scale)).clip(0, 255)).astype(np.uint8)
