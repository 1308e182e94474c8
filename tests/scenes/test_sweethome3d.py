import math
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
import trimesh

from tests.scenes.samples import STEP_OBJ, make_furniture_xml, make_room_xml, write_home
from tests.synthetic_scenes import read_stored_cameras
from viewsel.camera import Intrinsics
from viewsel.errors import UserError
from viewsel.render.rays import RayCaster
from viewsel.scenes.files import archive
from viewsel.scenes.storey import PLACEHOLDER_NOTE
from viewsel.scenes.sweethome3d.source import SweetHome3d

LEVELS = "".join(
    f"<level id='{name}' elevation='{z}' height='250' floorThickness='12' viewable='{viewable}'/>"
    for name, z, viewable in (("a", 0, "true"), ("b", 262, "true"), ("c", 524, "false"))
)


def load_scene(tmp_path, content, members=None):
    return SweetHome3d(write_home(tmp_path / "home.sh3d", content, members)).load("home")


def load_storey(tmp_path, content, members=None):
    return load_scene(tmp_path, content, members).storeys[0]


def compute_wall_volume(storey):
    """Return the total volume of axis-aligned walls: the mean area of the two faces times the thickness."""
    total = 0
    for instance in (instance for instance in storey.instances if instance.name == "wall"):
        mesh = trimesh.Trimesh(instance.compute_world_vertices(), instance.model.triangles)
        thin_axis = np.argmin(mesh.extents)
        faces = np.abs(mesh.face_normals[:, thin_axis]) > 0.999
        total += mesh.area_faces[faces].sum() / 2 * mesh.extents[thin_axis]
    return total


def cast_ray(storey, origin, direction):
    distance, instance = RayCaster(storey).cast_rays(np.array([[*origin, *direction]]))
    return (
        (storey.instances[instance[0] - 1].class_name, round(float(distance[0]), 2)) if instance[0] else None
    )


@pytest.mark.parametrize(
    ("attributes", "expected_xy"),
    [
        ({}, (1.6, -1.6)),
        ({"modelMirrored": "true"}, (2.4, -1.6)),
        ({"angle": math.pi / 2}, (2.4, -1.6)),  # clockwise on the plan
        ({"angle": math.pi / 2, "modelMirrored": "true"}, (2.4, -2.4)),
        ({"modelRotation": "0 0 1 0 1 0 -1 0 0"}, (1.6, -2.4)),
    ],
)
def test_furniture_is_mirrored_and_rotated_as_specified(tmp_path, attributes, expected_xy):
    instance = load_storey(
        tmp_path, make_room_xml() + make_furniture_xml(width=100, depth=100, elevation=10, **attributes)
    ).instances[0]
    vertices = instance.compute_world_vertices()
    np.testing.assert_allclose(vertices[vertices[:, 2] > 0.9].mean(axis=0), (*expected_xy, 1), atol=1e-6)


def test_walls_are_mitred_and_the_room_is_within_them(tmp_path):
    storey = load_storey(tmp_path, make_room_xml())
    assert compute_wall_volume(storey) == pytest.approx((5.2 * 4.2 - 4.8 * 3.8) * 2.5)
    assert cast_ray(storey, (-1, 0.09, 1), (1, 0, 0)) == ("wall", 0.9)
    [room] = storey.rooms
    assert (room.floor.area, room.floor_z_m, room.ceiling_z_m) == pytest.approx((4.8 * 3.8, 0, 2.5))


@pytest.mark.parametrize(
    ("shape", "area_m2"),
    [("M0,0 v1 h1 v-1 z", 1), ("M0,0.5 a0.5,0.5 0 1,0 1,0 a0.5,0.5 0 1,0 -1,0 z", math.pi / 4)],
)
def test_opening_cuts_through_only_its_wall(tmp_path, shape, area_m2):
    window = make_furniture_xml(
        "doorOrWindow", x=55, y=3, width=100, depth=8, height=100, elevation=100, cutOutShape=shape
    )
    removed_volume = compute_wall_volume(load_storey(tmp_path, make_room_xml())) - compute_wall_volume(
        load_storey(tmp_path, make_room_xml() + window)
    )
    assert removed_volume == pytest.approx(0.2 * area_m2, rel=0.04)


