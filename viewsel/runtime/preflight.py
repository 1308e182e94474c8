"""Checks that every node of a cluster shares the driver's input files, output directory and code."""

import contextlib
import os
import sys
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from viewsel.console import format_count
from viewsel.errors import UserError
from viewsel.hashing import compute_code_digest
from viewsel.runtime.workers import Workers
from viewsel.storage.atomic import PARTIAL_SUFFIX, write_atomically

_SHARED_STORAGE_HINT = "put it on storage that every node mounts at that path"


@dataclass(frozen=True)
class NodeProbe:
    """The driver's view of the files. Called on a node, it returns each difference as "problem; fix"."""

    sample_paths: dict[str, Path]  # by `key=value`: the input file, or an entry of the input directory
    out: str
    marker_file: Path  # just written by the driver, on the storage of `out`
    code_digest: str

    def __call__(self) -> list[str]:
        problems = [
            f"cannot read {setting}; {_SHARED_STORAGE_HINT}"
            for setting, path in self.sample_paths.items()
            if not os.access(path, os.R_OK)
        ]
        if not self.marker_file.exists():
            problems.append(f"does not share out={self.out} with the driver; {_SHARED_STORAGE_HINT}")
        else:
            try:
                _write_marker_file(self.marker_file.parent).unlink()
            except OSError as error:
                cause = error.strerror or error
                problems.append(f"cannot write to out={self.out} ({cause}); correct that, or change out=")
        if compute_package_digest() != self.code_digest:
            problems.append("has other viewsel code than the driver; install the same on every node")
        return problems


@contextlib.contextmanager
def check_node_access(inputs: Mapping[str, Path], out: Path, workers: Workers) -> Iterator[None]:
    """Raise unless every node can read `inputs` and write to `out`. Nodes that join later are checked too."""
    if workers.is_local:
        yield
        return
    with create_probe(inputs, out) as probe:
        problems_by_node = workers.run_on_each_node(probe)
        if failing_nodes := [node for node, problems in problems_by_node.items() if problems]:
            problem = problems_by_node[failing_nodes[0]][0]
            other_count = sum(problem in problems_by_node[node] for node in failing_nodes[1:])
            others = f", like {format_count(other_count, 'other')}," if other_count else ""
            raise UserError(f"the node {failing_nodes[0]}{others} {problem}")
        workers.node_check = probe
        try:
            yield
        finally:
            workers.node_check = None


@contextlib.contextmanager
def create_probe(inputs: Mapping[str, Path], out: Path) -> Iterator[NodeProbe]:
    """Yield a probe that is valid within the block. `inputs` are paths by `key=value`.

    An input that the driver cannot read is skipped, because its reader gives the better message.
    """
    sample_paths = {
        name: _find_sample_path(path) for name, path in inputs.items() if os.access(path, os.R_OK)
    }
    marker_file = _write_marker_near(out)
    try:
        yield NodeProbe(sample_paths, str(out), marker_file, compute_package_digest())
    finally:
        marker_file.unlink(missing_ok=True)


def compute_package_digest() -> str:
    """Return a digest of all of viewsel's code, which is the same for a checkout and its wheel."""
    return compute_code_digest("viewsel")


def get_node_resources() -> tuple[int, int, float]:
    """Return this node's cores, GPUs and bytes of memory. Ray's figures include a container's limits."""
    if (ray := sys.modules.get("ray")) and ray.is_initialized():
        node_id = ray.get_runtime_context().get_node_id()
        [resources] = (node["Resources"] for node in ray.nodes() if node["NodeID"] == node_id)
        return int(resources.get("CPU", 0)), int(resources.get("GPU", 0)), resources.get("memory", 0)
    gpu_count = len(list(Path("/dev").glob("nvidia[0-9]*")))
    return os.cpu_count() or 1, gpu_count, os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def _find_sample_path(path: Path) -> Path:
    """Return an entry of the directory `path`, because an unmounted share often leaves an empty directory."""
    if not path.is_dir():
        return path
    with os.scandir(path) as entries:
        visible = (entry.path for entry in entries if not entry.name.startswith("."))
        return Path(next((entry for entry in visible if os.access(entry, os.R_OK)), path))


def _write_marker_near(out: Path) -> Path:
    """Write a marker file in `out`, or in its nearest existing ancestor."""
    for directory in (out, *out.parents):
        try:
            return _write_marker_file(directory)
        except FileNotFoundError:
            continue
        except OSError as error:
            raise UserError(f"cannot write to out={out} ({error.strerror or error}); change out=") from error
    raise UserError(f"cannot write to out={out}, as no part of it exists; change out=")


def _write_marker_file(directory: Path) -> Path:
    """Write a file with a unique name, so that no node has cached its absence or holds a copy."""
    write_atomically(path := directory / f".probe-{uuid.uuid4().hex}{PARTIAL_SUFFIX}", b"")
    return path
