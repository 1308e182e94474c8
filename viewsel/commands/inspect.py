"""`viewsel inspect`."""

import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path

from viewsel.commands.command_lines import format_overrides
from viewsel.commands.context import open_run_context, restore_job
from viewsel.console import format_count, print_message
from viewsel.errors import UserError
from viewsel.frames.reader import StoredFrame
from viewsel.frames.spec import DatasetSpec
from viewsel.frames.validation import validate_frames
from viewsel.given_fields import get_given_settings, is_given
from viewsel.inspection.class_proposals import ClassProposals, format_proposals
from viewsel.inspection.examples import format_pose_statistics, list_class_fractions, render_examples_page
from viewsel.inspection.findings import Findings
from viewsel.inspection.page import format_findings
from viewsel.job import Job
from viewsel.prior.examples import ExampleFolder, Examples, has_frames
from viewsel.prior.statistics import Prior
from viewsel.runs.pages import check_page
from viewsel.runs.proposed_tables import TABLE_FILE
from viewsel.runs.run_directory import RunDirectory
from viewsel.runtime.workers import Workers
from viewsel.scenes.builtin.source import Builtin
from viewsel.scenes.label_usage import get_label_tables
from viewsel.stages.inspect import PAGE_FILE, PAGE_KIND, inspect_scenes
from viewsel.stages.inspect_classes import SURVEYED_ROOM_COUNT, find_unmatched_classes, propose_tables
from viewsel.stages.prior import apply_floor_class, load_or_fit_prior
from viewsel.storage.atomic import write_text_atomically
from viewsel.storage.paths import is_bucket_path


def inspect_given_inputs(job: Job, workers: Workers | None = None) -> None:
    """Inspect the examples if they are given, and the scenes if they are given or nothing is."""
    if has_examples := is_given(job, "examples"):
        inspect_examples(job, workers)
    if is_given(job, "scenes") or not has_examples:
        inspect(job, workers)


def inspect(job: Job, workers: Workers | None = None) -> Findings:
    """Print and return what `job.scenes` hold, and write a page with each scene's plan to `inspect/`."""
    job = restore_job(job, "inspect")
    scene_ids = job.scenes.scene_ids()
    with open_run_context(job, workers) as (directory, workers):
        findings = inspect_scenes(job.scenes, scene_ids, directory.inspection, workers)
    print_message(*format_findings(findings), file=sys.stdout)
    print_message(f"Wrote {directory.inspection / PAGE_FILE}")
    if all(scene.error for scene in findings.scenes):
        raise UserError(f"no scene can be read, such as {findings.scenes[0].id}: {findings.scenes[0].error}")
    return findings


def inspect_examples(job: Job, workers: Workers | None = None) -> Prior | None:
    """Print how `job.examples` were read, and write a page that shows it to `inspect/`.

    If `job.scenes` do not use the examples' class names, also write a `scenes.labels` table there.
    Returns the prior, or None if no frame has a label.
    """
    job = restore_job(job, "inspect", needs_scenes=False)
    with open_run_context(job, workers) as (directory, workers):
        check_page(page := directory.inspection / "examples.html", PAGE_KIND)
        prior, spec, frames = _read_examples(job, job.examples, directory, workers)
        proposals = _propose_classes(job, spec, frames if prior else (), directory, workers)
        if proposals and prior and (examples := _apply_proposed_floor(job.examples, spec, proposals)):
            try:
                prior, spec, frames = _read_examples(job, examples, directory, workers)
            except UserError as error:
                print_message(f"Warning: with the proposed class of floors, the frames are rejected: {error}")
        overrides = format_overrides(proposals.settings) if proposals else ""
        write_text_atomically(page, render_examples_page(prior, spec, frames, proposals, overrides))
    if prior:
        fractions = ", ".join(f"{name} {fraction:.1%}" for name, fraction, _ in list_class_fractions(prior))
        print_message(*format_pose_statistics(prior), f"Pixels by class: {fractions}", file=sys.stdout)
    else:
        summary = f"{format_count(len(frames), 'frame')}, none with a label" if frames else "No frames"
        print_message(f"{summary}; camera of {spec.camera.width}x{spec.camera.height}", file=sys.stdout)
    if proposals:
        print_message(*format_proposals(proposals, overrides), file=sys.stdout)
    print_message(f"Wrote {page}")
    return prior


def _read_examples(
    job: Job, examples: Examples, directory: RunDirectory, workers: Workers
) -> tuple[Prior | None, DatasetSpec, Sequence[StoredFrame]]:
    """Return the prior, the spec and the labelled frames; if there are none, no prior and the others."""
    examples = apply_floor_class(examples, job.scenes)
    if not has_frames(examples):
        if isinstance(examples, ExampleFolder):  # only a camera and a class list
            return None, examples.read_camera_spec(), ()
        prior = load_or_fit_prior(examples, job.scenes, None, workers)
        return prior, prior.to_spec(), ()
    try:
        spec, frames = examples.open_frames()
    except UserError:
        spec, frames = examples.open_frames(include_unlabelled=True)
        if any(frame.has_label for frame in frames):
            raise
        validate_frames(spec, frames)
        return None, spec, frames
    return load_or_fit_prior(examples, job.scenes, directory.existing_prior, workers), spec, frames


def _propose_classes(
    job: Job,
    spec: DatasetSpec,
    labelled_frames: Sequence[StoredFrame],
    directory: RunDirectory,
    workers: Workers,
) -> ClassProposals | None:
    """Write tables if a class needs rows, and the scenes accept `scenes.labels`."""
    scenes, given_paths = job.scenes, get_label_tables(job.scenes).values()
    if not (given_paths and find_unmatched_classes(scenes, spec.classes, spec.background, workers)):
        return None
    if isinstance(scenes, Builtin) and "scenes.count" not in get_given_settings(job):
        scenes = dataclasses.replace(scenes, count=SURVEYED_ROOM_COUNT)  # later commands may use more rooms
    stored_scenes = directory.manifest.get("settings", {}).get("scenes", {})
    stored_paths = [
        source.get("labels")
        for source in (stored_scenes, *stored_scenes.values())
        if isinstance(source, dict)
    ]
    used_paths = {
        Path(path).resolve() for path in (*given_paths, *stored_paths) if isinstance(path, str | Path)
    }
    proposals = propose_tables(
        scenes, spec, labelled_frames, job.learn, directory.inspection, used_paths, workers
    )
    if (path := proposals.tables[0].path).name != TABLE_FILE:
        print_message(f"Note: {path.with_name(TABLE_FILE)} was edited or is in use, so it is unchanged.")
    return proposals


def _apply_proposed_floor(
    examples: Examples, spec: DatasetSpec, proposals: ClassProposals
) -> Examples | None:
    """Return `examples` with the floor class that later commands will take from the tables, if it is new."""
    if (
        spec.floor_label
        or not isinstance(examples, ExampleFolder)
        or is_bucket_path(proposals.tables[0].path)
    ):
        return None
    floored = apply_floor_class(examples, Builtin(labels=proposals.tables[0].path))
    return None if floored is examples else floored
