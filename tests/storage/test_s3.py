"""Tests of runs in a bucket of a moto S3 server on loopback."""

import dataclasses
import os
import socket
import subprocess
import sys
import time

import pytest

import viewsel
from tests.synthetic_scenes import SMALL_BUDGET_OVERRIDES
from viewsel.cli import main
from viewsel.storage import bucket
from viewsel.storage.lock import lock_output_directory
from viewsel.storage.paths import parse_path

OVERRIDES = (*SMALL_BUDGET_OVERRIDES, "scenes.count=3", "views=6", "render.width=64")


@pytest.fixture(scope="module")
def s3_server():
    with socket.create_server(("127.0.0.1", 0)) as free_socket:
        port = free_socket.getsockname()[1]
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with (
        subprocess.Popen(command, stderr=subprocess.DEVNULL) as process,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ACCESS_KEY_ID", "test")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        try:
            while socket.socket().connect_ex(("127.0.0.1", port)):
                assert process.poll() is None
                time.sleep(0.1)
            parse_path("s3://runs").fs.mkdir("runs")
            yield
        finally:
            process.terminate()


def read_images(output_directory):
    return {
        f"{file.parent.name}/{file.name}": file.read_bytes() for file in output_directory.glob("dataset/*/*")
    }


def test_sweep_in_a_bucket_matches_a_local_run_and_resumes(s3_server, workers, tmp_path):
    # Run in a subprocess, so that new Ray workers inherit AWS_ENDPOINT_URL.
    sweep_command = [sys.executable, "-m", "viewsel", "run", "-m", *OVERRIDES, "seed=0,1", "workers=1"]
    subprocess.run([*sweep_command, "out=s3://runs/my sweep/"], check=True)
    job = viewsel.configure(*OVERRIDES, f"out={tmp_path}").job
    views = viewsel.run(job, workers)
    output_directory = parse_path("s3://runs/my sweep/seed=0")
    assert read_images(output_directory) == read_images(tmp_path) and len(read_images(output_directory)) == 18
    assert viewsel.load_views(output_directory / "views.parquet").rows == views.rows
    assert len(viewsel.load_candidates(str(output_directory))) == len(viewsel.load_candidates(tmp_path))
    assert (output_directory.parent / "metrics.csv").read_text().count("seed=") == 2
    assert "seed=1" in (output_directory.parent / "report.html").read_text()
    assert not list(output_directory.parent.glob("**/.viewsel*"))

    deleted_image, truncated_image = sorted(output_directory.glob("dataset/depth/*"))[:2]
    deleted_image.unlink()
    truncated_image.write_bytes(truncated_image.read_bytes()[:300])
    render_command = [
        sys.executable,
        "-m",
        "viewsel",
        "render",
        f"out={output_directory}",
        "render.layers=[depth,label]",
        "workers=1",
    ]
    assert (
        "Rendered 2 views"
        in subprocess.run(render_command, check=True, capture_output=True, text=True).stderr
    )
    assert read_images(output_directory) == {
        name: data for name, data in read_images(tmp_path).items() if "rgb/" not in name
    }

    local_metrics, bucket_metrics = (
        viewsel.evaluate(viewsel.configure(f"evaluate.path={path}", f"out={tmp_path}/m").job)
        for path in (tmp_path, output_directory)
    )
    assert local_metrics["emd"] == bucket_metrics["emd"]
    training_job = viewsel.configure(
        f"train.finetune={output_directory}",
        f"train.test={output_directory}",
        "train.finetune_steps=1",
        "train.allow_test_overlap=true",
    ).job
    assert (
        viewsel.train(dataclasses.replace(training_job, out=tmp_path / "t"), viewsel.Workers(1))["frames"]
        == 6
    )


def test_active_lease_blocks_other_runs_and_expired_lease_does_not(s3_server, monkeypatch):
    monkeypatch.setattr(bucket, "RENEWAL_INTERVAL_S", 0.3)
    output_directory = parse_path("s3://runs/leased")
    with (
        lock_output_directory(output_directory),
        pytest.raises(viewsel.UserError, match="another run is using s3://runs/leased"),
        lock_output_directory(output_directory),
    ):
        pass
    assert not (output_directory / ".viewsel.lock").exists()
    (output_directory / ".viewsel.lock").write_bytes(b"lease of a killed run")
    with lock_output_directory(output_directory):
        assert b"killed" not in (output_directory / ".viewsel.lock").read_bytes()


def test_run_stops_after_losing_its_lease(s3_server, monkeypatch):
    monkeypatch.setattr(bucket, "RENEWAL_INTERVAL_S", 0.05)
    output_directory = parse_path("s3://runs/taken")
    with (
        pytest.raises(viewsel.UserError, match="another run took over"),
        lock_output_directory(output_directory),
    ):
        (output_directory / ".viewsel.lock").write_bytes(b"another run")
        for _ in range(600):
            time.sleep(0.05)
    assert (output_directory / ".viewsel.lock").read_bytes() == b"another run"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("select out=s3://absent/a", "check that the bucket exists"),
        ("select out=gs://runs/a", "out=gs://runs/a: the only URLs"),
        ("select scenes=mesh scenes.path=s3://runs/scenes", "not a URL"),
        ("train out=s3://runs/a", "needs out= to be a"),
        ("render out=s3://runs/nothing", "run `viewsel select` first"),
    ],
)
def test_invalid_urls_give_one_error_line_and_create_no_directory(
    s3_server, arguments, message, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    assert main(arguments.split()) == 1
    assert message in capsys.readouterr().err.splitlines()[-1] and not list(tmp_path.iterdir())
