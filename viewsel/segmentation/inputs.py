"""Encode a frame of any size and camera as a small uint8 image, the input of a segmentation network.

The ONNX export traces this code; see `viewsel.deployment.traced_array`.
"""

import functools

import numpy as np
from PIL import Image

from viewsel.camera import Intrinsics
from viewsel.frames.distortion import Distortion
from viewsel.frames.gravity import normalise_vectors
from viewsel.frames.hha import Geometry, estimate_geometry
from viewsel.frames.normals import invert_depth
from viewsel.frames.resampling import resample_depth, undistort_colour
from viewsel.segmentation.settings import ModelConfig

_RGB_CHANNELS = ("red", "green", "blue")
_DEPTH_CHANNELS = (
    "distance",
    "height",
    "normal_up",
    "normal_right",
    "normal_ahead",
    "relief",
    "clearance",
    "measured",
)
CHANNELS = {
    "depth": _DEPTH_CHANNELS,
    "hha": ("disparity", "height", "angle"),
    "rgb": _RGB_CHANNELS,
    "rgbd": _RGB_CHANNELS + _DEPTH_CHANNELS,
}
LAYERS = {"depth": ("depth",), "hha": ("depth",), "rgb": ("rgb",), "rgbd": ("rgb", "depth")}

INPUT_OFFSET, INPUT_SCALE = 128, 64  # the network normalises a byte to (byte - INPUT_OFFSET) / INPUT_SCALE
_SIDE_MULTIPLE, _MIN_SIDE = 8, 32
# Depth is not subsampled below this longer side, in pixels, before gravity and normals are estimated.
_MIN_GEOMETRY_SIDE = 160
_RELIEF_WINDOW = 1 / 32  # fraction of the longer side
_RELIEF_UNIT = 0.005  # fraction of the depth


def compute_input_shape(height: int, width: int, size: int) -> tuple[int, int]:
    """Return (h, w) with the longer side close to `size` and approximately the frame's aspect ratio."""
    scale = size / max(height, width) / _SIDE_MULTIPLE
    rows, columns = (max(_MIN_SIDE, _SIDE_MULTIPLE * round(side * scale)) for side in (height, width))
    return rows, columns


