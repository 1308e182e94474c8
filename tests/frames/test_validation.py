from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from tests.frames.rooms import CAMERA, SPEC, MemoryFrame, render_frames
from tests.synthetic_scenes import write_example_frames
from viewsel.classes import NYU40
from viewsel.errors import UserError
from viewsel.frames.normalisation_checks import check_shared_depth_scale
from viewsel.frames.reader import read_frame
from viewsel.frames.sample import read_sample
from viewsel.frames.spec import DepthSpec
from viewsel.frames.validation import validate_frames
from viewsel.prior.examples import ExampleFolder

RAY_LENGTHS = np.linalg.norm(CAMERA.compute_ray_directions(), axis=-1)
WITHOUT_FLOOR = replace(SPEC, floor="lawn")


def map_layer(frames, layer, function):
    return [replace(frame, **{layer: function(getattr(frame, layer))}) for frame in frames]


def scale_depth(frames, factor):
    return map_layer(frames, "depth", lambda depth: depth * np.float32(factor))


def swap_labels(first, second):
    return lambda label: np.select([label == first, label == second], [second, first], label.astype(int))


def add_noise(depth):
    rng = np.random.default_rng(int(depth.sum()))
    return depth * rng.normal(1, 0.015, depth.shape) * (rng.random(depth.shape) > 0.3)


GOOD_POSES = {
    "level": {},
    "single": {"count": 1},
    "hall": {"height_m": 5, "tilt_deg": 10, "room_scale": 7},
    "steep": {"height_m": 2.3, "tilt_deg": 80},
    "nadir": {"height_m": 2.3, "tilt_deg": 90, "roll_deg": 170},
    "upward": {"height_m": 0.4, "tilt_deg": -55},
    "robot": {"height_m": 0.06, "tilt_deg": 0},
    "tilted_robot": {"count": 24, "height_m": 0.1, "tilt_deg": 25},
    "close_up": {"height_m": 0.2, "tilt_deg": 60},
    "portrait": {"roll_deg": 90},
}


@pytest.mark.parametrize("pose", GOOD_POSES.values(), ids=GOOD_POSES)
@pytest.mark.slow
def test_good_sets_are_accepted(pose):
    frames = render_frames(**pose)
    for spec in (SPEC, WITHOUT_FLOOR, replace(SPEC, depth=None)):
        validate_frames(spec, frames)
        validate_frames(spec, map_layer(frames, "depth", add_noise))


@pytest.mark.parametrize("other", ["robot", "tilted_robot", "close_up", "steep", "portrait"])
def test_two_cameras_in_one_set_are_accepted(other):
    validate_frames(SPEC, render_frames() + render_frames(**GOOD_POSES[other]))


def test_noisy_depth_in_metres_is_not_taken_for_swapped_bytes():
    rng, frames = np.random.default_rng(0), render_frames(height_m=0.4, tilt_deg=45)
    frames = map_layer(frames, "depth", lambda depth: depth / 1000 + rng.normal(0, 0.02, depth.shape))
    validate_frames(replace(SPEC, depth=DepthSpec("z", 1)), frames)


def test_one_frame_with_swapped_bytes_is_rejected():
    with pytest.raises(UserError, match=r"1 of 17 .* swapped"):
        validate_frames(
            SPEC, [*render_frames(16), *map_layer(render_frames(1), "depth", np.ndarray.byteswap)]
        )


def test_room_and_hall_in_one_set_are_accepted():
    validate_frames(SPEC, render_frames() + render_frames(room_scale=7))


@pytest.mark.slow
@pytest.mark.parametrize("split", ["train", "test"])
def test_nyudv2_is_accepted_whole_and_in_parts(data, split):
    spec, frames = ExampleFolder(data / "nyuv2" / split).open_frames()
    for part in (
        frames,
        frames[140:145],
        frames[130:150],
        *(frames[start : start + 10] for start in range(0, len(frames), 50)),
    ):
        validate_frames(spec, part)


