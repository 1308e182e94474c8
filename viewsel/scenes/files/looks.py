"""Appearance of a mesh file or some of its parts. Invalid materials never prevent loading the geometry."""

from collections.abc import Callable, Sequence
from pathlib import Path

from viewsel.errors import UserError
from viewsel.scenes.files.access import wrap_parse_errors
from viewsel.scenes.files.listing import get_collection_directory
from viewsel.scenes.files.material_bindings import merge_appearances
from viewsel.scenes.files.models import get_mesh_format
from viewsel.scenes.files.parts import MeshPart
from viewsel.scenes.materials import Appearance
from viewsel.scenes.storey import Model


def file_look(path: Path, root: Path) -> Appearance:
    """Return the appearance of `load_model(path)`.

    Material files and textures are searched only under `root`, which must contain `path`.
    """
    return _load_appearance(path, root, None, ())


def load_parts_appearance(
    path: Path, collection: Path, parts: Sequence[MeshPart], part_indices: Sequence[int]
) -> Appearance:
    """Return the appearance of the merged `part_indices` of `parts`, the parts of the file at `path`."""
    models = [parts[index].model for index in part_indices]
    return _load_appearance(path, get_collection_directory(collection), part_indices, models)


def try_load_appearance(name: str, read: Callable[[], Appearance]) -> Appearance:
    """Return `read()`, or if that fails, a default appearance that reports the file `name` as missing."""
    try:
        with wrap_parse_errors(name, "readable"):
            return read()
    except UserError, OSError:
        return Appearance(missing=(f"the materials of {name}",))


def _load_appearance(
    path: Path, root: Path, part_indices: Sequence[int] | None, models: Sequence[Model]
) -> Appearance:
    if (load_appearances := get_mesh_format(path).load_appearances) is None:
        return Appearance()
    return try_load_appearance(
        str(path), lambda: merge_appearances(load_appearances(path, root, part_indices), models)
    )
