"""Files in `tests/fixtures/format_1`, which commit a2440a2 wrote under /mnt/viewsel, must keep opening."""

import contextlib
import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import viewsel
from tests.synthetic_scenes import CAMERA, read_files
from viewsel.cli import main
from viewsel.runs.manifest import read_manifest
from viewsel.runs.migrations import migrate_settings
from viewsel.runs.run_directory import RunDirectory
from viewsel.runs.stored_runs import open_run
from viewsel.runs.stored_settings import load_settings

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format_1"
RUNS = ["mesh_run", "builtin_run"]


def copy_run(name, tmp_path):
    """Return a copy of a run, and the overrides that locate it and its scenes."""
    out = shutil.copytree(FIXTURES / name, tmp_path / name)
    return out, [f"out={out}", *[f"scenes.path={FIXTURES}/room.obj"] * (name == "mesh_run")]


def read_images(out, layer):
    return {
        path.name: np.asarray(Image.open(path)).astype(int) for path in (out / "dataset" / layer).iterdir()
    }


@pytest.mark.parametrize("name", RUNS)
def test_load_functions_take_the_directory_or_the_file(name):
    run = FIXTURES / name
    views, prior, pool = viewsel.load_views(run), viewsel.load_prior(run), viewsel.load_candidates(run)
    assert views.rows == viewsel.load_views(str(run / "views.parquet")).rows and len(views.rows) == 3
    assert prior.digest == viewsel.load_prior(run / "prior.npz").digest and prior.classes == views.classes
    assert (
        len(pool)
        == len(viewsel.load_candidates(run / "views.parquet"))
        == read_manifest(run)["counts"]["candidates"]
    )
    assert len(viewsel.load_candidates(next(run.glob("shards/*")))) == 4
    assert all((pool.cam_to_world == pose).all(axis=(1, 2)).any() for pose in views.cam_to_world)


@pytest.mark.parametrize("name", RUNS)
def test_stored_metrics_still_belong_to_the_prior(name):
    run, _ = open_run(RunDirectory(FIXTURES / name))
    assert run.metrics == json.loads((FIXTURES / name / "metrics.json").read_bytes())


def test_settings_are_migrated_to_type_names():
    settings = read_manifest(FIXTURES / "mesh_run")["settings"]
    assert "viewsel." not in json.dumps(settings)
    expected = viewsel.configure(
        "scenes=mesh", "scenes.path=/mnt/viewsel/room.obj", "scenes.unit=cm", "examples=folder",
        "examples.path=/mnt/viewsel/frames", "method=datamatch", "method.budget.cameras=60",
        "method.budget.keep=4",
    ).job  # fmt: skip
    for name in ("scenes", "examples", "method"):
        assert load_settings(settings[name]) == getattr(expected, name)


@pytest.mark.parametrize("path", ["os.system", "my_rooms.Rooms"])
def test_a_stored_class_path_is_never_imported(path):
    with pytest.raises(viewsel.UserError, match="repeat its scenes settings"):
        load_settings(migrate_settings({"_target_": path, "command": "true"}), "scenes")


def test_render_reproduces_the_images_of_a_mesh(tmp_path, workers):
    out, overrides = copy_run("mesh_run", tmp_path)
    expected_files = read_files(out / "dataset")
    viewsel.render_views(viewsel.configure(*overrides, "overwrite=true").job, workers)
    actual_files = read_files(out / "dataset")
    assert actual_files.keys() == expected_files.keys() and actual_files != expected_files  # new cache keys
    for layer in ("label", "depth"):
        actual = read_images(out, layer)
        for file_name, expected in read_images(FIXTURES / "mesh_run", layer).items():
            # Another CPU can round a few edge pixels differently.
            assert np.mean(abs(actual[file_name] - expected) <= (layer == "depth")) > 0.99
    assert viewsel.load_views(out).settings["scenes"]["_type_"] == "mesh"


@pytest.mark.parametrize("name", RUNS)
def test_render_leaves_a_complete_run_unchanged(name, tmp_path, capsys):
    out, overrides = copy_run(name, tmp_path)
    expected = read_files(out)
    assert main(["render", *overrides]) == 0
    assert "Nothing to render" in capsys.readouterr().err and read_files(out) == expected


