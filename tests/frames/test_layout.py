"""Pairing of files into frames. Listing does not decode, so the files are empty."""

import pytest

from viewsel.errors import UserError
from viewsel.frames.directory import has_labels
from viewsel.frames.layout import normalise_frame_name
from viewsel.frames.listing import list_frames


def create_files(root, names):
    for name in names.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


@pytest.mark.parametrize(
    ("label", "depth", "rgb", "name"),
    [
        ("label/{n}_label.png", "depth/{n}_depth.png", "rgb/{n}_rgb.jpg", "{n}"),
        ("label/label{n}.png", "depth/depth-{n}.exr", "rgb/IMG_{n}.JPG", "{n}"),
        ("label/a_{n}.png", "depth/A_{n}.depth.png", "rgb/a_color_{n}.tif", "a_{n}"),
        ("label/{n}_nyu40.png", "depth/{n}_d.png", "rgb/{n}_leftImg8bit.png", "{n}_nyu40"),
        ("Label/{n}.PNG", "DEPTH/{n}.TIFF", "RGB/{n}.Jpeg", "{n}"),
        ("labels/{n}.png", "Depths/{n}.png", "color/{n}.png", "{n}"),
        ("label/seq{n}/0.png", "depth/Seq{n}/0.png", "rgb/seq{n}/0.png", "seq{n}/0"),
        ("seq{n}/label/0.png", "seq{n}/Depth/0.png", "seq{n}/rgb/0.png", "seq{n}/0"),
        ("a/{n}/label/b/0_seg.png", "a/{n}/depth/b/0.png", "a/{n}/images/b/0.png", "a/{n}/b/0"),
        ("{n}_label.png", "{n}_depth.png", "{n}.jpg", "{n}"),
        ("s{n}/frame-0.label.png", "s{n}/frame-0.depth.png", "s{n}/frame-0.color.png", "s{n}/frame-0"),
        ("label/1.{n}.png", "depth/1.{n}_depth.png", "rgb/1.{n}.png", "1.{n}"),
    ],
)
@pytest.mark.parametrize("numbers", [["7"], ["01", "1", "2"]])
def test_layers_of_a_frame_are_paired(tmp_path, label, depth, rgb, name, numbers):
    for number in numbers:
        create_files(tmp_path, f"{label} {depth} {rgb}".format(n=number))
    create_files(tmp_path, f"{depth} {rgb} __MACOSX/label/x.png .cache/label/y.png".format(n="99"))
    assert has_labels(tmp_path)
    assert [(frame.name, frame.label, frame.depth, frame.rgb) for frame in list_frames(tmp_path)] == [
        (name.format(n=number), *(tmp_path / path.format(n=number) for path in (label, depth, rgb)))
        for number in numbers
    ]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("label/0.png label/0.tif", r"0\.tif and 0\.png have the same frame name"),
        ("label/0.png depth/0.png depth/0.exr", r"0\.png and 0\.exr have the same frame name"),
        ("label/0.png depth/0_depth.png depth/depth_0.png", r"depth_0\.png and 0_depth\.png"),
        ("label/0_label.png label/0_mask.png depth/0.png", r"0_label\.png and 0_mask\.png both match"),
        ("label/kitchen_0.png depth/office_0.png", r"kitchen_0\.png has no depth image"),
        ("label/a_0.png depth/a_1.png", r"a_0\.png has no depth image"),
        ("label/a/0.png depth/b/0.png", r"a/0\.png has no depth image"),
        ("a/label/0.png a/depth/0.png b/label/0.png", r"b/label/0\.png has no depth image"),
        ("label/0.png depth/0.jpg", "has no depth image"),
        ("label/0.png depth/0.raw", r"0\.raw is not the depth image of a frame"),
        ("a/label/0.png a/DEPTH_MM/0.png", "DEPTH_MM looks like depth"),
        ("label/0.png b/label/0.png", "b/label contain labels"),
        ("train/label/0.png train/dataset.yaml", "train has its own dataset.yaml"),
    ],
)
def test_ambiguous_layout_is_rejected_by_name(tmp_path, names, message):
    create_files(tmp_path, names)
    with pytest.raises(UserError, match=message):
        list_frames(tmp_path)


def test_generated_output_is_not_a_sequence(tmp_path):
    create_files(tmp_path, "a/label/0.png out/.viewsel.lock out/dataset/label/1.png")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert [frame.name for frame in list_frames(tmp_path)] == ["a/0"]
    assert not has_labels(tmp_path / "out") and has_labels(tmp_path / "out/dataset")


def test_name_pattern_selects_sequences_and_stems(tmp_path):
    create_files(tmp_path, "a/label/0_label.png a/label/1_label.png b/label/0_label.png")
    for pattern, expected in (
        ("a/*", ["a/0", "a/1"]),
        ("b/0", ["b/0"]),
        ("b/label/0_label.png", ["b/0"]),
        ("0_label", ["a/0", "b/0"]),
    ):
        assert [frame.name for frame in list_frames(tmp_path, name_pattern=pattern)] == expected


@pytest.mark.parametrize(
    ("name", "entry"),
    [("0007", "7"), ("0007", "0007_label.EXR"), ("hall/0007", "hall\\0007.png"), ("1.50", "1.50.jpg")],
)
def test_table_entry_matches_only_its_frame(name, entry):
    assert normalise_frame_name(entry) == normalise_frame_name(name) != normalise_frame_name("room/0007")
