import contextlib
import os
import time
from pathlib import Path

import psutil
import pytest

from viewsel import Workers
from viewsel.errors import UserError
from viewsel.runtime.workers import TaskFailure


def test_dead_worker_is_replaced_and_repeatedly_crashing_item_fails(workers, tmp_path):
    def run_task(item):
        if item == "always" or (item == "once" and not (tmp_path / item).exists()):
            (tmp_path / item).touch()
            os._exit(1)
        return item

    results = dict(workers.map(run_task, ["a", "once", "always", "b"]))
    assert isinstance(results.pop(2), TaskFailure) and results == {0: "a", 1: "once", 3: "b"}


def test_user_error_is_raised_unwrapped(workers):
    def run_task(item):
        raise UserError("one line")

    with pytest.raises(UserError, match=r"^one line$"):
        list(workers.map(run_task, [1]))


def test_workers_have_the_real_home_and_ray_listens_on_loopback(workers):
    assert dict(workers.map(lambda _: os.environ["HOME"], [0])) == {0: str(Path.home())}
    listening_addresses = set()
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            listening_addresses |= {
                connection.laddr.ip
                for connection in process.net_connections()
                if connection.status == "LISTEN"
            }
    assert listening_addresses and listening_addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_idle_pool_releases_its_cores_to_another_pool(workers):
    assert len(list(workers.map(time.sleep, [0.3] * 4))) == 4 and workers.get_usage()["count"] == 2
    with Workers() as other_pool:
        assert other_pool.is_local and dict(other_pool.map(abs, [-3])) == {0: 3}
    assert dict(workers.map(abs, [-4])) == {0: 4}
