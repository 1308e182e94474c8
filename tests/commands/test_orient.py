"""End-to-end tests of `viewsel orient`, from meshes to predictions."""

import csv
import importlib.util
import json
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
import yaml
from PIL import Image

import viewsel
from tests.orientation.samples import TINY_OVERRIDES, create_noise_image, write_chair
from viewsel import cli
from viewsel.orientation.metrics import compute_error_deg
from viewsel.orientation.settings import Orient
from viewsel.storage.ownership import OverwriteError
from viewsel.training.tensor_files import load_tensors

FORMAT_1_RUN = Path(__file__).parents[1] / "fixtures/format_1/orienter"
PHOTO_NAMES = ["b.png", "=1+1 <i>é.png", "b.png"]


@pytest.fixture
def base_overrides(tmp_path):
    """Write meshes (one is invalid), a background and labelled photos. Return overrides that use them."""
    for name in ("train/a.off", "train/b.off", "test/c.off"):
        write_chair(tmp_path / "chair" / name, "-x", "-y", "z")
    (tmp_path / "chair/train/empty.off").touch()
    (tmp_path / "photos").mkdir()
    for seed, name in enumerate(["../wall.png", *PHOTO_NAMES[:2]]):
        create_noise_image(80, 60, seed).save(tmp_path / "photos" / name)
    rows = [
        f"{name},{10 * index},5,70,55,{100 * index},{int(index > 0)}\n"
        for index, name in enumerate(PHOTO_NAMES)
    ]
    (tmp_path / "photos/labels.csv").write_text("".join(["image,x0,y0,x1,y1,azimuth,easy\n", *rows]))
    return (
        *TINY_OVERRIDES,
        f"orient.meshes={tmp_path}/chair",
        f"orient.backgrounds={tmp_path}/wall.png",
        f"out={tmp_path}/out",
    )


def run_orient(*overrides, workers=None):
    return viewsel.orient(viewsel.configure(*overrides).job, workers)


def read_predictions(output_directory):
    with (output_directory / "predictions.csv").open() as file:
        return list(csv.DictReader(file))


def test_orient_trains_evaluates_and_predicts(base_overrides, tmp_path, capsys):
    output_directory, photos = tmp_path / "out", tmp_path / "photos"
    assert cli.main(["orient", *base_overrides, f"orient.test={photos}/labels.csv"]) == 0
    rows, results = (
        read_predictions(output_directory),
        json.loads((output_directory / "orientation.json").read_text()),
    )
    assert [row["image"] for row in rows] == ["b.png", "'=1+1 <i>é.png", "b.png"]
    errors = sorted(compute_error_deg(float(row["azimuth"]), 100 * index) for index, row in enumerate(rows))
    assert results["scores"]["photos"]["median_error_deg"]["value"] == pytest.approx(errors[1])
    assert [results["scores"][name]["count"] for name in ("photos", "photos_easy", "renders")] == [3, 2, 12]
    assert list(results["skipped_meshes"]) == ["train/empty.off"] and "empty.off" in capsys.readouterr().err
    page = (output_directory / "orientation.html").read_text()
    assert 'id="confusion"' in page and 'id="ring"' in page and "&lt;i&gt;é" in page and "<i>" not in page

    predictor = viewsel.load_orienter(output_directory)
    assert predictor.predict(photos / "b.png", (20, 5, 70, 55)).azimuth_deg == float(rows[2]["azimuth"])
    assert (
        cli.main(
            ["orient", f"orient.model={output_directory}", f"orient.predict={photos}", f"out={tmp_path}/new"]
        )
        == 0
    )
    [_, full_image_row] = read_predictions(tmp_path / "new")
    stored_settings = json.loads((tmp_path / "new/orientation.json").read_text())["settings"]
    assert stored_settings["network"] == results["settings"]["network"] and "training" not in stored_settings
    assert (full_image_row["image"], full_image_row["x0"]) == ("b.png", "")
    assert float(full_image_row["azimuth"]) == predictor.predict(photos / "b.png").azimuth_deg


