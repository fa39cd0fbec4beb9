"""Examples in the layout of TFDS's detection sets."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sarnets.core.errors import InputError
from sarnets.labels.samples import Label, Role, Sample
from sarnets.readers.rasters import restore_8_bit, to_grey


def to_sample(example: dict[str, Any], class_names: Sequence[str], place: str = "an example") -> Sample:
    """From NumPy values of `image`, `objects/bbox` (fractions, y before x) and `objects/label`.

    An object whose label is -1, or that has `is_crowd` or `is_difficult` set, is ignored. Padding is left out.
    """
    image, objects = _parts(example, place)
    if np.any((objects["label"] < -1) | (objects["label"] >= len(class_names))):
        raise InputError(
            f"{place}: has the classes {objects['label'].tolist()}, and the model 0 to {len(class_names) - 1}: "
            "count from 0, or build it with more num_classes"
        )
    xyxy = objects["bbox"][:, [1, 0, 3, 2]] * np.tile(image.shape[1::-1], 2)
    corners = objects.get("rotated_box", np.full((len(xyxy), 4, 2), np.nan))
    is_ignored = (objects["label"] < 0) | np.logical_or(objects.get("is_crowd", 0), objects.get("is_difficult", 0))
    roles = [Role.IGNORED if flag else Role.SHIP for flag in is_ignored]
    labels = [
        Label(class_names[max(index, 0)], tuple(box), hull if np.isfinite(hull).all() else None, role=role)
        for box, hull, index, role in zip(xyxy.tolist(), corners, objects["label"], roles, strict=True)
        if not _is_padding(box)
    ]
    name = example.get("image/filename", b"").decode() or place
    return Sample.of(_pixels(image), labels, name, inshore={0: False, 1: True}.get(int(example.get("inshore", -1))))


def _is_padding(xyxy: list[float]) -> bool:
    """All 0, as `padded_batch` leaves it, or all -1, as in KerasHub."""
    return not any(xyxy) or max(xyxy) < 0


def _pixels(image: np.ndarray) -> np.ndarray:
    """Three channels of 8 bits are a picture, also once `tf.image.resize` has made floats of it."""
    image = restore_8_bit(image)
    return to_grey(image) if image.dtype == np.uint8 and image.shape[2] == 3 else image


def _parts(example: Any, place: str) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    try:
        image = np.atleast_3d(example["image"])
        flat = {key.removeprefix("objects/"): value for key, value in example.items()}
        objects = example.get("objects", flat)
        are_fractions, are_numbers = np.all(np.abs(objects["bbox"]) <= 1.5), objects["label"].dtype.kind in "iu"
    except (KeyError, TypeError, IndexError, AttributeError) as error:
        raise InputError(f"{place}: expected a dict with image, objects/bbox and objects/label") from error
    if image.ndim != 3 or image.shape[2] > 4 or objects["bbox"].ndim != 2:
        raise InputError(
            f"{place}: expected one image of [rows, columns, channels], not {image.shape}: do not batch it"
        )
    if not (are_fractions and are_numbers):
        raise InputError(f"{place}: boxes must be ymin, xmin, ymax, xmax from 0 to 1, and labels whole numbers")
    return image, objects
