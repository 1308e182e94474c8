"""Models in homes and catalogues. Each is scaled to a stated size, so its own unit does not matter."""

import re

import numpy as np

from viewsel.hashing import compute_digest
from viewsel.scenes.files.access import wrap_parse_errors
from viewsel.scenes.files.archive import Archive
from viewsel.scenes.files.models import get_cached_parts
from viewsel.scenes.files.obj import parse_obj
from viewsel.scenes.files.parts import MeshPart
from viewsel.scenes.storey import Model, compute_bounds
from viewsel.scenes.transforms import make_translation, make_unit_cube_transform

# Signatures of 3DS, Collada, LightWave scenes and zip archives of these. Member names may have no suffix.
_OTHER_FORMAT = re.compile(rb"MM|\xc2=|(\xef\xbb\xbf)?\s*<|LWSC|PK\x03\x04")


def is_obj(data: bytes) -> bool:
    return not _OTHER_FORMAT.match(data)


def load_member_model(archive: Archive, member: str, data: bytes | None = None) -> Model:
    """Return the model in `member`. If `data` is given it is the cache key, so homes share equal models."""
    identity = (*archive.identity, member) if data is None else (compute_digest(data),)

    def read_parts() -> list[MeshPart]:
        with wrap_parse_errors(f"{member} in {archive.path}", "a usable mesh"):
            return [MeshPart(parse_obj(archive.read_member(member) if data is None else data))]

    return get_cached_parts(identity, archive.member_sizes.get(member, 0), read_parts)[0].model


def make_normalising_transform(
    model: Model, model_rotation: str | None, is_centred: bool = True
) -> np.ndarray:
    """Return the (4, 4) transform that applies `model_rotation` and fits `model` into [-0.5, 0.5]^3."""
    if not model_rotation:
        return make_translation(-0.5, -0.5, -0.5) @ make_unit_cube_transform(model.bounds)
    rotation = np.eye(4)
    rotation[:3, :3] = np.array(model_rotation.split(), np.float64).reshape(3, 3)
    rotation = rotation @ make_translation(*-model.bounds.mean(axis=0))
    bounds = compute_bounds(model.vertices @ rotation[:3, :3].T + rotation[:3, 3])
    return (
        make_translation(-0.5, -0.5, -0.5)
        @ make_unit_cube_transform(bounds if is_centred else bounds - bounds.mean(axis=0))
        @ rotation
    )
