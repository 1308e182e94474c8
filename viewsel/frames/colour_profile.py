"""Measuring and imitating the exposure, contrast, white balance, blur and noise of a colour camera."""

from collections.abc import Collection
from typing import Annotated, Literal

import numpy as np
from PIL import Image
from pydantic import Field, NonNegativeFloat

from viewsel.frames.edge_blur import blur_image, estimate_blur_px, find_edge_sharpness
from viewsel.jit import leaf_kernel
from viewsel.settings import Fraction, settings

ColourEffect = Literal["exposure", "contrast", "white_balance", "blur", "noise"]
_LogRatio = Annotated[float, Field(ge=-8, le=8)]

_LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)
_BORDER_FRACTION = 0.04  # is not measured, because rectified images often have a blank border
_TONE_SAMPLE_SIDE = 64  # exposure and white balance are measured on about this many pixels across
_MIN_EDGE_STEP = 50  # of 255
_TILE_SIDE = 8
# The flattest tiles measure the noise. For white noise, this quantile of their deviations has this value.
_FLAT_QUANTILE, _FLAT_DEVIATION = 0.1, 0.83
# A render's colour cast beyond this log ratio is attributed to its surfaces, and is kept.
_MAX_REMOVED_CAST = 0.2
_GAIN_RANGE, _GAMMA_RANGE = (0.25, 2.5), (0.7, 1.8)  # of sRGB values
_CURVE_ITERATIONS = 4
_LEVELS = np.arange(256) / 255
# Standard deviations of the log mean and the two log ratios that are added to a profile of a single frame.
_JITTER = np.array([0.15, 0.04, 0.05])


@settings
class ColourStatistics:
    """The statistics of one frame. Values are sRGB, from 0 to 1."""

    mean: Fraction  # of the luma
    contrast: NonNegativeFloat  # the luma's standard deviation over its mean
    red_cast: _LogRatio  # log(red / green) of the brighter half of the unclipped pixels
    blue_cast: _LogRatio
    blur_px: Annotated[float, Field(ge=0, le=4)]  # standard deviation, beyond that of an antialiased render
    luma_noise: Fraction  # standard deviation
    chroma_noise: Fraction  # standard deviation of red and of blue minus luma, with a grain of 2 pixels


@settings
class ColourProfile:
    side_px: Annotated[int, Field(ge=16)]  # the longer side at which `frames` were measured
    frames: Annotated[tuple[ColourStatistics, ...], Field(min_length=1)]


def measure_colour(rgb: np.ndarray) -> tuple[float, ...]:
    """Return the fields of `ColourStatistics` for (H, W, 3) uint8 `rgb`; NaN where it has no evidence."""
    rgb = _crop_border(rgb)
    samples, values = _sample_pixels(rgb), rgb.astype(np.float32)
    luma = values @ _LUMA_WEIGHTS
    blur_px = estimate_blur_px(find_edge_sharpness(luma + 1, _MIN_EDGE_STEP), is_antialiased=True)
    is_unclipped = (luma > 10) & (luma < 240)
    chroma_noise = [_measure_noise(values[..., channel] - luma, is_unclipped) for channel in (0, 2)]
    return (
        float(luma.mean() / 255),
        float(luma.std() / max(luma.mean(), 1)),
        *_measure_cast(samples).tolist(),
        blur_px,
        _measure_noise(luma, is_unclipped),
        float(np.mean(chroma_noise)),
    )


def apply_colour_profile(
    rgb: np.ndarray, profile: ColourProfile, effects: Collection[ColourEffect], rng: np.random.Generator
) -> np.ndarray:
    """Return the (H, W, 3) uint8 render `rgb` with the `effects` of a random frame of `profile`."""
    frame = profile.frames[rng.integers(len(profile.frames))]
    jitter = rng.normal(0, _JITTER / np.sqrt(len(profile.frames)))
    curves = _fit_curves(_sample_pixels(_crop_border(rgb)), frame, jitter, effects)
    values, scale = np.empty(rgb.shape, np.float32), max(rgb.shape[:2]) / profile.side_px
    _apply_curves(np.ascontiguousarray(rgb).reshape(-1, 3), curves, values.reshape(-1, 3))
    if "blur" in effects:
        values = blur_image(values, frame.blur_px * scale)
    amplitude = 255 * ("noise" in effects)
    luma_noise = _sample_noise(rgb.shape, scale, amplitude * frame.luma_noise, rng)
    red_noise, blue_noise = (
        _sample_noise(rgb.shape, 2 * scale, amplitude * frame.chroma_noise, rng) for _ in range(2)
    )
    out = np.empty(rgb.shape, np.uint8)
    _add_noise(values.reshape(-1, 3), luma_noise, red_noise, blue_noise, out.reshape(-1, 3))
    return out


def _crop_border(rgb: np.ndarray) -> np.ndarray:
    top, left = (int(_BORDER_FRACTION * side) for side in rgb.shape[:2])
    return rgb[top : rgb.shape[0] - top, left : rgb.shape[1] - left]


