import dataclasses
import re
from pathlib import Path

import pytest

import viewsel
from viewsel.config.sweep import expand_sweep


def test_conf_and_dataclasses_have_the_same_defaults(tmp_path):
    assert viewsel.configure().job == viewsel.Job()
    for name in ("suncg", "front3d", "sweethome3d", "mesh"):
        scenes = viewsel.configure(f"scenes={name}", f"scenes.path={tmp_path}").job.scenes
        assert scenes == type(scenes)(tmp_path)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["scenes=[mesh,builtin]"], "scenes.mesh.path is not set"),
        (["scenes=[mesh,builtin]", "scenes.path=a"], "such as scenes.mesh.path"),
        (["scenes=[mesh,mesh]"], "a unique name"),
        (["scenes=[mesh,scans]"], "choose from"),
        (["scenes=mesh,builtin"], "to mix"),
        (["scenes=mesh", "scenes.path=a", "scenes.unit=yard"], "scenes.unit=yard: give one of"),
        (["scenes.types=[garage]"], "bedroom"),
        (["scenes._target_=nowhere.Rooms"], "cannot be imported"),
    ],
)
def test_invalid_scene_settings_name_the_fix(overrides, message):
    with pytest.raises(viewsel.UserError, match=message):
        viewsel.configure(*overrides)


@pytest.mark.parametrize(
    "name", ["my rooms (v2)", "données", "a,b", "a=b", "3e50", "007", "${oc.env:HOME}", "[x]"]
)
def test_paths_are_taken_literally(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    job = viewsel.configure("scenes=suncg", f"scenes.path={name}", f"out={name}").job
    assert job.out == job.scenes.path == tmp_path / name


def test_sweep_directories_are_named_after_the_varied_settings():
    jobs = expand_sweep(["seed=0,1", "views=5", "render.layers=[depth,label]", "scenes.path=/a/b,/a_b"])
    assert len(jobs) == 4 and all("/" not in name and name.startswith("seed=") for name in jobs)
    assert list(jobs.values())[1] == ["seed=0", "views=5", "render.layers=[depth,label]", "scenes.path=/a_b"]


def test_a_sweep_of_one_job_gets_a_subdirectory():
    assert list(expand_sweep(["seed=2", "out=q"])) == ["seed=2"]


def test_a_relative_out_is_refused_under_job_submission(monkeypatch, tmp_path):
    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}")
    assert viewsel.configure(f"out={tmp_path}").job.out == tmp_path
    with pytest.raises(viewsel.UserError, match="absolute"):
        viewsel.configure()


def test_the_python_api_checks_settings_too():
    with pytest.raises(ValueError, match="views"):
        dataclasses.replace(viewsel.Job(), views=0)


def test_type_checkers_see_every_exported_name():
    source = Path(viewsel.__file__).read_text()
    imports = re.findall(r"^    from (\S+) import (\w+) as", source, re.MULTILINE)
    assert sorted(imports) == sorted((getattr(viewsel, name).__module__, name) for name in dir(viewsel))
