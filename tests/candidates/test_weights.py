import numpy as np
import pytest

from tests.synthetic_scenes import make_box_instance, make_box_room
from viewsel.candidates.weights import compute_class_presence, compute_rebalanced_weights, get_fixed_weights
from viewsel.classes import NYU40
from viewsel.scenes.filter import RoomFilter
from viewsel.scenes.storey import Scene


def test_weights_are_frame_fractions_divided_by_room_fractions(prior):
    room_classes = (["bed", "chair"], ["chair", "chair"], ["chair", "lamp"], ["sofa"])
    storeys = tuple(
        make_box_room(*(make_box_instance((0, 0, 0, 1, 1, 1), name) for name in names))
        for names in room_classes
    )
    class_presence = compute_class_presence(Scene("s", storeys), RoomFilter(min_objects=2), NYU40)
    weights = dict(zip(NYU40, compute_rebalanced_weights(prior, class_presence), strict=True))
    frame_fractions = dict(zip(NYU40, prior.frame_fractions, strict=True))
    assert weights["bed"] == pytest.approx(3 * frame_fractions["bed"])
    assert weights["chair"] == pytest.approx(frame_fractions["chair"])
    assert weights["sofa"] == 0  # the filter rejects its room
    assert weights["wall"] == weights["floor"] == weights["ceiling"] == 1


def test_fixed_weights_are_looked_up_by_class_name():
    names = ["otherfurniture", "Refrigerator", "towel", "cable"]
    np.testing.assert_array_equal(get_fixed_weights("paper", names), [497.8754, 0.552, 0, 1])
    np.testing.assert_array_equal(get_fixed_weights({"cable": 3}, names), [1, 1, 1, 3])
    np.testing.assert_array_equal(get_fixed_weights("uniform", names), 1)
