"""Tests of Ray's network traffic, two-node clusters and the Slurm script, in loopback-only namespaces."""

import contextlib
import csv
import json
import re
import secrets
import shutil
import signal

import numpy as np
import psutil
import pytest
from PIL import Image

import viewsel
from tests.commands import barrier_cli
from tests.commands.namespaces import ROOT, create_sandbox, get_command_process, wait_for_exit, wait_until
from tests.learning.backbones import TINY_BACKBONE, write_backbone_weights
from tests.segmentation.datasets import write_labelled_dataset
from tests.synthetic_scenes import SMALL_BUDGET_OVERRIDES

RUN_COMMAND = f"viewsel run scenes.count=4 views=5 {' '.join(SMALL_BUDGET_OVERRIDES)}"
IMPORT_RAY_SCRIPT = f"import ray, sys, viewsel.cli; sys.exit(viewsel.cli.main({RUN_COMMAND.split()[1:]}))"
SMALL_RUN_OVERRIDES = (
    "scenes.count=12",
    "views=52",
    "render.width=64",
    "report.scenes=2",
    "report.plans=1",
    *SMALL_BUDGET_OVERRIDES,
    "method.class_weights=rebalance",  # enables the search target stage
)
HEAD_IP, WORKER_IP = "127.0.0.2", "127.0.0.3"
ADDRESS_OVERRIDE = f"ray.address={HEAD_IP}:6379"
# Both nodes are on one machine: they share its ports and the cache of compiled kernels.
SINGLE_CORE_OPTIONS = (
    "--num-cpus",
    "1",
    "--object-store-memory",
    "100000000",
    "--dashboard-agent-listen-port",
    "0",
)
SHARED_JIT_CACHE_ENV = {
    "NUMBA_CACHE_DIR": "",
    "NUMBA_CACHE_LOCATOR_CLASSES": "tests.commands.jit_cache.CheckoutCacheLocator",
}
# By default, Ray takes 15 seconds to mark a node as dead.
FAST_HEALTH_CHECK_ENV = {"RAY_health_check_initial_delay_ms": "0", "RAY_health_check_period_ms": "300"}
# Each node unpacks a job's upload, and in a shared directory would delete the other node's copy.
PRIVATE_MOUNTS_SCRIPT = """
mount -t tmpfs none "$TMPDIR/ray/session_latest/runtime_resources"
mount -t tmpfs none unshared
mount --bind -o ro locked locked
exec "$@"
"""


@pytest.fixture
def sandbox(tmp_path):
    with create_sandbox(tmp_path) as sandbox:
        yield sandbox


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.parametrize(
    "command",
    [RUN_COMMAND, f'python -c "{IMPORT_RAY_SCRIPT}"'],
    ids=["command", "ray imported first"],
)
def test_private_ray_uses_only_loopback_and_does_not_write_to_home(sandbox, tmp_path, command):
    system_calls = "bind,connect,sendto,sendmsg,sendmmsg"
    sandbox.run_command("sh", "-c", f"strace -f -qq --seccomp-bpf -e trace={system_calls} -o trace {command}")
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', (tmp_path / "trace").read_text()))
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert not list((tmp_path / "home").iterdir())


@pytest.fixture(scope="module")
def assert_matches_single_node(tmp_path_factory, workers):
    """Return a function that asserts that a run has the views, pixels and metrics of a single-node run."""
    reference_directory = tmp_path_factory.mktemp("single_node")
    views = viewsel.run(viewsel.configure(*SMALL_RUN_OVERRIDES, f"out={reference_directory}").job, workers)

    def read_images(output_directory):
        return {
            file.relative_to(output_directory): np.asarray(Image.open(file))
            for file in output_directory.glob("dataset/*/*")
        }

    def read_metrics(output_directory):
        return json.loads((output_directory / "metrics.json").read_text()) | {"measured": None}

    def assert_matches(output_directory):
        assert read_metrics(output_directory) == read_metrics(reference_directory)
        assert viewsel.load_views(output_directory / "views.parquet").rows == views.rows
        actual, expected = read_images(output_directory), read_images(reference_directory)
        assert actual.keys() == expected.keys() and len(actual) == 3 * 52
        assert all(np.array_equal(actual[name], expected[name]) for name in expected)

    return assert_matches


