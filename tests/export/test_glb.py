import io
import json

import numpy as np
import trimesh

from tests.synthetic_scenes import make_box_instance
from viewsel.export.glb import encode_scene_glb
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.scenes.appearance import Appearance, Material, Surface, Texture
from viewsel.scenes.solids import boxes
from viewsel.scenes.storey import Instance, Model, Scene, Storey
from viewsel.scenes.transforms import make_scale


def test_nodes_have_names_ids_and_colours():
    cube = boxes(np.array([0, 0, 0, 1, 2, 3]))
    model = Model(cube.vertices, cube.triangles, np.arange(12) // 6)
    name = 'Stuhl "für" <b>'
    chair = Instance(model, make_scale(-1, 1, 1), name, "chair", colours=((1, 0, 0), (0.5, 0.5, 0.5)))
    storeys = Storey((make_box_instance((0, 0, -1, 1, 1, 0), "gizmo"), chair), ()), Storey((chair,), ())
    data = encode_scene_glb(
        Scene("s", storeys), lambda storey: PreparedStorey(storey, ("table", "chair")), np.arange(3)
    )
    gltf = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])
    nodes = {node["name"]: node for node in gltf["nodes"] if "mesh" in node}
    assert set(nodes) == {
        "0.1.0 gizmo",
        *(f"{prefix} {name}" for prefix in ("0.2.0", "0.2.1", "1.1.0", "1.1.1")),
    }
    assert nodes[f"0.2.1 {name}"]["extras"] == dict(
        storey=0, instance_id=2, category_id=2, class_name="chair"
    )
    assert nodes["0.1.0 gizmo"]["extras"]["category_id"] == 0
    loaded = trimesh.load_scene(io.BytesIO(data), "glb").geometry
    red, grey = (loaded[f"0.2.{part} {name}"] for part in (0, 1))
    assert red.visual.material.baseColorFactor.tolist() == [255, 0, 0, 255]
    assert grey.visual.material.baseColorFactor.tolist() == [55, 55, 55, 255]  # glTF's colours are linear
    combined = trimesh.util.concatenate(red, grey)
    np.testing.assert_allclose(combined.bounds, [[-1, 0, -2], [0, 3, 0]])
    assert combined.volume > 0  # the normals point outward despite the mirror transform


def test_uvs_textures_and_vertex_colours_are_preserved(monkeypatch):
    corners = np.array([[0, 0, 0], [4, 0, 0], [0, 0, 2], [4, 0, 2.0]])
    wall = Instance(Model(corners, np.array([[0, 1, 2], [1, 3, 2], [0, 1, 3]])), np.eye(4), "wall", "wall")
    texture = Texture(np.repeat(np.uint8([[[255, 0, 0]] * 32, [[0, 0, 255]] * 32]), 16, axis=0))
    uv = np.random.default_rng(0).random((3, 3, 2), np.float32)
    surface = Surface(np.arange(3), uv, np.uint8([[255, 0, 0], [0, 255, 0], [0, 0, 0], [0, 0, 255]]))
    materials = (
        Material(texture=texture),
        Material(texture=texture, tile_m=(2, 4)),
        Material(opacity=0.2, glow=0.35),
    )
    monkeypatch.setattr("viewsel.export.glb.resolve_appearance", lambda _: Appearance(surface, materials))
    data = encode_scene_glb(
        Scene("s", (Storey((wall,), ()),)), lambda storey: PreparedStorey(storey, ()), np.arange(1)
    )
    loaded = trimesh.load_scene(io.BytesIO(data), "glb", process=False).geometry
    mapped, tiled, untextured = (loaded[f"0.1.{part} wall"].visual for part in range(3))
    np.testing.assert_allclose(mapped.uv, uv[0], atol=1e-6)
    np.testing.assert_allclose(np.array(mapped.material.baseColorTexture)[0, 0], [255, 0, 0], atol=4)
    np.testing.assert_allclose(tiled.uv, [[2, 0], [2, 0.5], [0, 0.5]])
    assert untextured.material.alphaMode == "BLEND" and untextured.material.baseColorFactor[3] == 51
    assert not untextured.material.emissiveFactor.any()  # it would whiten the vertex colours
    np.testing.assert_array_equal(untextured.vertex_attributes["color"][:, :3], 255 * np.eye(3))
