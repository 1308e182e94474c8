"""Writers of small scenes in each format, with the conventions of the programs that produce it."""

import io
import json
import struct
import zipfile
from xml.sax.saxutils import quoteattr

import numpy as np
import trimesh
from PIL import Image

from viewsel.classes import NYU40
from viewsel.scenes.solids import boxes

# Two rooms, of 4 x 4 and 3 x 4 m, with a doorway between them. Metres, +Z up.
APARTMENT = {
    "Floor": [(0, 0, -0.1, 7.1, 4, 0)],
    "Ceiling": [(0, 0, 2.6, 7.1, 4, 2.7)],
    "Walls": [
        (-0.1, 0, 0, 0, 4, 2.6),
        (7.1, 0, 0, 7.2, 4, 2.6),
        (0, -0.1, 0, 7.1, 0, 2.6),
        (0, 4, 0, 7.1, 4.1, 2.6),
        (4, 0, 0, 4.1, 1, 2.6),
        (4, 2, 0, 4.1, 4, 2.6),
        (4, 1, 2.05, 4.1, 2, 2.6),
    ],
    "Chair.001": [(1, 1, 0, 1.5, 1.5, 0.9)],
    "Chair.002": [(2, 1, 0, 2.5, 1.5, 0.9)],
    "coffee_table_2": [(1, 2.5, 0, 2.2, 3.2, 0.5)],
    "DoubleBed": [(5, 2, 0, 7, 3.6, 0.6)],
    "Gizmo": [(5, 0.2, 0, 5.3, 0.5, 0.3)],
}
APARTMENT_CLASSES = ["floor", "ceiling", "wall", "chair", "chair", "table", "bed", ""]
Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


def make_meshes(objects=APARTMENT, axes=Y_UP, scale=1):
    models = {name: boxes(np.array(bounds)) for name, bounds in objects.items()}
    return {
        name: trimesh.Trimesh(model.vertices @ axes.T * scale, model.triangles, process=False)
        for name, model in models.items()
    }


def format_obj(parts, statement="o"):
    lines, vertex_offset = [], 1
    for name, mesh in parts.items():
        lines += [f"{statement} {name}", *(f"v {x} {y} {z}" for x, y, z in mesh.vertices)]
        lines += [f"f {a} {b} {c}" for a, b, c in mesh.faces + vertex_offset]
        vertex_offset += len(mesh.vertices)
    return "\n".join([*lines, ""])


def write_mesh(path, parts=None):
    """Write `parts` as OBJ, glTF or GLB, depending on the suffix of `path`."""
    parts = parts or make_meshes()
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() == ".obj":
        path.write_text(format_obj(parts))
    else:
        scene = trimesh.Scene()
        for name, mesh in parts.items():
            scene.add_geometry(mesh, node_name=name, geom_name=f"mesh {len(scene.geometry)}")
        scene.export(path)
    return path


def make_png_bytes(colour, size=(4, 4)):
    Image.new("RGB", size, colour).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def write_ply(path, vertices, faces, by_vertex=None, by_face=None, encoding="binary_little_endian"):
    """Write a PLY file. `faces` may differ in size. `by_vertex` and `by_face` map names to int columns."""
    by_vertex, by_face, byte_order = by_vertex or {}, by_face or {}, ">" if "big" in encoding else "<"
    header = ["ply", f"format {encoding} 1.0", "comment made for a test", f"element vertex {len(vertices)}"]
    header += [
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property ushort {name}" for name in by_vertex),
    ]
    header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
    header += [*(f"property ushort {name}" for name in by_face), "end_header", ""]
    rows = [
        ("fff" + "H" * len(by_vertex), *row)
        for row in zip(*np.transpose(vertices), *by_vertex.values(), strict=True)
    ]
    for face, *labels in zip(faces, *by_face.values(), strict=True):
        rows.append((f"B{len(face)}i" + "H" * len(labels), len(face), *face, *labels))
    if encoding == "ascii":
        body = "".join(" ".join(map(str, row[1:])) + "\n" for row in rows).encode()
    else:
        body = b"".join(struct.pack(byte_order + row[0], *row[1:]) for row in rows)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("\n".join(header).encode() + body)
    return path


def make_scan(holes=0.15, edge_m=0.25, ceiling=False):
    """Return a noisy scan of the apartment: vertices, triangles, and each vertex's NYU40 id and object id."""
    rng, scanned_meshes, labels, objects = np.random.default_rng(0), [], [], []
    for object_id, (mesh, name) in enumerate(
        zip(make_meshes(axes=np.eye(3)).values(), APARTMENT_CLASSES, strict=True)
    ):
        if name != "ceiling" or ceiling:
            subdivided = mesh.subdivide_to_size(edge_m)
            centres = subdivided.triangles_center
            hidden = (centres[:, 2] < 0.01) & (name != "floor") | (centres[:, 2] < -0.01)
            hidden |= (name == "floor") & (centres[:, 0] > 5) & (centres[:, 1] > 2) & (centres[:, 1] < 3.6)
            subdivided.update_faces(~hidden & (rng.random(len(centres)) > holes))
            scanned_meshes.append(subdivided)
            labels += [NYU40.index(name) + 1 if name else 0] * len(subdivided.vertices)
            objects += [object_id] * len(subdivided.vertices)
    merged = trimesh.util.concatenate(scanned_meshes)
    vertices = merged.vertices + rng.normal(0, 0.002, merged.vertices.shape) + (3, -2, -1.4)
    return vertices, merged.faces, np.array(labels), np.array(objects)


