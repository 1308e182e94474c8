"""Settings survive storage, and the command line and the Python API resolve them alike."""

import contextlib
import dataclasses
import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import viewsel
from viewsel import Job, Render
from viewsel.cli import main
from viewsel.config.compose import list_options
from viewsel.methods.datamatch import DataMatch
from viewsel.prior.pose_distribution import Pose
from viewsel.runs.manifest import read_manifest
from viewsel.runs.migrations import migrate_settings
from viewsel.runs.stored_settings import load_settings, restore_settings
from viewsel.scenes.builtin.source import Builtin
from viewsel.scenes.filter import RoomFilter
from viewsel.scenes.front3d import Front3d
from viewsel.scenes.mesh.source import Meshes
from viewsel.scenes.suncg import Suncg
from viewsel.selection.matching import MatchSelector
from viewsel.selection.selectors import BestSelector, GreedySelector
from viewsel.serialization import serialize_settings

FIELD_NAMES = [field.name for field in dataclasses.fields(Job)]
OPTIONS = [
    (group, name)
    for group in ("scenes", "examples", "method")
    for name in list_options(group)
    if name != "custom"
]

seeds = st.integers(0, 2**62)
paths = st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"]), max_size=12).map(
    "/data/a{}".format
)
lengths = st.floats(0.1, 9)
room_filters = st.builds(RoomFilter, lengths, st.none() | lengths, st.integers(0, 4), st.integers(0, 9))
sources = st.one_of(
    st.builds(
        Builtin,
        count=st.integers(1, 999),
        seed=seeds,
        types=st.none() | st.just(["office"]),
        rooms=room_filters,
    ),
    st.builds(
        Meshes,
        paths,
        up=st.sampled_from([None, "z", "-x"]),
        unit=st.sampled_from(["cm", 0.3]),
        rooms=room_filters,
    ),
    st.builds(Suncg, paths, labels=st.none() | paths),
    st.builds(Front3d, paths, rooms=room_filters),
)
class_tables = st.dictionaries(st.text(min_size=1, max_size=6), st.integers(0, 9), max_size=3)
selectors = st.one_of(
    st.builds(GreedySelector, st.just("frequency") | class_tables),
    st.builds(BestSelector, apart=st.none() | st.tuples(lengths, lengths)),
    st.builds(MatchSelector, share_weight=lengths),
)
jobs = st.builds(
    Job,
    scenes=sources | st.dictionaries(st.sampled_from(["b", "a", "scans"]), sources, min_size=1),
    method=st.builds(DataMatch, selector=selectors, class_weights=st.just("paper") | class_tables),
    render=st.builds(
        Render,
        width=st.none() | st.integers(16, 999),
        layers=st.lists(st.sampled_from(["rgb", "hha", "label"]), min_size=1),
        seed=seeds,
    ),
    pose=st.builds(Pose, height_m=st.none() | lengths),
    views=st.integers(1, 10**6),
    seed=seeds,
)


def store_settings(value):
    return json.loads(json.dumps(serialize_settings(value)))


def serialize_as_version_1(value):
    if isinstance(value, tuple):
        return list(map(serialize_as_version_1, value))
    if not dataclasses.is_dataclass(value):
        return serialize_settings(value)
    fields = {
        field.name: serialize_as_version_1(getattr(value, field.name))
        for field in dataclasses.fields(value)
        if field.name not in getattr(value, "OMITTED_IF_NONE", ())  # version 1 lacks these
    }
    return {"_target_": f"{type(value).__module__}.{type(value).__name__}", **fields}


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(jobs)
def test_settings_round_trip(job):
    restored = restore_settings(Job(), store_settings(job), FIELD_NAMES)
    assert restored == job and json.dumps(store_settings(restored)) == json.dumps(store_settings(job))


@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(jobs, jobs)
def test_given_settings_override_stored_ones(stored, job):
    restored = restore_settings(job, store_settings(stored), FIELD_NAMES)
    assert (restored.scenes, restored.method, restored.views) == (job.scenes, job.method, job.views)
    assert restored.render == job.render


@pytest.mark.parametrize(("group", "name"), OPTIONS)
@pytest.mark.slow
def test_every_option_is_stored_under_its_name(group, name):
    needs_path = group != "method" and name not in ("builtin", "nyuv2")
    value = getattr(viewsel.configure(f"{group}={name}", *[f"{group}.path=/data"] * needs_path).job, group)
    stored = store_settings(value)
    assert (
        stored["_type_"] == name
        and "viewsel" not in json.dumps(stored)
        and "custom" not in json.dumps(stored)
    )
    assert load_settings(stored) == value
    if name != "cover":  # format version 1 has no such method
        assert migrate_settings(serialize_as_version_1(value)) == stored


