"""Rendering of a room's views into the layers of a dataset."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from viewsel.camera import Intrinsics, compute_tilt_and_roll
from viewsel.frames.colour_profile import ColourEffect, ColourProfile, apply_colour_profile
from viewsel.frames.depth_profile import DepthProfile, apply_depth_profile
from viewsel.frames.hha import encode_hha
from viewsel.frames.label_ids import LabelIds, to_id_array
from viewsel.frames.sensor import Sensor, simulate_sensor
from viewsel.frames.writer import encode_depth, encode_normals
from viewsel.hashing import compute_digest, create_rng
from viewsel.render.gl.colour import ColourPass
from viewsel.render.gl.geometry import GeometryPass
from viewsel.render.gl.scene import GlScene
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.render.raster import rasterise_facets, rasterise_views
from viewsel.scenes.appearance import Appearance
from viewsel.scenes.storey import Room


@dataclass(frozen=True)
class RenderContext:
    """The camera, sensors, seed, device and label ids that all views of a dataset share."""

    camera: Intrinsics
    sensor: Sensor | DepthProfile | None = None  # None: exact depth
    seed: int = 0
    gpu: bool = False
    label_ids: LabelIds = ()
    colour_profile: ColourProfile | None = None  # None: colour as OpenGL draws it
    colour_effects: tuple[ColourEffect, ...] = ()


@dataclass(frozen=True)
class _GeometryBuffers:
    """The geometry of one view. Its normals are `normal[facet]`, or `normal` if `facet` is None."""

    depth_m: np.ndarray  # (H, W)
    instance: np.ndarray  # (H, W)
    normal: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    facet: np.ndarray | None = None

    def get_normals(self, encode: Callable[[np.ndarray], np.ndarray] = np.asarray) -> np.ndarray:
        return encode(self.normal) if self.facet is None else encode(self.normal).take(self.facet, axis=0)


class RoomRenderer(contextlib.ExitStack):
    """Renders views of one room. Use it in a `with` block.

    OpenGL is opened only for the rgb layer or on a GPU. `appearances` has one entry per instance of the
    storey, and only the rgb layer needs it.
    """

    def __init__(
        self,
        context: RenderContext,
        prepared: PreparedStorey,
        scene_id: str,
        room: Room,
        appearances: Sequence[Appearance] = (),
    ) -> None:
        super().__init__()
        self._context, self._prepared, self._appearances = context, prepared, appearances
        self._scene_id, self._room = scene_id, room

    def render_layers(self, cam_to_world: np.ndarray, layers: Sequence[str]) -> Iterator[np.ndarray]:
        """Yield the pixels of each of `layers` in their stored encoding, for a (4, 4) pose in world axes."""
        context = self._context
        sensor = context.sensor if {"depth", "hha"} & set(layers) else None
        buffers = self._render_geometry(cam_to_world, with_normals="normal" in layers or sensor is not None)
        depth_m = self._measure_depth(cam_to_world, buffers, sensor) if sensor else buffers.depth_m
        layer_renderers: dict[str, Callable[[], np.ndarray]] = {
            "rgb": lambda: self._render_colour(cam_to_world, buffers),
            "depth": lambda: encode_depth(depth_m),
            "label": lambda: self._label_id_by_instance.take(buffers.instance),
            "instance": lambda: buffers.instance.astype(np.uint16),
            "normal": lambda: buffers.get_normals(encode_normals),
            "hha": lambda: encode_hha(
                depth_m, context.camera, float(np.degrees(compute_tilt_and_roll(cam_to_world[2, :3])[0]))
            ),
        }
        return (layer_renderers[layer]() for layer in layers)

    def _measure_depth(
        self, cam_to_world: np.ndarray, buffers: _GeometryBuffers, sensor: Sensor | DepthProfile
    ) -> np.ndarray:
        camera, rng = self._context.camera, self._create_view_rng("sensor", cam_to_world)
        if isinstance(sensor, Sensor):
            return simulate_sensor(buffers.depth_m, buffers.get_normals(), camera, sensor, rng)
        return apply_depth_profile(
            buffers.depth_m,
            buffers.get_normals(),
            buffers.instance,
            self._prepared.labels,
            camera,
            sensor,
            rng,
        )

    def _render_colour(self, cam_to_world: np.ndarray, buffers: _GeometryBuffers) -> np.ndarray:
        rgb = self._colour_pass.draw_view(cam_to_world, buffers.instance)
        if profile := self._context.colour_profile:
            rng = self._create_view_rng("colour", cam_to_world)
            return apply_colour_profile(rgb, profile, self._context.colour_effects, rng)
        return rgb

    def _create_view_rng(self, stage: str, cam_to_world: np.ndarray) -> np.random.Generator:
        return create_rng(
            self._context.seed, self._scene_id, self._room.id, stage, compute_digest(cam_to_world)
        )

    def _render_geometry(self, cam_to_world: np.ndarray, with_normals: bool) -> _GeometryBuffers:
        if self._context.gpu:
            buffers = self._geometry_pass.draw_view(cam_to_world)
            return (
                _GeometryBuffers(*buffers, self._geometry_pass.read_normals())
                if with_normals
                else _GeometryBuffers(*buffers)
            )
        if with_normals:
            facets = rasterise_facets(self._prepared.packed, cam_to_world, self._context.camera)
            return _GeometryBuffers(
                facets.depth_m, facets.instance.take(facets.facet), facets.normal, facets.facet
            )
        views = rasterise_views(self._prepared.packed, cam_to_world[None], self._context.camera)
        return _GeometryBuffers(views.depth_m[0], views.instance[0])

    @cached_property
    def _label_id_by_instance(self) -> np.ndarray:
        class_count = len(self._prepared.classes) + len(self._prepared.extra_classes)
        return to_id_array(self._context.label_ids, class_count).take(self._prepared.labels)

    @cached_property
    def _gl_scene(self) -> GlScene:
        return self.enter_context(
            GlScene(self._prepared.storey, self._prepared.packed, self._context.camera, self._context.gpu)
        )

    @cached_property
    def _geometry_pass(self) -> GeometryPass:
        return GeometryPass(self._gl_scene, normals=True)

    @cached_property
    def _colour_pass(self) -> ColourPass:
        rng = create_rng(self._context.seed, self._scene_id, self._room.id, "lighting")
        return ColourPass(self._gl_scene, self._appearances, self._room, rng)
