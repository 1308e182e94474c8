"""Estimation of the examples' camera height and tilt from labels, when depth does not give them.

The same random positions in a sample of rooms are rendered at every height and tilt of a grid. The estimate
is the grid node where the classes' image rows, pixel fractions and frequencies best match the examples.
"""

import dataclasses
import math

import numpy as np

from viewsel.camera import make_poses
from viewsel.candidates.validity import Validity
from viewsel.prior.histogram import IMAGE_BINS
from viewsel.prior.marginals import AXES, MARGINAL_BINS, compute_coarse_weights, compute_marginals
from viewsel.prior.pose_distribution import CEILING_CLEARANCE_M, PoseDistribution
from viewsel.prior.statistics import Prior
from viewsel.prior.summary import MIN_VISIBLE_FRACTION
from viewsel.render.prepared_storey import PreparedStorey
from viewsel.render.raster import rasterise_views
from viewsel.scenes.floors import sample_floor_points
from viewsel.scenes.storey import Room

MAX_CALIBRATION_ROOMS = 100
TOTAL_POSITION_COUNT = 1500  # camera positions in all rooms together
_HEIGHTS_M = np.array([0.05, 0.1, 0.2, 0.35, 0.55, 0.8, 1.1, 1.4, 1.7, 2.0, 2.3, 2.6])
_TILTS_DEG = np.arange(-30, 91, 7.5)
_WIDTH_PX, _TOLERANCE_PX = 24, 2.0
_TILT_SIGMAS = (0.5, 1.0, 2.0)  # standard deviations of a dataset's tilts, in grid steps
_SUBSTEPS = 3
_POSE_SAMPLE_COUNT = 1000
# A tilt estimated from depth without a visible floor is either correct or wrong by nearly 90 degrees.
_MAX_TILT_DISAGREEMENT_DEG = 50
# Minimum fraction of the examples' labelled pixels whose classes the rooms must contain.
_MIN_SHARED_PIXEL_FRACTION = 0.5


def get_grid_axes(distribution: PoseDistribution) -> tuple[np.ndarray, np.ndarray]:
    """Return the heights (metres) and tilts (degrees) to evaluate."""
    overrides = distribution.overrides
    heights = _HEIGHTS_M if overrides.height_m is None else np.array([np.mean(overrides.height_m)])
    return heights, _TILTS_DEG if overrides.tilt_deg is None else np.array([np.mean(overrides.tilt_deg)])


