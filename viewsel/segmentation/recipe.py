"""Pretrain, finetune and test a segmentation model, in one process without Ray or on each rank of a job."""

import dataclasses
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch

from viewsel.backbone import find_weights_file
from viewsel.errors import UserError
from viewsel.hashing import compute_code_digest, compute_digest, create_rng
from viewsel.segmentation.batches import BalancedCrossEntropy, BatchBuilder
from viewsel.segmentation.class_retention import StageClasses, list_missing_classes, plan_stage_classes
from viewsel.segmentation.dataset import SegmentationDataset
from viewsel.segmentation.effective_settings import describe_unused_settings, resolve_settings
from viewsel.segmentation.evaluation import check_test_classes, check_test_overlap, evaluate_segmenter
from viewsel.segmentation.fingerprints import lacks_thumbnail, merge_fingerprints
from viewsel.segmentation.mirroring import find_sided_class, find_sided_name
from viewsel.segmentation.networks import SegmentationNetwork
from viewsel.segmentation.predictor import Segmenter, get_model_path, load_segmenter
from viewsel.segmentation.provenance import Provenance
from viewsel.segmentation.saved_model import SavedModel
from viewsel.segmentation.settings import MODEL_FILE, STAGES, ModelConfig, Train
from viewsel.segmentation.thumbnail_file import THUMBNAIL_FILE, check_thumbnail_file, save_thumbnails
from viewsel.serialization import serialize_settings
from viewsel.storage.ownership import OverwriteError, check_replaceable
from viewsel.training.checkpoint import Checkpoint
from viewsel.training.distributed import DistributedContext
from viewsel.training.loop import TrainingProgress, fit_model

# Takes the name and the checkpoint of a stage, and returns the `on_progress` callback for that stage.
type ProgressCallbackFactory = Callable[[str, Checkpoint], Callable[[TrainingProgress], None]]


