"""Fitting the model of where a depth sensor has holes."""

from collections.abc import Sequence

import numpy as np

from viewsel.camera import Intrinsics
from viewsel.frames.depth_cues import (
    TABLE_SHAPE,
    ZONE_COUNT,
    compute_edge_zones,
    compute_table_cells,
    invert_depth,
)
from viewsel.frames.depth_profile import HoleModel
from viewsel.frames.random_fields import Grain, compute_correlation, to_grain
from viewsel.frames.sensor import Margins, make_interior_mask
from viewsel.prior.hole_geometry import complete_geometry, estimate_baseline

_CELL_COUNT = TABLE_SHAPE[0] * TABLE_SHAPE[1]
_MARGIN_PADDING = 0.02  # is excluded next to a margin, whose border is not exactly straight
# A range limit needs this many frames that reach within this factor of it, and this fraction of the pixels
# in holes beyond it. Otherwise it is the size of the rooms, and not a property of the sensor.
_MIN_FRAMES_AT_LIMIT, _LIMIT_TOLERANCE, _MIN_FRACTION_BEYOND = 3, 1.03, 0.003
_DISTANT_FRACTION = 0.9  # of the far limit
# Precisions of the Gaussian priors, in pixels of evidence: on the difference between adjacent distance or
# angle bins, and on a cell's, a zone's and a label's score.
_STEP_PRECISION, _CELL_PRECISION, _ZONE_PRECISION, _LABEL_PRECISION = 10, 30, 2, 10
_MAX_SCORE, _NEWTON_STEPS = 5, 25
_LAGS_PX, _LENGTHS_PX = np.array([1, 2, 4, 8, 16, 32]), np.array([0.35, 1, 2, 4, 8, 16, 48])
_PAIR_COUNT, _SCORE_STEP = 100_000, 0.25


def fit_holes(
    inverse_depths: Sequence[np.ndarray], labels: Sequence[np.ndarray], camera: Intrinsics, margins: Margins
) -> HoleModel | None:
    """Return the model of the zeros in the (H, W) `inverse_depths`, each of which has a measurement.

    `labels` may be predicted, or 0 everywhere. Returns None if there are neither holes nor margins.
    """
    is_hole = np.array(inverse_depths) == 0
    if not (is_hole.any() or any(margins)):
        return None
    padded_margins = [margin and margin + _MARGIN_PADDING for margin in margins]
    is_inside = np.tile(make_interior_mask(labels[0].shape, padded_margins), (len(labels), 1, 1))
    baseline_m = estimate_baseline(inverse_depths, camera)
    depths_m, cells, zones = (np.empty(is_hole.shape, dtype) for dtype in (np.float32, np.intp, np.uint8))
    for index, (inverse_depth, label) in enumerate(zip(inverse_depths, labels, strict=True)):
        completed, cosine = complete_geometry(inverse_depth, label, camera, baseline_m)
        depths_m[index] = 1 / completed
        cells[index] = compute_table_cells(depths_m[index], cosine)
        zones[index] = compute_edge_zones(completed, camera, baseline_m)
    far_m = _find_upper_limit(depths_m, is_hole, is_inside)
    near_per_m = _find_upper_limit(invert_depth(depths_m), is_hole, is_inside)
    near_m = 1 / near_per_m if near_per_m else 0
    is_used = is_inside & (depths_m >= near_m) & (depths_m <= (far_m or np.inf))
    if far_m:
        is_used &= ~_find_distant_holes(is_hole & is_inside, depths_m > _DISTANT_FRACTION * far_m)
    if not is_used.any():
        return None
    label_stack = np.array(labels, np.intp)
    groups = (label_stack * ZONE_COUNT + zones) * _CELL_COUNT + cells
    table, zone_scores, label_scores = _fit_scores(groups[is_used], is_hole[is_used])
    grain, instance_fraction = _fit_grain(
        (label_scores[:, None, None] + zone_scores[:, None] + table.ravel()).ravel(),
        groups,
        is_hole,
        is_used,
    )
    return HoleModel(
        table.round(2).tolist(),
        zone_scores.round(2).tolist(),
        label_scores.round(2).tolist(),
        baseline_m,
        grain,
        instance_fraction,
        near_m,
        far_m,
        margins,
    )


