"""Shade rasterised facets: lighting is computed once per facet, and 2 x 2 samples are averaged per pixel."""

import math
from typing import NamedTuple

import numpy as np

from viewsel.camera import Intrinsics
from viewsel.jit import kernel, leaf_kernel
from viewsel.render.packed import PackedStorey
from viewsel.render.raster import rasterise_facets

SUPERSAMPLING = 2  # samples along each side of a pixel
_OCCLUSION_RADIUS_M = 0.07  # sampling radius of the ambient occlusion


class DirectionalLighting(NamedTuple):
    """Directional (parallel) lights and an ambient term."""

    lights: np.ndarray  # (L, 3) world-space vectors towards each light; the length is the intensity
    ambient: float
    ambient_occlusion: float = 0.0  # strength, from 0 to 1


class InstanceMaterials(NamedTuple):
    """The materials of N instances, indexed by instance id."""

    colours: np.ndarray  # (1 + N, C) float32 from 0 to 1; C is the image's channel count
    texture_parameters: np.ndarray  # (1 + N, 2) float32: texture strength, and texels per metre
    texture: np.ndarray  # (256, 256) float32 with zero mean


_NO_TEXTURE = np.zeros((256, 256), np.float32)


def create_solid_materials(colours: np.ndarray) -> InstanceMaterials:
    return InstanceMaterials(colours.astype(np.float32), np.zeros((len(colours), 2), np.float32), _NO_TEXTURE)


def render_onto_image(
    image: np.ndarray,
    storey: PackedStorey,
    cam_to_world: np.ndarray,
    camera: Intrinsics,
    lighting: DirectionalLighting,
    materials: InstanceMaterials,
) -> None:
    """Render `storey` over the (H, W, C) uint8 `image` in place. `image` has the size of `camera`."""
    supersampled_camera = camera.scale_to_size(SUPERSAMPLING * camera.width, SUPERSAMPLING * camera.height)
    raster = rasterise_facets(storey, cam_to_world, supersampled_camera)
    pose = np.ascontiguousarray(cam_to_world[:3], np.float32)
    colours, dominant_axes = _shade_facets(
        raster.normal, raster.instance, pose, lighting.lights, lighting.ambient, materials.colours
    )
    brightness = None
    if lighting.ambient_occlusion or materials.texture_parameters.any():
        intrinsics = (
            float(supersampled_camera.fx),
            float(supersampled_camera.fy),
            float(supersampled_camera.cx),
            float(supersampled_camera.cy),
        )
        texture_parameters = materials.texture_parameters[raster.instance]
        brightness = _compute_brightness(
            raster.depth_m,
            raster.facet,
            dominant_axes,
            texture_parameters,
            materials.texture,
            pose,
            intrinsics,
            lighting.ambient_occlusion,
        )
    _resolve_samples(raster.facet, colours, brightness, image)


