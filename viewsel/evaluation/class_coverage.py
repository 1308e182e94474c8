"""How much of the examples' classes a set of frames covers: missing classes, and pixels without a class."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from viewsel.classes import get_class_labels
from viewsel.console import format_most_common
from viewsel.evaluation.profile import Profile
from viewsel.prior.statistics import Prior

_MAX_LISTED_NAMES = 5
_MAX_STORED_NAMES = 100  # the manifest lists all
# A larger missing share, or a larger excess of unlabelled or background pixels, has the severity `poor`.
_SEVERE_SHARE = 0.05
_MAX_CLASS_SHARE_GAP = 0.15  # three times the gap between NYUDv2's two splits


class CoverageMessage(NamedTuple):
    severity: Literal["poor", "warning", "info"]
    text: str
    detail: str = ""  # a second sentence, with names and the setting to change


def compute_class_coverage(profile: Profile, prior: Prior) -> dict[str, Any]:
    """Return the entries of `metrics.json` on missing classes, unlabelled pixels and the background class."""
    summary, examples = profile.summary, prior.summary
    shares, example_shares = (
        source.pixel_counts / source.pixel_counts.sum() for source in (summary, examples)
    )
    # A few pixels, as through a door, do not show a class, unless it is never larger in the examples.
    is_missing = np.where(
        examples.shown.diagonal() > 0, summary.shown.diagonal() == 0, summary.pixel_counts == 0
    ) & (example_shares > 0)
    missing_indices = sorted(np.flatnonzero(is_missing), key=lambda index: -example_shares[index])
    example_pixel_count = examples.frame_count * np.count_nonzero(prior.labelled_area)
    background = None
    if label := get_class_labels([prior.background], prior.classes)[0]:
        background = {
            "class": prior.classes[label - 1],
            "share": float(shares[label - 1]),
            "examples_share": float(example_shares[label - 1]),
        }
    return {
        "missing_classes": {prior.classes[index]: float(example_shares[index]) for index in missing_indices},
        "missing_share": float(example_shares[is_missing].sum()),
        "unlabelled_share": profile.unlabelled_pixel_count / max(profile.pixel_count, 1),
        "examples_unlabelled_share": float(1 - examples.pixel_counts.sum() / example_pixel_count),
        "background": background,
    }


def get_unmapped_objects(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entry of `metrics.json` that counts, by source name, the objects that match no class."""
    counts = Counter(manifest.get("unlabelled_objects", {}))
    return {"unmapped_objects": dict(counts.most_common(_MAX_STORED_NAMES))}


def describe_class_coverage(metrics: Mapping[str, Any]) -> list[CoverageMessage]:
    """Return the messages that lead the terminal's summary and the report, those of severity `info` last."""
    messages = [_describe_missing_classes(metrics)] if metrics["missing_classes"] else []
    names = format_most_common(Counter(metrics.get("unmapped_objects", {})), _MAX_LISTED_NAMES)
    share, example_share = metrics["unlabelled_share"], metrics["examples_unlabelled_share"]
    background = metrics["background"]
    messages.append(
        CoverageMessage(
            "poor" if share > example_share + _SEVERE_SHARE else "info",
            f"{_format_share(share)} of the views' pixels are unlabelled "
            f"(the examples: {_format_share(example_share)}).",
            f"Objects with no class, which scenes.labels can assign: {names}."
            if names and not background
            else "",
        )
    )
    if background:
        share, example_share = background["share"], background["examples_share"]
        messages.append(
            CoverageMessage(
                "poor" if share > example_share + _SEVERE_SHARE else "info",
                f"The background class, {background['class']}, has {_format_share(share)} of the views' "
                f"labelled pixels (the examples: {_format_share(example_share)}).",
                f"It absorbed these objects, which scenes.labels can assign: {names}." if names else "",
            )
        )
    if metrics["class_share_gap"] > metrics["missing_share"] + _MAX_CLASS_SHARE_GAP:
        messages.append(_describe_class_share_gap(metrics))
    return sorted(messages, key=lambda message: message.severity == "info")


def _describe_missing_classes(metrics: Mapping[str, Any]) -> CoverageMessage:
    missing, in_no_room = metrics["missing_classes"], set(metrics["classes_in_no_room"])
    details = []
    for names, cause in (
        ([name for name in missing if name in in_no_room], "In no room (add scenes, or set scenes.labels)"),
        ([name for name in missing if name not in in_no_room], "Not shown"),
    ):
        if names:
            details.append(
                f"{cause}: {_format_names([f'{name} {_format_share(missing[name])}' for name in names], 12)}."
            )
    return CoverageMessage(
        "poor" if metrics["missing_share"] > _SEVERE_SHARE else "warning",
        f"{_format_share(metrics['missing_share'])} of the examples' pixels are in classes that no view "
        f"shows: {_format_names(list(missing), _MAX_LISTED_NAMES)}.",
        " ".join(details),
    )


def _describe_class_share_gap(metrics: Mapping[str, Any]) -> CoverageMessage:
    name, entry = max(
        metrics["per_class"].items(), key=lambda item: abs(item[1]["examples_share"] - item[1]["share"])
    )
    return CoverageMessage(
        "warning",
        f"The class shares differ from the examples' by {_format_share(metrics['class_share_gap'])}.",
        f"For example, {name} has {_format_share(entry['share'])} of the views' labelled pixels "
        f"(the examples: {_format_share(entry['examples_share'])}).",
    )


def _format_names(names: list[str], limit: int) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit:,} more" if names[limit:] else "")


def _format_share(share: float) -> str:
    return f"{share:.3%}" if 0 < share < 0.0005 else f"{share:.1%}"
