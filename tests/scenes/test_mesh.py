import json

import numpy as np
import pytest
import trimesh

from tests.scenes.samples import (
    APARTMENT,
    APARTMENT_CLASSES,
    format_obj,
    make_meshes,
    make_scan,
    write_mesh,
    write_ply,
    write_scan,
)
from viewsel.errors import UserError
from viewsel.scenes.mesh.source import Meshes


def load_storey(path, **options):
    source = Meshes(path, **options)
    [scene_id] = source.scene_ids()
    return source.load(scene_id).storeys[0]


def summarize_rooms(storey):
    """Return each usable room's rounded area in m2, and the sorted classes of its objects."""
    return [
        (
            round(room.floor.area),
            sorted(
                storey.instances[member].class_name
                for member in room.members
                if not storey.instances[member].shell
            ),
        )
        for room in storey.rooms
        if not room.unfit
    ]


def assert_matches_apartment(storey):
    (large_area, large_room_classes), (small_area, small_room_classes) = sorted(
        summarize_rooms(storey), reverse=True
    )
    assert (large_room_classes, small_room_classes) == (["chair", "chair", "table"], ["", "bed"])
    assert large_area in (15, 16) and small_area in (11, 12)


@pytest.mark.parametrize("name", ["a.obj", "a.glb", "my flat é.gltf", "A.OBJ"])
def test_names_determine_classes_and_walls_delimit_rooms(tmp_path, name):
    write_mesh(tmp_path / name)
    (tmp_path / "._a.obj").write_bytes(b"\0\5")
    storey = load_storey(tmp_path)
    assert {instance.name: instance.class_name for instance in storey.instances} == dict(
        zip(APARTMENT, APARTMENT_CLASSES, strict=True)
    )
    assert_matches_apartment(storey)
    assert [(room.floor_z_m, room.ceiling_z_m) for room in storey.rooms] == [
        pytest.approx((0, 2.6), abs=1e-6)
    ] * 2
    assert not any(room.open for room in storey.rooms)


def test_obj_groups_define_objects_if_there_is_one_o_statement(tmp_path):
    (tmp_path / "a.obj").write_text("o Scene\n" + format_obj(make_meshes(), "g"))
    assert_matches_apartment(load_storey(tmp_path))


def test_gltf_group_labels_unclassified_parts_and_meshes_are_shared(tmp_path):
    scene = trimesh.Scene()
    for name, mesh in make_meshes({name: APARTMENT[name] for name in ("Floor", "Walls")}).items():
        scene.add_geometry(mesh, node_name=name, geom_name=name)
    scene.geometry["cube"] = trimesh.creation.box((0.4, 0.4, 0.4))
    scene.graph.update("Sofa", matrix=trimesh.transformations.translation_matrix((2, 0.2, -2)))
    for name, parent, x in (
        ("Object_1", "Sofa", 0),
        ("seat", "Sofa", 0.4),
        ("Box1", None, 1),
        ("Box2", None, 2),
    ):
        scene.graph.update(
            name, parent, matrix=trimesh.transformations.translation_matrix((x, 0, 0)), geometry="cube"
        )
    scene.export(tmp_path / "a.glb")
    instances = {instance.name: instance for instance in load_storey(tmp_path).instances}
    np.testing.assert_allclose(instances["Sofa"].world_bounds, [[1.8, 1.8, 0], [2.6, 2.2, 0.4]], atol=1e-6)
    assert instances["Sofa"].class_name == "sofa" and instances["Box1"].model is instances["Box2"].model


@pytest.mark.parametrize(
    ("up", "axes"), [("z", np.eye(3)), ("-Z", np.diag([1, -1, -1])), ("x", np.eye(3)[[2, 0, 1]])]
)
@pytest.mark.parametrize(("unit", "scale"), [("cm", 100), (0.3048, 1 / 0.3048)])
@pytest.mark.slow
def test_other_axes_and_units_must_be_set(tmp_path, up, axes, unit, scale):
    write_mesh(tmp_path / "a.obj", make_meshes(axes=axes, scale=scale))
    assert_matches_apartment(load_storey(tmp_path, up=up, unit=unit))
    for options in ({}, {"up": up}, {"unit": unit}, {"up": up, "unit": "mm"}, {"up": "-x", "unit": unit}):
        with pytest.raises(UserError, match=r"a\.obj.*scenes\.up.*scenes\.unit"):
            load_storey(tmp_path, **options)


