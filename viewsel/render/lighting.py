"""Random lighting of a room: shadow maps of its strongest lights, indirect light and a reflection probe."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from viewsel.camera import Intrinsics
from viewsel.render.light_sources import (
    DOWN,
    Light,
    Window,
    create_lamp_light,
    create_window_lights,
    find_windows,
    is_lit_lamp,
    sample_ceiling_lights,
    sample_light_colour,
)
from viewsel.render.light_volume import (
    VoxelGrid,
    compute_irradiance,
    find_instances_in_bounds,
    voxelise_storey,
)
from viewsel.render.packed import PackedStorey
from viewsel.render.raster import RasterBatch, rasterise_views
from viewsel.scenes.floors import sample_floor_points
from viewsel.scenes.materials import Appearance
from viewsel.scenes.storey import Room, Storey

KEY_LIGHT_COUNT = 3
_NEIGHBOUR_MARGIN_M = 3.5  # the distance around the room within which light is computed
_NIGHT_PROBABILITY = 0.25
_PHOTON_COUNT = 8000
_CUBE_SIZE_PX, _PROBE_SIZE_PX = 80, 40
_TRANSLUCENT_CLASSES = {"blinds": 0.55, "curtain": 0.3}  # the fraction of a window's radiance that passes
_DARK_LIGHT = Light(DOWN, np.zeros(3), DOWN, (1, 0, 0), 1)
# The right, down and forward axes of the six faces of an OpenGL cube map.
_CUBE_AXES = np.array([
    [[0, 0, -1], [0, -1, 0], [1, 0, 0]], [[0, 0, 1], [0, -1, 0], [-1, 0, 0]],
    [[1, 0, 0], [0, 0, 1], [0, 1, 0]], [[1, 0, 0], [0, 0, -1], [0, -1, 0]],
    [[1, 0, 0], [0, -1, 0], [0, 0, 1]], [[-1, 0, 0], [0, -1, 0], [0, 0, -1]],
])  # fmt: skip


@dataclass(frozen=True)
class RoomLighting:
    """A room's light, in world axes and linear RGB. The mean irradiance in the room is about 1."""

    key_lights: tuple[Light, ...]  # the KEY_LIGHT_COUNT lights that are shaded per pixel
    shadow_maps: np.ndarray  # (KEY_LIGHT_COUNT, 6, S, S) float32 cube maps of depth in metres
    volume_bounds_m: np.ndarray  # (2, 3)
    cell_m: float
    mean_irradiance: np.ndarray  # (X, Y, Z, 3) of all other light; see `compute_irradiance`
    irradiance_gradient: np.ndarray  # (X, Y, Z, 3)
    probe: np.ndarray  # (6, P, P, 4) float32 cube map of albedo and emission, for glossy reflections
    probe_position_m: np.ndarray  # (3,)
    room_bounds_m: np.ndarray  # (2, 3)
    emission_gains: np.ndarray  # (N,) by instance: multiplies `Material.glow`; 0 for a window at night
    backlights: dict[int, tuple[Window, float]]  # by instance: the window behind it, and its emission there
    brightness: float  # the target of automatic exposure: a mean linear value


