"""Every lossless form of an image decodes to the values that were stored."""

import contextlib
import struct
import zlib

import numpy as np
import OpenImageIO as oiio
import pytest
import tifffile
from PIL import Image

from viewsel.camera import Intrinsics
from viewsel.classes import NYU40
from viewsel.errors import UserError
from viewsel.frames.listing import list_frames
from viewsel.frames.normals import sanitize_depth
from viewsel.frames.png import encode_png
from viewsel.frames.reader import FrameFiles, read_frame, read_label
from viewsel.frames.spec import DatasetSpec, DepthSpec
from viewsel.frames.validation import validate_frames

CAMERA = Intrinsics(8, 6, 8, 8, 3.5, 2.5)
INDICES = np.random.default_rng(0).integers(0, 3, (6, 8)).astype(np.uint8)
LABEL = np.array([1, 2, 4], np.uint8)[INDICES]
DEPTH_MM = (np.arange(48).reshape(6, 8) * 37 + 266).astype(np.uint16)  # exact as half floats
RGB = np.random.default_rng(1).integers(0, 256, (6, 8, 3)).astype(np.uint8)
RED, GREEN, BLUE = (9, 0, 0), (0, 9, 0), (0, 0, 9)


def write_openimageio(file, pixels, channel_names=None, **attributes):
    pixels = np.ascontiguousarray(np.atleast_3d(pixels))
    image = oiio.ImageBuf(pixels)
    if channel_names:
        image.specmod().channelnames = channel_names
    for name, value in attributes.items():
        image.specmod().attribute(name, value)
    assert image.write(str(file)), image.geterror()
    return file


def write_netpbm(file, pixels, max_value, is_plain=False):
    kind = (2 if is_plain else 5) + (pixels.ndim == 3)
    body = pixels.astype(">u2" if max_value > 255 else "u1").tobytes()
    header = f"P{kind}\n# 1 comment\n8 6\n{max_value}\n".encode()
    file.write_bytes(header + (" ".join(map(str, pixels.ravel())).encode() if is_plain else body))


def write_palette(file, indices, palette, **options):
    image = Image.fromarray(indices)
    image.putpalette(np.broadcast_to(np.array(palette, np.uint8).T, (3, len(palette))).T.tobytes())
    image.save(file, **options)
    return file


