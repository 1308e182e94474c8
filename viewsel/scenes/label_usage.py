"""The `scenes.labels` table of each source, and its rows that apply to no object, such as misspelled ones."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from viewsel.console import format_names
from viewsel.scenes.label_table import read_label_table
from viewsel.scenes.mixed import MixedSource, Scenes, get_source
from viewsel.scenes.storey import Scene


@dataclass(frozen=True)
class LabelUsage:
    """The rows of a table that assign a class in one scene."""

    table: Path | None = None
    row_names: frozenset[str] = frozenset()


def get_label_tables(scenes: Scenes) -> dict[str, Path | None]:
    """Return the table, or None, of each source that accepts one, by the key of that setting."""
    sources = scenes.items() if isinstance(scenes, MixedSource) else [("", scenes)]
    return {
        _format_table_key(name): table
        for name, source in sources
        if isinstance(table := getattr(source, "labels", False), Path | None)
    }


def get_table_key(scenes: Scenes, scene_id: str) -> str:
    """Return the key of the setting that gives the table of the scene `scene_id`."""
    return _format_table_key(scene_id.partition("/")[0] if isinstance(scenes, MixedSource) else "")


def _format_table_key(source_name: str) -> str:
    return f"scenes.{source_name}.labels" if source_name else "scenes.labels"


def get_label_usage(scenes: Scenes, scene: Scene) -> LabelUsage:
    table = getattr(get_source(scenes, scene.id), "labels", None)
    instances = (instance for storey in scene.storeys for instance in storey.instances)
    origins = [instance.class_origin for instance in instances if instance.class_origin]
    if not (origins and isinstance(table, Path)):  # a custom reader may have another kind of `labels`
        return LabelUsage()
    row_names = (name for origin in origins for name in (origin.row, origin.fallback_row))
    return LabelUsage(table, frozenset(filter(None, row_names)))


def find_unused_rows(usages: Iterable[LabelUsage]) -> list[str]:
    """Return the `name` of each row that is in none of the `usages` of its table.

    The rows that `inspect` proposed are exempt: they have no misspellings, and come from another sample.
    """
    used_rows: dict[Path, set[str]] = defaultdict(set)
    for usage in usages:
        if usage.table:
            used_rows[usage.table] |= usage.row_names
    return [
        row.name
        for table, used_names in used_rows.items()
        for row in read_label_table(table).values()
        if row.name not in used_names and not row.evidence
    ]


def format_unused_rows(row_names: Sequence[str]) -> str:
    return f"Warning: rows of scenes.labels that apply to no object: {format_names(row_names)}"
