"""Keeping the memory of short-lived arrays, which costs more to get afresh than to compute with."""

import functools

import numpy as np

_BLOCK_BYTES = 2**24


@functools.cache
def keep_freed_blocks() -> None:
    """glibc gives back to the system any free memory past twice the largest block that was ever freed.

    A tile's arrays add up to more than that, so each tile would fault all their pages in again: a tenth of a scan.
    Freeing one large block, which is never touched, raises that mark (see `M_MMAP_THRESHOLD` in mallopt(3)).
    """
    np.empty(_BLOCK_BYTES, np.uint8)
