"""Selectors: the part of a method that runs on the driver. Changing the selector reuses the shards."""

from typing import Literal, Protocol, runtime_checkable

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from viewsel.classes import to_class_array
from viewsel.errors import UserError
from viewsel.prior.statistics import Prior
from viewsel.ranks import rank_within_groups
from viewsel.selection.greedy import select_lazy_greedy
from viewsel.selection.pool import CandidatePool, find_similar_views
from viewsel.serialization import register_type
from viewsel.settings import settings


@runtime_checkable
class Selector(Protocol):
    def select(self, pool: CandidatePool, count: int, prior: Prior, rng: np.random.Generator) -> np.ndarray:
        """Return `count` distinct rows of `pool`, which has enough. All randomness must come from `rng`."""


@register_type("best_selector")
@settings
class BestSelector:
    """Selects the highest scores across all rooms."""

    # Select in rounds, each of which offers the next `round_size` candidates of every room.
    round_size: PositiveInt | None = None
    # Metres and degrees. A view within both limits of a better view is ranked last.
    apart: tuple[PositiveFloat, PositiveFloat] | None = None

    def select(self, pool: CandidatePool, count: int, prior: Prior, rng: np.random.Generator) -> np.ndarray:
        rounds = rank_within_groups(pool.room, np.arange(len(pool))) // (self.round_size or len(pool))
        order, suppressed = np.lexsort((-pool.score, rounds)), np.zeros(len(pool), bool)
        if self.apart:
            starts, similar_rows = find_similar_views(pool, *self.apart)
            for row in order:
                suppressed[similar_rows[starts[row] : starts[row + 1]]] |= not suppressed[row]
        return order[np.argsort(suppressed[order], kind="stable")][:count]


@register_type("random_selector")
@settings
class RandomSelector:
    """Selects at random, round-robin over the rooms."""

    def select(self, pool: CandidatePool, count: int, prior: Prior, rng: np.random.Generator) -> np.ndarray:
        return _order_round_robin(pool, pool.room, rng)[:count]


@register_type("class_turn_selector")
@settings
class ClassTurnSelector:
    """Selects at random, round-robin over the classes. A view belongs to the class with its highest score."""

    def select(self, pool: CandidatePool, count: int, prior: Prior, rng: np.random.Generator) -> np.ndarray:
        return _order_round_robin(pool, pool.class_scores.argmax(axis=1), rng)[:count]


def _order_round_robin(pool: CandidatePool, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return all rows, round-robin over `groups`: in random order, or by score if `pool` has one room."""
    tie_breakers, keys = rng.random((2, len(pool)))
    if pool.room[0] == pool.room[-1]:
        tie_breakers = keys = np.argsort(np.lexsort((keys, -pool.score)))
    return np.lexsort((tie_breakers, rank_within_groups(groups, keys)))


@register_type("greedy_selector")
@settings
class GreedySelector:
    """The paper's set selection (Algorithm 1, lines 28 to 46)."""

    heaps: Literal["equal", "frequency"] | dict[str, NonNegativeInt] = "equal"

    def check_settings(self, prior: Prior) -> None:
        """Raise `UserError` if `heaps` names an unknown class. This is called before the search."""
        self.compute_heap_sizes(1, prior)

    def compute_heap_sizes(self, count: int, prior: Prior) -> np.ndarray:
        """Return the (C,) h_c: the number of views that count towards each class's score."""
        equal_size = max(1, round(count / len(prior.classes)))
        if self.heaps == "frequency":
            return np.maximum(1, np.rint(count * prior.frame_fractions / prior.frame_fractions.sum())).astype(
                int
            )
        overrides = {} if isinstance(self.heaps, str) else self.heaps
        return to_class_array(overrides, prior.classes, equal_size, "method.selector.heaps").astype(int)

    def select(self, pool: CandidatePool, count: int, prior: Prior, rng: np.random.Generator) -> np.ndarray:
        if len(pool) and not pool.class_scores.any():
            raise UserError(
                "no candidate has a score for any class; check method.class_weights and method.scorer"
            )
        return select_lazy_greedy(pool.class_scores, count, self.compute_heap_sizes(count, prior))
