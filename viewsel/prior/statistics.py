"""The prior: the statistics of a set of example frames."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from viewsel.camera import Intrinsics
from viewsel.frames.colour_profile import ColourProfile
from viewsel.frames.depth_profile import DepthProfile
from viewsel.frames.distortion import Distortion
from viewsel.frames.label_ids import LabelIds, to_id_array
from viewsel.frames.sensor import Coverage
from viewsel.frames.spec import DatasetSpec, DepthSpec
from viewsel.frames.writer import METRES_PER_UNIT
from viewsel.hashing import compute_digest
from viewsel.prior.histogram import DEFAULT_MAX_DEPTH_M, compute_depth_weights
from viewsel.prior.pose_distribution import PoseDistribution
from viewsel.prior.regions import Regions
from viewsel.prior.summary import Summary
from viewsel.serialization import serialize_settings

_DEFAULT_DEPTHS_M = (0.5, 4.0)  # assumed depths of a class without depth data


@dataclass(frozen=True, eq=False)
class Prior:
    """Statistics of C classes in F frames of H x W pixels."""

    classes: tuple[str, ...]
    camera: Intrinsics
    counts: np.ndarray  # (C, y, x, depth) int64 pixel counts, in the bins of `histogram`
    counts_without_depth: np.ndarray  # (C, y, x) int64 counts of labelled pixels without depth
    cooccurrence: np.ndarray  # (C, C) int64 counts of frames that contain both classes
    labelled_area: np.ndarray  # (H, W) bool: positions that more than 30% of the frames label
    marginals: np.ndarray  # (C, MARGINAL_BINS) int64 pixel counts in that area, by x, y and depth
    shown: np.ndarray  # (C, C) int64 counts of frames in which both classes cover at least 0.5%
    height_m: np.ndarray  # (F,) float32 above the floor; NaN where too little floor is in view
    tilt_deg: np.ndarray  # (F,) float32, positive downward; NaN where depth is too sparse
    roll_deg: np.ndarray  # (F,) float32, positive if the right side is lower; NaN where `tilt_deg` is
    background: str = ""  # class of objects that match no other class; empty: they are unlabelled
    credit: str = ""
    source: str = ""  # digest of the frames and settings that it was fitted on
    coverage: Coverage | None = None  # depth coverage; None if the file does not store it
    max_depth_m: float = DEFAULT_MAX_DEPTH_M  # the end of the depth axis of `counts` and `marginals`
    label_ids: LabelIds = ()  # in the examples' label files, which rendered labels use too
    alias_ids: tuple[int, ...] = ()  # the other ids in those files, which no class of props may take
    depth_profile: DepthProfile | None = None  # None without depth, or if the file does not store it
    colour_profile: ColourProfile | None = None  # None without colour, or if the file does not store it
    regions: Regions | None = None  # normalised; only for selectors that compare features, and never stored
    distortion: Distortion | None = None  # of the examples' raw images; `camera` describes them without it

    def get_arrays(self) -> dict[str, np.ndarray]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    @cached_property
    def digest(self) -> str:
        """A digest of the statistics that affect view selection. It does not depend on the frames' path."""
        # metrics.json stores this digest, so the tag that format version 1 hashed is part of its definition.
        camera = {"_target_": "viewsel.camera.Intrinsics", **serialize_settings(self.camera)}
        depth_range = [self.max_depth_m] * (self.max_depth_m != DEFAULT_MAX_DEPTH_M)
        return compute_digest(
            self.classes, self.background, camera, *self.get_arrays().values(), *depth_range
        )

    def to_spec(self) -> DatasetSpec:
        """Return the spec of frames with this prior's camera and label ids, and depth in millimetres."""
        ids = to_id_array(self.label_ids, len(self.classes)).tolist()
        return DatasetSpec(
            self.camera,
            self.classes,
            DepthSpec("z", METRES_PER_UNIT),
            ids={value: label for label, value in enumerate(ids)} if self.label_ids else None,
            unlabelled=ids[0],
            background=self.background,
            cropped=self.camera.is_cropped,
            distortion=self.distortion,
        )

    @property
    def frame_count(self) -> int:
        return len(self.tilt_deg)

    @property
    def frame_fractions(self) -> np.ndarray:
        """(C,) the fraction of the frames that contain each class."""
        return self.cooccurrence.diagonal() / self.frame_count

    @property
    def summary(self) -> Summary:
        return Summary(self.marginals, self.shown, self.frame_count, self.max_depth_m)

    @cached_property
    def column_depth_cdf(self) -> np.ndarray:
        """(C * x * depth,) concatenated CDFs over (x, depth) cells. The CDF of class c spans [c, c + 1]."""
        default_counts = (
            self.counts_without_depth.sum(axis=1)[..., None]
            * compute_depth_weights(*_DEFAULT_DEPTHS_M, self.max_depth_m)
            * self._has_no_depth[:, None, None]
        )
        cells = (self.counts.sum(axis=1) + default_counts).reshape(len(self.counts), -1).cumsum(axis=1)
        return (np.arange(len(cells))[:, None] + cells / np.maximum(cells[:, -1:], 1)).ravel()

    @cached_property
    def density(self) -> np.ndarray:
        """(C, y, x, depth) float32: the paper's f_c. Each class sums to 1, or to 0 if it has no pixels.

        A class without depth data is uniform over depth.
        """
        counts = self.counts + (self.counts_without_depth * self._has_no_depth[:, None, None])[..., None]
        return (counts / np.maximum(counts.sum(axis=(1, 2, 3), keepdims=True), 1)).astype(np.float32)

    @property
    def _has_no_depth(self) -> np.ndarray:
        """(C,) bool: whether a class has no pixel with depth."""
        return self.counts.sum(axis=(1, 2, 3)) == 0

    @cached_property
    def depth_density(self) -> np.ndarray:
        """(C, 1, 1, depth) float32: f_c summed over the image."""
        return self.density.sum(axis=(1, 2), keepdims=True)

    @property
    def pose_distribution(self) -> PoseDistribution:
        return PoseDistribution(self.height_m, self.tilt_deg, self.roll_deg)
