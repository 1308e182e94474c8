"""The worker side of `doctor`: examine the node that it runs on."""

import contextlib
import importlib.metadata
import importlib.util
import platform
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass

from viewsel.errors import UserError
from viewsel.runtime.preflight import NodeProbe, compute_package_digest, get_node_resources
from viewsel.version import __version__

GIB = 2**30
TRAINING_LIBRARIES = ("torch", "timm")
# The libraries whose version can change a view, a pixel or the data that passes between nodes.
_LIBRARIES = (
    "ray", "numba", "numpy", "scipy", "pyarrow", "shapely", "trimesh", "pillow", "moderngl", "pydantic",
)  # fmt: skip


@dataclass(frozen=True)
class NodeInfo:
    versions: dict[str, str]  # of Python and of the installed libraries
    code: str  # viewsel's version and code digest
    cores: int
    gpus: int
    memory_gib: float
    temp_free_gib: float
    opengl: str
    open3d: str
    torch: str
    problems: list[str]  # each is printed after the node's name, and ends with its fix


def examine_node(probe: NodeProbe | None, use_gpu: bool) -> NodeInfo:
    """Examine this node. With `use_gpu`, OpenGL is tested on its GPU, if it has one."""
    problems = probe() if probe else []

    def run_check(name: str, check: Callable[[], str]) -> str:
        try:
            return check()
        except UserError as error:
            problems.append(f"fails on {name}: {error}")
        except (ImportError, OSError) as error:
            problems.append(f"fails on {name}: {error}; install it again")
        return "FAILS"

    versions, (core_count, gpu_count, memory_bytes) = get_library_versions(), get_node_resources()
    return NodeInfo(
        versions=versions,
        code=f"{__version__} {compute_package_digest()[:7]}",
        cores=core_count,
        gpus=gpu_count,
        memory_gib=memory_bytes / GIB,
        temp_free_gib=shutil.disk_usage(tempfile.gettempdir()).free / GIB,
        opengl=run_check("colour", lambda: _check_opengl(use_gpu and gpu_count > 0)),
        open3d=run_check("the paper's method", _check_open3d),
        torch=run_check("torch", lambda: _check_torch(gpu_count)) if "torch" in versions else "none",
        problems=problems,
    )


def get_library_versions() -> dict[str, str]:
    versions = {"Python": platform.python_version()}
    for name in _LIBRARIES + TRAINING_LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name).partition("+")[0]  # CPU and CUDA builds can mix
    return versions


def _check_opengl(use_gpu: bool) -> str:
    from viewsel.render.gl.context import check_opengl_in_subprocess

    return check_opengl_in_subprocess(use_gpu)


def _check_open3d() -> str:
    from viewsel.render.rays import import_open3d

    return import_open3d().__version__ if importlib.util.find_spec("open3d") else "none"


def _check_torch(gpu_count: int) -> str:
    torch = importlib.import_module("torch")
    if gpu_count and not torch.cuda.is_available():
        raise UserError("it cannot use the GPU; install a build of torch for the driver's CUDA version")
    return str(torch.__version__)
