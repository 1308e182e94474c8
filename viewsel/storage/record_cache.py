"""Node cache entries of a few small arrays, which take only milliseconds to compute.

Each entry is one structured array, because every member of an `.npz` file takes 0.1 ms to open.
"""

from collections.abc import Callable

import numpy as np

from viewsel.storage.array_cache import Arrays
from viewsel.storage.node_cache import open_node_cache


def get_cached_record(key: str, compute_arrays: Callable[[], Arrays]) -> Arrays:
    """Return the arrays cached under the digest `key`. Concurrent misses each call `compute_arrays`."""
    cache = open_node_cache()
    if not (entry := cache.load(key)):
        arrays = compute_arrays()
        dtype = [(name, array.dtype, array.shape) for name, array in arrays.items()]
        cache.save(key, entry := {"record": np.array(tuple(arrays.values()), dtype)})
    record = entry["record"]
    return {name: record[name].copy() for name in record.dtype.names or ()}  # the fields are unaligned
