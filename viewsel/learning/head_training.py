"""Joint training of the head on rendered, labelled and pseudo-labelled frames."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from viewsel.classes import get_class_labels
from viewsel.console import track_progress
from viewsel.errors import UserError
from viewsel.hashing import compute_code_digest, create_rng
from viewsel.learning.encoded_frames import EncodedFrames
from viewsel.learning.patch_batches import PatchBatches, PatchSource
from viewsel.learning.settings import Learn
from viewsel.segmentation.patch_network import PatchHead, compute_frame_scores
from viewsel.serialization import serialize_settings
from viewsel.training.checkpoint import Checkpoint
from viewsel.training.distributed import use_torch_threads
from viewsel.training.loop import fit_model
from viewsel.training.schedule import TrainingSchedule

_BATCH_SIZE, _LEARNING_RATE, _WEIGHT_DECAY = 512, 2e-3, 0.1
_MIN_STEPS, _MAX_STEPS = 400, 1500
_REFERENCE_FRAME_COUNT = 50  # this many real frames have a weight of 1 in a batch
_RENDER_WEIGHT, _RENDER_WEIGHT_DECAY = 1.4, 0.4  # above the reference count, it falls as count ** -decay
_CONFIDENT_FRACTION = 0.6  # of each class's pseudo-labelled cells are trained on
_CONFIDENCE_LEVELS = 255


@dataclass(frozen=True, eq=False)
class TrainingData:
    renders: Sequence[EncodedFrames]
    real: EncodedFrames | None
    labelled: np.ndarray  # indices of `real`
    unlabelled: np.ndarray

    def drop_renders(self) -> TrainingData:
        return dataclasses.replace(self, renders=())

    def drop_labels(self) -> TrainingData:
        unlabelled = np.union1d(self.labelled, self.unlabelled)
        return dataclasses.replace(self, labelled=self.labelled[:0], unlabelled=unlabelled)

    def compute_unlabelled_fraction(self) -> float:
        """Return the fraction of cells without a class, in the labelled frames or else in the renders."""
        labels = (
            self.real.labels[self.labelled] if self.real and len(self.labelled) else self.renders[-1].labels
        )
        return 1 - np.count_nonzero(labels) / labels.size

    def drop_real_frames(self, indices: np.ndarray) -> TrainingData:
        labelled, unlabelled = (np.setdiff1d(values, indices) for values in (self.labelled, self.unlabelled))
        return dataclasses.replace(self, labelled=labelled, unlabelled=unlabelled)


class HeadTrainer:
    """Trains heads for `class_count` classes. Each has a checkpoint in `directory`, for resuming."""

    def __init__(self, settings: Learn, class_count: int, seed: int, directory: Path) -> None:
        self._settings, self._class_count, self._seed, self._directory = (
            settings,
            class_count,
            seed,
            directory,
        )
        self.checkpoint_paths: set[Path] = set()

    @use_torch_threads(1)  # more gain little on these small matrices, and would change the rounding
    def train_head(self, data: TrainingData, rounds: int) -> tuple[PatchHead, list[PatchSource]]:
        """Return a head after `rounds` rounds of pseudo-labelling, and the sources of its last training.

        The number of steps of a head does not depend on `data.renders`.
        """
        sources, statistics = self._list_sources(data)
        sources = self._relabel_background(sources, data, rounds)
        label_ratio = len(data.labelled) / _REFERENCE_FRAME_COUNT
        steps = self._settings.steps or int(np.clip(_MIN_STEPS * label_ratio**0.25, _MIN_STEPS, _MAX_STEPS))
        head, all_sources = self._fit_head(sources, statistics, steps), sources
        for _ in range(rounds if len(data.unlabelled) else 0):
            assert data.real
            labels = compute_pseudo_labels(head, data.real, data.unlabelled, _CONFIDENT_FRACTION)
            weight = min(1, math.sqrt(len(data.unlabelled) / _REFERENCE_FRAME_COUNT))
            all_sources = [*sources, PatchSource(data.real, data.unlabelled, labels, statistics, weight)]
            head = self._fit_head(all_sources, statistics, steps)
        return head, all_sources

    def _list_sources(self, data: TrainingData) -> tuple[list[PatchSource], tuple[np.ndarray, np.ndarray]]:
        """Return the sources with true labels, and the statistics of the features that the model will see."""
        sources, view_count = [], sum(map(len, data.renders))
        label_ratio = len(data.labelled) / _REFERENCE_FRAME_COUNT
        render_weight = (
            self._settings.render_weight * _RENDER_WEIGHT / max(1, label_ratio) ** _RENDER_WEIGHT_DECAY
        )
        for renders in data.renders:
            indices, weight = (
                np.arange(len(renders)),
                render_weight * len(renders) / view_count,
            )
            statistics = renders.compute_statistics(indices)
            sources.append(PatchSource(renders, indices, renders.labels, statistics, weight))
        if data.real:
            statistics = data.real.compute_statistics(np.union1d(data.labelled, data.unlabelled))
            if len(indices := data.labelled):
                weight = math.sqrt(label_ratio)
                sources.append(PatchSource(data.real, indices, data.real.labels[indices], statistics, weight))
        if not (sources := [source for source in sources if source.labels.any()]):
            raise UserError(
                f"no labelled region is large enough to be seen at learn.size={self._settings.size}; "
                "label whole regions, or raise learn.size"
            )
        return sources, statistics

    def _relabel_background(
        self, sources: list[PatchSource], data: TrainingData, rounds: int
    ) -> list[PatchSource]:
        """Return `sources` with the classes that only real labels have also in the renders' background.

        If the user's class is `storage`, the scenes' cabinets are background, which contradicts the labels.
        A head trained without renders finds such objects in them.
        """
        if not (
            data.real
            and (background := get_class_labels([data.real.spec.background], data.real.spec.classes)[0])
        ):
            return sources
        real_labels, rendered_labels = (
            {
                label
                for source in sources
                if (source.frames is data.real) == is_real
                for label in np.flatnonzero(source.class_counts)
            }
            for is_real in (True, False)
        )
        if background not in rendered_labels or not (missing_labels := [*real_labels - rendered_labels]):
            return sources
        head = self.train_head(data.drop_renders(), rounds)[0]

        def relabel_renders(source: PatchSource) -> PatchSource:
            head.mean[:], head.std[:] = map(torch.from_numpy, source.statistics)
            predicted = compute_pseudo_labels(head, source.frames, source.indices)
            is_relabelled = (source.labels == background) & np.isin(predicted, missing_labels)
            return dataclasses.replace(source, labels=np.where(is_relabelled, predicted, source.labels))

        return [source if source.frames is data.real else relabel_renders(source) for source in sources]

    def _fit_head(
        self, sources: Sequence[PatchSource], statistics: tuple[np.ndarray, np.ndarray], steps: int
    ) -> PatchHead:
        torch.manual_seed(create_rng(self._seed, "head").integers(2**63))
        head = PatchHead(
            len(statistics[0]), sources[0].frames.model_config.inputs == "rgbd", self._class_count
        )
        head.mean[:], head.std[:] = map(torch.from_numpy, statistics)
        head.is_learned[:] = False
        for source in sources:
            head.is_learned[np.flatnonzero(source.class_counts) - 1] = True
        schedule = TrainingSchedule(steps, _BATCH_SIZE, _LEARNING_RATE, weight_decay=_WEIGHT_DECAY)
        checkpoint = Checkpoint(
            self._directory,
            "head",
            [source.compute_digest() for source in sources],
            *statistics,
            serialize_settings([schedule, self._class_count, self._seed]),
            compute_code_digest(__name__),
        )
        self.checkpoint_paths.add(checkpoint.path)
        batches = PatchBatches(sources, self._class_count, _BATCH_SIZE)
        fit_model(head, batches, functional.cross_entropy, schedule, seed=self._seed, checkpoint=checkpoint)
        return head


@torch.no_grad()
def predict_scores(
    head: PatchHead, frames: EncodedFrames, indices: Sequence[int] | np.ndarray
) -> Iterator[torch.Tensor]:
    """Yield the (C, H, W) scores of each of the frames `indices`, as `PatchNetwork` computes them."""
    for index in indices:
        arrays = frames.get_features(index), frames.geometry[index].astype(np.float32), frames.guides[index]
        features, geometry, guide = (torch.from_numpy(array).to(head.mean.device) for array in arrays)
        yield compute_frame_scores(head.classify_real_patches(features, geometry), guide)


@use_torch_threads(1)
def compute_pseudo_labels(
    head: PatchHead, frames: EncodedFrames, indices: np.ndarray, confident_fraction: float = 1
) -> np.ndarray:
    """Return (N, H, W) predicted labels, with 0 outside the most `confident_fraction` of each class's cells.

    A threshold per class keeps the classes that have low confidences, which a shared one would drop.
    """
    labels = np.empty((len(indices), *frames.labels.shape[1:]), np.uint16)
    confidences = np.empty(labels.shape, np.uint8)
    histograms = np.zeros((len(head.is_learned) + 1, _CONFIDENCE_LEVELS + 1), np.int64)
    all_scores = track_progress(
        predict_scores(head, frames, indices), len(indices), "Pseudo-labelling frames"
    )
    for label, confidence, scores in zip(labels, confidences, all_scores, strict=True):
        probabilities = scores.cpu().numpy()
        label[:], confidence[:] = (
            probabilities.argmax(axis=0) + 1,
            probabilities.max(axis=0) * _CONFIDENCE_LEVELS,
        )
        np.add.at(histograms, (label, confidence), 1)
    cumulative = histograms.cumsum(axis=1)
    thresholds = (cumulative <= (1 - confident_fraction) * cumulative[:, -1:]).sum(axis=1)
    for label, confidence in zip(labels, confidences, strict=True):
        label *= confidence >= thresholds[label]
    return labels