@pytest.mark.parametrize("seed", range(5))
def test_room_detection_is_invariant_to_rotation_and_translation(tmp_path, seed):
    rng = np.random.default_rng(seed)
    transform = trimesh.transformations.compose_matrix(
        angles=(0, rng.uniform(0, 7), 0), translate=rng.uniform(-900, 900, 3)
    )
    assert_matches_apartment(
        load_storey(
            write_mesh(
                tmp_path / "a.obj",
                {name: mesh.apply_transform(transform) for name, mesh in make_meshes().items()},
            )
        )
    )


def test_each_level_has_its_rooms(tmp_path):
    upper_level = {f"{name}_9": np.add(bounds, [0, 0, 2.8] * 2) for name, bounds in APARTMENT.items()}
    storey = load_storey(write_mesh(tmp_path / "a.obj", make_meshes(APARTMENT | upper_level)))
    assert [round(room.floor_z_m, 2) for room in storey.rooms] == [0, 0, 2.8, 2.8]
    assert summarize_rooms(storey)[:2] == summarize_rooms(storey)[2:]


def test_areas_outside_or_inside_walls_are_not_rooms(tmp_path):
    changes = {"Floor": [(-5, -5, -0.1, 12, 9, 0)], "Wall 2": [(0, 3.3, 0, 3, 4, 2.6)]}
    storey = load_storey(write_mesh(tmp_path / "a.obj", make_meshes(APARTMENT | changes)))
    assert sorted(area for area, _ in summarize_rooms(storey)) in ([11, 13], [12, 13], [11, 14], [12, 14])
    assert [room.unfit for room in storey.rooms if room.unfit] == ["outside the walls"]


@pytest.mark.parametrize(
    ("changes", "expected_heights"),
    [
        ({"Wall_block": [(2.5, 2.2, 0, 4, 4, 2.6)]}, [(0, 2.6)] * 2),
        ({"Ground": [(-90, -90, -0.2, 90, 90, -0.1)], "Tree": [(-3, -3, 0, -2, -2, 12)]}, [(0, 2.6)] * 2),
        ({"Ceiling": [(-50, -50, 50, 50, 50, 51)], "Tree": [(-1, -1, 0, -0.5, -0.5, 12)]}, None),
        ({"Floor": [(0, 0, -0.1, 4, 4, 0)], "Carpet": [(4, 0, -0.1, 7.1, 4, 0)]}, [(0, 2.6)] * 2),
        (
            {"Floor 2": [(4.1, 0, 0, 7.1, 4, 0.6)], "DoubleBed": [(5, 2, 0.6, 7, 3.6, 1)]},
            [(0, 2.6), (0.6, 2.6)],
        ),
    ],
)
def test_room_heights_with_blocks_ground_planes_carpets_and_split_levels(tmp_path, changes, expected_heights):
    objects = APARTMENT | changes
    if expected_heights is None:  # no ceiling, only a sky box without a class
        objects["Sky"], expected_heights = objects.pop("Ceiling"), [(0, 2.6)] * 2
    usable_rooms = [
        room
        for room in load_storey(write_mesh(tmp_path / "a.obj", make_meshes(objects))).rooms
        if not room.unfit
    ]
    assert [
        (round(room.floor_z_m, 2), round(room.ceiling_z_m, 2)) for room in usable_rooms
    ] == expected_heights


def test_room_excludes_area_under_low_sloping_ceiling(tmp_path):
    parts = make_meshes({name: APARTMENT[name] for name in ("Floor", "Ceiling", "Chair.001")})
    parts["Ceiling"].vertices[:, 1] += -2 + 0.4 * parts["Ceiling"].vertices[:, 0]
    [room] = load_storey(write_mesh(tmp_path / "a.obj", parts)).rooms
    assert room.ceiling_z_m - 0.25 < 0.6 + 0.4 * room.floor.bounds[0] < 2


def test_group_that_contains_a_room_does_not_label_its_parts(tmp_path):
    scene = trimesh.Scene()
    scene.graph.update("Ground Floor")
    for name, mesh in make_meshes().items():
        scene.add_geometry(mesh, node_name=name, geom_name=name, parent_node_name="Ground Floor")
    scene.export(tmp_path / "a.glb")
    assert_matches_apartment(load_storey(tmp_path))


def test_unclassified_mesh_around_a_room_is_marked_as_shell(tmp_path):
    parts = {"Cube" if name == "Walls" else name: mesh for name, mesh in make_meshes().items()}
    assert [
        instance.shell
        for instance in load_storey(write_mesh(tmp_path / "a.obj", parts)).instances
        if not instance.class_name
    ] == [True, False]


