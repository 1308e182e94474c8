"""The files that `viewsel orient` writes in a run's directory."""

import contextlib
import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from viewsel.errors import UserError
from viewsel.hashing import compute_digest
from viewsel.orientation.annotations import ObjectAnnotation
from viewsel.orientation.metrics import compute_error_deg
from viewsel.orientation.predictor import MODEL_KIND, Orientation, get_model_path
from viewsel.orientation.report import PAGE_KIND
from viewsel.orientation.settings import MODEL_FILE
from viewsel.orientation.training_record import TrainingRecord
from viewsel.runs.manifest import read_manifest
from viewsel.runs.migrations import migrate_settings
from viewsel.runs.pages import check_page
from viewsel.runs.run_directory import RunDirectory
from viewsel.storage.atomic import write_atomically, write_text_atomically
from viewsel.storage.ownership import check_replaceable, contains_marker
from viewsel.storage.versioned_json import JsonFormat
from viewsel.tables import escape_formula
from viewsel.training.tensor_files import read_metadata

_SCORES_FORMAT = JsonFormat("viewsel-orientation")
_CACHE_FILE_PATTERN = re.compile(r"(orient-)?[0-9a-f]{32}\.(arrow|safetensors)")
_PREDICTION_COLUMNS = ("image", "x0", "y0", "x1", "y1", "azimuth", "elevation", "confidence")
_TEST_COLUMNS = ("true_azimuth", "error")
_RESULTS_FILE = "orientation.json"
_UNRECORDED_SYNTHESIS = {"handheld": 0, "floors": 0}  # the values of stored settings that lack these keys
_PENDING_SETTINGS_KEY = "orient_settings"  # in the manifest


def read_training_record(model_path: Path) -> TrainingRecord:
    """Return what the model at `model_path` was trained on.

    A model file without a record has its settings in the `orientation.json` beside it, unless a prediction
    has replaced them.
    """
    metadata = read_metadata(model_path, MODEL_KIND)
    if record := metadata.get("training_record"):
        return TrainingRecord(**record)
    results = _read_results(model_path.with_name(_RESULTS_FILE))
    if (
        "training" in results.get("settings", {})
        and results.get("model_key", metadata["key"]) == metadata["key"]
    ):
        return TrainingRecord(results["settings"], results["seed"])
    return TrainingRecord({})


def read_stored_orient_settings(out: Path) -> dict[str, Any]:
    """Return the serialised `orient` and `seed` of the model in `out`, or else of an unfinished training."""
    if stored := _read_training_settings(out):
        stored["orient"]["synthesis"] = _UNRECORDED_SYNTHESIS | stored["orient"]["synthesis"]
    return stored


def _read_training_settings(out: Path) -> dict[str, Any]:
    if not (out / MODEL_FILE).exists():
        return read_manifest(out).get(_PENDING_SETTINGS_KEY, {})
    try:
        record = read_training_record(out / MODEL_FILE)
    except UserError:  # reported when the file is loaded or would be replaced
        return {}
    latest = _read_results(out / _RESULTS_FILE).get("settings", {})
    test_settings = {name: latest[name] for name in ("test", "angle_unit") if latest.get(name)}
    return {"orient": record.settings | test_settings, "seed": record.seed} if record.settings else {}


def _read_results(path: Path) -> dict[str, Any]:
    return migrate_settings(_SCORES_FORMAT.read(path))


