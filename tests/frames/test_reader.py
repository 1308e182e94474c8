import numpy as np
import pytest
from PIL import Image

from tests.synthetic_scenes import CAMERA, write_example_frames
from viewsel.errors import UserError
from viewsel.frames.reader import read_frame
from viewsel.prior.examples import ExampleFolder


@pytest.fixture
def directory(tmp_path):
    return write_example_frames(tmp_path / "mes données", frame_count=2)


def read_frames(directory, **overrides):
    spec, frames = ExampleFolder(directory, **overrides).open_frames()
    return [read_frame(stored_frame, spec) for stored_frame in frames]


def rewrite_image(file, transform):
    Image.fromarray(transform(np.asarray(Image.open(file)))).save(file)


def test_hidden_files_and_windows_encodings_do_not_change_frames(directory):
    expected = read_frames(directory)
    for junk_file in ("label/.DS_Store", "label/._0.png", "depth/Thumbs.db"):
        (directory / junk_file).write_bytes(b"junk")
    palette = Image.open(directory / "label/0.png").convert("P")
    palette.putpalette(np.random.default_rng(0).bytes(768))
    palette.save(directory / "label/0.png")
    (directory / "depth/1.png").rename(directory / "depth/1.PNG")
    spec = directory / "dataset.yaml"
    spec.write_bytes(spec.read_text().replace("0.001", "1e-3").replace("\n", "\r\n").encode("utf-16"))
    for actual, frame in zip(read_frames(directory), expected, strict=True):
        np.testing.assert_array_equal(actual.label, frame.label)
        np.testing.assert_array_equal(actual.depth_m, frame.depth_m)


def test_ray_lengths_are_converted_to_z_and_holes_stay_zero(directory):
    expected = read_frames(directory)[0].depth_m.copy()
    expected[:10] = 0
    lengths = expected * np.linalg.norm(CAMERA.compute_ray_directions(), axis=-1)
    Image.fromarray(np.rint(lengths * 5000).astype(np.uint16)).save(directory / "depth/0.png")
    actual = read_frames(directory, depth={"kind": "ray", "metres_per_unit": 0.0002})[0].depth_m
    np.testing.assert_allclose(actual, expected, atol=2e-4)
    assert not actual[:10].any()


def test_custom_unlabelled_value(directory):
    rewrite_image(directory / "label/0.png", lambda label: np.where(label == 2, 255, label).astype(np.uint8))
    assert set(np.unique(read_frames(directory, unlabelled=255)[0].label)) >= {0, 1}
    with pytest.raises(UserError, match=r"0\.png has the label 255.*examples\.unlabelled"):
        read_frames(directory)


@pytest.mark.parametrize(
    ("camera", "message"),
    [
        ({"cx": 162, "cy": 124}, "outside the image"),
        ({"fx": 0.8, "fy": 1.1, "cx": 0.5, "cy": 0.5}, "field of view"),
    ],
)
def test_intrinsics_for_another_size_are_rejected(directory, camera, message):
    with pytest.raises(UserError, match=message):
        read_frames(directory, camera=camera)


def test_overrides_replace_a_missing_dataset_yaml(directory):
    (directory / "dataset.yaml").unlink()
    overrides = {"camera": vars(CAMERA), "depth": {"kind": "z", "metres_per_unit": 0.001}, "classes": "nyu40"}
    assert len(read_frames(directory, **overrides)) == 2
    with pytest.raises(UserError, match=r"depth\.metres_per_unit is missing"):
        read_frames(directory, **overrides | {"depth": {"kind": "z"}})


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda root: (root / "depth/1.png").unlink(), r"1\.png has no depth"),
        (
            lambda root: rewrite_image(root / "depth/1.png", lambda depth: (depth // 40).astype(np.uint8)),
            "8-bit",
        ),
        (
            lambda root: rewrite_image(root / "depth/1.png", lambda depth: depth[:, ::2]),
            "is 80x120 as displayed, which is not the aspect ratio of the 160x120 camera",
        ),
        (
            lambda root: rewrite_image(
                root / "label/1.png", lambda label: np.dstack([label, label, label + 1])
            ),
            "RGB image",
        ),
        (
            lambda root: (root / "label/1.png").write_bytes((root / "label/1.png").read_bytes()[:90]),
            "cannot be read",
        ),
        (lambda root: (root / "dataset.yaml").write_text("camera: [1"), "not valid YAML"),
        (
            lambda root: (root / "dataset.yaml").write_text(
                (root / "dataset.yaml").read_text() + "unlabeled: 255"
            ),
            "unlabeled",
        ),
        (lambda root: (root / "dataset.yaml").write_text("viewsel_dataset: 2"), "newer viewsel"),
    ],
)
def test_invalid_dataset_raises_a_specific_error(directory, corrupt, message):
    corrupt(directory)
    with pytest.raises(UserError, match=message):
        read_frames(directory)
