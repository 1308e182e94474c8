"""The worker side of the export stage: the parts that need the scenes or every view's pixels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from viewsel.camera import Intrinsics
from viewsel.errors import UserError
from viewsel.export.colmap import NO_POINTS, ViewPoints, sample_view_points
from viewsel.frames.writer import METRES_PER_UNIT, get_image_path, read_generated_image
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.render.raster import RasterBatch, rasterise_views
from viewsel.scenes.mixed import Scenes
from viewsel.scenes.storey import Scene, Storey
from viewsel.stages.scene_loading import load_unchanged_scene

type StoreyLabeller = Callable[[Storey], PreparedStorey]


class FormatUnavailableError(UserError):
    """One format cannot be written. The other formats still are."""


@dataclass(frozen=True, eq=False)
class SceneViews:
    """Views of one scene."""

    scene_id: str
    scene_digest: str
    view_ids: list[str]
    room_ids: list[str]
    cam_to_world: np.ndarray  # (V, 4, 4) in the scene's source axes


@dataclass(frozen=True, eq=False)
class AnnotationTask:
    """Called with a batch, it returns each view's annotations, by format."""

    source: Path | Scenes  # a dataset with instance and label images, or the scenes to render them from
    camera: Intrinsics
    prepare: StoreyLabeller
    label_ids: np.ndarray  # (C + 1,) the id that label images hold for each label
    encoders: dict[str, Callable[..., Any]]  # by format; each takes the (H, W) instance and label images

    def __call__(self, batch: SceneViews) -> list[dict[str, Any]]:
        source = self.source
        images = (
            _read_id_images(source, batch)
            if isinstance(source, Path)
            else self._render_id_images(source, batch)
        )
        return [
            {name: encode(instance, label) for name, encode in self.encoders.items()}
            for instance, label in images
        ]

    def _render_id_images(self, scenes: Scenes, batch: SceneViews) -> Iterator[list[np.ndarray]]:
        for prepared, raster in _rasterise_batch(scenes, batch, self.camera, self.prepare):
            [instance_ids] = raster.instance
            yield [instance_ids, self.label_ids.take(prepared.labels).take(instance_ids)]


@dataclass(frozen=True, eq=False)
class PointSamplingTask:
    """Called with a batch, it returns each view's surface points, or none if there is no depth source."""

    dataset: Path
    scenes: Scenes | None  # to render the depth from; None if the dataset has depth images
    camera: Intrinsics  # of the dataset

    def __call__(self, batch: SceneViews) -> list[ViewPoints]:
        try:
            return [
                sample_view_points(depth_m, self._read_rgb(view_id), self.camera)
                for view_id, depth_m in zip(batch.view_ids, self._load_depth_m(batch), strict=True)
            ]
        except FormatUnavailableError:
            return [NO_POINTS] * len(batch.view_ids)

    def _load_depth_m(self, batch: SceneViews) -> Iterator[np.ndarray]:
        if self.scenes is None:
            for view_id in batch.view_ids:
                yield read_generated_image(get_image_path(self.dataset, "depth", view_id)) * METRES_PER_UNIT
        else:
            for _, raster in _rasterise_batch(self.scenes, batch, self.camera):
                yield raster.depth_m[0]

    def _read_rgb(self, view_id: str) -> np.ndarray | None:
        path = get_image_path(self.dataset, "rgb", view_id)
        return read_generated_image(path) if path.is_file() else None


def _prepare_without_classes(storey: Storey) -> PreparedStorey:
    return PreparedStorey(storey, ())


def _rasterise_batch(
    scenes: Scenes, batch: SceneViews, camera: Intrinsics, prepare: StoreyLabeller = _prepare_without_classes
) -> Iterator[tuple[PreparedStorey, RasterBatch]]:
    """Yield each view's storey, and its raster with a batch size of 1."""
    storeys = [prepare(storey) for storey in _load_scene(scenes, batch).storeys]
    storeys_by_room = {room.id: prepared for prepared in storeys for room in prepared.storey.rooms}
    for room_id, pose in zip(batch.room_ids, batch.cam_to_world, strict=True):
        prepared = storeys_by_room[room_id]
        yield (
            prepared,
            rasterise_views(prepared.packed, (prepared.storey.source_to_world @ pose)[None], camera),
        )


def _load_scene(scenes: Scenes, batch: SceneViews) -> Scene:
    try:
        return load_unchanged_scene(scenes, batch.scene_id, batch.scene_digest)
    except UserError as error:
        raise FormatUnavailableError(str(error)) from error


def _read_id_images(dataset: Path, batch: SceneViews) -> Iterator[list[np.ndarray]]:
    for view_id in batch.view_ids:
        yield [
            read_generated_image(get_image_path(dataset, layer, view_id)) for layer in ("instance", "label")
        ]


def encode_scene_mesh(
    scenes: Scenes, prepare: StoreyLabeller, label_ids: np.ndarray, batch: SceneViews
) -> bytes:
    from viewsel.export.glb import encode_scene_glb  # trimesh is slow to import

    return encode_scene_glb(_load_scene(scenes, batch), prepare, label_ids)


def get_up_rotation(scenes: Scenes, batch: SceneViews) -> np.ndarray:
    """Return the (4, 4) rotation from the scene's source axes to +Z up."""
    return _load_scene(scenes, batch).storeys[0].source_to_world
