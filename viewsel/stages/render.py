"""The render stage: write the images of the selected views that are missing or outdated."""

import dataclasses
import functools
import itertools
from collections import defaultdict
from collections.abc import Set
from pathlib import Path
from typing import Any, get_args

from viewsel.camera import Intrinsics
from viewsel.console import format_count, print_message, track_progress
from viewsel.errors import UserError
from viewsel.frames.depth_profile import DepthProfile
from viewsel.frames.sensor import KINECT, Sensor, fit_sensor
from viewsel.frames.spec import SPEC_FILE
from viewsel.frames.writer import find_generated_images, get_image_path, is_complete_image, write_spec
from viewsel.hashing import compute_code_digest, compute_digest
from viewsel.prior.statistics import Prior
from viewsel.render.gl.context import check_opengl_in_subprocess, get_renderer_name
from viewsel.render.layers import RenderContext
from viewsel.render.settings import Layer, Render
from viewsel.runs.earlier_images import IMAGE_VERSION_PREFIX, EarlierImages
from viewsel.runs.run_directory import RunDirectory
from viewsel.runs.stored_settings import load_setting
from viewsel.runs.view_table import ViewTable
from viewsel.runtime.workers import TaskFailure, Workers
from viewsel.scenes.mixed import Scenes
from viewsel.scenes.texture_library import TextureLibrary
from viewsel.serialization import serialize_settings
from viewsel.stages.render_worker import APPEARANCE_DIGITS, RenderResult, RenderTask, ViewRequest, check_scene
from viewsel.storage.ownership import OverwriteError
from viewsel.storage.paths import map_files

_VIEWS_PER_TASK = 32
_MAX_MANIFEST_ITEMS = 100


def check_opengl(render: Render, workers: Workers) -> None:
    """Raise `UserError` if `render` needs OpenGL and the workers lack it."""
    if render.gpu:
        [(_, name)] = workers.map(get_renderer_name, [True], gpu=True)
        if isinstance(name, TaskFailure):
            raise UserError("the GPU's OpenGL driver crashed its worker; repair it, or set render.gpu=false")
    elif "rgb" in render.layers:
        workers.run_on_each_node(check_opengl_in_subprocess)


def create_render_context(render: Render, examples_camera: Intrinsics, prior: Prior | None) -> RenderContext:
    """Return the output camera and the sensors for `render`. Only `render.sensor=fit` needs `prior`."""
    sensor: Sensor | DepthProfile | None = KINECT if render.sensor == "kinect" else None
    if render.sensor == "fit":
        if prior is None:
            raise UserError("render.sensor=fit needs the run's prior.npz; run `viewsel select` again")
        profile = prior.depth_profile
        sensor = profile.select_effects(render.depth_effects) if profile else fit_sensor(prior)
    context = RenderContext(render.get_camera(examples_camera), sensor, render.seed, render.gpu)
    if not (prior and prior.colour_profile and render.colour_effects):
        return context
    effects = tuple(sorted(set(render.colour_effects)))
    return dataclasses.replace(context, colour_profile=prior.colour_profile, colour_effects=effects)


