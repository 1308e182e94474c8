"""Sets in which some or all frames have no label."""

from dataclasses import replace

import numpy as np
import pytest

from tests.frames.rooms import SPEC, render_frames
from tests.frames.test_layout import create_files
from tests.synthetic_scenes import write_example_frames
from viewsel.errors import UserError
from viewsel.frames.listing import list_frames
from viewsel.frames.reader import read_frame
from viewsel.frames.spec import DepthSpec
from viewsel.frames.tilt import estimate_usual_tilt
from viewsel.frames.validation import validate_frames
from viewsel.prior.examples import ExampleFolder


def remove_labels(frames, copy_count=1):
    return [
        replace(frame, name=f"{frame.name}_{copy}", has_label=False)
        for copy in range(copy_count)
        for frame in frames
    ]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("rgb/0.jpg rgb/1.jpg depth/0.png depth/1.png", {"0": False, "1": False}),
        ("rgb/0.jpg rgb/0.png label/.keep", {"0": False}),
        ("rgb/0.jpg rgb/1.jpg rgb/1.png rgb/2.jpg label/1_label.png", {"0": False, "1": True, "2": False}),
        ("depth/0.png depth/1.png label/0.png masks/0.png", {"0": True, "1": False}),
        ("a/rgb/0.jpg b/rgb/0.jpg b/label/0.png", {"a/0": False, "b/0": True}),
        ("depth_test/rgb/0.jpg gt/rgb/0.jpg", {"depth_test/0": False, "gt/0": False}),
        ("rgb/a/0.jpg rgb/b/0.jpg label/a/0.png", {"a/0": True, "b/0": False}),
        ("0.jpg 0_depth.png 0_label.png 1.jpg 1_depth.png", {"0": True, "1": False}),
        ("images/0.jpg images/0_label.png images/1.jpg", {"images/0": True, "images/1": False}),
        ("rgb/0.jpg out/.viewsel-predictions out/label/0.png", {"0": False}),
    ],
)
def test_images_without_labels_are_frames(tmp_path, names, expected):
    create_files(tmp_path, names)
    frames = list_frames(tmp_path, include_unlabelled=True)
    assert [(frame.name, frame.has_label) for frame in frames] == list(expected.items())
    assert len({frame.depth for frame in frames} - {None}) in (0, len(frames))
    if any(expected.values()):
        assert list_frames(tmp_path) == [frame for frame in frames if frame.has_label]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("rgb/0.jpg masks/0.png", r"masks/0\.png looks like a label"),
        ("rgb/0.jpg label/.keep Annotations/a/0.png", r"Annotations/a/0\.png looks like a label"),
        ("a/rgb/0.jpg a/label/0.png b/rgb/0.jpg b/gt/0.png", r"gt/0\.png looks like a label"),
        ("rgb/0.jpg label/0.json", r"0\.json looks like a label"),
        ("0.jpg 0_mask.png", r"0_mask\.png looks like a label"),
        ("rgb/0.jpg rgb/1.jpg label/0.png label/7.png", r"7\.png has no colour image"),
        ("rgb/0.jpg rgb/1.jpg depth/0.png", r"rgb/1\.jpg has no depth image"),
        ("notes.txt", "contains no frames"),
    ],
)
def test_unread_files_are_rejected_by_name(tmp_path, names, message):
    create_files(tmp_path, names)
    with pytest.raises(UserError, match=message):
        list_frames(tmp_path, include_unlabelled=True)


def test_a_frame_without_a_label_reads_as_unlabelled(tmp_path):
    (write_example_frames(tmp_path, 2) / "label/1.png").unlink()
    spec, (labelled, unlabelled) = ExampleFolder(tmp_path).open_frames(include_unlabelled=True)
    frame = read_frame(unlabelled, spec)
    assert frame.label.shape == frame.depth_m.shape and frame.depth_m.any() and not frame.label.any()
    assert unlabelled.get_location("label") == str(tmp_path / "depth/1.png")
    assert labelled.compute_cache_key(["depth"]) != labelled.compute_cache_key()
    assert unlabelled.compute_cache_key(["depth"]) == unlabelled.compute_cache_key()


@pytest.mark.parametrize("label_count", [0, 2])
def test_depth_is_checked_without_labels(label_count):
    frames = [*render_frames()[:label_count], *remove_labels(render_frames())]
    validate_frames(SPEC, frames)
    with pytest.raises(UserError, match="correct the unit"):
        validate_frames(replace(SPEC, depth=DepthSpec("z", 1)), frames)
    scaled = [replace(frame, depth=frame.depth * 10.0) for frame in frames[-4:]]
    with pytest.raises(UserError, match="another scale"):
        validate_frames(SPEC, frames + scaled)


def test_a_few_labelled_frames_among_many_are_checked():
    unlabelled = remove_labels(render_frames(), 600)
    shifted = [replace(frame, label=np.maximum(frame.label, 1) - 1) for frame in render_frames()]
    with pytest.raises(UserError, match="ids probably start at 0"):
        validate_frames(SPEC, [*shifted, *unlabelled])


def test_a_few_labelled_frames_give_the_tilt():
    frames = render_frames(tilt_deg=80)
    assert estimate_usual_tilt(SPEC, [*frames[:4], *remove_labels(frames, 8)]) == 80
