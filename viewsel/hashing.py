"""Content digests, which name cached results and seed random number generators."""

import functools
import hashlib
import json
import re
import sys
from pathlib import Path

import numpy as np

_PACKAGE_DIRECTORY = Path(__file__).parent
_DATA_SUFFIXES = (".yaml", ".vert", ".frag")
# Every worker scans imports at start-up, and parsing the modules would take ten times as long.
_IMPORT_PATTERN = re.compile(r"^ *from (viewsel[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def compute_digest(*parts: object) -> str:
    """Return 32 hex digits for a sequence of arrays, bytes and JSON values, the same in every process."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            data = f"{part.dtype.str}{part.shape}".encode() + part.tobytes()
        elif isinstance(part, bytes):
            data = part
        else:
            data = json.dumps(part, sort_keys=True).encode()
        state.update(len(data).to_bytes(8, "little"))
        state.update(data)
    return state.hexdigest()[:32]


def create_rng(seed: int, *keys: str) -> np.random.Generator:
    """Return the generator for `seed` and `keys` (scene id, room id, stage), on any worker at any time."""
    return np.random.default_rng(int(compute_digest(seed, *keys), 16))


@functools.cache
def compute_code_digest(*module_names: str) -> str:
    """Return a digest of viewsel modules or packages and all that they import, for use in a cache key."""
    return compute_digest(*(path.read_bytes() for path in list_source_files(*module_names)))


def list_source_files(*module_names: str) -> list[Path]:
    """Return the files of viewsel modules or packages, their transitive imports and the adjacent data files.

    Raises `ModuleNotFoundError` for a name that does not exist.
    """
    pending: list[Path] = []
    for name in module_names:
        path = _get_module_path(name)
        if not (files := list(path.rglob("*.py")) or list(path.parent.glob(f"{path.name}.py"))):
            raise ModuleNotFoundError(f"cannot compute a code digest: no module named {name!r}", name=name)
        pending += files
    modules: set[Path] = set()
    while pending:
        if (path := pending.pop()) not in modules:
            modules.add(path)
            pending += _list_imported_files(path)
    directories = {path.parent for path in modules}
    data_files = {
        path for parent in directories for path in parent.iterdir() if path.suffix in _DATA_SUFFIXES
    }
    return sorted(modules | data_files)


def compute_custom_code_digest(*instances: object) -> str:
    """Return a digest of the files outside viewsel that define the classes of `instances`."""
    modules = {base.__module__ for instance in instances for base in type(instance).__mro__}
    files = (
        getattr(sys.modules.get(name), "__file__", None)
        for name in sorted(modules)
        if not name.startswith("viewsel.")
    )
    return compute_digest(*(Path(file).read_bytes() for file in files if file and Path(file).is_file()))


def _get_module_path(module_name: str) -> Path:
    """Return the path of a package's directory, or of a module's file without its suffix."""
    return _PACKAGE_DIRECTORY.parent.joinpath(*module_name.split("."))


@functools.cache
def _list_imported_files(path: Path) -> list[Path]:
    """Return the viewsel modules that the file at `path` imports, at any indentation."""
    names = set()
    for module, members in _IMPORT_PATTERN.findall(path.read_text(encoding="utf-8")):
        is_package = _get_module_path(module).is_dir()
        names |= {f"{module}.{member}" for member in re.findall(r"\w+", members)} if is_package else {module}
    return [file for name in names if (file := _get_module_path(name).with_suffix(".py")).is_file()]
