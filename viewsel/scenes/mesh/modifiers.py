"""Detection of small objects that are named after their location, as in `bed_gizmo`.

The name alone does not decide this, because an unlisted last word may be a product name, as in `bed_malm`.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from viewsel.classes import STRUCTURE_CLASSES
from viewsel.scenes.files.parts import MeshPart
from viewsel.scenes.labels import ClassMapper
from viewsel.scenes.phrases import get_vocabulary, tokenize_without_numbers
from viewsel.scenes.revision import has_revision_2_rules

# The longest side of an object of each class is at least this long.
_MIN_LENGTHS_M = {
    **dict.fromkeys(("bed", "sofa", "bathtub", "door"), 0.8),
    **dict.fromkeys(("desk", "counter", "bookshelf", "dresser", "toilet", *STRUCTURE_CLASSES), 0.55),
    **dict.fromkeys(("table", "chair", "cabinet", "shelves", "night_stand", "refridgerator"), 0.4),
    **dict.fromkeys(("window", "curtain", "television", "sink"), 0.3),
}
_MIN_TILE_COUNT = 10  # at least this number of small objects with one name may form a floor or a wall


def find_modifier_names(parts: Sequence[MeshPart], labels: ClassMapper, unit_m: float) -> list[bool]:
    """Return whether each of `parts` is too small for its default class, and its name has another head."""
    if not has_revision_2_rules():
        return [False] * len(parts)
    name_counts = Counter(tokenize_without_numbers(part.stems[0]) for part in parts)

    def is_modifier_name(part: MeshPart) -> bool:
        class_name = labels.get_class(*part.stems)
        if class_name not in _MIN_LENGTHS_M or labels.classify_object(*part.stems)[1].row:
            return False
        name_count = name_counts[tokenize_without_numbers(part.stems[0])]
        if class_name in STRUCTURE_CLASSES and name_count >= _MIN_TILE_COUNT:
            return False
        class_names = (name for name in part.stems if labels.get_class(name))
        if not all(map(get_vocabulary().has_unlisted_word_after_head, class_names)):
            return False
        sides_m = np.ptp(part.model.bounds, axis=0) * np.linalg.norm(part.to_file[:3, :3], axis=0) * unit_m
        return sides_m.max() < _MIN_LENGTHS_M[class_name]

    return list(map(is_modifier_name, parts))
