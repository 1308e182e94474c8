"""Decoding of image files as textures. Each process caches them, so users of one file share one object."""

import warnings
import weakref

import cachetools
import numpy as np
from PIL import Image

from viewsel.image_decoding import open_colour_image
from viewsel.scenes.files.resolvers import LazyFile
from viewsel.scenes.materials import Texture

MAX_SIDE = 1024
MAX_PIXELS = 8192**2
# Pillow decodes these formats without starting an external program.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "DDS", "PPM", "TGA")
_MAX_CACHE_BYTES = 2**27

_texture_cache: cachetools.LRUCache[LazyFile, Texture | None] = cachetools.LRUCache(
    _MAX_CACHE_BYTES, lambda texture: 2**14 + (texture.pixels.nbytes if texture else 0)
)
_live_textures: weakref.WeakValueDictionary[LazyFile, Texture] = weakref.WeakValueDictionary()


def load_texture(file: LazyFile) -> Texture | None:
    """Return the texture in `file`, or None if the file is corrupt, too large or not an image."""
    if file not in _texture_cache:
        _texture_cache[file] = _live_textures.get(file) or _decode_texture(file)
    if texture := _texture_cache[file]:
        _live_textures[file] = texture  # a house may use more textures than the LRU cache holds
    return texture


def _decode_texture(file: LazyFile) -> Texture | None:
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            open_colour_image(file.read_bytes(), _FORMATS, max_pixels=MAX_PIXELS) as image,
        ):
            image.draft(None, (MAX_SIDE, MAX_SIDE))
            return Texture(to_rgb_pixels(image)) if image.width * image.height <= MAX_PIXELS else None
    except MemoryError:
        raise
    except Exception:  # decoders raise almost any exception type for malformed input
        return None


def to_rgb_pixels(image: Image.Image, max_side: int = MAX_SIDE) -> np.ndarray:
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((max_side, max_side), Image.Resampling.BILINEAR)
    pixels = np.array(image)
    # Depth and label images ignore alpha cut-outs, so transparent pixels get the mean opaque colour.
    if image.mode == "RGBA" and (is_opaque := pixels[..., 3] > 127).any():
        pixels[~is_opaque] = pixels[is_opaque].mean(axis=0)
    return np.ascontiguousarray(pixels[..., :3])
