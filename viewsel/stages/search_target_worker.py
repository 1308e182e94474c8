"""The worker side of estimating the search target: the statistics of one scene."""

import numpy as np

from viewsel.candidates.calibration import compute_room_statistics
from viewsel.candidates.weights import compute_class_presence
from viewsel.hashing import create_rng
from viewsel.prior.pose_distribution import PoseDistribution
from viewsel.prior.statistics import Prior
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.scenes.mixed import Scenes, get_room_filter
from viewsel.stages.scene_loading import SceneLoadFailure, try_load_scene

_FIXED_POINT_SCALE = 10_000  # integer sums do not depend on the order in which workers finish


def find_room_classes(
    scenes: Scenes, classes: tuple[str, ...], background: str, scene_id: str
) -> np.ndarray | SceneLoadFailure:
    """Return (rooms, classes) bool: which classes each room of the scene contains."""
    scene = try_load_scene(scenes, scene_id)
    if isinstance(scene, SceneLoadFailure):
        return scene
    return compute_class_presence(scene, get_room_filter(scenes, scene_id), classes, background)


def compute_calibration_statistics(
    scenes: Scenes, prior: Prior, poses: PoseDistribution, seed: int, position_count: int, scene_id: str
) -> np.ndarray:
    """Return the fixed-point sum of the rooms' calibration statistics; a scalar 0 if there is no room."""
    scene, total = try_load_scene(scenes, scene_id), np.array(0.0)
    if not isinstance(scene, SceneLoadFailure):
        storeys = [PreparedStorey(storey, prior.classes, prior.background) for storey in scene.storeys]
        room_filter = get_room_filter(scenes, scene_id)
        rooms = [
            (prepared, room)
            for prepared in storeys
            for room in prepared.storey.rooms
            if not room_filter.get_rejection_reason(room, prepared.storey)
        ]
        rng = create_rng(seed, scene_id, "calibrate")
        counts = rng.multinomial(position_count, [1 / len(rooms)] * len(rooms)) if rooms else ()
        for (prepared, room), count in zip(rooms, counts, strict=True):
            if count:
                total = total + compute_room_statistics(prepared, room, prior, poses, count, rng)
    return np.rint(total * _FIXED_POINT_SCALE).astype(np.int64)
