"""A floor and walls behind the object, in the camera's perspective, which shows the elevation."""

import numpy as np
from PIL import Image

from viewsel.camera import Intrinsics
from viewsel.orientation.meshes import NormalizedMesh
from viewsel.orientation.shading import SUPERSAMPLING
from viewsel.scenes.procedural_materials.choice import sample_default_material

_FLOOR_COUNT = 400  # distinct floor materials
_WALL_GAP_M = (0.05, 4.0)  # from the object, log-uniform
_WALL_PHOTO_HEIGHT_M = (1.2, 3.0)
_MAX_SHADOW = 0.75  # fraction of the floor's brightness that is lost below the object
_SHADOW_EDGE_M = (0.04, 0.3)


def render_surroundings(
    mesh: NormalizedMesh,
    cam_to_world: np.ndarray,
    camera: Intrinsics,
    wall_photo: Image.Image,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the (H, W, C) uint8 view of a room corner with `wall_photo` on its walls, in that photo's mode.

    The floor is at z = 0, and has a material of the built-in rooms and the shadow of `mesh`.
    """
    supersampled = camera.scale_to_size(SUPERSAMPLING * camera.width, SUPERSAMPLING * camera.height)
    rays = (supersampled.compute_ray_directions() @ cam_to_world[:3, :3].T).astype(np.float32)
    eye_m = cam_to_world[:3, 3].astype(np.float32)
    # Most objects are parallel to the walls.
    yaw = rng.normal(0, 0.1) if rng.random() < 0.5 else rng.uniform(0, np.pi / 2)
    axes = np.array([[np.cos(yaw), np.sin(yaw), 0], [-np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]], np.float32)
    axes[:2] *= np.where(axes[:2] @ eye_m > 0, -1, 1)[:, None]  # the walls are beyond the object
    room_rays, room_eye_m = rays @ axes.T, axes @ eye_m
    walls_m = max(mesh.size_m[:2]) / 2 + np.exp(rng.uniform(*np.log(_WALL_GAP_M).tolist(), size=2))
    distances = [
        *((walls_m[axis] - room_eye_m[axis]) / np.maximum(room_rays[..., axis], 1e-3) for axis in (0, 1)),
        max(room_eye_m[2], 0.01) / np.maximum(-room_rays[..., 2], 1e-4),
    ]
    distance = np.minimum.reduce(distances).astype(np.float32)
    x, y, z = np.moveaxis(room_eye_m + room_rays * distance[..., None], -1, 0)
    along_walls_m = np.where(distances[0] < distances[1], walls_m[1] - y, x - walls_m[0])
    wall_pixels = np.asarray(wall_photo.convert("RGB"))
    wall_pixels = np.hstack([wall_pixels, wall_pixels[:, ::-1]])
    pixels_per_m = wall_photo.height / rng.uniform(*_WALL_PHOTO_HEIGHT_M)
    image = _sample_texture(
        wall_pixels,
        along_walls_m * pixels_per_m + rng.uniform(0, wall_pixels.shape[1]),
        -z * pixels_per_m - 1,
    )
    is_floor = distance == distances[2].astype(np.float32)
    floor_points_m = eye_m[:2] + rays[is_floor][:, :2] * distance[is_floor][:, None]
    shadow = _compute_shadow(mesh, floor_points_m, rng)
    image[is_floor] = _sample_floor(x[is_floor], y[is_floor], rng) * shadow[:, None]
    reduced = Image.fromarray(image).reduce(SUPERSAMPLING).convert(wall_photo.mode)
    return np.array(reduced).reshape(camera.height, camera.width, -1)


def _sample_floor(x_m: np.ndarray, y_m: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the (N, 3) colours, from 0 to 255, of a random floor at the (N,) positions."""
    material = sample_default_material("floor", str(rng.integers(_FLOOR_COUNT)))
    assert material.texture
    pixels, (tile_width_m, tile_height_m) = material.texture.pixels, material.tile_m or (1, 1)
    texels = _sample_texture(pixels, x_m / tile_width_m * pixels.shape[1], y_m / tile_height_m * len(pixels))
    return texels * (np.array(material.colour) * rng.uniform(0.5, 1))


def _compute_shadow(mesh: NormalizedMesh, points_m: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the (N,) brightness factors of the (N, 2) floor points, around the object's footprint."""
    offsets_m = abs(points_m - rng.normal(0, 0.08, 2)) - np.asarray(mesh.size_m[:2]) / 3
    distances_m = np.linalg.norm(np.maximum(offsets_m, 0), axis=1)
    return 1 - rng.uniform(0, _MAX_SHADOW) * np.exp(-((distances_m / rng.uniform(*_SHADOW_EDGE_M)) ** 2))


def _sample_texture(pixels: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the nearest pixels of the (H, W, 3) image, which repeats in both directions."""
    height, width = pixels.shape[:2]
    indices = np.floor(rows).astype(np.intp) % height * width + np.floor(columns).astype(np.intp) % width
    return pixels.reshape(-1, 3).take(indices, axis=0)
