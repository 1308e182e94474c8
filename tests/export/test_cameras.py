"""Parse each camera format with its tool's conventions, and check that it reproduces the dataset's depth."""

import dataclasses
import itertools
import math
import shutil

import numpy as np
import pycolmap
import pytest
import trimesh
from PIL import Image
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation

import viewsel
from tests.export.runs import CAMERA, read_exported_scenes, read_json, read_pixels
from viewsel.camera import Intrinsics
from viewsel.export import cameras
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.render.raster import rasterise_views
from viewsel.runs.view_table import save_views
from viewsel.scenes.source_frame import SourceFrame
from viewsel.scenes.storey import Y_UP_TO_WORLD, Instance, Model, Storey

COLUMNS, ROWS = np.meshgrid(np.arange(CAMERA.width), np.arange(CAMERA.height))
OPENGL_TO_OPENCV = np.diag([1, -1, -1, 1])


def render_depth_mm(meshes, cam_to_world, camera):
    """Render the depth of (vertices, triangles) pairs from a pose with OpenCV axes."""
    storey = Storey(tuple(Instance(Model(*mesh), np.eye(4), "", "") for mesh in meshes), ())
    return 1000 * rasterise_views(PreparedStorey(storey, ()).packed, cam_to_world[None], camera).depth_m[0]


def load_scene_geometry(job, scene_id, from_z_up=None):
    """Return a scene's (vertices, triangles) pairs in world coordinates, rotated by `from_z_up` if given."""
    rotation = np.eye(3) if from_z_up is None else from_z_up[:3, :3]
    [storey] = viewsel.load_scenes(job.out).load(scene_id).storeys
    return [
        (instance.compute_world_vertices() @ rotation.T, instance.model.triangles)
        for instance in storey.instances
    ]


def load_file_geometry(path, to_world):
    mesh = trimesh.load_scene(path, process=False).to_mesh().apply_transform(to_world)
    return [(np.array(mesh.vertices), np.array(mesh.faces))]


def assert_same_depth(depth_mm, expected_mm):
    assert expected_mm.any() and np.mean(abs(depth_mm - expected_mm) <= 1) > 0.995


def test_each_scene_has_one_directory_per_format(exported_job):
    scenes = read_exported_scenes(exported_job)
    assert len({scene["scene_id"].partition("/")[0] for scene in scenes}) == 5
    for name in ("nerfstudio", "colmap", "gaps"):
        assert {path.name for path in (exported_job.out / "export" / name).iterdir()} == {
            scene["name"] for scene in scenes
        }


def test_colmap_reprojects_one_view_into_another(exported_job):
    matches = []
    for scene in read_exported_scenes(exported_job):
        model = pycolmap.Reconstruction(exported_job.out / "export/colmap" / scene["name"])
        images = {image.name.partition(".")[0]: image for image in model.images.values()}
        assert sorted(images) == sorted(scene["views"])
        for (source_id, source), (target_id, target) in itertools.permutations(images.items(), 2):
            rays = source.camera.cam_from_img(np.c_[COLUMNS.ravel(), ROWS.ravel()] + 0.5)
            points = (
                np.c_[rays, np.ones(len(rays))]
                * read_pixels(exported_job, "depth", source_id).reshape(-1, 1)
                / 1000
            )
            points = target.cam_from_world() * (source.cam_from_world().inverse() * points[::7])
            points = points[points[:, 2] > 0.1]
            x, y = (target.camera.img_from_cam(points) - 0.5).T
            inside = (x >= 0) & (y >= 0) & (x < CAMERA.width - 1) & (y < CAMERA.height - 1)
            x, y, z = x[inside], y[inside], points[inside, 2]
            # Inverse depth is linear across a plane, so it can be interpolated.
            inverse_depth = 1000 / np.maximum(read_pixels(exported_job, "depth", target_id), 1)
            depth_error_m = 1 / map_coordinates(inverse_depth, [y, x], order=1) - z
            # Points more than 5 cm behind the surface are occluded.
            matches += list(abs(depth_error_m[depth_error_m > -0.05]) < 0.002)
    assert len(matches) > 10_000 and np.mean(matches) > 0.9


def test_colmap_poses_use_the_source_axes(exported_job):
    rows = {
        row["view_id"]: row for row in viewsel.load_views(exported_job.out / "views.parquet").rows.to_pylist()
    }
    for scene in read_exported_scenes(exported_job):
        for image in pycolmap.Reconstruction(
            exported_job.out / "export/colmap" / scene["name"]
        ).images.values():
            pose = np.reshape(rows[image.name.partition(".")[0]]["cam_to_world"], (4, 4))
            np.testing.assert_allclose(image.cam_from_world().inverse().matrix(), pose[:3], atol=1e-6)


