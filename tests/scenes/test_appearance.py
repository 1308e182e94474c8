"""Materials and textures of the instances of each scene source."""

import dataclasses
import json
import re
from pathlib import Path

import numpy as np
import pytest

from tests.scenes import samples
from tests.synthetic_scenes import make_box_instance
from viewsel.scenes.appearance import resolve_appearance
from viewsel.scenes.builtin.shapes import build_shape, load_shape
from viewsel.scenes.builtin.source import Builtin
from viewsel.scenes.builtin.specs import load_data_file, load_piece_specs, load_room_types
from viewsel.scenes.front3d import Front3d
from viewsel.scenes.materials import UNKNOWN_MATERIAL, Appearance, Surface
from viewsel.scenes.procedural_materials.choice import load_finishes
from viewsel.scenes.procedural_materials.images import IMAGES
from viewsel.scenes.procedural_materials.patterns import PATTERNS
from viewsel.scenes.procedural_materials.textiles import FOLDS, TEXTILES
from viewsel.scenes.storey import Instance, Model
from viewsel.scenes.suncg import Suncg
from viewsel.scenes.sweethome3d.source import SweetHome3d

RED, BLUE = samples.make_png_bytes((200, 0, 0)), samples.make_png_bytes((0, 0, 200))
CUBE = make_box_instance((0, 0, 0, 1, 1, 1))


def load_instances(source, scene_index=0):
    return source.load(source.scene_ids()[scene_index]).storeys[0].instances


def compute_mean_colour(material):
    """Return the (3,) mean colour of `material` in [0, 255]."""
    return np.multiply(
        material.colour, material.texture.pixels.mean(axis=(0, 1)) if material.texture else 255
    )


def test_every_palette_has_a_finish_and_every_finish_an_image():
    palette_names = [name for piece in load_piece_specs().values() for name in piece.colours]
    palette_names += [
        name for room_type in load_room_types().values() for name in (room_type.floor, room_type.walls)
    ]
    assert {
        name.rpartition("/")[2] for name in [*palette_names, *load_data_file("pieces")["palettes"]]
    } <= set(load_finishes())
    options = [option for finish in load_finishes().values() for option in finish]
    assert {option.image for option in options} == set(IMAGES)
    assert {option.folds for option in options} == {"", *FOLDS}
    assert all((option.image in PATTERNS | TEXTILES) == bool(option.tile) for option in options)


@pytest.mark.parametrize("name", sorted({*PATTERNS, *TEXTILES, *FOLDS} - {"patchwork"}))  # it has seams
def test_patterns_tile_seamlessly(name):
    image = np.atleast_3d((IMAGES | FOLDS)[name](np.random.default_rng(0))).mean(axis=2)
    for rows in (image, image.T):
        assert abs(rows[0] - rows[-1]).mean() <= 1.3 * abs(np.diff(rows, axis=0)).mean(axis=1).max()


def test_built_in_rooms_are_textured_varied_and_share_their_textures():
    rooms = [load_instances(Builtin(count=6), scene_index) for scene_index in range(6)]
    appearances = [(instance, resolve_appearance(instance)) for room in rooms for instance in room]
    materials = [material for _, appearance in appearances for material in appearance.materials]
    materials = [material for material in materials if not material.is_mirror]
    assert all(material.texture.pixels.std() > 1 for material in materials)
    assert len({material.texture for material in materials}) == len(
        {material.texture.digest for material in materials}
    )
    for name in ("floor", "wall"):
        first_instances = [next(instance for instance in room if instance.name == name) for room in rooms]
        assert len({resolve_appearance(instance).materials for instance in first_instances}) == len(rooms)
    panes = [
        appearance.materials[1] for instance, appearance in appearances if instance.class_name == "window"
    ]
    assert panes and all(pane.glow > 0.8 and pane.tile_m is None for pane in panes)


def test_picture_fills_its_frame_unmirrored():
    model, surface = build_shape("framed"), load_shape("framed").surface
    corners = model.vertices[model.triangles]
    is_front = (surface.material_indices == 1) & np.isclose(corners[..., 1], 0.5).all(axis=1)
    expected = (corners[is_front][..., [0, 2]] - 0.05) / 0.9 * (-1, 1) + (1, 0)  # the viewer's right is -x
    assert is_front.sum() == 2 and np.allclose(surface.uv[is_front], expected)


def test_default_material_is_independent_of_class_and_needs_no_uv():
    def sample_material(name, seed):
        return resolve_appearance(
            dataclasses.replace(CUBE, name=name, class_name=name, look_seed=str(seed))
        ).materials[0]

    chairs = [sample_material("chair", seed) for seed in range(30)]
    assert chairs == [sample_material("toilet", seed) for seed in range(30)]
    for materials in (chairs, [sample_material("floor", seed) for seed in range(30)]):
        assert (
            len(set(materials)) == 30
            and np.std([compute_mean_colour(material) for material in materials], axis=0).min() > 20
        )
        assert all(
            material.tile_m != (1, 1) and compute_mean_colour(material).max() > 25 for material in materials
        )


