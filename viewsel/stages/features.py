"""The feature stage: load the frames' backbone features from the cache, and compute the others on workers."""

import itertools
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from viewsel.backbone import BackboneSource
from viewsel.classes import build_label_map
from viewsel.console import track_progress
from viewsel.errors import UserError
from viewsel.frames.reader import StoredFrame
from viewsel.frames.spec import DatasetSpec
from viewsel.hashing import compute_code_digest, compute_digest
from viewsel.learning.encoded_frames import EncodedFrames
from viewsel.runtime.ray_train import has_local_gpu
from viewsel.runtime.workers import TaskFailure, Workers
from viewsel.segmentation.inputs import compute_input_shape
from viewsel.segmentation.settings import ModelConfig
from viewsel.serialization import serialize_settings
from viewsel.stages.features_worker import FeatureTask
from viewsel.training.feature_cache import open_feature_cache
from viewsel.training.feature_extractor import get_pretrained_extractor

_FRAMES_PER_TASK = 2
_FEATURE_MODULES = (
    "viewsel.training.feature_extractor",
    "viewsel.training.feature_cache",
    "viewsel.frames.reader",
    "viewsel.segmentation.inputs",
)


class FrameEncoder:
    """Encodes frames for a model with `classes`. The constructor loads or downloads the backbone."""

    def __init__(
        self,
        model_config: ModelConfig,
        classes: Sequence[str],
        backbone: BackboneSource,
        scratch_directory: Path,
        workers: Workers,
    ) -> None:
        self._model_config, self._classes, self._backbone = model_config, classes, backbone
        self._scratch_directory, self._workers, self._cache = scratch_directory, workers, open_feature_cache()
        self.has_local_gpu = has_local_gpu(workers)
        self.extractor = get_pretrained_extractor(backbone).to("cuda" if self.has_local_gpu else "cpu")

    def encode_frames(self, spec: DatasetSpec, frames: Sequence[StoredFrame], title: str) -> EncodedFrames:
        grid_shape = self.extractor.get_grid_shape(*self._get_input_shape(spec))
        feature_shape = (*grid_shape, self.extractor.channel_count)
        encoded = EncodedFrames(spec, frames, self._model_config, feature_shape, self._scratch_directory)
        keys, items = self._compute_keys(spec, frames), []
        for index, (frame, key) in enumerate(zip(frames, keys, strict=True)):
            if features := self._cache.load(key):
                encoded.set_features(index, key, features)
            items.append((frame, not features))
        task = FeatureTask(spec, self._model_config, self._backbone, grid_shape)
        batches = list(itertools.batched(items, _FRAMES_PER_TASK, strict=False))
        results = enumerate(map(task, batches)) if self.has_local_gpu else self._workers.map(task, batches)
        to_model_label = build_label_map(spec.classes, self._classes)
        for batch_index, batch in track_progress(results, len(batches), title):
            if isinstance(batch, TaskFailure):
                location = batches[batch_index][0][0].get_location("rgb")
                raise UserError(
                    f"the features of {location} cannot be computed: {batch.reason}; lower workers="
                )
            for index, result in enumerate(batch, batch_index * _FRAMES_PER_TASK):
                encoded.set_cells(index, result.guide, to_model_label[result.label])
                if result.features:
                    encoded.set_features(index, keys[index], result.features)
                    self._cache.save(keys[index], result.features)
        return encoded

    def count_uncached_frames(self, spec: DatasetSpec, frames: Sequence[StoredFrame]) -> int:
        return sum(not self._cache.has_entry(key) for key in self._compute_keys(spec, frames))

    def measure_pixel_seconds(self) -> float:
        """Return the CPU time that the backbone needs per input pixel."""
        side = self._model_config.size * 3 // 4
        self.extractor.compute_features(np.zeros((1, 32, 32, 3), np.uint8))  # quantises the weights
        start_s = time.process_time()
        self.extractor.compute_features(np.zeros((1, side, side, 3), np.uint8))
        return (time.process_time() - start_s) / side**2

    def _get_input_shape(self, spec: DatasetSpec) -> tuple[int, int]:
        return compute_input_shape(spec.camera.height, spec.camera.width, self._model_config.size)

    def _compute_keys(self, spec: DatasetSpec, frames: Sequence[StoredFrame]) -> list[str]:
        shared = self._backbone.digest, self._get_input_shape(spec), compute_code_digest(*_FEATURE_MODULES)
        lens = serialize_settings([spec.camera, spec.distortion] if spec.distortion else None)
        return [compute_digest(*shared, lens, frame.compute_cache_key(["rgb"])) for frame in frames]
