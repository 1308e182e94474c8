"""`viewsel suggest`."""

import contextlib

from viewsel.commands.context import open_worker_pool, restore_job
from viewsel.commands.learn import record_learning_settings
from viewsel.commands.learn import restore_learning_job as restore_learning_job
from viewsel.console import format_count, print_message
from viewsel.errors import UserError
from viewsel.frames.writer import read_image_key, write_image
from viewsel.hashing import compute_digest
from viewsel.job import Job
from viewsel.prior.examples import has_frames
from viewsel.runs.manifest import read_manifest
from viewsel.runs.result_tables import check_table, write_table
from viewsel.runtime.ray_train import require_training_packages
from viewsel.runtime.workers import Workers
from viewsel.segmentation.settings import MODEL_FILE
from viewsel.storage.lock import lock_output_directory
from viewsel.storage.ownership import check_replaceable
from viewsel.storage.paths import require_local_output
from viewsel.tables import escape_formula

_COLUMNS = ("frame", "rank", "file")


def suggest(job: Job, workers: Workers | None = None) -> list[str]:
    """Return the names of the unlabelled examples to label next, the most useful first.

    They are written to `suggestions.csv`, and drawn in `suggestions.jpg`.
    """
    require_local_output(job.out, "suggest")
    require_training_packages("suggest")
    from viewsel.commands.learning_context import LearningContext, open_learning_inputs
    from viewsel.learning.suggestion import cluster_patches, draw_contact_sheet, suggest_frames

    job = restore_job(job, "suggest")
    if not has_frames(job.examples):
        raise UserError("there are no frames to choose from; give examples=folder examples.path=DIR")
    inputs = open_learning_inputs(job)
    assert inputs.real
    if not (count := min(job.suggest.count, int((~inputs.real.is_labelled).sum()))):
        raise UserError("every example has a label; add unlabelled frames to rgb/")
    table_path, sheet_path = job.out / "suggestions.csv", job.out / "suggestions.jpg"
    with (
        lock_output_directory(job.out, "checkpoints"),
        open_worker_pool(job, workers) as workers,
        contextlib.ExitStack() as stack,
    ):
        check_table(table_path, _COLUMNS)
        check_replaceable(sheet_path, read_image_key)
        context = LearningContext(job, inputs, workers)
        has_model = (job.out / MODEL_FILE).exists()
        if has_model and job.learn.render_weight and not job.overwrite:
            context.views.check_first_round_replaceable()
        stored = read_manifest(job.out).get("settings")
        # The settings of another command's run, or of a finished model, are kept.
        if (not stored or "learn" in stored) and not has_model:
            stack.enter_context(record_learning_settings(job))
        has_renders = bool(context.is_rendered_class.any())
        context.print_time_estimate(has_renders * job.learn.first_views, candidate_count=0, head_count=1)
        data, seed = context.encode_real_frames(), int(job.seed)
        assert data.real
        labels = (
            context.label_real_frames(data)[2]
            if has_renders or len(data.labelled)
            else cluster_patches(data.real, seed)
        )
        indices = suggest_frames(
            data.real, labels, data.labelled, count, context.encoder.extractor.top_channel_count, seed
        )
        frames = [inputs.real.frames[index] for index in indices]
        names = [frame.name for frame in frames]
        rows = [
            (escape_formula(frame.name), rank, frame.get_location("rgb"))
            for rank, frame in enumerate(frames, 1)
        ]
        write_table(table_path, [_COLUMNS, *rows])
        write_image(sheet_path, draw_contact_sheet(inputs.spec, frames), compute_digest(names))
    print_message(
        f"Wrote {format_count(count, 'frame')} to label next to {table_path}, and {sheet_path.name}"
    )
    return names
