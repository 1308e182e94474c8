import functools
import json

import numpy as np
import pytest
from PIL import Image

from tests.frames.views import render_plane
from tests.prior import sensor_models as models
from tests.prior.test_store import replace_entries
from viewsel.camera import Intrinsics
from viewsel.errors import UserError
from viewsel.frames.depth_cues import invert_depth
from viewsel.frames.depth_profile import DepthProfile
from viewsel.frames.normals import estimate_normals
from viewsel.frames.random_fields import sample_field
from viewsel.frames.reader import Frame
from viewsel.frames.sensor import fit_sensor, make_interior_mask
from viewsel.prior.camera_profiles import fit_depth_profile
from viewsel.prior.coverage import CoverageAccumulator
from viewsel.prior.hole_geometry import complete_geometry
from viewsel.prior.store import load_prior, save_prior
from viewsel.render.settings import Render
from viewsel.stages.render import create_render_context

pytestmark = pytest.mark.slow

STEREO, KINECT, TIME_OF_FLIGHT = models.SENSORS


@functools.cache
def record_sensor(name):
    """Return the example views and their depth, and other views with theirs."""
    simulate, *pose = models.SENSORS[name]
    examples, others = (models.render_views(12, *pose, seed) for seed in (0, 1))
    return (
        examples,
        models.record_frames(simulate, examples),
        others,
        models.record_frames(simulate, others, 1),
    )


@functools.cache
def fit_named_sensor(name, convert_label=np.asarray):
    return models.fit_profile(*record_sensor(name)[:2], convert_label)


@pytest.mark.parametrize("name", models.SENSORS)
def test_holes_and_noise_are_reproduced_in_other_rooms(name):
    *_, views, expected = record_sensor(name)
    profile, subsets = fit_named_sensor(name), models.make_subsets(views)
    rendered = models.imitate_frames(profile, views)
    for subset, mask in subsets.items():
        if subset != "from 78°":  # a surface that is lost entirely gives no evidence of its angle
            rate = np.mean(expected[mask] == 0)
            assert np.mean(rendered[mask] == 0) == pytest.approx(rate, abs=0.04, rel=0.25), subset
    for subset in ("to 2.5 m", "from 5 m"):
        (size, grain), (expected_size, expected_grain) = (
            models.measure_errors(views, depths_m, subsets[subset] & ~subsets["edges"])
            for depths_m in (rendered, expected)
        )
        assert size == pytest.approx(expected_size, rel=0.15) and abs(grain - expected_grain) < 0.06
    assert models.measure_hole_width(rendered) == pytest.approx(models.measure_hole_width(expected), rel=0.4)
    assert not profile.is_inpainted


@pytest.mark.parametrize(
    ("name", "baseline_m", "step_per_m", "far_m"),
    [(STEREO, 0.05, 0.0015, None), (KINECT, 0.075, 0.00287, 6), (TIME_OF_FLIGHT, 0, 0, None)],
)
def test_physical_parameters_are_recovered(name, baseline_m, step_per_m, far_m):
    profile = fit_named_sensor(name)
    assert profile.holes.baseline_m == pytest.approx(baseline_m, abs=0.015)
    assert profile.noise.step_per_m == pytest.approx(step_per_m, rel=0.02)
    assert profile.holes.near_m == 0 and profile.holes.far_m == (far_m and pytest.approx(far_m, rel=0.02))


@pytest.mark.parametrize("convert_label", [models.coarsen_label, np.zeros_like])
def test_low_stereo_camera_keeps_the_far_floor_without_true_labels(convert_label):
    views = record_sensor(STEREO)[2]
    rendered = models.imitate_frames(fit_named_sensor(STEREO, convert_label), views)
    assert 0.07 < np.mean(rendered[models.make_subsets(views)["floor from 3 m"]] == 0) < 0.17


def test_hole_rate_is_independent_of_the_image_size_and_the_seed_determines_the_holes():
    profile, views = fit_named_sensor(STEREO), record_sensor(STEREO)[2]
    small_views = models.render_views(12, *models.SENSORS[STEREO][1:], 1, width=100)
    first, repeated, other = (models.imitate_frames(profile, small_views, seed) for seed in (0, 0, 1))
    assert np.array_equal(first, repeated) and not np.array_equal(first, other)
    assert np.mean(first == 0) == pytest.approx(
        np.mean(models.imitate_frames(profile, views) == 0), abs=0.015
    )


def test_inpainted_depth_is_detected_and_imitated():
    examples, _, views, _ = record_sensor(KINECT)
    profile = models.fit_profile(examples, models.record_frames(models.simulate_inpainted, examples))
    assert profile.is_inpainted and profile.holes.margins == pytest.approx((0.08, 0, 0, 0), abs=0.01)
    assert 0.7 < profile.blur * 320 < 1.1
    rendered, subsets = models.imitate_frames(profile, views), models.make_subsets(views)
    roughness = np.pad(abs(np.diff(1 / rendered, 2)), [(0, 0), (0, 0), (1, 1)])
    assert rendered.all()
    assert np.median(roughness[subsets["screen"]]) < 0.4 * np.median(roughness[subsets["wall"]])
    assert np.median(roughness[subsets["wall"]]) == pytest.approx(0.002, rel=0.3)


def test_exact_depth_stays_exact():
    views = record_sensor(KINECT)[0]
    profile = models.fit_profile(views, models.record_frames(lambda view, _: view.depth_m, views))
    np.testing.assert_allclose(models.imitate_frames(profile, views[:1])[0], views[0].depth_m, rtol=1e-5)


