"""Run a training task on Ray Train, with one replica per GPU, or `workers` replicas on CPUs."""

import contextlib
import importlib.util
import itertools
import os
import pickle
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewsel.console import format_count, print_message
from viewsel.errors import UserError
from viewsel.runtime import cluster
from viewsel.runtime.workers import Workers

if TYPE_CHECKING:
    from viewsel.training.loop import TrainingProgress


_MAX_RESTARTS = 2  # after a worker or its node has died
_MIN_CPU_REPLICA_BATCH_SIZE = 4  # batch normalisation is not synchronised between CPU replicas
_PRINT_INTERVAL_S = 10
_LOOPBACK_INTERFACE_INDEX = 1  # the interface name differs between operating systems


def require_training_packages(command: str) -> None:
    """Raise `UserError` if a training package is missing."""
    for package in ("torch", "timm", "safetensors", "tensorboard"):
        if not importlib.util.find_spec(package):
            raise UserError(
                f"`viewsel {command}` needs {package}; "
                "run `pip install '.[train]'` in viewsel's source directory"
            )


def has_local_gpu(workers: Workers) -> bool:
    """Return whether this process has a GPU and `workers` no cluster, so that inference should run here."""
    import torch

    return workers.is_local and torch.cuda.is_available()


def create_progress_reporter(title: str, log_directory: Path) -> Callable[[TrainingProgress], None]:
    """Return an `on_progress` callback for `fit_model`.

    It writes TensorBoard logs to `log_directory`, and prints a line every `_PRINT_INTERVAL_S` seconds.
    """
    from viewsel.training.tensorboard_logger import TensorBoardLogger

    logger, last_print_s = TensorBoardLogger(log_directory), 0.0

    def report_progress(progress: TrainingProgress) -> None:
        nonlocal last_print_s
        logger(progress)
        if time.monotonic() - last_print_s > _PRINT_INTERVAL_S or progress.step == progress.total_steps:
            last_print_s = time.monotonic()
            print_message(
                f"{title}: {progress.step}/{progress.total_steps}, loss {progress.loss:.3f}, "
                f"{progress.examples_per_s:,.1f} images/s"
            )

    return report_progress


def launch_training[Result](
    task: Callable[[], Result], workers: Workers, output_directory: Path, batch_size: int
) -> Result:
    """Run `task` in every replica, and return the result of rank 0.

    `task` gets its device and rank from `DistributedContext.get_current()`. If a replica dies, all replicas
    restart `task`, so it should write checkpoints. `output_directory` must be shared by all nodes.
    `batch_size` is the size of the smallest batch that is split between replicas. A single local replica runs
    in this process, without Ray.
    """
    import torch

    from viewsel.training.distributed import use_torch_threads

    is_private = workers.is_local
    gpu_count, core_count = torch.cuda.device_count(), os.cpu_count() or 1
    if is_private and _choose_replica_count(workers.count, gpu_count, core_count, batch_size) == 1:
        with use_torch_threads(workers.count or torch.get_num_threads()):
            return task()
    workers.release_actors()
    with tempfile.TemporaryDirectory(prefix=".viewsel-ray-train-", dir=output_directory) as storage_directory:
        return _run_on_ray(task, workers.count, batch_size, Path(storage_directory), is_private)


def _choose_replica_count(
    requested_count: int | None, gpu_count: int, core_count: int, batch_size: int
) -> int:
    if gpu_count:
        return min(requested_count or gpu_count, gpu_count, batch_size)
    return max(1, min(requested_count or 1, core_count, batch_size // _MIN_CPU_REPLICA_BATCH_SIZE))


def _choose_thread_count(replica_count: int, core_limit: int, node_cores: list[int]) -> int:
    """Return the largest thread count per replica for which all replicas fit on the nodes."""
    for thread_count in range(core_limit // replica_count, 1, -1):
        if sum(core_count // thread_count for core_count in node_cores) >= replica_count:
            return thread_count
    return 1


def _run_on_ray(
    task: Callable[[], Any],
    requested_count: int | None,
    batch_size: int,
    storage_directory: Path,
    is_private: bool,
) -> Any:
    import ray
    from ray.train.backend import Backend
    from ray.train.torch import TorchConfig

    train: Any = importlib.import_module("ray.train")  # its type annotations describe an older API

    class NoProcessGroupConfig(TorchConfig):
        """Skips Ray's process group setup, whose rendezvous port listens on all interfaces."""

        backend_cls = Backend

    gpu_count, core_count = (int(ray.cluster_resources().get(name, 0)) for name in ("GPU", "CPU"))
    replica_count = _choose_replica_count(requested_count, gpu_count, core_count, batch_size)
    node_cores = [int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]]
    core_limit = min(requested_count or core_count, core_count)
    thread_count = 1 if gpu_count else _choose_thread_count(replica_count, core_limit, node_cores)
    scaling = train.ScalingConfig(
        num_workers=replica_count,
        use_gpu=gpu_count > 0,
        resources_per_worker={"CPU": thread_count, "GPU": min(gpu_count, 1)},
    )
    print_message(
        f"Training on {format_count(replica_count, 'GPU' if gpu_count else 'CPU worker')} with Ray Train"
    )
    if is_private:  # saves starting the process that detects the preemption of cloud instances
        os.environ.setdefault("RAY_TRAIN_ENABLE_PREEMPTION_WATCHER", "0")
    # Ray's built-in retries would also retry errors that only the user can fix.
    for attempt in itertools.count():
        rendezvous_path = storage_directory / f"rendezvous-{attempt}" if is_private else None
        trainer = train.torch.TorchTrainer(
            _run_replica,
            train_loop_config={
                "task": task,
                "thread_count": thread_count,
                "rendezvous_path": rendezvous_path,
            },
            torch_config=NoProcessGroupConfig() if is_private else TorchConfig(),
            scaling_config=scaling,
            run_config=train.RunConfig(
                f"attempt-{attempt}", str(storage_directory), logging_config=train.LoggingConfig("CRITICAL")
            ),
        )
        try:
            with _preserve_keyboard_interrupt():
                return pickle.loads(trainer.fit().return_value)
        except train.WorkerGroupError as error:
            for failure in error.worker_failures.values():
                if isinstance(failure, UserError | OSError):
                    raise failure from None
            if attempt == _MAX_RESTARTS:
                raise
            print_message("A training worker failed; restarting from the last checkpoint.")


def _run_replica(config: dict[str, Any]) -> bytes:
    import torch
    from ray import train

    cluster.restore_home()
    torch.set_num_threads(config["thread_count"])
    if config["rendezvous_path"]:
        interface = socket.if_indextoname(_LOOPBACK_INTERFACE_INDEX)
        os.environ["GLOO_SOCKET_IFNAME"] = os.environ["NCCL_SOCKET_IFNAME"] = interface
        context = train.get_context()
        torch.distributed.init_process_group(
            "nccl" if torch.cuda.is_available() else "gloo",
            store=torch.distributed.FileStore(str(config["rendezvous_path"]), -1),
            rank=context.get_world_rank(),
            world_size=context.get_world_size(),
        )
    return pickle.dumps(config["task"]())  # Ray Train refuses to return tensors


@contextlib.contextmanager
def _preserve_keyboard_interrupt() -> Iterator[None]:
    """Raise `KeyboardInterrupt` on Ctrl-C, and restore the SIGINT handler after the block.

    Ray Train installs a handler that exits with status 0, and does not remove it.
    """
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit:
        raise KeyboardInterrupt from None
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)
