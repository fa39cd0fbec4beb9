"""From raw heads to ships: candidates above a score, then suppression and voting."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sarnets.core import boxes
from sarnets.core.detections import Detections
from sarnets.core.errors import ModelError
from sarnets.heads.edges import decode_hulls
from sarnets.runtime.card import Card, card_of

VOTER_SHARE = 0.6
"""A duplicate helps to place its ship's box if its score is at least this share of the best."""
DUPLICATE_IOU = 0.45
FRAGMENT_SHARE = 0.8
"""A box with this share of its area inside a stronger one, and on the same hull, is a part of that ship."""
SHARED_LENGTH = 1 / 3
"""So is a hull in line with a stronger one and this far into it, since two ships cannot lie in one place."""
ABREAST_WIDTHS = 0.7
"""Centres this many hull widths apart, across the hull, are two ships however much their boxes overlap."""


class Candidates(NamedTuple):
    xyxy: np.ndarray
    score: np.ndarray
    class_id: np.ndarray
    hull: np.ndarray
    """Length, width and degrees clockwise from up. NaN from a model that predicts only boxes."""
    slot_xy: np.ndarray
    """Where in the image each was predicted."""

    def take(self, rows: np.ndarray) -> "Candidates":
        """By their indices, or by a mask."""
        if rows.dtype == bool and len(rows := rows.nonzero()[0]) == len(self.score):
            return self
        return Candidates(*[column.take(rows, axis=0) for column in self])

    def moved(self, scale: float, shift_xy: np.ndarray) -> "Candidates":
        """The shift is one for all, or one for each."""
        xyxy, _, _, hull, slot_xy = self
        if scale != 1:
            xyxy, hull, slot_xy = xyxy * scale, hull * (scale, scale, 1), slot_xy * scale
        if not np.count_nonzero(shift_xy):
            return Candidates(xyxy, self.score, self.class_id, hull, slot_xy)
        both_corners = np.concatenate([shift_xy, shift_xy], axis=-1)
        return Candidates(xyxy + both_corners, self.score, self.class_id, hull, slot_xy + shift_xy)


NOTHING = Candidates(np.zeros((0, 4)), np.zeros(0), np.zeros(0, int), np.zeros((0, 3)), np.zeros((0, 2)))


def concatenate(parts: Sequence[Candidates]) -> Candidates:
    return parts[0] if len(parts) == 1 else Candidates(*map(np.concatenate, zip(NOTHING, *parts, strict=True)))


