"""Decoding of image files to the sample values that they store, and conversion of those to 8-bit colour.

Pillow decodes palettes and the common 8-bit and greyscale forms. OpenImageIO decodes those that Pillow
truncates or lacks: 16-bit colour, TIFF, OpenEXR and PFM. It lacks TIFF with 64-bit integers or Zstandard,
which tifffile decodes. PGM and PPM are parsed here, because the libraries rescale their samples.
"""

import io
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

DECODING_ERRORS = (OSError, ValueError, EOFError, SyntaxError, Image.DecompressionBombError)
MAX_PIXELS = 2**27
_PILLOW_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "PPM")
_SUFFIXES_BY_SIGNATURE = {b"\x89P": ".png", b"II": ".tif", b"MM": ".tif", b"v/": ".exr"} | dict.fromkeys(
    (b"PF", b"Pf"), ".pfm"
)
_PNG_BIT_DEPTH_OFFSET = 24
_NETPBM_HEADER_PATTERN = re.compile(rb"P([2356])" + rb"(?:\s|#[^\r\n]*+)++(\d+)" * 3 + rb"(\r\n|\s)")
_DEPTH_CHANNEL_PATTERN = re.compile(r"(.*\.)?(z|depth(\.[vyr])?)", re.IGNORECASE)


@dataclass(frozen=True)
class DecodedImage:
    samples: np.ndarray  # (H, W) or (H, W, channels), upright, in the file's sample type
    palette: np.ndarray | None = None  # (N, 3) uint8 colours that `samples` index; a ramp for 1 to 4-bit grey
    max_value: int | None = None  # the sample value of white, if the file declares it
    is_linear: bool = False  # whether the samples are linear light and not sRGB
    is_negative: bool = False  # whether 0 is white

    @property
    def has_known_range(self) -> bool:
        """Whether the file determines the sample value of white."""
        return bool(self.samples.itemsize == 1 or self.max_value or self.is_linear)

    def to_colour(self, infer_bit_depth: bool = False, min_peak: float = 0) -> np.ndarray:
        """Return (H, W, 3) uint8 sRGB, or (H, W, 4) if the image has alpha.

        With `infer_bit_depth`, integer samples that all fit in 8, 10 or 12 bits have that range: cameras
        store such samples in 16-bit files without scaling them. `min_peak` is the largest sample in other
        images of the same camera, so that a dark image gets their range.
        """
        if self.is_negative:
            return 255 - replace(self, is_negative=False).to_colour(infer_bit_depth, min_peak)
        if self.palette is not None:
            return self.palette[self.samples]
        samples = np.atleast_3d(self.samples)
        if samples.shape[2] != 3:
            samples = samples[..., {1: [0, 0, 0], 2: [0, 0, 0, 1]}.get(samples.shape[2], [0, 1, 2, 3])]
        if samples.dtype == np.uint8 and self.max_value in (None, 255):
            return samples
        values = np.nan_to_num(samples.astype(np.float32), posinf=1)
        peak = max(min_peak, float(values[..., :3].max()))
        if samples.dtype.kind == "f":
            values /= 255 if peak > 2 and not self.is_linear else 1
        elif self.max_value:
            values /= self.max_value
        else:
            # 8-bit samples that were scaled to 16 bits are multiples of 257, however dark they are.
            is_unscaled = infer_bit_depth and peak <= 4095 and (values[..., :3] % 257).any()
            ranges = (255, 1023, 4095) if is_unscaled else (65535,)
            values /= next((limit for limit in ranges if peak <= limit), peak)
        values = values.clip(0, 1)
        if self.is_linear:
            rgb = values[..., :3]
            rgb[:] = np.where(rgb <= 0.0031308, 12.92 * rgb, 1.055 * rgb ** (1 / 2.4) - 0.055)
        return np.rint(values * 255).astype(np.uint8)


def decode_image(data: bytes, is_depth: bool = False, max_pixels: int = MAX_PIXELS) -> DecodedImage:
    """Decode the image file `data` and apply its EXIF orientation. Raises one of `DECODING_ERRORS`.

    With `is_depth`, an OpenEXR file that has a channel named `Z` or `depth` is reduced to that channel.
    """
    if header := _NETPBM_HEADER_PATTERN.match(data):
        return _decode_netpbm(data, header)
    suffix = _SUFFIXES_BY_SIGNATURE.get(data[:2])
    if suffix == ".tif":
        return _decode_tiff(data, max_pixels)
    if suffix in (".exr", ".pfm"):
        return _decode_with_openimageio(data, suffix, max_pixels, is_depth)
    with _open_with_pillow(data, max_pixels) as image:
        bit_depth = data[_PNG_BIT_DEPTH_OFFSET] if suffix == ".png" else 8
        if bit_depth == 16 and image.mode != "I;16":
            return _decode_with_openimageio(data, ".png", max_pixels)
        return _decode_with_pillow(image, bit_depth)


