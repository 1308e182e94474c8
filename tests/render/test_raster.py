import dataclasses

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from tests.synthetic_scenes import (
    CAMERA,
    make_box_instance,
    make_box_room,
    make_triangle_soup,
    sample_random_poses,
)
from viewsel.camera import Intrinsics, make_poses
from viewsel.classes import NYU40
from viewsel.render.packed import pack_storey
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.render.raster import rasterise_facets, rasterise_views
from viewsel.render.rays import RayCaster
from viewsel.scenes.builtin.source import Builtin
from viewsel.scenes.storey import Instance, Model, Storey

# Unequal focal lengths, an off-centre principal point, and a size that is not a multiple of the tile size.
OFF_CENTRE_CAMERA = Intrinsics(163, 97, 110, 190, 40.3, 70.8)


def assert_matches_open3d(storey, cam_to_world, camera):
    prepared = PreparedStorey(storey, NYU40)
    actual, expected = (
        rasterise_views(prepared.packed, cam_to_world, camera),
        prepared.rays.render_views(cam_to_world, camera),
    )
    assert np.mean(expected.instance > 0) > 0.3
    assert np.mean(prepared.labels[actual.instance] == prepared.labels[expected.instance]) >= 0.999
    assert np.mean(abs(actual.depth_m - expected.depth_m) <= 1e-3) >= 0.999


@pytest.mark.parametrize("camera", [CAMERA, OFF_CENTRE_CAMERA, CAMERA.scale_to_size(640)])
def test_real_house_50_m_from_origin_matches_open3d(house, camera):
    cam_to_world = sample_random_poses(np.random.default_rng(0), (38.5, -41, 0.3), (48, -37.8, 2.4), 20)
    assert_matches_open3d(house.storeys[0], cam_to_world, camera)


@pytest.mark.parametrize("offset_m", [0, 50])
@pytest.mark.parametrize("seed", range(4))
def test_mirrored_and_scaled_triangles_crossing_near_plane_match_open3d(seed, offset_m):
    rng = np.random.default_rng(seed)
    models = make_triangle_soup(rng, 300, 0.05), make_triangle_soup(rng, 8, 1.5), make_triangle_soup(rng, 70)
    instances = []
    for index, name in enumerate(NYU40[:9]):
        to_world = np.eye(4)
        to_world[:3, :3] = Rotation.random(random_state=rng).as_matrix() * rng.choice([-2, 0.5, 3], 3)
        to_world[:3, 3] = rng.uniform(-2, 2, 3) + offset_m
        instances.append(Instance(models[index % 3], to_world, name, name))
    cam_to_world = sample_random_poses(rng, offset_m - 1, offset_m + 1, 20)
    in_front = (instances[1].compute_world_triangles() - cam_to_world[0, :3, 3]) @ cam_to_world[0, :3, 2] > 0
    assert (in_front.any(axis=1) & ~in_front.all(axis=1)).any()
    assert_matches_open3d(Storey(tuple(instances), ()), cam_to_world, OFF_CENTRE_CAMERA)


def test_builtin_room_matches_open3d():
    storey = Builtin().load("builtin-000001").storeys[0]
    assert_matches_open3d(
        storey,
        sample_random_poses(np.random.default_rng(0), (0.7, 0.7, 1), (1.8, 1.8, 2.3), 30),
        OFF_CENTRE_CAMERA,
    )


def test_depth_keeps_precision_far_from_origin():
    storey, shift = make_box_room(make_box_instance((3, 2, 0, 4, 3, 1))), np.array([4e5, 6e6, 100])
    translated = [
        dataclasses.replace(instance, model=Model(instance.model.vertices + shift, instance.model.triangles))
        for instance in storey.instances
    ]
    cam_to_world = sample_random_poses(np.random.default_rng(0), 0.5, 1.8, 10)
    near = rasterise_views(pack_storey(storey), cam_to_world, CAMERA)
    cam_to_world[:, :3, 3] += shift
    far = rasterise_views(pack_storey(Storey(tuple(translated), ())), cam_to_world, CAMERA)
    np.testing.assert_allclose(far.depth_m, near.depth_m, atol=1e-4)


def test_depth_of_fronto_parallel_wall_is_constant():
    views = rasterise_views(
        pack_storey(make_box_room()), make_poses(np.array([[4.0, 2, 1.3]]), *np.zeros((3, 1))), CAMERA
    )
    np.testing.assert_allclose(views.depth_m, 1, atol=1e-6)


