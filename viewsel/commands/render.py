"""`viewsel render`."""

import dataclasses

from viewsel.commands.context import (
    get_updated_settings,
    open_run_context,
    restore_job,
)
from viewsel.console import print_message
from viewsel.frames.spec import SPEC_FILE
from viewsel.job import Job
from viewsel.render.settings import Render
from viewsel.runs.dataset_protection import require_current_generator
from viewsel.runs.run_directory import RunDirectory
from viewsel.runs.stale_exports import open_exports
from viewsel.runs.stored_settings import read_stored_settings, restore_settings
from viewsel.runs.view_table import ViewTable, load_views, save_views, set_camera_columns
from viewsel.runtime.workers import Workers
from viewsel.scenes.mixed import Scenes, get_generator_error
from viewsel.scenes.texture_library import TextureLibrary
from viewsel.serialization import serialize_settings
from viewsel.stages.frame_textures import read_example_textures
from viewsel.stages.render import DatasetPlan, check_opengl
from viewsel.stages.report import remove_report


def render_views(job: Job, workers: Workers | None = None) -> ViewTable:
    """Render `views.parquet` into `dataset/`, and return the view table."""
    load_views(RunDirectory(job.out).views)  # fail before a mistyped `out` is created
    job = restore_job(job, "render")
    with open_run_context(job, workers) as (directory, workers):
        directory.check_metrics_replaceable()
        views = directory.existing_views or load_views(directory.views)
        views = apply_render_settings(views, job.scenes, job.render)
        plan = DatasetPlan(views, job.render, directory.existing_prior, directory, job.overwrite)
        if (
            plan.earlier_images.kept_layers
            and not plan.has_changes
            and (directory.dataset / SPEC_FILE).exists()
        ):
            command = "run" if get_generator_error(job.scenes) else "render"
            print_message(
                f"Nothing to render: {directory.dataset} is complete, with images from an earlier viewsel. "
                f"`viewsel {command} out={job.out} overwrite=true` replaces them."
            )
            return views
        require_current_generator(job.scenes, job.out)
        plan.earlier_images.check_replaceable()
        check_opengl(job.render, workers)
        stored_names = ["examples"] * bool(job.render.frame_textures)
        examples = restore_settings(job, read_stored_settings(job.out), stored_names).examples
        frame_textures = read_example_textures(examples, job.render)
        plan.check_scenes(job.scenes, workers)
        plan.remove_stale_images()
        if plan.has_changes and directory.metrics.exists():
            print_message("Removing the outdated metrics and report; `evaluate` and `report` write new ones.")
        replace_views(views, directory, remove_metrics=plan.has_changes)
        directory.save_manifest(settings=get_updated_settings(directory, job, "scenes", "render"))
        render_dataset(plan, job.scenes, directory, workers, frame_textures)
        return views


def apply_render_settings(views: ViewTable, scenes: Scenes, render: Render) -> ViewTable:
    """Return `views` with the image size of `render`, and with both settings recorded for later commands."""
    rows = set_camera_columns(views.rows, render.get_camera(views.examples_camera))
    return dataclasses.replace(
        views, rows=rows, settings=serialize_settings({"scenes": scenes, "render": render})
    )


def replace_views(views: ViewTable, directory: RunDirectory, remove_metrics: bool) -> None:
    """Save `views`, and remove outdated exports and, with `remove_metrics`, the metrics and the report."""
    if remove_metrics:
        directory.metrics.unlink(missing_ok=True)
        remove_report(directory.out)
    save_views(views, directory.views)
    open_exports(directory, views)


def render_dataset(
    plan: DatasetPlan,
    scenes: Scenes,
    directory: RunDirectory,
    workers: Workers,
    frame_textures: TextureLibrary | None,
) -> None:
    with directory.time_stage("render"):
        view_count, rendering = plan.render_images(scenes, workers, frame_textures)
    counts = directory.manifest.get("counts", {}) | {"views_rendered": view_count}
    directory.save_manifest(counts=counts, rendering=rendering, workers=workers.get_usage())
    print_message(f"Wrote {directory.dataset}")