@pytest.mark.parametrize(
    ("overrides", "job"),
    [
        (["seed=7"], Job(seed=7)),
        (["seed=7", "scenes.count=3", "render.width=64"], Job(Builtin(3), render=Render(64), seed=7)),
        (["seed=7", "scenes.seed=0", "render.seed=0"], Job(Builtin(seed=0), render=Render(seed=0), seed=7)),
        (
            ["seed=7", "scenes=[a:builtin,b:builtin]", "scenes.b.seed=1"],
            Job({"a": Builtin(), "b": Builtin(seed=1)}, seed=7),
        ),
    ],
)
def test_seed_has_the_same_effect_in_both_interfaces(overrides, job):
    configured = viewsel.configure(*overrides).job
    assert configured == job
    reseeded = viewsel.configure(*overrides, "seed=8").job
    assert dataclasses.replace(job, seed=8) == dataclasses.replace(configured, seed=8) == reseeded
    assert dataclasses.replace(pickle.loads(pickle.dumps(job)), views=200) == job


def test_omitted_seeds_follow_the_job():
    job = Job(seed=7)
    assert (job.scenes.seed, job.render.seed) == (7, 7)


def test_omitted_settings_stay_omitted_after_replace():
    stored = store_settings(Job(scenes=Meshes("/data"), render=Render(width=64, sensor="kinect")))
    for job in (Job(), viewsel.configure().job):
        restored = restore_settings(dataclasses.replace(job, out="other"), stored, ["scenes", "render"])
        assert (restored.scenes, restored.render.sensor) == (Meshes("/data"), "kinect")


def test_a_default_value_that_is_given_overrides_the_stored_one():
    stored = store_settings(Job(scenes=Meshes("/data"), render=Render(width=64, sensor="kinect")))
    configured = viewsel.configure("scenes=builtin", "render.sensor=none").job
    for job in (Job(scenes=Builtin(), render=Render(sensor="none")), configured):
        restored = restore_settings(job, stored, ["scenes", "render"])
        assert (restored.scenes, restored.render) == (Builtin(), Render(width=64))


def read_results(out):
    """Return all that a run's results consist of, apart from its own path and its timings."""
    files = [*out.glob("dataset/**/*.*"), *out.glob("export/**/*.*"), out / "views.parquet"]
    metrics = json.loads((out / "metrics.json").read_bytes())
    return (
        {path.relative_to(out): path.read_bytes() for path in files},
        {key: value for key, value in metrics.items() if key not in ("measured", "examples")},
        read_manifest(out)["settings"] | {"out": None},
    )


def test_both_interfaces_give_the_same_files(tmp_path, workers, monkeypatch):
    cli_out, api_out = tmp_path / "cli", tmp_path / "api"
    steps = [
        (
            "run seed=7 views=4 scenes=builtin scenes.count=2 render.width=48 render.sensor=kinect",
            viewsel.run,
            {"seed": 7, "views": 4, "scenes": Builtin(count=2), "render": Render(width=48, sensor="kinect")},
        ),
        ("render seed=3 render.height=24", viewsel.render_views, {"seed": 3, "render": Render(height=24)}),
        ("evaluate", viewsel.evaluate, {}),
        ("export", viewsel.export_views, {}),
    ]
    monkeypatch.setattr("viewsel.config.build.Workers", lambda *_, **__: contextlib.nullcontext(workers))
    for command_line, function, fields in steps:
        assert main([*command_line.split(), f"out={cli_out}"]) == 0
        function(Job(**fields, out=api_out), workers)
    assert read_results(cli_out) == read_results(api_out)
    stored = viewsel.load_views(api_out).settings
    assert (stored["scenes"]["seed"], stored["render"]["seed"], stored["render"]["sensor"]) == (
        7,
        3,
        "kinect",
    )
    assert not any("viewsel." in (api_out / name).read_text() for name in ("manifest.json", "metrics.json"))


def test_omitted_numbers_stay_omitted_in_a_copy():
    stored = store_settings(Job(views=900, per_room=2, seed=3))
    for job in (Job(), viewsel.configure().job):
        restored = restore_settings(dataclasses.replace(job, render={"width": 64}), stored, FIELD_NAMES)
        assert (restored.views, restored.per_room, restored.seed, restored.render.seed) == (900, 2, 3, 3)
        restored = restore_settings(dataclasses.replace(job, views=200, seed=0), stored, FIELD_NAMES)
        assert (restored.views, restored.per_room, restored.seed, restored.scenes.seed) == (200, None, 0, 0)


def test_a_new_seed_keeps_seeds_that_were_set_separately():
    stored = store_settings(Job(scenes=Builtin(seed=2), render=Render(seed=3), seed=7))
    restored = restore_settings(Job(seed=8), stored, FIELD_NAMES)
    assert (restored.scenes.seed, restored.render.seed) == (2, 3)
