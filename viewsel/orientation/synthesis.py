"""Synthesise labelled renders of one object.

Azimuth 0 faces the camera, 90 faces image left, and 180 shows the back. Elevation is the camera's angle above
the object. Boxes in this module are (x0, y0, x1, y1) in normalised image coordinates: x / z and y / z in the
camera frame.
"""

import io
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter

from viewsel.camera import Intrinsics, compute_view_directions, make_poses
from viewsel.orientation.appearance import (
    create_grey_materials,
    create_tiling_texture,
    sample_lighting,
    sample_materials,
)
from viewsel.orientation.backgrounds import Backgrounds
from viewsel.orientation.meshes import RADIUS_M, NormalizedMesh
from viewsel.orientation.occluders import (
    ObjectScene,
    add_occluders,
    create_object_scene,
    estimate_seat_height_m,
)
from viewsel.orientation.photos import PADDING_GREY, expand_box
from viewsel.orientation.settings import CropSettings, SynthesisSettings
from viewsel.orientation.shading import DirectionalLighting, create_solid_materials, render_onto_image
from viewsel.orientation.surroundings import render_surroundings
from viewsel.render.raster import rasterise_views

_VIEWS_PER_SCENE = 3
# Number of distinct backgrounds per call, because decoding a large photo takes as long as many renders.
_BACKGROUNDS_PER_CALL = 16
_PROBE_SIZE = 48  # side in pixels of the raster that measures the object's visibility
_MIN_VISIBLE_FRACTION = 0.18
_USUAL_ELEVATION_FRACTION = 0.85  # fraction of elevations drawn from `usual_elevation_deg`
_MIN_CROP_SCALE = 0.25  # longer side of the most degraded crop, as a fraction of `CropSettings.size`
# Margin between the object and each edge of an uncropped photo, as a fraction of the object's side.
_UNBOXED_MARGIN = (0.0, 0.7)
_JPEG_QUALITY = 92
_EYE_HEIGHT_M = (0.9, 1.7)
_MAX_OFF_AXIS_DEG = (26, 20)  # of the object in a handheld photo, horizontally and vertically


@dataclass(frozen=True)
class ObjectRender:
    jpeg: bytes  # the box with its context margin; a degraded render has its own size and aspect ratio
    azimuth_deg: float
    elevation_deg: float
    visible_fraction: float  # fraction of the silhouette that is neither occluded nor truncated


def synthesise_renders(
    mesh: NormalizedMesh,
    count: int,
    synthesis: SynthesisSettings,
    crop_settings: CropSettings,
    backgrounds: Backgrounds,
    rng: np.random.Generator,
) -> Iterator[ObjectRender]:
    isolated_scene, mode = create_object_scene(mesh), "RGB" if crop_settings.colour else "L"
    seat_height_m = estimate_seat_height_m(mesh, isolated_scene)
    azimuths, elevations = _sample_angles(synthesis, count, rng)
    rolls, distances = rng.normal(0, synthesis.roll_deg, count), rng.uniform(*synthesis.distance, count)
    camera_poses = compute_orbit_poses(mesh, azimuths, elevations, rolls, distances)
    if synthesis.handheld:
        is_handheld = rng.random(count) < synthesis.handheld
        handheld_poses = _sample_handheld_poses(mesh, azimuths, elevations, rolls, synthesis.distance, rng)
        camera_poses[is_handheld] = handheld_poses[is_handheld]
    background_indices = rng.choice(rng.integers(len(backgrounds), size=_BACKGROUNDS_PER_CALL), count)
    for index, pose in enumerate(camera_poses):
        if index % _VIEWS_PER_SCENE == 0:
            occluded_scene = add_occluders(mesh, seat_height_m, synthesis.company, rng)
            texture = (
                create_tiling_texture(backgrounds.load_image(background_indices[index - 1], mode))
                if synthesis.materials
                else None
            )
        scene, box, image_bounds, visible_fraction = _sample_visible_region(
            mesh, isolated_scene, occluded_scene, pose, synthesis, rng
        )
        unboxed = rng.random() < synthesis.unboxed
        box = box + np.tile(box[2:] - box[:2], 2) * _sample_box_jitter(
            _UNBOXED_MARGIN if unboxed else synthesis.slack, rng
        )
        box = np.clip(box, image_bounds[[0, 1, 0, 1]], image_bounds[[2, 3, 2, 3]])
        crop_box = expand_box(box, crop_settings.context)
        degraded = rng.random() < synthesis.degraded
        size = (
            _sample_crop_size(crop_box, crop_settings, rng)
            if degraded
            else (crop_settings.size, crop_settings.size)
        )
        camera = _create_box_camera(crop_box, *size)
        if (background_choice := rng.random()) < synthesis.clutter:
            photo = backgrounds.load_image(background_indices[index], mode)
            image = (
                render_surroundings(mesh, pose, camera, photo, rng)
                if background_choice < synthesis.clutter * synthesis.floors and pose[2, 3] > 0
                else _sample_background(photo, size, rng)
            )
        else:
            grey = round(255 * rng.uniform(*synthesis.plain_grey))
            image = np.full((size[1], size[0], len(mode)), grey, np.uint8)
        materials = (
            create_grey_materials(scene, len(mode))
            if texture is None
            else sample_materials(scene, len(mode), texture, rng)
        )
        render_onto_image(image, scene.storey, pose, camera, sample_lighting(synthesis, rng), materials)
        if degraded:
            image = _degrade_image(image, rng)
        _pad_outside_bounds(image, crop_box, box if unboxed else image_bounds)
        jpeg = _encode_jpeg(image, int(rng.integers(65, 96)) if degraded else _JPEG_QUALITY)
        yield ObjectRender(jpeg, float(azimuths[index]), float(elevations[index]), visible_fraction)


