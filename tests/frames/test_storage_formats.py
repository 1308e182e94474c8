"""Every supported storage format of the same frames gives the same prior."""

import shutil
import unicodedata

import h5py
import numpy as np
import pytest
import scipy.io
import yaml
from PIL import Image

import viewsel
from tests.synthetic_scenes import CAMERA, write_example_frames
from viewsel.classes import NYU40
from viewsel.errors import UserError
from viewsel.frames.reader import read_frame
from viewsel.prior.examples import ExampleFolder, NyuMat

COLOURS = np.random.default_rng(0).integers(1, 256, (41, 3)).astype(np.uint8) * (np.arange(41) > 0)[:, None]


@pytest.fixture
def directory(tmp_path):
    directory = write_example_frames(tmp_path / "mes données")
    rewrite_layer(directory, "label", lambda label: label * (np.arange(160) > 9).astype(np.uint8))
    rewrite_layer(directory, "depth", lambda depth: depth * (np.arange(120) > 9)[:, None].astype(np.uint16))
    return directory


def rewrite_layer(directory, layer, transform, suffix=".png"):
    for file in sorted((directory / layer).iterdir()):
        pixels = transform(np.asarray(Image.open(file)))
        file.unlink()
        with file.with_suffix(suffix).open("wb") as target:
            if suffix.lower() == ".npy":
                np.save(target, pixels)
            else:
                (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(target)


def update_spec(directory, **changes):
    file = directory / "dataset.yaml"
    file.write_bytes(
        yaml.safe_dump(yaml.safe_load(file.read_bytes()) | changes, sort_keys=False)
        .replace("\n", "\r\n")
        .encode("utf-8-sig")
    )


def fit_prior(examples, tmp_path):
    return viewsel.fit_prior(viewsel.Job(examples=examples, out=tmp_path / "out"))


def to_palette_image(label):
    image = Image.fromarray(255 - label).convert("P")
    image.putpalette(bytes(215 * 3) + COLOURS[::-1].tobytes())
    return image


def to_metres(depth, hole_value):
    return np.where(depth > 0, depth / 1000, hole_value).astype(np.float32)


COLOUR_CSV = "Name;R;G;B\r\n" + "".join(
    f"{name};{r};{g};{b}\r\n" for name, (r, g, b) in zip(NYU40, COLOURS[1:], strict=True)
)
HEX_COLOURS = {name: f"#{bytes(colour).hex()}" for name, colour in zip(NYU40, COLOURS[1:], strict=True)}
DEPTH_IN_METRES = {"depth": {"kind": "z", "metres_per_unit": 1}}
FORMATS = {
    "16-bit labels": ("label", lambda label: label.astype(np.uint16), ".PNG", {}),
    "grey as RGBA": ("label", lambda label: Image.fromarray(label).convert("RGBA"), ".png", {}),
    "labels as .npy": ("label", lambda label: label.astype(np.float64)[..., None], ".npy", {}),
    "255 for unlabelled": (
        "label",
        lambda label: np.where(label, label, 255).astype(np.uint8),
        ".png",
        {"unlabelled": 255},
    ),
    "0-based ids": (
        "label",
        lambda label: label - 1,
        ".png",
        {"unlabelled": 255, "classes": dict(enumerate(NYU40))},
    ),
    "ids in a table": ("label", lambda label: label * 3, ".tif", {"classes": "ids.csv"}),
    "colours in a table": (
        "label",
        lambda label: COLOURS[label],
        ".png",
        {"colours": "colours.csv", "classes": None},
    ),
    "colours by palette": ("label", to_palette_image, ".png", {"colours": HEX_COLOURS}),
    "65535 for holes": ("depth", lambda depth: np.where(depth, depth, 65535).astype(np.uint16), ".png", {}),
    "NaN": ("depth", lambda depth: to_metres(depth, np.nan), ".NPY", DEPTH_IN_METRES),
    "infinity": ("depth", lambda depth: to_metres(depth, np.inf), ".tiff", DEPTH_IN_METRES),
    "units of 0.2 mm": (
        "depth",
        lambda depth: depth * 5,
        ".png",
        {"depth": {"kind": "z", "metres_per_unit": 0.0002}},
    ),
}


@pytest.mark.parametrize("format_name", FORMATS)
def test_every_format_gives_the_same_prior(directory, tmp_path, format_name):
    expected = fit_prior(ExampleFolder(directory), tmp_path).digest
    layer, transform, suffix, changes = FORMATS[format_name]
    rewrite_layer(directory, layer, transform, suffix)
    update_spec(directory, **changes)
    (directory / "colours.csv").write_bytes(COLOUR_CSV.encode("utf-8-sig"))
    (directory / "ids.csv").write_text(
        "id,name\n0,void\n" + "".join(f"{3 * n},{name}\n" for n, name in enumerate(NYU40, 1))
    )
    assert fit_prior(ExampleFolder(directory), tmp_path).digest == expected


def test_file_stems_match_across_unicode_normalisation_forms(directory):
    for layer, form in (("label", "NFC"), ("depth", "NFD")):
        (directory / layer / "0.png").rename(directory / layer / unicodedata.normalize(form, "café.png"))
    assert len(ExampleFolder(directory).open_frames()[1]) == 3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"colours": {"wall": [1, 2, 3]}}, r"0\.png has the colour #\w{6}.*examples\.colours"),
        ({"colours": {"wall": [1, 2, 300]}}, "not a valid colour"),
        ({"colours": {"wall": "#010203", "bed": [1, 2, 3]}}, "same value"),
        ({"colours": {"wal": "#010203"}}, "not among the classes"),
        ({"colours": "absent.csv"}, "absent.csv"),
        ({"classes": {1: "wall"}}, r"0\.png has the label 2.*examples\.classes"),
        ({"classes": ["void", *NYU40]}, "counts from 1"),
        ({"classes": {0: "wall"}, "unlabelled": 0}, "also the label"),
        ({"unlabelled": 255}, r"0\.png has the label 0.*ids"),
        ({"background": "rest"}, r"examples\.background names 'rest'"),
        ({"classes": ["_background_", *NYU40]}, "is often 0"),
        ({"camera": None}, r"camera is missing.*dataset\.yaml"),
        ({"depth": None}, r"depth\.kind is missing"),
    ],
)
def test_ambiguous_spec_raises_a_specific_error(directory, tmp_path, changes, message):
    update_spec(directory, **changes)
    with pytest.raises(UserError, match=message):
        fit_prior(ExampleFolder(directory), tmp_path)


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda directory: (directory / "depth").rename(directory / "raw_depth"), "looks like depth"),
        (lambda directory: (directory / "label/3.jpg").touch(), r"3\.jpg is in a lossy format"),
        (
            lambda directory: shutil.copytree(directory / "depth", directory / "label/more"),
            "more contain labels",
        ),
        (
            lambda directory: (directory / "dataset.yaml").write_text("classes: {1: wall, 1: floor}"),
            "1 is given twice",
        ),
    ],
)
def test_ignored_files_and_duplicate_keys_are_rejected(directory, corrupt, message):
    corrupt(directory)
    with pytest.raises(UserError, match=message):
        ExampleFolder(directory).open_frames()


