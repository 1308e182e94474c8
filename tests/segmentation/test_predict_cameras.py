"""`viewsel predict` on frames with a camera file, lens distortion, annotations and several sizes."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from tests.frames.annotation_files import build_coco, write_file
from tests.segmentation.test_predict_command import SPEC, run_predict, save_model, save_photo
from tests.synthetic_scenes import CAMERA, write_example_frames
from viewsel.frames.directory import open_frame_directory
from viewsel.frames.distortion import Distortion, compute_distortion_map
from viewsel.frames.reader import read_frame
from viewsel.segmentation.predictor import load_segmenter

LENS = Distortion("brown_conrady", (-0.25, 0.05, 0, 0, 0))


@pytest.mark.slow
@pytest.mark.parametrize("inputs", ["rgb", "rgbd"])
def test_distortion_is_removed_once_and_labels_align_with_raw_frames(tmp_path, inputs):
    frames = write_example_frames(tmp_path / "frames", 1)
    shutil.rmtree(frames / "label")
    save_photo(frames / "images/0.png")
    depth = np.asarray(Image.open(frames / "depth/0.png"))
    write_file(frames / "depth/0.png", depth[::2, ::2])
    write_file(frames / "coco.json", build_coco({"0.png": [(3, [[0, 0, 9, 0, 9, 9]])]}))
    calibration = vars(CAMERA.scale_to_size(640)) | {"model": "Brown Conrady", "coeffs": LENS.coefficients}
    write_file(frames / "lens.json", calibration)
    write_file(
        frames / "dataset.yaml", "camera: lens.json\ndepth: {metres_per_unit: 0.001}\ncheck_geometry: false"
    )
    pinhole_spec = replace(SPEC, check_geometry=False)
    model = save_model(tmp_path / "pinhole.safetensors", inputs, pinhole_spec)
    segmenter, (spec, [frame]) = load_segmenter(model), open_frame_directory(frames)
    undistorted = segmenter.predict(
        read_frame(frame, spec).depth_m, frame.read_pixels("rgb", spec), spec.camera
    )
    sources = np.rint(compute_distortion_map(spec.camera, spec.distortion)).astype(int)
    expected = segmenter.label_values[undistorted[sources[..., 1], sources[..., 0]]]

    def measure_agreement(model, out):
        return np.mean(np.asarray(Image.open(run_predict(model, frames, tmp_path / out)["0"])) == expected)

    assert measure_agreement(model, "from_file") > 0.995
    assert open_frame_directory(tmp_path / "from_file")[0].distortion == spec.distortion
    (frames / "dataset.yaml").unlink()
    lens_model = save_model(
        tmp_path / "lens.safetensors",
        inputs,
        replace(pinhole_spec, camera=spec.camera, distortion=spec.distortion),
    )
    assert measure_agreement(lens_model, "from_model") > 0.995
    write_file(frames / "dataset.yaml", "camera: {fov_deg: 60}\ncheck_geometry: false")
    assert measure_agreement(lens_model, "from_model") < 0.995
