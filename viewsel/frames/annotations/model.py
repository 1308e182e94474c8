"""The annotation of one image, in a form that is common to all formats."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np

from viewsel.hashing import compute_digest
from viewsel.image_decoding import apply_orientation

type Category = int | str | None  # an id; a name, in a format without ids; None: pixels of an unknown class


def parse_class_name(value: object) -> str:
    if value is None or not (name := str(value).strip()):
        raise ValueError("a class has no name")
    return name


class Annotation(Protocol):
    """It holds the data of one image only, so a task that gets it needs nothing else."""

    @property
    def path(self) -> Path: ...

    @property
    def image_name(self) -> str:
        """The image's path as the annotation tool recorded it, with `/` as the separator."""

    @property
    def categories(self) -> tuple[Category, ...]: ...

    def read_shape(self) -> tuple[int, int] | None:
        """Return the (height, width) of the annotated image; None if coordinates are fractions of it."""

    def draw(self, default_shape: tuple[int, int]) -> np.ndarray:
        """Return (H, W) indices into `categories`, from 1. Index 0 marks unannotated pixels."""

    def compute_digest(self) -> str: ...


@dataclass
class AnnotationSet:
    format_name: str
    source: Path
    categories: Mapping[int, str] = field(default_factory=dict)  # names by id; empty if the files list none
    annotations: list[Annotation] = field(default_factory=list)
    used_categories: set[Category] = field(default_factory=set)
    empty_indices: set[int] = field(default_factory=set)  # of the `annotations` that mark no pixel
    notes: list[str] = field(default_factory=list)

    def add_annotation(self, annotation: Annotation, used_categories: Sequence[Category]) -> None:
        if not used_categories:
            self.empty_indices.add(len(self.annotations))
        self.used_categories.update(used_categories)
        self.annotations.append(annotation)


@dataclass(frozen=True)
class AnnotatedLabel:
    """The label layer of a frame that has an `annotation`."""

    annotation: Annotation
    ids: tuple[int, ...] = ()  # the stored id of unannotated pixels, and of each of its categories
    orientation: int = 1  # the image's EXIF orientation, if the annotation tool did not apply it

    def read_shape(self) -> tuple[int, int] | None:
        return self.annotation.read_shape()

    def read_ids(self, default_shape: tuple[int, int]) -> np.ndarray:
        """Return the (H, W) stored ids. `default_shape` applies to a format without an image size."""
        indices = apply_orientation(self.annotation.draw(default_shape), self.orientation)
        return np.array(self.ids, np.min_scalar_type(max(self.ids))).take(indices)

    def compute_digest(self) -> str:
        return compute_digest(self.annotation.compute_digest(), self.ids, self.orientation)
