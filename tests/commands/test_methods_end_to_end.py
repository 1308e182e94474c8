"""End-to-end tests of methods, metrics and plug-ins."""

import csv
import dataclasses
import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import viewsel
from tests.candidates.test_methods import METHODS
from tests.synthetic_scenes import SMALL_BUDGET_OVERRIDES, write_example_frames
from viewsel import cli
from viewsel.stages.search_worker import SearchTask

DOCUMENTED_PLUGINS = re.findall(
    r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/extending.md").read_text(), re.DOTALL
)


def make_job(output_directory, *overrides):
    defaults = "scenes.count=3", "render.width=80", "render.layers=[depth,label]"
    return viewsel.configure(*defaults, f"out={output_directory}", *overrides).job


def read_json(output_directory, name):
    return json.loads((output_directory / f"{name}.json").read_text())


def run_cli(working_directory, *arguments, **environment):
    command = [sys.executable, "-P", "-m", "viewsel", *arguments]
    return subprocess.run(
        command, cwd=working_directory, capture_output=True, text=True, env=os.environ | environment
    )


def test_match_has_lower_emd_and_class_share_gap_than_datamatch(tmp_path, workers):
    for method in ("match", "datamatch"):
        viewsel.run(make_job(tmp_path / method, f"method={method}", "scenes.count=100", "views=200"), workers)
    match_metrics, datamatch_metrics = (
        read_json(tmp_path / method, "metrics") for method in ("match", "datamatch")
    )
    assert (
        match_metrics["emd"]["mean"] < 0.55 * datamatch_metrics["emd"]["mean"]
        and match_metrics["class_share_gap"] < 0.6 * datamatch_metrics["class_share_gap"]
    )
    assert match_metrics["classes_per_view"] > datamatch_metrics["classes_per_view"]


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"cover"}))  # test_learn.py gives it a backbone
def test_per_room_sets_the_view_count_of_every_room(tmp_path, workers, method):
    rows = viewsel.run(
        make_job(tmp_path, f"method={method}", "per_room=2", "views=1", "method.budget.cameras=200"), workers
    ).rows
    assert (
        list(Counter(rows["scene_id"].to_pylist()).values()) == [2, 2, 2]
        and len(set(rows["view_id"].to_pylist())) == 6
    )


@pytest.mark.parametrize("method", ["zhang", "cat", "infinigen", "heur"])
def test_per_room_one_selects_the_highest_score(tmp_path, workers, method):
    rows = viewsel.select(make_job(tmp_path, f"method={method}", "per_room=1"), workers).rows
    pool = viewsel.load_candidates(tmp_path)
    assert rows["score"].to_pylist() == [pool.score[pool.room == room].max() for room in range(3)]


def test_classes_unknown_to_the_run_are_reported_as_missed(tmp_path, workers):
    frames = (
        "examples=folder",
        f"examples.path={write_example_frames(tmp_path / 'f')}",
        "examples.classes=[wall,floor,a,b,c,d,table]",
    )
    viewsel.run(make_job(tmp_path / "out", *SMALL_BUDGET_OVERRIDES, *frames), workers)
    assert "bed" in viewsel.evaluate(make_job(tmp_path / "out", "examples=nyuv2"), workers)["classes_missed"]


def test_run_metrics_match_the_rendered_images(tmp_path, workers):
    job = make_job(
        tmp_path,
        "views=12",
        "scenes.types=bathroom",
        "render.layers=[depth,label,instance]",
        "render.width=60",
    )
    rows, metrics = viewsel.run(job, workers).rows.to_pylist(), read_json(tmp_path, "metrics")
    objects = set()
    for row in rows:
        label, instance = (
            np.asarray(Image.open(tmp_path / f"dataset/{layer}/{row['view_id']}.png"))
            for layer in ("label", "instance")
        )
        pixel_counts = np.bincount(instance[~np.isin(label, (1, 2, 22))])
        objects |= {
            (row["scene_id"], instance_id)
            for instance_id in np.flatnonzero(pixel_counts >= 0.005 * label.size)
        }
    assert (metrics["objects_seen"], metrics["rooms_seen"]) == (
        len(objects),
        len({row["scene_id"] for row in rows}),
    )
    assert {"bed", "sofa"} < set(metrics["classes_in_no_room"]) and "toilet" in metrics["per_class"]
    pool = viewsel.load_candidates(tmp_path)
    assert len(pool) == read_json(tmp_path, "manifest")["counts"]["candidates"] and set(pool.room) == {
        0,
        1,
        2,
    }
    labelled_fraction = (
        np.add.reduceat(pool.cumulative[:, 19].astype(int), pool.histogram_starts[:-1]) / 65_000
    )
    np.testing.assert_allclose(
        labelled_fraction, viewsel.load_prior(tmp_path / "prior.npz").labelled_area.mean(), atol=0.01
    )


