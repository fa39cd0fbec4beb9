"""What a scene's pixels hold, cell by cell, whether or not the network saw them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from sarnets.radiometry.levels import CELL_PX, Tile
from sarnets.radiometry.scene import Scene

MOSTLY = 0.7
"""The share of nodata from which a scene is said to be mostly that."""

_SAMPLE_STEP_PX = 47
_STRIP_PX = 16 * CELL_PX
_BLOCK = np.ones((3, 3), np.uint8)


class Glance(NamedTuple):
    """Of one tile."""

    origin: tuple[int, int]
    means: np.ndarray
    peaks: np.ndarray
    extremes: tuple[float, float]
    """Two values that differ, if any of its pixels do."""
    nodata_share: float
    has_background: bool

    @classmethod
    def at(cls, tile: Tile, origin: tuple[int, int]) -> "Glance":
        # A few pixels nearly always show that a tile is not constant.
        few = tile.pixels[::_SAMPLE_STEP_PX, ::_SAMPLE_STEP_PX]
        if (extremes := (float(few.min()), float(few.max())))[0] == extremes[1]:
            extremes = float(tile.pixels.min()), float(tile.pixels.max())
        nodata_share = 1 - int(np.count_nonzero(few)) / few.size
        has_background = nodata_share <= MOSTLY or tile.has_whole_cell()
        return cls(origin, tile.cell_means, tile.peaks_4x4, extremes, nodata_share, has_background)


@dataclass(frozen=True)
class Survey:
    means: np.ndarray
    """The mean amplitude of each of the scene's cells. NaN is nodata, or was not read."""
    peaks: np.ndarray
    read: tuple[slice, slice]
    """The rows and columns of the cells that were read."""
    extremes: tuple[float, float]
    nodata_share: float
    has_background: bool

    @classmethod
    def joining(cls, scene: Scene, glances: Sequence[Glance]) -> "Survey":
        """The tiles cover a rectangle, row by row."""
        means, peaks = np.full([2, *(-(-side // CELL_PX) for side in scene.shape)], np.nan, np.float32)
        places = [_cells_of(glance) for glance in glances]
        for glance, place in zip(glances, places, strict=True):
            means[place], peaks[place] = glance.means, glance.peaks
        rows, columns = (slice(first.start, last.stop) for first, last in zip(places[0], places[-1], strict=True))
        if scene.raster.dtype == np.uint8:
            _blank_the_margins(means[rows, columns], peaks[rows, columns])
        return cls(
            means,
            peaks,
            (rows, columns),
            (min(glance.extremes[0] for glance in glances), max(glance.extremes[1] for glance in glances)),
            sum(glance.nodata_share for glance in glances) / len(glances),
            any(glance.has_background for glance in glances),
        )

    @classmethod
    def of_whole(cls, scene: Scene) -> "Survey":
        """Reads all of the scene, and runs no network."""
        spans = [(top, min(top + _STRIP_PX, scene.shape[0])) for top in range(0, scene.shape[0], _STRIP_PX)]
        strips = zip(spans, scene.strips(spans, held=1), strict=True)
        return cls.joining(scene, [Glance.at(scene.tile(strip), (0, top)) for (top, _), strip in strips])

    @property
    def is_whole(self) -> bool:
        return self.means[self.read].shape == self.means.shape


def _cells_of(glance: Glance) -> tuple[slice, slice]:
    (x, y), (rows, columns) = (side // CELL_PX for side in glance.origin), glance.means.shape
    return slice(y, y + rows), slice(x, x + columns)


def _blank_the_margins(means: np.ndarray, peaks: np.ndarray) -> None:
    """Set the means of a wide, flat margin to NaN: in 8 bits, that is all that tells it from a calm sea."""
    if not np.count_nonzero(is_flat := peaks <= means * 1.000001):
        return
    flat = cv2.morphologyEx(is_flat.view(np.uint8), cv2.MORPH_OPEN, _BLOCK, iterations=2)
    if flat.any() and np.mean(flat[np.isfinite(means)]) <= 0.9:
        _, regions = cv2.connectedComponents(flat)
        at_edge = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
        means[np.isin(regions, at_edge[at_edge > 0])] = np.nan
