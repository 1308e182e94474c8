"""The scorers of `match` and of the baselines. The paper's scorer is in `likelihood`."""

from dataclasses import field

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt

from viewsel.candidates.shots import CandidateRenders
from viewsel.classes import get_class_labels
from viewsel.prior.histogram import compute_image_bins
from viewsel.serialization import register_type
from viewsel.settings import Fraction, Range, settings

_BLENDERPROC_RAYS = 10  # along each side of the image


@register_type("no_scorer")
@settings
class NoScorer:
    """Gives every view a score of 0."""

    def score(self, shots: CandidateRenders) -> np.ndarray:
        return np.zeros(len(shots.proposals))


@register_type("variety_scorer")
@settings
class VarietyScorer:
    """Scores each class as weight * sqrt(view fraction * example fraction), which favours many classes."""

    def score(self, shots: CandidateRenders) -> np.ndarray:
        pixel_counts = shots.target.prior.summary.pixel_counts
        return np.sqrt(shots.class_shares * (pixel_counts / pixel_counts.sum())) * shots.target.class_weights


@register_type("close_up_scorer")
@settings
class CloseUpScorer:
    """Scores the pixel fraction of the object whose id is the view's group, under that object's class."""

    def score(self, shots: CandidateRenders) -> np.ndarray:
        rows, instance_ids = np.arange(len(shots.proposals)), shots.proposals.groups
        fractions = shots.instance_pixels[rows, instance_ids] / shots.views.instance[0].size
        scores = np.zeros((len(rows), len(shots.world.classes) + 1))
        scores[rows, shots.world.labels[instance_ids]] = fractions
        return np.where(fractions[:, None] > 0, scores[:, 1:], np.nan)


@register_type("object_scorer")
@settings
class ObjectScorer:
    """Scores the sum of log(pixel count / threshold) over the objects above the threshold."""

    threshold: Fraction = 0.01  # fraction of the image's pixels
    least_objects: NonNegativeInt = 0  # a view with fewer objects above the threshold is rejected
    scn2cam: bool = False  # True: count only the room's objects and use integer division, as scn2cam does

    def score(self, shots: CandidateRenders) -> np.ndarray:
        included = shots.world.is_object.copy()
        if self.scn2cam:
            included &= np.isin(np.arange(len(included)) - 1, shots.room.members)
        pixel_counts, threshold = (
            shots.instance_pixels[:, included],
            max(1, int(self.threshold * shots.views.instance[0].size)),
        )
        ratios, above_threshold = (
            pixel_counts // threshold if self.scn2cam else pixel_counts / threshold,
            pixel_counts > threshold,
        )
        scores = np.log(np.where(above_threshold, ratios, 1)).sum(axis=1)
        return np.where(above_threshold.sum(axis=1) >= self.least_objects, scores, np.nan)


@register_type("coverage_scorer")
@settings
class CoverageScorer:
    """BlenderProc's obstacle test and its scene coverage score, on a 10 x 10 grid of rays."""

    nearest_m: NonNegativeFloat = 1.0
    mean_m: Range = (0, 100)
    least_score: NonNegativeFloat = 0.8
    weights: dict[str, NonNegativeFloat] = field(
        default_factory=lambda: dict.fromkeys(("chair", "sofa", "table", "bed"), 10.0)
    )

    def score(self, shots: CandidateRenders) -> np.ndarray:
        rows, columns = (
            compute_image_bins(_BLENDERPROC_RAYS, side) for side in shots.views.instance.shape[1:]
        )
        distance_m, instance = (
            image[:, rows[:, None], columns].reshape(len(image), -1)
            for image in (shots.distance_m, shots.views.instance)
        )
        classes, mean_m = shots.world.classes, distance_m.mean(axis=1)
        weights = np.ones(len(classes) + 1)
        weights[get_class_labels(self.weights, classes)] = list(self.weights.values())
        weights[0] = 1
        cells = np.arange(len(instance))[:, None] * len(weights) + shots.world.labels[instance]
        fractions = (
            np.bincount(cells.ravel(), minlength=len(instance) * len(weights)).reshape(-1, len(weights))
            / cells.shape[1]
        )
        scores = (
            fractions @ weights * np.count_nonzero(fractions, axis=1) / 3 * np.prod(1 - fractions, axis=1)
        )
        unobstructed = (
            (distance_m.min(axis=1) > self.nearest_m) & (self.mean_m[0] < mean_m) & (mean_m < self.mean_m[1])
        )
        return np.where(unobstructed & (scores > self.least_score), scores, np.nan)


@register_type("depth_spread_scorer")
@settings
class DepthSpreadScorer:
    """Infinigen's score: the standard deviation of the ray distances plus 1.5 times their minimum."""

    nearest_m: NonNegativeFloat = 0.7

    def score(self, shots: CandidateRenders) -> np.ndarray:
        distance_m = np.ma.masked_equal(shots.distance_m.reshape(len(shots.proposals), -1), 0)
        min_distance_m = distance_m.min(axis=1).filled(0)
        return np.where(
            min_distance_m > self.nearest_m, distance_m.std(axis=1).filled(0) + 1.5 * min_distance_m, np.nan
        )
