"""How `viewsel train` treats the earlier training in `out`."""

import json
import os
import shutil
from pathlib import Path

import pytest
import yaml

import viewsel
from tests.segmentation.datasets import train_model, transform_images, write_labelled_dataset
from viewsel.cli import main
from viewsel.storage.ownership import OverwriteError

FIXTURES = Path(__file__).parents[1] / "fixtures/format_1"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("training")
    for name, yaws in {"frames": (10, 25), "test": (15,), "other": (20, 35)}.items():
        write_labelled_dataset(root / name, yaws)
    train_model(
        root / "model", finetune=root / "frames", test=root / "test", size=32, batch=2, finetune_steps=1
    )
    return root


@pytest.fixture
def output_directory(root, tmp_path):
    return shutil.copytree(root / "model", tmp_path / "out")


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_model_of_other_data_needs_overwrite(root, output_directory, tmp_path):
    files = read_files(output_directory)
    edited_frames = shutil.copytree(root / "frames", tmp_path / "edited")
    transform_images(edited_frames, "depth", lambda depth: depth * 1.1)
    for settings in ({"finetune": root / "other"}, {"finetune": edited_frames}, {"pretrain": root / "other"}):
        with pytest.raises(OverwriteError, match=r"frames.*would be lost.*overwrite=true"):
            train_model(output_directory, **settings)
    assert read_files(output_directory) == files
    metrics = train_model(output_directory, overwrite=True, finetune=root / "test")
    assert (metrics["settings"]["finetune"], metrics["settings"]["test"]) == (str(root / "test"), None)


def test_same_data_elsewhere_needs_no_overwrite(root, output_directory, tmp_path, monkeypatch):
    monkeypatch.setattr("viewsel.segmentation.dataset.compute_code_digest", lambda name: "another version")
    renamed_frames = write_labelled_dataset(tmp_path / "moved", (25, 10), name_format="frame{}")
    metrics = train_model(output_directory, finetune=renamed_frames, finetune_steps=2, inputs="rgbd")
    assert metrics["steps"] == {"finetune": 2}


def test_omitted_settings_come_from_the_earlier_training(root, output_directory, capsys):
    model = (output_directory / "model.safetensors").read_bytes()
    assert main(["train", f"train.test={root / 'other'}", f"out={output_directory}", "workers=1"]) == 0
    output = capsys.readouterr().err
    assert "On 2 test frames" in output and "Finetune" not in output and "no effect" not in output
    assert (output_directory / "model.safetensors").read_bytes() == model
    metrics = train_model(output_directory, finetune_steps=2)
    assert (metrics["steps"], metrics["frames"], metrics["model"]["size"]) == ({"finetune": 2}, 2, 32)


def test_another_test_set_never_retrains_the_model(root, output_directory, tmp_path, monkeypatch):
    shutil.rmtree(output_directory / "checkpoints")
    monkeypatch.setattr("viewsel.segmentation.recipe.fit_model", None)
    assert train_model(output_directory, finetune=root / "frames", test=root / "other")["frames"] == 2
    format_1_directory = shutil.copytree(FIXTURES / "segmenter", tmp_path / "format_1")
    expected = json.loads((format_1_directory / "metrics.json").read_bytes())
    metrics = train_model(format_1_directory, test=FIXTURES / "frames")
    assert metrics["steps"] == expected["steps"]
    assert metrics["settings"]["finetune"] == expected["settings"]["finetune"]


def test_show_prints_the_restored_settings(root, output_directory, capsys):
    assert main(["train", "--show", "train.batch=3", f"out={output_directory}"]) == 0
    settings = yaml.safe_load(capsys.readouterr().out)["train"]
    assert (settings["finetune"], settings["size"], settings["batch"]) == (str(root / "frames"), 32, 3)


def test_named_preset_is_given_in_full(root, output_directory):
    overrides = [
        "train=quick",
        f"train.finetune={root / 'frames'}",
        "train.finetune_steps=1",
        "train.batch=2",
    ]
    metrics = viewsel.train(viewsel.configure(*overrides, f"out={output_directory}").job, viewsel.Workers(1))
    assert (metrics["settings"]["size"], metrics["settings"]["test"]) == (96, None)


def test_only_commands_that_write_metrics_cannot_share_the_directory(root, output_directory, capsys):
    files = read_files(output_directory)
    settings = ["examples=folder", f"examples.path={root / 'frames'}", f"out={output_directory}", "workers=1"]
    assert main(["prior", *settings]) == main(["inspect", *settings]) == 0
    assert main(["select", *settings]) == main(["evaluate", f"evaluate.path={root / 'test'}", *settings]) == 1
    assert capsys.readouterr().err.count("holds a training") == 2
    assert files.items() <= read_files(output_directory).items()
    assert train_model(output_directory, finetune_steps=2)["steps"] == {"finetune": 2}


def test_format_1_model_is_protected(root, tmp_path):
    frames = shutil.copytree(FIXTURES / "frames", tmp_path / "frames")
    output_directory = shutil.copytree(FIXTURES / "segmenter", tmp_path / "out")
    with pytest.raises(OverwriteError, match=r"91\.6%.*overwrite=true"):
        train_model(output_directory, finetune=root / "other")
    record = json.loads((output_directory / "metrics.json").read_bytes())
    record["settings"] |= {"finetune": str(frames), "test": None}
    (output_directory / "metrics.json").write_text(json.dumps(record))
    os.utime(output_directory / "model.safetensors", (0, 0))  # the frames were modified after training
    with pytest.raises(OverwriteError, match="moved or changed"):
        train_model(output_directory, finetune=frames)
    (output_directory / "model.safetensors").touch()
    with pytest.raises(OverwriteError, match=r"train.finetune differs"):
        train_model(output_directory, finetune=root / "other")
    with pytest.raises(viewsel.UserError, match="are training frames"):
        train_model(tmp_path / "evaluation", start=output_directory, test=frames)
    assert train_model(output_directory, finetune_steps=1)["steps"] == {"finetune": 1}
