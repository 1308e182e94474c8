"""The search of one room: score all cameras on a small, simplified render, then the best on an exact one."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Protocol, runtime_checkable

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from viewsel.camera import ImageSide
from viewsel.candidates.parts import Proposals, Proposer, SearchTarget
from viewsel.candidates.shots import CandidateRenders
from viewsel.candidates.validity import RejectionMasks, Validity
from viewsel.errors import UserError
from viewsel.hashing import create_rng
from viewsel.prior.marginals import compute_coarse_weights, compute_marginals
from viewsel.prior.summary import MIN_VISIBLE_FRACTION
from viewsel.ranks import rank_within_groups
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.render.raster import rasterise_views
from viewsel.scenes.storey import Room
from viewsel.settings import settings

_PIXELS_PER_BATCH = 100_000  # small enough to stay in the CPU cache until the batch is scored
_STEPS_PER_ROUND = 16
_MIN_RETRY_COUNT = 128  # minimum number of poses sampled at once when under 10% are valid


@runtime_checkable
class Scorer(Protocol):
    def score(self, shots: CandidateRenders) -> np.ndarray:
        """Return (B,) scores, or (B, C) scores that are summed over the classes. NaN rejects a view.

        It is called at more than one image size, and the scores must be comparable between sizes.
        """


@dataclass(frozen=True)
class Candidates:
    """N scored cameras. After coarse scoring, the last three fields have no columns."""

    cam_to_world: np.ndarray  # (N, 4, 4) in world axes
    groups: np.ndarray  # (N,)
    score: np.ndarray  # (N,)
    class_scores: np.ndarray  # (N, C); zeros if the scorer returns one score per view
    class_shares: np.ndarray  # (N, C) pixel fractions
    marginals: np.ndarray  # (N, C, MARGINAL_BINS) fractions of the image
    objects: np.ndarray  # (N, instances + 1) bool by instance id: the visible objects

    def __len__(self) -> int:
        return len(self.cam_to_world)

    def take_rows(self, rows: np.ndarray | slice) -> Candidates:
        return Candidates(*(getattr(self, field.name)[rows] for field in fields(self)))

    def take_best(self, count: int, per_group: int | None) -> Candidates:
        """Return up to `count` candidates, with at most `per_group` from each group.

        They are ordered by rank within their group, then by descending score.
        """
        ranks = rank_within_groups(self.groups, -self.score)
        order = np.lexsort((-self.score, ranks))
        return self.take_rows(order[ranks[order] < (per_group or count)][:count])

    @staticmethod
    def from_batches(batches: Sequence[Candidates]) -> Candidates:
        if not batches:
            return Candidates(np.empty((0, 4, 4)), *(np.empty(0, int) for _ in fields(Candidates)[1:]))
        return Candidates(
            *(
                np.concatenate([getattr(batch, field.name) for batch in batches])
                for field in fields(Candidates)
            )
        )


@settings
class Budget:
    cameras: PositiveInt = 1500  # valid cameras to score in each room
    keep: PositiveInt = 20
    keep_per_group: PositiveInt | None = None
    attempts_per_camera: PositiveInt = 10
    draft_width: ImageSide = 40
    draft_tolerance_px: NonNegativeFloat = 1.5
    rescore_factor: PositiveInt = 4  # keep * rescore_factor cameras are scored exactly
    refine_rounds: NonNegativeInt = 0
    exact_width: ImageSide = 160


@settings
class Search:
    """The part of a method that runs on the workers. It is part of the shards' cache key."""

    proposer: Proposer
    scorer: Scorer
    validity: Validity
    budget: Budget


