"""Seamless procedural patterns of hard surfaces.

Each `draw_*` function returns a square array of brightness, nominally in [0, 1], which the material tints
with the object's colour.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from viewsel.scenes.procedural_materials.fields import (
    FINE_TEXTURE_SIZE,
    TEXTURE_SIZE,
    apply_ramp,
    generate_noise,
    make_joint_mask,
    make_pixel_coordinates,
)


def draw_plaster(rng: Generator) -> np.ndarray:
    return 0.96 + 0.005 * generate_noise(rng, 2) + rng.uniform(0.003, 0.008) * generate_noise(rng, 60)


def draw_wood(rng: Generator, size: int = TEXTURE_SIZE) -> np.ndarray:
    """Draw wood with vertical grain, from a faint veneer to the arches of flat-sawn oak."""
    u = make_pixel_coordinates(size)[0]
    rings = (rng.integers(8, 24) * u + rng.uniform(0.5, 3) * generate_noise(rng, 4, 0.7, size, falloff=1)) % 1
    pores = generate_noise(rng, size / 3, 4, size)
    figure = np.minimum(rings**3, 8 * (1 - rings)) * (1 + 0.4 * pores)
    contrast = rng.uniform(0.4, 1.2)
    return np.asarray(
        0.86 + contrast * (0.03 * pores + 0.04 * generate_noise(rng, 6, 0.8, size) - 0.17 * figure)
    )


def draw_planks(rng: Generator) -> np.ndarray:
    (u, v), board_count = make_pixel_coordinates(FINE_TEXTURE_SIZE), int(rng.choice([12, 16, 24, 32]))
    board_index = (u * board_count).astype(int)
    board_position = 2 * (v + rng.random(board_count)[board_index])
    segment_index = board_index, board_position.astype(int) % 2
    row_offsets = rng.integers(FINE_TEXTURE_SIZE, size=(board_count, 2))[segment_index]
    rows = (np.arange(FINE_TEXTURE_SIZE)[:, None] + row_offsets) % FINE_TEXTURE_SIZE
    boards = np.take_along_axis(draw_wood(rng, FINE_TEXTURE_SIZE), rows, 0)
    boards *= rng.normal(0.95, rng.uniform(0.025, 0.07), (board_count, 2))[segment_index]
    boards *= 1 - rng.uniform(0.1, 0.35) * np.maximum(
        make_joint_mask(u * board_count, board_count / 400), make_joint_mask(board_position, 0.004)
    )
    return np.asarray(boards.T if rng.random() < 0.5 else boards)


def draw_parquet(rng: Generator) -> np.ndarray:
    u, v = make_pixel_coordinates(FINE_TEXTURE_SIZE)
    strip, block = (u * 32).astype(int), (v * 8).astype(int)
    strips = draw_wood(rng, FINE_TEXTURE_SIZE) * rng.uniform(0.85, 1.05, (32, 8))[strip, block]
    strips *= 1 - 0.2 * np.maximum(make_joint_mask(u * 32, 0.07), make_joint_mask(v * 8, 0.018))
    return np.where((strip // 4 + block) % 2, strips, strips.T)


def _draw_tile_grid(
    rng: Generator,
    counts: tuple[int, int],
    brightness_std: float,
    joint_brightness: float,
    row_shift: float = 0,
    joint_width: float = 0.003,
) -> np.ndarray:
    """Draw `counts` (columns, rows) of tiles. Each row is offset by `row_shift` tiles."""
    (u, v), (column_count, row_count) = make_pixel_coordinates(), counts
    row = (v * row_count).astype(int)
    column_position = u * column_count + row_shift * row
    faces = rng.normal(0.85, brightness_std, counts)[column_position.astype(int) % column_count, row]
    faces += min(brightness_std, 0.04) * (0.7 * generate_noise(rng, 10) + 0.4 * generate_noise(rng, 90))
    grout = np.maximum(
        make_joint_mask(column_position, column_count * joint_width),
        make_joint_mask(v * row_count, row_count * joint_width),
    )
    return np.asarray(faces + grout * (joint_brightness - faces))


def draw_tiles(rng: Generator) -> np.ndarray:
    return _draw_tile_grid(rng, (4, 4), rng.uniform(0.004, 0.04), float(rng.choice([0.5, 0.65, 0.72, 0.98])))


def draw_chequers(rng: Generator) -> np.ndarray:
    u, v = make_pixel_coordinates()
    return np.asarray(draw_tiles(rng) * np.where((u // 0.25 + v // 0.25) % 2, 1, rng.uniform(0.25, 0.8)))


def draw_mosaic(rng: Generator) -> np.ndarray:
    return _draw_tile_grid(rng, (16, 16), rng.uniform(0.02, 0.15), rng.uniform(0.6, 0.9))


def draw_bricks(rng: Generator) -> np.ndarray:
    return _draw_tile_grid(rng, (4, 12), rng.uniform(0.04, 0.09), float(rng.choice([0.6, 0.98])), 0.5, 0.005)


def draw_blocks(rng: Generator) -> np.ndarray:
    """Draw glazed tiles or painted concrete blocks in a running bond."""
    return _draw_tile_grid(rng, (4, 8), 0.006, rng.uniform(0.62, 0.78), 0.5)


def draw_vinyl(rng: Generator) -> np.ndarray:
    return _draw_tile_grid(rng, (4, 4), rng.uniform(0.008, 0.03), 0.78) + 0.025 * generate_noise(rng, 100)


def draw_ceiling_panels(rng: Generator) -> np.ndarray:
    return _draw_tile_grid(
        rng, (4, int(rng.choice([2, 4]))), 0.012, float(rng.choice([0.62, 0.72, 0.98])), 0, 0.005
    )


def draw_concrete(rng: Generator) -> np.ndarray:
    stains = apply_ramp(generate_noise(rng, 3) - 1.2, 1.5)
    return 0.85 + 0.025 * generate_noise(rng, 3) + 0.018 * generate_noise(rng, 70) - 0.08 * stains


def draw_granite(rng: Generator) -> np.ndarray:
    grains = np.tanh(1.5 * generate_noise(rng, rng.uniform(30, 90)))
    return np.asarray(
        0.72 + rng.uniform(0.05, 0.2) * grains + rng.uniform(0.01, 0.07) * generate_noise(rng, 8)
    )


def draw_marble(rng: Generator) -> np.ndarray:
    veins = np.exp(-7 * np.abs(generate_noise(rng, 1.5, 3))) * apply_ramp(generate_noise(rng, 2), 3)
    return np.asarray(0.9 - 0.22 * veins + rng.uniform(0.015, 0.045) * generate_noise(rng, 6))


def draw_brushed(rng: Generator) -> np.ndarray:
    return 0.9 + 0.01 * generate_noise(rng, 2, 120) + 0.04 * generate_noise(rng, 2, 0.2, falloff=1)


def draw_leather(rng: Generator) -> np.ndarray:
    return 0.85 + 0.035 * generate_noise(rng, 4) - 0.03 * np.abs(generate_noise(rng, 50))


def draw_foliage(rng: Generator) -> np.ndarray:
    return 0.3 + 0.5 * apply_ramp(generate_noise(rng, 12, falloff=1), 0.6) + 0.08 * generate_noise(rng, 30)


def draw_wicker(rng: Generator) -> np.ndarray:
    u, v = make_pixel_coordinates()
    strands = np.abs(np.sin(16 * np.pi * v)) * np.abs(np.sin(np.pi * (4 * u + 0.5 * (16 * v // 1))))
    return np.asarray(0.4 + 0.55 * np.sqrt(strands) + 0.04 * generate_noise(rng, 4, 40))


def draw_slats(rng: Generator) -> np.ndarray:
    """Draw eight horizontal slats, each shaded by the one above."""
    position = (8 * make_pixel_coordinates()[1] + 0.5) % 1
    return np.asarray(
        1 - rng.uniform(0.25, 0.55) * (1 - position) ** 2 - 0.01 * generate_noise(rng, 1, 8) ** 2
    )


def draw_streaks(rng: Generator) -> np.ndarray:
    """Draw fine vertical streaks, such as hair."""
    return 0.7 + 0.1 * generate_noise(rng, 40, 1.5) + 0.06 * generate_noise(rng, 5, 1)


# The keys are the `image` names in finishes.yaml, and they seed the textures.
PATTERNS: dict[str, Callable[[Generator], np.ndarray]] = {
    "plaster": draw_plaster,
    "wood": draw_wood,
    "planks": draw_planks,
    "parquet": draw_parquet,
    "tiles": draw_tiles,
    "chequers": draw_chequers,
    "mosaic": draw_mosaic,
    "bricks": draw_bricks,
    "blocks": draw_blocks,
    "vinyl": draw_vinyl,
    "ceiling_panels": draw_ceiling_panels,
    "concrete": draw_concrete,
    "granite": draw_granite,
    "marble": draw_marble,
    "brushed": draw_brushed,
    "leather": draw_leather,
    "foliage": draw_foliage,
    "wicker": draw_wicker,
    "slats": draw_slats,
    "streaks": draw_streaks,
}
