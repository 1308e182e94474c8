"""Whether pretraining helped: the comparison of `viewsel learn`, for models of `viewsel train`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from viewsel.console import format_count, track_progress
from viewsel.frames.recordings import read_recordings
from viewsel.segmentation.comparison import FrameCounts, compare_models, format_verdict
from viewsel.segmentation.dataset import SegmentationDataset, open_frames


def compute_verdict(
    baseline_directories: Sequence[Path],
    pretrained_directories: Sequence[Path],
    test_directory: Path,
    sweep_directory: Path,
    recordings_table: Path | None = None,
) -> str:
    """Test the saved models, one per seed and condition, and return the sentence of `format_verdict`.

    The pixel counts of a condition are summed over its seeds, frame by frame. The seeds share the test
    frames, so they are not counted as further frames. `sweep_directory` is the `Job.sweep` of the training.
    """
    names = [frame.name for frame in open_frames(test_directory)[1]]
    recordings = read_recordings(recordings_table, names) if recordings_table else None
    directories = [*baseline_directories, *pretrained_directories]
    counts = {
        directory: _count_model_pixels(directory, test_directory, sweep_directory / "encoded")
        for directory in track_progress(directories, len(directories), "Comparing models")
    }
    with_renders, without_renders = (
        _sum_counts([counts[directory] for directory in condition])
        for condition in (pretrained_directories, baseline_directories)
    )
    comparison = compare_models(with_renders, without_renders, names, recordings)
    return format_verdict(comparison, format_count(len(names), "held-out frame"))


def _count_model_pixels(model_directory: Path, test_directory: Path, cache_directory: Path) -> FrameCounts:
    from viewsel.segmentation.evaluation import count_test_pixels  # torch is an optional dependency
    from viewsel.segmentation.predictor import load_segmenter

    segmenter = load_segmenter(model_directory)
    dataset = SegmentationDataset(test_directory, "train.test", segmenter.model_config, cache_directory)
    for chunk in dataset.chunks:
        chunk.write()
    return count_test_pixels(segmenter, dataset, range(len(dataset)))


def _sum_counts(counts: Sequence[FrameCounts]) -> FrameCounts:
    return FrameCounts(
        np.sum([seed_counts.confusion_matrix for seed_counts in counts], axis=0),
        np.sum([seed_counts.by_frame for seed_counts in counts], axis=0),
    )
