import dataclasses
import json
import re
import shutil

import numpy as np
import pytest

import viewsel
from tests.scenes.samples import write_mesh
from tests.synthetic_scenes import SMALL_BUDGET_OVERRIDES
from viewsel import cli
from viewsel.prior.store import load_prior, save_prior
from viewsel.runs.view_table import save_views
from viewsel.stages.report import remove_report


def render_report(out, *overrides):
    page = viewsel.report(viewsel.configure(f"out={out}", *overrides).job)
    return " ".join(page.read_text().split())


def read_report_data(out):
    return json.loads((out / "report-cache.json").read_text())["data"]


def read_run_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*.*") if not path.name.startswith("report")}


def test_report_compares_the_run_with_the_same_number_of_random_views(sweep):
    run = sweep / "match"
    before, page = read_run_files(run), render_report(run)
    metrics, report_data = json.loads((run / "metrics.json").read_text()), read_report_data(run)
    chosen, random = report_data["paired_metrics"], report_data["random_metrics"]
    assert chosen["emd"] == metrics["emd"] and chosen["frames"] == random["frames"] == 30
    assert chosen["emd"]["mean"] < random["emd"]["mean"]
    assert f"{metrics['emd']['mean']:.3f}" in page and f"{random['class_share_gap']:.3f}" in page
    for poses in (report_data["chosen_poses"], report_data["random_poses"]):
        assert 1 < np.median(poses, 0)[0] < 1.6 and np.ptp(poses, 0)[1] < 60
    assert f'<h1 class="poor">{metrics["missing_share"]:.1%} of the examples' in page
    wall, floor = np.reshape(report_data["chosen"]["heatmaps"], (-1, 20, 20))[:2].sum(axis=2)
    assert wall[:10].sum() > wall[10:].sum() and floor[10:].sum() > 10 * floor[:10].sum()
    assert read_run_files(run) == before


def test_random_run_is_not_rated_closer_or_compared_with_its_own_views(sweep):
    assert "times closer" not in render_report(sweep / "rand")
    report_data = read_report_data(sweep / "rand")
    assert not set(map(tuple, report_data["chosen_poses"])) & set(map(tuple, report_data["random_poses"]))


def test_random_views_obey_the_stored_pose(sweep):
    render_report(run := sweep / "match")
    manifest = json.loads((run / "manifest.json").read_bytes())
    manifest["settings"]["pose"] |= {"height_m": [0.51, 0.51], "tilt_deg": [5, 5]}
    (run / "manifest.json").write_text(json.dumps(manifest))
    render_report(run)
    assert set(map(tuple, read_report_data(run)["random_poses"])) == {(0.51, 5)}


def test_random_views_reuse_the_calibrated_poses_of_the_chosen_views(sweep, capsys):
    prior = load_prior(path := sweep / "match/prior.npz")
    save_prior(dataclasses.replace(prior, height_m=prior.height_m * np.nan), path)
    render_report(sweep / "match")
    chosen, random = (
        np.array(read_report_data(sweep / "match")[f"{name}_poses"]) for name in ("chosen", "random")
    )
    assert 0.9 * chosen[:, 0].min() < random[:, 0].min() and random[:, 0].max() < 1.1 * chosen[:, 0].max()
    assert "Trying heights" not in capsys.readouterr().err


def test_version_1_metrics_are_measured_again(sweep):
    expected, path = render_report(sweep / "match"), sweep / "match/metrics.json"
    metrics = json.loads(path.read_bytes())
    path.write_text(json.dumps(metrics | metrics.pop("shared_classes") | {"format_version": 1}))
    assert render_report(sweep / "match") == expected


def test_comparison_obeys_or_names_report_settings(sweep, capsys):
    assert render_report(sweep, "report.gallery=7", "report.plans=1").count('alt="View ') == 2 * 7
    assert "report.plans" in capsys.readouterr().err


def test_report_data_is_the_same_with_workers(sweep, workers):
    render_report(sweep / "match")
    serial = read_report_data(sweep / "match")
    (sweep / "match/report-cache.json").unlink()
    viewsel.report(viewsel.Job(out=sweep / "match"), workers)
    parallel = read_report_data(sweep / "match")
    assert all(parallel[key] == serial[key] for key in ("random_metrics", "random", "plans"))


def test_large_run_is_sampled_and_compared_at_equal_size(sweep):
    page = render_report(sweep / "match", "report.sample=20", "report.scenes=2")
    report_data = read_report_data(sweep / "match")
    pair_count = report_data["random_metrics"]["frames"]
    assert (
        0 < pair_count == report_data["paired_metrics"]["frames"] < report_data["chosen"]["frame_count"] == 20
    )
    assert f"a sample of {pair_count} views" in page and len(report_data["plans"]) == 2


def test_metrics_against_other_examples_are_not_reported(sweep):
    run = sweep / "match"
    expected = render_report(run)
    other = "examples=folder", f"examples.path={sweep / 'rand/dataset'}"
    viewsel.evaluate(viewsel.configure(f"out={run}", *other).job)
    assert render_report(run) == expected


