"""Sampling of a model, a size and colours for each piece of a room."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from random import Random
from typing import NamedTuple

import numpy as np

from viewsel.scenes.builtin.shapes import VARIANT_COUNT, load_shape
from viewsel.scenes.builtin.specs import (
    PieceSpec,
    Size,
    load_data_file,
    load_piece_specs,
    sample_palette_colour,
)
from viewsel.scenes.materials import Appearance, Colour, Surface
from viewsel.scenes.phrases import tokenize_name
from viewsel.scenes.procedural_materials.choice import create_finish_material
from viewsel.scenes.storey import Model
from viewsel.scenes.sweethome3d.catalogue import CatalogueEntry

# Relative and absolute tolerance of a catalogue model's size against a piece's size range.
_SIZE_TOLERANCE, _SIZE_TOLERANCE_M = 0.22, 0.08
# File size is a proxy for triangle count, so that sampling reads no mesh. One model may use a fraction of the
# room's remaining budget. These values give about 120,000 triangles per room.
_ROOM_BUDGET_BYTES, _MIN_MODEL_BUDGET_BYTES, _MODEL_BUDGET_FRACTION = 7_000_000, 60_000, 0.3

type CatalogueMatches = Mapping[str, Sequence[CatalogueEntry]]  # keyed by piece name


class AssetVariant(NamedTuple):
    """The model, size and colours sampled for one piece."""

    name: str
    size: Size
    lift_m: float  # height of the underside above the floor
    colours: tuple[Colour, ...]
    load_geometry: Callable[[], tuple[Model, np.ndarray]]  # the model and its transform into the unit cube
    load_appearance: Callable[[], Appearance]
    size_bytes: int = 0


def create_appearance(surface: Surface, palettes: Sequence[str], colours: Sequence[Colour]) -> Appearance:
    """Return an appearance with one material for each pair of `palettes` and `colours`."""
    finishes = (name.rpartition("/")[2] for name in palettes)
    return Appearance(surface, tuple(map(create_finish_material, finishes, colours, strict=False)))


def match_assets(entries: Sequence[CatalogueEntry]) -> CatalogueMatches:
    """Return, for each piece, the `entries` that have one of its catalogue names and a similar size."""
    entries_by_name = defaultdict(list)
    for entry in entries:
        entries_by_name[tokenize_name(entry.name)].append(entry)
    matches = {}
    for name, piece in load_piece_specs().items():
        candidates = [
            entry
            for catalogue_name in piece.catalogue
            for entry in entries_by_name[tokenize_name(catalogue_name)]
        ]
        if compatible := [entry for entry in candidates if _is_compatible(entry, piece)]:
            matches[name] = compatible
    return matches


def get_size_range(piece: PieceSpec) -> tuple[Size, Size]:
    """Return the minimum and maximum size of `piece`: `piece.size`, or else those of its shapes."""
    if piece.size:
        return piece.size
    sizes = np.array([load_shape(name, 0).size for name in piece.shapes])
    limits = np.array([sizes.min(axis=0) * piece.scale[0], sizes.max(axis=0) * piece.scale[1]])
    limits[:, 0] = piece.width or limits[:, 0]
    return tuple(limits[0]), tuple(limits[1])


def _is_compatible(entry: CatalogueEntry, piece: PieceSpec) -> bool:
    low, high = np.array(get_size_range(piece))
    tolerance, tolerance_m = _SIZE_TOLERANCE * (1 + piece.stretch), _SIZE_TOLERANCE_M
    low, high = (
        np.minimum(low * (1 - tolerance), low - tolerance_m),
        np.maximum(high * (1 + tolerance), high + tolerance_m),
    )
    is_elevated = piece.lift[1] > 0 or piece.overhead
    return bool(((low <= entry.size_m) & (entry.size_m <= high)).all()) and is_elevated == (
        entry.elevation_m > 0.2
    )


class AssetSampler:
    """Samples the asset variants of one room, and reuses them for pieces with `matching` set."""

    def __init__(self, rng: Random, catalogue: CatalogueMatches) -> None:
        self._rng, self._catalogue = rng, catalogue
        self._reuse_probabilities: dict[str, float] = load_data_file("pieces")["shared_palettes"]
        self._shared_colours = {name: sample_palette_colour(name, rng) for name in self._reuse_probabilities}
        self._style = rng.randrange(VARIANT_COUNT)
        self._matching_variants: dict[str, AssetVariant] = {}
        self._remaining_bytes = _ROOM_BUDGET_BYTES

    def sample_colour(self, palette_name: str) -> Colour:
        """Return the room's colour for a shared palette, with its probability, or else a new colour."""
        name = palette_name.partition("/")[0]
        if name in self._shared_colours and self._rng.random() < self._reuse_probabilities[name]:
            return self._shared_colours[name]
        return sample_palette_colour(name, self._rng)

    def sample_variant(self, piece: PieceSpec, copy_count: int) -> AssetVariant:
        """Sample a variant of `piece`, of which the current step places `copy_count` copies."""
        if piece.name in self._matching_variants:
            return self._matching_variants[piece.name]
        rng = self._rng
        variant = self._style if piece.styled else int(rng.random() * VARIANT_COUNT)
        shape = load_shape(rng.choice(piece.shapes), variant)
        size, lift_m = self._sample_size(piece, shape.size), rng.uniform(*piece.lift)
        colours = tuple(map(self.sample_colour, piece.colours))
        if entry := self._sample_catalogue_entry(piece, copy_count):
            scale = rng.uniform(0.96, 1.04)
            if not piece.stretch:
                size = (entry.size_m[0] * scale, entry.size_m[1] * scale, entry.size_m[2] * scale)
            return AssetVariant(
                entry.name,
                size,
                lift_m,
                colours[:1],
                entry.load_geometry,
                entry.load_appearance,
                entry.size_bytes,
            )
        load_appearance = partial(create_appearance, shape.surface, piece.colours, colours)
        return AssetVariant(piece.name, size, lift_m, colours, lambda: shape[:2], load_appearance)

    def _sample_size(self, piece: PieceSpec, shape_size: Size) -> Size:
        """Return a size in `piece.size`, or else `shape_size` times a factor in `piece.scale`."""
        rng = self._rng
        if not piece.size:
            (width, depth, height), scale = shape_size, rng.uniform(*piece.scale)
            width = rng.uniform(*piece.width) if piece.width else width * scale
            return width, depth * scale, height * scale * (0.95 + 0.1 * rng.random())
        common_factor = rng.random()  # makes width, depth and height partly correlated
        width, depth, height = (
            low + (high - low) * (common_factor + rng.random()) / 2
            for low, high in zip(*piece.size, strict=True)
        )
        is_square = all(size[0] == size[1] for size in piece.size)
        return width, width if is_square else depth, height

    def _sample_catalogue_entry(self, piece: PieceSpec, copy_count: int) -> CatalogueEntry | None:
        """Return a catalogue model within the room's budget, or None to select a built-in shape."""
        if piece.name not in self._catalogue:
            return None
        max_bytes = max(
            self._remaining_bytes * _MODEL_BUDGET_FRACTION / (copy_count if piece.matching else 1),
            _MIN_MODEL_BUDGET_BYTES,
        )
        entries = [entry for entry in self._catalogue[piece.name] if entry.size_bytes <= max_bytes]
        # Without None, a single matching model would appear in every room.
        return self._rng.choice([*entries, None])

    def record_placement(self, piece: PieceSpec, asset: AssetVariant) -> None:
        """Subtract `asset` from the room's budget, and store it for reuse if `piece.matching` is set."""
        self._remaining_bytes -= asset.size_bytes
        if piece.matching:
            self._matching_variants[piece.name] = asset