def test_mirror_of_any_source_reflects():
    model = Model(CUBE.model.vertices, CUBE.model.triangles, np.arange(12) % 2)
    instance = Instance(model, np.eye(4), "glass", "mirror", colours=((0.3, 0.2, 0.1), (0.8, 0.8, 0.9)))
    assert [material.is_mirror for material in resolve_appearance(instance).materials] == [False, True]


def test_custom_reader_colours_and_appearances_are_resolved(tmp_path):
    model = Model(CUBE.model.vertices, CUBE.model.triangles, np.arange(12) % 2)
    instance = Instance(model, np.eye(4), "crate", "", colours=((1, 0, 0), (0, 0, 0)))
    appearance = resolve_appearance(instance)
    assert (
        appearance.surface.material_indices is model.paint
        and appearance.surface is resolve_appearance(instance).surface
    )
    assert [material.colour for material in appearance.materials] == [(1, 0, 0), (0.07, 0.07, 0.07)]
    with pytest.raises(ValueError, match=r"material indices of crate .* expected 0 to 0"):
        resolve_appearance(dataclasses.replace(instance, colours=((1, 0, 0),)))
    with pytest.raises(ValueError, match=r"uv of crate .* expected \(12, 3, 2\)"):
        resolve_appearance(
            dataclasses.replace(instance, look=lambda: Appearance(Surface(uv=np.zeros((8, 2)))))
        )
    docs, namespace = (
        (Path(__file__).parents[2] / "docs/scenes.md").read_text(),
        {"np": np, "Instance": Instance},
    )
    exec(re.findall(r"```python\n(.*?)```", docs, re.DOTALL)[1], namespace)
    (tmp_path / "a.obj").write_text("mtllib a.mtl\nusemtl m\n" + samples.STEP_OBJ)
    (tmp_path / "a.mtl").write_text("newmtl m\nKd 0 1 0")
    assert resolve_appearance(namespace["from_file"](tmp_path / "a.obj", tmp_path)).materials[0].colour == (
        0,
        1,
        0,
    )
    assert resolve_appearance(namespace["tiled"](model, np.zeros((2, 2, 3), np.uint8))).materials[
        0
    ].tile_m == (
        0.5,
        0.5,
    )


def test_props_and_catalogue_models_keep_their_materials(tmp_path, furniture):
    (tmp_path / "shoe").mkdir()
    (tmp_path / "shoe/a.obj").write_text("mtllib a.mtl\nusemtl m\n" + samples.STEP_OBJ)
    (tmp_path / "shoe/a.mtl").write_text("newmtl m\nmap_Kd ../red.png")
    (tmp_path / "red.png").write_bytes(RED)
    room = load_instances(Builtin(count=1, furniture=furniture, props=tmp_path, props_unit=0.2))
    shoes = [resolve_appearance(instance).materials[0] for instance in room if instance.name == "shoe"]
    assert shoes and all(
        tuple(compute_mean_colour(material)) == (200, 0, 0) and material.tile_m for material in shoes
    )
    catalogue_appearances = [instance.look() for instance in room if instance.name[0].isupper()]
    assert any(
        material.texture and not material.tile_m
        for appearance in catalogue_appearances
        for material in appearance.materials
    )


def test_sweethome3d_materials_apply_to_walls_floors_and_furniture(tmp_path):
    tile = "<texture attribute='floorTexture' image='7' width='30' height='20' scale='2'/>"
    walls = samples.make_room_xml(room="ceilingColor='FF00C800'").replace("</room>", f"{tile}</room>")
    walls = walls.replace("thickness=", "leftSideColor='FFC80000' rightSideColor='FF0000C8' thickness=")
    model = "mtllib m.mtl\nusemtl seat\n" + samples.STEP_OBJ.replace(
        "\nf ", "\nusemtl amber\nf 1 2 3\nusemtl seat\nf ", 1
    )
    model += "g sweethome3d_window_pane_1\nf 1 2 4\n"
    changed = samples.make_furniture_xml(model="1/m.obj").replace(
        "/>", "><material name='seat' color='FF00FFFF'/></pieceOfFurniture>"
    )
    content = (
        walls
        + samples.make_furniture_xml(model="1/m.obj")
        + samples.make_furniture_xml(model="1/m.obj", color="FFFF00FF")
        + changed
    )
    members = {"7": BLUE, "1/m.obj": model, "1/M.mtl": "newmtl seat\nmap_Kd r.png", "1/r.png": RED}
    room = load_instances(SweetHome3d(samples.write_home(tmp_path / "a.sh3d", content, members)))
    for instance, expected in zip(
        room, ([(200, 0, 0), (147, 68, 0)], [(255, 0, 255)] * 2, [(0, 255, 255), (147, 68, 0)]), strict=False
    ):
        *solid, pane = resolve_appearance(instance).materials
        np.testing.assert_allclose(list(map(compute_mean_colour, solid)), expected)
        assert pane.opacity < 0.5
    *walls, floor, ceiling = room[3:]
    assert [
        (tuple(compute_mean_colour(material)), material.tile_m)
        for material in resolve_appearance(floor).materials
    ] == [((0, 0, 200), (0.6, 0.4))]
    np.testing.assert_allclose(
        compute_mean_colour(resolve_appearance(ceiling).materials[0]), (0, 200, 0), atol=1
    )
    for wall in walls:  # clockwise on the plan, so the room is on each wall's right
        appearance, corners = resolve_appearance(wall), wall.compute_world_triangles()
        is_inner = (abs(corners[..., :2] - (2.5, -2)) < (2.45, 1.95)).all(axis=(1, 2))
        is_blue = np.array([compute_mean_colour(material)[0] < 1 for material in appearance.materials])[
            appearance.surface.material_indices
        ]
        assert is_inner.sum() == 2 and (is_blue == is_inner).all()


