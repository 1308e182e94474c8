"""The files of `learn`: their overwrite protection, and writing the model, its metrics and its report."""

import itertools
import re
from pathlib import Path
from typing import Any

from viewsel.backbone import BackboneSource
from viewsel.console import print_message
from viewsel.frames.spec import DatasetSpec
from viewsel.hashing import compute_digest
from viewsel.learning.real_frames import RealFrames
from viewsel.learning.report import render_learning_report
from viewsel.learning.settings import Learn
from viewsel.learning.summary import list_notes, summarise_evaluation
from viewsel.runs.manifest import MANIFEST_FILE, read_manifest
from viewsel.runs.pages import check_page
from viewsel.runs.run_directory import RunDirectory
from viewsel.runtime.workers import Workers
from viewsel.segmentation.fingerprints import extract_digests
from viewsel.segmentation.patch_network import PatchNetwork
from viewsel.segmentation.predictor import MODEL_KIND, Segmenter
from viewsel.segmentation.provenance import DIGEST_PREFIX, Provenance, deserialize_provenance
from viewsel.segmentation.settings import MODEL_FILE
from viewsel.segmentation.training_record import METRICS_FILE, read_training_record
from viewsel.stages.finetune import finetune_network
from viewsel.stages.learn import LearningResult
from viewsel.storage.atomic import write_text_atomically
from viewsel.storage.ownership import OverwriteError, check_replaceable
from viewsel.storage.versioned_json import JsonFormat
from viewsel.training.feature_extractor import FeatureExtractor
from viewsel.training.tensor_files import load_tensors

_METRICS_FORMAT = JsonFormat("viewsel-learning")
_LABELLED, _UNLABELLED = "rgb", "unlabelled_rgb"  # keys of the fingerprints in the model file
_CHECKPOINT_PATTERN = re.compile(r"(head|finetune)-[0-9a-f]{32}\.safetensors")