class DatasetPlan:
    """The difference between the images that a view table requires and those in the dataset directory."""

    def __init__(
        self,
        views: ViewTable,
        render: Render,
        prior: Prior | None,
        directory: RunDirectory,
        overwrite: bool,
        will_render: bool = True,
    ) -> None:
        """Unless it `will_render`, images with the right settings are valid even if other code rendered them.

        So are complete layers of an earlier version, which only `overwrite` replaces.
        """
        self._dataset, self._table, self._layers = directory.dataset, views, render.layers
        context = create_render_context(render, views.examples_camera, prior)
        self._context = dataclasses.replace(context, label_ids=views.label_ids)
        shared_key = compute_digest(
            serialize_settings(context.camera),
            *(views.classes, views.background, render.gpu),
            compute_code_digest(RenderTask.__module__),
        )
        sensor_key = context.sensor and (serialize_settings(context.sensor), render.seed, views.extra_classes)
        extra_keys = {
            "rgb": (
                render.seed,
                serialize_settings(context.colour_profile),
                context.colour_effects,
                render.frame_textures,
            ),
            "depth": sensor_key,
            "hha": sensor_key,
            "label": (views.extra_classes, views.label_ids),
        }
        existing_keys = dict(find_generated_images(directory.dataset))
        _check_foreign_images(existing_keys.keys(), views, render, directory)
        reusable_layers = _find_reusable_layers(views, render, prior, directory)
        kept_layers = set() if will_render else reusable_layers
        self.earlier_images = EarlierImages(
            {} if overwrite else existing_keys, views, render, reusable_layers, directory
        )
        earlier_layers = self.earlier_images.kept_layers
        existing_keys = {
            path: key for path, key in existing_keys.items() if path.parent.name not in earlier_layers
        }
        layer_keys = {
            layer: compute_digest(shared_key, extra_keys.get(layer))
            for layer in render.layers
            if layer not in earlier_layers
        }
        self._views: list[ViewRequest] = []
        columns = views.rows.select(["view_id", "scene_id", "scene_digest", "room_id"]).to_pydict().values()
        for view_id, scene_id, scene_digest, room_id, pose in zip(*columns, views.cam_to_world, strict=True):
            view = ViewRequest(view_id, scene_id, scene_digest, room_id, pose, {}, {})
            pose_key = compute_digest(scene_digest, pose)
            for layer, layer_key in layer_keys.items():
                key = IMAGE_VERSION_PREFIX + compute_digest(layer_key, pose_key)[len(IMAGE_VERSION_PREFIX) :]
                key = view.keys[layer] = key[: -APPEARANCE_DIGITS if layer == "rgb" else None]
                path = get_image_path(directory.dataset, layer, view_id)
                if (stored_key := existing_keys.get(path)) and (
                    layer in kept_layers or stored_key.startswith(key)
                ):
                    view.stored_keys[layer] = stored_key
                    del existing_keys[path]
            self._views.append(view)
        self._incomplete_views = [view for view in self._views if len(view.stored_keys) < len(view.keys)]
        self._stale_paths = list(existing_keys)

    @property
    def has_changes(self) -> bool:
        return bool(self._stale_paths or self._incomplete_views)

    def remove_stale_images(self) -> None:
        self.earlier_images.check_replaceable()
        # `dataset.yaml` is removed first and written last, so an unfinished dataset cannot be read.
        if self.has_changes:
            (self._dataset / SPEC_FILE).unlink(missing_ok=True)
        list(map_files(lambda path: path.unlink(), self._stale_paths))
        for layer_directory in {path.parent for path in self._stale_paths}:
            if not any(layer_directory.glob("*")):
                layer_directory.rmdir()
        if self._stale_paths:
            print_message(f"Removed {format_count(len(self._stale_paths), 'outdated image')}.")

    def check_scenes(self, scenes: Scenes, workers: Workers) -> None:
        """Raise `UserError` unless `scenes` hold the views. Call this before anything is changed."""
        if missing_ids := {view.scene_id for view in self._views} - set(scenes.scene_ids()):
            raise UserError(
                f"scene {min(missing_ids)} has views but is not among the scenes; check scenes.path"
            )
        views = list({view.scene_id: view for view in self._views}.values())[
            : None if self._stale_paths else 1
        ]
        results = workers.map_adaptive(functools.partial(check_scene, scenes), views)
        for index, result in track_progress(results, len(views), "Checking scenes"):
            if isinstance(result, TaskFailure):
                raise UserError(f"scene {views[index].scene_id} cannot be read again: {result.reason}")

    def render_images(
        self, scenes: Scenes, workers: Workers, frame_textures: TextureLibrary | None
    ) -> tuple[int, dict[str, Any]]:
        """Render the missing images. Returns the number of rendered views, and the manifest's `rendering`."""
        if self._context.sensor and {"depth", "hha"}.isdisjoint(self._layers):
            print_message("Note: render.sensor has no effect, as render.layers has neither depth nor hha.")
        batches, total = self._make_batches(), RenderResult()
        table = self._table
        task = RenderTask(
            scenes,
            self._context,
            table.classes,
            table.background,
            self._dataset,
            table.extra_classes,
            frame_textures,
        )
        results = workers.map(task, batches, gpu=self._context.gpu)
        for index, result in track_progress(results, len(batches), "Rendering batches of views"):
            if isinstance(result, TaskFailure):
                scene_id = batches[index][0].scene_id
                raise UserError(f"scene {scene_id} cannot be rendered: {result.reason}; lower workers=")
            total.merge(result)
        camera, reused_count = self._context.camera, len(self._views) - total.view_count
        write_spec(self._dataset, camera, table.rendered_classes, table.background, table.label_ids)
        print_message(
            f"Rendered {format_count(total.view_count, 'view')} at {camera.width}x{camera.height}"
            + (f"; reused {reused_count:,}." if reused_count else ".")
        )
        if missing := sorted(total.missing_files):
            file_count = format_count(len(missing), "material file")
            print_message(f"Note: default materials replace {file_count}, such as {missing[0]}.")
        if flat_ids := sorted(total.flat_view_ids):
            view_count = format_count(len(flat_ids), "view")
            print_message(f"Warning: one flat colour fills {view_count}, such as {flat_ids[0]}.")
        return total.view_count, {
            "gl_renderers": sorted(total.renderer_names),
            "sensor": serialize_settings(self._context.sensor),
            "colour_effects": list(self._context.colour_effects),
            "flat_views": flat_ids[:_MAX_MANIFEST_ITEMS],
            "missing_materials": missing[:_MAX_MANIFEST_ITEMS],
        }

    def _make_batches(self) -> list[tuple[ViewRequest, ...]]:
        # Only a worker can detect changed materials, so views with an existing colour image are sent too.
        pending_views = self._views if "rgb" in self._views[0].keys else self._incomplete_views
        views_by_scene = defaultdict(list)
        for view in sorted(pending_views, key=lambda view: view.room_id):
            views_by_scene[view.scene_id].append(view)
        batches = [
            batch
            for views in views_by_scene.values()
            for batch in itertools.batched(views, _VIEWS_PER_TASK, strict=False)
        ]
        return sorted(batches, key=len, reverse=True)  # so that the workers finish together


