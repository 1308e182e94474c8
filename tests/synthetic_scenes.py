"""Small synthetic scenes and example frames for tests."""

import json
import zipfile
from xml.etree import ElementTree

import numpy as np
import shapely
import yaml
from PIL import Image

from viewsel.camera import Intrinsics, make_poses
from viewsel.classes import NYU40, get_class_labels
from viewsel.frames.writer import encode_depth
from viewsel.render.packed import pack_storey
from viewsel.render.raster import rasterise_views
from viewsel.scenes.solids import boxes
from viewsel.scenes.storey import Instance, Model, Room, Storey

CAMERA = Intrinsics(160, 120, 130, 131, 81, 62)
SMALL_BUDGET_OVERRIDES = ("method.budget.cameras=60", "method.budget.keep=5")


def make_box_instance(bounds, name="cabinet", shell=False):
    return Instance(boxes(np.array(bounds)), np.eye(4), name, name, shell)


def make_box_room(*objects, size=(5, 4, 2.6), walls=4, ceiling=True):
    x, y, z = size
    wall_bounds = [
        (-0.1, 0, 0, 0, y, z),
        (x, 0, 0, x + 0.1, y, z),
        (0, -0.1, 0, x, 0, z),
        (0, y, 0, x, y + 0.1, z),
    ]
    shell = [
        make_box_instance((0, 0, -0.1, x, y, 0), "floor", True),
        *(make_box_instance(bounds, "wall", True) for bounds in wall_bounds[:walls]),
    ]
    shell += [make_box_instance((0, 0, z, x, y, z + 0.1), "ceiling", True)] * ceiling
    instances = (*shell, *objects)
    return Storey(instances, (Room("0", "", shapely.box(0, 0, x, y), 0, z, tuple(range(len(instances)))),))


def make_triangle_soup(rng, count, spread=0.3):
    """Return a model of `count` unconnected random triangles around the origin."""
    corners = rng.uniform(-1, 1, (count, 1, 3)) + rng.normal(0, spread, (count, 3, 3))
    return Model(corners.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3))


def sample_random_poses(rng, low, high, count):
    yaw, tilt, roll = rng.uniform(-np.pi, np.pi, (3, count)) * [[1], [0.4], [1]]
    return make_poses(rng.uniform(low, high, (count, 3)), yaw, tilt, roll)


def render_example_frame(height_m, tilt_deg, roll_deg, yaw_deg=30):
    """Return (label, depth_m) rendered from a corner of a furnished room."""
    storey = make_box_room(
        make_box_instance((3, 2, 0, 4, 3, 0.8), "table"), make_box_instance((4.4, 0.2, 0, 5, 1.4, 1.9))
    )
    angles = np.radians([[yaw_deg], [tilt_deg], [roll_deg]])
    views = rasterise_views(
        pack_storey(storey), make_poses(np.array([[0.8, 0.8, height_m]]), *angles), CAMERA
    )
    labels = get_class_labels(["", *(instance.class_name for instance in storey.instances)], NYU40)
    return labels[views.instance[0]], views.depth_m[0]


def write_example_frames(directory, frame_count=3):
    for layer in ("label", "depth"):
        (directory / layer).mkdir(parents=True)
    for index in range(frame_count):
        label, depth_m = render_example_frame(1.4, 20, 0, yaw_deg=15 * index)
        Image.fromarray(label.astype(np.uint8)).save(directory / "label" / f"{index}.png")
        Image.fromarray(encode_depth(depth_m)).save(directory / "depth" / f"{index}.png")
    spec = {"camera": vars(CAMERA), "depth": {"kind": "z", "metres_per_unit": 0.001}, "classes": "nyu40"}
    (directory / "dataset.yaml").write_text(yaml.safe_dump(spec))
    return directory


def write_obj(path, bounds):
    model = boxes(np.array(bounds))
    lines = [f"v {x} {y} {z}" for x, y, z in model.vertices] + [
        f"f {a} {b} {c}" for a, b, c in model.triangles + 1
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines))


def write_suncg(root, name, edit=lambda house: None):
    """Write a 4 x 4 m SUNCG house with five cabinets. `edit` may modify its JSON in place."""
    write_obj(root / "object/7/7.obj", (0, 0, 0, 0.5, 1, 0.5))
    write_obj(root / "object/7/7_0.obj", (0, 0, 0, 0.5, 2, 0.5))
    write_obj(root / f"room/{name}/r0f.obj", (0, 0, 0, 4, 0.05, 4))
    write_obj(root / f"room/{name}/r0c.obj", (0, 2.6, 0, 4, 2.7, 4))
    walls = [(-0.1, 0, 0, 0, 2.7, 4), (4, 0, 0, 4.1, 2.7, 4), (0, 0, -0.1, 4, 2.7, 0), (0, 0, 4, 4, 2.7, 4.1)]
    write_obj(root / f"room/{name}/r0w.obj", walls)
    (root / "metadata").mkdir(exist_ok=True)
    table = "index,model_id,fine_grained_class,nyuv2_40class\n0,Box,unknown,void\n1,7,wardrobe,cabinet\n"
    (root / "metadata/ModelCategoryMapping.csv").write_text(table)
    nodes = [
        {"id": "0_0", "type": "Room", "modelId": "r0", "nodeIndices": [1, 2, 3, 4, 5], "roomTypes": ["Hall"]}
    ]
    for index in range(5):
        transform = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0.7 * index, 0.05, 0, 1]
        nodes.append({"id": f"0_{index + 1}", "type": "Object", "modelId": "7", "transform": transform})
    house = {"id": name, "levels": [{"id": "0", "nodes": nodes}]}
    edit(house)
    (root / "house" / name).mkdir(parents=True, exist_ok=True)
    (root / "house" / name / "house.json").write_text(json.dumps(house))
    return root


def read_stored_cameras(path):
    """Yield (cam_to_world, horizontal field of view) in world axes for each camera of a .sh3d file."""
    home = ElementTree.fromstring(zipfile.ZipFile(path).read("Home.xml"))
    for camera in home.findall("*[@attribute='storedCamera']"):
        x, y, z, yaw, pitch, fov = (
            float(camera.get(key)) for key in ("x", "y", "z", "yaw", "pitch", "fieldOfView")
        )
        heading = np.arctan2(-np.cos(yaw), -np.sin(yaw))
        yield make_poses(np.array([[x, -y, z]]) / 100, *np.array([[heading], [pitch], [0]])), fov


def read_files(directory):
    """Return the content of each file below `directory`, apart from hidden ones such as the lock."""
    return {path: path.read_bytes() for path in directory.rglob("[!.]*") if path.is_file()}
