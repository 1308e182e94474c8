import numpy as np
import pytest

from viewsel.classes import NYU13, NYU40, STRUCTURE_CLASSES
from viewsel.inspection.palette import convert_to_lab, get_class_palette


def test_lab_matches_reference_values():
    lab = convert_to_lab(np.array([[255, 0, 0], [255, 255, 255]]))
    np.testing.assert_allclose(lab, [[53.24, 80.09, 67.20], [100, 0, 0]], atol=0.1)


@pytest.mark.parametrize("classes", [NYU40, NYU13, [f"part {index}" for index in range(40)]])
def test_colours_are_far_apart(classes):
    palette = get_class_palette(classes)
    assert palette.dtype == np.uint8 and not palette[0].any()
    lab = convert_to_lab(palette)
    distances = np.linalg.norm(lab[:, None] - lab, axis=-1) + np.diag([np.inf] * (len(classes) + 1))
    structure_labels = [label for label, name in enumerate(classes, 1) if name in STRUCTURE_CLASSES]
    assert distances.min() > 20 and distances[[0, *structure_labels]].min() > 28


def test_appending_a_class_changes_no_colour():
    np.testing.assert_array_equal(get_class_palette([*NYU13, "cable"])[:-1], get_class_palette(NYU13))