def sample_room_lighting(
    storey: Storey,
    packed: PackedStorey,
    appearances: Sequence[Appearance],
    room: Room,
    rng: np.random.Generator,
) -> RoomLighting:
    """Sample the time of day and the strength and colour of each light in and around `room`."""
    room_bounds_m = np.c_[np.reshape(room.floor.bounds, (2, 2)), (room.floor_z_m, room.ceiling_z_m)]
    room_bounds_m[1, 2] = room.floor_z_m + np.clip(room.ceiling_z_m - room.floor_z_m, 1, 12)
    bounds_m = room_bounds_m.copy()
    bounds_m[0, :2] = np.maximum(bounds_m[0] - _NEIGHBOUR_MARGIN_M, packed.world_bounds[:, :3].min(axis=0))[
        :2
    ]
    bounds_m[1, :2] = np.minimum(bounds_m[1] + _NEIGHBOUR_MARGIN_M, packed.world_bounds[:, 3:].max(axis=0))[
        :2
    ]
    indices = find_instances_in_bounds(packed, bounds_m).tolist()
    lamp_indices = [index for index in indices if is_lit_lamp(storey.instances[index], appearances[index])]
    windows = find_windows(storey, indices)
    albedos = np.array([appearance.materials[0].mean_colour for appearance in appearances]) ** 2.2
    level_clusters = packed.level_clusters.copy()
    level_clusters[lamp_indices] = 0  # a lamp does not occlude its own light
    occluders = packed._replace(level_clusters=level_clusters)
    # Half of the saturation is removed, because a camera's white balance removes most of the colour cast.
    grid = voxelise_storey(occluders, 0.45 * (albedos + albedos.mean(axis=1, keepdims=True)), bounds_m)

    is_day = rng.random() > _NIGHT_PROBABILITY
    lamp_colour = sample_light_colour(rng, 0.25, 0.85)
    daylight = sample_light_colour(rng, 0, 0.4) * rng.lognormal(0.3, 0.9)
    lights = create_window_lights(windows, grid, daylight) if is_day else []
    lights += [
        create_lamp_light(
            storey.instances[index], appearances[index], room, lamp_colour * rng.lognormal(0, 0.4)
        )
        for index in lamp_indices
    ]
    ceiling_lights, neighbour_lights = sample_ceiling_lights(room, grid, lamp_colour, rng)
    ceiling_gain = rng.uniform(0.2, 1) ** 2
    lights += [dataclasses.replace(light, colour=light.colour * ceiling_gain) for light in ceiling_lights]
    key_lights, other_lights = _normalise_lights(lights, neighbour_lights, room, room_bounds_m)
    mean, gradient = compute_irradiance(
        grid, _sample_photons(key_lights, other_lights, rng), int(rng.integers(2**32))
    )
    ambient = rng.uniform(0.02, 0.08) + 0.3 * room.open
    gradient *= mean[..., 1:2] / (mean[..., 1:2] + np.float32(ambient))

    emission_gains = np.ones(len(appearances))
    emission_gains[lamp_indices] = rng.uniform(1.2, 3)
    window_gain = is_day * rng.lognormal(0.7, 0.6)
    emission_gains[[window.index for window in windows]] = window_gain
    backlights = _find_backlights(storey, indices, windows, window_gain, rng)
    emissions = emission_gains * [max(material.glow for material in entry.materials) for entry in appearances]
    for index, (_, emission) in backlights.items():
        emissions[index] = emission / 2
    probe_position_m = _sample_probe_position(room, grid, room_bounds_m, rng)
    key_lights += [_DARK_LIGHT] * (KEY_LIGHT_COUNT - len(key_lights))
    depths_m = _render_cube_maps(occluders, np.array([light.position_m for light in key_lights])).depth_m
    return RoomLighting(
        key_lights=tuple(key_lights),
        shadow_maps=np.where(depths_m > 0, depths_m, np.float32(1e6)).reshape(-1, 6, *depths_m.shape[1:]),
        volume_bounds_m=grid.bounds_m,
        cell_m=grid.cell_m,
        mean_irradiance=mean + np.float32(ambient),
        irradiance_gradient=gradient,
        probe=_render_probe(packed, probe_position_m, np.c_[albedos, emissions]),
        probe_position_m=probe_position_m,
        room_bounds_m=room_bounds_m,
        emission_gains=emission_gains,
        backlights=backlights,
        brightness=rng.uniform(0.2, 0.34),
    )


def _normalise_lights(
    lights: list[Light], neighbour_lights: list[Light], room: Room, room_bounds_m: np.ndarray
) -> tuple[list[Light], list[Light]]:
    """Scale the lights to a mean irradiance of 1. Return the strongest in `room`, and all the others."""
    is_inside = [room.floor.dwithin(shapely.Point(light.position_m[:2]), 0.1) for light in lights]
    inside_lights = sorted(
        (light for light, inside in zip(lights, is_inside, strict=True) if inside),
        key=lambda light: -light.power,
    )
    outside_lights = [light for light, inside in zip(lights, is_inside, strict=True) if not inside]
    area_m2 = 2 * room.floor.area + room.floor.length * np.ptp(room_bounds_m[:, 2])
    gain = 0.8 * area_m2 / (sum(light.power for light in inside_lights) or 1)

    def scale_lights(entries: list[Light], factor: float) -> list[Light]:
        return [dataclasses.replace(light, colour=light.colour * factor) for light in entries]

    return scale_lights(inside_lights[:KEY_LIGHT_COUNT], gain), [
        *scale_lights(inside_lights[KEY_LIGHT_COUNT:], gain),
        *scale_lights(outside_lights + neighbour_lights, 2),
    ]


