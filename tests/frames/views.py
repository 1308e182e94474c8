"""Exact depth and normals of a furnished room, at any resolution."""

import numpy as np

from tests.synthetic_scenes import make_box_instance, make_box_room
from viewsel.camera import Intrinsics, make_poses
from viewsel.render.packed import pack_storey
from viewsel.render.raster import rasterise_facets

CAMERA = Intrinsics(640, 480, 520, 545, 330, 228)
ROOM = pack_storey(
    make_box_room(
        make_box_instance((2.2, 1.2, 0, 3, 2.2, 0.8), "table"), make_box_instance((4.4, 0.2, 0, 5, 1.4, 1.9))
    )
)


def render_view(width=640, height_m=1.4, tilt_deg=20, roll_deg=0, yaw_deg=25):
    """Return (depth_m, normals, camera, cam_to_world) for a view of `ROOM`."""
    camera = CAMERA.scale_to_size(width)
    [pose] = make_poses(np.array([[0.8, 0.8, height_m]]), *np.radians([[yaw_deg], [tilt_deg], [roll_deg]]))
    facets = rasterise_facets(ROOM, pose, camera)
    return facets.depth_m, facets.normal[facets.facet], camera, pose


def render_plane(normal, camera, depth_m=2.0):
    """Return (depth_m, normals) of the plane with `normal` that meets the optical axis at `depth_m`."""
    normal = np.divide(normal, np.linalg.norm(normal))
    depth = np.maximum(depth_m * normal[2] / (camera.compute_ray_directions() @ normal), 0).astype(np.float32)
    return depth, np.broadcast_to(normal.astype(np.float32), (*depth.shape, 3))


def compute_angle_deg(a, b):
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), np.sum(a * b, axis=-1)))
