"""Tests of datasets with every layer, rendered by real workers with OpenGL."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import viewsel
from tests.synthetic_scenes import SMALL_BUDGET_OVERRIDES, write_suncg
from viewsel.frames.hha import encode_hha
from viewsel.frames.normals import estimate_normals
from viewsel.frames.spec import read_spec
from viewsel.frames.writer import get_image_path

ALL_LAYERS_OVERRIDE = "render.layers=[rgb,depth,label,instance,normal,hha]"


def run_job(output_directory, workers, *overrides):
    scenes = [] if any(override.startswith("scenes=") for override in overrides) else ["scenes.count=2"]
    job = viewsel.configure(
        *SMALL_BUDGET_OVERRIDES, *scenes, "views=4", "render.width=160", f"out={output_directory}", *overrides
    ).job
    return viewsel.run(job, workers).rows["view_id"].to_pylist()


def read_image(output_directory, layer, view_id):
    return np.asarray(Image.open(get_image_path(output_directory / "dataset", layer, view_id)))


def read_mtimes(output_directory):
    return {file: file.stat().st_mtime_ns for file in output_directory.glob("dataset/*/*")}


def find_rerendered_layers(output_directory, previous_mtimes):
    return {
        file.parent.name
        for file, mtime_ns in read_mtimes(output_directory).items()
        if mtime_ns != previous_mtimes.get(file)
    }


def test_layers_of_a_view_are_consistent(tmp_path, workers):
    view_ids = run_job(tmp_path, workers, ALL_LAYERS_OVERRIDE, "render.colour_effects=none")
    camera = read_spec(tmp_path / "dataset", True).camera
    for view_id in view_ids:
        depth_m = read_image(tmp_path, "depth", view_id).astype(np.float32) / 1000
        normal = read_image(tmp_path, "normal", view_id) / 127.5 - 1
        np.testing.assert_allclose(np.linalg.norm(normal, axis=2)[depth_m > 0], 1, atol=0.02)
        assert np.median(np.sum(normal * estimate_normals(depth_m, camera), axis=2)) > 0.99
        assert (
            np.median(abs(read_image(tmp_path, "hha", view_id).astype(int) - encode_hha(depth_m, camera)))
            <= 1
        )
        rgb = read_image(tmp_path, "rgb", view_id)
        assert rgb.shape == (120, 160, 3) and 60 < rgb.mean() < 200 and rgb.std() > 10
    assert json.loads((tmp_path / "manifest.json").read_text())["rendering"]["gl_renderers"]


def test_setting_rerenders_only_dependent_layers(tmp_path, workers):
    [view_id, *_] = run_job(tmp_path, workers, ALL_LAYERS_OVERRIDE)
    exact_depth, previous_mtimes = read_image(tmp_path, "depth", view_id).astype(int), read_mtimes(tmp_path)
    run_job(tmp_path, workers, ALL_LAYERS_OVERRIDE, "render.sensor=kinect")
    assert find_rerendered_layers(tmp_path, previous_mtimes) == {"depth", "hha"}
    sensor_depth, previous_mtimes = read_image(tmp_path, "depth", view_id), read_mtimes(tmp_path)
    assert (sensor_depth == 0).sum() > (exact_depth == 0).sum() and 0 < np.median(
        abs(sensor_depth - exact_depth)
    ) < 40
    run_job(tmp_path, workers, ALL_LAYERS_OVERRIDE, "render.sensor=kinect", "render.seed=1")
    assert find_rerendered_layers(tmp_path, previous_mtimes) == {"rgb", "depth", "hha"}
    for override, layers in (
        ("colour_effects=none", {"rgb"}),
        ("sensor=fit", {"depth", "hha"}),
        ("depth_effects=noise", {"depth", "hha"}),
    ):
        previous_mtimes = read_mtimes(tmp_path)
        run_job(tmp_path, workers, ALL_LAYERS_OVERRIDE, f"render.{override}")
        assert find_rerendered_layers(tmp_path, previous_mtimes) == layers


def test_changed_material_rerenders_only_rgb(tmp_path, workers):
    root, output_directory = write_suncg(tmp_path / "scenes", "a"), tmp_path / "out"
    model_path, scenes = root / "object/7/7.obj", ("scenes=suncg", f"scenes.path={root}")
    model_path.write_text(f"mtllib 7.mtl\nusemtl paint\n{model_path.read_text()}\n")
    model_path.with_suffix(".mtl").write_text("newmtl paint\nKd 1 0 0\n")
    run_job(output_directory, workers, *scenes)
    previous_mtimes = read_mtimes(output_directory)
    run_job(output_directory, workers, *scenes)
    assert not find_rerendered_layers(output_directory, previous_mtimes)
    model_path.with_suffix(".mtl").write_text("newmtl paint\nKd 0 0 1\n")
    view_ids = run_job(output_directory, workers, *scenes)
    assert find_rerendered_layers(output_directory, previous_mtimes) == {"rgb"}
    red, _, blue = np.concatenate(
        [
            read_image(output_directory, "rgb", view_id)[read_image(output_directory, "label", view_id) == 3]
            for view_id in view_ids
        ]
    ).mean(axis=0)
    assert blue > 2 * red


def test_rgb_image_saved_by_another_program_is_not_overwritten(tmp_path, workers):
    file = get_image_path(tmp_path / "dataset", "rgb", run_job(tmp_path, workers)[0])
    with Image.open(file) as image:
        image.load()
        image.save(file)
    with pytest.raises(viewsel.UserError, match="saved by another program"):
        run_job(tmp_path, workers, "render.seed=1")
    run_job(tmp_path, workers, "render.layers=[depth,label]")
    assert list(file.parent.iterdir()) == [file]


def test_select_preserves_images_rendered_by_another_code_version(tmp_path, workers, monkeypatch):
    run_job(tmp_path, workers)
    previous_mtimes = read_mtimes(tmp_path)
    monkeypatch.setattr("viewsel.stages.render.compute_code_digest", lambda *_: "a later version")
    viewsel.select(
        viewsel.configure(*SMALL_BUDGET_OVERRIDES, "scenes.count=2", "views=4", f"out={tmp_path}").job,
        workers,
    )
    assert read_mtimes(tmp_path) == previous_mtimes and (tmp_path / "dataset/dataset.yaml").exists()


def test_render_with_another_seed_rerenders_only_rgb(tmp_path, workers):
    run_job(tmp_path, workers)
    previous_mtimes = read_mtimes(tmp_path)
    viewsel.render_views(viewsel.Job(out=tmp_path, seed=5), workers)
    assert find_rerendered_layers(tmp_path, previous_mtimes) == {"rgb"}


def run_cli(output_directory, *overrides, **variables):
    arguments = [
        sys.executable,
        "-m",
        "viewsel",
        "run",
        "scenes.count=1",
        "views=2",
        f"out={output_directory}",
        *overrides,
    ]
    return subprocess.run(arguments, env=os.environ | variables, capture_output=True, text=True)


def test_missing_opengl_fails_early_and_names_the_fix(tmp_path):
    no_driver_environment = {"__EGL_VENDOR_LIBRARY_FILENAMES": str(tmp_path / "none.json")}
    process = run_cli(tmp_path / "out", **no_driver_environment)
    [line] = process.stderr.splitlines()
    assert process.returncode == 1 and "libegl-mesa0" in line and "render.layers=[depth,label]" in line
    assert "EGL has no driver" in line and not list((tmp_path / "out").glob("[!.]*"))
    assert (
        run_cli(tmp_path / "out", "render.layers=[depth,label,normal]", **no_driver_environment).returncode
        == 0
    )


def test_gpu_rendering_fails_on_a_software_renderer(tmp_path):
    mesa_only_environment = {"__EGL_VENDOR_LIBRARY_FILENAMES": "/usr/share/glvnd/egl_vendor.d/50_mesa.json"}
    process = run_cli(
        tmp_path, "render.gpu=true", RAY_OVERRIDE_RESOURCES='{"GPU": 1}', **mesa_only_environment
    )
    assert process.returncode == 1 and "render.gpu=false" in process.stderr and "EGL" in process.stderr
    assert not (tmp_path / "shards").exists()


def test_calling_process_loads_no_opengl_driver(tmp_path):
    script = (
        "import viewsel; viewsel.run(viewsel.configure('scenes.count=1', 'views=2', 'workers=1').job); "
        "print('libEGL' in open('/proc/self/maps').read())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).split()[-1] == b"False"