@kernel
def _shade_facets(
    normals: np.ndarray,
    instances: np.ndarray,
    pose: np.ndarray,
    lights: np.ndarray,
    ambient: float,
    albedo: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each facet's (F, C) colour from 0 to 255, and the (F,) world axis closest to its normal."""
    colours = np.zeros((len(normals), albedo.shape[1]), np.float32)
    dominant_axes = np.zeros(len(normals), np.int8)
    for facet_index in range(1, len(normals)):
        x, y, z = _rotate_vector(
            pose, normals[facet_index, 0], normals[facet_index, 1], normals[facet_index, 2]
        )
        irradiance = ambient * (1 + 0.4 * z)
        for light_index in range(len(lights)):
            irradiance += max(
                x * lights[light_index, 0] + y * lights[light_index, 1] + z * lights[light_index, 2], 0
            )
        for channel in range(albedo.shape[1]):  # the square root approximates display gamma
            colours[facet_index, channel] = min(
                255 * albedo[instances[facet_index], channel] * math.sqrt(irradiance), 255
            )
        dominant_axes[facet_index] = 2 if abs(z) > max(abs(x), abs(y)) else abs(y) > abs(x)
    return colours, dominant_axes


@leaf_kernel
def _rotate_vector(pose: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z,
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z,
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z,
    )


@kernel
def _compute_brightness(
    depth_m: np.ndarray,
    facet: np.ndarray,
    dominant_axes: np.ndarray,
    texture_parameters: np.ndarray,
    texture: np.ndarray,
    pose: np.ndarray,
    intrinsics: tuple[float, float, float, float],
    occlusion_strength: float,
) -> np.ndarray:
    """Return (H, W) brightness factors from a texture projected in world space and from ambient occlusion."""
    fx, fy, cx, cy = intrinsics
    brightness = np.ones((len(facet) // SUPERSAMPLING, facet.shape[1] // SUPERSAMPLING), np.float32)
    for row in range(0, len(facet), SUPERSAMPLING):
        for column in range(0, facet.shape[1], SUPERSAMPLING):
            facet_index, depth = facet[row, column], depth_m[row, column]
            if facet_index == 0:
                continue
            x, y, z = _rotate_vector(pose, (column - cx) / fx * depth, (row - cy) / fy * depth, depth)
            x, y, z = x + pose[0, 3], y + pose[1, 3], z + pose[2, 3]
            u, v = (
                (y, z)
                if dominant_axes[facet_index] == 0
                else (x, z)
                if dominant_axes[facet_index] == 1
                else (x, y)
            )
            texel = texture[
                int(v * texture_parameters[facet_index, 1] + 4000) & 255,
                int(u * texture_parameters[facet_index, 1] + 4160) & 255,
            ]
            column_offset, row_offset = _OCCLUSION_RADIUS_M * fx / depth, _OCCLUSION_RADIUS_M * fy / depth
            occlusion = _estimate_occlusion(
                depth_m, row, column, 0, int(column_offset)
            ) + _estimate_occlusion(depth_m, row, column, int(row_offset), 0)
            occlusion += _estimate_occlusion(
                depth_m, row, column, int(row_offset / 3), int(column_offset / 3)
            )
            occlusion += _estimate_occlusion(
                depth_m, row, column, int(row_offset / 3), -int(column_offset / 3)
            )
            factor = max(1 + texture_parameters[facet_index, 0] * texel, 0.1) * (
                1 - occlusion_strength * occlusion / 4
            )
            brightness[row // SUPERSAMPLING, column // SUPERSAMPLING] = factor
    return brightness


@leaf_kernel
def _estimate_occlusion(
    depth_m: np.ndarray, row: int, column: int, row_offset: int, column_offset: int
) -> float:
    """Return the occlusion from 0 to 1, from a point's depth behind the line between two opposite neighbours.

    The occlusion falls back to 0 if the neighbours are far in front of the point.
    """
    height, width = depth_m.shape
    if not (
        row_offset <= row < height - row_offset and abs(column_offset) <= column < width - abs(column_offset)
    ):
        return 0.0
    first_depth, second_depth = (
        depth_m[row - row_offset, column - column_offset],
        depth_m[row + row_offset, column + column_offset],
    )
    if first_depth == 0 or second_depth == 0:
        return 0.0
    depth_offset = (
        depth_m[row, column] - 2 * first_depth * second_depth / (first_depth + second_depth)
    ) / _OCCLUSION_RADIUS_M
    return max(min(depth_offset, 1.0, 2 - depth_offset / 2), 0.0)


@leaf_kernel
def _resolve_samples(
    facet: np.ndarray, colours: np.ndarray, brightness: np.ndarray | None, image: np.ndarray
) -> None:
    for row in range(image.shape[0]):
        upper, lower = facet[2 * row], facet[2 * row + 1]
        for column in range(np.uint64(image.shape[1])):
            left, right = np.uint64(2) * column, np.uint64(2) * column + np.uint64(1)
            a, b, c, d = (
                np.uint32(upper[left]),
                np.uint32(upper[right]),
                np.uint32(lower[left]),
                np.uint32(lower[right]),
            )
            if a | b | c | d == 0:
                continue
            background_count = np.float32((a == 0) + (b == 0) + (c == 0) + (d == 0))
            for channel in range(image.shape[2]):
                total = colours[a, channel] + colours[b, channel] + colours[c, channel] + colours[d, channel]
                if brightness is not None:
                    total *= brightness[row, column]
                total += background_count * np.float32(image[row, column, channel])
                image[row, column, channel] = np.uint8(
                    min(total * np.float32(0.25) + np.float32(0.5), np.float32(255))
                )
