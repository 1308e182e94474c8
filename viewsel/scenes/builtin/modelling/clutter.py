"""Groups of many small things: books, sheets of paper, goods and leaves."""

import numpy as np

from viewsel.scenes.builtin.modelling.mesh import (
    Extent,
    Mesh,
    Variation,
    create_boxes,
    create_mesh,
    make_axis_rotation,
    merge_meshes,
    split_extent,
    triangulate_grid,
)
from viewsel.scenes.builtin.specs import sample_palette_colour


def build_book_row(
    variation: Variation, extent: Extent, gaps: float = 0.1, thickness: float = 3, flat: float = 0.14
) -> Mesh:
    """Return books with their spines towards +y, in runs of similar ones. The fraction `flat` lies flat.

    `gaps` is the probability of an empty span after a run. The books use three colour indices. Those of
    index 0 are tinted with a colour each.
    """
    rng, (x, x1, y0, y1, z0, z1) = variation.rng, extent
    extents, tints = [], []
    while x < x1 - 1:
        run_tint, is_series = sample_palette_colour("spine", rng), rng.random() < 0.2 + flat / 2
        height, front = (z1 - z0) * rng.uniform(0.68, 1), y1 - rng.uniform(0, 0.2) * (y1 - y0)
        is_flat, z = rng.random() < flat and x + 24 < x1, z0
        for _ in range(rng.randint(3, 8)):
            size = thickness * rng.uniform(0.55, 1.45)
            if is_flat and z + size < z1:
                extents.append(
                    (x + rng.uniform(0, 3), x + rng.uniform(20, 24), y0, front - rng.random(), z, z + size)
                )
                z += size
            elif not is_flat and x < x1 - 1:
                top = z0 + height * (1 if is_series else rng.uniform(0.8, 1))
                extents.append((x, min(x + size - 0.25, x1), y0, front - 1.5 * rng.random(), z0, top))
                x += size
            else:
                break
            tints.append(run_tint if is_series else sample_palette_colour("spine", rng))
        x += 24 * is_flat + rng.uniform(4, 22) * (rng.random() < gaps)
    paints = np.array([rng.choice((0, 0, 0, 1, 2)) for _ in extents])
    return create_boxes(extents, paints, np.where(paints[:, None] == 0, tints, 1))


