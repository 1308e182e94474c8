"""End-to-end tests of `learn`, `suggest` and `method=cover`, with a tiny backbone."""

import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image

import viewsel
from tests.learning.backbones import TINY_BACKBONE, write_backbone_weights
from tests.segmentation.datasets import CLASSES, transform_images, update_spec, write_labelled_dataset
from viewsel import cli
from viewsel.storage.ownership import OverwriteError
from viewsel.training.feature_cache import open_feature_cache

YAWS = range(100, 460, 12)
FRAME_TEXTURES = "render.frame_textures=1"  # held-out frames must not become textures either


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return write_backbone_weights(tmp_path_factory.mktemp("weights"))


@pytest.fixture(scope="module")
def make_job(weights):
    def make_job(out, frames=None, *overrides):
        examples = ["examples=folder", f"examples.path={frames}"] if frames else []
        return viewsel.configure(
            *(
                f"learn.backbone={TINY_BACKBONE}",
                f"learn.weights={weights}",
                "learn.size=128",
                "learn.steps=60",
            ),
            *("learn.first_views=3", "views=6", "scenes.count=3", f"out={out}", *examples, *overrides),
        ).job

    return make_job


def write_frames(directory, labelled_yaws, yaws=YAWS, **options):
    write_labelled_dataset(directory, yaws, **options)
    for yaw in set(yaws) - set(labelled_yaws):
        (directory / "label" / f"{yaw}.png").unlink()
    return directory


def read_view_ids(out):
    return viewsel.load_views(out / "training-views" / "main").rows["view_id"].to_pylist()


def read_checkpoint_times(out):
    return {path.name: path.stat().st_mtime_ns for path in (out / "checkpoints").iterdir()}


@pytest.fixture(scope="module")
def learned(tmp_path_factory, make_job, workers):
    """The frames, the model directory and the metrics of 24 labelled and 6 unlabelled frames."""
    root = tmp_path_factory.mktemp("learned")
    frames = write_frames(root / "frames", [yaw for index, yaw in enumerate(YAWS) if index % 5])
    return frames, root / "model", viewsel.learn(make_job(root / "model", frames, FRAME_TEXTURES), workers)


def test_report_begins_with_the_comparison_on_held_out_frames(learned):
    _, out, metrics = learned
    assert json.loads((out / "metrics.json").read_text()) == metrics
    assert [metrics[key] for key in ("labelled_frames", "unlabelled_frames", "rendered_views", "frames")] == [
        24,
        6,
        9,
        6,
    ]
    assert metrics["evaluated_on"] == "held_out" and metrics["pixel_accuracy"] > 0.8
    assert "with renders and" in metrics["headline"] and "95% interval" in metrics["headline"]
    assert f"<h1>{metrics['headline']}</h1>" in (out / "report.html").read_text()
    assert metrics["settings"]["method"]["_type_"] == "cover"


def test_held_out_frames_do_not_influence_the_views_or_the_compared_heads(
    learned, tmp_path, make_job, workers
):
    frames, out, _ = learned
    shutil.copytree(frames, changed := tmp_path / "frames")
    for yaw in (YAWS[3], YAWS[4]):  # the first held-out block
        label_path, rgb_path = changed / "label" / f"{yaw}.png", changed / "rgb" / f"{yaw}.jpg"
        Image.fromarray(np.where(np.asarray(Image.open(label_path)) == 1, 4, 0).astype(np.uint8)).save(
            label_path
        )
        Image.fromarray(255 - np.asarray(Image.open(rgb_path))).save(rgb_path)
    viewsel.learn(make_job(tmp_path / "model", changed, FRAME_TEXTURES), workers)
    assert read_view_ids(tmp_path / "model") == read_view_ids(out)
    # A checkpoint's name is a digest of its data. Only the two rounds of the delivered head see these frames.
    old_names, new_names = (read_checkpoint_times(path).keys() for path in (out, tmp_path / "model"))
    assert (len(old_names & new_names), len(new_names - old_names)) == (6, 2)


def test_second_run_needs_only_out_and_computes_nothing_again(learned, workers, capfd):
    _, out, metrics = learned
    checkpoint_times, cached_names = read_checkpoint_times(out), set(open_feature_cache().directory.iterdir())
    assert viewsel.learn(viewsel.Job(out=out), workers) == metrics
    assert read_checkpoint_times(out) == checkpoint_times
    assert cached_names <= set(open_feature_cache().directory.iterdir())
    assert "Rendered 0 views at 128x96; reused 6." in capfd.readouterr().err


