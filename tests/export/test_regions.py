import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from viewsel.export.cvat import encode_masks
from viewsel.export.regions import find_regions
from viewsel.inspection.palette import get_class_palette


def find_components(label):
    """Return the mask of each 4-connected set of pixels with one label."""
    labelled = (ndimage.label(label == value) for value in np.unique(label))
    return [ids == index for ids, count in labelled for index in range(1, count + 1)]


@pytest.mark.parametrize("seed", range(20))
def test_regions_are_connected_and_large_ones_keep_their_label(seed):
    rng = np.random.default_rng(seed)
    label = ndimage.median_filter(rng.integers(0, 4, rng.integers(1, 25, 2), np.uint16), 1 + seed % 3)
    min_pixels = [1, 3, 12, 1000][seed % 4]
    region_ids, region_labels = find_regions(label, min_pixels)
    merged, original_masks = region_labels[region_ids], find_components(label)
    threshold = min(min_pixels, max(mask.sum() for mask in original_masks))
    assert all((merged == label)[mask].all() for mask in original_masks if mask.sum() >= threshold)
    masks = find_components(merged)
    assert min(mask.sum() for mask in masks) >= threshold
    assert sorted(np.unique(region_ids[mask]).item() for mask in masks if merged[mask].any()) == list(
        range(1, len(region_labels))
    )


def test_a_small_region_joins_the_neighbour_with_the_longest_border():
    label = np.array([[1, 1, 1, 1], [1, 3, 3, 2], [2, 2, 2, 2], [2, 2, 2, 2]], np.uint8)
    label[1, 3] = 1
    region_ids, region_labels = find_regions(label, 3)
    assert region_labels[region_ids][1].tolist() == [1, 1, 1, 1]


def test_regions_beyond_the_limit_of_cvat_share_an_object_of_their_class():
    classes = ("a", "Background", "c")
    label = (np.indices((30, 30)).sum(axis=0) % 3 + 1).astype(np.uint16)
    colours, objects = (
        np.asarray(Image.open(io.BytesIO(data))) for data in encode_masks(*find_regions(label, 1), classes)
    )
    np.testing.assert_array_equal(colours, get_class_palette(classes)[np.where(label == 2, 0, label)])
    np.testing.assert_array_equal(objects == 0, label == 2)
    assert objects.max() > 50 and all(np.ptp(label[objects == index]) == 0 for index in np.unique(objects))