def test_closed_mesh_has_no_cracks():
    sphere = trimesh.creation.icosphere(4)
    storey = Storey((Instance(Model(sphere.vertices, sphere.faces), np.eye(4), "", ""),), ())
    cam_to_world = sample_random_poses(np.random.default_rng(0), -0.5, 0.5, 30)
    cam_to_world[0] = np.eye(4)  # edges pass exactly through pixel centres
    assert rasterise_views(
        pack_storey(storey), cam_to_world, Intrinsics(321, 241, 160, 160, 160, 120)
    ).instance.all()


def test_flat_rug_on_overlapping_floors_has_no_z_fighting():
    storey, rug = make_box_room(), make_box_instance((0.3, 0.2, 0, 4.1, 3.9, 0), "floor_mat")
    second_floor = make_box_instance((-3, -1.7, -0.2, 9, 7, 0), "floor", shell=True)
    cam_to_world = sample_random_poses(np.random.default_rng(0), 0.5, 2, 20)
    lifted = rasterise_views(
        pack_storey(make_box_room(make_box_instance((0.3, 0.2, 0, 4.1, 3.9, 2e-4)))), cam_to_world, CAMERA
    ).instance
    flat = rasterise_views(
        pack_storey(Storey((*storey.instances, rug, second_floor), ())), cam_to_world, CAMERA
    ).instance
    assert np.mean(lifted == 7) > 0.1 and np.mean(flat == lifted) > 0.999


def test_empty_view_has_zero_depth_and_instance_ids():
    views = rasterise_views(
        pack_storey(make_box_room()), make_poses(np.array([[9.0, 2, 1]]), *np.zeros((3, 1))), CAMERA
    )
    assert not views.depth_m.any() and not views.instance.any()


def test_simplified_meshes_approximate_exact_meshes(house):
    storey = house.storeys[0]
    cam_to_world = sample_random_poses(np.random.default_rng(1), (38.5, -41, 0.8), (48, -37.8, 2.2), 100)
    simplified = rasterise_views(
        pack_storey(storey), cam_to_world, CAMERA.scale_to_size(40), tolerance_px=1.5
    )
    exact = RayCaster(storey).render_views(cam_to_world, CAMERA.scale_to_size(40))
    labels = PreparedStorey(storey, NYU40).labels
    assert np.mean(labels[simplified.instance] == labels[exact.instance]) > 0.97
    assert np.mean(abs(simplified.depth_m - exact.depth_m) < 1e-4) < 0.99


def test_read_only_poses_from_ray_are_accepted():
    cam_to_world = sample_random_poses(np.random.default_rng(0), 0.5, 2, 2)
    expected = rasterise_views(pack_storey(make_box_room()), cam_to_world, CAMERA)
    cam_to_world.flags.writeable = False
    np.testing.assert_array_equal(
        rasterise_views(pack_storey(make_box_room()), cam_to_world, CAMERA).depth_m, expected.depth_m
    )


@pytest.mark.parametrize("tolerance_px", [0, 1.5])
def test_facets_match_depth_and_instance_ids_of_views(tolerance_px):
    storey = pack_storey(Builtin().load("builtin-000001").storeys[0])
    cam_to_world = sample_random_poses(np.random.default_rng(0), (0.7, 0.7, 1), (1.8, 1.8, 2.3), 10)
    views = rasterise_views(storey, cam_to_world, OFF_CENTRE_CAMERA, tolerance_px)
    for pose, depth_m, instance in zip(cam_to_world, views.depth_m, views.instance, strict=True):
        facets = rasterise_facets(storey, pose, OFF_CENTRE_CAMERA, tolerance_px)
        np.testing.assert_array_equal(facets.depth_m, depth_m)
        np.testing.assert_array_equal(facets.instance[facets.facet], instance)


def test_facet_normals_equal_triangle_normals_and_face_camera():
    rng = np.random.default_rng(0)
    mirrored = np.diag([-1.0, 2, 1, 1])
    instances = [Instance(make_triangle_soup(rng, 1, 1.0), mirrored, "", "") for _ in range(40)]
    a, b, c = np.concatenate([instance.compute_world_triangles() for instance in instances]).transpose(
        1, 0, 2
    )
    facet_count = 0
    for pose in sample_random_poses(rng, -1, 1, 10):
        normal = np.cross(b - a, c - a)
        normal *= np.sign((normal * (pose[:3, 3] - a)).sum(axis=1, keepdims=True))
        normal = normal / np.linalg.norm(normal, axis=1, keepdims=True) @ pose[:3, :3]
        facets = rasterise_facets(pack_storey(Storey(tuple(instances), ())), pose, OFF_CENTRE_CAMERA)
        np.testing.assert_allclose(facets.normal, np.vstack([[0, 0, 0], normal])[facets.instance], atol=1e-3)
        assert facets.instance[0] == 0
        facet_count += len(facets.instance) - 1
    assert facet_count > 30
