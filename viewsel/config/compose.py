"""Composing `conf/` and `key=value` overrides into plain values, with Hydra."""

import difflib
import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from viewsel.config.overrides import (
    expand_override,
    is_literal_key,
    parse_literal_value,
    split_override,
    strip_quotes,
)
from viewsel.errors import UserError
from viewsel.serialization import TYPE_KEY

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
# A wheel carries `conf/` inside the package, and a checkout has it next to the package.
CONF_DIRECTORY = (
    _PACKAGE_DIRECTORY / "conf"
    if (_PACKAGE_DIRECTORY / "conf").is_dir()
    else _PACKAGE_DIRECTORY.parent / "conf"
)
MISSING = "???"  # marks a required setting
_METHOD_PARTS = ("method.proposer", "method.scorer", "method.selector")
_CAMERA_KEYS = ("examples.camera", "examples.classes")  # they imply examples=folder, and need no path
_TABLE_KEYS = (
    "examples.colours",
    "examples.depth_prior_m",
    "method.scorer.weights",
    "method.class_weights",
    "method.selector.heaps",
)


def compose_settings(overrides: Sequence[str], stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return `conf/` with `overrides` applied, as plain values.

    `stored` are the settings of the run in `out`. They decide what a key such as `scenes.path` refers to if
    `scenes=` is not given, and supply that option's required settings.
    """
    pairs = [_expand_camera_file(*split_override(override)) for override in overrides]
    keys = [key.lstrip("+") for key, _ in pairs]
    stored_options = _get_stored_options(keys, stored)
    options, describes_camera = dict(stored_options), any(key.startswith(_CAMERA_KEYS) for key in keys)
    if describes_camera and "examples" not in keys and stored_options.get("examples") != "folder":
        stored_options.pop("examples", None)
        options["examples"] = "folder"
    values = _compose_pairs([*options.items(), *pairs])
    stored_values = dict(iterate_leaves({group: stored[group] for group in stored_options}))
    for key, value in iterate_leaves(values):
        if value == MISSING and key in stored_values:
            _set_value(values, key, stored_values[key])
        elif (key, value) == ("examples.path", MISSING) and describes_camera:
            _set_value(values, key, None)
    return values


def list_options(group: str) -> list[str]:
    return sorted(file.stem for file in (CONF_DIRECTORY / group).glob("[!_]*.yaml"))


def read_conf_file(name: str) -> dict[str, Any]:
    return yaml.safe_load((CONF_DIRECTORY / f"{name}.yaml").read_bytes())


def iterate_leaves(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield (dotted key, value) for each entry that is not a non-empty mapping."""
    for name, value in values.items():
        if isinstance(value, Mapping) and value:
            yield from iterate_leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _expand_camera_file(key: str, value: str) -> tuple[str, str]:
    """Return the override for `examples.camera=FILE`, which stands for one key of that group."""
    is_file = key == "examples.camera" and not strip_quotes(value).startswith("{")
    return (f"{key}.file" if is_file else key), value


def _get_stored_options(keys: Sequence[str], stored: Mapping[str, Any]) -> dict[str, str]:
    """Return the stored option of each group that `keys` change without choosing an option."""
    options = {}
    for group in {key.partition(".")[0] for key in keys} & {"scenes", "examples", "method"} & stored.keys():
        is_mix = TYPE_KEY not in stored[group]
        sources = stored[group] if is_mix else {"": stored[group]}
        types = {name: source.get(TYPE_KEY) for name, source in sources.items()}
        if {group, f"{group}._target_"}.isdisjoint(keys) and set(types.values()) <= set(list_options(group)):
            options[group] = f"[{','.join(map(':'.join, types.items()))}]" if is_mix else types[""]
    return options


def _compose_pairs(pairs: list[tuple[str, str]]) -> dict[str, Any]:
    sources = _parse_scene_sources(dict(pairs))
    pairs = [(key, value) for key, value in pairs if key != "scenes"]
    groups = [(key, value) for key, value in pairs if (CONF_DIRECTORY / key).is_dir()]
    for key, value in groups + [("scenes", option) for option in sources.values()]:
        if value not in (options := list_options(key)):
            raise UserError(f"{key}={value} is not available; choose from {', '.join(options)}")
    choices = [f"scenes={sources['scenes']}"] if "scenes" in sources else ["~scenes"]
    choices += [f"+scenes@{key}={option}" for key, option in sources.items() if key != "scenes"]
    choices += [f"{key}={value}" for key, value in groups]
    # A custom reader or method part accepts any key, and inherits no setting from the one that it replaces.
    custom_parts = [part for part in _METHOD_PARTS if f"{part}._target_" in dict(pairs)]
    custom_sources = [key for key, option in sources.items() if option == "custom"]
    custom_prefixes = tuple(f"{key}." for key in custom_parts + custom_sources)
    _check_keys(
        [key for key, _ in pairs if not key.startswith(custom_prefixes)], _run_hydra(choices), sources
    )
    values = _run_hydra(
        choices
        + [f"~{part}" for part in custom_parts]
        + [
            f"{'++' * key.startswith(custom_prefixes)}{key}={value}"
            for key, value in pairs
            if not is_literal_key(key) and (key, value) not in groups
        ]
    )
    for key, value in {key.lstrip("+"): value for key, value in pairs if is_literal_key(key)}.items():
        _set_value(values, key, parse_literal_value(key, value))
    return values


def _parse_scene_sources(given: Mapping[str, str]) -> dict[str, str]:
    """Return the option of `conf/scenes` for each source, by its key: `scenes`, or `scenes.NAME` in a mix."""
    value = strip_quotes(given.get("scenes", "custom" if "scenes._target_" in given else "builtin"))
    if not (value.startswith("[") and value.endswith("]")):
        if "," in value:
            raise UserError(f"scenes={value} has several values; write [a,b] to mix, or add -m to sweep")
        return {"scenes": value}
    sources = {}
    for item in value[1:-1].split(","):  # OPTION, or NAME:OPTION
        name, _, option = (part.strip() for part in item.rpartition(":"))
        if not (name := name or option).isidentifier() or f"scenes.{name}" in sources:
            raise UserError(f"scenes={value}: each source needs a unique name, as in [scans:mesh,cad:mesh]")
        sources[f"scenes.{name}"] = option
    return sources


def _run_hydra(overrides: list[str]) -> dict[str, Any]:
    try:
        with hydra.initialize_config_dir(str(CONF_DIRECTORY), version_base="1.3"):
            values: Any = OmegaConf.to_container(hydra.compose("config", overrides), resolve=True)
    except (HydraException, OmegaConfBaseException) as error:
        if "Ambiguous value" in str(error) or "Sweep parameters" in str(error):
            [override, *_] = [item for item in overrides if len(expand_override(item)) > 1] or overrides
            raise UserError(
                f"{override} has several values; write [a,b] for a list, or add -m to sweep"
            ) from error
        cause = str(error).partition("\n")[0]
        raise UserError(f"cannot read the settings {' '.join(overrides)}: {cause}") from error
    return values


def _check_keys(keys: Sequence[str], defaults: Mapping[str, Any], sources: Mapping[str, str]) -> None:
    """Raise `UserError`, with a suggestion, for the first of `keys` that `defaults` lack."""
    valid_keys = {
        key.rsplit(".", depth)[0]
        for key, _ in iterate_leaves(defaults)
        for depth in range(key.count(".") + 1)
    }
    for key in keys:
        if key in valid_keys or key[0] in "+~":
            continue
        group, _, subkey = key.partition(".")
        if group == "scenes" and group not in sources:
            [similar] = difflib.get_close_matches(key, valid_keys, n=1, cutoff=0)
            raise UserError(f"{key} is not a setting; in a mix each source has its own, such as {similar}")
        if options := [
            f"{group}={name}"
            for name in list_options(group)
            if subkey in dict(iterate_leaves(read_conf_file(f"{group}/{name}")))
        ]:
            raise UserError(f"{key} needs {' or '.join(options)}; add that")
        if table := next((table for table in _TABLE_KEYS if key.startswith(f"{table}.")), None):
            raise UserError(f"{key} is not a setting; give a table as '{table}={{name:value,...}}'")
        suggestions = [valid_key for valid_key in sorted(valid_keys) if valid_key.endswith(f".{key}")]
        suggestions = suggestions or difflib.get_close_matches(key, valid_keys, n=1)
        hint = f"did you mean {suggestions[0]}?" if suggestions else "`viewsel run --show` lists them"
        raise UserError(f"{key} is not a setting; {hint}")


def _set_value(values: dict[str, Any], key: str, value: Any) -> None:
    *parents, name = key.split(".")
    functools.reduce(dict.__getitem__, parents, values)[name] = value