def write_scan(path, **options):
    vertices, triangles, labels, _ = make_scan(**options)
    return write_ply(path, vertices, triangles, by_vertex={"label": labels})


def write_front3d(root, name="house", edit=lambda house: None, models=True):
    """Write a house with one 4 x 4 m room and three wardrobes of 1 x 0.5 x 2 m."""
    architecture = {"Floor": [(0, 0, -0.1, 4, 4, 0)], "Ceiling": [(0, 0, 2.6, 4, 4, 2.7)]}
    architecture["WallInner"] = [
        (-0.1, 0, 0, 0, 4, 2.6),
        (4, 0, 0, 4.1, 4, 2.6),
        (0, -0.1, 0, 4, 0, 2.6),
        (0, 4, 0, 4, 4.1, 2.6),
    ]
    mesh_nodes = [
        {
            "uid": mesh_type,
            "type": mesh_type,
            "xyz": mesh.vertices.ravel().tolist(),
            "faces": mesh.faces.ravel().tolist(),
        }
        for mesh_type, mesh in make_meshes(architecture).items()
    ]
    children = [
        {"ref": "w", "pos": [0.7 + 1.2 * index, 0, -1], "rot": [0, 0, 0, 1], "scale": [1, 1, 1]}
        for index in range(3)
    ]
    children += [{"ref": ref} for ref in (*architecture, "nothing", "unusable")]
    house = {
        "furniture": [
            {"uid": "w", "jid": "m1", "valid": True, "size": [1, 0.5, 2]},
            {"uid": "unusable", "jid": "m2"},
        ],
        "mesh": mesh_nodes,
        "scene": {"room": [{"type": "Bedroom", "instanceid": "Bedroom-1", "children": children}]},
    }
    edit(house)
    for directory in ("3D-FRONT", "3D-FUTURE-model"):
        (root / directory).mkdir(parents=True, exist_ok=True)
    (root / "3D-FRONT" / f"{name}.json").write_text(json.dumps(house))
    info = [{"model_id": "m1", "super-category": "Cabinet/Shelf/Desk", "category": "Wardrobe"}]
    (root / "3D-FUTURE-model/model_info.json").write_text(json.dumps(info))
    if models:
        write_mesh(
            root / "3D-FUTURE-model/m1/raw_model.obj", make_meshes({"w": [(-0.5, -0.25, 0, 0.5, 0.25, 2)]})
        )
    return root


# Its bounding box is the unit cube, and its only tall part is a post at the left (-x) back (-z) corner.
STEP_OBJ = format_obj(make_meshes({"step": [(0, 0, 0, 1, 0.2, 1), (0, 0, 0, 0.2, 1, 0.2)]}, np.eye(3)))


def make_furniture_xml(tag="pieceOfFurniture", **attributes):
    attributes = {
        "name": "Chair",
        "model": 0,
        "x": 200,
        "y": 200,
        "width": 50,
        "depth": 50,
        "height": 90,
    } | attributes
    return f"<{tag} {' '.join(f'{key}={quoteattr(str(value))}' for key, value in attributes.items())}/>"


def make_room_xml(level="", room=""):
    """Return the XML of a room that measures 5 x 4 m between the centre lines of its walls."""
    corners = [(0, 0), (500, 0), (500, 400), (0, 400)]
    walls = "".join(
        f"<wall id='w{index}' {level} wallAtStart='w{(index - 1) % 4}' wallAtEnd='w{(index + 1) % 4}' "
        f"xStart='{a[0]}' yStart='{a[1]}' xEnd='{b[0]}' yEnd='{b[1]}' thickness='20'/>"
        for index, (a, b) in enumerate(zip(corners, corners[1:] + corners[:1], strict=True))
    )
    return (
        walls
        + f"<room {level} {room}>"
        + "".join(f"<point x='{x}' y='{y}'/>" for x, y in corners)
        + "</room>"
    )


def write_home(path, content=None, members=None):
    content = (
        make_room_xml() + "".join(make_furniture_xml(x=100 * index) for index in (1, 2, 3))
        if content is None
        else content
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        xml = f"<home version='6500' wallHeight='250'>{content}</home>"
        for name, data in ({"Home.xml": xml, "0": STEP_OBJ} | (members or {})).items():
            if data is not None:
                archive.writestr(name, data)
    return path