def compute_room_statistics(
    world: PreparedStorey,
    room: Room,
    prior: Prior,
    distribution: PoseDistribution,
    position_count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return (heights, tilts, C, MARGINAL_BINS + 2) sums over the valid views at `position_count` positions.

    The last axis holds a class's histograms, the number of views that show the class, and the number of
    views.
    """
    (heights, tilts), camera = get_grid_axes(distribution), prior.camera.scale_to_size(_WIDTH_PX)
    camera = camera.scale_to_size(camera.width, IMAGE_BINS)  # one row for each bin
    weights = compute_coarse_weights(prior.labelled_area, camera.width, camera.height)
    positions, yaws = sample_floor_points(room, position_count, rng), rng.uniform(0, math.tau, position_count)
    roll = math.radians(np.mean(distribution.overrides.roll_deg or 0))
    sums = np.zeros((len(heights), len(tilts), len(prior.classes), MARGINAL_BINS + 2), np.float32)
    for row, height_m in enumerate(
        np.minimum(heights, room.ceiling_z_m - room.floor_z_m - CEILING_CLEARANCE_M)
    ):
        validity, eyes = (
            Validity().adapt_to_height(height_m),
            np.column_stack([positions, np.full(position_count, room.floor_z_m + height_m)]),
        )
        valid_indices = np.flatnonzero(
            ~np.any(list(validity.find_invalid_positions(eyes, room, world.packed).values()), axis=0)
        )
        for index in valid_indices:
            angles = np.full(len(tilts), yaws[index]), np.radians(tilts), np.full(len(tilts), roll)
            views = rasterise_views(
                world.packed,
                make_poses(np.tile(eyes[index], (len(tilts), 1)), *angles),
                camera,
                _TOLERANCE_PX,
            )
            valid = ~np.any(list(validity.find_invalid_views(views, room).values()), axis=0)
            marginals = compute_marginals(
                views.instance, views.depth_m, world.labels, weights, len(prior.classes), prior.max_depth_m
            )
            visible = marginals[..., AXES["x"]].sum(axis=2, keepdims=True) >= MIN_VISIBLE_FRACTION
            sums[row] += (
                np.concatenate([marginals, visible, np.ones_like(visible)], axis=2) * valid[:, None, None]
            )
    return sums


def has_enough_shared_classes(sums: np.ndarray, prior: Prior) -> bool:
    """Return whether the rooms show enough of the examples' classes for an estimate."""
    pixel_counts = prior.summary.pixel_counts * sums[..., :MARGINAL_BINS].any(axis=(0, 1, 3))
    return bool(
        np.count_nonzero(pixel_counts) > 1
        and pixel_counts.sum() >= _MIN_SHARED_PIXEL_FRACTION * prior.summary.pixel_counts.sum()
    )


def infer_pose_distribution(
    sums: np.ndarray, prior: Prior, distribution: PoseDistribution
) -> PoseDistribution:
    """Estimate the pose distribution from `sums`, the total of `compute_room_statistics` over all rooms."""
    heights, tilts = get_grid_axes(distribution)
    rows, columns = (
        np.linspace(0, len(axis) - 1, (len(axis) - 1) * _SUBSTEPS + 1) for axis in (heights, tilts)
    )
    by_height = np.einsum(
        "rh,htcb->rtcb", _compute_gaussian_weights(rows, len(heights), 0.5), sums, optimize=True
    )
    costs = np.array(
        [
            [
                _compute_costs(
                    np.tensordot(_compute_gaussian_weights(columns, len(tilts), sigma), height_sums, 1), prior
                )
                for height_sums in by_height
            ]
            for sigma in _TILT_SIGMAS
        ]
    )
    column_tilts, has_measured_tilts = (
        np.interp(columns, np.arange(len(tilts)), tilts),
        np.isfinite(distribution.tilt_deg).any(),
    )
    best_tilt = column_tilts[np.unravel_index(costs.argmin(), costs.shape)[2]]
    use_measured_tilts = (
        has_measured_tilts
        and abs(best_tilt - np.nanmedian(distribution.tilt_deg)) < _MAX_TILT_DISAGREEMENT_DEG
    )
    if use_measured_tilts:
        costs += np.abs(column_tilts - np.nanmedian(distribution.tilt_deg)) / 10
    # If the labels are uninformative, many nodes have nearly equal cost and the sampled poses vary widely.
    likelihoods = np.exp((costs.min() - costs) / (0.02 * costs.min() + 1e-6))
    rng = np.random.default_rng(0)
    sigma, row, column = np.unravel_index(
        rng.choice(costs.size, _POSE_SAMPLE_COUNT, p=(likelihoods / likelihoods.sum()).ravel()), costs.shape
    )
    height_m = np.interp(rows[row] + rng.normal(0, 0.3, _POSE_SAMPLE_COUNT), np.arange(len(heights)), heights)
    if use_measured_tilts:
        return dataclasses.replace(
            distribution, height_m=np.resize(height_m, len(distribution.tilt_deg)), inferred=True
        )
    tilt_deg = np.interp(
        columns[column] + rng.normal(0, 0.7, _POSE_SAMPLE_COUNT) * np.take(_TILT_SIGMAS, sigma),
        np.arange(len(tilts)),
        tilts,
    )
    return PoseDistribution(
        height_m, tilt_deg, np.zeros(_POSE_SAMPLE_COUNT), distribution.overrides, inferred=True
    )


def _compute_gaussian_weights(centres: np.ndarray, count: int, sigma: float) -> np.ndarray:
    """Return (len(centres), count) Gaussian weights of the grid nodes around each of `centres`."""
    return np.exp(-0.5 * ((np.arange(count) - centres[:, None]) / sigma) ** 2).astype(np.float32)


def _compute_costs(sums: np.ndarray, prior: Prior) -> np.ndarray:
    """Return the (N,) mismatch of (N, C, MARGINAL_BINS + 2) `sums` with the examples, in shared classes."""
    shared_classes = sums[..., :MARGINAL_BINS].any(axis=(0, 2)) & prior.marginals.any(axis=1)
    actual, expected = (
        histograms / np.maximum(histograms[..., AXES["x"]].sum(axis=(-2, -1), keepdims=True), 1e-9)
        for histograms in (sums[:, shared_classes, :MARGINAL_BINS], prior.marginals[shared_classes])
    )
    image_bins = slice(AXES["y"].stop)
    costs = ((np.sqrt(actual[..., image_bins]) - np.sqrt(expected[:, image_bins])) ** 2).sum(axis=(1, 2))
    for bins in (AXES["y"], AXES["z"]):
        actual_cdf, expected_cdf = (
            histograms[..., bins].cumsum(axis=-1) for histograms in (actual, expected)
        )
        differences = np.abs(
            actual_cdf / np.maximum(actual_cdf[..., -1:], 1e-9)
            - expected_cdf / np.maximum(expected_cdf[:, -1:], 1e-9)
        )
        costs += (
            3 * differences.mean(axis=2) @ (expected[:, AXES["x"]].sum(axis=1) * (expected_cdf[:, -1] > 0))
        )
    # For a downward view the image rows barely depend on height, but a higher camera sees more classes.
    frequencies = (
        sums[:, shared_classes, MARGINAL_BINS] / np.maximum(sums[:, shared_classes, MARGINAL_BINS + 1], 1e-9)
        + 1e-9
    )
    expected_frequencies = prior.shown.diagonal()[shared_classes] / prior.frame_count + 1e-9
    costs += ((np.sqrt(frequencies) - np.sqrt(expected_frequencies)) ** 2).sum(axis=1) / max(
        expected_frequencies.sum(), 1e-9
    )
    return costs + 0.12 * np.abs(
        np.log((frequencies.sum(axis=1) + 1e-9) / (expected_frequencies.sum() + 1e-9))
    )