def _sample_photons(
    key_lights: list[Light], other_lights: list[Light], rng: np.random.Generator
) -> np.ndarray:
    """Return the `photons` of `compute_irradiance`. Those of `key_lights` count only after a bounce."""
    if not (lights := key_lights + other_lights):
        return np.empty((0, 10))
    powers = np.array([light.power for light in lights])
    counts = np.ceil(_PHOTON_COUNT * powers / powers.sum()).astype(int)
    positions_m, colours, axes, profiles = (
        np.repeat([getattr(light, name) for light in lights], counts, axis=0)
        for name in ("position_m", "colour", "axis", "profile")
    )
    # The R2 sequence spreads the directions of each light evenly.
    u, v = (rng.random((2, 1)) + np.outer((0.7548776662, 0.5698402910), np.arange(counts.sum()))) % 1
    z, azimuth = 2 * u - 1, 2 * np.pi * v
    directions = np.c_[np.sqrt(1 - z * z) * np.cos(azimuth), np.sqrt(1 - z * z) * np.sin(azimuth), z]
    cosines = np.einsum("pi,pi->p", directions, axes)
    weights = profiles[:, 0] + profiles[:, 1] * cosines.clip(min=0) + profiles[:, 2] * (abs(cosines) > 0.7)
    weights *= np.repeat(4 * np.pi / counts, counts)
    is_direct = np.repeat(np.arange(len(lights)) >= len(key_lights), counts)
    return np.c_[positions_m, directions, colours * weights[:, None], is_direct]


def _find_backlights(
    storey: Storey, indices: list[int], windows: list[Window], window_gain: float, rng: np.random.Generator
) -> dict[int, tuple[Window, float]]:
    """Return `RoomLighting.backlights` for the blinds and curtains among the instances at `indices`."""
    backlights, gain = {}, window_gain * rng.uniform(0.2, 1)
    for index in indices:
        instance = storey.instances[index]
        if windows and (transmittance := _TRANSLUCENT_CLASSES.get(instance.appearance_class)):
            centre_m = instance.world_bounds.mean(axis=0)
            window = min(windows, key=lambda window: float(np.linalg.norm(window.centre_m - centre_m)))
            if abs(window.axes[1] @ (window.centre_m - centre_m)) < 0.6:
                backlights[index] = window, gain * transmittance
    return backlights


def _sample_probe_position(
    room: Room, grid: VoxelGrid, room_bounds_m: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return an empty (3,) position near the centre of `room`."""
    centre_m = room_bounds_m.mean(axis=0)
    positions_m = np.c_[sample_floor_points(room, 24, rng), np.full(24, centre_m[2])]
    return positions_m[
        np.lexsort([np.linalg.norm(positions_m - centre_m, axis=1), ~grid.is_empty(positions_m)])[0]
    ]


def _render_probe(packed: PackedStorey, position_m: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Return `RoomLighting.probe`, given each instance's albedo and emission as (N, 4) `colours`."""
    instance = _render_cube_maps(packed, position_m[None]).instance
    colours = np.vstack([np.ones(4), colours]).astype(np.float32)
    colours[colours[:, 3] > 0.3, :3] = 0.8
    step = _CUBE_SIZE_PX // _PROBE_SIZE_PX
    return (colours.take(instance[:, ::step, ::step], 0) + colours.take(instance[:, 1::step, 1::step], 0)) / 2


def _render_cube_maps(packed: PackedStorey, positions_m: np.ndarray) -> RasterBatch:
    """Render six faces for each of the (L, 3) `positions_m`."""
    poses = np.tile(np.eye(4), (len(positions_m), 6, 1, 1))
    poses[..., :3, :3], poses[..., :3, 3] = _CUBE_AXES.transpose(0, 2, 1), positions_m[:, None]
    size, focal, centre = _CUBE_SIZE_PX, _CUBE_SIZE_PX / 2, (_CUBE_SIZE_PX - 1) / 2
    return rasterise_views(
        packed, poses.reshape(-1, 4, 4), Intrinsics(size, size, focal, focal, centre, centre), 0.7
    )
