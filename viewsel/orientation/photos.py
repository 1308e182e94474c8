"""Load photos and crop them to network inputs.

A box is (x0, y0, x1, y1) in pixels from the top left corner of the photo, after its EXIF orientation is
applied.
"""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from viewsel.errors import UserError
from viewsel.image_decoding import DECODING_ERRORS, DecodedImage, open_colour_image
from viewsel.orientation.settings import CropSettings
from viewsel.scenes.files.listing import get_collection_directory, list_files

# HEIC is listed so that such photos raise an error instead of being skipped silently.
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".exr", ".avif", ".heic")
LUMA_WEIGHTS = np.array([[0.299], [0.587], [0.114]])  # ITU-R 601, as in Pillow
PADDING_GREY = 118  # fill value for the part of a crop that is outside the photo
MIN_BOX_SIDE = 2  # pixels
# A box may extend beyond the photo, as a detector's does: by this fraction of the photo's side, and with this
# fraction of its area.
_MAX_OVERHANG, _MAX_AREA_OUTSIDE = 1 / 3, 0.5

type Photo = str | Path | Image.Image | np.ndarray
type PixelBox = Sequence[float]


def list_photos(path: Path, setting: str) -> dict[str, Path]:
    """Return the photos under `path`, searched recursively and keyed by relative name."""
    return {name: get_collection_directory(path) / name for name in list_files(path, PHOTO_SUFFIXES, setting)}


def open_photo(photo: Photo, min_size: int | None = None) -> Image.Image:
    """Return `photo` as upright RGB, with transparent areas composited over white.

    If `min_size` is given, a JPEG may be decoded at a lower resolution of at least `min_size` pixels per
    side.
    """
    if isinstance(photo, np.ndarray):
        if (
            photo.dtype != np.uint8
            or not photo.size
            or photo.shape[2:] not in ((), (3,), (4,))
            or photo.ndim < 2
        ):
            raise UserError(f"a photo must be (H, W, 3) uint8 RGB, not {photo.shape} {photo.dtype}")
        photo = Image.fromarray(photo)
    if isinstance(photo, Image.Image):
        return _to_upright_rgb(photo)
    try:
        with open_colour_image(Path(photo).read_bytes(), infer_bit_depth=True) as image:
            if min_size:
                image.draft("RGB", (min_size, min_size))
            return _to_upright_rgb(image)
    except FileNotFoundError:
        raise UserError(f"the photo {photo} does not exist") from None
    except DECODING_ERRORS as error:
        raise UserError(f"{photo} cannot be read ({error}); save it as JPEG or PNG") from error


def _to_upright_rgb(image: Image.Image) -> Image.Image:
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        image = Image.fromarray(DecodedImage(np.asarray(image)).to_colour(infer_bit_depth=True))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def expand_box(box: np.ndarray, fraction: float) -> np.ndarray:
    """Return `box` with each edge moved outwards by `fraction` of the box's side."""
    margin = (box[2:] - box[:2]) * fraction
    return np.concatenate([box[:2] - margin, box[2:] + margin])


def clip_box(photo: Image.Image, box: PixelBox | None) -> np.ndarray:
    """Return `box` clipped to the photo, or the whole photo's box if `box` is None."""
    if box is None:
        return np.array([0.0, 0.0, *photo.size])
    if np.shape(box) != (4,) or not np.isfinite(box).all():
        raise UserError(f"invalid box {box}; expected four finite numbers: x0, y0, x1, y1")
    clipped = np.clip(np.array(box, np.float64), 0, photo.size * 2)
    sides, description = clipped[2:] - clipped[:2], ", ".join(f"{edge:g}" for edge in box)
    if sides.min() < MIN_BOX_SIDE:
        raise UserError(
            f"the box {description} is under {MIN_BOX_SIDE} pixels wide or high "
            f"within the {photo.width} x {photo.height} photo; "
            "give left, top, right and bottom in pixels of the photo as displayed"
        )
    overhang = (abs(clipped - box) / (photo.size * 2)).max()
    if (
        overhang > _MAX_OVERHANG
        or 1 - sides.prod() / np.subtract(box[2:], box[:2]).prod() > _MAX_AREA_OUTSIDE
    ):
        raise UserError(
            f"the box {description} lies far outside the {photo.width} x {photo.height} photo, so it is "
            "probably for another size or rotation; give the visible part in pixels of the photo as displayed"
        )
    return clipped


def crop_photo(photo: Image.Image, box: PixelBox | None, crop_settings: CropSettings) -> np.ndarray:
    """Return the (size, size, 3) uint8 network input for `box` in an RGB photo."""
    x0, y0, x1, y1 = expand_box(clip_box(photo, box), crop_settings.context).tolist()
    left, top = math.floor(x0), math.floor(y0)
    padded_crop = Image.new("RGB", (math.ceil(x1) - left, math.ceil(y1) - top), (PADDING_GREY,) * 3)
    padded_crop.paste(photo, (-left, -top))
    return to_network_input(padded_crop, crop_settings, (x0 - left, y0 - top, x1 - left, y1 - top))


def to_network_input(
    image: Image.Image, crop_settings: CropSettings, box: tuple[float, float, float, float] | None = None
) -> np.ndarray:
    """Resize `image`, or its region `box`, to a (size, size, 3) uint8 array."""
    image = image.resize((crop_settings.size, crop_settings.size), Image.Resampling.BICUBIC, box)
    return np.asarray((image if crop_settings.colour else image.convert("L")).convert("RGB"))
