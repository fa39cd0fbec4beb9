"""How a scene is cut into windows, and which window answers for which place."""

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

from sarnets.core.errors import InputError
from sarnets.options import PAPER_OVERLAP_PX, PAPER_WINDOW_PX, Options
from sarnets.radiometry.scene import SEA_PX, Scene
from sarnets.runtime.card import SIZE_STEP_PX
from sarnets.runtime.runners import Runner

LONGEST_SHIP_M = 460
LONGEST_SHIP_PX = 400
"""Where the pixel size is unknown."""

FAR_PIXEL_M = 10.0
FAR_SHIP_M = 180.0
"""The second look is at pixels of the first size, for ships longer than the second."""

_CONTEXT_PX = 24
_STRIP_BYTES = 96 * 2**20


class Span(NamedTuple):
    """A window along one axis. The cores of a scene's windows cover it once."""

    start: int
    stop: int
    core_start: float
    core_stop: float


def spans(length: int, window: int, overlap: int, align: int = SIZE_STEP_PX) -> list[Span]:
    """The fewest windows that cover a length. Aligned starts show a ship on the same grid of cells in each."""
    if length <= window:
        return [Span(0, length, -math.inf, math.inf)]
    align = align if window - overlap >= align else 1
    step = (window - overlap) // align * align
    last = math.ceil((length - window) / align) * align
    starts = [*range(0, last, step), last]
    seams = [-math.inf, *((start + before + window) / 2 for before, start in itertools.pairwise(starts)), math.inf]
    return [Span(start, min(start + window, length), *seams[i : i + 2]) for i, start in enumerate(starts)]


def covering(windows: list[Span], low: float, high: float) -> list[Span]:
    """The windows that answer for a stretch, or could place a ship in it."""
    kept = [span for span in windows if span.core_start <= high + _CONTEXT_PX and span.core_stop > low - _CONTEXT_PX]
    first, end = max(low - SEA_PX, 0) // SIZE_STEP_PX * SIZE_STEP_PX, min(high + SEA_PX, windows[-1].stop)
    return [span._replace(start=int(max(span.start, first)), stop=int(min(span.stop, end))) for span in kept]


def grouped(windows: list[Span], extent: int) -> list[list[Span]]:
    """Runs of windows, each about `extent` pixels long or one window."""
    count = min(max(round((windows[-1].stop - windows[0].start) / extent), 1), len(windows))
    return [windows[len(windows) * i // count : len(windows) * (i + 1) // count] for i in range(count)]


@dataclass(frozen=True)
class Layout:
    rows: list[Span]
    columns: list[Span]
    zoom: float
    """From working pixels to the network's."""
    longest_ship_px: float
    far_zoom: float | None
    """Of a second look at a fine scene, from which its longest ships have the size that the networks know best."""


def lay_out(scene: Scene, runner: Runner, options: Options) -> Layout:
    pixel_m = scene.working_pixel_m
    longest = LONGEST_SHIP_M / pixel_m if pixel_m else LONGEST_SHIP_PX
    # Each window sees the whole of every ship whose centre is in its core.
    overlap = 2 * SIZE_STEP_PX * math.ceil((longest / 2 + _CONTEXT_PX) / SIZE_STEP_PX)
    resize, is_paper = options.resize or runner.card.resize, options.merge != "cells"
    zoom = scene.enlargement

    if is_paper or resize:
        window, overlap = PAPER_WINDOW_PX, PAPER_OVERLAP_PX
    elif runner.size_px:
        window = int(runner.size_px / zoom)
    else:
        # Wide overlaps want wide windows, which only the small network has the memory for.
        window = int(min(9 * overlap, runner.card.widest_window_px) / zoom)
        window = max(window, 576)
    window = options.window_px or window
    overlap = min(overlap, window // 2) if options.overlap_px is None else options.overlap_px
    if overlap > window * 0.8:
        raise InputError(f"an overlap of {overlap} px is too much for windows of {window} px")

    seen = min(window, max(scene.shape))
    if resize:
        zoom = resize / seen
    if runner.size_px:
        zoom = min(zoom, runner.size_px / seen)
    height = window
    if not (is_paper or resize or options.window_px or runner.size_px):
        height = min(window, max(_STRIP_BYTES // (scene.shape[1] * scene.dtype.itemsize), 3 * overlap))
    far_zoom = pixel_m / FAR_PIXEL_M if pixel_m and pixel_m < 0.6 * FAR_PIXEL_M and not (is_paper or resize) else None
    align = 1 if is_paper else SIZE_STEP_PX
    return Layout(
        spans(scene.shape[0], height, overlap, align),
        spans(scene.shape[1], window, overlap, align),
        zoom,
        longest,
        far_zoom,
    )
