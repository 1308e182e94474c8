"""Images from outside viewsel, which replace the textures of a random fraction of the surfaces."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from random import Random
from typing import Protocol

import numpy as np

from viewsel.scenes.appearance import resolve_appearance
from viewsel.scenes.materials import Appearance, Material, Texture
from viewsel.scenes.storey import Instance, Storey

ANY_CLASS = ""


class TextureSource(Protocol):
    """It must be picklable."""

    @property
    def width_m(self) -> float | None:
        """The width of one repeat; None keeps that of the material that it replaces."""

    def load_texture(self) -> Texture: ...


@dataclass(frozen=True)
class TextureLibrary:
    fraction: float  # the probability of replacing a material for which there are images
    # For the largest repeating material of an instance. ANY_CLASS is for the classes without an entry.
    by_class: Mapping[str, Sequence[TextureSource]] = field(default_factory=dict)
    by_image_name: Mapping[str, Sequence[TextureSource]] = field(
        default_factory=dict
    )  # `Material.image_name`

    def replace_textures(
        self, instance: Instance, appearance: Appearance, class_name: str, seed: str
    ) -> Appearance:
        """Return the resolved `appearance` of `instance` with textures from this library.

        With the same `seed`, equal materials stay equal, so the walls of a room still match.
        """
        class_sources = self.by_class.get(class_name) or self.by_class.get(ANY_CLASS)
        main_index = _find_main_material(instance, appearance) if class_sources else None
        materials = []
        for index, material in enumerate(appearance.materials):
            sources = class_sources if index == main_index else self.by_image_name.get(material.image_name)
            if (
                sources
                and (rng := Random(f"{seed} {material.colour} {material.gloss}")).random() < self.fraction
            ):
                material = _replace_texture(material, rng.choice(sources), index == main_index)
            materials.append(material)
        return dataclasses.replace(appearance, materials=tuple(materials))


def apply_texture_libraries(storey: Storey, libraries: Sequence[TextureLibrary], seed: str) -> Storey:
    """Return `storey` with looks that apply `libraries`. Where two apply, the later one is visible."""

    def load_appearance(instance: Instance) -> Appearance:
        appearance = resolve_appearance(instance)
        if not any(material.image_name for material in appearance.materials):
            return appearance  # a prop or a catalogue model
        for index, library in enumerate(libraries):
            appearance = library.replace_textures(
                instance, appearance, instance.appearance_class, f"{seed} {index}"
            )
        return appearance

    if not libraries:
        return storey
    instances = (
        dataclasses.replace(entry, look=partial(load_appearance, entry)) for entry in storey.instances
    )
    return dataclasses.replace(storey, instances=tuple(instances))


def _find_main_material(instance: Instance, appearance: Appearance) -> int | None:
    """Return the index of the material with the largest area, if a repeating texture can replace it."""
    surface, index = appearance.surface, 0
    if surface.material_indices is not None:
        corners = instance.compute_world_triangles()
        areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
        index = int(np.bincount(surface.material_indices, areas).argmax())
    material = appearance.materials[index]
    has_mapped_image = surface.vertex_colours is not None or (material.texture and not material.tile_m)
    return None if has_mapped_image or material.glow or material.is_mirror or material.opacity < 1 else index


def _replace_texture(material: Material, source: TextureSource, is_main: bool) -> Material:
    texture = source.load_texture()
    tile_m = material.tile_m
    if tile_m or is_main:
        width_m = source.width_m or (tile_m or (1, 1))[0]
        tile_m = width_m, width_m * texture.pixels.shape[0] / texture.pixels.shape[1]
    return dataclasses.replace(material, colour=(1, 1, 1), texture=texture, tile_m=tile_m, metallic=False)
