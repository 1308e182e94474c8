"""Fitting a prior. Accumulators over disjoint frames can be merged, so any number of workers can fit it."""

from collections.abc import Iterable

import numpy as np

from viewsel.classes import get_class_labels
from viewsel.errors import UserError
from viewsel.frames.label_ids import get_alias_ids, get_label_ids
from viewsel.frames.reader import Frame, StoredFrame, read_frame, read_label
from viewsel.frames.resampling import distort_label
from viewsel.frames.sample import FrameSample
from viewsel.frames.spec import DatasetSpec
from viewsel.prior.coverage import CoverageAccumulator
from viewsel.prior.gravity import estimate_pose, mask_pose_outliers
from viewsel.prior.histogram import (
    DEFAULT_MAX_DEPTH_M,
    DEPTH_BINS,
    IMAGE_BINS,
    choose_max_depth,
    compute_depth_weights,
    compute_image_bins,
    count_pixels,
)
from viewsel.prior.marginals import AXES
from viewsel.prior.statistics import Prior
from viewsel.prior.summary import Summary

_MIN_LABELLED_FRACTION = 0.3
_UNKNOWN_POSE = np.nan, np.nan, np.nan


def count_labelled_pixels(spec: DatasetSpec, frames: Iterable[StoredFrame]) -> np.ndarray:
    """Return (H, W) the number of frames that label each pixel. This first pass reads no depth."""
    counts = np.zeros((spec.camera.height, spec.camera.width), np.int32)
    for stored_frame in frames:
        counts += read_label(stored_frame, spec) > 0
    return counts


def compute_labelled_area(counts: np.ndarray, frame_count: int) -> np.ndarray:
    """Return (H, W) bool: the pixels that more than 30% of the frames label, or all if there are none."""
    area = counts > _MIN_LABELLED_FRACTION * frame_count
    return area | ~area.any()


def estimate_max_depth(sample: FrameSample) -> float:
    """Return the end of the prior's depth axis. Without depth, it covers the ranges in `depth_prior_m`."""
    if not sample.spec.depth:
        return choose_max_depth(
            np.array([max((high_m for _, high_m in sample.spec.depth_prior_m.values()), default=0)])
        )
    return choose_max_depth(np.concatenate([cloud.points_m[cloud.labels > 0, 2] for cloud in sample.clouds]))


def apply_depth_range(
    counts: np.ndarray,
    marginals: np.ndarray,
    image_counts: np.ndarray,
    range_m: tuple[float, float],
    max_depth_m: float,
) -> None:
    """Spread a class's (y, x) `image_counts` over `range_m` in its (y, x, depth) `counts` and `marginals`."""
    weights = compute_depth_weights(*range_m, max_depth_m)
    counts[:] = image_counts[..., None] * weights
    marginals[AXES["z"]] = marginals[AXES["x"]].sum() * weights


def _align_with_sensor(depth_m: np.ndarray, spec: DatasetSpec) -> np.ndarray:
    """Return (H, W) `depth_m` at the raw image's pixels, without the holes that undistortion adds."""
    if not spec.distortion:
        return depth_m
    has_source = distort_label(np.ones(depth_m.shape, bool), spec.camera, spec.distortion)
    return np.where(has_source, distort_label(depth_m, spec.camera, spec.distortion), depth_m.max())


