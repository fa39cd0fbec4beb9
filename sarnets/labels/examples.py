"""Examples in the layout of TFDS's detection sets."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sarnets.errors import InputError
from sarnets.labels.samples import Label, Sample
from sarnets.scene.rasters import to_grey


def to_sample(example: dict[str, Any], class_names: Sequence[str], place: str = "an example") -> Sample:
    """From NumPy values of `image`, `objects/bbox` (fractions, y before x) and `objects/label`."""
    image, objects = example["image"], example["objects"]
    if image.ndim != 3:
        raise InputError(
            f"{place}: expected one image of [rows, columns, channels], not {image.shape}: do not batch it"
        )
    if np.any(objects["label"] >= len(class_names)):
        raise InputError(f"{place}: has class {objects['label'].max()}: build the model with more num_classes")
    xyxy = objects["bbox"][:, [1, 0, 3, 2]] * np.tile(image.shape[1::-1], 2)
    corners = objects.get("rotated_box", np.full((len(xyxy), 4, 2), np.nan))
    labels = tuple(
        Label(class_names[index], tuple(box), hull if np.isfinite(hull).all() else None)
        for box, hull, index in zip(xyxy.tolist(), corners, objects["label"], strict=True)
    )
    pixels = to_grey(image) if image.dtype == np.uint8 and image.shape[2] == 3 else image
    name = example.get("image/filename", b"").decode() or place
    return Sample(pixels, labels, name, inshore={0: False, 1: True}.get(int(example.get("inshore", -1))))
