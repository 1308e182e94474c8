"""The built-in scene source: one generated, furnished room per scene."""

import copy
from dataclasses import field
from functools import cached_property
from random import Random
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field

from viewsel.classes import NYU40
from viewsel.console import print_message
from viewsel.errors import UserError, format_setting
from viewsel.given_fields import track_given_fields
from viewsel.hashing import compute_code_digest, compute_digest
from viewsel.scenes.builtin.assembly import build_storey
from viewsel.scenes.builtin.assets import CatalogueMatches, match_assets
from viewsel.scenes.builtin.distribution import GENERATOR_VERSION, RoomDistribution, choose_room_type
from viewsel.scenes.builtin.layout import RoomLayout
from viewsel.scenes.builtin.props import PropLibrary, read_props, scatter_props, warn_about_unread_files
from viewsel.scenes.builtin.specs import load_room_types
from viewsel.scenes.filter import RoomFilter
from viewsel.scenes.labels import ClassMapper
from viewsel.scenes.room_fit import RoomFitter, RoomGenerator
from viewsel.scenes.source_frame import SourceFrame
from viewsel.scenes.storey import Scene, Storey
from viewsel.scenes.sweethome3d.catalogue import read_catalogues
from viewsel.scenes.texture_files import (
    read_catalogue_textures,
    read_picture_directory,
    read_texture_directory,
)
from viewsel.scenes.texture_library import TextureLibrary, apply_texture_libraries
from viewsel.scenes.transforms import Unit, UpAxis
from viewsel.serialization import register_type
from viewsel.settings import AbsolutePath, Fraction, settings, to_list

MAX_ROOMS = 1_000_000
_MAX_LAYOUT_ATTEMPTS = 200


