"""The selector of `method=cover`."""

from typing import Annotated

import numpy as np
from pydantic import Field

from viewsel.backbone import DEFAULT_BACKBONE
from viewsel.prior.statistics import Prior
from viewsel.selection.facility_location import select_covering_frames
from viewsel.selection.pool import CandidatePool
from viewsel.serialization import register_type
from viewsel.settings import AbsolutePath, settings


@register_type("cover_selector")
@settings
class CoverSelector:
    """Selects the views whose per-class features cover the examples', or without those, the candidates'."""

    backbone: str = DEFAULT_BACKBONE
    weights: AbsolutePath | None = None
    size: Annotated[int, Field(ge=32, le=1024)] = 112  # longer side of a candidate's image, in pixels

    def select(self, pool: CandidatePool, count: int, prior: Prior, rng: np.random.Generator) -> np.ndarray:
        assert pool.regions is not None
        return select_covering_frames(prior.regions or pool.regions, pool.regions, len(pool), count, rng)
