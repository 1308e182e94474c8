"""Matching the image names that annotation tools record to the files of a frame directory.

Tools record their own directories, and some rename uploaded files. A name therefore matches the file that
shares the longest ending with it, if neither another name nor another file has that ending.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from urllib.parse import unquote

from viewsel.frames.layout import IMAGE_SUFFIXES, is_layer_name

type _Parts = tuple[str, ...]

# Label Studio prefixes a hash, and Roboflow appends one to the name and its suffix.
_HASH_SUFFIX = r"(?:_(?:jpe?g|png|bmp|webp|tiff?))?\.rf\.[0-9a-z]+$"
_ANY_HASH_PATTERN = re.compile(r"^[0-9a-f]{8}(?:-|__)(?=.)|" + _HASH_SUFFIX)
_CERTAIN_HASH_PATTERN = re.compile(r"^(?!\d{8})[0-9a-f]{8}(?:-|__)(?=.)|" + _HASH_SUFFIX)
# What each pass removes from the names and from the files. Eight digits may be a date, which must not be
# removed from both.
_PASSES = (
    (None, None),
    (_ANY_HASH_PATTERN, _CERTAIN_HASH_PATTERN),
    (_CERTAIN_HASH_PATTERN, _ANY_HASH_PATTERN),
)
_FORMAT_DIRECTORIES = ("", ".", "..", "annotations", "segmentationclass")


def match_names(names: Sequence[str], file_names: Sequence[str]) -> list[int | None]:
    """Return the index in `file_names` of each of `names`, or None. Both are paths with a suffix.

    Equal names get the same file.
    """
    name_parts, file_parts = list(map(_split_name, names)), list(map(_split_name, file_names))
    distinct_names, directories = set(name_parts), {parts[-2] for parts in file_parts} - {""}
    matches: dict[_Parts, int] = {}
    for name_pattern, file_pattern in _PASSES:
        for length in range(max(map(len, file_parts), default=0), 0, -1):
            if len(matches) == len(distinct_names):
                break
            keys = {parts: _get_ending(parts, length, name_pattern) for parts in distinct_names}
            name_counts, files_by_key, matched = (
                Counter(keys.values()),
                defaultdict(list),
                set(matches.values()),
            )
            for index, parts in enumerate(file_parts):
                files_by_key[_get_ending(parts, length, file_pattern)].append(index)
            for parts, key in keys.items():
                indices = files_by_key.get(key, ())
                # A name in one of the files' own directories never matches a file of another.
                is_specific = length > 1 or parts[-2] not in directories
                if is_specific and name_counts[key] == len(indices) == 1 and indices[0] not in matched:
                    matches.setdefault(parts, indices[0])
    return [matches.get(parts) for parts in name_parts]


def to_frame_name(name: str) -> str:
    """Return the path `name` without its suffix, and without the directories that only name a layer."""
    *directories, file_name = name.split("/")
    stem, _, suffix = file_name.rpartition(".")
    directories = [
        part for part in directories if part.lower() not in _FORMAT_DIRECTORIES and not is_layer_name(part)
    ]
    has_suffix = stem and f".{suffix.lower()}" in (*IMAGE_SUFFIXES, ".json", ".txt")
    return "/".join([*directories, stem if has_suffix else file_name])


def _split_name(name: str) -> _Parts:
    """Return the parts of `name`. The first is empty, so that a whole path is the longest ending."""
    return ("", *to_frame_name(unicodedata.normalize("NFC", unquote(name).replace("?d=", "/"))).split("/"))


def _get_ending(parts: _Parts, length: int, hash_pattern: re.Pattern[str] | None) -> _Parts:
    """Return the last `length` parts. With `hash_pattern`, case and punctuation are normalised too."""
    if not hash_pattern:
        return parts[-length:]
    *directories, stem = (part.casefold() for part in parts[-length:])
    return (*directories, re.sub(r"[\W_]+", "_", hash_pattern.sub("", stem)).strip("_"))
