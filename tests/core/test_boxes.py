import math

import numpy as np
import pytest

from sarnets.core import boxes


def random_boxes(rng, count, extent):
    return boxes.from_centre(rng.random((count, 2)) * extent, rng.uniform(2, 40, (count, 2)))


def test_overlaps_match_a_calculation_by_hand():
    a, b = np.array([0.0, 0, 4, 2]), np.array([2.0, 0, 4, 4])
    iou, distance = 4 / 12, 2 / 32
    aspect = 4 / math.pi**2 * (math.atan(2) - math.atan(0.5)) ** 2
    assert boxes.iou(a, b) == pytest.approx(iou)
    assert boxes.diou(a, b) == pytest.approx(iou - distance)
    assert boxes.ciou(a, b) == pytest.approx(iou - distance - aspect**2 / (1 - iou + aspect))


@pytest.mark.parametrize("name", boxes.OVERLAPS)
def test_overlaps_are_symmetric_bounded_and_free_of_scale_and_place(name):
    overlap, rng = boxes.OVERLAPS[name], np.random.default_rng(0)
    a, b = random_boxes(rng, 500, 60), random_boxes(rng, 500, 60)
    assert np.allclose(overlap(a, b), overlap(b, a))
    assert np.allclose(overlap(a, a), 1)
    assert np.all(overlap(a, b) <= boxes.iou(a, b))
    assert np.allclose(overlap(a * 7 + 100, b * 7 + 100), overlap(a, b), atol=1e-5)


@pytest.mark.parametrize(("count", "extent"), [(0, 1), (1, 1), (2, 1), (90, 80), (3000, 900), (3000, 20)])
@pytest.mark.parametrize("dense_pairs", [0, 2**19], ids=["by a tree", "by every pair"])
def test_suppression_equals_the_textbook_loop(count, extent, dense_pairs, monkeypatch):
    monkeypatch.setattr(boxes, "_DENSE_PAIRS", dense_pairs)
    rng = np.random.default_rng(count)
    xyxy, score = random_boxes(rng, count, extent), rng.integers(50, size=count) / 50
    expected = np.full(count, -1)
    for box in np.argsort(-score, kind="stable"):
        if expected[box] < 0:
            expected[(expected < 0) & (boxes.iou(xyxy[box], xyxy) > 0.3)] = box
    for least in (0, 0.7):
        keeper = boxes.suppress(xyxy, score, lambda a, b: boxes.iou(xyxy[a], xyxy[b]) > 0.3, least)
        assert np.array_equal(*(np.where(score[some] >= least, some, -1) for some in (keeper, expected)))


def test_a_rectangle_is_measured_clockwise_from_up():
    points = np.array([[0, 10], [10, 0], [11, 1], [1, 11]])
    assert boxes.smallest_rectangle(points) == pytest.approx((5.5, 5.5, 200**0.5, 2**0.5, 45), abs=1e-3)
