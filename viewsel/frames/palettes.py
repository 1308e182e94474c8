"""Reading class ids from a palette image, whose ids are either its indices or its grey levels.

Annotation tools store ids as indices, with a palette for display. Lossless optimisers replace the grey levels
or colours of an ordinary image with a palette of just those values, so their indices mean nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from viewsel.errors import UserError, format_setting
from viewsel.frames.spec import DatasetSpec


@dataclass(frozen=True, eq=False)
class Palette:
    colours: np.ndarray  # (N, 3) uint8
    is_used: np.ndarray  # (N,) bool: whether a pixel has that index

    @classmethod
    def from_indices(cls, indices: np.ndarray, colours: np.ndarray) -> Palette:
        return cls(colours, np.bincount(indices.ravel(), minlength=len(colours)) > 0)

    @property
    def is_grey(self) -> bool:
        return not np.ptp(self.colours, axis=1).any()

    @property
    def is_minimal(self) -> bool:
        """Whether every colour is used, apart from black padding."""
        return not self.colours[~self.is_used].any()


def check_colour_palettes(palettes: Mapping[str, Palette], class_count: int) -> None:
    """Reject colour palettes whose indices are not class ids. `palettes` is keyed by file location.

    A minimal palette may have been rebuilt, so it must agree with the set's palette that has the most
    colours. If that one is minimal too, it must be long enough for the classes.
    """
    palettes = {location: palette for location, palette in palettes.items() if not palette.is_grey}
    if not palettes:
        return
    reference = max(palettes.values(), key=lambda palette: np.count_nonzero(palette.colours.any(axis=1)))
    is_reference_short = reference.is_used.all() and len(reference.colours) < class_count
    for location, palette in palettes.items():
        indices = np.flatnonzero(palette.is_used & palette.colours.any(axis=1))
        matches = (palette.colours[indices, None] == reference.colours).all(axis=2)
        has_same_index = (matches & (indices[:, None] == np.arange(len(reference.colours)))).any(axis=1)
        is_reordered = (matches.any(axis=1) & ~has_same_index).any()
        is_short = palette.is_used.all() and len(palette.colours) < class_count
        if (palette.is_minimal and is_reordered) or (
            is_short and (is_reference_short or not has_same_index.all())
        ):
            raise UserError(
                f"{location} has a palette of only the {palette.is_used.sum()} colours that it uses, so its "
                "indices are not class ids; "
                f"give the colour of each class in {format_setting('examples.colours')}"
            )


def decode_palette_ids(indices: np.ndarray, colours: np.ndarray, spec: DatasetSpec) -> np.ndarray:
    """Return the (H, W) stored ids of `indices` (H, W) uint8 into the palette `colours` (N, 3) uint8."""
    if not (palette := Palette.from_indices(indices, colours)).is_grey:
        return indices
    known_ids = [spec.unlabelled, *(spec.ids or range(1, len(spec.classes) + 1))]
    levels, is_used = colours[:, 0], palette.is_used
    distinct_levels, first_indices = np.unique(levels, return_index=True)
    if is_used[first_indices].sum() < is_used.sum():  # the levels would merge ids, as a blank palette does
        return indices
    is_known_level = np.isin(levels, known_ids)
    if len(levels) > 1 and np.array_equal(levels, np.linspace(0, 255, len(levels))):
        # An even ramp, as in 1 to 4-bit grey: ids are rarely its levels, unless one of them is 255.
        has_known_indices = np.isin(np.flatnonzero(is_used), known_ids).all()
        uses_levels = is_known_level[is_used].all() and (is_used[-1] or not has_known_indices)
    else:
        # A display palette has unused levels that are not ids. Black is padding.
        uses_levels = len(distinct_levels) == 256 or (is_known_level | is_used | (levels == 0)).all()
    return levels[indices] if uses_levels else indices
