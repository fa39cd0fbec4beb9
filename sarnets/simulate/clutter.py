"""Simulated radar clutter as linear amplitude, for the simulator's scenes and for ship-free training chips."""

import cv2
import numpy as np

Shape = tuple[int, int]


def smooth_field(rng: np.random.Generator, shape: Shape, scale_px: float) -> np.ndarray:
    """Noise of about unit spread that varies over `scale_px`."""
    coarse = rng.standard_normal((int(shape[0] / scale_px) + 3, int(shape[1] / scale_px) + 3), np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def fractal_field(rng: np.random.Generator, shape: Shape, scale_px: float, roughness: float = 0.5) -> np.ndarray:
    """Like `smooth_field`, with finer detail on top."""
    weights = roughness ** np.arange(5, dtype=np.float32)
    weights /= np.linalg.norm(weights)
    return np.sum([w * smooth_field(rng, shape, max(scale_px / 2**i, 1)) for i, w in enumerate(weights)], axis=0)


def speckle(rng: np.random.Generator, shape: Shape, looks: float = 4.4, blur_px: float = 0.6) -> np.ndarray:
    """Amplitude speckle of unit mean power and the given equivalent looks, correlated over about two pixels."""
    kernel = cv2.getGaussianKernel(2 * int(np.ceil(3 * blur_px)) + 1, blur_px, cv2.CV_32F)
    kernel = kernel / np.linalg.norm(kernel)
    normal = cv2.sepFilter2D(rng.standard_normal(shape, np.float32), -1, kernel, kernel)
    # Speckle's power is gamma distributed, and the cube root of that is all but normal (Wilson and Hilferty, 1931).
    root = np.maximum(normal / np.float32(3 * looks**0.5) + np.float32(1 - 1 / (9 * looks)), 0.01)
    return root * np.sqrt(root)


def apparent_looks(sea: np.ndarray) -> float:
    """The looks of the speckle that has this amplitude's spread. Waves widen it, as fewer looks would."""
    return float(np.clip((0.51 * sea.mean() / (sea.std() + 1e-6)) ** 2, 1, 16))


def rough_sea(
    rng: np.random.Generator, shape: Shape, roughness: float, spike_gain: float = 1, swell_px: float | None = None
) -> np.ndarray:
    """The sea's texture about 1: swell, a front, slicks and breaking waves, more with `roughness` (0 to 1)."""
    swell = smooth_field(rng, shape, swell_px or rng.uniform(3, 9)) * (0.22 * roughness)
    front = np.tanh(fractal_field(rng, shape, 500) * 12) * (0.3 * roughness)
    slicks = np.clip(1 - np.abs(fractal_field(rng, shape, 260, 0.4) - 1) * 9, 0, 1) * (-1.1 * roughness)
    spikes = np.zeros(shape, np.float32)
    count = rng.poisson(spikes.size * 1e-4 * roughness)
    spikes.flat[rng.integers(spikes.size, size=count)] = rng.gamma(3, 1.6, count) * spike_gain
    return np.exp(swell + front + slicks) * (1 + cv2.GaussianBlur(spikes, (0, 0), 0.8))


def land(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """Land's texture, a few times brighter than a sea of 1: relief, fields, and towns full of bright points."""
    relief = fractal_field(rng, shape, 70, 0.75) * 0.3
    fields = np.round(smooth_field(rng, shape, 30)) * 0.12
    towns = np.clip(fractal_field(rng, shape, 220) - 0.7, 0, 0.6)
    buildings = np.maximum(smooth_field(rng, shape, 2.5), 0) * towns * 1.5
    return 3.5 * np.exp(relief + fields + towns * 0.5 + buildings)
