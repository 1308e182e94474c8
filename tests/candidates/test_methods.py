"""Tests of each method's search, on rooms with known expected results."""

import dataclasses
import math

import numpy as np
import pytest
import shapely

import viewsel
from tests.synthetic_scenes import make_box_instance, make_box_room
from viewsel.camera import Intrinsics, compute_tilt_and_roll, looking_at
from viewsel.candidates.parts import Proposals
from viewsel.candidates.scorers import ObjectScorer
from viewsel.candidates.search import RoomSearch
from viewsel.candidates.shots import CandidateRenders
from viewsel.classes import NYU40
from viewsel.config.compose import CONF_DIRECTORY
from viewsel.methods.rand import get_paper_overrides
from viewsel.prior.pose_distribution import Pose, PoseDistribution
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.render.raster import rasterise_views
from viewsel.scenes.builtin.source import Builtin

METHODS = sorted(file.stem for file in (CONF_DIRECTORY / "method").glob("[!_]*.yaml"))


def run_search(method, target, storey=None, *overrides):
    storey = storey or Builtin(types="living_room").load("builtin-000001").storeys[0]
    world, settings = (
        PreparedStorey(storey, NYU40),
        viewsel.configure(f"method={method}", *overrides).job.method.search,
    )
    room_search = RoomSearch(settings, target, world, storey.rooms[0], "s", 0)
    return world, room_search.rescore_best(room_search.score_coarse())


def get_heights_and_tilts(candidates):
    return candidates.cam_to_world[:, 2, 3], np.degrees(
        compute_tilt_and_roll(candidates.cam_to_world[:, 2, :3])[0]
    )


def render_candidates(world, room, cam_to_world, camera, target):
    return CandidateRenders(
        rasterise_views(world.packed, cam_to_world, camera),
        Proposals.from_sample(cam_to_world),
        camera,
        world,
        room,
        target,
    )


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.slow
def test_conf_matches_class_defaults_and_search_is_deterministic(name, target):
    method = viewsel.configure(f"method={name}").job.method
    assert method == type(method)()
    (_, first), (_, second) = (run_search(name, target) for _ in range(2))
    assert 4 < len(first) <= method.budget.keep and np.array_equal(first.cam_to_world, second.cam_to_world)
    rotations = first.cam_to_world[:, :3, :3]
    assert (
        np.allclose(rotations @ rotations.transpose(0, 2, 1), np.eye(3))
        and (np.linalg.det(rotations) > 0).all()
    )


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.slow
def test_search_terminates_in_empty_and_full_rooms(name, target):
    assert (
        len(
            run_search(
                name,
                target,
                make_box_room(make_box_instance((0, 0, 0, 5, 4, 2.6))),
                "method.budget.cameras=30",
            )[1]
        )
        == 0
    )
    empty = run_search(name, target, make_box_room(), "method.budget.cameras=30")[1]
    assert (len(empty) == 0) == (name in ("cat", "zhang", "blenderproc"))


@pytest.mark.parametrize(
    ("name", "heights", "tilts"),
    [
        ("hum", (1.55, 1.55), (0, 22)),
        ("heur", (1.5, 1.6), (11.3, 11.32)),
        ("zhang", (1.5, 1.6), (11.3, 11.32)),
        ("blenderproc", (1.4, 1.8), (13, 20)),
        ("infinigen", (0.5, 2.2), (-5, 30)),
    ],
)
def test_heights_and_tilts_are_in_published_ranges(name, heights, tilts, target):
    for values, (low, high) in zip(
        get_heights_and_tilts(run_search(name, target)[1]), (heights, tilts), strict=True
    ):
        assert low - 1e-6 <= values.min() and values.max() <= high + 1e-6


def get_mounts(candidates):
    """Return (N, 3) heights in metres, and tilts and rolls in degrees."""
    poses = candidates.cam_to_world
    return np.column_stack([poses[:, 2, 3], *np.degrees(compute_tilt_and_roll(poses[:, 2, :3]))])


@pytest.mark.parametrize("name", sorted(set(METHODS) - {"cat"}))
@pytest.mark.slow
def test_method_obeys_pose(name, target):
    pose = Pose(height_m=(1.1, 1.2), tilt_deg=(3, 5), roll_deg=(-8, -6))
    target = dataclasses.replace(target, holds=dataclasses.replace(target.holds, overrides=pose))
    mounts = get_mounts(run_search(name, target, None, "method.budget.cameras=60")[1])
    low, high = np.transpose(dataclasses.astuple(pose))
    assert len(mounts) and (low - 1e-4 <= mounts).all() and (mounts <= high + 1e-4).all()


def test_rand_follows_the_examples_mount_except_for_its_own_ranges(target):
    robot = PoseDistribution(np.array([0.51]), np.array([-10.0]), np.array([90.0]))
    target = dataclasses.replace(target, holds=robot)
    mounts = get_mounts(run_search("rand", target, make_box_room())[1])
    assert (np.abs(mounts - [0.51, -10, 90]) < [0.06, 6, 0.01]).all()
    mounts = get_mounts(run_search("rand", target, make_box_room(), "method.proposer.height_m=[2,2]")[1])
    assert (np.abs(mounts - [2, -10, 90]) < [0.001, 6, 0.01]).all()


