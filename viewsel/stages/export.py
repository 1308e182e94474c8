"""The export stage: a run's cameras, labels and meshes in the formats of other tools."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from viewsel.console import format_count, print_message
from viewsel.errors import UserError
from viewsel.export.directory import ExportDirectory
from viewsel.export.settings import Export, Format
from viewsel.render.settings import Render
from viewsel.runs.run_directory import RunDirectory
from viewsel.runs.stale_exports import open_exports
from viewsel.runs.view_split import INDEX_FILE, read_exported_split, split_views
from viewsel.runs.view_table import ViewTable
from viewsel.runtime.workers import Workers
from viewsel.scenes.mixed import Scenes
from viewsel.serialization import TYPE_KEY, serialize_settings
from viewsel.stages.export_annotations import SPLIT_FILE_PREFIXES
from viewsel.stages.export_formats import FormatEncoder
from viewsel.stages.export_inputs import ExportInputs
from viewsel.stages.export_worker import (
    FormatUnavailableError,
)


@dataclass(frozen=True)
class ExportResult:
    written: dict[str, Path]  # each format's directory
    left_out: dict[str, str]  # the other formats, with the reason
    notes: tuple[str, ...]  # what a format could not hold, or still needs


def write_exports(
    settings: Export,
    scenes: Scenes,
    render: Render,
    views: ViewTable,
    directory: RunDirectory,
    workers: Workers,
) -> ExportResult:
    """Write `views` to `export/<format>/` in a locked `directory`, at the image size of `render`."""
    _check_same_axes(views.settings["scenes"], serialize_settings(scenes))
    split = split_views(views, directory.exports, settings.val_fraction, settings.split_seed)
    encoder = FormatEncoder(settings, ExportInputs(scenes, render, views, directory.dataset, workers), split)
    exports = open_exports(directory, views)
    if read_exported_split(exports.root).get("val") != split.serialize()["val"]:
        _remove_split_files(exports)
    exports.write_file(INDEX_FILE, encoder.encode_index())
    written, left_out = {}, {}
    for name in dict.fromkeys(name for name in settings.formats or get_args(Format) if name != "onnx"):
        try:
            for file, data in encoder.encode_files(name, exports):
                exports.write_file(f"{name}/{file}", data)
        except FormatUnavailableError as error:
            if settings.formats:
                raise UserError(f"{name} cannot be exported: {error}") from error
            left_out[name] = str(error)
            print_message(f"Left out {name}: {error}.")
            continue
        written[name] = exports.root / name
        print_message(f"Wrote {written[name]}")
    if "blenderproc" in written and "glb" not in {*written, *left_out}:
        with contextlib.suppress(FormatUnavailableError):  # a note reports the missing meshes
            for file, data in encoder.encode_meshes(all_scenes=False):
                exports.write_file(f"glb/{file}", data)
    notes = tuple(encoder.list_notes(list(written), exports))
    for note in notes:
        print_message(f"Note: {note}.")
    return ExportResult(written, left_out, notes)


def _remove_split_files(exports: ExportDirectory) -> None:
    """Remove the files of another split, or none of them if the user has edited one."""
    names = exports.list_files(SPLIT_FILE_PREFIXES)
    for name in (INDEX_FILE, *names):
        exports.check_unedited(name)
    if removed_count := exports.remove_files(names):
        print_message(f"Removed {format_count(removed_count, 'COCO or YOLO file')} of an earlier split.")


def _check_same_axes(stored: dict[str, Any], given: dict[str, Any]) -> None:
    """Raise unless two serialised `scenes` settings agree on all that determines axes and units."""
    if _get_axes_settings(stored) != _get_axes_settings(given):
        raise UserError(
            "the views were chosen with another scenes=, scenes.up or scenes.unit; give the same as then"
        )


def _get_axes_settings(scenes: dict[str, Any]) -> object:
    if TYPE_KEY in scenes:
        return [scenes.get(key) for key in (TYPE_KEY, "up", "unit")]
    return {name: _get_axes_settings(source) for name, source in scenes.items()}
