"""Omitted settings come from the run in `out`, and finished work is not replaced by accident."""

import shutil
from pathlib import Path

import pytest

import viewsel
from tests.synthetic_scenes import SMALL_BUDGET_OVERRIDES, read_files, write_example_frames, write_suncg
from viewsel.cli import main
from viewsel.runs.manifest import read_manifest
from viewsel.scenes.builtin.source import Builtin
from viewsel.storage.ownership import OverwriteError

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format_1"
SMALL_RUN = (*SMALL_BUDGET_OVERRIDES, "render.width=32", "render.layers=[depth,label]", "report.scenes=0")


def configure_job(out, *overrides):
    return viewsel.configure(f"out={out}", *overrides).job


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, workers):
    """A directory with two houses, example frames, and an exported run on them."""
    root = tmp_path_factory.mktemp("inputs")
    write_suncg(write_suncg(root / "houses", "a"), "b")
    write_example_frames(root / "frames")
    job = configure_job(
        root / "run", *SMALL_RUN, "views=8", "seed=4", "method=hum", "scenes=suncg",
        f"scenes.path={root}/houses", "examples=folder", f"examples.path={root}/frames",
    )  # fmt: skip
    viewsel.run(job, workers)
    viewsel.export_views(job, workers)
    return root


@pytest.fixture
def out(inputs, tmp_path):
    return shutil.copytree(inputs / "run", tmp_path / "run")


def test_select_uses_the_stored_settings(out, workers):
    expected = read_manifest(out)["settings"] | {"views": 3, "out": str(out)}
    views = viewsel.select(viewsel.Job(views=3, out=out), workers)
    assert read_manifest(out)["settings"] == expected and read_manifest(out)["counts"]["scenes_reused"] == 2
    assert {path.stem for path in out.glob("dataset/label/*")} == set(views.rows["view_id"].to_pylist())


def test_run_without_settings_changes_no_result(out, workers):
    expected = read_files(out / "dataset") | read_files(out / "export")
    viewsel.run(configure_job(out), workers)
    assert read_files(out / "dataset") | read_files(out / "export") == expected


def test_a_key_without_its_group_changes_the_stored_option(out, workers):
    viewsel.select(configure_job(out, "method.budget.keep=3", "per_room=1"), workers)
    method = read_manifest(out)["settings"]["method"]
    assert (method["_type_"], method["budget"]["keep"], method["budget"]["cameras"]) == ("hum", 3, 60)
    assert len(viewsel.select(configure_job(out, "views=5"), workers).rows) == 5  # instead of per_room


@pytest.mark.parametrize("command", [viewsel.run, viewsel.select])
@pytest.mark.parametrize(
    ("overrides", "difference"),
    [
        (["scenes=builtin", "scenes.count=2"], "scenes was suncg, and is now builtin"),
        (["scenes.rooms.min_objects=1"], "scenes.rooms.min_objects was 5"),
        (["examples=nyuv2"], "other examples"),
        (["examples.only=1"], "other examples"),
    ],
)
def test_other_scenes_or_examples_need_overwrite(out, workers, command, overrides, difference):
    expected = read_files(out)
    with pytest.raises(OverwriteError, match=f"8 views.*{difference}.*dataset/, export/.*overwrite=true"):
        command(configure_job(out, *overrides), workers)
    assert read_files(out) == expected


def test_overwrite_replaces_the_dataset(out, workers):
    views = viewsel.run(viewsel.Job(Builtin(count=2), out=out, overwrite=True), workers)
    assert all(scene_id.startswith("builtin") for scene_id in views.rows["scene_id"].to_pylist())
    assert len(list(out.glob("dataset/label/*"))) == 8 and not list(out.glob("export/*/*"))
    with pytest.raises(OverwriteError, match=r"scenes\.seed was 4, and is now 5"):  # overwrite is not stored
        viewsel.run(viewsel.Job(seed=5, out=out), workers)


def test_moved_inputs_are_the_same_inputs(inputs, out, tmp_path, workers):
    expected = read_files(out / "dataset")
    houses, frames = (shutil.copytree(inputs / name, tmp_path / name) for name in ("houses", "frames"))
    viewsel.run(configure_job(out, f"scenes.path={houses}", f"examples.path={frames}"), workers)
    assert read_files(out / "dataset") == expected


