"""The public worker pool: one Ray actor per core. Actors keep their model caches between stages."""

import contextlib
import socket
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Self

from viewsel.errors import UserError
from viewsel.runtime import cluster
from viewsel.runtime.actors import ActorPool, count_cluster_cores, run_on_cluster_nodes, serialize_task
from viewsel.runtime.actors import TaskFailure as TaskFailure
from viewsel.runtime.scheduler import TaskScheduler

_MIN_RAY_WORK_S = 15  # starting and stopping Ray takes about a third of this
_WARMUP_ITEM_COUNT = 3  # the first items include JIT compilation, so their durations are too long
_idle_pools: weakref.WeakSet[ActorPool] = weakref.WeakSet()


class Workers:
    """A worker pool for use in a `with` block. Several jobs can share it. Ray starts on first use.

    `count` is the maximum number of workers. It defaults to all cores, also while a cluster is resized.
    `address` is the address of a Ray cluster. Without `address` or RAY_ADDRESS, the pool uses a Ray instance
    that the caller has started, or else starts a private one. A worker that spends more than `timeout_s`
    seconds on one scene or batch is treated as hung and replaced.
    """

    def __init__(self, count: int | None = None, address: str | None = None, timeout_s: float = 900) -> None:
        if count is not None and (not isinstance(count, int) or count < 1):
            raise UserError(f"workers={count}: expected a positive integer; omit it to use all cores")
        if not isinstance(timeout_s, int | float) or not timeout_s > 0:
            raise UserError(f"ray.timeout_s={timeout_s}: expected a positive number of seconds")
        self.count, self.timeout_s = count, timeout_s
        self.node_check: Callable[[], list[str]] | None = None  # lists the problems of a worker's node
        self._address = address
        self._exit_stack = contextlib.ExitStack()
        self._is_connected = self._is_private = False
        self._pool = ActorPool()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the workers, and Ray if this pool started it. Using the pool again restarts them."""
        with self._exit_stack:
            self._is_connected = False
            self._pool.kill_all_actors()

    def release_actors(self) -> None:
        """Connect to Ray and kill this pool's actors, so that Ray Train can use their cores."""
        self._ensure_connected()
        self._release_idle_pools()
        self._pool.kill_all_actors()

    @property
    def is_local(self) -> bool:
        """Whether tasks run on this machine only, in a private Ray instance."""
        return self._is_private if self._is_connected else cluster.is_private_ray(self._address)

    def get_core_count(self) -> int:
        """Return the number of workers that can run now: the cluster's cores, at most `count`."""
        self._ensure_connected()
        return min(self.count or count_cluster_cores(), count_cluster_cores())

    def get_usage(self) -> dict[str, int]:
        """Return the number of workers, the number of nodes used so far, and a worker's peak memory."""
        pool = self._pool
        return {
            "count": len(pool.workers),
            "nodes": len(pool.used_node_ids),
            "peak_mb": round(pool.peak_memory_mb),
        }

    def run_on_each_node[Result](self, task: Callable[[], Result]) -> dict[str, Result]:
        """Run `task` on each node that has cores, and return the results by node address.

        A local pool calls `task` in this process, without starting Ray.
        """
        if self.is_local:
            return {socket.gethostname(): task()}
        self._ensure_connected()
        return run_on_cluster_nodes(task, self.timeout_s)

    def map[Item, Result](
        self, task: Callable[[Item], Result], items: Sequence[Item], gpu: bool = False
    ) -> Iterator[tuple[int, Result | TaskFailure]]:
        """Yield (index, result) for `items` in completion order. `task` is sent once to each worker.

        `task` must be idempotent, because an item is retried if its worker fails. With `gpu`, each worker
        reserves a fraction of a GPU.
        """
        if not items:
            return
        self._ensure_connected()
        self._release_idle_pools()
        try:
            _idle_pools.discard(self._pool)
            self._pool.configure_resources(gpu, self.count, elastic=not self._is_private)
            yield from TaskScheduler(self._pool, serialize_task(task, self.node_check), items, self.timeout_s)
        except BaseException:
            self._pool.kill_all_actors()  # actors must not write files after the caller releases its lock
            raise
        _idle_pools.add(self._pool)

    def is_worth_using(self, work_s: float) -> bool:
        """Return whether `work_s` core-seconds of work should run on Ray, and not in this process."""
        return self._is_connected or work_s > _MIN_RAY_WORK_S

    def map_adaptive[Item, Result](
        self, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[tuple[int, Result | TaskFailure]]:
        """Yield results like `map`, but compute them in this process if there is little work.

        Switches to Ray once `is_worth_using` the estimated remaining time.
        """
        durations_s: list[float] = []
        for index, item in enumerate(items):
            remaining_s = (
                sorted(durations_s)[index // 2] * (len(items) - index) if index >= _WARMUP_ITEM_COUNT else 0
            )
            if self.is_worth_using(remaining_s):
                yield from ((index + offset, result) for offset, result in self.map(task, items[index:]))
                return
            start_s = time.monotonic()
            yield index, task(item)
            durations_s.append(time.monotonic() - start_s)

    def _release_idle_pools(self) -> None:
        """Kill the actors of this process's other idle pools, whose cores this pool would wait for."""
        for pool in set(_idle_pools) - {self._pool}:
            pool.kill_all_actors()

    def _ensure_connected(self) -> None:
        if not self._is_connected:
            self._is_private = cluster.is_private_ray(self._address)
            self._exit_stack.enter_context(cluster.connect_to_ray(self._address, self.count))
            self._is_connected = True
