"""The contract that every scene reader must satisfy, including custom readers."""

import dataclasses
import pickle
import re
import sys
import types
from pathlib import Path

import numpy as np
import pytest
import shapely

import viewsel
from tests.scenes import samples
from tests.synthetic_scenes import SMALL_BUDGET_OVERRIDES, write_suncg
from viewsel.classes import NYU40
from viewsel.config.compose import CONF_DIRECTORY
from viewsel.errors import UserError
from viewsel.render.rays import RayCaster
from viewsel.runs.shards import get_column_array, read_shard
from viewsel.scenes.appearance import resolve_appearance
from viewsel.scenes.builtin.source import Builtin
from viewsel.scenes.files import material_bindings
from viewsel.scenes.files.models import clear_model_cache
from viewsel.scenes.mixed import get_room_filter, validate_scenes
from viewsel.serialization import serialize_settings
from viewsel.stages.search_worker import SearchResult, SearchTask

DOCS = Path(__file__).parents[2] / "docs/scenes.md"
CUSTOM_READER_CODE = re.search(r"```python\n(.*?)```", DOCS.read_text(), re.DOTALL)[1]

SYNTHETIC_OVERRIDES = {
    "builtin": lambda _: ["scenes=builtin", "scenes.count=3"],
    "suncg": lambda directory: ["scenes=suncg", f"scenes.path={write_suncg(directory, 'a')}"],
    "front3d": lambda directory: ["scenes=front3d", f"scenes.path={samples.write_front3d(directory)}"],
    "sweethome3d": lambda directory: [
        "scenes=sweethome3d",
        f"scenes.path={samples.write_home(directory / 'a.sh3d')}",
    ],
    "mesh": lambda directory: ["scenes=mesh", f"scenes.path={samples.write_mesh(directory / 'a.obj')}"],
    "glb": lambda directory: ["scenes=mesh", f"scenes.path={samples.write_mesh(directory / 'a.glb')}"],
    "scan": lambda directory: ["scenes=mesh", f"scenes.path={samples.write_scan(directory / 'a.ply')}"],
    "custom": lambda _: ["scenes._target_=my_rooms.Storerooms", "scenes.count=2"],
    "mix": lambda directory: [
        "scenes=[builtin,flats:mesh]",
        "scenes.builtin.count=1",
        f"scenes.flats.path={samples.write_mesh(directory / 'a.obj')}",
    ],
}
REAL_DATA_DIRECTORIES = {
    "suncg": "suncg",
    "front3d": "3d-front",
    "sweethome3d": "sweethome3d",
    "mesh": "scenenet",
}


@pytest.fixture(
    params=[*SYNTHETIC_OVERRIDES, *(f"real {name}" for name in REAL_DATA_DIRECTORIES), "catalogues"]
)
def job(request, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "my_rooms", types.ModuleType("my_rooms"))
    exec(CUSTOM_READER_CODE, vars(sys.modules["my_rooms"]))
    if request.param in SYNTHETIC_OVERRIDES:
        overrides = SYNTHETIC_OVERRIDES[request.param](tmp_path)
    elif request.param == "catalogues":
        overrides = ["scenes.count=6", f"scenes.furniture={request.getfixturevalue('furniture')}"]
    else:
        name = request.param.removeprefix("real ")
        overrides = [
            f"scenes={name}",
            f"scenes.path={request.getfixturevalue('data') / REAL_DATA_DIRECTORIES[name]}",
        ]
    return viewsel.configure(*overrides, *SMALL_BUDGET_OVERRIDES).job


def test_every_reader_is_covered():
    assert {file.stem for file in (CONF_DIRECTORY / "scenes").glob("*.yaml")} <= set(SYNTHETIC_OVERRIDES)


