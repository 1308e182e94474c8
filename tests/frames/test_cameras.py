"""Camera files, lens distortion, fields of view, and layers of different sizes."""

import json
from dataclasses import replace

import numpy as np
import pytest
import yaml
from scipy.ndimage import binary_erosion, map_coordinates

import viewsel
from tests.frames.annotation_files import write_file, write_photos
from tests.frames.views import render_plane
from viewsel.camera import Intrinsics
from viewsel.errors import UserError
from viewsel.frames.camera_files import Calibration, read_camera_file
from viewsel.frames.directory import open_frame_directory
from viewsel.frames.distortion import (
    Distortion,
    compute_distortion_map,
    compute_undistortion_map,
    fit_pinhole_camera,
)
from viewsel.frames.reader import read_frame
from viewsel.frames.resampling import distort_label, resample_label
from viewsel.prior.examples import has_frames, load_frameless_prior
from viewsel.prior.fit import PriorAccumulator
from viewsel.prior.store import load_prior, save_prior
from viewsel.runs.stored_settings import load_settings, restore_settings
from viewsel.segmentation.prediction_inputs import open_input_frames
from viewsel.serialization import serialize_settings

CAMERA = Intrinsics(160, 120, 130, 131, 81, 58)
K, P = [130, 0, 81, 0, 131, 58, 0, 0, 1], [120, 0, 80, 0, 0, 121, 59, 0, 0, 0, 1, 0]
D = [-0.2, 0.05, 0.002, -0.003, 0.01]
LENS = Distortion("brown_conrady", tuple(D))
CALIBRATION = {
    "image_width": 160,
    "image_height": 120,
    "camera_matrix": {"rows": 3, "cols": 3, "data": K},
    "distortion_model": "plumb_bob",
    "distortion_coefficients": {"rows": 1, "cols": 5, "data": D},
    "projection_matrix": {"rows": 3, "cols": 4, "data": P},
}
MESSAGE = {"header": {"frame_id": "camera"}, "height": 120, "width": 160, "distortion_model": "plumb_bob"}
REALSENSE = {"width": 160, "height": 120, "fx": 130, "fy": 131, "ppx": 81, "ppy": 58, "coeffs": D}
OPENCV = f"""%YAML:1.0
---
image_width: 160
image_height: 120
camera_matrix: !!opencv-matrix
   rows: 3
   data: [ 1.3e+02, 0., 81., 0., 131., 58., 0., 0., 1. ]
distortion_coefficients: !!opencv-matrix
   data: {D}
"""


@pytest.mark.parametrize(
    ("name", "text", "distortion"),
    [
        ("a.yaml", yaml.safe_dump(CALIBRATION), LENS),
        ("a.yaml", (yaml.safe_dump(MESSAGE | {"K": K, "D": D, "binning_x": 0}) + "---\n") * 2, LENS),
        ("a.txt", yaml.safe_dump(MESSAGE | {"k": K, "d": [], "roi": {"width": 0}}) + "---\n", None),
        ("a.yml", OPENCV, LENS),
        ("a.json", json.dumps(REALSENSE | {"model": "Brown Conrady"}), LENS),
        ("a.json", json.dumps({"color": REALSENSE | {"model": 4}, "depth": {"fx": 1}}), LENS),
        (
            "a.json",
            json.dumps(REALSENSE | {"model": "distortion.inverse_brown_conrady"}),
            replace(LENS, model="modified_brown_conrady"),
        ),
        (
            "a.json",
            json.dumps(REALSENSE | {"model": "Kannala Brandt4", "coeffs": [0] * 5}),
            Distortion("equidistant", (0, 0, 0, 0)),
        ),
        ("a.json", '{"width": 160, "height": 120, "intrinsic_matrix": [130,0,0,0,131,0,81,58,1]}', None),
    ],
)
def test_camera_files(tmp_path, name, text, distortion):
    assert read_camera_file(write_file(tmp_path / name, text)) == Calibration(CAMERA, distortion)


