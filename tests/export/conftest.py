import shutil

import pytest
import yaml

import viewsel
from tests.export.runs import CAMERA, LAYERS, add_blenderproc_keys, configure_job
from tests.scenes.samples import make_meshes, write_front3d, write_home, write_mesh
from tests.synthetic_scenes import write_example_frames, write_suncg
from viewsel.scenes.transforms import make_z_up_rotation


@pytest.fixture(scope="session")
def mixed_run(tmp_path_factory, workers):
    """The overrides and the job of a rendered run that has one scene from every reader."""
    root = tmp_path_factory.mktemp("mixed")
    spec_path = write_example_frames(root / "examples") / "dataset.yaml"
    spec_path.write_text(yaml.safe_dump(yaml.safe_load(spec_path.read_text()) | {"camera": vars(CAMERA)}))
    write_suncg(root / "scenes/suncg", "h")
    write_front3d(root / "scenes/front3d", edit=add_blenderproc_keys)
    write_home(root / "scenes/sweethome3d/Café 1.sh3d")
    write_mesh(root / "scenes/mesh/Flat.obj", make_meshes(axes=make_z_up_rotation("-x")[:3, :3].T, scale=100))
    readers = ("suncg", "front3d", "sweethome3d", "mesh")
    overrides = (
        f"scenes=[builtin,{','.join(readers)}]",
        *(f"scenes.{name}.path={root}/scenes/{name}" for name in readers),
        "scenes.builtin.count=1", "scenes.mesh.up=-x", "scenes.mesh.unit=cm",
        "examples=folder", f"examples.path={root}/examples", "method=hum", "per_room=5", LAYERS,
    )  # fmt: skip
    job = configure_job(root / "run", *overrides)
    viewsel.run(job, workers)
    return overrides, job


@pytest.fixture(scope="session")
def exported_job(mixed_run):
    """The job of `mixed_run`, after exporting every format that needs no colour images."""
    assert list(viewsel.export_views(mixed_run[1]).left_out) == ["yolo"]
    return mixed_run[1]


@pytest.fixture
def configure_copy(mixed_run, tmp_path):
    """A function from overrides to a job on a copy of `mixed_run` that has no export directory."""
    shutil.copytree(mixed_run[1].out, tmp_path / "run", ignore=shutil.ignore_patterns("export"))
    return lambda *overrides: configure_job(tmp_path / "run", *mixed_run[0], *overrides)
