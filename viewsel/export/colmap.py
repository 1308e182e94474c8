"""Export one scene as a COLMAP text model, with 3D points that are sampled from the views' depth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from viewsel.camera import Intrinsics
from viewsel.export.cameras import FileContents, SceneCameras, encode_lines

_GRID_COLUMNS, _GRID_ROWS = 16, 12  # points per view
_DEFAULT_RGB = 128  # of a view without a colour image


@dataclass(frozen=True, eq=False)
class ViewPoints:
    """P surface points that one view observes."""

    position_m: np.ndarray  # (P, 3) in OpenCV camera axes
    rgb: np.ndarray  # (P, 3) uint8


NO_POINTS = ViewPoints(np.empty((0, 3)), np.empty((0, 3), np.uint8))


def sample_view_points(depth_m: np.ndarray, rgb: np.ndarray | None, camera: Intrinsics) -> ViewPoints:
    """Back-project a regular grid of the (H, W) `depth_m`, skipping holes. `rgb` is (H, W, 3) uint8."""
    rows, columns = (
        grid.ravel()
        for grid in np.meshgrid(
            _compute_cell_centres(camera.height, _GRID_ROWS),
            _compute_cell_centres(camera.width, _GRID_COLUMNS),
        )
    )
    z_m = depth_m[rows, columns]
    has_depth = np.isfinite(z_m) & (z_m > 0)
    rows, columns, z_m = rows[has_depth], columns[has_depth], z_m[has_depth]
    x_slopes, y_slopes = camera.compute_ray_slopes()
    return ViewPoints(
        np.c_[x_slopes[columns] * z_m, y_slopes[rows] * z_m, z_m],
        np.full((len(z_m), 3), _DEFAULT_RGB, np.uint8) if rgb is None else rgb[rows, columns],
    )


def _compute_cell_centres(pixel_count: int, cell_count: int) -> np.ndarray:
    return np.unique(((np.arange(cell_count) + 0.5) * pixel_count / cell_count).astype(int))


def encode_colmap(views: SceneCameras, points_by_view: Sequence[ViewPoints]) -> FileContents:
    """Return a COLMAP text model in which each 3D point is observed by the view that it was sampled from.

    Poses are world-to-camera with OpenCV axes, and the first pixel's centre is (0.5, 0.5).
    """
    camera = views.camera
    focal_px, centre_px = (camera.fx, camera.fy), (camera.cx + 0.5, camera.cy + 0.5)
    rotations = Rotation.from_matrix(views.cam_to_world[:, :3, :3]).inv()
    poses = np.c_[
        np.roll(rotations.as_quat(), 1, axis=1), -rotations.apply(np.array(views.cam_to_world[:, :3, 3]))
    ]
    image_lines: list[list[object]] = []
    point_lines: list[list[object]] = []
    for index, (pose, points) in enumerate(zip(poses.tolist(), points_by_view, strict=True)):
        image_id, cam_to_world = index + 1, views.cam_to_world[index]
        pixels = points.position_m[:, :2] / points.position_m[:, 2:] * focal_px + centre_px
        positions_m = points.position_m @ cam_to_world[:3, :3].T + cam_to_world[:3, 3]
        observations: list[object] = []
        for observation_index, (pixel, position_m, rgb) in enumerate(
            zip(pixels.round(3).tolist(), positions_m.round(5).tolist(), points.rgb.tolist(), strict=True)
        ):
            point_id = len(point_lines) + 1
            point_lines.append([point_id, *position_m, *rgb, 0, image_id, observation_index])
            observations += [*pixel, point_id]
        image_lines += [[image_id, *pose, 1, views.image_paths[index].name], observations]
    camera_line = [1, "PINHOLE", camera.width, camera.height, *focal_px, *centre_px]
    return {
        "cameras.txt": encode_lines([["# CAMERA_ID MODEL WIDTH HEIGHT FX FY CX CY"], camera_line]),
        "images.txt": encode_lines([["# IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME"], *image_lines]),
        "points3D.txt": encode_lines([["# POINT3D_ID X Y Z R G B ERROR IMAGE_ID POINT2D_IDX"], *point_lines]),
    }
