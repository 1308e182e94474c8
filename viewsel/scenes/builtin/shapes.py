"""Procedural models defined in `shapes*.yaml`. The header of `shapes.yaml` documents the format."""

import functools
import itertools
from collections.abc import Callable, Iterator
from random import Random
from typing import Any, NamedTuple

import numpy as np

from viewsel.hashing import compute_code_digest, compute_digest
from viewsel.scenes.builtin.modelling import cloth, clutter, joinery, people, primitives
from viewsel.scenes.builtin.modelling.mesh import (
    Mesh,
    Variation,
    add_wrinkles,
    create_boxes,
    make_axis_rotation,
    merge_meshes,
)
from viewsel.scenes.builtin.specs import Size, load_data_file, sample_palette_colour
from viewsel.scenes.materials import Surface
from viewsel.scenes.storey import Model
from viewsel.scenes.transforms import make_unit_cube_transform
from viewsel.settings import to_list
from viewsel.storage.array_cache import Arrays
from viewsel.storage.record_cache import get_cached_record

VARIANT_COUNT = 8  # of a shape that has a random part

type _PartSpec = dict[str, Any]

_FIXED_PRIMITIVES: dict[str, Callable[..., Mesh]] = {
    "box": create_boxes,
    "lathe": primitives.build_lathe,
    "loft": primitives.build_loft,
    "pad": primitives.build_pad,
    "panel": primitives.build_panel,
    "slab": primitives.build_slab,
    "tube": primitives.build_tube,
}
_RANDOM_PRIMITIVES: dict[str, Callable[..., Mesh]] = {
    "book_row": clutter.build_book_row,
    "curtain": cloth.build_curtain,
    "drape": cloth.build_drape,
    "fronds": clutter.build_fronds,
    "fronts": joinery.build_fronts,
    "heap": cloth.build_heap,
    "leaves": clutter.build_leaves,
    "notes": clutter.build_notes,
    "packets": clutter.build_packets,
    "person": people.build_person,
    "pile": clutter.build_pile,
}
_RANDOM_MODIFIERS = {"p", "rumple", "folds", "jitter", "dye"}
_MODIFIERS = {"paint", "shade", "fit", "turn", "at", "mirror", "repeat", "spin", *_RANDOM_MODIFIERS}


class Shape(NamedTuple):
    model: Model  # in metres, so that normals are smoothed at their true angles
    to_cube: np.ndarray  # (4, 4) transform of the model into the unit cube
    size: Size
    surface: Surface


@functools.cache
def load_shape(name: str, variant: int = 0) -> Shape:
    """Return the shape `name`. `variant` is below VARIANT_COUNT, and matters only if a part is random."""
    if variant and not _is_random_shape(name):
        return load_shape(name, 0)
    key = compute_digest(name, variant, compute_code_digest(__name__))
    arrays = get_cached_record(key, lambda: _build_arrays(name, variant))
    model = Model(arrays["vertices"], arrays["triangles"], arrays["paint"])
    width, depth, height = np.ptp(model.bounds, axis=0).tolist()
    surface = Surface(model.paint, arrays["uv"], arrays.get("vertex_colours"))
    return Shape(model, make_unit_cube_transform(model.bounds), (width, depth, height), surface)


@functools.cache
def build_shape(name: str) -> Model:
    """Return the first variant of the shape `name`, scaled to the unit cube."""
    model, to_cube, *_ = load_shape(name, 0)
    return Model(model.vertices @ to_cube[:3, :3].T + to_cube[:3, 3], model.triangles, model.paint)


def _build_arrays(name: str, variant: int) -> Arrays:
    """Return the fields of the shape's `Model` and `Surface`, without `vertex_colours` if all are white."""
    mesh = _build_mesh(name, Variation(variant, Random(f"{name} {variant}")))
    used_vertices, triangles = np.unique(mesh.triangles, return_inverse=True)
    arrays = {
        "vertices": mesh.vertices[used_vertices] / 100,
        "triangles": triangles.reshape(-1, 3).astype(np.int32),
        "paint": mesh.paint.astype(np.uint8),
        "uv": mesh.uv.astype(np.float32),
    }
    if (tint := mesh.tint[used_vertices]).min() < 1:
        arrays["vertex_colours"] = np.rint(255 * tint).astype(np.uint8)
    return arrays


