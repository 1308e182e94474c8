from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.synthetic_scenes import CAMERA, render_example_frame
from viewsel.errors import UserError
from viewsel.frames.distortion import Distortion, fit_pinhole_camera
from viewsel.frames.spec import DatasetSpec
from viewsel.segmentation.networks import SegmentationNetwork
from viewsel.segmentation.predictor import Segmenter
from viewsel.segmentation.settings import Train


def test_colour_may_have_another_size_but_not_another_aspect_ratio():
    segmenter = Segmenter(SegmentationNetwork(Train(inputs="rgbd", size=48).model_config, ["wall", "floor"]))
    _, depth_m = render_example_frame(1.4, 20, 0)
    assert segmenter.predict(depth_m, np.zeros((240, 320, 3), np.uint8), CAMERA).shape == depth_m.shape
    with pytest.raises(UserError, match=r"rgb is 240x320.*aspect ratio"):
        segmenter.predict(depth_m, np.zeros((320, 240, 3), np.uint8), CAMERA)


def test_labels_follow_the_raw_image_of_the_training_lens(monkeypatch):
    camera, distortion = fit_pinhole_camera(CAMERA, Distortion("brown_conrady", (-0.28, 0.07, 0, 0)))
    spec = DatasetSpec(camera, ("dark", "bright"), distortion=distortion)
    model_config = Train(inputs="rgb", size=CAMERA.width).model_config
    segmenter, inputs = Segmenter(SegmentationNetwork(model_config, spec.classes), spec=spec), []

    def compute_brightness_scores(pixels):
        inputs.append(pixels[0])
        return torch.tensor(np.stack([255 - pixels[..., 0], pixels[..., 0]], axis=1)).float()

    monkeypatch.setattr(segmenter, "compute_scores", compute_brightness_scores)
    is_bright = np.broadcast_to(np.arange(CAMERA.width) // 12 % 2, (CAMERA.height, CAMERA.width))
    rgb = np.uint8(255 * np.dstack([is_bright] * 3))
    for given_camera in (None, spec.camera, spec.raw_camera):
        assert np.mean(segmenter.predict(rgb=rgb, camera=given_camera) == is_bright + 1) > 0.98
    segmenter.predict(rgb=rgb, camera=replace(CAMERA, fx=2 * CAMERA.fx))
    assert all(np.mean(pixels != rgb) > 0.1 for pixels in inputs[:3]) and np.array_equal(inputs[3], rgb)
