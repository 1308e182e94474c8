"""Material suffixes, units and label numbering of mesh scenes."""

import numpy as np
import pytest
import trimesh

from tests.scenes.samples import APARTMENT, format_obj, make_meshes, write_mesh, write_ply
from viewsel.errors import UserError
from viewsel.scenes.mesh.source import Meshes

SHELL = {name: APARTMENT[name] for name in ("Floor", "Ceiling", "Walls")}
BOX = [(1, 1, 0, 1.5, 1.5, 0.9)]


def load_storey(path, **options):
    return Meshes(path, **options).load(path.name).storeys[0]


def load_classes(path, materials, **options):
    """Return the classes of objects, given as {name: material}. The first three objects are the shell."""
    meshes = make_meshes(dict(zip(materials, [*SHELL.values(), *[BOX] * len(materials)], strict=False)))
    if path.suffix == ".obj":
        text = format_obj(meshes)
        for name, material in materials.items():
            text = text.replace(f"o {name}\n", f"o {name}\nusemtl {material}\n")
        path.write_text(text)
    else:
        for index, (name, material) in enumerate(materials.items()):
            pbr_material = trimesh.visual.material.PBRMaterial(material, baseColorFactor=(index, 0, 0, 255))
            meshes[name].visual = trimesh.visual.TextureVisuals(material=pbr_material)
        write_mesh(path, meshes)
    classes = {instance.name: instance.class_name for instance in load_storey(path, **options).instances}
    return [classes[name] for name in materials]


@pytest.mark.parametrize("suffix", [".obj", ".glb"])
@pytest.mark.parametrize("pattern", ["{}_{}", "{}_{}_0", "{}_Cube.001_{}"])
def test_material_suffix_does_not_decide_the_class(tmp_path, suffix, pattern):
    pairs = [
        ("Floor", "Mat"),
        ("Ceiling", "Wall"),
        ("Walls", "Paper"),
        ("Table", "Door_Wood"),
        ("Gizmo", "Sofa"),
    ]
    classes = load_classes(tmp_path / f"a{suffix}", {pattern.format(*pair): pair[1] for pair in pairs})
    assert classes == ["floor", "ceiling", "wall", "table", ""]


def test_single_names_lose_only_unambiguous_suffixes(tmp_path):
    materials = dict.fromkeys(SHELL, "paint") | {
        "table_lamp_0": "lamp",
        "floor_mat_0": "mat",
        "Sofa_Carpet_0": "Carpet",
        "Bed_DoorVeneer": "DoorVeneer",
    }
    assert load_classes(tmp_path / "a.obj", materials)[3:] == ["lamp", "floor_mat", "sofa", "bed"]


def test_materials_decide_if_nothing_else_names_the_floor(tmp_path):
    materials = {f"Cube.001_{name}": name for name in SHELL} | {"table_lamp": "lamp"}
    assert load_classes(tmp_path / "a.obj", materials) == ["floor", "ceiling", "wall", "lamp"]


def test_table_row_matches_a_name_with_its_suffix(tmp_path):
    (tmp_path / "t.csv").write_text("name,class\nGizmo_Oak_0,box\n")
    materials = {f"{name}_Oak_0": "Oak" for name in (*SHELL, "Gizmo")}
    assert load_classes(tmp_path / "a.obj", materials, labels=tmp_path / "t.csv")[3] == "box"


@pytest.mark.parametrize(
    ("unit", "scale", "is_furnished"),
    [("ft", 3.28, True), ("ft", 3.28, False), pytest.param("cm", 100, True, marks=pytest.mark.slow)],
)
def test_gap_inside_a_plant_does_not_hide_a_wrong_unit(tmp_path, unit, scale, is_furnished):
    top = 0.3 + 3 / scale
    plant = {"Ground": [(2.3, 1.8, 0.28, 2.9, 2.4, 0.3)], "Leaf": [(2.2, 1.7, top, 3, 2.5, top + 0.01)]}
    objects = (APARTMENT if is_furnished else SHELL) | plant
    path = write_mesh(tmp_path / "a.obj", make_meshes(objects, scale=scale))
    with pytest.raises(UserError, match=r"implausible.*scenes\.unit=1"):
        load_storey(path)
    assert sum(not room.unfit for room in load_storey(path, unit=unit).rooms) == 2