def render_preview(mesh: NormalizedMesh, azimuth_deg: float, elevation_deg: float, size: int) -> Image.Image:
    """Render the object alone on white, with its true aspect ratio, lit from the camera's side."""
    [pose] = compute_orbit_poses(
        mesh, *np.array([[azimuth_deg], [np.clip(elevation_deg, -89, 89)], [0], [5]])
    )
    image, scene = np.full((size, size, 3), 255, np.uint8), create_object_scene(mesh)
    lighting = DirectionalLighting(np.array([[-0.3, -0.45, -0.4]]) @ pose[:3, :3].T, 0.3, 0.7)
    materials = create_solid_materials(np.tile([0.5, 0.66, 0.85], (len(scene.material_groups), 1)))
    render_onto_image(
        image,
        scene.storey,
        pose,
        _create_box_camera(0.21 * np.array([-1, -1, 1, 1]), size, size),
        lighting,
        materials,
    )
    return Image.fromarray(image)


def compute_orbit_poses(
    mesh: NormalizedMesh,
    azimuth_deg: np.ndarray,
    elevation_deg: np.ndarray,
    roll_deg: np.ndarray,
    distance: np.ndarray,
) -> np.ndarray:
    """Return (N, 4, 4) camera poses that look at the centre of the object's bounding box."""
    yaw, tilt = np.radians(azimuth_deg + 90), np.radians(elevation_deg)
    positions = np.array([0, 0, mesh.size_m[2] / 2]) - RADIUS_M * distance[:, None] * compute_view_directions(
        yaw, tilt
    )
    return make_poses(positions, yaw, tilt, np.radians(roll_deg))


def _sample_handheld_poses(
    mesh: NormalizedMesh,
    azimuth_deg: np.ndarray,
    elevation_deg: np.ndarray,
    roll_deg: np.ndarray,
    distance_range: tuple[float, float],
    rng: np.random.Generator,
) -> np.ndarray:
    """Return (N, 4, 4) poses at eye level that have the object at these angles, but off their optical axis.

    People hold a camera more level than the direction to a low object, so its vertical edges converge less.
    """
    count = len(azimuth_deg)
    heights = (rng.uniform(*_EYE_HEIGHT_M, count) - mesh.size_m[2] / 2) / RADIUS_M
    distances = np.clip(heights / np.sin(np.radians(np.maximum(elevation_deg, 1))), *distance_range)
    positions = compute_orbit_poses(mesh, azimuth_deg, elevation_deg, roll_deg, distances)[:, :3, 3]
    max_yaw_deg, max_tilt_deg = _MAX_OFF_AXIS_DEG
    yaw_deg = azimuth_deg + 90 + rng.uniform(-max_yaw_deg, max_yaw_deg, count)
    tilt_deg = elevation_deg - rng.random(count) * np.clip(elevation_deg, -max_tilt_deg, max_tilt_deg)
    return make_poses(positions, *np.radians([yaw_deg, tilt_deg, roll_deg]))


