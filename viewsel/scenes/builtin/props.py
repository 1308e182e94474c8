"""Props: user-supplied meshes that are scattered over floors and furniture."""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image

from viewsel.console import format_count, print_message
from viewsel.errors import UserError, format_setting
from viewsel.scenes.builtin.assets import AssetVariant
from viewsel.scenes.builtin.layout import RoomLayout
from viewsel.scenes.builtin.specs import PieceSpec, PlacementStep
from viewsel.scenes.files.listing import list_files
from viewsel.scenes.files.looks import file_look
from viewsel.scenes.files.models import MESH_FORMATS, load_model
from viewsel.scenes.materials import Appearance
from viewsel.scenes.storey import Model
from viewsel.scenes.transforms import (
    make_scale,
    make_unit_cube_transform,
    make_z_up_rotation,
    resolve_up_axis,
)

_MIN_LENGTH_M, _MAX_LENGTH_M = 0.005, 3.0  # of a prop's longest side
_MAX_ATTEMPTS = 12
# Materials, buffers and documents, which are not props. Nor are images.
_AUXILIARY_SUFFIXES = ("", ".mtl", ".bin", ".txt", ".md", ".pdf", ".html", ".json", ".yaml", ".csv", ".db")
_MAX_PRINTED_FILES = 5
_ON_FURNITURE, _ON_FLOOR = PlacementStep(("prop",), "upon"), PlacementStep(("prop",), "free")


@dataclass(frozen=True)
class Prop:
    file: Path
    collection: Path  # the directory within which material files are resolved
    to_world: np.ndarray  # (4, 4) transform from the file's axes to metres with +Z up

    def compute_bounds_m(self) -> np.ndarray:
        return np.sort(load_model(self.file).bounds @ self.to_world[:3, :3].T, axis=0)

    def load_geometry(self) -> tuple[Model, np.ndarray]:
        return load_model(self.file), make_unit_cube_transform(self.compute_bounds_m()) @ self.to_world

    def load_appearance(self) -> Appearance:
        return file_look(self.file, self.collection)


type PropLibrary = Mapping[str, Sequence[Prop]]  # keyed by directory name


def read_props(directory: Path, up: str | None, unit_m: float) -> PropLibrary:
    """Read the meshes under `directory`, which has one subdirectory per class.

    Every file is loaded and validated here, because one invalid file would make most rooms fail.
    """
    props = defaultdict(list)
    for relative_path in list_files(directory, tuple(MESH_FORMATS), "scenes.props"):
        if "/" not in relative_path:
            raise UserError(
                f"{relative_path} must be in a directory named after its class, such as {directory}/shoe/"
            )
        file = directory / relative_path
        scale = _resolve_unit(file, unit_m)
        prop = Prop(
            file,
            directory,
            make_z_up_rotation(resolve_up_axis(up, file.suffix)) @ make_scale(scale, scale, scale),
        )
        if not _MIN_LENGTH_M <= (length_m := np.ptp(prop.compute_bounds_m(), axis=0).max()) <= _MAX_LENGTH_M:
            raise UserError(
                f"{prop.file} is {length_m:.3g} m long; "
                f"expected {_MIN_LENGTH_M} to {_MAX_LENGTH_M:g} m; set {format_setting('scenes.props_unit')}"
            )
        props[relative_path.partition("/")[0]].append(prop)
    return dict(props)


def _resolve_unit(file: Path, unit_m: float) -> float:
    """Return `unit_m`, but millimetres, the convention of STL, for an STL file that is too long with it."""
    is_too_long = np.ptp(load_model(file).bounds, axis=0).max() * unit_m > _MAX_LENGTH_M
    return 0.001 if is_too_long and file.suffix.lower() == ".stl" else unit_m


def warn_about_unread_files(directory: Path) -> None:
    """Name the files under `directory` that may be props but have an unsupported format."""
    known_suffixes = {*MESH_FORMATS, *_AUXILIARY_SUFFIXES, *Image.registered_extensions()}
    names = list_files(directory, ("",), "scenes.props")
    if unread := [name for name in names if Path(name).suffix.lower() not in known_suffixes]:
        print_message(
            f"Warning: skipped {format_count(len(unread), 'file')} in {format_setting('scenes.props')}: "
            f"{', '.join(unread[:_MAX_PRINTED_FILES])}{', ...' * (len(unread) > _MAX_PRINTED_FILES)}; "
            f"convert each model to {' or '.join(MESH_FORMATS)}"
        )


def scatter_props(layout: RoomLayout, props: PropLibrary, count: int, rng: Random) -> None:
    """Add up to `count` props to `layout`, with all classes equally likely.

    About half of them are placed on furniture, and the rest on the floor, if they fit there.
    """
    supports = [placed for placed in layout.placed_pieces if placed.piece.holds]
    for class_name in rng.choices(list(props), k=count):
        prop = rng.choice(props[class_name])
        width, depth, height = np.ptp(prop.compute_bounds_m(), axis=0).tolist()
        asset = AssetVariant(
            class_name,
            (width, depth, max(height, 1e-3)),
            0,
            (layout.asset_sampler.sample_colour("bright"),),
            prop.load_geometry,
            prop.load_appearance,
        )
        furniture = rng.choices(supports, k=_MAX_ATTEMPTS) if supports else []
        floor = [None] * _MAX_ATTEMPTS
        for support in [*furniture, *floor] if rng.random() < 0.5 else [*floor, *furniture]:
            if layout.place_piece(
                _ON_FURNITURE if support else _ON_FLOOR, _get_prop_spec(class_name), asset, support
            ):
                break


@functools.lru_cache(maxsize=1024)
def _get_prop_spec(class_name: str) -> PieceSpec:
    return PieceSpec(class_name, "", askew=180)
