import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from PIL import Image

from tests.synthetic_scenes import SMALL_BUDGET_OVERRIDES
from viewsel.cli import main

ROOT = Path(__file__).parents[1]
VIEWSEL_COMMAND = [sys.executable, "-m", "viewsel"]


def run_command(*command, cwd, **variables):
    process = subprocess.run(
        command, cwd=cwd, capture_output=True, text=True, env=os.environ | variables, timeout=300
    )
    assert process.returncode == 0, process.stderr
    return process.stdout + process.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run view=3", "did you mean views?"),
        ("run width=3", "did you mean render.width?"),
        ("run views", "not key=value"),
        ("run views=0", "views=0: input should be greater than 0"),
        ("run views=many", "views=many"),
        ("run views=1,2", "add -m"),
        ("run workers=0", "workers=0"),
        ("run method=best", "choose from blenderproc, cat, cover, datamatch"),
        ("run scenes=suncg", "scenes.path is not set"),
        ("run scenes.path=here", "or scenes=suncg or"),
        ("run scenes=suncg scenes.path=nowhere", "does not exist"),
        ("run examples=folder examples.path=nowhere", "is not a directory"),
        ("run examples=prior examples.path=nothing.npz", "not a readable prior"),
        ("run render.layers=[depth,smell]", "render.layers=smell"),
        ("run render.layers=depth,label", "[a,b]"),
        ("run render.layers=[depth", "cannot read"),
        ("run render.width=100000", "8192"),
        ("run render.sensor=lidar", "render.sensor=lidar"),
        ("run method.class_weights={chiar:2}", "'chiar'"),
        ("run method.class_weights=even", "method.class_weights=even"),
        ("run method=datamatch method.selector.heaps={chiar:2}", "'chiar'"),
        ("run method.scorer._target_=no.Such", "cannot be imported"),
        ("run method.class_weights={chair:-1}", "chair=-1"),
        ("run scenes=suncg scenes.path=~nobody-at-all/x", "does not exist"),
        ("run scenes._target_=os.getcwd", "a reader needs the methods"),
        ("run out=", "out= is empty"),
        ("evaluate", "is not a directory"),
        ("run per_room=0", "per_room=0"),
        ("render", "run `viewsel select` first"),
    ],
)
@pytest.mark.slow
def test_invalid_arguments_give_one_error_line(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(arguments.split()) == 1
    lines = capsys.readouterr().err.splitlines()
    [error] = [line for line in lines if not line.startswith(("Examples from", "Rooms fitted"))]
    assert error.startswith("viewsel: error: ") and message in error


@pytest.mark.parametrize("command", ["run", "prior", "select", "render"])
def test_help_shows_settings_and_an_example(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    output = capsys.readouterr().out
    assert "out=DIR" in output and f"viewsel {command} " in output.partition("example:")[2]


def test_help_and_stages_do_not_import_heavy_packages(tmp_path):
    script = """
import sys, viewsel.cli
viewsel.cli.main([])
assert not {'numba', 'numpy'} & set(sys.modules)
import viewsel.methods.datamatch, viewsel.prior.fit, viewsel.scenes.suncg, viewsel.stages.search_worker
assert not {'ray', 'hydra', 'open3d', 'torch'} & set(sys.modules)
"""
    assert "COMMAND" in run_command(sys.executable, "-c", script, cwd=tmp_path)


@pytest.mark.slow
def test_missing_open3d_library_error_names_the_fix(tmp_path):
    (tmp_path / "open3d.py").write_text(
        "raise ImportError('libusb-1.0.so.0: cannot open shared object file')"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    process = subprocess.run(
        [*VIEWSEL_COMMAND, "run", "method=datamatch"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        env=environment,
    )
    assert process.returncode == 1 and "Traceback" not in process.stderr
    assert "apt-get install libusb-1.0-0" in process.stderr.splitlines()[-1]


@pytest.mark.slow
def test_render_uses_the_stored_settings_of_select(tmp_path):
    run_command(
        *VIEWSEL_COMMAND,
        "select",
        *SMALL_BUDGET_OVERRIDES,
        "scenes.count=2",
        "seed=4",
        "views=3",
        "render.layers=[label]",
        "workers=1",
        cwd=tmp_path,
    )
    run_command(*VIEWSEL_COMMAND, "render", "render.height=30", "workers=1", cwd=tmp_path)
    assert [Image.open(file).size for file in tmp_path.glob("out/dataset/*/*")] == [(40, 30)] * 3


@pytest.mark.slow
def test_sweep_jobs_share_shards(tmp_path):
    run_command(
        *VIEWSEL_COMMAND,
        "run",
        *SMALL_BUDGET_OVERRIDES,
        "seed=0,1",
        "-m",
        "scenes.count=2",
        "scenes.fit=false",
        "views=2,4",
        "render.layers=[label]",
        cwd=tmp_path,
        TMPDIR=str(tmp_path),
    )
    assert len(list(tmp_path.glob("out/shards/*.arrow"))) == 4
    for seed in (0, 1):
        counts = json.loads((tmp_path / f"out/seed={seed},views=4/manifest.json").read_text())["counts"]
        assert (counts["views"], counts["scenes_reused"]) == (4, 2)


@pytest.mark.slow
def test_dataset_sizes_workflow_writes_three_datasets(tmp_path):
    output = run_command(
        sys.executable,
        ROOT / "workflows/dataset_sizes.py",
        *SMALL_BUDGET_OVERRIDES,
        "scenes.count=2",
        "views=8",
        "workers=1",
        cwd=tmp_path,
    )
    assert output.count("2 reused from shards") == 2
    assert [
        len(list(tmp_path.glob(f"out/views={view_count}/dataset/label/*"))) for view_count in (2, 4, 8)
    ] == [2, 4, 8]


@pytest.mark.slow
def test_wheel_includes_configuration_and_data(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    script = """
import viewsel, viewsel.config.compose
job = viewsel.configure().job
print(viewsel.config.compose.CONF_DIRECTORY, job.examples.load_prior().frame_count)
print(job.scenes.load('builtin-000000').id)
"""
    assert f"{tmp_path}/site/viewsel/conf 795" in run_command(
        sys.executable, "-c", script, cwd=tmp_path / "site"
    )