def test_classes_and_colours_parse_from_the_command_line(directory):
    settings = (
        "examples=folder",
        f"examples.path={directory}",
        "examples.classes={1:Tür,7:no}",
        "examples.colours={Tür:#800000,no:[1,2,3]}",
    )
    spec, _ = viewsel.configure(*settings).job.examples.open_frames()
    assert (spec.classes, spec.ids, spec.colours) == (
        ("Tür", "no"),
        {1: 1, 7: 2},
        {0: 0, 0x800000: 1, 0x010203: 2},
    )


def test_pickled_array_is_rejected(directory, tmp_path):
    rewrite_layer(directory, "depth", lambda depth: depth.astype(object), ".npy")
    with pytest.raises(UserError, match=r"0\.npy cannot be read"):
        fit_prior(ExampleFolder(directory), tmp_path)


def test_examples_without_depth_have_no_poses_and_use_depth_prior_m(directory, tmp_path):
    with_depth, without_depth = (
        fit_prior(ExampleFolder(directory, use_depth=use_depth), tmp_path) for use_depth in (True, False)
    )
    shutil.rmtree(directory / "depth")
    assert fit_prior(ExampleFolder(directory), tmp_path).digest == without_depth.digest
    assert not (
        without_depth.pose_distribution.has_height
        or without_depth.pose_distribution.has_tilt
        or without_depth.counts.any()
    )
    assert (
        np.array_equal(without_depth.marginals[:, :40], with_depth.marginals[:, :40])
        and np.ptp(without_depth.density[0], axis=2).max() == 0
    )
    with_depth_prior = fit_prior(ExampleFolder(directory, depth_prior_m={"table": [1, 2]}), tmp_path)
    assert np.flatnonzero(with_depth_prior.depth_density[NYU40.index("table")]).tolist() == [4, 5, 6, 7]
    assert np.flatnonzero(with_depth_prior.marginals[:, 40:].any(axis=1)).tolist() == [NYU40.index("table")]


