"""The worker side of the cost estimate: search and render one scene into a temporary directory."""

import dataclasses
import functools
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from viewsel.render.layers import RenderContext
from viewsel.runs.shards import get_column_array, read_shard
from viewsel.stages.render_worker import RenderTask, ViewRequest
from viewsel.stages.search_worker import SearchResult, SearchTask


@dataclasses.dataclass(frozen=True)
class SceneCost:
    room_count: int
    search_s: float
    shard_bytes: int
    view_s: float = np.nan
    view_bytes: float = np.nan


def measure_scene_cost(
    search: SearchTask, context: RenderContext | None, layers: Sequence[str], view_count: int, scene_id: str
) -> SceneCost | None:
    """Return the cost of searching a scene and rendering `view_count` views; None if it cannot be read."""
    search_s, shard_bytes, (result, views) = _measure_warm_call(
        functools.partial(_search_scene, search, layers, scene_id)
    )
    if not isinstance(result, SearchResult):
        return None
    cost = SceneCost(result.report.rooms, search_s, shard_bytes)
    if not (context and (views := views[:view_count])):
        return cost
    prior = search.target.prior
    render_s, image_bytes, _ = _measure_warm_call(
        lambda directory: RenderTask(search.scenes, context, prior.classes, prior.background, directory)(
            views
        )
    )
    return dataclasses.replace(cost, view_s=render_s / len(views), view_bytes=image_bytes / len(views))


def _search_scene(
    search: SearchTask, layers: Sequence[str], scene_id: str, directory: Path
) -> tuple[object, list[ViewRequest]]:
    """Return the search result, and a render request for each candidate."""
    result = dataclasses.replace(search, shard_directory=directory)(scene_id)
    if not isinstance(result, SearchResult):
        return result, []
    table = read_shard(directory / result.shard_name)
    poses = get_column_array(table, "cam_to_world").reshape(-1, 4, 4)
    rows = zip(table["scene_digest"].to_pylist(), table["room_id"].to_pylist(), poses, strict=True)
    keys = dict.fromkeys(layers, "")
    return result, [ViewRequest(str(index), scene_id, *row, keys, {}) for index, row in enumerate(rows)]


def _measure_warm_call[T](function: Callable[[Path], T]) -> tuple[float, int, T]:
    """Return the seconds, bytes written and result of a second call. The first compiles and fills caches."""
    for _ in range(2):
        with tempfile.TemporaryDirectory() as directory:
            start_s = time.monotonic()
            result = function(Path(directory))
            elapsed_s = time.monotonic() - start_s
            byte_count = sum(file.stat().st_size for file in Path(directory).rglob("*.*"))
    return elapsed_s, byte_count, result
