"""The ids that rendered label images hold, which are those of the examples' own files.

Inside viewsel, label 0 is unlabelled and class i has label i + 1. `LabelIds` maps labels to stored ids.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from viewsel.classes import build_label_map
from viewsel.frames.legend import Legend
from viewsel.frames.spec import DatasetSpec

type LabelIds = tuple[int, ...]  # indexed by label; empty if every id equals its label

_MAX_ID = 2**16 - 1  # of a PNG file
_COLOUR_STEP = 0x9E3779  # its multiples differ widely in each channel


def get_label_ids(spec: DatasetSpec) -> LabelIds:
    """Return the ids in the label files of `spec`. Unused ids stand in for those that a PNG cannot hold."""
    if spec.colours is not None:
        return ()
    legend = _get_legend(spec)
    ids = {label: value for value, label in reversed(legend.items()) if 0 <= value <= _MAX_ID}
    if 0 not in ids:
        ids[0] = next(value for value in (255, *range(_MAX_ID, 0, -1)) if value not in legend)
    unused_ids = _iterate_unused_ids([*legend, ids[0]], 1)
    labels = range(len(spec.classes) + 1)
    return _omit_identity(tuple(ids[label] if label in ids else next(unused_ids) for label in labels))


def get_alias_ids(spec: DatasetSpec) -> tuple[int, ...]:
    """Return the ids of `spec` that rendered labels omit, because another id has the same class."""
    label_ids = get_label_ids(spec) or range(len(spec.classes) + 1)
    return () if spec.colours is not None else tuple(sorted(_get_legend(spec).keys() - set(label_ids)))


def extend_label_ids(
    label_ids: LabelIds, class_count: int, extra_count: int, alias_ids: Sequence[int]
) -> LabelIds:
    """Return `label_ids` with ids for `extra_count` more classes, which follow the highest id of a class."""
    ids = to_id_array(label_ids, class_count).tolist()
    unused_ids = _iterate_unused_ids([*ids, *alias_ids], max(ids[1:]))
    return _omit_identity((*ids, *itertools.islice(unused_ids, extra_count)))


def to_id_array(label_ids: LabelIds, class_count: int) -> np.ndarray:
    """Return the (class_count + 1,) id of each label, as uint8 if all fit and as uint16 otherwise."""
    ids = np.array(label_ids or range(class_count + 1))
    return ids.astype(np.min_scalar_type(ids.max()))


def build_label_values(spec: DatasetSpec | None, classes: Sequence[str]) -> np.ndarray:
    """Return the value in the label files of `spec` of label 0 and of each of C `classes`.

    The result is (C + 1,) uint8 or uint16 ids, or (C + 1, 3) uint8 colours if the files are colour-coded.
    Classes that `spec` lacks get unused values. Without `spec`, the ids are 0 to C.
    """
    if spec is None:
        return to_id_array((), len(classes))
    labels = build_label_map(classes, spec.classes).astype(int)
    extra_indices = np.flatnonzero(labels == 0)[1:]
    labels[extra_indices] = len(spec.classes) + 1 + np.arange(len(extra_indices))
    class_count = len(spec.classes) + len(extra_indices)
    if spec.colours is None:
        ids = extend_label_ids(
            get_label_ids(spec), len(spec.classes), len(extra_indices), get_alias_ids(spec)
        )
        return to_id_array(ids, class_count)[labels]
    colours = {label: colour for colour, label in reversed(spec.colours.items())}
    spread_colours = (index * _COLOUR_STEP % 2**24 for index in itertools.count(1))
    unused_colours = (colour for colour in spread_colours if colour not in spec.colours)
    packed = [
        colours[label] if label in colours else next(unused_colours) for label in range(class_count + 1)
    ]
    return np.array([list(colour.to_bytes(3)) for colour in packed], np.uint8)[labels]


def _get_legend(spec: DatasetSpec) -> Legend:
    """Return the label of each stored id. The first id of a label is the one to render."""
    legend = spec.ids or {label: label for label in range(1, len(spec.classes) + 1)}
    # An id that is named `void` precedes the default, 0.
    return {spec.unlabelled: 0} | legend if spec.unlabelled else legend | {0: legend.get(0, 0)}


def _omit_identity(label_ids: LabelIds) -> LabelIds:
    return () if label_ids == tuple(range(len(label_ids))) else label_ids


def _iterate_unused_ids(used_ids: Sequence[int], start: int) -> Iterator[int]:
    used = set(used_ids)
    return (value for value in itertools.chain(range(start, _MAX_ID + 1), range(start)) if value not in used)