def resize_nearest(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resize with nearest-neighbour sampling, because labels and depth holes must not be interpolated."""
    rows, columns = (
        (2 * np.arange(new_side) + 1) * old_side // (2 * new_side)
        for old_side, new_side in zip(image.shape[:2], shape, strict=True)
    )
    return image.take(rows, 0).take(columns, 1)


@functools.singledispatch
def resize_bilinear(rgb: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Resize (H, W, 3) uint8 `rgb` with antialiasing. In an ONNX graph, this is the operator Resize."""
    return np.asarray(Image.fromarray(rgb).resize(shape[::-1], Image.Resampling.BILINEAR))


def encode_inputs(
    model_config: ModelConfig,
    shape: tuple[int, int],
    depth_m: np.ndarray | None,
    rgb: np.ndarray | None,
    camera: Intrinsics | None,
) -> np.ndarray:
    """Return the (h, w, channels) uint8 network input, where (h, w) is `shape`.

    `depth_m` is (H, W) z in metres and `rgb` is (H, W, 3) uint8. Layers that `model_config.inputs` does not
    use may be None.
    """
    channel_groups = []
    if "rgb" in LAYERS[model_config.inputs]:
        assert rgb is not None
        channel_groups.append(resize_bilinear(rgb, shape))
    if "depth" in LAYERS[model_config.inputs]:
        assert depth_m is not None and camera is not None
        geometry = estimate_geometry(
            *_subsample_depth(depth_m, camera, model_config.size), model_config.tilt_deg
        )
        channel_groups.append(
            resize_nearest(geometry.to_hha(), shape)
            if model_config.inputs == "hha"
            else _encode_depth_features(geometry, shape)
        )
    return np.concatenate(channel_groups, axis=-1)


def encode_raw_frame(
    model_config: ModelConfig,
    depth_m: np.ndarray | None,
    rgb: np.ndarray | None,
    camera: Intrinsics | None,
    distortion: Distortion | None,
) -> np.ndarray:
    """Remove `distortion` as the frame reader does, and return `encode_inputs` at the frame's aspect ratio.

    `depth_m` is from `sanitize_depth`. Layers that the model does not use must be None.
    """
    height, width = next(image.shape[:2] for image in (depth_m, rgb) if image is not None)
    if camera and distortion:
        depth_m = None if depth_m is None else resample_depth(depth_m, camera, distortion)
        rgb = None if rgb is None else undistort_colour(rgb, camera, distortion)
    return encode_inputs(
        model_config, compute_input_shape(height, width, model_config.size), depth_m, rgb, camera
    )


def mirror_inputs(pixels: np.ndarray, inputs: str) -> np.ndarray:
    """Return the (..., h, w, channels) encoding of the horizontally mirrored scene."""
    signs = np.array([255 if name == "normal_right" else 1 for name in CHANNELS[inputs]], np.uint8)
    # Multiplication by 255 computes 256 - byte; that channel is always between 1 and 255.
    return pixels.take(np.arange(pixels.shape[-2])[::-1], axis=-2) * np.tile(signs, (pixels.shape[-2], 1))


def _subsample_depth(depth_m: np.ndarray, camera: Intrinsics, size: int) -> tuple[np.ndarray, Intrinsics]:
    """Return strided depth and its exact intrinsics, so that the cost does not grow with the frame size."""
    stride = max(1, min(max(depth_m.shape) // max(size, _MIN_GEOMETRY_SIDE), min(depth_m.shape)))
    offset = (stride - 1) // 2
    subsampled = depth_m[offset::stride, offset::stride]
    fx, fy, cx, cy = (
        value / stride for value in (camera.fx, camera.fy, camera.cx - offset, camera.cy - offset)
    )
    return subsampled, Intrinsics(subsampled.shape[1], subsampled.shape[0], fx, fy, cx, cy)


def _encode_depth_features(geometry: Geometry, shape: tuple[int, int]) -> np.ndarray:
    """Return (h, w, 8) uint8 channels: depth, height, gravity-aligned normals, relief, clearance, validity.

    Relief and clearance are precomputed because a small network learns them slowly. Relief is a pixel's
    offset from the surrounding plane, which reveals picture frames, books and folds. Clearance is its
    distance in front of the farthest point in its image column, which is usually a wall.
    """
    window_radius = max(1, round(_RELIEF_WINDOW * max(geometry.depth_m.shape) / 2))
    mean_inverse_depth, valid_fraction = (
        resize_nearest(_average_windows(image, window_radius), shape)
        for image in (invert_depth(geometry.depth_m), (geometry.depth_m > 0).astype(np.float32))
    )
    depth_m, height_m, *normal_components = (
        resize_nearest(image, shape)
        for image in (geometry.depth_m, geometry.height_m, *geometry.normal_components)
    )
    is_valid, up = (depth_m > 0).astype(np.float32), geometry.up
    resized = Geometry(depth_m, up, height_m, tuple(normal_components))
    right = normalise_vectors(np.array([1, 0, 0], np.float32) - up[0] * up)
    level_depth_m = (depth_m - height_m * up[2]) * is_valid
    features = (
        1.2 * np.log(np.maximum(depth_m, 0.1) / 2.5),
        1.3 * (height_m - 1.2),
        *(1.5 * resized.project_normals(axis) for axis in (up, right, np.cross(up, right))),
        0.5
        * np.arcsinh((1 - depth_m * mean_inverse_depth / np.maximum(valid_fraction, 1e-3)) / _RELIEF_UNIT),
        1.5 * np.sqrt(level_depth_m.max(axis=0) - level_depth_m) - 1,
    )
    channels = (
        np.clip(values * INPUT_SCALE + (INPUT_OFFSET + 0.5), 1, 255).astype(np.uint8)
        for values in (*(feature * is_valid for feature in features), is_valid - 1)
    )
    return np.stack(list(channels), axis=-1)


def _average_windows(image: np.ndarray, radius: int) -> np.ndarray:
    """Return the mean of the square around each pixel of the (H, W) `image`, mirrored at its edges."""
    for _ in range(2):
        padded = image.take(np.pad(np.arange(len(image)), radius, mode="symmetric"), axis=0)
        rows = (padded[offset : offset + len(image)] for offset in range(2 * radius + 1))
        image = functools.reduce(np.add, rows).T / (2 * radius + 1)
    return image
