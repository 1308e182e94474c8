"""Encoding of the formats that annotate objects, COCO and YOLO, from one pass over the views."""

import functools
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from viewsel.classes import STRUCTURE_CLASSES, get_class_labels, to_class_array
from viewsel.errors import UserError
from viewsel.export.coco import encode_annotations, encode_instances_file
from viewsel.export.directory import ExportDirectory
from viewsel.export.settings import Export
from viewsel.export.yolo import encode_data_file, encode_label_file
from viewsel.frames.writer import get_image_path
from viewsel.runs.view_split import ONE_ROOM_REASON, ViewSplit
from viewsel.runs.view_table import ViewTable
from viewsel.stages.export_inputs import ExportInputs
from viewsel.stages.export_worker import AnnotationTask, FormatUnavailableError

SPLIT_FILE_PREFIXES = ("yolo/", "coco/instances_")  # of the files that depend on the split
_VIEWS_PER_TASK = 64


class AnnotationEncoder:
    def __init__(self, settings: Export, inputs: ExportInputs, split: ViewSplit) -> None:
        self._settings, self._inputs, self._split = settings, inputs, split
        self._labels = _select_labels(settings, inputs.views)
        self._class_names = [inputs.views.rendered_classes[label - 1] for label in self._labels]

    def encode_coco(self) -> Iterator[tuple[str, bytes]]:
        inputs, split = self._inputs, self._split
        size = {"width": inputs.camera.width, "height": inputs.camera.height}
        images = [
            {**size, "file_name": get_image_path(inputs.dataset, "rgb", row["view_id"]).name, **row}
            for row in inputs.views.rows.select(["view_id", "scene_id", "room_id"]).to_pylist()
        ]
        categories = dict(zip(inputs.label_ids[self._labels].tolist(), self._class_names, strict=True))
        selections = {"instances.json": np.ones(len(images), bool)}
        if split.is_validation.any():
            selections |= {
                "instances_train.json": ~split.is_validation,
                "instances_val.json": split.is_validation,
            }
        annotations = [self._annotations[view_id]["coco"] for view_id in inputs.view_ids]
        for name, is_selected in selections.items():
            yield (
                name,
                encode_instances_file(
                    "Views chosen by viewsel", images, annotations, categories, is_selected
                ),
            )

    def encode_yolo(self, exports: ExportDirectory) -> Iterator[tuple[str, bytes | Path]]:
        """Yield the content of each file, or the path of the image that it is a copy of."""
        inputs = self._inputs
        if self._yolo_error:
            raise FormatUnavailableError(self._yolo_error)
        subsets = list(zip(inputs.view_ids, self._split.get_subset_names(), strict=True))
        for view_id, subset in subsets:  # an edited image of an earlier split would put a view in both sets
            exports.check_unedited(f"yolo/images/{'val' if subset == 'train' else 'train'}/{view_id}.jpg")
        texts = {
            f"labels/{subset}/{view_id}.txt": self._annotations[view_id]["yolo"]
            for view_id, subset in subsets
        }
        texts["data.yaml"] = encode_data_file(self._class_names, bool(self._split.is_validation.any()))
        _remove_outdated_texts(exports, texts)
        for view_id, subset in subsets:
            yield f"images/{subset}/{view_id}.jpg", get_image_path(inputs.dataset, "rgb", view_id)
        yield from texts.items()

    def list_notes(self, written: list[str]) -> Iterator[str]:
        split = self._split
        if not {"coco", "yolo"} & set(written):
            return
        if not split.val_fraction:
            if "yolo" in written:
                yield "with export.val_fraction=0, YOLO validates on its training images"
            return
        if split.is_impossible:
            yield f"{ONE_ROOM_REASON}; COCO has no instances_train.json and instances_val.json"
            return
        if split.unit == "room":
            yield "all views are from one scene, so it is split by room; a view can show an adjacent room"
        if abs((fraction := split.is_validation.mean()) - split.val_fraction) > 0.05:
            yield f"the validation set has {fraction:.0%} of the views, because {split.unit}s are kept whole"
        for subset, is_member in (("training", ~split.is_validation), ("validation", split.is_validation)):
            is_absent = split.has_class.any(axis=0) & ~split.has_class[is_member].any(axis=0)
            absent_names = set(itertools.compress(self._inputs.views.classes, is_absent))
            if names := [name for name in self._class_names if name in absent_names]:
                yield f"the {subset} set lacks {', '.join(names)}, which too few {split.unit}s show"

    @functools.cached_property
    def _yolo_error(self) -> str | None:
        """Why YOLO cannot be written, or None."""
        if not self._inputs.has_layer("rgb"):
            return (
                "it needs the colour images, which are not in the dataset at this size; "
                "run `viewsel render` with rgb in render.layers"
            )
        if self._split.is_impossible:
            return f"{ONE_ROOM_REASON}; add rooms, or set export.val_fraction=0"
        return None if self._labels else "export.coco_skip leaves no class; set export.classes"

    @functools.cached_property
    def _annotations(self) -> dict[str, dict[str, Any]]:
        """The encoded objects by view id, and then by format."""
        inputs, formats = self._inputs, self._settings.formats or ("coco", "yolo")
        class_indices = np.full(int(inputs.label_ids.max()) + 1, -1)
        class_indices[inputs.label_ids[self._labels]] = range(len(self._labels))
        min_pixels = self._settings.coco_min_pixels
        encoders: dict[str, Callable[..., object]] = {}
        if "coco" in formats:
            encoders["coco"] = functools.partial(
                encode_annotations, label_mask=class_indices >= 0, min_pixels=min_pixels
            )
        if "yolo" in formats and not self._yolo_error:
            encoders["yolo"] = functools.partial(
                encode_label_file, class_indices=class_indices, min_pixels=min_pixels
            )
        has_id_images = inputs.has_layer("instance") and inputs.has_layer("label")
        source = inputs.dataset if has_id_images else inputs.scenes
        task = AnnotationTask(source, inputs.camera, inputs.prepare, inputs.label_ids, encoders)
        batches = [
            inputs.make_batch(batch_rows)
            for rows in inputs.rows_by_scene.values()
            for batch_rows in itertools.batched(rows, _VIEWS_PER_TASK, strict=False)
        ]
        return {
            view_id: annotations
            for batch, encoded in inputs.map_batches(task, batches, "Annotating batches of views")
            for view_id, annotations in zip(batch.view_ids, encoded, strict=True)
        }


