import numpy as np
import pytest

from viewsel.camera import Intrinsics, compute_tilt_and_roll, make_poses


def test_scaling_preserves_the_field_of_view():
    camera = Intrinsics(320, 240, 259, 261, 150, 130)
    for scaled in camera.scale_to_size(640), camera.scale_to_size(height=60), camera.scale_to_size(100, 100):
        assert (-0.5 - scaled.cx) / scaled.fx == pytest.approx((-0.5 - 150) / 259)
        assert (scaled.height - 0.5 - scaled.cy) / scaled.fy == pytest.approx((239.5 - 130) / 261)
    assert camera.scale_to_size(640).height == 480
    assert camera.scale_to_size(height=60).width == 80


def test_horizontal_camera_facing_x_has_opencv_axes():
    [pose] = make_poses(np.array([[1.0, 2, 3]]), *np.zeros((3, 1)))
    np.testing.assert_allclose(pose[:3].T, [[0, -1, 0], [0, 0, -1], [1, 0, 0], [1, 2, 3]], atol=1e-12)


def test_positive_tilt_looks_down_and_positive_roll_lowers_the_right_side():
    [pose] = make_poses(np.zeros((1, 3)), np.zeros(1), np.array([0.3]), np.array([0.2]))
    assert pose[2, 2] < 0 and pose[2, 0] < 0


def test_tilt_and_roll_round_trip_through_proper_rotations():
    yaw, tilt, roll = np.random.default_rng(0).uniform(-1.5, 1.5, (3, 100))
    rotation = make_poses(np.zeros((100, 3)), 2 * yaw, tilt, 2 * roll)[:, :3, :3]
    np.testing.assert_allclose(np.linalg.det(rotation), 1)
    np.testing.assert_allclose(compute_tilt_and_roll(rotation[:, 2]), [tilt, 2 * roll])
