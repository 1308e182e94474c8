"""The decoder for the greyscale PNG files that viewsel writes."""

import io

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from viewsel.frames.png import decode_generated_png, encode_png


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_pixels_equal_those_of_pillow(dtype):
    rng = np.random.default_rng(0)
    for height in range(1, 40):
        pixels = rng.integers(np.iinfo(dtype).max + 1, size=(height, rng.integers(1, 9)), dtype=dtype)
        data = encode_png(pixels, b"viewsel", b"label/0.png")
        expected = np.asarray(Image.open(io.BytesIO(data)))
        np.testing.assert_array_equal(decode_generated_png(data), expected, strict=True)


def test_damaged_edited_and_colour_files_are_left_to_the_general_decoder():
    pixels = np.random.default_rng(0).integers(256, size=(20, 30), dtype=np.uint8)
    data, edited, text = encode_png(pixels, b"viewsel", b""), io.BytesIO(), PngImagePlugin.PngInfo()
    text.add_text("viewsel", "")
    Image.fromarray(pixels).save(edited, "png", pnginfo=text)
    for other in (
        data[:-40],
        data[:200] + bytes([data[200] ^ 1]) + data[201:],
        edited.getvalue(),
        encode_png(np.dstack([pixels] * 3), b"viewsel", b""),
    ):
        assert decode_generated_png(other) is None
