"""`views.parquet`: the selected cameras, with all that is needed to render them again."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from viewsel.camera import Intrinsics
from viewsel.errors import UserError
from viewsel.frames.label_ids import LabelIds
from viewsel.hashing import compute_digest
from viewsel.runs.migrations import add_generator_version, migrate_settings
from viewsel.runs.shards import get_column_array
from viewsel.storage.atomic import write_atomically
from viewsel.storage.paths import resolve_run_file

VIEWS_FILE = "views.parquet"
VIEWS_VERSION = 2
_REQUIRED_COLUMNS = ("view_id", "scene_id", "room_id", "cam_to_world", "scene_digest")
_CAMERA_COLUMNS = ("fx", "fy", "cx", "cy", "width", "height")


@dataclass(frozen=True)
class ViewTable:
    rows: pa.Table  # one per view, in the order of selection
    classes: tuple[str, ...]  # the examples', which `class_scores` and `class_shares` follow
    examples_camera: Intrinsics  # the camera columns hold this camera, scaled to the render size
    settings: dict[str, Any]  # `scenes` and `render`, serialised
    background: str = ""  # the class of objects that have no other class
    extra_classes: tuple[str, ...] = ()  # of props; the label images have them after `classes`
    label_ids: LabelIds = ()  # in the label images, for unlabelled and then for `rendered_classes`

    @property
    def rendered_classes(self) -> tuple[str, ...]:
        return self.classes + self.extra_classes

    @property
    def cam_to_world(self) -> np.ndarray:
        """(V, 4, 4) in metres, in each scene's source axes."""
        return get_column_array(self.rows, "cam_to_world").reshape(-1, 4, 4)


def add_view_ids(candidates: pa.Table) -> pa.Table:
    """Return shard rows with a `view_id` column, a digest of the scene's content and the pose."""
    keys = zip(
        candidates["scene_digest"].to_pylist(), get_column_array(candidates, "cam_to_world"), strict=True
    )
    return candidates.add_column(0, "view_id", pa.array([compute_digest(*key)[:16] for key in keys]))


def set_camera_columns(rows: pa.Table, camera: Intrinsics) -> pa.Table:
    rows = rows.drop_columns([name for name in _CAMERA_COLUMNS if name in rows.column_names])
    for index, name in enumerate(_CAMERA_COLUMNS, start=rows.column_names.index("cam_to_world") + 1):
        rows = rows.add_column(index, name, pa.repeat(getattr(camera, name), len(rows)))
    return rows


def save_views(views: ViewTable, path: Path) -> None:
    header = {
        "version": VIEWS_VERSION,
        "classes": views.classes,
        "background": views.background,
        "extra_classes": views.extra_classes,
        "label_ids": views.label_ids,
        "examples_camera": asdict(views.examples_camera),
        "settings": views.settings,
    }
    sink = pa.BufferOutputStream()
    pq.write_table(views.rows.replace_schema_metadata({"viewsel_views": json.dumps(header)}), sink)
    write_atomically(path, sink.getvalue().to_pybytes())


def load_views(path: str | Path) -> ViewTable:
    """Load a view table. `path` is a run's directory or its `views.parquet`."""
    if not (path := resolve_run_file(path, VIEWS_FILE)).is_file():
        raise UserError(f"{path} does not exist; run `viewsel select` first, or correct out=")
    try:
        rows = pq.ParquetFile(pa.BufferReader(path.read_bytes())).read()
        header = json.loads((rows.schema.metadata or {})[b"viewsel_views"])
    except (OSError, ValueError, KeyError) as error:
        raise UserError(f"{path} is not a view table that viewsel wrote; move it, or change out=") from error
    if header["version"] > VIEWS_VERSION:
        raise UserError(f"{path} is from a newer viewsel; upgrade viewsel to read it")
    if missing := sorted(set(_REQUIRED_COLUMNS) - set(rows.column_names)) or (
        [] if len(rows) else ["any row"]
    ):
        raise UserError(f"{path} lacks {', '.join(missing)}; delete it and run `viewsel select` again")
    if not all(re.fullmatch(r"[\w-]+", name, re.ASCII) for name in rows["view_id"].to_pylist()):
        raise UserError(f"{path} has a view_id that is not a plain file name; use letters, digits, - and _")
    settings = migrate_settings(header["settings"]) if header["version"] == 1 else header["settings"]
    return ViewTable(
        rows,
        tuple(header["classes"]),
        Intrinsics(**header["examples_camera"]),
        add_generator_version(settings),
        header["background"],
        tuple(header.get("extra_classes", ())),
        tuple(header.get("label_ids", ())),
    )
