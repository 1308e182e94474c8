"""Errors that a user can correct, and the names of settings in their messages."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from contextvars import ContextVar

from pydantic import ValidationError

_setting_prefixes: ContextVar[Mapping[str, str]] = ContextVar("setting_prefixes")


class UserError(ValueError):
    """Invalid input or settings. The message is one line that names the cause and the fix."""


def format_setting(key: str) -> str:
    """Return the name under which the user gives the setting `key`, for an error message.

    A reader's settings have other names where it is nested: in a mix, `scenes.path` is `scenes.NAME.path`.
    """
    for prefix, replacement in _setting_prefixes.get({}).items():
        if key.startswith(prefix):
            return replacement + key.removeprefix(prefix)
    return key


def use_setting_prefixes(prefixes: Mapping[str, str]) -> AbstractContextManager[object]:
    """Within the block, make `format_setting` replace the first matching key of `prefixes` by its value."""
    return _setting_prefixes.set(prefixes)


def format_validation_error(error: ValidationError, prefix: str = "") -> str:
    """Describe the first invalid field under its dotted key, as in `views=0: input should be ...`."""
    details = error.errors()
    # Each member of a union reports an error. The one with the longest location is what the user meant.
    detail = max(
        (entry for entry in details if entry["loc"][:1] == details[0]["loc"][:1]),
        key=lambda entry: len(entry["loc"]),
    )
    # Below a field, pydantic's location also names list indices and union members.
    fields = [part for part in detail["loc"] if isinstance(part, str) and part.isidentifier()]
    key = ".".join(part for part in (prefix, *fields) if part and part not in ("int", "float", "str"))
    if detail["type"] == "missing":
        return f"{key} is missing"
    if detail["type"] == "unexpected_keyword_argument":
        return f"{key} is not a known key"
    message = detail["msg"].removeprefix("Value error, ")
    message = message[0].lower() + message[1:]
    return f"{key}={detail['input']}: {message}" if detail["loc"] else f"{key}: {message}".removeprefix(": ")
