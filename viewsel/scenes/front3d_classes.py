"""Classes of the 3D-FRONT mesh types whose meaning depends on their position in the house."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

_OPENING_CLASSES = {"Window": "window", "BayWindow": "window", "Door": "door", "Hole": "door"}
_SLAB_TYPES = ("SlabBottom", "SlabTop")
POSITIONAL_TYPES = ("Pocket", *_SLAB_TYPES)
CONTEXT_TYPES = ("Floor", *_OPENING_CLASSES)

_CASING_WIDTH_M = 0.2  # a casing extends up to this distance beyond its opening
_MIN_SILL_HEIGHT_M = 0.15
_MIN_STOREY_HEIGHT_M = 1.5


class PositionalClassifier:
    def __init__(self, meshes: Iterable[tuple[str, np.ndarray]]) -> None:
        """`meshes` has the type and the (2, 3) world bounds of each mesh of `CONTEXT_TYPES` in a house."""
        self._bounds: dict[str, list[np.ndarray]] = defaultdict(list)
        for mesh_type, bounds in meshes:
            self._bounds[_OPENING_CLASSES.get(mesh_type, "floor")].append(bounds)

    def get_class(self, mesh_type: str, bounds: np.ndarray) -> str:
        """Return the NYU40 class of a mesh of one of the `POSITIONAL_TYPES`, with (2, 3) world `bounds`."""
        heights = [bounds[0, 2] - floor[1, 2] for floor in self._bounds["floor"]]
        if mesh_type in _SLAB_TYPES:  # the lowest slab is visible only through gaps in the floor
            return "ceiling" if max(heights, default=0) > _MIN_STOREY_HEIGHT_M else "floor"
        # A `Pocket` is the casing of a door or a window.
        window_overlap, door_overlap = (self._compute_overlap(bounds, name) for name in ("window", "door"))
        if max(window_overlap, door_overlap) > 0.5:
            return "window" if window_overlap > door_overlap else "door"
        return "window" if min(map(abs, heights), default=0) > _MIN_SILL_HEIGHT_M else "door"

    def _compute_overlap(self, bounds: np.ndarray, class_name: str) -> float:
        """Return the largest fraction of the box `bounds` that lies around one opening of `class_name`."""
        openings = np.reshape(self._bounds[class_name], (-1, 2, 3))
        low, high = bounds[0] - 1e-3, bounds[1] + 1e-3  # a casing may be flat
        extents = np.minimum(high, openings[:, 1] + _CASING_WIDTH_M) - np.maximum(
            low, openings[:, 0] - _CASING_WIDTH_M
        )
        return float((extents.clip(0) / (high - low)).prod(axis=1).max(initial=0))
