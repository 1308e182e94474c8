"""The figures and sentences of `metrics.json`, which the console and the report repeat."""

from typing import Any

from viewsel.learning.evaluation import Evaluation
from viewsel.learning.real_frames import MIN_LABELLED_COUNT
from viewsel.segmentation.comparison import FrameCounts, format_verdict
from viewsel.segmentation.metrics import compute_segmentation_metrics

_MAX_UNLABELLED_FRACTION = 0.5


def summarise_evaluation(
    evaluation: Evaluation | None, uses_renders: bool, finetuned: FrameCounts | None, labelled_count: int
) -> dict[str, Any]:
    """Return the `headline` and, if there is an `evaluation`, the metrics of the delivered recipe."""
    if not evaluation:
        return {
            "headline": f"Too few labels to tell whether the renders helped: that needs {MIN_LABELLED_COUNT} "
            f"labelled frames or learn.test, and the examples have {labelled_count}."
        }
    comparison, frames = evaluation.comparison, evaluation.frames
    if "difference" in comparison:
        headline = format_verdict(comparison, frames.description)
    else:
        estimate = comparison["with_renders" if uses_renders else "without_renders"]
        headline = f"Mean IoU is {100 * estimate['value']:.1f} on {frames.description}"
        if interval := estimate["interval"]:
            headline += f" (95% interval {100 * interval[0]:.1f} to {100 * interval[1]:.1f})"
        headline += (
            ", with no real label: without the renders there is no model."
            if uses_renders
            else ", without renders."
        )

    def compute_metrics(counts: FrameCounts) -> dict[str, Any]:
        """Return the metrics, with the mean IoU over the classes that the frames show."""
        metrics = compute_segmentation_metrics(counts.confusion_matrix, frames.encoded.spec.classes)
        ious = [metrics["class_iou"][name] for name, count in metrics["class_pixels"].items() if count]
        return metrics | {"mean_iou": sum(ious) / len(ious)}

    return {
        "headline": headline,
        **compute_metrics(finetuned or evaluation.counts[uses_renders]),
        "frames": len(frames.indices),
        "comparison": comparison,
        **{
            "with_renders" if key else "without_renders": compute_metrics(counts)
            for key, counts in evaluation.counts.items()
        },
    }


def list_notes(metrics: dict[str, Any]) -> list[str]:
    """Return what the user should know about the model that `metrics` describe, beyond the headline."""
    notes = []
    if metrics["rendered_views"] and not metrics["uses_renders"]:
        notes.append(
            "The saved model is trained without the renders, because they lowered its held-out accuracy."
        )
    if metrics["evaluated_on"] == "held_out":
        notes.append("The saved model is trained on the held-out frames too.")
    if metrics["settings"]["learn"]["finetune_steps"] and metrics["evaluated_on"]:
        finetuned = f" Finetuned, mean IoU is {100 * metrics['mean_iou']:.1f}." * (
            metrics["evaluated_on"] == "test"
        )
        notes.append(f"The comparison is of frozen backbones; the saved one is finetuned.{finetuned}")
    if metrics["unlabelled_pixel_fraction"] > _MAX_UNLABELLED_FRACTION:
        notes.append(
            f"{metrics['unlabelled_pixel_fraction']:.0%} of the training pixels have no class. "
            "The model gives every pixel a class, and the figures ignore unlabelled ones. If they show "
            "none of your classes, name their id in dataset.yaml, as in classes: {0: background, 1: cup}."
        )
    if names := metrics["classes_not_learned"]:
        notes.append(
            f"No label or render shows these classes, so the model never predicts them: {', '.join(names)}."
        )
    return notes
