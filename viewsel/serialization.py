"""Conversion between settings objects and the JSON values that stored files and cache keys hold.

A field that accepts several classes (a scene source, examples, a method or one of its parts) is tagged with
a stable type name. Module paths are never stored, so code can move, and a file cannot name code to run.
"""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from viewsel.errors import UserError, format_validation_error
from viewsel.storage.paths import is_bucket_path

TYPE_KEY = "_type_"
CUSTOM_PREFIX = "custom:"  # precedes the name of a class that is defined outside viewsel

_types_by_name: dict[str, type] = {}
_names_by_type: dict[type, str] = {}


def register_type[T: type](name: str) -> Callable[[T], T]:
    """Return a decorator that gives a settings class its stored type `name`, which must never change."""

    def register(cls: T) -> T:
        _types_by_name[name], _names_by_type[cls] = cls, name
        return cls

    return register


def get_type_name(cls: type) -> str | None:
    """Return the stored type name of `cls`, or None if the field that holds it determines its class."""
    if cls.__module__.startswith("viewsel."):
        return _names_by_type.get(cls)
    return f"{CUSTOM_PREFIX}{cls.__qualname__}"


def serialize_settings(value: Any) -> Any:
    """Return settings as JSON values."""
    if value is None or isinstance(value, bool | float | str):
        return value
    if isinstance(value, int):
        return int(value)
    if isinstance(value, Path) or is_bucket_path(value):
        return str(value)
    if isinstance(value, dict):
        return {str(key): serialize_settings(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [serialize_settings(item) for item in value]
    if not dataclasses.is_dataclass(value):
        raise UserError(
            f"{type(value).__name__} must be a dataclass, so that its settings can be stored; "
            "decorate it with @settings or @dataclass"
        )
    # A class lists the fields that it gained later, so that the stored form of earlier settings is unchanged.
    fields = {
        field.name: serialize_settings(item)
        for field in dataclasses.fields(value)
        if (item := getattr(value, field.name)) is not None
        or field.name not in getattr(value, "OMITTED_IF_NONE", ())
    }
    type_name = get_type_name(type(value))
    return {TYPE_KEY: type_name, **fields} if type_name else fields


def deserialize_settings(value: Any, key: str = "") -> Any:
    """Construct each tagged object in `value`, which is the setting `key`.

    Untagged dictionaries are left for the class that holds them to validate. Only registered classes are
    constructed, so their modules must have been imported.
    """
    if type(value) is not dict:
        return value
    fields = {name: deserialize_settings(item, f"{key}.{name}".lstrip(".")) for name, item in value.items()}
    if TYPE_KEY not in fields:
        return fields
    type_name = str(fields.pop(TYPE_KEY))
    if type_name.startswith(CUSTOM_PREFIX):
        raise UserError(
            f"the run was made with the custom class {type_name.removeprefix(CUSTOM_PREFIX)}, which viewsel "
            f"does not load from a file; repeat its {key} settings"
        )
    if type_name not in _types_by_name:
        raise UserError(f"the run has {key}={type_name}, which this viewsel lacks; repeat its {key} settings")
    return construct_settings(_types_by_name[type_name], fields, key)


def construct_settings[T](cls: Callable[..., T], fields: dict[str, Any], key: str = "") -> T:
    """Return `cls(**fields)`, reporting an invalid field as a `UserError` below the setting `key`."""
    try:
        return cls(**fields)
    except ValidationError as error:
        raise UserError(format_validation_error(error, key)) from error