def _find_reusable_layers(
    views: ViewTable, render: Render, prior: Prior | None, directory: RunDirectory
) -> set[str]:
    """Return the layers whose existing images have the settings, examples and classes of the new `views`."""
    existing_views, existing_prior = directory.existing_views, directory.existing_prior
    if not existing_views or (existing_prior and existing_prior.digest) != (prior and prior.digest):
        return set()
    existing_render = load_setting(existing_views.settings, "render", Render)
    has_same_settings = dataclasses.replace(existing_render, layers=render.layers) == render
    layers: set[str] = set(render.layers) if has_same_settings else set()
    if (existing_views.extra_classes, existing_views.label_ids) != (views.extra_classes, views.label_ids):
        layers.discard("label")
    return layers


def _check_foreign_images(
    generated_paths: Set[Path], views: ViewTable, render: Render, directory: RunDirectory
) -> None:
    """Raise if an image that viewsel did not write, and so would keep, has the name of a view.

    Without rgb in `render.layers`, `dataset/rgb` may hold another renderer's images.
    """
    paths = {
        path
        for layer in get_args(Layer)
        if layer != "rgb" or layer in render.layers
        for path in (directory.dataset / layer).glob(f"[!.]*{get_image_path(Path(), layer, 'x').suffix}")
    }
    if not (foreign_paths := {path for path in paths - generated_paths if is_complete_image(path)}):
        return
    tables = [views, directory.existing_views] if directory.existing_views else [views]
    view_ids = {view_id for table in tables for view_id in table.rows["view_id"].to_pylist()}
    if edited := sorted(path for path in foreign_paths if path.stem in view_ids):
        raise OverwriteError(
            f"{edited[0]} has been saved by another program ({format_count(len(edited), 'such image')}); "
            "move or delete those, or change out="
            + (", or leave rgb out of render.layers" if edited[0].parent.name == "rgb" else "")
        )
    image_count = format_count(len(foreign_paths), "image")
    print_message(
        f"Warning: the dataset contains {image_count} from other programs, such as {min(foreign_paths)}."
    )
