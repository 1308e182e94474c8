"""Test which files `viewsel export` writes, skips, removes and preserves."""

import dataclasses
import re
import shutil

import numpy as np
import pytest

import viewsel
from tests.export.runs import read_exported_files, read_exported_scenes, read_json
from viewsel.cli import main
from viewsel.export.directory import ExportDirectory, make_scene_name
from viewsel.hashing import compute_digest
from viewsel.runs.view_table import save_views
from viewsel.scenes.suncg import Suncg
from viewsel.serialization import serialize_settings
from viewsel.settings import settings

CAMERA_FORMATS = ["blenderproc", "nerfstudio", "colmap", "gaps"]


@settings
class CustomReader(Suncg):
    pass


def edit_views(job, **changes):
    views = viewsel.load_views(job.out / "views.parquet")
    changed = {name: change(getattr(views, name)) for name, change in changes.items()}
    save_views(dataclasses.replace(views, **changed), job.out / "views.parquet")


def test_command_needs_only_the_run_directory(exported_job, configure_copy, capsys):
    job = configure_copy()
    assert main(["export", f"out={job.out}"]) == 0
    assert read_exported_files(job) == read_exported_files(exported_job)
    assert "mirror image" in capsys.readouterr().err
    meshes = {path.name.partition("-")[0] for path in (job.out / "export/glb").iterdir()}
    assert meshes == {"builtin", "sweethome3d"}  # renderers can read the other scenes' source files


def test_cameras_need_neither_images_nor_scenes(exported_job, configure_copy, tmp_path):
    missing_paths = [
        f"scenes.{name}.path={tmp_path}/gone" for name in ("suncg", "front3d", "sweethome3d", "mesh")
    ]
    job = configure_copy(*missing_paths)
    assert list(viewsel.export_views(job).left_out) == ["yolo", "glb"]  # COCO comes from the instance images
    shutil.rmtree(job.out / "dataset")
    shutil.rmtree(job.out / "export")
    result = viewsel.export_views(job)
    assert list(result.written) == CAMERA_FORMATS and "scenes.path" in result.left_out["coco"]
    assert any("`viewsel render`" in note for note in result.notes)
    actual, expected = read_exported_files(job), read_exported_files(exported_job)
    camera_files = [name for name in expected if name.endswith(("cameras.txt", "camera.txt", "positions"))]
    assert all(actual[name] == expected[name] for name in camera_files)
    assert any("COLMAP model of 4 scenes has no 3D points" in note for note in result.notes)
    with pytest.raises(viewsel.UserError, match=r"coco cannot be exported: scene .* cannot be read"):
        viewsel.export_views(configure_copy(*missing_paths, "export.formats=coco"))


def test_scenes_that_differ_from_the_run_are_rejected(configure_copy):
    for job in (
        configure_copy("scenes.mesh.unit=m"),
        configure_copy("scenes.mesh.up=z"),
    ):
        with pytest.raises(viewsel.UserError, match="chosen with another scenes="):
            viewsel.export_views(job)
    with pytest.raises(viewsel.UserError, match="not what its views were chosen in"):
        viewsel.export_views(configure_copy("scenes.builtin.seed=1", "export.formats=glb"))


def test_custom_reader_axes_come_from_the_loaded_scene(exported_job, configure_copy):
    job = configure_copy("export.formats=[nerfstudio,blenderproc]")
    job = dataclasses.replace(job, scenes={**job.scenes, "suncg": CustomReader(job.scenes["suncg"].path)})
    custom_scenes = {"suncg": serialize_settings(job.scenes["suncg"])}
    edit_views(job, settings=lambda stored: stored | {"scenes": stored["scenes"] | custom_scenes})
    viewsel.export_views(job)
    name = make_scene_name("suncg/h")
    assert (
        read_exported_files(job)[file := f"nerfstudio/{name}/transforms.json"]
        == read_exported_files(exported_job)[file]
    )
    assert read_json(job.out / f"export/blenderproc/{name}/cameras.json")["file"] == f"../../glb/{name}.glb"
    assert (job.out / f"export/glb/{name}.glb").is_file()  # although export.formats does not list glb


def test_stale_files_are_removed_and_user_files_are_preserved(configure_copy):
    job = configure_copy()
    viewsel.export_views(job)
    root, (first, second, *_) = job.out / "export", read_exported_scenes(job)
    viewsel.export_views(configure_copy("export.formats=gaps"))
    assert (root / "coco/instances.json").exists()  # not stale, because the views are unchanged
    user_files = [
        f"colmap/{second['name']}/images.txt",
        f"gaps/{second['name']}/notes.txt",
        "blenderproc/render.py",
    ]
    for name in user_files:
        (root / name).write_text("user content")
    edit_views(job, rows=lambda rows: rows.filter(np.isin(rows["view_id"], first["views"])))
    viewsel.export_views(configure_copy("export.formats=[blenderproc,gaps]"))
    files = read_exported_files(job)
    assert all(files.pop(name) == b"user content" for name in user_files)
    assert {name.rpartition("/")[0] for name in files} == {
        "",
        "glb",
        *(f"{format_name}/{first['name']}" for format_name in ("blenderproc", "gaps")),
    }
    assert not (root / "nerfstudio").exists()


def test_user_file_is_not_overwritten(configure_copy):
    job = configure_copy()
    (file := job.out / "export/coco/instances.json").parent.mkdir(parents=True)
    file.write_text("{}")
    with pytest.raises(viewsel.UserError, match=r"instances\.json .* would be replaced"):
        viewsel.export_views(job)
    assert file.read_text() == "{}"


def test_manifest_ignores_truncated_lines_and_paths_outside_the_directory(tmp_path):
    root, outside = tmp_path / "export", tmp_path / "outside"
    outside.write_bytes(b"x")
    ExportDirectory(root, compute_digest(1)).write_file("a/first", b"x")
    with (root / ".viewsel-files").open("a") as manifest:
        for name in ("../outside", "a/../../outside", outside):
            manifest.write(f"{compute_digest(b'x')} {compute_digest(1)} {name}\n")
        manifest.write("12ab")
    ExportDirectory(root, compute_digest(1)).write_file("a/second", b"y")
    assert ExportDirectory(root, compute_digest(2)).remove_stale_files() == 2
    assert outside.exists() and not (root / "a").exists()


def test_scene_names_are_portable_and_unique():
    scene_ids = [
        "a/b",
        "a-b",
        "a b",
        "A-B",
        "../a",
        "..",
        ".",
        "/",
        "é",
        "e\u0301",
        "房",
        "间",
        "x" * 300,
        "x" * 301,
    ]
    scene_ids += ["render.py", "a\nb", "a-b\n", "-rf", make_scene_name("a/b")]
    names = [make_scene_name(scene_id) for scene_id in scene_ids]
    assert len(set(names)) == len(scene_ids) and make_scene_name("builtin-000007") == "builtin-000007"
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,79}", name) and name != "render.py" for name in names)


def test_user_errors_print_one_line(tmp_path, configure_copy, capsys):
    assert main(["export", f"out={tmp_path}/none"]) == 1 and not (tmp_path / "none").exists()
    assert main(["export", f"out={configure_copy().out}", "export.formats=[COLMAP,nerf]"]) == 1
    first, second = capsys.readouterr().err.splitlines()
    assert "viewsel select" in first and "export.formats=nerf" in second and "nerfstudio" in second