def _sample_angles(
    synthesis: SynthesisSettings, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    if azimuth_count := synthesis.azimuths:
        azimuths = (np.arange(count) + rng.integers(azimuth_count)) % azimuth_count * 360 / azimuth_count
    else:
        frontal = rng.random(count) < synthesis.frontal
        azimuths = np.where(frontal, rng.triangular(-90, 0, 90, count), rng.uniform(0, 360, count)) % 360
    low, high = synthesis.elevation_deg
    elevations = rng.uniform(low, high, count)
    if usual_range := synthesis.usual_elevation_deg:
        usual_elevations = rng.normal(np.mean(usual_range), np.ptp(usual_range) / 2, count)
        elevations = np.where(
            (rng.random(count) < _USUAL_ELEVATION_FRACTION)
            & (low <= usual_elevations)
            & (usual_elevations <= high),
            usual_elevations,
            elevations,
        )
    return azimuths, elevations


def _sample_visible_region(
    mesh: NormalizedMesh,
    isolated_scene: ObjectScene,
    occluded_scene: ObjectScene | None,
    pose: np.ndarray,
    synthesis: SynthesisSettings,
    rng: np.random.Generator,
) -> tuple[ObjectScene, np.ndarray, np.ndarray, float]:
    """Return the scene to render, the object's visible box, the image bounds and the visible fraction.

    If occlusion or truncation leaves too little of the object, the result is the whole object without
    occluders.
    """
    to_camera = pose[:3, :3].T.astype(np.float32)
    points = to_camera @ mesh.vertices - (to_camera @ pose[:3, 3]).astype(np.float32)[:, None]
    projected = points[:2] / points[2]
    full_box = np.concatenate([projected.min(axis=1), projected.max(axis=1)]).astype(np.float64)
    min_side = 0.01 * (full_box[2:] - full_box[:2]).max() + 1e-6  # for a flat object seen edge-on
    full_box[2:] = np.maximum(full_box[2:], full_box[:2] + min_side)
    unbounded = np.array([-1e3, -1e3, 1e3, 1e3])
    image_bounds, sides = unbounded.copy(), np.tile(full_box[2:] - full_box[:2], 2)
    if truncated := rng.random() < synthesis.truncated:
        for side in rng.choice(4, 1 + (rng.random() < 0.3), p=(0.27, 0.05, 0.27, 0.41)):
            image_bounds[side] = full_box[side] + sides[side] * rng.uniform(0.02, 0.6) * (
                1 if side < 2 else -1
            )
    if not (occluded_scene or truncated):
        return isolated_scene, full_box, unbounded, 1.0
    camera = _create_box_camera(full_box, _PROBE_SIZE, _PROBE_SIZE)
    silhouette = visible_mask = rasterise_views(isolated_scene.storey, pose[None], camera).instance[0] > 0
    if occluded_scene:
        instance = rasterise_views(occluded_scene.storey, pose[None], camera).instance[0]
        visible_mask = (instance > 0) & (instance <= len(mesh.parts))
    x, y = camera.compute_ray_slopes()
    visible_mask = (
        visible_mask
        & ((image_bounds[0] < x) & (x < image_bounds[2]))
        & ((image_bounds[1] < y) & (y < image_bounds[3]))[:, None]
    )
    if occluded_scene and rng.random() < 0.6:  # annotated boxes often omit the legs under a table
        rows = visible_mask.sum(axis=1)
        cumulative_counts = np.cumsum(rows)
        gaps = np.flatnonzero(
            (rows <= 0.15 * silhouette.sum(axis=1)) & (cumulative_counts > 0.4 * cumulative_counts[-1])
        )
        visible_mask[gaps[0] if len(gaps) else _PROBE_SIZE :] = False
    visible_fraction = visible_mask.sum() / max(silhouette.sum(), 1)
    columns, rows = np.flatnonzero(visible_mask.any(axis=0)), np.flatnonzero(visible_mask.any(axis=1))
    if visible_fraction < _MIN_VISIBLE_FRACTION or min(len(columns), len(rows)) < _PROBE_SIZE // 8:
        return isolated_scene, full_box, unbounded, 1.0
    corners = np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1])
    return (
        occluded_scene or isolated_scene,
        np.tile(full_box[:2], 2) + sides * corners / _PROBE_SIZE,
        image_bounds,
        min(float(visible_fraction), 1.0),
    )


