"""State shared by the OpenGL passes: a storey's GL objects, their release, and the projection."""

import contextlib
import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import moderngl
import numpy as np

from viewsel.camera import Intrinsics
from viewsel.errors import UserError
from viewsel.render.gl.context import open_context
from viewsel.render.packed import PackedStorey
from viewsel.scenes.storey import Storey

NEAR_M = 0.02  # a 24-bit depth buffer then resolves surfaces 0.1 mm apart at 5 m
# Depth bias in clip space. As in the rasteriser, a flat object is drawn over a coplanar object, and an object
# over the building's shell.
_COPLANAR_BIAS = 1e-6
_CORNER_SIGNS = np.array(list(itertools.product((-1, 1), repeat=3)))


class GlScene(contextlib.ExitStack):
    """The GL objects of one storey and camera. Registered resources are released on context exit."""

    def __init__(self, storey: Storey, packed: PackedStorey, camera: Intrinsics, gpu: bool) -> None:
        super().__init__()
        self.storey, self.packed, self.camera = storey, packed, camera
        self.context = self.enter_context(open_context(gpu))
        self._gpu = gpu
        # The y axis of clip space points down, so that the top row is read back first.
        width, height = camera.width, camera.height
        self.projection = np.array(
            [
                [2 * camera.fx / width, 0, (2 * camera.cx + 1) / width - 1, 0],
                [0, 2 * camera.fy / height, (2 * camera.cy + 1) / height - 1, 0],
                [0, 0, 1, -2 * NEAR_M],
                [0, 0, 1, 0],
            ]
        )

    def register_resource(self, resource: Any) -> Any:
        self.callback(resource.release)
        return resource

    def get_program(self, name: str, *fragment_names: str) -> moderngl.Program:
        """Return the program of `name`.vert and the concatenated `fragment_names`, by default `name`.frag."""
        return _compile_program(name, fragment_names or (name,), self._gpu)

    def create_texture(
        self, size: tuple[int, int], channel_count: int, dtype: str, data: bytes | None = None
    ) -> moderngl.Texture:
        """Create a texture of `size` (width, height) that is clamped at its edges."""
        texture = self.register_resource(self.context.texture(size, channel_count, data, dtype=dtype))
        texture.repeat_x = texture.repeat_y = False
        self._check_memory()
        return texture

    def create_framebuffer(self, *layouts: tuple[int, str]) -> moderngl.Framebuffer:
        """Create a framebuffer with a depth buffer and one colour buffer per (channels, dtype) layout."""
        size, context = (self.camera.width, self.camera.height), self.context
        colour_buffers = [
            self.register_resource(context.renderbuffer(size, channels, dtype=dtype))
            for channels, dtype in layouts
        ]
        depth_buffer = self.register_resource(context.depth_renderbuffer(size))
        self._check_memory()
        return self.register_resource(context.framebuffer(colour_buffers, depth_buffer))

    def _check_memory(self) -> None:
        if self.context.error == "GL_OUT_OF_MEMORY":
            size = f"{self.camera.width}x{self.camera.height}"
            raise UserError(f"OpenGL is out of memory for {size} images; lower render.width")

    def compute_model_to_camera(self, cam_to_world: np.ndarray) -> np.ndarray:
        """Return the (N, 4, 4) transforms from each instance's centred model axes to camera axes."""
        to_world = np.tile(np.eye(4), (len(self.packed.to_world), 1, 1))
        to_world[:, :3] = self.packed.to_world
        return np.linalg.inv(cam_to_world) @ to_world

    def find_instances_in_frustum(
        self, to_camera: np.ndarray, rectangle: tuple[int, int, int, int] | None = None
    ) -> np.ndarray:
        """Return the indices of the instances whose bounding boxes intersect the frustum.

        `rectangle` (left, top, width, height) narrows the frustum to these pixels.
        """
        image_size = np.array([self.camera.width, self.camera.height])
        start, size = np.reshape(rectangle or (0, 0, *image_size), (2, 2)) / image_size
        crop = np.diag([*(1 / size), 1, 1])
        crop[:2, 3] = (1 - 2 * start - size) / size
        corners = self.packed.model_bounds[:, None, 3:] * _CORNER_SIGNS
        to_clip = crop @ self.projection @ to_camera
        clip = corners @ to_clip[:, :, :3].transpose(0, 2, 1) + to_clip[:, None, :, 3]
        outside = np.concatenate([clip[..., :3] > clip[..., 3:], clip[..., :3] < -clip[..., 3:]], axis=2)
        return np.flatnonzero(~np.any(outside.all(axis=1), axis=1))

    def bind_instances(
        self, program: moderngl.Program, to_camera: np.ndarray, indices: np.ndarray
    ) -> Iterator[int]:
        """Yield `indices` nearest first, after writing each instance's `to_clip` to `program`."""
        to_clip = self.projection @ to_camera[indices]
        depth_bias = self.packed.is_shell[indices] * 1.0 - self.packed.is_flat[indices]
        to_clip[:, 2] += _COPLANAR_BIAS * depth_bias[:, None] * to_clip[:, 3]
        for row in np.lexsort([to_camera[indices, 2, 3], self.packed.is_shell[indices]]):
            program["to_clip"].write(to_uniform_bytes(to_clip[row]))
            yield int(indices[row])


def to_uniform_bytes(matrices: np.ndarray) -> bytes:
    """Serialise (..., n, n) `matrices` as column-major float32."""
    return matrices.swapaxes(-1, -2).astype(np.float32).tobytes()


@functools.cache
def _compile_program(name: str, fragment_names: tuple[str, ...], gpu: bool) -> moderngl.Program:
    directory = Path(__file__).parent
    fragment_source = "".join((directory / f"{part}.frag").read_text() for part in fragment_names)
    return open_context(gpu).program((directory / f"{name}.vert").read_text(), fragment_source)
