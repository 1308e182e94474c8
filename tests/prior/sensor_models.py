"""Depth sensors for closed-loop tests. They share no code and no model form with the fitted sensor."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from tests.synthetic_scenes import make_box_instance, make_box_room
from viewsel.camera import Intrinsics, make_poses
from viewsel.classes import NYU40, get_class_labels
from viewsel.frames.depth_profile import apply_depth_profile
from viewsel.frames.reader import Frame
from viewsel.prior.camera_profiles import fit_depth_profile
from viewsel.render.packed import pack_storey
from viewsel.render.raster import rasterise_facets

CAMERA = Intrinsics(320, 240, 260, 260, 159.5, 119.5)
FLOOR, WALL, TELEVISION = get_class_labels(["floor", "wall", "television"], NYU40)


@dataclass(frozen=True)
class View:
    camera: Intrinsics
    depth_m: np.ndarray
    normal: np.ndarray
    instance: np.ndarray
    labels: np.ndarray  # by instance

    @functools.cached_property
    def label(self):
        return self.labels[self.instance]

    @functools.cached_property
    def cosine(self):
        rays = self.camera.compute_ray_directions()
        return abs((rays * self.normal).sum(axis=-1)) / np.linalg.norm(rays, axis=-1)


@functools.cache
def render_views(count, height_m, tilt_deg, seed, width=320):
    """Return `count` views, each of another room of up to 9 x 7 m with random boxes."""
    rng, camera, views = np.random.default_rng(seed), CAMERA.scale_to_size(width), []
    for _ in range(count):
        size, instances = (rng.uniform(5, 9), rng.uniform(4, 7), 2.7), []
        for name in ["table", "chair", "cabinet", "sofa", "chair", "television", "television"]:
            x, y = rng.uniform((2, 0), (size[0] - 0.8, size[1] - 0.8))
            extent = rng.uniform((0.2, 0.3, 0.4), (0.8, 0.8, 1.7))
            instances.append(make_box_instance((x, y, 0, x + extent[0], y + extent[1], extent[2]), name))
        storey = make_box_room(*instances, size=size)
        angles = np.radians([[rng.uniform(-10, 60)], [rng.normal(tilt_deg, 3)], [rng.normal(0, 2)]])
        [pose] = make_poses(np.array([[0.7, rng.uniform(0.7, 2), height_m]]), *angles)
        facets = rasterise_facets(pack_storey(storey), pose, camera)
        labels = get_class_labels(["", *(instance.class_name for instance in storey.instances)], NYU40)
        views.append(
            View(camera, facets.depth_m, facets.normal[facets.facet], facets.instance[facets.facet], labels)
        )
    return views


def sample_noise(view, rng, std_px):
    noise = ndimage.gaussian_filter(rng.standard_normal(view.depth_m.shape), std_px, mode="wrap")
    return noise / noise.std()


def sample_patches(view, rng, std_px, rate):
    return sample_noise(view, rng, std_px) < special.ndtri(rate)


def find_shadows(view, baseline_m):
    """Return the pixels that a second viewpoint, `baseline_m` to the right, does not see."""
    columns = np.arange(view.camera.width) - view.camera.fx * baseline_m / view.depth_m
    return columns > np.minimum.accumulate(columns[:, ::-1], axis=1)[:, ::-1] + 0.01


def simulate_stereo(view, rng):
    """Loses blank walls and 3 to 17% of the floor, by distance, and nothing to grazing angles."""
    rate = np.select(
        [view.label == FLOOR, view.label == WALL], [0.03 + 0.02 * view.depth_m.clip(0, 7), 0.2], 0.04
    )
    is_hole = sample_patches(view, rng, 2.5, rate) | find_shadows(view, 0.05)
    inverse_depth = 1 / view.depth_m + 0.004 * sample_noise(view, rng, 1.5)
    return ~is_hole / (np.rint(inverse_depth / 0.0015) * 0.0015)


def simulate_kinect(view, rng):
    """Loses grazing angles, shadows, most of each screen, and everything beyond 6 m."""
    is_hole = sample_patches(view, rng, 6, np.where(view.label == TELEVISION, 0.7, 0.01))
    is_hole |= (view.cosine < 0.2 + 0.03 * sample_noise(view, rng, 1)) | find_shadows(view, 0.075)
    inverse_depth = 1 / view.depth_m + 0.0015 * sample_noise(view, rng, 0.8)
    depth_m = 1 / (np.rint(inverse_depth / 0.00287) * 0.00287)
    return depth_m * (~is_hole & (depth_m < 6))


def simulate_time_of_flight(view, rng):
    """Loses weak returns, which are far, oblique or dark, and both sides of depth edges."""
    signal = np.where(view.label == TELEVISION, 0.15, 1) * view.cosine / view.depth_m**2
    is_hole = signal * np.exp(0.4 * rng.standard_normal(signal.shape)) < 0.015
    is_hole |= ndimage.maximum_filter(view.depth_m, 3) > 1.15 * ndimage.minimum_filter(view.depth_m, 3)
    return ~is_hole * (view.depth_m * (1 + 0.004 * rng.standard_normal(signal.shape)))


def simulate_inpainted(view, rng):
    """A Kinect without quantisation whose screens and left margin are interpolated, with smeared edges."""
    smooth = ndimage.gaussian_filter(1 / view.depth_m, 0.8)
    is_filled = (view.label == TELEVISION) | (np.arange(view.camera.width) < 0.08 * view.camera.width)
    return 1 / (smooth + 0.002 * sample_noise(view, rng, 0.6) * ~is_filled)


SENSORS = {  # the simulation, the camera's height in metres and its tilt in degrees
    "stereo": (simulate_stereo, 0.5, 5),
    "Kinect": (simulate_kinect, 1.3, 15),
    "time of flight": (simulate_time_of_flight, 1.0, 10),
}


def record_frames(simulate, views, seed=0):
    """Return the (F, H, W) depth that `simulate` measures, rounded to millimetres as in a file."""
    rng = np.random.default_rng(seed)
    return np.array([simulate(view, rng).round(3) for view in views], np.float32)


def fit_profile(views, depths_m, convert_label=np.asarray):
    frames = [
        Frame(convert_label(view.label), depth_m) for view, depth_m in zip(views, depths_m, strict=True)
    ]
    return fit_depth_profile(frames, views[0].camera, (0, 0, 0, 0))


def imitate_frames(profile, views, seed=0):
    rng = np.random.default_rng(seed)
    return np.array(
        [
            apply_depth_profile(
                view.depth_m, view.normal, view.instance, view.labels, view.camera, profile, rng
            )
            for view in views
        ]
    )


def coarsen_label(label):
    """Imitate pseudo-labels: a 16-pixel grid, with a tenth of the cells wrong."""
    rng, cells = np.random.default_rng(int(label.sum())), label[8::16, 8::16]
    cells = np.where(rng.random(cells.shape) < 0.1, rng.choice(cells.ravel(), cells.shape), cells)
    return cells.repeat(16, 0).repeat(16, 1)


def make_subsets(views):
    """Return (F, H, W) masks by name, from the true classes, distances and angles."""
    label, depth_m, cosine = (
        np.array([getattr(view, name) for view in views]) for name in ("label", "depth_m", "cosine")
    )
    angle_deg = np.degrees(np.arccos(cosine.clip(max=1)))
    is_edge = ndimage.maximum_filter(depth_m, (1, 5, 5)) > 1.3 * ndimage.minimum_filter(depth_m, (1, 5, 5))
    return {
        "all": depth_m > 0,
        "wall": label == WALL,
        "screen": label == TELEVISION,
        "floor to 3 m": (label == FLOOR) & (depth_m < 3),
        "floor from 3 m": (label == FLOOR) & (depth_m >= 3),
        "to 2.5 m": depth_m < 2.5,
        "2.5 to 5 m": (depth_m >= 2.5) & (depth_m < 5),
        "from 5 m": depth_m >= 5,
        "to 60°": angle_deg < 60,
        "60 to 78°": (angle_deg >= 60) & (angle_deg < 78),
        "from 78°": angle_deg >= 78,
        "edges": is_edge,
    }


def measure_hole_width(depths_m):
    """Return the mean length in pixels of the horizontal runs of holes."""
    return np.sum(depths_m == 0) / np.sum((depths_m[..., 1:] == 0) & (depths_m[..., :-1] > 0))


def measure_errors(views, depths_m, mask):
    """Return the median absolute error of 1 / z within `mask`, and the correlation of adjacent errors."""
    is_used = mask & (depths_m > 0)
    errors = (1 / np.maximum(depths_m, 1e-3) - [1 / view.depth_m for view in views]).clip(-0.02, 0.02)
    is_pair = is_used[..., 1:] & is_used[..., :-1]
    correlation = np.corrcoef(errors[..., 1:][is_pair], errors[..., :-1][is_pair])[0, 1]
    return np.median(abs(errors[is_used])), correlation