def test_rerun_recomputes_only_changed_outputs(base_overrides, tmp_path):
    def read_mtimes():
        files = [tmp_path / "out/orienter.safetensors", *sorted(tmp_path.glob("out/orient/renders/*"))]
        return [(file.name, file.stat().st_mtime_ns) for file in files]

    run_orient(*base_overrides)
    initial_mtimes = read_mtimes()
    run_orient(*base_overrides, f"orient.predict={tmp_path}/photos")
    assert read_mtimes() == initial_mtimes
    run_orient(*base_overrides, "orient.network.loss=periodic_l1", f"orient.predict={tmp_path}/photos")
    assert read_mtimes()[1:] == initial_mtimes[1:] and read_mtimes()[0] != initial_mtimes[0]
    assert read_predictions(tmp_path / "out")[0]["confidence"] == ""
    write_chair(tmp_path / "chair/test/c.off")
    run_orient(*base_overrides)
    assert (
        len(read_mtimes()) == len(initial_mtimes) and len(set(read_mtimes()[1:]) - set(initial_mtimes)) == 1
    )


@pytest.mark.parametrize(
    "name", ["predictions.csv", "orientation.json", "orientation.html", "orienter.safetensors"]
)
def test_user_file_is_never_overwritten(base_overrides, tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("user content")
    with pytest.raises(viewsel.UserError, match=name):
        run_orient(*base_overrides, f"orient.predict={tmp_path}/photos")
    assert (tmp_path / "out" / name).read_text() == "user content" and not (tmp_path / "out/orient").exists()


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        (["orient.test=T/photos/labels.csv", "orient.predict=T/photos"], "both write"),
        (["orient.model=T"], "needs photos"),
        (["orient.model=T", "orient.predict=T/photos"], "not a file"),
        (["orient.test=T/photos"], "CSV table"),
        (["orient.test=T/photos/labels.csv", "orient.labelled=T/photos/labels.csv"], "in both"),
        (["orient.test=T/photos/labels.csv", "orient.backgrounds=T/photos"], "every photo"),
        (["orient.predict=T/broken.jpg"], "broken.jpg cannot be read"),
        (["orient.meshes=T/chair/train/empty.off"], "no mesh to train on"),
        (["orient.network.backbone=resnet19"], "resnet19"),
        (["orient.synthesis.distance=1"], "between 1.5"),
    ],
)
def test_invalid_settings_fail_before_rendering(base_overrides, tmp_path, overrides, expected_message):
    (tmp_path / "broken.jpg").write_text("not an image")
    with pytest.raises(viewsel.UserError, match=expected_message):
        run_orient(*base_overrides, *(override.replace("=T", f"={tmp_path}") for override in overrides))
    assert not list(tmp_path.glob("out/orient/renders/*"))


def read_files(directory, *patterns):
    return {file.name: file.read_bytes() for pattern in patterns for file in directory.glob(pattern)}


def test_predicting_keeps_the_model_and_the_records_of_training_and_test(base_overrides, tmp_path):
    out, photos = tmp_path / "out", tmp_path / "photos"
    trained = run_orient(*base_overrides, f"orient.test={photos}/labels.csv")
    patterns = "orienter.safetensors", "orientation.html", "test_predictions.csv", "orient/renders/*"
    expected_files = read_files(out, *patterns)
    (out / "test_predictions.csv").unlink()  # it is recovered from predictions.csv
    shutil.rmtree(tmp_path / "chair")
    predicted = viewsel.orient(viewsel.Job(orient=Orient(predict=photos), out=out))
    assert read_files(out, *patterns) == expected_files
    assert len(read_predictions(out)) == 2 and "2 of 2" in (out / "predictions.html").read_text()
    assert predicted == trained | {"settings": trained["settings"] | {"predict": str(photos)}}

    (photos / "other.csv").write_text("image,azimuth\nb.png,30\n")
    tested = run_orient(f"orient.test={photos}/other.csv", f"out={out}")
    assert tested["scores"]["photos"]["count"] == 1 and "photos_easy" not in tested["scores"]
    assert tested["scores"]["renders"] == trained["scores"]["renders"]
    assert "Training samples" in (out / "orientation.html").read_text()
    assert (out / "orienter.safetensors").read_bytes() == expected_files["orienter.safetensors"]


