"""The camera profiles of examples that have lens distortion, or no frames."""

import dataclasses

import numpy as np
import pytest
from PIL import Image

from tests.segmentation.datasets import write_labelled_dataset
from viewsel.frames.distortion import Distortion, fit_pinhole_camera
from viewsel.frames.reader import read_frame
from viewsel.frames.sensor import Coverage
from viewsel.prior.camera_profiles import add_camera_profiles
from viewsel.prior.examples import ExampleFolder, Nyuv2, load_frameless_prior
from viewsel.render.frame_textures import crop_frame_textures


@pytest.fixture
def examples(tmp_path):
    """A pinhole spec, the same with barrel distortion, and one frame with noisy colour and complete depth."""
    write_labelled_dataset(tmp_path, [100])
    spec, [frame] = ExampleFolder(tmp_path).open_frames()
    shape = spec.camera.height, spec.camera.width
    Image.fromarray(np.random.default_rng(0).normal(128, 8, (*shape, 3)).astype(np.uint8)).save(frame.rgb)
    Image.fromarray(np.full(shape, 2000, np.uint16)).save(frame.depth)
    camera, distortion = fit_pinhole_camera(spec.camera, Distortion("equidistant", (0, 0, 0, 0)))
    return spec, dataclasses.replace(spec, camera=camera, distortion=distortion), frame


def test_undistortion_does_not_change_the_profiles(examples):
    *specs, frame = examples
    base = dataclasses.replace(Nyuv2().load_prior(), coverage=Coverage((0.1, 10), hole_rate=0))
    expected, actual = (
        add_camera_profiles(
            dataclasses.replace(base, camera=spec.camera), spec, [frame], [read_frame(frame, spec)]
        )
        for spec in specs
    )
    assert not read_frame(frame, specs[1]).depth_m.all()
    assert actual.depth_profile.holes is None
    assert actual.colour_profile == expected.colour_profile


def test_frame_textures_omit_the_border_that_undistortion_adds(examples):
    _, spec, frame = examples
    spec = dataclasses.replace(spec, camera=dataclasses.replace(spec.camera, cx=0.75 * spec.camera.width))
    label = np.full((spec.camera.height, spec.camera.width), 1, np.uint16)
    label[:, : spec.camera.width // 4] = 2  # as predicted, left of the raw image
    assert list(crop_frame_textures(spec, [(frame, label)], 1).by_class) == [spec.classes[0]]


def test_a_camera_without_frames_has_its_own_pixel_counts_and_no_profiles():
    camera = {"width": 64, "height": 48, "fov_deg": 70}
    prior = load_frameless_prior(ExampleFolder(camera=camera, classes=["background", "floor", "cable"]))
    assert (prior.depth_profile, prior.colour_profile) == (None, None)
    assert 0.7 < prior.summary.pixel_counts.sum() / (prior.frame_count * 64 * 48) < 1
