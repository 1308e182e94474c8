"""The procedural images by name, and their textures, which are computed once per machine."""

import functools

import numpy as np

from viewsel.hashing import compute_code_digest, compute_digest, create_rng
from viewsel.scenes.materials import Texture
from viewsel.scenes.procedural_materials.patterns import PATTERNS
from viewsel.scenes.procedural_materials.pictures import PICTURES
from viewsel.scenes.procedural_materials.printed import PRINTS
from viewsel.scenes.procedural_materials.textiles import FOLDS, TEXTILES
from viewsel.storage.node_cache import get_cached_arrays

IMAGES = PATTERNS | TEXTILES | PICTURES | PRINTS
_WOOD_PATTERNS, _WOOD_GAMMA = ("wood", "planks", "parquet"), (0.85, 1, 1.2)  # reddens dark grain


@functools.cache
def get_cached_texture(image_name: str, folds: str, variant: int) -> Texture:
    """Return a variant of the image `image_name`, shaded with `folds` unless that is empty."""
    key = compute_digest(image_name, folds, variant, compute_code_digest(__name__))
    return Texture(
        get_cached_arrays(key, lambda: {"pixels": _generate_pixels(image_name, folds, variant)})["pixels"]
    )


def _generate_pixels(image_name: str, folds: str, variant: int) -> np.ndarray:
    rng = create_rng(variant, image_name, folds)
    values = np.atleast_3d(IMAGES[image_name](rng)).astype(np.float32).clip(0, 1)
    if image_name in _WOOD_PATTERNS:
        values = values ** np.array(_WOOD_GAMMA, np.float32)
    if folds:
        values = (values * FOLDS[folds](rng)[..., None]).clip(0, 1)
    return np.broadcast_to(np.rint(255 * values).astype(np.uint8), (*values.shape[:2], 3)).copy()
