"""A disk cache for arrays that are slow to compute, shared by all processes of one user on one machine.

It is stored in the temporary directory, which is local to a cluster node, unlike the home directory.
"""

import os
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path

import filelock

from viewsel.errors import UserError
from viewsel.storage.array_cache import ArrayCache, Arrays

MAX_BYTES = 2 * 2**30


def get_cached_arrays(key: str, compute_arrays: Callable[[], Arrays]) -> Arrays:
    """Return the arrays cached under the digest `key`. On a miss, only one process calls `compute_arrays`."""
    cache = open_node_cache()
    if arrays := cache.load(key):
        return arrays
    with filelock.FileLock(cache.directory / f"{key[:2]}.lock").acquire(poll_interval=0.002):
        if not (arrays := cache.load(key)):
            cache.save(key, arrays := compute_arrays())
    return arrays


def open_node_cache() -> ArrayCache:
    directory = Path(tempfile.gettempdir(), f"viewsel-models-{os.getuid()}")
    directory.mkdir(mode=0o700, exist_ok=True)
    status = directory.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid():
        raise UserError(f"{directory} is not a directory that you own; remove it, or change TMPDIR")
    return ArrayCache(directory, MAX_BYTES)
