"""The worker side of proposing a class table: the objects of a scene, views of them, and their features."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from viewsel.backbone import BackboneSource
from viewsel.candidates.aimed import ExampleProposer
from viewsel.candidates.parts import SearchTarget
from viewsel.candidates.scorers import NoScorer
from viewsel.candidates.search import Budget, RoomSearch, Search
from viewsel.candidates.validity import Validity
from viewsel.classes import NYU40
from viewsel.inspection.appearance_matching import PatchSet, extract_patches
from viewsel.inspection.scene_objects import ObjectKind, list_object_kinds
from viewsel.prior.statistics import Prior
from viewsel.render.layers import RenderContext, RoomRenderer
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.render.raster import rasterise_views
from viewsel.scenes.appearance import resolve_appearance
from viewsel.scenes.mixed import Scenes, get_room_filter
from viewsel.scenes.storey import Room, Scene
from viewsel.stages.scene_loading import try_load_scene

_DRAFT_WIDTH_PX, _AREA_WIDTH_PX = 24, 60


@dataclass(frozen=True)
class RoomObjects:
    scene_id: str
    room_id: str
    kinds: Counter[ObjectKind]


@dataclass(frozen=True, eq=False)
class RoomViews:
    """N cameras in a room, in a survey of K kinds."""

    scene_id: str
    room_id: str
    cam_to_world: np.ndarray  # (N, 4, 4) in world axes
    area_fractions: np.ndarray  # (N, K)


def list_room_objects(scenes: Scenes, classes: tuple[str, ...], scene_id: str) -> list[RoomObjects]:
    """Return the objects of each room that `scenes.rooms` accepts; none if the scene cannot be read."""
    scene, rooms = try_load_scene(scenes, scene_id), []
    for storey in scene.storeys if isinstance(scene, Scene) else ():
        kinds = list_object_kinds(storey.instances, classes)
        rooms += [
            RoomObjects(scene_id, room.id, Counter(kinds[member] for member in room.members))
            for room in storey.rooms
            if not get_room_filter(scenes, scene_id).get_rejection_reason(room, storey)
        ]
    return rooms


@dataclass(frozen=True)
class ObjectViewer:
    """Samples and renders views of the objects of `scenes`, with the camera and the poses of `prior`."""

    scenes: Scenes
    classes: tuple[str, ...]
    kind_labels: Mapping[ObjectKind, int]  # from 1
    prior: Prior  # with the NYU40 classes

    def sample_views(self, camera_count: int, rooms: Sequence[RoomObjects]) -> list[RoomViews]:
        """Return up to `camera_count` valid cameras in each of `rooms`, which are of one scene."""
        budget = Budget(cameras=camera_count, draft_width=_DRAFT_WIDTH_PX)
        search = Search(ExampleProposer(), NoScorer(), Validity(), budget)
        target = SearchTarget(self.prior, np.ones(len(NYU40)), self.prior.pose_distribution)
        camera, views = self.prior.camera.scale_to_size(_AREA_WIDTH_PX), []
        for entry, prepared, room, labels in self._load_rooms(rooms):
            room_search = RoomSearch(search, target, prepared, room, entry.scene_id, seed=0)
            if len(poses := room_search.score_coarse().cam_to_world):
                images = labels[rasterise_views(prepared.packed, poses, camera).instance]
                counts = [np.bincount(image.ravel(), minlength=len(self.kind_labels) + 1) for image in images]
                views.append(
                    RoomViews(entry.scene_id, room.id, poses, np.array(counts)[:, 1:] / images[0].size)
                )
        return views

    def encode_views(self, backbone: BackboneSource, size: int, rooms: Sequence[RoomViews]) -> list[PatchSet]:
        """Return the patches of each view of `rooms`, which are of one scene. `size` is in pixels."""
        from viewsel.training.feature_extractor import get_pretrained_extractor

        extractor, patches = get_pretrained_extractor(backbone), []
        context = RenderContext(self.prior.camera.scale_to_longer_side(size))
        for entry, prepared, room, labels in self._load_rooms(rooms):
            appearances = [resolve_appearance(instance) for instance in prepared.storey.instances]
            with RoomRenderer(context, prepared, entry.scene_id, room, appearances) as renderer:
                for pose in entry.cam_to_world:
                    rgb, instance_ids = renderer.render_layers(pose, ("rgb", "instance"))
                    features = extractor.compute_features(rgb[None])[0, ..., -extractor.top_channel_count :]
                    patches.append(extract_patches(features, labels[instance_ids]))
        return patches

    def _load_rooms[T: (RoomObjects, RoomViews)](
        self, entries: Sequence[T]
    ) -> Iterator[tuple[T, PreparedStorey, Room, np.ndarray]]:
        """Yield each of `entries` with its storey, its room, and the kind label of each instance id."""
        entries_by_id = {entry.room_id: entry for entry in entries}
        for storey in self.scenes.load(entries[0].scene_id).storeys:
            # With a background class, cameras are also aimed at the objects that have no class.
            prepared = PreparedStorey(storey, NYU40, "otherprop")
            kinds: list[ObjectKind] = list_object_kinds(storey.instances, self.classes)
            labels = np.array([0, *(self.kind_labels.get(kind, 0) for kind in kinds)], np.uint16)
            for room in storey.rooms:
                if room.id in entries_by_id:
                    yield entries_by_id[room.id], prepared, room, labels
