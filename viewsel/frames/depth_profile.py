"""The fitted model of a depth sensor, and its simulation. `viewsel.prior.camera_profiles` fits it."""

from collections.abc import Collection
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from viewsel.camera import Intrinsics
from viewsel.frames.depth_cues import (
    TABLE_SHAPE,
    ZONE_COUNT,
    compute_edge_zones,
    compute_table_cells,
    invert_depth,
)
from viewsel.frames.edge_blur import blur_image
from viewsel.frames.hole_filling import inpaint_holes
from viewsel.frames.normals import sanitize_depth
from viewsel.frames.random_fields import Grain, sample_field
from viewsel.frames.sensor import Margins, make_interior_mask
from viewsel.settings import Fraction, settings

DepthEffect = Literal["holes", "blur", "noise"]
_Grain = Annotated[Grain, Field(min_length=1)]
_AngleScores = Annotated[tuple[float, ...], Field(min_length=TABLE_SHAPE[1], max_length=TABLE_SHAPE[1])]


@settings
class HoleModel:
    """A probit model: a pixel is a hole if its three scores and a standard normal field add up to over 0."""

    # by the distance and angle bins of `depth_cues`
    table_scores: Annotated[
        tuple[_AngleScores, ...], Field(min_length=TABLE_SHAPE[0], max_length=TABLE_SHAPE[0])
    ]
    zone_scores: Annotated[tuple[float, ...], Field(min_length=ZONE_COUNT, max_length=ZONE_COUNT)]
    label_scores: tuple[float, ...]  # from label 0; later labels score 0
    baseline_m: Annotated[float, Field(ge=-2, le=2)]  # positive if shadows fall to the left
    grain: _Grain
    instance_fraction: Fraction  # the part of the field's variance that is constant within an instance
    near_m: NonNegativeFloat = 0
    far_m: PositiveFloat | None = None  # None: the examples show no limit
    margins: Margins = (0, 0, 0, 0)


@settings
class NoiseModel:
    # The variance of 1 / z is v0 + v1 / z^2 + v2 / z^4. The terms are errors in z that grow with z^2, as in
    # triangulation, that grow with z, and that are constant.
    variances: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]
    grain: _Grain
    step_per_m: NonNegativeFloat = 0  # quantisation of 1 / z
    step_m: NonNegativeFloat = 0  # quantisation of z

    def compute_std(self, inverse_depth: np.ndarray) -> np.ndarray:
        """Return the standard deviation of `inverse_depth` before quantisation, in 1 / m."""
        squared = np.square(inverse_depth)
        return np.sqrt(self.variances[0] + squared * (self.variances[1] + squared * self.variances[2]))


@settings
class DepthProfile:
    holes: HoleModel | None = None
    noise: NoiseModel | None = None
    blur: Annotated[float, Field(ge=0, le=1)] = 0  # standard deviation, as a fraction of the longer side
    is_inpainted: bool = False  # `holes` are filled in

    def select_effects(self, effects: Collection[DepthEffect]) -> DepthProfile:
        return DepthProfile(
            self.holes if "holes" in effects else None,
            self.noise if "noise" in effects else None,
            self.blur * ("blur" in effects),
            self.is_inpainted and "holes" in effects,
        )


def apply_depth_profile(
    depth_m: np.ndarray,
    normal: np.ndarray,
    instance: np.ndarray,
    labels: np.ndarray,
    camera: Intrinsics,
    profile: DepthProfile,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return (H, W) float32 measured z in metres, with 0 in holes.

    `depth_m` is the exact (H, W) z, `normal` has (H, W, 3) unit normals in camera axes, and `instance` has
    (H, W) indices into `labels`, which are those of the examples.
    """
    depth_m = sanitize_depth(depth_m, camera)
    inverse_depth, is_valid = invert_depth(depth_m), depth_m > 0
    hole_rng, noise_rng = rng.spawn(2)
    if std_px := profile.blur * max(depth_m.shape):
        inverse_depth = blur_image(inverse_depth, std_px)
        if not is_valid.all():
            inverse_depth *= is_valid / np.maximum(blur_image(is_valid.astype(np.float32), std_px), 1e-6)
    if profile.noise:
        inverse_depth = _add_noise(inverse_depth, profile.noise, noise_rng)
    is_measured = inverse_depth > 0
    if holes := profile.holes:
        instance_scores = np.array([*holes.label_scores, 0], np.float32).take(labels, mode="clip")
        instance_scores += hole_rng.normal(0, holes.instance_fraction**0.5, len(labels))
        scores = _score_geometry(depth_m, normal, camera, holes) + instance_scores.take(instance)
        scores += (1 - holes.instance_fraction) ** 0.5 * sample_field(scores.shape, holes.grain, hole_rng)
        is_measured &= (scores <= 0) & make_interior_mask(scores.shape, holes.margins)
        measured_m = invert_depth(inverse_depth)
        is_measured &= (measured_m >= holes.near_m) & (measured_m <= (holes.far_m or np.inf))
    if not profile.is_inpainted:
        return invert_depth(inverse_depth * is_measured)
    if is_measured.any() and not is_measured.all():
        inverse_depth = inpaint_holes(inverse_depth * is_measured, instance)
    return invert_depth(inverse_depth)


def _score_geometry(
    depth_m: np.ndarray, normal: np.ndarray, camera: Intrinsics, holes: HoleModel
) -> np.ndarray:
    """Return the (H, W) sum of the table's and the edge zones' scores."""
    x, y = np.meshgrid(*(slopes.astype(np.float32) for slopes in camera.compute_ray_slopes()), sparse=True)
    cosine = abs(normal[..., 0] * x + normal[..., 1] * y + normal[..., 2]) / np.sqrt(x * x + y * y + 1)
    zones = compute_edge_zones(invert_depth(depth_m), camera, holes.baseline_m)
    scores = np.array(holes.table_scores, np.float32).take(compute_table_cells(depth_m, cosine))
    return scores + np.array(holes.zone_scores, np.float32).take(zones)


def _add_noise(inverse_depth: np.ndarray, noise: NoiseModel, rng: np.random.Generator) -> np.ndarray:
    field = sample_field(inverse_depth.shape, noise.grain, rng)
    noisy = inverse_depth + noise.compute_std(inverse_depth) * field * (inverse_depth > 0)
    if noise.step_per_m:
        noisy = np.rint(noisy / noise.step_per_m) * noise.step_per_m
    if noise.step_m:
        noisy = invert_depth(np.rint(invert_depth(noisy) / noise.step_m) * noise.step_m)
    return np.maximum(noisy, 0)
