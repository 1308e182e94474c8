"""The regions of the examples, which `method=cover` covers."""

import functools

from viewsel.console import print_message
from viewsel.frames.sample import sample_evenly
from viewsel.frames.validation import require_colour
from viewsel.prior.examples import Examples, has_frames
from viewsel.prior.regions import Regions
from viewsel.runtime.workers import Workers
from viewsel.stages.frame_batches import map_frames
from viewsel.stages.region_worker import RegionEncoder

_MAX_FRAME_COUNT = 5000  # the selector samples fewer regions of each class than these frames have


def compute_example_regions(examples: Examples, encoder: RegionEncoder, workers: Workers) -> Regions | None:
    """Return the normalised regions of the examples' frames, or None if `examples` is only a prior."""
    if not has_frames(examples):
        print_message("Note: there are no real images to cover, so the views cover the candidates' variety.")
        return None
    spec, frames = examples.open_frames()
    require_colour(frames, "method=cover", "choose method=match")
    frames = sample_evenly(frames, _MAX_FRAME_COUNT)
    regions_by_name: dict[str, Regions] = {}
    task = functools.partial(encoder.encode_examples, spec)
    for batch in map_frames(task, frames, workers, "Computing features of batches of examples"):
        regions_by_name |= batch
    regions = [regions_by_name[frame.name] for frame in frames]
    return Regions.from_frames(regions, regions[0].vectors.shape[1]).normalise_vectors()
