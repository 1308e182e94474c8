"""Baselines: the paper's Algorithm 1 written directly with Open3D and NumPy, and lazy greedy with `heapq`.

They use viewsel's readers, voxel grid and prior, but none of its kernels. The tests also use them as
reference implementations. Line numbers refer to the paper's pseudocode.
"""

import heapq

import numpy as np

from viewsel.camera import compute_view_directions, make_poses
from viewsel.candidates.parts import SearchTarget
from viewsel.candidates.voxels import VoxelProposer, Voxels, voxelise_room
from viewsel.prior.histogram import DEPTH_BINS, IMAGE_BINS
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.scenes.storey import Room

RAYS_PER_VOXEL, CAMERA_COUNT, KEEP_COUNT, IMAGE_WIDTH = 200, 1500, 20, 160


def compute_depth_bins(depth_m: np.ndarray, max_depth_m: float) -> np.ndarray:
    return np.minimum(depth_m * (DEPTH_BINS / max_depth_m), DEPTH_BINS - 1).astype(np.intp)


def compute_class_scores(label: np.ndarray, depth_m: np.ndarray, target: SearchTarget) -> np.ndarray:
    """Return the (C,) class scores of one view with (H, W) `label` and `depth_m` (line 25)."""
    y, x = (((np.arange(size) + 0.5) * IMAGE_BINS / size).astype(np.intp) for size in label.shape)
    class_count = len(target.class_weights)
    likelihood = target.prior.density[
        label.astype(np.intp) - 1, y[:, None], x, compute_depth_bins(depth_m, target.prior.max_depth_m)
    ]
    sums = np.bincount(label.ravel(), likelihood.ravel(), class_count + 1)[1:]
    return (
        target.class_weights * sums / np.maximum(np.bincount(label.ravel(), minlength=class_count + 1)[1:], 1)
    )


def score_cameras(
    prepared_storey: PreparedStorey, cam_to_world: np.ndarray, target: SearchTarget
) -> np.ndarray:
    """Return the (N, C) class scores of (N, 4, 4) poses, each ray-cast at `IMAGE_WIDTH` pixels wide."""
    camera = target.prior.camera.scale_to_size(IMAGE_WIDTH)
    scores = []
    for start in range(0, len(cam_to_world), 10):
        views = prepared_storey.rays.render_views(cam_to_world[start : start + 10], camera)
        labels = prepared_storey.labels[views.instance]
        scores += [compute_class_scores(*view, target) for view in zip(labels, views.depth_m, strict=True)]
    return np.array(scores)


def compute_voxel_weights(
    prepared_storey: PreparedStorey, voxels: Voxels, target: SearchTarget, rng: np.random.Generator
) -> np.ndarray:
    """Return the (V,) voxel weights (lines 3 to 16)."""
    voxel_count, class_count = len(voxels.low_m), len(target.class_weights)
    voxel_indices = np.repeat(np.arange(voxel_count), RAYS_PER_VOXEL)
    directions = compute_view_directions(
        rng.uniform(0, 2 * np.pi, len(voxel_indices)), target.holds.sample_angles(len(voxel_indices), rng)[0]
    )
    distance_m, instance = prepared_storey.rays.cast_rays(
        np.hstack([voxels.sample_points(voxel_indices, rng), directions])
    )
    label = prepared_storey.labels[instance].astype(np.intp)
    likelihood = target.prior.density.sum(axis=(1, 2))[
        label - 1, compute_depth_bins(distance_m, target.prior.max_depth_m)
    ]
    bin_indices, bin_count = voxel_indices * (class_count + 1) + label, voxel_count * (class_count + 1)
    means = np.bincount(bin_indices, likelihood, bin_count) / np.maximum(
        np.bincount(bin_indices, minlength=bin_count), 1
    )
    return means.reshape(voxel_count, class_count + 1)[:, 1:] @ target.class_weights


def search_room(
    prepared_storey: PreparedStorey, room: Room, target: SearchTarget, rng: np.random.Generator
) -> np.ndarray:
    """Return the (KEEP_COUNT, C) class scores of the best cameras in `room`.

    As in the paper, no camera is validated or resampled.
    """
    voxels = voxelise_room(room, VoxelProposer().voxel_m)
    weights = compute_voxel_weights(prepared_storey, voxels, target, rng)
    positions = voxels.sample_points(rng.choice(len(weights), CAMERA_COUNT, p=weights / weights.sum()), rng)
    cameras = make_poses(
        positions, rng.uniform(0, 2 * np.pi, CAMERA_COUNT), *target.holds.sample_angles(CAMERA_COUNT, rng)
    )
    scores = score_cameras(prepared_storey, cameras, target)
    return scores[np.argsort(-scores.sum(axis=1))[:KEEP_COUNT]]


def select_lazy_greedy(scores: np.ndarray, view_count: int, heap_size: int) -> tuple[list[int], int]:
    """Select `view_count` rows of (N, C) `scores` (lines 28 to 46).

    `heap_size` doubles whenever no row has a positive gain. Returns the selected row indices and the number
    of gain evaluations.
    """
    scores = scores.astype(np.float64)
    selected: list[int] = []
    evaluation_count = 0
    while len(selected) < view_count:
        heaps = np.sort(np.vstack([np.zeros((heap_size, scores.shape[1])), scores[selected]]), axis=0)
        heaps = heaps[-heap_size:].T.tolist()
        heap_minima = np.array([heap[0] for heap in heaps])
        gains = np.maximum(scores - heap_minima, 0).sum(axis=1)
        gains[selected] = 0
        queue = [(-gain, row) for row, gain in enumerate(gains.tolist()) if gain > 0]
        heapq.heapify(queue)
        while queue and len(selected) < view_count:
            _, row = heapq.heappop(queue)
            gain = float(np.maximum(scores[row] - heap_minima, 0).sum())
            evaluation_count += 1
            if gain > 0 and queue and (-gain, row) > queue[0]:
                heapq.heappush(queue, (-gain, row))
            elif gain > 0:
                selected.append(row)
                for class_index in np.flatnonzero(scores[row] > heap_minima):
                    heapq.heapreplace(heaps[class_index], float(scores[row, class_index]))
                    heap_minima[class_index] = heaps[class_index][0]
        if heap_size >= view_count:
            break
        heap_size *= 2
    return selected, evaluation_count
