"""The paper's scorer (Algorithm 1, line 25)."""

import functools

import numpy as np

from viewsel.candidates.shots import CandidateRenders
from viewsel.prior.histogram import DEPTH_BINS, compute_image_bins, sum_density
from viewsel.prior.statistics import Prior
from viewsel.serialization import register_type
from viewsel.settings import Fraction, settings


def compute_mean_density(
    instance: np.ndarray,
    depth_m: np.ndarray,
    labels: np.ndarray,
    density: np.ndarray,
    max_depth_m: float,
    per_pixel: bool = True,
) -> np.ndarray:
    """Return the (B, C) mean `density` over each class's pixels in (B, H, W) views; 0 for an absent class.

    The depth axis of `density` ends at `max_depth_m`.
    If `per_pixel` is false, the sum is divided by the image's pixel count instead of the class's.
    """
    _, height, width = instance.shape
    y_bins, x_bins = compute_image_bins(height, density.shape[1]), compute_image_bins(width, density.shape[2])
    sums, pixel_counts = sum_density(instance, depth_m, labels, y_bins, x_bins, max_depth_m, density)
    return sums / (np.maximum(pixel_counts, 1) if per_pixel else height * width)


@register_type("likelihood_scorer")
@settings
class LikelihoodScorer:
    """Scores each class as its weight times the prior's mean likelihood of its pixels' (x, y, depth)."""

    depth_blur: Fraction = 0  # sigma of a Gaussian blur along depth, as a fraction of that axis
    per_pixel: bool = True  # False: a class's score grows with its area in the view

    def score(self, shots: CandidateRenders) -> np.ndarray:
        views, target = shots.views, shots.target
        density = _blur_density(target.prior, self.depth_blur) if self.depth_blur else target.prior.density
        return (
            compute_mean_density(
                views.instance,
                views.depth_m,
                shots.world.labels,
                density,
                target.prior.max_depth_m,
                self.per_pixel,
            )
            * target.class_weights
        )


@functools.lru_cache(maxsize=1)
def _blur_density(prior: Prior, sigma: float) -> np.ndarray:
    bins = np.arange(DEPTH_BINS)
    kernel = np.exp(-0.5 * ((bins - bins[:, None]) / (sigma * DEPTH_BINS)) ** 2)
    return prior.density @ (kernel / kernel.sum(axis=1, keepdims=True)).astype(np.float32)
