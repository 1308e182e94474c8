import io

import numpy as np
import pytest
from PIL import Image

from tests.synthetic_scenes import render_example_frame
from viewsel.segmentation.fingerprints import (
    compute_fingerprint,
    expand_digests,
    extract_digests,
    find_duplicate_frames,
)


def is_duplicate(original, other, has_same_labels):
    layer = "depth" if original.ndim == 2 else "rgb"
    queries, references = (
        {layer: compute_fingerprint(image, region_digest, 4)[None]}
        for image, region_digest in ((other, 1 if has_same_labels else 2), (original, 1))
    )
    return len(find_duplicate_frames(queries, references)) == 1


@pytest.fixture(scope="module")
def depth_m():
    return render_example_frame(1.4, 20, 0)[1].astype(np.float32)


def test_relabelled_quantised_and_resized_depth_is_a_duplicate(depth_m):
    assert is_duplicate(depth_m, depth_m.copy(), has_same_labels=False)
    assert is_duplicate(depth_m, depth_m.round(2), has_same_labels=True)
    assert is_duplicate(depth_m, depth_m.repeat(2, 0).repeat(2, 1), has_same_labels=False)


def test_recompressed_colour_is_a_duplicate(depth_m):
    rgb = (depth_m[..., None] * [20, 35, 50]).clip(0, 255).astype(np.uint8)
    Image.fromarray(rgb).save(buffer := io.BytesIO(), "jpeg", quality=50)
    assert is_duplicate(rgb, np.asarray(Image.open(buffer)), has_same_labels=True)


def test_other_view_and_static_camera_with_another_object_are_not_duplicates(depth_m):
    other_view = render_example_frame(1.4, 20, 0, 15)[1].astype(np.float32)
    assert not is_duplicate(depth_m, other_view.repeat(2, 0).repeat(2, 1), has_same_labels=False)
    with_object = depth_m.copy()
    with_object[50:54, 70:74] -= 0.02
    assert not is_duplicate(depth_m, with_object, has_same_labels=False)


def test_digests_alone_identify_equal_pixels_or_regions(depth_m):
    references = np.stack([compute_fingerprint(depth_m, 1, 4), compute_fingerprint(0 * depth_m, 2, 4)])
    frames = [(depth_m, 3, 4), (depth_m.round(2), 1, 4), (depth_m.round(2), 3, 4), (0 * depth_m, 4, 4)]
    queries = np.stack([compute_fingerprint(*frame) for frame in frames])
    digests_only = expand_digests(extract_digests(references))
    assert find_duplicate_frames({"depth": queries}, {"depth": digests_only}).tolist() == [0, 1]


def test_blank_images_are_not_duplicates(depth_m):
    assert not is_duplicate(0 * depth_m, 0 * depth_m, has_same_labels=False)
