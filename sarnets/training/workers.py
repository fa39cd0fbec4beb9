"""Making batches on several cores, which a GPU needs to stay fed."""

import itertools
import mmap
import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np

Maker = Callable[[int], tuple[np.ndarray, Any]]
"""A step's images, always of one shape and type, and their targets."""

_PATIENCE_S = 300
"""A pool never answers for a worker that was killed."""

_inherited: tuple[Maker, np.ndarray]


def made_ahead(make: Maker, first_step: int, workers: int) -> Iterator[tuple[np.ndarray, Any]]:
    """`make(step)` for each step in turn. Forked workers share its chips, and hand back images in shared memory."""
    images, targets = make(first_step)
    count = 2 * workers
    shelf = np.frombuffer(mmap.mmap(-1, count * images.nbytes), images.dtype).reshape(count, *images.shape)
    # OpenCV's threads do not survive a fork.
    cv2.setNumThreads(0)
    with multiprocessing.get_context("fork").Pool(workers, _inherit, (make, shelf)) as pool:
        orders = (pool.apply_async(_shelve, (step,)) for step in itertools.count(first_step + 1))
        pending = deque(itertools.islice(orders, count))
        for step in itertools.count(first_step + 1):
            yield images, targets
            targets = pending.popleft().get(_PATIENCE_S)
            images = shelf[step % count].copy()
            pending.append(next(orders))


def _inherit(make: Maker, shelf: np.ndarray) -> None:
    global _inherited
    _inherited = make, shelf
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _shelve(step: int) -> Any:
    make, shelf = _inherited
    shelf[step % len(shelf)], targets = make(step)
    return targets
