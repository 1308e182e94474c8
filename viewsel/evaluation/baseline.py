"""The report's baseline: random views of a room, sampled as by the `rand` method."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from viewsel.camera import compute_tilt_and_roll
from viewsel.candidates.parts import SearchTarget
from viewsel.candidates.search import RoomSearch
from viewsel.candidates.validity import Validity
from viewsel.evaluation.profile import Profile
from viewsel.frames.reader import Frame
from viewsel.methods.rand import Rand
from viewsel.prior.marginals import resize_labelled_area
from viewsel.prior.pose_distribution import PoseDistribution
from viewsel.prior.statistics import Prior
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.render.raster import rasterise_views
from viewsel.scenes.storey import Room

# Independent of the examples' aspect ratio, so that every histogram bin has the same number of pixels.
BASELINE_IMAGE_SIZE = 160, 120
_ATTEMPTS_PER_CAMERA = 300  # a small or cluttered room has few valid poses


@dataclass(frozen=True)
class RandomBaseline:
    prior: Prior
    poses: PoseDistribution  # the examples' heights, tilts and rolls, with the run's `pose` settings
    validity: Validity
    seed: int
    with_depth: bool  # false if the chosen views have no depth, so that both are measured on the same axes
    # If true, the heights and angles are those of the chosen views, which sample the calibrated distribution.
    uses_chosen_poses: bool = False

    def sample_poses(
        self, storey: PreparedStorey, room: Room, scene_id: str, chosen: np.ndarray
    ) -> np.ndarray:
        """Return up to N valid poses, one for each of the (N, 4, 4) `chosen` poses, all in world axes."""
        poses, count = self.poses, len(chosen)
        if self.uses_chosen_poses:
            tilt_deg, roll_deg = np.degrees(compute_tilt_and_roll(chosen[:, 2, :3]))
            poses = PoseDistribution(chosen[:, 2, 3] - room.floor_z_m, tilt_deg, roll_deg, poses.overrides)
        budget = dataclasses.replace(Rand().budget, cameras=count, attempts_per_camera=_ATTEMPTS_PER_CAMERA)
        search = Rand(validity=self.validity, budget=budget).search
        target = SearchTarget(self.prior, np.ones(len(self.prior.classes)), poses)
        # Use a separate random stream; otherwise a `rand` run would be compared with its own views.
        return (
            RoomSearch(search, target, storey, room, f"baseline {scene_id}", self.seed)
            .score_coarse()
            .cam_to_world
        )

    def add_views(self, profile: Profile, storey: PreparedStorey, cam_to_world: np.ndarray) -> None:
        camera = self.prior.camera.scale_to_size(*BASELINE_IMAGE_SIZE)
        area = resize_labelled_area(self.prior.labelled_area, *BASELINE_IMAGE_SIZE)
        for pose in cam_to_world:
            view = rasterise_views(storey.packed, pose[None], camera)
            frame = Frame(view.instance[0].astype(np.uint16), view.depth_m[0] * np.float32(self.with_depth))
            profile.add_frame(frame, storey.labels, area)