def test_moved_scenes_use_the_cache_or_the_new_path(tmp_path, workers):
    write_mesh(tmp_path / "flats/a.obj")
    out, settings = tmp_path / "out", ("scenes=mesh", "views=6", "render.width=40", *SMALL_BUDGET_OVERRIDES)
    viewsel.run(viewsel.configure(*settings, f"scenes.path={tmp_path / 'flats'}", f"out={out}").job, workers)
    full_page, report_data = render_report(out), read_report_data(out)
    assert "Missing materials<td>None." in full_page
    (tmp_path / "flats").rename(tmp_path / "moved")
    assert render_report(out) == full_page and 'id="rooms"' in full_page
    (out / "report-cache.json").unlink()
    page = render_report(out)
    assert "could not be compared" in page and "If they have moved" in page and 'id="classes"' in page
    assert render_report(out, "scenes=mesh", f"scenes.path={tmp_path / 'moved'}") == full_page
    # The file's up axis is +Y; heights must still be relative to the floor, and cameras inside the plan.
    assert all(0.5 < height_m < 2 and abs(tilt) < 60 for height_m, tilt in report_data["chosen_poses"])
    for plan in report_data["plans"]:
        positions = np.array(plan["frusta"])[:, 0]
        assert (
            (positions > plan["pixels_per_metre"] / 2)
            & (positions < np.array(plan["size"]) - plan["pixels_per_metre"] / 2)
        ).all()


def test_seed_override_does_not_replace_the_stored_scenes(sweep):
    assert 'id="rooms"' in render_report(sweep / "match", "seed=1")


def test_missing_materials_are_listed(tmp_path, workers):
    write_mesh(file := tmp_path / "flats/a.obj")
    file.write_text(f"mtllib <b>gone.mtl\n{file.read_text()}")
    settings = "scenes=mesh", f"scenes.path={file}", "views=2", "render.width=40", *SMALL_BUDGET_OVERRIDES
    viewsel.run(viewsel.configure(*settings, f"out={tmp_path / 'out'}").job, workers)
    assert f"Missing materials<td>{file.parent}/&lt;b&gt;gone.mtl" in render_report(tmp_path / "out")


@pytest.mark.parametrize(
    ("missing_layer", "reason"), [("label", "add label"), ("depth", "x and y alone"), ("", "not rendered")]
)
def test_missing_layer_is_reported(sweep, missing_layer, reason):
    shutil.rmtree(sweep / "match/dataset" / missing_layer)
    (sweep / "match/metrics.json").unlink()
    page = render_report(sweep / "match")
    assert reason in page and 'id="rooms"' in page
    if missing_layer == "depth":
        assert "z" not in read_report_data(sweep / "match")["random_metrics"]["emd"]


def test_corrupt_images_are_reported(sweep):
    for image in sweep.glob("match/dataset/label/*"):
        image.write_bytes(b"")
    assert "cannot be read" in render_report(sweep / "match")
    assert not (sweep / "match/report-cache.json").exists()


@pytest.mark.parametrize(("version", "type_key"), [(1, "_target_"), (2, "_type_")])
def test_stored_settings_cannot_execute_code(sweep, tmp_path, monkeypatch, version, type_key):
    views = viewsel.load_views(sweep / "match/views.parquet")
    for target in ("os.mkdir", "viewsel.scenes.labels.Path.mkdir", "viewsel.scenes.builtin.source.Random"):
        views.settings["scenes"] = {type_key: target, "path": str(tmp_path / "created")}
        with monkeypatch.context() as patch:
            patch.setattr("viewsel.runs.view_table.VIEWS_VERSION", version)
            save_views(views, sweep / "match/views.parquet")
        assert "No random views" in render_report(sweep / "match") and not (tmp_path / "created").exists()


def test_only_generated_files_are_replaced(sweep):
    run = sweep / "match"
    (run / "report-cache.json").write_text("user content")
    render_report(run)
    remove_report(run)
    assert (run / "report-cache.json").read_text() == "user content" and not (run / "report.html").exists()
    (run / "report.html").write_text("user content")
    remove_report(run)
    with pytest.raises(viewsel.UserError, match="not written by"):
        render_report(run)
    assert (run / "report.html").read_text() == "user content"


def test_runs_are_ranked(sweep, tmp_path):
    page = render_report(sweep)
    assert re.search("<h1>match is closest", page) and "different" not in page
    assert render_report(tmp_path / "both", f"report.runs=[{sweep / 'match'},{sweep / 'rand'}]") == page
    assert cli.main(["report", f"report.runs={sweep}", f"out={sweep / 'rand'}"]) == 0
    assert [path.name for path in sweep.glob("*/*.html")] == ["comparison.html"]


def test_runs_for_different_examples_are_not_ranked(sweep, workers):
    other = "examples=folder", f"examples.path={sweep / 'rand/dataset'}", "scenes.count=2", "views=5"
    viewsel.run(viewsel.configure(*other, *SMALL_BUDGET_OVERRIDES, f"out={sweep / 'other'}").job, workers)
    page = render_report(sweep)
    assert "different examples" in page and "closest" not in page and "different numbers of views" in page


def test_wrong_directory_creates_no_files(tmp_path):
    with pytest.raises(viewsel.UserError, match="no run"):
        render_report(tmp_path / "typo")
    assert not list(tmp_path.iterdir())
