import dataclasses

import pytest
import shapely

from tests.synthetic_scenes import make_box_room
from viewsel.scenes.floors import count_walls, resolve_overlaps


def test_overlap_is_assigned_to_the_smaller_floor():
    [room] = make_box_room().rooms
    floors = shapely.box(0, 0, 6, 4), shapely.box(0, 0.01, 2, 4), shapely.box(0, 0.01, 2, 4)
    resolved = resolve_overlaps([dataclasses.replace(room, floor=floor) for floor in floors])
    assert [room.floor.area for room in resolved] == pytest.approx([16, 7.98, 0])


@pytest.mark.parametrize("wall_count", range(5))
def test_count_walls_counts_floor_sides_with_a_wall(wall_count):
    storey = make_box_room(walls=wall_count)
    assert count_walls(storey.rooms[0].floor, storey.instances) == wall_count
