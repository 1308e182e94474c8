"""Fault injection in real processes. Each run must end with the views and pixels of a fault-free run."""

import dataclasses
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import pytest

import viewsel
from tests.synthetic_scenes import SMALL_BUDGET_OVERRIDES, write_example_frames
from viewsel.runs.run_directory import read_manifest
from viewsel.runtime.workers import TaskFailure
from viewsel.scenes.builtin.source import Builtin
from viewsel.settings import settings

OVERRIDES = (
    *SMALL_BUDGET_OVERRIDES,
    "scenes.count=6",
    "views=12",
    "render.width=64",
    "render.layers=[depth,label]",
    "method.class_weights=rebalance",
)
STAGES = "prior", "search_target", "search", "render", "evaluate", "report"
# Runs the CLI. For each file STAGE.set in $MARKER_DIRECTORY, the worker with that stage's first item
# renames the file to STAGE and then crashes or hangs.
FAULT_INJECTION_SCRIPT = """
import functools, os, pathlib, signal, time
from viewsel.runtime import workers

TASK_NAMES = {
    "prior": "count_labelled_pixels", "search_target": "find_room_classes", "search": "SearchTask",
    "render": "RenderTask", "evaluate": "profile_frames", "report": "sample_scene",
}
original_map = workers.Workers.map


def inject_fault(task, marker_directory, fault, item):
    name = repr(getattr(task, "func", type(task))) + getattr(task, "func", task).__module__
    for stage, task_name in TASK_NAMES.items():
        marker_file = pathlib.Path(marker_directory, stage)
        if task_name in name and marker_file.with_suffix(".set").exists():
            try:
                marker_file.with_suffix(".set").rename(marker_file)
            except FileNotFoundError:
                break
            os.kill(os.getpid(), signal.SIGKILL) if fault == "crash" else time.sleep(600)
    return task(item)


def map_with_faults(self, task, items, **kwargs):
    task = functools.partial(inject_fault, task, os.environ["MARKER_DIRECTORY"], os.environ["FAULT"])
    return original_map(self, task, items, **kwargs)


workers.Workers.map = workers.Workers.map_adaptive = map_with_faults
import sys, viewsel.cli
sys.exit(viewsel.cli.main())
"""


def read_results(output_directory):
    files = {
        str(file.relative_to(output_directory)): file.read_bytes()
        for file in output_directory.glob("dataset/**/*.*")
    }
    return files | {"views": pq.read_table(output_directory / "views.parquet").to_pylist()}


@pytest.fixture(scope="module")
def overrides(tmp_path_factory):
    frames = write_example_frames(tmp_path_factory.mktemp("frames"))
    return (*OVERRIDES, "examples=folder", f"examples.path={frames}")


@pytest.fixture(scope="module")
def expected_results(overrides, tmp_path_factory, workers):
    output_directory = tmp_path_factory.mktemp("expected")
    viewsel.run(viewsel.configure(*overrides, f"out={output_directory}").job, workers)
    return read_results(output_directory)


@pytest.fixture
def resume_run(overrides, tmp_path, workers):
    def run_job():
        viewsel.run(viewsel.configure(*overrides, f"out={tmp_path}/out").job, workers)
        return read_results(tmp_path / "out")

    return run_job


@pytest.fixture
def start_driver(overrides, tmp_path):
    """Return a function that starts `viewsel run` in a new session, with `fault` injected in `stages`."""
    drivers = []

    def start_process(fault, *stages):
        for stage in stages:
            (tmp_path / f"{stage}.set").touch()
        command = [
            sys.executable,
            "-c",
            FAULT_INJECTION_SCRIPT,
            "run",
            *overrides,
            "workers=1",
            f"out={tmp_path}/out",
        ]
        variables = os.environ | {"MARKER_DIRECTORY": str(tmp_path), "FAULT": fault}
        with (tmp_path / "log").open("w") as log:
            drivers.append(psutil.Popen(command, env=variables, stderr=log, start_new_session=True))
        return drivers[-1]

    yield start_process
    for driver in drivers:
        if driver.is_running():
            driver.kill()


def wait_for_fault(driver, marker_file):
    """Wait until `marker_file` exists, and return all descendant processes of `driver`."""
    while not marker_file.exists():
        assert driver.poll() is None, marker_file.with_name("log").read_text()
        time.sleep(0.02)
    return driver.children(recursive=True)


def find_surviving_processes(processes):
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        if not (alive := [process for process in processes if is_alive(process)]):
            break
        time.sleep(0.1)
    return [process.cmdline()[:3] for process in alive]


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_killing_a_worker_in_each_stage_does_not_change_results(start_driver, expected_results, tmp_path):
    assert start_driver("crash", *STAGES).wait() == 0, (tmp_path / "log").read_text()
    assert all((tmp_path / stage).exists() for stage in STAGES)
    assert read_results(tmp_path / "out") == expected_results


