"""The inputs of a report. `ReportData` is the expensive part, and is JSON-serialisable for caching."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from viewsel.evaluation.profile import Profile
from viewsel.frames.reader import FrameFiles
from viewsel.frames.spec import DatasetSpec
from viewsel.frames.writer import get_image_path
from viewsel.prior.marginals import AXES
from viewsel.prior.statistics import Prior
from viewsel.serialization import CUSTOM_PREFIX, TYPE_KEY

Metrics = dict[str, Any]  # as in metrics.json
HeightAndTilt = tuple[float, float]  # camera height above the floor in metres, and tilt in degrees

_STAGES = "prior", "candidates", "select", "render", "evaluate"


@dataclass(frozen=True)
class ClassHeatmaps:
    """The image-position and depth histograms of C classes over `frame_count` frames."""

    frame_count: int
    heatmaps: list[list[int]]  # (C, y bins * x bins)
    depth_histograms: list[list[int]]  # (C, depth bins)

    @staticmethod
    def from_profile(profile: Profile) -> ClassHeatmaps:
        heatmaps = profile.heatmaps.reshape(len(profile.heatmaps), -1)
        depth_histograms = profile.summary.marginals[:, AXES["z"]]
        return ClassHeatmaps(profile.summary.frame_count, heatmaps.tolist(), depth_histograms.tolist())

    @staticmethod
    def from_prior(prior: Prior) -> ClassHeatmaps:
        return ClassHeatmaps.from_profile(
            Profile(prior.summary, prior.counts.sum(axis=3) + prior.counts_without_depth)
        )


@dataclass(frozen=True)
class RoomPlan:
    """A room's floor plan. Coordinates are in image pixels."""

    scene_id: str
    room_id: str
    room_type: str
    view_count: int  # views chosen in the room; `frusta` may contain only the first ones
    image: str  # a data URL
    size: tuple[int, int]
    pixels_per_metre: float
    frusta: list[list[tuple[float, float]]]  # the camera position, then the four corners


@dataclass
class ReportData:
    chosen: ClassHeatmaps | None = None  # over the sampled views
    random: ClassHeatmaps | None = None
    sample_metrics: Metrics | None = None
    paired_metrics: Metrics | None = None  # over the sampled views that are paired with a random view
    random_metrics: Metrics | None = None
    chosen_poses: list[HeightAndTilt] = field(default_factory=list)
    random_poses: list[HeightAndTilt] = field(default_factory=list)
    plans: list[RoomPlan] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # which parts of the report are missing, and why


@dataclass(frozen=True)
class RunSnapshot:
    """The current contents of a run directory with V views."""

    path: Path
    manifest: dict[str, Any]
    prior: Prior
    metrics: Metrics | None  # over all views; None unless they were evaluated against `prior`
    view_ids: list[str]
    scene_ids: list[str]
    room_ids: list[str]
    room_types: list[str]
    shuffled_rows: np.ndarray  # (V,) a permutation of the rows, so any prefix is a uniform sample
    spec: DatasetSpec | None  # None unless the dataset is complete
    layers: tuple[str, ...]  # those of rgb, depth and label that the dataset contains

    def get_frame_files(self, row: int) -> FrameFiles:
        label, depth, rgb = (
            get_image_path(self.path / "dataset", layer, self.view_ids[row])
            for layer in ("label", "depth", "rgb")
        )
        return FrameFiles(
            label, depth if "depth" in self.layers else None, rgb if "rgb" in self.layers else None
        )

    @property
    def settings(self) -> dict[str, Any]:
        return self.manifest.get("settings", {})

    @property
    def timings_s(self) -> dict[str, float]:
        """The duration of each stage in seconds, in execution order."""
        stored = self.manifest.get("timings_s", {})
        return {stage: stored[stage] for stage in (*_STAGES, *stored) if stage in stored}

    @property
    def rooms(self) -> Counter[tuple[str, str]]:
        """The number of views per (scene id, room id)."""
        return Counter(zip(self.scene_ids, self.room_ids, strict=True))

    def get_group_option(self, group: str) -> str:
        """Return the option that was selected for `group`: `method`, `scenes` or `examples`."""
        stored = self.settings.get(group, {})
        if TYPE_KEY not in stored:  # a mix of scene sources
            return " + ".join(stored) or "unknown"
        return stored[TYPE_KEY].removeprefix(CUSTOM_PREFIX)
