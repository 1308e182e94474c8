"""Combining the evidence of names and of appearance into the rows of a `scenes.labels` table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from viewsel.classes import NYU40, get_class_labels
from viewsel.console import format_names
from viewsel.inspection.appearance_matching import AppearanceMatch
from viewsel.inspection.name_matching import match_names
from viewsel.inspection.scene_objects import CATCH_ALL_CLASSES, ObjectKind, list_custom_classes
from viewsel.scenes.label_table import UNDECIDED, TableRow
from viewsel.scenes.phrases import Tokens, tokenize_name

_MIN_CONFIDENCE = 0.65  # of a match by appearance that decides alone, or that overrules a name
_HIGH_CONFIDENCE = 0.8


@dataclass(frozen=True)
class ProposedTable:
    path: Path
    setting_keys: tuple[str, ...]  # such as `scenes.labels`; a mix has one for each source
    rows: Sequence[TableRow]

    def group_names(self) -> dict[str, list[str]]:
        """Return the names of the rows by their class."""
        names: dict[str, list[str]] = {}
        for row in self.rows:
            names.setdefault(row.class_name or "unlabelled", []).append(row.name)
        return names


@dataclass(frozen=True)
class ClassProposals:
    tables: Sequence[ProposedTable]
    basis: str  # a sentence that says what the proposals were made from
    missing_classes: Sequence[str]  # custom classes that no object has, even with `tables`

    @property
    def settings(self) -> dict[str, Path]:
        """The settings that apply `tables`, by key."""
        return {key: table.path for table in self.tables for key in table.setting_keys}


def propose_rows(
    kinds: Sequence[ObjectKind],
    classes: Sequence[str],
    background: str,
    appearances: Mapping[ObjectKind, AppearanceMatch],
) -> list[TableRow]:
    """Return a row for each undecided kind, in the order of `classes`. The class of some is `UNDECIDED`."""
    kinds = [kind for kind in kinds if kind.class_name is None and _can_have_row(kind)]
    catch_alls = [
        ObjectKind(name, name, None)
        for name in CATCH_ALL_CLASSES
        if any(kind.nyu40_class == name for kind in kinds)
    ]
    kinds = list(dict.fromkeys(kinds + catch_alls))
    named_classes = match_names(kinds, list_custom_classes(classes, background))
    class_by_label = ["", *classes]
    class_by_label[get_class_labels([background], classes)[0]] = ""
    rows = {
        kind: _decide_row(kind.name, named_classes.get(kind, ""), appearances.get(kind), class_by_label)
        for kind in kinds
    }
    for catch_all in catch_alls:  # its row would also apply to the undecided kinds in its class
        if any(
            row.class_name == UNDECIDED and kind.nyu40_class == catch_all.name for kind, row in rows.items()
        ):
            rows[catch_all] = TableRow(catch_all.name, UNDECIDED, "", "all such objects without a row")
    ranks = {name: rank for rank, name in enumerate([*classes, UNDECIDED])}
    return sorted(_merge_equal_names(rows.values()), key=lambda row: (ranks[row.class_name], row.name))


def format_proposals(proposals: ClassProposals, overrides: str) -> list[str]:
    """`overrides` are `proposals.settings` as they are typed in a shell."""
    lines = [proposals.basis]
    for table in proposals.tables:
        for class_name, names in table.group_names().items():
            lines.append(f"  {'undecided' if class_name == UNDECIDED else class_name}: {format_names(names)}")
        lines.append(
            f"Check the rows of {table.path}; a class of {UNDECIDED} has no effect until you replace it."
        )
    if proposals.missing_classes:
        lines.append(
            f"No object was found for {format_names(proposals.missing_classes)}; "
            "add rows, or meshes with scenes.props."
        )
    return [*lines, f"Add this to `viewsel run`, `learn` or `suggest`: {overrides}"]


def _can_have_row(kind: ObjectKind) -> bool:
    """A row for an object without a class that is named `Box` would also apply to the NYU40 class `box`."""
    key = tokenize_name(kind.name)
    return bool(key) and (kind.name == kind.nyu40_class or key not in map(tokenize_name, NYU40))


def _decide_row(
    name: str, named_class: str, match: AppearanceMatch | None, class_by_label: Sequence[str]
) -> TableRow:
    """`class_by_label` is empty for unlabelled pixels and the background, which need no row."""
    evidence = [f"the name {named_class} includes it"] * bool(named_class)
    seen_class, confidence = (class_by_label[match.label], match.confidence) if match else (None, 0)
    if match:
        evidence.append(
            f"looks like {seen_class or 'no class'} in {match.rendered_fraction:.0%} of its rendered patches "
            f"and {match.real_fraction:.0%} of similar real patches"
        )
    if named_class and named_class == seen_class:
        class_name, is_certain = named_class, True
    elif confidence >= _MIN_CONFIDENCE:
        class_name, is_certain = "" if named_class else seen_class or "", confidence >= _HIGH_CONFIDENCE
    else:
        class_name, is_certain = named_class, False
    level = ("high" if is_certain else "medium") if class_name else ""
    return TableRow(name, class_name or UNDECIDED, level, "; ".join(evidence))


def _merge_equal_names(rows: Collection[TableRow]) -> list[TableRow]:
    """Return one row for the names that match the same objects. It is undecided if their classes differ."""
    merged: dict[Tokens, TableRow] = {}
    for row in rows:
        if merged.setdefault(key := tokenize_name(row.name), row).class_name != row.class_name:
            merged[key] = TableRow(row.name, UNDECIDED, "", "objects of several classes have this name")
    return list(merged.values())