def test_front3d_reads_colours_and_textures_and_reports_missing_files(tmp_path):
    def add_materials(house):
        floor, ceiling, wall = house["mesh"]
        floor |= {"material": "f", "uv": np.reshape(floor["xyz"], (-1, 3))[:, [0, 2]].ravel().tolist()}
        ceiling |= {"material": "c", "uv": [None] * 16}
        wall |= {"material": "w"}
        house["mesh"].append(wall | {"uid": "more", "material": "gone"})
        house["scene"]["room"][0]["children"].append({"ref": "more"})
        house["material"] = [
            {"uid": "f", "jid": "oak", "useColor": False, "UVTransform": [2, 0, 0, 0, 4, 0, 1, 0, 1]},
            {"uid": "c", "texture": "https://example.invalid/oak/texture.png", "color": [255] * 4},
            {"uid": "w", "jid": "oak", "color": [0, 200, 0, 255]},
            {"uid": "gone", "jid": "ash"},
        ]

    samples.write_front3d(tmp_path, edit=add_materials)
    (tmp_path / "3D-FRONT-texture/oak").mkdir(parents=True)
    (tmp_path / "3D-FRONT-texture/oak/texture.png").write_bytes(RED)
    (tmp_path / "3D-FUTURE-model/m1/texture.png").write_bytes(BLUE)
    room = load_instances(Front3d(tmp_path))
    floor, ceiling, wall, wardrobe = map(resolve_appearance, room[:4])
    floor_xz = room[0].model.vertices[room[0].model.triangles][..., [0, 2]]
    np.testing.assert_allclose(floor.surface.uv, floor_xz * (2, 4) + (1, 0))
    assert floor.materials[0].texture is ceiling.materials[0].texture and ceiling.materials[0].tile_m
    assert tuple(compute_mean_colour(floor.materials[0])) == (200, 0, 0) and tuple(
        compute_mean_colour(wardrobe.materials[0])
    ) == (
        0,
        0,
        200,
    )
    np.testing.assert_allclose(compute_mean_colour(wall.materials[0]), (0, 200, 0), atol=1)
    assert wall.surface.material_indices.tolist() == [0] * 48 + [1] * 48
    assert wall.missing == (str(tmp_path / "3D-FRONT-texture/ash/texture.png"),)


def test_suncg_house_overrides_model_materials_by_index(tmp_path, data):
    for name in ("room", "object", "texture", "metadata"):
        (tmp_path / name).symlink_to(data / "suncg" / name)
    [file] = (data / "suncg/house").glob("*/house.json")
    house = json.loads(file.read_bytes())
    for node in house["levels"][0]["nodes"]:
        if node.get("modelId") == "122":
            node["materials"] = [{"texture": "stone_4"}, {"diffuse": "#ff0000"}]
    (tmp_path / "house/a").mkdir(parents=True)
    (tmp_path / "house/a/house.json").write_text(json.dumps(house))
    before, after = (
        [instance.look() for instance in load_instances(Suncg(root))] for root in (data / "suncg", tmp_path)
    )
    assert not any(
        appearance.missing or UNKNOWN_MATERIAL in appearance.materials for appearance in before + after
    )
    changed = [
        (a, b)
        for a, b in zip(before, after, strict=True)
        if not np.allclose(*(compute_mean_colour(appearance.materials[0]) for appearance in (a, b)))
    ]
    assert changed
    for old, new in changed:
        assert new.materials[0].texture and not old.materials[0].texture
        assert old.materials[1].texture and tuple(compute_mean_colour(new.materials[1])) == (255, 0, 0)
        np.testing.assert_allclose(
            compute_mean_colour(new.materials[2]), compute_mean_colour(old.materials[2]), atol=1
        )
