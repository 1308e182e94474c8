"""Tests of holding out frames, and of the prior that needs no label."""

from pathlib import Path

import numpy as np
import pytest

from tests.segmentation.datasets import write_labelled_dataset
from viewsel.frames.reader import FrameFiles
from viewsel.learning.frame_priors import estimate_initial_prior
from viewsel.learning.real_frames import RealFrames, choose_held_out_frames
from viewsel.prior.examples import ExampleFolder
from viewsel.segmentation.fingerprints import FINGERPRINT_DTYPE


def make_real_frames(names, is_labelled):
    fingerprints = np.zeros(len(names), FINGERPRINT_DTYPE)
    fingerprints["class_count"] = is_labelled
    return RealFrames(None, [FrameFiles(None, None, Path(f"{name}.jpg")) for name in names], fingerprints)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("has_table", [False, True])
def test_whole_recordings_are_held_out_with_their_unlabelled_frames(seed, has_table, tmp_path):
    rng = np.random.default_rng(seed)
    recordings, is_labelled = np.sort(rng.integers(12, size=200)), rng.random(200) < 0.3
    names = [str(index) if has_table else f"room{number}_{index}" for index, number in enumerate(recordings)]
    (table := tmp_path / "recordings.csv").write_text(
        "frame,recording\n" + "\n".join(map("{},{}".format, names, recordings, strict=True))
    )
    held_out = choose_held_out_frames(make_real_frames(names, is_labelled), table if has_table else None)
    assert held_out.has_recordings
    assert (
        held_out.indices.tolist()
        == np.flatnonzero(np.isin(recordings, recordings[held_out.indices])).tolist()
    )
    assert 0.15 < is_labelled[held_out.indices].sum() / is_labelled.sum() < 0.35


def test_numbered_frames_are_held_out_in_blocks_if_enough_have_labels():
    names = [f"{index:04}" for index in range(240)]
    held_out = choose_held_out_frames(make_real_frames(names, np.arange(240) % 5 == 2), None)
    assert not held_out.has_recordings
    assert held_out.indices.tolist() == [*range(20, 40), *range(100, 120), *range(180, 200)]
    assert choose_held_out_frames(make_real_frames(names, np.arange(240) < 19), None) is None


def test_initial_prior_measures_the_mount_from_depth_alone(tmp_path):
    write_labelled_dataset(tmp_path, yaws=range(0, 360, 40), classes=("table", "cabinet"), tilt_deg=25)
    for path in tmp_path.glob("label/*"):
        path.unlink()
    prior = estimate_initial_prior(*ExampleFolder(tmp_path).open_frames(include_unlabelled=True), None)
    assert np.nanmedian(prior.height_m) == pytest.approx(1.4, abs=0.03)
    assert np.nanmedian(prior.tilt_deg) == pytest.approx(25, abs=1)
    assert prior.frame_fractions.tolist() == [1, 1]


def test_initial_prior_of_nyuv2_has_the_mount_that_its_labels_give(data, prior):
    estimate = estimate_initial_prior(*ExampleFolder(data / "nyuv2" / "train").open_frames(), None)
    assert np.nanmedian(estimate.height_m) == pytest.approx(np.nanmedian(prior.height_m), abs=0.08)
    assert np.nanmedian(estimate.tilt_deg) == pytest.approx(np.nanmedian(prior.tilt_deg), abs=1)