def test_rectified_images_roi_and_binning(tmp_path):
    file = write_file(tmp_path / "a.yaml", CALIBRATION)
    assert read_camera_file(file, is_rectified=True) == Calibration(
        Intrinsics(160, 120, 120, 121, 80, 59), None
    )
    roi = {"x_offset": 20, "y_offset": 10, "width": 120, "height": 100}
    write_file(file, MESSAGE | {"K": K, "D": D, "roi": roi, "binning_x": 2, "binning_y": 2})
    assert read_camera_file(file) == Calibration(Intrinsics(60, 50, 65, 65.5, 30.25, 23.75), LENS)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (REALSENSE | {"model": "F-Theta"}, "model F-Theta .* cannot remove"),
        (MESSAGE | {"K": K, "D": [0] * 11 + [0.1]}, "12 coefficients"),
        (MESSAGE | {"K": K, "D": [], "distortion_model": "double_sphere"}, "double_sphere"),
        (MESSAGE | {"K": K, "k1": 0.1}, "k1 is not read"),
        (MESSAGE | {"K": [0] * 9}, "not calibrated"),
        (MESSAGE | {"K": [130, 0, 0, 0, 131, 0, 81, 58, 1]}, "expected the matrix"),
        ({"rectified.0.fx": "957"}, "depth imagers"),
        ({"K": K}, "'image_width' is missing"),
        ([1], "expected a mapping"),
    ],
)
def test_unusable_camera_files_are_refused_by_name(tmp_path, values, message):
    with pytest.raises(UserError, match=f"a.json.*{message}"):
        read_camera_file(write_file(tmp_path / "a.json", values))


@pytest.mark.parametrize(
    ("distortion", "corner"),
    [  # the sources of pixel (0, 0), from OpenCV 5.1 and from librealsense's formula
        (Distortion("brown_conrady", (-0.2, 0.05, 0.002, -0.003, 0.01)), (7.5336, 5.7107)),
        (Distortion("brown_conrady", (0.5, -2.6, 0.001, -0.002, 1.5, 0.4, -2.4, 1.4)), (-1.4613, -0.8610)),
        (Distortion("equidistant", (-0.01, 0.05, -0.04, 0.01)), (11.6986, 8.3768)),
        (Distortion("modified_brown_conrady", (-0.2, 0.05, 0.02, -0.03, 0.01)), (4.3451, 6.2736)),
    ],
)
def test_distortion_maps(distortion, corner):
    sources, inverse = (
        compute(CAMERA, distortion) for compute in (compute_undistortion_map, compute_distortion_map)
    )
    np.testing.assert_allclose(sources[0, 0], corner, atol=1e-3)
    inner = inverse[20:-20, 20:-20]
    for axis, expected in enumerate(np.meshgrid(range(20, 140), range(20, 100))):
        actual = map_coordinates(sources[..., axis], [inner[..., 1], inner[..., 0]], order=1)
        np.testing.assert_allclose(actual, expected, atol=0.01)


@pytest.mark.parametrize("depth_kind", ["z", "ray"])
@pytest.mark.parametrize("distortion", [LENS, None])
def test_layers_of_three_sizes_align_without_distortion(tmp_path, distortion, depth_kind):
    normal = np.array([0.3, 0.5, 1])

    def compute_raw_rays(width):
        lens = distortion or replace(LENS, coefficients=(0, 0, 0, 0))
        camera, lens = fit_pinhole_camera(CAMERA.scale_to_size(width), lens)
        pixels = compute_distortion_map(camera, lens)
        return np.dstack(
            [(pixels - (camera.cx, camera.cy)) / (camera.fx, camera.fy), np.ones(pixels.shape[:2])]
        )

    rays = compute_raw_rays(80)
    depth_m = 2 / (rays @ normal) * (np.linalg.norm(rays, axis=-1) if depth_kind == "ray" else 1)
    write_file(tmp_path / "depth/0.tif", depth_m.astype(np.float32))
    write_file(tmp_path / "label/0.png", (1 + (compute_raw_rays(480)[..., 0] > 0.45)).astype(np.uint8))
    write_file(tmp_path / "rgb/0.png", np.rint(128 + 100 * compute_raw_rays(320)).astype(np.uint8))
    write_file(tmp_path / "lens.yaml", MESSAGE | {"K": K, "D": D if distortion else []})
    depth = {"kind": depth_kind, "metres_per_unit": 1}
    write_file(tmp_path / "dataset.yaml", {"camera": "lens.yaml", "classes": ["a", "b"], "depth": depth})
    spec, [stored] = open_frame_directory(tmp_path)
    assert spec.raw_camera == CAMERA.scale_to_size(320) and bool(spec.distortion) == bool(distortion)
    frame, rays = read_frame(stored, spec), spec.camera.compute_ray_directions()
    expected_m = render_plane(normal, spec.camera)[0]
    is_inner = binary_erosion(frame.label > 0, iterations=6)
    assert is_inner.mean() > 0.7 and np.array_equal(frame.label > 0, frame.depth_m > 0)
    np.testing.assert_allclose(frame.depth_m[is_inner], expected_m[is_inner], rtol=1e-4)
    assert np.mean((frame.label != 1 + (rays[..., 0] > 0.45))[is_inner]) < 0.002
    np.testing.assert_allclose(
        stored.read_pixels("rgb", spec)[is_inner], 128 + 100 * rays[is_inner], atol=1.01
    )
    accumulator = PriorAccumulator(spec, is_inner, max_depth_m=10)
    accumulator.add_frame("0", frame, (1, 0, 0))
    assert accumulator.coverage.to_coverage().hole_rate < 0.005


