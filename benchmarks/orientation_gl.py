"""The baseline object renderer: a plain moderngl loop on llvmpipe, with four samples per pixel."""

from collections.abc import Iterator

import moderngl
import numpy as np

from viewsel.orientation.meshes import NormalizedMesh
from viewsel.orientation.synthesis import compute_orbit_poses
from viewsel.render.gl.context import open_context

_VERTEX_SHADER = """#version 330
uniform mat4 to_clip;
in vec3 position, normal;
flat out vec3 face_normal;
void main() { face_normal = normal; gl_Position = to_clip * vec4(position, 1); }
"""
_FRAGMENT_SHADER = """#version 330
uniform vec3 lights[4];
flat in vec3 face_normal;
out float grey;
void main() {
    vec3 n = gl_FrontFacing ? face_normal : -face_normal;
    float light = 0.04;
    for (int i = 0; i < 4; i++) light += max(dot(n, lights[i]), 0);
    grey = 0.75 * sqrt(light);
}
"""


class BaselineRenderer:
    """Renders grey, tightly cropped, randomly lit views on white, like `randlight`, without saving them."""

    def __init__(self, size: int) -> None:
        self._context, self._size = open_context(gpu=False), size
        with self._context as gl:
            self._program = gl.program(vertex_shader=_VERTEX_SHADER, fragment_shader=_FRAGMENT_SHADER)
            self._multisampled = gl.framebuffer(
                gl.renderbuffer((size, size), 1, samples=4), gl.depth_renderbuffer((size, size), samples=4)
            )
            self._resolved = gl.framebuffer(gl.renderbuffer((size, size), 1))

    def render_views(
        self, mesh: NormalizedMesh, view_count: int, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        corners = np.concatenate([part.vertices[part.triangles] for part in mesh.parts])
        normals = np.cross(corners[:, 2] - corners[:, 0], corners[:, 1] - corners[:, 0])
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
        data = np.concatenate([corners, normals[:, None].repeat(3, axis=1)], axis=2).astype("f4")
        with self._context as gl:
            buffer = gl.buffer(data.tobytes())
            vertex_array = gl.vertex_array(self._program, [(buffer, "3f 3f", "position", "normal")])
            gl.enable(moderngl.DEPTH_TEST)
            for pose in compute_orbit_poses(
                mesh, np.arange(view_count) * 22.5, *np.tile([[25], [0], [6]], view_count)
            ):
                lights = rng.normal(size=(4, 3))
                lights *= 0.6 / np.linalg.norm(lights, axis=1, keepdims=True)
                for name, value in (("to_clip", _compute_tight_projection(mesh, pose).T), ("lights", lights)):
                    self._program[name].write(value.astype("f4").tobytes())
                self._multisampled.use()
                self._multisampled.clear(1, 1, 1)
                vertex_array.render()
                gl.copy_framebuffer(self._resolved, self._multisampled)
                yield np.frombuffer(self._resolved.read(components=1), np.uint8).reshape(self._size, -1)
            vertex_array.release()
            buffer.release()


def _compute_tight_projection(mesh: NormalizedMesh, cam_to_world: np.ndarray) -> np.ndarray:
    """Return the (4, 4) world-to-clip matrix whose frustum fits `mesh` exactly."""
    to_camera = np.linalg.inv(cam_to_world)
    points = to_camera[:3, :3] @ mesh.vertices + to_camera[:3, 3:]
    projected = points[:2] / points[2]
    (x0, y0), (x1, y1), near, far = projected.min(axis=1), projected.max(axis=1), 1, 10
    to_clip = [
        [2 / (x1 - x0), 0, (x0 + x1) / (x0 - x1), 0],
        [0, 2 / (y1 - y0), (y0 + y1) / (y0 - y1), 0],
        [0, 0, (far + near) / (far - near), 2 * far * near / (near - far)],
        [0, 0, 1, 0],
    ]
    return to_clip @ to_camera
