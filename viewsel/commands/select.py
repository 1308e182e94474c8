"""`viewsel select`."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

from viewsel.commands.class_notice import print_class_notice
from viewsel.commands.context import open_run_context, restore_job
from viewsel.commands.render import apply_render_settings, replace_views
from viewsel.console import print_message
from viewsel.errors import UserError
from viewsel.frames.label_ids import extend_label_ids
from viewsel.given_fields import is_given
from viewsel.job import Job
from viewsel.prior.examples import ExampleFolder, Examples, Nyuv2, SavedPrior, is_camera_only
from viewsel.prior.regions import Regions
from viewsel.prior.statistics import Prior
from viewsel.prior.store import save_prior
from viewsel.render.gl.context import check_opengl_in_subprocess
from viewsel.runs.dataset_protection import DatasetGuard
from viewsel.runs.manifest import read_manifest, write_manifest
from viewsel.runs.run_directory import RunDirectory
from viewsel.runs.shards import remove_stale_shards
from viewsel.runs.view_table import ViewTable
from viewsel.runtime.workers import Workers
from viewsel.scenes.mixed import Scenes, fit_rooms
from viewsel.serialization import serialize_settings
from viewsel.stages.prior import load_or_fit_prior
from viewsel.stages.region_worker import create_region_encoder
from viewsel.stages.regions import compute_example_regions
from viewsel.stages.render import DatasetPlan, create_render_context
from viewsel.stages.room_fit import create_room_fitter
from viewsel.stages.select import read_scene_digests, select_views
from viewsel.stages.select_settings import SelectSettings
from viewsel.storage.ownership import OverwriteError

_SAMPLED_SCENES = 3
_RECORDED_SETTINGS = (
    "scenes", "examples", "method", "render", "pose", "evaluate", "views", "per_room", "seed", "out", "sweep",
)  # fmt: skip


def select(job: Job, workers: Workers | None = None) -> ViewTable:
    """Select views, write them to `views.parquet`, and return them."""
    job = restore_job(job, "select")
    scene_ids = job.scenes.scene_ids()
    with open_run_context(job, workers) as (directory, workers):
        return select_and_save(job, scene_ids, directory, workers, will_render=False)[0]


def select_and_save(
    job: Job,
    scene_ids: list[str],
    directory: RunDirectory,
    workers: Workers,
    will_render: bool,
    regions: Regions | None = None,
    checks_classes: bool = True,
    has_class_statistics: bool = True,
) -> tuple[ViewTable, DatasetPlan, Scenes]:
    """Fit the prior and select views in a locked `directory`.

    Returns the views, the plan for their images, and the scenes that they show: `job.scenes`, fitted to the
    prior if that `has_class_statistics`.
    `regions` replaces those of the examples, for a selector that compares features.
    """
    directory.check_metrics_replaceable()
    job = dataclasses.replace(job, examples=_resolve_examples(job, directory))
    guard = DatasetGuard(directory, job.overwrite)
    guard.check_scene_settings(job.scenes, scene_ids)
    # A sample detects other files at once. The search, which reads every scene, checks the rest.
    sample_ids = list(guard.scene_digests)[:_SAMPLED_SCENES]
    guard.check_scene_digests(read_scene_digests(job.scenes, sample_ids, workers))
    stored_inputs = directory.manifest.get("settings"), directory.manifest.get("shards")
    directory.clear_run_records()
    with directory.time_stage("prior"):
        prior = load_or_fit_prior(job.examples, job.scenes, directory.existing_prior, workers)
    guard.check_prior(prior)
    has_class_statistics &= not is_camera_only(job.examples)
    scenes = fit_rooms(job.scenes, create_room_fitter(prior, workers) if has_class_statistics else None)
    job = dataclasses.replace(job, scenes=scenes)
    if checks_classes:
        print_class_notice(job, prior.classes, prior.background, workers)
    settings = {name: serialize_settings(getattr(job, name)) for name in _RECORDED_SETTINGS}
    if region_encoder := create_region_encoder(job.method.selector):
        workers.run_on_each_node(check_opengl_in_subprocess)
        regions = regions or compute_example_regions(job.examples, region_encoder, workers)
        prior = dataclasses.replace(prior, regions=regions)
    create_render_context(job.render, prior.camera, prior)  # a sensor that cannot be fitted fails early
    render = job.render if will_render else None
    with _record_first_run(settings, prior, directory):
        selection = select_views(get_select_settings(job), scene_ids, prior, directory, workers, render)
    guard.check_scene_digests(selection.scene_digests)
    label_ids = extend_label_ids(
        prior.label_ids, len(prior.classes), len(selection.extra_classes), prior.alias_ids
    )
    views = ViewTable(
        selection.rows, prior.classes, prior.camera, {}, prior.background, selection.extra_classes, label_ids
    )
    views = apply_render_settings(views, job.scenes, job.render)
    # An earlier run's results are unchanged up to this point, and are replaced from here on.
    plan = DatasetPlan(views, job.render, prior, directory, job.overwrite, will_render)
    plan.remove_stale_images()
    save_prior(prior, directory.prior)
    # The names of the shards depend on the prior and on the contents of the scenes.
    has_changes = plan.has_changes or stored_inputs != (settings, selection.summary["shards"])
    replace_views(views, directory, remove_metrics=has_changes)
    directory.save_manifest(settings=settings, workers=workers.get_usage(), **selection.summary)
    remove_stale_shards(
        directory.shards, set(selection.summary["shards"]), directory.read_other_search_keys()
    )
    print_message(f"Wrote {directory.views}")
    return views, plan, scenes


def get_select_settings(job: Job) -> SelectSettings:
    return SelectSettings(job.scenes, job.method, job.pose, int(job.views), job.per_room, int(job.seed))


@contextlib.contextmanager
def _record_first_run(settings: dict[str, Any], prior: Prior, directory: RunDirectory) -> Iterator[None]:
    """In a directory without views, store what resuming an interrupted search needs.

    Settings that the search rejects are removed again, so that they do not apply to the next command.
    """
    if directory.existing_views or directory.dataset.exists():
        yield
        return
    stored_prior, stored_settings = directory.existing_prior, directory.manifest.get("settings", {})
    save_prior(prior, directory.prior)
    directory.save_manifest(settings=settings)
    try:
        yield
    except UserError:
        write_manifest(directory.out, read_manifest(directory.out) | {"settings": stored_settings})
        if stored_prior:
            save_prior(stored_prior, directory.prior)
        else:
            directory.prior.unlink()
        raise


def _resolve_examples(job: Job, directory: RunDirectory) -> Examples:
    """Return `job.examples`, or if none are given or recorded, a prior of other examples that is in `out`."""
    if isinstance(job.examples, ExampleFolder) and job.examples.path == directory.dataset.resolve():
        raise OverwriteError(
            f"examples.path is the dataset that this run would replace; change out={job.out}"
        )
    existing = directory.existing_prior
    if existing and not is_given(job, "examples") and existing.digest != Nyuv2().load_prior().digest:
        return SavedPrior(directory.prior)
    return job.examples
