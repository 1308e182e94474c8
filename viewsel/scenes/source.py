"""The interface of a scene source."""

from typing import Protocol, runtime_checkable

from viewsel.scenes.filter import RoomFilter
from viewsel.scenes.storey import Scene


@runtime_checkable
class SceneSource(Protocol):
    """A collection of scenes: a small dataclass of settings that is pickled and sent to every worker.

    A source that generates its rooms may also have these members:

    - `fit_rooms(fitter: RoomFitter | None)` returns a copy whose field `fitted` holds the parameters for the
      examples. The run stores that field, and later commands set it again.
    - `get_generator_error()` returns why it cannot generate the rooms of a stored `fitted`, or None.
    """

    @property
    def rooms(self) -> RoomFilter:
        """The filter that selects the rooms in which cameras are placed."""

    def scene_ids(self) -> list[str]:
        """Return all scene ids without loading a scene. Raise `UserError` if the collection is unusable."""

    def load(self, scene_id: str) -> Scene:
        """Load one scene. An exception fails only that scene, and its message is shown to the user."""