def open_colour_image(
    data: bytes,
    formats: Sequence[str] | None = None,
    infer_bit_depth: bool = False,
    max_pixels: int = MAX_PIXELS,
) -> Image.Image:
    """Open the image file `data` with 8 bits per channel. Raises one of `DECODING_ERRORS`.

    A file that already has 8 bits is opened lazily, so that `Image.draft` applies. `formats` restricts
    Pillow's decoders; see `DecodedImage.to_colour` for `infer_bit_depth`.
    """
    try:
        image = Image.open(io.BytesIO(data), formats=tuple(formats) if formats else None)
        # Pillow keeps the high byte of 16-bit colour, which is right if the samples span all 16 bits.
        has_wide_colour = image.format in ("PNG", "TIFF") and ";16" in str(image.tile[:1])
        if not (image.mode.startswith(("I", "F")) or (has_wide_colour and infer_bit_depth)):
            return image
    except UnidentifiedImageError:
        pass
    return Image.fromarray(decode_image(data, max_pixels=max_pixels).to_colour(infer_bit_depth))


def read_orientation(data: bytes) -> int:
    """Return the EXIF orientation, from 1 to 8, of the image file `data`. Raises one of `DECODING_ERRORS`."""
    with _open_with_pillow(data, MAX_PIXELS) as image:
        return image.getexif().get(ExifTags.Base.Orientation, 1)


def _open_with_pillow(data: bytes, max_pixels: int) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(data), formats=_PILLOW_FORMATS)
    except UnidentifiedImageError:
        raise ValueError("the image format is not recognised") from None
    _check_pixel_count(image.width * image.height, max_pixels)
    return image


