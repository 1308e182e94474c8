"""Random crops of the public-domain photographs in scikit-image. docs/appearance.md has the credits."""

import functools
import importlib.resources

from numpy.random import Generator
from PIL import Image, ImageEnhance, ImageOps

from viewsel.scenes.procedural_materials.fields import sample_colour

# These files are in the wheel. scikit-image downloads its other sample images, which are therefore not used.
_PHOTO_FILES = (
    "astronaut.png", "astronaut.png", "camera.png", "chelsea.png", "coffee.png", "rocket.jpg", "coins.png",
)  # fmt: skip
_MAX_SIDE_PX = 320


@functools.cache
def _load_photo(file_name: str) -> Image.Image:
    with (importlib.resources.files("skimage") / "data" / file_name).open("rb") as file:
        return ImageOps.contain(Image.open(file).convert("RGB"), (_MAX_SIDE_PX, _MAX_SIDE_PX))


def sample_photo(rng: Generator, size: tuple[int, int]) -> Image.Image:
    """Return a crop with `size` (width, height). It may be mirrored, monochrome or recoloured."""
    photo = _load_photo(_PHOTO_FILES[rng.integers(len(_PHOTO_FILES))])
    side = int(min(photo.size) * rng.uniform(0.55, 1))
    left, top = int(rng.uniform(0, photo.width - side)), int(rng.uniform(0, 0.6 * (photo.height - side)))
    photo = photo.resize(size, Image.Resampling.BILINEAR, (left, top, left + side, top + side))
    photo = ImageOps.mirror(photo) if rng.random() < 0.5 else photo
    if rng.random() < 0.35:
        middle = tuple((255 * sample_colour(rng, 0.6, 0.45)).astype(int).tolist())
        return ImageOps.colorize(photo.convert("L"), "black", "white", middle)
    return ImageEnhance.Color(photo).enhance(rng.uniform(0.4, 1.1))
