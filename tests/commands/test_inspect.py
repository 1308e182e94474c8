import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import viewsel
from tests.scenes.samples import APARTMENT, make_meshes, write_front3d, write_home, write_mesh
from tests.scenes.test_contract import CUSTOM_READER_CODE
from tests.synthetic_scenes import SMALL_BUDGET_OVERRIDES
from viewsel import cli
from viewsel.inspection.plans import get_plan_colour


@pytest.fixture
def apartment_overrides(tmp_path):
    write_mesh(
        tmp_path / "apartments/a.obj", make_meshes(APARTMENT | {"<b>\x1b[2J": [(3, 3, 0, 3.2, 3.2, 1)]})
    )
    (tmp_path / "apartments/empty.obj").touch()
    return ["scenes=mesh", f"scenes.path={tmp_path / 'apartments'}", f"out={tmp_path / 'out'}"]


def test_inspect_prints_findings_and_draws_floor_plans(tmp_path, apartment_overrides, capsys):
    assert cli.main(["inspect", *apartment_overrides, "scenes.rooms.min_area_m2=14"]) == 0
    output, page = capsys.readouterr().out, (tmp_path / "out/inspect/index.html").read_text()
    for expected in ("1 room kept, 1 dropped", "min_area_m2=14", "empty.obj", "Gizmo (1)"):
        assert expected in output and expected in page
    assert "chair (2)" in output and "\x1b" not in output and "<b>" not in page and "&lt;b&gt;" in page
    [plan_image] = (tmp_path / "out/inspect/plans").iterdir()
    pixels = np.asarray(Image.open(plan_image))
    rows, columns = np.nonzero((pixels == get_plan_colour("bed")).all(axis=2))
    assert plan_image.name in page and len(rows) == pytest.approx(2 * 1.6 / 0.01**2, rel=0.05)
    assert rows.mean() < len(pixels) / 2 and columns.mean() > pixels.shape[1] / 2  # top right of the image


def test_inspect_replaces_only_generated_files(tmp_path, apartment_overrides):
    inspect_directory = tmp_path / "out/inspect"
    viewsel.inspect(viewsel.configure("scenes.count=2", apartment_overrides[-1]).job)
    (inspect_directory / "plans/user.png").write_text("user content")
    viewsel.inspect(viewsel.configure(*apartment_overrides).job)
    assert sorted(path.name[:5] for path in inspect_directory.glob("plans/*")) == ["a_obj", "user."]
    (inspect_directory / "index.html").write_text("user content")
    with pytest.raises(viewsel.UserError, match=r"index\.html"):
        viewsel.inspect(viewsel.configure(*apartment_overrides).job)


def test_inspect_gives_the_same_result_on_workers(tmp_path, workers, monkeypatch):
    job = viewsel.configure("scenes.count=6", f"out={tmp_path}").job
    expected = viewsel.inspect(job)
    monkeypatch.setattr("viewsel.runtime.workers._MIN_RAY_WORK_S", 0)
    assert viewsel.inspect(job, workers) == expected and workers.get_usage()["count"] == 2


def test_mixed_sources_run_report_problems_and_render_again(tmp_path, apartment_overrides, workers, capsys):
    write_front3d(tmp_path / "front", models=False)
    write_home(tmp_path / "homes/a.sh3d")
    (tmp_path / "homes/broken.sh3d").write_bytes(b"PK")
    source_directories = {"apartments": "apartments", "front3d": "front", "sweethome3d": "homes"}
    overrides = [
        "scenes=[apartments:mesh,front3d,sweethome3d,builtin]",
        "scenes.builtin.count=1",
        "scenes.builtin.types=kitchen",
    ]
    overrides += [f"scenes.{name}.path={tmp_path / path}" for name, path in source_directories.items()]
    views = viewsel.run(
        viewsel.configure(
            *overrides, *SMALL_BUDGET_OVERRIDES, apartment_overrides[-1], "render.width=40"
        ).job,
        workers,
    )
    assert set(views.rows["scene_id"].to_pylist()) == {
        "apartments/a.obj",
        "front3d/house",
        "sweethome3d/a",
        "builtin/builtin-000000",
    }
    manifest, output = json.loads((tmp_path / "out/manifest.json").read_text()), capsys.readouterr().err
    assert [scene["scene_id"] for scene in manifest["skipped_scenes"]] == [
        "apartments/empty.obj",
        "sweethome3d/broken",
    ]
    assert manifest["unlabelled_objects"]["Gizmo"] == 1 and list(manifest["notes"].values()) == [3]
    assert "broken.sh3d" in output and "Gizmo (1)" in output and "not read: 3" in output
    render_job = viewsel.configure(apartment_overrides[-1], "render.width=32").job
    assert viewsel.render_views(render_job, workers).rows["width"][0].as_py() == 32


def test_render_validates_every_scene_before_removing_images(tmp_path, workers):
    for name in ("a.obj", "b.obj", "caf\udce9.obj"):
        write_mesh(tmp_path / "apartments" / name)
    overrides = (
        "scenes=mesh",
        f"scenes.path={tmp_path / 'apartments'}",
        f"out={tmp_path / 'out'}",
        *SMALL_BUDGET_OVERRIDES,
    )
    viewsel.run(viewsel.configure(*overrides, "render.width=40").job, workers)
    assert "rename it" in (tmp_path / "out/manifest.json").read_text()
    write_mesh(tmp_path / "apartments/b.obj", make_meshes(scale=1.01))
    with pytest.raises(viewsel.UserError, match=r"b\.obj is not what"):
        viewsel.render_views(viewsel.configure(*overrides, "render.width=20").job, workers)
    assert len(list(tmp_path.glob("out/dataset/label/*"))) == 20


def test_custom_reader_in_the_working_directory_is_importable_on_workers(tmp_path):
    (tmp_path / "my_rooms.py").write_text(CUSTOM_READER_CODE)
    command = [
        sys.executable,
        "-P",
        "-m",
        "viewsel",
        "run",
        "scenes._target_=my_rooms.Storerooms",
        "scenes.count=2",
        *SMALL_BUDGET_OVERRIDES,
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert len(list((tmp_path / "out/dataset/label").iterdir())) == 10