@pytest.mark.parametrize(
    "arguments",
    [
        "render render.width=32",
        "render render.layers=[label]",
        "render render.layers=[rgb,depth,label,instance]",
        "render overwrite=true",
        "run",
        "select",
        "select scenes=builtin scenes.count=2",
    ],
)
@pytest.mark.parametrize("has_images", [True, False])
def test_earlier_builtin_rooms_are_not_rendered_again(
    arguments, has_images, tmp_path, capsys, workers, monkeypatch
):
    monkeypatch.setattr("viewsel.config.build.Workers", lambda *_, **__: contextlib.nullcontext(workers))
    out, overrides = copy_run("builtin_run", tmp_path)
    if not has_images:
        shutil.rmtree(out / "dataset")
    expected = read_files(out)
    assert main([*arguments.split(), *overrides]) == 1
    message = capsys.readouterr().err
    assert "version 1 of the room generator" in message and f"viewsel run out={out} overwrite=true" in message
    assert read_files(out) == expected


def test_overwrite_replaces_earlier_builtin_rooms(tmp_path, workers):
    out, overrides = copy_run("builtin_run", tmp_path)
    overrides += ["overwrite=true", "examples=nyuv2", "render.layers=[label]", "report.scenes=0"]
    views = viewsel.run(viewsel.configure(*overrides).job, workers)
    assert {path.stem for path in out.glob("dataset/*/*")} == set(views.rows["view_id"].to_pylist())
    row = views.rows.to_pylist()[0]
    assert viewsel.load_scenes(out).load(row["scene_id"]).digest == row["scene_digest"]


@pytest.mark.parametrize("name", RUNS)
def test_evaluate_reproduces_the_metrics(name, tmp_path):
    out, _ = copy_run(name, tmp_path)
    metrics, expected = (
        viewsel.evaluate(viewsel.Job(out=out)),
        json.loads((FIXTURES / name / "metrics.json").read_bytes()),
    )
    assert metrics["examples_digest"] == expected["examples_digest"]
    assert metrics["frames"] == 3 and metrics["rooms_seen"] == expected["rooms_seen"]
    assert metrics["shared_classes"]["emd"]["x"] == pytest.approx(expected["emd"]["x"])


@pytest.mark.parametrize("name", RUNS)
def test_report_uses_the_scenes_that_still_exist(name, tmp_path, capsys):
    out, overrides = copy_run(name, tmp_path)
    (out / "report.html").unlink()
    assert main(["report", *overrides]) == 0
    message = capsys.readouterr().err
    assert ("No random views" in message) == ("room generator" in message) == (name == "builtin_run")
    assert ("datamatch" in (out / "report.html").read_text()) == (name == "mesh_run")


def test_export_writes_every_format_of_a_mesh(tmp_path):
    out, overrides = copy_run("mesh_run", tmp_path)
    result = viewsel.export_views(viewsel.configure(*overrides).job)
    assert {"blenderproc", "nerfstudio", "colmap", "gaps", "coco"} <= result.written.keys()
    assert len(json.loads((out / "export/coco/instances.json").read_bytes())["images"]) == 3


def test_earlier_builtin_rooms_export_their_cameras(tmp_path):
    out, _ = copy_run("builtin_run", tmp_path)
    result = viewsel.export_views(viewsel.Job(out=out))
    assert result.written.keys() == {"blenderproc", "nerfstudio", "colmap", "gaps"}
    assert all("room generator" in result.left_out[name] for name in ("coco", "glb"))
    assert not any("scenes.path" in note for note in result.notes)
    expected = read_files(out / "export/colmap")
    shutil.rmtree(out / "dataset/depth")  # now the 3D points would need the rooms
    viewsel.export_views(viewsel.Job(out=out))
    assert read_files(out / "export/colmap") == expected


def test_cameras_export_without_the_scene_file(tmp_path):
    out, _ = copy_run("mesh_run", tmp_path)
    assert main(["export", f"out={out}", "export.formats=nerfstudio"]) == 0
    [transforms] = out.glob("export/nerfstudio/*/transforms.json")
    assert len(json.loads(transforms.read_bytes())["frames"]) == 3


def test_prior_opens():
    prior = viewsel.load_prior(FIXTURES / "prior")
    assert prior.camera == CAMERA and np.allclose(prior.height_m, 1.4, atol=0.01)


def test_segmenter_reproduces_its_prediction():
    depth_m = np.asarray(Image.open(FIXTURES / "frames/depth/25.png")) / np.float32(1000)
    label = viewsel.load_segmenter(FIXTURES / "segmenter").predict(depth_m, camera=CAMERA)
    assert np.mean(label == np.asarray(Image.open(FIXTURES / "segmenter_prediction.png"))) > 0.995


def test_orienter_reproduces_its_prediction():
    [expected] = csv.DictReader((FIXTURES / "orienter/predictions.csv").read_text().splitlines())
    actual = viewsel.load_orienter(FIXTURES / "orienter").predict(FIXTURES / "photo.png")
    assert actual.elevation_deg == pytest.approx(float(expected["elevation"]), abs=0.05)
    assert actual.confidence == pytest.approx(float(expected["confidence"]), abs=0.005)