@pytest.mark.parametrize("has_dataset", [True, False])
def test_colmap_points_lie_on_the_surface_that_their_view_observes(exported_job, configure_copy, has_dataset):
    job = configure_copy("export.formats=colmap", "render.width=320")
    if not has_dataset:
        shutil.rmtree(job.out / "dataset")
    viewsel.export_views(job)
    for scene in read_exported_scenes(job):
        model = pycolmap.Reconstruction(job.out / "export/colmap" / scene["name"])
        assert model.num_points3D() > 100 * len(scene["views"])
        for image in model.images.values():
            points = image.cam_from_world() * np.array(
                [model.points3D[observation.point3D_id].xyz for observation in image.points2D]
            )
            pixels = np.array([observation.xy for observation in image.points2D])
            np.testing.assert_allclose(image.camera.img_from_cam(points), pixels, atol=0.05)
            columns, rows = (pixels / 2).astype(int).T
            depth_mm = read_pixels(exported_job, "depth", image.name.partition(".")[0])
            np.testing.assert_allclose(points[:, 2] * 1000, depth_mm[rows, columns], atol=1)


def test_nerfstudio_omits_scenes_without_two_camera_positions(exported_job, configure_copy):
    job = configure_copy("export.formats=[nerfstudio]")
    single, repeated, complete, *_ = read_exported_scenes(exported_job)
    views = viewsel.load_views(job.out / "views.parquet")
    view_ids = views.rows["view_id"].to_pylist()
    kept_ids = [single["views"][0], repeated["views"][0], repeated["views"][0], *complete["views"]]
    rows = views.rows.take([view_ids.index(view_id) for view_id in kept_ids])
    save_views(dataclasses.replace(views, rows=rows), job.out / "views.parquet")
    assert "its export omits 2 scenes" in viewsel.export_views(job).notes[0]
    assert [path.name for path in (job.out / "export/nerfstudio").iterdir()] == [complete["name"]]
    save_views(dataclasses.replace(views, rows=rows[:1]), job.out / "views.parquet")
    with pytest.raises(viewsel.UserError, match="at least two positions"):
        viewsel.export_views(job)


def test_nerfstudio_has_a_test_view_in_scenes_of_fewer_than_ten_views(exported_job):
    splits = {}
    for path in exported_job.out.glob("export/nerfstudio/*/transforms.json"):
        metadata = read_json(path)
        file_paths = [frame["file_path"] for frame in metadata["frames"]]
        splits[len(file_paths)] = [len(metadata.get(f"{name}_filenames", [])) for name in ("train", "test")]
        assert len(file_paths) == 10 or metadata["train_filenames"] + metadata["val_filenames"] == file_paths
    assert splits == {5: [4, 1], 10: [0, 0]}


def test_nerfstudio_poses_reproduce_the_dataset_depth_with_z_up(exported_job):
    for scene in read_exported_scenes(exported_job):
        directory = exported_job.out / "export/nerfstudio" / scene["name"]
        metadata = read_json(directory / "transforms.json")
        camera = Intrinsics(
            metadata["w"],
            metadata["h"],
            metadata["fl_x"],
            metadata["fl_y"],
            metadata["cx"] - 0.5,
            metadata["cy"] - 0.5,
        )
        for frame in metadata["frames"]:
            pose = np.array(frame["transform_matrix"])
            assert pose[2, 1] > 0.7
            depth_mm = render_depth_mm(
                load_scene_geometry(exported_job, scene["scene_id"]), pose @ OPENGL_TO_OPENCV, camera
            )
            assert_same_depth(depth_mm, np.asarray(Image.open(directory / frame["depth_file_path"])))
            assert (directory / frame["file_path"]).resolve().parent == exported_job.out / "dataset/rgb"


@pytest.mark.parametrize("prefer_glb", [False, True])
def test_blenderproc_poses_reproduce_the_dataset_depth_in_the_loader_frame(configure_copy, prefer_glb):
    job = configure_copy("export.formats=[blenderproc,glb]", f"export.prefer_glb={prefer_glb}")
    viewsel.export_views(job)
    loaders = set()
    for scene in read_exported_scenes(job):
        directory = job.out / "export/blenderproc" / scene["name"]
        metadata = read_json(directory / "cameras.json")
        loaders.add((metadata["loader"], (directory / metadata["file"]).suffix))
        assert (directory / metadata["file"]).is_file()
        if metadata["loader"] == "mesh":
            meshes = load_file_geometry(
                directory / metadata["file"], np.array(metadata["after_loading"]) @ Y_UP_TO_WORLD
            )
        else:  # 3D-FRONT's (x, y, z) becomes (x, z, y), and SUNCG's (x, -z, y)
            meshes = load_scene_geometry(
                job, scene["scene_id"], np.diag([1, -1 if metadata["loader"] == "front3d" else 1, 1])
            )
        (fx, _, cx), (_, fy, cy), _ = metadata["K"]
        camera = Intrinsics(metadata["width"], metadata["height"], fx, fy, cx, cy)
        for view, line in zip(
            metadata["views"], np.loadtxt(directory / "camera_positions", ndmin=2), strict=True
        ):
            pose = np.array(view["cam2world"])
            x, y, z = (
                Rotation.from_rotvec(axis * angle) for axis, angle in zip(np.eye(3), line[3:], strict=True)
            )
            np.testing.assert_allclose(np.c_[(z * y * x).as_matrix(), line[:3]], pose[:3], atol=1e-6)
            depth_mm = render_depth_mm(meshes, pose @ OPENGL_TO_OPENCV, camera)[
                :, :: -1 if metadata["mirrored"] else 1
            ]
            assert_same_depth(depth_mm, read_pixels(job, "depth", view["view_id"]))
    source_loaders = set() if prefer_glb else {("suncg", ".json"), ("front3d", ".json"), ("mesh", ".obj")}
    assert loaders == {("mesh", ".glb")} | source_loaders


