"""Tests of edge-aware upsampling."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from viewsel.segmentation.refinement import compute_guide, refine_probabilities


@pytest.mark.parametrize(("channel_count", "edge_channel"), [(3, 0), (11, 3)], ids=["colour", "depth"])
def test_class_boundary_moves_to_the_edge_in_the_guide(channel_count, edge_channel):
    is_object = np.add.outer(np.arange(48), 2 * np.arange(64)) % 45 < 17
    pixels = torch.full((1, 48, 64, channel_count), 128, dtype=torch.uint8)
    pixels[0, :, :, edge_channel] += 60 * torch.tensor(is_object, dtype=torch.uint8)
    fractions = functional.avg_pool2d(torch.tensor(is_object)[None].float(), 4)[0]
    probabilities = torch.stack([1 - fractions, 0 * fractions, fractions], dim=-1)
    class_indices, refined = refine_probabilities(
        probabilities.clamp(min=1e-6).log(), compute_guide(pixels, (12, 16))[0]
    )
    bilinear = functional.interpolate(fractions[None, None], (48, 64), mode="bilinear")[0, 0] > 0.5
    assert class_indices.tolist() == [0, 2]
    assert np.mean(refined.argmax(dim=0).numpy() != is_object) < 0.5 * np.mean(bilinear.numpy() != is_object)