def test_model_is_replaced_only_by_one_with_all_its_labelled_frames(learned, tmp_path, make_job, workers):
    frames, out = (shutil.copytree(path, tmp_path / path.name) for path in learned[:2])
    model = (out / "model.safetensors").read_bytes()
    other_frames = write_frames(tmp_path / "other", [5, 17], yaws=[5, 17])
    for job in (make_job(out, other_frames), make_job(out, frames, "scenes.types=[kitchen]")):
        with pytest.raises(OverwriteError, match="add overwrite=true"):
            viewsel.learn(job, workers)
    with pytest.raises(OverwriteError):
        viewsel.run(viewsel.Job(out=out), workers)
    assert (out / "model.safetensors").read_bytes() == model
    write_labelled_dataset(frames, YAWS)
    assert viewsel.learn(make_job(out, frames, "learn.render_weight=0"), workers)["labelled_frames"] == 30


def test_predict_reproduces_the_test_metrics_with_the_users_ids(tmp_path, make_job, workers):
    frames, test = (
        write_frames(tmp_path / "frames", YAWS[:9:2], YAWS[:9]),
        write_frames(tmp_path / "test", [100, 107, 151], [100, 107, 151]),
    )
    for directory in (frames, test):
        shutil.rmtree(directory / "depth")
        transform_images(directory, "label", lambda label: label * 10)
        update_spec(directory, classes={10 * label: name for label, name in enumerate(CLASSES, 1)})
    metrics = viewsel.learn(make_job(tmp_path / "model", frames, f"learn.test={test}"), workers)
    assert metrics["labelled_frames"] == 4  # frame 100 is a test frame
    overrides = f"predict.model={tmp_path / 'model'}", f"predict.path={test}", f"out={tmp_path / 'predicted'}"
    paths = viewsel.predict(viewsel.configure(*overrides).job, workers)
    predicted, expected = (
        np.array([Image.open(path) for path in group])
        for group in (paths.values(), sorted(test.glob("label/*")))
    )
    accuracy = np.mean((predicted == expected)[expected > 0])
    assert accuracy > 0.7 and accuracy == pytest.approx(metrics["pixel_accuracy"], abs=0.005)


@pytest.mark.parametrize("has_frames", [True, False])
def test_renders_alone_give_a_model(tmp_path, make_job, workers, has_frames):
    frames = write_frames(tmp_path / "frames", [], YAWS[:6]) if has_frames else None
    metrics = viewsel.learn(make_job(tmp_path / "model", frames, "scenes.fit=false"), workers)
    assert metrics["headline"].startswith("Too few labels to tell") and metrics["uses_renders"]
    assert metrics["rendered_views"] == 6 + 3 * has_frames
    assert len(viewsel.load_segmenter(tmp_path / "model").classes) == (4 if has_frames else 40)


def test_classes_that_no_scene_shows_are_learned_from_labels_alone(tmp_path, make_job, workers):
    frames = write_frames(tmp_path / "frames", YAWS[:2], YAWS[:4])
    update_spec(frames, classes=["<b>hull</b>", "deck", "winch", "mast"])
    metrics = viewsel.learn(make_job(tmp_path / "model", frames), workers)
    assert metrics["rendered_views"] == 0 and not (tmp_path / "model" / "training-views").exists()
    assert (
        "<b>hull" not in (page := (tmp_path / "model" / "report.html").read_text())
        and "&lt;b&gt;hull" in page
    )
    shutil.rmtree(frames / "label")
    with pytest.raises(viewsel.UserError, match="nothing to learn from"):
        viewsel.learn(make_job(tmp_path / "none", frames), workers)
    assert len(set(viewsel.suggest(make_job(tmp_path / "none", frames, "suggest.count=3"), workers))) == 3


def test_renders_that_contradict_the_labels_are_left_out(tmp_path, make_job, workers):
    frames = write_frames(tmp_path / "frames", YAWS)
    update_spec(frames, classes=["floor", "wall", "table", "cabinet"], check_geometry=False)
    metrics = viewsel.learn(
        make_job(
            tmp_path / "model",
            frames,
            "learn.render_weight=50",
            "pose.height_m=1.4",
            "pose.tilt_deg=20",
            "pose.roll_deg=0",
        ),
        workers,
    )
    assert metrics["headline"].startswith("The renders hurt") and not metrics["uses_renders"]
    assert metrics["mean_iou"] == metrics["without_renders"]["mean_iou"]
    errors, page = metrics["renders_only"], (tmp_path / "model" / "report.html").read_text()
    assert errors["class_iou"]["floor"] < 0.5 and next(iter(errors["predicted_instead"]["floor"])) == "wall"
    assert "Where the renders fail" in page and "<b>floor</b> in" in page