@pytest.mark.parametrize("width", [80, 320])
def test_exact_depth_with_rough_objects_is_not_taken_for_inpainted(width):
    def add_relief(view, rng):
        return view.depth_m + 0.02 * models.sample_noise(view, rng, 2) * (view.depth_m < 2.2)

    views = models.render_views(12, 1.3, 15, 0, width)
    assert models.fit_profile(views, models.record_frames(add_relief, views)) == DepthProfile()


def test_quantisation_of_z_is_recovered():
    views = record_sensor(KINECT)[0][:4]
    profile = models.fit_profile(views, models.record_frames(lambda view, _: view.depth_m.round(2), views))
    assert (profile.noise.step_per_m, profile.noise.step_m) == pytest.approx((0, 0.01))


def test_each_effect_can_be_selected_alone():
    profile, views = fit_named_sensor(STEREO), record_sensor(STEREO)[2][:1]
    [holes], [noise] = (
        models.imitate_frames(profile.select_effects([name]), views) for name in ("holes", "noise")
    )
    assert not holes.all() and np.allclose(holes[holes > 0], views[0].depth_m[holes > 0])
    assert noise.all() and not np.allclose(noise, views[0].depth_m, rtol=0.01)


def test_hole_in_a_plane_has_the_distance_and_angle_of_that_plane():
    camera = models.CAMERA.scale_to_size(80)
    depth_m, normal = render_plane((0.3, 0.6, 0.7), camera)
    measured = invert_depth(depth_m)
    measured[:20] = 0
    completed, cosine = complete_geometry(measured, np.ones(depth_m.shape, np.uint16), camera, 0)
    np.testing.assert_allclose(1 / completed, depth_m, rtol=1e-3)
    np.testing.assert_allclose(cosine, models.View(camera, depth_m, normal, None, None).cosine, atol=1e-3)


@pytest.mark.parametrize("shape", [(60, 80), (75, 45)])
def test_field_has_unit_variance_and_the_requested_correlation(shape):
    rng = np.random.default_rng(0)
    fields = np.array([sample_field(shape, ((2 / max(shape), 0.5), (1e-4, 0.5)), rng) for _ in range(40)])
    assert fields.var() == pytest.approx(1, abs=0.04)
    assert np.mean(fields[:, 2:] * fields[:, :-2]) == pytest.approx(0.5 * np.exp(-0.5), abs=0.04)


@pytest.mark.parametrize("seed", range(24))
def test_degenerate_frames_give_a_usable_profile(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.choice([1, 2, 9, 70], 2).tolist()
    depths_m = rng.choice([0.01, 2, 300]) * (1 + rng.choice([0, 0.01, 3]) * rng.random((2, height, width)))
    depths_m *= rng.random(depths_m.shape) >= rng.choice([0, 0.5, 0.999])
    depths_m[0, 0, 0] = 1
    frames = [Frame(rng.integers(3, size=(height, width), dtype=np.uint16), d) for d in depths_m.astype("f4")]
    profile = fit_depth_profile(
        frames, Intrinsics(width, height, 50, 50, width / 2, height / 2), (0, 0, 0, 0)
    )
    rendered = models.imitate_frames(profile, models.render_views(1, 1.3, 15, 0, width=40))
    assert np.isfinite(rendered).all() and rendered.min() >= 0


def test_holes_of_a_real_kinect_frame_are_reproduced(data):
    raw, filled, label = (
        np.array(Image.open(data / f"nyuv2/hha-reference/{name}.png"))
        for name in ("depth_raw", "depth_filled", "label")
    )
    camera = Intrinsics(640, 480, 518.9, 519.5, 324.6, 252.7)
    raw_m, filled_m = np.array([raw, filled], np.float32) / np.float32(1e4)
    coverage = CoverageAccumulator(camera)
    coverage.add_frame(raw_m)
    margins = coverage.to_coverage().margins
    profile = fit_depth_profile([Frame(label.astype(np.uint16), raw_m)], camera, margins)
    view = models.View(
        camera, filled_m, estimate_normals(filled_m, camera), label, np.arange(label.max() + 1)
    )
    is_hole = models.imitate_frames(profile, [view] * 10) == 0
    inside = make_interior_mask(raw.shape, np.add(margins, 0.02))
    assert is_hole.mean() == pytest.approx(np.mean(raw == 0), abs=0.02)
    assert is_hole[:, inside].mean() == pytest.approx(np.mean(raw[inside] == 0), rel=0.35)
    assert is_hole[:, inside & (raw == 0)].mean() > 5 * is_hole[:, inside & (raw > 0)].mean()
    assert fit_depth_profile([Frame(label.astype(np.uint16), filled_m)], camera, (0, 0, 0, 0)).is_inpainted


def test_profile_is_stored_and_validated_and_a_prior_without_one_keeps_its_sensor(tmp_path, prior):
    save_prior(prior, file := tmp_path / "prior.npz")
    sensor = create_render_context(Render(sensor="fit"), prior.camera, load_prior(file)).sensor
    assert isinstance(sensor, DepthProfile) and sensor == prior.depth_profile and sensor.is_inpainted
    with np.load(file) as stored:
        header = json.loads(str(stored["header"]))
    header["depth_profile"]["holes"]["table_scores"].pop()
    replace_entries(file, header=np.array(json.dumps(header)))
    with pytest.raises(UserError, match="not a readable prior"):
        load_prior(file)
    del header["depth_profile"], header["colour_profile"]
    replace_entries(file, header=np.array(json.dumps(header)))
    context = create_render_context(Render(sensor="fit"), prior.camera, load_prior(file))
    assert context.sensor == fit_sensor(prior) and context.colour_profile is None
    assert load_prior(file).digest == prior.digest
