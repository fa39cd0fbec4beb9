"""The screen: a cheap test, in the manner of CFAR, for the places that are worth the network's time."""

import cv2
import numpy as np

from sarnets.radiometry.levels import CELL_PX, Tile, cell_peaks, quantile

BLOCK_PX = CELL_PX // 2
_CONTRASTS = {1: (2.4, 4.5), 2: (1.85, 3.3), 4: (1.55, 2.5)}
"""By the side of the mean that is tested: the contrast that is never enough, and the one that always is on water."""
_BRILLIANT = 2.0
"""What is this many times past that passes anywhere, since slicks and fronts can make water look like land."""
_OVER_USUAL = 1.42
_LIKE_WATER, _LIKE_WATER_BLOCKS = 1.1, 7
_SOME_OPEN = 0.1
_SATURATED_GREY = 235
_GROUP_BLOCKS, _CONTEXT_PX = 5, 24


def hits(tile: Tile, gamma: float = 1.0) -> np.ndarray:
    """Whether each block holds something that stands out, with water by it. Contrasts count to the power `gamma`."""
    means = tile.means_16x16
    is_chip = tile.pixels.dtype == np.uint8
    means = np.maximum(means, 3) if is_chip else means  # Nearly black sea is mostly rounding.
    # Neither a ship nor a shore on one side raises the median.
    level = np.minimum(cv2.medianBlur(means, 3), cv2.medianBlur(means, 5))
    imaged = cv2.erode(means, _square(1)) > 0
    level = np.where(imaged & (level > 0), level, tile.sea.repeat(2, axis=0).repeat(2, axis=1))
    logs = np.log(np.maximum(means, 1e-30)) * gamma
    is_open = _is_open(logs)
    # A slick, a jetty or the boats themselves make water uneven, but leave it no brighter than wide open water near by.
    is_alike = level < _LIKE_WATER * cv2.dilate(level * ~_near(~is_open, 1), _square(_LIKE_WATER_BLOCKS))
    # A river or a dock is far darker than what lies round it.
    is_dark = logs < cv2.blur(np.log(cv2.blur(means, (7, 7)) + 1e-30), (3, 3)) * gamma - 0.6
    near_water = is_alike | _near(is_open, 2) | _near(is_dark, 1) | ~imaged
    # Open water alone where there is some, since a shore would raise the bar.
    is_sampled = ((is_open if is_open.mean() > _SOME_OPEN else near_water) & imaged)[::2]

    def stands_out(peak: np.ndarray, side: int) -> np.ndarray:
        contrast, (least, enough) = peak / level, np.power(_CONTRASTS[side], 1 / gamma)
        # In a sea full of breaking waves, the network too asks more of a boat.
        usual = quantile(contrast[::2][is_sampled], 0.85) if is_sampled.any() else 0
        return contrast > min(max(usual * _OVER_USUAL ** (1 / gamma), least), enough)

    # A boat of one pixel may lie across four means, and fade in each. On a shore, such a speck is a building.
    found = stands_out(tile.brightest(BLOCK_PX), 1) & (is_open | is_alike)
    for side, pooled in ((2, tile.means_2x2), (4, tile.means_4x4)):
        peak = cell_peaks(pooled, BLOCK_PX // side)
        found |= stands_out(peak, side) & (near_water | is_chip)
        found |= peak > _BRILLIANT * _CONTRASTS[side][1] * level
    return found | (peak >= _SATURATED_GREY) if is_chip else found  # Clipped grey has lost its contrast.


def _near(blocks: np.ndarray, reach: int) -> np.ndarray:
    return cv2.dilate(blocks.view(np.uint8), _square(reach)).view(bool)


def _is_open(logs: np.ndarray) -> np.ndarray:
    """Open water is even from block to block."""
    steps = (np.abs(np.diff(logs, axis=axis, append=np.take(logs, [-1], axis))) < 0.1 for axis in (0, 1))
    return cv2.blur(np.add(*steps, dtype=np.float32), (5, 5)) > 1.25


def _square(reach: int) -> np.ndarray:
    return np.ones((2 * reach + 1,) * 2, np.uint8)


def places(hit_blocks: np.ndarray, longest_ship_px: float) -> tuple[np.ndarray, np.ndarray]:
    """`[n, 4]` rectangles round the hits in each square of a grid, and how many pixels of context each needs.

    A long run of hits may be one long ship, which the network must see whole.
    """
    if not hit_blocks.any():
        return np.zeros((0, 4), int), np.zeros(0, int)
    _, runs, statistics, _ = cv2.connectedComponentsWithStats(cv2.dilate(hit_blocks.view(np.uint8), _square(1)))
    y, x = np.nonzero(hit_blocks)
    run_px = (statistics[:, 2:4].max(axis=1).take(runs[y, x].astype(int)) - 2) * BLOCK_PX
    group = y // _GROUP_BLOCKS * hit_blocks.shape[1] + x // _GROUP_BLOCKS
    order = np.argsort(group, kind="stable")
    starts, table = np.flatnonzero(np.diff(group[order], prepend=-1)), np.column_stack([x, y, run_px])[order]
    lowest, highest = np.minimum.reduceat(table, starts), np.maximum.reduceat(table, starts)
    context = np.maximum(np.minimum(highest[:, 2], longest_ship_px / 2), _CONTEXT_PX).astype(int)
    return np.hstack([lowest[:, :2], highest[:, :2] + 1]) * BLOCK_PX, context
