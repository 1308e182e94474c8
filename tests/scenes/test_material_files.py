"""Tests of the materials, textures and vertex colours in mesh files."""

import base64
import json
import os
import struct
import zlib

import numpy as np
import OpenImageIO as oiio
import pytest
import trimesh
from PIL import Image

from tests.scenes import samples
from viewsel.scenes.appearance import resolve_appearance
from viewsel.scenes.files import textures
from viewsel.scenes.files.looks import file_look
from viewsel.scenes.files.models import load_model
from viewsel.scenes.materials import UNKNOWN_MATERIAL
from viewsel.scenes.mesh.source import Meshes

TRIANGLE_OBJ = "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nusemtl oak\nf 1/1 2/2 3/3\n"
RED_PNG = samples.make_png_bytes((200, 10, 10))


def load_obj_appearance(directory, mtl, files=(), obj=TRIANGLE_OBJ):
    for name, data in ({"a.obj": obj, "a.mtl": mtl} | dict(files)).items():
        if data is not None:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return file_look(directory / "a.obj", directory)


def load_instances(path):
    source = Meshes(path)
    return source.load(source.scene_ids()[0]).storeys[0].instances


@pytest.mark.parametrize("seed", range(5))
def test_obj_materials_and_uv_match_triangulated_faces(tmp_path, seed):
    """Each face's z equals its material index, and its texture coordinates equal its x and y."""
    rng, lines, vertex_count = np.random.default_rng(seed), ["mtllib a.mtl"], 0
    for _ in range(40):
        size, material_index = rng.integers(2, 9), rng.integers(4)
        angles = np.linspace(0, 2 * np.pi, size, endpoint=False)
        points = (rng.uniform(0.2, 1, size) * [np.cos(angles), np.sin(angles)]).T
        lines += [f"v {x} {y} {material_index}" for x, y in points] + [
            f" vt\t{x} {y} 0" for x, y in points[::-1]
        ]
        first_index = rng.choice([vertex_count + 1, -size])
        corner_format = "{}//1" if material_index == 3 else rng.choice(["{}/{}", "{}/{}/1"])
        corners = [
            corner_format.format(first_index + index, first_index + size - 1 - index) for index in range(size)
        ]
        lines += [
            f"usemtl material {material_index}",
            "f " + rng.choice([" ", " \\\n"]).join(corners) + " # done",
        ]
        vertex_count += size
    mtl = "".join(f"newmtl material {index}\nKd {index / 4} 1 1\n" for index in range(4))
    appearance = load_obj_appearance(tmp_path, mtl, obj="\ufeff" + "\r\n".join([*lines, ""]))
    model = load_model(tmp_path / "a.obj")
    corners = model.vertices[model.triangles]
    reds = np.array([material.colour[0] for material in appearance.materials])
    np.testing.assert_array_equal(4 * reds[appearance.surface.material_indices], corners[:, 0, 2])
    has_uv = corners[:, 0, 2] < 3
    np.testing.assert_allclose(appearance.surface.uv[has_uv], corners[has_uv, :, :2], atol=1e-6)


def test_split_objects_keep_their_vertex_colours(tmp_path):
    def append_colour(line):
        return line + "".join(f" {abs(float(token)) / 8}" for token in line.split()[1:])

    lines = [
        append_colour(line) if line[0] == "v" else line
        for line in samples.format_obj(samples.make_meshes()).splitlines()
    ]
    (tmp_path / "a.obj").write_text("\n".join([*lines, ""]))
    objects = load_instances(tmp_path / "a.obj")
    assert len(objects) == len(samples.APARTMENT)
    for instance in objects:
        appearance = resolve_appearance(instance)
        np.testing.assert_allclose(
            appearance.surface.vertex_colours, abs(instance.model.vertices) / 8 * 255, atol=0.6
        )
        assert {material.colour for material in appearance.materials} == {(1, 1, 1)}


def test_merged_parts_keep_their_materials_and_uv(tmp_path):
    parts, scene = samples.make_meshes(), trimesh.Scene()
    for name in ("Floor", "Walls"):
        scene.add_geometry(parts[name], node_name=name)
    scene.graph.update("Chair")
    back = parts["Chair.002"]
    back.visual = trimesh.visual.TextureVisuals(back.vertices[:, :2], image=Image.new("RGB", (2, 2), "red"))
    for name, mesh in (("seat", parts["Chair.001"]), ("panel", back)):
        scene.add_geometry(mesh, node_name=name, parent_node_name="Chair")
    scene.export(tmp_path / "a.glb")
    [chair] = [instance for instance in load_instances(tmp_path / "a.glb") if instance.name == "Chair"]
    appearance, corners = resolve_appearance(chair), chair.model.vertices[chair.model.triangles]
    textured = np.array([material.tile_m is None for material in appearance.materials])[
        appearance.surface.material_indices
    ]
    assert (textured == (corners[:, 0, 0] > 1.9)).all() and appearance.surface is resolve_appearance(
        chair
    ).surface
    np.testing.assert_allclose(appearance.surface.uv[textured], corners[textured, :, :2], atol=1e-6)


