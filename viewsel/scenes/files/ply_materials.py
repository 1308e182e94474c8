"""Vertex colours of a PLY file."""

from pathlib import Path

from viewsel.scenes.files.access import get_file_identity
from viewsel.scenes.files.material_bindings import (
    MaterialBinding,
    MaterialSpec,
    get_cached,
    quantize_vertex_colours,
    resolve_materials,
)
from viewsel.scenes.files.ply import get_vertex_colours, parse_ply
from viewsel.scenes.materials import Appearance, Surface


def load_ply_appearance(path: Path) -> Appearance:
    """Return the appearance of the whole model in the file at `path`."""
    surface = get_cached(get_file_identity(path), lambda: _read_surface(path), lambda result: result.nbytes)
    return resolve_materials(MaterialBinding(surface), [MaterialSpec()])


def _read_surface(path: Path) -> Surface:
    colours = get_vertex_colours(parse_ply(path.read_bytes()))
    return Surface(vertex_colours=None if colours is None else quantize_vertex_colours(colours))
