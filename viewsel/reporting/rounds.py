"""Sampling the rounds of a user study (Genova et al. 2017, section 4.4 and appendix D)."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from viewsel.classes import normalise_class_name
from viewsel.reporting.settings import Study

_MAX_EXAMPLES_PER_TYPE = 36  # more would only make the page larger


@dataclass(frozen=True)
class StudyView:
    method: str
    run_index: int
    row: int  # in that run's view table
    id: str
    room_type: str


@dataclass(frozen=True)
class Round:
    room_type: str  # as spelled in the examples' table; empty: any type
    examples: list[int]  # indices into the example frames
    views: list[StudyView]


def group_views_by_room_type(
    methods: Mapping[str, Sequence[StudyView]], example_types: Sequence[str], min_views: int
) -> dict[str, list[list[StudyView]]]:
    """Return each method's views, grouped by the examples' room types.

    A room type is omitted unless every method has at least `min_views` views of it.
    """
    room_types = sorted(
        {room_type for room_type in example_types if normalise_class_name(room_type)},
        key=lambda room_type: (-len(room_type), room_type),
    )
    grouped: dict[str, list[list[StudyView]]] = defaultdict(lambda: [[] for _ in methods])
    scene_types = {view.room_type for views in methods.values() for view in views}
    # Match the longest example type that is a substring: MasterBedroom and Bedroom+Office are bedrooms.
    matches = {
        scene_type: next(
            (
                room_type
                for room_type in room_types
                if normalise_class_name(room_type) in normalise_class_name(scene_type)
            ),
            "",
        )
        for scene_type in scene_types
    }
    for method_index, views in enumerate(methods.values()):
        for view in views:
            grouped[matches[view.room_type]][method_index].append(view)
    return {
        room_type: grouped[room_type]
        for room_type in sorted(grouped)
        if room_type and min(map(len, grouped[room_type])) >= min_views
    }


def sample_rounds(
    views: Mapping[str, Sequence[Sequence[StudyView]]],
    example_types: Sequence[str],
    study: Study,
    rng: np.random.Generator,
) -> list[Round]:
    """Sample the rounds of `study`.

    `views` is from `group_views_by_room_type`, or has all views under the empty type. Ids are distinct within
    each list.

    Room types are sampled with their frequency in the examples. Methods are assigned to slots by one balanced
    permutation, so all are shown equally often and no slot is biased towards a method.
    """
    frame_indices = {
        room_type: [
            index for index, example_type in enumerate(example_types) if room_type in ("", example_type)
        ]
        for room_type in views
    }
    frame_counts = np.array([len(indices) for indices in frame_indices.values()])
    round_count = max(study.pool, study.rounds)
    room_types = [
        list(views)[index]
        for index in rng.choice(len(views), round_count, p=frame_counts / frame_counts.sum())
    ]
    frame_indices = {
        room_type: rng.permutation(indices)[:_MAX_EXAMPLES_PER_TYPE].tolist()
        for room_type, indices in frame_indices.items()
    }
    view_cycles = {
        room_type: [
            itertools.cycle([method_views[index] for index in rng.permutation(len(method_views))])
            for method_views in by_method
        ]
        for room_type, by_method in views.items()
    }
    slot_methods = rng.permutation(round_count * study.views) % len(view_cycles[room_types[0]])
    rounds = []
    for room_type, round_methods in zip(room_types, slot_methods.reshape(round_count, -1), strict=True):
        round_views: dict[str, StudyView] = {}
        for method in round_methods:  # two methods may have chosen the same view
            view = next(view for view in view_cycles[room_type][method] if view.id not in round_views)
            round_views[view.id] = view
        rounds.append(
            Round(
                room_type,
                rng.permutation(frame_indices[room_type])[: study.examples].tolist(),
                [*round_views.values()],
            )
        )
    return rounds
