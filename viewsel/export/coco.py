"""COCO instance annotations, with masks in compressed run-length encoding (RLE)."""

import json
from collections.abc import Iterable, Sequence

import numpy as np

from viewsel.jit import kernel

_ANNOTATION_TEMPLATE = (
    b'"category_id": %d, "instance_id": %d, "bbox": [%d, %d, %d, %d], "area": %d, "iscrowd": 0, '
    b'"segmentation": {"size": [%d, %d], "counts": "%s"}}'
)


def encode_annotations(
    instance: np.ndarray, label: np.ndarray, label_mask: np.ndarray, min_pixels: int
) -> list[bytes]:
    """Return one JSON fragment per object in the (H, W) images `instance` and `label`.

    A fragment lacks the opening brace, `id` and `image_id`, which `encode_instances_file` adds.
    `label_mask` is a (C + 1,) bool array that selects the labels to annotate. Objects with fewer than
    `min_pixels` pixels are skipped.
    """
    height, width = instance.shape
    pixel_ids = instance.ravel(order="F")  # COCO's RLE is column-major
    run_boundaries = np.r_[0, np.flatnonzero(pixel_ids[1:] != pixel_ids[:-1]) + 1, pixel_ids.size]
    order = np.argsort(pixel_ids[run_boundaries[:-1]], kind="stable")
    starts, ends = run_boundaries[order], run_boundaries[order + 1]
    instance_ids, first_runs = np.unique(pixel_ids[starts], return_index=True)
    annotations = []
    for instance_id, first_run, stop_run in zip(
        instance_ids.tolist(), first_runs, [*first_runs[1:], len(starts)], strict=True
    ):
        x, y = divmod(int(starts[first_run]), height)
        if instance_id and label_mask[category := int(label[y, x])]:
            *box, area, encoded = _encode_mask(
                starts[first_run:stop_run], ends[first_run:stop_run], height, width
            )
            if area >= min_pixels:
                counts = encoded.tobytes().replace(b"\\", b"\\\\")
                annotations.append(
                    _ANNOTATION_TEMPLATE % (category, instance_id, *box, area, height, width, counts)
                )
    return annotations


@kernel
def _encode_mask(
    starts: np.ndarray, ends: np.ndarray, height: int, width: int
) -> tuple[int, int, int, int, int, np.ndarray]:
    """Return a mask's bounding box (x, y, width, height), area and uint8 RLE string.

    `starts` and `ends` are the (R,) column-major pixel offsets of the mask's runs; `ends` is exclusive.
    """
    counts = np.empty(2 * len(starts) + 1, np.int64)  # alternating background and mask run lengths
    top, bottom, area, end = height, 0, 0, 0
    for run_index, start in enumerate(starts):
        counts[2 * run_index], counts[2 * run_index + 1] = start - end, ends[run_index] - start
        end, area = ends[run_index], area + ends[run_index] - start
        if start // height != (end - 1) // height:  # the run continues in the next column
            top, bottom = 0, height - 1
        top, bottom = min(top, start % height), max(bottom, (end - 1) % height)
    counts[-1] = height * width - end
    # Encode counts[i] (minus counts[i - 2] for i > 2) as a signed integer, five bits per character.
    encoded, length = np.empty(7 * len(counts), np.uint8), 0
    for index in range(len(counts) - (counts[-1] == 0)):
        remainder, has_more = counts[index] - (counts[index - 2] if index > 2 else 0), True
        while has_more:
            has_more = not -16 <= remainder < 16
            encoded[length] = 48 + (remainder & 31) + 32 * has_more
            remainder, length = remainder >> 5, length + 1
    left = starts[0] // height
    return left, top, (end - 1) // height - left + 1, bottom - top + 1, area, encoded[:length]


def encode_instances_file(
    description: str,
    images: Sequence[dict[str, object]],
    annotations: Iterable[list[bytes]],
    categories: dict[int, str],
    is_selected: np.ndarray | None = None,
) -> bytes:
    """Return a COCO file, given each of N images' JSON fields and its result of `encode_annotations`.

    The (N,) bool `is_selected` restricts the file to some images, and changes no id.
    """
    selected_ids = set(range(1, len(images) + 1) if is_selected is None else np.flatnonzero(is_selected) + 1)
    header = {
        "info": {"description": description},
        "licenses": [],
        "categories": [
            {"id": label, "name": name, "supercategory": ""} for label, name in categories.items()
        ],
        "images": [
            {"id": image_id, **image}
            for image_id, image in enumerate(images, start=1)
            if image_id in selected_ids
        ],
    }
    parts = [json.dumps(header).encode()[:-1], b', "annotations": [']
    numbered_by_image = (
        (image_id, annotation)
        for image_id, image_annotations in enumerate(annotations, start=1)
        for annotation in image_annotations
    )
    for annotation_id, (image_id, annotation) in enumerate(numbered_by_image, start=1):
        if image_id in selected_ids:
            separator = b"," * (len(parts) > 2)
            parts += [b'%s\n{"id": %d, "image_id": %d, ' % (separator, annotation_id, image_id), annotation]
    return b"".join([*parts, b"]}\n"])
