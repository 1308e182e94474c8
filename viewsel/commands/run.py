"""`viewsel run`."""

from viewsel.commands.context import open_run_context, restore_job
from viewsel.commands.evaluate import evaluate_and_save
from viewsel.commands.render import render_dataset
from viewsel.commands.select import select_and_save
from viewsel.console import print_message
from viewsel.job import Job
from viewsel.prior.store import load_prior
from viewsel.runs.view_table import ViewTable
from viewsel.runtime.workers import Workers
from viewsel.stages.frame_textures import read_example_textures
from viewsel.stages.render import check_opengl
from viewsel.stages.report import check_report, write_report


def run(job: Job, workers: Workers | None = None) -> ViewTable:
    """Select, render, evaluate and report, reusing the valid results in `job.out`. Returns the view table."""
    job = restore_job(job, "run")
    scene_ids = job.scenes.scene_ids()
    with open_run_context(job, workers) as (directory, workers):
        check_report(directory.out)
        check_opengl(job.render, workers)
        frame_textures = read_example_textures(job.examples, job.render)
        views, plan, scenes = select_and_save(job, scene_ids, directory, workers, will_render=True)
        render_dataset(plan, scenes, directory, workers, frame_textures)
        if "label" in job.render.layers:
            evaluate_and_save(job.out, job.examples, load_prior(directory.prior), directory, workers)
        else:
            print_message("Not evaluated: that needs label in render.layers.")
        directory.save_manifest()
        with directory.time_stage("report"):
            write_report(job.report, scenes, directory, workers)
        directory.save_manifest()
        return views
