"""The statistics of a set of frames that the metrics need. Summaries of disjoint frames can be merged."""

from dataclasses import dataclass

import numpy as np

from viewsel.frames.reader import Frame
from viewsel.prior.histogram import DEFAULT_MAX_DEPTH_M
from viewsel.prior.marginals import AXES, MARGINAL_BINS, compute_marginals

MIN_VISIBLE_FRACTION = 0.005  # a class is visible in a frame if it covers at least this fraction


@dataclass
class Summary:
    """Counts for C classes, over the pixels in the examples' labelled area."""

    marginals: np.ndarray  # (C, MARGINAL_BINS) int64 pixel counts
    shown: np.ndarray  # (C, C) int64 counts of frames in which both classes are visible
    frame_count: int = 0
    max_depth_m: float = DEFAULT_MAX_DEPTH_M  # the end of the depth axis; the same as in the examples

    @staticmethod
    def create_empty(class_count: int, max_depth_m: float) -> Summary:
        return Summary(
            np.zeros((class_count, MARGINAL_BINS), np.int64),
            np.zeros((class_count, class_count), np.int64),
            max_depth_m=max_depth_m,
        )

    @property
    def pixel_counts(self) -> np.ndarray:
        """(C,) the number of pixels of each class."""
        return self.marginals[:, AXES["x"]].sum(axis=1)

    def merge(self, other: Summary) -> None:
        self.marginals += other.marginals
        self.shown += other.shown
        self.frame_count += other.frame_count

    def add_frame(self, frame: Frame, labels: np.ndarray, area: np.ndarray) -> None:
        """Add `frame`. `labels` maps its labels to the examples'; `area` is from `resize_labelled_area`."""
        [counts] = compute_marginals(
            frame.label[None], frame.depth_m[None], labels, area, len(self.marginals), self.max_depth_m
        )
        visible = np.flatnonzero(counts[:, AXES["x"]].sum(axis=1) >= MIN_VISIBLE_FRACTION * area.size)
        self.marginals += counts.astype(np.int64)
        self.shown[visible[:, None], visible] += 1
        self.frame_count += 1
