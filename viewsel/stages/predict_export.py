"""Writing the labels of `viewsel predict` in the formats that annotation tools import."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence

from viewsel.console import format_count, print_message, track_progress
from viewsel.errors import UserError
from viewsel.export.coco import encode_instances_file
from viewsel.export.cvat import write_archive
from viewsel.export.directory import ExportDirectory, has_manifest
from viewsel.frames.reader import FrameFiles
from viewsel.hashing import compute_code_digest, compute_digest
from viewsel.runtime.workers import TaskFailure, Workers
from viewsel.stages.predict_export_worker import AnnotatedFrame, PredictionExportTask

_FILE_NAMES = {"coco": "coco/instances.json", "cvat": "cvat/dataset.zip"}
_FRAMES_PER_TASK = 16


def export_predictions(task: PredictionExportTask, frames: Sequence[FrameFiles], workers: Workers) -> None:
    """Update the file of each of `task.formats` for `frames`, whose labels are in the locked directory."""
    if not frames or not (task.formats or has_manifest(task.directory.path)):
        return
    exports = ExportDirectory(task.directory.path, _compute_export_key(task, frames))
    pending_formats = []
    for name in dict.fromkeys(task.formats):
        if exports.is_user_file(file_name := _FILE_NAMES[name]):
            print_message(
                f"Note: kept {exports.root / file_name}, which you edited or added; "
                "move it to write it again."
            )
        elif not exports.is_current(file_name):
            pending_formats.append(name)
    if pending_formats:
        _write_formats(dataclasses.replace(task, formats=tuple(pending_formats)), frames, exports, workers)
    if removed_count := exports.remove_stale_files():
        print_message(
            f"Removed {format_count(removed_count, 'file')} that predict.formats had made of other labels."
        )


def _compute_export_key(task: PredictionExportTask, frames: Sequence[FrameFiles]) -> str:
    frame_keys = [
        compute_digest(
            frame.name + frame.primary_path.suffix,
            task.directory.get_label_path(frame.name).read_bytes(),
            frame.primary_path.read_bytes(),
        )
        for frame in frames
    ]
    return compute_digest(
        frame_keys, task.classes, task.label_values, task.min_region_fraction, compute_code_digest(__name__)
    )


def _write_formats(
    task: PredictionExportTask, frames: Sequence[FrameFiles], exports: ExportDirectory, workers: Workers
) -> None:
    batches = list(itertools.batched(frames, _FRAMES_PER_TASK, strict=False))
    annotated_batches: dict[int, list[AnnotatedFrame]] = {}  # without their images

    def annotate_frames() -> Iterator[AnnotatedFrame]:
        for index, result in workers.map_adaptive(task, batches):
            if isinstance(result, TaskFailure):
                raise UserError(f"the labels cannot be exported: {result.reason}; lower workers=")
            annotated_batches[index] = [dataclasses.replace(frame, cvat=None) for frame in result]
            yield from result

    results = track_progress(annotate_frames(), len(frames), "Exporting labels")
    cvat_frames = (frame.cvat for frame in results if frame.cvat)
    if "cvat" in task.formats:
        with exports.create_file(_FILE_NAMES["cvat"]) as path:
            write_archive(path, task.classes, cvat_frames)
    else:
        list(results)
    if "coco" in task.formats:
        annotated = [frame for index in range(len(batches)) for frame in annotated_batches[index]]
        data = encode_instances_file(
            "Predictions of viewsel",
            [frame.coco_image for frame in annotated],
            (frame.coco_annotations for frame in annotated),
            dict(zip(task.category_ids[1:].tolist(), task.classes, strict=True)),
        )
        exports.write_file(_FILE_NAMES["coco"], data)
    for name in task.formats:
        print_message(f"Wrote {exports.root / _FILE_NAMES[name]}")
