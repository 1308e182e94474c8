"""A bounded, subsampled sample of a set of frames, for checks and estimates that concern the whole set."""

import contextvars
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from viewsel.camera import Intrinsics
from viewsel.classes import get_class_labels
from viewsel.frames.planes import Plane, PointCloud
from viewsel.frames.reader import Frame, StoredFrame, read_frame
from viewsel.frames.spec import DatasetSpec

_INTERVAL_COUNT = 96  # the set is divided into this many intervals, and one frame is drawn from each
_MAX_SEQUENCE_COUNT = 16
_FRAMES_PER_SEQUENCE = 4
_MIN_SIDE_PX = 160  # the longer side is not subsampled below this size
_THREAD_COUNT = 4
_MIN_RUN_LENGTH = 4


@dataclass(frozen=True, eq=False)
class FrameExtremes:
    """The values of a full-size frame that subsampling could miss."""

    labels: np.ndarray  # the labels that occur, without 0
    peak_m: float  # the largest depth
    peak_position: np.ndarray  # (2,) its row and column, as fractions of the image's sides

    @staticmethod
    def from_frame(frame: Frame) -> FrameExtremes:
        position = np.unravel_index(frame.depth_m.argmax(), frame.depth_m.shape)
        labels = np.flatnonzero(np.bincount(frame.label.ravel())[1:]) + 1
        return FrameExtremes(labels, float(frame.depth_m[position]), np.divide(position, frame.depth_m.shape))


@dataclass(frozen=True, eq=False)
class FrameSample:
    """F frames of a set, in the set's order. `camera` describes the subsampled images."""

    spec: DatasetSpec
    camera: Intrinsics
    stored_frames: Sequence[StoredFrame]
    frames: Sequence[Frame]
    extremes: Sequence[FrameExtremes]

    @cached_property
    def clouds(self) -> list[PointCloud]:
        return [PointCloud(frame.label, frame.depth_m, self.camera) for frame in self.frames]

    @cached_property
    def has_label(self) -> np.ndarray:
        """The (F,) mask of the frames that have a label image."""
        return np.array([frame.has_label for frame in self.stored_frames], bool)

    @cached_property
    def labelled(self) -> FrameSample:
        """The part of the sample that has label images."""
        if self.has_label.all():
            return self
        return FrameSample(
            self.spec,
            self.camera,
            list(compress(self.stored_frames, self.has_label)),
            list(compress(self.frames, self.has_label)),
            list(compress(self.extremes, self.has_label)),
        )

    @property
    def floors(self) -> list[Plane | None]:
        return self.fit_planes(self.spec.floor_label)

    @property
    def is_rendered(self) -> bool:
        return self.spec.viewsel_dataset is not None

    def get_label(self, class_name: str) -> int:
        """Return the label of `class_name`, or 0 if the set lacks that class."""
        return int(get_class_labels([class_name], self.spec.classes)[0])

    def compute_fraction(self, label: int) -> float:
        """Return the fraction of all pixels that have `label`."""
        return float(np.mean([np.mean(frame.label == label) for frame in self.frames]))

    def fit_planes(self, label: int) -> list[Plane | None]:
        """Return each frame's dominant plane of a class; None if too little is in view, or `label` is 0."""
        return [cloud.fit_plane(label) if label else None for cloud in self.clouds]

    def format_frames(self, mask: np.ndarray, layer: str) -> str:
        """Describe the frames that `mask` (F,) selects, with the location of the first one's `layer`."""
        location = self.stored_frames[int(np.argmax(mask))].get_location(layer)
        if len(mask) == 1:
            return location
        return f"{np.count_nonzero(mask)} of {len(mask)} checked frames, such as {location}"


def read_sample(spec: DatasetSpec, frames: Sequence[StoredFrame]) -> FrameSample:
    """Read at most 160 labelled and 160 unlabelled `frames`. The same set always gives the same sample."""
    indices = []
    for has_label in (True, False):
        group = [index for index, frame in enumerate(frames) if frame.has_label == has_label]
        indices += [group[index] for index in _select_indices([frames[index].name for index in group])]
    stored_frames = [frames[index] for index in sorted(indices)]
    full = spec.camera
    step = max(1, max(full.width, full.height) // _MIN_SIDE_PX)
    camera = Intrinsics(
        -(-full.width // step),
        -(-full.height // step),
        *(value / step for value in (full.fx, full.fy, full.cx, full.cy)),
    )
    context = contextvars.copy_context()  # holds the setting names for error messages

    def read_subsampled(stored_frame: StoredFrame) -> tuple[Frame, FrameExtremes]:
        frame = context.copy().run(read_frame, stored_frame, spec)
        subsampled = Frame(frame.label[::step, ::step].copy(), frame.depth_m[::step, ::step].copy())
        return subsampled, FrameExtremes.from_frame(frame)

    with ThreadPoolExecutor(_THREAD_COUNT) as executor:
        results = list(executor.map(read_subsampled, stored_frames))
    return FrameSample(
        spec, camera, stored_frames, [frame for frame, _ in results], [extremes for _, extremes in results]
    )


def sample_evenly[T](items: Sequence[T], max_count: int) -> list[T]:
    """Return at most `max_count` of `items`, at equal intervals and in their order."""
    count = min(len(items), max_count)
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]


def _select_indices(names: Sequence[str]) -> list[int]:
    """Return sorted indices: one per interval, plus some of each short sequence that those may miss.

    A sequence consists of the names that differ only in their last number. The draws are random because a
    fixed stride could skip one of two interleaved cameras.
    """
    if len(names) <= _INTERVAL_COUNT:
        return list(range(len(names)))
    edges = np.arange(_INTERVAL_COUNT + 1) * len(names) // _INTERVAL_COUNT
    indices = set(np.random.default_rng(0).integers(edges[:-1], edges[1:]).tolist())
    sequences: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        sequences.setdefault(re.sub(r"[\d.]+(?=\D*$)", "", name), []).append(index)
    if len(sequences) <= _MAX_SEQUENCE_COUNT:
        for members in sequences.values():
            if len(indices.intersection(members)) < _FRAMES_PER_SEQUENCE:
                indices.update(members[:: -(-len(members) // _FRAMES_PER_SEQUENCE)])
    return sorted(indices)


def is_widespread(is_faulty: np.ndarray, is_judged: np.ndarray) -> bool:
    """Return whether the (F,) `is_faulty` frames are too many to be the outliers that real data has.

    They are if they are most of the `is_judged` frames, a tenth of them (a quarter in a small set), or a
    run of consecutive ones.
    """
    is_faulty = is_faulty[is_judged]
    count = np.count_nonzero(is_faulty)
    has_run = b"\1" * _MIN_RUN_LENGTH in is_faulty.tobytes()
    return bool(
        count > len(is_faulty) / 2
        or count >= max(2, min(len(is_faulty) / 4, 4), len(is_faulty) / 10)
        or has_run
    )