class PriorAccumulator:
    """Running sums over frames, from which `to_prior` builds a `Prior`."""

    def __init__(self, spec: DatasetSpec, area: np.ndarray, max_depth_m: float) -> None:
        class_count = len(spec.classes)
        self.spec, self.area = spec, area
        self.counts = np.zeros((class_count, IMAGE_BINS, IMAGE_BINS, DEPTH_BINS + 1), dtype=np.int64)
        self.cooccurrence = np.zeros((class_count, class_count), dtype=np.int64)
        self.summary = Summary.create_empty(class_count, max_depth_m)
        self.coverage = CoverageAccumulator(spec.camera)
        self.poses: dict[str, tuple[float, float, float]] = {}  # frame name -> (height, tilt, roll)

    def add_frame(self, name: str, frame: Frame, pose: tuple[float, float, float]) -> None:
        """Add `frame`, whose `pose` is from `estimate_pose`."""
        y_bins, x_bins = map(compute_image_bins, frame.label.shape)
        max_depth_m = self.summary.max_depth_m
        present = count_pixels(frame.label, frame.depth_m, y_bins, x_bins, max_depth_m, self.counts)
        self.cooccurrence += np.outer(present, present)
        labels = np.arange(len(self.spec.classes) + 1, dtype=np.uint16)
        self.summary.add_frame(frame, labels, self.area.astype(np.float32))
        self.coverage.add_frame(_align_with_sensor(frame.depth_m, self.spec))
        self.poses[name] = pose

    def merge(self, other: PriorAccumulator) -> None:
        self.counts += other.counts
        self.cooccurrence += other.cooccurrence
        self.summary.merge(other.summary)
        self.coverage.merge(other.coverage)
        self.poses |= other.poses

    def to_prior(self, source: str = "") -> Prior:
        counts = self.counts[..., :DEPTH_BINS].copy()
        poses = mask_pose_outliers(
            np.array([self.poses[name] for name in sorted(self.poses)], dtype=np.float32)
        )
        self._check_counts()
        marginals, depth_ranges = self.summary.marginals.copy(), self.spec.depth_prior_m
        for class_index, range_m in zip(
            get_class_labels(depth_ranges, self.spec.classes) - 1, depth_ranges.values(), strict=True
        ):
            if not counts[class_index].any():
                image_counts, max_depth_m = (
                    self.counts[class_index, :, :, DEPTH_BINS],
                    self.summary.max_depth_m,
                )
                apply_depth_range(
                    counts[class_index], marginals[class_index], image_counts, range_m, max_depth_m
                )
        return Prior(
            classes=self.spec.classes,
            camera=self.spec.camera,
            counts=counts,
            counts_without_depth=self.counts[..., DEPTH_BINS].copy(),
            cooccurrence=self.cooccurrence,
            labelled_area=self.area,
            marginals=marginals,
            shown=self.summary.shown,
            height_m=poses[:, 0].copy(),
            tilt_deg=poses[:, 1].copy(),
            roll_deg=poses[:, 2].copy(),
            background=self.spec.background,
            credit=self.spec.credit,
            source=source,
            coverage=self.coverage.to_coverage(),
            max_depth_m=self.summary.max_depth_m,
            label_ids=get_label_ids(self.spec),
            alias_ids=get_alias_ids(self.spec),
            distortion=self.spec.distortion,
        )

    def _check_counts(self) -> None:
        if not self.counts.any():
            raise UserError("no example pixel has a label; check label/ and examples.unlabelled")
        if self.spec.depth and not self.counts[..., :DEPTH_BINS].any():
            raise UserError(
                "no example pixel has both a label and a depth; check depth/, or set examples.use_depth=false"
            )


def accumulate_frames(
    spec: DatasetSpec,
    area: np.ndarray,
    frames: Iterable[StoredFrame],
    pose_step: int = 1,
    max_depth_m: float = DEFAULT_MAX_DEPTH_M,
    usual_tilt_deg: float | None = None,
) -> PriorAccumulator:
    """Read `frames` one at a time into a new accumulator. `area` is from `compute_labelled_area`.

    The camera pose is estimated for every `pose_step`-th frame only. `max_depth_m` is from
    `estimate_max_depth`, and `usual_tilt_deg` from `estimate_sample_tilt`.
    """
    accumulator = PriorAccumulator(spec, area, max_depth_m)
    for index, stored_frame in enumerate(frames):
        frame = read_frame(stored_frame, spec)
        pose = (
            _UNKNOWN_POSE
            if index % pose_step
            else estimate_pose(frame, spec.camera, spec.floor_label, usual_tilt_deg)
        )
        accumulator.add_frame(stored_frame.name, frame, pose)
    return accumulator
