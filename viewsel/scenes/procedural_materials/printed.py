"""Procedural images of printed and written things, each of which fills one face without repeating.

Each `draw_*` function returns (S, S, 3) sRGB in [0, 1].
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from viewsel.scenes.procedural_materials.canvas import Box, Canvas
from viewsel.scenes.procedural_materials.fields import generate_noise, sample_colour

_SMALL_SIZE = 96
_MARKER_COLOURS = np.array([(0.15, 0.15, 0.2), (0.15, 0.25, 0.6), (0.7, 0.2, 0.2), (0.15, 0.45, 0.3)])


def _sample_print_colour(rng: Generator) -> np.ndarray:
    """Return (3,) sRGB: white, black or a strong colour."""
    choice = rng.random()
    return (
        sample_colour(rng, 0.12, 0.8)
        if choice < 0.3
        else sample_colour(rng, 0.95) * (0.25 if choice < 0.45 else 1)
    )


def _sample_contrasting_ink(rng: Generator, background: np.ndarray) -> np.ndarray:
    return 0.5 * sample_colour(rng, 0.9) if background.mean() > 0.5 else sample_colour(rng, 0.35, 0.85)


def _get_inner_box(box: Box, *fractions: float) -> Box:
    """Return the part of `box` at the `fractions` left, top, right and bottom."""
    return (np.tile(box[:2], 2) + np.tile(np.subtract(box[2:], box[:2]), 2) * fractions).tolist()


def _print_cover(canvas: Canvas, rng: Generator, box: Box) -> None:
    """Print the front of a book, a poster or a packet: a title, a picture and small text."""
    background, top = _sample_print_colour(rng), rng.uniform(0.05, 0.2)
    ink, margin = _sample_contrasting_ink(rng, background), float(rng.choice([0, 0.08, 0.2]))
    canvas.fill_rectangle(box, background)
    picture_box = _get_inner_box(box, margin, top + 0.24, 1 - margin, rng.uniform(0.7, 0.85))
    if rng.random() < 0.65:
        canvas.paste_photo(picture_box)
    else:
        (canvas.fill_ellipse if margin else canvas.fill_rectangle)(picture_box, _sample_print_colour(rng))
        canvas.write_title(_get_inner_box(picture_box, 0.2, 0.3, 0.8, 0.7), background)
    canvas.write_title(
        _get_inner_box(box, 0.1, top, rng.uniform(0.7, 0.92), top + rng.uniform(0.12, 0.22)), ink
    )
    canvas.write_title(_get_inner_box(box, 0.15, 0.88, 0.85, 0.95), ink)


def _print_page(canvas: Canvas, rng: Generator, box: Box) -> None:
    top, bottom = 0.16, rng.uniform(0.5, 0.92)
    canvas.write_title(
        _get_inner_box(box, 0.12, 0.07, rng.uniform(0.4, 0.88), 0.12), 0.7 * sample_colour(rng)
    )
    if rng.random() < 0.35:
        canvas.paste_photo(_get_inner_box(box, 0.12, top, rng.uniform(0.5, 0.88), 0.42))
        top = 0.46
    canvas.write_paragraph(
        _get_inner_box(box, 0.12, top, 0.88, bottom), rng.uniform(0.4, 0.7), rng.uniform(0.022, 0.034)
    )


def _print_spine(canvas: Canvas, rng: Generator, box: Box) -> None:
    background, top = _sample_print_colour(rng) * rng.uniform(0.7, 1), rng.uniform(0.08, 0.3)
    ink = _sample_contrasting_ink(rng, background)
    canvas.fill_rectangle(box, background)
    canvas.fill_rectangle(_get_inner_box(box, 0, rng.uniform(0.75, 0.9), 1, 0.93), _sample_print_colour(rng))
    canvas.write_title(
        _get_inner_box(box, 0.25, top, 0.75, top + rng.uniform(0.3, 0.5)), ink, is_vertical=True
    )


def _pin_notes(canvas: Canvas, rng: Generator, count: int, max_size: float, bottom: float = 1) -> None:
    """Scatter photographs, sheets of paper and coloured cards above `bottom`."""
    for _ in range(count):
        width, height = max_size * rng.uniform(0.35, 1, 2) * (1, bottom)
        left, top, kind = (
            rng.uniform(0.04, 0.96 - width),
            rng.uniform(0.04, 0.96 * bottom - height),
            rng.random(),
        )
        box = left, top, left + width, top + height
        canvas.fill_rectangle(box, 0.95 if kind < 0.75 else sample_colour(rng, 0.8, 0.6))
        if kind < 0.4:
            canvas.paste_photo(_get_inner_box(box, 0.05, 0.05, 0.95, 0.95))
        else:
            canvas.write_paragraph(_get_inner_box(box, 0.12, 0.2, 0.88, 0.9), 0.5, 0.013)


def draw_cover(rng: Generator) -> np.ndarray:
    canvas = Canvas(rng, 1, _SMALL_SIZE)
    _print_cover(canvas, rng, (0, 0, 1, 1))
    return canvas.to_array()


def draw_poster(rng: Generator) -> np.ndarray:
    canvas = Canvas(rng, 0.95, 2 * _SMALL_SIZE)
    _print_cover(canvas, rng, (0.02, 0.02, 0.98, 0.98))
    return canvas.to_array()


def draw_page(rng: Generator) -> np.ndarray:
    canvas = Canvas(rng, 1, 128)
    _print_page(canvas, rng, (0, 0, 1, 1))
    return canvas.to_array()


def draw_spine(rng: Generator) -> np.ndarray:
    canvas = Canvas(rng, 1, 48)
    _print_spine(canvas, rng, (0, 0, 1, 1))
    return canvas.to_array()


def draw_plain_spine(rng: Generator) -> np.ndarray:
    """Draw a title on a spine of one colour, which the material gives."""
    canvas, top = Canvas(rng, 0.8, 48), rng.uniform(0.1, 0.3)
    canvas.write_title(
        (0.25, top, 0.75, top + rng.uniform(0.3, 0.5)), float(rng.choice([0.15, 0.3, 1])), is_vertical=True
    )
    canvas.fill_rectangle((0.15, 0.86, 0.85, 0.93), rng.uniform(0.2, 1))
    return canvas.to_array()


def draw_book_row(rng: Generator) -> np.ndarray:
    canvas, left = Canvas(rng, 0.06, 160), 0.0
    while left < 1:
        width = rng.uniform(0.035, 0.11)
        _print_spine(canvas, rng, (left, max(rng.uniform(-0.1, 0.22), 0), left + width - 0.006, 1))
        left += width
    return canvas.to_array()


def draw_goods(rng: Generator) -> np.ndarray:
    """Draw a row of packets, in runs of the same product."""
    packet_count = int(rng.choice([4, 6, 8]))
    columns: list[np.ndarray] = []
    while len(columns) < packet_count:
        canvas = Canvas(rng, 0.08, 2 * _SMALL_SIZE)
        _print_cover(canvas, rng, (0.006, rng.uniform(0, 0.25), 1 / packet_count - 0.006, 1))
        columns += [canvas.to_array()[:, : 2 * _SMALL_SIZE // packet_count]] * int(rng.integers(1, 4))
    return np.hstack(columns[:packet_count])


def draw_label(rng: Generator) -> np.ndarray:
    """Draw a printed band around a container of one colour, which the material gives."""
    canvas = Canvas(rng, 0.75, _SMALL_SIZE)
    _print_cover(canvas, rng, (0, rng.uniform(0.25, 0.45), 1, rng.uniform(0.75, 0.92)))
    return canvas.to_array()


def draw_cardboard(rng: Generator) -> np.ndarray:
    canvas, (left, top) = Canvas(rng, 0.8, 128), rng.uniform(0.1, 0.5, 2)
    canvas.fill_rectangle((0.44, 0, 0.56, float(rng.choice([0.3, 0.3, 1]))), float(rng.choice([0.68, 0.9])))
    canvas.write_title((left, top, left + 0.45, top + rng.uniform(0.1, 0.2)), 0.5 * sample_colour(rng))
    if rng.random() < 0.6:
        canvas.fill_rectangle((0.6, 0.68, 0.9, 0.92), 1)
        canvas.write_paragraph((0.63, 0.72, 0.88, 0.92), 0.3, 0.04)
    return np.asarray(canvas.to_array() * (1 + 0.025 * generate_noise(rng, 4, size=128))[..., None])


def draw_page_edges(rng: Generator) -> np.ndarray:
    return np.asarray((0.88 + 0.07 * generate_noise(rng, 0.5, 20, _SMALL_SIZE))[..., None] * (1, 1, 0.96))


def draw_scribbles(rng: Generator) -> np.ndarray:
    """Draw handwriting, diagrams and erased smears on a white board."""
    canvas = Canvas(rng, 0.97, 384)
    for _ in range(rng.integers(1, 7)):
        ink, (left, top) = _MARKER_COLOURS[rng.integers(4)], rng.uniform(0.04, 0.7, 2)
        ink = ink + rng.uniform(0, 0.6) * (1 - ink)
        if rng.random() < 0.3:
            corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0), (-0.6, 0.4)]) * rng.uniform(
                0.06, 0.22, 2
            )
            canvas.draw_line(corners + rng.normal((left, top), 0.005, corners.shape), ink)
        for y in top + 0.03 + rng.uniform(0.04, 0.06) * np.arange(rng.integers(1, 7)):
            for x in left + 0.065 * np.arange(rng.integers(1, 6)):
                stroke = np.c_[np.linspace(x, x + rng.uniform(0.025, 0.055), 12), np.full(12, y + 0.03 * x)]
                canvas.draw_line(stroke + rng.normal(0, (0.002, 0.007), stroke.shape), ink)
    _pin_notes(canvas, rng, max(int(rng.integers(-5, 5)), 0), 0.14)
    return np.asarray(canvas.to_array() * (1 - 0.008 * generate_noise(rng, 4, 9, 384) ** 2)[..., None])


def draw_chalk(rng: Generator) -> np.ndarray:
    board = np.array([0.15, rng.uniform(0.16, 0.3), 0.18])
    return np.asarray(board + 1.2 * (0.97 - draw_scribbles(rng).mean(axis=2, keepdims=True)))


def draw_noticeboard(rng: Generator) -> np.ndarray:
    canvas = Canvas(rng, (0.66, 0.5, 0.34) if rng.random() < 0.6 else sample_colour(rng))
    _pin_notes(canvas, rng, int(rng.integers(8, 26)), 0.3)
    return canvas.to_array()


def draw_magnets(rng: Generator) -> np.ndarray:
    """Draw the notes and magnets on a white, grey or black refrigerator door."""
    canvas = Canvas(rng, float(rng.choice([0.93, 0.9, 0.87, 0.6, 0.12])), 192)
    _pin_notes(canvas, rng, int(rng.integers(2, 20)), 0.28, rng.uniform(0.55, 0.9))
    for left, top in rng.uniform(0.1, (0.9, 0.7), (rng.integers(3, 14), 2)):
        canvas.fill_ellipse((left, top, left + 0.06, top + 0.04), sample_colour(rng, 1))
    return canvas.to_array()


def draw_desktop(rng: Generator) -> np.ndarray:
    """Draw windows on a computer screen."""
    canvas = Canvas(rng, (0.2, 0.4, 0.7), 128)
    if rng.random() < 0.5:
        canvas.paste_photo((0, 0, 1, 1))
    for left, top in rng.uniform(0, 0.4, (rng.integers(1, 4), 2)):
        box = left, top, left + 0.6, top + 0.55
        canvas.fill_rectangle(box, 0.97)
        canvas.fill_rectangle(_get_inner_box(box, 0, 0, 1, 0.06), sample_colour(rng, 0.4))
        _print_page(canvas, rng, box)
    canvas.fill_rectangle((0, 0.95, 1, 1), 0.2)
    return canvas.to_array()


def draw_keyboard(rng: Generator) -> np.ndarray:
    canvas = Canvas(rng, 0.35, 128)
    for row, column in np.ndindex(5, 18):
        left, top = 0.03 + (column + 0.3 * (row % 3)) / 20, 0.08 + row / 5.8
        canvas.fill_rectangle((left, top, left + 0.04, top + 0.13), rng.uniform(0.8, 1))
    return canvas.to_array()


def draw_controls(rng: Generator) -> np.ndarray:
    """Draw a display and rows of buttons."""
    canvas, left = Canvas(rng, 0.75, _SMALL_SIZE), rng.uniform(0.1, 0.4)
    canvas.fill_rectangle((left, 0.12, left + 0.45, 0.36), 0.08)
    canvas.write_title((left + 0.08, 0.16, left + 0.37, 0.32), (0.5, 1, 0.8))
    ink = float(rng.choice([0.25, 1]))
    for row, column in np.ndindex(int(rng.integers(1, 4)), 5):
        x, y = 0.12 + 0.16 * column, 0.46 + 0.16 * row
        canvas.fill_ellipse((x, y, x + 0.1, y + 0.1), ink)
    return canvas.to_array()


# The keys are the `image` names in finishes.yaml, and they seed the textures.
PRINTS: dict[str, Callable[[Generator], np.ndarray]] = {
    "cover": draw_cover,
    "poster": draw_poster,
    "page": draw_page,
    "spine": draw_spine,
    "plain_spine": draw_plain_spine,
    "book_row": draw_book_row,
    "goods": draw_goods,
    "label": draw_label,
    "cardboard": draw_cardboard,
    "page_edges": draw_page_edges,
    "scribbles": draw_scribbles,
    "chalk": draw_chalk,
    "noticeboard": draw_noticeboard,
    "magnets": draw_magnets,
    "desktop": draw_desktop,
    "keyboard": draw_keyboard,
    "controls": draw_controls,
}
