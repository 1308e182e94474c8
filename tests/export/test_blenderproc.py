"""Test which file BlenderProc loads, and run `render.py` against a mock of BlenderProc."""

import json
import runpy
import sys
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest
from PIL import Image

from tests.export.runs import add_blenderproc_keys, read_json
from tests.scenes.samples import write_front3d
from tests.synthetic_scenes import write_suncg
from viewsel.export.blenderproc import RENDER_SCRIPT
from viewsel.export.blenderproc_loaders import find_loader_mismatch
from viewsel.scenes.front3d import Front3d
from viewsel.scenes.source_frame import SourceFrame


@pytest.mark.parametrize(
    ("name", "has_mismatch"),
    [("a.obj", False), ("a.GLB", False), ("a.gltf", False), ("a.OBJ", True), ("a.labels.ply", True)],
)
def test_mesh_suffix_determines_the_loaded_file(name, has_mismatch):
    assert bool(find_loader_mismatch(SourceFrame(kind="mesh", file=Path(name)))) == has_mismatch


def get_room(house):
    return house["scene"]["room"][0]


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda house: None, None),
        (lambda house: house["furniture"].append({"uid": "unplaced", "jid": "m1", "valid": True}), None),
        (lambda house: get_room(house)["children"][0].update(rot=[0, 0.6, 0, 0.8]), None),
        (lambda house: get_room(house)["children"][0].update(rot=[0.6, 0, 0, 0.8]), "tilted"),
        (lambda house: get_room(house)["children"][0].update(instanceid="1"), "omits the model m1"),
        (lambda house: house["furniture"][0].update(jid="absent"), "omits the model absent"),
        (lambda house: house["furniture"][1].update(jid="m1"), "invalid model m1"),
        (lambda house: house["mesh"].append(house["mesh"][0] | {"uid": "unplaced"}), "no room contains"),
        (lambda house: house["mesh"][0].pop("material"), "requires a material"),
        (lambda house: get_room(house).update(pos=[1, 0, 0]), "transforms"),
    ],
)
def test_front3d_mismatches(tmp_path, edit, expected):
    write_front3d(tmp_path, edit=lambda house: (add_blenderproc_keys(house), edit(house)))
    mismatch = find_loader_mismatch(SourceFrame(kind="front3d", file=tmp_path / "3D-FRONT/house.json"))
    assert expected in mismatch if expected else mismatch is None


def test_front3d_models_in_another_directory_are_found(tmp_path):
    write_front3d(tmp_path, edit=add_blenderproc_keys)
    models = (tmp_path / "3D-FUTURE-model").rename(tmp_path / "models")
    assert find_loader_mismatch(Front3d(tmp_path, models).get_source_frame("house")) is None


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda house: None, None),
        (lambda house: house.update(scaleToMeters=0.0254), "scaleToMeters"),
        (lambda house: house["levels"][0].update(valid=0), "marked invalid"),
    ],
)
def test_suncg_mismatches(tmp_path, edit, expected):
    write_suncg(tmp_path, "h")
    edit(house := read_json(file := tmp_path / "house/h/house.json"))
    file.write_text(json.dumps(house))
    mismatch = find_loader_mismatch(SourceFrame(kind="suncg", file=file))
    assert expected in mismatch if expected else mismatch is None


@pytest.fixture
def run_script(monkeypatch, tmp_path):
    """A function that runs `render.py` for one view of storey 1, in which Blender renders a depth of 2 m."""

    def run(loader, mesh_objects=(), blender_objects=(), dataset_depth_mm=2000):
        bproc, bpy = MagicMock(), MagicMock()
        bproc.object.get_all_mesh_objects.return_value, bpy.data.objects = mesh_objects, blender_objects
        bproc.renderer.render.return_value = {
            "colors": [np.zeros((6, 8, 3), np.uint8)],
            "depth": [np.full((6, 8), 2.0)],
        }
        Image.fromarray(np.full((3, 4), dataset_depth_mm, np.uint16)).save(tmp_path / "depth.png")
        view = {"view_id": "v", "cam2world": np.eye(4).tolist(), "storey": 1, "dataset_depth": "depth.png"}
        cameras = {"loader": loader, "file": "house.json", "mirrored": False, "views": [view]}
        (tmp_path / "cameras.json").write_text(json.dumps(cameras | {"K": [], "width": 8, "height": 6}))
        monkeypatch.setitem(sys.modules, "blenderproc", bproc)
        monkeypatch.setitem(sys.modules, "bpy", bpy)
        monkeypatch.setattr(sys, "argv", ["render.py", str(tmp_path / "cameras.json"), str(tmp_path / "out")])
        runpy.run_path(str(RENDER_SCRIPT))

    return run


def test_script_deletes_furniture_that_no_room_places(run_script):
    furniture = [MagicMock(**{"get_cp.return_value": name}) for name in ("Object", "Non-Object")]
    run_script("front3d", mesh_objects=furniture)
    assert [mesh_object.delete.called for mesh_object in furniture] == [False, True]


def test_script_hides_other_storeys(run_script):
    class BlenderObject(dict):
        keyframe_insert = MagicMock()

    blender_objects = [BlenderObject(storey=0), BlenderObject(storey=1)]
    run_script("suncg", blender_objects=blender_objects)
    assert [blender_object.hide_render for blender_object in blender_objects] == [True, False]


def test_script_fails_if_its_depth_differs_from_the_dataset(run_script):
    with pytest.raises(RuntimeError, match=r"v \(100% of the pixels\).*prefer_glb=true"):
        run_script("suncg", dataset_depth_mm=1500)
