"""Validate the files in cluster/ with schemas and linters. No test here starts Ray or uses the network."""

import importlib.resources
import json
import os
import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import jsonschema
import kubernetes_validate
import pytest
import yaml
from dockerfile_parse import DockerfileParser

from viewsel import configure
from viewsel.render import rays
from viewsel.render.gl import context

ROOT = Path(__file__).parents[1]
CLUSTER = ROOT / "cluster"
KUBERNETES_VERSION = "1.31"
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()


def assert_passes_shellcheck(script):
    if not shutil.which("shellcheck"):
        pytest.skip("needs shellcheck")
    result = subprocess.run(["shellcheck", "-"], input=script, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.fixture(scope="module")
def dockerfile():
    with (CLUSTER / "Dockerfile").open("rb") as file:
        yield DockerfileParser(fileobj=file)


def get_instructions(dockerfile, name):
    return [
        instruction["value"] for instruction in dockerfile.structure if instruction["instruction"] == name
    ]


@pytest.mark.parametrize("script", sorted(CLUSTER.glob("*.sh")), ids=lambda script: script.name)
def test_scripts_pass_shellcheck(script):
    assert script.stat().st_mode & 0o100
    assert_passes_shellcheck(script.read_text())


@pytest.mark.parametrize(("glibc", "has_open3d"), [("2.28", False), ("2.35", True), ("2.41", True)])
def test_rootless_install_omits_open3d_on_old_glibc(tmp_path, glibc, has_open3d):
    stubs = {
        "getconf": f"echo glibc {glibc}",
        "micromamba": "mkdir -p env/bin && cp pip env/bin/python",
        "pip": 'cp "${5%[[]train]}/pyproject.toml" .',
    }
    for name, script in stubs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    subprocess.run(
        [CLUSTER / "install-rootless.sh", "env", "train"], cwd=tmp_path, env=environment, check=True
    )
    installed, declared = (
        tomllib.loads((directory / "pyproject.toml").read_text())["project"]["dependencies"]
        for directory in (tmp_path, ROOT)
    )
    assert installed == [
        requirement for requirement in declared if has_open3d or not requirement.startswith("open3d")
    ]


def test_image_and_rootless_install_use_the_required_python(dockerfile):
    assert dockerfile.baseimage.startswith(f"python:{PYTHON_VERSION}-")
    assert f"python={PYTHON_VERSION}" in (CLUSTER / "install-rootless.sh").read_text().split()


@pytest.mark.parametrize(("version", "exit_status"), [(f"{PYTHON_VERSION}.1", 0), ("3.11.7", 1)])
def test_start_node_checks_the_python_version_of_ray(tmp_path, version, exit_status):
    stubs = {"python3": f"#!/bin/sh\necho Python {version}\n", "ray": f"#!{tmp_path}/python3\n"}
    for name, script in stubs.items():
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.defpath}", "RAY_AUTH_TOKEN": "test"}
    environment |= {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    result = subprocess.run(
        [CLUSTER / "start-node.sh", "127.0.0.1"], env=environment, capture_output=True, text=True
    )
    assert result.returncode == exit_status
    assert (f"uses Python {version}; expected Python {PYTHON_VERSION}" in result.stderr) == bool(exit_status)


def test_launcher_config_matches_the_ray_schema_and_exposes_no_ports():
    config = yaml.safe_load((CLUSTER / "launcher.yaml").read_text())
    schema = importlib.resources.files("ray") / "autoscaler/ray-schema.json"
    jsonschema.validate(config, json.loads(schema.read_text()))
    assert config["head_node_type"] in config["available_node_types"]
    assert config["auth_mode"] == "token" and "security_group" not in config["provider"]
    assert "--dashboard-host=127.0.0.1" in config["head_start_ray_commands"][-1].split()
    commands = [command for key in config if key.endswith("_commands") for command in config[key]]
    assert_passes_shellcheck("\n".join(["#!/bin/bash", *commands]))


def test_rayjob_pods_match_the_kubernetes_schema_and_the_network_policy(dockerfile):
    job, policy = yaml.safe_load_all((CLUSTER / "rayjob.yaml").read_text())
    kubernetes_validate.validate(policy, KUBERNETES_VERSION, strict=True)
    cluster = job["spec"]["rayClusterSpec"]
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        pod = {"apiVersion": "v1", "kind": "Pod", **group["template"]}
        pod["metadata"]["name"] = "node"
        kubernetes_validate.validate(pod, KUBERNETES_VERSION, strict=True)
        assert pod["metadata"]["labels"] == policy["spec"]["podSelector"]["matchLabels"]
    assert cluster["authOptions"] == {"mode": "token"} and job["spec"]["shutdownAfterJobFinishes"]
    assert f"RAY_VERSION={cluster['rayVersion']}" in get_instructions(dockerfile, "ARG")
    _, _, *overrides = shlex.split(job["spec"]["entrypoint"])
    assert configure(*overrides).job.out.is_relative_to("/data")


def test_image_installs_system_libraries_and_requires_a_token(dockerfile):
    commands = get_instructions(dockerfile, "RUN")
    assert {*rays.SYSTEM_PACKAGES.split(), *context.SYSTEM_PACKAGES.split()} <= set(commands[0].split())
    assert dockerfile.envs["RAY_AUTH_MODE"] == "token" and get_instructions(dockerfile, "USER") == ["1000"]
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    [extra] = re.findall(r"EXTRAS=(\w+)", " ".join(get_instructions(dockerfile, "ARG")))
    assert any(requirement.startswith("ray[default]") for requirement in extras[extra])
    assert_passes_shellcheck("\n".join(["#!/bin/sh", *commands]))
