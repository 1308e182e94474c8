"""Checks that depth images hold distances: they are piecewise smooth, and planes in them are flat."""

import numpy as np

from viewsel.errors import UserError, format_setting
from viewsel.frames.reader import Frame
from viewsel.frames.sample import FrameSample, is_widespread

_MIN_TRIPLE_COUNT = 150
_JUMP = 0.1  # a second difference of this fraction of the value is a discontinuity
_MAX_JUMP_FRACTION = 0.5
_MAX_SWAPPED_JUMP_FRACTION = 0.03  # applies if swapping the bytes removes most discontinuities
_TRIPLES_ACROSS = 10  # curvature is measured between pixels that are this fraction of the image apart
_CONCAVE_LIMITS = (0.6, 0.9)  # for the median of many frames, and for one frame
_FLATTER_LIMITS = (0.54, 0.8)
_MAX_PLANAR_BEND = 0.02
_MIN_RELIEF = 0.03  # a smaller relative range of depths may be the sensor's distortion of one plane
_MAX_DISTORTION_M = 0.3


def check_smoothness(sample: FrameSample) -> None:
    """Reject depth that is noise at the scale of pixels, as it is after a wrong decoding."""
    assert sample.spec.depth is not None
    units_per_m = 1 / sample.spec.depth.metres_per_unit
    if sample.spec.depth.kind == "ray":
        units_per_m *= _compute_ray_lengths(sample)
    jumps = np.array([_compute_jump_fraction(frame.depth_m) for frame in sample.frames])
    is_swapped = np.zeros(len(jumps), bool)
    for index in np.flatnonzero(jumps > _MAX_SWAPPED_JUMP_FRACTION).tolist():
        stored = np.rint(sample.frames[index].depth_m * np.float64(units_per_m))
        swapped = np.minimum(stored, 2**16 - 1).astype(np.uint16).byteswap()
        has_two_bytes = 2**8 <= stored.max() < 2**16  # unlike metres, which the rounding alone makes smooth
        is_swapped[index] = has_two_bytes and _compute_jump_fraction(swapped) < jumps[index] / 4
    is_rough = is_swapped | (jumps > _MAX_JUMP_FRACTION)
    if is_swapped.any() or is_widespread(is_rough, np.isfinite(jumps)):
        cause = (
            "the two bytes of each value are swapped; save it with the other byte order"
            if is_swapped.any()
            else "it may be packed, compressed or not depth; save one distance per pixel"
        )
        raise UserError(
            f"the depth is not smooth in {sample.format_frames(is_rough, 'depth')}: {cause}, "
            f"or set {format_setting('examples.use_depth=false')}"
        )


def check_direction(sample: FrameSample) -> None:
    """Reject depth whose values fall with distance, such as disparity or a maximum minus the depth."""
    fractions = np.array([_compute_concave_fraction(frame) for frame in sample.frames])
    is_inverted = _find_excess(fractions, *_CONCAVE_LIMITS)
    # One frame can show a concave object, so it is evidence only if its floor is bent as well.
    has_bent_floor = np.array([bool(floor and not floor.is_boundary) for floor in sample.floors])
    if is_inverted.sum() > 1 or (is_inverted & has_bent_floor).any():
        raise UserError(
            f"the depth bends flat surfaces in {sample.format_frames(is_inverted, 'depth')}: "
            "it is probably inverted, or is disparity; save values proportional to distance, "
            f"or set {format_setting('examples.use_depth=false')}"
        )


def check_kind(sample: FrameSample) -> None:
    """Reject a `depth.kind` if the other kind makes most surfaces flatter."""
    assert sample.spec.depth is not None
    kind, ray_lengths = sample.spec.depth.kind, _compute_ray_lengths(sample)
    other_kind, factor = ("ray", 1 / ray_lengths) if kind == "z" else ("z", ray_lengths)
    fractions = np.array([_compute_flatter_fraction(frame, factor) for frame in sample.frames])
    if (is_curved := _find_excess(fractions, *_FLATTER_LIMITS)).any():
        raise UserError(
            f"with {format_setting(f'examples.depth.kind={kind}')}, flat surfaces are curved in "
            f"{sample.format_frames(is_curved, 'depth')}; "
            f"set {format_setting(f'examples.depth.kind={other_kind}')}, and use one kind in all frames"
        )


