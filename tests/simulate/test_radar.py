import numpy as np
import pytest

from sarnets.core import boxes
from sarnets.simulate import targets
from sarnets.simulate.radar import Radar


def test_a_hamming_window_gives_its_known_side_lobes_and_the_stated_resolution():
    offsets = np.linspace(0, 30, 3001)
    for hamming, side_lobe_db in ((1, -13.3), (0.75, -21.2), (0.54, -42.7)):
        power = Radar(hamming=hamming).response(offsets, 0) ** 2
        first_null = np.flatnonzero(np.diff(power) > 0)[0]
        assert 10 * np.log10(power[first_null:].max()) == pytest.approx(side_lobe_db, abs=0.5)
    power = Radar(resolution_px=(4, 4)).response(offsets, 0) ** 2
    assert 2 * offsets[np.argmax(power < 0.5)] == pytest.approx(4, rel=0.15)


@pytest.mark.parametrize("looks", [1, 5])
def test_speckle_has_unit_power_and_its_number_of_looks(looks):
    power = Radar(looks=looks).speckle(np.random.default_rng(0), (400, 400))[8:-8, 8:-8] ** 2
    assert (power.mean(), power.mean() ** 2 / power.var()) == pytest.approx((1, looks), rel=0.05)


def test_a_hull_lies_along_its_heading_at_its_length():
    ship = targets.ship(np.random.default_rng(0), Radar(), 300, 60)
    _, _, length, _, degrees = boxes.smallest_rectangle(ship.hull)
    assert (length, degrees) == pytest.approx((30, 60), abs=0.5)
    y, x = np.unravel_index(ship.picture.argmax(), ship.picture.shape)
    along, across = boxes.along_and_across(np.array([x, y]) + 0.5 - np.divide(ship.picture.shape[::-1], 2), 60)
    assert abs(along) < 16 and abs(across) < 4
