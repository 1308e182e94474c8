"""Helpers to configure runs and read their exported files."""

import json

import numpy as np
from PIL import Image

import viewsel
from viewsel.camera import Intrinsics
from viewsel.frames.writer import get_image_path, write_image

CAMERA = Intrinsics(160, 120, 110, 131, 91.5, 52)  # fx != fy, and the principal point is off-centre
LAYERS = "render.layers=[depth,label,instance]"


def configure_job(out, *overrides):
    return viewsel.configure(*overrides, f"out={out}").job


def add_blenderproc_keys(house):
    """Add the keys that `load_front3d` requires to the house of `write_front3d`."""
    for mesh in house["mesh"]:
        mesh |= {"material": "", "normal": [], "uv": []}
    for index, child in enumerate(house["scene"]["room"][0]["children"]):
        child["instanceid"] = f"furniture/{index}" if child["ref"] in ("w", "unusable") else f"mesh/{index}"


def read_pixels(job, layer, view_id):
    return np.asarray(Image.open(get_image_path(job.out / "dataset", layer, view_id)))


def read_json(path):
    return json.loads(path.read_bytes())


def read_exported_scenes(job):
    return read_json(job.out / "export/scenes.json")["scenes"]


def read_exported_files(job):
    root = job.out / "export"
    return {
        path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("[!.]*") if path.is_file()
    }


def add_colour_images(job):
    """Give the run a colour layer without OpenGL. The red channel of each image is its depth."""
    for view_id in viewsel.load_views(job.out).rows["view_id"].to_pylist():
        pixels = np.zeros((CAMERA.height, CAMERA.width, 3), np.uint8)
        pixels[..., 0] = read_pixels(job, "depth", view_id) // 64
        write_image(get_image_path(job.out / "dataset", "rgb", view_id), pixels, "0" * 32)
