"""`viewsel learn`."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from viewsel.commands.context import open_worker_pool, restore_job
from viewsel.commands.registry import COMMANDS
from viewsel.console import print_message
from viewsel.errors import UserError
from viewsel.given_fields import get_given_fields, set_given_fields
from viewsel.job import Job
from viewsel.methods.cover import Cover
from viewsel.render.settings import Render
from viewsel.runs.manifest import read_manifest, write_manifest
from viewsel.runs.stored_settings import restore_settings
from viewsel.runtime.ray_train import require_training_packages
from viewsel.runtime.workers import Workers
from viewsel.scenes.builtin.source import Builtin
from viewsel.serialization import TYPE_KEY, serialize_settings
from viewsel.stages.frame_textures import read_example_textures, read_training_textures
from viewsel.storage.lock import lock_output_directory
from viewsel.storage.paths import require_local_output

if TYPE_CHECKING:
    from viewsel.commands.learning_context import LearningContext
    from viewsel.learning.encoded_frames import EncodedFrames
    from viewsel.learning.head_training import TrainingData

_STORED_SETTINGS = COMMANDS["learn"].restored_settings
_PRESET_FIELDS = {"size", "finetune_steps"}  # those in which the presets of `conf/learn` differ
_ROOM_COUNT = 200
_MIN_CALIBRATION_FRACTION = (
    0.6  # of the labelled pixels must have a rendered class to infer the pose from them
)


def learn(job: Job, workers: Workers | None = None) -> dict[str, Any]:
    """Select and render views, train a model on them and on the examples, and report whether they helped.

    Returns what it writes to `metrics.json`. Results in `job.out` from the same data and settings are reused.
    """
    require_local_output(job.out, "learn")
    require_training_packages("learn")
    from viewsel.commands.learning_context import LearningContext, open_learning_inputs
    from viewsel.stages.learn import train_and_compare
    from viewsel.stages.learn_output import LearningOutput

    job = restore_job(job, "learn")
    inputs = open_learning_inputs(job)
    held_out = inputs.held_out
    output = LearningOutput(job.out, inputs.real, _serialize_job(job))
    with (
        lock_output_directory(job.out, "checkpoints"),
        open_worker_pool(job, workers) as workers,
        contextlib.ExitStack() as stack,
    ):
        output.check_existing_files(job.overwrite)
        context = LearningContext(job, inputs, workers)
        labelled_count = int(inputs.real.is_labelled.sum()) if inputs.real else 0
        unlabelled_count = len(inputs.real.frames) - labelled_count if inputs.real else 0
        print_message(f"Frames: {labelled_count:,} labelled, {unlabelled_count:,} unlabelled.")
        context.check_learnable_classes()
        stack.enter_context(record_learning_settings(job))
        has_renders = context.is_rendered_class.any()
        view_count, candidate_count = context.views.estimate_main_round() if has_renders else (0, 0)
        context.print_time_estimate(
            view_count + job.learn.first_views * bool(has_renders and unlabelled_count),
            candidate_count,
            (1 + job.learn.rounds * bool(unlabelled_count)) * (1 + 2 * bool(held_out) + bool(inputs.test)),
            job.learn.finetune_steps * job.learn.finetune_batch,
        )
        data = context.encode_real_frames()
        if has_renders:
            # Without `learn.test`, the held-out frames are the test, so the selection must not see them.
            reserved = held_out.indices if held_out and not inputs.test else np.empty(0, int)
            data = dataclasses.replace(data, renders=_render_views(context, data.drop_real_frames(reserved)))
        test = None
        if inputs.test:
            test = context.encoder.encode_frames(
                inputs.test.spec, inputs.test.frames, "Computing features of test frames"
            )
        result = train_and_compare(context.trainer, data, held_out, test, inputs.classes, job.learn)
        return output.save_results(
            result,
            context.encoder.extractor,
            context.backbone,
            inputs.spec,
            job.learn,
            int(job.seed),
            workers,
        )


def restore_learning_job(job: Job) -> Job:
    """Return `job` with omitted settings from the earlier `learn` in `job.out`, or else its defaults."""
    stored = read_manifest(job.out).get("settings", {})
    if "learn" not in stored:
        defaults = Job(
            scenes=Builtin(count=_ROOM_COUNT), method=Cover(), render=Render(sensor="fit"), views=400
        )
        stored = _serialize_job(defaults)
    if TYPE_KEY in (given_fields := get_given_fields(job.learn) or frozenset()):  # a preset was named
        set_given_fields(job.learn, given_fields - {TYPE_KEY} | _PRESET_FIELDS)
    restored_job = restore_settings(job, stored, _STORED_SETTINGS)
    given_fields = get_given_fields(job.scenes) or frozenset()
    if isinstance(job.scenes, Builtin) and TYPE_KEY in given_fields and "count" not in given_fields:
        scenes = dataclasses.replace(job.scenes, count=_ROOM_COUNT)
        restored_job = dataclasses.replace(restored_job, scenes=scenes)
    return restored_job


@contextlib.contextmanager
def record_learning_settings(job: Job) -> Iterator[None]:
    """Store the settings in the locked `job.out`, from which later commands take those that they omit.

    If the block rejects them, the earlier ones are stored again.
    """
    manifest = read_manifest(job.out)
    write_manifest(job.out, manifest | {"settings": _serialize_job(job)})
    try:
        yield
    except UserError:
        write_manifest(job.out, manifest)
        raise


def _serialize_job(job: Job) -> dict[str, Any]:
    return {name: serialize_settings(getattr(job, name)) for name in _STORED_SETTINGS}


def _render_views(context: LearningContext, data: TrainingData) -> list[EncodedFrames]:
    """Return the encoded renders of each round, selected for the real frames of `data`."""
    from viewsel.learning.frame_priors import fill_unknown_poses, fit_prior_to_labels

    inputs, regions = context.inputs, None
    if real := data.real:
        data, indices, labels = context.label_real_frames(data)
        labels *= labels <= len(inputs.spec.classes)  # the search does not know the classes of props
        frames = [real.frames[index] for index in indices]
        prior = fit_prior_to_labels(inputs.spec, frames, labels, inputs.model_config.tilt_deg)
        regions = real.compute_regions(indices, labels, context.encoder.extractor.top_channel_count)
        held_out_indices = inputs.held_out.indices if inputs.held_out else ()
        labelled_frames = [
            (frame, label)
            for index, frame, label in zip(indices, frames, labels, strict=True)
            if index not in held_out_indices
        ]
        frame_textures = read_training_textures(inputs.spec, labelled_frames, context.job.render)
    else:
        frame_textures = read_example_textures(context.job.examples, context.job.render)
        assert inputs.prior
        prior = inputs.prior
    shared_counts = prior.summary.pixel_counts * context.is_rendered_class[: len(prior.classes)]
    if (
        np.count_nonzero(shared_counts) < 2
        or shared_counts.sum() < _MIN_CALIBRATION_FRACTION * prior.summary.pixel_counts.sum()
    ):
        prior = fill_unknown_poses(prior)
    return [
        *data.renders,
        context.encode_renders(context.views.render_main_round(prior, regions, frame_textures)),
    ]
