"""The lights in and around a room: its windows, the lamps that are on, and invisible ceiling lights."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from viewsel.render.light_volume import VoxelGrid
from viewsel.scenes.floors import sample_floor_points
from viewsel.scenes.materials import Appearance
from viewsel.scenes.storey import Instance, Room, Storey, compute_bounds

MIN_LAMP_GLOW = 0.5
DOWN = np.array([0.0, 0.0, -1.0])
_MAX_LAMP_SIZE_M = 3.0  # a larger emissive instance has baked lighting
_WINDOW_OFFSET_M = 0.4  # from the pane to its light, which has to be in front of blinds and curtains
_CEILING_OFFSET_M = 0.3
_FLOOR_AREA_PER_LIGHT_M2 = 14.0
_MAX_CEILING_LIGHTS = 64
_COOL_RGB, _WARM_RGB = np.array([0.84, 0.99, 1.22]), np.array([1.3, 0.96, 0.62])
# Weights of the three terms of `Light.profile`.
_WINDOW_PROFILE, _CEILING_PROFILE, _SHADE_PROFILE = (0.03, 1.0, 0.0), (0.2, 0.8, 0.0), (0.5, 0.0, 0.9)


@dataclass(frozen=True)
class Light:
    position_m: np.ndarray  # (3,)
    colour: np.ndarray  # (3,) linear RGB intensity
    axis: np.ndarray  # (3,) unit vector
    # Weights of the emission that is uniform, that follows the cosine to `axis`, and that fills a cone at
    # both ends of `axis`.
    profile: tuple[float, float, float]
    radius_m: float

    @property
    def power(self) -> float:
        """The mean of the channels' intensities, integrated over all directions."""
        return 4 * math.pi * float(self.colour.mean() * np.dot(self.profile, (1, 0.25, 0.3)))


@dataclass(frozen=True)
class Window:
    index: int  # in `Storey.instances`
    centre_m: np.ndarray  # (3,)
    axes: np.ndarray  # (3, 3) unit rows: along the wall, across the wall, and up
    half_size_m: np.ndarray  # (3,) along `axes`


def sample_light_colour(rng: np.random.Generator, min_warmth: float, max_warmth: float) -> np.ndarray:
    """Return (3,) linear RGB between skylight (warmth 0) and a filament lamp (warmth 1)."""
    return _COOL_RGB + (_WARM_RGB - _COOL_RGB) * rng.uniform(min_warmth, max_warmth)


def find_windows(storey: Storey, indices: Sequence[int]) -> list[Window]:
    """Return the instances at `indices` that have the class `window`, with their oriented bounding boxes."""
    windows = []
    for index in indices:
        if (instance := storey.instances[index]).appearance_class == "window":
            vertices = instance.compute_world_vertices()
            x, y = np.linalg.eigh(np.cov(vertices[:, :2].T))[1][:, 1]
            axes = np.array([[x, y, 0], [-y, x, 0], [0, 0, 1]])
            low, high = compute_bounds(vertices @ axes.T)
            windows.append(Window(index, (low + high) / 2 @ axes, axes, np.maximum((high - low) / 2, 0.01)))
    return windows


def create_window_lights(windows: Sequence[Window], grid: VoxelGrid, colour: np.ndarray) -> list[Light]:
    """Return a light on each indoor side of `windows`. `colour` is the (3,) intensity per square metre."""
    lights = []
    for window in windows:
        area_m2 = min(4 * window.half_size_m[0] * window.half_size_m[2], 5)
        for axis in (window.axes[1], -window.axes[1]):
            if grid.has_floor_below(window.centre_m[None] + 2 * _WINDOW_OFFSET_M * axis)[0]:
                position_m = window.centre_m + _WINDOW_OFFSET_M * axis
                tilted_axis = 0.94 * axis + 0.34 * DOWN
                radius_m = 0.6 * math.sqrt(area_m2)
                lights.append(Light(position_m, colour * area_m2, tilted_axis, _WINDOW_PROFILE, radius_m))
    return lights


def is_lit_lamp(instance: Instance, appearance: Appearance) -> bool:
    return (
        instance.appearance_class != "window"
        and appearance.surface.vertex_colours is None
        and any(material.glow >= MIN_LAMP_GLOW for material in appearance.materials)
        and np.ptp(instance.world_bounds, axis=0).max() < _MAX_LAMP_SIZE_M
    )


def create_lamp_light(instance: Instance, appearance: Appearance, room: Room, colour: np.ndarray) -> Light:
    """Return the light at the centre of the emissive part of `instance`."""
    corners = instance.compute_world_triangles()
    if (material_indices := appearance.surface.material_indices) is not None:
        is_emissive = np.array([material.glow >= MIN_LAMP_GLOW for material in appearance.materials])
        corners = corners[is_emissive[material_indices]] if is_emissive[material_indices].any() else corners
    position_m = compute_bounds(corners.reshape(-1, 3)).mean(axis=0)
    if position_m[2] < room.floor_z_m + 0.75 * (room.ceiling_z_m - room.floor_z_m):
        return Light(position_m, 0.45 * colour, DOWN, _SHADE_PROFILE, 0.2)
    position_m[2] = min(position_m[2], room.ceiling_z_m - _CEILING_OFFSET_M)
    return Light(position_m, 1.6 * colour, DOWN, _CEILING_PROFILE, 0.3)


def sample_ceiling_lights(
    room: Room, grid: VoxelGrid, colour: np.ndarray, rng: np.random.Generator
) -> tuple[list[Light], list[Light]]:
    """Return invisible lights below the ceiling of `room`, and those of the rooms around it in `grid`."""
    height_m = room.floor_z_m + np.clip(room.ceiling_z_m - room.floor_z_m, 1, 6) - _CEILING_OFFSET_M

    def create_lights(points_m: np.ndarray, count: int) -> list[Light]:
        positions_m = np.c_[points_m, np.full(len(points_m), height_m)]
        # A light above a wardrobe or inside a wall would illuminate nothing.
        is_usable = grid.has_floor_below(positions_m) & grid.is_empty(positions_m + 0.3 * DOWN)
        light = Light(DOWN, colour, DOWN, _CEILING_PROFILE, 0.35)
        return [
            dataclasses.replace(light, position_m=position_m, colour=colour * rng.lognormal(0, 0.5))
            for position_m in positions_m[is_usable][:count]
        ]

    count = min(math.ceil(room.floor.area / _FLOOR_AREA_PER_LIGHT_M2), _MAX_CEILING_LIGHTS)
    low, high = grid.bounds_m[:, :2]
    cell_counts = np.ceil((high - low) / 2.5).clip(1, 8).astype(int)
    cells = np.indices(cell_counts.tolist()).reshape(2, -1).T
    points_m = low + (cells + rng.uniform(0.2, 0.8, cells.shape)) / cell_counts * (high - low)
    return (
        create_lights(sample_floor_points(room, 4 * count, rng), count),
        create_lights(points_m[~shapely.dwithin(room.floor, shapely.points(points_m), 0.4)], len(points_m)),
    )