def parse_gaps_pose(line):
    position, forward, up = line[:9].reshape(3, 3)
    return np.vstack([np.c_[np.cross(forward, up), -up, forward, position], [0, 0, 0, 1]])


def test_gaps_poses_use_the_source_axes_and_units(exported_job):
    [scene] = [scene for scene in read_exported_scenes(exported_job) if scene["scene_id"] == "mesh/Flat.obj"]
    directory = exported_job.out / "export/gaps" / scene["name"]
    meshes = load_file_geometry(exported_job.scenes["mesh"].path / "Flat.obj", np.eye(4))
    names = (directory / "room_camera_name.txt").read_text().split()
    for line, view_id in zip(np.loadtxt(directory / "room_camera.txt"), names, strict=True):
        assert len(line) == 12
        assert np.tan(line[9:11]) * [CAMERA.fx, CAMERA.fy] == pytest.approx([80, 60])
        assert_same_depth(
            render_depth_mm(meshes, parse_gaps_pose(line), CAMERA) / 100,
            read_pixels(exported_job, "depth", view_id),
        )


def test_gaps_round_trips_the_published_cameras(data):
    [file] = (data / "suncg").rglob("room_camera.txt")
    published = np.loadtxt(file)
    focal = 320 / math.tan(published[0, 9])
    views = cameras.SceneCameras(
        "", Intrinsics(640, 480, focal, focal, 319.5, 239.5), [], [], [],
        np.array([parse_gaps_pose(line) for line in published]), published[:, 11], [],
    )  # fmt: skip
    lines = cameras.encode_gaps(views, SourceFrame(Y_UP_TO_WORLD))["room_camera.txt"].splitlines()
    np.testing.assert_allclose(np.loadtxt(lines), published, atol=1e-5)
    assert cameras.compute_gaps_error_px(views.camera) == 0


def test_gaps_note_reports_the_maximum_pixel_shift(configure_copy):
    gaps_camera = Intrinsics(160, 120, CAMERA.fx, CAMERA.fx, 79.5, 59.5)
    x, y, _ = np.moveaxis(CAMERA.compute_ray_directions(), -1, 0)
    max_shift_px = np.hypot(
        x * gaps_camera.fx + gaps_camera.cx - COLUMNS, y * gaps_camera.fy + gaps_camera.cy - ROWS
    ).max()
    [note] = viewsel.export_views(configure_copy("export.formats=gaps")).notes
    assert "GAPS cannot represent" in note and f"up to {max_shift_px:.2f}" in note


def test_resized_export_keeps_the_field_of_view_and_omits_dataset_images(configure_copy):
    job = configure_copy("export.formats=nerfstudio", "render.width=320")
    viewsel.export_views(job)
    metadata = read_json(
        job.out / "export/nerfstudio" / read_exported_scenes(job)[0]["name"] / "transforms.json"
    )
    assert [metadata[key] for key in ("w", "h", "fl_x", "fl_y", "cx", "cy")] == [320, 240, 220, 262, 184, 105]
    assert all(
        "depth_file_path" not in frame and frame["file_path"].startswith("rgb/")
        for frame in metadata["frames"]
    )


def test_missing_scene_files_keep_their_paths(configure_copy, tmp_path):
    missing_directory = tmp_path / "unmounted"
    for mesh_path in (missing_directory / "flats", missing_directory / "flats/Flat.obj"):
        paths = f"scenes.mesh.path={mesh_path}", f"scenes.front3d.path={missing_directory}/houses"
        job = configure_copy(*paths, "export.formats=blenderproc")
        notes = viewsel.export_views(job).notes
        files = [read_json(path)["file"] for path in job.out.glob("export/blenderproc/*/cameras.json")]
        assert f"{missing_directory}/flats/Flat.obj" in files and any(
            f"{missing_directory}/houses/" in file for file in files
        )
        assert any("will not find 2 scenes" in note for note in notes)
