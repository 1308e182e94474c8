"""The colour image of a view: deferred shading of a G-buffer, planar mirrors and automatic exposure."""

import math
from collections.abc import Sequence
from typing import Any

import moderngl
import numpy as np

from viewsel.render.gl.scene import NEAR_M, GlScene
from viewsel.render.gl.surfaces import SurfacePass
from viewsel.render.lighting import sample_room_lighting
from viewsel.render.mirrors import find_mirror_views
from viewsel.scenes.materials import Appearance
from viewsel.scenes.storey import Room

_GLARE_WIDTH_PX = 40  # the width of the mipmap level for glare and exposure
_MIRROR_CLIP_OFFSET_M = 0.002
_EXPOSURE_ADAPTATION = 0.85  # 1 would give every image the same mean

type _Rectangle = tuple[int, int, int, int]  # left, top, width and height in pixels


class ColourPass:
    """Draws colour images of `room`, under lighting that `rng` samples."""

    def __init__(
        self, scene: GlScene, appearances: Sequence[Appearance], room: Room, rng: np.random.Generator
    ) -> None:
        self._scene, self._appearances = scene, appearances
        self._lighting = sample_room_lighting(scene.storey, scene.packed, appearances, room, rng)
        self._surfaces = SurfacePass(scene, appearances, self._lighting)
        size = scene.camera.width, scene.camera.height
        half_size = math.ceil(size[0] / 2), math.ceil(size[1] / 2)
        self._textures: dict[str, Any] = {
            name: getattr(self._surfaces, name) for name in ("albedo_map", "normal_map", "depth_map")
        }
        self._noisy = self._create_target(
            half_size,
            noisy_visibility_map=(4, "f1"),
            noisy_reflection_map=(4, "f2"),
            sample_depth_map=(1, "f4"),
        )
        self._denoised = self._create_target(half_size, visibility_map=(4, "f1"), reflection_map=(4, "f2"))
        self._radiance = self._create_target(size, radiance_map=(4, "f2"))
        self._mirrored = self._create_target(size, mirrored_radiance_map=(4, "f2"))
        # Another format, filter or a power-of-two size would make llvmpipe compile the shader again.
        self._no_mirror = scene.create_texture((3, 3), 4, "f2", bytes(3 * 3 * 8))
        self._no_mirror.filter = moderngl.NEAREST, moderngl.NEAREST
        self._output = scene.create_framebuffer((4, "f1"))
        self._glare_level = max(round(math.log2(max(size) / _GLARE_WIDTH_PX)), 0)
        self._vertex_arrays: dict[str, moderngl.VertexArray] = {}
        self._upload_lighting()

    def draw_view(self, cam_to_world: np.ndarray, instance: np.ndarray) -> np.ndarray:
        """Return the (H, W, 3) uint8 sRGB image for the (4, 4) pose `cam_to_world`.

        Only the instances in `instance`, the view's (H, W) instance ids, are drawn. If any of them is
        transparent, all instances in the frustum are drawn.
        """
        scene = self._scene
        self._textures["mirror_map"] = self._no_mirror
        if mirrors := find_mirror_views(scene.storey.instances, self._appearances, instance, cam_to_world):
            self._mirrored.scissor = None
            self._mirrored.clear()
            for mirror in mirrors:
                to_camera = scene.compute_model_to_camera(mirror.cam_to_world)
                indices = scene.find_instances_in_frustum(to_camera, mirror.rectangle)
                clip_plane = mirror.plane - (0, 0, 0, _MIRROR_CLIP_OFFSET_M)
                self._surfaces.draw_instances(
                    mirror.cam_to_world, indices[indices != mirror.index], clip_plane, mirror.rectangle
                )
                self._shade_surfaces(mirror.cam_to_world, self._mirrored, mirror.rectangle)
            self._textures["mirror_map"] = self._textures["mirrored_radiance_map"]
        indices = np.flatnonzero(np.bincount(instance.ravel())[1:])
        if self._surfaces.is_transparent[indices].any():
            indices = scene.find_instances_in_frustum(scene.compute_model_to_camera(cam_to_world))
        self._surfaces.draw_instances(cam_to_world, indices)
        self._shade_surfaces(cam_to_world, self._radiance)
        return self._expose_radiance()

    def _create_target(self, size: tuple[int, int], **layouts: tuple[int, str]) -> moderngl.Framebuffer:
        """Create a framebuffer with one texture per sampler name, of the given (channels, dtype)."""
        for name, layout in layouts.items():
            self._textures[name] = self._scene.create_texture(size, *layout)
            self._textures[name].filter = moderngl.NEAREST, moderngl.NEAREST
        textures = [self._textures[name] for name in layouts]
        return self._scene.register_resource(self._scene.context.framebuffer(textures))

    def _upload_lighting(self) -> None:
        context, register, lighting = self._scene.context, self._scene.register_resource, self._lighting
        for index, depths_m in enumerate(lighting.shadow_maps):
            texture = register(context.texture_cube(depths_m.shape[1:], 1, depths_m, dtype="f4"))
            texture.filter = moderngl.NEAREST, moderngl.NEAREST
            self._textures[f"shadow_map_{index}"] = texture
        probe = lighting.probe
        self._textures["probe"] = register(context.texture_cube(probe.shape[1:3], 4, probe, dtype="f4"))
        for name in ("mean_irradiance", "irradiance_gradient"):
            volume = np.ascontiguousarray(getattr(lighting, name), np.float32)
            texture = self._textures[name] = register(
                context.texture3d(volume.shape[2::-1], 3, volume, dtype="f4")
            )
            texture.repeat_x = texture.repeat_y = texture.repeat_z = False

    def _shade_surfaces(
        self, cam_to_world: np.ndarray, target: moderngl.Framebuffer, rectangle: _Rectangle | None = None
    ) -> None:
        """Write the radiance of the G-buffer, which was drawn from `cam_to_world`, to `target`."""
        lighting, eye_m, projection = self._lighting, cam_to_world[:3, 3], self._scene.projection
        camera_to_screen = np.array([[0.5, 0, 0.5], [0, 0.5, 0.5], [0, 0, 1]]) @ projection[[0, 1, 3], :3]
        to_screen, lights = camera_to_screen @ cam_to_world[:3, :3].T, lighting.key_lights
        uniforms = {
            "to_screen": to_screen.T,
            "to_ray": np.linalg.inv(to_screen).T,
            "focal_length": camera_to_screen.diagonal()[:2],
            "near_m": NEAR_M,
            "light_position": [light.position_m - eye_m for light in lights],
            "light_colour": [light.colour for light in lights],
            "light_axis": [light.axis for light in lights],
            "light_profile": [light.profile for light in lights],
            "light_radius": [light.radius_m for light in lights],
            "volume_bounds": lighting.volume_bounds_m - eye_m,
            "cell_m": lighting.cell_m,
            "probe_position": lighting.probe_position_m - eye_m,
            "room_bounds": lighting.room_bounds_m - eye_m,
        }
        self._noisy.scissor = self._denoised.scissor = rectangle and tuple(
            max(value // 2 + margin, 0) for value, margin in zip(rectangle, (-2, -2, 6, 6), strict=True)
        )
        target.scissor = rectangle
        for name, framebuffer in (
            ("visibility", self._noisy),
            ("denoise", self._denoised),
            ("shading", target),
        ):
            self._run_shader(("gbuffer", name), framebuffer, uniforms)

    def _expose_radiance(self) -> np.ndarray:
        """Return the (H, W, 3) uint8 image, with a gain that moves its mean towards the room's brightness."""
        radiance_map = self._textures["radiance_map"]
        radiance_map.build_mipmaps(max_level=self._glare_level)
        radiance_map.filter = moderngl.LINEAR_MIPMAP_NEAREST, moderngl.LINEAR
        radiances = np.frombuffer(radiance_map.read(self._glare_level), np.float16).reshape(-1, 4)
        radiances = radiances[:, :3].mean(axis=1, dtype=np.float32)
        # Windows and lamps have a limited influence, so that they are overexposed.
        mean = max(float(np.minimum(radiances, 5 * np.sqrt(radiances).mean() ** 2).mean()), 1e-3)
        gain = self._lighting.brightness / 0.3 * (0.3 / mean) ** _EXPOSURE_ADAPTATION
        self._run_shader(("tone",), self._output, {"gain": gain, "glare_level": self._glare_level})
        pixels = np.empty((self._scene.camera.height, self._scene.camera.width, 3), np.uint8)
        self._output.read_into(pixels)
        return pixels

    def _run_shader(
        self, names: tuple[str, ...], framebuffer: moderngl.Framebuffer, uniforms: dict[str, Any]
    ) -> None:
        """Fill `framebuffer` with the fragment shader that is the concatenation of the files `names`."""
        scene, program = self._scene, self._scene.get_program("screen", *names)
        for unit, name in enumerate(name for name in self._textures if name in program):
            self._textures[name].use(unit)
            program[name] = unit
        for name in uniforms.keys() & set(program):
            program[name].write(np.asarray(uniforms[name], np.float32).tobytes())
        if names[-1] not in self._vertex_arrays:
            self._vertex_arrays[names[-1]] = scene.register_resource(scene.context.vertex_array(program, []))
        framebuffer.use()
        self._vertex_arrays[names[-1]].render(vertices=3)