@pytest.mark.slow
def test_model_of_other_data_needs_overwrite(base_overrides, tmp_path):
    out = tmp_path / "out"
    run_orient(*base_overrides)
    (out / "manifest.json").unlink()
    expected_files = read_files(out, "orient*.*", "orient/renders/*")
    for override in (
        "orient.meshes=null",
        "orient.backgrounds=null",
        "orient.front=x",
        f"orient.meshes={tmp_path}/chair/test",
        f"orient.labelled={tmp_path}/photos/labels.csv",
    ):
        with pytest.raises(OverwriteError, match=r"trained on .*chair.*overwrite=true"):
            run_orient(override, f"out={out}")
    write_chair(tmp_path / "chair/train/a.off")
    with pytest.raises(OverwriteError, match="changed files"):
        run_orient(*base_overrides)
    assert read_files(out, "orient*.*", "orient/renders/*") == expected_files
    assert run_orient("orient.meshes=null", "overwrite=true", f"out={out}")["settings"]["meshes"] is None
    assert (out / "orienter.safetensors").read_bytes() != expected_files["orienter.safetensors"]


@pytest.mark.slow
def test_omitted_settings_come_from_the_earlier_training(base_overrides, tmp_path):
    out = f"out={tmp_path}/out"
    first = run_orient(*base_overrides, "seed=3", f"orient.test={tmp_path}/photos/labels.csv")
    run_orient(f"orient.predict={tmp_path}/photos", out)
    moved = (tmp_path / "chair").rename(tmp_path / "moved")
    second = run_orient("orient.training.epochs=2", f"orient.meshes={moved}", out)
    assert second["seed"] == 3 and second["settings"]["synthesis"] == first["settings"]["synthesis"]
    run_orient(f"orient.test={tmp_path}/photos/labels.csv", out)
    run_orient(f"orient.predict={tmp_path}/photos", out)
    third = run_orient("orient=randlight", *TINY_OVERRIDES, out)  # a preset keeps the data and the test
    assert third["settings"]["meshes"] == [str(moved)] and third["settings"]["synthesis"]["azimuths"] == 16
    assert third["scores"]["photos"]["count"] == 3 and len(read_predictions(tmp_path / "out")) == 2


def test_interrupted_training_resumes_without_settings(base_overrides, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            "viewsel.stages.orientation_training.launch_training", Mock(side_effect=KeyboardInterrupt)
        )
        run_orient(*base_overrides)
    results = run_orient(f"orient.predict={tmp_path}/photos", f"out={tmp_path}/out")
    assert results["settings"]["meshes"] == [f"{tmp_path}/chair"]


@pytest.mark.parametrize("has_results", [True, False])
def test_format_1_model_is_used_and_protected(base_overrides, tmp_path, has_results):
    out = shutil.copytree(FORMAT_1_RUN, tmp_path / "out")
    if not has_results:
        (out / "orientation.json").unlink()
    results = run_orient(f"orient.predict={tmp_path}/photos", f"out={out}")
    assert ("renders" in results["scores"]) == ("training" in results["settings"]) == has_results
    with pytest.raises(OverwriteError, match="built-in chairs" if has_results else "unknown data"):
        run_orient(*base_overrides)
    assert read_files(out, "*.safetensors") == read_files(FORMAT_1_RUN, "*.safetensors")


def test_show_prints_the_restored_settings(capsys):
    assert cli.main(["orient", "--show", f"out={FORMAT_1_RUN}"]) == 0
    stored = json.loads((FORMAT_1_RUN / "orientation.json").read_bytes())["settings"]
    shown = yaml.safe_load(capsys.readouterr().out)["orient"]
    assert shown["synthesis"]["images"] == stored["synthesis"]["images"] != Orient().synthesis.images


