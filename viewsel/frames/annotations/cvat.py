"""CVAT's "Segmentation mask" export: `labelmap.txt`, and one mask per image in `SegmentationClass/`."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from viewsel.classes import is_background
from viewsel.errors import UserError
from viewsel.frames.annotations.model import AnnotationSet, Category
from viewsel.frames.legend import find_runs, pack_colours
from viewsel.frames.text_files import read_lines, report_parse_errors
from viewsel.hashing import compute_digest
from viewsel.image_decoding import decode_image

LABELMAP_FILE, MASK_DIRECTORY = "labelmap.txt", "SegmentationClass"
_LINE_PATTERN = re.compile(r"(.+?):\s*(?:(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*(?::.*)?|:[^:]*:[^:]*)")
_VOID_INDEX, _VOID_COLOUR = 255, 0xE0E0C0  # of object borders in PASCAL VOC


@dataclass(frozen=True)
class MaskAnnotation:
    path: Path
    image_name: str
    colours: tuple[int | None, ...]  # 0xRRGGBB of each line of the label map
    background_id: int | None  # the line that CVAT uses for unannotated pixels

    @property
    def categories(self) -> tuple[Category, ...]:
        return (*range(len(self.colours)), None)

    def read_shape(self) -> tuple[int, int]:
        return self._read_runs()[2]

    def draw(self, default_shape: tuple[int, int]) -> np.ndarray:
        indices, lengths, shape = self._read_runs()
        return np.repeat(indices, lengths).reshape(shape)

    def list_used_categories(self) -> list[Category]:
        return [
            index - 1 for index in np.unique(self._read_runs()[0]).tolist() if 0 < index <= len(self.colours)
        ]

    def compute_digest(self) -> str:
        return compute_digest(self.path.read_bytes(), self.colours, self.background_id)

    def _read_runs(self) -> tuple[np.ndarray, np.ndarray, tuple[int, int]]:
        """Return the index, as `draw` defines it, and the length of each run, and the mask's shape."""
        with report_parse_errors(self.path, "a readable mask"):
            image = decode_image(self.path.read_bytes())
        void_index = len(self.colours) + 1
        by_id = {_VOID_INDEX: void_index} | {
            line: 0 if line == self.background_id else line + 1 for line in range(len(self.colours))
        }
        by_colour = {0: 0, _VOID_COLOUR: void_index} | {
            colour: by_id[line] for line, colour in enumerate(self.colours) if colour is not None
        }
        is_colour = image.samples.ndim == 3
        values, lengths = find_runs(pack_colours(image.to_colour()) if is_colour else image.samples)
        distinct_values, positions = np.unique(values, return_inverse=True)
        if image.palette is not None:  # an optimiser may have renumbered it, so its colours take precedence
            colours = pack_colours(image.palette)[distinct_values]
            if is_colour := by_colour.keys() >= set(colours.tolist()) and len(set(colours)) == len(colours):
                distinct_values = colours
        legend = by_colour if is_colour else by_id
        if unknown := [value for value in distinct_values.tolist() if value not in legend]:
            raise UserError(
                f"{self.path} has the {f'colour #{unknown[0]:06x}' if is_colour else f'index {unknown[0]}'}, "
                f"which is not in {LABELMAP_FILE}; add it, and save masks without anti-aliasing"
            )
        indices = np.array([legend[value] for value in distinct_values.tolist()], np.uint16)[positions]
        return indices, lengths, (image.samples.shape[0], image.samples.shape[1])


def read_cvat_masks(labelmap: Path, files: Sequence[Path]) -> AnnotationSet:
    """Read the mask `files`, which are below the `MASK_DIRECTORY` next to `labelmap`."""
    names, colours = _read_labelmap(labelmap)
    background_id = next((line for line, name in enumerate(names) if is_background(name)), None)
    masks = [
        MaskAnnotation(file, file.relative_to(labelmap.parent).as_posix(), colours, background_id)
        for file in files
    ]
    result = AnnotationSet("CVAT mask", labelmap, dict(enumerate(names)))
    with ThreadPoolExecutor(4) as executor:  # CVAT writes a mask also for an image that nobody has labelled
        for mask, used in zip(masks, executor.map(MaskAnnotation.list_used_categories, masks), strict=True):
            result.add_annotation(mask, used)
    return result


def _read_labelmap(file: Path) -> tuple[list[str], tuple[int | None, ...]]:
    names: list[str] = []
    colours: list[int | None] = []
    for number, line in enumerate(read_lines(file), 1):
        if not line or line.startswith("#"):
            continue
        with report_parse_errors(f"line {number} of {file}", "of the form `NAME:R,G,B::`"):
            if not (match := _LINE_PATTERN.fullmatch(line)):
                raise ValueError(line)
            colour = int.from_bytes(bytes(map(int, match.groups()[1:]))) if match[2] else None
        if colour is not None and colour in colours:
            raise UserError(
                f"{file} gives {names[colours.index(colour)]!r} and {match[1]!r} the same colour, so "
                "the masks do not tell them apart; change one in CVAT, and export again"
            )
        names.append(match[1].strip())
        colours.append(colour)
    return names, tuple(colours)
