"""The colours of classes in label images, chosen to be far apart in CIELAB."""

import functools
from collections.abc import Sequence

import numpy as np

from viewsel.classes import STRUCTURE_CLASSES, get_class_labels

_STRUCTURE_COLOURS = ((176, 196, 222), (150, 110, 60), (255, 250, 205))  # of STRUCTURE_CLASSES
_LEVEL_COUNT = 16  # per channel, of the sRGB grid from which colours are chosen
_MIN_LIGHTNESS = 25  # L*; hues are hard to tell apart in darker colours
# Wall, floor, ceiling and unlabelled pixels border every class, so they get this multiple of the distance.
_STRUCTURE_MARGIN = 1.3
# Differences are less visible at high chroma, so chroma C becomes log(1 + kC) / k.
_CHROMA_WEIGHT = 0.02  # k
_XYZ_FROM_RGB = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def get_class_palette(classes: Sequence[str]) -> np.ndarray:
    """Return the read-only (C + 1, 3) uint8 sRGB colour of each label. Row 0, unlabelled, is black.

    Wall, floor and ceiling have fixed colours. Each other class in turn gets the colour that is farthest from
    those in use, so appending one changes no colour, and the first classes are the most distinct.
    """
    return _build_palette(tuple(classes))


def get_label_colour(name: str, classes: Sequence[str]) -> tuple[int, ...]:
    """Return the (red, green, blue) of the class `name` in the palette of `classes`."""
    return tuple(get_class_palette(classes)[classes.index(name) + 1].tolist())


def convert_to_lab(rgb: np.ndarray) -> np.ndarray:
    """Return (..., 3) CIELAB values, under D65, of (..., 3) sRGB values from 0 to 255."""
    values = rgb / 255
    linear = np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)
    xyz = linear @ _XYZ_FROM_RGB.T / _XYZ_FROM_RGB.sum(axis=1)
    x, y, z = np.moveaxis(np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz * 841 / 108 + 4 / 29), -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1)


@functools.lru_cache(maxsize=32)
def _build_palette(classes: tuple[str, ...]) -> np.ndarray:
    candidates = np.indices([_LEVEL_COUNT] * 3).reshape(3, -1).T * (255 // (_LEVEL_COUNT - 1))
    candidates = candidates[convert_to_lab(candidates)[:, 0] >= _MIN_LIGHTNESS]
    points = _compute_perceptual_points(candidates)
    reserved_points = _compute_perceptual_points(np.array([(0, 0, 0), *_STRUCTURE_COLOURS]))
    distances = np.linalg.norm(points[:, None] - reserved_points, axis=-1).min(axis=1) / _STRUCTURE_MARGIN
    fixed_colours = dict(
        zip(get_class_labels(STRUCTURE_CLASSES, classes).tolist(), _STRUCTURE_COLOURS, strict=True)
    )
    palette = np.zeros((len(classes) + 1, 3), np.uint8)
    for label in range(1, len(palette)):
        if label in fixed_colours:
            palette[label] = fixed_colours[label]
        else:
            palette[label] = candidates[index := distances.argmax()]
            distances = np.minimum(distances, np.linalg.norm(points - points[index], axis=1))
    palette.flags.writeable = False
    return palette


def _compute_perceptual_points(rgb: np.ndarray) -> np.ndarray:
    """Return (N, 3) CIELAB values of (N, 3) sRGB values, with chroma compressed logarithmically."""
    lab = convert_to_lab(rgb)
    chroma = _CHROMA_WEIGHT * np.hypot(lab[:, 1:2], lab[:, 2:]) + 1e-9
    lab[:, 1:] *= np.log1p(chroma) / chroma
    return lab
