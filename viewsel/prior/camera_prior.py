"""A prior for a camera and a class list without frames, derived from the prior of other frames."""

import dataclasses

import numpy as np

from viewsel.classes import STRUCTURE_CLASSES, get_class_labels, get_nyu13_class
from viewsel.frames.label_ids import get_alias_ids, get_label_ids
from viewsel.frames.sensor import Coverage
from viewsel.frames.spec import DatasetSpec
from viewsel.prior.fit import apply_depth_range
from viewsel.prior.statistics import Prior

_DEPTH_RANGE_M = 0.1, 10.0  # of an unknown sensor


def adapt_prior(source: Prior, spec: DatasetSpec) -> Prior:
    """Return a prior with the camera and classes of `spec`, and the poses and statistics of `source`."""
    weights = _compute_class_weights(source, spec)

    def combine_counts(counts: np.ndarray) -> np.ndarray:
        return np.ceil(np.tensordot(weights, counts, 1)).astype(np.int64)

    def combine_frame_counts(counts: np.ndarray) -> np.ndarray:
        frame_counts = np.minimum(combine_counts(counts.diagonal()), source.frame_count)
        pair_counts = np.minimum(
            combine_counts(combine_counts(counts).T), np.minimum.outer(frame_counts, frame_counts)
        )
        pair_counts = np.minimum(pair_counts, pair_counts.T)
        np.fill_diagonal(pair_counts, frame_counts)
        return pair_counts

    counts, marginals = combine_counts(source.counts), combine_counts(source.marginals)
    # The marginals count pixels of the new camera, and classes that `source` lacks must not overfill it.
    area_ratio = spec.camera.width * spec.camera.height / np.count_nonzero(source.labelled_area)
    marginals = np.ceil(marginals * area_ratio * min(1, source.marginals.sum() / marginals.sum())).astype(
        np.int64
    )
    for label, range_m in zip(
        get_class_labels(spec.depth_prior_m, spec.classes), spec.depth_prior_m.values(), strict=True
    ):
        apply_depth_range(
            counts[label - 1], marginals[label - 1], counts[label - 1].sum(-1), range_m, source.max_depth_m
        )
    return dataclasses.replace(
        source,
        classes=spec.classes,
        camera=spec.camera,
        counts=counts,
        counts_without_depth=combine_counts(source.counts_without_depth),
        cooccurrence=combine_frame_counts(source.cooccurrence),
        labelled_area=np.ones((spec.camera.height, spec.camera.width), bool),
        marginals=marginals,
        shown=combine_frame_counts(source.shown),
        background=spec.background,
        source="",
        coverage=Coverage(_DEPTH_RANGE_M, hole_rate=0),
        label_ids=get_label_ids(spec),
        alias_ids=get_alias_ids(spec),
        depth_profile=None,  # those of `source` describe another camera, by other labels
        colour_profile=None,
        distortion=spec.distortion,
    )


def _compute_class_weights(source: Prior, spec: DatasetSpec) -> np.ndarray:
    """Return the (C, S) weight of each of the S classes of `source` in each class of `spec`.

    A class takes the source classes that have its name, and the background takes those that remain. Any other
    class is the mean of the source's object classes.
    """
    names = [spec.floor if name == "floor" and spec.floor_label else name for name in source.classes]
    labels = get_class_labels(names, spec.classes)
    for fallback_names in (
        [get_nyu13_class(name, spec.classes) for name in names],
        [spec.background] * len(names),
    ):
        labels = np.where(labels, labels, get_class_labels(fallback_names, spec.classes))
    weights = (labels == np.arange(1, len(spec.classes) + 1)[:, None]).astype(np.float64)
    is_object = ~np.isin(source.classes, STRUCTURE_CLASSES)
    weights[~weights.any(axis=1)] = is_object / is_object.sum()
    return weights
