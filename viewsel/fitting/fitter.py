"""The `RoomFitter` of a prior."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from viewsel.classes import STRUCTURE_CLASSES, get_class_labels
from viewsel.fitting.survey import Survey, TaskMapper, survey_rooms
from viewsel.fitting.type_shares import (
    compute_type_classes,
    estimate_type_shares,
    get_visibility,
    retain_classes,
)
from viewsel.hashing import compute_code_digest, compute_digest
from viewsel.prior.marginals import AXES
from viewsel.prior.statistics import Prior
from viewsel.prior.summary import MIN_VISIBLE_FRACTION
from viewsel.scenes.room_fit import RoomEstimate, RoomGenerator
from viewsel.storage.node_cache import open_node_cache

_HALF_WEIGHT_FRAME_COUNT = 5  # with this many frames, the size and the factors move half of the way
_SIZE_RANGE, _FACTOR_RANGE = (0.85, 1.6), (0.5, 2.5)
_FAR_QUANTILES = np.array([0.7, 0.8, 0.9])  # of depth, which the walls of a room limit
_VISIBILITY_NOISE = 0.04  # added to both sides of a ratio, so that the survey's rare classes stay near 1
_FACTOR_EXPONENT = 0.7
_MIN_REDUCED_ROOM_FRACTION = 0.25  # no factor takes a class below this fraction of the rooms


@dataclass(frozen=True)
class PriorFitter:
    prior: Prior
    map_tasks: TaskMapper = map

    @property
    def digest(self) -> str:
        return self.prior.digest

    def estimate_rooms(self, generator: RoomGenerator) -> RoomEstimate:
        prior, survey = self.prior, self._load_or_run_survey(generator)
        if not (survey.class_fractions.any() and prior.marginals[survey.class_indices].any()):
            return RoomEstimate(dict(generator.type_shares), 1, {})  # the search reports the cause
        fitted_shares = shares = np.array(list(generator.type_shares.values()))
        type_classes = compute_type_classes(survey)
        if not generator.has_fixed_shares:
            with threadpool_limits(1, "blas"):  # for these small matrices, threads only add busy-waiting
                fitted_shares = estimate_type_shares(survey, prior, shares)
            shares = retain_classes(fitted_shares, shares, type_classes)
        weights = survey.compute_view_weights(fitted_shares)
        confidence = prior.frame_count / (prior.frame_count + _HALF_WEIGHT_FRAME_COUNT)
        factors = np.ones(len(prior.classes) + 1)  # by label
        factors[survey.class_indices + 1] = np.clip(
            _estimate_visibility_ratios(survey, prior, weights) ** (_FACTOR_EXPONENT * confidence),
            np.clip(
                _MIN_REDUCED_ROOM_FRACTION / np.maximum(shares @ type_classes, 1e-9), _FACTOR_RANGE[0], 1
            ),
            _FACTOR_RANGE[1],
        )
        factors[get_class_labels([*STRUCTURE_CLASSES, prior.background], prior.classes)] = 1
        return RoomEstimate(
            dict(zip(generator.type_shares, shares.tolist(), strict=True)),
            float(np.clip(_estimate_depth_ratio(survey, prior, weights) ** confidence, *_SIZE_RANGE)),
            dict(zip(survey.object_names.tolist(), factors[survey.object_labels].tolist(), strict=True)),
        )

    def _load_or_run_survey(self, generator: RoomGenerator) -> Survey:
        # `get_cached_arrays` could deadlock here, because the meshes of the survey take its locks too.
        cache = open_node_cache()
        key = compute_digest(generator.digest, self.digest, compute_code_digest(survey_rooms.__module__))
        if not (arrays := cache.load(key)):
            cache.save(key, arrays := vars(survey_rooms(generator, self.prior, self.map_tasks)))
        return Survey(**arrays)


def _estimate_visibility_ratios(survey: Survey, prior: Prior, weights: np.ndarray) -> np.ndarray:
    """Return (K,) how much more often the examples show each class than the views with (V,) `weights` do."""
    rendered = weights @ (survey.class_fractions >= MIN_VISIBLE_FRACTION)
    return (get_visibility(survey, prior) + _VISIBILITY_NOISE) / (rendered + _VISIBILITY_NOISE)


def _estimate_depth_ratio(survey: Survey, prior: Prior, weights: np.ndarray) -> float:
    """Return the examples' far depths divided by those of the views with (V,) `weights`; 1 without depth."""
    real = prior.marginals[survey.class_indices, AXES["z"]].sum(axis=0)
    if not real.any():
        return 1
    real_depths, rendered_depths = (
        np.interp(_FAR_QUANTILES, np.r_[0, histogram.cumsum()] / histogram.sum(), np.arange(len(real) + 1))
        for histogram in (real, weights @ survey.depth_fractions.sum(axis=1))
    )
    return float(np.mean(real_depths / rendered_depths))