class RoomSearch:
    """The search of one room, with counters of attempted, rendered and rejected cameras."""

    def __init__(
        self,
        search: Search,
        target: SearchTarget,
        world: PreparedStorey,
        room: Room,
        scene_id: str,
        seed: int,
    ) -> None:
        self._search, self._target, self._world, self._room = search, target, world, room
        self._validity = search.validity.adapt_to_height(target.holds.low_height_m)
        self._rng = create_rng(seed, scene_id, room.id, "propose")
        self.attempt_count = 0
        self.render_count = 0
        self.rejection_counts: Counter[str] = Counter()

    def score_coarse(self) -> Candidates:
        """Return up to `budget.cameras` valid cameras with coarse scores."""
        budget = self._search.budget
        sampler = self._search.proposer.sampler(self._world, self._room, self._target, self._rng)
        max_attempts = budget.cameras * budget.attempts_per_camera
        batches: list[Candidates] = []
        missing_count = budget.cameras
        while missing_count > 0 and self.attempt_count < max_attempts:
            low_acceptance = budget.cameras - missing_count < self.attempt_count / 10
            proposals = Proposals.from_sample(
                sampler(
                    min(
                        max(missing_count, _MIN_RETRY_COUNT * low_acceptance),
                        max_attempts - self.attempt_count,
                    )
                )
            )
            if not len(proposals):
                break
            batches += self._evaluate_proposals(proposals)
            missing_count = budget.cameras - sum(map(len, batches))
        return Candidates.from_batches(batches).take_rows(slice(budget.cameras))

    def rescore_best(self, coarse: Candidates) -> Candidates:
        """Return the best `budget.keep` of the `coarse` candidates, with exact scores."""
        budget = self._search.budget
        per_group = budget.keep_per_group and budget.keep_per_group * budget.rescore_factor
        best = coarse.take_best(budget.keep * budget.rescore_factor, per_group)
        if budget.refine_rounds:
            best = self._refine_poses(best.take_rows(slice(budget.keep)))
        exact = self._score_proposals(Proposals(best.cam_to_world, best.groups), exact=True)
        return Candidates.from_batches(exact).take_best(budget.keep, budget.keep_per_group)

    def _refine_poses(self, best: Candidates) -> Candidates:
        """Improve each camera's score by hill climbing, with random steps of decreasing size."""
        best = dataclasses.replace(best, groups=np.arange(len(best)))
        for step_scale in np.geomspace(1, 0.12, self._search.budget.refine_rounds) if len(best) else ():
            starts = best.take_rows(np.repeat(np.arange(len(best)), _STEPS_PER_ROUND))
            perturbed = self._target.holds.perturb_poses(starts.cam_to_world, step_scale, self._rng)
            best = Candidates.from_batches(
                [best, *self._evaluate_proposals(Proposals(perturbed, starts.groups))]
            ).take_best(len(best), 1)
        return best

    def _evaluate_proposals(self, proposals: Proposals) -> list[Candidates]:
        """Return batches of the valid `proposals`, with coarse scores."""
        self.attempt_count += len(proposals)
        rejections = self._validity.find_invalid_positions(
            proposals.cam_to_world[:, :3, 3], self._room, self._world.packed
        )
        proposals = proposals.take_rows(self._apply_rejections(rejections))
        self.render_count += len(proposals)
        return self._score_proposals(proposals, exact=False)

    def _score_proposals(self, proposals: Proposals, exact: bool) -> list[Candidates]:
        """Render and score `proposals` in batches, and return those whose views are valid."""
        budget, prior = self._search.budget, self._target.prior
        camera = prior.camera.scale_to_size(budget.exact_width if exact else budget.draft_width)
        pixel_weights = (
            compute_coarse_weights(prior.labelled_area, camera.width, camera.height) if exact else None
        )
        batch_size = max(1, _PIXELS_PER_BATCH // (camera.width * camera.height))
        scored = []
        for start in range(0, len(proposals), batch_size):
            batch = proposals.take_rows(slice(start, start + batch_size))
            views = rasterise_views(
                self._world.packed, batch.cam_to_world, camera, 0 if exact else budget.draft_tolerance_px
            )
            candidates = self._build_candidates(
                CandidateRenders(views, batch, camera, self._world, self._room, self._target), pixel_weights
            )
            rejections = self._validity.find_invalid_views(views, self._room) | {
                "scorer": np.isnan(candidates.score)
            }
            scored.append(candidates.take_rows(self._apply_rejections(rejections)))
        return scored

    def _build_candidates(self, shots: CandidateRenders, pixel_weights: np.ndarray | None) -> Candidates:
        """Score `shots`. With `pixel_weights`, also compute class fractions, histograms and objects."""
        scores, views = np.asarray(self._search.scorer.score(shots), np.float64), shots.views
        shape = len(shots.proposals), len(self._world.classes)
        if scores.shape not in (shape, shape[:1]) or np.isinf(scores).any():
            raise UserError(
                f"method.scorer returned invalid scores of shape {scores.shape}; "
                f"expected finite values or NaN of shape {shape} or {shape[:1]}"
            )
        total, class_scores = (scores, np.zeros(shape)) if scores.ndim == 1 else (scores.sum(axis=1), scores)
        class_fractions = histograms = objects = np.empty((shape[0], 0))
        if pixel_weights is not None:
            class_fractions, histograms = (
                shots.class_shares,
                compute_marginals(
                    views.instance,
                    views.depth_m,
                    self._world.labels,
                    pixel_weights,
                    shape[1],
                    self._target.prior.max_depth_m,
                ),
            )
            objects = (
                shots.instance_pixels >= MIN_VISIBLE_FRACTION * pixel_weights.size
            ) & self._world.is_object
        return Candidates(
            shots.proposals.cam_to_world,
            shots.proposals.groups,
            total,
            class_scores,
            class_fractions,
            histograms,
            objects,
        )

    def _apply_rejections(self, rejections: RejectionMasks) -> np.ndarray:
        """Return the (N,) mask of accepted cameras, and count each rejected one under its first reason."""
        passed = np.ones_like(next(iter(rejections.values())))
        for reason, failed in rejections.items():
            self.rejection_counts[reason] += int(np.count_nonzero(passed & failed))
            passed &= ~failed
        return passed
