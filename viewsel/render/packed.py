"""A storey as flat arrays for the numba kernels. Each model is stored once, for all of its instances."""

from typing import NamedTuple

import numpy as np

from viewsel.render.clusters import LEVEL_COUNT, get_clustered_model
from viewsel.scenes.storey import Storey

_MAX_FLAT_THICKNESS_M = 1e-4


class PackedStorey(NamedTuple):
    """K clusters, as in `ClusteredModel`, and N instances."""

    corners: np.ndarray  # (K, 3, 3 * CLUSTER_SIZE) float32
    triangle_counts: np.ndarray  # (K,) int32
    bounds: np.ndarray  # (K, 6) float32
    to_world: np.ndarray  # (N, 3, 4) float64, from the model's centred axes
    to_model: np.ndarray  # (N, 3, 3) float64 inverse of the rotation and scale of `to_world`
    model_bounds: np.ndarray  # (N, 6) float32 low and high corner, in the model's centred axes
    world_bounds: np.ndarray  # (N, 6) float64 metres
    level_clusters: np.ndarray  # (N, LEVEL_COUNT, 2) int64 start and end cluster of each level
    level_error_m: np.ndarray  # (N, LEVEL_COUNT) float64 cell size; 1e30 for a missing level
    is_shell: np.ndarray  # (N,) bool: `Instance.shell`
    is_flat: np.ndarray  # (N,) bool: an object without thickness


def pack_storey(storey: Storey) -> PackedStorey:
    models = {instance.model: get_clustered_model(instance.model) for instance in storey.instances}
    cluster_offsets = dict(
        zip(models, np.cumsum([0] + [len(model.triangle_counts) for model in models.values()]), strict=False)
    )
    instance_models = [models[instance.model] for instance in storey.instances]
    is_shell = np.array([instance.shell for instance in storey.instances])

    to_world = np.array([instance.to_world[:3] for instance in storey.instances], dtype=np.float64)
    linear = to_world[:, :, :3]
    to_world[:, :, 3] += np.einsum("nij,nj->ni", linear, [model.centre for model in instance_models])
    half_size = np.array([model.half_size for model in instance_models])
    world_half_size = np.einsum("nij,nj->ni", np.abs(linear), half_size)
    scales = np.linalg.norm(linear, axis=1)
    max_scale = np.maximum(scales.max(axis=1), 1e-30)

    level_clusters = np.zeros((len(instance_models), LEVEL_COUNT, 2), dtype=np.int64)
    level_error_m = np.full((len(instance_models), LEVEL_COUNT), 1e30)
    for row, (instance, model) in enumerate(zip(storey.instances, instance_models, strict=True)):
        # The shell is not simplified: walls would then hide their pictures, and floors their rugs.
        level_count = 1 if instance.shell else len(model.level_cell_sizes)
        level_clusters[row, :level_count, 0] = (
            cluster_offsets[instance.model] + model.level_starts[:level_count]
        )
        level_clusters[row, :level_count, 1] = (
            cluster_offsets[instance.model] + model.level_starts[1 : level_count + 1]
        )
        level_error_m[row, :level_count] = model.level_cell_sizes[:level_count] * max_scale[row]

    return PackedStorey(
        corners=np.ascontiguousarray(np.concatenate([model.corners for model in models.values()])),
        triangle_counts=np.concatenate([model.triangle_counts for model in models.values()]),
        bounds=np.ascontiguousarray(np.concatenate([model.bounds for model in models.values()])),
        to_world=to_world,
        to_model=np.ascontiguousarray(np.linalg.pinv(linear)),
        model_bounds=np.hstack([-half_size, half_size]).astype(np.float32),
        world_bounds=np.hstack([to_world[:, :, 3] - world_half_size, to_world[:, :, 3] + world_half_size]),
        level_clusters=level_clusters,
        level_error_m=level_error_m,
        is_shell=is_shell,
        is_flat=~is_shell & ((2 * half_size * scales).min(axis=1) < _MAX_FLAT_THICKNESS_M),
    )
