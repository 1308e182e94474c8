"""Detection of the material names that exporters append to object names, as in `Sofa_WallPaint_0`."""

import dataclasses
import re

from viewsel.scenes.files.parts import MeshPart
from viewsel.scenes.labels import ClassMapper
from viewsel.scenes.phrases import get_vocabulary, tokenize_without_numbers
from viewsel.scenes.revision import has_revision_2_rules

_MIN_SUFFIXED_FRACTION = 0.8  # an exporter appends a material to nearly every name


def resolve_class_names(parts: list[MeshPart], labels: ClassMapper) -> list[MeshPart]:
    """Return `parts` with `stems` set to the names that decide their classes.

    A name that ends in a material of the file need not have a suffix: `table_lamp` may have the material
    `lamp`. So it keeps that ending unless the name, or the whole file, shows an exporter's pattern.
    """
    suffixed_parts = {part for part in parts if part.stems not in ((), part.names)}
    if not (suffixed_parts and has_revision_2_rules()):
        return [dataclasses.replace(part, stems=part.names) for part in parts]
    # If only endings name the floor, as in `Kitchen_Floor`, the endings are the labels of the file.
    stems_name_floor = any(labels.get_nyu40_class(*part.stems) == "floor" for part in parts)
    is_convention = stems_name_floor and len(suffixed_parts) >= _MIN_SUFFIXED_FRACTION * len(parts)

    def has_suffix(part: MeshPart) -> bool:
        if part not in suffixed_parts or labels.find_whole_name_row(*part.names):
            return False
        if not labels.get_class(*part.stems):
            return is_convention or (stems_name_floor and _is_exported(part.names[0], part.stems[0]))
        return is_convention or not _may_be_compound(part.names[0], part.stems[0])

    return [part if has_suffix(part) else dataclasses.replace(part, stems=part.names) for part in parts]


def _is_exported(name: str, stem: str) -> bool:
    """Return whether `name` has Sketchfab's pattern, `Sofa_Fabric_0`, or Blender's, `Sofa.001_Fabric`."""
    return name.endswith("_0") or bool(re.search(r"\.\d{3}$", stem))


def _may_be_compound(name: str, stem: str) -> bool:
    """Return whether the ending of `name` may say what the object is, and `stem` only where it is."""
    vocabulary = get_vocabulary()
    phrases, head = vocabulary.tables["common"], vocabulary.find_head_phrase(stem)
    if tokenize_without_numbers(name[len(stem) :]) not in phrases:
        return False
    is_location = head in vocabulary.ranks or not vocabulary.supports.isdisjoint(head)
    return is_location or tokenize_without_numbers(name) in phrases or not _is_exported(name, stem)