@pytest.mark.parametrize(
    ("focal_length", "distortion", "is_complete"),
    [
        (97, Distortion("brown_conrady", (-0.28, 0.07, 0.002, -0.003)), True),
        (130, Distortion("brown_conrady", (0.3, 0, 0, 0)), True),
        (130, Distortion("equidistant", (0, 0, 0, 0)), True),
        (110, Distortion("brown_conrady", (-0.28, 0, 0.001, 0)), False),  # folds back within the image
        (50, Distortion("equidistant", (0, 0, 0, 0)), False),  # 183 degrees
    ],
)
def test_undistorted_image_contains_the_raw_image(focal_length, distortion, is_complete):
    raw_camera = replace(CAMERA, fx=focal_length, fy=focal_length)
    camera, distortion = fit_pinhole_camera(raw_camera, distortion)
    assert fit_pinhole_camera(camera, distortion) == (camera, distortion)
    assert camera.fx == camera.fy and np.degrees(2 * np.arctan(80 / camera.fx)) < 120.01
    for coordinates in np.indices((120, 160), np.uint16) + 1:
        undistorted = resample_label(coordinates, camera, distortion)
        restored = distort_label(undistorted, camera, distortion).astype(int)
        assert np.abs(restored - coordinates)[restored > 0].max() <= 2
        assert distort_label(np.ones_like(coordinates), camera, distortion).all() == is_complete
    # No raw pixel appears twice: along a diagonal, the sources move in one direction.
    diagonal = undistorted[np.arange(120), np.arange(120) * 4 // 3].astype(int)
    assert (np.diff(diagonal[diagonal > 0]) >= 0).all()


def test_intrinsics_and_renders_must_have_the_size_of_a_layer(tmp_path):
    write_file(tmp_path / "label/0.png", np.ones((60, 80), np.uint8))
    values = {"camera": vars(CAMERA), "classes": ["a"]}
    with pytest.raises(UserError, match="is 80x60, but the camera is 160x120"):
        open_frame_directory(tmp_path, values)
    write_photos(tmp_path, "rgb/0.jpg", size=(160, 120))
    spec, [frame] = open_frame_directory(tmp_path, values)
    assert read_frame(frame, spec).label.shape == (120, 160)
    with pytest.raises(UserError, match="is 80x60, but the camera is 160x120"):
        read_frame(frame, replace(spec, viewsel_dataset=1))
    write_file(tmp_path / "wide.json", REALSENSE | {"width": 212})
    with pytest.raises(UserError, match=r"wide.json is for 212x120 images"):
        open_frame_directory(tmp_path, values | {"camera": "wide.json"})


def test_photos_need_only_a_field_of_view(tmp_path):
    write_photos(tmp_path, "a.jpg", "b.jpg", size=(80, 60))
    write_photos(tmp_path, "c.jpg", size=(160, 120))
    write_photos(tmp_path, "d.jpg", size=(60, 80))
    values = {"camera": {"fov_deg": 90}, "classes": ["a"]}
    spec, frames = open_frame_directory(tmp_path, values, include_unlabelled=True)
    assert vars(spec.camera) == pytest.approx(vars(Intrinsics(80, 60, 40, 40, 39.5, 29.5)))
    assert frames[2].read_pixels("rgb", spec).shape == (120, 160, 3)
    with pytest.raises(UserError, match=r"d\.jpg is 60x80.*portrait and landscape"):
        frames[3].read_pixels("rgb", spec)
    with pytest.raises(UserError, match=r"fov_deg=1\.2"):
        open_frame_directory(tmp_path, values | {"camera": {"fov_deg": 1.2}}, include_unlabelled=True)


def test_a_camera_and_classes_without_frames(tmp_path, monkeypatch, prior):
    monkeypatch.chdir(tmp_path)
    write_file(tmp_path / "caméra (1).yaml", CALIBRATION)
    job = viewsel.configure(
        "examples.camera=caméra (1).yaml", "examples.classes=[background,floor,cable]"
    ).job
    job = restore_settings(job, {"examples": {"_type_": "nyuv2"}}, ["examples"])
    monkeypatch.chdir(tmp_path.parent)
    examples = load_settings(serialize_settings(job.examples))
    assert examples == job.examples and not has_frames(examples)
    save_prior(load_frameless_prior(examples), tmp_path / "prior.npz")
    adapted = load_prior(tmp_path / "prior.npz")
    assert (adapted.camera, adapted.to_spec().distortion) == fit_pinhole_camera(CAMERA, LENS)
    assert adapted.label_ids == (255, 0, 1, 2)
    np.testing.assert_array_equal(adapted.counts[1], prior.counts[1])
    assert adapted.counts[:2].sum() == prior.counts.sum() and adapted.counts[2].any()
    assert (adapted.shown <= np.minimum.outer(*[adapted.shown.diagonal()] * 2)).all()


def test_a_directory_with_only_a_dataset_yaml_has_no_frames(tmp_path):
    write_file(tmp_path / "dataset.yaml", "camera: {fov_deg: 70, width: 320}\nclasses: nyu13")
    examples = viewsel.configure("examples=folder", f"examples.path={tmp_path}").job.examples
    assert not has_frames(examples) and load_frameless_prior(examples).camera.height == 240
    (tmp_path / "photo.heic").touch()
    assert has_frames(examples)


def test_settings_without_the_newer_keys_are_stored_as_before(tmp_path):
    stored = serialize_settings(
        viewsel.configure("examples=folder", f"examples.path={tmp_path}").job.examples
    )
    assert stored.keys().isdisjoint(["annotations", "unannotated", "keep_empty", "rectified"])
    assert stored["camera"] == dict.fromkeys(vars(CAMERA))


def test_a_field_of_view_replaces_the_stored_camera_file():
    stored = {"examples": {"_type_": "folder", "camera": {"file": "lens.yaml"}, "classes": ["floor"]}}
    job = restore_settings(viewsel.configure("examples.camera.fov_deg=90").job, stored, ["examples"])
    assert job.examples.read_camera_spec().camera.fx == pytest.approx(320)


def test_frames_with_the_calibration_of_rectified_training_frames_are_rectified(tmp_path):
    write_photos(tmp_path, "rgb/a.jpg", size=(160, 120))
    write_file(tmp_path / "camera_info.yaml", CALIBRATION)
    for is_rectified in (True, False):
        values = {"classes": ["a"], "rectified": is_rectified}
        training_spec = open_frame_directory(tmp_path, values, include_unlabelled=True)[0]
        spec = open_input_frames(tmp_path, ["rgb"], training_spec)[0]
        assert (spec.camera, spec.distortion) == (training_spec.camera, training_spec.distortion)


def test_a_cropped_layer_is_not_taken_for_a_resized_one(tmp_path):
    write_file(tmp_path / "label/0.png", np.ones((114, 152), np.uint8))
    write_photos(tmp_path, "rgb/0.jpg", size=(160, 120))
    for camera in (vars(CAMERA), {"fov_deg": 70}):
        with pytest.raises(UserError, match=r"is 152x114, but .* is 160x120, so one may be cropped"):
            open_frame_directory(tmp_path, {"camera": camera, "classes": ["a"]})
