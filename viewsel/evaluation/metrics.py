"""Distances between a set of frames and the examples."""

from typing import Any

import numpy as np

from viewsel.errors import UserError
from viewsel.evaluation.class_coverage import compute_class_coverage
from viewsel.evaluation.profile import Profile
from viewsel.prior.marginals import AXES, EMD_THRESHOLD
from viewsel.prior.statistics import Prior
from viewsel.prior.summary import Summary


def compute_emd(first: np.ndarray, second: np.ndarray) -> float:
    """Return the thresholded earth mover's distance between two histograms, in [0, 1]; 1 if either is empty.

    This solves the dual problem: maximise the dot product of the histograms' difference with a potential per
    bin, where potentials are integers from 0 to the threshold in bins and neighbours differ by at most 1. One
    dynamic programming pass takes less time than importing a general solver.
    """
    if not (first.any() and second.any()):
        return 1.0
    potentials = np.arange(round(EMD_THRESHOLD * len(first)) + 1)
    best = np.full(len(potentials) + 2, -np.inf)  # by the last bin's potential, with a sentinel at each end
    best[1:-1] = 0
    for gains in np.outer(first / first.sum() - second / second.sum(), potentials):
        best[1:-1] = np.maximum(np.maximum(best[:-2], best[2:]), best[1:-1]) + gains
    return float(best.max() / potentials[-1])


def compute_metrics(profile: Profile, prior: Prior, in_rooms: np.ndarray | None = None) -> dict[str, Any]:
    """Return the metrics of `profile` against `prior`, as stored in `metrics.json`.

    They cover every class of the examples. Only those under `shared_classes` are restricted by `in_rooms`
    (C,) bool, the classes that occur in some room.
    """
    summary, examples, names = profile.summary, prior.summary, np.array(prior.classes)
    in_examples = examples.pixel_counts > 0
    shared = in_examples if in_rooms is None else in_examples & in_rooms
    if not summary.pixel_counts[shared].any():
        raise UserError("the frames contain none of the examples' classes; check that the class names match")
    distances, per_class = _compare_classes(summary, examples, names, in_examples)
    return {
        "frames": summary.frame_count,
        **compute_class_coverage(profile, prior),
        **distances,
        "classes_per_view": float(summary.shown.trace() / summary.frame_count),
        "examples_classes_per_view": float(examples.shown.trace() / examples.frame_count),
        "shared_classes": _compare_classes(summary, examples, names, shared)[0],
        "classes_missed": names[shared & (summary.pixel_counts == 0)].tolist(),
        "classes_in_no_room": names[in_examples & ~shared].tolist(),
        "per_class": per_class,
    }


def _compare_classes(
    summary: Summary, examples: Summary, names: np.ndarray, compared: np.ndarray
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the distances over the classes in the (C,) mask `compared`, and each class's values by name."""
    fractions, example_fractions = (
        source.pixel_counts[compared] / source.pixel_counts[compared].sum() for source in (summary, examples)
    )
    per_class, has_depth = {}, summary.marginals[:, AXES["z"]].any()
    for name, marginals, example_marginals, fraction, example_fraction in zip(
        names[compared].tolist(),
        summary.marginals[compared],
        examples.marginals[compared],
        fractions,
        example_fractions,
        strict=True,
    ):
        # Skip an axis whose example histogram is empty, such as z for a class without depth.
        distances = {
            axis: compute_emd(marginals[bins], example_marginals[bins])
            for axis, bins in AXES.items()
            if example_marginals[bins].any() and (has_depth or axis != "z")
        }
        per_class[name] = {
            "emd": _add_mean(distances),
            "share": float(fraction),
            "examples_share": float(example_fraction),
        }
    by_axis = {
        axis: [entry["emd"][axis] for entry in per_class.values() if axis in entry["emd"]] for axis in AXES
    }
    return {
        "emd": _add_mean({axis: float(np.mean(values)) for axis, values in by_axis.items() if values}),
        "class_share_gap": _compute_total_variation(fractions, example_fractions),
        "cooccurrence_gap": _compute_total_variation(
            _count_class_pairs(summary, compared), _count_class_pairs(examples, compared)
        ),
    }, per_class


def _add_mean(by_axis: dict[str, float]) -> Any:
    return by_axis | {"mean": sum(by_axis.values()) / len(by_axis)}


def _count_class_pairs(summary: Summary, class_mask: np.ndarray) -> np.ndarray:
    """Return, for each pair of distinct classes in `class_mask`, the number of frames that show both."""
    return summary.shown[class_mask][:, class_mask][np.triu_indices(class_mask.sum(), 1)]


def _compute_total_variation(first: np.ndarray, second: np.ndarray) -> float:
    if not (first.any() and second.any()):
        return float(first.any() or second.any())
    return float(np.abs(first / first.sum() - second / second.sum()).sum() / 2)
