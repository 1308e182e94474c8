"""Background images for renders: the user's photos, or views of the built-in rooms."""

import functools
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from viewsel.camera import Intrinsics, looking_at
from viewsel.errors import UserError
from viewsel.hashing import compute_code_digest, compute_digest, create_rng
from viewsel.orientation.photos import list_photos, open_photo
from viewsel.orientation.shading import DirectionalLighting, create_solid_materials, render_onto_image
from viewsel.render.packed import pack_storey
from viewsel.scenes.builtin.source import Builtin

_MAX_SIDE = 320  # pixels; larger photos are downscaled
_PHOTO_CACHE_SIZE = 1024  # images per process, about 300 MB
_ROOM_COUNT, _VIEWS_PER_ROOM = 40, 6
_CAMERA = Intrinsics(320, 240, 260, 260, 159.5, 119.5)


@dataclass(frozen=True)
class Backgrounds:
    files: tuple[Path, ...]  # empty: use the built-in rooms
    digest: str

    @staticmethod
    def from_path(directory: Path | None, test_files: Collection[Path] = ()) -> Backgrounds:
        """Return the photos in `directory` except `test_files`, or the built-in rooms if it is None."""
        if directory is None:
            return Backgrounds((), compute_code_digest(__name__))
        files = tuple(
            file
            for file in list_photos(directory, "orient.backgrounds").values()
            if file.resolve() not in test_files
        )
        if not files:
            raise UserError(
                f"every photo in orient.backgrounds={directory} is in orient.test; give other photos"
            )
        return Backgrounds(
            files,
            compute_digest([(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]),
        )

    def __len__(self) -> int:
        return len(self.files) or _ROOM_COUNT * _VIEWS_PER_ROOM

    def load_image(self, index: int, mode: str) -> Image.Image:
        """Return image `index` in Pillow mode `RGB` or `L`. The image is cached, so do not modify it."""
        if self.files:
            return _load_photo(self.files[index], mode, self.digest)
        return _render_room_views(index // _VIEWS_PER_ROOM, mode)[index % _VIEWS_PER_ROOM]


@functools.lru_cache(maxsize=_PHOTO_CACHE_SIZE)
def _load_photo(file: Path, mode: str, _version: str) -> Image.Image:
    photo = open_photo(file, min_size=_MAX_SIDE)
    photo.thumbnail((_MAX_SIDE, _MAX_SIDE))
    return photo.convert(mode)


@functools.lru_cache(maxsize=_ROOM_COUNT)
def _render_room_views(room_index: int, mode: str) -> list[Image.Image]:
    """Render views of a built-in room, looking from near its centre towards its furniture."""
    storey = Builtin().load(f"builtin-{room_index:06d}").storeys[0]
    packed, rng = pack_storey(storey), create_rng(0, "background", str(room_index))
    materials = create_solid_materials(
        np.array([(0, 0, 0), *((instance.colours or [(0.7, 0.7, 0.7)])[0] for instance in storey.instances)])
    )
    camera_position = np.array([*storey.rooms[0].floor.representative_point().coords[0], 1.4])
    targets = [instance.world_bounds.mean(axis=0) for instance in storey.instances if not instance.shell]
    targets.sort(key=lambda point: -np.linalg.norm(point[:2] - camera_position[:2]) * rng.random())
    views = []
    for view_index in range(_VIEWS_PER_ROOM):
        pose = looking_at(
            camera_position[None], np.array([*targets[view_index % len(targets)][:2], rng.uniform(0.5, 1.1)])
        )[0]
        image = np.full((_CAMERA.height, _CAMERA.width, 3), 230, np.uint8)
        render_onto_image(
            image,
            packed,
            pose,
            _CAMERA,
            DirectionalLighting(rng.normal(0, 0.25, (3, 3)), 0.45, 0.6),
            materials,
        )
        views.append(Image.fromarray(image).convert(mode))
    return views
