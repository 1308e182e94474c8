"""Ray actors for the worker pool: their creation, their target count and the results of their calls."""

import functools
import math
import pickle
import resource
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from viewsel.errors import UserError
from viewsel.runtime import cluster

_MAX_ACTORS_PER_GPU = 8  # encoding an image on a core takes longer than rendering it on a GPU


@dataclass(frozen=True)
class TaskFailure:
    """The result for an item whose worker crashed or timed out in every attempt."""

    reason: str = "its worker process died twice, probably out of memory"


@dataclass(frozen=True)
class BatchResult:
    results: list[Any]
    duration_s: float
    peak_memory_mb: float


class _Actor:
    def __init__(self) -> None:
        cluster.restore_home()

    def set_task(self, pickled_task: bytes) -> str:
        """Store the task for later batches, run the node check, and return the id of this node."""
        import ray

        self._task, node_check = pickle.loads(pickled_task)
        if problems := node_check and node_check():
            raise UserError(f"the node {ray.util.get_node_ip_address()} {problems[0]}")
        return ray.get_runtime_context().get_node_id()

    def run_batch(self, items: Sequence[Any]) -> BatchResult:
        start_s = time.monotonic()
        results = [self._task(item) for item in items]
        max_rss = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return BatchResult(
            results, time.monotonic() - start_s, max_rss / (2**20 if sys.platform == "darwin" else 2**10)
        )


@dataclass(eq=False)
class WorkerHandle:
    actor: Any
    node_id: str = ""  # empty until Ray has scheduled the actor

    def submit_task(self, task_ref: Any) -> Future[str]:
        return self.actor.set_task.remote(task_ref).future()

    def submit_batch(self, items: Sequence[Any]) -> Future[BatchResult]:
        return self.actor.run_batch.remote(items).future()


class ActorPool:
    """The actors of one pool."""

    def __init__(self) -> None:
        self.workers: set[WorkerHandle] = set()
        self.used_node_ids: set[str] = set()  # nodes that have completed a batch
        self.peak_memory_mb = 0.0
        self._gpu_fraction, self._max_actor_count, self._is_elastic = 0.0, math.inf, False

    def configure_resources(self, gpu: bool, count: int | None, elastic: bool) -> None:
        """Set the resources for the next task, and kill the actors if their GPU fraction changes.

        `count` limits the number of actors. `elastic` means that the cluster may add nodes on demand.
        """
        import ray

        gpu_fraction, self._max_actor_count, self._is_elastic = 0.0, count or math.inf, elastic
        if gpu:
            resources = ray.cluster_resources()
            if not resources.get("GPU"):
                raise UserError("render.gpu=true, but Ray has no GPU; add one, or set render.gpu=false")
            # Ray fills one GPU before the next, so only the fraction distributes actors across GPUs.
            actors_per_gpu = min(
                math.ceil(min(self._max_actor_count, resources.get("CPU", 1)) / resources["GPU"]),
                _MAX_ACTORS_PER_GPU,
            )
            gpu_fraction = math.floor(100 / actors_per_gpu) / 100
        if gpu_fraction != self._gpu_fraction:
            self.kill_all_actors()
            self._gpu_fraction = gpu_fraction

    def get_target_actor_count(self) -> int:
        """Return the number of actors to request.

        For an elastic cluster this exceeds the capacity: the pending actors trigger the autoscaler.
        """
        import ray

        resources = ray.cluster_resources()
        capacity = min(
            resources.get("CPU", 0),
            resources.get("GPU", 0) / self._gpu_fraction if self._gpu_fraction else math.inf,
        )
        return int(min(max(1, capacity * 1.25 + 2 if self._is_elastic else capacity), self._max_actor_count))

    def start_actor(self) -> WorkerHandle:
        self.workers.add(
            worker := WorkerHandle(_get_actor_class().options(num_gpus=self._gpu_fraction).remote())
        )
        return worker

    def kill_actor(self, worker: WorkerHandle) -> None:
        import ray

        self.workers.remove(worker)
        if ray.is_initialized():  # otherwise ray.kill would start Ray with its default options
            ray.kill(worker.actor)

    def cancel_pending_actors(self) -> None:
        """Cancel actors that an elastic cluster has not scheduled yet."""
        for worker in [worker for worker in self.workers if self._is_elastic and not worker.node_id]:
            self.kill_actor(worker)

    def kill_all_actors(self) -> None:
        for worker in list(self.workers):
            self.kill_actor(worker)


@functools.cache
def _get_actor_class() -> Any:
    import ray

    return ray.remote(num_cpus=1)(_Actor)


def count_cluster_cores() -> int:
    import ray

    return max(1, int(ray.cluster_resources().get("CPU", 0)))


def serialize_task(task: Callable[..., Any], node_check: Callable[[], list[str]] | None) -> Any:
    import ray
    import ray.cloudpickle

    return ray.put(ray.cloudpickle.dumps((task, node_check)))


def is_node_dead(node_id: str) -> bool:
    import ray

    return not any(node["NodeID"] == node_id and node["Alive"] for node in ray.nodes())


def get_call_result[T](call: Future[T]) -> T | TaskFailure:
    """Return the result of the finished `call`, or a `TaskFailure` if its worker died.

    A `UserError` or `OSError` of the task is re-raised without Ray's wrapper, because the user can fix it.
    """
    from ray import exceptions

    try:
        return call.result()
    except exceptions.RayTaskError as error:
        if isinstance(error.cause, UserError | OSError):
            raise error.cause from None
        raise
    except exceptions.RayActorError, exceptions.OutOfMemoryError, exceptions.ObjectLostError:
        return TaskFailure()


def run_on_cluster_nodes[T](task: Callable[[], T], timeout_s: float) -> dict[str, T]:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    def run_task() -> T:
        cluster.restore_home()
        return task()

    remote_function = ray.remote(num_cpus=0, max_calls=1)(run_task)
    calls = {}
    for node in ray.nodes():
        if node["Alive"] and node["Resources"].get("CPU"):
            address = node["NodeManagerAddress"]
            strategy = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            call = remote_function.options(scheduling_strategy=strategy).remote().future()
            calls[f"{address}:{node['NodeManagerPort']}" if address in calls else address] = call
    results = {}
    for address, call in calls.items():
        try:
            error = call.exception(timeout_s)
        except TimeoutError:
            raise UserError(
                f"the node {address} did not respond within ray.timeout_s={timeout_s:g} seconds; "
                "restart it or remove it from the cluster"
            ) from None
        if error and not isinstance(cause := getattr(error, "cause", None), UserError | OSError):
            last_line = str(cause or error).strip().rpartition("\n")[2]
            raise UserError(
                f"the node {address} cannot run viewsel ({last_line}); install viewsel on that node"
            ) from error
        if error:
            raise UserError(f"on the node {address}: {cause}")
        results[address] = call.result()
    return results
