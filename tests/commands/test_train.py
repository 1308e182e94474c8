import dataclasses
import importlib.util
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import viewsel
from tests.segmentation.datasets import (
    CLASSES,
    TINY_SETTINGS,
    train_model,
    update_spec,
    write_labelled_dataset,
)
from tests.synthetic_scenes import CAMERA, render_example_frame
from viewsel import UserError
from viewsel.classes import NYU40
from viewsel.cli import main
from viewsel.segmentation.recipe import Recipe
from viewsel.segmentation.settings import Train


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    """Return datasets that differ in image size or class order, by setting name."""
    root = tmp_path_factory.mktemp("données")
    return {
        "pretrain": write_labelled_dataset(root / "synthetic", (5, 20, 35, 50), NYU40, scale=2),
        "finetune": write_labelled_dataset(root / "real (train)", (10, 25, 40)),
        "test": write_labelled_dataset(root / "test", (15, 30, 45), CLASSES[::-1]),
    }


@pytest.fixture(scope="module")
def model_directory(datasets, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("trained")
    assert (
        main(
            [
                "train",
                *(f"train.{key}={value}" for key, value in (datasets | TINY_SETTINGS).items()),
                f"out={output_directory}",
                "workers=1",
            ]
        )
        == 0
    )
    return output_directory


def run_training(output_directory, **settings):
    return train_model(output_directory, **TINY_SETTINGS | settings)


def test_train_command_learns_and_writes_metrics(model_directory):
    metrics = json.loads((model_directory / "metrics.json").read_bytes())
    assert all(0.5 < metrics[name] <= 1 for name in ("pixel_accuracy", "mean_accuracy", "mean_iou", "fw_iou"))
    assert (tuple(metrics["class_iou"]), metrics["frames"]) == (CLASSES[::-1], 3)
    assert len(list(model_directory.glob("tensorboard/*/events*"))) == 2


@pytest.mark.parametrize(
    ("stage", "inputs"), [("pretrain", "hha"), ("finetune", "rgb"), ("finetune", "rgbd")]
)
def test_single_stage_training_learns(datasets, tmp_path, stage, inputs):
    metrics = run_training(tmp_path, test=datasets["test"], inputs=inputs, **{stage: datasets[stage]})
    assert list(metrics["steps"]) == [stage] and metrics["pixel_accuracy"] > 0.7


def test_loaded_model_reproduces_the_stored_metrics(model_directory, datasets, tmp_path):
    segmenter, matches = viewsel.load_segmenter(model_directory), []
    for yaw in (15, 30, 45):
        depth_m = np.asarray(Image.open(datasets["test"] / f"depth/{yaw}.png")) / 1000
        true_labels = np.asarray(Image.open(datasets["test"] / f"label/{yaw}.png"))
        labels = segmenter.predict(depth_m, camera=CAMERA)
        matches += (labels == len(CLASSES) + 1 - true_labels)[true_labels > 0].tolist()
    metrics = json.loads((model_directory / "metrics.json").read_bytes())
    assert np.mean(matches) == pytest.approx(metrics["pixel_accuracy"], abs=1e-3)
    assert segmenter.colour(labels).shape == (120, 160, 3)
    assert (
        run_training(tmp_path, start=model_directory, test=datasets["test"])["class_iou"]
        == metrics["class_iou"]
    )
    with pytest.raises(UserError, match="millimetres"):
        segmenter.predict(render_example_frame(1.4, 20, 0)[1] * 1000, camera=CAMERA)
    with pytest.raises(UserError, match="camera="):
        segmenter.predict(depth_m)


def test_killed_command_resumes_to_an_identical_model(model_directory, datasets, tmp_path, capsys):
    settings = [
        *(f"train.{key}={value}" for key, value in (datasets | TINY_SETTINGS).items()),
        f"out={tmp_path}",
        "workers=1",
    ]
    command = [sys.executable, "-m", "viewsel", "train", *settings, "train.checkpoint_every_s=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("Finetune: 20/") for line in process.stderr)
        process.kill()
    assert not (tmp_path / "metrics.json").exists()
    assert main(["train", *settings]) == 0
    output = capsys.readouterr().err
    assert "Pretrain" not in output and "Finetune: 20/" not in output
    assert (tmp_path / "model.safetensors").read_bytes() == (
        model_directory / "model.safetensors"
    ).read_bytes()


def test_training_works_after_opengl_in_the_same_process(datasets, tmp_path):
    script = (
        "import sys, viewsel; from viewsel.render.gl.context import get_renderer_name;"
        "get_renderer_name(False); viewsel.train(viewsel.configure(*sys.argv[1:]).job)"
    )
    settings = [f"train.finetune={datasets['test']}", "train.finetune_steps=1", f"out={tmp_path}"]
    subprocess.run([sys.executable, "-c", script, *settings], check=True)
    assert (tmp_path / "model.safetensors").exists()


def test_checkpoint_keys_depend_on_data_and_settings(datasets, tmp_path):
    def get_checkpoint_keys(seed=0, **changes):
        recipe = Recipe(dataclasses.replace(Train(**datasets), **changes), tmp_path, seed)
        return [checkpoint.key for checkpoint in recipe.checkpoints.values()]

    def compare_checkpoint_keys(**changes):
        return [
            old == new for old, new in zip(get_checkpoint_keys(), get_checkpoint_keys(**changes), strict=True)
        ]

    copied_dataset = shutil.copytree(datasets["finetune"], tmp_path / "copy")
    assert compare_checkpoint_keys(finetune=copied_dataset, test=None, checkpoint_every_s=1) == [True, True]
    shutil.copy(copied_dataset / "depth/10.png", copied_dataset / "depth/25.png")
    assert (
        compare_checkpoint_keys(finetune=copied_dataset)
        == compare_checkpoint_keys(finetune_steps=7)
        == [True, False]
    )
    changes_to_both_stages = {
        "seed": 1,
        "pretrain": copied_dataset,
        "inputs": "hha",
        "size": 64,
        "balance": 0.1,
        "batch": 3,
    }
    for name, value in (
        changes_to_both_stages | {"augment": False, "backbone_rate": 0.5, "backbone": "resnet18"}
    ).items():
        assert compare_checkpoint_keys(**{name: value}) == [False, False], name


def test_truncated_frame_cache_is_recomputed(model_directory, datasets, tmp_path):
    shutil.copytree(model_directory / "encoded", tmp_path / "encoded")
    for file in tmp_path.glob("encoded/*.npy"):
        file.write_bytes(file.read_bytes()[:-10])
    assert run_training(tmp_path, **datasets, pretrain_steps=1, finetune_steps=1)["frames"] == 3


def test_evaluation_rejects_an_output_directory_with_another_model(model_directory, datasets, tmp_path):
    shutil.copy(model_directory / "model.safetensors", tmp_path)
    with pytest.raises(UserError, match="holds a model"):
        run_training(tmp_path, start=model_directory, test=datasets["test"])


@pytest.mark.parametrize("name", ["metrics.json", "model.safetensors"])
def test_user_file_is_not_overwritten(datasets, tmp_path, name):
    (tmp_path / name).write_text("user content")
    with pytest.raises(UserError, match=name):
        run_training(tmp_path, **datasets)
    assert (tmp_path / name).read_text() == "user content"


def test_invalid_settings_are_reported(datasets, model_directory, tmp_path, monkeypatch):
    dataset_without_rgb = shutil.copytree(
        datasets["finetune"], tmp_path / "without_rgb", ignore=shutil.ignore_patterns("rgb")
    )
    Image.new("L", (160, 120), 9).save(dataset_without_rgb / "label/10.png")
    unknown_class_dataset = write_labelled_dataset(tmp_path / "unknown_class", classes=["robot"])
    renamed_class_dataset = shutil.copytree(datasets["finetune"], tmp_path / "renamed_class")
    update_spec(renamed_class_dataset, classes=list("abcd"))
    for settings, message in [
        ({"test": dataset_without_rgb}, "nothing to train on"),
        ({"finetune": tmp_path / "missing"}, "train.finetune=.* is not a labelled"),
        ({"finetune": dataset_without_rgb, "inputs": "rgb"}, "needs rgb"),
        ({"finetune": dataset_without_rgb}, "10.png has the label 9.* dataset.yaml's unlabelled"),
        ({"finetune": unknown_class_dataset}, "no labelled pixel"),
        ({"finetune": datasets["test"], "test": renamed_class_dataset}, "matched by name"),
        ({"finetune": datasets["test"], "imagenet": True}, "no ImageNet weights"),
    ]:
        with pytest.raises(UserError, match=message):
            run_training(tmp_path / "out", **settings)
    with pytest.raises(UserError, match="would replace"):
        run_training(model_directory, start=model_directory, finetune=dataset_without_rgb)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(UserError, match=r"needs torch.*'\.\[train\]'"):
        run_training(tmp_path / "out", **datasets)
