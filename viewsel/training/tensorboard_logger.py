"""Log training progress to TensorBoard."""

from collections.abc import Mapping
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from viewsel.training.loop import TrainingProgress


class TensorBoardLogger:
    """An `on_progress` callback for `fit_model`.

    The event file is created on the first call, so only rank 0 writes one.
    """

    def __init__(self, log_directory: Path) -> None:
        self._log_directory = log_directory
        self._writer: SummaryWriter | None = None

    def __call__(self, progress: TrainingProgress) -> None:
        values = {name: getattr(progress, name) for name in ("loss", "learning_rate", "examples_per_s")}
        self.log_scalars(progress.step, values)
        if progress.step == progress.total_steps:
            self.close()

    def log_scalars(self, step: int, values: Mapping[str, float]) -> None:
        # `purge_step` discards the events that an interrupted run logged after its last checkpoint.
        self._writer = self._writer or SummaryWriter(str(self._log_directory), purge_step=step, flush_secs=10)
        for name, value in values.items():
            self._writer.add_scalar(name, value, step)

    def close(self) -> None:
        if self._writer:
            self._writer.close()
            self._writer = None