def test_nyu_mat_layout_is_read(directory, tmp_path):
    spec, files = ExampleFolder(directory).open_frames()
    frames = [read_frame(stored_frame, spec) for stored_frame in files]
    with h5py.File(tmp_path / "nyu_depth_v2_labeled.mat", "w", userblock_size=512) as file:
        file["labels"] = np.array(
            [np.where(frame.label, 895 - frame.label, 0).T for frame in frames], np.uint16
        )
        file["depths"] = np.array([frame.depth_m.T for frame in frames])
        file["rawDepths"] = file["depths"][:] / 2
        file["images"] = np.zeros((3, 3, 160, 120), np.uint8)
    with pytest.raises(UserError, match=r"splits\.mat.*examples\.splits"):
        NyuMat(tmp_path).open_frames()
    scipy.io.savemat(tmp_path / "splits.mat", {"trainNdxs": [[1], [3]], "testNdxs": [[2]]})
    scipy.io.savemat(
        tmp_path / "classMapping40.mat", {"mapClass": np.minimum(894 - np.arange(894), 40)[None]}
    )
    for options, rows, scale in (({}, (0, 2), 1), ({"split": "test", "depth": "raw"}, (1,), 0.5)):
        spec, stored = NyuMat(tmp_path, **options).open_frames()
        for stored_frame, row in zip(stored, rows, strict=True):
            assert np.array_equal(read_frame(stored_frame, spec).label, frames[row].label)
            assert np.array_equal(read_frame(stored_frame, spec).depth_m, scale * frames[row].depth_m)
    assert (
        stored[0].read_pixels("rgb", spec).shape == (CAMERA.height, CAMERA.width, 3)
        and spec.camera.fx == 518.8579 / 4
    )
    job = viewsel.configure("examples=nyu_mat", f"examples.path={tmp_path}", f"out={tmp_path / 'out'}").job
    assert viewsel.inspect_examples(job).frame_count == 2


def test_official_splits_and_mapping_are_read(data, tmp_path):
    with h5py.File(tmp_path / "small.mat", "w") as file:
        file["labels"] = np.full((1449, 8, 6), 21, np.uint16)
        file["depths"] = np.ones((1449, 8, 6), np.float32)
    official = data / "nyuv2/official"
    spec, frames = NyuMat(
        tmp_path / "small.mat", official / "splits.mat", official / "classMapping40.mat"
    ).open_frames()
    assert [frame.name for frame in frames] == [
        frame.name for frame in ExampleFolder(data / "nyuv2/train").open_frames()[1]
    ]
    assert (read_frame(frames[0], spec).label == 1).all()  # 21 is wall
