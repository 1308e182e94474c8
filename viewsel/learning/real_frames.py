"""Opening the user's frames for learning, and deciding which of them are reserved for measuring the model."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from viewsel.errors import UserError, use_setting_prefixes
from viewsel.frames.reader import StoredFrame
from viewsel.frames.recordings import choose_held_out_recordings, infer_recordings, read_recordings
from viewsel.frames.sample import sample_evenly
from viewsel.frames.spec import SPEC_FILE, DatasetSpec
from viewsel.frames.validation import require_colour, validate_frames
from viewsel.learning.settings import Learn
from viewsel.prior.examples import ExampleFolder, ExampleFrames, Examples
from viewsel.segmentation.dataset_summary import summarise_frames
from viewsel.segmentation.fingerprints import find_duplicate_frames

MIN_LABELLED_COUNT = 20  # to hold some out
_MIN_HELD_OUT_COUNT = 5
_HELD_OUT_FRACTION = 0.25
_BLOCK_COUNT = 12  # consecutive frames are grouped into this many blocks if their recordings are unknown


@dataclass(frozen=True, eq=False)
class RealFrames:
    """N frames, sorted by name."""

    spec: DatasetSpec
    frames: Sequence[StoredFrame]
    fingerprints: np.ndarray  # (N,) of the colour images
    shown_labels: frozenset[int] = frozenset()  # those that occur in the label images

    @property
    def is_labelled(self) -> np.ndarray:
        """(N,) bool. A label image without any class counts as missing."""
        return self.fingerprints["class_count"] > 0

    def drop_frames(self, indices: np.ndarray) -> RealFrames:
        kept = np.setdiff1d(np.arange(len(self.frames)), indices)
        return RealFrames(
            self.spec, [self.frames[index] for index in kept], self.fingerprints[kept], self.shown_labels
        )


@dataclass(frozen=True, eq=False)
class HeldOutFrames:
    indices: np.ndarray  # of labelled and unlabelled frames
    has_recordings: bool  # False: they are blocks of consecutive frames
    recordings: Sequence[str] | None  # of all frames, held out or not; None if they are unknown


def open_training_frames(examples: ExampleFrames, settings: Learn) -> tuple[RealFrames, int]:
    """Return the labelled frames and at most `settings.max_unlabelled` others, and the number omitted."""
    spec, frames = examples.open_frames(include_unlabelled=True)
    unlabelled_names = [frame.name for frame in frames if not frame.has_label]
    sampled_names = set(sample_evenly(unlabelled_names, settings.max_unlabelled))
    if not (frames := [frame for frame in frames if frame.has_label or frame.name in sampled_names]):
        raise UserError("learn.max_unlabelled=0 leaves no frame, because none has a label; raise it")
    return _check_frames(spec, frames), len(unlabelled_names) - len(sampled_names)


def open_test_frames(path: Path, examples: Examples, spec: DatasetSpec, has_depth: bool) -> RealFrames:
    """Open `learn.test`. Without a `dataset.yaml`, the `examples.*` settings describe it too.

    The `spec` of the user's own examples supplies a camera or a depth unit that it omits.
    """
    test_examples, is_user_camera = (
        ExampleFolder(path, use_depth=has_depth),
        isinstance(examples, ExampleFolder),
    )
    if isinstance(examples, ExampleFolder) and not (path / SPEC_FILE).exists():
        # The test frames never take their labels from the examples' own annotation file.
        has_own_file = (
            examples.annotations
            and (file := path / examples.annotations).exists()
            and file.resolve().is_relative_to(path)
        )
        test_examples = dataclasses.replace(
            examples,
            path=path,
            camera={},
            depth={},
            annotations=examples.annotations if has_own_file else None,
            only="*",
            use_depth=has_depth,
        )
    with _name_test_in_errors(path):
        test = _check_frames(*test_examples.open_frames(default=spec if is_user_camera else None))
        if has_depth and not test.spec.depth:
            raise UserError(
                "the model uses depth, but these frames have none; add depth/, or set learn.inputs=rgb"
            )
        if not test.is_labelled.any():
            raise UserError("no pixel has a label")
    return test


def find_test_copies(training: RealFrames, test: RealFrames) -> np.ndarray:
    """Return the indices of the `training` frames that are copies of `test` frames."""
    queries, references = training.fingerprints.copy(), test.fingerprints.copy()
    # A similar thumbnail suffices for a frame of another size, however few classes it shows. It also suffices
    # for an unlabelled frame, whose label regions cannot be compared, and whose omission costs little.
    queries["width"][~training.is_labelled] = 0
    queries["class_count"] = references["class_count"] = np.iinfo(np.uint32).max
    return find_duplicate_frames({"rgb": queries}, {"rgb": references})


def choose_held_out_frames(real: RealFrames, table: Path | None) -> HeldOutFrames | None:
    """Return whole recordings with about a quarter of the labelled frames; None if there are too few labels.

    If `table` is None and the names do not identify recordings that can be split so, blocks replace them.
    """
    names, labelled = [frame.name for frame in real.frames], np.flatnonzero(real.is_labelled)
    recordings = read_recordings(table, names) if table else infer_recordings(names)
    if len(labelled) < MIN_LABELLED_COUNT:
        return None
    if recordings and len({recordings[index] for index in labelled}) > 1:
        held_out = choose_held_out_recordings([recordings[index] for index in labelled], _HELD_OUT_FRACTION)
        is_held_out = np.array([name in held_out for name in recordings])
        if is_held_out[labelled].sum() >= _MIN_HELD_OUT_COUNT:
            return HeldOutFrames(np.flatnonzero(is_held_out), True, recordings)
    # An unlabelled frame belongs to the block of the nearest labelled one.
    ranks = np.searchsorted((labelled[:-1] + labelled[1:]) / 2, np.arange(len(names)))
    blocks = ranks * _BLOCK_COUNT // len(labelled)
    return HeldOutFrames(np.flatnonzero(blocks % round(1 / _HELD_OUT_FRACTION) == 1), False, recordings)


def _check_frames(spec: DatasetSpec, frames: Sequence[Any]) -> RealFrames:
    require_colour(frames, "`viewsel learn`", "use `viewsel train`, which can learn from depth alone")
    validate_frames(spec, frames)
    summary = summarise_frames(frames, spec, ["rgb"])
    return RealFrames(spec, frames, summary.fingerprints["rgb"], frozenset(summary.regions["label"].tolist()))


@contextlib.contextmanager
def _name_test_in_errors(path: Path) -> Iterator[None]:
    prefixes = {"examples.use_depth=false": "learn.inputs=rgb", "examples.": f"{SPEC_FILE}'s "}
    if not path.is_dir():
        raise UserError(f"learn.test={path} is not a directory; expected one that contains rgb/ and label/")
    try:
        with use_setting_prefixes(prefixes):
            yield
    except UserError as error:
        raise UserError(f"learn.test={path}: {error}") from error