def test_label_table_defines_floor_and_custom_classes(tmp_path):
    write_mesh(
        tmp_path / "a.obj",
        {"Plane" if name == "Floor" else name: mesh for name, mesh in make_meshes().items()},
    )
    with pytest.raises(UserError, match=r"floor.*'Plane'.*scenes\.labels"):
        load_storey(tmp_path)
    (tmp_path / "t.csv").write_text("name,class\nPlane,floor\nwalls,obstacle\nChair.002,sofa\n")
    storey = load_storey(tmp_path, labels=tmp_path / "t.csv")
    assert [instance.class_name for instance in storey.instances[:5]] == [
        "floor",
        "ceiling",
        "obstacle",
        "chair",
        "sofa",
    ]
    assert len(storey.rooms) == 2


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_rooms_are_detected_in_scan_with_holes_and_no_ceiling(tmp_path, encoding):
    vertices, triangles, labels, _ = make_scan()
    storey = load_storey(
        write_ply(tmp_path / "a.ply", vertices, triangles, by_vertex={"label": labels}, encoding=encoding)
    )
    assert [sorted(set(classes)) for _, classes in summarize_rooms(storey)] == [
        ["chair", "table"],
        ["", "bed"],
    ]
    for room, area in zip(storey.rooms, (16, 12), strict=True):
        assert room.open and room.floor.area == pytest.approx(area, abs=1.5)
        assert (room.floor_z_m, room.ceiling_z_m) == pytest.approx((-1.4, 1.2), abs=0.02)


def test_scannet_sidecar_files_define_objects(tmp_path):
    vertices, triangles, labels, objects = make_scan()
    for suffix, columns in (("_2.labels", {"label": labels}), ("_2", {}), ("", {})):
        write_ply(tmp_path / f"s0/s0_vh_clean{suffix}.ply", vertices, triangles, by_vertex=columns)
    (tmp_path / "s0/s0_vh_clean_2.0.010000.segs.json").write_text(
        json.dumps({"segIndices": (7 * objects).tolist()})
    )
    groups = [{"segments": [21, 28]}, {"segments": [35]}]  # both chairs are one object
    (tmp_path / "s0/s0.aggregation.json").write_text(json.dumps({"segGroups": groups}))
    assert summarize_rooms(load_storey(tmp_path))[0][1] == ["chair", "table"]


def test_replica_sidecar_file_defines_classes(tmp_path):
    vertices, triangles, _, objects = make_scan(ceiling=True)
    write_ply(tmp_path / "r/mesh.ply", vertices, triangles)
    write_ply(
        tmp_path / "r/habitat/mesh_semantic.ply",
        vertices,
        triangles,
        by_face={"object_id": objects[triangles[:, 0]]},
    )
    with pytest.raises(UserError, match=r"info_semantic\.json"):
        load_storey(tmp_path)
    entries = [
        {"id": object_id, "class_name": name} for object_id, name in enumerate(APARTMENT_CLASSES) if name
    ]
    (tmp_path / "r/habitat/info_semantic.json").write_text(json.dumps({"objects": entries}))
    assert_matches_apartment(load_storey(tmp_path))


def test_numeric_label_table_replaces_nyu40_ids(tmp_path):
    write_scan(tmp_path / "a.ply")
    (tmp_path / "t.csv").write_text("name,class\n2,floor\n1,wall\n5,sofa\n")
    class_by_name = {
        instance.name: instance.class_name
        for instance in load_storey(tmp_path, labels=tmp_path / "t.csv").instances
    }
    assert class_by_name == {"0": "", "1": "wall", "2": "floor", "4": "", "5": "sofa", "7": ""}


@pytest.mark.parametrize("name", ["a.obj", "a.glb", "a.gltf", "a.ply"])
@pytest.mark.parametrize("size_fraction", [0, 0.31, 0.77])
def test_error_names_the_truncated_file(tmp_path, name, size_fraction):
    path = (write_scan if name == "a.ply" else write_mesh)(tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(size_fraction * path.stat().st_size)].rstrip())
    with pytest.raises(UserError, match=name):
        load_storey(path)


def test_changed_gltf_buffer_invalidates_the_cache(tmp_path):
    first = load_storey(write_mesh(tmp_path / "a.gltf"))
    for file in write_mesh(tmp_path / "b/a.gltf", make_meshes(scale=1.1)).parent.glob("*.bin"):
        file.replace(tmp_path / file.name)
    assert load_storey(tmp_path / "a.gltf").rooms[0].ceiling_z_m == pytest.approx(
        1.1 * first.rooms[0].ceiling_z_m
    )


def test_scenenet_rooms_have_expected_areas_and_classes(data):
    source = Meshes(data / "scenenet")
    storeys = [source.load(name).storeys[0] for name in source.scene_ids()]
    assert [[area for area, _ in summarize_rooms(storey)] for storey in storeys] == [[10], [41], [94], [41]]
    assert all(instance.class_name for storey in storeys for instance in storey.instances)
