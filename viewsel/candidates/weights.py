"""The paper's class weights w_c, which compensate for classes that are underrepresented in the rooms."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat

from viewsel.classes import NYU40, STRUCTURE_CLASSES, get_class_labels, to_class_array
from viewsel.prior.statistics import Prior
from viewsel.scenes.filter import RoomFilter
from viewsel.scenes.labels import compute_instance_labels
from viewsel.scenes.storey import Scene

ClassWeights = Literal["rebalance", "uniform", "paper"] | dict[str, NonNegativeFloat]

MAX_SAMPLED_ROOMS = 200

# Table 3 of Genova et al. 2017, for SUNCG against NYUDv2, in NYU40 order; 0 for classes that SUNCG lacks.
_PAPER_WEIGHTS = (
    1.0, 1.0, 1.0770, 0.6267, 0.8133, 0.7622, 0.7552, 0.1293, 0.2678, 6.3694,
    2.3617, 0.2667, 1.6238, 0.6391, 0.4318, 0.4273, 0.5381, 11.8598, 0.7994, 0.2805,
    38.6042, 1.0, 4.0946, 0.5520, 0.1626, 0.0, 0.0, 0.1942, 0.0, 1.6733,
    0.3813, 0.2648, 0.1204, 0.4990, 0.1518, 0.2869, 0.0, 2.8287, 497.8754, 1.1364,
)  # fmt: skip


def get_fixed_weights(choice: str | Mapping[str, float], classes: Sequence[str]) -> np.ndarray:
    """Return (C,) weights that do not depend on the rooms. A class that a table omits has weight 1."""
    if choice == "paper":
        return np.array((1.0, *_PAPER_WEIGHTS))[get_class_labels(classes, NYU40)]
    return to_class_array({} if isinstance(choice, str) else choice, classes, 1.0, "method.class_weights")


def compute_class_presence(
    scene: Scene, room_filter: RoomFilter, classes: Sequence[str], background: str = ""
) -> np.ndarray:
    """Return an (R, C) mask of the classes in each room of `scene` that `room_filter` accepts."""
    rows = []
    for storey in scene.storeys:
        labels = compute_instance_labels(storey.instances, classes, background)
        accepted_rooms = [
            room for room in storey.rooms if room_filter.get_rejection_reason(room, storey) is None
        ]
        rows += [
            np.isin(np.arange(1, len(classes) + 1), labels[list(room.members)]) for room in accepted_rooms
        ]
    return np.array(rows, dtype=bool).reshape(-1, len(classes))


def compute_rebalanced_weights(prior: Prior, class_presence: np.ndarray) -> np.ndarray:
    """Return (C,) weights: the fraction of frames that show a class / the fraction of rooms that contain it.

    `class_presence` is the (R, C) result of `compute_class_presence`.
    """
    room_fractions = class_presence.sum(axis=0) / max(len(class_presence), 1)
    weights = np.divide(
        prior.frame_fractions, room_fractions, out=np.zeros(len(room_fractions)), where=room_fractions > 0
    )
    weights[get_class_labels(prior.classes, STRUCTURE_CLASSES) > 0] = 1
    return weights