def _remove_outdated_texts(exports: ExportDirectory, texts: dict[str, bytes]) -> None:
    """Remove the YOLO files that differ from `texts`, or raise and remove none of them.

    A failed or interrupted export then cannot leave the class ids of two exports side by side.
    """
    root = exports.root / "yolo"
    size_changes = {
        name: len(text) - len(old_text)
        for name, text in texts.items()
        if (root / name).is_file() and (old_text := (root / name).read_bytes()) != text
    }
    for name in size_changes:
        exports.check_unedited(f"yolo/{name}")
    for subset in ("train", "val"):
        # Ultralytics validates its cache by the paths and the total size of the files.
        changes = [change for name, change in size_changes.items() if name.startswith(f"labels/{subset}/")]
        if changes and not sum(changes) and (root / f"labels/{subset}.cache").exists():
            raise UserError(
                f"Ultralytics would keep reading the earlier labels from {root / 'labels' / subset}.cache; "
                "delete the .cache files in that directory, and export again"
            )
    exports.remove_files(f"yolo/{name}" for name in size_changes)


def _select_labels(settings: Export, views: ViewTable) -> list[int]:
    """Return the labels of the classes to annotate, in the order of `settings.classes` if that is given."""
    classes = views.rendered_classes
    for key, names in (("classes", settings.classes), ("coco_skip", settings.coco_skip)):
        to_class_array(dict.fromkeys(names or (), 0), classes, 0, f"export.{key}")  # rejects unknown names
    skipped_names = settings.coco_skip
    if skipped_names is None:
        skipped_names = () if settings.classes else (*STRUCTURE_CLASSES, views.background)
    skipped = get_class_labels(skipped_names, classes)
    chosen = get_class_labels(settings.classes or classes, classes).tolist()
    labels = [label for label in dict.fromkeys(chosen) if label not in skipped]
    if settings.classes and not labels:
        raise UserError("export.coco_skip names every class of export.classes; remove one of the settings")
    return labels
