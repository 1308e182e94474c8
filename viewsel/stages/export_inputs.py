"""The inputs that all export formats share: the views by scene, their cameras, and the dataset's layers."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from viewsel.console import track_progress
from viewsel.errors import UserError
from viewsel.export.cameras import SceneCameras
from viewsel.frames.label_ids import to_id_array
from viewsel.frames.writer import get_image_path
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.render.settings import Render
from viewsel.runs.view_table import ViewTable
from viewsel.runtime.workers import TaskFailure, Workers
from viewsel.scenes.mixed import MixedSource, Scenes
from viewsel.scenes.source_frame import SourceFrame
from viewsel.stages.export_worker import SceneViews, get_up_rotation


class ExportInputs:
    def __init__(
        self, scenes: Scenes, render: Render, views: ViewTable, dataset: Path, workers: Workers
    ) -> None:
        self.scenes, self.workers = scenes, workers
        self.views, self.dataset, self._poses = views, dataset, views.cam_to_world
        self.relative_dataset_path = Path("../../..", dataset.name)  # from the directory of a scene's files
        self.view_ids: list[str] = views.rows["view_id"].to_pylist()
        self.rows_by_scene = defaultdict(list)  # by scene id
        for row, scene_id in enumerate(views.rows["scene_id"].to_pylist()):
            self.rows_by_scene[scene_id].append(row)
        stored_size = (views.rows[side][0].as_py() for side in ("width", "height"))
        self.camera = self.dataset_camera = views.examples_camera.scale_to_size(*stored_size)
        if render.width or render.height:
            self.camera = render.get_camera(views.examples_camera)
        self.label_ids = to_id_array(views.label_ids, len(views.rendered_classes))
        self.prepare = functools.partial(
            PreparedStorey,
            classes=views.classes,
            background=views.background,
            extra_classes=views.extra_classes,
        )
        self.has_sensor_noise = render.sensor != "none"

    def has_layer(self, layer: str) -> bool:
        """Return whether the dataset holds this layer for every view, at the size that is exported."""
        return self.camera == self.dataset_camera and self.has_images(layer, self.view_ids)

    def has_images(self, layer: str, view_ids: list[str]) -> bool:
        return all(get_image_path(self.dataset, layer, view_id).is_file() for view_id in view_ids)

    @cached_property
    def scene_cameras(self) -> list[SceneCameras]:
        table = self.views.rows
        scores = (
            np.nan_to_num(table["score"].to_numpy())
            if "score" in table.column_names
            else np.zeros(len(table))
        )
        # At another size the dataset's images do not match, so the paths point next to the camera files.
        root = self.relative_dataset_path if self.camera == self.dataset_camera else Path()
        has_depth, storeys = self.has_layer("depth"), table["storey"].to_numpy()
        return [
            SceneCameras(
                scene_id,
                self.camera,
                ids := [self.view_ids[row] for row in rows],
                [get_image_path(root, "rgb", view_id) for view_id in ids],
                [get_image_path(root, "depth", view_id) for view_id in ids if has_depth],
                self._poses[rows],
                scores[rows],
                storeys[rows].tolist(),
            )
            for scene_id, rows in self.rows_by_scene.items()
        ]

    @cached_property
    def source_frames(self) -> dict[str, SourceFrame]:
        frames = {}
        for scene_id in self.rows_by_scene:
            source, source_id = self.scenes, scene_id
            if isinstance(source, MixedSource):
                name, _, source_id = scene_id.partition("/")
                source = source[name]
            # An inherited method does not count, because a subclass may load its scenes in other axes.
            if get_source_frame := vars(type(source)).get("get_source_frame"):
                frames[scene_id] = get_source_frame(source, source_id)
        unknown_batches = [
            self.make_batch(rows[:1])
            for scene_id, rows in self.rows_by_scene.items()
            if scene_id not in frames
        ]
        for batch, rotation in self.map_batches(
            functools.partial(get_up_rotation, self.scenes), unknown_batches, "Reading scenes"
        ):
            frames[batch.scene_id] = SourceFrame(rotation)
        return frames

    def map_batches[T](
        self, task: Callable[[SceneViews], T], batches: list[SceneViews], title: str
    ) -> Iterator[tuple[SceneViews, T]]:
        for index, result in track_progress(self.workers.map_adaptive(task, batches), len(batches), title):
            if isinstance(result, TaskFailure):
                scene_id = batches[index].scene_id
                raise UserError(f"scene {scene_id} cannot be exported: {result.reason}; lower workers=")
            yield batches[index], result

    def make_batch(self, rows: Sequence[int]) -> SceneViews:
        table = self.views.rows
        scene = (table[name][rows[0]].as_py() for name in ("scene_id", "scene_digest"))
        rooms = [table["room_id"][row].as_py() for row in rows]
        return SceneViews(
            next(scene), next(scene), [self.view_ids[row] for row in rows], rooms, self._poses[list(rows)]
        )
