import dataclasses

import numpy as np
import pytest
import shapely

from benchmarks import plain
from tests.synthetic_scenes import CAMERA, make_box_instance, make_box_room, sample_random_poses
from viewsel.camera import compute_tilt_and_roll
from viewsel.candidates.likelihood import LikelihoodScorer
from viewsel.candidates.search import Budget, RoomSearch
from viewsel.candidates.shots import CandidateRenders
from viewsel.candidates.voxels import VoxelProposer, voxelise_room
from viewsel.classes import NYU40
from viewsel.methods.datamatch import DataMatch
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.render.proximity import is_near_geometry
from viewsel.render.raster import rasterise_views
from viewsel.scenes.builtin.source import Builtin


def create_room_search(storey, target, room_index=0, seed=0, **budget):
    world = PreparedStorey(storey, NYU40)
    return world, RoomSearch(
        DataMatch(budget=Budget(**budget)).search, target, world, storey.rooms[room_index], "s", seed
    )


@pytest.mark.parametrize(
    "floor",
    [
        shapely.box(0, 0, 1, 1),
        shapely.box(50, 0, 90, 30),
        shapely.box(0, 0, 20, 0.9),
        shapely.box(0, 0, 6, 6) - shapely.box(1, 1, 7, 7),
    ],
)
def test_voxel_count_is_in_range_and_voxels_are_above_floor(floor):
    voxels = voxelise_room(dataclasses.replace(make_box_room().rooms[0], floor=floor), 0.4)
    assert 1_000 <= len(voxels.low_m) <= 10_000
    assert shapely.contains_xy(floor, (voxels.low_m + voxels.size_m / 2)[:, :2]).all()
    assert len(voxels.low_m) * voxels.size_m.prod() == pytest.approx(floor.area * 2.6, rel=0.2)


def test_voxel_weights_match_numpy(target):
    storey = make_box_room(
        make_box_instance((3, 2, 0, 4, 3, 0.8), "table"), make_box_instance((0, 0, 0, 1, 2, 0.5), "bed")
    )
    world, voxels, rng = (
        PreparedStorey(storey, NYU40),
        voxelise_room(storey.rooms[0], 0.4),
        np.random.default_rng(0),
    )
    actual, expected = (
        VoxelProposer().compute_voxel_weights(voxels, world, target, rng),
        plain.compute_voxel_weights(world, voxels, target, rng),
    )
    assert actual.mean() == pytest.approx(expected.mean(), rel=0.02)
    assert np.corrcoef(actual, expected)[0, 1] > 0.9


def test_rough_ray_hits_approximate_exact_hits(furniture):
    world = PreparedStorey(Builtin(furniture=furniture).load("builtin-000001").storeys[0], NYU40)
    rng, centre = np.random.default_rng(0), world.storey.rooms[0].floor.representative_point()
    rays = np.hstack([np.tile([centre.x, centre.y, 1.6], (20_000, 1)), rng.normal(size=(20_000, 3))])
    rays[:, 3:] /= np.linalg.norm(rays[:, 3:], axis=1, keepdims=True)
    (rough_m, rough), (exact_m, exact) = world.rough_rays.cast_rays(rays), world.rays.cast_rays(rays)
    objects = world.is_object[exact]
    assert np.mean((rough == exact)[objects] & (abs(rough_m - exact_m)[objects] < 0.05)) > 0.9
    assert np.mean(abs(rough_m - exact_m)[objects] > 1e-4) > 0.05


def test_positions_follow_voxel_weights_and_tilts_follow_examples(target):
    storey = make_box_room(make_box_instance((0, 0, 0, 1, 1, 0.5), "bed"), size=(14, 4, 2.6))
    beds_only = dataclasses.replace(target, class_weights=np.array(NYU40) == "bed")
    sampler = VoxelProposer().sampler(
        PreparedStorey(storey, NYU40), storey.rooms[0], beds_only, np.random.default_rng(0)
    )
    cam_to_world = sampler(2000)
    assert np.mean(cam_to_world[:, 0, 3] < 5) > 0.9
    tilt_deg = np.degrees(compute_tilt_and_roll(cam_to_world[:, 2, :3])[0])
    assert np.median(tilt_deg) == pytest.approx(np.nanmedian(target.prior.tilt_deg), abs=1)


def test_scores_match_numpy(target):
    world = PreparedStorey(Builtin().load("builtin-000002").storeys[0], NYU40)
    views = rasterise_views(
        world.packed, sample_random_poses(np.random.default_rng(0), -0.5, 2.3, 20), CAMERA.scale_to_size(53)
    )
    shots = CandidateRenders(views, None, None, world, None, target)
    scores, fractions = LikelihoodScorer().score(shots), shots.class_shares
    labels = world.labels[views.instance]
    expected = [
        plain.compute_class_scores(label, depth_m, target)
        for label, depth_m in zip(labels, views.depth_m, strict=True)
    ]
    assert np.count_nonzero(expected) > 20
    np.testing.assert_allclose(scores, expected, rtol=1e-5)
    np.testing.assert_allclose(fractions, (labels[..., None] == np.arange(1, 41)).mean(axis=(1, 2)))


@pytest.mark.parametrize("room", [1, 2])
def test_rescoring_reaches_97_percent_of_exhaustive_score(house, target, room):
    world, search = create_room_search(house.storeys[0], target, room, seed=11)
    coarse = search.score_coarse()
    best = search.rescore_best(coarse)
    assert (len(coarse), len(best)) == (1500, 20)
    exhaustive = np.sort(plain.score_cameras(world, coarse.cam_to_world, target).sum(axis=1))[-20:]
    assert plain.score_cameras(world, best.cam_to_world, target).sum() >= 0.97 * exhaustive.sum()


def test_every_camera_is_valid_and_every_rejection_is_counted(target):
    storey = make_box_room(make_box_instance((0, 0, 0, 2, 2, 2.5)), ceiling=False)
    world, search = create_room_search(storey, target, cameras=400)
    coarse = search.score_coarse()
    eyes = coarse.cam_to_world[:, :3, 3]
    assert len(coarse) == 400 == search.attempt_count - search.rejection_counts.total()
    assert {"inside_object", "near_geometry", "empty_view", "close_up"} <= set(+search.rejection_counts)
    assert not (eyes < (2, 2, 2.5)).all(axis=1).any() and not is_near_geometry(world.packed, eyes, 0.2).any()
    assert search.rescore_best(coarse).class_shares.sum(axis=1).min() >= 0.9 - 1e-9


def test_attempts_are_bounded_when_no_camera_is_valid(target):
    _, search = create_room_search(make_box_room(make_box_instance((0, 0, 0, 5, 4, 2.6))), target, cameras=50)
    assert len(search.rescore_best(search.score_coarse())) == 0
    assert search.attempt_count == search.rejection_counts.total() == 500
