"""Exports that lie beside the original frames, or whose tool has renamed the images."""

import numpy as np
import pytest

import viewsel
from tests.frames.annotation_files import CUP, build_coco, read_ids, to_polygon, write_file, write_photos
from viewsel.errors import UserError
from viewsel.frames.name_matching import match_names
from viewsel.runs.stored_settings import load_settings
from viewsel.serialization import serialize_settings

SHAPES = [(3, [to_polygon(CUP)])]


def list_labelled_names(directory, **overrides):
    return [name for name, ids in read_ids(directory, **overrides)[1].items() if ids is not None]


@pytest.mark.parametrize(
    ("name", "file_name", "expected"),
    [
        ("20240102-0001.jpg", "20240101-0001.jpg", None),
        ("images/abcd1234-20240101-0001.jpg", "20240101-0001.jpg", 0),
        ("images/12345678-a.jpg", "a.jpg", 0),
        ("a.jpg", "12345678-a.jpg", 0),
        ("images/abcd1234-IMG_1_2.jpg", "IMG 1 (2).jpg", 0),
        ("1305031102-175304_png.rf.0123abc.jpg", "1305031102.175304.png", 0),
    ],
)
def test_upload_names_match_but_dates_are_not_hashes(name, file_name, expected):
    assert match_names([name], [file_name, "other.jpg"]) == [expected]


def test_cvat_subsets_are_one_dataset(tmp_path):
    for subset in ("Train", "Validation"):
        write_file(tmp_path / f"annotations/instances_{subset}.json", build_coco({"a.jpg": SHAPES}))
        write_photos(tmp_path, f"images/{subset}/a.jpg")
    assert list_labelled_names(tmp_path) == ["Train/a", "Validation/a"]


def test_only_identical_images_of_an_export_are_skipped(tmp_path):
    write_file(tmp_path / "task/annotations/instances_default.json", build_coco({"a.jpg": SHAPES}))
    write_photos(tmp_path, "task/images/default/a.jpg", "rgb/a.jpg", "rgb/b.jpg")
    assert list(read_ids(tmp_path)[1]) == ["a", "b"] and list_labelled_names(tmp_path) == ["a"]
    write_file(tmp_path / "rgb/a.jpg", np.zeros((60, 80, 3), np.uint8))
    assert list_labelled_names(tmp_path) == ["task/default/a"]


def test_annotations_in_the_working_directory_are_found_from_another(tmp_path, monkeypatch):
    write_file(tmp_path / "export/data.yaml", "names: [cup]")
    write_file(tmp_path / "export/labels/train/a.txt", "0 .1 .1 .9 .1 .9 .9")
    write_photos(tmp_path, "frames/rgb/a.jpg", "frames/rgb/b.jpg")
    monkeypatch.chdir(tmp_path)
    overrides = "examples.path=frames", "examples.annotations=export/data.yaml", "examples.camera.fov_deg=70"
    stored = serialize_settings(viewsel.configure("examples=folder", *overrides).job.examples)
    monkeypatch.chdir(tmp_path.parent)
    assert [frame.name for frame in load_settings(stored).open_frames()[1]] == ["a"]


def test_a_coco_file_beside_label_images_is_reported(tmp_path, capsys):
    write_file(tmp_path / "coco.json", build_coco({"a.jpg": SHAPES}))
    write_file(tmp_path / "label/b.png", np.ones((60, 80), np.uint8))
    write_photos(tmp_path, "rgb/a.jpg", "rgb/b.jpg")
    assert list_labelled_names(tmp_path, classes=["cup"]) == ["b"]
    assert "coco.json is ignored" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: " + "{a: " * 600, "not valid YAML"),
        (
            "camera: {fov_deg: 70}\ndistortion: {model: brown_conrady, coefficients: [-100, 0, 0, 0]}",
            "invalid",
        ),
    ],
    ids=["nesting", "distortion"],
)
def test_invalid_dataset_yaml_is_refused(tmp_path, text, message):
    write_file(tmp_path / "dataset.yaml", text)
    write_photos(tmp_path, "rgb/a.jpg")
    with pytest.raises(UserError, match=message):
        read_ids(tmp_path, camera={}, classes=["cup"])
