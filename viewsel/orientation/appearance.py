"""Sample the lights, colours and textures of one render."""

import colorsys

import numpy as np
from PIL import Image

from viewsel.orientation.occluders import MATERIAL_GROUP_COUNT, MaterialGroup, ObjectScene
from viewsel.orientation.photos import LUMA_WEIGHTS
from viewsel.orientation.settings import SynthesisSettings
from viewsel.orientation.shading import DirectionalLighting, InstanceMaterials, create_solid_materials

# The paper does not give the directions of its four fixed lights. These are fixed relative to the object, as
# in the paper's figures.
FIXED_LIGHTING = DirectionalLighting(
    np.array([[0, -0.7, 0.2], [0.4, 0.1, 0.1], [-0.2, 0.1, 0.1], [0, 0.1, -0.1]]), 0.04
)
_GREY_ALBEDO = 0.75

# Ranges of hue, saturation and value.
_WOOD_HSV = (0.02, 0.11), (0.35, 0.8), (0.2, 0.8)
_DARK_HSV = (0, 1), (0, 0.3), (0.1, 0.32)
_PALE_HSV = (0.05, 0.2), (0, 0.25), (0.5, 1)
_DYED_HSV = (-0.1, 0.7), (0.15, 0.85), (0.2, 0.85)
_SKIN_HSV = (0.03, 0.08), (0.25, 0.55), (0.35, 0.95)
_HAIR_HSV = (0.04, 0.11), (0.2, 0.7), (0.05, 0.45)
_HSV_PALETTES = np.array([_WOOD_HSV, _DARK_HSV, _PALE_HSV, _DYED_HSV, _SKIN_HSV, _HAIR_HSV])
# Per material group, the probabilities of the first four palettes.
_PALETTE_PROBABILITIES = np.tile([0.15, 0.25, 0.27, 0.33], (MATERIAL_GROUP_COUNT, 1))
_PALETTE_PROBABILITIES[[MaterialGroup.PANEL, MaterialGroup.FRAME, MaterialGroup.TABLE]] = (
    (0.33, 0.2, 0.2, 0.27),
    (0.5, 0.27, 0.2, 0.03),
    (0.55, 0.1, 0.3, 0.05),
)


def sample_lighting(synthesis: SynthesisSettings, rng: np.random.Generator) -> DirectionalLighting:
    """Return four lights. Random directions are uniform on a sphere, as in the paper.

    If `synthesis.materials` is set, the directions are biased towards overhead.
    """
    if synthesis.lights == "fixed":
        return FIXED_LIGHTING
    lights = rng.normal(size=(4, 3))
    lights[:, 2] += 0.6 * synthesis.materials
    lights /= np.linalg.norm(lights, axis=1, keepdims=True)
    if not synthesis.materials:
        return DirectionalLighting(0.6 * lights, FIXED_LIGHTING.ambient)
    return DirectionalLighting(
        lights * rng.uniform(0, 0.75, (4, 1)), rng.uniform(0.1, 0.45), rng.uniform(0.3, 0.9)
    )


def create_grey_materials(scene: ObjectScene, channels: int) -> InstanceMaterials:
    return create_solid_materials(np.full((len(scene.material_groups), channels), _GREY_ALBEDO))


def sample_materials(
    scene: ObjectScene, channels: int, texture: np.ndarray, rng: np.random.Generator
) -> InstanceMaterials:
    palette_indices = (rng.random((MATERIAL_GROUP_COUNT, 1)) > _PALETTE_PROBABILITIES.cumsum(axis=1)).sum(
        axis=1
    )
    palette_indices[[MaterialGroup.SKIN, MaterialGroup.HAIR]] = 4, 5
    hsv = rng.uniform(_HSV_PALETTES[palette_indices, :, 0], _HSV_PALETTES[palette_indices, :, 1])
    colours = np.array([colorsys.hsv_to_rgb(hue % 1, *rest) for hue, *rest in hsv.tolist()])
    if rng.random() < 0.45:
        colours[MaterialGroup.FRAME] = colours[MaterialGroup.PANEL]
    if rng.random() < 0.4:
        colours[MaterialGroup.TABLE] = colours[MaterialGroup.FRAME]
    texture_parameters = np.column_stack(
        [
            0.03 + 0.3 * rng.random(MATERIAL_GROUP_COUNT) ** 3,
            np.exp(rng.uniform(3.5, 6, MATERIAL_GROUP_COUNT)),
        ]
    )
    colours = colours if channels == 3 else colours @ LUMA_WEIGHTS
    return InstanceMaterials(
        colours[scene.material_groups].astype(np.float32),
        texture_parameters[scene.material_groups].astype(np.float32),
        texture,
    )


def create_tiling_texture(image: Image.Image) -> np.ndarray:
    """Return a seamless (256, 256) float32 wear or pattern texture from the luminance of `image`."""
    tile = np.asarray(image.resize((128, 128), Image.Resampling.BILINEAR).convert("L"), np.float32)
    return np.pad((tile - tile.mean()) / (tile.std() + 1), (0, 128), "symmetric")
