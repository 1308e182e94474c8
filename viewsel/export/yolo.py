"""The dataset format of Ultralytics YOLO: `data.yaml`, and a text file of polygons for each image."""

from collections.abc import Sequence

import numpy as np
import yaml

from viewsel.export.polygons import trace_polygons
from viewsel.frames.legend import find_runs


def encode_label_file(
    instance: np.ndarray, label: np.ndarray, class_indices: np.ndarray, min_pixels: int
) -> bytes:
    """Return one line per object in the (H, W) images `instance` and `label`: its class, then its polygon.

    Detection training takes the polygon's bounding box. `class_indices` has the YOLO class of each label, or
    -1 to skip its objects. Objects with fewer than `min_pixels` pixels are skipped too.
    """
    height, width = instance.shape
    run_ids, run_lengths = find_runs(instance)
    pixel_counts = np.bincount(run_ids, run_lengths)
    object_classes = np.full(len(pixel_counts), -1)
    object_classes[run_ids] = class_indices[label.ravel()[run_lengths.cumsum() - 1]]
    is_kept = (object_classes >= 0) & (pixel_counts >= min_pixels)
    kept_ids = np.repeat(run_ids * is_kept[run_ids], run_lengths).reshape(instance.shape)
    return b"".join(
        (b"%d" + b" %.6f" * polygon.size + b"\n")
        % (object_classes[instance_id], *(polygon / (width, height)).ravel().tolist())
        for instance_id, polygon in trace_polygons(kept_ids).items()
    )


def encode_data_file(class_names: Sequence[str], has_validation_views: bool) -> bytes:
    """Return `data.yaml`. It has no `path`, so Ultralytics looks next to the file, wherever that is."""
    values = {
        "train": "images/train",
        "val": "images/val" if has_validation_views else "images/train",  # the key is required
        "nc": len(class_names),
        "names": dict(enumerate(class_names)),
    }
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True).encode()
