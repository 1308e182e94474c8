"""The statistics of a set of frames that the metrics and the report need."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from viewsel.classes import get_class_labels
from viewsel.frames.reader import Frame, StoredFrame, read_frame
from viewsel.frames.spec import DatasetSpec
from viewsel.prior.histogram import IMAGE_BINS, compute_image_bins
from viewsel.prior.marginals import resize_labelled_area
from viewsel.prior.summary import Summary

_SAMPLES_PER_AXIS = 4 * IMAGE_BINS  # pixels sampled along each image axis for the heat maps
_CELL_INDICES = (
    compute_image_bins(_SAMPLES_PER_AXIS)[:, None] * IMAGE_BINS + compute_image_bins(_SAMPLES_PER_AXIS)
).astype(np.int64)


@dataclass
class Profile:
    """A summary and heat maps for C classes. Profiles of disjoint frames can be merged."""

    summary: Summary
    heatmaps: np.ndarray  # (C, IMAGE_BINS, IMAGE_BINS) int64 pixel counts, by y and x
    pixel_count: int = 0  # in whole frames; only `profile_frames` counts these two
    unlabelled_pixel_count: int = 0  # without any class of the frames' own list

    @staticmethod
    def create_empty(class_count: int, max_depth_m: float) -> Profile:
        return Profile(
            Summary.create_empty(class_count, max_depth_m),
            np.zeros((class_count, IMAGE_BINS, IMAGE_BINS), np.int64),
        )

    def merge(self, other: Profile) -> None:
        self.summary.merge(other.summary)
        self.heatmaps += other.heatmaps
        self.pixel_count += other.pixel_count
        self.unlabelled_pixel_count += other.unlabelled_pixel_count

    def add_frame(self, frame: Frame, labels: np.ndarray, area: np.ndarray) -> None:
        """Add `frame`. See `Summary.add_frame` for the parameters."""
        self.summary.add_frame(frame, labels, area)
        sampled = np.ix_(*(compute_image_bins(_SAMPLES_PER_AXIS, size) for size in area.shape))
        label = labels[frame.label[sampled]].astype(np.int64) * (area[sampled] > 0)
        cells = ((label - 1) * IMAGE_BINS**2 + _CELL_INDICES)[label > 0]
        np.add.at(self.heatmaps.reshape(-1), cells, 1)


def profile_frames(
    spec: DatasetSpec,
    classes: tuple[str, ...],
    labelled_area: np.ndarray,
    max_depth_m: float,
    frames: Iterable[StoredFrame],
) -> Profile:
    """Return the profile of `frames` under the examples' `classes` (matched by name), area and depth bins."""
    profile = Profile.create_empty(len(classes), max_depth_m)
    labels = get_class_labels(["", *spec.classes], classes)
    area = resize_labelled_area(labelled_area, spec.camera.width, spec.camera.height)
    for stored_frame in frames:
        frame = read_frame(stored_frame, spec)
        profile.add_frame(frame, labels, area)
        profile.pixel_count += frame.label.size
        profile.unlabelled_pixel_count += frame.label.size - int(np.count_nonzero(frame.label))
    return profile
