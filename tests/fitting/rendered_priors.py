"""Priors of frames that are rendered in known built-in rooms."""

import dataclasses
import math

import numpy as np

from viewsel.camera import make_poses
from viewsel.classes import NYU40
from viewsel.frames.reader import Frame
from viewsel.prior.examples import Nyuv2
from viewsel.prior.fit import PriorAccumulator
from viewsel.prior.gravity import estimate_pose
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.render.proximity import is_inside_object
from viewsel.render.raster import rasterise_views
from viewsel.scenes.floors import sample_floor_points

ROBOT_CLASSES = ("floor", "wall", "obstacle")
_WALL_CLASSES = ("wall", "ceiling", "door", "window", "blinds", "curtain", "picture", "mirror", "whiteboard")


def write_robot_table(path):
    """Write a label table that maps NYU40 to `ROBOT_CLASSES`."""
    classes = dict.fromkeys(NYU40, "obstacle") | dict.fromkeys(_WALL_CLASSES, "wall")
    classes |= {"floor": "floor", "floor_mat": "floor"}
    path.write_text("name,class\n" + "".join(f"{name},{target}\n" for name, target in classes.items()))
    return path


def render_prior(
    source, classes=NYU40, height_m=1.3, edit_frame=lambda frame: frame, frames_per_room=4, has_depth=True
):
    """Return the prior of the deepest of some random views in each room of `source`."""
    spec, rng = Nyuv2().load_prior().to_spec(), np.random.default_rng(0)
    spec = dataclasses.replace(
        spec, camera=spec.camera.scale_to_size(64), classes=classes, depth=spec.depth if has_depth else None
    )
    accumulator = PriorAccumulator(spec, np.ones((spec.camera.height, spec.camera.width), bool), 8.0)
    for scene_id in source.scene_ids():
        prepared, count = PreparedStorey(source.load(scene_id).storeys[0], classes), 3 * frames_per_room
        points = sample_floor_points(prepared.storey.rooms[0], count, rng)
        eyes_m = np.column_stack([points, np.full(count, height_m)])
        poses = make_poses(eyes_m, rng.uniform(0, math.tau, count), np.full(count, 0.2), np.zeros(count))
        views = rasterise_views(
            prepared.packed, poses[~is_inside_object(prepared.packed, eyes_m)], spec.camera
        )
        for index in np.argsort(-views.depth_m.mean(axis=(1, 2)))[:frames_per_room]:
            frame = edit_frame(
                Frame(prepared.labels[views.instance[index]], views.depth_m[index] * has_depth)
            )
            pose = estimate_pose(frame, spec.camera, spec.floor_label, None)
            accumulator.add_frame(f"{scene_id}-{index}", frame, pose)
    return accumulator.to_prior()
