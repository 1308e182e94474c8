import numpy as np
import pytest

from viewsel.classes import NYU40
from viewsel.segmentation.dataset_summary import REGION_DTYPE
from viewsel.segmentation.mirroring import find_sided_class, find_sided_name


@pytest.mark.parametrize(
    "names",
    [
        ["left_wall"],
        ["RightHand"],
        ["handleft"],
        ["door (right)"],
        ["arm.L", "arm.R"],
        ["左手"],
        ["LArm", "RArm"],
        ["wheel_fl", "wheel_fr"],
        ["lhand", "rhand", "lfoot", "rfoot"],
    ],
)
def test_name_of_a_side_is_detected(names):
    assert find_sided_name(["floor", *names]) == names[0]


def test_ordinary_names_are_not_sided():
    assert find_sided_name([*NYU40, "upright piano", "L-shaped sofa", "usb port", "bright", "ramp"]) is None


def create_regions(centroids, area_fraction=0.1):
    """Return the regions of (frames, classes) `centroids`, in which NaN is an absent class."""
    return np.array(
        [
            (frame, index + 1, area_fraction, x)
            for (frame, index), x in np.ndenumerate(centroids)
            if not np.isnan(x)
        ],
        REGION_DTYPE,
    )


def test_classes_that_meet_in_one_room_are_not_sided():
    centroids = np.random.default_rng(0).uniform(0.1, 0.8, (200, 2))
    centroids[20:110, 0] = centroids[110:, 1] = np.nan
    centroids[:20, 1] = centroids[:20, 0] + 0.1
    assert find_sided_class(create_regions(centroids), NYU40, NYU40) is None


def test_classes_are_sided_only_if_their_positions_are_consistent():
    rng = np.random.default_rng(0)
    centroids = rng.uniform(0, 0.9, (200, 40)) + 0.05
    centroids[rng.random(centroids.shape) < 0.7] = np.nan
    assert find_sided_class(create_regions(centroids), NYU40, NYU40) is None
    one_sided = centroids.copy()
    one_sided[:, 3] *= 0.4
    assert find_sided_class(create_regions(one_sided), NYU40, NYU40) == NYU40[3]
    assert find_sided_class(create_regions(one_sided), NYU40, NYU40[4:]) is None
    centroids[:, 6] = centroids[:, 5] + 0.1  # anywhere in the image, but always in this order
    assert find_sided_class(create_regions(centroids), NYU40, NYU40) in NYU40[5:7]
    centroids[:, 6] = centroids[:, 5] + 0.03  # the two halves of a small object
    assert find_sided_class(create_regions(centroids, 0.002), NYU40, NYU40) in NYU40[5:7]
