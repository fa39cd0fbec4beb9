"""What a radar makes of point scatterers: blur, side lobes and speckle. Columns run in range, and rows in azimuth."""

from dataclasses import dataclass

import cv2
import numpy as np

_MAIN_LOBE = 1.15
"""The width at half power of a Hamming-weighted response, in the spacing of its nulls."""


@dataclass(frozen=True)
class Radar:
    """The defaults are those of a Sentinel-1 IW GRD."""

    pixel_m: float = 10.0
    resolution_px: tuple[float, float] = (2.05, 2.25)
    """In range and in azimuth."""
    looks: int = 5
    hamming: float = 0.73
    """1 leaves the spectrum unweighted, which gives the strongest side lobes."""

    def response(self, offset_px: np.ndarray, axis: int) -> np.ndarray:
        """The impulse response, 1 at its peak."""
        nulls = (offset_px * (_MAIN_LOBE / self.resolution_px[axis])).astype(np.float32)
        return np.sinc(nulls) + np.float32((1 / self.hamming - 1) / 2) * (np.sinc(nulls - 1) + np.sinc(nulls + 1))

    def image(
        self, rng: np.random.Generator, xy: np.ndarray, amplitude: np.ndarray, size_wh: tuple[int, int]
    ) -> np.ndarray:
        """The float32 amplitude of scatterers, placed from the image's middle. Each look sees them in other phases."""
        across, down = (
            self.response(np.arange(side)[:, None] + 0.5 - side / 2 - xy[:, axis], axis)
            for axis, side in enumerate(size_wh)
        )
        phases = rng.random((self.looks, 1, len(xy))) * 2 * np.pi
        echoes = (np.concatenate([np.cos(phases), np.sin(phases)]) * amplitude).astype(np.float32)
        return np.sqrt(np.square((down * echoes) @ across.T).sum(axis=0) / self.looks)

    def speckle(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        """The float32 amplitude of an even surface, with a mean power of 1."""
        kernels = [self.response(np.arange(-6.0, 7), axis) for axis in (0, 1)]
        across, down = (kernel / np.linalg.norm(kernel) for kernel in kernels)
        parts = (
            cv2.sepFilter2D(rng.standard_normal(shape, np.float32), -1, across, down) for _ in range(2 * self.looks)
        )
        return np.sqrt(np.mean([np.square(part) for part in parts], axis=0))

    @property
    def faintest(self) -> float:
        """The peak, over the sea's amplitude, from which a small target stands clear of the speckle."""
        return 1 + 4.4 / self.looks**0.5
