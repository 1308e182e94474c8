"""How far the statistics of a class can be trusted, given the number of frames that contain it."""

import numpy as np

from viewsel.prior.statistics import Prior

DEFAULT_SMOOTHING_FRAMES = 2.0


def compute_smoothing_weights(
    prior: Prior, class_indices: np.ndarray, smoothing_frames: float = DEFAULT_SMOOTHING_FRAMES
) -> np.ndarray:
    """Return the weight of a broad distribution in the histograms of each of the (N,) `class_indices`.

    It is k² / (k² + n²) for a class in n frames, with k = `smoothing_frames`: a half if n equals k.
    """
    frame_counts = prior.cooccurrence.diagonal()[class_indices]
    return smoothing_frames**2 / (smoothing_frames**2 + np.maximum(frame_counts, 1) ** 2)
