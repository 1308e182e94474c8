import json

import numpy as np
import pytest

from tests.synthetic_scenes import write_suncg
from viewsel.errors import UserError
from viewsel.scenes.suncg import PAPER_ROOM_FILTER, Suncg


def compute_source_bounds(storey, instance):
    vertices = instance.compute_world_vertices() @ storey.source_to_world[:3, :3]
    return np.array([vertices.min(axis=0), vertices.max(axis=0)])


def load_storey(tmp_path, edit):
    return Suncg(write_suncg(tmp_path, "a", edit)).load("a").storeys[0]


def make_node_edit(index, **changes):
    return lambda house: house["levels"][0]["nodes"][index].update(changes)


def test_every_object_has_its_stored_bounding_box(data, house):
    [level] = json.loads((data / "suncg/house" / house.id / "house.json").read_text())["levels"]
    boxes = [
        [node["bbox"]["min"], node["bbox"]["max"]] for node in level["nodes"] if node["type"] == "Object"
    ]
    [storey] = house.storeys
    assert len(boxes) == 43
    np.testing.assert_allclose(
        [compute_source_bounds(storey, instance) for instance in storey.instances if not instance.shell],
        boxes,
        atol=1e-5,
    )


def test_real_house_has_expected_rooms(house):
    [storey] = house.storeys
    bathroom, living = storey.rooms[:2]
    assert bathroom.floor.area == pytest.approx(7, abs=0.2)  # its floor mesh also covers the living room
    assert bathroom.floor.intersection(living.floor).area < 1e-3
    assert (living.floor_z_m, living.ceiling_z_m) == pytest.approx((0.05, 2.69))
    assert [
        room.id for room in storey.rooms if PAPER_ROOM_FILTER.get_rejection_reason(room, storey) is None
    ] == ["0_1", "0_2"]
    assert all(instance.class_name for instance in storey.instances)


def test_room_members_count_invalid_nodes(tmp_path):
    def edit(house):
        make_node_edit(1, valid=0)(house)
        make_node_edit(0, nodeIndices=[1, 3])(house)

    storey = load_storey(tmp_path, edit)
    [instance] = [
        storey.instances[index] for index in storey.rooms[0].members if not storey.instances[index].shell
    ]
    assert compute_source_bounds(storey, instance)[0, 0] == pytest.approx(1.4)


def test_state_box_scale_and_hidden_attributes_are_applied(tmp_path):
    def edit(house):
        house["scaleToMeters"] = 2
        make_node_edit(0, hideCeiling=1)(house)
        make_node_edit(1, state=1)(house)
        make_node_edit(2, type="Box", dimensions=[1, 2, 3])(house)

    storey = load_storey(tmp_path, edit)
    assert [instance.class_name for instance in storey.instances[:4]] == ["floor", "wall", "cabinet", ""]
    np.testing.assert_allclose(np.ptp(compute_source_bounds(storey, storey.instances[2]), axis=0), [1, 4, 1])
    np.testing.assert_allclose(
        compute_source_bounds(storey, storey.instances[3]), [[0.4, -1.9, -3], [2.4, 2.1, 3]]
    )
    assert (storey.rooms[0].floor.area, storey.rooms[0].ceiling_z_m) == pytest.approx((64, 5.4))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [({"hideFloor": 1}, "no floor"), ({"hideWalls": 1}, "min_walls"), ({"nodeIndices": [1]}, "min_objects")],
)
def test_paper_filter_rejects_unsuitable_rooms(tmp_path, changes, reason):
    storey = load_storey(tmp_path, make_node_edit(0, **changes))
    assert reason in PAPER_ROOM_FILTER.get_rejection_reason(storey.rooms[0], storey)


def test_path_accepts_root_or_house(tmp_path):
    write_suncg(write_suncg(tmp_path, "a"), "b")
    (tmp_path / "house/.DS_Store").touch()
    assert Suncg(tmp_path).scene_ids() == Suncg(tmp_path / "house").scene_ids() == ["a", "b"]
    assert (
        Suncg(tmp_path / "house/b").scene_ids() == Suncg(tmp_path / "house/b/house.json").scene_ids() == ["b"]
    )
    with pytest.raises(UserError, match="no house/ directory"):
        Suncg(tmp_path / "object").scene_ids()


def test_digest_depends_on_models_and_categories_but_not_path(tmp_path):
    first, second = write_suncg(tmp_path / "1", "a"), write_suncg(tmp_path / "2", "a")
    digests = [Suncg(first).load("a").digest]
    assert Suncg(second).load("a").digest == digests[0]
    for file, old, new in (
        ("object/7/7.obj", "0.5", "0.6"),
        ("metadata/ModelCategoryMapping.csv", "cabinet", "bed"),
    ):
        (first / file).write_text((first / file).read_text().replace(old, new))
        digests.append(Suncg(first).load("a").digest)
    assert len(set(digests)) == 3


def test_windows_formatted_category_table_gives_same_digest(tmp_path):
    expected = Suncg(write_suncg(tmp_path, "a")).load("a").digest
    table = tmp_path / "metadata/ModelCategoryMapping.csv"
    table.write_bytes(
        (table.read_text() + ",,,\n").replace("\n", "\r\n").replace(",", ";").encode("utf-8-sig")
    )
    assert Suncg(tmp_path).load("a").digest == expected
