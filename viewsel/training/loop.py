"""The training loop, for a single process or for each rank of a data-parallel job."""

import functools
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import nn

from viewsel.errors import UserError
from viewsel.hashing import create_rng
from viewsel.training.checkpoint import Checkpoint
from viewsel.training.distributed import DistributedContext
from viewsel.training.schedule import TrainingSchedule

_REPORT_INTERVAL_STEPS = 20  # reading the loss more often would block the host on the GPU
_PREFETCH_BATCH_COUNT = 4

type TensorBatch = tuple[torch.Tensor, torch.Tensor]  # inputs and targets, each (N, ...)


class BatchSource(Protocol):
    def __len__(self) -> int: ...

    def build_batch(self, indices: np.ndarray, rng: np.random.Generator) -> TensorBatch:
        """Return the examples at `indices`, augmented with `rng` as the only source of randomness.

        The method must be thread-safe.
        """


@dataclass(frozen=True)
class TrainingProgress:
    step: int  # number of completed steps
    total_steps: int
    loss: float  # `loss` and `examples_per_s` are means since the previous report
    learning_rate: float
    examples_per_s: float


def fit_model(
    model: nn.Module,
    batch_source: BatchSource,
    loss_function: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
    schedule: TrainingSchedule,
    *,
    seed: int = 0,
    checkpoint: Checkpoint | None = None,
    on_progress: Callable[[TrainingProgress], None] | None = None,
    learning_rate_scales: Mapping[str, float] | None = None,
) -> int:
    """Train `model` in place, and leave it on this rank's device in eval mode.

    `loss_function(outputs, targets)` returns the mean over the batch. Parameters with `requires_grad=False`
    are not updated. `learning_rate_scales` maps a prefix of parameter names to a learning-rate multiplier.
    `on_progress` is called on rank 0 only.

    All randomness in a step derives from `seed` and the step index, so on a CPU a resumed run gives the same
    result as an uninterrupted one. The return value is the index of the first step that this call ran, or
    `schedule.steps` if the checkpoint was already complete.
    """
    context = DistributedContext.get_current()
    if context.world_size > schedule.batch:
        raise UserError(
            f"the batch size {schedule.batch} is less than the worker count {context.world_size}; "
            "use fewer workers"
        )
    model.to(context.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimizer = _create_optimizer(model, schedule, learning_rate_scales or {})
    start_step = checkpoint.restore(model, optimizer) if checkpoint else 0
    parallel_model = _wrap_data_parallel(model, context)
    autocast = context.create_autocast(schedule.mixed_precision)
    scaler = torch.GradScaler(enabled=schedule.mixed_precision and autocast.fast_dtype == torch.float16)
    # Gradients are averaged over ranks, whose shards of a batch may differ in size by one example.
    shard_weight = len(context.get_shard(schedule.batch)) * context.world_size / schedule.batch
    losses: list[torch.Tensor] = []
    last_report_time = last_save_time = time.monotonic()
    for step, (inputs, targets) in enumerate(
        _iterate_batches(batch_source, schedule, seed, start_step, context), start_step
    ):
        for group in optimizer.param_groups:
            group["lr"] = schedule.get_learning_rate(step) * group["scale"]
        torch.manual_seed(create_rng(seed, "dropout", str(step), str(context.rank)).integers(2**63))
        with autocast:
            outputs = parallel_model(inputs.to(context.device))
        loss = loss_function(outputs.float(), targets.to(context.device)) * shard_weight
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.detach())
        completed_steps, now = step + 1, time.monotonic()
        if completed_steps % _REPORT_INTERVAL_STEPS and completed_steps < schedule.steps:
            continue
        mean_loss = (
            float(context.all_reduce_sum(torch.stack(losses).mean()[None].cpu().numpy())[0])
            / context.world_size
        )
        if not np.isfinite(mean_loss):
            raise UserError(
                f"training diverged by step {completed_steps} (loss {mean_loss}); lower the learning rate"
            )
        if (
            checkpoint
            and context.rank == 0
            and (completed_steps == schedule.steps or now - last_save_time >= checkpoint.interval_s)
        ):
            checkpoint.save(completed_steps, model, optimizer if completed_steps < schedule.steps else None)
            last_save_time = time.monotonic()
        if on_progress and context.rank == 0:
            examples_per_s = len(losses) * schedule.batch / (now - last_report_time)
            on_progress(
                TrainingProgress(
                    completed_steps,
                    schedule.steps,
                    mean_loss,
                    schedule.get_learning_rate(step),
                    examples_per_s,
                )
            )
        losses, last_report_time = [], time.monotonic()
    optimizer.zero_grad()
    # Each rank has accumulated its own batch-norm statistics; keep those of rank 0.
    for buffer in model.buffers() if context.world_size > 1 else ():
        torch.distributed.broadcast(buffer, 0)
    model.eval()
    return start_step