def _find_upper_limit(values: np.ndarray, is_hole: np.ndarray, is_used: np.ndarray) -> float | None:
    """Return the largest measured of the (F, H, W) `values` if the sensor fails beyond it, or else None."""
    peaks = (values * ~is_hole).max(axis=(1, 2))
    limit = float(peaks.max())
    is_reached = np.sum(peaks * _LIMIT_TOLERANCE >= limit) >= min(_MIN_FRAMES_AT_LIMIT, len(peaks))
    is_exceeded = np.count_nonzero(is_used & (values > limit)) > _MIN_FRACTION_BEYOND * values.size
    return limit if is_reached and is_exceeded else None


def _find_distant_holes(is_hole: np.ndarray, is_distant: np.ndarray) -> np.ndarray:
    """Return the (F, H, W) mask of the connected holes whose pixels are mostly `is_distant`.

    The rest of such a hole is probably out of range too, and was extrapolated from an object in front of it.
    """
    from scipy import ndimage

    components, _ = ndimage.label(is_hole, np.pad(np.ones((1, 3, 3)), [(1, 1), (0, 0), (0, 0)]))
    balance = np.bincount(components[is_hole], is_distant[is_hole] - 0.5, minlength=1)
    return (balance > 0).take(components)


def _fit_scores(groups: np.ndarray, is_hole: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the table, zone and label scores of a probit regression of the (N,) `is_hole` on `groups`.

    The table is a score per distance plus one per angle plus a small one per cell. A bin that the examples
    lack therefore continues its neighbours, and a label that they lack is average.
    """
    from scipy import linalg, sparse, special

    counts = np.bincount(groups)
    present = np.flatnonzero(counts)
    totals, rates = counts[present], np.bincount(groups, is_hole)[present] / counts[present]
    label_count = len(counts) // (ZONE_COUNT * _CELL_COUNT) + 1
    labels, zones, cells = np.unravel_index(present, (label_count, ZONE_COUNT, _CELL_COUNT))
    steps = [np.diff(np.eye(side), axis=0) for side in TABLE_SHAPE]
    blocks = [
        *(_STEP_PRECISION * step.T @ step + 1e-3 * np.eye(step.shape[1]) for step in steps),
        _CELL_PRECISION * np.eye(_CELL_COUNT),
        _ZONE_PRECISION * np.eye(ZONE_COUNT),
        _LABEL_PRECISION * np.eye(label_count),
    ]
    precision, starts = linalg.block_diag(*blocks), np.cumsum([0, *map(len, blocks)])
    columns = np.c_[*np.divmod(cells, TABLE_SHAPE[1]), cells, zones, labels] + starts[:-1]
    design = sparse.csr_array(
        (np.ones(columns.size), columns.ravel(), len(blocks) * np.arange(len(present) + 1)),
        (len(present), starts[-1]),
    )
    weights = np.zeros(starts[-1])
    for _ in range(_NEWTON_STEPS):
        scores = design @ weights
        up, down = (
            np.exp(-0.5 * scores**2 - special.log_ndtr(sign * scores)) / np.sqrt(2 * np.pi)
            for sign in (1, -1)
        )
        gradient = design.T @ (totals * (rates * up - (1 - rates) * down)) - precision @ weights
        curvature = totals * (rates * up * (up + scores) + (1 - rates) * down * (down - scores))
        hessian = (design.T @ (design * curvature[:, None])).toarray() + precision
        weights += (update := linalg.cho_solve(linalg.cho_factor(hessian), gradient))
        if abs(update).max() < 0.01:
            break
    by_distance, by_angle, by_cell, zone_scores, label_scores = np.split(weights, starts[1:-1])
    label_mean = np.average(label_scores[labels], weights=totals)
    label_scores[np.unique(labels)] -= label_mean
    table = by_distance[:, None] + by_angle + by_cell.reshape(TABLE_SHAPE) + zone_scores[0] + label_mean
    return table, zone_scores - zone_scores[0], label_scores


def _fit_grain(
    group_scores: np.ndarray, groups: np.ndarray, is_hole: np.ndarray, is_used: np.ndarray
) -> tuple[Grain, float]:
    """Return the grain of the field behind the (F, H, W) `is_hole`, and its fraction that follows labels."""
    from scipy.optimize import nnls

    rng, (frame_count, height, width) = np.random.default_rng(0), is_hole.shape
    frames, rows, columns = (rng.integers(side, size=_PAIR_COUNT) for side in (frame_count, height, width))
    first, is_vertical = (frames * height + rows) * width + columns, np.arange(_PAIR_COUNT) % 2 == 0
    extent = np.where(is_vertical, height - rows, width - columns) * is_used.take(first)
    offsets, label_size = np.where(is_vertical, width, 1), ZONE_COUNT * _CELL_COUNT
    design, correlations = [], []
    for lag_px in _LAGS_PX:
        pairs = np.stack([first, first + lag_px * offsets])[:, lag_px < extent]
        pairs = pairs[:, is_used.take(pairs[1])]
        pair_groups, pair_holes = groups.take(pairs), is_hole.take(pairs)
        is_same_label = np.equal(*(pair_groups // label_size))
        # Across labels, only distant pairs count: near ones are confounded by the edge between them.
        for is_same in (True, False) if lag_px >= _LAGS_PX[-2] else (True,):
            if (mask := is_same_label == is_same).sum() > _PAIR_COUNT / 100:
                design.append([*compute_correlation(lag_px, _LENGTHS_PX), is_same])
                correlations.append(
                    _solve_correlation(group_scores[pair_groups[:, mask]], pair_holes[:, mask])
                )
    matrix = np.array([*design, np.full(len(_LENGTHS_PX) + 1, 10)])  # the last row: the variances sum to 1
    if matrix[:, -1].all():  # without pairs across labels, the instances cannot be told from the frame
        matrix[:, -1] = 0
    variances = nnls(matrix, [*correlations, 10])[0]
    grain = to_grain(_LENGTHS_PX / max(height, width), variances[:-1])
    return grain, round(float(variances[-1] / variances.sum()), 3)


def _solve_correlation(scores: np.ndarray, is_hole: np.ndarray) -> float:
    """Return the field's correlation at which pairs with the (2, N) `scores` disagree as often as `is_hole`.

    The probability of two holes grows with the correlation at the rate of the bivariate normal density, and
    substituting the sine of an angle for the correlation removes that density's pole at 1.
    """
    from scipy.special import ndtr

    side = round(2 * _MAX_SCORE / _SCORE_STEP) + 1
    bins = np.rint((scores.clip(-_MAX_SCORE, _MAX_SCORE) + _MAX_SCORE) / _SCORE_STEP).astype(int)
    counts = np.bincount(bins[0] * side + bins[1])
    present = np.flatnonzero(counts)
    a, b = np.array(np.divmod(present, side))[..., None] * _SCORE_STEP - _MAX_SCORE
    edges = np.linspace(0, np.pi / 2, 33)
    angles = (edges[1:] + edges[:-1]) / 2
    densities = np.exp(-(a * a + b * b - 2 * a * b * np.sin(angles)) / (2 * np.cos(angles) ** 2)) / (
        2 * np.pi
    )
    joint_gain = np.r_[0, (counts[present] @ densities).cumsum() * edges[1]]
    independent = counts[present] @ (ndtr(a) * ndtr(-b) + ndtr(-a) * ndtr(b))[:, 0]
    observed = np.count_nonzero(is_hole[0] != is_hole[1])
    return float(np.sin(np.interp((independent - observed) / 2, joint_gain, edges)))
