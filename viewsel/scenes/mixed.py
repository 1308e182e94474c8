"""A mix of several scene sources in one run."""

import dataclasses
from typing import cast

from viewsel.errors import use_setting_prefixes
from viewsel.scenes.filter import RoomFilter
from viewsel.scenes.room_fit import RoomFitter
from viewsel.scenes.source import SceneSource
from viewsel.scenes.storey import Scene


class MixedSource(dict[str, SceneSource]):
    """Scene sources keyed by name. Scene ids have the form `NAME/ID`, where ID is local to the source."""

    def scene_ids(self) -> list[str]:
        scene_ids = []
        for name, source in self.items():
            with use_setting_prefixes({"scenes.": f"scenes.{name}."}):
                scene_ids += [f"{name}/{scene_id}" for scene_id in source.scene_ids()]
        return scene_ids

    def load(self, scene_id: str) -> Scene:
        name, _, local_id = scene_id.partition("/")
        with use_setting_prefixes({"scenes.": f"scenes.{name}."}):
            return dataclasses.replace(self[name].load(local_id), id=scene_id)

    def list_extra_classes(self) -> tuple[str, ...]:
        class_names: list[str] = []
        for name, source in self.items():
            with use_setting_prefixes({"scenes.": f"scenes.{name}."}):
                class_names += list_extra_classes(source)
        return tuple(dict.fromkeys(class_names))

    def fit_rooms(self, fitter: RoomFitter | None) -> MixedSource:
        sources = MixedSource()
        for name, source in self.items():
            with use_setting_prefixes({"scenes.": f"scenes.{name}."}):
                sources[name] = cast(SceneSource, fit_rooms(source, fitter))
        return sources

    def get_generator_error(self) -> str | None:
        return next(filter(None, map(get_generator_error, self.values())), None)

    def compute_texture_digest(self) -> str:
        return "".join(map(compute_texture_digest, self.values()))

    @property
    def rooms(self) -> dict[str, RoomFilter]:
        return {name: source.rooms for name, source in self.items()}


Scenes = SceneSource | MixedSource


def validate_scenes(value: object) -> Scenes:
    """Return a valid source or `MixedSource` as the same object, and convert any other dict to a mix."""
    if not isinstance(value, dict):
        if not (isinstance(value, SceneSource) and isinstance(value.rooms, RoomFilter)):
            raise ValueError(
                "a reader needs the methods scene_ids and load, and a RoomFilter attribute `rooms`"
            )
        if not dataclasses.is_dataclass(value):
            raise ValueError("a reader must be a dataclass, so that its settings can be serialised")
        return value
    if not value or not all(
        name.isidentifier() and not isinstance(source, dict) for name, source in value.items()
    ):
        raise ValueError("a mix needs at least one source, each named with letters, digits and _ only")
    sources = {name: cast(SceneSource, validate_scenes(source)) for name, source in value.items()}
    return value if isinstance(value, MixedSource) else MixedSource(sources)


def get_source(scenes: Scenes, scene_id: str) -> SceneSource:
    return scenes[scene_id.partition("/")[0]] if isinstance(scenes, MixedSource) else scenes


def get_room_filter(scenes: Scenes, scene_id: str) -> RoomFilter:
    return get_source(scenes, scene_id).rooms


def list_extra_classes(scenes: Scenes) -> tuple[str, ...]:
    """Return the classes that the user declared in `scenes`. The method is optional for a reader."""
    return scenes.list_extra_classes() if hasattr(scenes, "list_extra_classes") else ()


def fit_rooms(scenes: Scenes, fitter: RoomFitter | None) -> Scenes:
    """Return `scenes` with their generated rooms fitted by `fitter`. The method is optional for a reader."""
    return scenes.fit_rooms(fitter) if hasattr(scenes, "fit_rooms") else scenes


def compute_texture_digest(scenes: Scenes) -> str:
    """Return a digest of the image libraries of `scenes`. The method is optional for a reader."""
    return scenes.compute_texture_digest() if hasattr(scenes, "compute_texture_digest") else ""


def get_generator_error(scenes: Scenes) -> str | None:
    """Return why a stored run's `scenes` cannot be generated again. The method is optional for a reader."""
    return scenes.get_generator_error() if hasattr(scenes, "get_generator_error") else None
