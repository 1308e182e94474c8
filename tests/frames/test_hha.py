import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from tests.frames.views import CAMERA, compute_angle_deg, render_plane, render_view
from viewsel.camera import Intrinsics
from viewsel.errors import UserError
from viewsel.frames.hha import encode_hha, estimate_geometry
from viewsel.frames.normals import estimate_normals
from viewsel.frames.sensor import KINECT, simulate_sensor


@pytest.mark.parametrize("width", [40, 160, 640])
def test_normals_are_exact_next_to_edges_and_holes(width):
    camera = CAMERA.scale_to_size(width)
    (far, far_normal) = render_plane((0.5, 0.2, -1), camera, 4)
    (near, near_normal) = render_plane((-0.3, -0.6, -1), camera, 1)
    x, y, _ = np.moveaxis(camera.compute_ray_directions(), -1, 0)
    inside = (abs(x) < 0.3) & (abs(y) < 0.2)
    depth_m = np.where(inside, near, far) * (np.hypot(x - 0.45, y) > 0.05)
    normals, is_valid = estimate_normals(depth_m, camera), depth_m > 0
    assert normals.dtype == np.float32 and not is_valid.all() and not normals[~is_valid].any()
    assert (
        compute_angle_deg(normals, np.where(inside[..., None], near_normal, far_normal))[is_valid].max() < 0.1
    )


@pytest.mark.parametrize("width", [80, 320, 640])
def test_normals_are_robust_to_depth_quantisation(width):
    camera = CAMERA.scale_to_size(width)
    depth_m, normal = render_plane((0.6, 0.2, -1), camera)
    errors = compute_angle_deg(estimate_normals(350 / np.rint(350 / depth_m), camera), normal)
    assert np.quantile(errors, 0.99) < 3


def test_floor_normals_are_exact_at_grazing_angles():
    depth_m, normal, camera, _ = render_view(160, height_m=0.1, tilt_deg=0)
    assert compute_angle_deg(estimate_normals(depth_m, camera), normal)[70:].max() < 0.1


@pytest.mark.parametrize("seed", range(12))
def test_random_depth_gives_camera_facing_unit_normals_and_hha_matches_the_formula(seed):
    rng = np.random.default_rng(seed)
    camera = CAMERA.scale_to_size(*map(int, rng.integers(1, [200, 4][seed % 4 == 0], 2)))
    shape = camera.height, camera.width
    depth_m = np.exp(rng.normal(1, 10 ** rng.uniform(-3, 0), shape))
    holes = rng.random(shape) < rng.random()
    depth_m[holes] = rng.choice([0, -1, np.nan, np.inf], holes.sum())
    geometry = estimate_geometry(depth_m, camera)
    normals, hha = geometry.normals[~holes], geometry.to_hha()
    np.testing.assert_allclose(np.linalg.norm(normals, axis=-1), 1, atol=1e-5)
    assert (np.sum(normals * camera.compute_ray_directions()[~holes], axis=-1) < 0).all()
    channels = (
        310 / np.maximum(depth_m[~holes], 1),
        100 * geometry.height_m[~holes],
        compute_angle_deg(normals, geometry.up) + 38,
    )
    np.testing.assert_allclose(hha[~holes], np.clip(np.column_stack(channels), 0, 255), atol=0.55)
    assert hha.dtype == np.uint8 and not hha[holes].any() and not geometry.height_m[holes].any()


@pytest.mark.parametrize("width", [40, 320])
@pytest.mark.parametrize("pose", [(1.4, 20, 0), (1.1, 15, -10), (2.0, 50, 4), (2.4, 70, 0), (2.4, 90, 0)])
@pytest.mark.parametrize("noisy", [False, True])
def test_up_vector_and_heights_are_recovered(width, pose, noisy):
    exact, normal, camera, cam_to_world = render_view(width, *pose)
    depth_m = simulate_sensor(exact, normal, camera, KINECT, np.random.default_rng(0)) if noisy else exact
    geometry, up = estimate_geometry(depth_m, camera), cam_to_world[2, :3]
    assert compute_angle_deg(geometry.up, up) < 1.5
    errors = abs(geometry.height_m - (exact * (camera.compute_ray_directions() @ up) + pose[0]))[depth_m > 0]
    assert np.median(errors) < (0.06 if noisy else 0.02)


def test_frontal_plane_is_a_wall_unless_tilt_deg_is_given():
    camera = CAMERA.scale_to_size(80)
    depth_m, _ = render_plane((0, 0, -1), camera)
    assert encode_hha(depth_m, camera)[:, :, 2] == pytest.approx(128, abs=1)
    assert (encode_hha(depth_m, camera, tilt_deg=70) == (155, 0, 38)).all()


def test_camera_height_defaults_to_130_cm_without_visible_ground():
    camera = CAMERA.scale_to_size(80)
    depth_m, _ = render_plane((0, 0, -1), camera, 1.0)
    geometry = estimate_geometry(depth_m, camera)
    np.testing.assert_allclose(geometry.height_m, 1.3 - camera.compute_ray_directions()[..., 1], atol=0.01)


def test_zero_depth_encodes_as_black_and_wrong_shape_is_rejected():
    assert not encode_hha(np.zeros((30, 40)), CAMERA.scale_to_size(40)).any()
    with pytest.raises(UserError, match="camera is 640x480"):
        encode_hha(np.zeros((30, 40)), CAMERA)


def test_real_frame_matches_the_reference_of_gupta_et_al(data):
    directory = data / "nyuv2/hha-reference"
    depth, expected = (np.asarray(Image.open(directory / name)) for name in ("depth_filled.png", "hha.png"))
    difference = encode_hha(
        depth / 1e4, Intrinsics(640, 480, 518.8579, 519.4696, 324.5824, 252.7362)
    ) - expected.astype(float)
    assert (abs(difference).mean(axis=(0, 1)) < (0.01, 3, 7.5)).all()
    # The reference uses a smaller window, so its angles contain depth quantisation noise.
    assert abs(gaussian_filter(difference[..., 2], 5)).mean() < 3
