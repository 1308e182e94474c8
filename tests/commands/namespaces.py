"""A sandbox of Linux namespaces. Its network has only loopback, and its processes are killed on exit."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from viewsel.storage.node_cache import open_node_cache

ROOT = Path(__file__).parents[2]
TIMEOUT_S = 600  # the operations take seconds on an idle machine
_UNSHARE_COMMAND = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]


class Sandbox:
    def __init__(self, init_pid, directory, variables):
        self.directory, self.variables = directory, variables
        namespace_options = "--user", "--preserve-credentials", "--net", "--pid", "--mount"
        self._nsenter_command = ["nsenter", f"--target={init_pid}", *namespace_options, f"--wd={directory}"]
        self.processes = []

    def start_command(self, *command, **variables):
        """Start `command` and return its process, whose `log_path` receives stdout and stderr."""
        log_path = self.directory / f"{len(self.processes)}.log"
        with log_path.open("w") as file:
            process = subprocess.Popen(
                [*self._nsenter_command, *command], env=self.variables | variables, stdout=file, stderr=file
            )
        process.log_path = log_path
        self.processes.append(process)
        return process

    def run_command(self, *command, expected_status=0, **variables):
        return wait_for_exit(self.start_command(*command, **variables), expected_status)


@contextlib.contextmanager
def create_sandbox(directory):
    if (
        not all(map(shutil.which, ("unshare", "nsenter", "ip")))
        or subprocess.run([*_UNSHARE_COMMAND, "true"]).returncode
    ):
        pytest.skip("needs ip and network namespaces")
    (directory / "home").mkdir()
    script = "ip link set lo up && echo && exec sleep infinity"
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as temp_directory,  # Ray's sockets need a short path
        subprocess.Popen([*_UNSHARE_COMMAND, "sh", "-c", script], stdout=subprocess.PIPE) as unshare_process,
    ):
        unshare_process.stdout.readline()
        [init_process] = psutil.Process(unshare_process.pid).children()
        variables = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(ROOT),
            "HOME": str(directory / "home"),
            "TMPDIR": temp_directory,
            "OMP_NUM_THREADS": "1",
        }
        sandbox = Sandbox(init_process.pid, directory, variables)
        sandbox.temp_directory = Path(temp_directory)
        try:
            # Shapes and textures would otherwise be generated again in each sandbox, whose user id is 0.
            (cache_directory := sandbox.temp_directory / "viewsel-models-0").mkdir()
            sandbox.run_command("mount", "--bind", open_node_cache().directory, cache_directory)
            yield sandbox
        finally:
            init_process.kill()
            for process in sandbox.processes:
                process.wait()


def wait_for_exit(process, expected_status=0):
    """Assert that `process` exits with `expected_status`, and return its output."""
    assert process.wait(TIMEOUT_S) == expected_status, process.log_path.read_text()
    return process.log_path.read_text()


def wait_until(condition, process):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, process.log_path.read_text()
        time.sleep(0.1)


def get_command_process(process):
    """Return the process of the command itself, which is the child of the nsenter `process`."""
    [child] = psutil.Process(process.pid).children()
    return child
