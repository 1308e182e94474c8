"""The finetuning stage of `learn`: train the backbone too, with one replica per GPU or worker."""

import functools
from pathlib import Path

from viewsel.backbone import BackboneSource
from viewsel.hashing import compute_code_digest
from viewsel.learning.finetuning import FinetuningTask, MixedFrames
from viewsel.learning.settings import Learn
from viewsel.runtime.ray_train import create_progress_reporter, launch_training
from viewsel.runtime.workers import Workers
from viewsel.segmentation.patch_network import PatchNetwork
from viewsel.serialization import serialize_settings
from viewsel.stages.learn import LearningResult
from viewsel.training.checkpoint import Checkpoint
from viewsel.training.schedule import TrainingSchedule

_WEIGHT_DECAY = 0.05


def finetune_network(
    result: LearningResult, backbone: BackboneSource, settings: Learn, seed: int, out: Path, workers: Workers
) -> tuple[PatchNetwork, Path]:
    """Return the finetuned network of `result.head`, and the path of its checkpoint."""
    model_config = result.sources[0].frames.model_config
    head_state = {name: tensor.cpu().numpy() for name, tensor in result.head.state_dict().items()}
    schedule = TrainingSchedule(
        settings.finetune_steps, settings.finetune_batch, settings.finetune_rate, weight_decay=_WEIGHT_DECAY
    )
    checkpoint = Checkpoint(
        out / "checkpoints",
        "finetune",
        [source.compute_digest() for source in result.sources],
        *head_state.values(),
        serialize_settings([schedule, seed]),
        compute_code_digest(FinetuningTask.__module__),
    )
    task = FinetuningTask(
        MixedFrames(result.sources, model_config, len(result.classes)),
        tuple(result.classes),
        backbone,
        head_state,
        schedule,
        seed,
        checkpoint,
        functools.partial(create_progress_reporter, "Finetuning", out / "tensorboard" / checkpoint.path.stem),
    )
    launch_training(task, workers, out, schedule.batch)
    return task.train_network(), checkpoint.path  # this only loads the finished checkpoint
