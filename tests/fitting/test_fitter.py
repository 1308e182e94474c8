"""The fit recovers the rooms that frames were rendered in, and keeps every class."""

import dataclasses
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fitting.rendered_priors import ROBOT_CLASSES, render_prior, write_robot_table
from viewsel.classes import NYU40
from viewsel.fitting.fitter import PriorFitter
from viewsel.fitting.type_shares import retain_classes
from viewsel.scenes.builtin.distribution import RoomDistribution, choose_room_type
from viewsel.scenes.builtin.source import Builtin
from viewsel.scenes.mixed import MixedSource, fit_rooms

pytestmark = pytest.mark.slow


def list_rooms(source):
    return [source.load(scene_id).storeys[0].rooms[0] for scene_id in source.scene_ids()]


@pytest.fixture(scope="module")
def kitchen_prior():
    return render_prior(Builtin(count=8, seed=5, types="kitchen"))


def test_kitchen_frames_get_kitchens_and_every_class_stays(kitchen_prior, capsys):
    mix = fit_rooms(MixedSource(a=Builtin(count=50), b=Builtin(fit=False)), PriorFitter(kitchen_prior))
    [line] = capsys.readouterr().err.splitlines()
    assert "% kitchen" in line and "scenes.a.fit=false" in line and mix["b"].fitted == RoomDistribution()
    storeys = [mix["a"].load(scene_id).storeys[0] for scene_id in mix["a"].scene_ids()]
    assert Counter(storey.rooms[0].type for storey in storeys)["kitchen"] > 30
    classes = {instance.class_name for storey in storeys for instance in storey.instances}
    assert {"bed", "toilet", "sofa", "desk"} <= classes


def test_corridor_frames_with_custom_classes_get_corridors(tmp_path):
    table = write_robot_table(tmp_path / "labels.csv")
    prior = render_prior(Builtin(count=10, seed=5, types="corridor", labels=table), ROBOT_CLASSES, 0.5)
    shares = Builtin(labels=table).fit_rooms(PriorFitter(prior)).fitted.type_shares
    assert shares["corridor"] > 0.5 and shares["bedroom"] < 0.1


def test_explicit_types_win_and_the_size_and_the_classes_are_fitted():
    source, fitted = Builtin(count=8, types="living_room"), {}
    for size_scale, factor in ((0.9, 0.1), (1.5, 3)):
        truth = RoomDistribution(size_scale=size_scale, class_factors={"bookshelf": factor})
        prior = render_prior(dataclasses.replace(source, seed=5, fitted=truth))
        fitted[size_scale] = source.fit_rooms(PriorFitter(prior))
    small, large = fitted.values()
    assert {room.type for room in list_rooms(large)} == {"living_room"}
    assert large.fitted.size_scale > 1.2 * small.fitted.size_scale
    small_area, large_area = (sum(room.floor.area for room in list_rooms(rooms)) for rooms in (small, large))
    assert large_area > 1.3 * small_area
    assert large.fitted.class_factors["bookshelf"] > 1 >= small.fitted.class_factors.get("bookshelf", 1)


def test_listed_types_keep_their_default_shares(kitchen_prior):
    source = Builtin(count=6, types=["bathroom", "kitchen"])
    fitted = source.fit_rooms(PriorFitter(kitchen_prior))
    assert [room.type for room in list_rooms(fitted)] == [room.type for room in list_rooms(source)]


def test_fit_depends_on_neither_the_cache_nor_the_count_and_seed(kitchen_prior, tmp_path, monkeypatch):
    expected = Builtin(types="kitchen").fit_rooms(PriorFitter(kitchen_prior)).fitted
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert Builtin(count=9, seed=3, types="kitchen").fit_rooms(PriorFitter(kitchen_prior)).fitted == expected


@pytest.mark.parametrize("classes", [NYU40, tuple(f"part {index}" for index in range(40))])
def test_frames_without_depth_keep_the_size(classes):
    source = Builtin(count=2, types="kitchen")
    prior = render_prior(source, has_depth=False)
    fitted = source.fit_rooms(PriorFitter(dataclasses.replace(prior, classes=classes))).fitted
    assert fitted.size_scale == 1 and bool(fitted.class_factors) == (classes == NYU40)


@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(st.integers(0, 2**32))
def test_retained_shares_keep_every_class(seed):
    rng = np.random.default_rng(seed)
    type_classes = rng.integers(7, size=(8, 20)) / 6 * (rng.random((8, 20)) < 0.3)
    default_shares = rng.dirichlet(np.ones(8))
    shares = retain_classes(np.eye(8)[0], default_shares, type_classes)
    expected = np.minimum(default_shares @ type_classes, 0.04 * type_classes.max(axis=0))
    assert (shares @ type_classes > expected - 1e-6).all()
    assert shares.sum() == pytest.approx(1) and shares[0] > 0.55


@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(st.integers(0, 999), st.lists(st.integers(0, 50), min_size=1, max_size=9).filter(any))
def test_fifty_rooms_have_each_type_to_within_one_room(seed, weights):
    shares = {f"type {index}": weight for index, weight in enumerate(weights)}
    counts = Counter(choose_room_type(shares, seed, index) for index in range(50, 100))
    assert all(abs(counts[name] - 50 * share / sum(weights)) < 1 for name, share in shares.items())
