"""The random numbers and affine maps that augmentation is made of."""

import math

import cv2
import numpy as np


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def rotation(radians: float) -> np.ndarray:
    return np.array([[math.cos(radians), -math.sin(radians)], [math.sin(radians), math.cos(radians)]])


def flip_and_turn(rng: np.random.Generator) -> np.ndarray:
    """One of the square's eight symmetries."""
    x, y, swap = (1 if value < 0.5 else -1 for value in rng.random(3).tolist())
    return np.array([[x, 0.0], [0.0, y]])[::swap]


def warp(
    pixels: np.ndarray, matrix: np.ndarray, size_wh: tuple[int, ...], interpolation: int = cv2.INTER_LINEAR
) -> np.ndarray:
    """The image under a `[2, 3]` map of label coordinates, with nodata beyond its edges."""
    (a, b, x), (c, d, y) = matrix.tolist()
    # OpenCV counts from the first pixel's centre, and labels from its corner.
    centred = np.array([[a, b, x + (a + b - 1) / 2], [c, d, y + (c + d - 1) / 2]])
    return cv2.warpAffine(pixels, centred, size_wh, flags=interpolation)
