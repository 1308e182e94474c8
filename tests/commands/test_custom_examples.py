"""Tests of runs whose cameras and classes differ from those of NYUDv2."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

import viewsel
from benchmarks.closed_loop import compute_median_height_and_tilt, render_examples
from tests.synthetic_scenes import SMALL_BUDGET_OVERRIDES, make_box_instance, write_example_frames
from viewsel import cli
from viewsel.camera import compute_tilt_and_roll
from viewsel.candidates import calibration
from viewsel.classes import NYU13, NYU40
from viewsel.scenes.labels import compute_instance_labels
from viewsel.scenes.storey import Instance

SMALL_RUN_OVERRIDES = "scenes.count=40", "scenes.fit=false", "views=120", "render.layers=[depth,label]"


@pytest.fixture(scope="module")
def examples(tmp_path_factory, workers):
    directories = {
        camera: tmp_path_factory.mktemp("examples") for camera in ("floor robot", "ceiling camera")
    }
    return {
        camera: (
            output_directory / "dataset",
            render_examples(camera, output_directory, workers, *SMALL_RUN_OVERRIDES),
        )
        for camera, output_directory in directories.items()
    }


def select_views(examples_directory, output_directory, workers, *overrides):
    job = viewsel.configure(
        *SMALL_RUN_OVERRIDES,
        "examples=folder",
        f"examples.path={examples_directory}",
        f"out={output_directory}",
        *overrides,
    ).job
    return viewsel.select(job, workers)


@pytest.mark.parametrize("camera", ["floor robot", "ceiling camera"])
@pytest.mark.parametrize(("use_depth", "tolerances"), [(True, (0.15, 5)), (False, (0.3, 10))])
def test_selected_views_recover_the_example_camera_pose(
    examples, tmp_path, workers, camera, use_depth, tolerances
):
    examples_directory, expected = examples[camera]
    assert (
        abs(
            compute_median_height_and_tilt(
                select_views(examples_directory, tmp_path, workers, f"examples.use_depth={use_depth}")
            )
            - expected
        )
        < tolerances
    ).all()


def test_datamatch_recovers_the_floor_robot_pose_without_depth(examples, tmp_path, workers):
    examples_directory, expected = examples["floor robot"]
    views = select_views(
        examples_directory,
        tmp_path,
        workers,
        "examples.use_depth=false",
        "method=datamatch",
        *SMALL_BUDGET_OVERRIDES,
    )
    assert (abs(compute_median_height_and_tilt(views) - expected) < (0.3, 10)).all()


def test_ceiling_camera_needs_no_class_named_floor(examples, tmp_path, workers):
    examples_directory, expected = examples["ceiling camera"]
    (tmp_path / "t.csv").write_text("name,class\nfloor,free space\n")
    classes = f"examples.classes=[{','.join(NYU40).replace('floor,', 'free space,')}]"
    views = select_views(
        examples_directory, tmp_path / "out", workers, classes, f"scenes.labels={tmp_path / 't.csv'}"
    )
    assert (abs(compute_median_height_and_tilt(views) - expected) < (0.15, 5)).all()
    # Without scenes.labels, no class is mapped to the floor.
    views = select_views(examples_directory, tmp_path / "out", workers, classes, "pose.height_m=2.3")
    assert compute_median_height_and_tilt(views)[1] > 45


def test_labels_without_pose_information_are_rejected(examples, tmp_path, workers, monkeypatch):
    monkeypatch.setattr(
        calibration, "TOTAL_POSITION_COUNT", 100
    )  # the rejection depends only on the class names
    classes = f"examples.classes=[{','.join(f'Tür{index}' for index in range(40))}]"
    with pytest.raises(viewsel.UserError, match=r"pose\.height_m"):
        select_views(
            examples["floor robot"][0],
            tmp_path,
            workers,
            classes,
            "examples.use_depth=false",
            "scenes.count=2",
        )


@pytest.mark.parametrize("method", ["match", "datamatch", "single"])
def test_poses_stay_within_configured_ranges(tmp_path, workers, method):
    pose = "pose.height_m=[0.05,0.07]", "pose.tilt_deg=-10", "pose.roll_deg=[85,90]"
    poses = viewsel.select(
        viewsel.configure(
            "scenes.count=2", f"method={method}", *SMALL_BUDGET_OVERRIDES, *pose, f"out={tmp_path}"
        ).job,
        workers,
    ).cam_to_world
    tilt, roll = np.degrees(compute_tilt_and_roll(poses[:, 2, :3]))
    assert (
        len(poses) == 10
        and np.allclose(tilt, -10)
        and np.allclose(roll, 87.5, atol=2.5)
        and np.allclose(poses[:, 2, 3], 0.06, atol=0.01)
    )


def test_instance_names_map_to_any_class_list():
    name_pairs = [
        ("Ficus plant", "otherprop"),
        ("plant stand", "otherfurniture"),
        ("LCD", "television"),
        ("x", "desk"),
        ("x", ""),
    ]
    instances = [
        Instance(make_box_instance((0, 0, 0, 1, 1, 1)).model, np.eye(4), *names) for names in name_pairs
    ]

    def get_class_names(classes, background=""):
        return [("", *classes)[label] for label in compute_instance_labels(instances, classes, background)]

    assert get_class_names(NYU13) == ["objects", "furniture", "tv", "table", ""]
    assert get_class_names(NYU40[:37]) == ["", "", "television", "desk", ""]
    assert get_class_names(("Plants", "TVs", "otherprop", "rest"), "rest") == [
        "Plants",
        "rest",
        "TVs",
        "rest",
        "rest",
    ]


@pytest.mark.parametrize("background", ["rest", None])
def test_three_custom_classes_in_a_cropped_portrait_image(tmp_path, workers, background):
    examples_directory = write_example_frames(tmp_path / "frames")
    for file in examples_directory.glob("*/*.png"):
        Image.open(file).crop((90, 0, 143, 120)).save(file)
    spec = yaml.safe_load((examples_directory / "dataset.yaml").read_text())
    spec["camera"] |= {"width": 53, "cx": -9}
    spec |= {
        "classes": {2: "drivable", 7: "surface", 3: "surface", 1: "rest", 22: "rest"},
        "background": background,
        "cropped": True,
    }
    (examples_directory / "dataset.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
    (tmp_path / "t.csv").write_text("name,class\nfloor,drivable\ntable,surface\ncounter,surface\n")
    overrides = (
        "scenes.count=3",
        "views=9",
        *SMALL_BUDGET_OVERRIDES,
        f"scenes.labels={tmp_path / 't.csv'}",
        "examples=folder",
        f"examples.path={examples_directory}",
    )
    viewsel.run(viewsel.configure(*overrides, f"out={tmp_path / 'out'}").job, workers)
    labels = np.array([Image.open(file) for file in tmp_path.glob("out/dataset/label/*")])
    assert labels.shape == (9, 120, 53) and set(np.unique(labels)) - {7} == {2, 1 if background else 0}


def test_match_one_frame_recovers_its_view(tmp_path, workers):
    scene = "scenes.count=1", "scenes.seed=5"
    views = viewsel.run(
        viewsel.configure(*scene, "views=1", "seed=9", "render.width=160", f"out={tmp_path / 'a'}").job,
        workers,
    )
    frame = tmp_path / f"a/dataset/label/{views.rows['view_id'][0]}.png"
    script = Path(__file__).parents[2] / "workflows/match_one_frame.py"
    process = subprocess.run(
        [sys.executable, script, frame, *scene, f"out={tmp_path / 'b'}"], capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    assert (
        int(re.search(r"(\d+)% agree", process.stdout)[1]) > 60
        and Image.open(tmp_path / "b/matches.png").width > 1400
    )


def test_inspect_shows_frames_class_fractions_and_camera_pose(tmp_path, capsys):
    examples_directory = write_example_frames(tmp_path / "frames")
    classes = f"examples.classes=['<i>',{','.join(NYU40[1:])}]"
    assert (
        cli.main(
            [
                "inspect",
                "examples=folder",
                f"examples.path={examples_directory}",
                classes,
                f"out={tmp_path / 'out'}",
            ]
        )
        == 0
    )
    output, [page] = capsys.readouterr().out, tmp_path.glob("out/inspect/*.html")
    for expected in ("median 1.40 m", "median 20 degrees down", "table"):
        assert expected in output and expected in page.read_text()
    assert page.read_text().count("<img") == 6 and "<i>" not in page.read_text()
