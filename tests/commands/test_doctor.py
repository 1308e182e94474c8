"""Tests of `viewsel doctor` and the preflight probe on one machine. test_cluster.py covers two nodes."""

import dataclasses
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import viewsel
from tests.commands.namespaces import ROOT
from viewsel.commands.context import get_worker_inputs
from viewsel.commands.doctor import doctor
from viewsel.runtime import preflight
from viewsel.stages.doctor import list_node_problems
from viewsel.stages.doctor_worker import NodeInfo

VERSIONS = {"Python": "3.11.7", "numba": "0.61.0", "torch": "2.9.0"}
HEALTHY_NODE = NodeInfo(
    VERSIONS, "0.1.0", 8, 0, 16, 50, "llvmpipe (LLVM 15.0.6, 256 bits)", "none", "none", []
)


def make_job(*overrides):
    return viewsel.configure(*overrides).job


def test_healthy_machine_has_no_problems_and_no_files_are_written(tmp_path, capsys, workers):
    [node] = doctor(make_job(f"out={tmp_path / 'runs/a'}"), workers).values()
    header, row, summary = capsys.readouterr().out.splitlines()
    assert row[header.index("OpenGL") :] == node.opengl and "llvmpipe" in node.opengl
    assert node.open3d[0].isdigit() and summary.startswith("No problems")
    assert not list(tmp_path.iterdir())


def test_every_problem_is_listed_before_the_error(tmp_path):
    (tmp_path / "file").touch()
    settings = f"'out={tmp_path}/file/a', 'scenes.furniture={tmp_path}/absent'"
    script = f"import viewsel.commands.doctor as d; d.doctor(__import__('viewsel').configure({settings}).job)"
    no_driver_environment = {"PYTHONPATH": str(ROOT), "__EGL_VENDOR_LIBRARY_DIRS": str(tmp_path)}
    process = subprocess.run(
        [sys.executable, "-c", script], env=no_driver_environment, capture_output=True, text=True
    )
    _, row, furniture_error, output_error, opengl_error = process.stdout.splitlines()
    assert row.endswith("FAILS") and "apt-get install libegl1" in opengl_error
    assert f"scenes.furniture={tmp_path}/absent is missing" in furniture_error
    assert f"cannot write to out={tmp_path}/file/a" in output_error
    assert process.returncode and "3 problems found" in process.stderr


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"versions": VERSIONS | {"numba": "0.62.0"}}, "b has numba 0.62.0, and the driver 0.61.0;"),
        ({"versions": VERSIONS | {"torch": "2.8.0"}}, "b has torch 2.8.0, and the driver 2.9.0;"),
        ({"versions": {"Python": "3.11.7"}}, "b has no numba, and the driver 0.61.0;"),  # torch is optional
        ({"opengl": "llvmpipe (LLVM 23.1.1, 256 bits)"}, "b draws colour with Mesa on LLVM 23.1.1, and"),
        ({"memory_gib": 3}, "b has under 0.5 GiB of memory for each core;"),
        ({"temp_free_gib": 1}, "b has under 2 GiB free"),
    ],
)
def test_node_with_a_problem_is_named(change, expected):
    [problem] = list_node_problems(
        {"a": HEALTHY_NODE, "b": dataclasses.replace(HEALTHY_NODE, **change)}, VERSIONS
    )
    assert problem.startswith(expected)


def test_gpu_and_software_renderers_may_be_mixed():
    assert not list_node_problems(
        {"a": HEALTHY_NODE, "b": dataclasses.replace(HEALTHY_NODE, opengl="NVIDIA L4")}, VERSIONS
    )


def test_nodes_with_the_same_problem_share_a_line():
    [problem] = list_node_problems(
        dict.fromkeys("abcdefg", dataclasses.replace(HEALTHY_NODE, temp_free_gib=0)), VERSIONS
    )
    assert problem.startswith("each of a, b, c, d, 3 more has under 2 GiB free")


def test_probe_detects_each_missing_input_except_a_saved_prior(tmp_path):
    for name in ("scans/flat.obj", "catalogues/a.sh3f", "names/labels.csv", "statistics/prior.npz"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    inputs = [
        f"scenes.mesh.path={tmp_path}/scans",
        f"scenes.mesh.labels={tmp_path}/names/labels.csv",
        f"scenes.builtin.furniture={tmp_path}/catalogues",
    ]
    prior = "examples=prior", f"examples.path={tmp_path}/statistics/prior.npz"
    job = make_job("scenes=[mesh,builtin]", *inputs, *prior)
    with preflight.create_probe(get_worker_inputs(job), tmp_path) as probe:
        assert probe() == []
        for file in tmp_path.glob("*/*"):
            file.unlink()  # the directories remain, like empty mount points
        assert sorted(problem.split(";")[0] for problem in probe()) == sorted(
            f"cannot read {override}" for override in inputs
        )
    assert not list(tmp_path.glob(".*"))


def test_probe_accepts_a_wheel_of_the_checkout_and_rejects_edited_code(tmp_path):
    shutil.copytree(ROOT / "viewsel", tmp_path / "viewsel", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "conf", tmp_path / "viewsel/conf")
    command = [sys.executable, "-c", "import pickle, sys; print(pickle.load(sys.stdin.buffer)())"]
    with preflight.create_probe({}, tmp_path) as probe:
        assert subprocess.check_output(command, input=pickle.dumps(probe), cwd=tmp_path) == b"[]\n"
        with (tmp_path / "viewsel/render/raster.py").open("a") as file:
            file.write("\n")
        assert b"other viewsel code" in subprocess.check_output(
            command, input=pickle.dumps(probe), cwd=tmp_path
        )


def test_local_workers_skip_the_access_check(tmp_path, workers):
    before = tmp_path.stat().st_mtime_ns
    with preflight.check_node_access({}, tmp_path, workers):
        assert workers.node_check is None
    assert tmp_path.stat().st_mtime_ns == before


@pytest.mark.parametrize(
    "load_opengl",
    [
        "viewsel.doctor(viewsel.Job())",
        "from viewsel.render.gl.context import get_renderer_name; get_renderer_name(False)",
    ],
)
def test_a_model_loads_after_opengl(load_opengl, tmp_path):
    model = Path(__file__).parents[1] / "fixtures/format_1/orienter"
    code = f"import viewsel; {load_opengl}; viewsel.load_orienter({str(model)!r}); import torch._dynamo"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)