@pytest.mark.parametrize("sign", [1, -1])
def test_curved_and_sloping_walls_have_expected_geometry(tmp_path, sign):
    arc = "<wall id='a' xStart='0' yStart='900' xEnd='200' yEnd='900' thickness='10' height='100' "
    arc += f"heightAtEnd='300' arcExtent='{sign * math.pi}'/>"
    storey = load_storey(tmp_path, make_room_xml() + arc)
    assert cast_ray(storey, (1, -9, 1.9), (0, sign, 0)) == ("wall", 0.95)
    assert cast_ray(storey, (1, -9 + sign, 5), (0, 0, -1)) == ("wall", 3)


def test_levels_groups_and_stairwells_are_read(tmp_path):
    stairs = make_furniture_xml(
        name="Staircase",
        level="a",
        x=400,
        width=100,
        depth=100,
        height=262,
        staircaseCutOutShape="M0,0 v1 h1 v-1 z",
    )
    group = "<furnitureGroup name='Sofa'>"
    group += f"<furnitureGroup name='Group'>{make_furniture_xml(name='Box', level='b')}</furnitureGroup>"
    group += make_furniture_xml(level="b", visible="false") + "</furnitureGroup>"
    hidden = (
        f"<furnitureGroup visible='false'>{make_furniture_xml(level='a')}</furnitureGroup>"
        + make_furniture_xml(level="c")
    )
    storey = load_storey(
        tmp_path,
        LEVELS
        + "".join(make_room_xml(f"level='{level_id}'") for level_id in "abc")
        + stairs
        + group
        + hidden,
    )
    objects = [
        [storey.instances[member].class_name for member in room.members if not storey.instances[member].shell]
        for room in storey.rooms
    ]
    assert objects == [["otherstructure"], ["sofa"]] and [room.floor_z_m for room in storey.rooms] == [
        0,
        2.62,
    ]
    assert cast_ray(storey, (1, -1, 1), (0, 0, 1)) == ("ceiling", 1.5)
    assert cast_ray(storey, (4.2, -2.2, 1), (0, 0, 1)) == ("ceiling", 4.12)


@pytest.mark.parametrize(
    ("room", "unfit"),
    [
        ("name='Terrace #2'", "name"),
        ("name='Terrasse sud' ceilingVisible='false'", "name"),
        ("name='Courtyard' ceilingVisible='false'", "roof"),
        ("floorVisible='false'", "no floor"),
        ("name='Roof studio'", ""),
        ("name='Roof terrace'", "name"),
    ],
)
def test_terraces_and_roofs_are_rejected(tmp_path, room, unfit):
    [detected_room] = load_storey(tmp_path, make_room_xml(room=room)).rooms
    assert unfit in detected_room.unfit and bool(detected_room.unfit) == bool(unfit)


def test_unsupported_models_become_boxes_and_faceless_lights_are_skipped(tmp_path):
    content = make_room_xml() + make_furniture_xml(model=1) + make_furniture_xml("light", model=2)
    scene = load_scene(tmp_path, content, {"1": "<?xml version='1.0'?><COLLADA/>", "2": "v 0 0 0\n"})
    [instance] = [instance for instance in scene.storeys[0].instances if not instance.shell]
    assert scene.notes == {PLACEHOLDER_NOTE: 1} and np.ptp(instance.world_bounds, axis=0) == pytest.approx(
        (0.5, 0.5, 0.9)
    )


@pytest.mark.parametrize(
    ("content", "members", "cause"),
    [
        (None, {"Home.xml": None}, "save it again"),
        (None, {"Home.xml": "<home><wall"}, "ParseError"),
        (None, {"0": None}, "no member named 0"),
        (None, {"0": STEP_OBJ[:150]}, "0 in"),
        (None, {"0": STEP_OBJ.replace("v 0.0", "v nan", 1)}, "finite"),
        (make_room_xml() + make_furniture_xml(x="NaN"), None, "nan"),
        ("", None, "no rooms"),
    ],
)
def test_error_names_the_invalid_home_and_the_cause(tmp_path, content, members, cause):
    with pytest.raises(UserError, match=r"home\.sh3d") as error:
        load_scene(tmp_path, content, members)
    assert cause in str(error.value)


