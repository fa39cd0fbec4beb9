"""Where each ship lies on the Earth, how large its hull is, and how far it stands above the sea."""

import math

import cv2
import numpy as np

from sarnets.core import boxes
from sarnets.core.detections import Detections
from sarnets.maritime.step import Findings, Step
from sarnets.radiometry.levels import quantile
from sarnets.scan.evidence import Evidence, Patch

_PATCH_BLUR_PX, _MOMENT_BLUR_PX = 3.0, 0.9
"""What the radar's blur adds to the length of the bright patch, and to the length by moments, in working pixels."""
_POINT_PX = 2.8
"""How wide a single scatterer comes out by moments."""
_FAINT = 8.0
_LONGEST_SMEAR_M = 220.0
_COARSEST_SMEAR_M = 15.0
"""In coarser pixels every hull is as narrow as a point, and a smeared boat is too faint to be found."""


class Size(Step):
    def __call__(self, ships: Detections, evidence: Evidence) -> Findings:
        pixel_size_m, locator = self.acquisition.pixel_size_m, self.acquisition.locator
        looks = np.array(evidence.looks_xy)
        corners = ships.xyxy.reshape(-1, 2, 2) / looks
        seen = [_contrast(p, (box - p.corner_xy).ravel()) for p, box in zip(evidence.patches, corners, strict=True)]
        columns = {"contrast_db": 20 * np.log10([contrast.max() for contrast, _ in seen])}
        if not pixel_size_m:
            return Findings(columns)

        drawn = boxes.mapped_hulls(
            np.column_stack([ships.length_px, ships.width_px, ships.angle_deg]), np.diag(1 / looks)
        )
        pixel_m = max(pixel_size_m * looks)
        hull = np.reshape([_hull(*some, patch, pixel_m) for some, patch in zip(seen, drawn, strict=True)], (-1, 3))
        to_metres = np.diag(pixel_size_m)
        if locator:
            xy = boxes.centre_xy(ships.xyxy)
            columns["lon"], columns["lat"] = locator.to_lonlat(xy).T
            to_metres = locator.metres_per_pixel(xy) * [[1], [-1]]
        length, width, axis = boxes.mapped_hulls(hull, to_metres * looks).T
        columns |= {"length_m": length, "width_m": _beam(length, width, pixel_m)}
        return Findings(columns | {"axis_deg": axis} if locator else columns)


def _contrast(patch: Patch, xyxy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The amplitude in and just round a box, over that of its sea, and the box's middle in that picture."""
    around = patch.amplitude[::3, ::3].astype(np.float32).ravel()  # NumPy is slow to sort bytes.
    around.sort()
    around = around[around.searchsorted(np.float32(0), "right") :]
    # In a harbour most of the patch is land.
    sea = min(float(around[len(around) // 2]), 3 * patch.sea) if len(around) else patch.sea
    left, top, right, bottom = boxes.pixels_round(xyxy, 2, patch.amplitude.shape)
    contrast = patch.amplitude[top:bottom, left:right].astype(np.float32) / np.float32(sea)
    return np.maximum(contrast, 1), boxes.centre_xy(xyxy) - (left, top)


def _hull(contrast: np.ndarray, middle_xy: np.ndarray, drawn: np.ndarray, pixel_m: float) -> tuple[float, float, float]:
    """Length, width and axis in working pixels. `drawn` is the network's for the bright patch, or NaN.

    The pixels that lie nearer the ship's brightness than the sea's, in dB, are taken for an even rectangle, whose
    length is √12 times their spread. That errs otherwise than the network does, so the mean of the two is better.
    """
    zoom = max(min(128 // max(contrast.shape), 4), 1)
    fine = cv2.resize(contrast, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    bright = np.flatnonzero(fine >= min(math.sqrt(fine.max()), 4))
    (y, x), values = np.divmod(bright, fine.shape[1]), fine.take(bright)
    xy = (np.array([x, y]) + 0.5) / zoom - middle_xy[:, None]
    has_drawn = math.isfinite(drawn[0])
    if has_drawn and (on_hull := np.abs(boxes.along_and_across(xy.T, drawn[2])[1]) < drawn[1] / 2 + 1).any():
        xy, values = xy.compress(on_hull, axis=1), values[on_hull]  # Not a quay or a neighbour.
    if not len(values):
        return drawn[0], drawn[1], drawn[2]
    peak = values.max()
    usual = quantile(values[values >= math.sqrt(peak)], 0.8)
    widest, narrowest, axis_deg = _spreads(xy.compress(values >= usual**0.55, axis=1))
    length, width = (math.sqrt(12 * max(spread, 0) + zoom**-2) for spread in (widest, narrowest))
    degrees = drawn[2] if has_drawn else axis_deg
    length -= _MOMENT_BLUR_PX
    if has_drawn:
        length = (length + drawn[0] - _PATCH_BLUR_PX) / 2
    # A faint streak along the track, no wider than a point, is a boat that the waves have smeared.
    is_streak = peak < _FAINT and width < 1.15 * _POINT_PX and abs((degrees + 90) % 180 - 90) < 20
    if is_streak and length * pixel_m < _LONGEST_SMEAR_M and pixel_m < _COARSEST_SMEAR_M:
        length = min(length, 1.2 * _POINT_PX)
    return max(length, 1), math.sqrt(max(width**2 - _POINT_PX**2, 0)), degrees


def _spreads(xy: np.ndarray) -> tuple[float, float, float]:
    """The variances of `[2, n]` points along their main axis and across it, and its degrees clockwise from up."""
    offsets = xy - xy.sum(axis=1, keepdims=True) / xy.shape[1]
    (xx, both), (_, yy) = (offsets @ offsets.T / xy.shape[1]).tolist()
    mean, half_difference = (xx + yy) / 2, math.hypot((xx - yy) / 2, both)
    return mean + half_difference, mean - half_difference, (90 + math.degrees(math.atan2(2 * both, xx - yy)) / 2) % 180


def _beam(length_m: np.ndarray, measured_m: np.ndarray, pixel_m: float) -> np.ndarray:
    """Most beams are under the radar's resolution. So a hull's usual proportions count as far as pixels are coarse."""
    usual = length_m**0.8 / 2.45
    trust = (0.2 * usual) ** 2 / ((0.2 * usual) ** 2 + (1.5 * pixel_m) ** 2)
    return np.minimum(usual + trust * (measured_m - usual), length_m)
