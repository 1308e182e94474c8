"""The worker side of `method=cover`: the regions of small images of candidates and of example frames."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from viewsel.backbone import BackboneSource
from viewsel.camera import Intrinsics
from viewsel.candidates.search import Candidates
from viewsel.frames.reader import StoredFrame, read_label
from viewsel.frames.spec import DatasetSpec
from viewsel.prior.regions import Regions, compute_frame_regions
from viewsel.prior.statistics import Prior
from viewsel.render.layers import RenderContext, RoomRenderer
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.runtime.ray_train import require_training_packages
from viewsel.scenes.appearance import resolve_appearance
from viewsel.scenes.storey import Room, Scene
from viewsel.selection.cover import CoverSelector
from viewsel.selection.selectors import Selector

_BATCH_SIZE = 16

type LabelledImage = tuple[np.ndarray, np.ndarray]  # (h, w, 3) uint8 colour, and an (H, W) label


@dataclass(frozen=True)
class RegionEncoder:
    backbone: BackboneSource
    size: int  # longer side of the backbone's input, in pixels

    def encode_candidates(
        self, scene: Scene, room_candidates: Sequence[tuple[int, Room, Candidates]], prior: Prior, seed: int
    ) -> Regions:
        """Render each (storey index, room, candidates) in colour, and return the candidates' regions."""
        context = RenderContext(prior.camera.scale_to_longer_side(self.size), seed=seed)

        def render_images() -> Iterator[LabelledImage]:
            for storey_index, entries in itertools.groupby(room_candidates, lambda entry: entry[0]):
                storey = scene.storeys[storey_index]
                prepared = PreparedStorey(storey, prior.classes, prior.background)
                appearances = [resolve_appearance(instance) for instance in storey.instances]
                for _, room, candidates in entries:
                    with RoomRenderer(context, prepared, scene.id, room, appearances) as renderer:
                        for pose in candidates.cam_to_world:
                            rgb, label = renderer.render_layers(pose, ("rgb", "label"))
                            yield rgb, label

        return Regions.from_frames(*self._encode_images(render_images()))

    def encode_examples(self, spec: DatasetSpec, frames: Sequence[StoredFrame]) -> dict[str, Regions]:
        """Return the regions of each of `frames`, by name."""
        camera = spec.camera.scale_to_longer_side(self.size)
        images = ((_read_resized_colour(frame, spec, camera), read_label(frame, spec)) for frame in frames)
        return dict(zip((frame.name for frame in frames), self._encode_images(images)[0], strict=True))

    def _encode_images(self, images: Iterable[LabelledImage]) -> tuple[list[Regions], int]:
        """Return the regions of each image, and the length of their vectors."""
        from viewsel.training.feature_extractor import get_pretrained_extractor

        extractor = get_pretrained_extractor(self.backbone)
        regions: list[Regions] = []
        for batch in itertools.batched(images, _BATCH_SIZE, strict=False):
            colours, labels = zip(*batch, strict=True)
            features = extractor.compute_features(np.stack(colours))[..., -extractor.top_channel_count :]
            regions += map(compute_frame_regions, features, labels, strict=True)
        return regions, extractor.top_channel_count


def create_region_encoder(selector: Selector) -> RegionEncoder | None:
    """Return the encoder whose regions `selector` compares, or None if it compares none."""
    if not isinstance(selector, CoverSelector):
        return None
    require_training_packages("select method=cover")
    return RegionEncoder(BackboneSource(selector.backbone, selector.weights), selector.size)


def _read_resized_colour(frame: StoredFrame, spec: DatasetSpec, camera: Intrinsics) -> np.ndarray:
    rgb = frame.read_pixels("rgb", spec)
    assert rgb is not None
    return np.asarray(Image.fromarray(rgb).resize((camera.width, camera.height)))
