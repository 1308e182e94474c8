"""Dispatch items to the actors of a pool, with one call in flight per actor and retries after failures.

The driver's cost per call is constant, whatever the size of the pool, and short items are batched. The number
of cores that one driver can saturate therefore does not depend on the duration of an item.
"""

import math
import queue
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from viewsel.console import print_message
from viewsel.errors import UserError
from viewsel.runtime.actors import (
    ActorPool,
    BatchResult,
    TaskFailure,
    WorkerHandle,
    get_call_result,
    is_node_dead,
)

MAX_ATTEMPTS = 2  # an item fails after this many worker failures that are attributed to it
_TARGET_BATCH_DURATION_S = 2.0  # for short items; one call costs the driver about a millisecond
_MAX_BATCH_SIZE = 128
_POLL_INTERVAL_S = 1.0  # interval between checks of the cluster size and of timeouts
_NO_WORKER_WARNING_S = 30  # time without any running worker before a message is printed


@dataclass(frozen=True, eq=False)
class _Call:
    worker: WorkerHandle
    indices: list[int]  # item indices; empty for the call that sends the task to the worker
    sent_s: float


class TaskScheduler:
    """An iterable that yields (index, result or `TaskFailure`) once per item, in completion order."""

    def __init__(self, pool: ActorPool, task_ref: Any, items: Sequence[Any], timeout_s: float) -> None:
        self._pool, self._task_ref, self._items, self._timeout_s = pool, task_ref, items, timeout_s
        self._pending_queue, self._unfinished_count = deque(range(len(items))), len(items)
        self._retry_queue: deque[int] = deque()  # items of failed calls; each is retried in its own call
        self._active_calls: dict[WorkerHandle, _Call] = {}
        self._replies: queue.SimpleQueue[tuple[_Call, Future[Any]]] = queue.SimpleQueue()
        self._idle_workers: deque[WorkerHandle] = deque()
        # A node's other workers are blocked until its first item completes, so that one process compiles
        # the kernels and the others load them from the cache.
        self._warm_node_ids: set[str] = set()
        self._blocked_workers: defaultdict[str, list[WorkerHandle]] = defaultdict(list)  # by node id
        self._failure_counts: Counter[int] = Counter()
        self._failed_start_count = 0  # since the last successful start
        self._peak_worker_count = len(pool.workers)
        self._mean_item_duration_s = _TARGET_BATCH_DURATION_S  # exponential moving average
        self._last_activity_s = time.monotonic()

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        for worker in self._pool.workers:
            self._submit_call(worker, [])
        last_poll_s = -_POLL_INTERVAL_S
        while self._unfinished_count:
            finished: list[tuple[int, Any]] = []
            if time.monotonic() - last_poll_s >= _POLL_INTERVAL_S:
                last_poll_s, finished = time.monotonic(), self._poll_workers()
            try:
                call, future = self._replies.get(timeout=_POLL_INTERVAL_S)
            except queue.Empty:
                pass
            else:
                finished += self._handle_reply(call, future)
            self._dispatch_batches()
            self._unfinished_count -= len(finished)
            yield from finished
        self._pool.cancel_pending_actors()

    def _poll_workers(self) -> list[tuple[int, Any]]:
        """Kill timed-out workers and start missing ones. Return the items that failed permanently."""
        now_s = time.monotonic()
        # While replies are queued, a call may look overdue only because the driver is behind.
        cutoff_s = now_s - self._timeout_s if self._replies.empty() else -math.inf
        timed_out_calls = [
            call for call in self._active_calls.values() if call.indices and call.sent_s < cutoff_s
        ]
        failure = TaskFailure(f"its worker timed out twice (ray.timeout_s={self._timeout_s:g} seconds)")
        failed_items = [
            result for call in timed_out_calls for result in self._handle_worker_failure(call, failure)
        ]
        target_count = min(self._pool.get_target_actor_count(), self._unfinished_count)
        for _ in range(target_count - len(self._pool.workers)):
            self._submit_call(self._pool.start_actor(), [])
        self._peak_worker_count = max(self._peak_worker_count, len(self._pool.workers))
        has_running_worker = any(worker.node_id for worker in self._pool.workers)
        if not has_running_worker and now_s - self._last_activity_s > _NO_WORKER_WARNING_S:
            self._last_activity_s = now_s
            print_message("Waiting for a free core in the Ray cluster.")
        return failed_items

    def _handle_reply(self, call: _Call, future: Future[Any]) -> list[tuple[int, Any]]:
        worker = call.worker
        if self._active_calls.get(worker) is not call:  # late reply from a worker that timed out
            return []
        if isinstance(reply := get_call_result(future), TaskFailure):
            return self._handle_worker_failure(call, reply)
        del self._active_calls[worker]
        self._idle_workers.append(worker)
        self._last_activity_s = time.monotonic()
        if not isinstance(reply, BatchResult):
            worker.node_id, self._failed_start_count = reply, 0
            return []
        self._mean_item_duration_s += (reply.duration_s / len(call.indices) - self._mean_item_duration_s) / 2
        self._pool.peak_memory_mb = max(self._pool.peak_memory_mb, reply.peak_memory_mb)
        self._pool.used_node_ids.add(worker.node_id)
        self._warm_node_ids.add(worker.node_id)
        self._idle_workers += self._blocked_workers.pop(worker.node_id, [])
        return list(zip(call.indices, reply.results, strict=True))

    def _handle_worker_failure(self, call: _Call, failure: TaskFailure) -> list[tuple[int, Any]]:
        """Kill the worker of `call` and requeue its items. Return those that failed permanently.

        The failure is attributed to an item only if it was the call's only item and the node is still alive.
        The next `_poll_workers` replaces the worker.
        """
        worker, indices = call.worker, call.indices
        del self._active_calls[worker]
        self._pool.kill_actor(worker)
        if not indices:
            self._failed_start_count += not worker.node_id
            # Not the current pool size: the loss of one node can empty the pool before the next poll.
            if self._failed_start_count > MAX_ATTEMPTS * self._peak_worker_count:
                raise UserError(
                    "Ray workers crash repeatedly during startup; check free memory and run `viewsel doctor`"
                )
            return []
        self._idle_workers += self._blocked_workers.pop(worker.node_id, [])
        if len(indices) == 1 and not is_node_dead(worker.node_id):
            self._failure_counts[indices[0]] += 1
            if self._failure_counts[indices[0]] >= MAX_ATTEMPTS:
                return [(indices[0], failure)]
        self._retry_queue += indices
        return []

    def _dispatch_batches(self) -> None:
        while self._idle_workers and (self._pending_queue or self._retry_queue):
            worker = self._idle_workers.popleft()
            if worker.node_id in self._blocked_workers:
                self._blocked_workers[worker.node_id].append(worker)
                continue
            is_warm = worker.node_id in self._warm_node_ids
            if not is_warm:
                self._blocked_workers[worker.node_id] = []
            if self._retry_queue:
                self._submit_call(worker, [self._retry_queue.popleft()])
            else:
                batch_size = self._choose_batch_size() if is_warm else 1
                self._submit_call(worker, [self._pending_queue.popleft() for _ in range(batch_size)])

    def _choose_batch_size(self) -> int:
        """Return the size of the next batch. Batches shrink near the end, so that workers finish together."""
        duration_limit = _TARGET_BATCH_DURATION_S / (self._mean_item_duration_s + 1e-9)
        balance_limit = len(self._pending_queue) / (2 * len(self._pool.workers))
        return max(1, int(min(duration_limit, balance_limit, _MAX_BATCH_SIZE)))

    def _submit_call(self, worker: WorkerHandle, indices: list[int]) -> None:
        call = self._active_calls[worker] = _Call(worker, indices, time.monotonic())
        future = (
            worker.submit_batch([self._items[index] for index in indices])
            if indices
            else worker.submit_task(self._task_ref)
        )
        future.add_done_callback(lambda done: self._replies.put((call, done)))
