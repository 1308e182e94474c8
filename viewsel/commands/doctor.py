"""`viewsel doctor`."""

import contextlib
import functools
import os
import sys

from viewsel.commands.context import get_worker_inputs, list_input_paths, restore_job
from viewsel.console import format_count, print_message
from viewsel.errors import UserError
from viewsel.job import Job
from viewsel.runtime.preflight import create_probe
from viewsel.runtime.workers import Workers
from viewsel.stages.doctor import format_node_table, list_node_problems
from viewsel.stages.doctor_worker import NodeInfo, examine_node, get_library_versions


def doctor(job: Job, workers: Workers | None = None) -> dict[str, NodeInfo]:
    """Print a row for each node, then each problem with its fix. Raises `UserError` if there is a problem."""
    job = restore_job(job, "doctor", needs_scenes=False)
    problems = [
        f"{key}={path} is missing or unreadable; correct it"
        for key, path in list_input_paths(job)
        if not os.access(path, os.R_OK)
    ]
    with contextlib.ExitStack() as stack:
        workers = workers or stack.enter_context(Workers())
        probe = None
        try:
            probe = stack.enter_context(create_probe(get_worker_inputs(job), job.out))
        except UserError as error:
            problems.append(str(error))
        nodes = workers.run_on_each_node(functools.partial(examine_node, probe, job.render.gpu))
    if not nodes:
        problems.append("no node has a core; wait for one to join, or start one")
    elif job.render.gpu and not any(node.gpus for node in nodes.values()):
        problems.append("render.gpu=true, but no node has a GPU; add one, or set render.gpu=false")
    problems += list_node_problems(nodes, get_library_versions())
    print_message(
        *format_node_table(nodes), *(f"Problem: {problem}" for problem in problems), file=sys.stdout
    )
    if problems:
        raise UserError(f"{format_count(len(problems), 'problem')} found; each is listed above with its fix")
    cores = format_count(sum(node.cores for node in nodes.values()), "core")
    print_message(f"No problems: {cores} on {format_count(len(nodes), 'node')}.", file=sys.stdout)
    return nodes
