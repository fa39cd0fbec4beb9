"""Labelled images as training holds them: 8-bit pixels and the outline of each ship."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

MIN_VISIBLE = 0.4
"""A ship cut down to less than this share is neither a target nor background."""
MIN_LENGTH_PX = 3.5


@dataclass(frozen=True, slots=True)
class Ship:
    outline: np.ndarray
    """A convex polygon, float32 `[n, 2]`, in pixels. Its bounds are the ship's box."""
    class_id: int = 0
    has_hull: bool = False
    """Whether the outline follows the hull, so that it may be rotated and measured."""
    has_size: bool = True
    """False for a ship that was labelled by a point, which teaches the score alone."""
    ignored: bool = False
    size_weight: float = 1.0
    """How much its box and hull count in the loss."""

    @property
    def xyxy(self) -> np.ndarray:
        return np.concatenate([self.outline.min(axis=0), self.outline.max(axis=0)])

    def moved(self, matrix: np.ndarray) -> "Ship":
        """The ship under a `[2, 3]` affine map of pixel coordinates."""
        outline = self.outline @ matrix[:, :2].T + matrix[:, 2]
        return replace(self, outline=outline.astype(np.float32))


def corners(xyxy: np.ndarray | tuple[float, ...]) -> np.ndarray:
    return np.asarray(xyxy, np.float32)[[[0, 1], [2, 1], [2, 3], [0, 3]]]


def make_ship(xyxy: np.ndarray, shape: np.ndarray | None, class_id: int) -> Ship:
    """A ship from its box and, where labelled, its polygon or the corners of its rotated box."""
    if shape is not None:
        area, outline = cv2.intersectConvexConvex(cv2.convexHull(shape.astype(np.float32)), corners(xyxy))
        if area > 0:
            outline = outline[:, 0]
            # Stretched to touch the box, which is the label that is scored.
            outline = xyxy[:2] + (outline - outline.min(axis=0)) * (xyxy[2:] - xyxy[:2]) / np.ptp(outline, axis=0)
            return Ship(outline.astype(np.float32), class_id, True)
    return Ship(corners(xyxy), class_id)


def clip_ships(ships: list[Ship], xyxy: tuple[float, ...]) -> list[Ship]:
    """What is left of the ships within a rectangle."""
    kept = []
    for ship in ships:
        left, top, right, bottom = ship.xyxy.tolist()
        if right <= xyxy[0] or bottom <= xyxy[1] or left >= xyxy[2] or top >= xyxy[3]:
            continue
        if left < xyxy[0] or top < xyxy[1] or right > xyxy[2] or bottom > xyxy[3]:
            area, outline = cv2.intersectConvexConvex(ship.outline, corners(xyxy))
            if area <= 0:
                continue
            hidden = area < MIN_VISIBLE * cv2.contourArea(ship.outline)
            ship = replace(ship, outline=outline[:, 0], ignored=ship.ignored or hidden)
        kept.append(ship)
    return kept


@dataclass(frozen=True)
class Chip:
    pixels: np.ndarray
    """uint8 `[rows, columns]`."""
    ships: list[Ship]
    hard_negatives: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    """`[n, 2]` places that were wrongly taken for ships. Crops are drawn round them as round ships."""

    @cached_property
    def boxes(self) -> np.ndarray:
        return np.array([ship.xyxy for ship in self.ships]).reshape(-1, 4)

    @cached_property
    def is_cluttered(self) -> bool:
        """Whether much besides the ships is bright, as in a harbour."""
        bright = self.pixels > (255 + np.percentile(self.pixels[::4, ::4], 25)) / 2
        for left, top, right, bottom in np.maximum(self.boxes + np.array([-8, -8, 8, 8]), 0).astype(int):
            bright[top:bottom, left:right] = False
        return bool(bright.mean() > 0.01)
