"""Score an orientation model, and render the HTML report with its metrics and largest errors."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from sklearn.manifold import TSNE

from viewsel.inspection.page import render_page, to_data_url
from viewsel.orientation.annotations import ObjectAnnotation, PhotoDataset
from viewsel.orientation.meshes import NormalizedMesh
from viewsel.orientation.metrics import (
    BIN_COUNT,
    MetricEstimate,
    compute_error_deg,
    compute_median_error,
    get_azimuth_bin,
    score_azimuths,
)
from viewsel.orientation.photos import clip_box, open_photo
from viewsel.orientation.predictor import CropDataset, OrientationEstimates
from viewsel.orientation.renders import RenderDataset
from viewsel.orientation.synthesis import render_preview

PAGE_KIND = "orient"
SUBSET_TITLES = {
    "photos": "Photos",
    "photos_easy": "Photos marked easy",
    "renders": "Held-out renders",
    "renders_whole": "Held-out renders, whole",
    "renders_hidden": "Held-out renders, partly hidden",
}
_MIN_UNOCCLUDED_FRACTION = 0.95  # minimum visible fraction of an object that counts as unoccluded
_THUMBNAIL_SIZE = 128  # pixels
_LABELLED_CARD_COUNT, _WORST_CARD_COUNT, _UNLABELLED_CARD_COUNT, _SAMPLE_COUNT = 24, 12, 200, 30
_MIN_TSNE_POINTS, _MAX_TSNE_POINTS = 10, 1000
_DEFAULT_ELEVATION_DEG = 20  # used if the model predicts no elevation


@dataclass(frozen=True)
class PredictionSet:
    """A dataset of crops and a model's predictions for it."""

    crops: RenderDataset | PhotoDataset
    estimates: OrientationEstimates

    @property
    def kind(self) -> str:
        return "renders" if isinstance(self.crops, RenderDataset) else "photos"

    @property
    def is_labelled(self) -> bool:
        return bool(np.isfinite(self.crops.angles_deg[:, 0]).all())

    def get_subset_masks(self) -> dict[str, np.ndarray]:
        """Return an (N,) boolean mask for each non-empty subset to score, keyed like `SUBSET_TITLES`."""
        masks = {self.kind: np.full(len(self.crops), self.is_labelled)}
        if isinstance(self.crops, PhotoDataset):
            masks["photos_easy"] = np.array([annotation.easy for annotation in self.crops.annotations])
        elif (is_occluded := self.crops.visible_fractions < _MIN_UNOCCLUDED_FRACTION).any():
            masks |= {"renders_whole": ~is_occluded, "renders_hidden": is_occluded}
        return {name: mask for name, mask in masks.items() if mask.any()}


@dataclass(frozen=True)
class SubsetScores:
    count: int
    measures: dict[str, MetricEstimate]


def score_predictions(predictions: PredictionSet) -> dict[str, SubsetScores]:
    (azimuth, elevation), estimates, scores = predictions.crops.angles_deg.T, predictions.estimates, {}
    for name, mask in predictions.get_subset_masks().items():
        metrics = score_azimuths(estimates.azimuth_deg[mask], azimuth[mask])
        if (has_elevation := mask & np.isfinite(elevation + estimates.elevation_deg)).any():
            metrics["elevation_median_error_deg"] = compute_median_error(
                estimates.elevation_deg[has_elevation], elevation[has_elevation]
            )
        scores[name] = SubsetScores(int(mask.sum()), metrics)
    return scores


def serialize_scores(scores: Mapping[str, SubsetScores]) -> dict[str, Any]:
    return {
        name: {"count": subset_scores.count, **asdict(subset_scores)["measures"]}
        for name, subset_scores in scores.items()
    }


def parse_scores(serialized: Mapping[str, Any]) -> dict[str, SubsetScores]:
    return {
        name: SubsetScores(
            entries["count"],
            {key: MetricEstimate(**value) for key, value in entries.items() if key != "count"},
        )
        for name, entries in serialized.items()
    }


def merge_scores(old: Mapping[str, SubsetScores], new: Mapping[str, SubsetScores]) -> dict[str, SubsetScores]:
    """Return `new`, and the `old` scores of the kinds (photos or renders) that `new` lacks."""
    merged = {name: scores for name, scores in old.items() if name.partition("_")[0] not in new} | {**new}
    return {name: merged[name] for name in SUBSET_TITLES if name in merged}


def format_scores(scores: Mapping[str, SubsetScores]) -> list[str]:
    lines = []
    for name, subset_scores in scores.items():
        accuracy, error = subset_scores.measures["within_one_bin"], subset_scores.measures["median_error_deg"]
        lines.append(
            f"{SUBSET_TITLES[name]} ({subset_scores.count:,}): {accuracy.value:.1%} within one bin "
            f"({accuracy.low:.0%} to {accuracy.high:.0%}; a constant guess gets {accuracy.constant:.0%}), "
            f"median error {error.value:.1f} degrees"
        )
    return lines


