"""Locating the files of each layer in a frame directory, and pairing them into frames.

The accepted layouts are `LAYER/[SEQUENCE/]STEM`, `SEQUENCE/LAYER/STEM` and `[SEQUENCE/]STEM_LAYER`. Names are
compared without regard to letter case.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from viewsel.errors import UserError, format_setting
from viewsel.frames.spec import SPEC_FILE, is_generated_dataset
from viewsel.storage.generated_files import LOCK_FILE, PREDICTIONS_FILE, is_generated_entry

LOSSLESS_SUFFIXES = (".png", ".tif", ".tiff", ".exr", ".npy", ".bmp", ".pgm", ".ppm", ".pnm", ".pbm", ".pfm")
IMAGE_SUFFIXES = (*LOSSLESS_SUFFIXES, ".jpg", ".jpeg", ".webp")
# The accepted directory names of each layer, in order of precedence.
_DIRECTORY_NAMES = {
    "label": ("label", "labels"),
    "depth": ("depth", "depths"),
    "rgb": ("rgb", "color", "colour", "image", "images", "jpegimages"),
}
_LABEL_WORDS = (*_DIRECTORY_NAMES["label"], "seg", "segmentation", "semantic")
# Words that name a layer, so the stems of one frame may differ in them.
_LAYER_WORDS = {
    *(name for names in _DIRECTORY_NAMES.values() for name in names),
    *_LABEL_WORDS,
    *("annotation", "class", "frame", "gt", "img", "lbl", "mask", "sem"),
}
# Words in the names that other tools give to label directories and files.
_ANNOTATION_WORDS = {
    word + plural
    for word in (
        *_LABEL_WORDS,
        "ann",
        "anno",
        "annotation",
        "groundtruth",
        "gt",
        "gtfine",
        "lbl",
        "mask",
        "truth",
    )
    for plural in ("", "s")
} | {"annot", "segmentationclass", "semseg"}
_LABEL_AFFIX_PATTERN = re.compile(
    r"^(?:{0})(?:[-_. ]+|(?=\d))|(?:[-_. ]+|(?<=\d))(?:{0})$".format("|".join(_LABEL_WORDS)), re.IGNORECASE
)
_TOKEN_PATTERN = re.compile(r"\d+|[^\W\d_]+|[^-\w. ]")
MAX_NESTING = 5  # levels of sequence directories


@dataclass(frozen=True)
class LayerFile:
    path: Path
    sequence: str  # empty, or the directories that identify the sequence, each followed by "/"

    @property
    def name(self) -> str:
        return self.sequence + self.path.stem

    @property
    def is_lossless(self) -> bool:
        return self.path.suffix.lower() in LOSSLESS_SUFFIXES


@dataclass
class Layout:
    files: dict[str, list[LayerFile]] = field(default_factory=lambda: defaultdict(list))  # by layer
    other_directories: list[Path] = field(default_factory=list)  # those that are not sequences
    loose_files: list[LayerFile] = field(default_factory=list)  # those outside the directories next to label/
    has_layer_directories: bool = False


def has_label_images(directory: Path) -> bool:
    """Return whether `directory` has a `label` layer in any accepted layout. False for a run directory."""
    return any(directory.glob("label/[!.]*.png")) or bool(scan_layout(directory, ["label"]).files["label"])


def scan_layout(directory: Path, layers: Sequence[str], include_unlabelled: bool = False) -> Layout:
    """Return the image files of `layers` in `directory`, sorted by path.

    With `include_unlabelled`, a sequence needs no label directory, and if nothing indicates a layer, all
    images are colour images.
    """
    layout = Layout()
    visited: set[Path] = set()

    def add_layers(children: Sequence[Path], sequence: str) -> None:
        layout.has_layer_directories = True
        for layer in layers:
            if child := _select_layer_directory(children, layer):
                layout.files[layer] += _list_layer(child, sequence, layer, set())

    def scan_sequence(parent: Path, sequence: str) -> bool:
        """Add the files below `parent` to `layout`, and return whether any is a label."""
        images, children = _list_directory(parent, visited)
        if "label" in layers and (label_directory := _select_layer_directory(children, "label")):
            _check_no_nested_labels(label_directory, children)
            label_count = len(layout.files["label"])
            add_layers(children, sequence)
            layout.other_directories += children
            return len(layout.files["label"]) > label_count
        layout.loose_files += (LayerFile(image, sequence) for image in images)
        unlabelled_children = []
        for child in children:
            file_count = count_frame_files()
            is_sequence = sequence.count("/") < MAX_NESTING and _is_sequence(child, directory)
            if not (is_sequence and scan_sequence(child, f"{sequence}{child.name}/")):
                unlabelled_children.append(child)
            if count_frame_files() == file_count:
                layout.other_directories.append(child)
        if include_unlabelled and any(is_layer_name(child.name) for child in unlabelled_children):
            add_layers(unlabelled_children, sequence)
        return len(unlabelled_children) < len(children) or any(
            _get_stem_layer(image.stem) == "label" and image.suffix.lower() in LOSSLESS_SUFFIXES
            for image in images
        )

    def count_frame_files() -> int:
        return sum(len(layout.files[layer]) for layer in (layers if include_unlabelled else ["label"]))

    scan_sequence(directory, "")
    if not layout.files["label"] and not (include_unlabelled and layout.has_layer_directories):
        _add_loose_files(layout, layers, include_unlabelled)
    return layout


def get_frame_names(labels: Sequence[LayerFile]) -> list[str]:
    """Return a unique name for each of `labels`: its sequence and stem, without an affix like `_label`."""
    files_by_name: dict[str, LayerFile] = {}
    for label in labels:
        if (first := files_by_name.setdefault(_normalize_unicode(label.name), label)) is not label:
            raise _create_duplicate_error(label, first)
    names = [label.sequence + _LABEL_AFFIX_PATTERN.sub("", label.path.stem, count=1) for label in labels]
    return names if len(set(names)) == len(names) else [label.name for label in labels]


def normalise_frame_name(name: str) -> str:
    """Return the key on which a frame's name and a table's entry for it agree.

    It lacks a file suffix and a `_label` affix, which users add, and leading zeros, which spreadsheets drop.
    """
    sequence, separator, stem = _normalize_unicode(name).replace("\\", "/").rpartition("/")
    if stem.lower().endswith(IMAGE_SUFFIXES):
        stem = stem.rpartition(".")[0]
    stem = _LABEL_AFFIX_PATTERN.sub("", stem)
    return sequence + separator + (stem.lstrip("0") if stem.isdecimal() else stem)


def is_layer_name(name: str) -> bool:
    """Return whether a directory named `name` is read as a layer."""
    return any(name.lower() in names for names in _DIRECTORY_NAMES.values())


def is_dataset_directory(directory: Path) -> bool:
    """Return whether `directory` holds neither predictions nor the metadata of macOS or Synology."""
    return directory.name not in ("__MACOSX", "@eaDir") and not (directory / PREDICTIONS_FILE).exists()


def is_mask_or_depth_file(file: LayerFile) -> bool:
    """Return whether a loose `file` is in a directory of masks or of depth, and so is not a photo."""
    names = (*_ANNOTATION_WORDS, "segmentationobject", *_DIRECTORY_NAMES["depth"])
    return any(part.lower() in names for part in file.sequence.split("/"))


def find_unread_labels(layout: Layout) -> Path | None:
    """Return a file that appears to be a label of a sequence in which `layout` has no labels, or None."""
    labelled_directories = {parent for file in layout.files["label"] for parent in file.path.parents}
    for directory in layout.other_directories:
        if (
            directory.parent not in labelled_directories
            and _has_annotation_word(directory.name)
            and not (directory / LOCK_FILE).exists()  # an output directory, such as seg_model/
            and (file := next((path for path in directory.rglob("[!.]*") if _is_annotation_file(path)), None))
        ):
            return file
    if layout.files["label"]:
        return None
    return next((file.path for file in layout.loose_files if _is_annotation_image(file)), None)


def pair_files(labels: Sequence[LayerFile], files: Sequence[LayerFile], layer: str) -> list[Path | None]:
    """Return, for each of `labels`, the file of the same frame among the `files` of `layer`, or None."""
    pairs: dict[int, Path] = {}
    labels_by_path: dict[Path, LayerFile] = {}
    for compute_keys in (_compute_exact_keys, _compute_token_keys, _compute_keys_without_common_suffix):
        if len(pairs) == len(labels) or not files:
            break
        files_by_key = defaultdict(list)
        for key, file in zip(compute_keys(files), files, strict=True):
            files_by_key[key].append(file)
        for index, (key, label) in enumerate(zip(compute_keys(labels), labels, strict=True)):
            if index in pairs or key not in files_by_key:
                continue
            first, *duplicates = files_by_key[key]
            for duplicate in duplicates:
                if layer != "rgb" or duplicate.name != first.name:  # colour is the same in every format
                    raise _create_duplicate_error(duplicate, first)
            if (other := labels_by_path.setdefault(first.path, label)) is not label:
                raise UserError(
                    f"{other.path} and {label.path.name} both match {first.path}; "
                    "give each frame one image per layer, with the same stem"
                )
            pairs[index] = first.path
    return [pairs.get(index) for index in range(len(labels))]


def _add_loose_files(layout: Layout, layers: Sequence[str], include_unlabelled: bool) -> None:
    """Assign the loose files of `layout` to `layers` by their stems."""
    files = [(_get_stem_layer(file.path.stem), file) for file in layout.loose_files]
    key_counts = Counter(keys := _compute_token_keys(layout.loose_files))
    # A word alone, as in `face_mask.png`, indicates no layer: a frame has a number, or several files.
    is_photo_directory = include_unlabelled and not any(
        (_is_annotation_image(file) or (layer == "depth" and file.is_lossless))
        and (key_counts[key] > 1 or any(map(str.isdecimal, key[1:])))
        for (layer, file), key in zip(files, keys, strict=True)
    )
    for layer, file in files:
        if is_photo_directory:
            layout.files["rgb"].append(file)
        elif layer in layers and (layer != "rgb" or _is_colour_stem(file.path.stem)):
            layout.files[layer].append(file)


def _get_stem_layer(stem: str) -> str:
    tokens = set(_split_tokens(stem))
    return "label" if tokens & set(_LABEL_WORDS) else "depth" if "depth" in tokens else "rgb"


def _has_annotation_word(name: str) -> bool:
    return not _ANNOTATION_WORDS.isdisjoint(_split_tokens(name))


def _is_annotation_image(file: LayerFile) -> bool:
    return file.is_lossless and _has_annotation_word(file.path.stem)


def _is_annotation_file(path: Path) -> bool:
    return path.suffix.lower() in (*IMAGE_SUFFIXES, ".gif", ".json", ".mat", ".npz", ".txt", ".xml")


def _list_directory(directory: Path, visited: set[Path]) -> tuple[list[Path], list[Path]]:
    """Return the sorted (images, subdirectories) of `directory`, without hidden entries and predictions.

    A directory is listed once, however many symbolic links lead to it; `visited` has those listed so far.
    """
    if (real_path := directory.resolve()) in visited:
        return [], []
    visited.add(real_path)
    images, children = [], []
    for path in sorted(directory.glob("[!.]*"), key=lambda path: path.name):
        if path.suffix.lower() in IMAGE_SUFFIXES:
            images += [] if is_generated_entry(path) else [path]
        elif path.is_dir() and is_dataset_directory(path):
            children.append(path)
    return images, children


def _select_layer_directory(children: Sequence[Path], layer: str) -> Path | None:
    for name in _DIRECTORY_NAMES[layer]:
        if matches := [child for child in children if child.name.lower() == name]:
            if len(matches) > 1:
                raise UserError(f"{matches[0]} and {matches[1].name} are both the {layer} layer; merge them")
            return matches[0]
    return None


def _list_layer(directory: Path, sequence: str, layer: str, visited: set[Path]) -> Iterator[LayerFile]:
    images, children = _list_directory(directory, visited)
    yield from (LayerFile(image, sequence) for image in images)
    for child in children if sequence.count("/") < MAX_NESTING else ():
        for file in _list_layer(child, f"{sequence}{child.name}/", layer, visited):
            if images and layer == "label":
                raise _create_nesting_error(directory, child)
            yield file


def _check_no_nested_labels(label_directory: Path, siblings: Sequence[Path]) -> None:
    for sibling in siblings:
        nested = sibling / label_directory.name
        if sibling != label_directory and nested.is_dir() and not (sibling / SPEC_FILE).exists():
            raise _create_nesting_error(label_directory, nested)


def _is_sequence(directory: Path, root: Path) -> bool:
    """Return whether `directory` belongs to the dataset at `root`, and is not viewsel's output."""
    if is_generated_entry(directory):
        return False
    file, root_file = directory / SPEC_FILE, root / SPEC_FILE
    if not file.is_file() or (root_file.is_file() and root_file.read_bytes() == file.read_bytes()):
        return True
    if is_generated_dataset(file):
        return False
    raise UserError(
        f"{directory} has its own {SPEC_FILE}; set {format_setting('examples.path')} to that directory, "
        f"or describe all sequences in {root_file} alone"
    )