def _validate_room_types(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names or not set(names) <= set(load_room_types()):
        raise ValueError(f"choose from {', '.join(load_room_types())}")
    return names


@register_type("builtin")
@track_given_fields
@settings
class Builtin:
    count: Annotated[int, Field(ge=1, le=MAX_ROOMS)] = 50
    seed: int = 0
    types: (
        Annotated[tuple[str, ...], BeforeValidator(to_list), AfterValidator(_validate_room_types)] | None
    ) = None
    furniture: AbsolutePath | None = None  # a .sh3f catalogue, or a directory of catalogues
    props: AbsolutePath | None = None  # a directory with one subdirectory of meshes per class
    props_per_room: Annotated[int, Field(ge=0, le=1000)] = 8
    props_up: UpAxis | None = None  # None: z for PLY, STL and OFF files, otherwise y
    props_unit: Unit = 1.0
    textures: AbsolutePath | None = None  # a directory of images for surfaces, optionally by class
    pictures: AbsolutePath | None = None  # a directory of images for pictures and screens
    image_fraction: Fraction = 0.7  # of the surfaces and pictures get one of those images
    labels: AbsolutePath | None = None
    rooms: RoomFilter = field(default_factory=RoomFilter)
    fit: bool = True  # fit the mix of types, the size and the class frequencies to the examples
    fitted: RoomDistribution | None = None  # set by `fit_rooms`, and restored from the run; None: the default

    def scene_ids(self) -> list[str]:
        ClassMapper("builtin", self.labels)  # validates the label table
        # Refresh the cached property for each run. Workers receive it pickled with the settings.
        vars(self)["_asset_libraries"] = self._read_asset_libraries()
        vars(self)["_texture_libraries"] = self._read_texture_libraries()
        if self.props:
            warn_about_unread_files(self.props)
        return [f"builtin-{index:06d}" for index in range(self.count)]

    def list_extra_classes(self) -> tuple[str, ...]:
        """Return the class of each subdirectory of `props`: its name, unless `labels` gives another.

        A row that gives an NYU40 class or `unlabelled` adds no class.
        """
        if not (self.props and self.props_per_room):
            return ()
        class_mapper = ClassMapper("builtin", self.labels)
        user_classes = {name: class_mapper.get_user_class(name) for name in self._asset_libraries[1]}
        return tuple(
            user_class or name for name, user_class in user_classes.items() if user_class not in ("", *NYU40)
        )

    def get_source_frame(self, scene_id: str) -> SourceFrame:
        return SourceFrame()

    def fit_rooms(self, fitter: RoomFitter | None) -> Self:
        """Return this source with `fitted` set for the examples of `fitter`, or else to the default."""
        fitted = RoomDistribution()
        if self.fit and fitter:
            fitted = self._fit_distribution(fitter)
            print_message(
                f"Rooms fitted to the examples: {fitted.format_summary()}. "
                f"{format_setting('scenes.fit')}=false disables this."
            )
        source = copy.copy(self)  # unlike `dataclasses.replace`, this keeps the cached asset libraries
        object.__setattr__(source, "fitted", fitted)
        return source

    def get_generator_error(self) -> str | None:
        if not self.fitted or self.fitted.generator == GENERATOR_VERSION:
            return None
        return (
            f"the run's built-in rooms are from version {self.fitted.generator} of the room generator, and "
            f"this viewsel has only version {GENERATOR_VERSION}"
        )

    def load(self, scene_id: str) -> Scene:
        if error := self.get_generator_error():
            raise UserError(error)
        distribution = self.fitted or RoomDistribution()
        type_shares = distribution.type_shares
        if self.types or not type_shares:
            type_shares = self._get_default_shares()
        type_name = choose_room_type(type_shares, self.seed, int(scene_id.rpartition("-")[2]))
        rng = Random(compute_digest(self.seed, scene_id, "generate"))
        storey = self._generate_room(type_name, rng, distribution, *self._asset_libraries)
        return Scene(scene_id, (apply_texture_libraries(storey, self._texture_libraries, scene_id),))

    def compute_texture_digest(self) -> str:
        """Return a digest that changes with the images in `furniture`, `textures` and `pictures`."""
        return compute_digest(repr(self._texture_libraries))

    def _generate_room(
        self,
        type_name: str,
        rng: Random,
        distribution: RoomDistribution,
        catalogue: CatalogueMatches,
        props: PropLibrary,
    ) -> Storey:
        room_type = load_room_types()[type_name]
        for _ in range(_MAX_LAYOUT_ATTEMPTS):
            layout = RoomLayout(
                room_type, rng, catalogue, distribution.size_scale, distribution.class_factors
            )
            if layout.run_steps(room_type.steps):
                if props:
                    scatter_props(layout, props, self.props_per_room, rng)
                return build_storey(layout, type_name, room_type, ClassMapper("builtin", self.labels))
        raise UserError(f"could not furnish a {type_name} in {_MAX_LAYOUT_ATTEMPTS} attempts")

    def _generate_sample(self, type_name: str, index: int) -> Storey:
        """Return a default room. Catalogues and props are slow to load, and hardly change the statistics."""
        rng = Random(compute_digest(type_name, index, "fit"))
        return self._generate_room(type_name, rng, RoomDistribution(), {}, {})

    def _get_default_shares(self) -> dict[str, float]:
        room_types = load_room_types()
        shares = {name: room_types[name].share for name in room_types if name in (self.types or room_types)}
        return {name: share / sum(shares.values()) for name, share in shares.items()}

    def _fit_distribution(self, fitter: RoomFitter) -> RoomDistribution:
        """Return `fitted` if it is for the same inputs, so that a run keeps its rooms on any machine."""
        inputs = compute_digest(self.types, self.labels.read_bytes() if self.labels else None)
        source = compute_digest(GENERATOR_VERSION, inputs, fitter.digest)
        if self.fitted and self.fitted.source == source:
            return self.fitted
        digest = compute_digest(inputs, compute_code_digest(__name__))
        generator = RoomGenerator(digest, self._get_default_shares(), bool(self.types), self._generate_sample)
        return RoomDistribution.from_estimate(fitter.estimate_rooms(generator), source)

    @cached_property
    def _texture_libraries(self) -> list[TextureLibrary]:
        return self._read_texture_libraries()

    def _read_texture_libraries(self) -> list[TextureLibrary]:
        libraries = (
            self.furniture and read_catalogue_textures(self.furniture),
            self.textures and read_texture_directory(self.textures, self.image_fraction),
            self.pictures and read_picture_directory(self.pictures, self.image_fraction),
        )
        return [library for library in libraries if library]

    @cached_property
    def _asset_libraries(self) -> tuple[CatalogueMatches, PropLibrary]:
        return self._read_asset_libraries()

    def _read_asset_libraries(self) -> tuple[CatalogueMatches, PropLibrary]:
        catalogue = match_assets(read_catalogues(self.furniture)) if self.furniture else {}
        if self.furniture and not catalogue:
            raise UserError(
                f"no model in {format_setting('scenes.furniture')}={self.furniture} matches a built-in "
                "piece; expected an English name such as Chair or Sofa, and a typical size; "
                f"for other objects use {format_setting('scenes.props')}"
            )
        return catalogue, read_props(self.props, self.props_up, self.props_unit) if self.props else {}
