"""The pixels that a scan keeps for the steps after it, so that a scene is read only once."""

import operator
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sarnets.core import boxes
from sarnets.radiometry.levels import CELL_PX, Tile

MARGIN_PX = 40
"""How far past a ship's box its patch reaches, in working pixels."""
_SHARED_PX = 64

Slot = tuple[float, ...]
"""The place that a candidate was predicted from."""


@dataclass(frozen=True)
class Patch:
    """The pixels round a ship. Nodata is 0."""

    amplitude: np.ndarray
    """Linear, in the units of the whole scene."""
    sea: float
    """The amplitude of the darkest wide surface within a few hundred pixels, which is the water if there is any."""
    corner_xy: np.ndarray
    """Of the first pixel, in working pixels of the scene."""


class Cutout(NamedTuple):
    """A copy of a part of a tile, from which a ship's patch is cut once the windows have agreed on its box."""

    pixels: np.ndarray
    corner_xy: tuple[int, int]
    sea: np.ndarray
    """That of the whole tile, by cell."""
    origin: tuple[int, int]
    """Where the tile starts. Like the corner and every box, this is in the working pixels of the scene."""

    @classmethod
    def of(cls, tile: Tile, origin: tuple[int, int], xyxy: Sequence[float]) -> "Cutout":
        # The box that the candidates vote for may reach a little past those of the strong ones.
        room_px = MARGIN_PX + 4 + int(max(xyxy[2] - xyxy[0], xyxy[3] - xyxy[1])) // 8
        left, top, right, bottom = boxes.pixels_round(_from(origin, xyxy), room_px, tile.pixels.shape)
        return cls(tile.pixels[top:bottom, left:right].copy(), (origin[0] + left, origin[1] + top), tile.sea, origin)

    def patch(self, xyxy: Sequence[float]) -> Patch:
        left, top, right, bottom = boxes.pixels_round(_from(self.corner_xy, xyxy), MARGIN_PX, self.pixels.shape)
        xmin, ymin, xmax, ymax = _from(self.origin, xyxy)
        x, y, _, _ = boxes.pixels_round(
            [(xmin + xmax) / 2 / CELL_PX, (ymin + ymax) / 2 / CELL_PX] * 2, 0, self.sea.shape
        )
        corner_xy = np.array((self.corner_xy[0] + left, self.corner_xy[1] + top))
        return Patch(self.pixels[top:bottom, left:right], self.sea.item(y, x), corner_xy)


def _from(corner_xy: tuple[int, int], xyxy: Sequence[float]) -> Iterable[float]:
    return map(operator.sub, xyxy, corner_xy * 2)


def cutouts(tile: Tile, origin: tuple[int, int], xyxy: np.ndarray, slot_xy: np.ndarray) -> dict[Slot, Cutout]:
    """One for each candidate, by its slot. Those that were predicted from one square of a grid share theirs."""
    by_square = defaultdict(list)
    for row in np.concatenate([slot_xy // _SHARED_PX, xyxy, slot_xy], axis=1).tolist():
        by_square[row[0], row[1]].append(row)
    kept: dict[Slot, Cutout] = {}
    for sharing in by_square.values():
        _, _, lefts, tops, rights, bottoms, x, y = zip(*sharing, strict=True)
        cutout = Cutout.of(tile, origin, (min(lefts), min(tops), max(rights), max(bottoms)))
        kept |= dict.fromkeys(zip(x, y, strict=True), cutout)
    return kept


@dataclass(frozen=True)
class Evidence:
    looks_xy: tuple[int, int]
    """A working pixel is a block of this many stored ones."""
    patches: Sequence[Patch]
    """One for each ship."""
    overview: np.ndarray
    """The mean amplitude of each cell of `CELL_PX` working pixels a side. NaN is nodata."""
    peaks: np.ndarray
    """The brightest mean of 4 × 4 pixels in each of those cells."""

    def in_patch(self, index: int, xy: np.ndarray) -> np.ndarray:
        """Stored pixel positions `[..., 2]` as positions in a ship's patch."""
        return xy / self.looks_xy - self.patches[index].corner_xy

    def mean_at(self, xy: np.ndarray) -> np.ndarray:
        """The overview at `[n, 2]` stored pixel positions. NaN where nothing was imaged."""
        cells = np.floor(np.nan_to_num(xy, nan=-1) / self.looks_xy / CELL_PX).astype(int)
        inside = np.all((cells >= 0) & (cells < self.overview.shape[::-1]), axis=1)
        x, y = (cells * inside[:, None]).T
        return np.where(inside, self.overview[y, x], np.nan)
