"""What `viewsel train` derives from its datasets, and which datasets it refuses."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import viewsel
from tests.segmentation.datasets import (
    CLASSES,
    TINY_SETTINGS,
    train_model,
    transform_images,
    update_spec,
    write_labelled_dataset,
)
from tests.synthetic_scenes import CAMERA
from viewsel import UserError
from viewsel.segmentation.recipe import Recipe
from viewsel.segmentation.settings import Train

ONE_STEP = {"size": 32, "batch": 2, "finetune_steps": 1}


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    return write_labelled_dataset(tmp_path_factory.mktemp("frames"))


@pytest.fixture(scope="module")
def test_frames(tmp_path_factory):
    return write_labelled_dataset(tmp_path_factory.mktemp("test_frames"), (15, 30))


@pytest.fixture(scope="module")
def model_directory(frames, tmp_path_factory):
    train_model(directory := tmp_path_factory.mktemp("model"), finetune=frames, mirroring=True, **ONE_STEP)
    return directory


def write_corridor_dataset(directory, wall_names, half_widths_m):
    write_labelled_dataset(directory, half_widths_m)
    x, y = np.meshgrid(*CAMERA.compute_ray_slopes())
    for half_width_m in half_widths_m:
        inverse_depths = np.stack([-x / half_width_m, x / half_width_m, y / 1.4, -y / 1.1, 0 * x + 1 / 6])
        Image.fromarray(inverse_depths.argmax(axis=0).astype(np.uint8) + 1).save(
            directory / f"label/{half_width_m}.png"
        )
        Image.fromarray((1000 / inverse_depths.max(axis=0)).astype(np.uint16)).save(
            directory / f"depth/{half_width_m}.png"
        )
    return update_spec(directory, classes=[*wall_names, "floor", "ceiling", "end"])


@pytest.mark.slow
@pytest.mark.parametrize("names", [("left_wall", "right_wall"), ("wall_a", "wall_b")])
def test_left_and_right_classes_are_learned_by_default(names, tmp_path):
    train = write_corridor_dataset(tmp_path / "train", names, (0.8, 1.0, 1.2))
    test = write_corridor_dataset(tmp_path / "test", names, (0.9, 1.1))
    metrics = train_model(tmp_path / "out", finetune=train, test=test, **TINY_SETTINGS)
    assert min(metrics["class_iou"][name] for name in names) > 0.8
    assert not viewsel.load_segmenter(tmp_path / "out").model_config.mirror


def test_start_applies_augment_and_tilt(model_directory, frames, tmp_path):
    assert viewsel.load_segmenter(model_directory).model_config.mirror
    train_model(tmp_path, start=model_directory, finetune=frames, augment=False, tilt_deg=25, **ONE_STEP)
    model_config = viewsel.load_segmenter(tmp_path).model_config
    assert (model_config.mirror, model_config.tilt_deg) == (False, 25)


@pytest.mark.parametrize(
    "setting",
    [{"inputs": "rgb"}, {"size": 96}, {"backbone": "resnet18"}, {"imagenet": True}, {"weights": "w"}],
)
def test_setting_that_contradicts_start_is_refused(model_directory, frames, tmp_path, setting):
    with pytest.raises(UserError, match=f"train.{next(iter(setting))}.*train.start"):
        Recipe(Train(start=model_directory, finetune=frames, **setting), tmp_path)


def test_pretrain_epochs_apply_and_unused_settings_are_named(frames, tmp_path):
    recipe = Recipe(Train(pretrain=frames, pretrain_epochs=16, finetune_steps=9), tmp_path)
    assert recipe.schedules["pretrain"].steps == 2
    assert "no effect without train.finetune: train.finetune_steps" in recipe.notes


def test_tilt_of_steep_camera_comes_from_training_frames(test_frames, tmp_path):
    steep_frames = write_labelled_dataset(tmp_path / "steep", tilt_deg=80)
    recipe = Recipe(Train(pretrain=test_frames, finetune=steep_frames), tmp_path / "out")
    assert recipe.model_config.tilt_deg == pytest.approx(80, abs=2)
    assert recipe.datasets["pretrain"].model_config.tilt_deg is None
    recipe = Recipe(Train(finetune=test_frames, test=steep_frames), tmp_path / "out")
    assert recipe.datasets["test"].model_config.tilt_deg is None


@pytest.mark.parametrize("name", ["pretrain", "finetune", "test"])
def test_wrong_depth_unit_is_refused_in_every_dataset(frames, test_frames, tmp_path, name):
    invalid_frames = shutil.copytree(test_frames, tmp_path / "frames")
    update_spec(invalid_frames, depth={"kind": "z", "metres_per_unit": 1e-6})
    with pytest.raises(UserError, match=f"train.{name}=.*metres_per_unit"):
        Recipe(Train(**{"finetune": frames, name: invalid_frames}), tmp_path / "out")


def test_test_class_that_the_model_lacks_is_named(model_directory, test_frames, tmp_path, capsys):
    renamed_frames = shutil.copytree(test_frames, tmp_path / "frames")
    update_spec(renamed_frames, classes=["wall", "ground", "crate", "cabinet", "absent"])
    metrics = train_model(tmp_path / "out", start=model_directory, test=renamed_frames)
    assert metrics["test_classes_not_learned"] == ["crate"] and ": crate." in capsys.readouterr().err


def test_resaved_training_frames_stop_the_test(model_directory, frames, tmp_path):
    copy = write_labelled_dataset(tmp_path / "copy", (10, 25, 33), CLASSES[::-1], name_format="copy{}")
    for path in list((copy / "depth").iterdir()):
        np.save(path.with_suffix(".npy"), np.asarray(Image.open(path)) / np.float32(1000))
        path.unlink()
    update_spec(copy, depth={"kind": "z", "metres_per_unit": 1})
    unrelated_frames = write_labelled_dataset(tmp_path / "unrelated", (50,))
    train_model(tmp_path / "continued", start=model_directory, finetune=unrelated_frames, **ONE_STEP)
    (tmp_path / "continued/model.safetensors").rename(moved_model := tmp_path / "moved.safetensors")
    for settings in ({"finetune": frames}, {"pretrain": frames}, {"start": moved_model}):
        with pytest.raises(UserError, match=r"2 of the 3 frames.*'copy10'.*train.allow_test_overlap=true"):
            train_model(tmp_path / "out", test=copy, **settings)
    assert not (tmp_path / "out").exists()
    metrics = train_model(tmp_path / "out", start=moved_model, test=copy, allow_test_overlap=True)
    assert metrics["test_frames_trained_on"] == 2


def test_thumbnails_are_next_to_the_model_and_not_in_it(model_directory, frames, tmp_path):
    resized_frames = write_labelled_dataset(tmp_path / "resized", scale=2)
    with pytest.raises(UserError, match="3 of the 3 frames"):
        Recipe(Train(start=model_directory, test=resized_frames), tmp_path / "out")
    shared_model = Path(shutil.copy(model_directory / "model.safetensors", tmp_path))
    recipe = Recipe(Train(start=shared_model, test=resized_frames), tmp_path / "out")
    assert any("no thumbnails.safetensors" in note for note in recipe.notes)
    fingerprints = Recipe(Train(finetune=frames), tmp_path).datasets["finetune"].summary.fingerprints
    thumbnail = fingerprints["depth"]["thumbnail"][0].tobytes()
    assert thumbnail in (model_directory / "thumbnails.safetensors").read_bytes()
    assert thumbnail not in shared_model.read_bytes() and bytes(frames) not in shared_model.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize(("source", "class_count"), [("pretrain", 2), ("start", 4)])
def test_classes_of_pretraining_survive_finetuning(frames, test_frames, tmp_path, source, class_count):
    # The same objects are in the real frames, without labels; `dataset.yaml` may still list their classes.
    real_frames = write_labelled_dataset(tmp_path / "real", (20, 35), CLASSES[:class_count], scale=2)
    transform_images(real_frames, "label", lambda label: label * (label <= 2))
    settings = {"pretrain": frames}
    if source == "start":
        train_model(tmp_path / "start", **settings, **TINY_SETTINGS)
        settings = {"start": tmp_path / "start"}
    metrics = train_model(
        tmp_path / "out", finetune=real_frames, test=test_frames, **settings, **TINY_SETTINGS
    )
    assert viewsel.load_segmenter(tmp_path / "out").classes == CLASSES
    assert metrics["class_iou"]["table"] > 0.5 and not metrics["test_classes_not_learned"]


def test_output_inside_the_label_directory_is_refused(frames):
    with pytest.raises(UserError, match=r"would be read as part of train.finetune"):
        Recipe(Train(finetune=frames), frames / "label/model")
