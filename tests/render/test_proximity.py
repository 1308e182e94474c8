import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from tests.synthetic_scenes import make_box_instance, make_box_room, make_triangle_soup
from viewsel.render.packed import pack_storey
from viewsel.render.proximity import is_inside_object, is_near_geometry
from viewsel.scenes.solids import boxes
from viewsel.scenes.storey import Instance, Model, Storey


def make_transformed_instance(model, rng):
    to_world = np.eye(4)
    to_world[:3, :3] = Rotation.random(random_state=rng).as_matrix() * (1.5, -0.7, 1)
    to_world[:3, 3] = (50, 0, 1)
    return Instance(model, to_world, "object", "")


@pytest.mark.parametrize("seed", range(3))
def test_is_near_geometry_matches_trimesh(seed):
    rng = np.random.default_rng(seed)
    instance = make_transformed_instance(make_triangle_soup(rng, 80, 0.15), rng)
    points, triangles = (
        rng.uniform(-1.5, 1.5, (300, 3)) + instance.to_world[:3, 3],
        instance.compute_world_triangles(),
    )
    offsets = [trimesh.triangles.closest_point(triangles, np.tile(p, (80, 1))) - p for p in points]
    expected = np.linalg.norm(offsets, axis=2).min(axis=1) < 0.2
    assert 0.1 < expected.mean() < 0.9
    np.testing.assert_array_equal(
        is_near_geometry(pack_storey(Storey((instance,), ())), points, 0.2), expected
    )


@pytest.mark.parametrize("mesh_kind", ["closed", "flipped", "no back or bottom", "doubled"])
def test_is_inside_object_does_not_require_closed_mesh(mesh_kind):
    rng, cube = np.random.default_rng(0), boxes(np.array([0, 0, 0, 1, 1, 1]))
    triangles = {
        "closed": cube.triangles,
        "flipped": cube.triangles[:, ::-1],
        "no back or bottom": np.delete(cube.triangles, [4, 5, 8, 9], axis=0),
        "doubled": np.tile(cube.triangles, (2, 1)),
    }[mesh_kind]
    instance, model_points = (
        make_transformed_instance(Model(cube.vertices, triangles), rng),
        rng.uniform(-0.4, 1.4, (500, 3)),
    )
    actual = is_inside_object(
        pack_storey(Storey((instance,), ())),
        model_points @ instance.to_world[:3, :3].T + instance.to_world[:3, 3],
    )
    np.testing.assert_array_equal(actual, ((model_points > 0) & (model_points < 1)).all(axis=1))


def test_points_under_table_and_in_concave_corner_of_sofa_are_outside():
    table = make_box_instance([(1, 1, 0.7, 2, 2, 0.75), (1, 1, 0, 1.05, 2, 0.7), (1.95, 1, 0, 2, 2, 0.7)])
    sofa = make_box_instance([(3, 0, 0, 5, 0.8, 0.9), (4.2, 0.8, 0, 5, 3, 0.9)])
    points = [(1.5, 1.5, 0.3), (3.5, 2, 0.5), (4.6, 2, 0.5)]
    assert is_inside_object(pack_storey(make_box_room(table, sofa)), points).tolist() == [False, False, True]
