"""Upsampling of per-patch class probabilities along the edges of the frame's colour and depth.

Each cell repeatedly takes a weighted mean of its neighbours, in which similar neighbours dominate.
"""

import itertools

import torch
from torch.nn import functional

from viewsel.segmentation.inputs import INPUT_SCALE

CELLS_PER_PATCH = 4  # along each axis
_ITERATION_COUNT = 4
_LOGIT_SCALE = 0.7  # softens the probabilities, so that confident patches do not overrun thin objects
_DISTANCES = (1, 3)  # of the eight near and the eight far neighbours, in cells
_OFFSETS = [(0, 0)] + [
    (row * distance, column * distance)
    for distance in _DISTANCES
    for row, column in itertools.product((-1, 0, 1), repeat=2)
    if row or column
]
# By the number of input channels: the cost of a difference of one unit in each channel, and the log weights
# of an identical near and far neighbour. They were fitted on training frames of NYUDv2, for all classes.
_PARAMETERS = {
    3: ((6.7, 3.2, 6.6), (3.1, 1.3)),
    11: ((3.5, 1.5, 3.1, 8.4, 0.2, 1.3, 1.0, 1.4, 0.4, 2.8, 0.0), (2.6, 3.3)),
}


def compute_guide(pixels: torch.Tensor, grid_shape: tuple[int, ...]) -> torch.Tensor:
    """Average (N, h, w, channels) uint8 `pixels` over the cells of a patch grid, with the same layout."""
    shape = [CELLS_PER_PATCH * side for side in grid_shape]
    cells = functional.interpolate(pixels.permute(0, 3, 1, 2).float(), shape, mode="area")
    return cells.round().to(torch.uint8).permute(0, 2, 3, 1)


def refine_probabilities(logits: torch.Tensor, guide: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the (K,) indices of the classes that win a patch, and their (K, H, W) probabilities.

    `logits` is (rows, columns, C), and `guide` is one (H, W, channels) frame of `compute_guide`.
    """
    class_indices = logits.argmax(dim=-1).unique()
    probabilities = (logits.float() * _LOGIT_SCALE).softmax(dim=-1)[..., class_indices].permute(2, 0, 1)
    probabilities = functional.interpolate(probabilities[None], guide.shape[:2], mode="bilinear")[0]
    costs, (near_weight, far_weight) = _PARAMETERS[guide.shape[2]]
    scaled = (guide * torch.tensor(costs, device=guide.device) / INPUT_SCALE).permute(2, 0, 1).contiguous()
    log_weights = [0] + [near_weight] * 8 + [far_weight] * 8
    weights = torch.stack(
        [
            log_weight - (neighbour - scaled).abs_().sum(dim=0)
            for log_weight, neighbour in zip(log_weights, _shift_image(scaled), strict=True)
        ]
    ).softmax(dim=0)
    for _ in range(_ITERATION_COUNT):
        neighbours = _shift_image(probabilities.contiguous())
        probabilities = torch.zeros(probabilities.shape, device=guide.device)
        for weight, neighbour in zip(weights, neighbours, strict=True):
            probabilities.addcmul_(weight, neighbour)
    return class_indices, probabilities


def _shift_image(image: torch.Tensor) -> list[torch.Tensor]:
    """Return a view of the (C, H, W) `image` for each of `_OFFSETS`, with replicated borders."""
    margin, (height, width) = max(_DISTANCES), image.shape[1:]
    padded = functional.pad(image, (margin,) * 4, mode="replicate")
    return [
        padded.narrow(1, margin + row, height).narrow(2, margin + column, width) for row, column in _OFFSETS
    ]
