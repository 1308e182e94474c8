import dataclasses
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests.orientation.samples import CHAIR, decode_pixels, render_views
from viewsel.camera import Intrinsics
from viewsel.orientation.backgrounds import Backgrounds
from viewsel.orientation.meshes import find_meshes, normalize_mesh
from viewsel.orientation.occluders import create_object_scene, estimate_seat_height_m
from viewsel.orientation.photos import PADDING_GREY
from viewsel.orientation.renders import ObjectBatchRenderer, RenderDataset
from viewsel.orientation.settings import CropSettings, SynthesisSettings
from viewsel.orientation.shading import DirectionalLighting, create_solid_materials, render_onto_image
from viewsel.orientation.surroundings import render_surroundings
from viewsel.orientation.synthesis import _sample_handheld_poses, compute_orbit_poses
from viewsel.render.raster import rasterise_views
from viewsel.scenes.storey import Model

CHAIR_MESH = normalize_mesh(CHAIR, "z", "y")
OCCLUDER_TYPES = ("tables", "sitters", "bystanders", "neighbours", "things")


@pytest.fixture(scope="module")
def black_background(tmp_path_factory):
    Image.new("RGB", (64, 48)).save(path := tmp_path_factory.mktemp("backgrounds") / "black.png")
    return path


def measure_margins(render):
    """Return the left, top, right and bottom margins around the foreground, as fractions of the image.

    The foreground is every pixel that differs from the top left pixel.
    """
    pixels = decode_pixels(render).astype(int)
    rows, columns = np.nonzero(abs(pixels - pixels[0, 0]) > 20)
    return np.array(
        [columns.min(), rows.min(), len(pixels) - 1 - columns.max(), len(pixels) - 1 - rows.max()]
    ) / len(pixels)


def test_firsttry_renders_16_tight_grey_views_at_25_degrees():
    renders = render_views(CHAIR_MESH, 32, "orient=firsttry")
    assert sorted(render.azimuth_deg for render in renders[:16]) == list(np.arange(16) * 22.5)
    assert {render.elevation_deg for render in renders} == {25} and decode_pixels(renders[0]).shape == (
        224,
        224,
    )
    assert renders[:16] == renders[16:]
    assert (
        max(measure_margins(render).max() for render in renders if decode_pixels(render)[0, 0] > 250) < 0.02
    )


def test_each_paper_preset_applies_its_change(black_background):
    def get_corner_pixels(preset):
        renders = render_views(
            CHAIR_MESH, 60, f"orient={preset}", "orient.framing.context=0.2", backgrounds=black_background
        )
        return np.array([decode_pixels(render)[0, 0] for render in renders])

    random_light_renders = render_views(CHAIR_MESH, 32, "orient=randlight")
    assert (
        random_light_renders[0].azimuth_deg == random_light_renders[16].azimuth_deg
        and random_light_renders[0].jpeg != random_light_renders[16].jpeg
    )
    assert (get_corner_pixels("randlight") == 255).all() and not get_corner_pixels("clutterbg").any()
    assert 0.3 < np.mean((mixed := get_corner_pixels("mixedbg")) == 0) < 0.7 and len(set(mixed)) > 15
    loose_box_renders = render_views(
        CHAIR_MESH, 100, "orient=dataaug", "orient.synthesis.clutter=0", "orient.synthesis.plain_grey=1"
    )
    elevations = [render.elevation_deg for render in loose_box_renders]
    assert -10 <= min(elevations) < -5 and 55 < max(elevations) <= 60
    assert (
        len({render.azimuth_deg for render in loose_box_renders}) == 100
        and np.mean([measure_margins(render) for render in loose_box_renders]) > 0.05
    )


def test_positive_elevation_looks_down_from_the_front():
    [pose] = compute_orbit_poses(CHAIR_MESH, *np.array([[0], [30], [0], [5]]))
    np.testing.assert_allclose(
        pose[:3, 3], [0, -3 * np.cos(np.pi / 6), 1.5 + CHAIR_MESH.size_m[2] / 2], atol=1e-9
    )


def test_handheld_poses_keep_the_angles_and_have_the_object_off_axis():
    rng = np.random.default_rng(0)
    azimuths, elevations = rng.uniform(0, 360, 200), rng.uniform(15, 30, 200)
    poses = _sample_handheld_poses(CHAIR_MESH, azimuths, elevations, np.zeros(200), (1.5, 100), rng)
    orbit_poses = compute_orbit_poses(CHAIR_MESH, azimuths, elevations, np.zeros(200), np.ones(200))
    directions = [0, 0, CHAIR_MESH.size_m[2] / 2] - poses[:, :3, 3]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    assert np.allclose(directions, orbit_poses[:, :3, 2])
    assert 0.89 < poses[:, 2, 3].min() < poses[:, 2, 3].max() < 1.71
    assert 15 < np.degrees(np.arccos((directions * poses[:, :3, 2]).sum(axis=1))).max() < 35


def test_floor_covers_more_of_the_background_at_a_higher_elevation():
    camera, wall = Intrinsics(32, 32, 60, 60, 15.5, 15.5), Image.new("RGB", (8, 8), (255, 0, 255))

    def measure_floor_fraction(elevation_deg):
        [pose] = compute_orbit_poses(CHAIR_MESH, *np.array([[30], [elevation_deg], [0], [5]]))
        images = [
            render_surroundings(CHAIR_MESH, pose, camera, wall, np.random.default_rng(seed))
            for seed in range(6)
        ]
        return (np.array(images) != (255, 0, 255)).any(axis=-1).mean()

    assert 0.1 < measure_floor_fraction(0) < measure_floor_fraction(50) / 1.5


