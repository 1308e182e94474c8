"""Reading NYU Depth V2's `nyu_depth_v2_labeled.mat`, an HDF5 file whose array axes are reversed."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from viewsel.camera import Intrinsics
from viewsel.classes import NYU40
from viewsel.errors import UserError
from viewsel.frames.reader import DEFAULT_KEY_LAYERS
from viewsel.frames.spec import DatasetSpec, DepthSpec
from viewsel.hashing import compute_digest

FRAMES_FILE = "nyu_depth_v2_labeled.mat"
# The NYU toolbox's colour camera, with 1 subtracted from cx and cy because its pixel indices are 1-based.
_CAMERA = Intrinsics(640, 480, 518.8579, 519.4696, 324.5824, 252.7362)
_CREDIT = "NYU Depth V2 (Silberman, Hoiem, Kohli and Fergus 2012), with the 40 classes of Gupta et al. 2013."


@dataclass(frozen=True)
class MatFrame:
    path: Path
    ctime_ns: int
    number: int  # 1-based
    depth_array_name: str | None  # None: no depth

    @property
    def name(self) -> str:
        return f"{self.number:04d}"

    @property
    def has_label(self) -> bool:
        return True

    def get_location(self, layer: str) -> str:
        return f"frame {self.number} of {self.path}"

    def read_pixels(self, layer: str, spec: DatasetSpec) -> np.ndarray | None:
        array_name = {"label": "labels", "depth": self.depth_array_name, "rgb": "images"}[layer]
        file = _open_hdf5(self.path, self.ctime_ns)
        try:
            return (
                np.ascontiguousarray(file[array_name][self.number - 1].T)
                if array_name and array_name in file
                else None
            )
        except OSError as error:
            raise UserError(
                f"{self.get_location(layer)} cannot be read ({error}); download the file again"
            ) from error

    def compute_cache_key(self, layers: Sequence[str] = DEFAULT_KEY_LAYERS) -> str:
        """Return one key for any `layers`: they are all in one file, which `ctime_ns` identifies."""
        return compute_digest(str(self.path), self.ctime_ns, self.number, self.depth_array_name)


def open_mat(
    path: Path, splits: Path, mapping: Path, split: str, depth_array_name: str | None
) -> tuple[DatasetSpec, list[MatFrame]]:
    """Return the spec and the frames of `split`, which is `train`, `test` or `all`."""
    if not path.is_file():
        raise UserError(f"{path} does not exist; set examples.path to {FRAMES_FILE} or its directory")
    ctime_ns = path.stat().st_ctime_ns
    file = _open_hdf5(path, ctime_ns)
    if not all(
        name in file and file[name].ndim == 3 and file[name].shape == file["labels"].shape
        for name in ("labels", depth_array_name)
        if name
    ):
        raise UserError(
            f"{path} does not contain the arrays labels and {depth_array_name}; "
            f"set examples.path to {FRAMES_FILE}"
        )
    frame_count, width, height = file["labels"].shape
    frame_numbers = (
        range(1, frame_count + 1)
        if split == "all"
        else _read_int_array(splits, f"{split}Ndxs", "examples.splits")
    )
    if not frame_numbers or not 1 <= min(frame_numbers) <= max(frame_numbers) <= frame_count:
        raise UserError(
            f"{splits} does not match the {frame_count:,} frames of {path}; "
            "check it, or set examples.split=all"
        )
    labels = _read_int_array(mapping, "mapClass", "examples.mapping")
    if not set(labels) <= set(range(len(NYU40) + 1)):
        raise UserError(f"{mapping} does not map to 40 classes; set examples.mapping to classMapping40.mat")
    spec = DatasetSpec(
        _CAMERA.scale_to_size(width, height),
        NYU40,
        DepthSpec("z", 1) if depth_array_name else None,
        ids=dict(enumerate(labels, 1)),
        credit=_CREDIT,
    )
    return spec, [MatFrame(path, ctime_ns, number, depth_array_name) for number in frame_numbers]


@functools.lru_cache(maxsize=1)
def _open_hdf5(path: Path, _ctime_ns: int) -> Any:
    import h5py

    try:
        return h5py.File(path, "r", locking=False)
    except OSError as error:
        raise UserError(
            f"{path} is not a complete HDF5 file ({error}); set examples.path to {FRAMES_FILE}"
        ) from error


def _read_int_array(path: Path, name: str, setting: str) -> list[int]:
    import scipy.io

    try:
        return scipy.io.loadmat(path, variable_names=[name])[name].ravel().astype(int).tolist()
    except (OSError, ValueError, KeyError, NotImplementedError, scipy.io.matlab.MatReadError) as error:
        raise UserError(f"{path} is missing, or has no array {name}; set {setting}=FILE") from error
