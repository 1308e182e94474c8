import numpy as np
import pytest
from scipy import ndimage

from viewsel.export.polygons import trace_polygons


def compute_winding_numbers(polygon, shape):
    """Return the winding number at each pixel centre, which is moved slightly so that it is on no bridge."""
    y, x = (np.indices(shape) + np.array([0.5011, 0.5007])[:, None, None])[..., None]
    (x0, y0), (x1, y1) = polygon.T, np.roll(polygon, -1, axis=0).T
    side = (x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)
    return ((y0 <= y) & (y < y1) & (side > 0)).sum(-1) - ((y1 <= y) & (y < y0) & (side < 0)).sum(-1)


@pytest.mark.parametrize("seed", range(40))
def test_a_polygon_has_exactly_the_pixels_and_the_box_of_its_object(seed):
    rng = np.random.default_rng(seed)
    noise = ndimage.gaussian_filter(rng.random((4, *rng.integers(1, 40, 2))), (0, *[seed % 5] * 2))
    instance = (noise.argmax(axis=0) * 9000).astype(np.uint16)
    polygons = trace_polygons(instance)
    assert list(polygons) == sorted(set(instance.ravel().tolist()) - {0})
    for instance_id, polygon in polygons.items():
        mask = instance == instance_id
        np.testing.assert_array_equal(compute_winding_numbers(polygon, mask.shape), mask)
        y, x = np.nonzero(mask)
        assert [*polygon.min(0), *polygon.max(0)] == [x.min(), y.min(), x.max() + 1, y.max() + 1]


def test_borders_are_simplified_and_bridges_are_short():
    y, x = np.indices((60, 90))
    [triangle] = trace_polygons((7 * y > 3 * x + 40).astype(np.uint8)).values()
    assert len(triangle) < 40  # the pixels have over 80 corners
    [stripes] = trace_polygons((x % 30 < 27).astype(np.uint8)).values()
    segments = {(*start, *end) for start, end in zip(stripes, np.roll(stripes, -1, axis=0), strict=True)}
    lengths = [np.hypot(x1 - x0, y1 - y0) for x0, y0, x1, y1 in segments if (x1, y1, x0, y0) in segments]
    assert len(lengths) == 4 and max(lengths) < 4


def test_an_object_with_thousands_of_parts_keeps_its_area():
    instance = np.zeros((100, 100), np.uint8)
    instance[::2, ::2] = 1
    x, y = trace_polygons(instance)[1].T
    assert (x * np.roll(y, -1) - y * np.roll(x, -1)).sum() / 2 == 2500 * 0.5  # a rhombus per pixel
    assert trace_polygons(0 * instance) == {}
