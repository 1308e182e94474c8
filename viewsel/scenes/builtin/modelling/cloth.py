"""Cloth with random folds: hanging, draped over furniture, and in heaps."""

import numpy as np

from viewsel.scenes.builtin.modelling.mesh import (
    Extent,
    Mesh,
    Variation,
    sample_noise,
    split_extent,
    triangulate_grid,
)


def build_curtain(variation: Variation, extent: Extent, pitch: float = 15, tied: float = 0) -> Mesh:
    """Return cloth that hangs in folds about `pitch` apart.

    It is gathered towards its low x edge by the fraction `tied` of its width, at 40% of its height.
    """
    rng, width = variation.rng, extent[1] - extent[0]
    fold_count = max(1.5, width / pitch * rng.uniform(0.75, 1.3))
    u, v = np.meshgrid(np.linspace(0, 1, int(6 * fold_count) + 2), np.linspace(0, 1, 9 if tied else 5))
    points = np.stack([u * fold_count, 0 * u, v], axis=-1)
    phase = 2 * np.pi * u * fold_count + 2.6 * sample_noise(points, (4, 1, 3), rng)
    y = np.sin(phase) * (1 - 0.55 * v**2) * (0.75 + 0.3 * sample_noise(points, (3, 1, 2), rng))
    y += 0.4 * (1 - v) * sample_noise(points, (7, 1, 2), rng)
    gather = np.interp(v, (0, 0.375, 0.5, 0.75, 1), (0.85, 1, 0.68, 0.25, 0))
    x = u * (1 - tied * gather) * (1 - rng.uniform(0, 0.08) * (1 - v))
    z = v + 0.008 * (1 - v) * y
    return triangulate_grid(np.stack([x, y, z], axis=-1), shade=0.88 + 0.2 * y).fit_extent(extent)


def build_drape(
    variation: Variation,
    extent: Extent,
    wrinkles: float = 1,
    radius: float = 8,
    back: bool = False,
    oval: bool = False,
) -> Mesh:
    """Return cloth that covers the top of `extent` and hangs down its sides, and its `back` if that is set.

    The top has creases of about `wrinkles` in height and edges of `radius`. `oval` makes it elliptical.
    """
    rng, (low, high) = variation.rng, split_extent(extent)
    half_size, drop = (high - low)[:2] / 2 - radius, high[2] - low[2]
    overhang = np.array([0.5, 1, 1.57]) * radius
    overhang = np.append(overhang, overhang[-1] + np.array([0.5, 1]) * (drop - radius))
    x, y = (
        np.concatenate([-half - overhang[::-1], np.linspace(-half, half, 21), half + overhang])
        for half in half_size
    )
    flat = np.stack(np.meshgrid(x, y if back else y[len(overhang) :]), axis=-1)
    top = flat.clip(-half_size, half_size)
    beyond = flat - top
    if oval:
        top *= np.sqrt(1 - (top / half_size)[..., ::-1] ** 2 / 2)
    distance = np.abs(beyond).max(axis=-1)
    direction = (top / half_size) * (distance > 0)[..., None] if oval else beyond
    direction /= np.linalg.norm(direction, axis=-1, keepdims=True) + 1e-9
    angle = np.minimum(distance / radius, np.pi / 2)
    fall = radius * (1 - np.cos(angle)) + np.maximum(distance - radius * np.pi / 2, 0)
    points = np.dstack([top + direction * radius, fall])
    folds = sample_noise(points, (24, 24, 200), rng) * fall / drop
    warped = points + 14 * sample_noise(points, 90, rng)[..., None]
    creases = 1 - 2 * np.abs(sample_noise(warped, (rng.uniform(45, 130), rng.uniform(45, 130), 90), rng))
    height = wrinkles * rng.uniform(0.4, 1.2) * (creases + 0.7 * sample_noise(points, 100, rng))
    hem = 1 + 0.1 * min(wrinkles, 2) * sample_noise(points, 170, rng)
    xy = (
        (low + high)[:2] / 2
        + top
        + direction * (radius * np.sin(angle) + 2.5 * (folds + fall / drop))[..., None]
    )
    z = np.maximum(high[2] - fall * hem + height, 0)
    shade = 0.95 + 0.2 * folds + 0.08 * min(wrinkles, 2) * creases.clip(-1.5, 1)
    return triangulate_grid(np.dstack([xy, z]), shade=shade)


def build_heap(variation: Variation, extent: Extent) -> Mesh:
    """Return crumpled cloth that lies on the bottom of `extent`."""
    rng = variation.rng
    angle, radius = np.meshgrid(np.arange(26) * 2 * np.pi / 26, np.linspace(0, 1, 10) ** 0.75)
    circle = np.stack([np.cos(angle), np.sin(angle), 0 * angle], axis=-1)
    points = circle * (radius * (1 + 0.3 * sample_noise(circle, 1.6, rng)))[..., None]
    warped = points + 0.2 * sample_noise(points, 1.5, rng)[..., None]
    creases = np.abs(sample_noise(warped, (rng.uniform(0.6, 1), rng.uniform(1.2, 2.5), 1), rng)).clip(0, 1)
    points[..., 2] = np.sqrt(1 - radius**2) * (1 + 0.7 * creases + 0.4 * sample_noise(points, 2, rng)).clip(
        0.2
    )
    return triangulate_grid(points, True, 0.62 + 0.55 * np.sqrt(creases)).fit_extent(extent)
