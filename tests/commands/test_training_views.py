"""The rooms and classes of training views, and the protection of a model's earlier ones."""

import numpy as np
import pytest

import viewsel
from tests.learning.backbones import TINY_BACKBONE, write_backbone_weights
from tests.segmentation.datasets import write_labelled_dataset
from tests.synthetic_scenes import SMALL_BUDGET_OVERRIDES, read_files
from viewsel.commands.training_views import TrainingViews
from viewsel.frames.writer import get_image_path, write_image
from viewsel.scenes.builtin.source import Builtin
from viewsel.segmentation.settings import MODEL_FILE
from viewsel.stages.inspect_classes import find_unmatched_classes
from viewsel.storage.ownership import OverwriteError

pytestmark = pytest.mark.slow


def test_a_class_of_a_rare_room_type_is_found(workers):
    # With this seed, samples of 32 and of 50 rooms both miss the warehouse.
    scenes, classes = Builtin(count=70, seed=1), ("background", "pallet rack")
    views = TrainingViews(viewsel.Job(scenes=scenes), classes, False, workers)
    assert views.find_scene_classes().tolist() == [False, True]
    assert find_unmatched_classes(scenes, classes, "background", workers) == []


def test_rooms_are_not_fitted_to_a_camera_without_frames(tmp_path, workers):
    examples = "examples.camera.width=64", "examples.camera.fov_deg=70", "examples.classes=[floor,wall,cable]"
    job = viewsel.configure(
        *SMALL_BUDGET_OVERRIDES, *examples, "scenes.count=1", "views=1", f"out={tmp_path}"
    ).job
    viewsel.select(job, workers)
    assert not viewsel.load_scenes(tmp_path).fitted.type_shares


def test_suggest_keeps_the_training_views_of_an_earlier_version(tmp_path, workers):
    write_labelled_dataset(frames := tmp_path / "frames", [100, 200])
    (frames / "label/200.png").unlink()
    path = get_image_path(tmp_path / "out/training-views/first/dataset", "rgb", "view")
    path.parent.mkdir(parents=True)
    write_image(path, np.zeros((8, 8, 3), np.uint8), "f" * 32)
    (tmp_path / "out" / MODEL_FILE).touch()
    job = viewsel.configure(
        "examples=folder", f"examples.path={frames}", f"out={tmp_path}/out", "scenes.count=1",
        f"learn.backbone={TINY_BACKBONE}", f"learn.weights={write_backbone_weights(tmp_path)}",
    ).job  # fmt: skip
    expected = read_files(path.parent)
    with pytest.raises(OverwriteError, match=r"training views from an earlier viewsel.*overwrite=true"):
        viewsel.suggest(job, workers)
    assert read_files(path.parent) == expected
