"""HHA encoding (Gupta et al. 2014): horizontal disparity, height above ground and angle to gravity.

Real and rendered depth use the same code. Gravity is estimated even when the camera pose is known, so that
both have the same estimation errors. The ONNX export traces this code; see
`viewsel.deployment.traced_array`.
"""

from dataclasses import dataclass

import numpy as np

from viewsel.camera import Intrinsics
from viewsel.frames.gravity import TilePlanes, estimate_up_vector
from viewsel.frames.normals import estimate_normal_components, sanitize_depth
from viewsel.jit import elementwise_kernel

_DISPARITY_AT_1_M = np.float32(310)
_ANGLE_OFFSET_DEG = np.float32(38)  # encodes walls as 128
_MIN_CAMERA_HEIGHT_M = 0.9  # a lower estimate means that the ground is out of view
_DEFAULT_CAMERA_HEIGHT_M = 1.3  # used when the ground is out of view
_OUTLIER_FRACTION = 0.001  # fraction of the pixels that may lie below the ground
_MAX_HEIGHT_M, _ONE = np.float32(1e9), np.float32(1)


@dataclass(frozen=True, eq=False)
class Geometry:
    """The quantities that HHA encodes, before quantisation. The images are zero where `depth_m` is zero."""

    depth_m: np.ndarray  # (H, W) float32
    up: np.ndarray  # (3,) float32 unit vector in camera axes
    height_m: np.ndarray  # (H, W) float32 above the ground
    normal_components: tuple[np.ndarray, ...]  # (H, W) float32 x, y and z

    @property
    def normals(self) -> np.ndarray:
        """(H, W, 3) float32, as from `estimate_normals`."""
        return np.stack(self.normal_components, axis=-1)

    def project_normals(self, direction: np.ndarray) -> np.ndarray:
        """Return the (H, W) dot products of the normals with the (3,) `direction`."""
        x, y, z = self.normal_components
        return x * direction[0] + y * direction[1] + z * direction[2]

    def to_hha(self) -> np.ndarray:
        """Return (H, W, 3) uint8: 310 / depth in metres, height in cm, and angle to `up` in degrees + 38."""
        channels = (
            _encode_disparity(self.depth_m),
            np.clip(100 * self.height_m + 0.5, 0, 255),
            _encode_angle(self.project_normals(self.up), self.depth_m),
        )
        return np.stack([channel.astype(np.uint8) for channel in channels], axis=-1)


def estimate_geometry(depth_m: np.ndarray, camera: Intrinsics, tilt_deg: float | None = None) -> Geometry:
    """Estimate the up vector, heights and normals from `depth_m`: (H, W) z in metres, 0 in holes.

    An empty floor seen from above has the same depth as an empty wall seen from the front. `tilt_deg`, the
    camera's tilt to within about 30 degrees, resolves this ambiguity.
    """
    depth_m = sanitize_depth(depth_m, camera)
    tiles = TilePlanes(depth_m, camera)
    up = estimate_up_vector(tiles, tilt_deg)
    x, y = camera.compute_ray_slopes()
    height_per_m = (x * up[0]).astype(np.float32) + (y * up[1] + up[2]).astype(np.float32)[:, None]
    relative_height_m = height_per_m * depth_m
    camera_height_m = _estimate_camera_height(
        relative_height_m[:: tiles.step, :: tiles.step], tiles.depth_m > 0
    )
    height_m = (relative_height_m + camera_height_m) * (depth_m > 0)
    return Geometry(depth_m, up.astype(np.float32), height_m, estimate_normal_components(depth_m, camera))


def encode_hha(depth_m: np.ndarray, camera: Intrinsics, tilt_deg: float | None = None) -> np.ndarray:
    """Return (H, W, 3) uint8 disparity, height and angle, all 0 in holes. See `estimate_geometry`."""
    return estimate_geometry(depth_m, camera, tilt_deg).to_hha()


def _estimate_camera_height(relative_height_m: np.ndarray, is_valid: np.ndarray) -> np.ndarray:
    """Return the float32 distance in metres from the camera down to a low quantile of the valid heights."""
    sorted_m = np.sort(np.where(is_valid, relative_height_m, _MAX_HEIGHT_M).reshape(-1))
    rank = _OUTLIER_FRACTION * np.maximum(is_valid.sum() - 1, 0)
    lower_m, upper_m = (sorted_m.take(index.astype(np.int64)) for index in (np.floor(rank), np.ceil(rank)))
    height_m = -(lower_m + (upper_m - lower_m) * (rank - np.floor(rank)))
    return np.where(height_m >= _MIN_CAMERA_HEIGHT_M, height_m, _DEFAULT_CAMERA_HEIGHT_M).astype(np.float32)


@elementwise_kernel
def _encode_disparity(depth_m: np.ndarray) -> np.ndarray:
    """Return the disparity channel + 0.5, which truncation rounds."""
    disparity = np.minimum(_DISPARITY_AT_1_M / np.maximum(depth_m, _ONE), np.float32(255))
    return (depth_m > 0) * (disparity + np.float32(0.5))


@elementwise_kernel
def _encode_angle(cosine: np.ndarray, depth_m: np.ndarray) -> np.ndarray:
    """Return the angle channel + 0.5, which truncation rounds.

    Arccos is approximated to 0.004 degrees (Abramowitz and Stegun, 4.4.45). Unlike libm's, it vectorises.
    """
    c, right_angle = np.minimum(abs(cosine), _ONE), np.float32(90)
    cubic = np.float32(89.99613) + c * (
        np.float32(-12.15326) + c * (np.float32(4.25484) - c * np.float32(1.07311))
    )
    angle = right_angle + np.sign(cosine) * (np.sqrt(_ONE - c) * cubic - right_angle)
    return (depth_m > 0) * (angle + _ANGLE_OFFSET_DEG + np.float32(0.5))
