import dataclasses
import json

import numpy as np
import pytest
from PIL import Image

from tests.frames.views import render_view
from tests.prior.test_fit import build_accumulator
from tests.prior.test_store import replace_entries
from tests.synthetic_scenes import write_example_frames
from viewsel.errors import UserError
from viewsel.frames.normals import estimate_normals
from viewsel.frames.reader import read_frame
from viewsel.frames.sensor import fit_sensor, simulate_sensor
from viewsel.prior.coverage import CoverageAccumulator
from viewsel.prior.examples import ExampleFolder
from viewsel.prior.store import load_prior, save_prior


def simulate_views(prior, width=320):
    sensor, rng = fit_sensor(prior), np.random.default_rng(0)
    return np.array(
        [simulate_sensor(*render_view(width, yaw_deg=yaw)[:3], sensor, rng) for yaw in (5, 20, 25)]
    )


def add_depth_holes(directory, is_hole):
    """Zero the examples' depth where `is_hole(depth_mm)` is true, and return their depth in metres."""
    frames = []
    for file in sorted((directory / "depth").iterdir()):
        depth_mm = np.array(Image.open(file))
        depth_mm[is_hole(depth_mm)] = 0
        Image.fromarray(depth_mm).save(file)
        frames.append(depth_mm / 1000)
    return np.array(frames)


@pytest.mark.parametrize("width", [40, 320])
@pytest.mark.parametrize("rate", [0, 0.03, 0.5])
def test_fitted_sensor_reproduces_the_hole_rate_and_range(tmp_path, rate, width):
    rng = np.random.default_rng(0)
    real = add_depth_holes(write_example_frames(tmp_path), lambda depth: rng.random(depth.shape) < rate)
    save_prior(build_accumulator(*ExampleFolder(tmp_path).open_frames()).to_prior(), tmp_path / "prior.npz")
    prior = load_prior(tmp_path / "prior.npz")
    assert prior.coverage.range_m == pytest.approx((real[real > 0].min(), real.max()))
    assert np.mean(simulate_views(prior, width) == 0) == pytest.approx(np.mean(real == 0), abs=0.005)


def test_fitted_sensor_reproduces_a_short_range_and_invalid_margins(tmp_path):
    margin_mask = np.ones((120, 160), bool)
    margin_mask[12:, 8:-16] = False
    add_depth_holes(write_example_frames(tmp_path), lambda depth: margin_mask | (depth > 4500))
    rendered = simulate_views(build_accumulator(*ExampleFolder(tmp_path).open_frames()).to_prior())
    assert 4.4 < rendered.max() <= 4.5 and not rendered[:, margin_mask.repeat(2, 0).repeat(2, 1)].any()
    assert rendered[:, 24].any() and rendered[:, :, 16].any() and rendered[:, :, -33].any()


@pytest.mark.parametrize(("far_m", "rate"), [(3.5, 0), (5, 0.1)])
def test_fitted_sensor_approximates_the_hole_rate_of_real_rooms_beyond_its_range(data, prior, far_m, rate):
    spec, stored_frames = ExampleFolder(data / "nyuv2/train").open_frames()
    camera, rng = spec.camera.scale_to_size(80), np.random.default_rng(0)
    exact = np.array([read_frame(frame, spec).depth_m[2::4, 2::4] for frame in stored_frames[::8]])
    real, coverage = exact * (exact < far_m) * (rng.random(exact.shape) >= rate), CoverageAccumulator(camera)
    for depth_m in real:
        coverage.add_frame(depth_m)
    sensor = fit_sensor(dataclasses.replace(prior, coverage=coverage.to_coverage()))
    rendered = np.array(
        [simulate_sensor(frame, estimate_normals(frame, camera), camera, sensor, rng) for frame in exact]
    )
    assert np.mean(rendered == 0) == pytest.approx(np.mean(real == 0), rel=0.2)


def test_sensor_fitted_to_inpainted_nyudv2_produces_no_holes(prior):
    assert fit_sensor(prior).range_m == pytest.approx((0.71, 9.98), abs=0.01) and simulate_views(prior).all()


def test_coverage_merges_across_batches(tmp_path):
    add_depth_holes(write_example_frames(tmp_path), lambda depth: depth > 4000)
    spec, stored_frames = ExampleFolder(tmp_path).open_frames()
    merged = build_accumulator(spec, stored_frames[2:], area_frames=stored_frames)
    merged.merge(build_accumulator(spec, stored_frames[:2], area_frames=stored_frames))
    assert merged.to_prior().coverage == build_accumulator(spec, stored_frames).to_prior().coverage


@pytest.mark.parametrize("ranges", [None, {"floor": [1, 3]}])
def test_fit_sensor_rejects_examples_without_depth(tmp_path, ranges):
    examples = ExampleFolder(write_example_frames(tmp_path), use_depth=False, depth_prior_m=ranges)
    with pytest.raises(UserError, match="needs examples with depth"):
        fit_sensor(build_accumulator(*examples.open_frames()).to_prior())


def test_prior_without_coverage_loads_with_the_same_digest(tmp_path, prior):
    header = {"viewsel_prior": 1, "classes": prior.classes, "camera": vars(prior.camera)}
    save_prior(prior, file := tmp_path / "prior.npz")
    replace_entries(
        file, header=np.array(json.dumps(header | dict.fromkeys(["background", "credit", "source"], "")))
    )
    assert load_prior(file).digest == prior.digest
    with pytest.raises(UserError, match="fit it again"):
        fit_sensor(load_prior(file))
