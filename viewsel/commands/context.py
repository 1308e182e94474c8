"""What commands share: restoring and recording settings, the lock on `out`, and the worker pool."""

import contextlib
import dataclasses
import importlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from viewsel.commands.registry import COMMANDS
from viewsel.job import Job
from viewsel.prior.examples import SavedPrior
from viewsel.runs.run_directory import RunDirectory
from viewsel.runs.stored_settings import has_custom_class, read_stored_settings, restore_settings
from viewsel.runtime.preflight import check_node_access
from viewsel.runtime.workers import Workers
from viewsel.serialization import serialize_settings


@contextlib.contextmanager
def open_run_context(job: Job, workers: Workers | None) -> Iterator[tuple[RunDirectory, Workers]]:
    """Lock `job.out`, and open the worker pool."""
    directory = RunDirectory(job.out, job.sweep)
    with directory.lock(), open_worker_pool(job, workers) as workers:
        yield directory, workers


@contextlib.contextmanager
def open_worker_pool(job: Job, workers: Workers | None) -> Iterator[Workers]:
    """Yield `workers`, or new ones for the block, after checking that every node has the job's paths."""
    with (
        contextlib.nullcontext(workers) if workers else Workers() as workers,
        check_node_access(get_worker_inputs(job), job.out, workers),
    ):
        yield workers


def list_input_paths(job: Job) -> list[tuple[str, Path]]:
    """Return (key, path) for each path setting other than the output directories."""
    return [(key, path) for key, path in _find_paths(job, "") if key not in ("out", "sweep")]


def get_worker_inputs(job: Job) -> dict[str, Path]:
    """Return the input paths that workers read, by `key=value`."""
    driver_keys = ["study.answers", "study.room_types", "learn.recordings"]
    driver_keys += ["examples.path"] * isinstance(job.examples, SavedPrior)
    return {f"{key}={path}": path for key, path in list_input_paths(job) if key not in driver_keys}


def _find_paths(value: Any, key: str) -> Iterator[tuple[str, Path]]:
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Path):
        yield key, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _find_paths(item, f"{key}.{name}".lstrip("."))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _find_paths(item, key)


def restore_job(job: Job, command_name: str, needs_scenes: bool = True) -> Job:
    """Return `job` with the settings that it omits, and the command uses, taken from what `job.out` holds.

    A custom reader cannot be restored, which is an error only if the command `needs_scenes`.
    """
    command = COMMANDS[command_name]
    if command.restore_function_name:
        return getattr(importlib.import_module(command.module_name), command.restore_function_name)(job)
    stored = read_stored_settings(job.out)
    if not needs_scenes and has_custom_class(stored.get("scenes")):
        del stored["scenes"]
    return restore_settings(job, stored, command.restored_settings, command.uses_existing_views)


def get_updated_settings(directory: RunDirectory, job: Job, *names: str) -> dict[str, Any]:
    """Return the manifest's settings, with the fields `names` of `job` in place of the stored ones."""
    updates = {name: serialize_settings(getattr(job, name)) for name in names}
    return directory.manifest.get("settings", {}) | updates
