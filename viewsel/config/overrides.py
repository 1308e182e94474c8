"""Parsing `key=value` overrides, including the values that bypass Hydra's grammar."""

import re
from collections.abc import Iterator
from dataclasses import is_dataclass
from typing import Any, get_type_hints

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from viewsel.errors import UserError
from viewsel.job import Job


def _find_path_keys(cls: type, prefix: str = "") -> Iterator[tuple[str, bool]]:
    """Yield the key of each path setting below `cls`, and whether it holds a list of paths."""
    for name, hint in get_type_hints(cls).items():
        if isinstance(hint, type) and is_dataclass(hint):
            yield from _find_path_keys(hint, f"{prefix}{name}.")
        elif re.search(r"pathlib[\w.]*Path", str(hint)):
            yield f"{prefix}{name}", "tuple[" in str(hint)


_PATH_KEYS = dict(_find_path_keys(Job))
# These are taken literally: Hydra's grammar rejects accents and brackets, and parses `3e50` as a number.
_TEXT_KEY_PATTERN = re.compile(
    "|".join(re.escape(key) for key, is_list in _PATH_KEYS.items() if not is_list)
    + r"|ray\.address|examples\.(path|credit|only|background|floor|splits|mapping)"
    r"|examples\.(annotations|unannotated|camera\.file)"
    r"|scenes(\.\w+)?\.(path|categories|models|labels|furniture|props)"
)
# These are taken literally too, unless they are written as a list or a table of strings.
_COLLECTION_KEYS = (
    "examples.classes",
    "examples.colours",
    *(key for key, is_list in _PATH_KEYS.items() if is_list),
)


def split_override(override: str) -> tuple[str, str]:
    key, separator, value = override.partition("=")
    if not (separator and re.fullmatch(r"\+{0,2}[\w.]*\w", key)):
        raise UserError(
            f"{override!r} is not key=value; put no spaces around =, and quote a value that has any"
        )
    return key, value


def is_literal_key(key: str) -> bool:
    """Return whether the value of `key` bypasses Hydra's grammar."""
    return bool(_TEXT_KEY_PATTERN.fullmatch(key.lstrip("+"))) or key in _COLLECTION_KEYS


def parse_literal_value(key: str, value: str) -> Any:
    """Return a string, None for `null`, or for a collection key a list or dictionary of strings."""
    if not (value := strip_quotes(value)):
        raise UserError(f"{key}= is empty; give it a value, or leave it out")
    if key not in _COLLECTION_KEYS or value[0] not in "[{":
        return None if value == "null" else value
    try:
        # YAML needs a space after a colon, and quotes around a hex colour.
        text = re.sub(r":\s*(#\w+)?", lambda match: f": {match[1]!r}" if match[1] else ": ", value)
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise UserError(
            f"cannot read {key}={value}; write [a,b] for a list, or {{a:x,b:y}} for a table"
        ) from error


def expand_override(override: str) -> list[str]:
    """Return one override for each of the comma-separated values of `override`."""
    key, value = split_override(override)
    if key == "scenes" or key in _COLLECTION_KEYS:
        values = re.findall(r"\{.*?\}|\[.*?\]|[^,]+", strip_quotes(value)) or [value]
    elif _TEXT_KEY_PATTERN.fullmatch(key):
        values = [value] if key == "out" or strip_quotes(value) != value else value.split(",")
    else:
        try:
            parsed = OverridesParser.create().parse_override(override)
            values = list(parsed.sweep_string_iterator()) if parsed.is_sweep_override() else [value]
        except HydraException as error:
            raise UserError(f"cannot read {override}: {str(error).splitlines()[0]}") from error
    return [f"{key}={item}" for item in values]


def strip_quotes(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value
