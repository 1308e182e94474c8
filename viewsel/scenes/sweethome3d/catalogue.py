"""Reader for `.sh3f` furniture catalogues."""

import functools
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import javaproperties
import numpy as np

from viewsel.scenes.files.access import wrap_parse_errors
from viewsel.scenes.files.archive import Archive, open_archive
from viewsel.scenes.files.listing import get_collection_directory, list_files
from viewsel.scenes.materials import Appearance
from viewsel.scenes.storey import Y_UP_TO_WORLD, Model
from viewsel.scenes.sweethome3d.materials import load_member_appearance
from viewsel.scenes.sweethome3d.models import load_member_model, make_normalising_transform
from viewsel.scenes.transforms import make_scale, make_translation

_INDEX_MEMBER = "PluginFurnitureCatalog.properties"
_OUTDOOR_CATEGORIES = ("Exterior", "Vehicles")


@dataclass(frozen=True)
class CatalogueEntry:
    name: str
    size_m: tuple[float, float, float]  # width, depth, height
    elevation_m: float
    catalogue: Path
    member: str
    size_bytes: int
    rotation: str | None

    def load_geometry(self) -> tuple[Model, np.ndarray]:
        """Return the model and its (4, 4) transform into the unit cube, with +Z up and the front at +Y."""
        model = load_member_model(open_archive(self.catalogue), self.member)
        return model, _FACING_Y @ make_normalising_transform(model, self.rotation)

    def load_appearance(self) -> Appearance:
        return load_member_appearance(self.catalogue, self.member)


_FACING_Y = make_translation(0.5, 0.5, 0.5) @ make_scale(-1, -1, 1) @ Y_UP_TO_WORLD


def read_catalogues(path: Path) -> list[CatalogueEntry]:
    """Return the indoor entries with OBJ models, from one catalogue or a directory of catalogues."""
    files = [
        get_collection_directory(path) / name for name in list_files(path, (".sh3f",), "scenes.furniture")
    ]
    return [entry for file in files for entry in _read_entries(open_archive(file))]


@functools.lru_cache(maxsize=32)
def _read_entries(archive: Archive) -> list[CatalogueEntry]:
    file = archive.path
    with wrap_parse_errors(file, "a furniture catalogue"):
        rows: dict[str, dict[str, str]] = defaultdict(dict)
        for key, value in javaproperties.loads(archive.read_member(_INDEX_MEMBER)).items():
            name, _, entry_id = key.partition("#")
            rows[entry_id][name] = value.strip()
        return [
            CatalogueEntry(
                row["name"],
                (float(row["width"]) / 100, float(row["depth"]) / 100, float(row["height"]) / 100),
                float(row.get("elevation", 0)) / 100,
                file,
                (member := row["model"].lstrip("/")),
                archive.member_sizes.get(member, 0),
                row.get("modelRotation"),
            )
            for row in rows.values()
            if row.get("model", "").lower().endswith(".obj")
            and row.get("category") not in _OUTDOOR_CATEGORIES
        ]