@pytest.mark.parametrize("sample_size", [3, 0])
@pytest.mark.parametrize("change", ["has changed", "cannot be read", "is missing"])
def test_edited_scenes_are_other_scenes(inputs, out, tmp_path, workers, monkeypatch, change, sample_size):
    monkeypatch.setattr("viewsel.commands.select._SAMPLED_SCENES", sample_size)
    expected, houses = read_files(out / "dataset"), shutil.copytree(inputs / "houses", tmp_path / "houses")
    ceiling = houses / "room/b/r0c.obj"
    if change == "has changed":
        ceiling.write_text(ceiling.read_text().replace("2.6", "2.5"))
    elif change == "cannot be read":
        (houses / "house/b/house.json").write_text("{")
    else:
        shutil.rmtree(houses / "house/b")
    with pytest.raises(OverwriteError, match=f"scene b {change}"):
        viewsel.run(configure_job(out, f"scenes.path={houses}"), workers)
    assert read_files(out / "dataset") == expected


def test_a_run_of_format_1_is_protected(tmp_path, capsys):
    out = shutil.copytree(FIXTURES / "mesh_run", tmp_path / "run")
    assert main(["select", f"scenes.path={FIXTURES}/room.obj", "scenes.unit=m", f"out={out}"]) == 1
    assert "scenes.unit was 0.01, and is now 1" in capsys.readouterr().err


@pytest.mark.parametrize("has_manifest", [True, False])
def test_select_uses_the_prior_in_out(inputs, tmp_path, workers, has_manifest):
    prior = viewsel.fit_prior(configure_job(tmp_path, "examples=folder", f"examples.path={inputs}/frames"))
    if not has_manifest:
        (tmp_path / "manifest.json").unlink()
    viewsel.select(configure_job(tmp_path, *SMALL_RUN, "scenes.count=1", "views=2"), workers)
    assert viewsel.load_prior(tmp_path).digest == prior.digest


def test_select_keeps_the_records_of_orient(tmp_path, workers):
    out = shutil.copytree(FIXTURES / "orienter", tmp_path / "out")
    expected = read_manifest(out)
    viewsel.select(configure_job(out, *SMALL_RUN, "scenes.count=1", "views=2"), workers)
    manifest = read_manifest(out)
    assert manifest["predictions"] == expected["predictions"]
    assert expected["timings_s"].items() < manifest["timings_s"].items()


@pytest.mark.parametrize("out_name", [".", "out", "runs/a"])
def test_exported_meshes_are_not_read_as_scenes(tmp_path, workers, out_name):
    shutil.copy(FIXTURES / "room.obj", tmp_path)
    (tmp_path / "mine/export").mkdir(parents=True)
    shutil.copy(FIXTURES / "room.obj", tmp_path / "mine/export")
    overrides = "scenes=mesh", f"scenes.path={tmp_path}", "scenes.unit=cm", "export.formats=glb", "views=4"
    job = configure_job(tmp_path / out_name, *SMALL_RUN, *overrides)
    viewsel.select(job, workers)
    viewsel.export_views(job, workers)
    assert list(job.out.glob("export/glb/*.glb"))
    assert job.scenes.scene_ids() == ["mine/export/room.obj", "room.obj"]


def test_unused_settings_are_named(out, capsys):
    assert main(["evaluate", "views=5", "train.size=64", "workers=1", f"out={out}"]) == 0
    assert "`viewsel evaluate` ignores views, train.size." in capsys.readouterr().err


def test_a_dataset_without_its_view_table_is_protected(out, workers):
    (out / "views.parquet").unlink()
    with pytest.raises(OverwriteError, match="scenes was suncg"):
        viewsel.select(configure_job(out, "scenes=builtin"), workers)


def test_an_interrupted_first_run_is_resumed_and_a_rejected_one_is_not(tmp_path, workers, monkeypatch):
    with pytest.raises(viewsel.UserError, match="no views"):
        viewsel.select(configure_job(tmp_path, "scenes.count=1", "scenes.rooms.min_area_m2=500"), workers)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("viewsel.stages.select.read_pool", lambda _: 1 / 0)
        viewsel.select(configure_job(tmp_path, *SMALL_RUN, "scenes.count=2", "views=3"), workers)
    assert len(viewsel.select(viewsel.Job(out=tmp_path), workers).rows) == 3
    assert read_manifest(tmp_path)["counts"]["scenes_reused"] == 2
