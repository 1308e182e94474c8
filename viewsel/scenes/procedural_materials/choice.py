"""Seeded materials for the finishes in `finishes.yaml`, which share a fixed set of procedural textures."""

import functools
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import yaml

from viewsel.scenes.builtin.specs import sample_palette_colour
from viewsel.scenes.materials import MIRROR_MATERIAL, Colour, Material, parse_hex_colour, to_colour
from viewsel.scenes.procedural_materials.images import get_cached_texture
from viewsel.settings import settings

_TINTED_VARIANTS, _COLOURED_VARIANTS = 6, 16  # all textures together take about 100 MB


@settings
class FinishOption:
    """One option of a finish. The header of `finishes.yaml` documents the fields."""

    image: str
    share: float = 1
    tile: tuple[float, float] | None = None
    gloss: tuple[float, float] = (0, 0)
    glow: tuple[float, float] = (0, 0)
    own: bool = False
    metallic: bool = False
    folds: str = ""
    colours: str = ""


@functools.cache
def _load_finish_table() -> dict[str, Any]:
    return yaml.load(Path(__file__).with_name("finishes.yaml").read_bytes(), yaml.CSafeLoader)


@functools.cache
def load_finishes() -> dict[str, list[FinishOption]]:
    return {
        name: [FinishOption(**option) for option in options]
        for name, options in _load_finish_table()["finishes"].items()
    }


@functools.lru_cache(maxsize=4096)
def create_finish_material(finish: str, colour: Colour) -> Material:
    """Return a material of `finish` whose mean colour is close to `colour`, unless it has its own colours.

    The arguments also seed the random choices, so objects with the same finish and colour match exactly.
    """
    rng, options = Random(f"{finish} {colour}"), load_finishes()[finish]
    [option] = rng.choices(options, [entry.share for entry in options])
    if option.metallic and option.gloss == (1, 1):
        return MIRROR_MATERIAL
    variant = rng.randrange(_COLOURED_VARIANTS if option.own else _TINTED_VARIANTS)
    texture = get_cached_texture(option.image, option.folds, variant)
    if option.colours:
        colour = to_colour(
            np.multiply(parse_hex_colour(rng.choice(option.colours.split())), rng.uniform(0.88, 1.05))
        )
    brightness = sum(texture.mean_colour) / 3
    return Material(
        colour=(1, 1, 1) if option.own else to_colour(np.divide(colour, max(brightness, *colour))),
        texture=texture,
        tile_m=option.tile and (rng.uniform(*option.tile),) * 2,
        gloss=rng.uniform(*option.gloss),
        glow=rng.uniform(*option.glow),
        metallic=option.metallic,
        image_name=option.image,
    )


def create_paint_material(colour: Colour) -> Material:
    """Return a paint material of `colour`, with a faint plaster texture."""
    return create_finish_material("ceiling", colour)


def sample_default_material(structure_class: str, seed: str) -> Material:
    """Return a seeded material. `structure_class` is floor, wall, ceiling, or empty for other objects."""
    rng = Random(seed)
    palette, _, finish = rng.choice(_load_finish_table()["stand_ins"][structure_class or "other"]).partition(
        "/"
    )
    return create_finish_material(finish or palette, sample_palette_colour(palette, rng))