def _sample_box_jitter(slack: tuple[float, float], rng: np.random.Generator) -> np.ndarray:
    """Sample an offset per box edge. A common random scale makes some boxes tight on all four sides."""
    return rng.uniform(*slack, 4) * min(2 * rng.random(), 1) * (-1, -1, 1, 1)


def _create_box_camera(box: np.ndarray, width: int, height: int) -> Intrinsics:
    x0, y0, x1, y1 = box.tolist()
    fx, fy = width / (x1 - x0), height / (y1 - y0)
    return Intrinsics(width, height, fx, fy, -x0 * fx - 0.5, -y0 * fy - 0.5)


def _sample_crop_size(
    crop_box: np.ndarray, crop_settings: CropSettings, rng: np.random.Generator
) -> tuple[int, int]:
    """Sample a (width, height) with square pixels, as in a photo, and at most the network's input size."""
    sides = crop_box[2:] - crop_box[:2]
    longer_side = crop_settings.size * rng.triangular(_MIN_CROP_SCALE, 0.6, 1.8)
    width, height = np.clip(sides / sides.max() * longer_side, 6, crop_settings.size).tolist()
    return round(width), round(height)


def _sample_background(photo: Image.Image, size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Return a random crop of `photo`, resized to `size`, as (H, W, C) uint8."""
    photo_size = np.array(photo.size)
    sides = np.array(size) * (photo_size / size).min() * rng.uniform(0.3, 0.95)
    x, y = rng.random(2) * (photo_size - sides)
    region = photo.resize(size, Image.Resampling.BILINEAR, (x, y, x + sides[0], y + sides[1]))
    return np.array(region).reshape(size[1], size[0], -1)


def _degrade_image(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Simulate a low-quality camera: blur, noise, and random exposure, white balance and contrast."""
    if rng.random() < 0.4:
        blurred = _to_pillow_image(image).filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 0.7)))
        image = np.asarray(blurred).reshape(image.shape)
    channels = image.shape[2]
    gain = math.exp(rng.normal(0, 0.13)) * np.exp(rng.normal(0, 0.05, channels))
    curves = 255 * gain * np.linspace(0, 1, 256)[:, None] ** math.exp(rng.normal(0, 0.15)) + rng.uniform(
        0, 12
    )
    noise = rng.standard_normal((*image.shape[:2], 1), np.float32) * np.float32(rng.uniform(0, 4))
    return np.clip(curves.astype(np.float32)[image, np.arange(channels)] + noise, 0, 255).astype(np.uint8)


def _pad_outside_bounds(image: np.ndarray, crop_box: np.ndarray, image_bounds: np.ndarray) -> None:
    """Fill the part of the crop outside `image_bounds` with `PADDING_GREY`, as for real photos."""
    image_sides = np.tile(image.shape[1::-1], 2)
    relative_bounds = (image_bounds - np.tile(crop_box[:2], 2)) / np.tile(crop_box[2:] - crop_box[:2], 2)
    left, top, right, bottom = np.rint(np.clip(relative_bounds, 0, 1) * image_sides).astype(int).tolist()
    image[:top] = image[bottom:] = image[:, :left] = image[:, right:] = PADDING_GREY


def _to_pillow_image(image: np.ndarray) -> Image.Image:
    return Image.fromarray(image if image.shape[2] == 3 else image[:, :, 0])


def _encode_jpeg(image: np.ndarray, quality: int) -> bytes:
    buffer = io.BytesIO()
    _to_pillow_image(image).save(buffer, "jpeg", quality=quality)
    return buffer.getvalue()
