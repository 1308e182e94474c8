"""Deciding from the names of the user's classes which of them includes each kind of object."""

import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from viewsel.classes import NYU40
from viewsel.inspection.scene_objects import ObjectKind
from viewsel.scenes.phrases import get_vocabulary, tokenize_name

_EVERYTHING = "everything"
_SEPARATORS = ("and", "or")


@dataclass(frozen=True)
class _Group:
    """The names of objects and NYU40 classes that a term includes and excludes, as given by `_to_key`."""

    includes: frozenset[str]
    excludes: frozenset[str] = frozenset()

    def contains_kind(self, kind: ObjectKind) -> bool:
        keys = _to_key(kind.name), *([_to_key(kind.nyu40_class), _EVERYTHING] * bool(kind.nyu40_class))
        deciding_key = next((key for key in keys if key in self.includes or key in self.excludes), None)
        return deciding_key in self.includes


def match_names(kinds: Collection[ObjectKind], classes: Sequence[str]) -> dict[ObjectKind, str]:
    """Return the narrowest of the custom `classes` that includes each of `kinds`, if there is just one."""
    groups = {name: _find_groups(name) for name in classes}
    # A class of unknown meaning could be any object, so `everything` would be wrong for some.
    is_all_known = all(groups[name] or get_vocabulary().find_head_phrase(name) for name in classes)
    all_kinds = {*kinds, *(ObjectKind(name, name, None) for name in NYU40)}
    members = {
        name: {
            kind
            for group in class_groups
            if is_all_known or _EVERYTHING not in group.includes
            for kind in filter(group.contains_kind, all_kinds)
        }
        for name, class_groups in groups.items()
    }
    matches = {}
    for kind in kinds:
        names = sorted(
            (name for name in classes if kind in members[name]), key=lambda name: len(members[name])
        )
        if names and all(len(members[names[0]]) < len(members[name]) for name in names[1:]):
            matches[kind] = names[0]
    return matches


def _find_groups(class_name: str) -> list[_Group]:
    """Return the group of each part of a name such as `chairs and tables`; none unless all are known."""
    words = tokenize_name(class_name.replace("/", " or ").replace("&", " and ").replace("+", " and "))
    parts: list[tuple[str, ...]] = [()]
    for word in words:
        parts[-1:] = [parts[-1], ()] if word in _SEPARATORS else [(*parts[-1], word)]
    if len(parts) == 1:
        return [group] if (group := _find_group(words)) else []
    common_classes = get_vocabulary().tables["common"]
    groups = [
        _find_group(part) or _Group(frozenset(["".join(part)]))
        for part in parts
        if part in common_classes or _find_group(part)
    ]
    return groups if len(groups) == len(parts) else []


def _find_group(words: tuple[str, ...]) -> _Group | None:
    groups, suffixes = _load_terms()
    while words and "".join(words) not in groups and words[-1] in suffixes:
        words = words[:-1]
    return groups.get("".join(words))


def _to_key(name: str) -> str:
    return "".join(tokenize_name(name))


@functools.cache
def _load_terms() -> tuple[dict[str, _Group], frozenset[str]]:
    """Return the group of each term of `broader_terms.yaml`, and the suffixes."""
    data = yaml.safe_load(Path(__file__).with_name("broader_terms.yaml").read_bytes())
    groups = {key: _Group(frozenset([key])) for key in map(_to_key, NYU40)}  # for `wall surface`
    includes_by_first_term: dict[str, frozenset[str]] = {}
    for entry in data["groups"]:
        includes, excludes = (
            frozenset(
                member
                for key in map(_to_key, entry.get(field, ()))
                for member in includes_by_first_term.get(key, [key])
            )
            for field in ("includes", "excludes")
        )
        includes_by_first_term[_to_key(entry["terms"][0])] = includes
        groups |= dict.fromkeys(map(_to_key, entry["terms"]), _Group(includes, excludes))
    return groups, frozenset(map(_to_key, data["suffixes"]))
