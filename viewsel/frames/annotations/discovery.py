"""Finding the annotation files of a frame directory, and recognising their format."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from viewsel.errors import UserError, format_setting
from viewsel.frames.annotations.coco import read_coco
from viewsel.frames.annotations.cvat import LABELMAP_FILE, MASK_DIRECTORY, read_cvat_masks
from viewsel.frames.annotations.labelme import read_labelme
from viewsel.frames.annotations.model import AnnotationSet
from viewsel.frames.annotations.yolo import NAMES_FILES, read_names, read_yolo
from viewsel.frames.layout import IMAGE_SUFFIXES, MAX_NESTING, is_dataset_directory
from viewsel.frames.spec import SPEC_FILE
from viewsel.frames.text_files import find_input_file
from viewsel.storage.generated_files import LOCK_FILE, is_generated_entry

_FORMATS = "a COCO .json file, a directory of LabelMe files, YOLO's data.yaml, or CVAT's labelmap.txt"
_PREFIX_BYTES = 4096
_MAX_PROBED_FILES = 20


@dataclass(frozen=True)
class AnnotationSource:
    path: Path  # a value of the `annotations` setting that selects it
    read: Callable[[], AnnotationSet]


def find_annotations(directory: Path, setting: object = None) -> AnnotationSource | None:
    """Return the annotations that `setting` names, or else the only ones in `directory`, if it has any."""
    key = format_setting("examples.annotations")
    if setting is None:
        sources = list_sources(directory)
    elif not (path := find_input_file(directory, str(setting))):
        raise UserError(f"{key}={setting} does not exist in {directory}; expected {_FORMATS}")
    elif not (sources := _list_named_sources(path.resolve() if ".." in path.parts else path, directory)):
        raise UserError(f"{key}={setting} has no annotations for {directory}; expected {_FORMATS}")
    if len(sources) > 1:
        names = [
            str(source.path.relative_to(directory) if source.path.is_relative_to(directory) else source.path)
            for source in sources
        ]
        raise UserError(
            f"{directory} has several sets of annotations ({', '.join(names[:5])}); set {key} to one of them"
        )
    return sources[0] if sources else None


def list_sources(directory: Path, root: Path | None = None) -> list[AnnotationSource]:
    """Return the annotations of `directory` that are below `root`, which defaults to `directory`."""
    files = list(_iterate_files(root or directory, set(), MAX_NESTING + 1))
    json_files: dict[str | None, list[Path]] = {}
    for file in files:
        if file.suffix.lower() == ".json" and file.is_file():
            json_files.setdefault(_identify_json(file), []).append(file)
    # Files with one name, as in Roboflow's train/, valid/ and test/, are parts of one dataset. So are CVAT's
    # subsets, annotations/instances_SUBSET.json.
    coco_groups: dict[str, list[Path]] = {}
    for file in json_files.get("coco", ()):
        is_subset = file.parent.name == "annotations" and file.name.startswith("instances_")
        coco_groups.setdefault("" if root else str(file.parent) if is_subset else file.name, []).append(file)
    sources = [
        AnnotationSource(group[0], functools.partial(read_coco, group, directory))
        for group in coco_groups.values()
    ]
    if group := json_files.get("labelme", []):
        sources.append(AnnotationSource(group[0].parent, functools.partial(read_labelme, group, directory)))
    for file in files:
        if file.name == LABELMAP_FILE:
            sources += _list_mask_sources(file)
    return sources + _list_yolo_sources(files, directory)


def find_coco_file(directory: Path) -> Path | None:
    """Return the first COCO file directly in `directory`, or None."""
    files = sorted(directory.glob("[!.]*.json"))[:_MAX_PROBED_FILES]
    return next((file for file in files if file.is_file() and _identify_json(file) == "coco"), None)


def _list_named_sources(path: Path, directory: Path) -> list[AnnotationSource]:
    if path.is_dir():
        if path.name == MASK_DIRECTORY and (labelmap := path.with_name(LABELMAP_FILE)).is_file():
            return _list_mask_sources(labelmap)
        return list_sources(directory, path)
    if path.suffix.lower() == ".json":
        read = read_labelme if _identify_json(path) == "labelme" else read_coco
        return [AnnotationSource(path, functools.partial(read, [path], directory))]
    if path.name == LABELMAP_FILE or (path.suffix == ".txt" and path.with_name(MASK_DIRECTORY).is_dir()):
        return _list_mask_sources(path)
    if path.suffix.lower() in (".yaml", ".yml", ".txt", ".names"):
        # A names file above `directory` also covers the labels of other splits, which must not be read.
        root = directory if directory.is_relative_to(path.parent) else path.parent
        for parent in dict.fromkeys(
            (root, directory) if path.is_relative_to(directory) else (directory, root)
        ):
            files = list(_iterate_files(parent, set(), MAX_NESTING + 1))
            if sources := _list_yolo_sources(files, directory, path):
                return sources
    return []


def _list_mask_sources(labelmap: Path) -> list[AnnotationSource]:
    mask_directory = labelmap.with_name(MASK_DIRECTORY)
    files = _iterate_files(mask_directory, set(), MAX_NESTING) if mask_directory.is_dir() else ()
    masks = [file for file in files if file.suffix.lower() == ".png"]
    return [AnnotationSource(labelmap, functools.partial(read_cvat_masks, labelmap, masks))] if masks else []


def _list_yolo_sources(
    files: Sequence[Path], directory: Path, names_file: Path | None = None
) -> list[AnnotationSource]:
    """Return the source of the text `files` that are in `labels/`, or next to an image with their stem."""
    text_files = [file for file in files if file.suffix.lower() == ".txt" and file.name not in NAMES_FILES]
    if not text_files:
        return []
    image_stems = {(file.parent, file.stem) for file in files if file.suffix.lower() in IMAGE_SUFFIXES}
    own_parts = len(directory.parts)
    in_labels = [
        file
        for file in text_files
        if {"labels", "label"}
        & set(map(str.lower, file.parent.parts[own_parts * file.is_relative_to(directory) :]))
    ]
    if not (labels := in_labels or [file for file in text_files if (file.parent, file.stem) in image_stems]):
        return []
    if not names_file:
        # Roboflow's data.yaml is next to train/, which may be `directory`.
        parents = [
            parent
            for parent in labels[0].parents[: MAX_NESTING + 1]
            if parent not in directory.parent.parents
        ]
        candidates = (parent / name for parent in parents for name in NAMES_FILES)
        names_file = next((file for file in candidates if file.is_file() and read_names(file)), None)
    if not (names_file or in_labels):  # text next to an image may also be a pose or a caption
        return []
    return [
        AnnotationSource(
            names_file or labels[0].parent, functools.partial(read_yolo, labels, directory, names_file)
        )
    ]


def _identify_json(file: Path) -> str | None:
    """Return `coco`, `labelme` or None from the keys in `file`, without parsing it."""
    with file.open("rb") as stream:
        data = stream.read(_PREFIX_BYTES)
        if b'"shapes"' in data and (b'"points"' in data or b'"imagePath"' in data):
            return "labelme"
        data = (data + stream.read()).replace(
            b"\0", b""
        )  # UTF-16 has a zero byte in each of these characters
    if b'"shapes"' in data and b'"imageHeight"' in data:
        return "labelme"
    key_count = sum(key in data for key in (b'"images"', b'"annotations"', b'"categories"'))
    return "coco" if key_count >= 2 else None  # a truncated file lacks one, and must be reported


def _iterate_files(directory: Path, visited: set[Path], max_depth: int) -> Iterator[Path]:
    """Yield the files below `directory` in sorted order, except those of other datasets and of viewsel."""
    if (real_path := directory.resolve()) in visited or max_depth < 0:
        return
    visited.add(real_path)
    for path in sorted(directory.glob("[!.]*"), key=lambda path: path.name):
        if is_generated_entry(path):
            continue
        if path.suffix.lower() in (*IMAGE_SUFFIXES, ".json", ".txt") or not path.is_dir():
            yield path
        elif is_dataset_directory(path) and not any(
            (path / name).exists() for name in (LOCK_FILE, SPEC_FILE)
        ):
            yield from _iterate_files(path, visited, max_depth - 1)
