"""The worker side of the render stage: write the images of a batch of one scene's views."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from viewsel.frames.writer import get_image_path, write_image
from viewsel.hashing import compute_digest
from viewsel.render.gl.context import get_renderer_name
from viewsel.render.layers import RenderContext, RoomRenderer
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.scenes.appearance import Appearance, resolve_appearance
from viewsel.scenes.mixed import Scenes
from viewsel.scenes.texture_library import TextureLibrary
from viewsel.stages.scene_loading import load_unchanged_scene

APPEARANCE_DIGITS = 16  # the suffix of a colour image's key, which covers materials and textures
_MIN_COLOUR_STD = 2.0  # of 255; a colour image with a lower standard deviation is reported as flat


@dataclass(frozen=True)
class ViewRequest:
    id: str
    scene_id: str
    scene_digest: str
    room_id: str
    cam_to_world: np.ndarray  # (4, 4) in the scene's source axes
    keys: dict[str, str]  # each layer's cache key; the worker appends the appearance digest to that of rgb
    stored_keys: dict[str, str]  # by layer, of the existing images that the driver found valid


@dataclass
class RenderResult:
    view_count: int = 0
    flat_view_ids: list[str] = field(default_factory=list)
    missing_files: set[str] = field(default_factory=set)  # materials and textures
    renderer_names: set[str] = field(default_factory=set)

    def merge(self, other: RenderResult) -> None:
        self.view_count += other.view_count
        self.flat_view_ids += other.flat_view_ids
        self.missing_files |= other.missing_files
        self.renderer_names |= other.renderer_names


def check_scene(scenes: Scenes, view: ViewRequest) -> None:
    load_unchanged_scene(scenes, view.scene_id, view.scene_digest)


@dataclass(frozen=True)
class RenderTask:
    """Called with views of one scene, sorted by room, it writes their missing images."""

    scenes: Scenes
    context: RenderContext
    classes: tuple[str, ...]
    background: str
    dataset: Path
    extra_classes: tuple[str, ...] = ()
    frame_textures: TextureLibrary | None = None  # by the names in `classes`

    def __call__(self, batch: Sequence[ViewRequest]) -> RenderResult:
        scene = load_unchanged_scene(self.scenes, batch[0].scene_id, batch[0].scene_digest)
        result, has_colour = RenderResult(), "rgb" in batch[0].keys
        for storey in scene.storeys:
            rooms = {room.id: room for room in storey.rooms}
            if not (views := [view for view in batch if view.room_id in rooms]):
                continue
            prepared = PreparedStorey(storey, self.classes, self.background, self.extra_classes)
            appearances = self._resolve_appearances(prepared, scene.id) if has_colour else []
            result.missing_files.update(name for appearance in appearances for name in appearance.missing)
            appearance_key = _compute_appearance_digest(appearances)[:APPEARANCE_DIGITS]
            for room_id, room_views in itertools.groupby(views, lambda view: view.room_id):
                with RoomRenderer(self.context, prepared, scene.id, rooms[room_id], appearances) as renderer:
                    for view in room_views:
                        pose = storey.source_to_world @ view.cam_to_world
                        self._write_view(view, renderer, pose, appearance_key, result)
        if has_colour or self.context.gpu:
            result.renderer_names.add(get_renderer_name(self.context.gpu))
        return result

    def _resolve_appearances(self, prepared: PreparedStorey, scene_id: str) -> list[Appearance]:
        instances, class_names = prepared.storey.instances, ("", *self.classes, *self.extra_classes)
        appearances = [resolve_appearance(instance) for instance in instances]
        if not (library := self.frame_textures):
            return appearances
        return [
            library.replace_textures(
                instance, appearance, class_names[label], f"{self.context.seed} {scene_id}"
            )
            for instance, appearance, label in zip(instances, appearances, prepared.labels[1:], strict=True)
        ]

    def _write_view(
        self,
        view: ViewRequest,
        renderer: RoomRenderer,
        pose: np.ndarray,
        appearance_key: str,
        result: RenderResult,
    ) -> None:
        """Write the outdated layers of `view`, whose (4, 4) `pose` is in world axes, and update `result`."""
        keys = {layer: key + appearance_key * (layer == "rgb") for layer, key in view.keys.items()}
        if not (layers := [layer for layer, key in keys.items() if view.stored_keys.get(layer) != key]):
            return
        for layer, pixels in zip(layers, renderer.render_layers(pose, layers), strict=True):
            write_image(get_image_path(self.dataset, layer, view.id), pixels, keys[layer])
            if layer == "rgb" and pixels[::4, ::4].std(axis=(0, 1)).max() < _MIN_COLOUR_STD:
                result.flat_view_ids.append(view.id)
        result.view_count += 1


def _compute_appearance_digest(appearances: Sequence[Appearance]) -> str:
    return compute_digest(
        [
            [
                appearance.surface.digest,
                *(
                    vars(material) | {"texture": material.texture and material.texture.digest}
                    for material in appearance.materials
                ),
            ]
            for appearance in appearances
        ]
    )
