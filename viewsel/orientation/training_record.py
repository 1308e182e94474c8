"""What an orientation model was trained on. The model file stores this, so that it cannot get lost."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from viewsel.errors import UserError
from viewsel.hashing import compute_digest
from viewsel.orientation.annotations import ObjectAnnotation
from viewsel.orientation.meshes import MeshFile, ObjectMesh, split_held_out
from viewsel.orientation.photos import list_photos, open_photo
from viewsel.orientation.settings import Orient
from viewsel.serialization import serialize_settings

_BACKGROUND_PREFIX_BYTES = 2**14  # a collection of backgrounds can be much larger than what rendering reads


@dataclass(frozen=True)
class TrainingRecord:
    settings: dict[str, Any]  # the serialised `Orient`; empty if unknown
    seed: int = 0
    description: str = ""  # for the report
    # Digests of the files' content, independent of their paths and of viewsel's code. Two models have the
    # same data if they share a digest. Empty for a model file without a record.
    data_digests: list[str] = field(default_factory=list)
    photo_digests: list[str] = field(default_factory=list)  # of the photos in `orient.labelled`
    sample_renders: list[str] = field(default_factory=list)  # the names of some training render files

    def describe_data(self) -> str:
        if not self.settings:
            return "unknown data"
        if self.settings["labelled"]:
            return f"the photos of {self.settings['labelled']}"
        meshes = ", ".join(self.settings["meshes"] or ["the built-in chairs"])
        return f"{meshes} with backgrounds from {self.settings['backgrounds'] or 'the built-in rooms'}"


def create_training_record(
    settings: Orient, seed: int, meshes: Sequence[ObjectMesh], labelled: Sequence[ObjectAnnotation]
) -> TrainingRecord:
    """Return the record of training on the photos `labelled` or, if there are none, on `meshes`."""
    photo_digests = _compute_photo_digests(labelled)
    return TrainingRecord(
        serialize_settings(settings),
        seed,
        data_digests=[_compute_labelled_digest(labelled, photo_digests)]
        if labelled
        else _compute_render_data_digests(settings, meshes),
        photo_digests=sorted(photo_digests.values()),
    )


def _compute_photo_digests(annotations: Iterable[ObjectAnnotation]) -> dict[Path, str]:
    """Return a digest of each photo's pixels, which its file format and metadata do not affect."""
    files = {annotation.file for annotation in annotations}
    return {file: compute_digest(np.asarray(open_photo(file))) for file in files}


def check_unseen_photos(test: Sequence[ObjectAnnotation], trained_digests: Collection[str]) -> None:
    """Raise `UserError` if a photo of `test` has one of the content digests `trained_digests`."""
    trained, test_digests = set(trained_digests), _compute_photo_digests(test if trained_digests else ())
    if leaked_names := [row.name for row in test if test_digests.get(row.file) in trained]:
        raise UserError(
            f"{leaked_names[0]} is in both orient.test and the model's orient.labelled; remove it from one"
        )


def _compute_labelled_digest(annotations: Sequence[ObjectAnnotation], photo_digests: dict[Path, str]) -> str:
    return compute_digest(
        sorted(
            repr((photo_digests[row.file], row.box, row.azimuth_deg, row.elevation_deg))
            for row in annotations
        )
    )


def _compute_render_data_digests(settings: Orient, meshes: Sequence[ObjectMesh]) -> list[str]:
    """Return a digest for all `meshes`, and one without the held-out meshes. Both cover the backgrounds."""
    backgrounds = sorted(map(_compute_background_digest, _list_backgrounds(settings)))
    digests = {
        mesh: compute_digest(_read_mesh_bytes(mesh.path), mesh.up, mesh.front)
        for mesh in meshes
        if isinstance(mesh, MeshFile)
    }
    return [
        compute_digest(sorted(digests[mesh] for mesh in subset if mesh in digests), backgrounds)
        for subset in (meshes, split_held_out(meshes)[0] if settings.held_out else meshes)
    ]


def list_data_files(
    settings: Orient, meshes: Sequence[ObjectMesh], labelled: Sequence[ObjectAnnotation]
) -> list[Path]:
    """Return the files that training with `settings` reads."""
    if settings.labelled:
        return [settings.labelled, *(annotation.file for annotation in labelled)]
    return [*(mesh.path for mesh in meshes if isinstance(mesh, MeshFile)), *_list_backgrounds(settings)]


def _list_backgrounds(settings: Orient) -> list[Path]:
    return (
        list(list_photos(settings.backgrounds, "orient.backgrounds").values()) if settings.backgrounds else []
    )


def _compute_background_digest(path: Path) -> str:
    with path.open("rb") as file:
        return compute_digest(path.stat().st_size, file.read(_BACKGROUND_PREFIX_BYTES))


def _read_mesh_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:  # rendering skips and reports the mesh
        return b""
