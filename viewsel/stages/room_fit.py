"""Fitting generated rooms with the workers, which keep the meshes that they build for the search."""

from collections.abc import Callable, Sequence
from typing import Any

from viewsel.errors import UserError
from viewsel.fitting.fitter import PriorFitter
from viewsel.prior.statistics import Prior
from viewsel.runtime.workers import TaskFailure, Workers


def create_room_fitter(prior: Prior, workers: Workers) -> PriorFitter:
    def map_tasks(task: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        results = dict(workers.map(task, items))
        for result in results.values():
            if isinstance(result, TaskFailure):
                raise UserError(f"the rooms cannot be fitted: {result.reason}; lower workers=")
        return [results[index] for index in range(len(items))]

    return PriorFitter(prior, map_tasks)
