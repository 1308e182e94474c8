"""Object annotations in photos: a CSV table with one row per object, or a directory with one photo each."""

import dataclasses
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from viewsel.errors import UserError
from viewsel.orientation.photos import crop_photo, list_photos, open_photo
from viewsel.orientation.settings import AngleUnit, CropSettings
from viewsel.tables import read_table

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_BOX_LAYOUTS = (("x0", "y0", "x1", "y1"), ("xmin", "ymin", "xmax", "ymax"))
# A table that has one of these columns but no complete box is rejected; otherwise its boxes would be ignored
# silently.
_BOX_LIKE_COLUMNS = (*_BOX_LAYOUTS[0], *_BOX_LAYOUTS[1], "x", "x2", "x_min", "left", "box", "bbox", "bbox_x")
_MAX_RADIANS = 6.3  # 2 pi, rounded up
_MIN_ROWS_FOR_UNIT_CHECK = 3
_BOOLEAN_VALUES = dict.fromkeys(("1", "1.0", "true", "yes"), True)
_BOOLEAN_VALUES |= dict.fromkeys(("0", "0.0", "false", "no", ""), False)


@dataclass(frozen=True)
class ObjectAnnotation:
    name: str  # the photo's name as the user wrote it
    file: Path
    box: tuple[float, ...] | None = None
    azimuth_deg: float = math.nan
    elevation_deg: float = math.nan
    easy: bool = False


class PhotoDataset:
    """N annotated objects in photos. The photos are opened on demand."""

    def __init__(self, annotations: Sequence[ObjectAnnotation], crop_settings: CropSettings) -> None:
        self.annotations, self._crop_settings = annotations, crop_settings
        # (N, 2) true azimuth and elevation; NaN if unknown.
        self.angles_deg = np.array(
            [(annotation.azimuth_deg, annotation.elevation_deg) for annotation in annotations]
        )

    def __len__(self) -> int:
        return len(self.annotations)

    def load_pixels(self, indices: np.ndarray) -> np.ndarray:
        """Return the (B, size, size, 3) uint8 crops at `indices`."""
        crops, open_file = [], None
        for annotation in (self.annotations[index] for index in indices):
            if annotation.file != open_file:
                photo, open_file = open_photo(annotation.file), annotation.file
            try:
                crops.append(crop_photo(photo, annotation.box, self._crop_settings))
            except UserError as error:
                raise UserError(f"{annotation.name}: {error}") from None
        return np.stack(crops)

    def validate_crops(self) -> None:
        """Load every crop, so that an invalid photo or box raises an error before training starts."""
        for start in range(0, len(self), 64):
            self.load_pixels(np.arange(start, min(start + 64, len(self))))


def find_annotations(path: Path, setting: str) -> list[ObjectAnnotation]:
    """Return the objects to predict: the rows of the table at `path`, or one object per photo."""
    if path.suffix.lower() in _TABLE_SUFFIXES and not path.is_dir():
        return read_annotations(path, setting, labelled=False)
    return [ObjectAnnotation(name, file) for name, file in list_photos(path, setting).items()]


def read_annotations(
    table: Path, setting: str, labelled: bool = True, angle_unit: AngleUnit | None = None
) -> list[ObjectAnnotation]:
    """Read a CSV table. Photo paths are relative to `table`, and an empty box means the whole photo."""
    if not table.is_file():
        raise UserError(f"{setting}={table} is not a file; give a CSV table with a row for each object")
    names = [row[0] for row in read_table(table, ("image", "azimuth") if labelled else ("image",))]
    for path in table.parent.glob("#*"):
        if re.search(rf'^[ "]*{re.escape(path.name)}', table.read_text(encoding="utf-8-sig"), re.MULTILINE):
            raise UserError(f"{table}: a row that starts with {path.name} is a comment; write ./{path.name}")
    if not names:
        raise UserError(f"{table} has no rows below its header")

    def read_columns(*layouts: Sequence[str]) -> list[list[str]]:
        """Return each row's cells for the first of `layouts` in the header; empty lists if none matches."""
        return [row[1:] for row in read_table(table, *(("image", *layout) for layout in layouts), ("image",))]

    boxes = read_columns(*_BOX_LAYOUTS)
    if not boxes[0] and read_columns(*((name,) for name in _BOX_LIKE_COLUMNS))[0]:
        raise UserError(
            f"{table} needs its boxes in four columns, {', '.join(_BOX_LAYOUTS[0])}: left, top, right, bottom"
        )
    empty_cells: list[list[str]] = [[]] * len(names)
    labels = [read_columns((name,)) if labelled else empty_cells for name in ("azimuth", "elevation", "easy")]
    annotations = []
    for row_number, (name, *row) in enumerate(zip(names, boxes, *labels, strict=True), start=1):
        try:
            annotations.append(_parse_annotation(table.parent, name, *row))
        except ValueError as error:
            raise UserError(f"{table}, row {row_number} ({name}): {error}") from None
    return _convert_angles(annotations, angle_unit, table) if labelled else annotations


