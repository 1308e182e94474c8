"""End-to-end tests of the notice about unmatched classes, and of the table that `inspect` writes."""

import importlib.util
import json
import shlex
import shutil
from pathlib import Path

import pytest

import viewsel
from tests.learning.backbones import TINY_BACKBONE, write_backbone_weights
from tests.scenes.samples import write_mesh
from tests.segmentation.datasets import update_spec, write_labelled_dataset
from tests.synthetic_scenes import SMALL_BUDGET_OVERRIDES
from viewsel import cli
from viewsel.commands.command_lines import format_overrides
from viewsel.scenes.label_table import read_label_table

EXAMPLES = "examples=folder", "examples.path=my frames"
TABLE = Path("out/inspect/labels.csv")


@pytest.fixture(autouse=True)
def frames(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    directory = write_labelled_dataset(tmp_path / "my frames")
    return update_spec(directory, classes=["wall", "drivable", "<b>", "storage"])


@pytest.fixture
def without_torch(monkeypatch):
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name, *args: None if name == "torch" else find_spec(name, *args)
    )


def read_classes(path):
    return {row.name: row.class_name for row in read_label_table(Path(path)).values()}


def test_notice_gives_the_command_whose_table_a_run_accepts(without_torch, workers, capsys):
    overrides = *EXAMPLES, "scenes.count=3", *SMALL_BUDGET_OVERRIDES, "render.width=40"
    viewsel.select(viewsel.configure(*overrides, "pose.height_m=1.4", "pose.tilt_deg=20").job, workers)
    notice = capsys.readouterr().err.partition("Searching scenes")[0]
    assert "their objects: drivable, <b>, storage." in notice
    [command] = [line for line in notice.splitlines() if line.startswith("  viewsel inspect")]
    assert cli.main(shlex.split(command)[1:]) == 0
    output, page = capsys.readouterr().out, Path("out/inspect/examples.html").read_text()
    for expected in ("names only", "needs torch", f"scenes.labels={TABLE}", "median 1.40 m", "No object was"):
        assert expected in output and expected in page
    assert "for &lt;b&gt;" in page and read_classes(TABLE)["floor"] == "drivable"
    viewsel.run(viewsel.configure(*overrides, f"scenes.labels={TABLE}").job, workers)
    assert "their objects: <b>." in (output := capsys.readouterr().err) and "height 1.40 m" in output
    manifest = json.loads(Path("out/manifest.json").read_text())
    assert (
        manifest["classes_in_rooms"] == ["wall", "drivable", "storage"] and not manifest["unused_label_rows"]
    )


def test_given_rows_are_kept_and_an_edited_table_is_not_replaced(frames, capsys):
    shutil.rmtree(frames / "label")
    assert cli.main(["inspect", *EXAMPLES, "scenes.count=3"]) == 0
    assert "3 frames, none with a label" in capsys.readouterr().out
    TABLE.write_text(edited := "name;class\nfloor;unlabelled\nsofa;storage\n")
    assert cli.main(["inspect", *EXAMPLES, "scenes.count=3", f"scenes.labels={TABLE}"]) == 0
    assert "scenes.labels=out/inspect/labels-2.csv" in capsys.readouterr().out and TABLE.read_text() == edited
    expected = {"floor": "", "sofa": "storage", "cabinet": "storage"}
    assert read_classes("out/inspect/labels-2.csv").items() >= expected.items()


def test_each_source_of_a_mix_keeps_its_own_rows(frames, tmp_path, capsys):
    shutil.rmtree(frames / "rgb")
    Path("own.csv").write_text("name,class\nGizmo,<b>\n")
    mix = "scenes=[builtin,flat:mesh]", "scenes.builtin.count=1", "scenes.flat.labels=own.csv"
    job = viewsel.configure(*EXAMPLES, *mix, f"scenes.flat.path={write_mesh(tmp_path / 'a.obj')}").job
    viewsel.inspect_examples(job)
    assert f"builtin.labels={TABLE} scenes.flat.labels=out/inspect/labels-2.csv" in capsys.readouterr().out
    assert "Gizmo" not in read_classes(TABLE)
    assert read_classes("out/inspect/labels-2.csv").items() >= {"Gizmo": "<b>", "floor": "drivable"}.items()


def test_matching_names_need_no_table():
    viewsel.inspect_examples(viewsel.configure(*EXAMPLES, "examples.classes=[wall,ground,table,TV]").job)
    assert [path.name for path in TABLE.parent.iterdir()] == ["examples.html"]


def test_table_from_labelled_frames_is_added_to_a_model(tmp_path, workers, monkeypatch, capsys):
    monkeypatch.setattr("viewsel.stages.inspect_objects._VIEW_COUNT", 4)
    monkeypatch.setattr("viewsel.stages.inspect_objects._MAX_CAMERAS_PER_ROOM", 10)
    settings = (
        *(f"learn.backbone={TINY_BACKBONE}", f"learn.weights={write_backbone_weights(tmp_path / 'weights')}"),
        *("learn.size=128", "learn.steps=5", "views=3", "method=match", "scenes.count=2"),
    )
    viewsel.learn(viewsel.configure(*EXAMPLES, *settings).job, workers)
    assert capsys.readouterr().err.count("viewsel inspect examples=folder") == 1
    viewsel.inspect_examples(viewsel.configure(*EXAMPLES).job, workers)
    assert "comparing 3 labelled frames with 4 renders" in capsys.readouterr().out
    viewsel.learn(viewsel.configure(f"scenes.labels={TABLE}").job, workers)
    manifest = json.loads(Path("out/training-views/main/manifest.json").read_text())
    assert "drivable" in manifest["classes_in_rooms"]


@pytest.mark.parametrize(
    "overrides",
    [
        [
            *EXAMPLES,
            "examples.classes={0:a,7:Sitzmöbel}",
            "examples.depth.kind=ray",
            "examples.use_depth=false",
        ],
        ["scenes=[builtin,a:suncg]", "scenes.a.path=x,y", "scenes.a.rooms.min_walls=0"],
        [
            "scenes.types=[kitchen,office]",
            "scenes.rooms.max_area_m2=30",
            "examples=prior",
            "examples.path=p.npz",
        ],
    ],
)
def test_formatted_overrides_give_the_same_settings(overrides):
    job = viewsel.configure(*overrides).job
    parsed = viewsel.configure(
        *shlex.split(format_overrides({"examples": job.examples, "scenes": job.scenes}))
    ).job
    assert (parsed.examples, parsed.scenes) == (job.examples, job.scenes)