@pytest.mark.parametrize("spec", [SPEC, replace(SPEC, depth=None)], ids=["depth", "no_depth"])
@pytest.mark.parametrize("offset", [-1, 1])
def test_shifted_ids_are_rejected_with_their_offset(spec, offset):
    frames = map_layer(render_frames(), "label", lambda label: label.astype(int) + offset)
    with pytest.raises(UserError, match=rf"offset of \{offset:+d}.*examples\.classes.*{1 + offset}: wall"):
        validate_frames(spec, frames)
    validate_frames(
        replace(spec, ids={label + offset: label for label in range(1, 41)}, unlabelled=255), frames
    )


def test_ids_that_start_at_0_are_rejected_under_a_steep_camera():
    frames = map_layer(render_frames(height_m=2.3, tilt_deg=75), "label", lambda label: label - 1)
    with pytest.raises(UserError, match="offset of -1"):
        validate_frames(SPEC, frames)


def test_first_id_corrects_ids_that_start_at_0(tmp_path):
    expected = read_sample(*ExampleFolder(write_example_frames(tmp_path)).open_frames())
    for path in (tmp_path / "label").iterdir():
        Image.fromarray(np.asarray(Image.open(path)) - 1).save(path)
    with pytest.raises(UserError, match=r"examples\.first_id=0"):
        validate_frames(*ExampleFolder(tmp_path).open_frames())
    validate_frames(*ExampleFolder(tmp_path, check_geometry=False).open_frames())
    actual = read_sample(*ExampleFolder(tmp_path, first_id=0).open_frames())
    np.testing.assert_array_equal(actual.frames[0].label, expected.frames[0].label)
    with pytest.raises(UserError, match="first_id=0 applies to a list"):
        ExampleFolder(tmp_path, first_id=0, classes={0: "wall"}).open_frames()


@pytest.mark.parametrize("name", ["wall", "ceiling", "cabinet", "curtain"])
@pytest.mark.parametrize("valid_count", [0, 16])
def test_floor_swapped_with_another_class_is_rejected(name, valid_count):
    swapped = map_layer(render_frames(), "label", swap_labels(2, NYU40.index(name) + 1))
    ending = "in all frames" if valid_count else "examples.classes"
    with pytest.raises(UserError, match=f"floor is read as '{name}'(?!.*offset of -1).*{ending}"):
        validate_frames(SPEC, [*render_frames(16)[:valid_count], *swapped])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda depth: 6000 - depth, "inverted"),
        (lambda depth: 65000 - depth, "inverted"),
        (lambda depth: 4e6 / depth, "disparity"),
        (lambda depth: depth.byteswap(), "not smooth.*bytes"),
        (lambda depth: np.random.default_rng(0).uniform(500, 5000, depth.shape), "not smooth"),
        (lambda depth: depth * RAY_LENGTHS, "set examples.depth.kind=ray"),
    ],
)
@pytest.mark.parametrize("spec", [SPEC, WITHOUT_FLOOR], ids=["floor", "no_floor"])
@pytest.mark.parametrize("valid_count", [0, 16])
def test_depth_that_is_not_distance_is_rejected(function, message, spec, valid_count):
    with pytest.raises(UserError, match=message):
        validate_frames(
            spec, [*render_frames(16)[:valid_count], *map_layer(render_frames(), "depth", function)]
        )


def test_ray_depth_is_accepted_only_if_it_is_ray_depth():
    spec = replace(SPEC, depth=DepthSpec("ray", 0.001))
    validate_frames(spec, map_layer(render_frames(), "depth", lambda depth: depth * RAY_LENGTHS))
    with pytest.raises(UserError, match=r"set examples\.depth\.kind=z"):
        validate_frames(spec, render_frames())


