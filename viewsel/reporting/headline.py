"""The headline of a report: what the views lack, then how they compare with random views."""

from dataclasses import dataclass

from viewsel.evaluation.class_coverage import describe_class_coverage, get_unmapped_objects
from viewsel.reporting.report_data import Metrics, ReportData, RunSnapshot

_SIGNIFICANT_EMD_RATIO = 1.25  # the EMDs of ten random sets in the same rooms lie within this ratio
_RATINGS = "poor", "warning", "unknown", "good"  # from worst to best


@dataclass(frozen=True)
class Headline:
    rating: str  # one of `_RATINGS`
    title: str  # the first defect and the other severe ones, or else `comparison`
    details: list[str]  # the rest of the messages on class coverage
    comparison: str  # with random views


def get_run_metrics(run: RunSnapshot, report_data: ReportData) -> Metrics | None:
    """Return the metrics of all views if the run was evaluated, or else those of the sample.

    A `metrics.json` of format version 1 is not used, because its distances omit the classes in no room.
    """
    if run.metrics and run.metrics["format_version"] > 1:
        return run.metrics
    return report_data.sample_metrics and report_data.sample_metrics | get_unmapped_objects(run.manifest)


def build_headline(run: RunSnapshot, report_data: ReportData) -> Headline:
    metrics = get_run_metrics(run, report_data)
    messages = describe_class_coverage(metrics) if metrics else []
    defects = [message for message in messages if message.severity != "info"]
    rating, comparison = _compare_with_random(report_data)
    rating = min([rating, *(defect.severity for defect in defects)], key=_RATINGS.index)
    title_messages = defects[:1] + [defect for defect in defects[1:] if defect.severity == "poor"]
    details = [
        message.detail if message in title_messages else f"{message.text} {message.detail}"
        for message in messages
    ]
    title = " ".join(message.text for message in title_messages) or comparison
    return Headline(rating, title, list(filter(None, details)), comparison)


def _compare_with_random(report_data: ReportData) -> tuple[str, str]:
    """Return a rating (`good`, `poor` or `unknown`) of the views against random ones, and a sentence."""
    if not (report_data.paired_metrics and report_data.random_metrics):
        return "unknown", "These views could not be compared with random ones."
    chosen, random = (
        metrics["emd"]["mean"] for metrics in (report_data.paired_metrics, report_data.random_metrics)
    )
    suffix = "the examples than random views of the same rooms."
    if random > _SIGNIFICANT_EMD_RATIO * chosen:
        return "good", f"These views are {random / max(chosen, 1e-3):.1f} times closer to {suffix}"
    if chosen > _SIGNIFICANT_EMD_RATIO * random:
        return "poor", f"These views are farther from {suffix}"
    return "poor", f"These views are not clearly closer to {suffix}"