def test_another_model_does_not_replace_the_records_of_training(base_overrides, tmp_path):
    run_orient(*base_overrides)
    with pytest.raises(OverwriteError, match="results of another model"):
        run_orient(f"orient.model={FORMAT_1_RUN}", f"orient.predict={tmp_path}/photos", f"out={tmp_path}/out")


def test_ineffective_settings_are_named(base_overrides, tmp_path, capsys):
    overrides = f"orient.model={FORMAT_1_RUN}", f"orient.predict={tmp_path}/photos", f"out={tmp_path}/out"
    run_orient(*overrides)
    assert "no effect" not in capsys.readouterr().err
    run_orient(*overrides, "orient=paper", "orient.framing.size=112", "orient.angle_unit=radians", "seed=1")
    messages = capsys.readouterr().err
    for keys in ("orient=, orient.framing.size", "orient.angle_unit", "seed"):
        assert f"Note: {keys}: no effect" in messages


def test_output_inside_the_inputs_is_not_read(base_overrides, tmp_path):
    out = tmp_path / "chair/out"
    overrides = *base_overrides, f"orient.backgrounds={tmp_path}", f"orient.predict={tmp_path}", f"out={out}"
    run_orient(*overrides)
    expected_files = read_files(out, "*.safetensors", "*.csv")
    write_chair(out / "inspect/room.off")
    create_noise_image(20, 20).save(out / "inspect/room.png")
    run_orient(*overrides)
    assert read_files(out, "*.safetensors", "*.csv") == expected_files


def test_copy_of_a_test_photo_is_rejected_for_training(base_overrides, tmp_path):
    copied_photos = shutil.copytree(tmp_path / "photos", tmp_path / "copy")
    for path in copied_photos.glob("*.png"):
        Image.open(path).save(path, compress_level=0)
    with pytest.raises(viewsel.UserError, match="in both"):
        run_orient(
            *base_overrides,
            f"orient.labelled={copied_photos}/labels.csv",
            f"orient.test={tmp_path}/photos/labels.csv",
        )


def test_missing_torch_is_reported(base_overrides, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(viewsel.UserError, match="needs torch"):
        run_orient(*base_overrides)


def test_baseline_trains_on_photos_without_rendering(base_overrides, tmp_path):
    with pytest.raises(viewsel.UserError, match=r"add orient\.labelled="):
        run_orient("orient=baseline", f"out={tmp_path}/out")
    run_orient("orient=baseline", *base_overrides, f"orient.labelled={tmp_path}/photos/labels.csv")
    assert viewsel.load_orienter(tmp_path / "out").predict(create_noise_image(40, 40)).azimuth_deg % 22.5 == 0
    assert not (tmp_path / "out/orient/renders").exists()
    with pytest.raises(viewsel.UserError, match="in both"):
        run_orient(f"orient.test={tmp_path}/photos/labels.csv", f"out={tmp_path}/out")


def test_defaults_use_builtin_chairs_and_rooms(tmp_path):
    assert run_orient(*TINY_OVERRIDES, f"out={tmp_path}")["scores"]["renders"]["count"] == 12


def test_two_replicas_match_the_renders_and_weights_of_one(base_overrides, tmp_path, workers):
    frozen_backbone_overrides = (
        "orient.network.opened=0",
        "orient.training.epochs=2",
        "orient.synthesis.images=150",
    )
    run_orient(*base_overrides, *frozen_backbone_overrides, f"out={tmp_path}/one")
    workers.release_actors()
    run_orient(*base_overrides, *frozen_backbone_overrides, f"out={tmp_path}/two", workers=workers)
    single_replica, two_replicas = (
        {file.name: file.read_bytes() for file in tmp_path.glob(f"{name}/orient/renders/*")}
        for name in ("one", "two")
    )
    assert single_replica == two_replicas and len(single_replica) == 3
    single_replica, two_replicas = (
        load_tensors(tmp_path / name / "orienter.safetensors", "orienter")[0] for name in ("one", "two")
    )
    assert (
        torch.cosine_similarity(
            single_replica["head.out.weight"].flatten(), two_replicas["head.out.weight"].flatten(), dim=0
        )
        > 0.97
    )
