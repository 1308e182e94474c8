"""Loading the YAML, JSON and text files that describe a set of frames, and reporting faults in them."""

import contextlib
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from viewsel.errors import UserError
from viewsel.storage.paths import expand_home

_PARSE_ERRORS = (
    OSError, ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError,
    yaml.YAMLError,
)  # fmt: skip


class UniqueKeyLoader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        if duplicates := [key for key, count in Counter(keys).items() if count > 1]:
            raise ValueError(f"the key {duplicates[0]} is given twice")
        return super().construct_mapping(node, deep)


@contextlib.contextmanager
def report_parse_errors(location: Path | str, expected: str) -> Iterator[None]:
    """Turn the errors of parsing the file at `location` into a `UserError` that names its `expected` kind."""
    try:
        yield
    except UserError:
        raise
    except UnicodeDecodeError as error:
        raise UserError(f"{location} is not UTF-8 text; save it as UTF-8") from error
    except _PARSE_ERRORS as error:
        cause = f"the key {error} is missing" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise UserError(f"{location} is not {expected}: {cause[:300]}") from error


def read_json(file: Path) -> Any:
    with report_parse_errors(file, "valid JSON"):
        return json.loads(file.read_bytes())


def read_lines(file: Path) -> list[str]:
    """Return the lines of `file` without surrounding whitespace."""
    with report_parse_errors(file, "readable"):
        return [line.strip() for line in file.read_text(encoding="utf-8-sig").splitlines()]


def find_input_file(directory: Path, name: str) -> Path | None:
    """Return the file or directory `name`, searching `directory` and then the working directory."""
    name = name.replace("\\", "/")
    local_path = expand_home(name)
    paths = [local_path] if local_path.is_absolute() else [directory / name, local_path.absolute()]
    return next((path for path in paths if path.exists()), None)