def test_shading_matches_supersampled_numpy_reference():
    [pose], scene = (
        compute_orbit_poses(CHAIR_MESH, *np.array([[40], [20], [10], [4]])),
        create_object_scene(CHAIR_MESH),
    )
    camera, image = Intrinsics(61, 47, 90, 70, 30, 23), np.full((47, 61, 3), 40, np.uint8)
    lighting = DirectionalLighting(np.array([[0, 0, 0.75]]), 0.0)
    render_onto_image(
        image,
        scene.storey,
        pose,
        camera,
        lighting,
        create_solid_materials(np.tile([1, 0.5, 0], (len(scene.material_groups), 1))),
    )
    supersampled_camera = camera.scale_to_size(122, 94)
    raster = rasterise_views(scene.storey, pose[None], supersampled_camera)
    height_m = (supersampled_camera.compute_ray_directions() * raster.depth_m[0, :, :, None]) @ pose[
        2, :3
    ] + pose[2, 3]
    on_top = np.isclose(height_m[..., None], CHAIR_MESH.size_m[2] * np.array([1, 2, 3]) / 3, atol=1e-5).any(
        axis=2
    )
    samples = np.where(
        raster.instance[0, :, :, None], on_top[..., None] * [255, 127.5, 0] * np.sqrt(0.75), 40
    )
    assert np.mean(abs(image - samples.reshape(47, 2, 61, 2, 3).mean(axis=(1, 3))) <= 1) > 0.998


@pytest.mark.parametrize("occluder_type", OCCLUDER_TYPES)
def test_each_occluder_type_hides_only_part_of_the_object(occluder_type, black_background):
    overrides = [f"orient.synthesis.company.{name}={int(name == occluder_type)}" for name in OCCLUDER_TYPES]
    renders = render_views(
        find_meshes(None)[1].load(),
        60,
        *overrides,
        "orient.synthesis.truncated=0",
        backgrounds=black_background,
    )
    visible_fractions = np.array([render.visible_fraction for render in renders])
    assert np.mean(visible_fractions < 0.9) > 0.08 and visible_fractions.min() >= 0.18


def test_seat_height_is_estimated():
    assert estimate_seat_height_m(CHAIR_MESH, create_object_scene(CHAIR_MESH)) == pytest.approx(
        CHAIR_MESH.size_m[2] / 3, abs=1e-3
    )


def test_truncated_object_ends_at_padding():
    overrides = "orient=randlight", "orient.synthesis.truncated=1", "orient.framing.context=0.1"
    renders = [render for render in render_views(CHAIR_MESH, 20, *overrides) if render.visible_fraction < 0.9]
    assert len(renders) > 10
    for pixels in map(decode_pixels, renders):
        edges = np.array([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]], int)
        assert (abs(edges - PADDING_GREY).max(axis=1) < 4).any()


def test_unboxed_object_has_margin_and_padding():
    overrides = "orient=randlight", "orient.synthesis.unboxed=1", "orient.framing.context=0.1"
    images = np.array([decode_pixels(render) for render in render_views(CHAIR_MESH, 20, *overrides)], int)
    assert (
        abs(images[:, [0, -1]] - PADDING_GREY).max() < 4
        and abs(images[:, :, [0, -1]] - PADDING_GREY).max() < 4
    )
    widths = (images[:, 22:-22, 22:-22] < 225).any(axis=1).mean(axis=1)
    assert widths.min() < 0.55 and widths.max() > 0.75


def test_degraded_renders_have_low_resolution_and_builtin_backgrounds():
    sides = [max(decode_pixels(render).shape[:2]) for render in render_views(CHAIR_MESH, 60)]
    assert min(sides) < 56 and max(sides) == 112
    assert (
        np.median(
            [np.asarray(Backgrounds.from_path(None).load_image(index, "L")).std() for index in range(12)]
        )
        > 15
    )


def test_flat_object_renders_edge_on():
    flat_mesh = normalize_mesh(
        Model(np.array([[0, 0, 0], [1, 0, 0], [0, 0, 1.0]]), np.array([[0, 1, 2]])), "z", "y"
    )
    assert len(render_views(flat_mesh, 16, "orient=firsttry", "orient.synthesis.truncated=0.5")) == 16


def test_batch_files_contain_requested_images_and_are_content_addressed(tmp_path, black_background):
    renderer, meshes = (
        ObjectBatchRenderer(SynthesisSettings(), CropSettings(), Backgrounds.from_path(black_background), 0),
        find_meshes(None)[:3],
    )
    batches = renderer.plan_batches(meshes, 11, "training", tmp_path)
    assert [renderer(batch) for batch in batches] == [""] * 3
    renders = RenderDataset([batch.path for batch in batches], CropSettings())
    assert len(renders) == 11 and renders.load_pixels(np.array([10, 0])).shape == (2, 112, 112, 3)
    original_bytes = batches[0].path.read_bytes()
    renderer(batches[0])
    assert batches[0].path.read_bytes() == original_bytes
    for change in (
        {"seed": 1},
        {"framing": CropSettings(colour=False)},
        {"backgrounds": Backgrounds.from_path(None)},
    ):
        changed_batches = dataclasses.replace(renderer, **change).plan_batches(
            meshes, 11, "training", tmp_path
        )
        assert not any(batch.path.exists() for batch in changed_batches)
    assert (
        sum(
            batch.view_count
            for batch in renderer.plan_batches(meshes, 2, "a", tmp_path)
            + renderer.plan_batches(meshes, 4000, "a", tmp_path)
        )
        == 4002
    )


def test_synthesis_does_not_import_torch():
    modules = "viewsel.orientation.renders, viewsel.commands.orient"
    code = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
