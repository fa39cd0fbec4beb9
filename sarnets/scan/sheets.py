"""Laying views out on the images that the network is run on, since a pass for each crop costs more than the crop."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sarnets.runtime.card import SIZE_STEP_PX, padded_side
from sarnets.runtime.runners import Runner

SIDE_PX = 384
_ROWS_PX = 128
"""A sheet that is not full is cut to a multiple of this. Each new shape costs an interpreter a third of a pass."""
_FINE_STEP_PX = 16
_OPEN_ROWS = 32


class Sheet(NamedTuple):
    shape: tuple[int, int]
    placed: list[tuple[int, int, int, int, int]]
    """Each view's index, and its left, top, width and height."""
    step_px: int = SIZE_STEP_PX
    """A view's place and its room are multiples of this."""


def lay_out(sizes_wh: Sequence[tuple[int, int]], runner: Runner, packed: bool) -> list[Sheet]:
    """Sheets of like shape come together. A view has one to itself unless it is `packed`, or the size is fixed."""
    side, sheets = runner.size_px or SIDE_PX, []
    # No cell of the network's outputs may lie across two views.
    step = _FINE_STEP_PX if packed and max(runner.card.strides) <= _FINE_STEP_PX else SIZE_STEP_PX
    rooms = [(width + -width % step, height + -height % step) for width, height in sizes_wh]
    shelves: list[_Row] = []
    for index in sorted(range(len(rooms)), key=lambda i: rooms[i][::-1], reverse=True):
        width, height = rooms[index]
        if runner.size_px or (packed and max(width, height) <= side):
            _first_with_room(shelves, side - width, height).add(index, width)
        else:
            sheets.append(Sheet((padded_side(height), padded_side(width)), [(index, 0, 0, *sizes_wh[index])]))
    piles: list[_Row] = []
    for number, shelf in enumerate(shelves):
        _first_with_room(piles, side - shelf.thickness, side).add(number, shelf.thickness)
    for pile in piles:
        placed = [(index, x, y, *sizes_wh[index]) for number, y in pile.items for index, x in shelves[number].items]
        sheets.append(Sheet((runner.size_px or pile.used + -pile.used % _ROWS_PX, side), placed, step))
    return sorted(sheets, key=lambda sheet: sheet.shape, reverse=True)


def views_at(stack: Sequence[Sheet], xy: np.ndarray) -> np.ndarray:
    """The index of the view at each place on sheets of one shape that lie one beneath the other, or -1."""
    step = min(sheet.step_px for sheet in stack)
    rows, columns = (-(-side // step) for side in stack[0].shape)
    owners = np.full((len(stack), rows, columns), -1)
    for of_sheet, sheet in zip(owners, stack, strict=True):
        for index, x, y, width, height in sheet.placed:
            of_sheet[y // step : -(-(y + height) // step), x // step : -(-(x + width) // step)] = index
    x, y = np.maximum(xy // step, 0).astype(int).T
    return owners.reshape(-1, columns)[np.minimum(y, len(stack) * rows - 1), np.minimum(x, columns - 1)]


class _Row:
    """Views side by side on a shelf, or shelves one beneath the other on a sheet."""

    def __init__(self, thickness: int) -> None:
        self.thickness, self.used = thickness, 0
        self.items: list[tuple[int, int]] = []

    def add(self, index: int, length: int) -> None:
        self.items.append((index, self.used))
        self.used += length


def _first_with_room(rows: list[_Row], most_used: int, thickness: int) -> _Row:
    """Items come thickest first, so any row is thick enough."""
    for row in rows[-_OPEN_ROWS:]:
        if row.used <= most_used:
            return row
    rows.append(_Row(thickness))
    return rows[-1]