def test_driver_killed_in_each_stage_leaves_no_processes_and_resumes(
    start_driver, resume_run, expected_results, tmp_path
):
    for stage in STAGES:
        driver = start_driver("hang", stage)
        processes = wait_for_fault(driver, tmp_path / stage)
        driver.kill()
        driver.wait()
        assert not find_surviving_processes(processes)
        assert (tmp_path / "out/dataset/dataset.yaml").exists() == (stage in ("evaluate", "report"))
    assert resume_run() == expected_results


@pytest.mark.parametrize(
    ("send_signal", "expected_status"),
    [(lambda pid: os.killpg(pid, signal.SIGINT), 130), (lambda pid: os.kill(pid, signal.SIGTERM), 143)],
    ids=["ctrl-c", "sigterm"],
)
def test_signal_stops_the_run_without_a_traceback_and_releases_the_lock(
    start_driver, resume_run, expected_results, tmp_path, send_signal, expected_status
):
    driver = start_driver("hang", "render")
    processes = wait_for_fault(driver, tmp_path / "render")
    with pytest.raises(viewsel.UserError, match="another run is using"):
        resume_run()
    send_signal(driver.pid)
    assert driver.wait() == expected_status and not find_surviving_processes(processes)
    log = (tmp_path / "log").read_text()
    assert "Traceback" not in log and log.endswith("run the same command again to resume\n")
    assert resume_run() == expected_results


def test_losing_the_only_node_fails_without_hanging(start_driver, resume_run, expected_results, tmp_path):
    driver = start_driver("hang", "search")
    processes = wait_for_fault(driver, tmp_path / "search")
    [raylet] = [process for process in processes if is_alive(process) and process.name() == "raylet"]
    raylet.kill()
    assert driver.wait(120) == 1 and not find_surviving_processes(processes)
    assert "run the same command again" in (tmp_path / "log").read_text().splitlines()[-1]
    assert resume_run() == expected_results


@settings
class FaultyBuiltin(Builtin):
    """While the file `flag` exists, loading one scene crashes (if it contains "crash") or hangs."""

    flag: str = ""

    def load(self, scene_id):
        if scene_id.endswith("2") and Path(self.flag).exists():
            os.abort() if Path(self.flag).read_text() == "crash" else time.sleep(600)
        return super().load(scene_id)


@pytest.mark.parametrize(("fault", "reason"), [("crash", "died twice"), ("hang", "ray.timeout_s=4")])
def test_crashing_or_hanging_scene_is_reported_and_retried_by_the_next_run(
    overrides, expected_results, tmp_path, workers, monkeypatch, fault, reason
):
    (flag := tmp_path / "flag").write_text(fault)
    job = viewsel.configure(*overrides, f"out={tmp_path}/out").job
    job = dataclasses.replace(job, scenes=FaultyBuiltin(count=6, flag=str(flag)))
    with monkeypatch.context() as patch:
        patch.setattr(workers, "timeout_s", 4 if fault == "hang" else 900)
        viewsel.select(
            dataclasses.replace(job, method=dataclasses.replace(job.method, class_weights="uniform")), workers
        )
    [skipped] = read_manifest(job.out)["skipped_scenes"]
    assert skipped["scene_id"] == "builtin-000002" and reason in skipped["reason"]
    flag.unlink()
    viewsel.run(job, workers)
    assert read_results(job.out) == expected_results


def test_only_the_crashing_item_of_a_batch_fails(workers):
    results = dict(workers.map(lambda item: os._exit(1) if item == 300 else item, range(500)))
    assert isinstance(results.pop(300), TaskFailure) and results == {
        index: index for index in range(500) if index != 300
    }


def test_full_disk_is_reported_and_the_run_resumes(overrides, resume_run, expected_results, tmp_path):
    unshare_command = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare_command, "true"]).returncode:
        pytest.skip("needs mount namespaces")
    run_command = f"{sys.executable} -m viewsel run {' '.join(overrides)} workers=1 out=disk/out"
    script = f"""
        mkdir disk && mount -t tmpfs -o size=120k none disk
        if {run_command} 2>full.log; then exit 1; fi
        ls -A disk/out/dataset/* >files
        cp -a disk/out out
    """
    subprocess.run([*unshare_command, "bash", "-ec", script], cwd=tmp_path, check=True, capture_output=True)
    last_line = (tmp_path / "full.log").read_text().splitlines()[-1]
    assert (
        "No space left" in last_line
        and "disk/out/dataset" in last_line
        and "run the same command again" in last_line
    )
    assert "partial" not in (tmp_path / "files").read_text() + last_line
    assert resume_run() == expected_results
