"""The value types that every scene reader returns. World coordinates are in metres with +Z up."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from viewsel.classes import NYU40
from viewsel.hashing import compute_digest
from viewsel.scenes.materials import Appearance, Colour
from viewsel.scenes.phrases import to_canonical_class

Y_UP_TO_WORLD = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]], dtype=np.float64)

MAX_TRIANGLES = 30_000_000  # per file, and over all instances of a storey
MAX_INSTANCES = 2**16 - 1  # instance ids must fit in a 16-bit image

# A key of `Scene.notes`. Its text is part of `Scene.digest`, which stored runs depend on.
PLACEHOLDER_NOTE = "boxes that stand in for models which are absent, or in a format that is not read"


def check_triangle_count(count: int) -> None:
    if count > MAX_TRIANGLES:
        raise ValueError(f"the geometry has over {MAX_TRIANGLES:,} triangles; simplify or split it")


@dataclass(frozen=True, eq=False)
class Model:
    """A triangle mesh in local axes and units. It need not be closed, and may have either winding order."""

    vertices: np.ndarray  # (V, 3) float
    triangles: np.ndarray  # (T, 3) int indices into `vertices`
    paint: np.ndarray | None = None  # (T,) int indices into `Instance.colours`; None: all 0

    def __post_init__(self) -> None:
        if len(self.triangles) == 0:
            raise ValueError("the mesh has no faces")
        if self.triangles.min() < 0 or self.triangles.max() >= len(self.vertices):
            raise ValueError(
                f"a face refers to a vertex index outside the mesh's {len(self.vertices)} vertices"
            )
        if not np.isfinite(self.vertices).all():
            raise ValueError("a vertex is NaN or infinite")

    @cached_property
    def bounds(self) -> np.ndarray:
        """The (2, 3) minimum and maximum corner."""
        return compute_bounds(self.vertices)

    @cached_property
    def digest(self) -> str:
        return compute_digest(self.vertices, self.triangles)


def compute_bounds(points: np.ndarray) -> np.ndarray:
    """Return the (2, 3) minimum and maximum corner of the (N, 3) `points`."""
    coordinates = np.ascontiguousarray(points.T)  # NumPy reduces rows ten times as fast as columns
    return np.array([coordinates.min(axis=1), coordinates.max(axis=1)])


class ClassOrigin(NamedTuple):
    """The inputs that decided an instance's class."""

    names: tuple[str, ...]  # the object's names without material suffixes, which may spell a finer class
    row: str = ""  # the `name` of the `scenes.labels` row that assigned the class, if any
    is_confirmed: bool = False  # True if that row assigned the default class, which excludes finer classes
    nyu40_class: str = ""  # the class in NYU40, also if that row assigned another kind of class
    fallback_row: str = ""  # if that row assigned an NYU40 class: the `name` of the row for that class
    fallback_class: str = ""  # the class of `fallback_row`, for examples that lack the NYU40 class


