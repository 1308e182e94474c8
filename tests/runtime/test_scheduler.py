"""Property tests of `TaskScheduler` on a simulated cluster with a virtual clock. Ray is not started."""

import heapq
import itertools
import math
import queue
from collections import Counter, deque
from concurrent.futures import Future
from dataclasses import dataclass
from types import SimpleNamespace
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ray.exceptions import RayActorError

from viewsel.errors import UserError
from viewsel.runtime import scheduler
from viewsel.runtime.actors import ActorPool, BatchResult, TaskFailure, WorkerHandle
from viewsel.runtime.scheduler import MAX_ATTEMPTS, TaskScheduler

TIMEOUT_S = 10
MAX_SIMULATED_TIME_S = 20_000  # a scheduler that is still running by then has a deadlock or a livelock


@dataclass(frozen=True)
class Item:
    duration_s: float = 0.01
    faults: tuple[str, ...] = ()  # "crash", "hang" or "late_reply", for each of the item's first executions


class FakeActor:
    """Replaces a Ray actor. Its calls complete in the virtual time of `cluster`."""

    def __init__(self, cluster, node_id, start_outcome):
        self.cluster, self.node_id, self.start_outcome = cluster, node_id, start_outcome
        self.is_alive, self.future = True, None

    def submit_task(self, task):
        self.task = task
        outcome, self.start_outcome = self.start_outcome, "ok"
        # A "pending" actor waits for a free core for longer than the timeout.
        delay_s = 3 * TIMEOUT_S if outcome == "pending" else 0.5
        return self._create_future(delay_s, None if outcome == "crash" else self.node_id)

    def submit_batch(self, batch):
        assert not self.future or self.future.done(), "the actor already has a call in flight"
        duration_s = 0
        for key, item in batch if self.is_alive else []:
            duration_s += item.duration_s
            fault_count = self.cluster.fault_counts[key]
            if fault_count < len(item.faults):
                self.cluster.fault_counts[key] += 1
                if item.faults[fault_count] == "crash":
                    return self._create_future(duration_s, None)
                # A late reply arrives even if the scheduler has killed the actor in the meantime.
                duration_s += math.inf if item.faults[fault_count] == "hang" else 2 * TIMEOUT_S
                break
        return self._create_future(
            duration_s, BatchResult([self.task(key) for key, _ in batch], duration_s, 0)
        )

    def _create_future(self, delay_s, result):
        """Return a future that completes after `delay_s`. A `result` of None crashes the actor."""
        future = self.future = Future()

        def complete_call():
            if result is None or not self.is_alive:
                self.crash_process()
            else:
                future.set_result(result)

        self.cluster.schedule_event(delay_s if self.is_alive else 0, complete_call)
        return future

    def crash_process(self):
        self.is_alive = False
        if not self.future.done():
            self.future.set_exception(RayActorError())


class FakeWorker(WorkerHandle):
    def __hash__(self):  # makes the iteration order of `ActorPool.workers` reproducible
        return hash(self.actor.cluster.actors.index(self.actor))

    def submit_task(self, task_ref):
        return self.actor.submit_task(task_ref)

    def submit_batch(self, items):
        return self.actor.submit_batch(items)


class FakeCluster(ActorPool):
    """An actor pool and its event loop. `node_losses` has (time in seconds, node index) pairs."""

    def __init__(self, worker_count, node_count=1, start_outcomes=(), node_losses=()):
        super().__init__()
        self.worker_count, self.start_outcomes = worker_count, iter(start_outcomes)
        self.now_s, self.events, self.counter = 0.0, [], itertools.count()
        self.node_ids = [f"node-{next(self.counter)}" for _ in range(node_count)]
        self.actors, self.started_workers, self.fault_counts = [], [], Counter()
        self.peak_worker_count = 0
        for time_s, index in node_losses:
            self.schedule_event(time_s, lambda index=index: self.replace_node(index % node_count))

    def get_target_actor_count(self):
        return self.worker_count

    def start_actor(self):
        node_id = self.node_ids[len(self.actors) % len(self.node_ids)]
        self.actors.append(FakeActor(self, node_id, next(self.start_outcomes, "ok")))
        self.workers.add(worker := FakeWorker(self.actors[-1]))
        self.started_workers.append(worker)
        self.peak_worker_count = max(self.peak_worker_count, len(self.workers))
        return worker

    def kill_actor(self, worker):
        self.workers.remove(worker)

    def replace_node(self, index):
        dead_node_id, self.node_ids[index] = self.node_ids[index], f"node-{next(self.counter)}"
        for actor in self.actors:
            if actor.node_id == dead_node_id:
                actor.crash_process()

    def count_failed_starts(self):
        return sum(not worker.node_id and not worker.actor.is_alive for worker in self.started_workers)

    def schedule_event(self, delay_s, callback):
        heapq.heappush(self.events, (self.now_s + delay_s, next(self.counter), callback))

    def advance_clock(self, duration_s, is_done=lambda: False):
        """Run the events of the next `duration_s` seconds, or stop earlier once `is_done()` is true."""
        deadline_s = self.now_s + duration_s
        assert deadline_s < MAX_SIMULATED_TIME_S, "the scheduler does not terminate"
        while not is_done():
            if not self.events or self.events[0][0] > deadline_s:
                self.now_s = deadline_s
                return
            self.now_s, _, callback = heapq.heappop(self.events)
            callback()

    def map_items(self, task, items, consumer_delay_s=0):
        """Run the real scheduler on (key, `Item`) pairs, and return the (index, result) pairs it yields."""
        fake_globals = {
            "time": SimpleNamespace(monotonic=lambda: self.now_s),
            "queue": SimpleNamespace(SimpleQueue=lambda: FakeQueue(self), Empty=queue.Empty),
            "is_node_dead": lambda node_id: node_id not in self.node_ids,
        }
        results, self.peak_worker_count = [], len(self.workers)
        with mock.patch.multiple(scheduler, **fake_globals):
            for result in TaskScheduler(self, task, items, TIMEOUT_S):
                results.append(result)
                self.advance_clock(consumer_delay_s)
        return results


