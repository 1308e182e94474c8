"""Sets of labelled frames of a furnished room, held in memory."""

import functools
from dataclasses import dataclass

import numpy as np

from tests.synthetic_scenes import make_box_instance, make_box_room
from viewsel.camera import Intrinsics, make_poses
from viewsel.classes import NYU40, get_class_labels
from viewsel.frames.spec import DatasetSpec, DepthSpec
from viewsel.render.packed import pack_storey
from viewsel.render.raster import rasterise_views

CAMERA = Intrinsics(80, 60, 64, 64, 39.5, 29.5)
SPEC = DatasetSpec(CAMERA, NYU40, DepthSpec("z", 0.001))


@dataclass(frozen=True)
class MemoryFrame:
    name: str
    label: np.ndarray
    depth: np.ndarray  # millimetres
    has_label: bool = True

    def get_location(self, layer):
        return f"{layer}/{self.name}"

    def read_pixels(self, layer, spec):
        return getattr(self, layer, None)

    def compute_cache_key(self, layers=()):
        return self.name


@functools.cache
def render_frames(count=8, height_m=1.4, tilt_deg=20, roll_deg=0, room_scale=1):
    """Return `count` frames that look around a room of 5 x 4 x 2.6 m times `room_scale`."""
    size = np.array([5, 4, 2.6]) * room_scale
    storey = make_box_room(
        make_box_instance((3.8, 2.6, 0, 4.6, 3.6, 0.75), "table"),
        make_box_instance((0.2, 0.2, 0, 0.7, 0.7, 0.9), "chair"),
        make_box_instance((4.4, 0.2, 0, 5, 1.4, 1.9)),
        size=tuple(size),
    )
    rng = np.random.default_rng(0)
    eyes_m = np.column_stack([rng.uniform(0.35, 0.6, (count, 2)) * size[:2], np.full(count, height_m)])
    angles = np.radians([np.arange(count) * 137.5, np.full(count, tilt_deg), np.full(count, roll_deg)])
    views = rasterise_views(pack_storey(storey), make_poses(eyes_m, *angles), CAMERA)
    labels = get_class_labels(["", *(instance.class_name for instance in storey.instances)], NYU40)
    depths = np.rint(views.depth_m * 1000).astype(np.uint16)
    return tuple(MemoryFrame(f"{i:04}", labels[views.instance[i]], depths[i]) for i in range(count))
