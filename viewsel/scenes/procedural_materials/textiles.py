"""Seamless procedural textiles, and the shading of folds that are too small to be modelled.

Each `draw_*` function returns (S, S) brightness or (S, S, 3) sRGB in [0, 1], where S is `TEXTURE_SIZE`.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from viewsel.scenes.procedural_materials.fields import (
    TEXTURE_SIZE,
    apply_ramp,
    blend_colour,
    generate_noise,
    make_pixel_coordinates,
    make_symmetric_noise,
    sample_colour_scheme,
)


def draw_carpet(rng: Generator) -> np.ndarray:
    pile = rng.uniform(0.02, 0.07) * generate_noise(rng, rng.uniform(50, 150))
    return 0.82 + 0.018 * generate_noise(rng, 3) + 0.012 * generate_noise(rng, 20) + pile


def draw_carpet_tiles(rng: Generator) -> np.ndarray:
    u, v = make_pixel_coordinates()
    loops = 0.78 + rng.uniform(0.03, 0.08) * generate_noise(rng, 120, rng.uniform(6, 60))
    return np.where((u // 0.5 + v // 0.5) % 2, loops, loops.T * rng.uniform(0.93, 1))


def draw_weave(rng: Generator) -> np.ndarray:
    threads = generate_noise(rng, 150, 40)
    return 0.88 + rng.uniform(0.004, 0.025) * (threads + threads.T)


def _sample_bands(rng: Generator, colour_count: int) -> np.ndarray:
    """Return (TEXTURE_SIZE,) colour indices of a repeated, symmetric sequence of stripes."""
    half = rng.integers(colour_count, size=8)[np.sort(rng.integers(8, size=16))]
    half[:2], half[-2:] = 0, 1
    repeat_count = int(rng.choice([2, 4, 8]))
    return np.tile(np.r_[half, half[::-1]].repeat(TEXTURE_SIZE // 32 // repeat_count), repeat_count)


def draw_stripes(rng: Generator) -> np.ndarray:
    stripes = sample_colour_scheme(rng, 4)[_sample_bands(rng, int(rng.integers(2, 5)))]
    return np.asarray((stripes if rng.random() < 0.7 else stripes[:, None]) * draw_weave(rng)[..., None])


def draw_plaid(rng: Generator) -> np.ndarray:
    bands = sample_colour_scheme(rng, 3)[_sample_bands(rng, 3)]
    return np.asarray(np.sqrt(bands * bands[:, None]) * draw_weave(rng)[..., None])


def _draw_geometric_mask(rng: Generator) -> np.ndarray:
    """Return the coverage of dots, rings, stars, a trellis, waves or chevrons."""
    (u, v), count, style = make_pixel_coordinates(), int(rng.choice([4, 6, 8, 12])), rng.integers(4)
    x, y = count * u % 1 - 0.5, (count * v + 0.5 * (count * u // 1)) % 1 - 0.5
    if style == 0:
        return apply_ramp(0.12 - np.abs((count * v + np.abs(x)) % 1 - 0.5) + rng.uniform(0, 0.12), 0.06)
    if style == 1:
        return apply_ramp(0.07 - np.abs(np.abs(x) - 0.25 - 0.22 * np.sin(np.pi * count * v)), 0.05)
    outline = 1 + rng.choice([0, 0, 0.35]) * np.cos(rng.integers(4, 9) * np.arctan2(x, y))
    radius = np.hypot(x, y) / (rng.uniform(0.15, 0.4) * outline)
    return apply_ramp(1 - radius, 0.1) * apply_ramp(radius - rng.choice([-1, 0.6]), 0.1)


def draw_motif(rng: Generator) -> np.ndarray:
    background, figure = sample_colour_scheme(rng, 2)
    return blend_colour(background, figure, _draw_geometric_mask(rng))


def draw_damask(rng: Generator) -> np.ndarray:
    """Draw a tone-on-tone ornament."""
    repeat_count = int(rng.choice([2, 4]))
    ornament = make_symmetric_noise(rng, 24 / repeat_count, TEXTURE_SIZE // repeat_count)
    figure = np.tile(apply_ramp(ornament - 0.2, 0.3), (repeat_count, repeat_count))
    return np.asarray(draw_weave(rng) * (1.1 - rng.uniform(0.12, 0.4) * figure))


def draw_floral(rng: Generator) -> np.ndarray:
    """Draw scattered flowers over stems and leaves."""
    colours, (u, v), count = sample_colour_scheme(rng, 4), make_pixel_coordinates(), int(rng.integers(3, 9))
    stems = apply_ramp(0.12 - np.abs(generate_noise(rng, 1.5 * count, falloff=1)), 0.1)
    leaves = apply_ramp(generate_noise(rng, 4 * count, falloff=1) - 0.9, 0.2)
    image = blend_colour(colours[0], (colours[1] + (0.25, 0.35, 0.2)) / 2, np.maximum(stems, leaves))
    cell = (count * u).astype(int), (count * v).astype(int)
    centre_x, centre_y, size = (rng.uniform(0.3, 0.7, (count, count))[cell] for _ in range(3))
    x, y = count * u % 1 - centre_x, count * v % 1 - centre_y
    radius = np.hypot(x, y) / (size * (0.36 + 0.22 * np.abs(np.cos(2.5 * np.arctan2(x, y) + 20 * size))))
    petals = colours[rng.integers(2, 4, (count, count))[cell]] * (0.9 + 0.2 * np.cos(11 * radius))[..., None]
    return blend_colour(image, petals, apply_ramp(1 - radius, 0.1))


def draw_patchwork(rng: Generator) -> np.ndarray:
    (u, v), count = make_pixel_coordinates(), int(rng.choice([3, 4, 6]))
    is_upper = (count * u % 1 > count * v % 1) & (rng.random() < 0.4)
    indices = rng.integers(5, size=(count, count, 2))[
        (count * u).astype(int), (count * v).astype(int), 1 * is_upper
    ]
    prints = 1 + 0.12 * (indices % 2) * np.tanh(2 * generate_noise(rng, 40))
    return np.asarray(sample_colour_scheme(rng, 5)[indices] * prints[..., None])


def draw_wallpaper(rng: Generator) -> np.ndarray:
    pattern = np.atleast_3d((draw_damask, draw_floral, draw_stripes, draw_motif)[rng.integers(4)](rng)).mean(
        axis=2
    )
    return np.asarray(0.9 + rng.uniform(0.015, 0.05) * (pattern - pattern.mean()) / (pattern.std() + 0.01))


def _shade_heights(heights: np.ndarray, contrast: float) -> np.ndarray:
    """Return the brightness of the periodic (S, S) `heights`, lit from above."""
    slope = np.roll(heights, (-1, -1), (0, 1)) - np.roll(heights, 1, 0)
    return np.asarray(
        0.92
        + contrast * (np.tanh(0.6 * slope / slope.std()) + 0.3 * (heights - heights.mean()) / heights.std())
    )


def draw_creases(rng: Generator) -> np.ndarray:
    """Draw sharp ridges, in patches that alternate between two directions."""
    rows, heights = np.arange(TEXTURE_SIZE)[:, None], np.zeros((TEXTURE_SIZE, TEXTURE_SIZE), np.float32)
    for direction in (1, -1):
        ridges = np.exp(-2 * np.abs(generate_noise(rng, 6, 2.6, falloff=2)))
        ridges = np.take_along_axis(ridges, (rows.T + (direction > 0) * rows) % TEXTURE_SIZE, 1)
        heights = (heights + ridges * apply_ramp(generate_noise(rng, 2, falloff=2), 2.5)).T
    return _shade_heights(heights, rng.uniform(0.03, 0.1))


def draw_pleats(rng: Generator) -> np.ndarray:
    """Draw the vertical folds of hanging cloth."""
    folds = np.sqrt(np.abs(generate_noise(rng, rng.uniform(6, 12), 0.45, falloff=2)) + 0.05)
    return _shade_heights(folds, rng.uniform(0.06, 0.14))


def draw_quilting(rng: Generator) -> np.ndarray:
    (u, v), count = make_pixel_coordinates(), int(rng.choice([2, 3, 5]))
    u, v = (u + v, u - v) if rng.random() < 0.5 else (u, v)
    puffs = (np.abs(np.sin(np.pi * count * u) * np.sin(np.pi * count * v)) + 0.02) ** 0.4
    return _shade_heights(puffs * (1 + 0.1 * generate_noise(rng, 14, falloff=1)), 0.1)


# The keys are the `image` names in finishes.yaml, and they seed the textures.
TEXTILES: dict[str, Callable[[Generator], np.ndarray]] = {
    "carpet": draw_carpet,
    "carpet_tiles": draw_carpet_tiles,
    "weave": draw_weave,
    "stripes": draw_stripes,
    "plaid": draw_plaid,
    "motif": draw_motif,
    "damask": draw_damask,
    "floral": draw_floral,
    "patchwork": draw_patchwork,
    "wallpaper": draw_wallpaper,
}
# The keys are the `folds` names in finishes.yaml.
FOLDS: dict[str, Callable[[Generator], np.ndarray]] = {
    "creases": draw_creases,
    "pleats": draw_pleats,
    "quilting": draw_quilting,
}
