"""Detect classes whose meaning depends on left and right, for which a mirrored frame has wrong labels."""

import re
from collections.abc import Collection, Sequence

import numpy as np
from scipy import stats

_SIDE_WORDS = frozenset(
    {"left", "right", "lh", "rh", "lhs", "rhs", "starboard", "clockwise", "links", "rechts"}
    | {"linke", "rechte", "gauche", "droit", "droite", "izquierda", "derecha", "sinistra", "destra"}
)
_JOINED_SIDE_PATTERN = re.compile(r"\b(left|right)|left\b|(?<!b)(?<!up)right\b|[左右]")
_CAMEL_CASE_PATTERN = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
# An offset between two centroids is on neither side if it is below this fraction of the image width, and also
# below this fraction of the larger region's side.
_MIN_OFFSET, _MIN_RELATIVE_OFFSET = 0.05, 0.25
_MIN_CONSISTENCY = 0.85  # fraction of the frames in which the offset must have the same sign
# Two classes must share this fraction of the frames of each. Unrelated classes meet in only a few rooms, and
# all views of one room show them in the same order.
_MIN_SHARED_FRACTION = 0.4
_FALSE_ALARM_RATE = 0.01  # over all pairs of classes, for independent frames


def find_sided_name(classes: Sequence[str]) -> str | None:
    """Return a class whose name refers to a side, such as `left_wall`, `RightHand` or `arm.L`, if any."""
    names_by_word: dict[str, str] = {}
    for name in classes:
        words = re.findall(r"[^\W\d_]+", _CAMEL_CASE_PATTERN.sub(" ", name).casefold())
        if _SIDE_WORDS.intersection(words) or _JOINED_SIDE_PATTERN.search(" ".join(words)):
            return name
        names_by_word |= dict.fromkeys(words, name)
    # An `l` needs a matching `r`: `l shaped sofa` names no side, but `wheel fl` with `wheel fr` does.
    left_words = [
        word
        for word in names_by_word
        if ({re.sub("^l", "r", word), re.sub("l$", "r", word)} - {word}) & names_by_word.keys()
    ]
    # One pair of longer words, such as `lamp` and `ramp`, can be a coincidence.
    return next((names_by_word[word] for word in left_words if len(word) <= 2 or len(left_words) > 1), None)


def find_sided_class(regions: np.ndarray, classes: Sequence[str], candidates: Collection[str]) -> str | None:
    """Return one of `candidates` that is consistently on one side of the image centre or of another class.

    `regions` are those of a `DatasetSummary`, and their labels refer to `classes`.
    """
    # Index 0 is the image centre. `left_counts[i, j]` counts the frames in which i is to the left of j.
    left_counts, pair_counts = np.zeros((2, len(classes) + 1, len(classes) + 1), np.int64)
    frames = np.split(regions, np.flatnonzero(np.diff(regions["frame"])) + 1)
    for frame_regions in frames:
        labels, x = np.r_[0, frame_regions["label"]], np.r_[0.5, frame_regions["x"]]
        sides = np.sqrt(np.r_[1, frame_regions["area_fraction"]])
        min_offsets = np.minimum(_MIN_OFFSET, _MIN_RELATIVE_OFFSET * np.maximum.outer(sides, sides))
        pair_counts[np.ix_(labels, labels)] += 1
        left_counts[np.ix_(labels, labels)] += x[:, None] + min_offsets < x
    frame_counts = np.r_[0, pair_counts.diagonal()[1:]]
    is_candidate = np.r_[False, [name in candidates for name in classes]]
    pairs = np.nonzero(
        np.logical_or.outer(is_candidate, is_candidate)
        & (pair_counts > _MIN_SHARED_FRACTION * np.maximum.outer(frame_counts, frame_counts))
        & (left_counts >= _MIN_CONSISTENCY * pair_counts)
    )
    p_values = stats.binom.sf(left_counts[pairs] - 1, pair_counts[pairs], 0.5)
    # A small dataset cannot reach significance, and a needless lack of mirroring costs little.
    is_sided = (p_values * np.count_nonzero(pair_counts) < _FALSE_ALARM_RATE) | (
        2 * pair_counts[pairs] >= len(frames)
    )
    if not is_sided.any():
        return None
    best = np.where(is_sided, p_values, np.inf).argmin()
    return next(classes[labels[best] - 1] for labels in pairs if is_candidate[labels[best]])
