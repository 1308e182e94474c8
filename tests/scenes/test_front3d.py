import numpy as np
import pytest
import shapely
from scipy.spatial.transform import Rotation

from tests.scenes.samples import make_meshes, write_front3d
from viewsel.errors import UserError
from viewsel.scenes.front3d import Front3d
from viewsel.scenes.storey import PLACEHOLDER_NOTE


def load_wardrobes(root):
    scene = Front3d(root).load("house")
    return scene, [instance for instance in scene.storeys[0].instances if instance.name == "Wardrobe"]


@pytest.mark.parametrize(
    "size", [{"size": [1, 0.5, 2], "bbox": [9, 9, 9]}, {"bbox": [[1, 2, 0.5]]}, {"bbox": [1, 2, 0.5]}]
)
def test_missing_model_becomes_counted_placeholder_with_same_bounds(tmp_path, size):
    def edit(house):
        house["furniture"][0] = {"uid": "w", "jid": "m1", "valid": True, **size}

    complete_scene, models = load_wardrobes(write_front3d(tmp_path / "1"))
    incomplete_scene, placeholders = load_wardrobes(write_front3d(tmp_path / "2", edit=edit, models=False))
    assert (complete_scene.notes, incomplete_scene.notes) == ({}, {PLACEHOLDER_NOTE: 3})
    np.testing.assert_allclose(
        [instance.world_bounds for instance in placeholders], [instance.world_bounds for instance in models]
    )
    assert {instance.class_name for instance in placeholders} == {"otherfurniture"}


@pytest.mark.parametrize("seed", range(3))
def test_furniture_transform_order_is_scale_rotate_translate(tmp_path, seed):
    rng = np.random.default_rng(seed)
    rotation, scale, position = Rotation.random(random_state=seed), rng.uniform(-2, 2, 3), rng.normal(size=3)

    def edit(house):
        child = house["scene"]["room"][0]["children"][0]
        child |= {"rot": rotation.as_quat().tolist(), "scale": scale.tolist(), "pos": position.tolist()}

    scene, [instance, *_] = load_wardrobes(write_front3d(tmp_path, edit=edit))
    in_source = instance.compute_world_vertices() @ scene.storeys[0].source_to_world[:3, :3]
    np.testing.assert_allclose(
        in_source, position + rotation.apply(scale * instance.model.vertices), atol=1e-9
    )


def test_string_coordinates_and_duplicate_room_ids_are_accepted(tmp_path):
    def edit(house):
        house["mesh"][0]["xyz"] = list(map(str, house["mesh"][0]["xyz"]))
        house["scene"]["room"].append({"instanceid": "Bedroom-1", "children": [{"ref": "w"}]})

    rooms = load_wardrobes(write_front3d(tmp_path, edit=edit))[0].storeys[0].rooms
    assert [(room.id, round(room.floor.area)) for room in rooms] == [("Bedroom-1", 16), ("Bedroom-1#2", 0)]


@pytest.mark.parametrize("path", ["", "3D-FRONT", "3D-FRONT/house.json"])
def test_path_accepts_root_houses_directory_or_house_file(tmp_path, path):
    source = Front3d(write_front3d(tmp_path) / path)
    assert (
        source.scene_ids() == ["house"] and source.load("house").digest == load_wardrobes(tmp_path)[0].digest
    )


def test_errors_name_the_invalid_file(tmp_path):
    write_front3d(tmp_path, edit=lambda house: house["furniture"][0].pop("size"), models=False)
    with pytest.raises(UserError, match=r"m1/raw_model\.obj is missing"):
        load_wardrobes(tmp_path)
    (write_front3d(tmp_path) / "3D-FUTURE-model/m1/raw_model.obj").write_text("v 0 0 0\nv 1 0")
    with pytest.raises(UserError, match=r"m1/raw_model\.obj"):
        load_wardrobes(tmp_path)
    write_front3d(tmp_path, edit=lambda house: house["mesh"][0]["xyz"].__setitem__(0, float("nan")))
    with pytest.raises(UserError, match=r"house\.json.*NaN"):
        load_wardrobes(tmp_path)


def test_real_beds_have_plausible_size_and_rest_on_room_floor(data):
    source, bed_count = Front3d(data / "3d-front"), 0
    for name in source.scene_ids():
        [storey] = source.load(name).storeys
        members = [(room, storey.instances[member]) for room in storey.rooms for member in room.members]
        for room, instance in members:
            if instance.class_name == "bed":
                bed_count += 1
                low, high = instance.world_bounds
                assert abs(low[2] - room.floor_z_m) < 0.01 and high[2] < 2 < 0.1 + max(high - low)
                assert room.floor.contains(shapely.Point((low + high)[:2] / 2))
    assert bed_count == 9


def test_slabs_and_casings_are_classified_by_position(tmp_path):
    meshes = [
        ("SlabBottom", (0, 0, -0.2, 4, 4, -0.19), "floor"),
        ("SlabBottom", (0, 0, 2.8, 4, 4, 2.81), "ceiling"),
        ("Door", (-0.1, 1, 0, 0, 2, 2), "door"),
        ("Pocket", (0, 0.9, 0, 0.02, 2.1, 2.1), "door"),
        ("Pocket", (0, 0.9, 2, 0.02, 2.1, 2.1), "door"),  # a lintel
        ("Window", (1, 4, 0, 2, 4.1, 2.3), "window"),
        ("Pocket", (0.9, 3.98, 0, 2.1, 4, 2.4), "window"),  # a French window
        ("Pocket", (3.98, 1, 0.8, 4, 2, 2.4), "window"),  # without a mesh for its opening
        ("Pocket", (2.5, 0, 0, 3.5, 0.02, 2.1), "door"),
    ]

    def edit(house):
        for index, (mesh_type, bounds, _) in enumerate(meshes):
            [mesh] = make_meshes({"": [bounds]}).values()
            geometry = {"xyz": mesh.vertices.ravel().tolist(), "faces": mesh.faces.ravel().tolist()}
            house["mesh"].append({"uid": f"m{index}", "type": mesh_type, **geometry})
            house["scene"]["room"].append({"instanceid": index, "children": [{"ref": f"m{index}"}]})

    instances = Front3d(write_front3d(tmp_path, edit=edit)).load("house").storeys[0].instances
    assert [instance.class_name for instance in instances[-len(meshes) :]] == [mesh[2] for mesh in meshes]
