"""Building a validated `Job` and its `Workers` from composed values."""

import dataclasses
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hydra

from viewsel.config.compose import MISSING, iterate_leaves, read_conf_file
from viewsel.config.overrides import parse_literal_value, split_override
from viewsel.errors import UserError
from viewsel.given_fields import set_given_fields
from viewsel.job import Job
from viewsel.runtime.cluster import is_submitted_job
from viewsel.runtime.workers import Workers
from viewsel.scenes.mixed import MixedSource
from viewsel.serialization import TYPE_KEY, construct_settings
from viewsel.storage.paths import parse_path


@dataclass(frozen=True)
class Config:
    job: Job
    workers: Workers  # not yet started


def build_config(values: Mapping[str, Any], overrides: Sequence[str], job_name: str = "") -> Config:
    """Validate the `values` that `overrides` composed. A sweep's job writes to `out`/`job_name`."""
    for key, value in iterate_leaves(values):
        if value == MISSING:
            raise UserError(f"{key} is not set; add {key}=...")
    fields = dict(values)
    workers = Workers(fields.pop("workers"), **fields.pop("ray"))
    out = get_output_path(overrides)
    if is_submitted_job() and not out.is_absolute():
        raise UserError(
            f"out={out} would be in Ray's temporary upload directory; give an absolute path on shared "
            "storage, or s3://BUCKET/PREFIX"
        )
    fields |= {"out": out / job_name, "sweep": out if job_name else None}
    job = construct_settings(Job, _instantiate_targets(fields, ""))
    _record_given_keys(job, {split_override(override)[0].lstrip("+") for override in overrides})
    return Config(job, workers)


def get_output_path(overrides: Sequence[str]) -> Path:
    given = {key.lstrip("+"): value for key, value in map(split_override, overrides)}
    value = parse_literal_value("out", given["out"]) if "out" in given else read_conf_file("config")["out"]
    try:
        return parse_path(str(value or "out"))
    except UserError as error:
        raise UserError(f"out={value}: {error}") from error


def _instantiate_targets(node: Any, key: str) -> Any:
    """Construct each mapping with a `_target_` in `node`, which is the setting `key`."""
    if not isinstance(node, dict):
        return node
    fields = {name: _instantiate_targets(value, f"{key}.{name}".lstrip(".")) for name, value in node.items()}
    if "_target_" not in fields:
        return fields
    target = fields.pop("_target_")
    if not str(target).startswith("viewsel.") and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # Ray's workers on this machine search it too
    try:
        cls = hydra.utils.get_object(target)
    except (ImportError, ValueError, AttributeError) as error:
        raise UserError(
            f"{key}._target_={target} cannot be imported; check the name and PYTHONPATH"
        ) from error
    try:
        return construct_settings(cls, fields, key)
    except UserError:
        raise
    except (TypeError, ValueError) as error:
        raise UserError(f"{key}._target_={target} does not take these settings: {error}") from error


def _record_given_keys(job: Job, keys: Collection[str]) -> None:
    """Record that only `keys` were given, because composing passed every default to the constructors."""
    names = {field.name for field in dataclasses.fields(job)}
    set_given_fields(job, names & {key.partition(".")[0] for key in keys} | {"out", "sweep"})
    groups: dict[str, Any] = {
        name: value for name in names if dataclasses.is_dataclass(value := getattr(job, name))
    }
    if isinstance(job.scenes, MixedSource):
        groups |= {"scenes": job.scenes} | {f"scenes.{name}": source for name, source in job.scenes.items()}
    for prefix, group in groups.items():
        if not type(group).__module__.startswith("viewsel."):
            continue  # an instance of a custom class counts as given in full
        subkeys = {key.removeprefix(f"{prefix}.") for key in keys if key.startswith(f"{prefix}.")}
        # A custom method part is given in full, with all the settings below it.
        custom = {key.rpartition(".")[0] for key in subkeys if key.endswith("._target_")}
        subkeys = custom | {key for key in subkeys if key.partition(".")[0] not in custom}
        if prefix in keys or "_target_" in subkeys or "." in prefix:
            subkeys.add(TYPE_KEY)
        if getattr(group, "seed", job.seed) != job.seed:
            subkeys.add("seed")  # it does not follow the job's seed
        set_given_fields(group, subkeys)
