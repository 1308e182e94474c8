"""Room types and pieces of furniture, loaded from `rooms*.yaml` and `pieces*.yaml`."""

import functools
from pathlib import Path
from random import Random
from typing import Annotated, Any, Literal

import yaml
from pydantic import BeforeValidator

from viewsel.scenes.materials import Colour, parse_hex_colour
from viewsel.settings import settings, to_list, to_range

Size = tuple[float, float, float]  # width, depth and height in metres
PlacementRule = Literal[
    "opening", "wall", "corner", "centre", "free", "ceiling", "along", "grid",
    "beside", "front", "around", "over", "opposite", "under",
    "upon", "middle", "back", "fill", "fit", "attach",
]  # fmt: skip


def _expand_groups(names: str | list[str]) -> list[str]:
    """Return the piece names `names`, with the name of each group replaced by its members."""
    groups = load_data_file("pieces")["groups"]
    return [
        member
        for name in to_list(names)
        for member in (_expand_groups(groups[name]) if name in groups else [name])
    ]


@settings
class PlacementStep:
    """One step of furnishing a room. The header of `rooms.yaml` documents the fields."""

    put: Annotated[tuple[str, ...], BeforeValidator(_expand_groups)]
    at: PlacementRule
    of: Annotated[tuple[str, ...], BeforeValidator(_expand_groups)] = ()
    n: Annotated[tuple[int, int], BeforeValidator(to_range)] = (1, 1)
    p: float = 1
    must: bool = False
    gap: tuple[float, float] = (0, 0)
    facing: bool = False
    wide: bool = False
    row: bool = False
    box: tuple[float, float, float, float, float, float] = (0, 1, 0, 1, 0, 1)
    shrink: float = 0
    anchor: tuple[float, float, float] = (0.5, 0, 0)
    density: float = 1
    paired: bool = False
    margin: float = 1


@settings
class PieceSpec:
    """One type of furniture or object. The header of `pieces.yaml` documents the fields."""

    name: str
    class_name: str
    shapes: tuple[str, ...] = ()
    colours: tuple[str, ...] = ()  # each is "palette" or "palette/finish"
    size: tuple[Size, Size] | None = None
    width: tuple[float, float] | None = None
    scale: tuple[float, float] = (0.88, 1.12)
    lift: tuple[float, float] = (0, 0)
    overhead: bool = False
    underlay: bool = False
    passage: bool = False
    clear: float = 0
    matching: bool = False
    styled: bool = False
    askew: float = 0
    holds: Literal["top", "soft", "shelves"] | None = None
    catalogue: tuple[str, ...] = ()
    stretch: bool = False
    brings: tuple[PlacementStep, ...] = ()


@settings
class RoomType:
    """One type of room. The header of `rooms.yaml` documents the fields."""

    share: float
    size: tuple[tuple[float, float], tuple[float, float]]
    l_shaped: float
    floor: str
    steps: tuple[PlacementStep, ...]
    neighbours: tuple[str, ...]
    walls: str = "wall"
    dado: str = "trim"
    dado_probability: float = 0.08
    ceiling: str = "trim/ceiling"
    height: tuple[float, float] = (2.4, 2.9)


@functools.cache
def load_data_file(name: str) -> dict[str, Any]:
    """Return the tables of the files `<name>*.yaml`, merging tables of the same name."""
    tables: dict[str, Any] = {}
    for path in sorted(Path(__file__).parent.glob(f"{name}*.yaml")):
        for key, table in yaml.load(path.read_bytes(), yaml.CSafeLoader).items():
            tables.setdefault(key, {}).update(table)
    return tables


@functools.cache
def load_room_types() -> dict[str, RoomType]:
    return {name: RoomType(**fields) for name, fields in load_data_file("rooms")["rooms"].items()}


@functools.cache
def load_piece_specs() -> dict[str, PieceSpec]:
    table = load_data_file("pieces")["pieces"]

    def resolve_fields(name: str) -> dict[str, Any]:
        fields = dict(table[name])
        base = resolve_fields(fields.pop("like")) if "like" in fields else {"class": name, "shapes": [name]}
        return base | fields

    def parse_piece(name: str) -> PieceSpec:
        fields = resolve_fields(name)
        return PieceSpec(name, fields.pop("class"), **fields)

    return {name: parse_piece(name) for name in table}


@functools.cache
def load_palette(name: str) -> tuple[Colour, ...]:
    """Return the colours of the palette `name`, ignoring a `/finish` suffix."""
    return tuple(map(parse_hex_colour, load_data_file("pieces")["palettes"][name.partition("/")[0]].split()))


def sample_palette_colour(palette_name: str, rng: Random) -> Colour:
    """Return a random colour of the palette, darkened by up to 12%."""
    (red, green, blue), brightness = rng.choice(load_palette(palette_name)), 0.88 + 0.12 * rng.random()
    return red * brightness, green * brightness, blue * brightness