class Recipe:
    """One training run. The constructor reads and validates the datasets; only `run` writes files.

    The model and `checkpoints/` are written to `out`. Encoded frames are written to `cache`, which defaults
    to `encoded/` in `out`. `overwrite` allows replacing a model that was trained on other data. `notes` has
    messages for the user about what was derived from the data, and about settings that have no effect.
    """

    def __init__(
        self, train: Train, out: Path, seed: int = 0, cache: Path | None = None, overwrite: bool = False
    ) -> None:
        if not (train.pretrain or train.finetune or (train.start and train.test)):
            raise UserError("nothing to train on; give train.finetune=DIR, train.pretrain=DIR, or both")
        self.seed, self.model_path, self._overwrite = seed, out / MODEL_FILE, overwrite
        self.cache_directory = cache or out / "encoded"
        is_training = bool(train.pretrain or train.finetune)
        self.tests_existing_model = _is_same_model(train.start, self.model_path) and not is_training
        for name in ("start", "weights") if is_training else ():
            if _is_same_model(path := getattr(train, name), self.model_path):
                raise UserError(f"train.{name}={path} is the model that this run would replace; change out=")
        self._start = SavedModel(get_model_path(train.start), self.cache_directory) if train.start else None
        if self._start and self._start.model_config.decoder == "patch":
            raise UserError(
                f"train.start={train.start} is a model of `viewsel learn`; to test it or to add frames, "
                "run `viewsel learn` again with its directory as out="
            )
        self.train = train = resolve_settings(train, self._start.model_config if self._start else None)
        self.notes = describe_unused_settings(train)
        self.datasets = {
            stage: self._open_dataset(stage, train.model_config) for stage in STAGES if getattr(train, stage)
        }
        self.schedules = {
            stage: train.build_schedule(stage, len(data)) for stage, data in self.datasets.items()
        }
        self._data_digests = {
            stage: data.summary.compute_layer_digests() for stage, data in self.datasets.items()
        }
        if self._start:
            self._data_digests["start"] = {"model": self._start.digest}
        self.check_existing_model()
        self.model_config = self._derive_model_config()
        self._stage_classes, learned_classes = self._plan_classes()
        self.checkpoints, self.key = self._create_checkpoints(out / "checkpoints")
        fingerprints = [dataset.summary.fingerprints for dataset in self.datasets.values()]
        fingerprints += [self._start.get_fingerprints()] if self._start else []
        self._provenance = Provenance(
            self.key, self._data_digests, learned_classes, merge_fingerprints(fingerprints)
        )
        self.leaked_frame_count = 0
        self.unlearned_test_classes: list[str] = []
        if train.test:
            self._add_test_dataset()
        datasets = [*self.datasets.values()]
        datasets += [data for plan in self._stage_classes.values() for data in plan.replay_buffer.datasets]
        self.chunks = list({chunk.path: chunk for dataset in datasets for chunk in dataset.chunks}.values())

    def run(self, create_progress_callback: ProgressCallbackFactory | None = None) -> dict[str, Any]:
        """Train or resume, save the model, and return the test metrics (empty without `train.test`)."""
        context, train = DistributedContext.get_current(), self.train
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            list(pool.map(lambda index: self.chunks[index].write(), context.get_shard(len(self.chunks))))
        for dataset in self.datasets.values() if context.rank == 0 else ():
            dataset.summary.save(dataset.summary_path)
        context.all_reduce_sum(np.zeros(1))  # barrier: wait until all ranks have written their chunks
        is_saved = self.is_model_saved()
        network = (
            load_segmenter(self.model_path).network
            if is_saved
            else self._train_network(create_progress_callback)
        )
        specs = [self.datasets[stage].spec for stage in self.schedules]
        segmenter = Segmenter(network, self._provenance, specs[-1] if specs else None)
        # Saving last keeps an earlier model and its metrics together if the test is interrupted.
        metrics = evaluate_segmenter(segmenter, self.datasets["test"]) if train.test else {}
        if context.rank == 0 and self.checkpoints and not is_saved:
            save_thumbnails(self.model_path, self._provenance)
            segmenter.save(self.model_path)
        return metrics

    def _train_network(self, create_progress_callback: ProgressCallbackFactory | None) -> SegmentationNetwork:
        """Run the remaining steps of each stage. Without stages, return the network of `train.start`."""
        context, train = DistributedContext.get_current(), self.train
        torch.manual_seed(create_rng(self.seed, "weights").integers(2**63))
        if train.start:
            network = load_segmenter(train.start).network
            network.model_config = self.model_config
        else:
            network = SegmentationNetwork(self.model_config, ["none"], train.imagenet, train.weights)
        for stage, checkpoint in self.checkpoints.items():
            dataset, plan = self.datasets[stage], self._stage_classes[stage]
            network.set_classes(plan.classes)
            class_fractions = plan.estimate_class_fractions(dataset.count_class_pixels())
            fit_model(
                network,
                BatchBuilder(dataset, train.augment, self.model_config.mirror, plan.replay_buffer),
                BalancedCrossEntropy(class_fractions, train.balance, context.device),
                self.schedules[stage],
                seed=self.seed,
                checkpoint=checkpoint,
                on_progress=create_progress_callback(stage, checkpoint) if create_progress_callback else None,
                learning_rate_scales={"backbone.": train.backbone_rate},
            )
        return network

    def check_existing_model(self) -> None:
        """Raise `OverwriteError` if `model_path` holds a file that this run must not replace."""
        if self.schedules:
            check_thumbnail_file(self.model_path)
        if self.tests_existing_model or not (model := self._load_existing_model()):
            return
        if not self.schedules:
            raise OverwriteError(
                f"{self.model_path.parent} holds a model, whose metrics would be replaced; change out="
            )
        if not self._overwrite:
            model.check_same_data(self._data_digests)

    def is_model_saved(self) -> bool:
        """Return whether `model_path` holds the model that this run would train."""
        model = self._load_existing_model()
        return bool(model and model.provenance and model.provenance.key == self._provenance.key)

    def _load_existing_model(self) -> SavedModel | None:
        return check_replaceable(self.model_path, lambda path: SavedModel(path, self.cache_directory))

    def _open_dataset(self, name: str, model_config: ModelConfig) -> SegmentationDataset:
        # The labels of the test set must not inform the encoding, because `Segmenter.predict` has none.
        dataset = SegmentationDataset(
            getattr(self.train, name), f"train.{name}", model_config, self.cache_directory, name in STAGES
        )
        if not dataset.labelled_classes:
            raise UserError(f"train.{name}={dataset.path} has no labelled pixel")
        return dataset

    def _derive_model_config(self) -> ModelConfig:
        """Return the configuration with the `tilt_deg` and `mirror` that the training data calls for."""
        train, model_config = self.train, self.train.model_config
        configs = [
            source.model_config for source in (self._start, *self.datasets.values()) if source is not None
        ]
        if train.tilt_deg is None and (tilt_deg := configs[-1].tilt_deg) is not None:
            model_config = dataclasses.replace(model_config, tilt_deg=tilt_deg)
            self.notes.append(f"using train.tilt_deg={tilt_deg:g}, the usual tilt of the training frames")
        if train.mirroring is None and train.augment and (reason := self._find_reason_against_mirroring()):
            model_config = dataclasses.replace(model_config, mirror=False)
            self.notes.append(f"frames are not mirrored, because {reason}; train.mirroring=true mirrors them")
        return model_config

    def _find_reason_against_mirroring(self) -> str | None:
        if self._start and not self._start.model_config.mirror:
            return "the model train.start was trained without mirroring"
        checked_classes: list[str] = []
        for dataset in reversed(self.datasets.values()):  # the last stage that shows a class decides
            candidates = list_missing_classes(dataset.labelled_classes, checked_classes)
            if name := find_sided_name(dataset.labelled_classes) or find_sided_class(
                dataset.summary.regions, dataset.spec.classes, candidates
            ):
                return f"the class {name!r} depends on left and right"
            checked_classes += candidates
        return None

    def _plan_classes(self) -> tuple[dict[str, StageClasses], tuple[str, ...]]:
        """Return the classes of each stage, and the classes that the final model has learned."""
        plans: dict[str, StageClasses] = {}
        learned_classes = self._start.learned_classes if self._start else ()
        earlier_datasets: list[SegmentationDataset] = []
        for stage, dataset in self.datasets.items():
            replay_datasets = list(earlier_datasets)
            if self._start and list_missing_classes(self._start.learned_classes, dataset.labelled_classes):
                replay_datasets += self._start.datasets.values()
            plans[stage] = plan = plan_stage_classes(dataset, learned_classes, replay_datasets)
            if replayed_classes := list(plan.replay_buffer.frames_by_class):
                self.notes.append(
                    f"train.{stage} has no pixel of {', '.join(replayed_classes)}; "
                    "earlier training frames are replayed to keep these classes"
                )
            if plan.unreplayed_classes:
                self.notes.append(
                    f"train.{stage} has no pixel of {', '.join(plan.unreplayed_classes)}, and the training "
                    "frames of train.start were not found; "
                    "the model can forget these classes unless you give those frames as train.pretrain"
                )
            learned_classes = plan.learned_classes
            earlier_datasets.append(dataset)
        return plans, learned_classes

    def _create_checkpoints(self, directory: Path) -> tuple[dict[str, Checkpoint], str]:
        """Return the checkpoint of each stage, and the key of the final weights."""
        train, checkpoints = self.train, {}
        weights_identity: object = self._start.digest if self._start else train.imagenet
        if train.weights:
            weights_identity = compute_digest(find_weights_file(train.weights).read_bytes())
        # The tilt is part of each dataset's key, so pretraining does not depend on the finetuning data.
        model_config = dataclasses.replace(self.model_config, tilt_deg=None)
        key = compute_digest(
            weights_identity, serialize_settings(model_config), self.seed, compute_code_digest(__name__)
        )
        for stage, schedule in self.schedules.items():
            datasets = (self.datasets[stage], *self._stage_classes[stage].replay_buffer.datasets)
            checkpoints[stage] = Checkpoint(
                directory,
                stage,
                key,
                [dataset.key for dataset in datasets],
                serialize_settings([schedule, train.backbone_rate, train.balance, train.augment]),
                interval_s=train.checkpoint_every_s,
            )
            key = checkpoints[stage].key
        return checkpoints, key

    def _add_test_dataset(self) -> None:
        self.datasets["test"] = dataset = self._open_dataset("test", self.model_config)
        self.key = compute_digest(self.key, dataset.key)
        self.unlearned_test_classes = check_test_classes(dataset, self._provenance.learned_classes)
        self.leaked_frame_count = check_test_overlap(
            dataset, self._provenance.fingerprints, self.train.allow_test_overlap
        )
        if self._start and not self._start.has_known_frames():
            self.notes.append(
                "the training frames of train.start were not found, so train.test is not checked against them"
            )
        elif any(lacks_thumbnail(values).any() for values in self._provenance.fingerprints.values()):
            self.notes.append(
                f"train.start has no {THUMBNAIL_FILE} for some of its training frames, "
                "so resized copies of them in train.test are not found"
            )


def _is_same_model(path: Path | None, model_path: Path) -> bool:
    return path is not None and get_model_path(path).resolve() == model_path.resolve()
