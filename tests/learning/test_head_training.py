"""Tests of joint training, on features that are the noisy code of each patch's kind of object."""

import dataclasses

import numpy as np

from tests.synthetic_scenes import CAMERA
from viewsel.frames.spec import DatasetSpec
from viewsel.learning.encoded_frames import EncodedFrames
from viewsel.learning.head_training import HeadTrainer, TrainingData, compute_pseudo_labels
from viewsel.learning.settings import Learn
from viewsel.segmentation.settings import ModelConfig
from viewsel.training.feature_cache import quantise_features

SPEC = DatasetSpec(CAMERA, ("background", "chair", "storage"), background="background")


def make_frames(directory, frame_count, label_by_kind, offset=0.0):
    """Return frames with one column of patches for each of three kinds; `offset` shifts the features."""
    rng, model_config = np.random.default_rng(frame_count), ModelConfig("rgb", 64, None, "", "patch", False)
    frames = EncodedFrames(SPEC, [None] * frame_count, model_config, (2, 3, 30), directory)
    guide = np.broadcast_to(np.repeat([0, 120, 240], 4)[:, None], (8, 12, 3)).astype(np.uint8)
    for index in range(frame_count):
        features = np.eye(3).repeat(10, axis=1) + rng.normal(offset, 0.1, (2, 3, 30))
        frames.set_features(index, f"{offset}-{index}", quantise_features(features))
        frames.set_cells(index, guide, np.repeat(label_by_kind, 4))
    return frames


def predict_kinds(data, directory):
    head, _ = HeadTrainer(Learn(steps=60), 3, 0, directory).train_head(data, rounds=1)
    return compute_pseudo_labels(head, data.real, np.array([1]))[0, 4, 2::4].tolist()


def test_renders_teach_frames_without_labels_despite_an_offset_between_the_domains(tmp_path):
    renders, real = make_frames(tmp_path, 6, [1, 2, 3], offset=3), make_frames(tmp_path, 4, [0, 0, 0])
    assert predict_kinds(TrainingData([renders], real, np.arange(0), np.arange(4)), tmp_path) == [1, 2, 3]


def test_rendered_background_does_not_override_a_class_that_only_labels_have(tmp_path):
    renders, real = make_frames(tmp_path, 6, [1, 2, 1]), make_frames(tmp_path, 4, [1, 2, 3])
    data = TrainingData([renders], real, np.arange(1), np.arange(1, 4))
    assert predict_kinds(data, tmp_path) == [1, 2, 3]
    real.spec = dataclasses.replace(SPEC, background="")  # now the renders' label 1 is an ordinary class
    assert predict_kinds(data, tmp_path) == [1, 2, 1]
