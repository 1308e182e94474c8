"""A saved model as a training run sees it: as its initial model, or as the model that it would replace."""

import contextlib
import dataclasses
from functools import cached_property
from pathlib import Path
from typing import Any

from viewsel.errors import UserError
from viewsel.hashing import compute_digest
from viewsel.segmentation.dataset import SegmentationDataset
from viewsel.segmentation.fingerprints import Fingerprints, merge_fingerprints
from viewsel.segmentation.predictor import MODEL_KIND, get_model_path, parse_model_config
from viewsel.segmentation.provenance import (
    DIGEST_PREFIX,
    DataDigests,
    deserialize_provenance,
    list_changed_sources,
)
from viewsel.segmentation.settings import STAGES
from viewsel.segmentation.thumbnail_file import load_thumbnails
from viewsel.segmentation.training_record import read_training_record
from viewsel.storage.ownership import OverwriteError
from viewsel.storage.paths import parse_path
from viewsel.training.tensor_files import load_tensors


class SavedModel:
    """The model file at `path`. Its datasets, if they are opened, are encoded in `cache_directory`.

    A file without a provenance is described by the datasets that the `metrics.json` next to it names.
    """

    def __init__(self, path: Path, cache_directory: Path) -> None:
        self.path, self._cache_directory = path, cache_directory
        tensors, metadata = load_tensors(path, MODEL_KIND, DIGEST_PREFIX)
        self.model_config, self.classes = parse_model_config(metadata, path)
        self.provenance = deserialize_provenance(tensors, metadata, path)
        self.learned_classes = self.provenance.learned_classes if self.provenance else self.classes
        self._record = read_training_record(path.parent)
        self._settings: dict[str, Any] = self._record["settings"] if self._record.get("steps") else {}

    @cached_property
    def digest(self) -> str:
        return compute_digest(self.path.read_bytes())

    @cached_property
    def datasets(self) -> dict[str, SegmentationDataset]:
        """The training datasets, by stage, that are still at their recorded paths."""
        datasets = {}
        model_config = dataclasses.replace(self.model_config, tilt_deg=self._settings.get("tilt_deg"))
        for stage in filter(self._settings.get, STAGES):
            with contextlib.suppress(UserError):
                dataset = SegmentationDataset(
                    parse_path(self._settings[stage]),
                    f"train.{stage}",
                    model_config,
                    self._cache_directory,
                    estimate_tilt=True,
                )
                digests = {stage: dataset.summary.compute_layer_digests()}
                if not self.provenance or stage not in list_changed_sources(
                    self.provenance.data_digests, digests
                ):
                    datasets[stage] = dataset
        return datasets

    def get_fingerprints(self) -> Fingerprints:
        """Return the fingerprints of the training frames that are known."""
        if self.provenance:
            return load_thumbnails(self.path, self.provenance.key) or self.provenance.fingerprints
        return merge_fingerprints([dataset.summary.fingerprints for dataset in self.datasets.values()])

    def has_known_frames(self) -> bool:
        """Return whether `get_fingerprints` covers the model's training stages."""
        return bool(
            self.provenance or (self.datasets and self.datasets.keys() == self._record["steps"].keys())
        )

    def check_same_data(self, data_digests: DataDigests) -> None:
        """Raise `OverwriteError` unless the model is known to be trained on the data of `data_digests`."""
        old_digests = self.provenance.data_digests if self.provenance else self._infer_data_digests()
        if old_digests is None:
            reason = "its training data cannot be compared, because it has moved or changed"
        elif changed_sources := list_changed_sources(old_digests, data_digests):
            reason = f"the data of train.{changed_sources[0]} differs"
        else:
            return
        sources = " ".join(
            f"train.{name}={self._settings[name]}" for name in ("start", *STAGES) if self._settings.get(name)
        )
        description = f", trained with {sources}" * bool(sources)
        if "mean_iou" in self._record:
            description += f" (mean IoU {self._record['mean_iou']:.1%})"
        raise OverwriteError(
            f"{self.path.parent} holds a finished model{description}, and {reason}; {self.path.name} and its "
            "metrics would be lost. Change out=, or add overwrite=true"
        )

    def _infer_data_digests(self) -> DataDigests | None:
        """Return the digests of the recorded sources, or None if one is missing or newer than the model."""
        if not self.has_known_frames():
            return None
        digests = {stage: dataset.summary.compute_layer_digests() for stage, dataset in self.datasets.items()}
        files = [file for dataset in self.datasets.values() for file in dataset.list_files()]
        if start := self._settings.get("start"):
            try:
                initial_model = SavedModel(get_model_path(Path(start)), self._cache_directory)
            except UserError:
                return None
            digests["start"] = {"model": initial_model.digest}
            files.append(initial_model.path)
        return digests if max(file.stat().st_mtime for file in files) <= self.path.stat().st_mtime else None
