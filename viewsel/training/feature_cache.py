"""The cache of backbone features, which all of a user's commands share. Features are stored in 8 bits."""

import os
from pathlib import Path

import numpy as np
import platformdirs

from viewsel.errors import UserError
from viewsel.storage.array_cache import ArrayCache, Arrays

_DEFAULT_LIMIT_GB = 8
_MAX_LEVEL = 127


def open_feature_cache() -> ArrayCache:
    """Return the cache in VIEWSEL_CACHE_DIR or the user's cache directory, of at most VIEWSEL_CACHE_GB."""
    limit_gb = os.environ.get("VIEWSEL_CACHE_GB") or str(_DEFAULT_LIMIT_GB)
    if not limit_gb.replace(".", "", 1).isdecimal():
        raise UserError(f"VIEWSEL_CACHE_GB={limit_gb}: expected a number of gigabytes, or 0 for no cache")
    root = Path(os.environ.get("VIEWSEL_CACHE_DIR") or platformdirs.user_cache_dir("viewsel")).expanduser()
    (directory := root / "features").mkdir(mode=0o700, parents=True, exist_ok=True)
    return ArrayCache(directory, int(float(limit_gb) * 1e9))


def quantise_features(features: np.ndarray) -> Arrays:
    """Return int8 `values` of the same shape as (..., C) `features`, and (C,) float32 `scales` for them."""
    peaks = abs(features).reshape(-1, features.shape[-1]).max(axis=0)
    scales = (np.maximum(peaks, 1e-12) / _MAX_LEVEL).astype(np.float32)
    return {"values": np.rint(features / scales).astype(np.int8), "scales": scales}
