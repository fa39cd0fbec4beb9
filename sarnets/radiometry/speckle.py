"""The sea's speckle in a sample of a scene, which is the yardstick for whatever its numbers measure."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from sarnets.radiometry.nodata import is_sprinkled
from sarnets.readers.rasters import Raster

PATCH_PX = 32
_WINDOW_PX = 2 * PATCH_PX
_ENOUGH_PATCHES = 24

_BANDS = {"low": (0.03, 0.08), "middle": (0.45, 0.55), "high": (0.65, 0.8), "top": (0.88, 0.96), "tail": (0.975, 0.995)}
"""Ranges of rank. Their means are steadier than quantiles, and are not rounded as 8-bit pixels are."""
USUAL_RISE = 0.1645
"""In nepers of amplitude, from "high" to "top", for the 4.4 looks of a Sentinel-1 GRD."""


def sample(raster: Raster, xyxy: tuple[int, int, int, int], sparingly: bool = False) -> np.ndarray:
    """`[n, rows, columns]` patches from all over a rectangle, from a finer grid if the first finds little."""
    left, top, right, bottom = xyxy
    height, width = min(bottom - top, _WINDOW_PX), min(right - left, _WINDOW_PX)
    # At most a quarter of any but the smallest scenes.
    usual = int(np.clip(math.sqrt((right - left) * (bottom - top)) / 128, 4, 5 if raster.is_remote else 9))
    for count in (3 if sparingly else usual, 14, *([] if raster.is_remote else [40])):
        tops, lefts = (
            np.linspace(start, end - side, min(count, (end - start) // side)).astype(int).tolist()
            for start, end, side in ((top, bottom, height), (left, right, width))
        )
        windows = np.array([raster.read(slice(y, y + height), slice(x, x + width)) for y in tops for x in lefts])
        if height == width == _WINDOW_PX:
            windows = windows.reshape(-1, 2, PATCH_PX, 2, PATCH_PX).swapaxes(2, 3).reshape(-1, PATCH_PX, PATCH_PX)
        first, second = windows[:, ::8, :-1], windows[:, ::8, 1:]
        changing = np.mean((first < second) | (first > second), axis=(1, 2)) if width > 1 else 0  # Not so for NaN.
        if np.sum(changing > 0.5) >= _ENOUGH_PATCHES or max(right - left, bottom - top) < (count + 1) * _WINDOW_PX:
            break
    return windows


@dataclass(frozen=True)
class Speckle:
    """Patches, each sorted. They are chosen by rank alone, so that every scaling of a scene gives the same ones."""

    sea: np.ndarray
    """`[n, pixels]`: the darker, evener patches."""
    even: np.ndarray
    """Even patches of any brightness."""
    floor: float | None
    """The value at which the dark side was clipped."""
    peak: float

    @cached_property
    def is_whole(self) -> np.ndarray:
        """Which of the sea's patches have their dark side."""
        return self.sea[:, int(_BANDS["low"][0] * self.sea.shape[1])] != self.floor


def band(patches: np.ndarray, name: str) -> np.ndarray:
    first, last = (int(share * patches.shape[1]) for share in _BANDS[name])
    return np.add.reduce(patches[:, first : last + 1], axis=1, dtype=float) / (last + 1 - first)


