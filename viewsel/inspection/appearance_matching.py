"""Deciding from backbone features which of the user's classes each kind of rendered object looks like.

Two linear classifiers must agree. The forward one learns the user's classes from real patches, and labels the
rendered patches of a kind. The reverse one learns the kinds from rendered patches, and finds the real patches
that look like a kind, whose labels are known. Alone, the forward one would give a class to objects that the
frames never show, and the reverse one would give every real patch some kind.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from viewsel.prior.histogram import compute_image_bins

_MIN_PATCH_PURITY = 0.6  # fraction of a patch that must have its label
_RIDGE_PENALTY = 0.3
_MIN_RENDERED_PATCHES, _MIN_REAL_PATCHES, _MIN_REAL_FRAMES = 15, 8, 2
_MIN_REVERSE_SCORE = 0.25  # mean over the real patches; a perfect match has 1
_MIN_FRACTION = 0.55  # of the patches must have the label, in each direction


class AppearanceMatch(NamedTuple):
    label: int  # in the user's classes; 0 if the frames leave such objects unlabelled
    rendered_fraction: float  # of the kind's rendered patches that are classified as `label`
    real_fraction: float  # of the real patches most like the kind that have `label`

    @property
    def confidence(self) -> float:
        return math.sqrt(self.rendered_fraction * self.real_fraction)


@dataclass(frozen=True, eq=False)
class PatchSet:
    """The P patches of one image that have mostly one label, with D feature channels."""

    features: np.ndarray  # (P, D) float16
    labels: np.ndarray  # (P,) uint16; 0 is unlabelled


def extract_patches(features: np.ndarray, label: np.ndarray) -> PatchSet:
    """Return the patches of an image with (rows, columns, D) `features` and an (H, W) `label`."""
    row_count, column_count, channel_count = features.shape
    rows, columns = (
        compute_image_bins(side, count).astype(np.intp)
        for side, count in zip(label.shape, (row_count, column_count), strict=True)
    )
    counts = np.zeros((row_count * column_count, int(label.max()) + 1), np.int32)
    np.add.at(counts, (rows[:, None] * column_count + columns, label), 1)
    is_pure = counts.max(axis=1) >= _MIN_PATCH_PURITY * counts.sum(axis=1)
    return PatchSet(
        features.reshape(-1, channel_count)[is_pure].astype(np.float16),
        counts.argmax(axis=1)[is_pure].astype(np.uint16),
    )


def match_appearances(rendered: Sequence[PatchSet], real: Sequence[PatchSet]) -> dict[int, AppearanceMatch]:
    """Return the match of each label of `rendered` on which both classifiers agree."""
    if not all(any(patches.labels.any() for patches in images) for images in (rendered, real)):
        return {}
    (rendered_features, kinds), (real_features, labels) = map(_standardise_patches, (rendered, real))
    frame_indices = np.repeat(np.arange(len(real)), [len(patches.labels) for patches in real])
    predicted_labels = _classify_patches(real_features, labels, rendered_features)[0]
    predicted_kinds, scores = _classify_patches(rendered_features, kinds, real_features)
    matches = {}
    for kind in np.unique(kinds[kinds > 0]).tolist():
        votes, similar = predicted_labels[kinds == kind], np.flatnonzero(predicted_kinds == kind)
        similar = similar[np.argsort(-scores[similar])[: len(similar) // 2]]  # the more certain half
        if (
            len(votes) < _MIN_RENDERED_PATCHES
            or len(similar) < _MIN_REAL_PATCHES
            or len(set(frame_indices[similar])) < min(_MIN_REAL_FRAMES, len(real))
            or scores[similar].mean() < _MIN_REVERSE_SCORE
        ):
            continue
        label = int(np.bincount(votes).argmax())
        fractions = float(np.mean(votes == label)), float(np.mean(labels[similar] == label))
        if min(fractions) >= _MIN_FRACTION:
            matches[kind] = AppearanceMatch(label, *fractions)
    return matches


def _standardise_patches(images: Sequence[PatchSet]) -> tuple[np.ndarray, np.ndarray]:
    """Return (P, D) float32 features without the offset and scale of their domain, and (P,) labels."""
    features = np.concatenate([patches.features for patches in images], dtype=np.float32)
    features -= features.mean(axis=0)
    features /= features.std(axis=0) + 1e-6
    return features, np.concatenate([patches.labels for patches in images])


def _classify_patches(
    features: np.ndarray, labels: np.ndarray, queries: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit ridge regression to one-hot `labels`, and return the (Q,) label and score of each of `queries`.

    A patch has a weight of (number of patches with its label) ** -0.5.
    """
    values, indices, counts = np.unique(labels, return_inverse=True, return_counts=True)
    weights = (counts[indices] ** -0.5 / np.sqrt(counts).sum()).astype(np.float32)
    targets = np.eye(len(values), dtype=np.float32)[indices]
    feature_mean, target_mean, roots = weights @ features, weights @ targets, np.sqrt(weights)[:, None]
    inputs = (features - feature_mean) * roots
    covariance = inputs.T @ inputs + _RIDGE_PENALTY * np.eye(inputs.shape[1], dtype=np.float32)
    coefficients = np.linalg.solve(covariance, inputs.T @ (targets * roots))
    scores = queries @ coefficients + (target_mean - feature_mean @ coefficients)
    return values[scores.argmax(axis=1)], scores.max(axis=1)
