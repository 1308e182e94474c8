"""Formatting settings as the `key=value` arguments that a user would type in a shell."""

import dataclasses
import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from viewsel.scenes.mixed import MixedSource
from viewsel.scenes.room_fit import FITTED_FIELD
from viewsel.serialization import CUSTOM_PREFIX, get_type_name, serialize_settings

_OPTION_NAMES = {"scenes": "builtin", "examples": "nyuv2"}  # the default of each group
_JSON_KEYS = ("examples.classes", "examples.colours")  # these bypass Hydra's grammar


def format_overrides(settings: dict[str, Any]) -> str:
    """Return the shell-quoted arguments that give `settings`, by key. Fields with defaults are omitted."""
    return shlex.join(override for key, value in settings.items() for override in _list_overrides(key, value))


def _list_overrides(key: str, value: Any) -> Iterator[str]:
    if isinstance(value, MixedSource):
        yield f"{key}=[{','.join(f'{name}:{_get_option_name(source)}' for name, source in value.items())}]"
        for name, source in value.items():
            yield from _list_field_overrides(f"{key}.{name}", source)
    elif dataclasses.is_dataclass(value):
        if key in _OPTION_NAMES and _get_option_name(value) != _OPTION_NAMES[key]:
            yield f"{key}={_get_option_name(value)}"
        yield from _list_field_overrides(key, value)
    elif isinstance(value, dict) and key not in _JSON_KEYS:
        for name, item in value.items():
            if item is not None:
                yield from _list_overrides(f"{key}.{name}", item)
    elif isinstance(value, Path):
        yield f"{key}={value.relative_to(Path.cwd()) if value.is_relative_to(Path.cwd()) else value}"
    else:
        value = serialize_settings(value)
        text = (
            value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        )
        yield f"{key}={text}"


def _list_field_overrides(key: str, value: Any, defaults: Any = None) -> Iterator[str]:
    """`defaults` is the default of the field that holds `value`, which may differ from that of its class."""
    if _get_option_name(value) == "custom":
        yield f"{key}._target_={type(value).__module__}.{type(value).__qualname__}"
    for field in dataclasses.fields(value):
        default = field.default_factory() if callable(field.default_factory) else field.default
        item, default = getattr(value, field.name), getattr(defaults, field.name, default)
        if item == default or field.name == FITTED_FIELD:  # a result, not a setting
            continue
        if dataclasses.is_dataclass(item):
            yield from _list_field_overrides(f"{key}.{field.name}", item, default)
        else:
            yield from _list_overrides(f"{key}.{field.name}", item)


def _get_option_name(value: Any) -> str:
    name = get_type_name(type(value)) or ""
    return "custom" if name.startswith(CUSTOM_PREFIX) else name