def _get_part_specs(name: str) -> list[_PartSpec]:
    return load_data_file("shapes")["shapes"][name]


@functools.cache
def _is_random_shape(name: str) -> bool:
    return any(map(_is_random_part, _get_part_specs(name)))


def _is_random_part(spec: _PartSpec) -> bool:
    included = to_list(spec.get("use", []))
    has_random_key = not spec.keys().isdisjoint({*_RANDOM_PRIMITIVES, *_RANDOM_MODIFIERS})
    return has_random_key or len(included) > 1 or any(map(_is_random_shape, included))


def _build_mesh(name: str, variation: Variation) -> Mesh:
    return merge_meshes([mesh for spec in _get_part_specs(name) for mesh in _expand_part(spec, variation)])


@functools.cache
def _build_fixed_mesh(name: str) -> Mesh:
    return _build_mesh(name, Variation(0, Random(0)))


def _expand_part(spec: _PartSpec, variation: Variation) -> Iterator[Mesh]:
    """Yield the repeated, mirrored and spun copies of a part. Each copy of a random part differs."""
    if variation.rng.random() >= spec.get("p", 1):
        return
    repeats = spec.get("repeat", [])
    offsets = [
        [np.eye(3)["xyz".index(axis)] * step * index for index in range(count)]
        for axis, count, step in itertools.batched(repeats, 3, strict=True)
    ]
    signs = itertools.product(*([1, -1] if axis in spec.get("mirror", "") else [1] for axis in "xyz"))
    linears = [np.diag(sign) for sign in signs]
    if spin_count := spec.get("spin"):
        linears = [make_axis_rotation("z", 360 * index / spin_count) for index in range(spin_count)]
    paints = itertools.cycle(np.atleast_1d(spec.get("paint", 0)))
    fixed_mesh = None if _is_random_part(spec) else _build_part(spec, variation)
    for *steps, linear in itertools.product(*offsets, linears):
        mesh = (fixed_mesh or _build_part(spec, variation)).apply_colour(next(paints), spec.get("shade", 1))
        yield mesh.apply_transform(linear, linear @ sum(steps, np.array(spec.get("at", (0, 0, 0)))))


def _build_part(spec: _PartSpec, variation: Variation) -> Mesh:
    """Return one copy of a part, before it is painted and moved."""
    (name, value), *options = ((key, value) for key, value in spec.items() if key not in _MODIFIERS)
    rng = variation.rng
    if name == "use":
        included = variation.select_style(to_list(value))
        mesh = _build_mesh(included, variation) if _is_random_shape(included) else _build_fixed_mesh(included)
    elif name in _RANDOM_PRIMITIVES:
        mesh = _RANDOM_PRIMITIVES[name](variation, value, **dict(options))
    elif name in _FIXED_PRIMITIVES:
        mesh = _FIXED_PRIMITIVES[name](value, **dict(options))
    else:
        mesh = primitives.build_solid(name, value, **dict(options))
    if "fit" in spec:
        mesh = mesh.fit_extent(spec["fit"])
    if "rumple" in spec:
        mesh = add_wrinkles(mesh, spec["rumple"], 0.6 * np.ptp(mesh.vertices, axis=0).max(), rng)
    if "folds" in spec:
        mesh = add_wrinkles(mesh, spec["folds"], (16, 16, 110), rng)
    if "dye" in spec:
        mesh = mesh.apply_colour(tint=sample_palette_colour(spec["dye"], rng))
    turns = [*itertools.batched(spec.get("turn", []), 2, strict=True)]
    for axis, limit_deg in itertools.batched(spec.get("jitter", []), 2, strict=True):
        turns.append((axis, rng.uniform(-limit_deg, limit_deg)))
    for axis, angle_deg in turns:
        rotation = make_axis_rotation(axis, angle_deg)
        centre = (mesh.vertices.min(axis=0) + mesh.vertices.max(axis=0)) / 2
        mesh = mesh.apply_transform(rotation, centre - rotation @ centre)
    return mesh
