import shutil

import numpy as np
import pytest
from PIL import Image

from viewsel.frames.writer import encode_depth, find_generated_images, get_image_path, write_image


def test_depth_is_rounded_to_millimetres_and_does_not_overflow():
    assert encode_depth(np.array([0, 1.2346, 65.5, 70], dtype=np.float32)).tolist() == [0, 1235, 65500, 0]


@pytest.mark.parametrize(
    ("shape", "dtype"), [((1, 1), "u1"), ((9, 31), "u1"), ((31, 9), "u2"), ((7, 5, 3), "u1")]
)
def test_png_round_trips_through_pillow(tmp_path, shape, dtype):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype=dtype)[::-1]
    write_image(path := get_image_path(tmp_path, "normal", "a"), pixels, "0" * 32)
    Image.open(path).verify()
    np.testing.assert_array_equal(Image.open(path), pixels)


def test_only_complete_images_with_their_original_names_are_recognised(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 2**16, (30, 40), dtype=np.uint16)
    complete, truncated = get_image_path(tmp_path, "depth", "a"), get_image_path(tmp_path, "depth", "b")
    for path in (complete, truncated):
        write_image(path, pixels, "0" * 32)
    truncated.write_bytes(truncated.read_bytes()[:500])
    shutil.copy(complete, complete.with_name("favourite.png"))
    Image.fromarray(pixels).save(complete.with_name("mine.png"))
    assert dict(find_generated_images(tmp_path)) == {complete: "0" * 32, truncated: None}
    np.testing.assert_array_equal(Image.open(complete), pixels)
