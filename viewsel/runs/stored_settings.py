"""Restoring the settings that a run was made with. Every command and both interfaces use this module."""

import contextlib
import copy
import dataclasses
import functools
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from viewsel.errors import UserError
from viewsel.given_fields import get_given_fields, get_given_settings, set_given_fields
from viewsel.runs.manifest import read_manifest
from viewsel.runs.view_table import VIEWS_FILE, load_views
from viewsel.scenes.mixed import Scenes, validate_scenes
from viewsel.scenes.room_fit import FITTED_FIELD
from viewsel.serialization import (
    CUSTOM_PREFIX,
    TYPE_KEY,
    construct_settings,
    deserialize_settings,
    get_type_name,
)


def read_stored_settings(out: Path) -> dict[str, Any]:
    """Return the serialised settings of the run in `out`; none if there is no run."""
    stored = read_manifest(out).get("settings", {})
    with contextlib.suppress(UserError):  # a command that needs the view table reports the error
        stored |= load_views(out / VIEWS_FILE).settings
    return stored


def restore_settings(
    job: Any, stored: Mapping[str, Any], names: Collection[str], keep_scenes: bool = False
) -> Any:
    """Return `job` with its fields `names` taken from `stored`, except for the settings that it was given.

    A given `seed` replaces the stored seeds that followed the run's. With `keep_scenes`, which is for
    commands that use the run's views, it replaces only that of the lighting.
    """
    given = get_given_settings(job)
    values = copy.deepcopy({name: stored[name] for name in names if name in stored})
    render, scenes = values.get("render", {}), values.get("scenes", {})
    if "render.width" in given or "render.height" in given:  # one alone keeps the aspect ratio
        render |= {"width": None, "height": None}
    if "views" in given and "per_room" in values:  # it would override `views`
        values["per_room"] = None
    if "seed" in given and keep_scenes:
        render["seed"] = given["seed"]
    elif "seed" in given:
        for group in (render, scenes, *scenes.values()):
            if isinstance(group, dict) and "seed" in group and group["seed"] == stored.get("seed"):
                group["seed"] = given["seed"]
    stored_type = values.get("examples", {}).get(TYPE_KEY)
    if any(key.startswith("examples.") for key in given) and stored_type != get_type_name(type(job.examples)):
        values.pop("examples", None)  # the given keys imply another kind of examples
    if given.get("examples.camera.fov_deg") or given.get("examples.camera.file"):  # it replaces the camera
        values.get("examples", {}).pop("camera", None)
    for key, value in given.items():
        if key.partition(".")[0] in values:
            *parents, name = key.split(".")
            functools.reduce(lambda node, parent: node.setdefault(parent, {}), parents, values)[name] = value
    fields = load_settings(values)
    if "scenes" in fields:
        fields["scenes"] = _restore_fit(fields["scenes"], stored["scenes"])
    return construct_settings(functools.partial(dataclasses.replace, job), fields)


def _restore_fit(scenes: Any, stored: Mapping[str, Any]) -> Any:
    """Return `scenes` with the fit of the `stored` source of the same type and name, also if it was given."""
    if isinstance(scenes, dict) and TYPE_KEY not in stored:
        return {name: _restore_fit(source, stored.get(name, {})) for name, source in scenes.items()}
    if not (stored.get(FITTED_FIELD) and stored.get(TYPE_KEY) == get_type_name(type(scenes))):
        return scenes
    fields, given_fields = {FITTED_FIELD: stored[FITTED_FIELD]}, get_given_fields(scenes)
    source = construct_settings(functools.partial(dataclasses.replace, scenes), fields, "scenes")
    return source if given_fields is None else set_given_fields(source, given_fields)


def load_scenes(path: str | Path) -> Scenes:
    """Return the scenes that a run's views show. `path` is its directory or its `views.parquet`."""
    return validate_scenes(load_setting(load_views(path).settings, "scenes"))


def has_custom_class(stored: Any) -> bool:
    """Return whether the serialised setting `stored` names a class that is defined outside viewsel."""
    return isinstance(stored, dict) and (
        str(stored.get(TYPE_KEY)).startswith(CUSTOM_PREFIX) or any(map(has_custom_class, stored.values()))
    )


def load_settings(stored: Any, key: str = "") -> Any:
    """Construct the stored value of the setting `key`."""
    _import_registered_types()
    return deserialize_settings(stored, key)


def load_setting(stored: Mapping[str, Any], key: str, cls: type | None = None) -> Any:
    """Construct only the setting with the dotted `key` from a run's `stored` settings.

    `cls` is the class of a setting that is stored without a type name. It supplies any missing fields.
    """
    value = load_settings(
        functools.reduce(lambda node, name: node.get(name, {}), key.split("."), stored), key
    )
    return construct_settings(cls, value, key) if cls and isinstance(value, dict) else value


def _import_registered_types() -> None:
    """Import the modules that register type names. Most commands need only a few, so this is deferred."""
    # ruff: disable[F401]
    from viewsel.methods import (
        blenderproc,
        cat,
        cover,
        heur,
        hum,
        infinigen,
        match,
        rand,
        single,
        topk,
        traj,
        zhang,
    )
    from viewsel.prior import examples
    from viewsel.scenes.builtin.source import Builtin
    from viewsel.scenes.front3d import Front3d
    from viewsel.scenes.mesh.source import Meshes
    from viewsel.scenes.suncg import Suncg
    from viewsel.scenes.sweethome3d.source import SweetHome3d
    # ruff: enable[F401]
