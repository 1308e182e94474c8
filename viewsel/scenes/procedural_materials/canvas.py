"""A square image on which rectangles, imitation text and photographs are drawn."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from viewsel.scenes.procedural_materials.fields import TEXTURE_SIZE
from viewsel.scenes.procedural_materials.photos import sample_photo

type Box = Sequence[float]  # left, top, right and bottom, from 0 to 1
type Ink = float | Sequence[float] | np.ndarray  # a brightness or an sRGB colour, from 0 to 1

_SYLLABLES = (
    "an",
    "ber",
    "co",
    "da",
    "el",
    "for",
    "gi",
    "ho",
    "in",
    "ly",
    "ma",
    "ne",
    "ro",
    "st",
    "ti",
    "ur",
)
_MIN_FONT_PX = 9  # smaller text is drawn as one bar per word
_load_font = functools.cache(ImageFont.load_default)


class Canvas:
    def __init__(self, rng: Generator, background: Ink, size: int = TEXTURE_SIZE) -> None:
        self._rng, self._size = rng, size
        self._image = Image.new("RGB", (size, size), _to_bytes(background))
        self._draw = ImageDraw.Draw(self._image)

    def to_array(self) -> np.ndarray:
        """Return (S, S, 3) float32 sRGB in [0, 1]."""
        return np.asarray(self._image, np.float32) / 255

    def fill_rectangle(self, box: Box, ink: Ink) -> None:
        self._draw.rectangle(self._to_pixels(box), _to_bytes(ink))

    def fill_ellipse(self, box: Box, ink: Ink) -> None:
        self._draw.ellipse(self._to_pixels(box), _to_bytes(ink))

    def draw_line(self, points: np.ndarray | Sequence[float], ink: Ink, width_px: int = 1) -> None:
        """Draw a polyline through `points`, given as x and y in turn."""
        self._draw.line((self._size * np.ravel(points)).tolist(), _to_bytes(ink), width_px)

    def paste_photo(self, box: Box) -> None:
        left, top, right, bottom = self._to_pixels(box)
        self._image.paste(sample_photo(self._rng, (right - left + 1, bottom - top + 1)), (left, top))

    def write_title(self, box: Box, ink: Ink, is_vertical: bool = False) -> None:
        """Fill `box` with one line of random words."""
        left, top, right, bottom = self._to_pixels(box)
        size, rng = (right - left + 1, bottom - top + 1), self._rng
        words = [
            "".join(rng.choice(_SYLLABLES, rng.integers(1, 4)))
            for _ in range(1 + (max(size) > 4 * min(size)))
        ]
        text, font = (str.upper if rng.random() < 0.5 else str.title)(" ".join(words)), _load_font(24)
        mask = Image.new("L", (int(font.getlength(text)) + 2, 24))
        ImageDraw.Draw(mask).text((1, -3), text, 255, font, stroke_width=int(rng.random() < 0.5))
        mask = mask.transpose(Image.Transpose.ROTATE_270) if is_vertical else mask
        self._image.paste(_to_bytes(ink), (left, top), mask.resize(size))

    def write_paragraph(self, box: Box, ink: Ink, line_height: float) -> None:
        """Fill `box` with lines of imitation text."""
        left, top, right, bottom = box
        for y in np.arange(top, bottom - line_height, line_height):
            line_end = right if self._rng.random() < 0.75 else self._rng.uniform(left, right)
            if line_height * self._size >= _MIN_FONT_PX:
                self.write_title((left, y, line_end, y + 0.8 * line_height), ink)
                continue
            edges = left + np.cumsum(np.r_[0, self._rng.uniform(1, 4, 30) * line_height])
            for start, end in zip(edges, edges[1:][edges[1:] < line_end], strict=False):
                self.draw_line(
                    (start, y, end - 0.6 * line_height, y), ink, max(round(0.3 * line_height * self._size), 1)
                )

    def _to_pixels(self, box: Box) -> tuple[int, int, int, int]:
        left, top, right, bottom = (round(self._size * float(value)) for value in box)
        return left, top, max(right - 1, left), max(bottom - 1, top)


def _to_bytes(ink: Ink) -> tuple[int, ...]:
    return tuple(np.broadcast_to(255 * np.clip(ink, 0, 1), 3).astype(int).tolist())
