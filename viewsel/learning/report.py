"""The report of `viewsel learn`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image

from viewsel import reporting
from viewsel.classes import build_label_map, get_class_labels
from viewsel.frames.reader import read_frame
from viewsel.frames.sample import sample_evenly
from viewsel.inspection.examples import colourise_depth, colourise_labels, list_visible_classes
from viewsel.inspection.page import render_page, to_data_url
from viewsel.learning.encoded_frames import EncodedFrames
from viewsel.learning.evaluation import Evaluation
from viewsel.learning.head_training import TrainingData, predict_scores
from viewsel.learning.render_errors import RenderErrors
from viewsel.reporting.images import compute_thumbnail_size, encode_thumbnail
from viewsel.segmentation.inputs import resize_nearest
from viewsel.segmentation.patch_network import PatchHead
from viewsel.segmentation.predictor import decode_labels

_GALLERY_COUNT, _THUMBNAIL_PX = 8, 280
_MAX_COMPARED_RENDERS = 500


def render_learning_report(
    metrics: dict[str, Any],
    data: TrainingData,
    head: PatchHead,
    evaluation: Evaluation | None,
    render_errors: RenderErrors | None,
    classes: Sequence[str],
) -> str:
    """Return the page's HTML. `head` is the delivered one."""
    if evaluation:
        frames, indices = evaluation.frames.encoded, evaluation.frames.indices
        heads = {f"{'With' if key else 'Without'} renders": value for key, value in evaluation.heads.items()}
    else:
        frames, heads = data.real or data.renders[-1], {"Prediction": head}
        indices = data.unlabelled if len(data.unlabelled) else np.arange(len(frames))
    error_rows = _list_error_rows(metrics, classes)
    return render_page(
        Path(__file__).with_name("report.html"),
        Path(reporting.__file__).parent,
        metrics=metrics,
        classes=classes,
        class_rows=_list_class_rows(metrics, classes),
        error_rows=error_rows,
        error_frames=render_errors and render_errors.frames.description,
        errors=_draw_worst_errors(render_errors, error_rows) if render_errors else [],
        pairs=_pair_frames_with_renders(data),
        predictions=[
            _draw_predictions(frames, index, heads, classes)
            for index in sample_evenly(indices.tolist(), _GALLERY_COUNT)
        ],
        predicted_frames=evaluation.frames.description if evaluation else "training frames",
        settings=yaml.safe_dump(metrics["settings"], sort_keys=False, allow_unicode=True),
    )


def _list_class_rows(metrics: dict[str, Any], classes: Sequence[str]) -> list[dict[str, Any]]:
    """Return the pixel fraction and the IoUs of each class of the evaluation frames, the commonest first."""
    pixel_counts = metrics.get("class_pixels", {})
    return [
        {
            "name": name,
            "label": int(get_class_labels([name], classes)[0]),
            "fraction": count / sum(pixel_counts.values()),
        }
        | {
            key: metrics[key]["class_iou"][name]
            for key in ("with_renders", "without_renders")
            if key in metrics
        }
        for name, count in sorted(pixel_counts.items(), key=lambda item: -item[1])
        if count
    ]


def _list_error_rows(metrics: dict[str, Any], classes: Sequence[str]) -> list[dict[str, Any]]:
    """Return the errors of the head without real labels by class, the largest gap to real labels first.

    Without a model that was trained on labels and tested, the lowest IoU is first.
    """
    if not (errors := metrics.get("renders_only")):
        return []
    reference_ious = metrics.get("without_renders", {}).get("class_iou", {})
    rows = [
        {
            "name": name,
            "label": int(get_class_labels([name], classes)[0]),
            "iou": iou,
            "reference_iou": reference_ious.get(name),
            "predicted_instead": errors["predicted_instead"][name],
        }
        for name, iou in errors["class_iou"].items()
    ]
    return sorted(rows, key=lambda row: row["iou"] - (row["reference_iou"] or 0))


def _draw_worst_errors(errors: RenderErrors, rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return, for the first classes of `rows`, the frame in which the most pixels of the class are missed."""
    indices = {row["name"]: errors.find_worst_frame(row["name"]) for row in rows}
    worst_frames = [(name, index) for name, index in indices.items() if index is not None]
    frames, heads = errors.frames, {"Renders only": errors.head}
    return [
        _draw_predictions(frames.encoded, index, heads, frames.classes) | {"missed_class": name}
        for name, index in worst_frames[:_GALLERY_COUNT]
    ]


def _pair_frames_with_renders(data: TrainingData) -> list[dict[str, Any]]:
    """Return the images of some real frames, each with those of the render whose features are closest."""
    if not data.renders:
        return []
    renders = data.renders[-1]
    if not (real := data.real):
        indices = sample_evenly(range(len(renders)), _GALLERY_COUNT)
        return [{"name": "", "images": _draw_layers(renders, index, "Rendered")} for index in indices]
    real_indices = sample_evenly(range(len(real)), _GALLERY_COUNT)
    render_indices = sample_evenly(range(len(renders)), _MAX_COMPARED_RENDERS)
    similarities = _describe_frames(real, real_indices) @ _describe_frames(renders, render_indices).T
    return [
        {
            "name": real.frames[index].name,
            "images": _draw_layers(real, index, "Real")
            | _draw_layers(renders, render_indices[row.argmax()], "Rendered"),
        }
        for index, row in zip(real_indices, similarities, strict=True)
    ]


def _describe_frames(frames: EncodedFrames, indices: Sequence[int]) -> np.ndarray:
    """Return (N, channels) mean features of unit length, standardised over the domain of `frames`."""
    mean, std = frames.compute_statistics(np.arange(len(frames)))
    vectors = np.array([(frames.get_features(index).mean(axis=(0, 1)) - mean) / std for index in indices])
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6)


def _draw_layers(frames: EncodedFrames, index: int, domain: str) -> dict[str, str]:
    """Return data URLs of the frame's colour and, if the model uses it, its depth, by caption."""
    frame, size = frames.frames[index], compute_thumbnail_size(frames.spec.camera, _THUMBNAIL_PX)
    images = {f"{domain} colour": encode_thumbnail(frame, frames.spec, "rgb", size)}
    if frames.model_config.inputs == "rgbd":
        depth_m = resize_nearest(read_frame(frame, frames.spec).depth_m, size[::-1])
        images[f"{domain} depth"] = to_data_url(Image.fromarray(colourise_depth(depth_m)), "jpeg", quality=80)
    return images


def _draw_predictions(
    frames: EncodedFrames, index: int, heads: dict[str, PatchHead], classes: Sequence[str]
) -> dict[str, Any]:
    frame, size = frames.frames[index], compute_thumbnail_size(frames.spec.camera, _THUMBNAIL_PX)
    labels = {}
    if frame.has_label:
        to_model_label = build_label_map(frames.spec.classes, classes)
        labels["True labels"] = to_model_label[
            resize_nearest(read_frame(frame, frames.spec).label, size[::-1])
        ]
    for caption, head in heads.items():
        [scores] = predict_scores(head, frames, [index])
        labels[caption] = decode_labels(scores, size[1], size[0])
    images = {"Colour": encode_thumbnail(frame, frames.spec, "rgb", size)}
    for caption, label in labels.items():
        images[caption] = to_data_url(
            Image.fromarray(colourise_labels(label, classes)).quantize(dither=Image.Dither.NONE)
        )
    return {
        "name": frame.name,
        "images": images,
        "classes": list_visible_classes(np.hstack([*labels.values()]), classes),
    }
