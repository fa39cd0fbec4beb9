"""From contrast against the sea to the 8-bit grey that a network takes."""

import math

import cv2
import numpy as np

SEA_GREY = 13.0
_KNEE = 5.0
"""Grey is linear in amplitude up to this many times the sea's, and then logarithmic up to 93 times.

A bright ship's side lobes are thus still darker than its hull.
"""
_DARKEST, _BRIGHTEST = math.log(0.3 / SEA_GREY), math.log(_KNEE) + 255 / (SEA_GREY * _KNEE) - 1
_STEP = (_BRIGHTEST - _DARKEST) / 255
_CONTRASTS = np.exp(_DARKEST + _STEP * np.arange(256))
_GREYS = (
    (SEA_GREY * np.minimum(_CONTRASTS, _KNEE * (1 + np.log(np.maximum(_CONTRASTS / _KNEE, 1)))))
    .round()
    .astype(np.uint8)
)


def to_linear_grey(contrast: np.ndarray) -> np.ndarray:
    """The scaling of models whose card says "sea-level": white is 20 times the sea. `contrast` is overwritten."""
    return cv2.convertScaleAbs(cv2.min(contrast, 255 / SEA_GREY, contrast), alpha=SEA_GREY)


def to_grey(contrast: np.ndarray, gamma: float = 1.0) -> np.ndarray:
    """The scaling of models whose card says "contrast".

    `contrast` is float32 amplitude over the sea's. It is raised to `gamma` first, and is overwritten.
    """
    logs = cv2.log(cv2.max(contrast, 1e-20, contrast), contrast)
    steps = cv2.addWeighted(logs, gamma / _STEP, logs, 0, -_DARKEST / _STEP, dtype=cv2.CV_8U)
    return cv2.LUT(steps, _GREYS)
