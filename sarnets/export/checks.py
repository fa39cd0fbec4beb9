"""Whether an exported file still finds what its Keras model finds."""

from dataclasses import dataclass

import keras
import numpy as np

from sarnets.core import boxes
from sarnets.core.errors import ExportError
from sarnets.export.graph import REBUILD_IT
from sarnets.runtime.card import Card, card_of, layers_of
from sarnets.runtime.decoding import DUPLICATE_IOU
from sarnets.runtime.runners import Runner

_ROUNDING, _HALF_ROUNDING = 1e-3, 0.05
_BEST_SLOTS = 5
"""Compared in every image, so that a model that finds nothing in them is still checked."""


@dataclass(frozen=True)
class Tolerance:
    box_iou: float
    """The least mean IoU of the two networks' boxes."""
    score_gap: float
    """The most that their scores may differ on average."""
    ap50_loss: float


TOLERANCES = {
    "float32": Tolerance(0.995, 0.002, 0.3),
    "float16": Tolerance(0.98, 0.01, 0.5),
    "int8": Tolerance(0.85, 0.06, 2.0),
}


def check_twin(model: keras.Model, twin: keras.Model, image: np.ndarray) -> None:
    """The float32 twin is what a file is compared with, so it must itself answer as the user's model does."""
    is_half = any(layer.compute_dtype in ("float16", "bfloat16") for layer in layers_of(model))
    if is_half and not card_of(model).reader.has_fixed_slots:  # Rounding alone changes the order of its regions.
        return
    batch = np.broadcast_to(np.atleast_3d(image), (1, *image.shape[:2], card_of(twin).channels)).astype(np.float32)
    answers = (keras.tree.flatten(network(batch, training=False)) for network in (model, twin))
    for wanted, given in zip(*answers, strict=True):
        wanted, given = (keras.ops.convert_to_numpy(keras.ops.cast(raw, "float32")) for raw in (wanted, given))
        if np.abs(wanted - given).mean() > (_HALF_ROUNDING if is_half else _ROUNDING) * np.abs(wanted).mean():
            raise ExportError(f"{model.name} gives other outputs once it is copied in float32. {REBUILD_IT}")


def compare(reference: Runner, exported: Runner, images: np.ndarray) -> tuple[float, float]:
    """The mean IoU and score gap of the decoded boxes, slot by slot, wherever either network sees a ship."""
    overlaps, gaps = [], []
    for image in images:
        wanted, given = (runner.run(image, runner.threads) for runner in (reference, exported))
        (xyxy, score), (other_xyxy, other_score) = (_decode_all(reference.card, raw) for raw in (wanted, given))
        if "count" in given:
            _check_final(exported.card, given, np.clip(other_xyxy, 0, len(image)), other_score)
        if not reference.card.reader.has_fixed_slots:
            nearest = boxes.iou(xyxy[:, None], other_xyxy).argmax(axis=1)
            other_xyxy, other_score = other_xyxy[nearest], other_score[nearest]
        chosen = ~(np.maximum(score, other_score) < reference.card.threshold)
        chosen[np.argsort(-score)[:_BEST_SLOTS]] = True
        overlaps.append(boxes.iou(xyxy[chosen], other_xyxy[chosen]))
        gaps.append(np.abs(score - other_score)[chosen])
    return float(np.concatenate(overlaps).mean()), float(np.concatenate(gaps).mean())


def _check_final(card: Card, outputs: dict[str, np.ndarray], xyxy: np.ndarray, score: np.ndarray) -> None:
    """The ships that a file decoded must be what suppression leaves of its own slots, however it broke ties."""
    count = int(outputs["count"][0])
    ships, scores = outputs["boxes"][0, :count], outputs["scores"][0, :count]
    seen = (score > card.threshold - _ROUNDING) & (boxes.area(xyxy) > 0)
    overlap, gap = boxes.iou(ships[:, None], xyxy[seen]), scores[:, None] - score[seen]
    is_a_slot = ((overlap > 0.99) & (np.abs(gap) < _ROUNDING)).any(axis=1)
    is_answered = ((overlap > DUPLICATE_IOU - _ROUNDING) & (gap > -_ROUNDING)).any(axis=0)
    is_alone = (boxes.iou(ships[:, None], ships) > DUPLICATE_IOU + _ROUNDING).sum(axis=1) <= 1
    if not (is_a_slot.all() and is_alone.all() and is_answered[score[seen] > card.threshold + _ROUNDING].all()):
        raise ExportError("the export failed its check and was not kept: its decoded boxes are not those of its heads")


def _decode_all(card: Card, outputs: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    xyxy, scores = [], []
    for stride in card.reader.ship_strides:
        raw = card.reader.by_slot(stride, outputs)
        xyxy.append(card.reader.boxes(stride, raw, np.arange(len(raw["box"])), outputs[f"box_{stride}"].shape[-2]))
        scores.append(card.reader.scores(raw["score"]).max(axis=1))
    return np.concatenate(xyxy), np.concatenate(scores)


def enforce(precision: str, box_iou: float, score_gap: float, ap50_loss: float) -> None:
    limit = TOLERANCES[precision]
    faults = {
        f"its boxes overlap the Keras model's by {box_iou:.3f}, under {limit.box_iou}": box_iou >= limit.box_iou,
        f"its scores differ by {score_gap:.3f}, over {limit.score_gap}": score_gap <= limit.score_gap,
        f"it loses {ap50_loss:.1f} AP50, over {limit.ap50_loss}": ap50_loss <= limit.ap50_loss,
    }
    if failed := [fault for fault, passed in faults.items() if not passed]:
        raise ExportError(f"the {precision} export failed its check and was not kept: {'; '.join(failed)}")
