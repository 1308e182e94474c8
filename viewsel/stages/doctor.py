"""The driver side of `doctor`: compare the nodes with each other and with the driver."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from viewsel.stages.doctor_worker import GIB, TRAINING_LIBRARIES, NodeInfo
from viewsel.storage import node_cache

_MIN_GIB_PER_CORE = 0.5
_MESA_BUILD_PATTERN = re.compile(r"(?<=llvmpipe \()LLVM [\d.]+")
_MAX_NAMED_NODES = 4  # per problem
_COLUMNS = ("Node", "Cores", "GPUs", "Memory", "Temp free", "Python", "viewsel", "Open3D", "torch", "OpenGL")


def list_node_problems(nodes: dict[str, NodeInfo], driver_versions: dict[str, str]) -> list[str]:
    """Return one line per problem, which names the nodes that have it."""
    nodes_by_problem = defaultdict(list)
    builds = {
        name: match[0] for name, node in nodes.items() if (match := _MESA_BUILD_PATTERN.search(node.opengl))
    }
    common_build = max(counts := Counter(builds.values()), key=counts.__getitem__, default="")
    for name, node in nodes.items():
        for problem in (*node.problems, *_check_requirements(node, driver_versions)):
            nodes_by_problem[problem].append(name)
        if (build := builds.get(name, common_build)) != common_build:
            nodes_by_problem[
                f"draws colour with Mesa on {build}, and others on {common_build}, which gives other pixels; "
                "install the same on every node"
            ].append(name)
    lines = []
    for problem, names in nodes_by_problem.items():
        more = [f"{len(names) - _MAX_NAMED_NODES} more"] * (len(names) > _MAX_NAMED_NODES)
        lines.append(f"{'each of ' * (len(names) > 1)}{', '.join(names[:_MAX_NAMED_NODES] + more)} {problem}")
    return lines


def format_node_table(nodes: dict[str, NodeInfo]) -> list[str]:
    rows: list[tuple[str, ...]] = [_COLUMNS]
    for name, node in sorted(nodes.items()):
        sizes = (
            str(node.cores),
            str(node.gpus),
            f"{node.memory_gib:,.1f} GiB",
            f"{node.temp_free_gib:,.0f} GiB",
        )
        rows.append((name, *sizes, node.versions["Python"], node.code, node.open3d, node.torch, node.opengl))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]


def _check_requirements(node: NodeInfo, driver_versions: dict[str, str]) -> Iterator[str]:
    for name, expected in driver_versions.items():
        actual = node.versions.get(name)
        if actual != expected and (actual or name not in TRAINING_LIBRARIES):
            installed = f"{name} {actual}" if actual else f"no {name}"
            yield f"has {installed}, and the driver {expected}; install the same on every node"
    if node.memory_gib < node.cores * _MIN_GIB_PER_CORE:
        yield (
            f"has under {_MIN_GIB_PER_CORE} GiB of memory for each core; "
            "start it with a lower --num-cpus, or set workers= lower"
        )
    if node.temp_free_gib < (required_gib := node_cache.MAX_BYTES // GIB):
        yield f"has under {required_gib} GiB free for temporary files; free some, or change TMPDIR"
