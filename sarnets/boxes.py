"""Box maths, written once for NumPy and `keras.ops`. Boxes are `[..., 4]` as xmin, ymin, xmax, ymax."""

import math
from collections.abc import Callable
from typing import Any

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
    return shared / (area(a, xp) + area(b, xp) - shared + _TINY)


def shape_iou(a_wh: Tensor, b_wh: Tensor) -> Tensor:
    """IoU of two sizes placed on one centre."""
    return iou(from_centre(0.0, a_wh), from_centre(0.0, b_wh))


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
