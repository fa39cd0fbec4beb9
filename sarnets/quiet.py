"""Keeping the logs of native libraries from the user."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_lock = threading.RLock()


@contextmanager
def native_logs_hidden() -> Iterator[None]:
    """Discard what is written to standard error meanwhile. LiteRT and libpng have no other switch."""
    with _lock, Path(os.devnull).open("w") as nowhere:
        sys.stderr.flush()
        real = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            sys.stderr.flush()
            os.dup2(real, 2)
            os.close(real)
