"""Tests of the OpenGL passes on a real GL context, against the rasteriser and ray casting."""

import gc

import moderngl
import numpy as np
import pytest

from tests.synthetic_scenes import make_box_instance, make_box_room, make_triangle_soup, sample_random_poses
from viewsel.camera import Intrinsics, looking_at
from viewsel.classes import NYU40
from viewsel.errors import UserError
from viewsel.render.gl import context, surfaces
from viewsel.render.gl.geometry import GeometryPass
from viewsel.render.gl.scene import GlScene
from viewsel.render.gl.vertex_buffers import get_vertex_buffers
from viewsel.render.layers import RenderContext, RoomRenderer
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.render.raster import rasterise_facets
from viewsel.scenes.appearance import Appearance, Material, Surface, Texture
from viewsel.scenes.builtin.source import Builtin
from viewsel.scenes.materials import MIRROR_MATERIAL
from viewsel.scenes.storey import Instance, Model

OFF_CENTRE_CAMERA = Intrinsics(161, 98, 120, 95, 70.3, 55.1)
WALL_POSE = looking_at(np.array([[1.0, 2, 1.3]]), np.array([5.0, 2, 1.3]))[0]
GREY = Appearance(Surface(), (Material((0.5, 0.5, 0.5)),))


def make_panel(x_m, low=1.0, high=3.0):
    corners = np.array([[x_m, high, 0.6], [x_m, low, 0.6], [x_m, low, 2], [x_m, high, 2]])
    return Instance(Model(corners, np.array([[0, 1, 2], [0, 2, 3]])), np.eye(4), "picture", "picture")


def render_rgb_and_instance(storey, appearances, pose=WALL_POSE, seed=0):
    appearances = [GREY] * (len(storey.instances) - len(appearances)) + appearances
    with RoomRenderer(
        RenderContext(OFF_CENTRE_CAMERA, seed=seed),
        PreparedStorey(storey, NYU40),
        "s",
        storey.rooms[0],
        appearances,
    ) as renderer:
        return tuple(renderer.render_layers(pose, ["rgb", "instance"]))


def make_appearance(*colour, **material_options):
    return Appearance(Surface(), (Material(colour, **material_options),))


@pytest.mark.parametrize("seed", range(3))
def test_geometry_pass_matches_ray_casting_and_rasteriser(seed):
    rng = np.random.default_rng(seed)
    mirrored = np.array([[-0.6, 0, 0, 2.5], [0, 0.9, 0, 2], [0, 0, 0.5, 1.2], [0, 0, 0, 1]])
    rug = Instance(
        make_panel(0).model, np.array([[0, 0, 1, 1], [0, 1, 0, 0], [0, 0, 0, 0], [0, 0, 0, 1.0]]), "rug", ""
    )
    prepared = PreparedStorey(
        make_box_room(Instance(make_triangle_soup(rng, 40), mirrored, "soup", ""), rug, ceiling=False), NYU40
    )
    with GlScene(prepared.storey, prepared.packed, OFF_CENTRE_CAMERA, gpu=False) as scene:
        geometry = GeometryPass(scene, normals=True)
        for pose in sample_random_poses(rng, (0.3, 0.3, 1.9), (4.7, 3.7, 2.4), 6):
            depth_m, instance = geometry.draw_view(pose)
            facets = rasterise_facets(prepared.packed, pose, OFF_CENTRE_CAMERA)
            assert (
                np.mean(
                    abs(depth_m - prepared.rays.render_views(pose[None], OFF_CENTRE_CAMERA).depth_m[0]) < 1e-3
                )
                > 0.997
            )
            assert np.mean(instance == facets.instance[facets.facet]) > 0.997
            assert (
                np.mean(abs(geometry.read_normals() - facets.normal[facets.facet]).max(axis=2) < 0.01) > 0.995
            )


