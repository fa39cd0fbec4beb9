"""Box maths, written once for NumPy and `keras.ops`. Boxes are `[..., 4]` as xmin, ymin, xmax, ymax."""

import itertools
import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import cv2
import numpy as np

Tensor = Any
"""A NumPy array, or a tensor of the namespace passed as `xp`."""

Overlap = Callable[[Tensor, Tensor], Tensor]

_TINY = 1e-9


def size_wh(xyxy: Tensor, xp: Any = np) -> Tensor:
    return xp.maximum(xyxy[..., 2:] - xyxy[..., :2], 0.0)


def centre_xy(xyxy: Tensor) -> Tensor:
    return (xyxy[..., :2] + xyxy[..., 2:]) / 2


def from_centre(xy: Tensor, wh: Tensor, xp: Any = np) -> Tensor:
    return xp.concatenate([xy - wh / 2, xy + wh / 2], axis=-1)


def area(xyxy: Tensor, xp: Any = np) -> Tensor:
    wh = size_wh(xyxy, xp)
    return wh[..., 0] * wh[..., 1]


def intersection(a: Tensor, b: Tensor, xp: Any = np) -> Tensor:
    wh = xp.maximum(xp.minimum(a[..., 2:], b[..., 2:]) - xp.maximum(a[..., :2], b[..., :2]), 0.0)
    return wh[..., 0] * wh[..., 1]


def iou(a: Tensor, b: Tensor, xp: Any = np) -> Tensor:
    """Intersection over union. Like every measure here it broadcasts: `iou(a[:, None], b)` is the matrix."""
    shared = intersection(a, b, xp)
    # The sign stops a gradient of 1 / _TINY between two boxes with no area, which would overflow float16.
    return shared * xp.sign(shared) / (area(a, xp) + area(b, xp) - shared + _TINY)


def shape_iou(a_wh: Tensor, b_wh: Tensor) -> Tensor:
    """IoU of two sizes placed on one centre."""
    return iou(from_centre(0.0, a_wh), from_centre(0.0, b_wh))


def along_and_across(offset_xy: np.ndarray, degrees: Any) -> tuple[np.ndarray, np.ndarray]:
    """`[..., 2]` offsets as distances along and across a hull whose axis is this far clockwise from up."""
    angle = np.radians(degrees)
    x, y, sine, cosine = offset_xy[..., 0], offset_xy[..., 1], np.sin(angle), np.cos(angle)
    return x * sine - y * cosine, x * cosine + y * sine


