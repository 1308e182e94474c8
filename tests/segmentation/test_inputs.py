import dataclasses

import numpy as np
import pytest
import torch

from tests.segmentation.datasets import write_labelled_dataset
from tests.synthetic_scenes import CAMERA, render_example_frame
from viewsel.segmentation.batches import BalancedCrossEntropy, BatchBuilder
from viewsel.segmentation.dataset import SegmentationDataset
from viewsel.segmentation.inputs import (
    CHANNELS,
    INPUT_OFFSET,
    compute_input_shape,
    encode_inputs,
    mirror_inputs,
    resize_nearest,
)
from viewsel.segmentation.settings import Train

MODEL_CONFIG = Train(size=64).model_config


def test_mirrored_input_equals_encoding_of_mirrored_scene():
    depth_m = render_example_frame(1.4, 20, 5)[1]
    mirrored_camera = dataclasses.replace(CAMERA, cx=CAMERA.width - 1 - CAMERA.cx)
    expected = encode_inputs(MODEL_CONFIG, depth_m.shape, depth_m[:, ::-1], None, mirrored_camera).astype(int)
    flipped = mirror_inputs(encode_inputs(MODEL_CONFIG, depth_m.shape, depth_m, None, CAMERA), "depth")
    assert abs(expected - flipped).mean(axis=(0, 1)).max() < 1


def test_depth_holes_are_preserved_and_do_not_affect_neighbours():
    depth_m = render_example_frame(1.4, 20, 0)[1]
    depth_with_hole = depth_m.copy()
    depth_with_hole[10:30, 20:50] = 0
    intact, encoded = (
        encode_inputs(MODEL_CONFIG, (48, 64), depth, None, CAMERA).astype(int)
        for depth in (depth_m, depth_with_hole)
    )
    hole_mask = resize_nearest(depth_with_hole, (48, 64)) == 0
    assert (encoded[hole_mask][:, :-1] == INPUT_OFFSET).all() and (
        encoded[hole_mask][:, -1] < INPUT_OFFSET
    ).all()
    assert abs(encoded - intact)[~hole_mask][:, :5].max() <= 2


@pytest.mark.parametrize("inputs", CHANNELS)
@pytest.mark.parametrize("size", [(1, 1), (5, 700), (333, 47), (960, 1280)])
@pytest.mark.parametrize("depth", [0, 2])
def test_frames_of_any_size_can_be_encoded(inputs, size, depth):
    shape, model_config = compute_input_shape(*size, 64), dataclasses.replace(MODEL_CONFIG, inputs=inputs)
    camera = CAMERA.scale_to_size(*size[::-1])
    pixels = encode_inputs(
        model_config, shape, np.full(size, depth, "f4"), np.zeros((*size, 3), "u1"), camera
    )
    assert pixels.shape == (*shape, len(CHANNELS[inputs])) and max(shape) == 64


def test_augmentation_keeps_labels_aligned_with_pixels(tmp_path):
    dataset = SegmentationDataset(
        write_labelled_dataset(tmp_path / "frames"), "train.test", MODEL_CONFIG, tmp_path
    )
    dataset.chunks[0].write()
    pixels, labels = BatchBuilder(dataset, augment=True, mirror=True).build_batch(
        np.zeros(20, int), np.random.default_rng(0)
    )
    assert len(labels.unique(dim=0)) == 20
    height = pixels[..., CHANNELS["depth"].index("height")]
    original, label = dataset[0]
    assert height[labels == 2].max() <= original[label == 2][:, 1].max() < height[labels == 1].median()


def test_unlabelled_pixels_have_no_loss():
    scores = torch.randn(1, 2, 2, 2, requires_grad=True)
    loss = BalancedCrossEntropy(np.array([9, 1]), 0.5, torch.device("cpu"))
    loss(scores, torch.tensor([[[0, 1], [2, 0]]], dtype=torch.int16)).backward()
    assert (scores.grad[0, 0] != 0).tolist() == [[False, True], [True, False]]
    assert loss(scores, torch.zeros(1, 8, 8, dtype=torch.int16)) == 0
