"""Labels drawn over their frame, and the legend of their colours."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from viewsel.inspection.examples import colourise_labels, list_visible_classes
from viewsel.inspection.palette import get_label_colour

_OPACITY = 0.55
_SEARCH_SIDE_PX = 160  # labels are subsampled to about this size to find a position for each class name
_ROW_PX, _MAX_ROW_COUNT = 24, 20  # of the legend


def draw_overlay(rgb: np.ndarray, labels: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """Return (H, W, 3) uint8: `labels` (H, W) over `rgb` (h, w, 3) uint8, with the visible classes' names."""
    colours = Image.fromarray(colourise_labels(labels, classes))
    image = Image.blend(Image.fromarray(rgb).resize(colours.size), colours, _OPACITY)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(max(10, max(labels.shape) // 50))
    step = max(1, max(labels.shape) // _SEARCH_SIDE_PX)
    subsampled = labels[::step, ::step]
    for name in list_visible_classes(subsampled, classes):
        distances = ndimage.distance_transform_edt(np.pad(subsampled == classes.index(name) + 1, 1))
        y, x = (step * (int(index) - 1) for index in np.unravel_index(distances.argmax(), distances.shape))
        margin = draw.textlength(name, font) / 2 + 1
        position = (min(max(x, margin), image.width - margin), y)
        draw.text(position, name, "white", font, "mm", stroke_width=max(1, step // 4), stroke_fill="black")
    return np.asarray(image)


def draw_legend(classes: Sequence[str]) -> np.ndarray:
    """Return a (H, W, 3) uint8 table of the colour and the name of each class."""
    font = ImageFont.load_default(15)
    column_px = math.ceil(max(map(font.getlength, classes))) + 2 * _ROW_PX
    row_count = min(len(classes), _MAX_ROW_COUNT)
    image = Image.new("RGB", (column_px * math.ceil(len(classes) / row_count), row_count * _ROW_PX), "white")
    draw = ImageDraw.Draw(image)
    for index, name in enumerate(classes):
        x, y = index // row_count * column_px, index % row_count * _ROW_PX
        draw.rectangle(
            (x + 3, y + 3, x + _ROW_PX - 3, y + _ROW_PX - 3), get_label_colour(name, classes), "grey"
        )
        draw.text((x + _ROW_PX + 4, y + _ROW_PX // 2), name, "black", font, "lm")
    return np.asarray(image)