def test_finetuning_changes_the_backbone(learned, tmp_path, make_job):
    frames, frozen_out, _ = learned
    out, test = tmp_path / "model", write_frames(tmp_path / "test", [5], [5])
    overrides = (
        "learn.finetune_steps=3",
        "learn.finetune_batch=8",
        "learn.finetune_rate=1e-3",
        "learn.render_weight=0",
    )
    with viewsel.Workers(2, "local") as workers:  # two replicas on Ray Train
        metrics = viewsel.learn(make_job(out, frames, f"learn.test={test}", *overrides), workers)
    frozen, finetuned = (
        viewsel.load_segmenter(path).network.backbone.state_dict() for path in (frozen_out, out)
    )
    assert not any(frozen[name].equal(finetuned[name]) for name in frozen if name.endswith("qkv.weight"))
    assert "Finetuned, mean IoU is" in metrics["notes"][0] and metrics["pixel_accuracy"] > 0.6


def test_suggest_prefers_frames_that_differ_from_the_labelled_ones(tmp_path, make_job, workers):
    frames = write_frames(tmp_path / "frames", [100], [100, 101, 102, 103])
    write_labelled_dataset(tmp_path / "other", [250], tilt_deg=30)
    transform_images(tmp_path / "other", "rgb", lambda rgb: rgb[..., ::-1])
    for path in (tmp_path / "other").glob("[rd]*/250.*"):
        path.rename(frames / path.parent.name / f"=A1{path.suffix}")
    names = viewsel.suggest(make_job(out := tmp_path / "out", frames, "suggest.count=9"), workers)
    assert names[0] == "=A1" and sorted(names[1:]) == ["101", "102", "103"]
    assert [row["frame"] for row in csv.DictReader((out / "suggestions.csv").read_text().splitlines())] == [
        "'=A1",
        *names[1:],
    ]
    assert Image.open(out / "suggestions.jpg").size == (2 * 204, 2 * 168)


def test_cover_selects_views_for_the_examples_in_a_plain_run(learned, tmp_path, weights, workers):
    overrides = (
        "method=cover",
        f"method.selector.backbone={TINY_BACKBONE}",
        f"method.selector.weights={weights}",
    )
    job = viewsel.configure(
        *overrides,
        "examples=folder",
        f"examples.path={learned[0]}",
        "scenes.count=3",
        "per_room=2",
        f"out={tmp_path}",
    ).job
    rows = viewsel.select(job, workers).rows
    pool = viewsel.load_candidates(tmp_path)
    assert len(set(rows["view_id"].to_pylist())) == 6 and "regions" not in rows.column_names
    # The regions come from other renders than the class shares, and must describe the same views.
    np.testing.assert_allclose(
        pool.regions.areas, pool.class_shares[pool.regions.frames, pool.regions.classes], atol=0.03
    )


def test_rejected_settings_are_not_stored(learned, tmp_path, make_job, workers):
    out = shutil.copytree(learned[1], tmp_path / "model")
    manifest = (out / "manifest.json").read_bytes()
    with pytest.raises(viewsel.UserError, match="no valid camera"):
        viewsel.learn(make_job(out, None, "pose.height_m=19"), workers)
    assert (out / "manifest.json").read_bytes() == manifest


def test_command_line_defaults_and_method_keys_refer_to_cover(tmp_path, capsys):
    assert (
        cli.main(["learn", "method.selector.size=140", "scenes.count=7", f"out={tmp_path / 'out'}", "--show"])
        == 0
    )
    shown = capsys.readouterr().out
    assert all(line in shown for line in ("views: 400", "size: 140", "count: 7", "sensor: fit"))


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("learn.test={frames}", "every example is also in learn.test"),
        ("learn.test={frames}/missing", "is not a directory"),
        ("learn.backbone=vit_enormous", "timm has no model"),
        ("learn.backbone=resnet18", "does not contain weights for resnet18"),
    ],
)
def test_invalid_settings_are_named(learned, tmp_path, make_job, workers, override, message):
    frames = write_frames(tmp_path / "frames", YAWS[:2], YAWS[:2])
    with pytest.raises(viewsel.UserError, match=message):
        viewsel.learn(make_job(tmp_path / "out", frames, override.format(frames=frames)), workers)
