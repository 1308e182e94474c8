"""Encoding of each export format's files, and notes on what a format omits or still needs."""

import functools
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path, PurePath

from viewsel.console import format_count
from viewsel.export import cameras
from viewsel.export.blenderproc import RENDER_SCRIPT, encode_blenderproc
from viewsel.export.blenderproc_loaders import find_loader_mismatch
from viewsel.export.cameras import FileContents, SceneCameras
from viewsel.export.colmap import encode_colmap
from viewsel.export.directory import ExportDirectory, make_scene_name
from viewsel.export.settings import Export, Format
from viewsel.frames.writer import get_image_path
from viewsel.runs.view_split import ViewSplit
from viewsel.runtime.workers import TaskFailure
from viewsel.scenes.mixed import get_generator_error
from viewsel.stages.export_annotations import AnnotationEncoder
from viewsel.stages.export_inputs import ExportInputs
from viewsel.stages.export_worker import (
    FormatUnavailableError,
    PointSamplingTask,
    encode_scene_mesh,
)

INDEX_VERSION = 1
_MIN_REPORTED_ERROR_PX = 0.01
_NERFSTUDIO_REQUIREMENT = "nerfstudio needs views from at least two positions in a scene"


class FormatEncoder:
    def __init__(self, settings: Export, inputs: ExportInputs, split: ViewSplit) -> None:
        self._settings, self._inputs, self._split = settings, inputs, split
        self._annotations = AnnotationEncoder(settings, inputs, split)
        self._scene_ids_without_points: list[str] = []  # filled by the COLMAP export
        self._missing_scene_hint = (
            get_generator_error(inputs.scenes) or "correct scenes.path, and export again"
        )

    def encode_index(self) -> bytes:
        inputs, subsets = self._inputs, self._split.get_subset_names()
        scenes = [
            {
                "scene_id": scene_id,
                "name": make_scene_name(scene_id),
                "views": [inputs.view_ids[row] for row in rows],
                "subset": subsets[rows[0]] if len({subsets[row] for row in rows}) == 1 else "both",
            }
            for scene_id, rows in inputs.rows_by_scene.items()
        ]
        return cameras.encode_json(
            {"format_version": INDEX_VERSION, "scenes": scenes, "split": self._split.serialize()}
        )

    def encode_files(self, name: Format, exports: ExportDirectory) -> Iterator[tuple[str, bytes | Path]]:
        """Yield the files of the format `name`, by their paths in its directory. A `Path` is to be copied."""
        inputs = self._inputs
        match name:
            case "blenderproc":
                yield from _encode_by_scene(self._encode_blenderproc, inputs.scene_cameras)
                if not exports.is_user_file("blenderproc/render.py"):  # users may edit it
                    yield "render.py", RENDER_SCRIPT.read_bytes()
            case "nerfstudio":
                if not (scenes := [scene for scene in inputs.scene_cameras if scene.has_baseline]):
                    raise FormatUnavailableError(f"{_NERFSTUDIO_REQUIREMENT}; increase views or per_room")
                yield from _encode_by_scene(
                    lambda scene: cameras.encode_nerfstudio(scene, inputs.source_frames[scene.scene_id]),
                    scenes,
                )
            case "colmap":
                yield from self._encode_colmap(exports)
            case "gaps":
                yield from _encode_by_scene(
                    lambda scene: cameras.encode_gaps(scene, inputs.source_frames[scene.scene_id]),
                    inputs.scene_cameras,
                )
            case "coco":
                yield from self._annotations.encode_coco()
            case "yolo":
                yield from self._annotations.encode_yolo(exports)
            case "glb":
                yield from self.encode_meshes(all_scenes=self._settings.formats is not None)

    def list_notes(self, written: list[str], exports: ExportDirectory) -> Iterator[str]:
        inputs = self._inputs
        if (
            "gaps" in written
            and (error_px := cameras.compute_gaps_error_px(inputs.camera)) > _MIN_REPORTED_ERROR_PX
        ):
            yield (
                "GAPS cannot represent these intrinsics: it centres the principal point and sets fy to fx, "
                f"which moves pixels by up to {error_px:.2f} at {inputs.camera.width}x{inputs.camera.height}"
            )
        if "blenderproc" in written:
            yield from self._list_blenderproc_notes(exports)
        if "nerfstudio" in written and (
            skipped_ids := [scene.scene_id for scene in inputs.scene_cameras if not scene.has_baseline]
        ):
            yield (
                f"{_NERFSTUDIO_REQUIREMENT}, so its export omits {format_count(len(skipped_ids), 'scene')}, "
                f"such as {skipped_ids[0]}; increase views or per_room"
            )
        if self._scene_ids_without_points:
            yield (
                f"the COLMAP model of {format_count(len(self._scene_ids_without_points), 'scene')} has no 3D "
                f"points, which need depth images or the scene files; {self._missing_scene_hint}"
            )
        yield from self._annotations.list_notes(written)
        image_formats = [name for name in ("nerfstudio", "colmap", "coco") if name in written]
        if image_formats and not inputs.has_layer("rgb"):
            yield (
                f"the colour images named by {', '.join(image_formats)} are not in the dataset at this size; "
                "make them in your own renderer, or run `viewsel render` with rgb in render.layers"
            )

    def _list_blenderproc_notes(self, exports: ExportDirectory) -> Iterator[str]:
        inputs = self._inputs
        glb_paths = {scene_id: self._get_glb_path(scene_id) for scene_id in inputs.rows_by_scene}
        if any(
            inputs.source_frames[scene_id].kind == "front3d" and not glb
            for scene_id, glb in glb_paths.items()
        ):
            yield (
                "BlenderProc loads 3D-FRONT as its mirror image; the cameras match that, "
                "and render.py flips the images back"
            )
        if mismatched_ids := [
            scene_id for scene_id in self._loader_mismatches if inputs.source_frames[scene_id].file
        ]:
            yield (
                f"BlenderProc loads the exported mesh of {format_count(len(mismatched_ids), 'scene')} "
                f"whose source file would not match the labels, such as {mismatched_ids[0]}: "
                f"{self._loader_mismatches[mismatched_ids[0]]}"
            )
        files = (inputs.source_frames[scene_id].file for scene_id, glb in glb_paths.items() if not glb)
        if missing_files := [file for file in files if file and not file.is_file()]:
            yield (
                f"BlenderProc will not find {format_count(len(missing_files), 'scene')} here, such as "
                f"{missing_files[0]}; correct scenes.path, or give render.py --scene FILE"
            )
        if missing_count := sum(not (exports.root / glb).exists() for glb in glb_paths.values() if glb):
            scene_count = format_count(missing_count, "scene")
            yield f"BlenderProc has no mesh for {scene_count}; {self._missing_scene_hint}"

    @cached_property
    def _loader_mismatches(self) -> dict[str, str]:
        """The ids of the scenes that BlenderProc would not reproduce from their source files, and why."""
        inputs = self._inputs
        if self._settings.prefer_glb:
            return {}
        scene_ids, frames = list(inputs.source_frames), list(inputs.source_frames.values())
        results = dict(inputs.workers.map_adaptive(find_loader_mismatch, frames))
        return {
            scene_id: result.reason if isinstance(result, TaskFailure) else result
            for index, scene_id in enumerate(scene_ids)
            if (result := results[index])
        }

    def _get_glb_path(self, scene_id: str) -> PurePath | None:
        """Return the exported mesh that BlenderProc loads, or None if it loads the scene's source file."""
        uses_source_file = not self._settings.prefer_glb and scene_id not in self._loader_mismatches
        return None if uses_source_file else PurePath("glb", f"{make_scene_name(scene_id)}.glb")

    def _encode_blenderproc(self, scene: SceneCameras) -> FileContents:
        inputs = self._inputs
        glb = self._get_glb_path(scene.scene_id)
        depth_paths = [
            get_image_path(inputs.relative_dataset_path, "depth", view_id)
            for view_id in scene.view_ids
            if not inputs.has_sensor_noise
        ]
        return encode_blenderproc(
            scene, inputs.source_frames[scene.scene_id], PurePath("../..", glb) if glb else None, depth_paths
        )

    def _encode_colmap(self, exports: ExportDirectory) -> Iterator[tuple[str, bytes]]:
        inputs = self._inputs
        scenes = None if inputs.has_images("depth", inputs.view_ids) else inputs.scenes
        task = PointSamplingTask(inputs.dataset, scenes, inputs.dataset_camera)
        batches = [inputs.make_batch(rows) for rows in inputs.rows_by_scene.values()]
        cameras_by_scene = {scene.scene_id: scene for scene in inputs.scene_cameras}
        for batch, points_by_view in inputs.map_batches(task, batches, "Sampling 3D points"):
            if not any(len(points.position_m) for points in points_by_view):
                is_exported = (exports.root / "colmap" / make_scene_name(batch.scene_id)).is_dir()
                if is_exported and inputs.camera == inputs.dataset_camera:
                    continue  # the earlier export of these views may have points
                self._scene_ids_without_points.append(batch.scene_id)
            yield from _encode_by_scene(
                functools.partial(encode_colmap, points_by_view=points_by_view),
                [cameras_by_scene[batch.scene_id]],
            )

    def encode_meshes(self, all_scenes: bool) -> Iterator[tuple[str, bytes]]:
        """Yield the GLB file of each scene, or only the files that BlenderProc loads."""
        inputs = self._inputs
        batches = [
            inputs.make_batch(rows[:1])
            for scene_id, rows in inputs.rows_by_scene.items()
            if all_scenes or self._get_glb_path(scene_id)
        ]
        if not batches:
            raise FormatUnavailableError(
                "renderers read these scenes' own files; export.formats=glb writes it"
            )
        task = functools.partial(encode_scene_mesh, inputs.scenes, inputs.prepare, inputs.label_ids)
        for batch, data in inputs.map_batches(task, batches, "Writing meshes"):
            yield f"{make_scene_name(batch.scene_id)}.glb", data


def _encode_by_scene(
    encode: Callable[[SceneCameras], FileContents], scenes: list[SceneCameras]
) -> Iterator[tuple[str, bytes]]:
    for scene in scenes:
        name = make_scene_name(scene.scene_id)
        yield from ((f"{name}/{file}", data) for file, data in encode(scene).items())
