"""The ways in which simulated amplitude reaches a network: levelled as a scene is, or stretched as chips are."""

import cv2
import numpy as np

from sarnets.radiometry.greys import to_grey
from sarnets.simulate.draws import log_uniform, rotation


def projection(rng: np.random.Generator, size_wh: tuple[int, int]) -> tuple[np.ndarray, tuple[int, int]]:
    """A `[2, 3]` map from the radar's own grid to a picture of this size, and the size of grid that fills it."""
    linear, margin = np.diag(rng.choice([-1.0, 1.0], 2)), 0
    if rng.random() < 0.25:  # On a map the track is askew, and a degree of longitude is shorter than one of latitude.
        linear, margin = np.diag([log_uniform(rng, 1, 1.4), 1]) @ rotation(rng.normal(0, 0.25)) @ linear, 3
    if rng.random() < 0.2:  # Azimuth runs along the rows.
        linear = linear[::-1]
    grid_wh = (np.abs(np.linalg.inv(linear)) @ size_wh).round() + margin
    return np.column_stack([linear, (size_wh - linear @ grid_wh) / 2]), (int(grid_wh[0]), int(grid_wh[1]))


def show(rng: np.random.Generator, amplitude: np.ndarray, looks: float, floor: float = 0) -> np.ndarray:
    """uint8 from amplitude over that of the sea. A `floor` above 1 leaves only specks of the sea."""
    if rng.random() < 0.08:  # A speckle filter.
        side = int(rng.choice([2, 3, 3, 5]))
        amplitude, looks = cv2.sqrt(cv2.GaussianBlur(np.square(amplitude), (0, 0), side / 3.5)), looks * side
    kind = 1 if floor else rng.random()
    if kind < 0.25:
        gamma = 1 if rng.random() < 0.6 else rng.uniform(0.6, 1.6)
        return cv2.convertScaleAbs(np.minimum(amplitude**gamma * log_uniform(rng, 5, 45), 255))
    if kind < 0.33:
        decibels = 20 * np.log10(amplitude + 1e-3) + rng.uniform(-4, 12)
        return cv2.convertScaleAbs(np.clip(decibels * (255 / rng.uniform(20, 45)), 0, 255))
    if floor or rng.random() < 0.07:  # Stored with a floor.
        amplitude = np.maximum(amplitude / (floor or rng.uniform(0.7, 1.15)), 1)
    if rng.random() < (0.7 if floor else 0.13):  # Or with a ceiling.
        amplitude = np.minimum(amplitude, log_uniform(rng, 6 if floor else 3.5, 20) * max(4.4 / looks, 1) ** 0.5)
    # Where units are not stated, the speckle is brought to one spread.
    gamma = (looks / 4.4) ** float(np.clip(rng.uniform(-0.2, 0.8), 0, 0.55)) * log_uniform(rng, 0.85, 1.15)
    level = log_uniform(rng, 0.85, 1.35) if rng.random() < 0.75 else log_uniform(rng, 0.45, 3)
    return to_grey(amplitude * np.float32(level), gamma)
