"""The inputs of proposers and scorers, and the `Proposer` protocol."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from viewsel.errors import UserError
from viewsel.prior.pose_distribution import PoseDistribution
from viewsel.prior.statistics import Prior
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.scenes.storey import Room


@dataclass(frozen=True, eq=False)
class SearchTarget:
    """The statistics that the selected views should match."""

    prior: Prior
    class_weights: np.ndarray  # (C,) the paper's w_c
    holds: PoseDistribution  # camera heights, tilts and rolls


@dataclass(frozen=True, eq=False)
class Proposals:
    """N camera poses. A room's candidates are taken from the groups round-robin, which diversifies them."""

    cam_to_world: np.ndarray  # (N, 4, 4) in world axes
    groups: np.ndarray  # (N,) int

    def __len__(self) -> int:
        return len(self.cam_to_world)

    def take_rows(self, rows: np.ndarray | slice) -> Proposals:
        return Proposals(self.cam_to_world[rows], self.groups[rows])

    @staticmethod
    def from_sample(sample: np.ndarray | Proposals) -> Proposals:
        """Validate a sampler's result. A plain array of poses becomes a single group."""
        proposals = (
            sample
            if isinstance(sample, Proposals)
            else Proposals(np.asarray(sample), np.zeros(len(sample), int))
        )
        if proposals.cam_to_world.shape[1:] != (4, 4) or not np.isfinite(proposals.cam_to_world).all():
            raise UserError(
                f"method.proposer returned invalid poses of shape {proposals.cam_to_world.shape}; "
                "expected finite values of shape (N, 4, 4)"
            )
        return proposals


type Sampler = Callable[[int], np.ndarray | Proposals]
"""Takes a count and returns up to that many (N, 4, 4) camera-to-world poses. Zero poses end the search."""


def create_fixed_sampler(proposals: Proposals) -> Sampler:
    """Return a sampler that yields `proposals` in order until they are exhausted."""
    offset = 0

    def sample_poses(count: int) -> Proposals:
        nonlocal offset
        offset += count
        return proposals.take_rows(slice(offset - count, offset))

    return sample_poses


@runtime_checkable
class Proposer(Protocol):
    def sampler(
        self, world: PreparedStorey, room: Room, target: SearchTarget, rng: np.random.Generator
    ) -> Sampler:
        """Return a sampler of camera poses in `room`. All randomness must come from `rng`."""