class Cluster:
    """A head node with the job API, and a worker node with a private `unshared` and read-only `locked`."""

    def __init__(self, sandbox):
        self.sandbox, self.worker_node = sandbox, None
        self.token_variables = {"RAY_AUTH_TOKEN": secrets.token_hex(16)}
        self.unshared, self.locked = sandbox.directory / "unshared", sandbox.directory / "locked"
        self.unshared.mkdir()
        self.locked.mkdir()
        self._start_node("head", ROOT / "cluster/start-node.sh", HEAD_IP, "--jobs")

    def _start_node(self, name, *command):
        node = self.start_command(
            *command, *SINGLE_CORE_OPTIONS, TEST_NODE=name, **SHARED_JIT_CACHE_ENV, **FAST_HEALTH_CHECK_ENV
        )
        wait_until(lambda: "runtime started" in node.log_path.read_text(), node)
        return node

    def add_worker_node(self):
        if not self.worker_node:
            unshare_command = "unshare", "--mount", "sh", "-ec", PRIVATE_MOUNTS_SCRIPT, "sh"
            self.worker_node = self._start_node(
                "worker", *unshare_command, ROOT / "cluster/start-node.sh", WORKER_IP, HEAD_IP
            )

    def kill_worker_node(self):
        node, self.worker_node = get_command_process(self.worker_node), None
        for process in [node, *node.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()

    def start_command(self, *command, **variables):
        return self.sandbox.start_command(*command, **self.token_variables | variables)

    def run_command(self, *command, expected_status=0):
        return wait_for_exit(self.start_command(*command), expected_status)

    def submit_job(self, *command, expected_status=0):
        env_command = "env", "-C", ROOT, "RAY_API_SERVER_ADDRESS=http://127.0.0.1:8265"
        submit_command = "ray", "job", "submit", "--working-dir", ".", "--", "python"
        return self.run_command(*env_command, *submit_command, *command, expected_status=expected_status)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with create_sandbox(tmp_path_factory.mktemp("cluster")) as sandbox:
        yield Cluster(sandbox)


@pytest.fixture
def two_nodes(cluster):
    cluster.add_worker_node()
    return cluster


STAGE_TASK_NAMES = {
    "search_target": "find_room_classes",
    "search": "SearchTask",
    "render": "RenderTask",
    "evaluate": "profile_frames",
    "report": "sample_scene",
}


def test_adding_and_killing_nodes_in_each_stage_does_not_change_results(
    cluster, assert_matches_single_node, tmp_path
):
    assert not cluster.worker_node, "this test must be the first on the cluster"
    command = barrier_cli.create_command(tmp_path, *STAGE_TASK_NAMES.values())
    (tmp_path / STAGE_TASK_NAMES["search"] / "worker.pass").touch()
    run = cluster.start_command(
        *command, "run", *SMALL_RUN_OVERRIDES, ADDRESS_OVERRIDE, f"out={tmp_path / 'out'}"
    )
    for task in STAGE_TASK_NAMES.values():
        wait_until((tmp_path / task / "head.reached").exists, run)
        cluster.add_worker_node()
        wait_until((tmp_path / task / "worker.reached").exists, run)
        cluster.kill_worker_node()
        (tmp_path / task / "open").touch()
    wait_for_exit(run)
    assert_matches_single_node(tmp_path / "out")
    assert json.loads((tmp_path / "out/manifest.json").read_text())["workers"]["nodes"] == 2


def assert_sweep_results(output_directory, assert_matches_single_node):
    assert_matches_single_node(output_directory / "views=52")
    assert len(viewsel.load_views(output_directory / "views=3/views.parquet").rows) == 3
    with (output_directory / "metrics.csv").open(newline="") as file:
        assert [row["views"] for row in csv.DictReader(file)] == ["52", "3"]


SWEEP_ARGUMENTS = (
    "-m",
    *(override for override in SMALL_RUN_OVERRIDES if override != "views=52"),
    "views=52,3",
)


def test_submitted_sweep_runs_the_uploaded_code(two_nodes, assert_matches_single_node, tmp_path):
    two_nodes.submit_job("workflows/run.py", *SWEEP_ARGUMENTS, f"out={tmp_path / 'my runs (é)'}")
    assert_sweep_results(tmp_path / "my runs (é)", assert_matches_single_node)
    [upload] = two_nodes.sandbox.temp_directory.glob(
        "ray/session_latest/runtime_resources/working_dir_files/*/"
    )
    assert any(upload.glob("viewsel/selection/__pycache__/*.nbi"))
    uploaded_files = [
        file for file in upload.rglob("*") if file.is_file() and "__pycache__" not in file.parts
    ]
    assert sum(file.stat().st_size for file in uploaded_files) < 5e6


def test_learn_runs_as_a_submitted_job(two_nodes, tmp_path):
    frames = write_labelled_dataset(tmp_path / "frames")
    (frames / "label" / "10.png").unlink()
    two_nodes.submit_job(
        *(
            "workflows/run.py",
            "learn",
            "examples=folder",
            f"examples.path={frames}",
            f"out={tmp_path / 'model'}",
        ),
        *(f"learn.backbone={TINY_BACKBONE}", f"learn.weights={write_backbone_weights(tmp_path / 'weights')}"),
        *("learn.size=64", "learn.steps=5", "learn.first_views=2", "views=4", "scenes.count=2"),
        "scenes.fit=false",
    )
    assert json.loads((tmp_path / "model" / "metrics.json").read_text())["rendered_views"] == 6


def test_runtime_benchmark_runs_as_a_submitted_job(two_nodes, tmp_path):
    options = "--methods", "hum", "--workers", "2", "--sample", "1"
    output = two_nodes.submit_job(
        "-m", "benchmarks.runtime", "scenes.count=2", "views=2", f"out={tmp_path}", *options
    )
    assert "| the plain baseline |" in output and "| hum | 2 |" in output


def test_submitted_workflow_rejects_a_relative_output_directory(two_nodes):
    output = two_nodes.submit_job("workflows/dataset_sizes.py", "out=runs/a", expected_status=1)
    assert "out=runs/a would be in Ray's temporary upload" in output


def test_job_api_listens_on_loopback_and_requires_the_token(cluster):
    listening = cluster.run_command(
        "ss", "--listening", "--tcp", "--numeric", "--no-header", "sport", "=", ":8265"
    )
    assert [line.split()[3] for line in listening.splitlines()] == ["127.0.0.1:8265"]
    script = "import requests; print(requests.get('http://127.0.0.1:8265/api/jobs/').status_code)"
    assert cluster.run_command("python", "-c", script) == "401\n"


def test_unshared_output_directory_fails_before_the_run(two_nodes, tmp_path):
    output = two_nodes.run_command(
        "viewsel",
        "run",
        *SMALL_RUN_OVERRIDES,
        ADDRESS_OVERRIDE,
        f"out={two_nodes.unshared}",
        expected_status=1,
    )
    assert output.splitlines()[-1].startswith(
        f"viewsel: error: the node {WORKER_IP} does not share out={two_nodes.unshared} with"
    )
    assert [file.name for file in two_nodes.unshared.iterdir() if file.name != ".viewsel.lock"] == []


def test_doctor_reports_each_node(two_nodes, tmp_path):
    (two_nodes.unshared / "flat.obj").touch()
    paths = "scenes=mesh", f"scenes.path={two_nodes.unshared}", f"out={two_nodes.locked / 'runs/a'}"
    lines = two_nodes.run_command(
        "viewsel", "doctor", ADDRESS_OVERRIDE, *paths, expected_status=1
    ).splitlines()
    (two_nodes.unshared / "flat.obj").unlink()
    rows = [line.split() for line in lines if line.startswith("127.")]
    assert [row[:3] for row in rows] == [[HEAD_IP, "1", "0"], [WORKER_IP, "1", "0"]]
    assert all("llvmpipe" in row for row in rows)
    read_error, write_error = (line for line in lines if line.startswith("Problem: "))
    assert read_error.startswith(f"Problem: {WORKER_IP} cannot read scenes.path={two_nodes.unshared};")
    assert write_error.startswith(f"Problem: {WORKER_IP} cannot write to {paths[2]} (Read-only file system)")
    assert not list(two_nodes.locked.iterdir())


FAKE_SRUN = """
for option; do [[ $option == --nodelist=* ]] && export TEST_NODE=${option#*=}; done
while [[ $1 == --* ]]; do shift; done
[[ $TEST_NODE != "${BROKEN_NODE:-}" ]] || { echo "srun: error: $TEST_NODE is down"; exit 1; }
"""
FAKE_SCONTROL = """
if [[ $1 == show ]]; then tr , '\\n' <<<"$3"; else echo "$*" >>scontrol.calls; fi
"""


@pytest.fixture
def sbatch(sandbox, tmp_path):
    """Return a function that runs a copy of slurm.sh, like sbatch. `ray=False` replaces Ray by a stub."""
    (tmp_path / "bin").mkdir()
    script_copy = shutil.copy(ROOT / "cluster/slurm.sh", tmp_path / "slurm_script")

    def submit_job(*command, ray=True, **variables):
        node_script = (
            f'exec "$@" {" ".join(SINGLE_CORE_OPTIONS)}'
            if ray
            else "echo runtime started; exec sleep infinity"
        )
        for name, script in {"srun": FAKE_SRUN + node_script, "scontrol": FAKE_SCONTROL}.items():
            (tmp_path / "bin" / name).write_text(f"#!/usr/bin/env bash{script}")
            (tmp_path / "bin" / name).chmod(0o755)
        slurm_variables = {
            "SLURM_JOB_ID": "7",
            "SLURM_SUBMIT_DIR": str(ROOT),
            "SLURM_JOB_NODELIST": f"{HEAD_IP},{WORKER_IP}",
            "SLURMD_NODENAME": HEAD_IP,
            "PATH": f"{tmp_path / 'bin'}:{sandbox.variables['PATH']}",
        }
        return sandbox.start_command(
            script_copy, *command, **slurm_variables | SHARED_JIT_CACHE_ENV | variables
        )

    return submit_job


def test_slurm_job_is_requeued_before_its_time_limit_and_resumes(
    sbatch, assert_matches_single_node, workers, tmp_path
):
    settings = *SMALL_RUN_OVERRIDES, f"out={tmp_path / 'out'}"
    job = sbatch(*barrier_cli.create_command(tmp_path, STAGE_TASK_NAMES["search"]), "run", *settings)
    wait_until(lambda: len(list(tmp_path.glob("*/*.reached"))) == 2, job)
    processes = get_command_process(job).children(recursive=True)
    get_command_process(job).send_signal(signal.SIGUSR1)
    wait_for_exit(job, 143)
    assert (tmp_path / "scontrol.calls").read_text() == "requeue 7\n"
    assert not [
        process
        for process in processes
        if process.is_running()
        and process.status() != psutil.STATUS_ZOMBIE
        and process.name() in ("raylet", "gcs_server")
    ]
    shards = {file: file.stat().st_mtime_ns for file in tmp_path.glob("out/shards/*.arrow")}
    assert 0 < len(shards) < 12

    viewsel.run(viewsel.configure(*settings).job, workers)
    assert_matches_single_node(tmp_path / "out")
    assert all(file.stat().st_mtime_ns == mtime_ns for file, mtime_ns in shards.items())


@pytest.mark.parametrize(
    ("signal_number", "restart_count", "expected_status"),
    [(signal.SIGTERM, "0", 143), (signal.SIGUSR1, "10", 1)],
    ids=["cancelled", "requeued too often"],
)
def test_slurm_job_is_not_requeued_after_cancellation_or_too_many_restarts(
    sbatch, tmp_path, signal_number, restart_count, expected_status
):
    slow_exit_script = (
        "trap 'sleep 0.3; touch stopped; exit 143' TERM; touch started; while :; do sleep 0.05; done"
    )
    job = sbatch("sh", "-c", slow_exit_script, ray=False, SLURM_RESTART_COUNT=restart_count)
    wait_until((tmp_path / "started").exists, job)
    get_command_process(job).send_signal(signal_number)
    wait_for_exit(job, expected_status)
    assert (tmp_path / "stopped").exists() and not (tmp_path / "scontrol.calls").exists()


def test_slurm_job_exits_with_its_command_or_on_node_failure(sbatch, tmp_path):
    assert wait_for_exit(sbatch("printenv", "RAY_ADDRESS", ray=False)) == f"{HEAD_IP}:6379\n"
    wait_for_exit(sbatch("sh", "-c", "exit 3", ray=False), 3)
    output = wait_for_exit(sbatch("touch", "started", ray=False, BROKEN_NODE=WORKER_IP), 1)
    assert f"{WORKER_IP} is down" in output and f"Ray did not start on {WORKER_IP}" in output
    assert "/etc/hosts" in wait_for_exit(
        sbatch("touch", "started", ray=False, SLURMD_NODENAME="127.0.1.1"), 1
    )
    assert not (tmp_path / "started").exists() and not (tmp_path / "scontrol.calls").exists()
