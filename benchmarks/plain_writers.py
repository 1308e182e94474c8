"""Baselines of `exporting.py`: each writer and the dataset as a user would write them with libraries."""

import io
import json
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import contourpy
import numpy as np
import torch
from PIL import Image
from pycocotools import mask as masks
from scipy import ndimage
from sklearn.model_selection import StratifiedGroupKFold

from viewsel.classes import NYU40, STRUCTURE_CLASSES, get_class_labels
from viewsel.frames.writer import get_image_path
from viewsel.inspection.palette import get_class_palette

_SKIPPED_LABELS = {0, *get_class_labels(STRUCTURE_CLASSES, NYU40).tolist()}
_MIN_REGION_FRACTION = 0.0005


def encode_mask(mask: np.ndarray) -> str:
    """Return the box, the area and the RLE of the (H, W) bool `mask` as JSON."""
    rle = masks.encode(np.asfortranarray(mask).view(np.uint8))
    return json.dumps([masks.toBbox(rle).tolist(), int(masks.area(rle)), rle["counts"].decode()])


def write_coco(dataset: Path, names: Sequence[str], out: Path) -> None:
    annotations = [encode_mask(mask) for name in names for _, mask in _iterate_objects(dataset, name)]
    (out / "instances.json").write_text(",".join(annotations))


def write_yolo(dataset: Path, names: Sequence[str], out: Path) -> None:
    """Write only the longest contour of each object, so that other parts and holes are lost."""
    for name in names:
        lines = []
        for label, mask in _iterate_objects(dataset, name):
            contour = max(map(np.asarray, contourpy.contour_generator(z=np.pad(mask, 1)).lines(0.5)), key=len)
            lines.append(f"{label} " + " ".join(f"{x:.6f}" for x in (contour / mask.shape[::-1]).ravel()))
        (out / f"{name}.txt").write_text("\n".join(lines))
        shutil.copy(get_image_path(dataset, "rgb", name), out)


def split_frames(groups: Sequence[str], has_class: np.ndarray) -> np.ndarray:
    """Return one of scikit-learn's five folds as (N,) bool, stratified by each frame's rarest class."""
    rarest_classes = np.where(has_class, has_class.sum(axis=0), len(groups) + 1).argmin(axis=1)
    _, indices = next(StratifiedGroupKFold(5).split(has_class, rarest_classes, groups))
    return np.isin(np.arange(len(groups)), indices)


def write_predicted_coco(dataset: Path, names: Sequence[str], out: Path) -> None:
    labels = (_read_layer(dataset, "label", name) for name in names)
    annotations = [encode_mask(mask) for label in labels for mask in _iterate_regions(label)]
    (out / "instances.json").write_text(",".join(annotations))


def write_predicted_cvat(dataset: Path, names: Sequence[str], out: Path) -> None:
    with zipfile.ZipFile(out / "dataset.zip", "w") as archive:
        for name in names:
            label = _read_layer(dataset, "label", name)
            objects = np.zeros(label.shape, np.uint8)
            for index, mask in enumerate(_iterate_regions(label), start=1):
                objects[mask] = min(index, 255)
            for kind, pixels in (("Class", get_class_palette(NYU40)[label]), ("Object", objects)):
                Image.fromarray(pixels).save(data := io.BytesIO(), "png")
                archive.writestr(f"Segmentation{kind}/{name}.png", data.getvalue())
            archive.write(get_image_path(dataset, "rgb", name), f"JPEGImages/{name}.jpg")


def read_samples(dataset: Path, names: Sequence[str], _out: Path) -> None:
    for name in names:
        torch.tensor(_read_layer(dataset, "rgb", name)).permute(2, 0, 1).contiguous()
        torch.from_numpy(_read_layer(dataset, "depth", name).astype(np.float32) / 1000)
        torch.from_numpy(_read_layer(dataset, "label", name).astype(np.int64))


def _read_layer(dataset: Path, layer: str, name: str) -> np.ndarray:
    return np.asarray(Image.open(get_image_path(dataset, layer, name)))


def _iterate_objects(dataset: Path, name: str) -> Iterator[tuple[int, np.ndarray]]:
    instance, label = (
        np.asfortranarray(_read_layer(dataset, layer, name)) for layer in ("instance", "label")
    )
    labels = np.zeros(int(instance.max()) + 1, int)
    labels[instance] = label
    for instance_id, object_label in enumerate(labels.tolist()):
        if object_label not in _SKIPPED_LABELS:
            yield object_label, instance == instance_id


def _iterate_regions(label: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the mask of each connected region. Small ones are dropped, which leaves holes."""
    for value in np.flatnonzero(np.bincount(label.ravel())[1:]).tolist():
        ids, _ = ndimage.label(label == value + 1)
        for index in np.flatnonzero(
            np.bincount(ids.ravel())[1:] >= _MIN_REGION_FRACTION * label.size
        ).tolist():
            yield ids == index + 1
