import json

import numpy as np
import pytest

from tests.frames.views import CAMERA, render_plane, render_view
from viewsel.errors import UserError
from viewsel.frames.sensor import KINECT, Sensor, simulate_sensor
from viewsel.serialization import serialize_settings


def measure_depth(depth_m, normal, camera, sensor=KINECT, seed=0):
    return simulate_sensor(depth_m, normal, camera, sensor, np.random.default_rng(seed))


def test_depth_is_quantised_in_place_and_holes_are_preserved():
    depth_m, normal, camera, _ = render_view()
    depth_m[100:120] = 0
    original, measured = depth_m.copy(), measure_depth(depth_m, normal, camera)
    is_valid = measured > 0
    assert measured.dtype == np.float32 and np.array_equal(depth_m, original) and not is_valid[100:120].any()
    steps = 1 / measured[is_valid] / KINECT.step_per_m
    np.testing.assert_allclose(steps, np.rint(steps), atol=1e-3)
    errors = steps - 1 / depth_m[is_valid] / KINECT.step_per_m
    assert abs(errors).max() < 3 and abs(errors.mean()) < 0.02
    assert errors.std() == pytest.approx(np.hypot(KINECT.noise_per_m / KINECT.step_per_m, 12**-0.5), rel=0.05)


def test_seed_determines_the_result():
    first, repeated, other = (measure_depth(*render_view(80)[:3], seed=seed) for seed in (0, 0, 1))
    assert np.array_equal(first, repeated) and not np.array_equal(first, other)


@pytest.mark.parametrize(("depth_m", "valid_fraction"), [(0.45, 0), (0.55, 0.98), (6, 0.98), (8, 0)])
def test_range_limits(depth_m, valid_fraction):
    camera = CAMERA.scale_to_size(160)
    assert np.mean(measure_depth(*render_plane((0, 0, -1), camera, depth_m), camera) > 0) == pytest.approx(
        valid_fraction, abs=0.01
    )


def test_grazing_surfaces_become_holes():
    depth_m, normal = render_plane((0, -1, -0.1), CAMERA, 3)
    holes = measure_depth(depth_m, normal, CAMERA, Sensor(range_m=(0, 100), patches=0)) == 0
    cosine = -np.sum(normal * CAMERA.compute_ray_directions(), axis=-1) / np.linalg.norm(
        CAMERA.compute_ray_directions(), axis=-1
    )
    assert (
        holes[cosine < np.cos(np.radians(85))].all() and holes[cosine > np.cos(np.radians(75))].mean() < 0.001
    )


@pytest.mark.parametrize("width", [40, 160, 640])
def test_occluder_shadow_is_on_the_left_and_its_width_matches_the_baseline(width):
    camera = CAMERA.scale_to_size(width)
    depth_m, normal = render_plane((0, 0, -1), camera, 4)
    depth_m[:, width // 2 : 3 * width // 4] = 1
    holes = np.flatnonzero(
        (measure_depth(depth_m, normal, camera, Sensor(patches=0)) == 0).mean(axis=0) > 0.5
    )
    assert holes.tolist() == list(range(width // 2 - round(camera.fx * 0.075 * (1 - 1 / 4)), width // 2))


def test_holes_are_independent_of_resolution():
    large = measure_depth(*render_view(720)[:3]) == 0
    for step in (3, 9):
        small = measure_depth(*render_view(720 // step)[:3]) == 0
        assert small.mean() == pytest.approx(large.mean(), rel=0.15)
        assert large[step // 2 :: step, step // 2 :: step][small].mean() > 0.85


@pytest.mark.parametrize("width", [40, 640])
@pytest.mark.parametrize("rate", [0, 0.005, 0.1, 0.6, 1])
def test_requested_hole_rate_is_met(width, rate):
    measured = measure_depth(*render_view(width)[:3], Sensor(hole_rate=rate))
    assert np.mean(measured == 0) == pytest.approx(rate, abs=0.002, rel=0.02)


def test_noise_free_sensor_preserves_depth():
    depth_m, normal, camera, _ = render_view(80)
    noise_free = Sensor(step_per_m=0, noise_per_m=0, hole_rate=0)
    np.testing.assert_allclose(measure_depth(depth_m, normal, camera, noise_free), depth_m, rtol=1e-6)


def test_settings_serialise_to_json_and_wrong_normal_shape_is_rejected():
    assert json.loads(json.dumps(serialize_settings(KINECT)))["range_m"] == [0.5, 7]
    with pytest.raises(UserError, match="normals have the shape"):
        measure_depth(render_view(80)[0], render_view(40)[1], CAMERA.scale_to_size(80))
