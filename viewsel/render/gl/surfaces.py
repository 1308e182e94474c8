"""The first colour pass: draws the albedo, normal, gloss and emission of instances into a G-buffer."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple

import cachetools
import moderngl
import numpy as np

from viewsel.render.gl.scene import GlScene
from viewsel.render.gl.vertex_buffers import VERTEX_FORMAT, get_vertex_buffers
from viewsel.render.lighting import RoomLighting
from viewsel.scenes.materials import Appearance, Material, Surface, Texture
from viewsel.scenes.storey import Model

_MAX_SUPERSAMPLED_SIDE = 2048  # larger images get one sample per pixel instead of 2 x 2
_BACKGROUND = (0.88, 0.93, 0.98, 0.4)  # the encoded albedo and emission of pixels that show no surface
_WHITE_TEXTURE = Texture(np.full((1, 1, 3), 255, np.uint8))
_NIGHT_PANE = Material((0.24, 0.24, 0.27), gloss=0.88, metallic=True)
_TEXTURE_CACHE_BYTES = 96 * 2**20
_GL_CLIP_DISTANCE0 = 0x3000
_UNCLIPPED_PLANE = np.array([0.0, 0, 0, 1])  # every point is on its positive side

type _GlMesh = tuple[moderngl.VertexArray, list[tuple[int, int, int]]]  # a vertex array and its draw ranges


class _DrawCall(NamedTuple):
    mesh: moderngl.VertexArray
    first_vertex: int
    vertex_count: int
    texture: moderngl.Texture
    material: bytes  # the uniform of surface.vert
    is_transparent: bool


class SurfacePass:
    """Models and textures are uploaded when a view first shows them."""

    def __init__(self, scene: GlScene, appearances: Sequence[Appearance], lighting: RoomLighting) -> None:
        self._scene, self._appearances, self._lighting = scene, appearances, lighting
        self._program = scene.get_program("surface")
        size = scene.camera.width, scene.camera.height
        self._scale = 2 if max(size) <= _MAX_SUPERSAMPLED_SIDE else 1
        size = self._scale * size[0], self._scale * size[1]
        self.albedo_map, self.normal_map = (scene.create_texture(size, 4, "f1") for _ in range(2))
        self.depth_map = scene.register_resource(scene.context.depth_texture(size))
        self.depth_map.compare_func = ""
        self.depth_map.repeat_x = self.depth_map.repeat_y = False
        self._framebuffer = scene.register_resource(
            scene.context.framebuffer([self.albedo_map, self.normal_map], self.depth_map)
        )
        self.is_transparent = np.array(
            [any(material.opacity < 1 for material in appearance.materials) for appearance in appearances]
        )
        self._instance_uniforms = self._compute_instance_uniforms()
        self._meshes: dict[tuple[Model, str], _GlMesh] = {}
        self._draw_calls: dict[int, list[_DrawCall]] = {}
        scene.callback(_get_texture_cache(scene.context).trim)

    def draw_instances(
        self,
        cam_to_world: np.ndarray,
        indices: np.ndarray,
        clip_plane: np.ndarray = _UNCLIPPED_PLANE,
        rectangle: tuple[int, int, int, int] | None = None,
    ) -> None:
        """Draw the instances at `indices` on the positive side of the (4,) world `clip_plane`.

        `rectangle` (left, top, width, height) limits the pixels.
        """
        scene, context, framebuffer = self._scene, self._scene.context, self._framebuffer
        for index in indices.tolist():
            if index not in self._draw_calls:
                self._draw_calls[index] = self._create_draw_calls(index)
        framebuffer.depth_mask, framebuffer.scissor = True, None
        framebuffer.use()
        framebuffer.clear(*_BACKGROUND)
        framebuffer.scissor = rectangle and tuple(self._scale * value for value in rectangle)
        context.enable_only(moderngl.DEPTH_TEST)
        self._program["handedness"] = np.sign(np.linalg.det(cam_to_world))
        self._program["clip_plane"] = tuple(clip_plane @ cam_to_world @ np.linalg.inv(scene.projection))
        context.enable_direct(_GL_CLIP_DISTANCE0)
        to_camera = scene.compute_model_to_camera(cam_to_world)
        self._issue_draw_calls(to_camera, indices, is_transparent=False)
        if self.is_transparent[indices].any():
            framebuffer.depth_mask = False
            context.enable(moderngl.BLEND)
            context.blend_func = moderngl.SRC_ALPHA, moderngl.ONE_MINUS_SRC_ALPHA, moderngl.ZERO, moderngl.ONE
            self._issue_draw_calls(to_camera, indices[self.is_transparent[indices]], is_transparent=True)
        context.disable_direct(_GL_CLIP_DISTANCE0)
        context.enable_only(moderngl.NOTHING)

    def _issue_draw_calls(self, to_camera: np.ndarray, indices: np.ndarray, is_transparent: bool) -> None:
        instance_uniform, material_uniform = self._program["instance"], self._program["material"]
        for index in self._scene.bind_instances(self._program, to_camera, indices):
            instance_uniform.write(self._instance_uniforms[index].tobytes())
            for call in self._draw_calls[index]:
                if call.is_transparent == is_transparent:
                    call.texture.use(0)
                    material_uniform.write(call.material)
                    call.mesh.render(vertices=call.vertex_count, first=call.first_vertex)

    def _compute_instance_uniforms(self) -> np.ndarray:
        """Return the (N, 6, 4) float32 values of the uniform `instance` of surface.vert."""
        to_world = self._scene.packed.to_world
        linear, uniforms = to_world[:, :, :3], np.zeros((len(to_world), 6, 4), np.float32)
        # The cofactor matrix transforms normals like the inverse transpose, but also exists when singular.
        cofactors = np.cross(linear[:, [1, 2, 0]], linear[:, [2, 0, 1]])
        uniforms[:, :3, :3] = cofactors / np.maximum(abs(cofactors).max(axis=(1, 2), keepdims=True), 1e-300)
        uniforms[:, :3, 3] = np.linalg.norm(linear, axis=1)
        model_bounds = np.array([instance.model.bounds for instance in self._scene.storey.instances])
        uniforms[:, 3, :3] = model_bounds.mean(axis=1)
        for index, (window, emission) in self._lighting.backlights.items():
            to_window = np.c_[linear[index], to_world[index, :, 3] - window.centre_m]
            uniforms[index, 3, 3] = emission
            uniforms[index, 4:] = (window.axes @ to_window / window.half_size_m[:, None])[::2]
        return uniforms

    def _create_draw_calls(self, index: int) -> list[_DrawCall]:
        appearance, gain = self._appearances[index], self._lighting.emission_gains[index]
        mesh, draw_ranges = self._get_mesh(self._scene.storey.instances[index].model, appearance.surface)
        calls = []
        for material_index, first_vertex, vertex_count in draw_ranges:
            material = appearance.materials[material_index % len(appearance.materials)]
            if material.glow and not gain:
                material = dataclasses.replace(_NIGHT_PANE, opacity=material.opacity)
            tiles_per_m = [1 / side for side in material.tile_m] if material.tile_m else (0, 0)
            # The shader takes a signed gloss of -1 for a mirror, so other metals stay above -0.9.
            gloss = (
                -1
                if material.is_mirror
                else -np.clip(material.gloss, 0.35, 0.88)
                if material.metallic
                else material.gloss
            )
            values = *material.colour, material.opacity, *tiles_per_m, gloss, material.glow * gain
            texture = _get_texture_cache(self._scene.context).get_texture(material.texture or _WHITE_TEXTURE)
            uniform = np.array(values, np.float32).tobytes()
            calls.append(_DrawCall(mesh, first_vertex, vertex_count, texture, uniform, material.opacity < 1))
        return calls

    def _get_mesh(self, model: Model, surface: Surface) -> _GlMesh:
        if (key := (model, surface.digest)) not in self._meshes:
            context, register = self._scene.context, self._scene.register_resource
            buffers = get_vertex_buffers(model, surface)
            content = [(register(context.buffer(buffers.values)), *VERTEX_FORMAT)]
            self._meshes[key] = register(context.vertex_array(self._program, content)), buffers.draw_ranges
        return self._meshes[key]


class _TextureCache:
    """The uploaded textures of one context. Rooms share most, and building mipmaps is slow."""

    def __init__(self, context: moderngl.Context) -> None:
        self._context = context
        self._textures: cachetools.LRUCache[str, moderngl.Texture] = cachetools.LRUCache(
            np.inf,
            lambda texture: 6 * texture.width * texture.height,  # bytes, with padding and mipmaps
        )

    def get_texture(self, texture: Texture) -> moderngl.Texture:
        if texture.digest not in self._textures:
            pixels = np.ascontiguousarray(texture.pixels)
            self._textures[texture.digest] = gl_texture = self._context.texture(
                pixels.shape[1::-1], 3, pixels
            )
            gl_texture.build_mipmaps()
            gl_texture.filter = moderngl.LINEAR_MIPMAP_NEAREST, moderngl.LINEAR
        return self._textures[texture.digest]

    def trim(self) -> None:
        """Release the least recently used textures above the size limit. No pass may be using them."""
        while self._textures.currsize > _TEXTURE_CACHE_BYTES:
            self._textures.popitem()[1].release()


_get_texture_cache = functools.cache(_TextureCache)
