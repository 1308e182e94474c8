"""A run keeps its fitted rooms, two example frames give near views too, and earlier images are protected."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import viewsel
from tests.fitting.rendered_priors import ROBOT_CLASSES, render_prior, write_robot_table
from tests.synthetic_scenes import SMALL_BUDGET_OVERRIDES, read_files
from viewsel.frames.reader import Frame
from viewsel.prior.store import save_prior
from viewsel.runs.manifest import read_manifest
from viewsel.scenes.builtin.source import Builtin
from viewsel.storage.ownership import OverwriteError

ROOM_FILE = Path(__file__).parents[1] / "fixtures/format_1/room.obj"


def configure_job(out, *overrides):
    return viewsel.configure(f"out={out}", *overrides).job


@pytest.mark.parametrize(
    "scenes",
    [
        ["scenes=builtin", "scenes.count=2", "scenes.types=office"],
        ["scenes=[a:builtin]", "scenes.a.count=2", "scenes.a.types=office"],
    ],
)
def test_later_commands_generate_the_fitted_rooms(scenes, tmp_path, workers, monkeypatch):
    overrides = *SMALL_BUDGET_OVERRIDES, "views=3", "seed=2", "render.width=32", "render.layers=[label]"
    row = viewsel.select(job := configure_job(tmp_path, *scenes, *overrides), workers).rows.to_pylist()[0]
    assert job.scenes.load(row["scene_id"]).digest != row["scene_digest"]
    assert viewsel.load_scenes(tmp_path).load(row["scene_id"]).digest == row["scene_digest"]
    monkeypatch.setattr("viewsel.fitting.fitter.PriorFitter.estimate_rooms", None)  # the stored fit is used
    viewsel.render_views(job, workers)
    viewsel.render_views(configure_job(tmp_path, *scenes, "render.width=24"), workers)
    assert viewsel.export_views(configure_job(tmp_path, "export.formats=coco"), workers).written
    viewsel.select(configure_job(tmp_path, *scenes), workers)
    assert read_manifest(tmp_path)["counts"]["scenes_reused"] == 2
    with pytest.raises(OverwriteError, match="fit was True, and is now False"):
        viewsel.select(configure_job(tmp_path, *scenes, scenes[1].replace("count=2", "fit=false")), workers)


def test_two_frames_with_only_far_obstacles_give_near_and_far_views(tmp_path, workers):
    def remove_near_obstacles(frame):
        return Frame(frame.label * ((frame.label != 3) | (frame.depth_m > 2)), frame.depth_m)

    table = write_robot_table(tmp_path / "labels.csv")
    source = Builtin(count=2, seed=5, types="living_room", labels=table)
    save_prior(render_prior(source, ROBOT_CLASSES, 0.5, remove_near_obstacles, 1), tmp_path / "two.npz")
    job = configure_job(
        tmp_path / "out", "examples=prior", f"examples.path={tmp_path}/two.npz", f"scenes.labels={table}",
        "scenes.types=living_room", "scenes.count=4", "views=12", "render.layers=[depth,label]",
    )  # fmt: skip
    viewsel.select(job, workers)
    viewsel.render_views(job, workers)
    labels, depths_mm = (
        np.array([Image.open(path) for path in sorted(job.out.glob(f"dataset/{layer}/*"))])
        for layer in ("label", "depth")
    )
    obstacles_mm = depths_mm[labels == 3]
    assert np.quantile(obstacles_mm, 0.03) < 1250 and np.quantile(obstacles_mm, 0.7) > 2000


@pytest.fixture(scope="module")
def earlier_run(tmp_path_factory, workers):
    """A run of a mesh whose images have the cache keys of another version."""
    job = configure_job(
        tmp_path_factory.mktemp("earlier"), *SMALL_BUDGET_OVERRIDES, "scenes=mesh", "scenes.unit=cm",
        f"scenes.path={ROOM_FILE}", "method=hum", "views=3", "render.width=32", "render.sensor=kinect",
    )  # fmt: skip
    viewsel.select(job, workers)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("viewsel.stages.render.IMAGE_VERSION_PREFIX", "ffffff")
        viewsel.render_views(job, workers)
    return job.out


@pytest.fixture
def out(earlier_run, tmp_path):
    return shutil.copytree(earlier_run, tmp_path / "run")


def test_a_geometry_layer_is_added_next_to_earlier_images(out, workers):
    expected = read_files(out / "dataset")
    viewsel.select(configure_job(out), workers)
    viewsel.render_views(configure_job(out, "render.layers=[rgb,depth,label,instance]"), workers)
    assert expected.items() < read_files(out / "dataset").items()
    assert len(list(out.glob("dataset/instance/*"))) == 3


@pytest.mark.parametrize(
    ("command", "override", "removed_layer"),
    [
        (viewsel.render_views, "seed=0", "rgb"),
        (viewsel.render_views, "seed=0", "depth"),
        (viewsel.render_views, "render.layers=[rgb,depth,label,hha]", None),
        (viewsel.render_views, "render.layers=[depth,label]", None),
        (viewsel.render_views, "render.width=16", None),
        (viewsel.select, "views=2", None),
    ],
)
def test_earlier_images_are_replaced_only_with_overwrite(out, workers, command, override, removed_layer):
    if removed_layer:
        next(out.glob(f"dataset/{removed_layer}/*")).unlink()
    expected = read_files(out / "dataset")
    with pytest.raises(OverwriteError, match=r"from an earlier viewsel.*overwrite=true"):
        command(configure_job(out, override), workers)
    assert read_files(out / "dataset") == expected
    viewsel.render_views(configure_job(out, override, "overwrite=true"), workers)
    assert not any(b" ffffff" in data for data in read_files(out / "dataset").values())


def test_report_keeps_the_plans_of_rooms_that_no_longer_exist(tmp_path, workers, monkeypatch, capsys):
    overrides = "scenes.count=1", "scenes.fit=false", "views=2", "render.width=32", "render.layers=[label]"
    viewsel.run(configure_job(tmp_path, *SMALL_BUDGET_OVERRIDES, *overrides), workers)
    [plan] = json.loads((tmp_path / "report-cache.json").read_bytes())["data"]["plans"]
    monkeypatch.setattr("viewsel.scenes.builtin.source.GENERATOR_VERSION", 99)
    monkeypatch.setattr("viewsel.stages.report_data.compute_code_digest", lambda *_: "a later version")
    assert plan["image"] in viewsel.report(viewsel.Job(out=tmp_path)).read_text()
    assert "those of the earlier report" in capsys.readouterr().err
