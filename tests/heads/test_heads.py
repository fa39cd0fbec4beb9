"""What holds for every head."""

from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf

from sarnets.core import boxes
from sarnets.heads import HEADS, rows
from sarnets.losses.detection import HeadLoss
from sarnets.runtime import decoding
from sarnets.runtime.card import Card
from sarnets.simulate.chips import make_ship
from sarnets.training import targets

ANCHORS = ((6, 6), (10, 20), (20, 10), (30, 30), (20, 50), (50, 20))
CARDS = {
    "edges": Card("x", "edges", (8,), 1, ("a", "b"), predicts_hulls=True),
    "yolov4": Card("x", "yolov4", (8, 16, 32), 3, ("a", "b"), ANCHORS),
    "yolov3": Card("x", "yolov3", (8, 16, 32), 3, ("a", "b"), ANCHORS),
    "ssd": Card("x", "ssd", (8, 16, 32, 64), 3, ("a", "b")),
    "two-stage": Card("x", "two-stage", (16, 32), 3, ("a", "b")),
    "region": Card("x", "region", (32,), 3, ("a", "b"), ANCHORS),
}
XYXY = np.array([[10.0, 12, 22, 40], [60, 70, 90, 82]])
SHIPS = [make_ship(box, None, index) for index, box in enumerate(XYXY)]

pytestmark = pytest.mark.parametrize("card", [CARDS[name] for name in HEADS], ids=HEADS)


def blank_outputs(card):
    widths = {s: card.reader.slots(s) * sum(card.reader.parts(s).values()) for s in card.strides}
    outputs = [np.zeros((1, -(-96 // s), -(-96 // s), width), np.float32) for s, width in widths.items()]
    if not card.reader.has_fixed_slots:  # Proposals: one near each ship, and the rest on empty sea.
        outputs[-1][..., -4:] = 70, 5, 90, 30
        outputs[-1][0, 0, :2, -4:] = XYXY + 1.5
    return list(map(tf.Variable, outputs))


def gradients(card, by_head, outputs):
    with tf.GradientTape() as tape:
        each = zip(card.strides, by_head, outputs, strict=True)
        loss = sum(HeadLoss(card.to_json(), stride)(targets.stack([target]), raw) for stride, target, raw in each)
    return tape.gradient(loss, outputs)


def test_every_ship_gets_a_slot_of_its_own_however_small_or_crowded(card):
    rng = np.random.default_rng(0)
    xyxy = boxes.from_centre(rng.uniform(58, 64, (45, 2)), rng.uniform(0.5, 9, (45, 2)))
    by_head = targets.TargetMaker(card, 128)([make_ship(box, None, 0) for box in xyxy])
    positives = [target[target[:, rows.QUALITY] > 0] for target in by_head]
    assert len(np.unique(np.vstack(positives)[:, rows.BOX], axis=0)) == 45
    assert all(len(set(some[:, rows.SLOT])) == len(some) for some in positives)


def test_raw_heads_fitted_to_the_loss_decode_to_the_labels(card):
    by_head, outputs = targets.TargetMaker(card, 96)(SHIPS), blank_outputs(card)
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.15, 400))
    optimizer.build(outputs)
    step = tf.function(lambda: optimizer.apply(gradients(card, by_head, outputs), outputs), autograph=False)
    for _ in range(400):
        step()
    named = decoding.named_outputs(card, [raw.numpy() for raw in outputs])
    ships = decoding.to_ships(decoding.candidates(card, named, 0.6), 0.6)
    assert sorted(ships.class_id) == [0, 1]
    assert np.allclose(ships.xyxy[np.argsort(ships.class_id)], XYXY, atol=0.5)


def taught(card, ship):
    by_head = targets.TargetMaker(card, 96)([ship])
    return decoding.named_outputs(card, [np.array(g) for g in gradients(card, by_head, blank_outputs(card))])


def test_a_point_raises_a_score_and_teaches_no_size(card):
    slopes = taught(card, replace(SHIPS[0], has_hull=True, has_size=False))
    assert min(slope.min() for name, slope in slopes.items() if name.startswith("score")) < 0
    assert not any(slope.any() for name, slope in slopes.items() if not name.startswith("score"))


def test_a_size_weight_scales_what_a_box_teaches_and_not_its_score(card):
    whole, half = (taught(card, replace(SHIPS[0], has_hull=True, size_weight=weight)) for weight in (1, 0.5))
    assert any(slope.any() for name, slope in whole.items() if name.startswith("box"))
    for name, slope in whole.items():
        assert np.allclose(half[name], slope if name.startswith("score") else slope / 2, atol=1e-6)


def test_nothing_within_an_ignored_region_is_taught(card):
    slopes = taught(card, replace(make_ship(np.array([0.0, 0, 64, 96]), None, 0), ignored=True))
    scores = slopes[f"score_{card.strides[0]}"][0]
    assert np.allclose(scores[:, : 64 // card.strides[0]], 0, atol=1e-7)
    assert scores[:, 64 // card.strides[0] :].any()