def test_colour_is_aligned_with_instance_ids_and_only_edges_blend():
    tilted = looking_at(np.array([[1.0, 0.7, 2.1]]), np.array([4.0, 2.2, 1.1]))[0]
    rgb, instance = render_rgb_and_instance(
        make_box_room(make_panel(4)), [make_appearance(1, 0, 0, glow=1)], tilted
    )
    redness = rgb[..., 0].astype(float) - rgb[..., 1]
    panel_mask = instance == instance.max()
    coverage = np.clip(
        (redness - np.median(redness[~panel_mask]))
        / np.ptp([np.median(redness[panel_mask]), np.median(redness[~panel_mask])]),
        0,
        1,
    )
    assert np.mean((coverage > 0.5) == panel_mask) > 0.995
    assert 50 < np.sum((coverage > 0.15) & (coverage < 0.85)) < 400
    coverage = np.where(coverage > 0.9, 1, coverage * (coverage > 0.15))
    for coordinates in np.indices(panel_mask.shape):
        assert np.average(coordinates, weights=coverage) == pytest.approx(
            coordinates[panel_mask].mean(), abs=0.15
        )


def test_texture_is_upright_and_not_mirrored():
    quadrants = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255, 255, 0]]], np.uint8)
    uv = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)[make_panel(0).model.triangles]
    appearance = Appearance(
        Surface(uv=uv), (Material(texture=Texture(quadrants.repeat(16, 0).repeat(16, 1))),)
    )
    rgb, instance = render_rgb_and_instance(make_box_room(make_panel(4)), [appearance])
    rows, columns = (
        np.quantile(indices, [0.25, 0.75]).astype(int) for indices in np.nonzero(instance == instance.max())
    )
    np.testing.assert_array_equal(rgb[np.ix_(rows, columns)] > 90, quadrants > 0)


def test_glass_is_opaque_in_instance_ids_and_transparent_in_colour():
    storey = make_box_room(make_panel(4, 1.6, 2.4), make_panel(3))
    rgb, instance = render_rgb_and_instance(
        storey, [make_appearance(1, 0, 0), make_appearance(1, 1, 1, opacity=0.2)]
    )
    assert instance[55, 70] == len(storey.instances)
    assert rgb[55, 70, 0] > 1.8 * rgb[55, 70, 2]


def test_black_materials_render_with_brightness_and_contrast():
    storey = make_box_room(make_box_instance((3, 1, 0, 4, 2, 1)))
    rgb, _ = render_rgb_and_instance(storey, [make_appearance(0, 0, 0)] * len(storey.instances))
    assert rgb.mean() > 50 and rgb.std(axis=(0, 1)).min() > 4


def test_lighting_is_determined_by_seed():
    first, repeated, other_seed = (
        render_rgb_and_instance(make_box_room(), [], seed=seed)[0] for seed in (0, 0, 1)
    )
    assert np.array_equal(first, repeated) and abs(first.astype(int) - other_seed).mean() > 2


def test_table_casts_shadow():
    pose = looking_at(np.array([[0.3, 2, 0.5]]), np.array([2.5, 2, 0]))[0]
    unshadowed, shadowed = (
        render_rgb_and_instance(make_box_room(*objects), [], pose)[0].mean(axis=2)
        for objects in ([], [make_box_instance((1.5, 1, 0.7, 3.5, 3, 0.75))])
    )
    assert shadowed[55, 70] / shadowed[95, 70] < 0.9 * unshadowed[55, 70] / unshadowed[95, 70]


def test_mirror_shows_the_room_behind_the_camera_only_in_colour():
    hidden, behind = make_panel(4.5, 1.2, 2.8), make_panel(0.2, 2.05, 3.9)
    storey = make_box_room(make_box_instance((2, 1.9, 0, 2.2, 2.1, 0.9)), hidden, behind, make_panel(4))
    colours = [make_appearance(*colour, glow=0.4) for colour in ((0, 0, 1), (0, 1, 0), (1, 0, 0))]
    rgb, instance = render_rgb_and_instance(storey, [*colours, Appearance(Surface(), (MIRROR_MATERIAL,))])
    red, green, blue = rgb.transpose(2, 0, 1).astype(int)
    is_mirror, is_red = instance == len(storey.instances), red > 2 * green + 20
    # The virtual image of `behind` is 6.8 m from the camera, from 0.05 m to 1.9 m to its left.
    columns = np.nonzero(is_red)[1]
    assert (columns.min(), columns.max()) == pytest.approx(
        (70.3 - 120 * 1.9 / 6.8, 70.3 - 120 * 0.05 / 6.8), abs=1.5
    )
    assert is_mirror[is_red].all() and not (green > 2 * red + 20).any()
    assert np.mean((blue > 2 * red + 20)[instance == len(storey.instances) - 3]) > 0.9  # it is not clipped