def _is_colour_stem(stem: str) -> bool:
    """Return whether `stem` names the colour layer or ends in a number, unlike `0001_normal`."""
    return stem[-1].isdecimal() or not set(_split_tokens(stem)).isdisjoint((*_DIRECTORY_NAMES["rgb"], "img"))


def _compute_exact_keys(files: Sequence[LayerFile]) -> list[tuple[str, ...]]:
    return [(_normalize_unicode(file.name),) for file in files]


def _compute_token_keys(files: Sequence[LayerFile]) -> list[tuple[str, ...]]:
    """Return each file's sequence, followed by the tokens of its stem that do not name a layer."""
    return [
        (
            _normalize_unicode(file.sequence).casefold(),
            *(token for token in _split_tokens(file.path.stem) if token not in _LAYER_WORDS),
        )
        for file in files
    ]


def _compute_keys_without_common_suffix(files: Sequence[LayerFile]) -> list[tuple[str, ...]]:
    """Return the token keys without a suffix that all `files` share, such as `_gtFine_nyu40`."""
    reversed_parts = [re.split(r"[-_. ]+", file.path.stem)[:0:-1] for file in files]
    common_parts = takewhile(
        lambda parts: len(set(parts)) == 1 and parts[0][:1].isalpha(), zip(*reversed_parts, strict=False)
    )
    suffix_length = sum(
        token not in _LAYER_WORDS for parts in common_parts for token in _split_tokens(parts[0])
    )
    return [key[: len(key) - suffix_length] for key in _compute_token_keys(files)]


def _split_tokens(stem: str) -> list[str]:
    return _TOKEN_PATTERN.findall(_normalize_unicode(stem).casefold())


def _normalize_unicode(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # macOS and Windows encode accents differently


def _create_duplicate_error(file: LayerFile, other: LayerFile) -> UserError:
    return UserError(f"{file.path} and {other.path.name} have the same frame name; remove one of them")


def _create_nesting_error(label_directory: Path, nested_directory: Path) -> UserError:
    return UserError(
        f"both {label_directory} and {nested_directory} contain labels; "
        "give every sequence its own directory, or move the one that is not a sequence out of the dataset"
    )
