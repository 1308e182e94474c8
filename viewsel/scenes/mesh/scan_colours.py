"""Captured vertex colours of a labelled PLY file. Label colour codes are ignored: they leak the labels."""

from pathlib import Path

import numpy as np

from viewsel.scenes.files.access import check_size, get_file_identity
from viewsel.scenes.files.looks import try_load_appearance
from viewsel.scenes.files.material_bindings import (
    MaterialBinding,
    count_bytes,
    get_cached,
    quantize_vertex_colours,
    split_binding,
)
from viewsel.scenes.files.ply import get_vertex_colours, parse_ply
from viewsel.scenes.materials import Appearance, Material, Surface
from viewsel.scenes.mesh.scans import get_colour_file, segment_scan_objects

_SCAN_MATERIAL = Material(glow=0.35)  # captured colours already include the room's lighting
# Colours are label codes if a larger fraction of the vertices has its object's most common colour. The
# remaining vertices lie on object borders.
_LABEL_COLOUR_FRACTION = 0.75


def load_scan_appearance(
    path: Path, unit_m: float, use_numeric_names: bool, part_indices: list[int]
) -> Appearance:
    """Return the appearance of the object with `part_indices` in `read_scan_parts`: always a single part."""
    [part_index] = part_indices
    colour_path = get_colour_file(path)

    def read_appearance() -> Appearance:
        if not colour_path.is_file():
            return Appearance(missing=(str(colour_path),))
        key = get_file_identity(path), get_file_identity(colour_path), unit_m, use_numeric_names
        surfaces = get_cached(
            key, lambda: _read_surfaces(path, colour_path, unit_m, use_numeric_names), count_bytes
        )
        return Appearance(surfaces[part_index], (_SCAN_MATERIAL,)) if surfaces else Appearance()

    return try_load_appearance(str(colour_path), read_appearance)


def _read_surfaces(path: Path, colour_path: Path, unit_m: float, use_numeric_names: bool) -> list[Surface]:
    check_size(colour_path, colour_path.stat().st_size)
    ply = parse_ply(path.read_bytes())
    raw_colours = get_vertex_colours(ply if colour_path == path else parse_ply(colour_path.read_bytes()))
    if (
        raw_colours is None
        or len(raw_colours) != len(ply.model.vertices)
        or (colours := quantize_vertex_colours(raw_colours)) is None
    ):
        return []
    bindings = split_binding(
        MaterialBinding(Surface(vertex_colours=colours)),
        ply.model,
        segment_scan_objects(path, ply, unit_m, use_numeric_names)[0],
    )
    object_colours = [
        vertex_colours
        for binding in bindings
        if (vertex_colours := binding.surface.vertex_colours) is not None
    ]
    modal_count = sum(
        np.unique(vertex_colours @ [2**16, 2**8, 1], return_counts=True)[1].max()
        for vertex_colours in object_colours
    )
    return (
        []
        if modal_count > _LABEL_COLOUR_FRACTION * sum(map(len, object_colours))
        else [binding.surface for binding in bindings]
    )
