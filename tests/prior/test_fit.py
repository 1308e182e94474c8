import numpy as np
import pytest
from PIL import Image

from tests.synthetic_scenes import CAMERA, render_example_frame, write_example_frames
from viewsel.camera import compute_tilt_and_roll
from viewsel.frames.reader import Frame, read_frame
from viewsel.prior.examples import ExampleFolder
from viewsel.prior.fit import accumulate_frames, compute_labelled_area, count_labelled_pixels
from viewsel.prior.gravity import estimate_pose, mask_pose_outliers


def build_accumulator(spec, stored_frames, area_frames=None):
    all_frames = area_frames or stored_frames
    return accumulate_frames(
        spec, compute_labelled_area(count_labelled_pixels(spec, all_frames), len(all_frames)), stored_frames
    )


def test_histogram_matches_numpy(tmp_path):
    write_example_frames(tmp_path, frame_count=1)
    rng = np.random.default_rng(0)
    Image.fromarray(rng.integers(0, 41, (120, 160), dtype=np.uint8)).save(tmp_path / "label/1.png")
    depth_mm = rng.integers(1, 9000, (120, 160), dtype=np.uint16) * (rng.random((120, 160)) < 0.8)
    Image.fromarray(depth_mm).save(tmp_path / "depth/1.png")
    spec, stored_frames = ExampleFolder(tmp_path).open_frames()
    prior = build_accumulator(spec, stored_frames).to_prior()
    frames = [read_frame(stored_frame, spec) for stored_frame in stored_frames]
    label = np.array([frame.label for frame in frames])
    depth_m = np.array([frame.depth_m for frame in frames])
    _, y, x = np.indices(label.shape) + 0.5
    samples = np.stack([label, y, x, np.minimum(depth_m, 7.9)], axis=-1)
    expected, _ = np.histogramdd(
        samples[depth_m > 0], (40, 20, 20, 32), [(0.5, 40.5), (0, 120), (0, 160), (0, 8)]
    )
    np.testing.assert_array_equal(prior.counts, expected)
    assert prior.counts_without_depth.sum() == np.sum((label > 0) & (depth_m == 0))
    np.testing.assert_allclose(prior.density.sum(axis=(1, 2, 3)), 1, rtol=1e-5)
    np.testing.assert_array_equal(
        prior.frame_fractions,
        [(label == class_label).any(axis=(1, 2)).mean() for class_label in range(1, 41)],
    )


def test_pose_step_does_not_change_the_histograms(tmp_path):
    spec, stored_frames = ExampleFolder(write_example_frames(tmp_path)).open_frames()
    full = build_accumulator(spec, stored_frames).to_prior()
    sampled = accumulate_frames(spec, full.labelled_area, stored_frames, pose_step=2).to_prior()
    assert np.array_equal(sampled.counts, full.counts) and np.isfinite(sampled.tilt_deg).tolist() == [
        True,
        False,
        True,
    ]


def test_accumulators_merge_in_any_order(tmp_path):
    spec, stored_frames = ExampleFolder(write_example_frames(tmp_path)).open_frames()
    merged = build_accumulator(spec, stored_frames[2:], area_frames=stored_frames)
    merged.merge(build_accumulator(spec, stored_frames[:2], area_frames=stored_frames))
    assert merged.to_prior().digest == build_accumulator(spec, stored_frames).to_prior().digest


@pytest.mark.parametrize("pose", [(1.4, 20, 0), (1.5, 25, -12), (0.15, -5, 3), (2.4, 70, 0), (1.2, 30, 90)])
def test_pose_is_recovered_despite_quantisation_and_holes(pose):
    label, depth_m = render_example_frame(*pose)
    depth_m = 350 / np.rint(350 / depth_m) * (np.random.default_rng(0).random(depth_m.shape) > 0.1)
    estimate = estimate_pose(Frame(label, depth_m), CAMERA, floor_label=2)
    assert estimate[0] == pytest.approx(pose[0], abs=0.03)
    assert estimate[1:] == pytest.approx(pose[1:], abs=1.5)


def test_without_a_floor_class_only_the_height_is_unknown():
    estimate = estimate_pose(Frame(*render_example_frame(1.4, 20, 5)), CAMERA, floor_label=0)
    assert np.isnan(estimate[0]) and estimate[1:] == pytest.approx((20, 5), abs=1)


def test_single_rotated_frame_is_an_outlier_but_a_second_camera_is_not():
    estimates = np.array([(1.4, 15, 0)] * 200 + [(2.5, 80, 0)] * 10 + [(3, 30, 90)], dtype=np.float32)
    assert np.isnan(mask_pose_outliers(estimates)[:, 1]).nonzero()[0].tolist() == [210]


def test_real_frame_poses_match_planes_fitted_to_their_floors(data):
    spec, stored_frames = ExampleFolder(data / "nyuv2/train").open_frames()
    errors = []
    for frame in (read_frame(stored_frame, spec) for stored_frame in stored_frames[::4]):
        points = (spec.camera.compute_ray_directions() * frame.depth_m[..., None])[frame.label == 2]
        if len(points) > 8000:
            normal = np.linalg.eigh(np.cov(points.T))[1][:, 0]
            up = -normal * np.sign(normal @ points.mean(axis=0))
            expected = -up @ points.mean(axis=0), *np.degrees(compute_tilt_and_roll(up))
            errors.append(np.subtract(estimate_pose(frame, spec.camera, 2), expected))
    assert len(errors) > 50 and (np.median(np.abs(errors), axis=0) < (0.05, 1, 1)).all()


def test_shipped_prior_matches_the_nyudv2_training_split(data, prior):
    fitted = build_accumulator(*ExampleFolder(data / "nyuv2/train").open_frames()).to_prior()
    for name, array in prior.get_arrays().items():
        np.testing.assert_allclose(fitted.get_arrays()[name], array, atol=1e-2, err_msg=name)
    assert (prior.camera, prior.frame_count) == (fitted.camera, 795) and "Silberman" in prior.credit
    assert prior.coverage == fitted.coverage
    assert not prior.labelled_area[:2].any() and prior.labelled_area[20:-20, 20:-20].all()
