"""`viewsel train`."""

import dataclasses
from typing import Any

from viewsel.commands.context import open_worker_pool, restore_job
from viewsel.console import format_count, print_message
from viewsel.given_fields import get_given_settings, set_given_fields
from viewsel.job import Job
from viewsel.runs.run_directory import RunDirectory
from viewsel.runs.stored_settings import restore_settings
from viewsel.runtime.ray_train import require_training_packages
from viewsel.runtime.workers import Workers
from viewsel.segmentation.effective_settings import get_explicit_fields
from viewsel.segmentation.metrics import METRIC_TITLES
from viewsel.segmentation.settings import MODEL_FILE, TEST_FIELDS, Train
from viewsel.segmentation.training_record import METRICS_FILE, read_training_record
from viewsel.serialization import serialize_settings
from viewsel.storage.lock import lock_output_directory
from viewsel.storage.ownership import OverwriteError
from viewsel.storage.paths import parse_path, require_local_output

_TEST_KEYS = {f"train.{name}" for name in TEST_FIELDS}


def train(job: Job, workers: Workers | None = None) -> dict[str, Any]:
    """Pretrain, finetune and test as `job.train` specifies. Returns what it writes to `metrics.json`.

    Settings that are not given come from the earlier training in `job.out`. Results there from the same
    data and settings are reused.
    """
    require_local_output(out := job.out, "train")
    require_training_packages("train")
    from viewsel.segmentation.recipe import Recipe
    from viewsel.stages.train import run_recipe

    if RunDirectory(out).has_run():
        raise OverwriteError(
            f"{out} holds a run, whose metrics.json would be replaced; give out={out / 'train'}"
        )
    given_settings, job = serialize_settings(job.train), restore_job(job, "train")
    restored = [
        f"train.{name}={value}"
        for name, value in serialize_settings(job.train).items()
        if value != given_settings[name]
    ]
    if restored:
        print_message(f"From the earlier training in {out}: {' '.join(restored)}")
    recipe = Recipe(job.train, out, job.seed, job.sweep and job.sweep / "encoded", job.overwrite)
    for note in recipe.notes:
        print_message(f"Note: {note}.")
    with lock_output_directory(out, "checkpoints", "encoded"), open_worker_pool(job, workers) as workers:
        metrics = run_recipe(recipe, out, workers, shares_cache=bool(job.sweep))
    if job.train.test:
        figures = ", ".join(
            f"{title[0].lower()}{title[1:]} {metrics[name]:.1%}" for name, title in METRIC_TITLES.items()
        )
        print_message(f"On {format_count(metrics['frames'], 'test frame')}: {figures}")
    if recipe.unlearned_test_classes:
        print_message(
            "Note: these test classes score 0, because no training frame has a class of that name: "
            f"{', '.join(recipe.unlearned_test_classes)}."
        )
    if recipe.leaked_frame_count:
        print_message(
            "Note: test frames that are also training frames inflate the metrics: "
            f"{recipe.leaked_frame_count:,}."
        )
    print_message(
        f"Wrote {recipe.model_path} and {METRICS_FILE}"
        if recipe.checkpoints
        else f"Wrote {out / METRICS_FILE}"
    )
    return metrics


def restore_training_job(job: Job) -> Job:
    """Return `job` with the training settings that it omits taken from the earlier training in `job.out`.

    If it gives only a test set, it tests the model in `job.out`, which is never trained again for that.
    """
    restored_job = _restore_recorded_settings(job)
    given_keys = {key for key in get_given_settings(job) if key.partition(".")[0] in ("train", "seed")}
    if not (job.train.test and given_keys <= _TEST_KEYS and (job.out / MODEL_FILE).is_file()):
        return restored_job
    settings = Train(
        start=job.out, test=job.train.test, allow_test_overlap=restored_job.train.allow_test_overlap
    )
    return dataclasses.replace(restored_job, train=settings)


def _restore_recorded_settings(job: Job) -> Job:
    record = read_training_record(job.out)
    given_keys = get_given_settings(job)
    if not record or "train" in given_keys:
        return job
    field_names = {field.name for field in dataclasses.fields(Train)}
    stored = {name: value for name, value in record["settings"].items() if name in field_names}
    given = serialize_settings(job.train)
    changed_sources = {
        name for name in ("start", "pretrain", "finetune") if given[name] not in (None, stored.get(name))
    }
    # Another initial model begins another training, and an evaluation has no training to continue.
    if "start" in changed_sources or (changed_sources and not record.get("steps")):
        return job
    if stored.get("test") and "train.test" not in given_keys:
        # The test set belongs to the data of the last stage.
        last_stage = "finetune" if given["finetune"] or stored.get("finetune") else "pretrain"
        if is_missing := not parse_path(stored["test"]).is_dir():
            print_message(f"Note: the earlier train.test={stored['test']} no longer exists, and is omitted.")
        if is_missing or (job.overwrite and last_stage in changed_sources):
            stored |= {"test": None, "allow_test_overlap": False}
    if "train.pretrain_epochs" in given_keys:
        stored["pretrain_steps"] = None
    if "train.test" in given_keys and given["test"] != stored.get("test"):
        stored["allow_test_overlap"] = False  # it was allowed for another test set
    restored_job = restore_settings(
        job, {"train": stored, "seed": record.get("seed", job.seed)}, ("train", "seed")
    )
    set_given_fields(restored_job.train, get_explicit_fields(job.train))
    return restored_job
