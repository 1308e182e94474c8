"""Tests on frames that consist of vertical stripes, each 10% of the image."""

import csv
import json

import numpy as np
import pytest
import yaml
from PIL import Image

import viewsel
from viewsel.evaluation.class_coverage import describe_class_coverage
from viewsel.job import Evaluate
from viewsel.prior.examples import ExampleFolder
from viewsel.reporting.headline import build_headline
from viewsel.reporting.report_data import ReportData, RunSnapshot
from viewsel.runs.result_tables import write_sweep_table

CLASSES = ["wall", "storage", "seating", "other"]
EXAMPLE_STRIPES = [1, 1, 1, 1, 1, 1, 2, 2, 3, 4]


def write_frames(directory, stripes, **spec):
    (directory / "label").mkdir(parents=True)
    Image.fromarray(np.tile(np.repeat(np.uint8(stripes), 4), (20, 1))).save(directory / "label/0.png")
    camera = {"width": 40, "height": 20, "fx": 30, "fy": 30, "cx": 19.5, "cy": 9.5}
    (directory / "dataset.yaml").write_text(yaml.safe_dump({"camera": camera, "classes": CLASSES} | spec))
    return directory


def evaluate_frames(tmp_path, frames, **examples_spec):
    examples = ExampleFolder(write_frames(tmp_path / "examples", EXAMPLE_STRIPES, **examples_spec))
    viewsel.evaluate(viewsel.Job(examples=examples, evaluate=Evaluate(frames), out=tmp_path / "out"))
    return json.loads((tmp_path / "out/metrics.json").read_bytes())


def get_headline(metrics):
    """Return the headline of a run with `metrics`, whose EMD is a third of that of random views."""
    run = RunSnapshot(None, {}, None, metrics, [], [], [], [], None, None, ())
    data = ReportData(paired_metrics={"emd": {"mean": 0.1}}, random_metrics={"emd": {"mean": 0.3}})
    return build_headline(run, data)


def test_missing_classes_and_unlabelled_share_lead_the_summary(tmp_path, capsys):
    metrics = evaluate_frames(tmp_path, write_frames(tmp_path / "frames", [1, 1, 1, 1, 1, 1, 0, 0, 0, 4]))
    assert metrics["missing_classes"] == pytest.approx({"storage": 0.2, "seating": 0.1})
    assert [
        metrics[key] for key in ("missing_share", "unlabelled_share", "class_share_gap")
    ] == pytest.approx([0.3] * 3)
    assert metrics["emd"]["mean"] == pytest.approx(0.5)
    missing = "30.0% of the examples' pixels are in classes that no view shows: storage, seating."
    unlabelled = "30.0% of the views' pixels are unlabelled (the examples: 0.0%)."
    output = capsys.readouterr().err
    assert output.index(missing) < output.index(unlabelled) < output.index("EMD")
    headline = get_headline(metrics)
    assert (headline.rating, headline.title) == ("poor", f"{missing} {unlabelled}")


def test_extra_classes_with_other_ids_are_not_unlabelled(tmp_path):
    classes = {7: "wall", 3: "storage", 20: "seating", 9: "other", 21: "pallet"}
    frames = write_frames(tmp_path / "frames", [7, 7, 7, 7, 7, 21, 3, 3, 20, 9], classes=classes)
    metrics = evaluate_frames(tmp_path, frames)
    assert (metrics["unlabelled_share"], metrics["missing_classes"]) == (0, {})
    headline = get_headline(metrics)
    assert headline.rating == "good" and "3.0 times closer" in headline.title


def test_a_few_pixels_do_not_show_a_class(tmp_path):
    frames = write_frames(tmp_path / "frames", [1, 1, 1, 1, 1, 1, 2, 2, 1, 4])
    with Image.open(frames / "label/0.png") as image:
        image.putpixel((33, 5), 3)
        image.save(frames / "label/0.png")
    assert list(evaluate_frames(tmp_path, frames)["missing_classes"]) == ["seating"]


def test_large_class_share_gap_is_not_rated_good(tmp_path):
    metrics = evaluate_frames(tmp_path, write_frames(tmp_path / "frames", [1, 1, 1, 3, 3, 3, 2, 2, 3, 4]))
    headline = get_headline(metrics)
    assert headline.rating == "warning" and "by 30.0%" in headline.title


def test_background_share_and_source_names_are_reported(tmp_path):
    frames = write_frames(tmp_path / "frames", [1, 1, 1, 1, 1, 1, 2, 4, 3, 4])
    metrics = evaluate_frames(tmp_path, frames, background="other")
    assert metrics["background"] == pytest.approx({"class": "other", "share": 0.2, "examples_share": 0.1})
    message = describe_class_coverage(metrics | {"unmapped_objects": {"wardrobe": 2}})[0]
    assert (
        message.severity == "poor" and "other, has 20.0%" in message.text and "wardrobe (2)" in message.detail
    )


def test_sweep_table_keeps_version_1_distances_in_the_shared_columns(tmp_path):
    metrics = evaluate_frames(tmp_path, write_frames(tmp_path / "frames", [1, 1, 1, 1, 1, 1, 0, 0, 0, 4]))
    old = {key: metrics[key] for key in ("format", "frames", "emd", "class_share_gap", "cooccurrence_gap")}
    (tmp_path / "old").mkdir()
    (tmp_path / "old/metrics.json").write_text(json.dumps(old | {"format_version": 1}))
    write_sweep_table(tmp_path, {"out": {}})
    new_row, old_row = csv.DictReader((tmp_path / "metrics.csv").read_text().splitlines())
    assert float(new_row["emd_mean"]) == float(old_row["shared_emd_mean"]) == pytest.approx(0.5)
    assert float(new_row["missing_share"]) == pytest.approx(0.3)
    assert old_row["emd_mean"] == old_row["class_share_gap"] == old_row["missing_share"] == ""


def test_frames_with_a_wrong_depth_unit_are_refused(tmp_path):
    frames = write_frames(tmp_path / "frames", EXAMPLE_STRIPES, depth={"kind": "z", "metres_per_unit": 1})
    (frames / "depth").mkdir()
    Image.fromarray(np.full((20, 40), 2500, np.uint16)).save(frames / "depth/0.png")
    with pytest.raises(viewsel.UserError, match="metres_per_unit") as error:
        evaluate_frames(tmp_path, frames)
    assert "examples.depth" not in str(error.value)


@pytest.mark.slow
def test_run_names_the_objects_that_the_background_absorbed(tmp_path, workers):
    examples = write_frames(tmp_path / "examples", EXAMPLE_STRIPES, background="other")
    job = viewsel.configure(
        *("examples=folder", f"examples.path={examples}", "scenes.count=1", "scenes.types=bedroom"),
        *(
            "pose.height_m=1.3",
            "pose.tilt_deg=10",
            "views=3",
            "render.layers=[label]",
            f"out={tmp_path / 'out'}",
        ),
    ).job
    viewsel.run(job, workers)
    metrics = json.loads((job.out / "metrics.json").read_bytes())
    assert any("bed" in name for name in metrics["unmapped_objects"])
    assert "wall" not in metrics["unmapped_objects"]
    assert "It absorbed these objects" in (job.out / "report.html").read_text()
