"""The training and validation split of a run's views, which the exports and `FrameDataset` share."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from viewsel.export.split import DEFAULT_VAL_FRACTION, choose_validation_frames
from viewsel.runs.shards import get_column_array
from viewsel.runs.view_table import ViewTable

INDEX_FILE = "scenes.json"
ONE_ROOM_REASON = "all views are from one room, so none can be held out for validation"
_SCANNET_SPACE_PATTERN = re.compile(r"scene\d{4}(?=_\d\d)")  # scene0001_00 and scene0001_01 show one space


@dataclass(frozen=True, eq=False)
class ViewSplit:
    """The split of V views."""

    val_fraction: float  # as requested
    seed: int
    unit: str  # what the two sets do not share: "scene", or "room" if there is only one scene
    view_ids: list[str]
    is_validation: np.ndarray  # (V,) bool
    has_class: np.ndarray  # (V, C) bool, for `ViewTable.classes`

    @property
    def is_impossible(self) -> bool:
        """Whether validation views were requested, but there are none; see `ONE_ROOM_REASON`."""
        return bool(self.val_fraction) and not self.is_validation.any()

    def get_subset_names(self) -> list[str]:
        """Return `train` or `val` for each view."""
        return np.where(self.is_validation, "val", "train").tolist()

    def serialize(self) -> dict[str, Any]:
        """Return the entry `split` of `scenes.json`."""
        view_ids = np.array(self.view_ids)
        return {
            "val_fraction": self.val_fraction,
            "seed": self.seed,
            "unit": self.unit,
            "train": view_ids[~self.is_validation].tolist(),
            "val": view_ids[self.is_validation].tolist(),
        }


def split_views(
    views: ViewTable, export_directory: Path, val_fraction: float | None, seed: int | None
) -> ViewSplit:
    """Split `views`. A setting that is None is that of the export in `export_directory`, or the default."""
    stored = read_exported_split(export_directory)
    val_fraction = stored.get("val_fraction", DEFAULT_VAL_FRACTION) if val_fraction is None else val_fraction
    seed = stored.get("seed", 0) if seed is None else seed
    rows = views.rows
    # Copies of a scene have different ids, but one digest.
    unit = "scene"
    groups = [
        match[0] if (match := _SCANNET_SPACE_PATTERN.search(scene_id)) else digest
        for scene_id, digest in zip(
            rows["scene_id"].to_pylist(), rows["scene_digest"].to_pylist(), strict=True
        )
    ]
    if len(set(groups)) == 1:
        unit, groups = "room", rows["room_id"].to_pylist()
    has_class = (
        get_column_array(rows, "class_shares") > 0
        if "class_shares" in rows.column_names
        else np.zeros((len(rows), len(views.classes)), bool)
    )
    is_validation = choose_validation_frames(groups, has_class, val_fraction, seed)
    return ViewSplit(val_fraction, seed, unit, rows["view_id"].to_pylist(), is_validation, has_class)


def read_exported_split(export_directory: Path) -> dict[str, Any]:
    """Return the entry `split` of `scenes.json`; empty if the file is absent, damaged or has no split."""
    try:
        return dict(json.loads((export_directory / INDEX_FILE).read_bytes())["split"])
    except FileNotFoundError, ValueError, KeyError, TypeError:
        return {}