@pytest.mark.parametrize(
    ("reference", "file_name"),
    [
        ("wood.png", "wood.png"),
        ("Maps\\Old Oak.PNG", "maps/old oak.png"),
        ("-bm 0.5 -clamp on a b.png", "a b.png"),
        ('"C:\\Users\\Zoë\\job\\tex\\chêne.png"', "tex/che\u0302ne.png"),
        ("/home/someone/wood.png", "textures/wood.png"),
        ("https://example.invalid/x/wood.png", "wood.png"),
        (".//wood.jpg", "wood.jpg"),
    ],
)
def test_inexact_texture_references_are_resolved(tmp_path, reference, file_name):
    mtl = f"newmtl oak\r\n\tKd 0 0 0\r\n\tmap_Kd {reference} \r\n".encode("utf-8-sig")
    appearance = load_obj_appearance(tmp_path, None, {file_name: RED_PNG, "A.MTL": mtl})
    [material] = appearance.materials
    assert not appearance.missing and material.colour == (1, 1, 1) and material.tile_m is None
    assert (material.texture.pixels == (200, 10, 10)).all()


@pytest.mark.parametrize(
    ("mtl", "field", "value"),
    [
        ("newmtl oak\nKd 0,5 0,25 1", "colour", (0.5, 0.25, 1)),
        ("newmtl oak\nKd 0.5 # grey", "colour", (0.5, 0.5, 0.5)),
        ("# Blender 4.0 MTL File\nnewmtl oak\nKd 0.214 0 1", "colour", (0.5, 0, 1)),
        ("newmtl oak\nKd 1 1 1\nd 0.3\nTr 0.3", "opacity", 0.3),
        ("newmtl oak\nKd 1 1 1\nTr 0.3", "opacity", 0.7),
        ("newmtl oak\nKd 1 1 1\nTr 1", "opacity", 1),
        ("newmtl oak\nKd 1 1 1\nKs .5 .5 .5\nNs 900", "gloss", 0.5),
        ("newmtl oak\nKd 1 1 1\nKe 9 9 9", "glow", 1),
    ],
)
def test_mtl_statements_set_material_fields(tmp_path, mtl, field, value):
    assert getattr(load_obj_appearance(tmp_path, mtl).materials[0], field) == pytest.approx(value, abs=1e-3)


def test_map_options_transform_uv_and_results_are_cached(tmp_path):
    appearance = load_obj_appearance(
        tmp_path, "newmtl oak\nmap_Kd -s 2 3 1 -o .5 -1 0 w.png", {"w.png": RED_PNG}
    )
    np.testing.assert_allclose(appearance.surface.uv, [[(0.5, -1), (2.5, -1), (0.5, 2)]])
    textures._texture_cache.clear()
    reloaded = file_look(tmp_path / "a.obj", tmp_path)
    assert (
        reloaded.surface is appearance.surface
        and reloaded.materials[0].texture is appearance.materials[0].texture
    )
    (tmp_path / "w.png").write_bytes(samples.make_png_bytes((1, 2, 3), (9, 9)))
    assert (file_look(tmp_path / "a.obj", tmp_path).materials[0].texture.pixels == (1, 2, 3)).all()


def make_png_with_declared_size(side):
    header = b"IHDR" + struct.pack(">II", side, side) + RED_PNG[24:29]
    return RED_PNG[:12] + header + struct.pack(">I", zlib.crc32(header)) + RED_PNG[33:]


@pytest.mark.parametrize(
    "data",
    [
        None,
        b"",
        RED_PNG[:45],
        b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 5 5\n",
        make_png_with_declared_size(60_000),
    ],
    ids=["absent", "empty", "truncated", "postscript", "decompression_bomb"],
)
def test_invalid_texture_is_reported_and_affects_only_its_material(tmp_path, data):
    appearance = load_obj_appearance(tmp_path, "newmtl oak\nmap_Kd w.png", {"w.png": data})
    assert appearance.materials == (UNKNOWN_MATERIAL,) and appearance.missing == (str(tmp_path / "w.png"),)


