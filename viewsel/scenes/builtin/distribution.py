"""The distribution of the built-in rooms, which a run stores in order to generate them again."""

import bisect
import itertools
import statistics
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import field
from random import Random
from typing import Annotated

from pydantic import Field, NonNegativeFloat

from viewsel.hashing import compute_digest
from viewsel.scenes.builtin.specs import load_piece_specs
from viewsel.scenes.room_fit import RoomEstimate
from viewsel.settings import settings

# Increase this with every change that gives a room another `Scene.digest`. Version 1 was not recorded.
GENERATOR_VERSION = 2

_BLOCK_SIZE = 50  # consecutive rooms, among which each type has its share to within one room
_PRINTED_TYPE_COUNT, _PRINTED_CLASS_COUNT = 4, 3

type _Factor = Annotated[float, Field(ge=0.1, le=10)]


@settings
class RoomDistribution:
    generator: int = GENERATOR_VERSION
    source: str = ""  # digest of the examples and settings that it was fitted to; empty if it is the default
    type_shares: dict[str, NonNegativeFloat] = field(default_factory=dict)  # empty: those of `rooms.yaml`
    size_scale: _Factor = 1
    class_factors: dict[str, _Factor] = field(default_factory=dict)  # by NYU40 class; the others have 1

    @staticmethod
    def from_estimate(estimate: RoomEstimate, source: str) -> RoomDistribution:
        """Round the values of `estimate`, so that rounding errors of another CPU rarely change a room."""
        factors_by_class = defaultdict(list)
        for name, factor in estimate.object_factors.items():
            if piece := load_piece_specs().get(name):
                factors_by_class[piece.class_name].append(factor)
        factors = {name: round(statistics.geometric_mean(row), 1) for name, row in factors_by_class.items()}
        return RoomDistribution(
            source=source,
            type_shares={name: round(share, 3) for name, share in estimate.type_shares.items()},
            size_scale=round(estimate.size_scale * 20) / 20,
            class_factors={name: factor for name, factor in sorted(factors.items()) if factor != 1},
        )

    def format_summary(self) -> str:
        shares, factors = self.type_shares, self.class_factors
        type_names = sorted(shares, key=lambda name: -shares[name])
        types = [f"{shares[name]:.0%} {name}" for name in type_names[:_PRINTED_TYPE_COUNT]]
        if other_share := sum(shares[name] for name in type_names[_PRINTED_TYPE_COUNT:]):
            types.append(f"{other_share:.0%} other")
        class_names = sorted(factors, key=lambda name: -max(factors[name], 1 / factors[name]))
        classes = [f"{name} x{factors[name]:g}" for name in class_names[:_PRINTED_CLASS_COUNT]]
        return "; ".join(filter(None, [", ".join(types), f"size x{self.size_scale:g}", ", ".join(classes)]))


def choose_room_type(type_shares: Mapping[str, float], seed: int, room_index: int) -> str:
    """Return the type of a room. The sampling is systematic, so that a small run has its rare types too."""
    block_index, position = divmod(room_index, _BLOCK_SIZE)
    rng = Random(compute_digest(seed, block_index, "room types"))
    quantile = (rng.sample(range(_BLOCK_SIZE), _BLOCK_SIZE)[position] + rng.random()) / _BLOCK_SIZE
    names = sorted(type_shares)
    totals = list(itertools.accumulate(type_shares[name] for name in names))
    return names[bisect.bisect(totals, quantile * totals[-1], hi=len(names) - 1)]