def test_room_beside_a_high_hall_is_kept(tmp_path):
    objects = APARTMENT | {"Ceiling": [(0, 0, 25, 4, 4, 25.1), (4, 0, 2.6, 7.1, 4, 2.7)]}
    rooms = load_storey(write_mesh(tmp_path / "a.obj", make_meshes(objects))).rooms
    assert [room.ceiling_z_m for room in rooms if not room.unfit] == [pytest.approx(2.6)]


def write_numbered_ply(path, ids):
    """Write the shell and a door with the label `ids[name]` each, and omit the objects without an id."""
    meshes = make_meshes(SHELL | {"Door": [(4, 1, 0, 4.04, 2, 2.05)]}, np.eye(3))
    merged = trimesh.util.concatenate([meshes[name] for name in ids])
    labels = np.repeat(list(ids.values()), [len(meshes[name].faces) for name in ids])
    return write_ply(path, merged.vertices, merged.faces, by_face={"category_id": labels})


@pytest.mark.parametrize(
    ("ids", "conflict"),
    [
        ({"Walls": 1, "Floor": 2, "Ceiling": 17}, r"the ceiling has id 17 \(dresser\)"),
        ({"Walls": 1, "Floor": 2, "Ceiling": 41}, "the ceiling has id 41"),
        ({"Walls": 1, "Floor": 2, "Door": 4}, r"id 4 \(bed\) is vertical"),
        ({"Ceiling": 1, "Floor": 2, "Walls": 3}, r"id 1 \(wall\) is horizontal"),
        ({"Ceiling": 0, "Floor": 1, "Walls": 2}, "the floor is not horizontal"),
        ({"Walls": 0, "Floor": 1, "Ceiling": 21}, "no face has id 2"),
    ],
)
def test_other_numbering_is_rejected_until_a_table_defines_it(tmp_path, ids, conflict):
    path = write_numbered_ply(tmp_path / "a.ply", ids)
    with pytest.raises(UserError, match=rf"{conflict}.*scenes\.labels"):
        load_storey(path)
    classes = {"Walls": "wall", "Floor": "floor", "Ceiling": "ceiling", "Door": "door"}
    (tmp_path / "t.csv").write_text(
        "name,class\n" + "".join(f"{ids[name]},{classes[name]}\n" for name in ids)
    )
    assert load_storey(path, labels=tmp_path / "t.csv").rooms


@pytest.mark.parametrize("ceiling_id", [22, 38, 0, 255])
def test_nyu40_numbering_is_accepted(tmp_path, ceiling_id):
    path = write_numbered_ply(tmp_path / "a.ply", {"Walls": 1, "Floor": 2, "Door": 8, "Ceiling": ceiling_id})
    assert len(load_storey(path).rooms) == 2


@pytest.mark.parametrize(("suffix", "scale"), [(".obj", 1), (".glb", 100)])
def test_small_object_does_not_take_the_class_of_its_modifier(tmp_path, suffix, scale):
    small, large = [(1, 1, 0, 1.2, 1.1, 0.1)], [(1, 1, 0, 3, 2, 0.6)]
    cases = {
        "desk_gizmo": (small, ""),
        "BedGizmo": (small, ""),
        "wall_whatsit.001": (small, ""),
        "bed_malm": (large, "bed"),
        "Chair_Leg_Left": (small, "chair"),
        "sofa_button": (small, "sofa"),  # by the label table
        **{f"floor_terracotta.{index}": (small, "floor") for index in range(10)},
    }
    meshes = make_meshes(SHELL | {name: boxes for name, (boxes, _) in cases.items()}, scale=scale)
    (table := tmp_path / "t.csv").write_text("name,class\nsofa_button,sofa\n")
    storey = load_storey(write_mesh(tmp_path / f"a{suffix}", meshes), unit=1 / scale, labels=table)
    classes = {instance.name: instance.class_name for instance in storey.instances}
    assert [classes[name] for name in cases] == [expected for _, expected in cases.values()]
