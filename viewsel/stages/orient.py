"""The orient stage: train or load a model, then score and apply it. Input is checked before slow steps."""

import dataclasses
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from viewsel.console import format_count, print_message
from viewsel.errors import UserError
from viewsel.orientation import report
from viewsel.orientation.annotations import ObjectAnnotation, PhotoDataset, find_annotations, read_annotations
from viewsel.orientation.meshes import BuiltinChair, NormalizedMesh, ObjectMesh
from viewsel.orientation.predictor import MODEL_KIND, OrientationPredictor, get_model_path, load_orienter
from viewsel.orientation.renders import RenderDataset
from viewsel.orientation.settings import QUERY_FIELDS, Orient
from viewsel.orientation.training_record import check_unseen_photos
from viewsel.runs.orientation_files import OrientationFiles, read_training_record
from viewsel.runs.run_directory import RunDirectory
from viewsel.runtime.workers import Workers
from viewsel.serialization import serialize_settings
from viewsel.stages.orientation_training import ModelSource, prepare_model
from viewsel.storage.atomic import write_text_atomically
from viewsel.storage.ownership import OverwriteError
from viewsel.training.tensor_files import read_metadata


@dataclass(frozen=True)
class Query:
    """The objects in photos that the model is applied to."""

    test: list[ObjectAnnotation]
    predict: list[ObjectAnnotation]
    is_test_given: bool  # False if `orient.test` is restored from the earlier run


def read_query(settings: Orient, is_test_given: bool) -> Query:
    return Query(
        read_annotations(settings.test, "orient.test", angle_unit=settings.angle_unit)
        if settings.test
        else [],
        find_annotations(settings.predict, "orient.predict") if settings.predict else [],
        is_test_given,
    )


def run_orientation(
    settings: Orient,
    seed: int,
    meshes: Sequence[ObjectMesh],
    query: Query,
    directory: RunDirectory,
    workers: Workers,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Apply a model to `query` in a locked `directory`, and return the content of `orientation.json`."""
    files = OrientationFiles(directory)
    files.check_inputs([settings.test, settings.predict, settings.labelled])
    model_path = get_model_path(settings.model) if settings.model else files.model
    if settings.model:
        source = _open_saved_model(model_path, query, files, overwrite)
    else:
        PhotoDataset(query.test + query.predict, settings.framing).validate_crops()
        source = prepare_model(settings, seed, meshes, query.test, directory, files, workers, overwrite)
    predictor, model_key = load_orienter(model_path), read_metadata(model_path, MODEL_KIND).get("key", "")
    with directory.time_stage("orient_predict"):
        test_set, predict_set = (_predict_photos(predictor, rows) for rows in (query.test, query.predict))
        scored_sets = [test_set] if test_set else []
        if source.held_out:
            estimates = predictor.predict_crops(source.held_out, mixed_precision=True)
            scored_sets.append(report.PredictionSet(source.held_out, estimates))
    new_scores = {
        name: subset_scores
        for prediction_set in scored_sets
        for name, subset_scores in report.score_predictions(prediction_set).items()
    }
    previous = files.get_results(model_key)
    scores = report.merge_scores(report.parse_scores(previous.get("scores", {})), new_scores)
    results = _build_results(settings, seed, predictor, source, previous)
    results |= {"scores": report.serialize_scores(scores), "model_key": model_key}

    written_paths, mesh = [files.model] * source.is_new, _load_first_mesh(meshes)
    if predict_set:
        page = report.render_report_page([predict_set], {}, mesh, None, source.description)
        written_paths += files.save_predictions(query.predict, predict_set.estimates, page)
    if test_set:
        written_paths += files.save_test_predictions(query.test, test_set.estimates, query.is_test_given)
    files.save_scores(results)
    written_paths.append(files.scores)
    # Predicting alone keeps the page of the training or the test.
    if scored_sets or not (scores or "training" in previous.get("settings", {})) or not files.page.exists():
        shown_sets = scored_sets or ([predict_set] if predict_set else [])
        page = report.render_report_page(shown_sets, scores, mesh, source.trained_on, source.description)
        write_text_atomically(files.page, page)
        written_paths.append(files.page)
    directory.save_manifest()
    if new_scores:
        print_message(*report.format_scores(new_scores), file=sys.stdout)
    print_message(f"Wrote {', '.join(path.name for path in written_paths)} in {directory.out}")
    for path in (files.predictions, files.test_predictions, files.predictions_page):
        if not previous and path.exists() and path not in written_paths:
            print_message(f"Note: {path} is from an earlier model.")
    return results


def _open_saved_model(
    model_path: Path, query: Query, files: OrientationFiles, overwrite: bool
) -> ModelSource:
    """Check that the model at `model_path` may be applied to `query`, and return what is known about it."""
    record, model_key = read_training_record(model_path), read_metadata(model_path, MODEL_KIND).get("key", "")
    check_unseen_photos(query.test, record.photo_digests)
    other = {} if files.get_results(model_key) else files.stored_results
    if not overwrite and other and ("training" in other["settings"] or (other["scores"] and not query.test)):
        raise OverwriteError(
            f"{files.scores} and {files.page.name} hold the results of another model than {model_path}, and "
            "would be replaced; change out=, or add overwrite=true"
        )
    sample_paths = [path for path in files.renders.glob("*.arrow") if path.name in record.sample_renders]
    samples = RenderDataset(sorted(sample_paths), Orient(**record.settings).framing) if sample_paths else None
    return ModelSource(record.description or f"The model is {model_path.name}.", samples)


def _predict_photos(
    predictor: OrientationPredictor, annotations: Sequence[ObjectAnnotation]
) -> report.PredictionSet | None:
    if not annotations:
        return None
    print_message(f"Predicting {format_count(len(annotations), 'object')}")
    photos = PhotoDataset(annotations, predictor.framing)
    return report.PredictionSet(photos, predictor.predict_crops(photos))


def _build_results(
    settings: Orient,
    seed: int,
    predictor: OrientationPredictor,
    source: ModelSource,
    previous: dict[str, Any],
) -> dict[str, Any]:
    """Return the entries of `orientation.json` but the scores. `previous` has those of the same model."""
    applied = serialize_settings(
        dataclasses.replace(settings, network=predictor.network, framing=predictor.framing)
    )
    previous_settings = previous.get("settings", {})
    applied |= {
        name: previous_settings.get(name) for name in ("test", "predict", "angle_unit") if not applied[name]
    }
    if settings.test or settings.labelled:
        applied["angle_unit"] = settings.angle_unit
    if not settings.model:
        return {"skipped_meshes": source.skip_reasons, "seed": seed, "settings": applied}
    # A saved model has its own network and framing, and no training. The record of its training stays.
    applied = {name: applied[name] for name in (*QUERY_FIELDS, "network", "framing")}
    if "training" in previous_settings:
        del applied["model"]
    return {
        "skipped_meshes": previous.get("skipped_meshes", {}),
        "seed": previous.get("seed", seed),
        "settings": previous_settings | applied,
    }


def _load_first_mesh(meshes: Sequence[ObjectMesh]) -> NormalizedMesh:
    """Return the first readable mesh, or a built-in chair."""
    for mesh in meshes:
        try:
            return mesh.load()
        except UserError:
            continue
    return BuiltinChair(0).load()
