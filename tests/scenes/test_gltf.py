"""Tests of the glTF reader's geometry and node hierarchy."""

import json

import numpy as np
import pytest
import trimesh

from tests.scenes.samples import make_meshes, write_mesh
from viewsel.errors import UserError
from viewsel.scenes.files.gltf import read_gltf_parts
from viewsel.scenes.files.looks import file_look
from viewsel.scenes.files.models import load_model


def write_edited_gltf(path, edit):
    """Write one box as a .gltf file, and apply `edit` to its JSON document."""
    document = json.loads(write_mesh(path, {"Chair": make_meshes()["Chair.001"]}).read_text())
    edit(document)
    path.write_text(json.dumps(document))
    return path


@pytest.mark.parametrize("mode", [4, 5, 6], ids=["triangles", "strip", "fan"])
def test_nested_instances_match_trimesh_and_have_materials(tmp_path, mode):
    def edit(document):
        primitives = document["meshes"][0]["primitives"]
        primitives.append(primitives[0] | {"mode": mode, "material": 0})
        document["materials"] = [{"pbrMetallicRoughness": {"baseColorFactor": [1, 0, 0, 1]}}]
        document["scenes"] = [{"nodes": [0]}]
        document["nodes"] = [
            {"name": "Group", "children": [1, 2], "rotation": [0.6, 0, 0, 0.8], "translation": [1, 2, 3]},
            {"name": "Chair", "mesh": 0, "scale": [1, -2, 3]},
            {"name": "Chair", "mesh": 0, "matrix": [0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0, 4, 5, 6, 1]},
        ]

    path = write_edited_gltf(tmp_path / "a.gltf", edit)
    expected = trimesh.load_scene(path, merge_primitives=True, skip_materials=True)
    parts = read_gltf_parts(path)
    assert [(part.names[0], part.groups) for part in parts] == [
        ("Chair_1", ("Group",)),
        ("Chair", ("Group",)),
    ]
    for part in parts:
        transform, mesh_name = expected.graph[part.names[0]]
        np.testing.assert_allclose(part.to_file, transform, atol=1e-12)
        np.testing.assert_array_equal(part.model.vertices, expected.geometry[mesh_name].vertices)
        np.testing.assert_array_equal(part.model.triangles, expected.geometry[mesh_name].faces)
    appearance = file_look(path, tmp_path)
    assert appearance.materials[1].colour == pytest.approx((1, 0, 0))
    assert appearance.surface.material_indices.tolist() == ([0] * 12 + [1] * (12 if mode == 4 else 34)) * 2


def test_invalid_material_does_not_affect_geometry(tmp_path):
    path = write_edited_gltf(tmp_path / "a.gltf", lambda document: document.update(materials=[7]))
    assert len(load_model(path).triangles) == 12
    assert file_look(path, tmp_path).missing == (f"the materials of {path}",)


def test_node_cycle_terminates(tmp_path):
    def edit(document):
        document.update(scenes=[{"nodes": [0]}], nodes=[{"children": [1]}, {"mesh": 0, "children": [0]}])

    assert len(read_gltf_parts(write_edited_gltf(tmp_path / "a.gltf", edit))) == 1


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda document: document["asset"].update(version="1.0"), "glTF version 1.0"),
        (lambda document: document.update(extensionsRequired=["KHR_draco_mesh_compression"]), "KHR_draco"),
        (lambda document: document["bufferViews"][0].update(byteLength=10**6), "truncated"),
        (lambda document: document["accessors"][0].update(count=999), "usable mesh"),
        (lambda document: document["buffers"][0].update(uri="../outside.bin"), "outside.bin"),
    ],
)
def test_invalid_or_unsupported_file_is_rejected(tmp_path, edit, cause):
    (tmp_path / "outside.bin").write_bytes(bytes(1000))
    with pytest.raises(UserError, match=rf"a\.gltf.*{cause}"):
        load_model(write_edited_gltf(tmp_path / "meshes/a.gltf", edit))
