"""A torch `Dataset` over a run or a labelled directory, whose samples suit torchvision's v2 transforms."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from PIL import Image
from torch.utils.data import Dataset, default_collate
from torchvision import tv_tensors

from viewsel.classes import STRUCTURE_CLASSES, get_class_labels
from viewsel.errors import UserError
from viewsel.frames.reader import read_frame
from viewsel.frames.writer import get_image_path, read_generated_image
from viewsel.storage.paths import expand_home, parse_path

type Sample = dict[str, Any]

_INSTANCE_KEYS = ("masks", "boxes", "labels")  # of the entries that have one row per object


class Depth(tv_tensors.Mask):
    """(H, W) depth in metres. As a mask, it is never interpolated, and colour transforms leave it alone.

    It has its own type, so that a transform's `fill` or `dtype` for `Mask` does not apply to it.
    """


class FrameDataset(Dataset[Sample]):
    """The labelled frames of the run or the directory at `path`. A sample is a dictionary:

    - `image`: (3, H, W) uint8 `Image`, if the frames have colour
    - `depth`: (H, W) float32 `Depth`, if they have depth; 0 is no measurement
    - `mask`: (H, W) int64 `Mask` of indices into `classes`; 0 is unlabelled, and the transforms' default fill
    - `name`: the frame's name
    - with `instances`: (N, H, W) uint8 `masks`, (N, 4) XYXY `boxes` and (N,) int64 `labels` of the objects

    `split` selects one side of the split by scene or recording, whose settings are as in `viewsel export`.
    `recordings` is a CSV table with the columns frame,recording. `examples` are `examples.*` settings, such
    as `annotations`.
    """

    ignore_index = 0

    def __init__(
        self,
        path: str | Path,
        split: Literal["train", "val"] | None = None,
        transform: Callable[[Sample], Any] | None = None,
        *,
        instances: bool = False,
        val_fraction: float | None = None,
        split_seed: int | None = None,
        recordings: str | Path | None = None,
        **examples: Any,
    ) -> None:
        # Spawned workers import this module, but do not need these.
        from viewsel.export.settings import Export
        from viewsel.runs.frame_subsets import open_frame_subset
        from viewsel.serialization import construct_settings

        self.transform = transform
        split_settings = construct_settings(Export, {"val_fraction": val_fraction, "split_seed": split_seed})
        self._directory, self._spec, self._frames = open_frame_subset(
            parse_path(path).resolve(),
            split,
            split_settings,
            expand_home(recordings) if recordings else None,
            examples,
        )
        self.classes = ("unlabelled", *self._spec.classes)
        self.camera = self._spec.camera
        self.names = [frame.name for frame in self._frames]
        self._has_instances = instances
        self._non_object_labels = np.r_[
            0, get_class_labels([*STRUCTURE_CLASSES, self._spec.background], self._spec.classes)
        ]
        if instances and not (self._spec.viewsel_dataset and (self._directory / "instance").is_dir()):
            raise UserError(
                f"instances=True needs the instance layer of a run, which {self._directory} lacks; "
                "run `viewsel render` with instance in render.layers"
            )

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, index: int) -> Any:
        stored, sample = self._frames[index], dict[str, Any]()
        frame = read_frame(stored, self._spec)
        if (rgb := stored.read_pixels("rgb", self._spec)) is not None:
            if rgb.shape[:2] != frame.label.shape:
                rgb = np.asarray(Image.fromarray(rgb).resize(frame.label.shape[::-1]))
            sample["image"] = tv_tensors.Image(torch.from_numpy(rgb.transpose(2, 0, 1).copy()))
        if self._spec.depth:
            sample["depth"] = Depth(torch.from_numpy(frame.depth_m))
        sample |= {
            "mask": tv_tensors.Mask(torch.from_numpy(frame.label.astype(np.int64))),
            "name": stored.name,
        }
        if self._has_instances:
            sample |= self._load_instances(stored.name, frame.label)
            if rgb is None:  # without an `Image`, transforms treat the first plain tensor as the image
                sample["labels"] = sample["labels"].as_subclass(tv_tensors.TVTensor)
        return self.transform(sample) if self.transform else sample

    @staticmethod
    def collate(samples: Sequence[Sample]) -> Sample:
        """A `collate_fn` for samples with instances: `masks`, `boxes` and `labels` become lists."""
        return {
            key: (list if key in _INSTANCE_KEYS else default_collate)([sample[key] for sample in samples])
            for key in samples[0]
        }

    def _load_instances(self, name: str, label: np.ndarray) -> Sample:
        instance = read_generated_image(get_image_path(self._directory, "instance", name))
        labels = np.zeros(int(instance.max()) + 1, np.int64)
        labels[instance] = label
        labels[0] = 0
        ids = np.flatnonzero(~np.isin(labels, self._non_object_labels))
        masks = instance == ids.astype(instance.dtype)[:, None, None]
        (left, right), (top, bottom) = (
            (is_covered.argmax(axis=1), is_covered.shape[1] - is_covered[:, ::-1].argmax(axis=1))
            for is_covered in (masks.any(axis=1), masks.any(axis=2))
        )
        boxes = np.c_[left, top, right, bottom].astype(np.float32)
        return {
            "masks": tv_tensors.Mask(masks.view(np.uint8)),
            "boxes": tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=label.shape),
            "labels": torch.from_numpy(labels[ids]),
        }
