"""Rendering objects on the workers, and training an orientation model on Ray Train. Both steps resume."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from viewsel.backbone import find_weights_file
from viewsel.console import format_count, print_message, track_progress
from viewsel.errors import UserError
from viewsel.hashing import compute_code_digest
from viewsel.orientation.annotations import ObjectAnnotation, PhotoDataset, read_annotations
from viewsel.orientation.backgrounds import Backgrounds
from viewsel.orientation.meshes import ObjectMesh, split_held_out
from viewsel.orientation.predictor import CropDataset
from viewsel.orientation.renders import ObjectBatchRenderer, RenderDataset
from viewsel.orientation.settings import DATA_FIELDS, NetworkSettings, Orient
from viewsel.orientation.training import build_network, train_orientation_model
from viewsel.orientation.training_record import (
    TrainingRecord,
    check_unseen_photos,
    create_training_record,
    list_data_files,
)
from viewsel.runs.orientation_files import OrientationFiles, read_training_record
from viewsel.runs.run_directory import RunDirectory
from viewsel.runtime.ray_train import create_progress_reporter, launch_training
from viewsel.runtime.workers import TaskFailure, Workers
from viewsel.scenes.files.access import get_file_identity
from viewsel.serialization import serialize_settings
from viewsel.storage.ownership import OverwriteError
from viewsel.training.checkpoint import Checkpoint
from viewsel.training.distributed import DistributedContext
from viewsel.training.feature_cache import open_feature_cache

_MAX_PRINTED_ITEMS = 5
_SAMPLE_FILE_COUNT = 30


@dataclass(frozen=True)
class ModelSource:
    """The origin of a model, for the report."""

    description: str
    trained_on: CropDataset | None = None
    held_out: RenderDataset | None = None
    skip_reasons: dict[str, str] = field(default_factory=dict)
    is_new: bool = False  # whether this command trained it


def prepare_model(
    settings: Orient,
    seed: int,
    meshes: Sequence[ObjectMesh],
    test: Sequence[ObjectAnnotation],
    directory: RunDirectory,
    files: OrientationFiles,
    workers: Workers,
    overwrite: bool,
) -> ModelSource:
    """Make `files.model` the model of `settings`. All checks precede the rendering and the training."""
    network, has_model = settings.network, files.read_model_key() is not None
    labelled = (
        read_annotations(settings.labelled, "orient.labelled", angle_unit=settings.angle_unit)
        if settings.labelled
        else []
    )
    record = create_training_record(settings, seed, meshes, labelled)
    check_unseen_photos(test, record.photo_digests)
    if has_model and not overwrite:
        _check_same_data(files.model, record, list_data_files(settings, meshes, labelled))
    build_network(network, settings.framing, settings.training, seed)
    if not network.opened:
        open_feature_cache()  # validates VIEWSEL_CACHE_DIR and VIEWSEL_CACHE_GB
    open_crops: Callable[[], CropDataset]
    if labelled:
        open_crops = functools.partial(PhotoDataset, labelled, settings.framing)
        (photos := open_crops()).validate_crops()
        files.save_pending_settings(record)
        network = dataclasses.replace(
            network, elevation=network.elevation and bool(np.isfinite(photos.angles_deg[:, 1]).any())
        )
        identity = _get_photos_identity(photos)
        source = ModelSource(
            f"{network.backbone}, trained on {format_count(len(photos), 'object')} in real photos.", photos
        )
    else:
        backgrounds = Backgrounds.from_path(settings.backgrounds, {annotation.file for annotation in test})
        renderer = ObjectBatchRenderer(settings.synthesis, settings.framing, backgrounds, seed)
        files.save_pending_settings(record)
        with directory.time_stage("orient_render"):
            training_paths, held_out_paths, skip_reasons = _render_sets(
                settings, renderer, meshes, files, workers
            )
        open_crops = functools.partial(RenderDataset, training_paths, settings.framing)
        renders, identity = open_crops(), [path.name for path in training_paths]
        record = dataclasses.replace(
            record, sample_renders=[path.name for path in training_paths[:_SAMPLE_FILE_COUNT]]
        )
        source = ModelSource(
            f"{network.backbone}, trained on {format_count(len(renders), 'render')}.",
            renders,
            RenderDataset(held_out_paths, settings.framing) if held_out_paths else None,
            skip_reasons,
        )
    record = dataclasses.replace(record, description=source.description)
    with directory.time_stage("orient_train"):
        is_new = _train_model(settings, record, network, open_crops, identity, files, workers)
    return dataclasses.replace(source, is_new=is_new)


def _check_same_data(model_path: Path, record: TrainingRecord, data_files: Sequence[Path]) -> None:
    """Raise `OverwriteError` unless the model at `model_path` has the data of `record`, in `data_files`."""
    stored = read_training_record(model_path)
    if stored.data_digests:
        is_same = bool({*stored.data_digests} & {*record.data_digests})
    else:  # only the paths are known, or nothing is
        saved_ns = model_path.stat().st_mtime_ns
        is_same = all(stored.settings.get(name, "") == record.settings[name] for name in DATA_FIELDS) and all(
            file.stat().st_mtime_ns <= saved_ns for file in data_files
        )
    if not is_same:
        old_data, new_data = stored.describe_data(), record.describe_data()
        raise OverwriteError(
            f"{model_path} was trained on {old_data}, and would be replaced by a model of "
            f"{'the changed files or axes' if new_data == old_data else new_data}; change out=, add "
            "overwrite=true to replace it, or give only orient.predict or orient.test to use it"
        )


def _render_sets(
    settings: Orient,
    renderer: ObjectBatchRenderer,
    meshes: Sequence[ObjectMesh],
    files: OrientationFiles,
    workers: Workers,
) -> tuple[list[Path], list[Path], dict[str, str]]:
    """Return the files of training renders, those of held-out renders, and the reason per skipped mesh."""
    training_meshes, held_out_meshes = split_held_out(meshes) if settings.held_out else (list(meshes), [])
    if held_out_meshes == training_meshes:
        print_message(
            "Note: with fewer than ten meshes none is held out; scoring uses other views of the same meshes."
        )
    training_batches = renderer.plan_batches(
        training_meshes, settings.synthesis.images, "training", files.renders
    )
    held_out_batches = renderer.plan_batches(held_out_meshes, settings.held_out, "held out", files.renders)
    files.renders.mkdir(parents=True, exist_ok=True)
    files.remove_stale_files(files.renders, {batch.path for batch in training_batches + held_out_batches})
    missing = [batch for batch in training_batches + held_out_batches if not batch.path.exists()]
    skip_reasons = {
        missing[index].mesh.name: f"{missing[index].mesh.name}: {failure.reason}"
        if isinstance(failure, TaskFailure)
        else failure
        for index, failure in track_progress(
            workers.map_adaptive(renderer, missing), len(missing), "Rendering objects"
        )
        if failure
    }
    paths = [
        [batch.path for batch in batches if batch.path.exists()]
        for batches in (training_batches, held_out_batches)
    ]
    if not paths[0]:
        raise UserError(f"no mesh to train on can be read: {min(skip_reasons.values())}")
    if skip_reasons:
        print_message(
            f"Skipped {format_count(len(skip_reasons), 'mesh file')}:",
            *(f"  {reason}" for reason in sorted(skip_reasons.values())[:_MAX_PRINTED_ITEMS]),
        )
    return paths[0], paths[1], skip_reasons


def _get_photos_identity(photos: PhotoDataset) -> list[object]:
    return [
        (get_file_identity(annotation.file), annotation.box, annotation.azimuth_deg, annotation.elevation_deg)
        for annotation in photos.annotations
    ]


def _train_model(
    settings: Orient,
    record: TrainingRecord,
    network: NetworkSettings,
    open_crops: Callable[[], CropDataset],
    identity: object,
    files: OrientationFiles,
    workers: Workers,
) -> bool:
    """Train and save `files.model`, unless it has the same data, settings and code. Return whether it did."""
    weights = (
        get_file_identity(find_weights_file(settings.training.weights)) if settings.training.weights else None
    )
    code_digest = compute_code_digest("viewsel.orientation.training")
    training_settings = serialize_settings((network, settings.framing, settings.training))
    checkpoint = Checkpoint(
        files.checkpoints, "orient", identity, training_settings, weights, record.seed, code_digest
    )
    if files.read_model_key() == checkpoint.key:
        print_message(f"{files.model} is already trained")
        return False
    print_message(f"Training {network.backbone} on {format_count(len(open_crops()), 'image')}")
    log_directory = files.logs / checkpoint.key[:8]
    task = functools.partial(
        _train_replica, open_crops, network, settings, record, checkpoint, log_directory, files.model
    )
    launch_training(task, workers, files.model.parent, settings.training.batch)
    files.remove_stale_files(files.checkpoints)
    return True


def _train_replica(
    open_crops: Callable[[], CropDataset],
    network: NetworkSettings,
    settings: Orient,
    record: TrainingRecord,
    checkpoint: Checkpoint,
    log_directory: Path,
    model_path: Path,
) -> None:
    on_progress = create_progress_reporter("Training", log_directory)
    predictor = train_orientation_model(
        open_crops(),
        network,
        settings.framing,
        settings.training,
        record.seed,
        checkpoint,
        on_progress,
        _track_features,
    )
    if DistributedContext.get_current().rank == 0:
        predictor.save(model_path, checkpoint.key, dataclasses.asdict(record))


def _track_features(batches: range) -> Iterator[int]:
    return track_progress(batches, len(batches), "Computing features")
