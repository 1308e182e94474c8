"""Surveying the objects in a sample of the scenes, and comparing their renders with labelled frames."""

import dataclasses
import functools
import itertools
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from viewsel.backbone import BackboneSource
from viewsel.console import track_progress
from viewsel.errors import UserError
from viewsel.frames.reader import StoredFrame, read_label
from viewsel.frames.sample import sample_evenly
from viewsel.frames.spec import DatasetSpec
from viewsel.hashing import compute_digest
from viewsel.inspection.appearance_matching import PatchSet, extract_patches
from viewsel.inspection.coverage import choose_covering_rows
from viewsel.inspection.scene_objects import ObjectKind
from viewsel.learning.settings import Learn
from viewsel.prior.examples import Nyuv2
from viewsel.runtime.workers import TaskFailure, Workers
from viewsel.scenes.mixed import Scenes
from viewsel.segmentation.settings import ModelConfig
from viewsel.stages.inspect_objects_worker import ObjectViewer, RoomObjects, RoomViews, list_room_objects

_SCENES_PER_BATCH = 25
_MAX_VIEWED_KINDS = 300
_VIEW_COUNT = 80
_TOTAL_CAMERA_COUNT, _MAX_CAMERAS_PER_ROOM = 3200, 400
_FRAME_COUNT, _MAX_READ_LABEL_COUNT = 80, 400


@dataclass(frozen=True, eq=False)
class ObjectSurvey:
    """The objects in a sample of the rooms of `scenes`, for a user with `classes`."""

    scenes: Scenes
    classes: tuple[str, ...]
    rooms: Sequence[RoomObjects]

    @cached_property
    def kinds(self) -> list[ObjectKind]:
        """The kinds of objects, by descending number of rooms that contain them."""
        return [kind for kind, _ in Counter(kind for room in self.rooms for kind in room.kinds).most_common()]


def survey_objects(
    scenes: Scenes, classes: tuple[str, ...], room_count: int, workers: Workers
) -> ObjectSurvey:
    """Read scenes in a fixed random order, until they have `room_count` rooms or as many were tried."""
    scene_ids = sorted(sample_evenly(scenes.scene_ids(), room_count), key=compute_digest)
    task, rooms = functools.partial(list_room_objects, scenes, classes), list[RoomObjects]()
    for batch in itertools.batched(scene_ids, _SCENES_PER_BATCH, strict=False):
        for _, result in sorted(dict(workers.map_adaptive(task, batch)).items()):
            rooms += [] if isinstance(result, TaskFailure) else result
        if len(rooms) >= room_count:
            break
    return ObjectSurvey(scenes, classes, rooms)


def encode_labelled_frames(
    spec: DatasetSpec, frames: Sequence[StoredFrame], settings: Learn, workers: Workers
) -> list[PatchSet]:
    """Return the patches of some of `frames`, which show every class. `learn` reuses their features."""
    from viewsel.stages.features import FrameEncoder

    frames = sample_evenly(frames, _MAX_READ_LABEL_COUNT)
    labels = (read_label(frame, spec).ravel() for frame in frames)
    fractions = [np.bincount(label, minlength=len(spec.classes) + 1)[1:] / label.size for label in labels]
    frames = [frames[row] for row in choose_covering_rows(np.array(fractions), _FRAME_COUNT)]
    model_config = ModelConfig("rgb", settings.size, None, settings.backbone, "patch", False)
    backbone = BackboneSource(settings.backbone, settings.weights)
    encoder = FrameEncoder(model_config, spec.classes, backbone, Path(tempfile.gettempdir()), workers)
    encoded = encoder.encode_frames(spec, frames, "Computing features of labelled frames")
    return [
        extract_patches(encoded.get_features(index)[..., -encoder.extractor.top_channel_count :], label)
        for index, label in enumerate(encoded.labels)
    ]


def encode_object_views(survey: ObjectSurvey, settings: Learn, workers: Workers) -> list[PatchSet]:
    """Return the patches of views that show every kind. A label is an index in `survey.kinds`, plus 1."""
    kinds = survey.kinds[:_MAX_VIEWED_KINDS]
    labels = {kind: label for label, kind in enumerate(kinds, 1)}
    viewer = ObjectViewer(survey.scenes, survey.classes, labels, Nyuv2().load_prior())
    presence = np.array([[kind in room.kinds for kind in kinds] for room in survey.rooms])
    rooms = [survey.rooms[row] for row in choose_covering_rows(presence, _VIEW_COUNT)]
    camera_count = min(_TOTAL_CAMERA_COUNT // len(rooms), _MAX_CAMERAS_PER_ROOM)
    sample_task = functools.partial(viewer.sample_views, camera_count)
    candidates = _map_scenes(sample_task, rooms, workers, "Sampling views of the scenes' objects")
    encode_task = functools.partial(
        viewer.encode_views, BackboneSource(settings.backbone, settings.weights), settings.size
    )
    return _map_scenes(encode_task, _choose_views(candidates), workers, "Computing features of renders")


def _choose_views(candidates: Sequence[RoomViews]) -> list[RoomViews]:
    fractions = np.concatenate([room.area_fractions for room in candidates])
    is_chosen = np.isin(np.arange(len(fractions)), choose_covering_rows(fractions, _VIEW_COUNT))
    masks = np.split(is_chosen, np.cumsum([len(room.cam_to_world) for room in candidates[:-1]], dtype=int))
    return [
        dataclasses.replace(
            room, cam_to_world=room.cam_to_world[mask], area_fractions=room.area_fractions[mask]
        )
        for room, mask in zip(candidates, masks, strict=True)
        if mask.any()
    ]


def _map_scenes[Item: (RoomObjects, RoomViews), Result](
    task: Callable[[Sequence[Item]], list[Result]], rooms: Sequence[Item], workers: Workers, title: str
) -> list[Result]:
    """Return the results of `task` for the `rooms` of each scene. Raise `UserError` if there are none."""
    batches = [list(group) for _, group in itertools.groupby(rooms, lambda room: room.scene_id)]
    results = dict(track_progress(workers.map(task, batches), len(batches), title))
    values = [
        value
        for _, result in sorted(results.items())
        if not isinstance(result, TaskFailure)
        for value in result
    ]
    if not values:
        reasons = (result.reason for result in results.values() if isinstance(result, TaskFailure))
        raise UserError(f"no view can be rendered: {next(reasons, 'no room has a valid camera')}")
    return values
