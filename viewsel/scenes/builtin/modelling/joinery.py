"""Doors and drawers of cabinets, in several styles."""

import itertools

import numpy as np

from viewsel.scenes.builtin.modelling.mesh import Extent, Mesh, Variation, create_boxes, merge_meshes
from viewsel.scenes.builtin.modelling.primitives import build_panel, build_solid, build_tube

_FLAT = ((0, 0.8, 0.75), (0.4, 1, 1))
_SHAKER = ((0, 1, 0.95), (5.5, 1, 1), (5.7, 0.3, 0.55), (7, 0.3, 0.95))
_RAISED = ((0, 0.7, 0.8), (0.6, 1, 1), (5, 1, 1), (6.2, 0.25, 0.55), (9, 0.9, 1))
_BEVELLED = ((0, 0.3, 0.65), (1.6, 1, 1))
# Each style is a profile for `build_panel`, the gap between two fronts, and a type of handle.
_STYLES = (
    (_RAISED, 1.0, "knob"),
    (_FLAT, 0.7, "bar"),
    (_SHAKER, 0.8, "knob"),
    (_BEVELLED, 3.0, "bow"),
    (_RAISED, 3.5, "bow"),
    (_SHAKER, 0.8, "bar"),
    (_BEVELLED, 2.0, "knob"),
    (_FLAT, 0.9, "bow"),
)
_HANDLE_DEPTH = 2.5
_TWO_HANDLE_WIDTH = 58  # a wider drawer has two handles


def build_fronts(
    variation: Variation,
    extent: Extent,
    columns: int = 1,
    rows: int = 1,
    handle: float | None = None,
) -> Mesh:
    """Return a grid of drawers that face +y, or of doors whose handles are at the height fraction `handle`.

    The fronts have the colour index 0, and the handles have 1.
    """
    x0, x1, y0, y1, z0, z1 = extent
    profile, gap, handle_type = variation.select_style(_STYLES)
    width, height = (x1 - x0) / columns, (z1 - z0) / rows
    right, top = width / 2 - gap / 2, height / 2 - gap / 2
    front = merge_meshes(
        [
            create_boxes([-right - 0.5, right + 0.5, y0, y0 + 0.15, -top - 0.5, top + 0.5], tints=0.3),
            build_panel((-right, right, y0, y1, -top, top), profile if height > 19 else _BEVELLED),
        ]
    )
    grip = _build_handle(handle_type, is_vertical=handle is not None).apply_colour(1)
    meshes = []
    for column, row in itertools.product(range(columns), range(rows)):
        centre = np.array([x0 + (column + 0.5) * width, 0, z0 + (row + 0.5) * height])
        if handle is not None:
            offsets = [((right - 3.5) * (-1) ** column, y1, (handle - 0.5) * height)]
        else:
            offsets = [(side * width / 4, y1, 0) for side in ((-1, 1) if width > _TWO_HANDLE_WIDTH else (0,))]
        meshes += [front.apply_transform(offset=centre)]
        meshes += [grip.apply_transform(offset=centre + offset) for offset in offsets]
    return merge_meshes(meshes)


def _build_handle(handle_type: str, is_vertical: bool) -> Mesh:
    """Return a handle that is centred on the origin and protrudes along +y."""
    if handle_type == "knob":
        return build_solid("bead", (-1.8, 1.8, -0.8, _HANDLE_DEPTH, -1.8, 1.8), "y")
    half, inset = (7, 0.1) if handle_type == "bar" else (5, 2)
    path = np.array([(-half, -1, 0), (inset - half, 2, 0), (half - inset, 2, 0), (half, -1, 0)])
    return build_tube(path[:, ::-1] if is_vertical else path, 0.85, sides=4)