def candidates(card: Card, outputs: Mapping[str, np.ndarray], threshold: float) -> Candidates:
    """Every slot of one image that could take part in a ship of this score. `outputs` has `card.output_names`."""
    floor = threshold * VOTER_SHARE
    head, found = card.reader, []
    for stride in head.ship_strides:
        raw = head.by_slot(stride, outputs)
        leading = head.ceiling(raw["score"])
        if np.isnan(leading.max()):
            raise ModelError(f"{card.architecture} gives scores that are not numbers: its weights are damaged")
        slot = np.flatnonzero(leading >= math.log(floor / (1 - floor)))
        slot = slot if leading.shape[1] == 1 else np.unique(slot // leading.shape[1])
        if not len(slot):
            continue
        columns = outputs[f"score_{stride}"].shape[-2]
        raw = {part: values.take(slot, axis=0) for part, values in raw.items()}
        scores, xyxy = head.scores(raw["score"]), head.boxes(stride, raw, slot, columns)
        hull = decode_hulls(raw["hull"], xyxy) if card.predicts_hulls else np.full((len(slot), 3), np.nan)
        at = head.seen_from(stride, slot, columns, xyxy)
        found.append(Candidates(xyxy, scores.max(axis=1), scores.argmax(axis=1), hull, at))
    return concatenate(found)


def to_ships(found: Candidates, threshold: float) -> Candidates:
    """One row a ship, best first, with the box and hull that its duplicates agree on."""
    if not len(found.score):
        return found
    keeper = boxes.suppress(found.xyxy, found.score, _same_ship_test(found), threshold)
    is_keeper = keeper == np.arange(len(keeper))
    is_close = boxes.iou(np.asfortranarray(found.xyxy), boxes.picked(found.xyxy, keeper)) > 0.6
    weight = np.square(found.score) * (is_keeper | (is_close & (found.score >= VOTER_SHARE * found.score[keeper])))
    kept = np.flatnonzero(is_keeper & (found.score >= threshold))
    kept = kept[np.argsort(-found.score[kept], kind="stable")]

    doubled = np.radians(2 * found.hull[:, 2])
    values = np.array([*found.xyxy.T, *found.hull.T[:2], np.sin(doubled), np.cos(doubled), np.ones(len(keeper))])
    sums = np.array([np.bincount(keeper, column) for column in values * weight])[:, kept]
    mean = sums / sums[-1]
    mean[6] = np.degrees(np.arctan2(mean[6], mean[7])) / 2 % 180
    return Candidates(mean[:4].T, found.score[kept], found.class_id[kept], mean[4:7].T, found.slot_xy[kept])


def _same_ship_test(found: Candidates) -> boxes.Duplicates:
    """What each candidate has by itself is worked out once, since it is in many pairs."""
    angle, xyxy = np.radians(found.hull[:, 2]), np.asfortranarray(found.xyxy)
    own = [boxes.area(xyxy), *boxes.centre_xy(xyxy).T, found.class_id, *found.hull.T[:2], np.sin(angle), np.cos(angle)]
    table = np.array([*xyxy.T, *own])

    def is_same(stronger: np.ndarray, weaker: np.ndarray) -> np.ndarray:
        a, b = table.take(stronger, axis=1), table[:9].take(weaker, axis=1)
        (area, x, y, kind, length, width, sine, cosine), (b_area, b_x, b_y, b_kind, b_length) = a[4:], b[4:]
        shared, right, down = boxes.intersection(a[:4].T, b[:4].T), b_x - x, b_y - y
        along, across = np.abs(right * sine - down * cosine), np.abs(right * cosine + down * sine)
        # Both are false where there are no hulls, which leaves plain IoU.
        abreast, on_hull = across > ABREAST_WIDTHS * width + 1, across < width / 2
        runs_into = along < length / 2 + (0.5 - SHARED_LENGTH) * b_length
        # Neighbouring slots of one ship may name different classes, while a part is only ever of its own ship's class.
        fragment = on_hull & (runs_into | (shared > FRAGMENT_SHARE * b_area)) & (kind == b_kind)
        return ((shared > DUPLICATE_IOU * (area + b_area - shared)) & ~abreast) | fragment

    return is_same


def to_detections(card: Card, ships: Candidates, **columns: Any) -> Detections:
    hull = dict(zip(("length_px", "width_px", "angle_deg"), ships.hull.T, strict=True))
    labels = np.array(card.class_names, object)[ships.class_id]
    return Detections(ships.xyxy, ships.score, label=labels, **hull, **columns)


def named_outputs(card: Card, outputs: Any) -> dict[str, Any]:
    """A Keras model's outputs under the names that exported files give them."""
    outputs = outputs if isinstance(outputs, list | tuple) else [outputs]
    parts = {stride: card.reader.split(stride, output) for stride, output in zip(card.strides, outputs, strict=True)}
    return {f"{part}_{stride}": raw for stride in parts for part, raw in parts[stride].items()}


def decode(model: Any, outputs: Any, threshold: float | None = None) -> list[Detections]:
    """Turn a Keras model's raw outputs into ships.

    Args:
        model: The model that gave them.
        outputs: From `model(images)` or `model.predict(images)`.
        threshold: The least score. The model's own by default.

    Returns:
        The ships in each image of the batch.

    Example:
        >>> first, second = sarnets.decode(model, model(np.zeros((2, 256, 256, 1), "float32")))
    """
    card = card_of(model)
    threshold = threshold or card.threshold
    named = {name: np.asarray(raw, np.float32) for name, raw in named_outputs(card, outputs).items()}
    count, rows, columns, _ = named[card.output_names[0]].shape
    results = []
    for index in range(count):
        ships = to_ships(candidates(card, {name: raw[index] for name, raw in named.items()}, threshold), threshold)
        results.append(to_detections(card, clipped(ships, (columns * card.strides[0], rows * card.strides[0]))))
    return results


def clipped(ships: Candidates, size_wh: tuple[int, int]) -> Candidates:
    """The ships cut to the image, less those that lie in its padding."""
    xyxy = np.minimum(np.maximum(ships.xyxy, 0), size_wh * 2)
    return Candidates(xyxy, *ships[1:]).take(boxes.area(xyxy) > 0)