def _sample_pixels(rgb: np.ndarray) -> np.ndarray:
    step = max(1, max(rgb.shape[:2]) // _TONE_SAMPLE_SIDE)
    return rgb[::step, ::step].reshape(-1, 3)


def _measure_cast(samples: np.ndarray) -> np.ndarray:
    """Return (2,) log(red / green) and log(blue / green) of the (N, 3) uint8 `samples`."""
    if not len(samples := samples[(samples < 250).all(axis=1)]):
        return np.zeros(2)
    luma = samples @ _LUMA_WEIGHTS
    colour = samples[luma >= np.median(luma)].mean(axis=0) + 1
    return np.log(colour[::2] / colour[1])


def _measure_noise(plane: np.ndarray, is_unclipped: np.ndarray) -> float:
    """Return the noise of (H, W) `plane` over 255, from differences that skip a pixel.

    Demosaicing and compression correlate adjacent pixels, so their difference would underestimate it.
    """
    residual = (plane[2:, 2:] - plane[2:, :-2] - plane[:-2, 2:] + plane[:-2, :-2]) / 2
    rows, columns = (side // _TILE_SIDE for side in residual.shape)
    tiles = residual[: rows * _TILE_SIDE, : columns * _TILE_SIDE].reshape(
        rows, _TILE_SIDE, columns, _TILE_SIDE
    )
    is_usable = is_unclipped[_TILE_SIDE // 2 :: _TILE_SIDE, _TILE_SIDE // 2 :: _TILE_SIDE][:rows, :columns]
    if not len(energies := np.einsum("aibj,aibj->ab", tiles, tiles)[is_usable]):
        return np.nan
    return float(np.sqrt(np.quantile(energies, _FLAT_QUANTILE)) / (_TILE_SIDE * _FLAT_DEVIATION * 255))


def _fit_curves(
    samples: np.ndarray, frame: ColourStatistics, jitter: np.ndarray, effects: Collection[ColourEffect]
) -> np.ndarray:
    """Return the (3, 256) curves that give the (N, 3) uint8 `samples` the tones and the cast of `frame`."""
    histograms = np.array([np.bincount(channel, minlength=256) for channel in samples.T]) / len(samples)
    luma_histogram = np.bincount(np.rint(samples @ _LUMA_WEIGHTS).astype(int), minlength=256) / len(samples)
    own_cast = _measure_cast(samples).clip(-_MAX_REMOVED_CAST, _MAX_REMOVED_CAST)
    own_mean = max(float(luma_histogram @ _LEVELS), 0.01)
    mean = frame.mean * np.exp(jitter[0]) if "exposure" in effects else own_mean
    cast = jitter[1:] + np.array([frame.red_cast, frame.blue_cast])
    exposure, gamma, gains = np.clip(mean / own_mean, *_GAIN_RANGE), 1.0, np.ones(3)

    def compute_curves(channel_gains: np.ndarray) -> np.ndarray:
        # `gamma` pivots on the mean. A gain below 1 leaves white, such as a blown-out window, white.
        scales = (exposure * own_mean ** (1 - gamma) * channel_gains)[:, None]
        return (scales * _LEVELS**gamma / (1 + np.minimum(scales - 1, 0) * _LEVELS**8)).clip(max=1)

    for _ in range(_CURVE_ITERATIONS):
        if "contrast" in effects:
            [luma] = compute_curves(np.ones(1))
            luma_mean = luma_histogram @ luma
            contrast = np.sqrt(luma_histogram @ (luma - luma_mean) ** 2) / max(luma_mean, 0.01)
            gamma = np.clip(gamma * frame.contrast / max(contrast, 0.01), *_GAMMA_RANGE)
        if "white_balance" in effects:
            gains = np.exp(np.insert(cast - gamma * own_cast, 1, 0))
            gains /= gains @ _LUMA_WEIGHTS
        current_mean = (histograms * compute_curves(gains)).sum(axis=1) @ _LUMA_WEIGHTS
        exposure = np.clip(exposure * mean / max(current_mean, 0.01), *_GAIN_RANGE)
    return (255 * compute_curves(gains)).astype(np.float32)


def _sample_noise(
    shape: tuple[int, ...], grain_px: float, std: float, rng: np.random.Generator
) -> np.ndarray:
    """Return (H * W,) float32 noise. A pixel larger than `grain_px` averages it, which lowers `std`."""
    size = [max(1, round(side / max(grain_px, 1))) for side in shape[:2]]
    noise = rng.standard_normal(size, np.float32) * np.float32(std * min(grain_px, 1))
    if grain_px > 1:
        noise = np.array(Image.fromarray(noise).resize((shape[1], shape[0]), Image.Resampling.NEAREST))
    return noise.ravel()


@leaf_kernel
def _apply_curves(pixels: np.ndarray, curves: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(pixels)):
        for channel in range(3):
            out[i, channel] = curves[channel, pixels[i, channel]]


@leaf_kernel
def _add_noise(
    values: np.ndarray, luma: np.ndarray, red: np.ndarray, blue: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(values)):
        green = -(_LUMA_WEIGHTS[0] * red[i] + _LUMA_WEIGHTS[2] * blue[i]) / _LUMA_WEIGHTS[1]
        out[i, 0] = min(max(values[i, 0] + luma[i] + red[i] + 0.5, 0), 255)
        out[i, 1] = min(max(values[i, 1] + luma[i] + green + 0.5, 0), 255)
        out[i, 2] = min(max(values[i, 2] + luma[i] + blue[i] + 0.5, 0), 255)
