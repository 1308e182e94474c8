"""The decorator and field types that all settings classes share."""

from pathlib import Path
from typing import Annotated, Any, cast, dataclass_transform

import pydantic

from viewsel.storage.paths import parse_local_path, parse_path

AbsolutePath = Annotated[Path, pydantic.PlainValidator(lambda path: parse_local_path(path).resolve())]
"""A local path, resolved on construction because workers have another working directory than the user."""

StoredPath = Annotated[Path, pydantic.PlainValidator(lambda path: parse_path(path).resolve())]
"""An `AbsolutePath`, or a path in an S3 bucket."""

Fraction = Annotated[float, pydantic.Field(ge=0, le=1)]


def to_list(value: Any) -> Any:
    """Accept a single name for a list of names."""
    return [value] if isinstance(value, str) else value


def to_lower_case_list(value: Any) -> Any:
    """Accept a single name for a list of names, and names in any letter case."""
    names = to_list(value)
    return [str(name).lower() for name in names] if isinstance(names, list | tuple) else names


def to_range(value: Any) -> Any:
    """Accept a single number for a (low, high) range."""
    return (value, value) if isinstance(value, int | float) else value


def _check_order(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("give the lower end first")
    return bounds


Range = Annotated[tuple[float, float], pydantic.AfterValidator(_check_order)]


@dataclass_transform(frozen_default=True)
def settings[T](cls: type[T]) -> type[T]:
    """Make `cls` a frozen dataclass that validates its fields and rejects unknown ones."""
    config = pydantic.ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        # A default of 0 for a float becomes 0.0, as it does through `conf/`, so cache keys agree.
        validate_default=cls.__module__.startswith("viewsel."),
    )
    return cast(type[T], pydantic.dataclasses.dataclass(cls, frozen=True, config=config))