class OrientationFiles:
    """Construct this while `directory` is locked. It raises if one of its paths holds a user's file."""

    def __init__(self, directory: RunDirectory) -> None:
        self._directory, out = directory, directory.out
        self.model, self.scores, self.page = out / MODEL_FILE, out / _RESULTS_FILE, out / "orientation.html"
        self.predictions, self.test_predictions = out / "predictions.csv", out / "test_predictions.csv"
        self.predictions_page = out / "predictions.html"
        self.renders, self.checkpoints, self.logs = (
            out / "orient" / name for name in ("renders", "checkpoints", "logs")
        )
        # A CSV file cannot carry a marker, so the manifest lists the digests of those that viewsel wrote.
        table_digests = directory.manifest.get("predictions", [])
        for table in (self.predictions, self.test_predictions):
            check_replaceable(table, lambda path: compute_digest(path.read_bytes()) in table_digests)
        self.stored_results = check_replaceable(self.scores, _read_results) or {}
        if self.stored_results and "model_key" not in self.stored_results:
            self.stored_results["model_key"] = self._infer_model_key(self.stored_results["settings"])
        for page in (self.page, self.predictions_page):
            check_page(page, PAGE_KIND)

    def _infer_model_key(self, settings: dict[str, Any]) -> str | None:
        """Return the key of the model that results without a `model_key` are for."""
        with contextlib.suppress(UserError):
            return read_metadata(get_model_path(settings["model"] or self.model), MODEL_KIND)["key"]
        return None

    def get_results(self, model_key: str) -> dict[str, Any]:
        """Return the entries of `orientation.json` if they are for the model `model_key`, or else none."""
        return self.stored_results if self.stored_results.get("model_key") == model_key else {}

    def check_inputs(self, paths: Iterable[Path | None]) -> None:
        tables = {table.resolve() for table in (self.predictions, self.test_predictions)}
        for path in paths:
            if path and path.resolve() in tables:
                raise UserError(f"{path} is an input, and would be replaced; change out=")

    def save_pending_settings(self, record: TrainingRecord) -> None:
        """Store the settings of a training that starts, so that a command without settings resumes it."""
        self._directory.save_manifest(
            **{_PENDING_SETTINGS_KEY: {"orient": record.settings, "seed": record.seed}}
        )

    def read_model_key(self) -> str | None:
        """Return the key of the existing model's data and settings. Raises if the file is not a model."""
        metadata = check_replaceable(self.model, lambda path: read_metadata(path, MODEL_KIND))
        return metadata.get("key") if metadata else None

    def remove_stale_files(self, cache_directory: Path, used_paths: Collection[Path] = ()) -> None:
        for path in cache_directory.glob("*"):
            if _CACHE_FILE_PATTERN.fullmatch(path.name) and path not in used_paths:
                path.unlink()

    def save_scores(self, entries: dict[str, Any]) -> None:
        _SCORES_FORMAT.write(self.scores, entries)

    def save_predictions(
        self, annotations: Sequence[ObjectAnnotation], predictions: Iterable[Orientation], page: str
    ) -> list[Path]:
        """Write the results of `orient.predict`, and return their paths. A test's table is kept."""
        if self._has_test_rows() and not self.test_predictions.exists():
            self._write_table(self.test_predictions, self.predictions.read_bytes())
        self._write_table(self.predictions, _encode_table(annotations, predictions, is_labelled=False))
        write_text_atomically(self.predictions_page, page)
        return [self.predictions, self.predictions_page]

    def save_test_predictions(
        self, annotations: Sequence[ObjectAnnotation], predictions: Iterable[Orientation], is_requested: bool
    ) -> list[Path]:
        """Write the results of `orient.test`, and return their paths.

        They replace those of `orient.predict` in `predictions.csv` only if the test `is_requested`.
        """
        data = _encode_table(annotations, predictions, is_labelled=True)
        paths = [self.predictions] * (is_requested or self._has_test_rows()) + [self.test_predictions]
        for path in paths:
            self._write_table(path, data)
        return paths

    def _has_test_rows(self) -> bool:
        """Return whether `predictions.csv` holds the results of `orient.test`."""
        header = ",".join(_PREDICTION_COLUMNS + _TEST_COLUMNS)
        return contains_marker(self.predictions, header, len(header))

    def _write_table(self, path: Path, data: bytes) -> None:
        tables = [table for table in (self.predictions, self.test_predictions) if table.exists()]
        # The old and the new digests are listed, so that an interruption leaves no unlisted table.
        digests = {compute_digest(data), *(compute_digest(table.read_bytes()) for table in tables)}
        self._directory.save_manifest(predictions=sorted(digests))
        write_atomically(path, data)


def _encode_table(
    annotations: Sequence[ObjectAnnotation], predictions: Iterable[Orientation], is_labelled: bool
) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_PREDICTION_COLUMNS + _TEST_COLUMNS * is_labelled)
    for annotation, prediction in zip(annotations, predictions, strict=True):
        numbers = [
            *(annotation.box or [None] * 4),
            round(prediction.azimuth_deg, 3) % 360,
            prediction.elevation_deg,
            prediction.confidence,
        ]
        if is_labelled:
            true_deg = annotation.azimuth_deg
            numbers += [true_deg, compute_error_deg(prediction.azimuth_deg, true_deg)]
        cells = ("" if number is None else round(number, 3) for number in numbers)
        writer.writerow([escape_formula(annotation.name), *cells])
    return text.getvalue().encode(errors="surrogateescape")
