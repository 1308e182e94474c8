"""A PNG encoder that uses one row filter and ISA-L's deflate, and a decoder for its greyscale files.

On depth images it is five times as fast as Pillow, libpng and spng at their fastest settings, and its files
are no larger. Those encoders take longer than rendering does.
"""

import math
import re

import numpy as np
from isal import isal_zlib

from viewsel.image_decoding import MAX_PIXELS

PNG_TRAILER = b"IEND\xaeB`\x82"
_UP_FILTER = 2  # PNG's Up filter: stores each byte's difference from the byte above
_GREY_HEADER_PATTERN = re.compile(
    rb"\x89PNG\r\n\x1a\n\0\0\0\rIHDR(.{4})(.{4})([\x08\x10])\0{4}.{4}(.{4})tEXtviewsel\0", re.DOTALL
)


def encode_png(pixels: np.ndarray, keyword: bytes, text: bytes) -> bytes:
    """Encode (H, W) or (H, W, 3) uint8 or uint16 `pixels`, preceded by a tEXt chunk `keyword`: `text`."""
    height, width = pixels.shape[:2]
    rows = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">")).view(np.uint8).reshape(height, -1)
    filtered = np.empty((height, 1 + rows.shape[1]), np.uint8)
    filtered[:, 0], filtered[0, 1:] = _UP_FILTER, rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    pixel_format = bytes([8 * pixels.itemsize, 2 if pixels.ndim == 3 else 0, 0, 0, 0])
    chunks = (
        b"IHDR" + width.to_bytes(4) + height.to_bytes(4) + pixel_format,
        b"tEXt" + keyword + b"\0" + text,
        b"IDAT" + isal_zlib.compress(filtered.data, 1),
        b"IEND",
    )
    framed_chunks = (
        (len(chunk) - 4).to_bytes(4) + chunk + isal_zlib.crc32(chunk).to_bytes(4) for chunk in chunks
    )
    return b"".join([b"\x89PNG\r\n\x1a\n", *framed_chunks])


def decode_generated_png(data: bytes) -> np.ndarray | None:
    """Return the (H, W) pixels of an intact greyscale file of `encode_png` with the keyword `viewsel`.

    Returns None for any other `data`, which needs a general decoder.
    """
    if not (header := _GREY_HEADER_PATTERN.match(data)) or not data.endswith(PNG_TRAILER):
        return None
    width, height, bit_depth, text_length = map(int.from_bytes, header.groups())
    chunk = data[header.end(4) + text_length + 8 : -12]  # all between tEXt and IEND
    is_one_chunk = chunk[:8] == max(0, len(chunk) - 12).to_bytes(4) + b"IDAT"
    if not (is_one_chunk and 0 < width * height <= MAX_PIXELS):
        return None
    dtype = np.dtype(f">u{bit_depth // 8}")
    byte_count, decompressor = height * (1 + width * dtype.itemsize), isal_zlib.decompressobj()
    try:
        raw = decompressor.decompress(chunk[8:-4], byte_count + 1)
    except isal_zlib.error:  # type: ignore[misc]  # the stub declares an instance
        return None
    if len(raw) != byte_count or not decompressor.eof:
        return None
    filtered = np.frombuffer(raw, np.uint8).reshape(height, -1)
    if (filtered[:, 0] != _UP_FILTER).any():
        return None
    return _accumulate_rows(filtered[:, 1:].copy()).view(dtype).astype(dtype.newbyteorder("="), copy=False)


def _accumulate_rows(rows: np.ndarray) -> np.ndarray:
    """Return the cumulative sum of uint8 `rows`, in place. Blocks of rows are much faster than `cumsum`."""
    block_height = math.isqrt(len(rows))
    for offset in range(1, block_height):
        rows[offset::block_height] += rows[offset - 1 : -1 : block_height]
    for start in range(block_height, len(rows), block_height):
        rows[start : start + block_height] += rows[start - 1]
    return rows
