import dataclasses
from typing import get_args

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from tests.prior.test_stage import SERIAL_WORKERS
from tests.synthetic_scenes import write_example_frames
from viewsel.frames.colour_profile import (
    ColourEffect,
    ColourProfile,
    ColourStatistics,
    apply_colour_profile,
    measure_colour,
)
from viewsel.prior.examples import ExampleFolder
from viewsel.render.settings import Render
from viewsel.stages.prior import _fit_prior
from viewsel.stages.render import create_render_context

ALL_EFFECTS = get_args(ColourEffect)
STATISTICS = ColourStatistics(0.3, 0.4, 0.2, -0.15, 0.9, 0.012, 0.008)


def draw_chart(width=320):
    """Return an antialiased grey chequerboard whose edges fall at all sub-pixel positions."""
    squares = np.random.default_rng(0).integers(0, 30, (7, 9)) + 100 + 90 * (np.indices((7, 9)).sum(0) % 2)
    large = Image.fromarray(squares.astype(np.uint8)).resize((2560, 1920), Image.Resampling.NEAREST)
    return np.array(large.reduce(2560 // width).convert("RGB"))


def apply_statistics(rgb, effects, side_px=320):
    profile = ColourProfile(side_px, (STATISTICS,) * 400)  # many frames, so that there is little jitter
    return apply_colour_profile(rgb, profile, effects, np.random.default_rng(0))


def test_known_gains_blur_and_noise_are_measured():
    chart = draw_chart()
    values = ndimage.gaussian_filter(chart * np.array([1.1, 0.9, 0.7]), (1.2, 1.2, 0))
    values += np.random.default_rng(0).normal(0, 2, (240, 320, 1))
    measured = ColourStatistics(*measure_colour(values.round().astype(np.uint8)))
    assert (measured.red_cast, measured.blue_cast) == pytest.approx(np.log([1.1 / 0.9, 0.7 / 0.9]), abs=0.01)
    assert measured.mean == pytest.approx(0.937 * chart.mean() / 255, rel=0.02)
    assert measured.blur_px == pytest.approx(1.2, rel=0.15)
    assert measured.luma_noise * 255 == pytest.approx(2, rel=0.15) and measured.chroma_noise * 255 < 0.5


def test_render_takes_on_the_statistics():
    measured = measure_colour(apply_statistics(draw_chart(), ALL_EFFECTS))
    assert measured == pytest.approx(dataclasses.astuple(STATISTICS), rel=0.17)


@pytest.mark.parametrize(
    ("effect", "changed_indices"),
    [("exposure", [0]), ("contrast", [1]), ("white_balance", [2, 3]), ("blur", [4])],
)
def test_each_effect_changes_only_its_statistics(effect, changed_indices):
    before, after = (measure_colour(rgb) for rgb in (draw_chart(), apply_statistics(draw_chart(), [effect])))
    tolerances = [
        0.03,
        0.07,
        0.03,
        0.03,
        0.3,
        0.002,
        0.002,
    ]  # a nonlinear curve alters edges and contrast a little
    assert np.flatnonzero(~np.isclose(before, after, atol=tolerances)).tolist() == changed_indices


def test_blur_and_noise_scale_with_the_image_size():
    large = measure_colour(apply_statistics(draw_chart(640), ["blur"], side_px=480))
    assert large[4] == pytest.approx(STATISTICS.blur_px * 640 / 480, rel=0.15)
    small = measure_colour(apply_statistics(draw_chart(), ["noise"], side_px=640))
    assert small[5] == pytest.approx(STATISTICS.luma_noise / 2, rel=0.15)


@pytest.mark.parametrize("value", [0, 90, 255])
@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 50, 3)])
def test_flat_and_tiny_images_keep_their_tone(value, shape):
    rgb = apply_statistics(np.full(shape, value, np.uint8), ALL_EFFECTS)
    assert rgb.shape == shape and abs(rgb.mean() - value) < 25


def test_views_vary_even_with_one_frame_and_follow_the_seed():
    profile, chart = ColourProfile(320, (STATISTICS,)), draw_chart(80)
    images = [
        apply_colour_profile(chart, profile, ALL_EFFECTS, np.random.default_rng(seed))
        for seed in (0, 0, 1, 2, 3)
    ]
    assert np.array_equal(images[0], images[1]) and np.std([image.mean() for image in images]) > 2


def test_prior_follows_its_colour_images_and_skips_unreadable_ones(tmp_path, capsys):
    examples = ExampleFolder(write_example_frames(tmp_path))
    prior = _fit_prior(examples, None, SERIAL_WORKERS)
    assert prior.colour_profile is None
    (tmp_path / "rgb").mkdir()
    Image.fromarray(draw_chart(1280)).save(tmp_path / "rgb/0.png")
    Image.new("RGB", (320, 240)).save(tmp_path / "rgb/1.png")
    (tmp_path / "rgb/2.png").write_bytes(b"truncated")
    refitted = _fit_prior(examples, prior, SERIAL_WORKERS)
    assert [frame.mean > 0.5 for frame in refitted.colour_profile.frames] == [True, False]
    assert refitted.digest == prior.digest and "2.png" in "".join(capsys.readouterr())
    assert _fit_prior(examples, refitted, SERIAL_WORKERS) is refitted


@pytest.mark.parametrize("disabled", ["none", False, None, []])
def test_effects_are_on_by_default_and_can_be_disabled(prior, disabled):
    assert (
        create_render_context(Render(), prior.camera, prior).colour_profile
        == prior.colour_profile
        is not None
    )
    assert create_render_context(Render(colour_effects=disabled), prior.camera, prior).colour_profile is None
