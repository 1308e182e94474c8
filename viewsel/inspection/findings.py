"""The results of inspecting scenes: their rooms, and the class assigned to each object name."""

from collections import Counter
from dataclasses import dataclass, field

from viewsel.scenes.filter import RoomFilter
from viewsel.scenes.label_usage import LabelUsage, find_unused_rows
from viewsel.scenes.labels import is_ambiguous
from viewsel.scenes.storey import Scene


@dataclass(frozen=True)
class RoomFinding:
    id: str
    type: str
    area_m2: float
    height_m: float
    object_count: int
    drop_reason: str | None  # None if the room is accepted


@dataclass(frozen=True)
class SceneFinding:
    id: str
    error: str | None = None  # set if the scene failed to load
    rooms: tuple[RoomFinding, ...] = ()
    # Object counts by (name, class); the class is empty if the name is unmapped.
    names: Counter[tuple[str, str]] = field(default_factory=Counter)
    notes: Counter[str] = field(default_factory=Counter)
    triangle_count: int = 0
    label_usage: LabelUsage = field(default_factory=LabelUsage)


@dataclass(frozen=True)
class Findings:
    scenes: tuple[SceneFinding, ...]

    @property
    def rooms(self) -> list[RoomFinding]:
        return [room for scene in self.scenes for room in scene.rooms]

    @property
    def drop_reasons(self) -> Counter[str]:
        """The number of dropped rooms per reason."""
        return Counter(room.drop_reason for room in self.rooms if room.drop_reason)

    @property
    def notes(self) -> Counter[str]:
        return sum((scene.notes for scene in self.scenes), Counter())

    @property
    def classes(self) -> dict[str, Counter[str]]:
        """Object counts by class and name, with the most frequent class first."""
        by_class = self._group_by_class()
        return {
            name: by_class[name]
            for name in sorted(by_class, key=lambda name: -by_class[name].total())
            if name
        }

    @property
    def unmapped(self) -> Counter[str]:
        """Object counts by name, for names without a class."""
        return self._group_by_class().get("", Counter())

    @property
    def unused_label_rows(self) -> list[str]:
        """The names in `scenes.labels` whose rows apply to no object."""
        return find_unused_rows(scene.label_usage for scene in self.scenes)

    @property
    def ambiguous(self) -> Counter[str]:
        """Object counts for names that match several classes, keyed by "NAME as CLASS"."""
        entries = (
            (class_name, name, count)
            for class_name, names in self.classes.items()
            for name, count in names.items()
        )
        return Counter(
            {f"{name} as {class_name}": count for class_name, name, count in entries if is_ambiguous(name)}
        )

    def _group_by_class(self) -> dict[str, Counter[str]]:
        by_class: dict[str, Counter[str]] = {}
        for scene in self.scenes:
            for (name, class_name), count in scene.names.items():
                by_class.setdefault(class_name, Counter())[name] += count
        return by_class


def analyse_scene(scene: Scene, room_filter: RoomFilter) -> SceneFinding:
    instances = [instance for storey in scene.storeys for instance in storey.instances]
    room_findings = [
        RoomFinding(
            room.id,
            room.type,
            room.floor.area,
            room.ceiling_z_m - room.floor_z_m,
            storey.count_objects(room),
            room_filter.get_rejection_reason(room, storey),
        )
        for storey in scene.storeys
        for room in storey.rooms
    ]
    names = Counter((instance.name, instance.class_name) for instance in instances)
    triangle_count = sum(len(instance.model.triangles) for instance in instances)
    return SceneFinding(scene.id, None, tuple(room_findings), names, Counter(scene.notes), triangle_count)
