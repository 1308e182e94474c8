"""`viewsel export`."""

import dataclasses
import importlib.util

from viewsel.commands.context import open_run_context, restore_job
from viewsel.console import print_message
from viewsel.errors import UserError
from viewsel.export.model_files import list_model_paths
from viewsel.job import Job
from viewsel.runs.run_directory import RunDirectory
from viewsel.runs.view_table import load_views
from viewsel.runtime.ray_train import require_training_packages
from viewsel.runtime.workers import Workers
from viewsel.stages.export import ExportResult, write_exports
from viewsel.storage.lock import lock_output_directory
from viewsel.storage.paths import require_local_output


def export_views(job: Job, workers: Workers | None = None) -> ExportResult:
    """Write the views in `job.out` to `export/<format>/`, and its model to `export/model.onnx`.

    Returns what was written and what was left out.
    """
    require_local_output(job.out, "export")
    formats = job.export.formats or ()
    has_model, has_run = bool(list_model_paths(job.out)), RunDirectory(job.out).views.exists()
    run_formats = [name for name in formats if name != "onnx"]
    if "onnx" in formats and not has_model:
        raise UserError(
            f"onnx cannot be exported: {job.out} holds no model; "
            "set out= to the output directory of `viewsel learn`, `viewsel train` or `viewsel orient`"
        )
    if run_formats and has_model and not has_run:
        raise UserError(
            f"{run_formats[0]} cannot be exported: {job.out} holds a model and no views; "
            "set export.formats=onnx, or set out= to the output directory of `viewsel run`"
        )
    result = ExportResult({}, {}, ())
    if run_formats or not has_model or (has_run and not formats):
        result = _export_run(job, workers)
    if has_model and (not formats or "onnx" in formats):
        try:
            return _add_models(result, job)
        except UserError as error:
            if formats or not has_run:
                raise
            result.left_out["onnx"] = str(error)
            print_message(f"Left out onnx: {error}.")
    return result


def _export_run(job: Job, workers: Workers | None) -> ExportResult:
    load_views(RunDirectory(job.out).views)  # fail before a mistyped `out` is created
    job = restore_job(job, "export")
    with open_run_context(job, workers) as (directory, workers):
        views = directory.existing_views or load_views(directory.views)
        return write_exports(job.export, job.scenes, job.render, views, directory, workers)


def _add_models(result: ExportResult, job: Job) -> ExportResult:
    """Export the models in `job.out`, and return `result` with them."""
    require_training_packages("export")
    if not all(map(importlib.util.find_spec, ("onnx", "onnxruntime", "onnxscript"))):
        raise UserError(
            "the format onnx needs onnxruntime and onnxscript; install viewsel's train extra again"
        )
    from viewsel.stages.onnx_models import write_onnx_models

    with lock_output_directory(job.out, "export"):
        path = write_onnx_models(job.out, job.examples)
    return dataclasses.replace(result, written=result.written | {"onnx": path})