@pytest.mark.slow
def test_scenes_are_valid_and_identical_after_pickling_the_source(job):
    scene_ids = job.scenes.scene_ids()
    assert scene_ids and len(set(scene_ids)) == len(scene_ids) and serialize_settings(job.scenes)
    for scene_id in scene_ids:
        scene = job.scenes.load(scene_id)
        clear_model_cache()
        assert (
            scene.id == scene_id
            and pickle.loads(pickle.dumps(job.scenes)).load(scene_id).digest == scene.digest
        )
        rooms = [(room, storey) for storey in scene.storeys for room in storey.rooms]
        accepted = [
            pair
            for pair in rooms
            if get_room_filter(job.scenes, scene_id).get_rejection_reason(*pair) is None
        ]
        assert accepted and len({room.id for room, _ in rooms}) == len(rooms)
        for room, storey in accepted:
            axes = storey.source_to_world
            assert np.allclose(axes @ axes.T, np.eye(4)) and np.linalg.det(axes) > 0
            assert {instance.class_name for instance in storey.instances} <= {"", *NYU40}
            assert room.floor.is_valid and 1.9 < room.ceiling_z_m - room.floor_z_m < 4
            assert "floor" in {storey.instances[member].class_name for member in room.members}
            same_level_floors = [
                other.floor
                for other, _ in accepted
                if other is not room and other.floor_z_m == room.floor_z_m
            ]
            assert (
                room.floor.intersection(shapely.union_all(same_level_floors) or shapely.Polygon()).area < 0.05
            )


@pytest.mark.slow
def test_appearances_are_lazy_valid_and_identical_after_pickling_the_source(job):
    def resolve_appearances(source):
        material_bindings._cache.clear()
        scene = source.load(source.scene_ids()[0])
        assert not material_bindings._cache
        return [resolve_appearance(instance) for storey in scene.storeys for instance in storey.instances]

    for appearance, unpickled in zip(
        resolve_appearances(job.scenes),
        resolve_appearances(pickle.loads(pickle.dumps(job.scenes))),
        strict=True,
    ):
        assert (appearance.materials, appearance.surface.digest) == (
            unpickled.materials,
            unpickled.surface.digest,
        )
        assert all(max(material.colour) > 0.06 for material in appearance.materials)
        assert not any(name.startswith("the materials of") for name in appearance.missing)


@pytest.mark.slow
def test_every_scene_yields_cameras_in_free_space(job, target, tmp_path):
    """Check with Open3D that no camera is near a surface, inside one object, or in a narrow gap."""
    task = SearchTask(job.scenes, job.method.search, target, 0, tmp_path)
    directions = np.random.default_rng(0).normal(size=(300, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    for scene_id in job.scenes.scene_ids():
        result = task(scene_id)
        assert isinstance(result, SearchResult) and result.report.rooms
        [storey] = job.scenes.load(scene_id).storeys
        poses = storey.source_to_world @ get_column_array(
            read_shard(tmp_path / result.shard_name), "cam_to_world"
        ).reshape(-1, 4, 4)
        assert (poses[:, 2, 1] < -0.5).all()  # upright
        rays = np.concatenate(np.broadcast_arrays(poses[:, None, :3, 3], directions), axis=2)
        for distances, hits in zip(*RayCaster(storey).cast_rays(rays), strict=True):
            assert distances[hits > 0].min() > 0.199 and np.median(distances[hits > 0]) > 0.4
            assert np.bincount(hits)[1:].max() < 0.9 * len(directions)


def test_contract_violations_are_reported(tmp_path, target, monkeypatch):
    source = viewsel.configure("scenes.count=1").job.scenes
    with pytest.raises(ValueError, match="scene_ids and load"):
        viewsel.Job(scenes=object())
    duplicated = dataclasses.replace(scene := source.load("builtin-000000"), storeys=scene.storeys * 2)
    monkeypatch.setattr(type(source), "load", lambda *_: duplicated)
    assert "a unique id" in SearchTask(source, viewsel.Job().method.search, target, 0, tmp_path)("a").reason


def test_errors_in_a_mix_name_the_nested_setting(tmp_path):
    source = Builtin(labels=tmp_path / "missing.csv")
    mix = validate_scenes({"generated": source})
    with pytest.raises(UserError, match=r"^scenes\.generated\.labels="):
        mix.scene_ids()
    with pytest.raises(UserError, match=r"^scenes\.generated\.labels="):
        mix.load("generated/builtin-000000")
    with pytest.raises(UserError, match=r"^scenes\.labels="):
        source.scene_ids()


def test_validation_preserves_the_identity_of_a_mix():
    mix = validate_scenes({"generated": Builtin()})
    assert validate_scenes(mix) is mix
    mix["invalid"] = object()
    with pytest.raises(ValueError, match="scene_ids and load"):
        validate_scenes(mix)
