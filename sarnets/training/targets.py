"""Which slots of a head answer for which ship. Every ship gets at least one, however small or crowded."""

import itertools
from collections.abc import Sequence

import numpy as np

from sarnets.core import boxes
from sarnets.heads import rows
from sarnets.heads.base import Claims
from sarnets.heads.edges import encode_hulls
from sarnets.heads.grid import Grid
from sarnets.runtime.card import Card
from sarnets.simulate.chips import Ship

_SPARED_ROUND_POINT_PX = 12
"""The rest of a ship that was marked with a point is no background."""


class TargetMaker:
    """Targets for square images of one size."""

    def __init__(self, card: Card, side_px: int) -> None:
        self.card, self.head, self.grid = card, card.reader, Grid(card.reader, side_px)

    def __call__(self, ships: list[Ship]) -> list[np.ndarray]:
        """For each head, `[n, rows.COLUMNS]`."""
        if not ships:
            return [np.zeros((0, rows.COLUMNS), np.float32) for _ in self.card.strides]
        xyxy = np.array([ship.xyxy for ship in ships])
        rectangles = np.array([boxes.smallest_rectangle(ship.outline) for ship in ships])
        ignored = np.array([ship.ignored for ship in ships])
        table = np.zeros((len(ships), rows.COLUMNS), np.float32)
        table[:, rows.CLASS] = [ship.class_id for ship in ships]
        table[:, rows.BOX] = xyxy
        table[:, rows.HULL] = encode_hulls(rectangles[:, 2:], xyxy)
        table[:, rows.IGNORED] = ignored
        table[:, rows.HAS_SIZE] = [ship.has_size * ship.size_weight for ship in ships]
        table[:, rows.HAS_HULL] = table[:, rows.HAS_SIZE] * [ship.has_hull for ship in ships]

        claims = [self.head.claims(self.grid, *shape) for shape in zip(xyxy, rectangles, strict=True)]
        owner, slot, fit = self._settle(claims, ignored, boxes.centre_xy(xyxy))
        listed = table[owner]
        listed[:, rows.QUALITY] = fit**0.3 * ~ignored[owner]
        listed[:, rows.SHARE] = fit / np.bincount(owner, fit)[owner] * ~ignored[owner]
        if spared := [self._spared(ship) for ship in ships if ship.ignored or not ship.has_size]:
            slot = np.append(slot, np.setdiff1d(np.concatenate(spared), slot))
            listed = np.pad(listed, ((0, len(slot) - len(listed)), (0, 0)))
        listed[:, rows.CLAIMED] = 1

        targets = []
        for first, end in itertools.pairwise(self.grid.first_slot):
            listed[:, rows.SLOT] = slot - first
            own = listed[(slot >= first) & (slot < end)]
            targets.append(np.vstack([table, own]) if self.head.lists_every_ship else own)
        return targets

    def _spared(self, ship: Ship) -> np.ndarray:
        """The slots in a box that is to be ignored, or near a point."""
        reach = boxes.size_wh(ship.xyxy) / 2 if ship.has_size else (_SPARED_ROUND_POINT_PX,) * 2
        (x, y), (slot_x, slot_y) = boxes.centre_xy(ship.xyxy), self.grid.slot_xy.T
        return np.flatnonzero((np.abs(slot_x - x) <= reach[0]) & (np.abs(slot_y - y) <= reach[1]))

    def _settle(self, claims: list[Claims], ignored: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, ...]:
        """Give each slot to the ship that it suits best, and a ship left with none the nearest free slot."""
        owner = np.repeat(np.arange(len(claims)), [len(slot) for slot, _ in claims])
        slot, fit = (np.concatenate(column) for column in zip(*claims, strict=True))
        order = np.lexsort((-fit, ignored[owner]))
        won = order[np.unique(slot[order], return_index=True)[1]]
        owner, slot, fit = owner[won], slot[won], fit[won]
        for ship in np.flatnonzero((np.bincount(owner, minlength=len(claims)) == 0) & ~ignored):
            distance = np.abs(self.grid.slot_xy - centres[ship]).sum(axis=1)
            distance[slot] = np.inf
            if np.isfinite(distance.min()):
                owner, slot, fit = np.append(owner, ship), np.append(slot, distance.argmin()), np.append(fit, 1.0)
        return owner, slot, fit


def stack(targets: Sequence[np.ndarray], least_rows: int = 8) -> np.ndarray:
    """One head's targets for a batch. Rows are padded to a power of two, so that compilers meet few shapes."""
    count = 2 ** (max(*map(len, targets), least_rows) - 1).bit_length()
    batch = np.zeros((len(targets), count, rows.COLUMNS), np.float32)
    for padded, target in zip(batch, targets, strict=True):
        padded[: len(target)] = target
    return batch
