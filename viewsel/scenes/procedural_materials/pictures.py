"""Procedural pictures, each of which fills one face without repeating.

Each `draw_*` function returns (S, S, 3) sRGB or (S, S) brightness in [0, 1].
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from viewsel.scenes.procedural_materials.canvas import Canvas
from viewsel.scenes.procedural_materials.fields import (
    TEXTURE_SIZE,
    apply_ramp,
    blend_colour,
    generate_noise,
    make_pixel_coordinates,
    make_symmetric_noise,
    sample_colour,
    sample_colour_scheme,
)
from viewsel.scenes.procedural_materials.textiles import draw_carpet

_SIZE = 160
_RUG_COLOURS = np.array([(0.42, 0.1, 0.11), (0.11, 0.12, 0.24), (0.74, 0.66, 0.52), (0.55, 0.3, 0.18)])


def _draw_sky(rng: Generator) -> np.ndarray:
    height = (1.6 * make_pixel_coordinates(_SIZE)[1]).clip(0, 1)
    blue = blend_colour(np.array([rng.uniform(0.55, 0.8), 0.83, 0.98]), (0.96, 0.97, 1), height)
    return blend_colour(blue, 1, apply_ramp(generate_noise(rng, 2, 5, _SIZE) - rng.uniform(-0.5, 1), 1.5))


def draw_photo(rng: Generator) -> np.ndarray:
    canvas = Canvas(rng, 1, _SIZE)
    canvas.paste_photo((0, 0, 1, 1))
    return canvas.to_array()


def draw_collage(rng: Generator) -> np.ndarray:
    """Draw one photograph, or a grid of them, on a mount."""
    canvas, margin = Canvas(rng, float(rng.choice([0.93, 0.88, 0.88, 0.1])), _SIZE), rng.uniform(0.08, 0.22)
    counts = rng.choice([1, 1, 1, 2, 3], 2)
    size = (1 - 2 * margin) / counts
    for cell in np.ndindex(*counts):
        corner = margin + size * cell
        canvas.paste_photo([*corner + 0.02, *corner + size - 0.02])
    return canvas.to_array()


def draw_landscape(rng: Generator) -> np.ndarray:
    image, v = _draw_sky(rng) * (0.55 + 0.45 * sample_colour(rng)), make_pixel_coordinates(_SIZE)[1]
    land_colour, detail = sample_colour(rng), generate_noise(rng, 10, 20, _SIZE)
    for index, horizon in enumerate(np.sort(rng.uniform(0.25, 0.85, 4))):
        colour = (land_colour + sample_colour(rng) + np.array([0.3, 0.35, 0.2])) / (2.2 + 0.8 * index)
        outline = v - horizon + 0.06 * generate_noise(rng, 2, size=_SIZE)[0] + 0.02 * detail
        image = blend_colour(
            image, colour * (1 + 0.18 * np.roll(detail, 40 * index, 1))[..., None], apply_ramp(outline, 0.02)
        )
    return image


def draw_abstract(rng: Generator) -> np.ndarray:
    """Draw a painting of overlapping shapes, whose sizes follow the power law of natural images."""
    colours = sample_colour_scheme(rng, 6)
    canvas, min_size = Canvas(rng, colours[0], _SIZE), rng.uniform(0.02, 0.12)
    fill_shape = canvas.fill_rectangle if rng.random() < 0.4 else canvas.fill_ellipse
    for size in np.sort(min_size / rng.uniform(0.15, 1, int(3 / min_size)))[::-1]:
        centre, half_size = rng.normal(0.5, 0.22, 2), size * rng.uniform(0.2, 0.7, 2)
        fill_shape(
            [*centre - half_size, *centre + half_size], colours[rng.integers(6)] * rng.uniform(0.5, 1.2)
        )
    offsets = float(rng.choice([0, 2, 5])) * np.array([generate_noise(rng, 6, size=_SIZE) for _ in range(2)])
    rows, columns = (np.indices((_SIZE, _SIZE)) + offsets).astype(int).clip(0, _SIZE - 1)
    return np.asarray(
        canvas.to_array()[rows, columns] * (1 + 0.06 * generate_noise(rng, 20, size=_SIZE))[..., None]
    )


def draw_outdoors(rng: Generator) -> np.ndarray:
    """Draw houses and trees, hazy and blue as they are for a camera that is set for the interior."""
    image, (u, v) = _draw_sky(rng), make_pixel_coordinates(_SIZE)
    for left in rng.uniform(-0.3, 0.8, rng.integers(4)):
        panes = (u * rng.uniform(4, 14) % 1 < 0.45) & (
            (v + rng.uniform(-0.1, 0.1) * u) * rng.uniform(3, 10) % 1 < 0.5
        )
        wall = (0.3 + 0.6 * sample_colour(rng, 0.4)) * (1 - 0.55 * panes[..., None])
        image = blend_colour(
            image, wall, (left < u) & (u < left + rng.uniform(0.3, 0.8)) & (v > rng.uniform(-0.2, 0.6))
        )
    detail = generate_noise(rng, 22, size=_SIZE)
    leaves = np.array([rng.uniform(0.35, 0.5), 0.5, rng.uniform(0.3, 0.45)]) * (1 + 0.35 * detail)[..., None]
    tree_line = v - rng.uniform(0.2, 1.2) + 0.25 * generate_noise(rng, 2, size=_SIZE) - 0.12 * detail
    image = blend_colour(image, leaves, apply_ramp(tree_line, 0.05))
    return blend_colour(image, (0.88, 0.95, 1), np.array(rng.uniform(0.15, 0.65)))


def draw_rug(rng: Generator) -> np.ndarray:
    """Draw an oriental rug: ornamented borders around a field with a medallion."""
    u, v = make_pixel_coordinates()
    colours = sample_colour_scheme(rng, 4)
    if rng.random() < 0.65:
        colours = rng.permutation(_RUG_COLOURS) * rng.uniform(0.85, 1.2, (4, 3))
    edge_distance = np.minimum(0.5 - np.abs(u - 0.5), 0.7 * (0.5 - np.abs(v - 0.5)))
    band = np.searchsorted(np.array([0.1, 0.25, 0.85, 1]) * rng.uniform(0.07, 0.13), edge_distance)
    medallion = np.abs(u - 0.5) + np.abs(v - 0.5) + 0.02 * make_symmetric_noise(rng, 14) < rng.uniform(0, 0.3)
    ornament = np.tile(make_symmetric_noise(rng, 12, TEXTURE_SIZE // 4), (4, 4))
    indices = band + medallion + (ornament > 0.6) + 2 * (ornament < -1)
    return np.asarray(colours[indices % 4] * (1.15 * draw_carpet(rng))[..., None])


def draw_face(rng: Generator) -> np.ndarray:
    """Draw eyes, brows, a nose and a mouth, which the material tints with the skin's colour."""
    u, v = make_pixel_coordinates(64)
    x, image = np.abs(u - 0.5), np.full((64, 64, 3), 0.95)
    for centre_x, centre_y, width, height, colour in (
        (0.19, 0.45, 0.15, 0.08, 0.72),
        (0.19, 0.38, 0.12, 0.02, rng.uniform(0.1, 0.4)),
        (0.19, 0.46, 0.07, 0.025, 0.12),
        (0, 0.64, 0.1, 0.03, 0.6),
        (0, 0.77, rng.uniform(0.13, 0.18), 0.03, (0.65, 0.38, 0.4)),
        (0, 0, 0.7, rng.uniform(0.15, 0.27), rng.uniform(0.1, 0.3)),
    ):
        image = blend_colour(
            image, colour, np.exp(-((((x - centre_x) / width) ** 2 + ((v - centre_y) / height) ** 2) ** 2))
        )
    return image


def draw_dial(rng: Generator) -> np.ndarray:
    x, y = (coordinate - 0.5 for coordinate in make_pixel_coordinates(_SIZE))
    radius, angle = np.hypot(x, y), np.arctan2(x, y)
    ink = (np.abs(radius - 0.42) < 0.04) & (np.cos(12 * angle) > 0.9)
    for length in (0.25, 0.38):
        relative_angle = angle - rng.uniform(0, 2 * np.pi)
        ink |= (
            (radius < length)
            & (np.abs(radius * np.sin(relative_angle)) < 0.014)
            & (np.cos(relative_angle) > 0)
        )
    return np.asarray(1 - 0.85 * ink)


# The keys are the `image` names in finishes.yaml, and they seed the textures.
PICTURES: dict[str, Callable[[Generator], np.ndarray]] = {
    "photo": draw_photo,
    "collage": draw_collage,
    "landscape": draw_landscape,
    "abstract": draw_abstract,
    "outdoors": draw_outdoors,
    "rug": draw_rug,
    "face": draw_face,
    "dial": draw_dial,
}
