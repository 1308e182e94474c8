"""Keep the classes that a model has learned through a later training stage whose frames do not show them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viewsel.classes import build_label_map, get_class_labels
from viewsel.segmentation.dataset import SegmentationDataset
from viewsel.segmentation.inputs import resize_nearest

REPLAY_FRACTION = 0.25  # of the examples in a stage that has classes to retain


class ReplayBuffer:
    """The frames of earlier `datasets` that show one of `retained_classes`, labelled with `classes`."""

    def __init__(
        self, datasets: Sequence[SegmentationDataset], retained_classes: Sequence[str], classes: Sequence[str]
    ) -> None:
        self.datasets, self._class_count = datasets, len(classes)
        self._label_maps = [build_label_map(dataset.spec.classes, classes) for dataset in datasets]
        # The (K, 2) dataset and frame indices of each class that can be replayed.
        self.frames_by_class: dict[str, np.ndarray] = {}
        for name, label in zip(retained_classes, get_class_labels(retained_classes, classes), strict=True):
            indices = [
                (dataset_index, frame_index)
                for dataset_index, dataset in enumerate(datasets)
                for regions in [dataset.summary.regions]
                for frame_index in regions["frame"][
                    self._label_maps[dataset_index][regions["label"]] == label
                ]
            ]
            if indices:
                self.frames_by_class[name] = np.array(indices)

    def __bool__(self) -> bool:
        return bool(self.frames_by_class)

    def sample_frame(self, shape: tuple[int, ...], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the inputs and labels, resized to `shape`, of a random frame of a random retained class."""
        frames = list(self.frames_by_class.values())[rng.integers(len(self.frames_by_class))]
        dataset_index, frame_index = rng.choice(frames)
        pixels, label = self.datasets[dataset_index][frame_index]
        return resize_nearest(pixels, shape), self._label_maps[dataset_index][resize_nearest(label, shape)]

    def estimate_class_fractions(self) -> np.ndarray:
        """Return the (C,) expected fraction of each class among the labelled pixels of sampled frames."""
        areas = np.zeros(self._class_count + 1)
        for dataset_index, dataset in enumerate(self.datasets):
            frame_weights, regions = np.zeros(len(dataset)), dataset.summary.regions
            for frames in self.frames_by_class.values():
                frame_weights[frames[frames[:, 0] == dataset_index, 1]] += 1 / len(frames)
            labels = self._label_maps[dataset_index][regions["label"]]
            np.add.at(areas, labels, frame_weights[regions["frame"]] * regions["area_fraction"])
        return areas[1:] / areas[1:].sum()


@dataclass(frozen=True, eq=False)
class StageClasses:
    """The classes of a model during and after one training stage."""

    classes: tuple[str, ...]  # the classes of the stage's dataset, followed by the other learned classes
    learned_classes: tuple[str, ...]  # the classes that had labelled pixels in this or an earlier stage
    replay_buffer: ReplayBuffer
    unreplayed_classes: tuple[str, ...]  # retained classes that no available frame shows

    def estimate_class_fractions(self, class_pixel_counts: np.ndarray) -> np.ndarray:
        """Return the (C,) pixel fractions in training batches, given the counts of the stage's dataset."""
        fractions = np.pad(class_pixel_counts, (0, len(self.classes) - len(class_pixel_counts)))
        fractions = fractions / fractions.sum()
        if not self.replay_buffer:
            return fractions
        return (
            1 - REPLAY_FRACTION
        ) * fractions + REPLAY_FRACTION * self.replay_buffer.estimate_class_fractions()


def plan_stage_classes(
    dataset: SegmentationDataset,
    learned_classes: Sequence[str],
    earlier_datasets: Sequence[SegmentationDataset],
) -> StageClasses:
    """Plan training on `dataset` for a model that has `learned_classes` from `earlier_datasets`."""
    classes = (*dataset.spec.classes, *list_missing_classes(learned_classes, dataset.spec.classes))
    names = dict.fromkeys(classes[label - 1] for label in get_class_labels(learned_classes, classes))
    retained_classes = [name for name in names if name not in dataset.labelled_classes]
    replay_buffer = ReplayBuffer(earlier_datasets, retained_classes, classes)
    return StageClasses(
        classes,
        (*dataset.labelled_classes, *retained_classes),
        replay_buffer,
        tuple(name for name in retained_classes if name not in replay_buffer.frames_by_class),
    )


def list_missing_classes(names: Sequence[str], classes: Sequence[str]) -> list[str]:
    """Return those of `names` that match none of `classes`."""
    return [name for name, label in zip(names, get_class_labels(names, classes), strict=True) if not label]
