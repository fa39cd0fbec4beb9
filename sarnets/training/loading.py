"""TEMP"""

import cv2, numpy as np
from sarnets.training.chips import Chip, make_ship


def load_chips(samples, class_names, resize):
    out = []
    for s in samples:
        p = cv2.imread(str(s.image), 0)
        s = s.fitted(p.shape[::-1])
        out.append(
            Chip(
                p,
                [
                    make_ship(np.array(l.xyxy), l.polygon if l.polygon is not None else l.rotated_box, 0, s.offset_px)
                    for l in s.labels
                ],
            )
        )
    return out
