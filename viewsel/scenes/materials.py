"""Value types with which readers describe the appearance of an instance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from viewsel.hashing import compute_digest

type Colour = tuple[float, float, float]  # sRGB in [0, 1]


@dataclass(frozen=True, eq=False)
class Texture:
    pixels: np.ndarray  # (H, W, 3) uint8 sRGB, top row first; wraps in both directions

    @cached_property
    def digest(self) -> str:
        return compute_digest(self.pixels)

    @cached_property
    def mean_colour(self) -> Colour:
        return to_colour(self.pixels[::5, ::5].mean(axis=(0, 1)) / 255)


@dataclass(frozen=True)
class Material:
    colour: Colour = (1, 1, 1)  # multiplies the texture and the vertex colours
    texture: Texture | None = None
    tile_m: tuple[float, float] | None = None  # tile size; if set, world position replaces `uv`
    opacity: float = 1.0
    gloss: float = 0.0  # from 0 (matt) to 1
    glow: float = 0.0  # emission: the fraction of the colour that is visible without light
    metallic: bool = False  # a metal reflects in its own colour; with a `gloss` of 1 it is a mirror
    image_name: str = ""  # of a procedural texture, which a texture library may replace

    @property
    def is_mirror(self) -> bool:
        return self.metallic and self.gloss >= 1

    @property
    def mean_colour(self) -> Colour:
        red, green, blue = self.texture.mean_colour if self.texture else (1, 1, 1)
        return red * self.colour[0], green * self.colour[1], blue * self.colour[2]


MIRROR_MATERIAL = Material((0.93, 0.95, 0.95), gloss=1, metallic=True)


@dataclass(frozen=True)
class _UnknownMaterial(Material):
    """A separate subclass, so that `UNKNOWN_MATERIAL` compares unequal to every real material."""


UNKNOWN_MATERIAL: Material = _UnknownMaterial()  # `resolve_appearance` replaces it by a seeded default


@dataclass(frozen=True, eq=False)
class Surface:
    """Per-triangle and per-vertex attributes, shared by all instances of a model."""

    material_indices: np.ndarray | None = None  # (T,) int indices into the materials; None: all 0
    uv: np.ndarray | None = None  # (T, 3 corners, 2) float32; (0, 0) is a texture's bottom left
    vertex_colours: np.ndarray | None = None  # (V, 3) uint8 sRGB

    @cached_property
    def digest(self) -> str:
        return compute_digest(self.material_indices, self.uv, self.vertex_colours)

    @property
    def nbytes(self) -> int:
        return sum(
            array.nbytes
            for array in (self.material_indices, self.uv, self.vertex_colours)
            if array is not None
        )


EMPTY_SURFACE = Surface()


@dataclass(frozen=True)
class Appearance:
    surface: Surface = EMPTY_SURFACE
    materials: tuple[Material, ...] = (UNKNOWN_MATERIAL,)
    missing: tuple[str, ...] = ()  # referenced material and texture files that are missing or corrupt


def to_colour(values: object) -> Colour:
    """Convert three numbers to a colour, clipping them to [0, 1] and replacing NaN by 0."""
    red, green, blue = np.nan_to_num(np.asarray(values, np.float64)).clip(0, 1).tolist()
    return red, green, blue


def parse_hex_colour(code: str) -> Colour:
    """Parse the last six hex digits of `code`, which may be #rrggbb or AARRGGBB."""
    red, green, blue = bytes.fromhex(code[-6:])
    return red / 255, green / 255, blue / 255


def linear_to_srgb(linear: np.ndarray) -> np.ndarray:
    """Convert linear values to sRGB, both in [0, 1]."""
    linear = np.nan_to_num(linear).clip(0, 1)
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
