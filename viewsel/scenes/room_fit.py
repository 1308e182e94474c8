"""The interface between a source that generates rooms and the code that fits them to the examples."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from viewsel.scenes.storey import Storey

FITTED_FIELD = "fitted"  # the field in which a source keeps its fit. A run stores it, but it is no setting.


@dataclass(frozen=True)
class RoomGenerator:
    """A generator of rooms at its default size and class frequencies. It is pickled for the workers."""

    digest: str  # of all code and settings that the rooms of `generate_room` depend on
    type_shares: Mapping[str, float]  # the default fraction of each room type; they sum to 1
    has_fixed_shares: bool  # True if the user chose the types, so that the fit keeps `type_shares`
    generate_room: Callable[[str, int], Storey]  # from a type and a sample index; its first room is measured


@dataclass(frozen=True)
class RoomEstimate:
    """The parameters with which a generator's rooms resemble the examples."""

    type_shares: dict[str, float]
    size_scale: float  # multiplies the side lengths of the floor
    object_factors: dict[str, float]  # by `Instance.name`; each multiplies the expected number of objects


class RoomFitter(Protocol):
    @property
    def digest(self) -> str:
        """A digest of the examples' statistics."""

    def estimate_rooms(self, generator: RoomGenerator) -> RoomEstimate:
        """Compare a sample of the generator's rooms with the examples. The result is deterministic."""
