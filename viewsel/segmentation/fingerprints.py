"""Fingerprints that identify a frame by its pixels, regardless of file format, depth unit and label ids."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from viewsel.hashing import compute_digest

_THUMBNAIL_SIDE = 8
# Both layouts are stored, so a change to them or to how they are computed needs a new format version.
# An image cannot be recovered from its digests.
DIGEST_DTYPE = np.dtype(
    [
        ("pixel_digest", "<u8"),  # of the layer's values
        ("region_digest", "<u8"),  # of the partition of the image into classes
    ]
)
FINGERPRINT_DTYPE = np.dtype(
    [
        *DIGEST_DTYPE.descr,
        ("width", "<u4"),
        ("class_count", "<u4"),
        # Log depth in metres, or brightness / 255. NaN if only the digests are known.
        ("thumbnail", "<f2", (_THUMBNAIL_SIDE, _THUMBNAIL_SIDE)),
    ]
)
# On NYUDv2, resizing changes a thumbnail by up to these values; train and test frames differ by over 0.04.
_MAX_THUMBNAIL_RMS = {"depth": 0.008, "rgb": 0.015}
_MAX_RMS_PER_CONTRAST = 0.25  # thumbnails with little contrast, such as dark ones, must agree more closely
# Unrelated views of a bare wall and floor can have similar thumbnails, or equal regions.
_MIN_DISTINCTIVE_CLASS_COUNT = 3
_MAX_DISTANCE_COUNT = 2**22  # limits peak memory

type Fingerprints = dict[str, np.ndarray]  # (N,) FINGERPRINT_DTYPE, by layer


def compute_fingerprint(pixels: np.ndarray, region_digest: int, class_count: int) -> np.ndarray:
    """Return the fingerprint of (H, W) depth in metres with 0 in holes, or of (H, W, 3) uint8 colour."""
    if pixels.ndim == 2:
        values = np.rint(pixels * 1000).astype("<i4")
        valid_fraction = _compute_thumbnail((pixels > 0).astype(np.float32))
        thumbnail = np.log(np.maximum(_compute_thumbnail(pixels) / np.maximum(valid_fraction, 1e-6), 0.01))
    else:
        values, thumbnail = pixels, _compute_thumbnail(pixels).mean(axis=-1) / 255
    return np.array(
        (compute_short_digest(values), region_digest, pixels.shape[1], class_count, thumbnail),
        FINGERPRINT_DTYPE,
    )


def compute_short_digest(*parts: object) -> int:
    """Return the first 64 bits of `compute_digest(*parts)`."""
    return int(compute_digest(*parts)[:16], 16)


def extract_digests(fingerprints: np.ndarray) -> np.ndarray:
    """Return the (K,) DIGEST_DTYPE part of those `fingerprints` that can identify a frame."""
    return _drop_blank_images(fingerprints)[list(DIGEST_DTYPE.names or ())].astype(DIGEST_DTYPE)


def expand_digests(digests: np.ndarray) -> np.ndarray:
    """Return (N,) fingerprints that have the (N,) DIGEST_DTYPE `digests` and no thumbnails."""
    fingerprints = np.zeros(len(digests), FINGERPRINT_DTYPE)
    fingerprints[list(DIGEST_DTYPE.names or ())] = digests
    fingerprints["thumbnail"] = np.nan
    return fingerprints


def lacks_thumbnail(fingerprints: np.ndarray) -> np.ndarray:
    """Return (N,) bool: whether only the digests of each of the N `fingerprints` are known."""
    return np.isnan(fingerprints["thumbnail"][:, 0, 0])


def merge_fingerprints(groups: Sequence[Fingerprints]) -> Fingerprints:
    layers = sorted({layer for group in groups for layer in group})
    return {layer: np.concatenate([group[layer] for group in groups if layer in group]) for layer in layers}


def find_duplicate_frames(queries: Fingerprints, references: Fingerprints) -> np.ndarray:
    """Return the sorted indices of the frames of `queries` that are, in any layer, copies of `references`.

    A copy has equal pixels. Or it has a similar thumbnail, and either the same label regions (lossy
    compression) or another size. Distinct frames from a static camera have similar thumbnails too, but they
    differ in their regions. For a reference without a thumbnail, equal label regions suffice.
    """
    indices: set[int] = set()
    for layer in queries.keys() & references.keys():
        indices.update(
            np.flatnonzero(
                _match_layer(queries[layer], references[layer], _MAX_THUMBNAIL_RMS[layer])
            ).tolist()
        )
    return np.array(sorted(indices), np.intp)


def _match_layer(queries: np.ndarray, references: np.ndarray, max_rms: float) -> np.ndarray:
    """Return (N,) bool: whether each of the N `queries` is a copy of one of `references`."""
    references = _drop_blank_images(references)
    is_copy = np.isin(queries["pixel_digest"], references["pixel_digest"])
    is_digest_only = lacks_thumbnail(references)
    is_copy |= np.isin(queries["region_digest"], references["region_digest"][is_digest_only]) & (
        queries["class_count"] >= _MIN_DISTINCTIVE_CLASS_COUNT
    )
    references = references[~is_digest_only]
    query_vectors, reference_vectors = (
        values["thumbnail"].reshape(-1, _THUMBNAIL_SIDE**2).astype(np.float64) / _THUMBNAIL_SIDE
        for values in (queries, references)
    )
    contrasts = reference_vectors.std(axis=1) * _THUMBNAIL_SIDE
    max_distances = np.minimum(max_rms, _MAX_RMS_PER_CONTRAST * contrasts)
    # |q - r|^2 < d^2 is equivalent to |q|^2 - 2 q.r < d^2 - |r|^2.
    limits = max_distances**2 - (reference_vectors**2).sum(axis=1)
    chunk_size = max(1, _MAX_DISTANCE_COUNT // max(1, len(references)))
    for start in range(0, len(queries), chunk_size):
        vectors = query_vectors[start : start + chunk_size]
        rows, columns = np.nonzero(
            (vectors**2).sum(axis=1)[:, None] - 2 * vectors @ reference_vectors.T < limits
        )
        rows += start
        class_counts = np.minimum(queries["class_count"][rows], references["class_count"][columns])
        has_same_regions = queries["region_digest"][rows] == references["region_digest"][columns]
        is_resized = queries["width"][rows] != references["width"][columns]
        is_copy[rows[has_same_regions & (class_counts > 1)]] = True
        is_copy[rows[is_resized & (class_counts >= _MIN_DISTINCTIVE_CLASS_COUNT)]] = True
    return is_copy


def _drop_blank_images(fingerprints: np.ndarray) -> np.ndarray:
    """Return `fingerprints` without those of constant images, which identify nothing."""
    return fingerprints[lacks_thumbnail(fingerprints) | (np.ptp(fingerprints["thumbnail"], axis=(1, 2)) > 0)]


def _compute_thumbnail(image: np.ndarray) -> np.ndarray:
    """Downsample a (H, W) float32 or (H, W, 3) uint8 `image` with a triangle filter."""
    size = (_THUMBNAIL_SIDE, _THUMBNAIL_SIDE)
    return np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BILINEAR), np.float32)