def _convert_angles(
    annotations: list[ObjectAnnotation], angle_unit: AngleUnit | None, table: Path
) -> list[ObjectAnnotation]:
    """Return `annotations`, whose angles are as written in `table`, with angles in degrees and wrapped."""
    angles = np.array([(annotation.azimuth_deg, annotation.elevation_deg) for annotation in annotations])
    if angle_unit == "radians":
        if (largest := np.nanmax(abs(angles))) > _MAX_RADIANS:
            raise UserError(
                f"{table} has the angle {largest:g}, which exceeds 2 pi; set orient.angle_unit=degrees"
            )
        angles = np.degrees(angles)
    elif angle_unit is None and np.nanmax(abs(angles)) <= _MAX_RADIANS and _resembles_radians(angles[:, 0]):
        raise UserError(
            f"{table}: every azimuth is within 2 pi of 0, so the angles are probably in radians; set "
            "orient.angle_unit=radians, or orient.angle_unit=degrees if they are in degrees"
        )
    return [
        dataclasses.replace(
            annotation, azimuth_deg=azimuth % 360, elevation_deg=(elevation + 180) % 360 - 180
        )
        for annotation, (azimuth, elevation) in zip(annotations, angles.tolist(), strict=True)
    ]


def _resembles_radians(azimuths: np.ndarray) -> bool:
    """Return whether the (N,) `azimuths`, all within 2 pi of 0, are unlikely as degrees.

    They are if several are not multiples of 0.5, or if all are multiples of pi / 4 and not all are 0.
    """
    eighth_turns = azimuths / (math.pi / 4)
    if azimuths.any() and np.allclose(eighth_turns, eighth_turns.round(), atol=0.007, rtol=0):
        return True
    return len(azimuths) >= _MIN_ROWS_FOR_UNIT_CHECK and int(np.count_nonzero(azimuths % 0.5)) > 1


def _parse_annotation(
    directory: Path, name: str, box: list[str], azimuth: list[str], elevation: list[str], easy: list[str]
) -> ObjectAnnotation:
    file = next(
        (path for path in (directory / name, directory / name.replace("\\", "/")) if path.is_file()), None
    )
    if not file:
        raise ValueError(f"there is no such photo in {directory}; give a path relative to the table")
    if ambiguous_cells := [cell for cell in box if re.fullmatch(r"[1-9],\d{3}", cell)]:
        raise ValueError(
            f"{ambiguous_cells[0]} is ambiguous; write it with a decimal point, or without the comma"
        )
    if (flag := "".join(easy).lower()) not in _BOOLEAN_VALUES:
        raise ValueError(f"easy is {flag!r}; expected 1 or 0")
    elevation_deg = _parse_number(elevation[0], "elevation") if any(elevation) else math.nan
    return ObjectAnnotation(
        name,
        file.resolve(),
        tuple(_parse_number(cell, "a box coordinate") for cell in box) if any(box) else None,
        _parse_number(azimuth[0], "azimuth") if azimuth else math.nan,
        elevation_deg,
        _BOOLEAN_VALUES[flag],
    )


def _parse_number(cell: str, field_name: str) -> float:
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").removesuffix("°"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{field_name} is {cell!r}, which is not a number")
    return value