def _create_optimizer(
    model: nn.Module, schedule: TrainingSchedule, learning_rate_scales: Mapping[str, float]
) -> torch.optim.Optimizer:
    parameters_by_group: dict[tuple[float, bool], list[nn.Parameter]] = {}
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            scale = next(
                (scale for prefix, scale in learning_rate_scales.items() if name.startswith(prefix)), 1.0
            )
            parameters_by_group.setdefault((scale, parameter.ndim > 1), []).append(parameter)
    groups = [
        {"params": parameters, "scale": scale, "weight_decay": schedule.weight_decay * has_weight_decay}
        for (scale, has_weight_decay), parameters in parameters_by_group.items()
    ]
    if schedule.optimizer == "sgd":
        return torch.optim.SGD(groups, momentum=schedule.momentum)
    if schedule.optimizer == "muon":
        from viewsel.training.muon import Float32Muon, Muon  # timm takes seconds to import

        optimizer_class = Muon if DistributedContext.get_current().has_bfloat16 else Float32Muon
        return optimizer_class(groups, momentum=schedule.momentum, nesterov=True)
    return torch.optim.AdamW(groups, betas=(schedule.momentum, 0.999), fused=True)


def _wrap_data_parallel(model: nn.Module, context: DistributedContext) -> nn.Module:
    if context.world_size == 1:
        return model
    # `static_graph` permits parameters that the forward pass does not use.
    return nn.parallel.DistributedDataParallel(model, static_graph=True)


def _iterate_batches(
    batch_source: BatchSource,
    schedule: TrainingSchedule,
    seed: int,
    start_step: int,
    context: DistributedContext,
) -> Iterator[TensorBatch]:
    """Yield this rank's shard of each batch from `start_step` on. An epoch contains every example once."""

    @functools.lru_cache(maxsize=2)
    def get_epoch_order(epoch: int) -> np.ndarray:
        return create_rng(seed, "order", str(epoch)).permutation(len(batch_source))

    def build_step_batch(step: int) -> TensorBatch:
        positions = (
            divmod(step * schedule.batch + offset, len(batch_source))
            for offset in context.get_shard(schedule.batch)
        )
        indices = np.array([get_epoch_order(epoch)[position] for epoch, position in positions])
        return batch_source.build_batch(indices, create_rng(seed, "batch", str(step), str(context.rank)))

    steps = range(start_step, schedule.steps)
    if context.device.type == "cpu":  # prefetching would compete with training for the same cores
        yield from map(build_step_batch, steps)
        return
    with ThreadPoolExecutor(_PREFETCH_BATCH_COUNT) as pool:
        pending_batches: deque[Future[TensorBatch]] = deque()
        for step in steps:
            pending_batches.append(pool.submit(build_step_batch, step))
            if len(pending_batches) > _PREFETCH_BATCH_COUNT:
                yield pending_batches.popleft().result()
        yield from (future.result() for future in pending_batches)
