"""The tutorial's path on NYUDv2: a COCO export with coarse classes becomes an ONNX model.

    python -m benchmarks.tutorial NYUDV2_TRAIN NYUDV2_TEST OUT [key=value ...]

It writes OUT/my_frames as a user would have it, runs the tutorial's commands, and scores the graph on test
frames in onnxruntime. The settings go to `inspect` and `learn`.
"""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image
from pycocotools import mask as coco_mask
from scipy import ndimage

from benchmarks.harness import print_table, run_command
from viewsel.camera import Intrinsics
from viewsel.classes import NYU40
from viewsel.deployment.verification import create_session
from viewsel.frames.sample import sample_evenly
from viewsel.frames.spec import read_spec
from viewsel.segmentation.metrics import compute_confusion_matrix, compute_segmentation_metrics

CLASSES = {
    "drivable": "floor floor_mat",
    "seating": "chair sofa",
    "storage": "cabinet bookshelf shelves dresser night_stand",
    "work surface": "table desk counter",
    "bed": "bed pillow",
    "opening": "door window blinds",
}
LABELLED_COUNT, UNLABELLED_COUNT, TEST_COUNT = 60, 300, 100


def read_coarse_label(path: Path) -> np.ndarray:
    """Return the (H, W) category ids of an NYU40 label image; 0 is every other pixel."""
    ids = {name: index for index, names in enumerate(CLASSES.values(), 1) for name in names.split()}
    return np.array([0, *(ids.get(name, 0) for name in NYU40)], np.uint8)[np.asarray(Image.open(path))]


def write_frames(source: Path, names: list[str], directory: Path) -> None:
    """Copy the colour and depth images `names`, and write the camera as ROS does."""
    for layer, suffix in (("rgb", ".jpg"), ("depth", ".png")):
        (directory / layer).mkdir(parents=True, exist_ok=True)
        for name in names:
            shutil.copy(source / layer / f"{name}{suffix}", directory / layer)
    camera = read_spec(source, True).camera
    matrix = [camera.fx, 0, camera.cx, 0, camera.fy, camera.cy, 0, 0, 1]
    calibration = {
        "image_width": camera.width,
        "image_height": camera.height,
        "camera_matrix": {"rows": 3, "cols": 3, "data": matrix},
        "distortion_model": "plumb_bob",
        "distortion_coefficients": {"rows": 1, "cols": 5, "data": [0] * 5},
    }
    (directory / "camera_info.yaml").write_text(yaml.safe_dump(calibration))
    (directory / "dataset.yaml").write_text("camera: camera_info.yaml\ndepth: {metres_per_unit: 0.001}\n")


def write_coco(source: Path, names: list[str], camera: Intrinsics, path: Path) -> None:
    """Write one annotation for each connected region of each class."""
    images, annotations = [], list[dict[str, Any]]()
    for image_id, name in enumerate(names, 1):
        images.append(
            {"id": image_id, "file_name": f"{name}.jpg", "width": camera.width, "height": camera.height}
        )
        label = read_coarse_label(source / "label" / f"{name}.png")
        for category_id in range(1, len(CLASSES) + 1):
            regions, region_count = ndimage.label(label == category_id)
            for region_id in range(1, region_count + 1):
                rle = coco_mask.encode(np.asfortranarray(regions == region_id, np.uint8))
                ids = {"id": len(annotations) + 1, "image_id": image_id, "category_id": category_id}
                annotations.append(ids | {"segmentation": rle | {"counts": rle["counts"].decode()}})
    categories = [{"id": index, "name": name} for index, name in enumerate(CLASSES, 1)]
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))


def score_graph(model: Path, test: Path, names: list[str], predictions: Path) -> None:
    session, confusion_matrix, agreements = create_session(model.read_bytes()), 0, []
    for name in names:
        rgb = np.asarray(Image.open(test / "rgb" / f"{name}.jpg"))
        depth_m = np.asarray(Image.open(test / "depth" / f"{name}.png"), np.float32) / 1000
        [[label]] = session.run(None, {"rgb": rgb[None], "depth_m": depth_m[None]})
        agreements.append(np.mean(label == np.asarray(Image.open(predictions / "label" / f"{name}.png"))))
        true_label = read_coarse_label(test / "label" / f"{name}.png")
        confusion_matrix += compute_confusion_matrix(true_label + 1, label + 1, len(CLASSES) + 1)
    metrics = compute_segmentation_metrics(np.asarray(confusion_matrix), ["background", *CLASSES])
    print_table(["Class", "IoU"], [[name, f"{iou:.1%}"] for name, iou in metrics["class_iou"].items()])
    print(f"Mean IoU {metrics['mean_iou']:.1%}; {np.mean(agreements):.2%} of the pixels equal predict's.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("train", "test", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    arguments = parser.parse_args()
    train, test, overrides = arguments.train, arguments.test, arguments.overrides
    frames, new_frames, model, predictions = (
        arguments.out / name for name in ("my_frames", "new_frames", "my_model", "predicted")
    )
    train_names, test_names = (
        sorted(path.stem for path in (split / "rgb").iterdir()) for split in (train, test)
    )
    names = np.random.default_rng(0).permutation(train_names)[: LABELLED_COUNT + UNLABELLED_COUNT].tolist()
    test_names = list(sample_evenly(test_names, TEST_COUNT))
    write_frames(train, names, frames)
    write_frames(test, test_names, new_frames)
    write_coco(train, names[:LABELLED_COUNT], read_spec(train, True).camera, frames / "coco.json")
    examples = "examples=folder", f"examples.path={frames}", "examples.annotations=coco.json", *overrides
    commands = [
        ("inspect", *examples, f"out={model}"),
        ("learn", *examples, f"scenes.labels={model / 'inspect' / 'labels.csv'}", f"out={model}"),
        ("export", f"out={model}"),
        ("predict", f"predict.model={model}", f"predict.path={new_frames}", f"out={predictions}"),
    ]
    print_table(
        ["Command", "Seconds"], [[command[0], f"{run_command(*command)[0]:.0f}"] for command in commands]
    )
    score_graph(model / "export" / "model.onnx", test, test_names, predictions)


if __name__ == "__main__":
    main()
