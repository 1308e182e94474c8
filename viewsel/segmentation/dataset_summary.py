"""What training must know about a dataset before it starts: its class regions and its fingerprints."""

import io
import zipfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from viewsel.classes import normalise_class_name
from viewsel.frames.reader import FrameFiles, read_frame
from viewsel.frames.spec import DatasetSpec
from viewsel.hashing import compute_digest
from viewsel.segmentation.fingerprints import Fingerprints, compute_fingerprint, compute_short_digest
from viewsel.storage.atomic import write_atomically

# One entry per class that a frame shows. `x` is the centroid as a fraction of the image width.
REGION_DTYPE = np.dtype([("frame", "<u4"), ("label", "<u2"), ("area_fraction", "<f4"), ("x", "<f4")])


@dataclass(frozen=True, eq=False)
class DatasetSummary:
    regions: np.ndarray  # (R,) REGION_DTYPE, sorted by frame
    label_digests: np.ndarray  # (N,) uint64, of each frame's regions and their class names
    fingerprints: Fingerprints

    def compute_layer_digests(self) -> dict[str, str]:
        """Return a digest per layer that is independent of the names, order and formats of the files."""
        digests = {layer: values["pixel_digest"] for layer, values in self.fingerprints.items()}
        digests["label"] = self.label_digests
        return {layer: compute_digest(np.sort(values)) for layer, values in digests.items()}

    def save(self, path: Path) -> None:
        arrays = {"regions": self.regions, "label_digests": self.label_digests, **self.fingerprints}
        np.savez(buffer := io.BytesIO(), allow_pickle=False, **arrays)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, buffer.getvalue())


def load_summary(path: Path) -> DatasetSummary | None:
    """Return the summary that is cached at `path`, or None if the file is missing or truncated."""
    try:
        with path.open("rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
    except OSError, ValueError, EOFError, zipfile.BadZipFile:
        return None
    return DatasetSummary(arrays.pop("regions"), arrays.pop("label_digests"), arrays)


def summarise_frames(
    frames: Sequence[FrameFiles], spec: DatasetSpec, layers: Sequence[str]
) -> DatasetSummary:
    """Decode the labels and `layers` of all `frames`, on threads."""
    context = copy_context()  # holds the setting names for error messages

    def summarise_at(index: int) -> DatasetSummary:
        return context.copy().run(_summarise_frame, index, frames[index], spec, layers)

    with ThreadPoolExecutor() as pool:
        summaries = list(pool.map(summarise_at, range(len(frames))))
    return DatasetSummary(
        np.concatenate([summary.regions for summary in summaries]),
        np.concatenate([summary.label_digests for summary in summaries]),
        {layer: np.stack([summary.fingerprints[layer] for summary in summaries]) for layer in layers},
    )


def _summarise_frame(
    index: int, files: FrameFiles, spec: DatasetSpec, layers: Sequence[str]
) -> DatasetSummary:
    frame = read_frame(files, spec)
    width, flat_label = frame.label.shape[1], frame.label.ravel()
    # Run-length encoding, with a run starting at each row.
    is_run_start = np.r_[True, flat_label[1:] != flat_label[:-1]]
    is_run_start[::width] = True
    starts = np.flatnonzero(is_run_start).astype("<i8")
    lengths = np.diff(starts, append=len(flat_label))
    labels, first_runs, run_regions = np.unique(flat_label[starts], return_index=True, return_inverse=True)
    areas = np.bincount(run_regions, lengths)
    regions = np.empty(len(labels), REGION_DTYPE)
    regions["frame"], regions["label"], regions["area_fraction"] = index, labels, areas / len(flat_label)
    regions["x"] = np.bincount(run_regions, lengths * (starts % width + lengths / 2)) / areas / width
    regions = regions[labels > 0]
    # Identifying a region by its first run makes the digest independent of the label ids.
    region_digest = compute_short_digest(starts, first_runs[run_regions].astype("<i8"))
    names = [
        normalise_class_name(spec.classes[label - 1]) if label else ""
        for label in labels[first_runs.argsort()]
    ]
    images = {
        layer: frame.depth_m if layer == "depth" else files.read_pixels(layer, spec) for layer in layers
    }
    return DatasetSummary(
        regions,
        np.array([compute_short_digest(region_digest, names)], "<u8"),
        {
            layer: compute_fingerprint(image, region_digest, len(regions))
            for layer, image in images.items()
            if image is not None
        },
    )
