"""Pixels of any type as linear amplitude, with 0 for nodata."""

import math

import cv2
import numpy as np

from sarnets.scene.rasters import Raster

_NODATA_BELOW = -999.0
"""Takes in −9999, −32768 and the lowest float, which are used without being declared."""
_DB_RANGE = 120.0
_PATCH_PX = 16
_SAMPLE_PX = 128


def infer_units(raster: Raster) -> str:
    """ "grey", "complex", "amplitude", "power", "db" or "db/100"."""
    if raster.dtype.kind == "c":
        return "complex"
    if raster.dtype.kind == "u" and raster.dtype.itemsize <= 2:
        return "grey" if raster.dtype == np.uint8 else "amplitude"
    patches = _sample(raster)
    values = patches[np.isfinite(patches) & (patches != 0)]
    if raster.dtype.kind == "i" and len(values) and np.median(values[values != -9999]) < -_DB_RANGE:
        return "db/100"
    patches = np.where(patches > _NODATA_BELOW, patches, np.nan)
    values = values[values > _NODATA_BELOW]
    if not len(values):
        return "amplitude"
    lowest, middle = np.percentile(values, [0.1, 50])
    could_be_db = values.max() < _DB_RANGE
    # Power with the noise taken off dips below zero too, but never by much.
    if could_be_db and lowest < -1:
        return "db"
    spread, exponent = _speckle_shape(patches)
    if could_be_db and middle > 5 and spread < 0.7 and (exponent > 1.5 or 0 < spread < 0.25):
        return "db"
    # One look spreads amplitude by 2.0 and power by 4.1; ten looks by 0.53 and 1.05. The skew tells the overlap apart.
    lowest_exponent = 0.3 if spread < 1.15 else 0
    is_power = spread > 2.7 or (spread > 0.95 and lowest_exponent < exponent < (0.5 if spread < 1.8 else 0.41))
    return "power" if is_power else "amplitude"


def _sample(raster: Raster) -> np.ndarray:
    """`[n, 256]`: small patches from all over the raster, from a finer grid if the first finds only nodata."""
    patches = np.zeros((0, _PATCH_PX**2))
    for count in (5, 17, 65):
        tops, lefts = (range(0, side, max(side // count, _SAMPLE_PX)) for side in raster.shape)
        windows = (raster.read(slice(y, y + _SAMPLE_PX), slice(x, x + _SAMPLE_PX)) for y in tops for x in lefts)
        pieces = [_patches(window, raster.nodata) for window in windows]
        patches = np.concatenate([patches, *(p[np.any((p > -9999) & (p != 0), axis=1)] for p in pieces)])
        if len(patches) >= 64 or max(raster.shape) <= count * _SAMPLE_PX:
            break
    return patches


def _patches(window: np.ndarray, nodata: float | None) -> np.ndarray:
    values = np.where((window == nodata) | (window == -32768) | ~np.isfinite(window), np.nan, window.astype(float))
    values = np.pad(values, [(0, -side % _PATCH_PX) for side in values.shape], constant_values=np.nan)
    return (
        values.reshape(-1, _PATCH_PX, values.shape[1] // _PATCH_PX, _PATCH_PX).swapaxes(1, 2).reshape(-1, _PATCH_PX**2)
    )


def _speckle_shape(patches: np.ndarray) -> tuple[float, float]:
    """On the evenest patches: ln(95th / 5th percentile), and the exponent that would make the values normal.

    For pure speckle of any looks that exponent is about 1/3 for power, 2/3 for amplitude, and 3 or more for dB.
    It is read from the dark side, which texture and ships disturb least.
    """
    patches = np.sort(patches[np.all(patches > 0, axis=1)], axis=1)
    if not len(patches):
        return 0.0, 1.0
    roughness = patches[:, 230] / patches[:, 64]
    even = patches[roughness <= np.median(roughness)]
    p1, p5, p30, p80, p95 = np.percentile(even / even[:, 128:129], [1, 5, 30, 80, 95])
    exponents = np.geomspace(0.05, 8, 200)
    with np.errstate(all="ignore"):
        # A normal's 80th percentile is 0.758 times as far from its 30th as its 1st is.
        miss = np.abs((p80**exponents - p30**exponents) / (p30**exponents - p1**exponents) - 0.758)
    return math.log(p95 / p5), float(exponents[np.argmin(miss)])


def to_amplitude(pixels: np.ndarray, units: str, nodata: float | None) -> np.ndarray:
    """uint8 for grey, and else float32."""
    missing = pixels == nodata if nodata is not None and not math.isnan(nodata) else None
    if units == "grey":
        return pixels if missing is None else pixels * ~missing
    with np.errstate(all="ignore"):
        values = (
            np.abs(pixels).astype(np.float32, copy=False) if pixels.dtype.kind == "c" else pixels.astype(np.float32)
        )
        if units.startswith("db"):
            values[_is_zero_fill(pixels) | (pixels == -9999)] = np.nan
            values *= math.log(10) / (20 if units == "db" else 2000)
            values[values < -_DB_RANGE * math.log(10) / 20] = np.nan
            np.exp(values, out=values)
        elif units == "power":
            np.sqrt(values, out=values)
    # Some writers fill with the highest float instead.
    values[~((values > 0) & (values < 1e18))] = 0
    if missing is not None:
        values[missing] = 0
    return values


def _is_zero_fill(decibels: np.ndarray) -> np.ndarray:
    """0 dB is a legal value, so only runs and patches of it are nodata."""
    zeros = decibels == 0
    if not zeros.any():
        return zeros
    return zeros & (cv2.boxFilter(zeros.view(np.uint8), -1, (5, 5), normalize=False) >= 5)


def multilook(amplitude: np.ndarray, looks_xy: tuple[int, int]) -> np.ndarray:
    """The mean power of each block of pixels, as amplitude of the same type."""
    if looks_xy == (1, 1):
        return amplitude
    rows, columns = amplitude.shape
    power = np.square(amplitude, dtype=np.float32)
    power = cv2.copyMakeBorder(power, 0, -rows % looks_xy[1], 0, -columns % looks_xy[0], cv2.BORDER_REPLICATE)
    size_wh = (power.shape[1] // looks_xy[0], power.shape[0] // looks_xy[1])
    looked = cv2.sqrt(cv2.resize(power, size_wh, interpolation=cv2.INTER_AREA))
    return cv2.convertScaleAbs(looked) if amplitude.dtype == np.uint8 else looked
