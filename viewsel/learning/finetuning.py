"""Finetuning the backbone and the head together, on each rank of a job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from viewsel.backbone import BackboneSource
from viewsel.frames.reader import StoredFrame
from viewsel.frames.spec import DatasetSpec
from viewsel.learning.patch_batches import CLASS_BALANCE, PatchSource
from viewsel.segmentation.batches import BalancedCrossEntropy, BatchBuilder
from viewsel.segmentation.dataset import encode_frame
from viewsel.segmentation.inputs import compute_input_shape, resize_nearest
from viewsel.segmentation.patch_network import PatchNetwork
from viewsel.segmentation.settings import ModelConfig
from viewsel.training.checkpoint import Checkpoint
from viewsel.training.distributed import DistributedContext
from viewsel.training.feature_extractor import FeatureExtractor
from viewsel.training.loop import TrainingProgress, fit_model
from viewsel.training.schedule import TrainingSchedule

_HEAD_RATE_SCALE = 20  # relative to the backbone's learning rate
_EPOCH_SIZE_FACTOR = 4  # an epoch has this many examples per frame, which approximates the sources' weights


class MixedFrames:
    """The frames of `sources`, each repeated according to its source's weight. They are read on access."""

    def __init__(self, sources: Sequence[PatchSource], model_config: ModelConfig, class_count: int) -> None:
        self.model_config = model_config
        camera = sources[-1].frames.spec.camera
        self._shape = compute_input_shape(camera.height, camera.width, model_config.size)
        self._entries: list[tuple[StoredFrame, DatasetSpec, np.ndarray]] = []
        self.class_fractions = np.zeros(class_count)
        epoch_size = _EPOCH_SIZE_FACTOR * sum(len(source.indices) for source in sources)
        for source in sources:
            fraction = source.weight / sum(other.weight for other in sources)
            entries = [
                (source.frames.frames[index], source.frames.spec, label)
                for index, label in zip(source.indices, source.labels, strict=True)
            ]
            self._entries += entries * max(1, round(fraction * epoch_size / len(entries)))
            counts = source.class_counts[1:]
            self.class_fractions[: len(counts)] += fraction * counts / counts.sum()

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """Return (h, w, channels) uint8 inputs and (h, w) uint16 labels."""
        frame, spec, label = self._entries[index]
        pixels = encode_frame(frame, spec, self.model_config)[0]
        return resize_nearest(pixels, self._shape), resize_nearest(label, self._shape)


@dataclass(frozen=True, eq=False)
class FinetuningTask:
    """Trains from the pretrained `backbone` and the `head_state`. The result is in `checkpoint`."""

    frames: MixedFrames
    classes: tuple[str, ...]
    backbone: BackboneSource
    head_state: dict[str, Any]
    schedule: TrainingSchedule
    seed: int
    checkpoint: Checkpoint
    create_progress_callback: Callable[[], Callable[[TrainingProgress], None]]

    def __call__(self) -> None:
        self.train_network()

    def train_network(self) -> PatchNetwork:
        """Run the steps that the checkpoint lacks, and return the network."""
        extractor = FeatureExtractor(self.backbone.name, pretrained=True, weights=self.backbone.weights)
        network = PatchNetwork(self.frames.model_config, self.classes, extractor)
        network.head.load_state_dict({name: torch.tensor(value) for name, value in self.head_state.items()})
        fit_model(
            network,
            BatchBuilder(self.frames, augment=True),
            BalancedCrossEntropy(
                self.frames.class_fractions, CLASS_BALANCE, DistributedContext.get_current().device
            ),
            self.schedule,
            seed=self.seed,
            checkpoint=self.checkpoint,
            on_progress=self.create_progress_callback(),
            learning_rate_scales={"head.": _HEAD_RATE_SCALE},
        )
        return network
