"""Textures that are cropped from real frames."""

import numpy as np
import pytest
from PIL import Image

from tests.segmentation.datasets import write_labelled_dataset
from viewsel.errors import UserError
from viewsel.prior.examples import ExampleFolder, Nyuv2
from viewsel.render.frame_textures import crop_frame_textures
from viewsel.render.settings import Render
from viewsel.stages.frame_textures import read_example_textures


def test_crops_stay_inside_their_regions(tmp_path):
    write_labelled_dataset(tmp_path, [100])
    spec, [frame] = ExampleFolder(tmp_path).open_frames()
    label = np.zeros((spec.camera.height, spec.camera.width), np.uint16)
    label[:, : spec.camera.width // 3], label[:, spec.camera.width // 2 :], label[:2] = 1, 2, 3
    Image.fromarray(np.uint8([(0, 200, 0), (200, 0, 0), (0, 0, 200), (0, 200, 0)])[label]).save(frame.rgb)
    by_class = crop_frame_textures(spec, [(frame, label)], 1).by_class
    assert list(by_class) == list(spec.classes[:2])  # the third region is too thin
    for [crop], channel in zip(by_class.values(), (0, 2), strict=True):
        assert ((crop.load_texture().pixels > 60) == (np.arange(3) == channel)).all()
    with pytest.raises(UserError, match="labelled regions that are wider than 11%"):
        crop_frame_textures(spec, [(frame, label * (label == 3))], 1)


def test_frame_textures_are_opt_in_and_need_images():
    assert read_example_textures(Nyuv2(), Render()) is None
    with pytest.raises(UserError, match="a prior has none"):
        read_example_textures(Nyuv2(), Render(frame_textures=0.5))
