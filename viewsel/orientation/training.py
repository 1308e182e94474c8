"""Train an orientation model on labelled crops, with the shared training loop."""

import functools
import math
from collections.abc import Callable, Iterable

import numpy as np
import torch

from viewsel.hashing import compute_code_digest, compute_digest, create_rng
from viewsel.orientation.network import OrientationNet
from viewsel.orientation.objectives import compute_loss
from viewsel.orientation.predictor import CropDataset, OrientationPredictor, split_indices
from viewsel.orientation.settings import CropSettings, NetworkSettings, TrainingSettings
from viewsel.storage.array_cache import Arrays
from viewsel.training.checkpoint import Checkpoint
from viewsel.training.distributed import DistributedContext
from viewsel.training.feature_cache import open_feature_cache, quantise_features
from viewsel.training.loop import TensorBatch, TrainingProgress, fit_model
from viewsel.training.schedule import TrainingSchedule

_MAX_FEATURE_BYTES = 4 * 2**30  # in each rank's memory; features that exceed it are recomputed in each epoch
_FEATURE_BATCH_SIZE = 32  # crops per cache entry, which share their quantisation scales

type ProgressTracker = Callable[[range], Iterable[int]]  # yields the indices and displays progress


def build_network(
    network_settings: NetworkSettings,
    crop_settings: CropSettings,
    training_settings: TrainingSettings,
    seed: int,
) -> OrientationNet:
    torch.manual_seed(create_rng(seed, "orienter").integers(2**63))
    return OrientationNet(
        network_settings, crop_settings.size, network_settings.pretrained, training_settings.weights
    )


def train_orientation_model(
    crops: CropDataset,
    network_settings: NetworkSettings,
    crop_settings: CropSettings,
    training_settings: TrainingSettings,
    seed: int = 0,
    checkpoint: Checkpoint | None = None,
    report: Callable[[TrainingProgress], None] | None = None,
    track_progress: ProgressTracker = iter,
) -> OrientationPredictor:
    """Train a model on `crops` and return its predictor. Every rank must call this function.

    If the backbone is frozen and its features fit in memory, they are loaded from the feature cache or
    computed once, and only the head runs in each epoch.
    """
    model, crop_batches = (
        build_network(network_settings, crop_settings, training_settings, seed),
        _CropBatchSource(crops, network_settings.mirror),
    )
    steps = math.ceil(training_settings.epochs * len(crops) / training_settings.batch)
    schedule = TrainingSchedule(
        steps,
        training_settings.batch,
        training_settings.learning_rate,
        weight_decay=training_settings.weight_decay,
        warmup=0.1,
    )
    run_training = functools.partial(
        fit_model,
        loss_function=functools.partial(compute_loss, network_settings),
        schedule=schedule,
        seed=seed,
        checkpoint=checkpoint,
        on_progress=report,
    )
    features_fit_in_memory = len(crops) * math.prod(model.feature_shape) <= _MAX_FEATURE_BYTES
    if features_fit_in_memory and not network_settings.opened and training_settings.epochs >= 1:
        run_training(model.head, _FeatureBatchSource(model, crop_batches, seed, track_progress))
    else:
        run_training(model, crop_batches, learning_rate_scales={"backbone.": training_settings.backbone_rate})
    return OrientationPredictor(model, network_settings, crop_settings)


class _CropBatchSource:
    def __init__(self, crops: CropDataset, mirror: bool) -> None:
        self._crops, self._mirror = crops, mirror

    def __len__(self) -> int:
        return len(self._crops)

    def build_batch(self, indices: np.ndarray, rng: np.random.Generator) -> TensorBatch:
        pixels, angles_deg = (
            self._crops.load_pixels(indices),
            self._crops.angles_deg[indices].astype(np.float32),
        )
        is_flipped = (rng.random(len(indices)) < 0.5) & self._mirror
        pixels[is_flipped], angles_deg[is_flipped, 0] = (
            pixels[is_flipped, :, ::-1],
            -angles_deg[is_flipped, 0] % 360,
        )
        return torch.from_numpy(pixels), torch.from_numpy(angles_deg)


class _FeatureBatchSource:
    """A `BatchSource` of 8-bit features. Each rank loads or computes a shard, and receives all the others."""

    def __init__(
        self,
        model: OrientationNet,
        crop_batches: _CropBatchSource,
        seed: int,
        track_progress: ProgressTracker,
    ) -> None:
        context, cache = DistributedContext.get_current(), open_feature_cache()
        batches = split_indices(len(crop_batches), _FEATURE_BATCH_SIZE)
        self._values = torch.empty(len(crop_batches), *model.feature_shape, dtype=torch.int8)
        self._channel_scales = torch.empty(len(crop_batches), 1, model.feature_shape[1])
        self._token_scales = torch.empty(len(crop_batches), model.feature_shape[0], 1)
        self._angles_deg = torch.empty(len(crop_batches), 2)
        backbone_digest = _compute_backbone_digest(model, context)
        model.to(context.device)
        for batch_index in (track_progress if context.rank == 0 else iter)(context.get_shard(len(batches))):
            indices = batches[batch_index]
            pixels, self._angles_deg[indices] = crop_batches.build_batch(
                indices, create_rng(seed, "features", str(batch_index))
            )
            key = compute_digest(backbone_digest, pixels.numpy())
            if not (entry := cache.load(key)):
                with context.create_autocast():
                    features = model.extract_features(pixels.to(context.device))
                cache.save(key, entry := _quantise_tokens(features.float().cpu().numpy()))
            self._values[indices] = torch.from_numpy(entry["values"])
            self._channel_scales[indices] = torch.from_numpy(entry["scales"])
            self._token_scales[indices] = torch.from_numpy(entry["token_scales"])
        for batch_index, indices in enumerate(batches if context.world_size > 1 else ()):
            for values in (self._values, self._channel_scales, self._token_scales, self._angles_deg):
                buffer = values[indices].to(context.device)
                torch.distributed.broadcast(buffer, batch_index % context.world_size)
                values[indices] = buffer.cpu()

    def __len__(self) -> int:
        return len(self._values)

    def build_batch(self, indices: np.ndarray, rng: np.random.Generator) -> TensorBatch:
        """Return (B, tokens, channels) float32 features, and (B, 2) angles in degrees."""
        features = self._values[indices].float().mul_(self._channel_scales[indices])
        return features.mul_(self._token_scales[indices]), self._angles_deg[indices]


def _quantise_tokens(features: np.ndarray) -> Arrays:
    """Return `quantise_features` of (B, tokens, channels) `features` over (B, tokens, 1) `token_scales`.

    A few tokens of a transformer have 50 times the median norm, and would otherwise set the channel scales.
    """
    token_scales = np.maximum(abs(features).max(axis=-1, keepdims=True), 1e-12)
    return quantise_features(features / token_scales) | {"token_scales": token_scales}


def _compute_backbone_digest(model: OrientationNet, context: DistributedContext) -> str:
    """Return a digest of the weights, code and precision of the backbone, which must be on the CPU."""
    return compute_digest(
        model.backbone.pretrained_cfg["architecture"],
        [context.device.type, context.has_bfloat16],
        compute_code_digest(__name__),
        *(tensor.numpy() for tensor in (model.mean, model.std, *model.backbone.state_dict().values())),
    )
