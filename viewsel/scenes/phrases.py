"""Parsing of object names: their words, their listed phrases, and the head phrase that decides the class."""

import functools
import re
import unicodedata
from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from viewsel.classes import NYU40, is_unlabelled, normalise_class_name
from viewsel.scenes.revision import has_revision_2_rules

type Tokens = tuple[str, ...]

_WORD = re.compile(r"\d+|[^\W\d_]+")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_COMPOUND_BOUNDARY = re.compile(r"[^\w\s-]|[_\d]|\s-\s")  # a space, a hyphen or camel case forms a compound
_PLURAL = re.compile(r"(?:(?<=ss|ch|sh)|(?<=x))es$|(?<=\w[^s])s$")
_CONNECTIVES = {"with", "and", "on", "for", "in", "of", "under", "above", "behind", "near", "by"}
_LIGHT_COLOUR = re.compile(
    r"light[\W_]*(gr[ae]y|blue|green|brown|beige|pink|red|yellow|oak|wood)", re.IGNORECASE
)
_NYU40_BY_NORMALISED_NAME = {normalise_class_name(name): name for name in NYU40}
_MAX_NAME_LENGTH = 300  # further characters are ignored
_MAX_PHRASE_WORDS = 4


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The content of `names.yaml` and `head_words.yaml`, which describe each field."""

    tables: Mapping[str, Mapping[Tokens, str]]  # classes by source and phrase
    ranks: Mapping[Tokens, int]  # a higher rank means a lower priority; an unlisted phrase has rank 0
    supports: frozenset[str] = frozenset()
    qualifiers: frozenset[str] = frozenset()
    materials: frozenset[str] = frozenset()
    material_markers: frozenset[str] = frozenset()
    primitives: frozenset[str] = frozenset()

    def list_words(self, name: str) -> Tokens:
        """Return the words of `name` that can decide its class: `lamp 2 on desk` gives only `lamp`."""
        words = tokenize_without_numbers(_LIGHT_COLOUR.sub(" ", name))
        for index, word in enumerate(words[1:], 1):
            if word in _CONNECTIVES or word in self.material_markers:
                return words[: index + (word in self.material_markers)]
        return words

    def find_phrases(self, name: str, *tables: Container[Tokens]) -> list[Tokens]:
        """Return the longest phrases of `name` that are in `tables` or are common, from last to first."""
        tables = (*tables, self.tables["common"])
        words = tokenize_without_numbers(_LIGHT_COLOUR.sub(" ", name))
        if any(words in table for table in tables):
            return [words]
        end, phrases = len(self.list_words(name)), list[Tokens]()
        while end > 0:
            ngrams = (words[start:end] for start in range(max(0, end - _MAX_PHRASE_WORDS), end))
            phrase = next((ngram for ngram in ngrams if any(ngram in table for table in tables)), ())
            phrases += [phrase] * bool(phrase)
            end -= len(phrase) or 1
        return phrases

    def find_head_phrase(self, name: str, *tables: Container[Tokens]) -> Tokens:
        """Return the phrase that says what the object `name` is, or () if no listed phrase does.

        That is the last phrase, but a location or material word only if there is no other.
        """
        phrase = min(self.find_phrases(name, *tables), key=lambda key: self.ranks.get(key, 0), default=())
        if len(phrase) == 1 and phrase[0] in self.materials:
            words = self.list_words(name)
            return () if words[0] in self.primitives else phrase
        return (
            () if phrase and phrase[-1] in self.supports and self._is_modifier(phrase[-1], name) else phrase
        )

    def has_unlisted_word_after_head(self, name: str) -> bool:
        """Return whether a noun or a product name follows the head of `name`, as in `bed_gizmo`."""
        head = self.find_head_phrase(name)
        return bool(head) and self._precedes_unlisted_word(head[-1], name)

    def _is_modifier(self, support: str, name: str) -> bool:
        """Return whether a noun follows `support` in a compound of `name`, as in `DeskGadget`."""
        compounds = _COMPOUND_BOUNDARY.split(name[:_MAX_NAME_LENGTH])
        return any(self._precedes_unlisted_word(support, compound) for compound in compounds)

    def _precedes_unlisted_word(self, head_word: str, text: str) -> bool:
        words = self.list_words(text)
        return (
            head_word in words
            and any(
                len(word) > 2
                and word != head_word
                and word not in self.qualifiers
                and re.search("[aeiouy]", word)  # not an abbreviation
                and (text.isupper() or word.upper() not in text)  # not a product name
                for word in words[words.index(head_word) :]
            )
        )


def get_vocabulary() -> Vocabulary:
    return _load_vocabulary(has_revision_2_rules())


@functools.lru_cache(maxsize=2**14)
def tokenize_name(name: str) -> Tokens:
    """Split `name` into lower-case singular words: `CoffeeTables_02` gives ("coffee", "table", "2")."""
    if re.fullmatch(r"-\d+", name):
        return (name,)
    text = _CAMEL_CASE_BOUNDARY.sub(" ", unicodedata.normalize("NFKC", name[:_MAX_NAME_LENGTH])).casefold()
    return tuple(str(int(word)) if word.isdecimal() else _to_singular(word) for word in _WORD.findall(text))


def tokenize_without_numbers(name: str) -> Tokens:
    return tuple(word for word in tokenize_name(name) if not word.isdigit())


def to_canonical_class(class_name: str) -> str:
    """Return NYU40's spelling of `class_name` if it has one, and an empty string for `unlabelled`."""
    if is_unlabelled(class_name):
        return ""
    return _NYU40_BY_NORMALISED_NAME.get(normalise_class_name(class_name), class_name)


def _to_singular(word: str) -> str:
    """Strip a plural suffix. The result need not be a real word, only equal for singular and plural."""
    return _PLURAL.sub("", re.sub(r"ies$", "y", re.sub(r"lves$", "lf", word)))


@functools.cache
def _load_vocabulary(has_head_words: bool) -> Vocabulary:
    names = _load_data_file("names.yaml")
    head_words = _load_data_file("head_words.yaml") if has_head_words else {"tables": {}, "words": {}}
    tables: dict[str, dict[Tokens, str]] = {}
    for source, section in (*names["tables"].items(), *head_words["tables"].items()):
        tables.setdefault(source, {}).update(
            (tokenize_name(name), to_canonical_class(class_name))
            for class_name, class_names in section.items()
            for name in class_names
        )
    tables["common"] |= {tokenize_name(class_name): class_name for class_name in NYU40}
    rank_rows = [*names["yielding"], head_words["words"].get("materials", [])]
    ranks = {tokenize_name(name): rank for rank, row in enumerate(rank_rows, 1) for name in row}
    word_sets = {key: frozenset(map(_to_singular, words)) for key, words in head_words["words"].items()}
    return Vocabulary(tables, ranks, **word_sets)


def _load_data_file(name: str) -> dict[str, Any]:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # the C loader is ten times as fast
    return yaml.load(Path(__file__).with_name(name).read_bytes(), loader)
