"""The worker side of the search: find one scene's candidates and write them to a shard."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from viewsel.candidates.parts import SearchTarget
from viewsel.candidates.search import RoomSearch, Search
from viewsel.candidates.validity import format_rejection_reason
from viewsel.hashing import compute_code_digest, compute_custom_code_digest, compute_digest
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.runs.shards import SceneReport, get_shard_name, read_report, write_shard
from viewsel.scenes.label_usage import LabelUsage, get_label_usage
from viewsel.scenes.labels import compute_instance_labels
from viewsel.scenes.mixed import Scenes, compute_texture_digest, get_room_filter
from viewsel.scenes.storey import Instance, Scene
from viewsel.serialization import serialize_settings
from viewsel.stages.region_worker import RegionEncoder
from viewsel.stages.scene_loading import SceneLoadFailure, try_load_scene

_OPEN_ROOMS_NOTE = (
    "rooms with holes or no ceiling, where method.validity.min_surface_share_open favours downward views"
)


@dataclass(frozen=True)
class SearchResult:
    shard_name: str
    report: SceneReport
    is_reused: bool
    label_usage: LabelUsage


@dataclass(frozen=True)
class SearchTask:
    """Called with a scene id, it writes that scene's shard to `shard_directory` unless it is there."""

    scenes: Scenes
    search: Search
    target: SearchTarget
    seed: int
    shard_directory: Path
    region_encoder: RegionEncoder | None = None  # for selectors that compare features

    @cached_property
    def key(self) -> str:
        """A digest of all that a shard depends on, apart from its scene's content."""
        poses = self.target.holds
        return compute_digest(
            serialize_settings([self.search, self.scenes.rooms, self.seed, poses.overrides]),
            self.target.prior.digest,
            self.target.class_weights,
            *(poses.height_m, poses.tilt_deg, poses.roll_deg, poses.inferred),
            compute_code_digest(__name__, "viewsel.candidates"),
            compute_custom_code_digest(self.search.proposer, self.search.scorer),
            self.region_encoder and [self.region_encoder.backbone.digest, self.region_encoder.size],
            self.region_encoder and compute_texture_digest(self.scenes),
        )[:16]

    def __call__(self, scene_id: str) -> SearchResult | SceneLoadFailure:
        scene = try_load_scene(self.scenes, scene_id)
        if isinstance(scene, SceneLoadFailure):
            return scene
        path = self.shard_directory / get_shard_name(self.key, scene)
        stored_report = read_report(path)
        report = stored_report or self._search_scene(scene, path)
        return SearchResult(path.name, report, stored_report is not None, get_label_usage(self.scenes, scene))

    def _search_scene(self, scene: Scene, path: Path) -> SceneReport:
        classes = self.target.prior.classes
        report, room_candidates = SceneReport(), []
        rejected: Counter[str] = Counter()
        unlabelled: Counter[str] = Counter()
        notes = Counter(scene.notes)
        for storey_index, storey in enumerate(scene.storeys):
            prepared = PreparedStorey(storey, classes, self.target.prior.background)
            labels = prepared.labels[1:]
            # Without the background class, so that the objects that it absorbs are listed too.
            is_unmapped = compute_instance_labels(storey.instances, classes) == 0
            unlabelled.update(_format_instance(storey.instances[i]) for i in np.flatnonzero(is_unmapped))
            for room in storey.rooms:
                if reason := get_room_filter(self.scenes, scene.id).get_rejection_reason(room, storey):
                    report.skipped_rooms[room.id] = reason
                    continue
                report.labels = sorted({*report.labels, *labels[list(room.members)].tolist()} - {0})
                search = RoomSearch(self.search, self.target, prepared, room, scene.id, self.seed)
                candidates = search.rescore_best(search.score_coarse())
                report.attempts += search.attempt_count
                report.rendered += search.render_count
                rejected += search.rejection_counts
                if len(candidates):
                    report.rooms += 1
                    notes.update([_OPEN_ROOMS_NOTE] * room.open)
                    room_candidates.append((storey_index, room, candidates))
                else:
                    reason = format_rejection_reason(search.rejection_counts)
                    report.skipped_rooms[room.id] = f"no valid camera, {reason}"
        report.rejected, report.unlabelled, report.notes = dict(rejected), dict(unlabelled), dict(notes)
        regions = None
        if self.region_encoder:
            regions = self.region_encoder.encode_candidates(
                scene, room_candidates, self.target.prior, self.seed
            )
        write_shard(path, scene, room_candidates, len(classes), report, regions)
        return report


def _format_instance(instance: Instance) -> str:
    """Return the instance's name, with its class if that differs, as it may be a typo in `scenes.labels`."""
    if instance.class_name in ("", instance.name):
        return instance.name
    return f"{instance.name} [{instance.class_name}]"