@dataclass(frozen=True, eq=False)
class Instance:
    """A model placed in the world. Its instance id is its index in `Storey.instances` plus 1."""

    model: Model
    to_world: np.ndarray  # (4, 4) affine transform; may include scaling and mirroring
    name: str  # the object's name in the source
    class_name: str  # matched against the examples' classes; empty if the source gives none
    shell: bool = False  # True for the floor, walls and ceiling that enclose a room and its cameras
    broader_class: str = ""  # fallback if the examples' classes do not include `class_name`
    structural: bool = False  # True for parts of the building other than the shell, such as a partition
    colours: tuple[Colour, ...] = ()
    look: Callable[[], Appearance] | None = None  # overrides `colours`; called only for colour images
    look_seed: str = ""  # instances with the same seed and model get the same default materials
    class_origin: ClassOrigin | None = None  # None: the only name is `name`, and no row applies

    def __post_init__(self) -> None:
        if not np.isfinite(self.to_world).all():
            raise ValueError(f"the transform of {self.name} is NaN or infinite")

    @property
    def nyu40_class(self) -> str:
        """`class_name`, ignoring rows of `scenes.labels` such as `wall,structure`, which leave NYU40."""
        origin = self.class_origin
        return origin.nyu40_class if origin and origin.row else self.class_name

    @property
    def appearance_class(self) -> str:
        """The class that decides lighting and materials. With the row `window,wall`, it is still `window`."""
        row_class = to_canonical_class(self.class_origin.row) if self.class_origin else ""
        return row_class if row_class in NYU40 else self.nyu40_class

    def compute_world_vertices(self) -> np.ndarray:
        """Return the (V, 3) vertices in world coordinates."""
        return self.model.vertices @ self.to_world[:3, :3].T + self.to_world[:3, 3]

    @cached_property
    def world_bounds(self) -> np.ndarray:
        """The (2, 3) minimum and maximum corner of a conservative world-space bounding box."""
        linear, (low, high) = self.to_world[:3, :3], self.model.bounds
        centre, half_extent = (
            linear @ (low + high) / 2 + self.to_world[:3, 3],
            np.abs(linear) @ (high - low) / 2,
        )
        return np.array([centre - half_extent, centre + half_extent])

    def compute_world_triangles(self) -> np.ndarray:
        """Return the (T, 3 corners, 3) triangles in world coordinates."""
        return self.compute_world_vertices()[self.model.triangles]


@dataclass(frozen=True, eq=False)
class Room:
    """The part of a storey in which cameras may be placed."""

    id: str  # unique in its scene
    type: str  # empty if unknown
    floor: shapely.Geometry  # polygons in world x and y; empty if the room has no floor
    floor_z_m: float
    ceiling_z_m: float
    members: tuple[int, ...]  # indices into `Storey.instances` of the room's shell and objects
    open: bool = False  # True if it has holes or no ceiling, so that most views have empty pixels
    unfit: str = ""  # the reader's reason for skipping the room; empty if there is none


@dataclass(frozen=True, eq=False)
class Storey:
    """Rooms and all geometry visible from them. Levels that are visible from each other form one storey."""

    instances: tuple[Instance, ...]
    rooms: tuple[Room, ...]
    source_to_world: np.ndarray = field(default_factory=lambda: np.eye(4))  # (4, 4) rotation of the axes

    def __post_init__(self) -> None:
        check_triangle_count(sum(len(instance.model.triangles) for instance in self.instances))
        if len(self.instances) > MAX_INSTANCES:
            raise ValueError(f"the storey has over {MAX_INSTANCES:,} objects; merge some of them")

    def count_objects(self, room: Room) -> int:
        return sum(not self.instances[member].shell for member in room.members)


@dataclass(frozen=True, eq=False)
class Scene:
    """One house or file: the unit of scheduling, caching and failure."""

    id: str
    storeys: tuple[Storey, ...]
    notes: Mapping[str, int] = field(default_factory=dict)  # warnings for the user: message to count

    @cached_property
    def digest(self) -> str:
        """A hash of all loaded content that can affect a view, so it detects changes in files and in code."""
        parts: list[object] = [self.id, dict(self.notes)]
        for storey in self.storeys:
            parts += [
                storey.source_to_world,
                np.array([instance.to_world for instance in storey.instances]),
                [
                    (
                        instance.model.digest,
                        instance.name,
                        instance.class_name,
                        instance.broader_class,
                        instance.shell,
                        instance.structural,
                    )
                    for instance in storey.instances
                ],
                [(room.open, room.unfit) for room in storey.rooms],
                [
                    (room.id, room.type, room.floor.wkb_hex, room.floor_z_m, room.ceiling_z_m, room.members)
                    for room in storey.rooms
                ],
            ]
            origins = [instance.class_origin for instance in storey.instances]
            if confirmed := [index for index, origin in enumerate(origins) if origin and origin.is_confirmed]:
                parts.append(confirmed)
            if any(fallback_classes := [origin and origin.fallback_class for origin in origins]):
                parts.append(fallback_classes)
        return compute_digest(*parts)
