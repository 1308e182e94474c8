"""Parsing of users' paths. A path in a bucket behaves like a `Path`, so stages treat both alike."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, cast

from viewsel.errors import UserError

MAX_CONCURRENT_REQUESTS = 32
_URL_PATTERN = re.compile(r"(\w[\w+]+)://", re.ASCII)


def is_bucket_path(path: Any) -> bool:
    return getattr(path, "protocol", "") == "s3"


def expand_home(path: str | os.PathLike[str]) -> Path:
    """Expand `~` as a shell does: `~name` is unchanged if there is no such user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def parse_local_path(path: Any) -> Path:
    if _URL_PATTERN.match(str(path)):
        raise UserError("expected a file or directory that the machines mount, and not a URL")
    if not isinstance(path, str | os.PathLike):
        raise UserError("input is not a valid path")
    return expand_home(path)


def parse_path(path: Any) -> Path:
    """Parse a local path, or `s3://BUCKET/KEY`."""
    if not (url := _URL_PATTERN.match(text := str(path))):
        return parse_local_path(path)
    if url[1] != "s3" or not re.fullmatch(r"s3://[\w.-]+(/[^*?\[\]]*)?", text):
        raise UserError("the only URLs that viewsel takes are s3://BUCKET/PREFIX, without * ? [ or ]")
    try:
        from viewsel.storage.bucket import create_bucket_path
    except ImportError as error:
        raise UserError("s3:// needs the s3 extra; in viewsel's checkout run pip install '.[s3]'") from error
    return cast(Path, create_bucket_path(re.sub(r"(?<!:)/+", "/", text).rstrip("/")))


def resolve_run_file(path: str | Path, file_name: str) -> Path:
    """Return the file that `path` names, or `file_name` in it if it is a directory."""
    path = parse_path(path)
    return path / file_name if path.is_dir() else path


def require_local_output(out: Path, command: str) -> None:
    if is_bucket_path(out):
        raise UserError(
            f"`viewsel {command}` needs out= to be a local directory; copy runs with `aws s3 sync`"
        )


def map_files[T](function: Callable[[Path], T], paths: Iterable[Path]) -> Iterator[T]:
    """Apply `function` to `paths` in order, concurrently for a bucket because of its latency."""
    if not ((paths := list(paths)) and is_bucket_path(paths[0])):
        return map(function, paths)
    with ThreadPoolExecutor(MAX_CONCURRENT_REQUESTS) as executor:
        return iter(list(executor.map(function, paths)))