def test_floor_is_darker_next_to_an_object():
    pose = looking_at(np.array([[1.0, 2, 1.5]]), np.array([3.0, 2, 0]))[0]
    ratios = []
    for seed in range(4):
        empty, occupied = (
            render_rgb_and_instance(make_box_room(*objects), [], pose, seed)[0][:, 70].mean(axis=1)
            for objects in ([], [make_box_instance((3, 1.5, 0, 3.5, 2.5, 0.5))])
        )
        ratios.append(occupied[57] / empty[57] / (occupied[95] / empty[95]))
    assert max(ratios) < 0.9


@pytest.mark.parametrize("size", [(1, 1), (3, 2), (2050, 9)])
def test_colour_has_any_size(size):
    storey, camera = make_box_room(), Intrinsics(*size, size[0], size[0], size[0] / 2, size[1] / 2)
    appearances = [GREY] * len(storey.instances)
    with RoomRenderer(
        RenderContext(camera), PreparedStorey(storey, NYU40), "s", storey.rooms[0], appearances
    ) as renderer:
        [rgb] = renderer.render_layers(WALL_POSE, ["rgb"])
    assert rgb.shape == (size[1], size[0], 3) and 60 < rgb.mean() < 200


def test_texture_cache_releases_textures_above_its_limit(monkeypatch):
    monkeypatch.setattr(surfaces, "_TEXTURE_CACHE_BYTES", 0)
    first, second = (render_rgb_and_instance(make_box_room(), [])[0] for _ in range(2))
    assert (
        np.array_equal(first, second)
        and not surfaces._get_texture_cache(context.open_context(False))._textures
    )


def test_normals_are_smoothed_only_below_crease_angle():
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    current, following = np.arange(24), (np.arange(24) + 1) % 24
    sides = np.r_[
        np.c_[current, following, current + 24], np.c_[following, current + 24, following + 24]
    ]  # both windings
    tube = get_vertex_buffers(Model(np.r_[ring, ring + np.eye(3)[2]], sides), Surface()).values
    assert abs(np.sum(tube[..., :2] * tube[..., 3:5], axis=-1)).min() > 0.998
    cube = get_vertex_buffers(make_box_instance((0, 0, 0, 1, 2, 3)).model, Surface()).values
    np.testing.assert_allclose(abs(cube[..., 3:6]).max(axis=-1), 1)


def test_room_renderer_releases_all_gl_objects(monkeypatch):
    resources, register = [], GlScene.register_resource
    monkeypatch.setattr(
        GlScene,
        "register_resource",
        lambda scene, resource: resources.append(resource) or register(scene, resource),
    )
    resource_types = moderngl.Buffer, moderngl.VertexArray, moderngl.Texture, moderngl.Renderbuffer
    [storey] = Builtin(count=1).load(Builtin(count=1).scene_ids()[0]).storeys
    render_rgb_and_instance(storey, [], WALL_POSE)
    live_resources = [resource for resource in gc.get_objects() if type(resource) in resource_types]
    cached_textures = surfaces._get_texture_cache(context.open_context(False))._textures.values()
    assert len(resources) > 8 and set(map(id, live_resources)) <= set(map(id, [*resources, *cached_textures]))
    assert all(isinstance(resource.mglo, moderngl.InvalidObject) for resource in resources)


@pytest.mark.parametrize(
    ("devices", "gpu", "index"),
    [([(False, None), (False, 0), (True, None)], True, 1), ([(False, 0), (True, None)], False, 1)],
)
def test_device_is_cuda_device_zero_or_software_renderer(monkeypatch, devices, gpu, index):
    monkeypatch.setattr(context, "_list_devices", lambda: devices)
    assert context._choose_device_index(gpu) == index


def test_software_renderer_is_rejected_when_gpu_is_requested():
    if not all(is_software for is_software, _ in context._list_devices()):
        pytest.skip("this machine has a GPU")
    with pytest.raises(UserError, match=r"software renderer llvmpipe.*render\.gpu=false"):
        context.open_context(True)
    assert "llvmpipe" in context.get_renderer_name(False)