class LearningOutput:
    """The directory `out` of a job with the frames `real` and the serialised `settings`."""

    def __init__(self, out: Path, real: RealFrames | None, settings: dict[str, Any]) -> None:
        self._out, self._settings = out, settings
        self._model, self._metrics, self._report = (
            out / name for name in (MODEL_FILE, METRICS_FILE, "report.html")
        )
        self._fingerprints = (
            {
                _LABELLED: real.fingerprints[real.is_labelled],
                _UNLABELLED: real.fingerprints[~real.is_labelled],
            }
            if real
            else {}
        )
        self._data_digests = {"scenes": {"settings": compute_digest(_omit_sampling_keys(settings["scenes"]))}}
        if settings["learn"]["finetune_steps"]:
            self._data_digests["finetuned"] = {}

    def check_existing_files(self, overwrite: bool) -> None:
        """Raise `OverwriteError` if results would be lost. Adding frames or labels loses nothing."""
        manifest = check_replaceable(self._out / MANIFEST_FILE, lambda _: read_manifest(self._out)) or {}
        is_own = "learn" in manifest.get("settings", {})
        if (RunDirectory(self._out).has_run() and not is_own) or read_training_record(self._out):
            raise OverwriteError(
                f"{self._out} holds results of `viewsel run` or `viewsel train`, which would be replaced; "
                f"give out={self._out / 'model'}"
            )
        check_replaceable(self._metrics, _METRICS_FORMAT.read)
        check_page(self._report, "learning")
        stored = check_replaceable(self._model, lambda path: load_tensors(path, MODEL_KIND, DIGEST_PREFIX))
        if (
            stored
            and not overwrite
            and (reason := self._describe_loss(deserialize_provenance(*stored, self._model)))
        ):
            raise OverwriteError(
                f"{self._model} {reason}, and would be lost; change out=, or add overwrite=true"
            )

    def _describe_loss(self, provenance: Provenance | None) -> str | None:
        if not provenance or provenance.data_digests.get("scenes") != self._data_digests["scenes"]:
            return (
                "was trained with other scenes, with an earlier version of the rooms, or by another command"
            )
        if provenance.data_digests.keys() - self._data_digests.keys():
            return "has a finetuned backbone"
        old, new = (
            {
                key: set(extract_digests(fingerprints[key])["pixel_digest"].tolist())
                if fingerprints
                else set()
                for key in (_LABELLED, _UNLABELLED)
            }
            for fingerprints in (provenance.fingerprints, self._fingerprints)
        )
        if missing := old[_LABELLED] - new[_LABELLED]:
            return f"was trained on labelled frames that these examples lack ({len(missing):,})"
        if (
            not old[_LABELLED]
            and old[_UNLABELLED]
            and old[_UNLABELLED].isdisjoint(new[_LABELLED] | new[_UNLABELLED])
        ):
            return "was trained on other frames"
        return None

    def save_results(
        self,
        result: LearningResult,
        extractor: FeatureExtractor,
        backbone: BackboneSource,
        spec: DatasetSpec,
        settings: Learn,
        seed: int,
        workers: Workers,
    ) -> dict[str, Any]:
        """Finetune if `settings` ask for it, write the three files, and return the metrics."""
        checkpoint_names, finetuned_counts = set(result.checkpoint_names), None
        if settings.finetune_steps:
            network, checkpoint_path = finetune_network(result, backbone, settings, seed, self._out, workers)
            checkpoint_names.add(checkpoint_path.name)
            if result.evaluation and result.is_test:
                finetuned_counts = result.evaluation.frames.evaluate_segmenter(Segmenter(network))
        else:
            network = PatchNetwork(result.sources[0].frames.model_config, result.classes, extractor)
            network.head = result.head
        learned_classes = tuple(itertools.compress(result.classes, result.head.is_learned.tolist()))
        metrics = summarise_evaluation(
            result.evaluation, result.uses_renders, finetuned_counts, len(result.data.labelled)
        )
        metrics |= {
            "evaluated_on": result.evaluation and ("test" if result.is_test else "held_out"),
            "uses_renders": result.uses_renders,
            "labelled_frames": len(result.data.labelled),
            "unlabelled_frames": len(result.data.unlabelled),
            "rendered_views": sum(map(len, result.data.renders)),
            "classes_not_learned": [name for name in result.classes if name not in learned_classes],
            "unlabelled_pixel_fraction": result.data.compute_unlabelled_fraction(),
            "settings": self._settings,
        }
        if result.render_errors:
            metrics["renders_only"] = result.render_errors.summarise_classes()
        metrics["notes"] = list_notes(metrics)
        for path in (self._metrics, self._report):  # they must not outlive the model that they describe
            path.unlink(missing_ok=True)
        provenance = Provenance(
            compute_digest(sorted(checkpoint_names)), self._data_digests, learned_classes, self._fingerprints
        )
        Segmenter(network, provenance, spec).save(self._model)
        metrics = _METRICS_FORMAT.write(self._metrics, metrics)
        page = render_learning_report(
            metrics, result.data, result.head, result.evaluation, result.render_errors, result.classes
        )
        write_text_atomically(self._report, page)
        for path in (self._out / "checkpoints").iterdir():
            if _CHECKPOINT_PATTERN.fullmatch(path.name) and path.name not in checkpoint_names:
                path.unlink()
        print_message(metrics["headline"], *(f"Note: {note}" for note in metrics["notes"]))
        print_message(f"Wrote {self._model}, {METRICS_FILE} and {self._report.name}")
        return metrics


def _omit_sampling_keys(scenes: dict[str, Any]) -> dict[str, Any]:
    """Return the serialised `scenes`, or each source of a mix, without `seed`, `count` and `labels`."""
    if isinstance(scenes.get("labels"), str):
        scenes = scenes | {"labels": None}
    return {
        key: _omit_sampling_keys(value) if isinstance(value, dict) else value
        for key, value in scenes.items()
        if key not in ("seed", "count")
    }
