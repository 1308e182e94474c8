import numpy as np
import pytest
import trimesh

from tests.synthetic_scenes import make_triangle_soup
from viewsel.render.clusters import CLUSTER_SIZE, get_clustered_model
from viewsel.scenes.storey import Model


def get_level_triangles(clustered, level):
    clusters = range(*clustered.level_starts[level : level + 2])
    return np.concatenate(
        [clustered.corners[k].reshape(3, 3, CLUSTER_SIZE).T[: clustered.triangle_counts[k]] for k in clusters]
    )


@pytest.mark.parametrize("triangle_count", [1, 32, 33, 1000])
def test_exact_level_contains_each_triangle_once_within_its_bounds(triangle_count):
    model = make_triangle_soup(np.random.default_rng(triangle_count), triangle_count)
    clustered = get_clustered_model(model)
    actual = get_level_triangles(clustered, 0).reshape(-1, 9)
    expected = (model.vertices - clustered.centre)[model.triangles].astype(np.float32).reshape(-1, 9)
    assert sorted(actual.tolist()) == sorted(expected.tolist())
    assert (clustered.bounds[:, :3, None] <= clustered.corners).all()
    assert (clustered.bounds[:, 3:, None] >= clustered.corners).all()


def test_clusters_are_compact_and_coarser_levels_stay_near_the_surface():
    sphere = trimesh.creation.icosphere(5)
    clustered = get_clustered_model(
        Model(sphere.vertices, np.random.default_rng(0).permutation(sphere.faces))
    )
    exact = clustered.bounds[: clustered.level_starts[1]]
    assert np.median(np.linalg.norm(exact[:, 3:] - exact[:, :3], axis=1)) < 0.5
    assert len(clustered.level_cell_sizes) > 2
    for level, cell_size in enumerate(clustered.level_cell_sizes):
        assert (
            abs(np.linalg.norm(get_level_triangles(clustered, level), axis=-1) - 1).max() <= cell_size + 1e-6
        )
