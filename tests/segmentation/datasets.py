"""Small labelled datasets of one room, and settings that train on them in about a second."""

import numpy as np
import yaml
from PIL import Image

import viewsel
from tests.synthetic_scenes import CAMERA, render_example_frame
from viewsel.classes import NYU40, get_class_labels
from viewsel.frames.writer import encode_depth
from viewsel.segmentation.inputs import resize_nearest
from viewsel.segmentation.settings import Train

CLASSES = ("wall", "floor", "table", "cabinet")
TINY_SETTINGS = {"size": 48, "batch": 4, "pretrain_steps": 40, "finetune_steps": 40}


def write_labelled_dataset(
    directory, yaws=(10, 25, 40), classes=CLASSES, scale=1, name_format="{}", tilt_deg=20
):
    camera = CAMERA.scale_to_size(CAMERA.width * scale)
    to_dataset_label = np.r_[0, get_class_labels(NYU40, classes)].astype(np.uint8)
    for layer in ("label", "depth", "rgb"):
        (directory / layer).mkdir(parents=True, exist_ok=True)
    for yaw in yaws:
        label, depth_m = (
            resize_nearest(image, (camera.height, camera.width))
            for image in render_example_frame(1.4, tilt_deg, 0, yaw)
        )
        stem = name_format.format(yaw)
        Image.fromarray(to_dataset_label[label]).save(directory / "label" / f"{stem}.png")
        Image.fromarray(encode_depth(depth_m)).save(directory / "depth" / f"{stem}.png")
        rgb = np.stack([label * 30, label * 90, label * 170], axis=-1).astype(np.uint8)
        Image.fromarray(rgb).save(directory / "rgb" / f"{stem}.jpg")
    spec = {
        "camera": vars(camera),
        "depth": {"kind": "z", "metres_per_unit": 0.001},
        "classes": list(classes),
    }
    (directory / "dataset.yaml").write_text(yaml.safe_dump(spec))
    return directory


def transform_images(directory, layer, transform):
    """Replace each image of `layer` with `transform(pixels)`. Return `directory`."""
    for path in (directory / layer).iterdir():
        pixels = np.asarray(Image.open(path))
        Image.fromarray(transform(pixels).astype(pixels.dtype)).save(path)
    return directory


def update_spec(directory, **entries):
    path = directory / "dataset.yaml"
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | entries))
    return directory


def train_model(output_directory, overwrite=False, **settings):
    """Run `viewsel.train` in this process, with only `settings` given."""
    job = viewsel.Job(train=Train(**settings), out=output_directory, overwrite=overwrite)
    return viewsel.train(job, viewsel.Workers(1))
