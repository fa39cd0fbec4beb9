"""Training images from chips: crops, mosaics, and changes that a radar could have made."""

import math
from dataclasses import replace

import cv2
import numpy as np

from sarnets import boxes
from sarnets.scene import clutter
from sarnets.training.chips import MIN_LENGTH_PX, Chip, Ship, clip_ships, simulated_chips
from sarnets.training.recipes import Recipe

_GREYS = np.arange(256, dtype=np.float32) / 255
_SHIP_FREE_SHARE = 0.14
_SIMULATED_SHARE = 0.08
_UNCLIPPED_SHARE = 0.08


class Augmenter:
    """Draws training images from a pool of chips. The same generator state gives the same image."""

    def __init__(self, chips: list[Chip], recipe: Recipe) -> None:
        self.recipe = recipe
        self.with_ships = [chip for chip in chips if chip.ships]
        self.ship_free = [chip for chip in chips if not chip.ships]
        # Harbours and crowds are rare and hard, so they are drawn more often.
        odds = np.array([len(chip.ships) ** 0.4 * (2.5 if chip.is_cluttered else 1) for chip in self.with_ships])
        # So are long ships, where there is room: the panes of a mosaic seldom show one whole.
        longest_px = np.array([boxes.size_wh(chip.boxes).max() for chip in self.with_ships])
        self.pane_odds, self.whole_odds = np.cumsum(odds), np.cumsum(odds * np.clip(longest_px / 50, 1, 5))
        self.free_odds = np.cumsum([math.sqrt(chip.pixels.size) for chip in self.ship_free])
        self.donors: list[tuple[Chip, Ship]] = []
        if recipe.sar_augmentation:
            rng = np.random.default_rng(recipe.seed)
            self.simulated = simulated_chips(rng, min(96, 4 + len(chips) // 8))
            side = recipe.crop_size + 128
            self.speckles = [clutter.speckle(rng, (side, side), looks, 0.5) for looks in (1, 2, 4, 9, 16)]
            calm = (chip for chip in self.with_ships if not chip.is_cluttered)
            self.donors = [(chip, ship) for chip in calm for ship in chip.ships if ship.has_hull and not ship.ignored]

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, list[Ship]]:
        """One uint8 image of the recipe's crop size, and its ships."""
        side = self.recipe.crop_size
        panes = [(0, 0, side, side)]
        if rng.random() < self.recipe.mosaic:
            x, y = rng.integers(side * 3 // 10, side * 7 // 10, 2).tolist()
            panes = [(0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)]
        image, ships = np.empty((side, side), np.uint8), []
        for left, top, right, bottom in panes:
            image[top:bottom, left:right], found = self._pane(rng, (right - left, bottom - top))
            ships += [replace(ship, outline=ship.outline + np.array([left, top], np.float32)) for ship in found]
        return image, ships

    def _pane(self, rng: np.random.Generator, size_wh: tuple[int, int]) -> tuple[np.ndarray, list[Ship]]:
        chip = self._choose(rng, self.whole_odds if min(size_wh) == self.recipe.crop_size else self.pane_odds)
        pixels, ships = self._crop(rng, chip, size_wh)
        sar = self.recipe.sar_augmentation
        if self.donors and rng.random() < (0.6 if chip.open_water else 0.15 if chip.ships else 0):
            self._paste_fleet(rng, pixels, ships)
        if chip.open_water:
            return pixels, ships
        if sar and rng.random() < _UNCLIPPED_SHARE:
            return self._speckled(rng, _unclipped(rng, pixels), self.speckles[rng.integers(3)]), ships
        pixels = _retone(rng, pixels, may_be_land=sar and not chip.ships)
        if sar and rng.random() < 0.1:
            pixels = self._speckled(rng, pixels, self.speckles[rng.integers(1, len(self.speckles))])
        return pixels, ships

    def _speckled(self, rng: np.random.Generator, pixels: np.ndarray, speckle: np.ndarray) -> np.ndarray:
        x, y = rng.integers(128, size=2)
        return cv2.multiply(pixels, speckle[y : y + pixels.shape[0], x : x + pixels.shape[1]], dtype=cv2.CV_8U)

    def _choose(self, rng: np.random.Generator, ship_odds: np.ndarray) -> Chip:
        if self.recipe.sar_augmentation and rng.random() < _SIMULATED_SHARE:
            return self.simulated[rng.integers(len(self.simulated))]
        free = not self.with_ships or (self.ship_free and rng.random() < _SHIP_FREE_SHARE)
        pool, odds = (self.ship_free, self.free_odds) if free else (self.with_ships, ship_odds)
        return pool[np.searchsorted(odds, rng.random() * odds[-1])]

    def _crop(self, rng: np.random.Generator, chip: Chip, size_wh: tuple[int, int]) -> tuple[np.ndarray, list[Ship]]:
        size, chip_wh = np.array(size_wh), np.array(chip.pixels.shape[::-1])
        focus = chip.boxes[rng.integers(len(chip.ships))] if chip.ships and rng.random() < 0.8 else None
        linear = _flip_and_turn(rng)
        scale = self.recipe.resize / chip_wh.max() if self.recipe.resize else 1.0
        if rng.random() < self.recipe.warped:
            shrink = self.recipe.sar_augmentation and chip.ships and rng.random() < 0.2
            scale *= _log_uniform(rng, *((0.25, 0.6) if shrink else (0.6, 1.6)))
            if focus is not None:
                scale = max(scale, 5 / boxes.size_wh(focus).max())
            stretch = _log_uniform(rng, 0.87, 1.15)
            linear = linear * [stretch, 1 / stretch]
            if self.recipe.sar_augmentation and rng.random() < 0.4 and all(s.has_hull for s in chip.ships):
                linear = _rotation(rng.uniform(0, math.pi / 2)) @ linear
        linear = linear * scale

        # Where the crop's corner falls in the mapped chip: round the focus, and at most a little past the chip.
        reach = np.abs(linear) @ chip_wh / 2 + (12 if rng.random() < 0.3 else 0)
        middle = linear @ chip_wh / 2
        corner = middle - reach + rng.random(2) * (2 * reach - size)
        if focus is not None:
            slack = np.maximum(size - np.abs(linear) @ boxes.size_wh(focus), 16)
            corner = linear @ boxes.centre_xy(focus) - size / 2 + (rng.random(2) - 0.5) * slack
            bounds = np.sort([middle - reach, middle + reach - size], axis=0)
            corner = np.clip(corner, *bounds)
        matrix = np.column_stack([linear, -np.round(corner)])

        centres = boxes.centre_xy(chip.boxes) @ linear.T + matrix[:, 2]
        near = np.all(np.abs(centres - size / 2) < (size + boxes.size_wh(chip.boxes) @ np.abs(linear).T) / 2, axis=1)
        ships = [_ignore_if_shrunk(chip.ships[index].moved(matrix), scale) for index in np.flatnonzero(near)]
        return _warp(chip.pixels, matrix, size_wh), clip_ships(ships, (0, 0, *size_wh))

    def _paste_fleet(self, rng: np.random.Generator, pixels: np.ndarray, ships: list[Ship]) -> None:
        """Add ships of like size to free water: scattered, close together as at an anchorage, or moored abreast."""
        size = np.array(pixels.shape[::-1])
        crowded = rng.random() < 0.55
        abreast = crowded and rng.random() < 0.45
        length_px = _log_uniform(rng, 14, 80) if abreast else _log_uniform(rng, 7, 48)
        heading, spot = rng.uniform(0, math.pi), rng.random(2) * size
        water = float(np.percentile(pixels[::4, ::4], 25))
        for _ in range(rng.integers(3, 6 if abreast else 9) if crowded else rng.integers(1, 3)):
            chip, donor = self.donors[rng.integers(len(self.donors))]
            centre, sides, degrees = cv2.minAreaRect(donor.outline)
            scale = min(length_px * rng.uniform(0.75, 1.3) / max(sides), 1.3)
            own_heading = math.radians(degrees + (90 if sides[0] < sides[1] else 0))
            linear = scale * (
                _rotation(heading + rng.normal(0, 0.04 if abreast else 0.15) - own_heading)
                if crowded
                else _flip_and_turn(rng)
            )
            if abreast:
                spot = spot + _rotation(heading) @ (
                    rng.normal(0, 0.1 * length_px),
                    scale * min(sides) * rng.uniform(1, 1.8),
                )
            else:
                spot = spot + rng.normal(0, 0.6 * length_px, 2) if crowded else rng.random(2) * size
            matrix = np.column_stack([linear, spot - linear @ centre])
            ship = donor.moved(matrix)
            left, top, right, bottom = (ship.xyxy + np.array([-3, -3, 4, 4])).astype(int).tolist()
            if left < 0 or top < 0 or right > size[0] or bottom > size[1]:
                continue
            patch = pixels[top:bottom, left:right]
            mask = np.zeros_like(patch)
            cv2.fillConvexPoly(mask, np.round(ship.outline - [left, top]).astype(np.int32), 255)
            mask = cv2.dilate(mask, np.ones((3, 3), np.uint8))
            beneath = cv2.mean(patch, mask)[0]
            if beneath > min(1.6 * water + 6 + 20 * abreast, 90) or any(_touch(ship, other) for other in ships):
                continue
            matrix[:, 2] -= (left, top)
            gain = max(rng.uniform(0.3, 1.4), min(beneath * 5 / 255, 1))
            hull = _warp(chip.pixels, matrix, patch.shape[::-1])
            np.maximum(patch, cv2.multiply(hull, cv2.blur(mask, (3, 3)), scale=gain / 255), out=patch)
            ships.append(ship)


def _touch(a: Ship, b: Ship) -> bool:
    return cv2.intersectConvexConvex(a.outline, b.outline)[0] > 0


def _ignore_if_shrunk(ship: Ship, scale: float) -> Ship:
    return replace(ship, ignored=True) if scale < 1 and np.ptp(ship.outline, axis=0).max() < MIN_LENGTH_PX else ship


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def _rotation(radians: float) -> np.ndarray:
    return np.array([[math.cos(radians), -math.sin(radians)], [math.sin(radians), math.cos(radians)]])


def _flip_and_turn(rng: np.random.Generator) -> np.ndarray:
    """One of the square's eight symmetries."""
    x, y, swap = rng.integers(2, size=3) * 2 - 1
    return np.array([[x, 0.0], [0.0, y]])[::swap]


def _warp(pixels: np.ndarray, matrix: np.ndarray, size_wh: tuple[int, ...]) -> np.ndarray:
    # OpenCV counts from the first pixel's centre, and labels from its corner.
    centred = np.column_stack([matrix[:, :2], matrix[:, 2] + matrix[:, :2].sum(axis=1) / 2 - 0.5])
    return cv2.warpAffine(pixels, centred, size_wh, flags=cv2.INTER_LINEAR)


def _unclipped(rng: np.random.Generator, pixels: np.ndarray) -> np.ndarray:
    """Chips are stretched until ships are solid white. In a product scaled to its sea, a hull is dim and spotty."""
    sea = min(max(float(np.percentile(pixels[::4, ::4], 30)), 3), 120) / 255
    hull = _log_uniform(rng, 70, 200)
    gamma = math.log(rng.uniform(10, 17) / hull) / math.log(sea)
    return cv2.LUT(pixels, (np.maximum(_GREYS, sea / 2) ** gamma * hull + 0.5).astype(np.uint8))


def _retone(rng: np.random.Generator, pixels: np.ndarray, may_be_land: bool) -> np.ndarray:
    """Another gain and gamma."""
    if may_be_land and rng.random() < 0.5:
        # Ship-free pictures are mostly stretched to look good. This is land as linear amplitude shows it.
        greys = _GREYS ** rng.uniform(1, 2.6)
        curve = greys * rng.uniform(14, 110) / max(greys[int(cv2.mean(pixels)[0])], 1e-3)
    elif rng.random() < 0.65:
        curve = _GREYS ** _log_uniform(rng, 0.7, 1.5) * 255 * _log_uniform(rng, 0.6, 1.4)
    else:
        return pixels
    return cv2.LUT(pixels, np.minimum(curve + 0.5, 255).astype(np.uint8))
