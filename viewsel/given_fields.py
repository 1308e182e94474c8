"""Records which fields of a settings object the user gave, as opposed to those left at their defaults.

A command takes the other fields from the run in `out`. The record is kept outside the objects, so it does not
affect their equality, `vars` or serialisation. An object without a record counts as given in full.
"""

import dataclasses
import functools
import weakref
from collections.abc import Iterable
from typing import Any

from viewsel.serialization import TYPE_KEY, get_type_name

_given_fields: dict[int, frozenset[str]] = {}  # by object id


class _OmittedInteger(int):
    """The value of an omitted field, which can be told from an equal given value after a copy."""


def track_given_fields[T: type](cls: T) -> T:
    """Make the settings class `cls` record the arguments of its constructor.

    For a class with a type name, `TYPE_KEY` is recorded too, because calling it chooses that type.
    The integer fields that the class lists in `INHERITED_INTEGERS` stay omitted in a copy.
    """
    tracked: Any = cls
    initialise, field_names = tracked.__init__, [field.name for field in dataclasses.fields(tracked)]

    @functools.wraps(initialise)
    def initialise_and_record(self: Any, *args: Any, **kwargs: Any) -> None:
        initialise(self, *args, **kwargs)
        type_keys = [TYPE_KEY] if get_type_name(type(self)) else []
        arguments = dict(zip(field_names, args, strict=False)) | kwargs
        if any(isinstance(value, _OmittedInteger) for value in kwargs.values()):  # `dataclasses.replace`
            arguments = {name: value for name, value in arguments.items() if value is not None}
        names = [name for name, value in arguments.items() if not isinstance(value, _OmittedInteger)]
        set_given_fields(self, [*names, *type_keys])

    tracked.__init__ = initialise_and_record
    return cls


def set_given_fields[T](value: T, names: Iterable[str]) -> T:
    """Record that only the fields `names` of `value`, which may be dotted, were given. Return `value`."""
    if id(value) not in _given_fields:
        weakref.finalize(value, _given_fields.pop, id(value))
    given_names = _given_fields[id(value)] = frozenset(names)
    for name in set(getattr(value, "INHERITED_INTEGERS", ())) - given_names:
        object.__setattr__(value, name, _OmittedInteger(getattr(value, name)))
    return value


def get_given_fields(value: object) -> frozenset[str] | None:
    """Return the names of the given fields of `value`, or None if it has no record."""
    return _given_fields.get(id(value))


def get_given_settings(value: object) -> dict[str, Any]:
    """Return the given settings below the dataclass `value`, by dotted key.

    An object that was given in full, or whose type was chosen, is one entry.
    """
    given = {}
    names = get_given_fields(value)
    for name in vars(value) if names is None else names:
        item = functools.reduce(_get_child, name.split("."), value)
        item_names = get_given_fields(item)
        if isinstance(item, _OmittedInteger):
            continue
        if item_names is None or TYPE_KEY in item_names:
            given[name] = item
        else:
            given |= {f"{name}.{key}": child for key, child in get_given_settings(item).items()}
    return given


def _get_child(parent: object, name: str) -> Any:
    return parent[name] if isinstance(parent, dict) else getattr(parent, name)


def is_given(value: object, name: str) -> bool:
    """Return whether the field `name` of the dataclass `value`, or any setting below it, was given."""
    return any(key.partition(".")[0] == name for key in get_given_settings(value))
