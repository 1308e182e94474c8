"""Rendered candidates: the input of a scorer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from viewsel.camera import Intrinsics
from viewsel.candidates.parts import Proposals, SearchTarget
from viewsel.jit import kernel
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.render.raster import RasterBatch
from viewsel.scenes.storey import Room


@dataclass(frozen=True, eq=False)
class CandidateRenders:
    """B views of one room, H x W pixels each, in a storey of N instances."""

    views: RasterBatch
    proposals: Proposals
    camera: Intrinsics
    world: PreparedStorey
    room: Room
    target: SearchTarget

    @cached_property
    def instance_pixels(self) -> np.ndarray:
        """(B, N + 1) int32 pixel counts by instance id; id 0 counts the pixels without a surface."""
        bin_count = len(self.world.labels)
        return _count_pixels(self.views.instance, np.arange(bin_count, dtype=np.uint16), bin_count)

    @cached_property
    def class_shares(self) -> np.ndarray:
        """(B, C) fraction of each view's pixels in each class."""
        pixel_counts = _count_pixels(self.views.instance, self.world.labels, len(self.world.classes) + 1)
        return pixel_counts[:, 1:] / self.views.instance[0].size

    @cached_property
    def distance_m(self) -> np.ndarray:
        """(B, H, W) distance along each pixel's ray; 0 for pixels without a surface."""
        return self.views.depth_m * np.linalg.norm(self.camera.compute_ray_directions(), axis=-1)


@kernel
def _count_pixels(instance: np.ndarray, lookup: np.ndarray, bin_count: int) -> np.ndarray:
    pixel_counts = np.zeros((len(instance), bin_count), np.int32)
    for view in range(len(instance)):
        for instance_id in instance[view].ravel():
            pixel_counts[view, lookup[np.uint32(instance_id)]] += 1
    return pixel_counts
