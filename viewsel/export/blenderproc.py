"""Export one scene's cameras for BlenderProc, in the world frame that BlenderProc's loader produces."""

import warnings
from collections.abc import Sequence
from pathlib import Path, PurePath

import numpy as np
from scipy.spatial.transform import Rotation

from viewsel.export.cameras import TO_OPENGL, FileContents, SceneCameras, encode_json, encode_lines
from viewsel.scenes.source_frame import SourceFrame
from viewsel.scenes.transforms import make_scale, make_z_up_rotation, resolve_up_axis

RENDER_SCRIPT = Path(__file__).with_name("blenderproc_render.py")
CAMERAS_VERSION = 1
_SWAP_Y_AND_Z = np.eye(4)[[0, 2, 1, 3]]  # the reflection that `load_front3d` applies to a house


def encode_blenderproc(
    views: SceneCameras,
    source_frame: SourceFrame,
    glb_path: PurePath | None,
    dataset_depth_paths: Sequence[PurePath],
) -> FileContents:
    """Return `cameras.json` and `camera_positions`.

    Poses have OpenGL camera axes in a +Z-up world, and the first pixel's centre is (0, 0). They apply to
    the mesh at `glb_path` if it is given, and otherwise to the scene's source file. `render.py` compares
    its depth with the images at `dataset_depth_paths`, which is empty or has one path per view.
    """
    camera, loader = views.camera, "mesh" if glb_path else source_frame.kind
    mirrored = loader == "front3d"
    if mirrored:  # a pose cannot contain a reflection, so mirror the image and the principal point instead
        poses = _SWAP_Y_AND_Z @ views.cam_to_world @ TO_OPENGL @ make_scale(-1, 1, 1)
    else:
        poses = source_frame.to_z_up @ views.cam_to_world @ TO_OPENGL
    after_loading = np.eye(4)
    if source_frame.kind == "mesh" and source_frame.file and not glb_path:
        # Blender's importer assumes the file format's default up axis.
        import_rotation = make_z_up_rotation(resolve_up_axis(None, source_frame.file.suffix))
        after_loading = source_frame.to_z_up @ make_scale(*[source_frame.unit_m] * 3) @ import_rotation.T
    cx = camera.width - 1 - camera.cx if mirrored else camera.cx
    cameras = {
        "format_version": CAMERAS_VERSION,
        "scene_id": views.scene_id,
        "loader": loader,
        "file": glb_path.as_posix() if glb_path else str(source_frame.file),
        "after_loading": after_loading.tolist(),
        "mirrored": mirrored,
        "width": camera.width,
        "height": camera.height,
        "K": [[camera.fx, 0, cx], [0, camera.fy, camera.cy], [0, 0, 1]],
        "views": [
            {
                "view_id": view_id,
                "cam2world": pose,
                "storey": views.storeys[index],
                "dataset_depth": dataset_depth_paths[index].as_posix() if dataset_depth_paths else None,
            }
            for index, (view_id, pose) in enumerate(zip(views.view_ids, poses.tolist(), strict=True))
        ],
    }
    if loader == "front3d" and source_frame.models_directory:
        cameras["models"] = str(source_frame.models_directory)
    with warnings.catch_warnings(action="ignore"):  # gimbal lock: the angles still reproduce the pose
        euler_angles = Rotation.from_matrix(poses[:, :3, :3]).as_euler("xyz")
    return {
        "cameras.json": encode_json(cameras),
        "camera_positions": encode_lines(np.c_[poses[:, :3, 3], euler_angles].tolist()),
    }
