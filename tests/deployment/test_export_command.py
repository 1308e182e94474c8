"""`viewsel export` of models, checked in onnxruntime against `viewsel predict` and `load_orienter`."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from PIL import Image

import viewsel
from tests.segmentation.datasets import write_labelled_dataset
from tests.segmentation.test_predict_command import CLASSES, COLOUR_SPEC, SPEC, run_predict, save_model
from viewsel.deployment.segmenter import build_segmenter_model
from viewsel.deployment.verification import create_session, predict_labels
from viewsel.errors import UserError
from viewsel.export.directory import ExportDirectory
from viewsel.export.model_files import open_model_exports
from viewsel.frames.distortion import Distortion
from viewsel.segmentation.patch_network import PatchNetwork
from viewsel.segmentation.predictor import Segmenter
from viewsel.segmentation.settings import ModelConfig

FIXTURES = Path(__file__).parents[1] / "fixtures/format_1"


def export_model(out, *overrides):
    return viewsel.export_views(viewsel.configure(f"out={out}", *overrides).job)


def read_images(directory):
    return np.array([np.asarray(Image.open(path)) for path in sorted(directory.glob("[!.]*"))])


@pytest.fixture
def frames(tmp_path):
    return write_labelled_dataset(tmp_path / "frames")


@pytest.mark.slow
def test_learned_model_agrees_with_predict_in_any_batch_and_colour_size(frames, tmp_path):
    torch.manual_seed(0)
    network = PatchNetwork(ModelConfig("rgbd", 96, None, "test_vit", "patch", False), CLASSES)
    torch.nn.init.zeros_(network.head.classifier.bias)
    Segmenter(network, spec=SPEC).save(tmp_path / "model.safetensors")
    for path in (frames / "rgb").iterdir():
        Image.open(path).resize((2 * SPEC.camera.width, 2 * SPEC.camera.height)).save(path)
    result = export_model(tmp_path)
    assert result.written == {"onnx": tmp_path / "export/model.onnx"} and not result.notes
    data = result.written["onnx"].read_bytes()
    onnx.checker.check_model(data, full_check=True)
    assert b"site-packages" not in data and b"patch_network" not in data
    session, rgb = create_session(data, 1), read_images(frames / "rgb")
    depth_m = read_images(frames / "depth") * np.float32(0.001)
    labels = predict_labels(session, rgb, depth_m)
    run_predict(tmp_path, frames, tmp_path / "predicted")
    expected = read_images(tmp_path / "predicted/label")
    assert len(np.unique(expected)) > 1 and np.mean(labels == expected) > 0.995
    np.testing.assert_array_equal(predict_labels(session, rgb[1:2], depth_m[1:2]), labels[1:2])
    metadata = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
    assert (metadata["classes"], metadata["label_values"]) == (list(CLASSES), [0, 7, 300])
    assert metadata["camera"]["fx"] == SPEC.camera.fx


@pytest.mark.slow
def test_labels_of_a_distorted_camera_are_aligned_with_its_raw_images(frames, tmp_path):
    spec = replace(COLOUR_SPEC, distortion=Distortion("brown_conrady", (-0.25, 0.05, 0, 0)))
    segmenter = viewsel.load_segmenter(save_model(tmp_path / "model.safetensors", "rgbd", spec))
    (frames / "dataset.yaml").write_text("check_geometry: false")  # the model gives the camera and its lens
    rgb, depth_m = read_images(frames / "rgb"), read_images(frames / "depth") * np.float32(0.001)
    session = create_session(export_model(tmp_path, "export.formats=[onnx]").written["onnx"].read_bytes(), 1)
    run_predict(tmp_path, frames, tmp_path / "predicted")
    expected = read_images(tmp_path / "predicted/label")
    assert np.mean(predict_labels(session, rgb, depth_m) == expected) > 0.999
    assert "brown_conrady" in (tmp_path / "predicted/dataset.yaml").read_text()
    default, pinhole = (
        segmenter.label_values[segmenter.predict(depth_m[0], rgb[0], spec.camera, **options)]
        for options in ({}, {"distortion": None})
    )
    assert np.mean(default == expected[0]) > 0.999 > 0.99 > np.mean(pinhole == expected[0])


@pytest.mark.slow
def test_stored_models_export_beside_each_other(frames, tmp_path):
    out = shutil.copytree(FIXTURES / "segmenter", tmp_path / "model")
    shutil.copy(FIXTURES / "orienter/orienter.safetensors", out)
    with pytest.raises(UserError, match=r"does not record the camera.*examples=folder"):
        export_model(out)
    export_model(out, "examples=folder", f"examples.path={frames}")
    session = create_session((out / "export/model.onnx").read_bytes(), 1)
    assert [spec.name for spec in session.get_inputs()] == ["depth_m"]
    session = create_session((out / "export/orienter.onnx").read_bytes(), 1)
    rgb, boxes = (
        read_images(frames / "rgb")[0],
        np.float32([(3.5, 2, 40, 30.2), (20, -4, 60, 44), (5, 5, 5, 9)]),
    )
    outputs = np.transpose(session.run(None, {"rgb": rgb, "boxes": boxes}))
    expected = [
        list(vars(item).values()) for item in viewsel.load_orienter(out).predict_boxes(rgb, boxes[:2])
    ]
    np.testing.assert_allclose(outputs, [*expected, [np.nan] * 3], atol=0.01)
    assert session.run(None, {"rgb": rgb, "boxes": boxes[:0]})[0].shape == (0,)


def test_new_model_removes_the_export_unless_the_user_edited_it(tmp_path, capsys):
    model_path, path = tmp_path / "model.safetensors", tmp_path / "export/model.onnx"
    save_model(model_path, "rgb")
    open_model_exports(tmp_path).write_file(path.name, b"graph")
    save_model(tmp_path / "copy.safetensors", "rgb", seed=1)
    assert path.exists()
    save_model(model_path, "rgb", seed=1)
    assert not path.exists()
    open_model_exports(tmp_path).write_file(path.name, b"graph")
    path.write_bytes(b"edited")
    save_model(model_path, "rgb", seed=2)
    assert "holds an earlier model" in "".join(capsys.readouterr())
    with pytest.raises(UserError, match="would be replaced"):
        export_model(tmp_path)
    assert path.read_bytes() == b"edited"


def test_exports_of_a_run_and_of_a_model_do_not_remove_each_other(tmp_path):
    save_model(tmp_path / "model.safetensors", "rgb")
    open_model_exports(tmp_path).write_file("model.onnx", b"graph")
    run_exports = ExportDirectory(tmp_path / "export", "0" * 32)
    run_exports.write_file("scenes.json", b"{}")
    assert run_exports.remove_stale_files() == 0
    save_model(tmp_path / "model.safetensors", "rgb", seed=1)
    assert [path.name for path in (tmp_path / "export").glob("[!.]*")] == ["scenes.json"]


@pytest.mark.slow
def test_graph_that_disagrees_with_the_model_is_not_written(tmp_path, monkeypatch):
    other = viewsel.load_segmenter(save_model(tmp_path / "other", "rgb", seed=1))
    monkeypatch.setattr(
        "viewsel.stages.onnx_models.build_segmenter_model",
        lambda _, *lens: build_segmenter_model(other, *lens),
    )
    save_model(tmp_path / "model.safetensors", "rgb")
    with pytest.raises(UserError, match="agrees with it on only"):
        export_model(tmp_path)
    assert not (tmp_path / "export").exists()


@pytest.mark.slow
def test_format_that_the_directory_cannot_give_is_rejected(tmp_path):
    with pytest.raises(UserError, match="holds no model"):
        export_model(tmp_path / "missing", "export.formats=onnx")
    save_model(tmp_path / "model.safetensors", "rgb")
    with pytest.raises(UserError, match=r"coco cannot be exported.*a model and no views"):
        export_model(tmp_path, "export.formats=[onnx,coco]")
    assert [path.name for path in tmp_path.iterdir()] == ["model.safetensors"]
