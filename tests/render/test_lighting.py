"""Tests of the light sources and of the irradiance volume."""

import dataclasses

import numpy as np
import pytest

from tests.synthetic_scenes import make_box_instance, make_box_room
from viewsel.render.light_volume import compute_irradiance, voxelise_storey
from viewsel.render.lighting import sample_room_lighting
from viewsel.render.packed import pack_storey
from viewsel.scenes.materials import Appearance, Material

ROOM_BOUNDS = np.array([[0.0, 0, 0], [5, 4, 2.5]])


def trace_point_light(storey, position, albedo):
    """Return the cell centres, mean irradiance and gradient for a light with an intensity of 1."""
    directions = np.random.default_rng(0).normal(size=(30_000, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    photons = np.tile([*position, 0, 0, 0, *[4 * np.pi / len(directions)] * 3, 1], (len(directions), 1))
    photons[:, 3:6] = directions
    grid = voxelise_storey(pack_storey(storey), np.full((len(storey.instances), 3), albedo), ROOM_BOUNDS)
    centres = grid.origin_m + grid.cell_m * (np.moveaxis(np.indices(grid.voxels.shape[:3]), 0, -1) + 0.5)
    return centres, *compute_irradiance(grid, photons, 0)


def test_direct_light_follows_the_inverse_square_law():
    centres, mean, gradient = trace_point_light(make_box_room(), (2.5, 2, 1.25), albedo=0)
    offsets = np.array([2.5, 2, 1.25]) - centres
    distances = np.linalg.norm(offsets, axis=-1)
    is_sampled = (distances > 1) & (abs(offsets) < (1.8, 1.4, 0.6)).all(axis=-1)
    np.testing.assert_allclose((mean[..., 1] * distances**2)[is_sampled], 0.25, rtol=0.25)
    np.testing.assert_allclose(
        gradient[is_sampled], 2 * offsets[is_sampled] / distances[is_sampled, None], atol=0.3
    )


def test_light_bounces_around_a_screen_but_does_not_cross_a_wall():
    def measure_behind(width_m, albedo):
        wall = dataclasses.replace(make_box_instance((2.5, 0, 0, 2.52, width_m, 2.7)), shell=True)
        centres, mean, _ = trace_point_light(make_box_room(wall), (1, 1, 1.25), albedo)
        return mean[(centres[..., 0] > 2.9) & (centres[..., 1] < 1.5)].mean()

    assert measure_behind(2.5, 0.8) > 0.003
    assert measure_behind(2.5, 0) < 1e-5 and measure_behind(4, 0.8) < 1e-5


def test_windows_and_lit_lamps_are_light_sources():
    window = dataclasses.replace(make_box_instance((4.95, 1, 1, 5, 3, 2)), class_name="window")
    blinds = dataclasses.replace(make_box_instance((4.85, 1, 1.5, 4.9, 3, 2)), class_name="blinds")
    storey = make_box_room(window, blinds, make_box_instance((0.9, 0.9, 1, 1.1, 1.1, 1.2)))
    appearances = [
        Appearance(materials=(Material(glow=glow),)) for glow in [0] * (len(storey.instances) - 1) + [1]
    ]
    day_count = 0
    for seed in range(12):
        lighting = sample_room_lighting(
            storey, pack_storey(storey), appearances, storey.rooms[0], np.random.default_rng(seed)
        )
        window_lights = [light for light in lighting.key_lights if light.axis[0]]
        is_day = lighting.emission_gains[-3] > 0
        assert len(window_lights) == is_day == (lighting.backlights[len(appearances) - 2][1] > 0)
        assert all(
            light.axis[0] < -0.9 and light.position_m == pytest.approx((4.575, 2, 1.5))
            for light in window_lights
        )
        assert is_day or any(light.position_m == pytest.approx((1, 1, 1.1)) for light in lighting.key_lights)
        day_count += is_day
    assert 4 < day_count < 12
