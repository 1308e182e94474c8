"""The filter that decides which rooms are searched for views."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat

from viewsel.scenes.floors import count_walls
from viewsel.scenes.storey import Room, Storey
from viewsel.settings import settings


@settings
class RoomFilter:
    min_area_m2: NonNegativeFloat = 3.0
    max_area_m2: PositiveFloat | None = None
    min_walls: NonNegativeInt = 0
    min_objects: NonNegativeInt = 3

    def get_rejection_reason(self, room: Room, storey: Storey) -> str | None:
        """Return why `room` is skipped, naming the setting responsible if any, or None if it is accepted."""
        if room.unfit:
            return room.unfit
        if room.floor.is_empty:
            return "no floor"
        if room.ceiling_z_m <= room.floor_z_m:
            return "no space above the floor"
        if room.floor.area < self.min_area_m2:
            return f"smaller than scenes.rooms.min_area_m2={self.min_area_m2:g}"
        if self.max_area_m2 is not None and room.floor.area > self.max_area_m2:
            return f"larger than scenes.rooms.max_area_m2={self.max_area_m2:g}"
        if storey.count_objects(room) < self.min_objects:
            return f"fewer objects than scenes.rooms.min_objects={self.min_objects}"
        if self.min_walls and count_walls(room.floor, storey.instances) < self.min_walls:
            return f"fewer walls than scenes.rooms.min_walls={self.min_walls}"
        return None