def write_packed_grey_png(file, samples, bit_depth):
    bits = np.unpackbits(samples[..., None], axis=-1)[..., -bit_depth:].reshape(6, -1)
    rows = np.pad(np.packbits(bits, axis=1), ((0, 0), (1, 0)))
    header = b"IHDR" + struct.pack(">IIB4x", 8, 6, bit_depth)
    chunks = (header, b"IDAT" + zlib.compress(rows.tobytes()), b"IEND")
    framed = ((len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks)
    file.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    return file


def load_label(file, classes=NYU40, **options):
    return read_label(FrameFiles(file, None, None), DatasetSpec(CAMERA, classes, **options))


def load_depth(file, metres_per_unit=0.001):
    np.save(label_file := file.with_name("label.npy"), LABEL)
    spec = DatasetSpec(CAMERA, NYU40, DepthSpec("z", metres_per_unit))
    return read_frame(FrameFiles(label_file, file, None), spec).depth_m


def load_colour(file):
    return FrameFiles(file, None, file).read_pixels("rgb", DatasetSpec(CAMERA, NYU40))


def to_three_channels(pixels):
    return np.dstack([pixels] * 3)


WRITERS = {
    "grey.png": lambda file, values: Image.fromarray(values).save(file, transparency=2),
    "rgb.png": lambda file, values: file.write_bytes(encode_png(to_three_channels(values), b"k", b"v")),
    "alpha.png": lambda file, values: write_openimageio(
        file, np.dstack([values, values * 0 + 9]), ("Y", "A"), **{"oiio:UnassociatedAlpha": 1}
    ),
    "rgb.tif": lambda file, values: write_openimageio(file, to_three_channels(values), compression="lzw"),
    "12-bit.tif": lambda file, values: write_openimageio(
        file, np.rint(values * (65535 / 4095)).astype(np.uint16), **{"oiio:BitsPerSample": 12}
    ),
    "big-endian.tif": lambda file, values: Image.fromarray(values.astype(">u2")).save(file),
    **{
        f"{dtype}.{suffix}": lambda file, values, dtype=dtype: write_openimageio(file, values.astype(dtype))
        for suffix, dtypes in (
            ("tif", "int16 int32 uint32 float32 float64"),
            ("exr", "float16 float32 uint32"),
        )
        for dtype in dtypes.split()
    },
    "int64.tif": lambda file, values: tifffile.imwrite(file, values.astype(np.int64)),
    "zstd-planar.tif": lambda file, values: tifffile.imwrite(
        file, np.stack([values] * 3), photometric="rgb", planarconfig="separate", compression="zstd"
    ),
    "rgb.exr": lambda file, values: write_openimageio(file, to_three_channels(values).astype(np.float32)),
    "grey.pfm": lambda file, values: Image.fromarray(values.astype(np.float32)).save(file),
    "tight.pgm": lambda file, values: write_netpbm(file, values, values.max()),
    "4095.pgm": lambda file, values: write_netpbm(file, values, 4095),
    "plain.pgm": lambda file, values: write_netpbm(file, values, 10000, is_plain=True),
    "rgb.ppm": lambda file, values: write_netpbm(file, to_three_channels(values), 65535),
}


@pytest.mark.parametrize("name", WRITERS)
def test_depth_and_labels_keep_their_stored_values(tmp_path, name):
    WRITERS[name](file := tmp_path / name, DEPTH_MM)
    np.testing.assert_allclose(load_depth(file), DEPTH_MM / 1000, rtol=1e-6)
    WRITERS[name](file, LABEL.astype(np.uint16))
    np.testing.assert_array_equal(load_label(file), LABEL)


@pytest.mark.parametrize("name", WRITERS)
def test_truncated_file_is_rejected(tmp_path, name):
    WRITERS[name](file := tmp_path / name, DEPTH_MM)
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(UserError, match=f"{name} cannot be read"):
        load_depth(file)


@pytest.mark.parametrize(
    ("channel_names", "index"),
    [(("R", "G", "B", "A", "Z"), 4), (("Normal.X", "Normal.Z", "View.Depth.Z"), 2), (("R", "G", "B"), 0)],
)
def test_depth_channel_of_an_exr_file_is_selected(tmp_path, channel_names, index):
    pixels = np.full((6, 8, len(channel_names)), index, np.float32)
    pixels[..., index] = DEPTH_MM
    file = write_openimageio(tmp_path / "0.exr", pixels, channel_names)
    np.testing.assert_array_equal(load_depth(file, 1), DEPTH_MM)


@pytest.mark.parametrize("suffix", [".png", ".bmp", ".tif"])
@pytest.mark.parametrize(
    ("indices", "palette"),
    [
        (INDICES, [1, 2, 4]),  # optimised greys
        (2 - INDICES, [4, 2, 1, 7, 0, 0]),
        (255 - LABEL, range(255, -1, -1)),
        (LABEL, [0] * 256),
        (LABEL, range(0, 246, 6)),  # greys for display
        (LABEL, [(9 * n, 9 * n, 9 * n * (n < 5)) for n in range(8)]),  # colours for display
    ],
)
def test_palette_gives_class_ids(tmp_path, indices, palette, suffix):
    options = {"transparency": 1} if suffix == ".png" else {}
    file = write_palette(tmp_path / f"0{suffix}", indices, list(palette), **options)
    np.testing.assert_array_equal(load_label(file), LABEL)


def test_white_is_zero_tiff_is_inverted_only_for_colour(tmp_path):
    for samples in (LABEL > 1, LABEL):
        tifffile.imwrite(file := tmp_path / "0.tif", samples, photometric="miniswhite")
        np.testing.assert_array_equal(load_label(file), samples)
    np.testing.assert_array_equal(load_colour(file), to_three_channels(255 - LABEL))


def test_optimised_palette_is_never_read_by_index(tmp_path):
    file = write_palette(tmp_path / "0.png", INDICES, [1, 2, 255])
    with pytest.raises(UserError, match="has the label 255"):
        load_label(file)
    write_palette(file, INDICES, [RED, GREEN, BLUE])
    with pytest.raises(UserError, match=r"indices are not class ids.*examples\.colours"):
        validate_frames(DatasetSpec(CAMERA, NYU40), [FrameFiles(file, None, None)])
    np.testing.assert_array_equal(load_label(file, colours={0x090000: 1, 0x000900: 2, 9: 4}), LABEL)


@pytest.mark.parametrize(
    ("classes", "first", "second", "is_valid"),
    [
        (("cable", "rest"), [RED, GREEN, BLUE], [RED, GREEN, BLUE], True),
        (("cable", "rest"), [RED, GREEN, BLUE], [GREEN, RED, BLUE], False),
        (NYU40, [RED, GREEN, BLUE, (9, 9, 0)], [RED, GREEN, BLUE], True),  # only unused entries were removed
        (NYU40, [RED, GREEN, BLUE, (9, 9, 0)], [RED, BLUE, (9, 9, 0)], False),
        (NYU40, [RED, GREEN, BLUE] + [(0, 0, 0)] * 253, [BLUE, RED, GREEN] + [(0, 0, 0)] * 253, False),
        (NYU40, [RED, GREEN, BLUE, (9, 9, 0)], [BLUE, RED, GREEN, (0, 9, 9)], True),  # two display palettes
    ],
)
def test_colour_palettes_of_a_set_must_agree(tmp_path, classes, first, second, is_valid):
    files = [
        write_palette(tmp_path / f"{n}.png", INDICES, colours) for n, colours in enumerate([first, second])
    ]
    with contextlib.nullcontext() if is_valid else pytest.raises(UserError, match=r"1\.png has a palette"):
        validate_frames(DatasetSpec(CAMERA, classes), [FrameFiles(file, None, None) for file in files])


@pytest.mark.parametrize("bit_depth", [1, 2, 4])
def test_packed_grey_is_read_as_stored_unless_only_its_levels_are_ids(tmp_path, bit_depth):
    file = write_packed_grey_png(tmp_path / "0.png", samples := INDICES % 2**bit_depth, bit_depth)
    np.testing.assert_array_equal(load_label(file), samples)
    write_packed_grey_png(file, (INDICES % 2) * (2**bit_depth - 1), bit_depth)
    label = load_label(file, ("wall", "floor"), ids={0: 1, 1: 2}, unlabelled=255)
    np.testing.assert_array_equal(label, 1 - INDICES % 2)


@pytest.mark.parametrize(
    ("dtype", "metres_per_unit", "holes"),
    [
        ("uint16", 0.0002, [0, 65535]),
        ("int16", 0.001, [-1, 32767]),
        ("int32", 0.0002, [-1, 65535, 2**31 - 1]),
        ("float16", 0.001, [65504, np.inf]),
        ("float32", 0.0002, [65535, 1e10, np.nan]),
        ("float32", 1, [0, -1, np.nan, np.inf, -np.inf, 65.535, 65504, 65535, 1e10, 3.4e38]),
    ],
)
def test_holes_are_the_same_in_files_and_arrays(tmp_path, dtype, metres_per_unit, holes):
    stored = np.full(48, 60, dtype)
    stored[: len(holes)] = holes
    expected = np.where(np.arange(48) < len(holes), 0, 60 * metres_per_unit).reshape(6, 8)
    np.save(tmp_path / "0.npy", stored := stored.reshape(6, 8))
    for file in (tmp_path / "0.npy", write_openimageio(tmp_path / "0.tif", stored, **{"tiff:half": 1})):
        np.testing.assert_allclose(load_depth(file, metres_per_unit), expected, rtol=1e-6)
    if metres_per_unit == 1:
        np.testing.assert_array_equal(sanitize_depth(stored, CAMERA), expected)


@pytest.mark.parametrize("metres_per_unit", [0.001, 0.0002, 0.0001, 1 / 256])
def test_saturated_value_is_a_hole_after_conversion_to_metres(metres_per_unit):
    stored = np.where(INDICES, DEPTH_MM, 65535).astype(np.float32)
    np.testing.assert_array_equal(sanitize_depth(stored * metres_per_unit, CAMERA) > 0, INDICES > 0)
    assert sanitize_depth((stored - 1) * metres_per_unit, CAMERA).all()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_applies_to_every_layer(tmp_path, orientation):
    def to_stored(upright):
        flipped = upright[:: -1 if orientation in (3, 4, 7, 8) else 1]
        flipped = flipped[:, :: -1 if orientation in (2, 3, 6, 7) else 1]
        return np.ascontiguousarray(flipped.swapaxes(0, 1) if orientation > 4 else flipped)

    (exif := Image.Exif())[0x0112] = orientation
    for suffix in (".png", ".tif"):
        for load, upright in (
            (load_label, LABEL),
            (load_colour, RGB),
            (lambda f: load_depth(f, 1), DEPTH_MM),
        ):
            Image.fromarray(to_stored(upright)).save(file := tmp_path / f"0{suffix}", exif=exif)
            np.testing.assert_array_equal(load(file), upright)
        write_openimageio(file, to_stored(RGB * np.uint16(257)), Orientation=orientation)
        np.testing.assert_array_equal(load_colour(file), RGB)


def test_colour_of_any_sample_type_becomes_8_bit_srgb(tmp_path):
    grey, srgb = RGB[..., 0], RGB / 255
    for white in (255, 4095, 65535):
        Image.fromarray(np.rint(grey * (white / 255)).astype(np.uint16)).save(file := tmp_path / "0.png")
        np.testing.assert_array_equal(load_colour(file), to_three_channels(grey))
    linear = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    for name, pixels in (("0.exr", linear), ("0.tif", srgb), ("1.tif", RGB)):
        np.testing.assert_array_equal(
            load_colour(write_openimageio(tmp_path / name, np.float32(pixels))), RGB
        )
    write_netpbm(tmp_path / "0.ppm", np.rint(srgb * 1000), 1000)
    np.testing.assert_array_equal(load_colour(tmp_path / "0.ppm"), RGB)


@pytest.mark.parametrize("white", [4095, 65535])
def test_dark_image_has_the_range_of_its_set(tmp_path, white):
    greys = [RGB[..., 0] // 32, RGB[..., 0]]
    for index, grey in enumerate(greys):
        Image.fromarray(LABEL).save(tmp_path / f"{index}_label.png")
        Image.fromarray((grey * (white / 255) + (grey < 255)).astype(np.uint16)).save(
            tmp_path / f"{index}_rgb.png"
        )
    for frame, grey in zip(list_frames(tmp_path), greys, strict=True):
        np.testing.assert_array_equal(frame.read_pixels("rgb", DatasetSpec(CAMERA, NYU40))[..., 0], grey)


def test_dark_8_bit_image_that_was_scaled_to_16_bits_stays_dark(tmp_path):
    file = write_openimageio(tmp_path / "0.png", RGB // 32 * np.uint16(257))
    np.testing.assert_array_equal(load_colour(file), RGB // 32)


def test_colour_may_have_another_size_but_not_another_aspect_ratio(tmp_path):
    file, spec = tmp_path / "0.jpg", DatasetSpec(CAMERA.scale_to_size(640, 480), NYU40)
    Image.new("RGB", (1296, 968)).save(file)
    assert FrameFiles(file, None, file).read_pixels("rgb", spec).shape == (968, 1296, 3)
    for width, height in ((480, 640), (640, 360), (640, 460)):
        Image.new("RGB", (width, height)).save(file)
        with pytest.raises(UserError, match=f"is {width}x{height} .* aspect ratio of the 640x480"):
            FrameFiles(file, None, file).read_pixels("rgb", spec)
