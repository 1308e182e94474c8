"""Export one scene's cameras in the nerfstudio and GAPS formats."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from viewsel.camera import Intrinsics
from viewsel.scenes.source_frame import SourceFrame

TO_OPENGL = np.diag([1.0, -1, -1, 1])  # right-multiply a pose to get x right, y up, z backward
# nerfstudio evaluates on a tenth of the views, rounded down, and fails if that is none.
_MIN_VIEWS_FOR_DEFAULT_SPLIT = 10
_MIN_BASELINE_M = 1e-3

type FileContents = dict[str, bytes]  # file name -> content


@dataclass(frozen=True, eq=False)
class SceneCameras:
    """The V views of one scene, all in the same world frame."""

    scene_id: str
    camera: Intrinsics
    view_ids: list[str]
    image_paths: list[PurePath]  # colour images, relative to the directory of the exported files
    depth_paths: list[PurePath]  # depth images, likewise; empty unless every view has one
    cam_to_world: np.ndarray  # (V, 4, 4) in metres, in the axes of the scene's source file
    scores: np.ndarray  # (V,)
    storeys: list[int]  # the index of the storey that each view shows

    @property
    def has_baseline(self) -> bool:
        """Whether the views have different positions. nerfstudio divides by the extent of the positions."""
        return bool(np.ptp(self.cam_to_world[:, :3, 3], axis=0).max() >= _MIN_BASELINE_M)


def encode_nerfstudio(views: SceneCameras, source_frame: SourceFrame) -> FileContents:
    """Return `transforms.json` for `views`, which must have a baseline.

    Poses have OpenGL camera axes in a +Z-up world, and the first pixel's centre is (0.5, 0.5).
    """
    poses = source_frame.to_z_up @ views.cam_to_world @ TO_OPENGL
    frames = [
        {"file_path": image_path.as_posix(), "transform_matrix": pose}
        for image_path, pose in zip(views.image_paths, poses.tolist(), strict=True)
    ]
    for frame, depth_path in zip(frames, views.depth_paths, strict=False):
        frame["depth_file_path"] = depth_path.as_posix()
    camera = views.camera
    transforms = {
        "camera_model": "OPENCV",
        "w": camera.width,
        "h": camera.height,
        "fl_x": camera.fx,
        "fl_y": camera.fy,
        "cx": camera.cx + 0.5,
        "cy": camera.cy + 0.5,
        "applied_transform": source_frame.to_z_up[:3].tolist(),
        "frames": frames,
    }
    if len(frames) < _MIN_VIEWS_FOR_DEFAULT_SPLIT:
        *train_paths, test_path = (image_path.as_posix() for image_path in views.image_paths)
        transforms["train_filenames"] = train_paths
        transforms["val_filenames"] = transforms["test_filenames"] = [test_path]
    return {"transforms.json": encode_json(transforms)}


def encode_gaps(views: SceneCameras, source_frame: SourceFrame) -> FileContents:
    """Return `room_camera.txt` and `room_camera_name.txt`, with one line per view.

    A camera line holds the position, view direction, up vector, horizontal and vertical half field of view
    in radians, and score, in the axes and units of the scene's source file.
    """
    camera, poses = views.camera, views.cam_to_world
    half_fov_rad = math.atan(camera.width / 2 / camera.fx), math.atan(camera.height / 2 / camera.fy)
    position, forward, down = poses[:, :3, 3] / source_frame.unit_m, poses[:, :3, 2], poses[:, :3, 1]
    rows = np.c_[position, forward, -down, np.tile(half_fov_rad, (len(poses), 1)), views.scores]
    return {
        "room_camera.txt": encode_lines(rows.tolist()),
        "room_camera_name.txt": encode_lines([view_id] for view_id in views.view_ids),
    }


def compute_gaps_error_px(camera: Intrinsics) -> float:
    """Return the largest pixel displacement in GAPS, which assumes a centred principal point and fy = fx."""
    rows = np.array([0, camera.height - 1])
    row_shifts_px = (rows - camera.cy) * camera.fx / camera.fy + (camera.height - 1) / 2 - rows
    return math.hypot((camera.width - 1) / 2 - camera.cx, np.abs(row_shifts_px).max())


def encode_json(value: object) -> bytes:
    return f"{json.dumps(value, allow_nan=False)}\n".encode()


def encode_lines(rows: Iterable[Iterable[object]]) -> bytes:
    return "".join(f"{' '.join(map(str, row))}\n" for row in rows).encode()