def test_evaluate_uses_stored_or_given_examples_without_changing_the_run(tmp_path, workers, capsys):
    output_directory, frames = tmp_path / "out", write_example_frames(tmp_path / "frames")
    viewsel.run(
        make_job(output_directory, *SMALL_BUDGET_OVERRIDES, "examples=folder", f"examples.path={frames}"),
        workers,
    )
    initial_emd, prior = (
        read_json(output_directory, "metrics")["emd"],
        (output_directory / "prior.npz").read_bytes(),
    )
    assert (
        cli.main(["evaluate", f"out={output_directory}"]) == 0
        and read_json(output_directory, "metrics")["emd"] == initial_emd
    )
    assert (
        cli.main(["evaluate", f"out={output_directory}", "examples=nyuv2"]) == 0
        and read_json(output_directory, "metrics")["emd"] != initial_emd
    )
    assert (
        cli.main(
            [
                "evaluate",
                f"out={output_directory}",
                "examples=folder",
                f"examples.path={output_directory}/dataset",
            ]
        )
        == 0
    )
    assert (
        read_json(output_directory, "metrics")["emd"]["mean"] < 1e-9
        and (output_directory / "prior.npz").read_bytes() == prior
    )
    assert (
        cli.main(["evaluate", f"out={output_directory}", f"evaluate.path={frames}"]) == 1
        and "contains a run" in capsys.readouterr().err
    )
    viewsel.select(
        make_job(
            output_directory, *SMALL_BUDGET_OVERRIDES, "views=3", "examples=folder", f"examples.path={frames}"
        ),
        workers,
    )
    assert not (output_directory / "metrics.json").exists()
    assert (
        cli.main(["evaluate", f"out={output_directory}"]) == 1 and "viewsel render" in capsys.readouterr().err
    )
    (output_directory / "metrics.json").write_text("{}")
    with pytest.raises(viewsel.UserError, match=r"metrics\.json"):
        viewsel.run(make_job(output_directory), workers)


def test_sweep_of_plugins_shares_shards_needs_no_open3d_and_writes_a_table(tmp_path):
    (tmp_path / "custom_plugins.py").write_text("\n".join(DOCUMENTED_PLUGINS[:2]))
    (tmp_path / "open3d.py").write_text("raise ImportError('no libusb')")
    settings = (
        "scenes.count=12",
        "views=40",
        "render.width=40",
        "workers=1",
        "method.proposer._target_=custom_plugins.FromCorners",
    )
    selectors = (
        "method.selector._target_=custom_plugins.PairSelector,viewsel.selection.selectors.RandomSelector"
    )
    process = run_cli(
        tmp_path,
        "run",
        "-m",
        *settings,
        "method.scorer._target_=custom_plugins.FarScorer",
        selectors,
        PYTHONPATH=str(tmp_path),
    )
    assert process.returncode == 0 and "12 reused" in process.stderr, process.stderr
    pair_row, random_row = csv.DictReader((tmp_path / "out/metrics.csv").read_text().splitlines())
    assert (
        pair_row["method.selector._target_"] == "custom_plugins.PairSelector"
        and float(pair_row["emd_mean"]) > 0
    )
    assert float(pair_row["cooccurrence_gap"]) < 0.9 * float(random_row["cooccurrence_gap"])
    process = run_cli(
        tmp_path, "select", "scenes.count=2", "workers=1", "out=plain", PYTHONPATH=str(tmp_path)
    )
    assert process.returncode == 0, process.stderr


def test_editing_a_custom_scorer_changes_the_shard_key(tmp_path, monkeypatch, target):
    monkeypatch.syspath_prepend(tmp_path)
    keys = []
    for comment in ("", "# edited"):
        (tmp_path / "edited_plugins.py").write_text("\n".join([*DOCUMENTED_PLUGINS[:2], comment]))
        job = make_job(
            tmp_path, "method.scorer._target_=edited_plugins.FarScorer", "method.scorer.beyond_m=2"
        )
        keys.append(SearchTask(job.scenes, job.method.search, target, 0, tmp_path).key)
    assert keys[0] != keys[1] and job.method.scorer.beyond_m == 2


def test_invalid_custom_selectors_are_rejected(tmp_path, workers):
    @dataclasses.dataclass
    class DuplicateSelector:
        def select(self, pool, count, prior, rng):
            return [0] * count

    job = make_job(tmp_path, *SMALL_BUDGET_OVERRIDES)
    non_dataclass_selector = type("Plain", (), {"select": lambda *_: [0]})()
    with pytest.raises(viewsel.UserError, match="must be a dataclass"):
        viewsel.select(
            dataclasses.replace(job, method=dataclasses.replace(job.method, selector=non_dataclass_selector)),
            workers,
        )
    assert not (tmp_path / "views.parquet").exists()
    with pytest.raises(viewsel.UserError, match="distinct rows"):
        viewsel.select(
            dataclasses.replace(job, method=dataclasses.replace(job.method, selector=DuplicateSelector())),
            workers,
        )