def pixels_round(xyxy: Iterable[float], margin_px: int, shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    """Left, top, right and bottom, to slice an image by: a box and a margin, and always at least one pixel."""
    xmin, ymin, xmax, ymax = map(float, xyxy)
    left, top = int(min(max(xmin - margin_px, 0), shape[1] - 1)), int(min(max(ymin - margin_px, 0), shape[0] - 1))
    return left, top, int(max(xmax + margin_px + 1, left + 1)), int(max(ymax + margin_px + 1, top + 1))


def smallest_rectangle(points: np.ndarray) -> tuple[float, ...]:
    """Centre x and y, length, width, and degrees clockwise from up, of the smallest rectangle round `[n, 2]` points."""
    (x, y), (first, second), degrees = cv2.minAreaRect(points.astype(np.float32, copy=False))
    return x, y, max(first, second), min(first, second), (degrees + (90 if first >= second else 0)) % 180


def mapped_hulls(hull: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`[n, 3]` length, width and degrees clockwise from up, after `[..., 2, 2]` maps to a frame of right and down."""
    angle = np.radians(hull[:, 2])
    along = (matrix @ np.stack([np.sin(angle), -np.cos(angle)], axis=-1)[..., None])[..., 0]
    stretch = np.linalg.norm(along, axis=-1)
    # The area scales by the determinant, which leaves the width at right angles to the new axis.
    width = hull[:, 1] * np.abs(np.linalg.det(matrix)) / stretch
    return np.column_stack([hull[:, 0] * stretch, width, np.degrees(np.arctan2(along[:, 0], -along[:, 1])) % 180])


def _distance_penalty(a: Tensor, b: Tensor, xp: Any) -> Tensor:
    enclosing_wh = xp.maximum(a[..., 2:], b[..., 2:]) - xp.minimum(a[..., :2], b[..., :2])
    distance = xp.sum(xp.square(centre_xy(a) - centre_xy(b)), axis=-1)
    return distance / (xp.sum(xp.square(enclosing_wh), axis=-1) + _TINY)


def diou(a: Tensor, b: Tensor, xp: Any = np) -> Tensor:
    """IoU less the squared distance of the centres over the squared enclosing diagonal."""
    return iou(a, b, xp) - _distance_penalty(a, b, xp)


def ciou(a: Tensor, b: Tensor, xp: Any = np) -> Tensor:
    """DIoU less a penalty for unlike aspect ratios."""
    overlap = iou(a, b, xp)
    a_wh, b_wh = size_wh(a, xp) + 1e-7, size_wh(b, xp) + 1e-7
    turn = xp.arctan2(a_wh[..., 0], a_wh[..., 1]) - xp.arctan2(b_wh[..., 0], b_wh[..., 1])
    aspect = 4 / math.pi**2 * xp.square(turn)
    alpha = aspect / (1 - overlap + aspect + 1e-7)
    if hasattr(xp, "stop_gradient"):  # Zheng et al. treat alpha as a constant.
        alpha = xp.stop_gradient(alpha)
    return overlap - _distance_penalty(a, b, xp) - alpha * aspect


OVERLAPS: dict[str, Overlap] = {"iou": iou, "diou": diou, "ciou": ciou}

Duplicates = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Given the indices of stronger boxes and of weaker ones that touch them, which pairs are one object."""

_LEAST_ROUND, _MOST_ROUND = 64, 1024
_DENSE_PAIRS = 2**19


def picked(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`table[rows]`, stored column by column. NumPy's maths on a few long columns is then several times as fast."""
    return table.T.take(rows, axis=1).T


def suppress(xyxy: np.ndarray, score: np.ndarray, duplicates: Duplicates, least: float = -math.inf) -> np.ndarray:
    """Greedy suppression: for each box, the index of the box that stands for it. Kept boxes name themselves.

    Only touching boxes are compared, and the strongest go first in small rounds, so neither scattered nor piled
    boxes cost the square of their number. Boxes that score under `least` may be left to stand for themselves, unless
    a box of that score stands for them.
    """
    order = np.argsort(-score, kind="stable")
    keeper, neighbours = np.full(len(order), -1), _Neighbours(xyxy)
    while len(order) and score[order[0]] >= least:
        # A round costs the square of each pile in it, while each box that it keeps clears a whole pile.
        size = min(max(len(order) // 16, _LEAST_ROUND), _MOST_ROUND)
        strongest, order = order[:size], order[size:]
        first, second = _touching(xyxy, strongest, strongest)
        is_pair = first < second
        _settle_round(strongest, first[is_pair], second[is_pair], keeper, duplicates)
        if len(order):
            stronger, weaker = neighbours.of(strongest[keeper[strongest] == strongest], order)
            same = duplicates(stronger, weaker)
            beaten, earliest = np.unique(weaker[same], return_index=True)
            keeper[beaten] = stronger[same][earliest]
            order = order[keeper[order] < 0]
    keeper[order] = order
    return keeper


def _touching(xyxy: np.ndarray, some: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs that overlap, as places in the two lists of indices, in the order of the first."""
    a, b = xyxy.T.take(some, axis=1)[..., None], xyxy.T.take(others, axis=1)[:, None]
    along_axes = (a[:2] < b[2:]) & (b[:2] < a[2:])
    return np.divmod(np.flatnonzero(along_axes[0] & along_axes[1]), len(others))


class _Neighbours:
    """Finds the boxes that touch, through a tree where there are too many to try each pair."""

    def __init__(self, xyxy: np.ndarray) -> None:
        self.xyxy = xyxy

    @cached_property
    def _tree(self) -> Any:
        import shapely

        return shapely.STRtree(shapely.box(*self.xyxy.T))

    def of(self, some: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The indices of each pair, in the order of `some`."""
        if len(some) * len(among) <= _DENSE_PAIRS:
            first, second = _touching(self.xyxy, some, among)
            return some[first], among[second]
        first, found = self._tree.query(self._tree.geometries[some])
        is_wanted = np.isin(found, among, kind="table")
        return some[first[is_wanted]], found[is_wanted]


def _settle_round(
    members: np.ndarray, first: np.ndarray, second: np.ndarray, keeper: np.ndarray, duplicates: Duplicates
) -> None:
    """Suppress among boxes listed strongest first, given their touching pairs as places in that list."""
    same = duplicates(members[first], members[second])
    starts, rivals = np.searchsorted(first[same], np.arange(len(members) + 1)).tolist(), second[same]
    stands_for = list(range(len(members)))
    for box, (start, stop) in enumerate(itertools.pairwise(starts)):
        if stands_for[box] == box and start < stop:
            for rival in rivals[start:stop].tolist():
                stands_for[rival] = min(stands_for[rival], box)
    keeper[members] = members[stands_for]