def build_pile(
    variation: Variation, extent: Extent, layers: int = 4, palette: str = "paper", askew: float = 12
) -> Mesh:
    """Return up to `layers` boxes in colours of `palette`, stacked at angles of up to `askew` degrees.

    The top one has the colour index 1, and no tint.
    """
    rng, (low, high) = variation.rng, split_extent(extent)
    layer_count = rng.randint((layers + 1) // 2, layers)
    x, y, thickness = (high - low) / (2, 2, layers)
    meshes = []
    for index in range(layer_count):
        scale, is_top = rng.uniform(0.85, 1), index == layer_count - 1
        box = create_boxes(
            (-x * scale, x * scale, -y * scale, y * scale, index * thickness, (index + 1) * thickness),
            int(is_top),
            1 if is_top else sample_palette_colour(palette, rng),
        )
        offset = np.add(low, (x + askew * rng.uniform(-0.2, 0.2), y + askew * rng.uniform(-0.2, 0.2), 0))
        meshes.append(box.apply_transform(make_axis_rotation("z", rng.uniform(-askew, askew)), offset))
    return merge_meshes(meshes)


def build_notes(
    variation: Variation,
    extent: Extent,
    size: float = 21,
    density: float = 0.7,
    palette: str = "paper",
    paints: int = 2,
) -> Mesh:
    """Return sheets of about `size` in width that face +y, in the fraction `density` of a grid's cells."""
    rng, (x0, x1, y0, y1, z0, z1) = variation.rng, extent
    columns, rows = max(1, int((x1 - x0) / size / 1.1)), max(1, int((z1 - z0) / size / 1.35))
    width, height = (x1 - x0) / columns, (z1 - z0) / rows
    meshes = []
    for cell in rng.sample(range(columns * rows), max(1, round(columns * rows * density))):
        x, z = width * rng.uniform(0.33, 0.47), height * rng.uniform(0.3, 0.48)
        sheet = create_boxes(
            (-x, x, y0, y0 + (y1 - y0) * rng.uniform(0.5, 1), -z, z),
            rng.randrange(paints),
            sample_palette_colour(palette, rng),
        )
        centre = (
            x0 + cell % columns * width + rng.uniform(x, width - x),
            0,
            z0 + cell // columns * height + rng.uniform(z, height - z),
        )
        meshes.append(sheet.apply_transform(make_axis_rotation("y", rng.gauss(0, 3)), centre))
    return merge_meshes(meshes)


def build_packets(variation: Variation, extent: Extent, size: float = 14) -> Mesh:
    """Return runs of equal boxes of about `size` in width, some of them stacked, in three colour indices."""
    rng, (x, x1, y0, y1, z0, z1) = variation.rng, extent
    extents, paints = [], []
    while x < x1 - 2:
        width, paint = min(size * rng.uniform(0.6, 1.5), x1 - x), rng.randrange(3)
        layer_count, front = rng.choice((1, 1, 2, 3)), y1 - rng.uniform(0, 0.2) * (y1 - y0)
        height = (z1 - z0) * rng.uniform(0.55, 1) / layer_count
        for _ in range(min(rng.randint(1, 4), max(1, int((x1 - x) / width)))):
            for layer in range(layer_count):
                extents.append(
                    (x, x + width - 0.7, y0, front, z0 + layer * height, z0 + (layer + 0.98) * height)
                )
                paints.append(paint)
            x += width
        x += rng.uniform(0.5, 3)
    return create_boxes(extents, paints)


def build_leaves(variation: Variation, extent: Extent, count: int = 80, size: float = 10) -> Mesh:
    """Return `count` leaves of about `size` in length, at random angles in the ellipsoid of `extent`."""
    low, high = split_extent(extent)
    rng = np.random.default_rng(variation.rng.getrandbits(32))
    directions, along, across = rng.normal(size=(3, count, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    distances = rng.uniform(0.1, 1, (count, 1)) ** 0.5
    along += directions
    across = np.cross(along, across)
    along *= size / 2 / np.linalg.norm(along, axis=1, keepdims=True)
    across *= size / 3.2 / np.linalg.norm(across, axis=1, keepdims=True)
    centres = (low + high) / 2 + directions * distances * ((high - low) / 2 - size / 3)
    vertices = (centres[:, None] + np.stack([-along, across, along, -across], axis=1)).reshape(-1, 3)
    triangles = (4 * np.arange(count)[:, None] + (0, 1, 2, 0, 2, 3)).reshape(-1, 3)
    shade = (distances * rng.uniform(0.7, 1, (count, 1))).clip(0.45).repeat(4, axis=0)
    return create_mesh(vertices, triangles).apply_colour(tint=shade)


def build_fronds(variation: Variation, extent: Extent, count: int = 20, size: float = 5) -> Mesh:
    """Return `count` long leaves of `size` in width that arch outwards from the bottom of `extent`."""
    rng, t = variation.rng, np.linspace(0, 1, 6)[:, None]
    half_width = size / (extent[1] - extent[0]) * np.sin(np.pi * (0.08 + 0.9 * t)) * (-1, 1)
    meshes = []
    for index in range(count):
        reach, rise = rng.uniform(0.15, 1), rng.uniform(0.6, 1)
        x, z = reach * t**1.4 + 0 * half_width, rise * (t - 0.6 * reach * t**3) + 0 * half_width
        frond = triangulate_grid(np.stack([x, half_width, z], axis=-1), shade=rng.uniform(0.6, 1))
        meshes.append(frond.apply_transform(make_axis_rotation("z", 137.5 * index)))
    return merge_meshes(meshes).fit_extent(extent)
