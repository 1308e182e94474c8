"""`viewsel orient`."""

import contextlib
import dataclasses
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewsel.commands.context import open_run_context, restore_job
from viewsel.console import print_message
from viewsel.errors import UserError
from viewsel.given_fields import get_given_settings, is_given
from viewsel.job import Job
from viewsel.orientation.given_settings import list_ineffective_settings, list_named_settings
from viewsel.orientation.settings import DATA_FIELDS, MODEL_FILE, QUERY_FIELDS, Orient
from viewsel.runs.manifest import MANIFEST_FILE
from viewsel.runs.stored_settings import restore_settings
from viewsel.runtime.ray_train import require_training_packages
from viewsel.runtime.workers import Workers
from viewsel.serialization import serialize_settings
from viewsel.storage.paths import require_local_output

if TYPE_CHECKING:
    from viewsel.orientation.meshes import ObjectMesh


def orient(job: Job, workers: Workers | None = None) -> dict[str, Any]:
    """Train or load an orientation model, score and apply it, and return what `orientation.json` holds."""
    require_local_output(job.out, "orient")
    _check_given_settings(job.orient)
    require_training_packages("orient")
    from viewsel.orientation.meshes import find_meshes
    from viewsel.runs.orientation_files import read_stored_orient_settings
    from viewsel.stages.orient import read_query, run_orientation

    named_keys, is_seed_given = list_named_settings(job.orient), is_given(job, "seed")
    is_test_given, stored = bool(job.orient.test), read_stored_orient_settings(job.out)
    job = restore_job(job, "orient")
    settings = job.orient
    if not (settings.model or settings.labelled or settings.synthesis.images):
        raise UserError("there are no renders to train on; add orient.labelled=labels.csv to train on photos")
    for note in list_ineffective_settings(settings, named_keys, is_seed_given):
        print_message(f"Note: {note}.")
    query, meshes = (
        read_query(settings, is_test_given),
        find_meshes(settings.meshes, settings.up, settings.front),
    )
    if settings.model and not settings.meshes and stored:
        meshes = _find_stored_meshes(stored["orient"]) or meshes
    with open_run_context(job, workers) as (directory, workers):
        return run_orientation(settings, job.seed, meshes, query, directory, workers, job.overwrite)


def restore_orientation_job(job: Job) -> Job:
    """Return `job` with the model in `job.out`, or with the settings that it omits taken from that model."""
    if _should_use_stored_model(job):
        return dataclasses.replace(job, orient=dataclasses.replace(job.orient, model=job.out / MODEL_FILE))
    if job.orient.model or not ((job.out / MODEL_FILE).exists() or (job.out / MANIFEST_FILE).exists()):
        return job
    require_training_packages("orient")
    from viewsel.runs.orientation_files import read_stored_orient_settings

    stored = read_stored_orient_settings(job.out)
    return _restore_training_settings(job, stored, list_named_settings(job.orient)) if stored else job


def _check_given_settings(settings: Orient) -> None:
    if settings.test and settings.predict:
        raise UserError(
            "orient.test and orient.predict would both write predictions.csv; "
            "give one now, and the other afterwards with the same out="
        )
    if settings.model and not (settings.test or settings.predict):
        raise UserError("orient.model needs photos; add orient.predict=PATH or orient.test=labels.csv")
    if settings.model and settings.labelled:
        raise UserError("orient.model is used unchanged; leave it out to train on orient.labelled")


def _should_use_stored_model(job: Job) -> bool:
    """Return whether `job` gives photos but no training setting, and `job.out` holds a model."""
    settings, given_keys = job.orient, get_given_settings(job)
    orient_keys = {key for key in given_keys if key.partition(".")[0] == "orient"}
    return (
        bool(settings.test or settings.predict)
        and not settings.model
        and "seed" not in given_keys
        and orient_keys <= {f"orient.{name}" for name in QUERY_FIELDS}
        and (job.out / MODEL_FILE).exists()
    )


def _restore_training_settings(job: Job, stored: dict[str, Any], named_keys: Collection[str]) -> Job:
    """Return `job` with the settings that it omits taken from `stored`, unless they belong to other data."""
    values, given = stored["orient"] | {"model": None, "predict": None}, serialize_settings(job.orient)
    changed = {name for name in DATA_FIELDS if name in named_keys and given[name] != values[name]}
    if "meshes" in changed:
        values |= {"up": None, "front": None, "labelled": None}
    if changed & {"meshes", "labelled"} or not Path(values["test"] or "").is_file():
        values["test"] = None
    if {"test", "labelled"} & {*named_keys}:
        values["angle_unit"] = None
    if job.orient.network.backbone != values["network"]["backbone"] and "network.backbone" in named_keys:
        values["training"] = values["training"] | {"weights": None}
    restored = restore_settings(job, stored | {"orient": values}, ("orient", "seed"))
    if "orient" not in get_given_settings(job):
        return restored
    # A preset replaces the recipe, but not the data.
    data = {name: values.get(name) for name in (*DATA_FIELDS, "test", "angle_unit") if name not in named_keys}
    return dataclasses.replace(restored, orient=dataclasses.replace(restored.orient, **data))


def _find_stored_meshes(stored: dict[str, Any]) -> list[ObjectMesh]:
    """Return the meshes of the earlier training, which the report draws; none if they cannot be found."""
    from viewsel.orientation.meshes import find_meshes

    with contextlib.suppress(UserError):
        return find_meshes([Path(path) for path in stored["meshes"] or ()], stored["up"], stored["front"])
    return []
