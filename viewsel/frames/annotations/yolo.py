"""YOLO segmentation text: one file per image, with one polygon per line."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import yaml

from viewsel.frames.annotations.model import AnnotationSet
from viewsel.frames.annotations.shapes import Shape, ShapeAnnotation, pack_points, pack_rectangle
from viewsel.frames.text_files import read_lines, report_parse_errors

NAMES_FILES = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names")  # in order of precedence


def read_yolo(files: Sequence[Path], directory: Path, names_file: Path | None) -> AnnotationSet:
    """Read the label `files` below `directory`. Without a `names_file`, the categories have no names."""
    result = AnnotationSet("YOLO", names_file or directory, read_names(names_file) if names_file else {})
    for file in files:
        shapes = []
        for number, line in enumerate(read_lines(file), 1):
            if line and not line.startswith("#"):
                with report_parse_errors(f"line {number} of {file}", "a YOLO polygon"):
                    shapes.append(_parse_line(line, result.categories))
        name = file.relative_to(directory) if file.is_relative_to(directory) else file
        annotation = ShapeAnnotation(file, name.as_posix(), None, tuple(shapes))
        result.add_annotation(annotation, annotation.categories)
    return result


def read_names(file: Path) -> dict[int, str]:
    """Return the class names by id. A YAML file without `names` has none."""
    if file.suffix.lower() not in (".yaml", ".yml"):
        return {index: name for index, name in enumerate(read_lines(file)) if name}
    with report_parse_errors(file, "the data.yaml of a YOLO segmentation dataset"):
        document = yaml.load(file.read_bytes(), yaml.BaseLoader) or {}  # `no` and `1` are names
        if "kpt_shape" in document:
            raise ValueError("it has kpt_shape, so its labels are keypoints")
        if isinstance(names := document.get("names", []), str):
            raise ValueError("names must be a list, or a mapping from ids to names")
        pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
        return {int(index): name.strip() for index, name in pairs}


def _parse_line(line: str, categories: Mapping[int, str]) -> Shape:
    first, *numbers = map(float, line.split())
    if not first.is_integer() or first < 0 or (categories and first not in categories):
        raise ValueError(f"its class {first:g} is not among the class names, which count from 0")
    if len(numbers) < 4 or len(numbers) % 2:
        raise ValueError(
            f"it has {len(numbers)} coordinates; expected pairs of x and y, without a confidence"
        )
    if not (abs(np.array(numbers) - 0.5) <= 1).all():
        raise ValueError("expected coordinates from 0 to 1, as fractions of the image")
    if len(numbers) > 4:
        return Shape(int(first), "polygons", (pack_points(numbers),))
    x, y, width, height = numbers
    return Shape(
        None, "polygons", (pack_rectangle(x - width / 2, y - height / 2, x + width / 2, y + height / 2),)
    )
