"""Running a task over batches of stored frames."""

import itertools
from collections.abc import Callable, Iterator, Sequence

from viewsel.console import track_progress
from viewsel.errors import UserError
from viewsel.frames.reader import StoredFrame
from viewsel.runtime.workers import TaskFailure, Workers

_FRAMES_PER_TASK = 50


def map_frames[T](
    task: Callable[[Sequence[StoredFrame]], T], frames: Sequence[StoredFrame], workers: Workers, title: str
) -> Iterator[T]:
    """Yield the result of `task` for each batch of `frames`, in any order."""
    batches = list(itertools.batched(frames, _FRAMES_PER_TASK, strict=False))
    for index, result in track_progress(workers.map_adaptive(task, batches), len(batches), title):
        if isinstance(result, TaskFailure):
            location = batches[index][0].get_location("label")
            raise UserError(f"the batch of frames that starts at {location} cannot be read: {result.reason}")
        yield result
