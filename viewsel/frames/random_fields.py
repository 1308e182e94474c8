"""Gaussian random fields with a given grain, which the fitted depth noise and holes are drawn from."""

import functools

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

# Pairs of a correlation length, as a fraction of the image's longer side, and its part of the variance.
Grain = tuple[tuple[PositiveFloat, NonNegativeFloat], ...]


def compute_correlation(lags: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return the (..., K) correlation at `lags` (...) of fields with the (K,) `lengths`, in one unit."""
    return np.exp(-0.5 * np.square(lags[..., None] / lengths))


def to_grain(lengths: np.ndarray, variances: np.ndarray) -> Grain:
    """Return the grain of a sum of fields with the (K,) `lengths` and `variances`."""
    if not variances.any():
        return ((float(lengths[0].round(6)), 1.0),)
    weights = (variances / variances.sum()).round(3)
    return tuple((length, weight) for length, weight in np.c_[lengths.round(6), weights].tolist() if weight)


def sample_field(shape: tuple[int, ...], grain: Grain, rng: np.random.Generator) -> np.ndarray:
    """Return an (H, W) float32 field with unit variance. Any `shape` samples the same distribution."""
    from scipy import fft

    amplitudes = _compute_amplitudes(shape, grain)
    spectrum = rng.standard_normal((*amplitudes.shape, 2), np.float32).view(np.complex64)[..., 0]
    size = [fft.next_fast_len(side, real=True) for side in shape]
    return np.ascontiguousarray(fft.irfft2(spectrum * amplitudes, size, norm="ortho")[: shape[0], : shape[1]])


@functools.lru_cache(maxsize=8)
def _compute_amplitudes(shape: tuple[int, ...], grain: Grain) -> np.ndarray:
    """Return the standard deviation of the real and imaginary part of each `rfft2` coefficient."""
    from scipy import fft

    lengths, weights = np.array(grain).T
    height, width = (fft.next_fast_len(side, real=True) for side in shape)
    spectra = []
    for side in (height, width):
        # The field is periodic. Summing its correlation over the periods avoids streaks along the axes.
        lags = (np.arange(side) + side * np.arange(-2, 2)[:, None]) / max(shape)
        correlation = compute_correlation(lags, lengths).sum(axis=0)
        spectra.append(fft.fft(correlation / correlation[0], axis=0).real.clip(0))
    power = (spectra[0] * weights) @ spectra[1].T
    power = power[:, : width // 2 + 1] / (2 * max(power.mean(), 1e-12))
    power[:, [0, -1] if width % 2 == 0 else [0]] *= 2  # the transform discards half of these columns' power
    return np.sqrt(power).astype(np.float32)
