"""Connect to Ray: the caller's instance, a cluster, or a private instance that listens on loopback only."""

import contextlib
import logging
import os
import re
import secrets
import signal
import site
import socket
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from viewsel.errors import UserError
from viewsel.runtime.process_reaper import create_temporary_home

# Ray caches the first token that it loads, so all private instances of this process must use the same token.
_AUTH_TOKEN = secrets.token_hex(32)
_MAX_TMPDIR_BYTES = 30  # Ray creates Unix sockets under TMPDIR, and their paths are limited to 107 bytes
_CONNECT_TIMEOUT_S = 20
_OBJECT_STORE_BYTES = 300 * 2**20  # workers return paths and small summaries, not images
_private_ray_running = threading.Event()


def is_submitted_job() -> bool:
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


def is_private_ray(address: str | None) -> bool:
    """Return whether `connect_to_ray(address)` would use a private Ray instance, running or new."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        return _private_ray_running.is_set()
    return (address or os.environ.get("RAY_ADDRESS") or "local") == "local"


@contextlib.contextmanager
def connect_to_ray(address: str | None, cpu_count: int | None) -> Iterator[None]:
    """Keep Ray connected within the block. An instance that the caller started is reused and left running."""
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    with contextlib.ExitStack() as stack:
        variables = {}
        if is_private_ray(address) and not _private_ray_running.is_set():
            variables = _prepare_private_environment(stack.enter_context(create_temporary_home()))
            _private_ray_running.set()
            stack.callback(_private_ray_running.clear)
        with _override_environment(variables):
            import ray

            if not ray.is_initialized():
                stack.callback(ray.shutdown)
                with _preserve_sigterm_handler():
                    _initialize_ray(address, cpu_count)
        yield


def restore_home() -> None:
    """Restore the user's HOME in a worker or submitted job, which inherits the private HOME of Ray."""
    if "VIEWSEL_USER_HOME" in os.environ:
        os.environ["HOME"] = os.environ["VIEWSEL_USER_HOME"]


def _initialize_ray(address: str, cpu_count: int | None) -> None:
    import ray
    from ray._private import ray_constants

    # Ray reads RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER once, on import, which the caller may have done already.
    ray_constants.ENABLE_RAY_CLUSTER = address != "local"
    if address == "local":
        ray.init(
            address,
            num_cpus=cpu_count,
            include_dashboard=False,
            object_store_memory=_OBJECT_STORE_BYTES,
            logging_level=logging.ERROR,
        )
        return
    if address.startswith("http"):
        raise UserError(
            f"{address} is a job submission URL; set ray.address=HOST:6379, or use `ray job submit`"
        )
    try:
        # Fail early if the head node is unreachable: ray.init would retry for minutes.
        if host_and_port := re.fullmatch(r"([\w.-]+):(\d{1,5})", address):
            socket.create_connection((host_and_port[1], int(host_and_port[2])), _CONNECT_TIMEOUT_S).close()
        ray.init(address, logging_level=logging.ERROR)
    except (OSError, OverflowError, ValueError, ray.exceptions.AuthenticationError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(
            f"cannot connect to the Ray cluster at {address} ({cause}); check ray.address or RAY_ADDRESS, "
            "or set ray.address=local"
        ) from error


@contextlib.contextmanager
def _preserve_sigterm_handler() -> Iterator[None]:
    """Restore the SIGTERM handler after the block. Ray installs one that exits with a stack trace."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if callable(handler) and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


def _prepare_private_environment(home: Path) -> dict[str, str]:
    """Prepare the directory `home`, and return the environment variables for a private Ray instance."""
    # Without this file in its HOME, a head process queries the cloud providers' metadata addresses,
    # even with usage statistics disabled.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    variables = {
        "HOME": str(home),
        "VIEWSEL_USER_HOME": str(Path.home()),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
        "PYTHONUSERBASE": site.getuserbase(),  # keeps `pip install --user` packages importable
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback only
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
        # By default, a client that connects before the object store listens retries after a whole second.
        "RAY_raylet_client_connect_timeout_milliseconds": "50",
        "RAY_raylet_client_num_connect_attempts": "200",
        "SPT_NOENV": "1",  # otherwise setproctitle erases the HOME that the process reaper matches
        "OPENBLAS_NUM_THREADS": "1",
    }
    if len(os.fsencode(os.environ.get("TMPDIR", ""))) > _MAX_TMPDIR_BYTES and "RAY_TMPDIR" not in os.environ:
        variables["RAY_TMPDIR"] = "/tmp"
    if not {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & os.environ.keys():
        token_path = Path.home() / ".ray" / "auth_token"
        variables |= (
            {"RAY_AUTH_TOKEN_PATH": str(token_path)}
            if token_path.is_file()
            else {"RAY_AUTH_TOKEN": _AUTH_TOKEN}
        )
    return variables


@contextlib.contextmanager
def _override_environment(variables: dict[str, str]) -> Iterator[None]:
    previous_values = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(previous_values)