def test_paper_rand_covers_all_heights_and_directions(target):
    options = "method.budget.cameras=600", "method.budget.keep=600", *get_paper_overrides("rand")[1:]
    heights, tilts = get_heights_and_tilts(run_search("rand", target, make_box_room(), *options)[1])
    assert (
        heights.min() < 0.4
        and heights.max() > 2.2
        and np.mean(np.abs(tilts) < 30) == pytest.approx(0.5, abs=0.07)
    )


def test_cat_centres_each_object_in_one_view(target):
    storey = make_box_room(
        make_box_instance((2, 2, 0, 2.5, 2.5, 0.9), "chair"), make_box_instance((4.5, 1, 0, 5, 2, 1.8))
    )
    world, candidates = run_search("cat", target, storey)
    centre_ids = rasterise_views(
        world.packed, candidates.cam_to_world, Intrinsics(1, 1, 1, 1, 0, 0)
    ).instance.ravel()
    assert (
        sorted(centre_ids) == [7, 8]
        and (candidates.class_scores.argmax(axis=1) + 1 == world.labels[centre_ids]).all()
    )


def test_traj_spans_room_avoids_furniture_and_faces_it(target):
    storey = make_box_room(make_box_instance((3, 0, 0, 5, 2, 0.8), "table"), size=(8, 3, 2.6))
    candidates = run_search("traj", target, storey, "method.budget.cameras=200", "method.budget.keep=200")[1]
    eyes = candidates.cam_to_world[:, :3, 3]
    assert (
        np.ptp(eyes[:, 0]) > 7 and not shapely.intersects_xy(shapely.box(2.9, 0, 5.1, 2.1), eyes[:, :2]).any()
    )
    np.testing.assert_allclose(candidates.cam_to_world, looking_at(eyes, np.array([4, 1, 0.4])), atol=1e-9)


def test_zhang_keeps_one_view_for_each_sector(target):
    directions = run_search("zhang", target)[1].cam_to_world[:, :3, 2]
    assert sorted(np.arctan2(directions[:, 1], directions[:, 0]) % math.tau // (math.tau / 6)) == [
        0,
        1,
        2,
        3,
        4,
        5,
    ]


def test_zhang_reproduces_the_published_scores(data, house, target):
    [storey], [directory] = house.storeys, (data / "suncg/cameras").iterdir()
    world, focal = PreparedStorey(storey, NYU40), 320 / math.tan(0.5534)
    scorer, camera = (
        viewsel.configure("method=zhang").job.method.scorer,
        Intrinsics(640, 480, focal, focal, 319.5, 239.5),
    )
    rows, names = (
        np.loadtxt(directory / "room_camera.txt"),
        (directory / "room_camera_name.txt").read_text().split(),
    )
    assert len(rows) == 8
    for row, name in zip(rows, names, strict=True):
        eye, forward = row[:6].reshape(2, 3) @ storey.source_to_world[:3, :3].T
        [room] = [room for room in storey.rooms if name.startswith(f"Room#{room.id}_")]
        shots = render_candidates(world, room, looking_at(eye[None], eye + forward), camera, target)
        assert scorer.score(shots)[0] == pytest.approx(row[11], abs=0.1)


def test_baseline_scores_match_analytic_values(target):
    """The left 30% of the view is a bed at 2 m, and the rest is a wall at 3 m."""
    storey = make_box_room(make_box_instance((4, 2.2, 0, 4.001, 4, 2.6), "bed"))
    world, camera = PreparedStorey(storey, NYU40), Intrinsics(40, 20, 80, 80, 19.5, 9.5)
    shots = render_candidates(
        world, storey.rooms[0], looking_at(np.array([[2, 2, 1.3]]), np.array([3, 2, 1.3])), camera, target
    )
    blenderproc, infinigen = (
        viewsel.configure(f"method={name}").job.method.scorer for name in ("blenderproc", "infinigen")
    )
    assert dataclasses.replace(blenderproc, least_score=0).score(shots) == pytest.approx(
        (10 * 0.3 + 0.7) * 2 / 3 * 0.7 * 0.3
    )
    assert np.isnan(blenderproc.score(shots)) and np.isnan(
        dataclasses.replace(infinigen, nearest_m=2.1).score(shots)
    )
    assert infinigen.score(shots) == pytest.approx(math.sqrt(0.3 * 0.7) + 1.5 * 2, abs=0.05)
    assert ObjectScorer().score(shots) == pytest.approx(math.log(30))


def test_match_follows_example_poses_and_aims_at_small_objects(target):
    storey = make_box_room(make_box_instance((0, 4, 0.9, 0.05, 4.4, 1.5), "towel"), size=(9, 8, 2.6))
    candidates = {
        aimed_share: run_search("match", target, storey, f"method.proposer.aimed_share={aimed_share}")[1]
        for aimed_share in (0, 1)
    }
    towel_frequency = {
        aimed_share: np.mean(result.class_shares[:, NYU40.index("towel")] > 0.005)
        for aimed_share, result in candidates.items()
    }
    assert towel_frequency[1] > 0.9 > 0.4 > towel_frequency[0]
    heights, tilts = get_heights_and_tilts(candidates[1])
    assert np.median(heights) == pytest.approx(np.nanmedian(target.prior.height_m), abs=0.1)
    assert np.median(tilts) == pytest.approx(np.nanmedian(target.prior.tilt_deg), abs=5)
