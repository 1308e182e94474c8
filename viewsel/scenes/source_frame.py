"""The axes, unit and file of a scene in its source collection, which exports need."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np


@dataclass(frozen=True, eq=False)
class SourceFrame:
    """viewsel's readers derive this from their settings, so that cameras export without the scene files."""

    to_z_up: np.ndarray = field(default_factory=lambda: np.eye(4))  # (4, 4) rotation from the source axes
    unit_m: float = 1.0  # of the file's coordinates
    kind: Literal["suncg", "front3d", "mesh", ""] = ""  # empty if there is no file that renderers read
    file: Path | None = None  # need not exist on this machine
    models_directory: Path | None = None  # of the furniture that `file` refers to, if a setting names it


def get_scene_file(path: Path, name: str) -> Path:
    """Return the file `name`, where `path` is that file or its collection's directory, and may be absent."""
    return path if path.name == name and not path.is_dir() else path / name