def _decode_tiff(data: bytes, max_pixels: int) -> DecodedImage:
    import tifffile

    try:
        with tifffile.TiffFile(io.BytesIO(data)) as file:
            page = file.pages.first
            _check_pixel_count(page.size // min(page.samplesperpixel, 4), max_pixels)
            is_64_bit_integer = page.dtype in (np.int64, np.uint64)
            if is_64_bit_integer or (page.compression == tifffile.COMPRESSION.ZSTD and page.colormap is None):
                samples = np.moveaxis(page.asarray(), 0, -1) if page.axes == "SYX" else page.asarray()
                return DecodedImage(apply_orientation(samples, page.tags.valueof("Orientation", 1)))
    except MemoryError:
        raise
    except Exception as error:  # tifffile raises almost any exception type for malformed input
        raise ValueError(str(error)) from error
    if page.bitspersample in (1, 2, 4) or page.photometric in (
        tifffile.PHOTOMETRIC.PALETTE,
        tifffile.PHOTOMETRIC.SEPARATED,
    ):
        with _open_with_pillow(data, max_pixels) as image:
            decoded = _decode_with_pillow(image, page.bitspersample)
    else:
        decoded = _decode_with_openimageio(data, ".tif", max_pixels)
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and page.dtype in (np.uint8, np.bool):
        # Both libraries invert these samples for display.
        return replace(decoded, samples=2**page.bitspersample - 1 - decoded.samples, is_negative=True)
    return decoded


def _decode_with_pillow(image: Image.Image, bit_depth: int) -> DecodedImage:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode in ("P", "PA"):
        indices = np.asarray(image.getchannel(0))
        palette = np.array(image.getpalette() or (), np.uint8).reshape(-1, 3)
        if indices.max() >= len(palette):  # a file that was saved without a palette, or with a truncated one
            return DecodedImage(indices)
        return DecodedImage(indices, palette)
    if image.mode == "1" or (image.mode == "L" and bit_depth in (2, 4)):  # Pillow scales these to 8 bits
        step = 255 if image.mode == "1" else 255 // (2**bit_depth - 1)
        ramp = np.arange(0, 256, step).astype(np.uint8)
        return DecodedImage(np.asarray(image.convert("L")) // step, np.column_stack([ramp] * 3))
    return DecodedImage(np.asarray(image.convert("RGB") if image.mode == "CMYK" else image))


def _decode_netpbm(data: bytes, header: re.Match[bytes]) -> DecodedImage:
    kind, width, height, max_value = map(int, header.groups()[:4])
    if not (0 < max_value < 2**16 and width and height):
        raise ValueError(f"the header gives the size {width}x{height} and the maximum {max_value}")
    shape = (height, width, 3) if kind in (3, 6) else (height, width)
    dtype, count = np.min_scalar_type(max_value), width * height * (3 if kind in (3, 6) else 1)
    if kind in (2, 3):
        tokens = re.sub(rb"#[^\r\n]*", b"", data[header.end() :]).split()
        samples = np.fromiter(map(float, tokens), np.float32)[:count]
    else:
        # The header ends with one whitespace byte, so LF after CR is a sample unless the file is longer.
        offset = max(header.start(5) + 1, min(header.end(), len(data) - count * dtype.itemsize))
        samples = np.frombuffer(data, dtype.newbyteorder(">"), offset=offset, count=min(count, len(data)))
    if len(samples) < count:
        raise ValueError("the file is truncated")
    if samples.min() < 0 or samples.max() > np.iinfo(dtype).max:
        raise ValueError(f"a sample is outside the header's range of 0 to {max_value}")
    return DecodedImage(samples.astype(dtype).reshape(shape), max_value=max_value)


def _decode_with_openimageio(
    data: bytes, suffix: str, max_pixels: int, is_depth: bool = False
) -> DecodedImage:
    import OpenImageIO as oiio

    oiio.attribute("try_all_readers", 0)
    oiio.attribute("exr_threads", -1)  # no thread pool: each worker process has one core
    config = oiio.ImageSpec()
    config.attribute("oiio:UnassociatedAlpha", 1)  # otherwise the samples are multiplied by alpha
    with tempfile.TemporaryDirectory() as directory:  # the Python bindings cannot read from memory
        (file := Path(directory, f"image{suffix}")).write_bytes(data)
        if not (reader := oiio.ImageInput.open(str(file), config)):
            raise ValueError(_format_error(oiio.geterror(), file))
        try:
            part, channels = 0, None
            while is_depth and suffix == ".exr" and not channels and reader.seek_subimage(part, 0):
                channels = _find_depth_channel(reader.spec().channelnames)
                part += not channels
            spec = reader.spec(part := part if channels else 0, 0)
            channels = channels or range(min(spec.nchannels, 4))
            _check_pixel_count(spec.image_pixels(), max_pixels)
            samples = reader.read_image(part, 0, channels.start, channels.stop, spec.format)
            if samples is None:
                raise ValueError(_format_error(reader.geterror(), file))
        finally:
            reader.close()
    bit_depth, max_value = spec.get_int_attribute("oiio:BitsPerSample"), None
    if samples.dtype.kind == "u" and 0 < bit_depth < 8 * samples.itemsize:  # undo the scaling of packed bits
        max_value = 2**bit_depth - 1
        samples = np.rint(samples * (max_value / np.iinfo(samples.dtype).max)).astype(samples.dtype)
    samples = apply_orientation(samples, spec.get_int_attribute("Orientation", 1))
    return DecodedImage(
        samples[..., 0] if samples.shape[2:] == (1,) else samples,
        max_value=max_value,
        is_linear=suffix in (".exr", ".pfm"),
    )


def _find_depth_channel(names: Sequence[str]) -> range | None:
    """Return the index range of the depth channel in `names`. A `Z` that has an `X` is part of a vector."""
    for index, name in enumerate(names):
        if _DEPTH_CHANNEL_PATTERN.fullmatch(name) and (
            "depth" in name.lower() or f"{name[:-1]}x".lower() not in map(str.lower, names)
        ):
            return range(index, index + 1)
    return None


def apply_orientation(samples: np.ndarray, orientation: int) -> np.ndarray:
    """Return `samples` (H, W, ...) upright, given their EXIF `orientation` from 1 to 8."""
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(0, 1)
    row_step, column_step = (-1 if orientation in flipped else 1 for flipped in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return np.ascontiguousarray(samples[::row_step, ::column_step])


def _check_pixel_count(pixel_count: int, max_pixels: int) -> None:
    if pixel_count > max_pixels:
        raise ValueError(f"the image has {pixel_count:,} pixels; the limit is {max_pixels:,}")


def _format_error(message: str, temporary_file: Path) -> str:
    return message.replace(str(temporary_file), temporary_file.name).strip().partition("\n")[0]
