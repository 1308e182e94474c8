"""Noise, masks and colours, from which the procedural images are computed."""

import colorsys
import functools

import numpy as np
import scipy  # imports `scipy.fft` on first use, which keeps start-up fast
from numpy.random import Generator

TEXTURE_SIZE, FINE_TEXTURE_SIZE = 256, 384


def generate_noise(
    rng: Generator,
    frequency_u: float,
    frequency_v: float | None = None,
    size: int = TEXTURE_SIZE,
    falloff: int = 0,
) -> np.ndarray:
    """Return (size, size) float32 periodic noise with a standard deviation of 1.

    `frequency_u` and `frequency_v` are the horizontal and vertical cutoff frequencies in cycles per image.
    `frequency_v` defaults to `frequency_u`. A `falloff` of 1 or more removes the fine detail.
    """
    rows = np.fft.fftfreq(size, 1 / size).astype(np.float32)[:, None] / np.float32(frequency_v or frequency_u)
    columns = np.arange(size // 2 + 1, dtype=np.float32) / np.float32(frequency_u)
    amplitude = (1 + columns**2 + rows**2) ** np.float32(-1.25 - falloff)
    amplitude[0, 0] = 0
    coefficients = (rng.random((*amplitude.shape, 2), np.float32) - 0.5).view(np.complex64)[..., 0]
    field = scipy.fft.irfft2(amplitude * coefficients)
    return np.asarray(field / field.std())


@functools.cache
def make_pixel_coordinates(size: int = TEXTURE_SIZE) -> tuple[np.ndarray, np.ndarray]:
    """Return the (size, size) pixel centres u (rightwards) and v (downwards), in [0, 1]."""
    v, u = (np.indices((size, size), np.float32) + 0.5) / size
    return u, v


def apply_ramp(values: np.ndarray, width: float) -> np.ndarray:
    """Map `values` to [0, 1] with a linear ramp of `width` that is centred on zero."""
    return np.asarray(np.clip(values / width + 0.5, 0, 1))


def make_joint_mask(position: np.ndarray, width: float) -> np.ndarray:
    """Return 1 where `position` is near an integer, falling to 0 at a distance of 1.5 * `width`."""
    return apply_ramp(width - np.abs(position - np.rint(position)), width)


def make_symmetric_noise(rng: Generator, frequency: float, size: int = TEXTURE_SIZE) -> np.ndarray:
    """Return (size, size) smooth periodic noise that is mirrored in both axes, like an ornament."""
    noise = generate_noise(rng, frequency, size=size, falloff=1)
    noise = noise + noise[::-1]
    return np.asarray((noise + noise[:, ::-1]) / 2)


def blend_colour(image: np.ndarray, colour: object, alpha: np.ndarray) -> np.ndarray:
    image = np.asarray(image, np.float32)
    return np.asarray(image + alpha[..., None] * (np.asarray(colour, np.float32) - image))


def sample_colour(rng: Generator, max_saturation: float = 0.7, min_value: float = 0.25) -> np.ndarray:
    """Return (3,) sRGB. Reds, browns and blues are the most frequent hues, as they are indoors."""
    hue = (
        rng.normal(rng.choice([0, 0.07, 0.12, 0.3, 0.6, 0.9], p=[0.24, 0.2, 0.13, 0.1, 0.27, 0.06]), 0.03) % 1
    )
    return np.array(colorsys.hsv_to_rgb(hue, rng.uniform(0.05, max_saturation), rng.uniform(min_value, 0.95)))


def sample_colour_scheme(rng: Generator, count: int) -> np.ndarray:
    """Return (count, 3) sRGB: a background, which is mostly pale, and colours for figures on it."""
    background = sample_colour(rng, 0.2, 0.8) if rng.random() < 0.6 else 0.6 * sample_colour(rng)
    figures = np.array([sample_colour(rng) for _ in range(count - 1)])
    return np.vstack([background, figures + rng.uniform(0, 0.5) * (figures[0] - figures)])