def render_report_page(
    prediction_sets: list[PredictionSet],
    scores: Mapping[str, SubsetScores],
    mesh: NormalizedMesh,
    training_crops: CropDataset | None,
    description: str,
) -> str:
    """Return the report as HTML.

    The first of `prediction_sets` is shown in detail, with `mesh` rendered at each predicted angle. The last
    labelled set is used for the t-SNE plot.
    """
    context: dict[str, object] = {
        "scores": scores,
        "titles": SUBSET_TITLES,
        "description": description,
        "bin_width_deg": 360 / BIN_COUNT,
        **dict.fromkeys(("samples", "cards", "worst_cards", "confusion", "tsne_points"), ()),  # if omitted
    }
    if training_crops:
        sample_indices = _select_evenly(len(training_crops), _SAMPLE_COUNT)
        image_urls = (
            _to_jpeg_url(Image.fromarray(pixels)) for pixels in training_crops.load_pixels(sample_indices)
        )
        context["samples"] = list(
            zip(image_urls, training_crops.angles_deg[sample_indices, 0].tolist(), strict=True)
        )
    for predictions in prediction_sets[:1]:
        count = len(predictions.crops)
        true_deg, predicted_deg = predictions.crops.angles_deg[:, 0], predictions.estimates.azimuth_deg
        card_indices = _select_evenly(
            count, _LABELLED_CARD_COUNT if predictions.is_labelled else _UNLABELLED_CARD_COUNT
        )
        context |= {
            "dataset_title": SUBSET_TITLES[predictions.kind],
            "count": count,
            "cards": [_build_card(predictions, index, mesh) for index in card_indices],
        }
        if predictions.is_labelled:
            errors_deg = compute_error_deg(predicted_deg, true_deg)
            worst_indices = np.argsort(-errors_deg, kind="stable")[:_WORST_CARD_COUNT]
            confusion = np.bincount(
                BIN_COUNT * get_azimuth_bin(true_deg) + get_azimuth_bin(predicted_deg), minlength=BIN_COUNT**2
            )
            context["worst_cards"] = [_build_card(predictions, index, mesh) for index in worst_indices]
            context["confusion"] = confusion.reshape(BIN_COUNT, BIN_COUNT).tolist()
    for predictions in [
        candidate
        for candidate in prediction_sets
        if candidate.is_labelled and len(candidate.crops) >= _MIN_TSNE_POINTS
    ][-1:]:
        context |= {
            "tsne_points": _compute_tsne_points(predictions),
            "tsne_title": SUBSET_TITLES[predictions.kind],
        }
    return render_page(Path(__file__).with_name("report.html"), **context)


def _select_evenly(count: int, max_count: int) -> np.ndarray:
    """Return up to `max_count` evenly spaced indices, so that the selection is independent of the results."""
    return np.linspace(0, count - 1, min(count, max_count)).round().astype(int)


def _build_card(predictions: PredictionSet, index: int, mesh: NormalizedMesh) -> dict[str, object]:
    estimates, true_deg = predictions.estimates, predictions.crops.angles_deg[index, 0]
    if isinstance(predictions.crops, PhotoDataset):
        annotation = predictions.crops.annotations[index]
        name, image = annotation.name, _create_thumbnail(annotation)
    else:
        name, image = "", Image.fromarray(predictions.crops.load_pixels(np.array([index]))[0])
    elevation_deg = np.nan_to_num(estimates.elevation_deg[index], nan=_DEFAULT_ELEVATION_DEG)
    return {
        "name": name,
        "crop_url": _to_jpeg_url(image),
        "preview_url": _to_jpeg_url(
            render_preview(mesh, estimates.azimuth_deg[index], elevation_deg, _THUMBNAIL_SIZE)
        ),
        "predicted_deg": estimates.azimuth_deg[index],
        "true_deg": true_deg if np.isfinite(true_deg) else None,
        "error_deg": compute_error_deg(estimates.azimuth_deg[index], true_deg),
        "confidence": estimates.confidence[index] if np.isfinite(estimates.confidence[index]) else None,
    }


def _create_thumbnail(annotation: ObjectAnnotation) -> Image.Image:
    photo = open_photo(annotation.file)
    x0, y0, x1, y1 = clip_box(photo, annotation.box).tolist()
    scale = _THUMBNAIL_SIZE / max(x1 - x0, y1 - y0)
    return photo.resize(
        (max(1, round((x1 - x0) * scale)), max(1, round((y1 - y0) * scale))), box=(x0, y0, x1, y1)
    )


def _to_jpeg_url(image: Image.Image) -> str:
    """Return a JPEG data URL of the pixels only, because a photo's metadata may contain its location."""
    return to_data_url(Image.fromarray(np.asarray(image)), "jpeg", quality=85)


def _compute_tsne_points(predictions: PredictionSet) -> list[list[float]]:
    """Return [x, y, true azimuth] for each point of the t-SNE plot, with x and y between 0 and 1."""
    indices = _select_evenly(len(predictions.crops), _MAX_TSNE_POINTS)
    embedding = predictions.estimates.embedding[indices]
    if not np.ptp(embedding, axis=0).any():
        return []
    points = TSNE(perplexity=min(50, len(indices) / 4), max_iter=500, random_state=0).fit_transform(embedding)
    points = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    return np.column_stack([points, predictions.crops.angles_deg[indices, 0]]).astype(float).round(3).tolist()