def test_texture_size_is_limited_and_pixel_formats_are_converted(tmp_path, monkeypatch):
    def load_pixels(name, image):
        image.save(tmp_path / name)
        texture = load_obj_appearance(tmp_path, f"newmtl oak\nmap_Kd {name}").materials[0].texture
        return texture and texture.pixels

    assert load_pixels("wide.jpg", Image.new("CMYK", (3000, 300))).shape == (1024 // 10, 1024, 3)
    assert (load_pixels("deep.png", Image.fromarray(np.full((2, 2), 0x8000, np.uint16))) == 128).all()
    leaf = np.array([[(0, 0, 0, 0), (9, 99, 9, 255)]], np.uint8)
    assert (load_pixels("leaf.tga", Image.fromarray(leaf)) == (9, 99, 9)).all()
    monkeypatch.setattr(textures, "MAX_PIXELS", 99)
    assert load_pixels("large.png", Image.new("RGB", (10, 10))) is None


@pytest.mark.parametrize(("name", "expected"), [("linear.exr", 124), ("float.tif", 51)])
def test_float_texture_becomes_8_bit_srgb(tmp_path, name, expected):
    oiio.ImageBuf(np.full((2, 2, 3), 0.2, np.float32)).write(str(tmp_path / name))
    texture = load_obj_appearance(tmp_path, f"newmtl oak\nmap_Kd {name}").materials[0].texture
    assert (texture.pixels == expected).all()


def test_only_regular_files_inside_the_collection_are_read(tmp_path):
    (tmp_path / "private.png").write_bytes(RED_PNG)
    (root := tmp_path / "meshes").mkdir()
    os.mkfifo(root / "pipe.png")
    for reference in ("../private.png", tmp_path / "private.png", "x/../../private.png", "pipe.png", "a\0b"):
        appearance = load_obj_appearance(root, f"newmtl oak\nmap_Kd {reference}")
        assert appearance.materials == (UNKNOWN_MATERIAL,) and len(appearance.missing) == 1
    load_obj_appearance(root, "newmtl oak\nmap_Kd ../private.png")
    assert file_look(root / "a.obj", tmp_path).materials[0].texture


def test_missing_renamed_multiple_and_corrupt_mtl_files_are_handled(tmp_path):
    assert load_obj_appearance(tmp_path / "0", None).missing == (str(tmp_path / "0/a.mtl"),)
    assert load_obj_appearance(tmp_path / "1", np.random.default_rng(0).bytes(999)).missing
    blue = "newmtl oak\nKd 0 0 1"
    renamed = load_obj_appearance(tmp_path / "2", blue, obj=TRIANGLE_OBJ.replace("a.mtl", "old name.mtl"))
    files = {"b c.mtl": blue}
    multiple_libraries = load_obj_appearance(
        tmp_path / "3", "newmtl ash\nKd 1 0 0", files, TRIANGLE_OBJ.replace("a.mtl", "a.mtl b c.mtl")
    )
    for appearance in (renamed, multiple_libraries):
        assert appearance.materials[0].colour == (0, 0, 1) and not appearance.missing


def write_gltf(path, image, texture=None):
    """Write two nodes that share a mesh: a textured strip, a line and a triangle with 16-bit colours."""
    square = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0)], "<f4")
    interleaved = np.column_stack([square, square[:, 0], 1 - square[:, 1]])
    colours = np.full((3, 4), 0.214 * 65535, "<u2")
    data = interleaved.tobytes() + colours.tobytes() + RED_PNG
    buffer_views = [{"byteLength": 80, "byteStride": 20}, {"byteOffset": 80, "byteLength": 24}]
    buffer_views += [{"byteOffset": 104, "byteLength": len(RED_PNG)}]
    floats = {"bufferView": 0, "componentType": 5126, "count": 4}
    header = {
        "asset": {"version": "2.0"},
        "buffers": [{"byteLength": len(data)}],
        "bufferViews": [span | {"buffer": 0} for span in buffer_views],
        "accessors": [
            floats | {"type": "VEC3"},
            floats | {"type": "VEC2", "byteOffset": 12},
            floats | {"type": "VEC3", "count": 3},
            {"bufferView": 1, "componentType": 5123, "count": 3, "type": "VEC4", "normalized": True},
        ],
        "images": [image],
        "textures": [{"source": 0}],
        "materials": [
            {
                "alphaMode": "BLEND",
                "pbrMetallicRoughness": {
                    "baseColorFactor": [0.214, 1, 1, 0.4],
                    "baseColorTexture": {"index": 0, "texCoord": 1} | (texture or {}),
                },
            }
        ],
        "meshes": [
            {"primitives": [{"attributes": {"POSITION": 0}, "mode": 0}]},
            {
                "primitives": [
                    {"attributes": {"POSITION": 0, "TEXCOORD_1": 1}, "mode": 5, "material": 0},
                    {"attributes": {"POSITION": 0}, "mode": 1},
                    {"attributes": {"POSITION": 2, "COLOR_0": 3}},
                ]
            },
        ],
        "nodes": [{"mesh": 1}, {"mesh": 1, "translation": [0, 0, 1]}],
        "scenes": [{"nodes": [0, 1]}],
    }
    if path.suffix == ".gltf":
        header["buffers"][0]["uri"] = (
            "data:application/octet-stream;base64," + base64.b64encode(data).decode()
        )
        path.write_text(json.dumps(header))
    else:
        text = json.dumps(header).encode()
        chunks = [(b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", data + b"\0" * (-len(data) % 4))]
        body = b"".join(struct.pack("<I", len(chunk)) + chunk_type + chunk for chunk_type, chunk in chunks)
        path.write_bytes(b"glTF" + struct.pack("<II", 2, 12 + len(body)) + body)
    return path


@pytest.mark.parametrize("suffix", [".gltf", ".glb"])
@pytest.mark.parametrize(
    "image",
    [
        {"bufferView": 2},
        {"uri": "old%20oak.png"},
        {"uri": "data:image/png;base64," + base64.b64encode(RED_PNG).decode()},
    ],
    ids=["buffer", "file", "inline"],
)
def test_gltf_colours_convert_to_srgb_and_v_is_flipped(tmp_path, suffix, image):
    (tmp_path / "old oak.png").write_bytes(RED_PNG)
    path = write_gltf(tmp_path / f"a{suffix}", image)
    model, appearance = load_model(path), file_look(path, tmp_path)
    textured, plain = appearance.materials
    assert textured.colour == pytest.approx((0.5, 1, 1), abs=1e-3) and textured.opacity == 0.4
    assert (textured.texture.pixels == (200, 10, 10)).all() and plain.colour == (1, 1, 1)
    assert appearance.surface.material_indices.tolist() == [0, 0, 1] * 2
    strip = appearance.surface.material_indices == 0
    np.testing.assert_allclose(appearance.surface.uv[strip], model.vertices[model.triangles[strip], :2])
    assert (appearance.surface.vertex_colours[model.triangles[strip]] == 255).all()
    assert (abs(appearance.surface.vertex_colours[model.triangles[~strip]] - 127.5) < 1).all()


def test_gltf_texture_transforms_apply_and_invalid_images_are_reported(tmp_path):
    extensions = {"KHR_texture_transform": {"offset": [0, 1], "rotation": np.pi / 2, "scale": [0.5, 0.5]}}
    appearance = file_look(
        write_gltf(tmp_path / "a.glb", {"bufferView": 2}, {"extensions": extensions}), tmp_path
    )
    # The image's lower left quarter, rotated by 90 degrees.
    np.testing.assert_allclose(appearance.surface.uv[0], [(0.5, 0), (0.5, 0.5), (0, 0)], atol=1e-6)
    for name, image, texture in (
        ("b", {"bufferView": 1}, {}),
        ("c", {"uri": "no.png"}, {}),
        ("d", {}, {"index": 7}),
    ):
        appearance = file_look(write_gltf(tmp_path / f"{name}.glb", image, texture), tmp_path)
        assert len(appearance.missing) == 1 and not any(material.texture for material in appearance.materials)


def test_scan_uses_captured_colours_and_never_label_colours(tmp_path):
    vertices, triangles, labels, _ = samples.make_scan(edge_m=0.5)

    def write_coloured_ply(name, colours, **columns):
        channels = dict(zip(("red", "green", "blue"), colours.T, strict=True))
        return samples.write_ply(tmp_path / name, vertices, triangles, channels | columns)

    def compute_colours(points):
        return (np.abs(points.astype(np.float32)) * 20).astype(int)

    label_colours = np.random.default_rng(0).integers(256, size=(41, 3))[labels]
    scannet = write_coloured_ply("s/a_vh_clean_2.labels.ply", label_colours, label=labels)
    for path, missing_count in (
        (scannet, 1),
        (write_coloured_ply("legend.ply", label_colours, label=labels), 0),
    ):
        for appearance in map(resolve_appearance, load_instances(path)):
            assert appearance.surface.vertex_colours is None and len(appearance.missing) == missing_count
    write_coloured_ply("s/a_vh_clean_2.ply", compute_colours(vertices))
    for path in (scannet, write_coloured_ply("true.ply", compute_colours(vertices), label=labels)):
        for instance in load_instances(path):
            np.testing.assert_array_equal(
                resolve_appearance(instance).surface.vertex_colours, compute_colours(instance.model.vertices)
            )
    np.testing.assert_array_equal(
        file_look(tmp_path / "true.ply", tmp_path).surface.vertex_colours, compute_colours(vertices)
    )