class FakeQueue:
    """A `queue.SimpleQueue` whose `get` advances the virtual clock instead of blocking."""

    def __init__(self, cluster):
        self.cluster, self.entries = cluster, deque()

    def put(self, entry):
        self.entries.append(entry)

    def empty(self):
        return not self.entries

    def get(self, timeout):
        self.cluster.advance_clock(timeout, lambda: bool(self.entries))
        if not self.entries:
            raise queue.Empty
        return self.entries.popleft()


FAULTS = st.lists(st.sampled_from(["crash", "hang", "late_reply"]), max_size=MAX_ATTEMPTS + 4).map(tuple)
ITEMS = st.builds(Item, st.sampled_from([0.01, 0.5, 0.8 * TIMEOUT_S]), FAULTS)
# Runs of short, fault-free items make the scheduler send batches of several items.
ITEM_LISTS = st.lists(st.tuples(st.integers(0, 12), ITEMS), min_size=1, max_size=8).map(
    lambda runs: [item for run_length, last_item in runs for item in [*[Item()] * run_length, last_item]]
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    stages=st.lists(ITEM_LISTS, min_size=1, max_size=2),
    worker_count=st.integers(1, 6),
    node_count=st.integers(1, 3),
    start_outcomes=st.lists(st.sampled_from(["ok", "crash", "pending"]), max_size=12),
    node_losses=st.lists(st.tuples(st.floats(0, 2) | st.floats(0, 40), st.integers(0, 2)), max_size=4),
    consumer_delay_s=st.sampled_from([0, 0.1, 2 * TIMEOUT_S]),
)
def test_each_item_is_yielded_once_and_fails_only_by_its_own_faults(
    stages, worker_count, node_count, start_outcomes, node_losses, consumer_delay_s
):
    cluster = FakeCluster(worker_count, node_count, start_outcomes, node_losses)
    for stage, items in enumerate(stages):  # a later stage reuses the actors, with another task
        keyed_items = [((stage, index), item) for index, item in enumerate(items)]
        try:
            results = cluster.map_items(lambda key, stage=stage: (stage, key), keyed_items, consumer_delay_s)
        except UserError:
            assert cluster.count_failed_starts() > MAX_ATTEMPTS * cluster.peak_worker_count
            return
        assert sorted(index for index, _ in results) == list(range(len(items)))
        for index, result in results:
            fault_count = cluster.fault_counts[stage, index]
            if isinstance(result, TaskFailure):
                assert fault_count >= MAX_ATTEMPTS
            else:
                assert result == (stage, (stage, index))
            # A fault is not attributed to the item in a batch of several items, or if the node is lost.
            assert fault_count <= MAX_ATTEMPTS + 1 + len(node_losses)


def test_losing_a_node_while_its_workers_start_does_not_abort_the_run():
    cluster = FakeCluster(worker_count=8, node_losses=[(0.1, 0)])
    results = cluster.map_items(str, [(index, Item()) for index in range(20)])
    assert dict(results) == {index: str(index) for index in range(20)}


@pytest.mark.parametrize("worker_count", [1, 8])
def test_workers_that_always_crash_at_startup_raise_an_error(worker_count):
    cluster = FakeCluster(worker_count, start_outcomes=itertools.repeat("crash"))
    with pytest.raises(UserError, match="during startup"):
        cluster.map_items(str, [(index, Item()) for index in range(20)])
