"""Exported annotations, read back by the frame reader."""

import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import viewsel
from tests.export.runs import CAMERA, add_colour_images, read_pixels
from tests.export.test_predictions import COCO_FILE, CVAT_FILE, run_predict
from tests.segmentation.test_predict_command import SPEC, save_model, save_photo
from viewsel.classes import NYU40, STRUCTURE_CLASSES
from viewsel.frames.label_ids import get_label_ids
from viewsel.prior.examples import ExampleFolder
from viewsel.segmentation.predict_settings import Predict


def read_class_names(directory, **settings):
    """Return the (H, W) class names of each frame, by frame name."""
    dataset = viewsel.FrameDataset(directory, unannotated="unlabelled", **settings)
    return {sample["name"]: np.array(dataset.classes)[sample["mask"]] for sample in dataset}


@pytest.mark.usefixtures("mixed_run")  # which connects `workers`
def test_predictions_encoded_on_workers_read_back_with_the_ids_of_the_training_files(tmp_path, workers):
    spec = replace(SPEC, ids={5: 1, 7: 2, 300: 3})
    frames, out, camera = tmp_path / "frames", tmp_path / "out", vars(SPEC.camera)
    for name in ("hall/rgb/0.jpg", "kitchen/rgb/0.jpg"):
        save_photo(frames / name, quality=len(name))
    paths = run_predict(model := save_model(tmp_path / "model", "rgb", spec), frames, out, formats=())
    settings = Predict(model, frames, formats=("coco", "cvat"), min_region_fraction=0)
    viewsel.predict(viewsel.Job(predict=settings, out=out), workers)
    zipfile.ZipFile(out / CVAT_FILE).extractall(tmp_path / "cvat")
    for annotations in (out / COCO_FILE, tmp_path / "cvat/labelmap.txt"):
        actual = read_class_names(frames, camera=camera, annotations=str(annotations))
        assert actual.keys() == paths.keys()
        for name, path in paths.items():
            expected = np.vectorize({5: "wall", 7: "floor", 300: "cable"}.get)(Image.open(path))
            assert len(np.unique(expected)) > 1 and (actual[name] == expected).all()
    read_spec, _ = ExampleFolder(frames, camera, annotations=str(out / COCO_FILE)).open_frames()
    assert get_label_ids(read_spec)[1:] == (5, 7, 300)


@pytest.mark.parametrize("format_name", ["coco", "yolo"])
def test_the_objects_of_a_run_read_back(configure_copy, tmp_path, format_name):
    add_colour_images(job := configure_copy(f"export.formats={format_name}"))
    directory = shutil.copytree(viewsel.export_views(job).written[format_name], tmp_path / "moved")
    if format_name == "coco":
        shutil.copytree(job.out / "dataset/rgb", directory / "rgb")
    annotations = "instances.json" if format_name == "coco" else "data.yaml"
    actual = read_class_names(directory, camera=vars(CAMERA), annotations=annotations, keep_empty=True)
    names = np.array(["unlabelled", *("unlabelled" if name in STRUCTURE_CLASSES else name for name in NYU40)])
    assert len(actual) == len(viewsel.load_views(job.out).rows)
    for name, class_names in actual.items():
        np.testing.assert_array_equal(class_names, names[read_pixels(job, "label", name.rpartition("/")[2])])