def middle(values: np.ndarray) -> float:
    """The median of a few finite numbers, in a tenth of NumPy's time."""
    ranked = np.sort(values)
    return (float(ranked[len(ranked) // 2]) + float(ranked[(len(ranked) - 1) // 2])) / 2


def ratio(patches: np.ndarray, above: tuple[str, str], below: tuple[str, str]) -> float:
    """The usual ratio of two rises, which no shift or gain changes."""
    first, second = (band(patches, high) - band(patches, low) for low, high in (above, below))
    return middle(first / np.maximum(second, 1e-30)) if len(patches) else math.nan


def _round_targets(patches: np.ndarray) -> Speckle | None:
    """In a chip cut close round a ship, every patch holds some of it. So pool the pixels that are clear of it."""
    means = np.stack([cv2.blur(patch, (3, 3)) for patch in patches])
    low, usual = np.quantile(means, (0.05, 0.4))
    near = np.stack([cv2.dilate(some, np.ones((3, 3))) > usual + 3 * (usual - low) for some in means])
    sea = np.sort(patches[~near])[None]
    if sea.size < 40 or band(sea, "top") <= band(sea, "high"):
        return None
    floor = float(sea[0, 0]) if is_sprinkled(patches, sea[0, 0]) and np.mean(sea == sea[0, 0]) > 0.03 else None
    return Speckle(sea, sea, floor, float(patches.max()))


def _ranked_without_stripes(patches: np.ndarray) -> np.ndarray:
    """Each patch sorted. Interference brightens whole lines, which are overwritten by the patch's other lines."""
    ranked = np.sort(patches.reshape(len(patches), -1), axis=1)
    brighter = (patches > ranked[:, ranked.shape[1] // 2, None, None]).astype(np.float32)
    for lines, bright in ((patches, brighter), (patches.swapaxes(1, 2), brighter.swapaxes(1, 2))):
        is_stripe = np.einsum("nij->ni", bright) > 0.9 * lines.shape[2]
        for index in np.flatnonzero(is_stripe.any(axis=1)):
            clean = np.flatnonzero(~is_stripe[index])
            lines[index] = lines[index, clean.take(np.arange(lines.shape[1]), mode="wrap")]
            ranked[index] = np.sort(lines[index], axis=None)
    return ranked


def is_filtered(patches: np.ndarray) -> bool:
    """Whether neighbours differ far less than pixels 4 apart do, as after a speckle filter."""
    some = patches[np.all((patches > 0) & np.isfinite(patches), axis=(1, 2)), ::4]
    if not len(some):
        return False
    logs = np.log(some, dtype=float)
    near, far = (np.median(np.abs(logs[..., step:] - logs[..., :-step])) for step in (1, 4))
    return bool(near < 0.4 * far)


def find_speckle(patches: np.ndarray, missing: np.ndarray) -> Speckle | None:
    """None where no patch shows enough of it. `missing` marks their nodata."""
    whole = patches[~missing.any(axis=(1, 2))].astype(np.float32, copy=False)
    if not whole.size or min(whole.shape[1:]) < 8:
        return None
    if len(patches) <= 4:
        return _round_targets(whole)
    ranked = _ranked_without_stripes(whole)
    lowest, count = ranked[:, 0].min(), ranked.shape[1]
    floor = float(lowest) if is_sprinkled(whole[ranked[:, 1] == lowest], lowest) else None
    high, top = (ranked[:, int(share * count)] for share in (_BANDS["high"][0], _BANDS["top"][1]))
    is_measurable = (high > lowest) & (top > high) & (top < ranked[:, -1].max())
    if not is_measurable.any():
        return None
    whole, ranked = whole[is_measurable], ranked[is_measurable]

    # In an even patch, each block of 8 × 8 has about as many of the brighter pixels as any other.
    _, rows, columns = whole.shape
    brighter = whole[:, : rows - rows % 8, : columns - columns % 8] > ranked[:, int(0.65 * count), None, None]
    stacked = brighter.reshape(-1, brighter.shape[2]).astype(np.float32)
    shares = cv2.resize(stacked, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA)
    unevenness = shares.reshape(len(whole), -1).std(axis=1)
    is_even = unevenness <= np.sort(unevenness)[int(0.6 * (len(whole) - 1))]
    level = ranked[:, int(0.65 * count)]
    is_dark = level <= np.sort(level[is_even])[math.ceil(0.7 * (is_even.sum() - 1))]
    peak = patches[~missing].max() if missing.any() else patches.max()
    return Speckle(ranked[is_even & is_dark], ranked[is_even], floor, float(peak))
