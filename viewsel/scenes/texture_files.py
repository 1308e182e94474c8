"""Texture libraries from the user's image directories and from furniture catalogues."""

import functools
import warnings
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import yaml
from PIL import Image, ImageOps

from viewsel.classes import NYU40, get_class_labels
from viewsel.errors import UserError, format_setting
from viewsel.image_decoding import open_colour_image
from viewsel.scenes.files.access import FileIdentity, check_size, get_file_identity, wrap_parse_errors
from viewsel.scenes.files.archive import MAX_MEMBER_BYTES, open_archive
from viewsel.scenes.files.listing import get_collection_directory, list_files
from viewsel.scenes.files.textures import MAX_PIXELS, to_rgb_pixels
from viewsel.scenes.materials import Texture
from viewsel.scenes.texture_library import ANY_CLASS, TextureLibrary, TextureSource

MAX_IMAGE_COUNT = 20_000
_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF")
_EXPECTED_FORMAT = "a complete PNG, JPEG, WebP, BMP or TIFF image"
_MAX_SIDE_PX = 512
_USER_TEXTURE_WIDTH_M = 1.0
_PICTURE_IMAGE_NAMES = ("photo", "collage", "landscape", "abstract", "poster")
_CATALOGUE_FRACTION = 0.4


@dataclass(frozen=True)
class ImageFile:
    path: Path
    identity: FileIdentity  # invalidates cached textures and shards when the file changes
    member: str = ""  # if `path` is an archive
    width_m: float | None = None

    def load_texture(self) -> Texture:
        return _decode_image_file(self)


def read_texture_directory(directory: Path, fraction: float) -> TextureLibrary:
    """Return the images in `directory`. Those in a subdirectory named after a class are for that class."""
    by_class: dict[str, list[TextureSource]] = defaultdict(list)
    for file in _list_images(directory, "scenes.textures", _USER_TEXTURE_WIDTH_M):
        [label] = get_class_labels(
            [file.path.relative_to(get_collection_directory(directory)).parts[0]], NYU40
        )
        by_class[NYU40[label - 1] if label else ANY_CLASS].append(file)
    return TextureLibrary(fraction, dict(by_class))


def read_picture_directory(directory: Path, fraction: float) -> TextureLibrary:
    """Return the images in `directory`, for pictures and lit screens."""
    files = _list_images(directory, "scenes.pictures", None)
    return TextureLibrary(fraction, by_image_name=dict.fromkeys(_PICTURE_IMAGE_NAMES, files))


def read_catalogue_textures(path: Path) -> TextureLibrary:
    """Return the images of `catalogue_textures.yaml` that the catalogues at `path` contain."""
    names = list_files(path, (".sh3f",), "scenes.furniture")
    files_by_stem = {
        PurePosixPath(member).stem: ImageFile(archive.path, archive.identity, member)
        for archive in (open_archive(get_collection_directory(path) / name) for name in names)
        for member in archive.member_sizes
        if member.lower().endswith(_SUFFIXES) and member.count("/") > 1  # the others are icons
    }
    table = yaml.load(Path(__file__).with_name("catalogue_textures.yaml").read_bytes(), yaml.CSafeLoader)
    by_image_name = {
        name: [files_by_stem[stem] for stem in stems.split() if stem in files_by_stem]
        for name, stems in table.items()
    }
    return TextureLibrary(_CATALOGUE_FRACTION, by_image_name=by_image_name)


def _list_images(directory: Path, setting: str, width_m: float | None) -> list[ImageFile]:
    """Return the images in `directory`, after checking their headers. Workers decode those that they use."""
    if len(names := list_files(directory, _SUFFIXES, setting)) > MAX_IMAGE_COUNT:
        raise UserError(
            f"{format_setting(setting)}={directory} has {len(names):,} images; "
            f"the limit is {MAX_IMAGE_COUNT:,}"
        )
    paths = [get_collection_directory(directory) / name for name in names]
    files = [ImageFile(path, get_file_identity(path), width_m=width_m) for path in paths]
    for file in files:
        _check_header(file)
    return files


@functools.lru_cache(maxsize=2 * MAX_IMAGE_COUNT)
def _check_header(file: ImageFile) -> None:
    check_size(file.path, file.path.stat().st_size, MAX_MEMBER_BYTES)
    with (
        wrap_parse_errors(file.path, _EXPECTED_FORMAT),
        warnings.catch_warnings(action="ignore"),
        Image.open(file.path, formats=_FORMATS) as image,
    ):
        if image.width * image.height > MAX_PIXELS:
            raise UserError(
                f"{file.path} is {image.width}x{image.height}; "
                f"the limit is {MAX_PIXELS:,} pixels, so downscale it"
            )


@functools.lru_cache(maxsize=128)
def _decode_image_file(file: ImageFile) -> Texture:
    data = open_archive(file.path).read_member(file.member) if file.member else file.path.read_bytes()
    with (
        wrap_parse_errors(file.path / file.member, _EXPECTED_FORMAT),
        open_colour_image(data, _FORMATS, max_pixels=MAX_PIXELS) as image,
    ):
        image.draft(None, (_MAX_SIDE_PX, _MAX_SIDE_PX))
        return Texture(to_rgb_pixels(ImageOps.exif_transpose(image), _MAX_SIDE_PX))
