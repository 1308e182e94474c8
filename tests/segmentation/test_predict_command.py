"""`viewsel predict`, with untrained networks. The sets are too small to start Ray."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from PIL import Image, PngImagePlugin

import viewsel
from tests.synthetic_scenes import CAMERA, write_example_frames
from viewsel.errors import UserError
from viewsel.frames.label_ids import build_label_values
from viewsel.frames.listing import list_frames
from viewsel.frames.reader import read_frame
from viewsel.frames.spec import DatasetSpec, DepthSpec
from viewsel.prior.examples import ExampleFolder
from viewsel.segmentation.networks import SegmentationNetwork
from viewsel.segmentation.predict_settings import Predict
from viewsel.segmentation.predictor import Segmenter
from viewsel.segmentation.settings import Train

CLASSES = ("wall", "floor", "cable")
SPEC = DatasetSpec(CAMERA, CLASSES, DepthSpec("z", 0.001), ids={0: 1, 7: 2, 300: 3}, unlabelled=255)
COLOUR_SPEC = replace(SPEC, ids=None, unlabelled=0, colours={0: 0, 0xFF0000: 1, 0x00FF00: 2, 0x0000FF: 3})


def save_model(path, inputs, spec=SPEC, seed=0):
    torch.manual_seed(seed)
    network = SegmentationNetwork(Train(inputs=inputs, size=32, mirroring=False).model_config, CLASSES)
    for module in network.modules():  # so that the input, and not the biases, determines the labels
        if isinstance(module, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(module.weight)
    Segmenter(network, spec=spec).save(path)
    return path


def save_photo(path, width=CAMERA.width, height=CAMERA.height, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(0).integers(0, 256, (4, 4, 3), np.uint8)
    Image.fromarray(pixels).resize((width, height)).save(path, **options)


def run_predict(model, path, out, overlays=False):
    return viewsel.predict(viewsel.Job(predict=Predict(model, path, overlays), out=out))


def read_files(directory):
    return {path: (path.stat().st_ino, path.read_bytes()) for path in directory.rglob("[!.]*.*")}


@pytest.fixture(scope="module")
def colour_model(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("model") / "model.safetensors", "rgb")


@pytest.mark.parametrize("spec", [SPEC, COLOUR_SPEC, None])
def test_labels_have_the_values_of_the_training_files(tmp_path, spec):
    frames, model = (
        write_example_frames(tmp_path / "frames", 1),
        save_model(tmp_path / "model", "depth", spec),
    )
    paths = run_predict(model, frames, tmp_path / "out")
    frame_spec, [frame] = ExampleFolder(frames).open_frames()
    expected = viewsel.load_segmenter(model).predict(read_frame(frame, frame_spec).depth_m, camera=CAMERA)
    assert len(np.unique(expected)) > 1
    values = [0, 1, 2, 3] if not spec else [255, 0, 7, 300] if spec.ids else [[0] * 3, *255 * np.eye(3)]
    np.testing.assert_array_equal(Image.open(paths["0"]), np.array(values)[expected])
    out_spec, [predicted] = ExampleFolder(tmp_path / "out").open_frames()
    np.testing.assert_array_equal(read_frame(predicted, out_spec).label, expected)
    # An overlay that is drawn from the stored label equals one that is drawn from the model's output.
    for name in ("out", "new"):
        run_predict(model, frames, tmp_path / name, overlays=True)
    assert (tmp_path / "out/overlay/0.jpg").read_bytes() == (tmp_path / "new/overlay/0.jpg").read_bytes()


def test_classes_that_the_training_files_lack_get_unused_values():
    assert build_label_values(SPEC, ["cable", "sofa", "wall"]).tolist() == [255, 300, 301, 0]
    colours = build_label_values(COLOUR_SPEC, [*CLASSES, "sofa"])
    assert len(np.unique(colours, axis=0)) == 5


def test_photos_may_have_any_size_name_and_orientation(tmp_path, colour_model):
    exif = Image.Exif()
    exif[0x0112] = 6
    save_photo(tmp_path / "wine label é.v2.jpg", 90, 50, exif=exif)
    save_photo(tmp_path / "hall/door.png", 33, 71)
    save_photo(tmp_path / "face_mask.png", 8, 8)
    for _ in range(2):  # the first run's output is not an input of the second
        paths = run_predict(colour_model.parent, tmp_path, tmp_path / "out", overlays=True)
    sizes = {name: Image.open(path).size for name, path in paths.items()}
    assert sizes == {"face_mask": (8, 8), "hall/door": (33, 71), "wine label é.v2": (50, 90)}
    assert Image.open(tmp_path / "out/overlay/hall/door.jpg").size == (33, 71)
    assert "camera" not in yaml.safe_load((tmp_path / "out/dataset.yaml").read_text())
    assert list(run_predict(colour_model, tmp_path / "hall/door.png", tmp_path / "one")) == ["door"]


def test_the_training_camera_and_depth_unit_are_the_defaults(tmp_path):
    frames = write_example_frames(tmp_path / "frames", 1)
    (frames / "dataset.yaml").unlink()
    save_photo(frames / "rgb/0.jpg", 3 * CAMERA.width, 3 * CAMERA.height)
    model = save_model(
        tmp_path / "model", "rgbd", replace(SPEC, camera=CAMERA.scale_to_size(2 * CAMERA.width))
    )
    run_predict(model, frames, tmp_path / "out")
    spec, [predicted] = ExampleFolder(tmp_path / "out").open_frames()
    assert vars(spec.camera) == pytest.approx(vars(CAMERA.scale_to_size(3 * CAMERA.width)))
    assert read_frame(predicted, spec).label.all()
    depth = np.array(Image.open(frames / "depth/0.png"))
    for pixels, message in ((depth // 100, "correct the unit"), (depth.T, "not the aspect ratio")):
        Image.fromarray(pixels).save(frames / "depth/0.png")
        with pytest.raises(UserError, match=message):
            run_predict(model, frames, tmp_path / "out")
    with pytest.raises(UserError, match="has no depth image"):
        run_predict(model, frames / "rgb", tmp_path / "out")


def test_a_rerun_replaces_only_outdated_unedited_files(tmp_path, colour_model):
    photos, out = tmp_path / "photos", tmp_path / "out"
    for name in "abc":
        save_photo(photos / f"{name}.jpg")
    paths = run_predict(colour_model, photos, out, overlays=True)
    written = read_files(out / "label") | read_files(out / "overlay")
    run_predict(colour_model, photos, out, overlays=True)
    assert read_files(out / "label") | read_files(out / "overlay") == written
    for name, keeps_marker in (("a", True), ("b", False)):
        with Image.open(paths[name]) as image:
            pixels, metadata = np.array(image), PngImagePlugin.PngInfo()
            metadata.add_text("viewsel", image.info["viewsel"])
        pixels[0, 0] = 255
        Image.fromarray(pixels).save(paths[name], pnginfo=metadata if keeps_marker else None)
    with (out / "dataset.yaml").open("a") as file:
        file.write("credit: mine\n")
    edited = read_files(out)
    run_predict(save_model(tmp_path / "other", "rgb", seed=1), photos, out)
    files = read_files(out)
    assert {path for path in edited if files.get(path) != edited[path]} == {paths["c"], out / "overlay/c.jpg"}


@pytest.mark.parametrize(
    ("path", "out"),
    [("frames", "frames"), ("frames", "frames/label"), ("frames/rgb", "frames"), ("a.jpg", "frames")],
)
def test_predictions_are_not_mixed_with_a_dataset(tmp_path, colour_model, path, out):
    for name in ("a.jpg", "frames/rgb/0.jpg", "frames/rgb/1.jpg", "frames/label/0.png"):
        save_photo(tmp_path / name)
    entries = set(tmp_path.rglob("*"))
    with pytest.raises(UserError, match="set out= to a new directory"):
        run_predict(colour_model, tmp_path / path, tmp_path / out)
    assert set(tmp_path.rglob("*")) == entries
    run_predict(colour_model, tmp_path / "frames", tmp_path / "frames/predicted")
    assert [frame.name for frame in list_frames(tmp_path / "frames")] == ["0"]


def test_an_unreadable_photo_does_not_stop_the_others(tmp_path, colour_model):
    save_photo(tmp_path / "b.jpg")
    (tmp_path / "a.jpg").write_text("truncated")
    with pytest.raises(UserError, match=r"1 of 2 frames failed.*a\.jpg cannot be read"):
        run_predict(colour_model, tmp_path, tmp_path / "out")
    assert (tmp_path / "out/label/b.png").is_file()


def test_a_model_without_a_spec_needs_a_camera_for_depth(tmp_path):
    (write_example_frames(tmp_path, 1) / "dataset.yaml").unlink()
    with pytest.raises(UserError, match="give camera and depth in"):
        run_predict(Path(__file__).parents[1] / "fixtures/format_1/segmenter", tmp_path, tmp_path / "out")
