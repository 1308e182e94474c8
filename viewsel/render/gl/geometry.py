"""The geometry pass: depth, instance ids and normals, with one sample per pixel so that none is blended."""

import moderngl
import numpy as np

from viewsel.render.gl.scene import GlScene, to_uniform_bytes
from viewsel.scenes.storey import Model


class GeometryPass:
    def __init__(self, scene: GlScene, normals: bool) -> None:
        self._scene, self._program = scene, scene.get_program("geometry")
        self._framebuffer = scene.create_framebuffer((2, "f4"), *[(4, "f4")] * normals)
        self._meshes: dict[Model, moderngl.VertexArray] = {}

    def draw_view(self, cam_to_world: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return (H, W) float32 depth in metres and (H, W) int32 instance ids, as the rasteriser does."""
        scene, to_camera = self._scene, self._scene.compute_model_to_camera(cam_to_world)
        self._framebuffer.use()
        self._framebuffer.clear()
        scene.context.enable_only(moderngl.DEPTH_TEST)
        for index in scene.bind_instances(
            self._program, to_camera, scene.find_instances_in_frustum(to_camera)
        ):
            self._program["instance"] = index + 1
            self._program["to_camera"].write(to_uniform_bytes(to_camera[index]))
            self._get_mesh(scene.storey.instances[index].model).render()
        depth_and_instance = self._read_attachment(0, 2)
        return np.ascontiguousarray(depth_and_instance[..., 0]), depth_and_instance[..., 1].astype(np.int32)

    def read_normals(self) -> np.ndarray:
        """Return the last view's (H, W, 3) float32 normals in camera axes, facing the camera; 0 if empty."""
        return np.nan_to_num(self._read_attachment(1, 3), copy=False)

    def _read_attachment(self, attachment: int, channel_count: int) -> np.ndarray:
        pixels = np.empty((self._scene.camera.height, self._scene.camera.width, channel_count), np.float32)
        self._framebuffer.read_into(pixels, components=channel_count, attachment=attachment, dtype="f4")
        return pixels

    def _get_mesh(self, model: Model) -> moderngl.VertexArray:
        if model not in self._meshes:
            context, register = self._scene.context, self._scene.register_resource
            centred = model.vertices - model.bounds.mean(axis=0)
            vertices = register(context.buffer(np.ascontiguousarray(centred, np.float32)))
            triangles = register(context.buffer(np.ascontiguousarray(model.triangles, np.int32)))
            self._meshes[model] = register(
                context.vertex_array(self._program, [(vertices, "3f", "position")], triangles)
            )
        return self._meshes[model]
