"""Floor plans of a scene: one top-down panel per level, clipped above the furniture and coloured by class."""

import colorsys
from collections.abc import Mapping, Sequence

import numpy as np
import shapely
from PIL import Image, ImageDraw, ImageFont

from viewsel.classes import NYU40, get_class_labels
from viewsel.hashing import compute_digest
from viewsel.scenes.height_maps import Grid, compute_height_map
from viewsel.scenes.storey import Room, Scene, Storey

type Rgb = tuple[int, int, int]

ACCEPTED_COLOUR, DROPPED_COLOUR = (0, 120, 50), (200, 30, 30)
_FIXED_COLOURS = {
    "": (255, 0, 200),
    "wall": (50, 50, 56),
    "floor": (238, 234, 226),
    "ceiling": (205, 205, 215),
}
_PANEL_PX, _MIN_CELL_M = 900, 0.01
_CLIP_HEIGHT_M, _MIN_LEVEL_GAP_M = 1.75, 1.5
_MAX_PANELS = 12


def get_plan_colour(name: str) -> Rgb:
    """Return the RGB colour of the class `name` in floor plans. Objects without a class are magenta."""
    if name in _FIXED_COLOURS:
        return _FIXED_COLOURS[name]
    colour_index = int(get_class_labels([name], NYU40)[0]) or int(compute_digest(name)[:4], 16)
    red, green, blue = colorsys.hls_to_rgb(
        colour_index * 0.618034 % 1 * 0.76, 0.45 + colour_index % 3 * 0.13, 0.6
    )
    return round(255 * red), round(255 * green), round(255 * blue)


def draw_scene(scene: Scene, drop_reasons: Mapping[str, str | None]) -> np.ndarray:
    """Return a (H, W, 3) uint8 image with the lowest level on the left.

    `drop_reasons` maps each room id to the reason why the room is dropped, or to None.
    """
    levels = [
        (storey, rooms)
        for storey in scene.storeys
        if storey.instances
        for rooms in _group_rooms_by_level(storey)
    ]
    panels = [_draw_level(storey, rooms, drop_reasons) for storey, rooms in levels[:_MAX_PANELS]]
    height = max((panel.shape[0] for panel in panels), default=1)
    padded = [
        np.pad(panel, ((0, height - len(panel)), (0, 0), (0, 0)), constant_values=255) for panel in panels
    ]
    return np.hstack(padded) if panels else np.full((1, 1, 3), 255, np.uint8)


def _group_rooms_by_level(storey: Storey) -> list[list[Room]]:
    levels: list[list[Room]] = []
    for room in sorted(
        (room for room in storey.rooms if not room.floor.is_empty), key=lambda room: room.floor_z_m
    ):
        if not levels or room.floor_z_m > levels[-1][0].floor_z_m + _MIN_LEVEL_GAP_M:
            levels.append([])
        levels[-1].append(room)
    return levels or [[]]


def render_level(storey: Storey, rooms: Sequence[Room], side_px: int) -> tuple[Image.Image, Grid]:
    """Render `rooms` with a 0.5 m margin and +Y up. Return the image and the grid of its pixels."""
    boxes = np.array([instance.world_bounds for instance in storey.instances])
    low, high = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
    bounds = shapely.total_bounds([room.floor for room in rooms]) if rooms else np.r_[low[:2], high[:2]]
    heights = [room.floor_z_m for room in rooms] or [low[2]]
    grid = Grid.from_bounds(bounds, max(_MIN_CELL_M, (max(bounds[2:] - bounds[:2]) + 1) / side_px), 0.5)
    height_map = compute_height_map(
        storey.instances, grid, (min(heights) - 0.3, max(heights) + _CLIP_HEIGHT_M)
    )
    colours = np.array(
        [(255, 255, 255), *(get_plan_colour(instance.class_name) for instance in storey.instances)], np.uint8
    )
    pixels = colours[height_map.instance]
    for axis in (0, 1):  # darken height discontinuities, such as object outlines
        edges = np.abs(height_map.z_m - np.roll(height_map.z_m, 1, axis)) > 0.04
        pixels[edges] = pixels[edges] // 4 * 3
    return Image.fromarray(pixels.transpose(1, 0, 2)[::-1]), grid


def to_plan_pixels(grid: Grid, points_m: np.ndarray) -> np.ndarray:
    """Convert (N, 2) world points to pixel coordinates in the image that `render_level` drew on `grid`."""
    return (points_m - grid.low_m) / grid.cell_m * (1, -1) + (0, grid.shape[1])


def _draw_level(storey: Storey, rooms: Sequence[Room], drop_reasons: Mapping[str, str | None]) -> np.ndarray:
    image, grid = render_level(storey, rooms, _PANEL_PX)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(13)

    def to_pixels(geometry: shapely.Geometry) -> list[float]:
        return to_plan_pixels(grid, shapely.get_coordinates(geometry)).ravel().tolist()

    for room in sorted(rooms, key=lambda room: not drop_reasons[room.id]):
        colour = DROPPED_COLOUR if drop_reasons[room.id] else ACCEPTED_COLOUR
        for ring in shapely.get_rings(shapely.get_parts(room.floor)):
            draw.line(to_pixels(ring), colour, 2)
        x, y = to_pixels(room.floor.point_on_surface())
        title = " ".join(dict.fromkeys([room.id, "" if room.type in room.id else room.type]))
        draw.text(
            (x, y), " ".join(title.split())[:40], colour, font, "mm", stroke_width=2, stroke_fill="white"
        )
    draw.line([(8, image.height - 8), (8 + 1 / grid.cell_m, image.height - 8)], "black", 2)
    draw.text((8, image.height - 11), "1 m", "black", font, "lb", stroke_width=2, stroke_fill="white")
    return np.asarray(image)
