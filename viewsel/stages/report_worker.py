"""The worker side of the report: random baseline views and room plans of one scene."""

from dataclasses import dataclass, field

import numpy as np

from viewsel.camera import compute_tilt_and_roll
from viewsel.evaluation.baseline import RandomBaseline
from viewsel.evaluation.profile import Profile
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.reporting.images import draw_room_plan
from viewsel.reporting.report_data import HeightAndTilt, RoomPlan
from viewsel.scenes.mixed import Scenes
from viewsel.scenes.storey import Room
from viewsel.stages.scene_loading import SceneLoadFailure, try_load_stored_scene


@dataclass(frozen=True)
class RoomRequest:
    room_id: str
    rows: list[int]  # the room's sampled views, as rows of the view table
    cam_to_world: np.ndarray  # (len(rows), 4, 4) in the scene's source axes
    plan_poses: np.ndarray  # (N, 4, 4) likewise, of the views to draw on the plan; empty for no plan
    view_count: int


@dataclass(frozen=True)
class SceneRequest:
    scene_id: str
    scene_digest: str
    rooms: list[RoomRequest]


@dataclass
class SceneSamples:
    random_profile: Profile
    paired_rows: list[int] = field(default_factory=list)  # the views that have a random counterpart
    chosen_poses: list[HeightAndTilt] = field(default_factory=list)
    random_poses: list[HeightAndTilt] = field(default_factory=list)
    plans: list[RoomPlan] = field(default_factory=list)

    def merge(self, other: SceneSamples) -> None:
        self.random_profile.merge(other.random_profile)
        self.paired_rows += other.paired_rows
        self.chosen_poses += other.chosen_poses
        self.random_poses += other.random_poses
        self.plans += other.plans


def sample_scene(
    scenes: Scenes, baseline: RandomBaseline, request: SceneRequest
) -> SceneSamples | SceneLoadFailure:
    scene, prior = try_load_stored_scene(scenes, request.scene_id, request.scene_digest), baseline.prior
    if isinstance(scene, SceneLoadFailure):
        return scene
    if scene.digest != request.scene_digest:
        return SceneLoadFailure("it is not what its views were chosen in")
    storeys = [PreparedStorey(storey, prior.classes, prior.background) for storey in scene.storeys]
    rooms = {room.id: (prepared, room) for prepared in storeys for room in prepared.storey.rooms}
    samples = SceneSamples(Profile.create_empty(len(prior.classes), prior.max_depth_m))
    for room_request in request.rooms:
        prepared, room = rooms[room_request.room_id]
        to_world = prepared.storey.source_to_world
        if room_request.rows:
            chosen_poses = to_world @ room_request.cam_to_world
            random_poses = baseline.sample_poses(prepared, room, scene.id, chosen_poses)
            baseline.add_views(samples.random_profile, prepared, random_poses)
            samples.paired_rows += room_request.rows[: len(random_poses)]
            samples.chosen_poses += _get_heights_and_tilts(chosen_poses, room)
            samples.random_poses += _get_heights_and_tilts(random_poses, room)
        if len(room_request.plan_poses):
            poses = to_world @ room_request.plan_poses
            samples.plans.append(
                draw_room_plan(scene.id, prepared.storey, room, poses, room_request.view_count, prior.camera)
            )
    return samples


def _get_heights_and_tilts(cam_to_world: np.ndarray, room: Room) -> list[HeightAndTilt]:
    """Return (metres above the floor, degrees) for (N, 4, 4) poses in world axes."""
    height_m = cam_to_world[:, 2, 3] - room.floor_z_m
    tilt_deg = np.degrees(compute_tilt_and_roll(cam_to_world[:, 2, :3])[0])
    return list(zip(height_m.round(3).tolist(), tilt_deg.round(1).tolist(), strict=True))
