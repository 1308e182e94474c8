"""Stored runs must still load the scenes whose reading rules were corrected after the run."""

import pytest

from tests.scenes.samples import APARTMENT, make_meshes, make_room_xml, write_home, write_mesh
from viewsel.errors import UserError
from viewsel.scenes.mesh.source import Meshes
from viewsel.scenes.sweethome3d.source import SweetHome3d
from viewsel.stages.scene_loading import load_unchanged_scene

# The digests that reader revision 1 stored for the scenes below.
MESH_DIGEST, HOME_DIGEST = "0211cd1053eb5d675d6f3c1acfcc5057", "dc5a6792e4eb136ccff24e3c81933976"


def write_desk_mesh(directory, height_m=0.3):
    objects = APARTMENT | {"DeskPortrait": [(3, 3, 0, 3.2, 3.1, height_m)]}
    return Meshes(write_mesh(directory / "a.obj", make_meshes(objects)))


def write_home_without_ceiling(directory):
    return SweetHome3d(write_home(directory / "a.sh3d", make_room_xml(room="ceilingVisible='false'")))


def test_stored_run_keeps_its_classes(tmp_path):
    source = write_desk_mesh(tmp_path)
    assert load_unchanged_scene(source, "a.obj", MESH_DIGEST).storeys[0].instances[-1].class_name == "desk"
    assert source.load("a.obj").storeys[0].instances[-1].class_name == "picture"


def test_stored_run_keeps_its_geometry(tmp_path):
    source = write_home_without_ceiling(tmp_path)
    assert load_unchanged_scene(source, "a", HOME_DIGEST).storeys[0].rooms[0].unfit
    assert not source.load("a").storeys[0].rooms[0].unfit


def test_changed_scene_matches_no_revision(tmp_path):
    with pytest.raises(UserError, match="not what its views were chosen in"):
        load_unchanged_scene(write_desk_mesh(tmp_path, 0.4), "a.obj", MESH_DIGEST)