@pytest.mark.parametrize(
    ("spec", "unit"), [(SPEC, unit) for unit in (1e-6, 1e-4, 2e-4, 5e-3, 0.01)] + [(WITHOUT_FLOOR, 0.01)]
)
def test_wrong_depth_unit_is_rejected(spec, unit):
    with pytest.raises(UserError, match=f"metres_per_unit={unit:g}.*correct the unit"):
        validate_frames(replace(spec, depth=DepthSpec("z", unit)), render_frames(16))


@pytest.mark.parametrize(
    ("spec", "factor"),
    [(SPEC, factor) for factor in (0.001, 0.1, 0.2, 4, 10)] + [(WITHOUT_FLOOR, 0.001), (WITHOUT_FLOOR, 10)],
)
def test_frames_with_another_depth_scale_are_rejected(spec, factor):
    frames = render_frames(16)
    with pytest.raises(UserError, match="another scale in 4 of 16 checked frames, such as depth/0012"):
        validate_frames(spec, [*frames[:12], *scale_depth(frames[12:], factor)])


def test_sample_is_bounded_and_includes_a_short_sequence():
    frames = [replace(frame, name=f"a_{index}") for index, frame in enumerate(render_frames() * 2000)]
    frames += [replace(frame, name=f"b_{frame.name}") for frame in scale_depth(render_frames(), 5)]
    assert len(read_sample(SPEC, frames).frames) <= 100
    with pytest.raises(UserError, match=r"another scale.*depth/b_"):
        validate_frames(SPEC, frames)


@pytest.mark.parametrize("size", [(160, 120), (40, 30)])
def test_intrinsics_of_another_image_size_are_rejected(size):
    spec = replace(SPEC, camera=replace(CAMERA.scale_to_size(*size), width=80, height=60), depth=None)
    with pytest.raises(UserError, match=f"{size[0]}x{size[1]}.*examples.camera.*examples.cropped=true"):
        validate_frames(spec, render_frames())
    validate_frames(replace(spec, cropped=True), render_frames())


def test_wrong_focal_length_is_rejected():
    with pytest.raises(UserError, match=r"fx=160.*perpendicular.*examples\.camera"):
        validate_frames(replace(SPEC, camera=replace(CAMERA, fx=160, fy=160)), render_frames())


@pytest.fixture(scope="module")
def real_frames(data):
    """The spec and 24 decoded frames from all over NYUDv2's training split, with depth in millimetres."""
    spec, stored_frames = ExampleFolder(data / "nyuv2/train").open_frames()
    frames = [(stored.name, read_frame(stored, spec)) for stored in stored_frames[::34]]
    spec = replace(spec, depth=DepthSpec("z", 0.001))
    return spec, [MemoryFrame(name, frame.label, frame.depth_m * 1000) for name, frame in frames]


def renumber_labels(label):
    return np.searchsorted(np.unique(np.r_[0, label.ravel()]), label)


def shuffle_labels(label):
    return np.r_[0, np.random.default_rng(int(label.sum())).permutation(40) + 1][label]


@pytest.mark.parametrize(
    ("layer", "function", "message"),
    [
        ("label", renumber_labels, "numbered per frame"),
        ("label", shuffle_labels, "in all frames"),
        ("depth", lambda depth: depth / depth.max() * 8000, "normalised per frame"),
    ],
)
def test_values_that_were_normalised_per_frame_are_rejected(real_frames, layer, function, message):
    spec, frames = real_frames
    validate_frames(spec, frames)
    with pytest.raises(UserError, match=message):
        validate_frames(spec, map_layer(frames, layer, function))


@pytest.mark.parametrize("beyond_range_mm", [0, 2500])
def test_a_range_limit_is_not_normalisation(real_frames, beyond_range_mm):
    spec, frames = real_frames
    far_frames = [frame for frame in frames if np.mean(frame.depth > 2500) > 0.2]
    assert len(far_frames) >= 6
    frames = map_layer(far_frames, "depth", lambda depth: np.where(depth > 2500, beyond_range_mm, depth))
    check_shared_depth_scale(read_sample(spec, frames))