def _find_excess(values: np.ndarray, set_limit: float, frame_limit: float) -> np.ndarray:
    """Return the (F,) mask of frames whose `values` are too high; all false if chance can explain them.

    The limit for the median falls from `frame_limit` to `set_limit` as its sampling error does.
    """
    is_judged = np.isfinite(values)
    if is_judged.any():
        limit = set_limit + (frame_limit - set_limit) / np.sqrt(is_judged.sum())
        if np.median(values[is_judged]) > limit:
            return values > set_limit
    return (values > frame_limit) & is_widespread(values > frame_limit, is_judged)


def _compute_ray_lengths(sample: FrameSample) -> np.ndarray:
    return np.linalg.norm(sample.camera.compute_ray_directions(), axis=-1).astype(np.float32)


def _gather_triples(image: np.ndarray, spacing: int) -> np.ndarray:
    """Return (3, N) values of triples that are `spacing` apart along the rows and columns of `image`."""
    lines = (image[::2], image.T[::2])
    slices = slice(None, -2 * spacing), slice(spacing, -spacing), slice(2 * spacing, None)
    return np.array([np.concatenate([line[:, part].ravel() for line in lines]) for part in slices])


def _gather_surface_triples(frame: Frame, factor: np.ndarray | int = 1) -> np.ndarray:
    """Return (3, N) depths times `factor` (H, W), of widely spaced triples that lie within one class."""
    spacing = max(1, max(frame.label.shape) // _TRIPLES_ACROSS)
    triples, labels = (_gather_triples(image, spacing) for image in (frame.depth_m * factor, frame.label))
    return triples[:, triples.all(axis=0) & (labels == labels[0]).all(axis=0)]


def _compute_bends(triples: np.ndarray) -> np.ndarray:
    """Return (N,) second differences of inverse depth, relative to its value. They are 0 on planes."""
    first, middle, last = triples
    return abs(middle / first + middle / last - 2)


def _compute_mean(mask: np.ndarray) -> float:
    return float(mask.mean()) if len(mask) >= _MIN_TRIPLE_COUNT else np.nan


def _compute_jump_fraction(depth: np.ndarray) -> float:
    triples = _gather_triples(depth.astype(np.float32), 1)
    return _compute_mean(_compute_bends(triples[:, triples.all(axis=0)]) > _JUMP)


def _compute_flatter_fraction(frame: Frame, factor: np.ndarray) -> float:
    """Return the fraction of the nearly planar triples that become flatter if depth is scaled by `factor`."""
    given, scaled = (_compute_bends(_gather_surface_triples(frame, value)) for value in (1, factor))
    return _compute_mean((scaled < given)[np.minimum(given, scaled) < _MAX_PLANAR_BEND])


def _compute_concave_fraction(frame: Frame) -> float:
    """Return the fraction of the triples on receding surfaces whose middle depth is too large for a plane.

    On a plane, the middle depth is the harmonic mean of the outer two. In disparity it is their arithmetic
    mean, and in inverted depth it is larger still. Noise alone gives a fraction of at most one half.
    """
    first, middle, last = _gather_surface_triples(frame)
    span, excess = abs(last - first), middle - (first + last) / 2
    if not len(span):
        return np.nan
    near, far = np.quantile(middle, [0.02, 0.98])
    if far - near < min(_MIN_RELIEF * far, _MAX_DISTORTION_M):
        return np.nan
    is_receding = (span > 0.15 * (far - near)) & (abs(excess) < 0.2 * span)
    return _compute_mean((excess > -0.25 * span**2 / (first + last))[is_receding])
