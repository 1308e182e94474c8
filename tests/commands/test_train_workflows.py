import json
import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import viewsel
from tests.segmentation.datasets import write_labelled_dataset
from tests.synthetic_scenes import SMALL_BUDGET_OVERRIDES

WORKFLOW_DIRECTORY = Path(__file__).parents[2] / "workflows"
SMALL_RUN_OVERRIDES = [
    "scenes.count=2",
    "views=6",
    "train.size=32",
    "train.batch=2",
    "train.pretrain_steps=3",
]
SMALL_RUN_OVERRIDES += [
    "train.finetune_steps=2",
    "workers=1",
    "scenes.furniture=null",
    *SMALL_BUDGET_OVERRIDES,
]


def test_paper_experiment_writes_table_and_figure_and_resumes(tmp_path, capsys):
    script = runpy.run_path(WORKFLOW_DIRECTORY / "paper_experiment.py")
    finetune_directory, test_directory = (
        write_labelled_dataset(tmp_path / "real"),
        write_labelled_dataset(tmp_path / "test", (15, 30)),
    )
    settings = [
        *SMALL_RUN_OVERRIDES,
        f"train.finetune={finetune_directory}",
        f"train.test={test_directory}",
        f"out={tmp_path / 'out'}",
    ]
    arguments = script["make_parser"]().parse_intermixed_args([*settings, "--methods", "none,rand,hum,match"])
    conditions = (results := script["run_experiment"](arguments))["depth"]
    assert [sum(runs[0]["steps"].values()) for runs in conditions.values()] == [5] * 4
    table = (tmp_path / "out/table2.md").read_text()
    match_run = conditions["match"][0]
    assert f"| match | {match_run['emd']:.3f} | {100 * match_run['pixel_accuracy']:.1f} |" in table
    assert np.asarray(Image.open(tmp_path / "out/figure3.png")).std() > 0
    capsys.readouterr()
    arguments.methods, arguments.seeds, arguments.same_views = "hum", 2, True
    first_run, second_run = script["run_experiment"](arguments)["depth"]["hum"]
    assert first_run == results["depth"]["hum"][0] and capsys.readouterr().err.count("Finetune") == 1
    assert (second_run["seed"], second_run["settings"]["pretrain"]) == (1, first_run["settings"]["pretrain"])
    other_arguments = script["make_parser"]().parse_intermixed_args(
        [*settings, "views=5", "--methods", "hum"]
    )
    with pytest.raises(viewsel.UserError, match=r"views was 6, and is now 5.*overwrite=true"):
        script["run_experiment"](other_arguments)
    assert len(list(tmp_path.glob("out/seed=0/hum/dataset/label/*"))) == 6
    (tmp_path / "out/table2.md").write_text("my notes")
    with pytest.raises(viewsel.UserError, match="would be replaced"):
        script["run_experiment"](arguments)


def test_does_it_help_never_trains_or_fits_on_test_frames(tmp_path):
    frames_directory, output_directory = tmp_path / "frames", tmp_path / "out"
    for room, yaws in (("a", (5, 10)), ("b", (20, 25)), ("c", (35, 40))):
        write_labelled_dataset(frames_directory, yaws, name_format=room + "_{}")
    main = runpy.run_path(WORKFLOW_DIRECTORY / "does_it_help.py")["main"]
    main(argv := [str(frames_directory), *SMALL_RUN_OVERRIDES, f"out={output_directory}", "--seeds", "1"])
    with pytest.raises(viewsel.UserError, match=r"render.sensor was fit, and is now none"):
        main([*argv, "render.sensor=none"])
    main(argv)
    assert viewsel.load_prior(output_directory / "views/prior.npz").frame_count == 4
    for condition in ("none", "pretrained"):
        metrics = json.loads((output_directory / f"{condition}-seed=0/metrics.json").read_bytes())
        assert (metrics["frames"], metrics["test_frames_trained_on"], sum(metrics["steps"].values())) == (
            2,
            0,
            5,
        )
    report = (output_directory / "difference.md").read_text()
    assert "| floor |" in report
    assert re.match(r".*: mean IoU is .* with renders and .* without, on 2 held-out frames", report)


def test_rgb_only_experiment_needs_no_depth_images(tmp_path):
    finetune_directory = write_labelled_dataset(tmp_path / "real")
    shutil.rmtree(finetune_directory / "depth")
    script = runpy.run_path(WORKFLOW_DIRECTORY / "paper_experiment.py")
    settings = [
        *SMALL_RUN_OVERRIDES,
        "train.inputs=rgb",
        f"train.finetune={finetune_directory}",
        f"train.test={finetune_directory}",
        "train.allow_test_overlap=true",
        f"out={tmp_path}",
    ]
    script["run_experiment"](script["make_parser"]().parse_intermixed_args([*settings, "--methods", "hum"]))
    assert {directory.name for directory in tmp_path.glob("seed=0/hum/dataset/*/")} == {"label", "rgb"}