def test_corrupt_and_oversized_archives_are_rejected(tmp_path, monkeypatch):
    path = write_home(tmp_path / "home.sh3d")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(UserError, match=r"home\.sh3d is not a complete zip"):
        SweetHome3d(path).load("home")
    monkeypatch.setattr(archive, "MAX_MEMBER_BYTES", 2**20)
    with pytest.raises(UserError, match="larger than 1 MB"):
        load_scene(tmp_path, None, {"0": STEP_OBJ + " " * 2**20})


def test_member_name_is_never_used_as_a_path(tmp_path, monkeypatch):
    (inner := tmp_path / "in").mkdir()
    monkeypatch.chdir(inner)
    storey = load_storey(
        inner, make_room_xml() + make_furniture_xml(model="../out.obj"), {"../out.obj": STEP_OBJ}
    )
    assert storey.instances[0].class_name == "chair"
    assert [path.name for path in tmp_path.rglob("*")] == ["in", "home.sh3d"]


def test_real_furniture_heights_match_stored_heights(data):
    source, tilted_count = SweetHome3d(data / "sweethome3d"), 0
    for name in source.scene_ids():
        heights = [
            np.ptp(instance.compute_world_vertices()[:, 2])
            for instance in source.load(name).storeys[0].instances
        ]
        home = ElementTree.fromstring(zipfile.ZipFile(source.path / f"{name}.sh3d").read("Home.xml"))
        for element in home.findall(".//*[@heightInPlan]"):
            tilted_count += 1
            assert np.isclose(heights, float(element.get("heightInPlan")) / 100, atol=1e-4).any()
    assert tilted_count == 22


def test_real_saved_views_show_closed_and_furnished_rooms(data):
    source, is_valid_view = SweetHome3d(data / "sweethome3d"), []
    for name in source.scene_ids():
        [storey] = source.load(name).storeys
        caster = RayCaster(storey)
        for pose, fov in read_stored_cameras(source.path / f"{name}.sh3d"):
            focal = 40 / math.tan(fov / 2)
            instance_ids = caster.render_views(pose, Intrinsics(80, 60, focal, focal, 39.5, 29.5)).instance
            is_valid_view.append((instance_ids > 0).mean() > 0.995 and len(np.unique(instance_ids)) > 4)
    # Three views show a house from outside. Four are inside a wall or directly in front of a door.
    assert (len(is_valid_view), sum(is_valid_view)) == (51, 44)


@pytest.mark.parametrize("path", ['<svg width="0"/>', "L1,1", "M0,0 Q", "none", "M0,0 L1e999,0 L1,1 Z", " "])
def test_invalid_cut_out_shape_gives_a_rectangular_opening(tmp_path, path):
    door = make_furniture_xml("doorOrWindow", y=0, width=100, depth=30, height=200, cutOutShape=path)
    storey = load_storey(tmp_path, make_room_xml() + door)
    assert compute_wall_volume(storey) == pytest.approx((5.2 * 4.2 - 4.8 * 3.8) * 2.5 - 1 * 2 * 0.2)


@pytest.mark.parametrize(
    ("name", "wall_count", "wall_height_cm", "is_kept"),
    [("Salon", 4, 250, True), ("Living room", 3, 250, True), ("", 3, 250, False), ("", 4, 100, False)],
)
def test_enclosed_room_gets_its_hidden_ceiling(tmp_path, name, wall_count, wall_height_cm, is_kept):
    content = make_room_xml(room=f"name='{name}' ceilingVisible='false'")
    content = content.replace("<wall ", f"<wall height='{wall_height_cm}' ")
    storey = load_storey(tmp_path, content.replace("<wall ", "<removed ", 4 - wall_count))
    assert storey.rooms[0].unfit == ("" if is_kept else "outdoors, with no ceiling or roof")
    assert cast_ray(storey, (2, -2, 1), (0, 0, 1)) == (("ceiling", 1.5) if is_kept else None)
